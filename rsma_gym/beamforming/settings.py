"""The arguments of the beamforming environments."""

from dataclasses import dataclass

from rsma_gym.radio.settings import EstimateSettings, RewardSettings


@dataclass(kw_only=True, eq=False)
class BeamformingSettings(RewardSettings, EstimateSettings):
    """The channel, its estimates, the decoding and the objective."""
