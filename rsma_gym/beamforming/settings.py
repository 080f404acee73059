"""The arguments of the beamforming environments."""

from collections.abc import Sequence
from dataclasses import dataclass

from rsma_gym.radio.settings import ChannelSettings, DecodingSettings, ObjectiveSettings


@dataclass(kw_only=True, eq=False)
class BeamformingSettings(DecodingSettings, ObjectiveSettings, ChannelSettings):
    """The power and the estimates, beside the channel, the decoding and the objective."""

    snr_db: float = 30.0
    """P, the most power that a slot may spend, in dB over a noise power of 1."""
    gain_spread_db: float = 0.0
    """In each episode, each user's mean gain is lowered by a number of dB that is uniform between 0 and this."""
    csi_error: float | Sequence[float] = 0.1
    """σ², the share of the channel's variance that an estimate misses, from 0 to 1, or a list with each user's."""
    csi_error_exponent: float | None = None
    """α, for an error that shrinks as the power grows: σ² = min(1, P^−α). Give it in place of `csi_error`."""
    csi_delay: int = 0
    """How many slots old the newest estimate is."""
    history: int = 1
    """How many estimates, of consecutive slots, the observation shows."""
    user_weights: Sequence[float] | None = None
    """For the plain sum-rate: what each user's rate counts for. The common rate then goes to the heaviest user."""
