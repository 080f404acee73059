"""The surface family: its ids, and what is measured on them."""

from rsma_gym.core.family import Family, Metric, Variant
from rsma_gym.radio.metrics import ARGUMENT_HEADINGS, RATE_DETAILS, RATE_METRICS, RECORDINGS
from rsma_gym.radio.presets import preset

_PILOTS = {"n_antennas": preset(8), "n_users": preset(3), "power_dbm": 20.0, "n_soundings": 4}
_HEADINGS = {
    "min_amplitude": "least amplitude of an element",
    "phase_bits": "resolution of the phases (bits)",
    "surface_rician_k": "Rician K-factor of the surface's links",
}

FAMILY = Family(
    name="surface",
    ids={
        "RSMA-RIS-v0": Variant("a precoder and a reflecting surface's phases, from an estimate of every path"),
        "RSMA-RIS-Pilots-v0": Variant("the same from four soundings in each slot, with no path known", _PILOTS),
    },
    env="rsma_gym.surface.env:SurfaceEnv",
    vector_env="rsma_gym.surface.env:SurfaceVectorEnv",
    horizon=100,
    step_name="slot",
    reward=Metric("reward", "sum-rate", "bit/s/Hz", better="higher", headline=True),
    metrics=(Metric("power", "transmit power", "W"), *RATE_METRICS),
    series=("power",),
    details=RATE_DETAILS,
    # What each user could have decoded is a noiseless measurement of its channel, which no base station gets.
    withheld=("common_rates",),
    recordings=RECORDINGS,
    file_arguments={"channel": ()},
    code_arguments=("objective",),
    argument_headings=ARGUMENT_HEADINGS | _HEADINGS,
    wrappers={
        "aim": "rsma_gym.surface.rl:Aim",
        "phases": "rsma_gym.surface.rl:Phases",
        "flat": "rsma_gym.surface.rl:Flat",
    },
    rl_actions={"aim": ("aim",), "phases": ("phases",), "flat": ("flat",)},
)
