"""What only reference policies may know of a scheduling environment."""

from rsma_gym.radio.privileged import TrueUsers


class TrueChannels(TrueUsers):
    """The channels themselves, and the users' places. Reading them disturbs nothing."""
