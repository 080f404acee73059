"""The arguments of the beamforming environments."""

from collections.abc import Sequence
from dataclasses import dataclass

from rsma_gym.radio.settings import DecodingSettings, EstimateSettings, ObjectiveSettings


@dataclass(kw_only=True, eq=False)
class BeamformingSettings(DecodingSettings, ObjectiveSettings, EstimateSettings):
    """The users' weights, beside the channel, its estimates, the decoding and the objective."""

    user_weights: Sequence[float] | None = None
    """For the plain sum-rate: what each user's rate counts for. The common rate then goes to the heaviest user."""
