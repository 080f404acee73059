"""The beamforming family: its ids, and what is measured on them."""

from rsma_gym.core.family import Family, Metric, Variant
from rsma_gym.radio.metrics import (
    AGING,
    ARGUMENT_HEADINGS,
    CODE_ARGUMENTS,
    FILE_ARGUMENTS,
    RATE_DETAILS,
    RATE_METRICS,
    RECORDINGS,
)
from rsma_gym.radio.presets import preset

_OVERLOADED = {"n_users": preset(6), "objective": "max-min", "gain_spread_db": preset(10.0), "csi_error": preset(0.05)}

FAMILY = Family(
    name="beamforming",
    ids={
        "RSMA-Beamforming-v0": Variant("a precoder for four users from a noisy channel estimate"),
        "RSMA-Overloaded-v0": Variant("more users than antennas, for the weakest user's rate", _OVERLOADED),
        "RSMA-Aging-v0": Variant("moving users, whose estimates are a slot old", AGING),
    },
    env="rsma_gym.beamforming.env:BeamformingEnv",
    vector_env="rsma_gym.beamforming.env:BeamformingVectorEnv",
    horizon=100,
    step_name="slot",
    reward=Metric("reward", "sum-rate", "bit/s/Hz", better="higher", headline=True),
    metrics=(Metric("power", "transmit power"), *RATE_METRICS),
    series=("power",),
    details=RATE_DETAILS,
    # What each user could have decoded is a noiseless measurement of its channel, which no base station gets.
    withheld=("common_rates",),
    recordings=RECORDINGS,
    file_arguments=FILE_ARGUMENTS,
    code_arguments=CODE_ARGUMENTS,
    argument_headings=ARGUMENT_HEADINGS,
    wrappers={
        "forecast_powers": "rsma_gym.beamforming.rl:ForecastPowers",
        "forecast_flat": "rsma_gym.beamforming.rl:ForecastFlat",
        "powers": "rsma_gym.beamforming.rl:Powers",
        "flat": "rsma_gym.beamforming.rl:Flat",
    },
    rl_actions={"powers": ("forecast_powers",), "precoder": ("forecast_flat",)},
)
