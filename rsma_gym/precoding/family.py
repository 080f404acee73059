"""The precoder-sensing family: its ids, and what is measured on them."""

from rsma_gym.core.family import Constraint, Family, Metric, ParallelVariant, Variant
from rsma_gym.radio import metrics

CODEBOOK_NAMES = ("random", "private", "beams", "dft")

_CLUSTERED = {"channel": "clustered", "codebook": "beams"}
_SMALL = {"n_antennas": 8, "n_users": 2, "n_precoders": 32, "n_sensed": 2}
_MOBILE = {"channel": "moving", "codebook": "beams", "feedback_noise_db": 1.0, "feedback_step_db": 1.0}
# A row's power times the queue. With a fixed weight on it, the queue holds back any policy that overspends.
_DEBT_COLUMN = 7

FAMILY = Family(
    name="precoding",
    ids={
        "RSMA-PBR-v0": Variant("the PBR paper's scenario: Rayleigh fading, a random codebook"),
        "RSMA-Clustered-v0": Variant("spatially correlated users, a codebook of beams", _CLUSTERED),
        "RSMA-Small-v0": Variant("a small clustered scenario for quick RL", _CLUSTERED | _SMALL),
        "RSMA-Mobile-v0": Variant("moving users, and noisy, rounded feedback", _MOBILE),
    },
    env="rsma_gym.precoding.env:PrecodingEnv",
    vector_env="rsma_gym.precoding.env:PrecodingVectorEnv",
    parallel_ids={
        "rsma/multi_cell-v0": ParallelVariant(
            "base stations that interfere", "rsma_gym.precoding.multi_cell:MultiCellEnv"
        )
    },
    horizon=500,
    step_name="slot",
    reward=Metric("reward", "sum-rate", "bit/s/Hz", better="higher", headline=True),
    metrics=(Metric("power", "power", "W", headline=True), *metrics.RATE_METRICS),
    series=("power", "queue"),
    details=metrics.RATE_DETAILS,
    constraint=Constraint("power", budget="power_budget", queue="queue"),
    scenario="codebook and users",
    recordings=metrics.RECORDINGS,
    file_arguments={**metrics.FILE_ARGUMENTS, "codebook": CODEBOOK_NAMES},
    code_arguments=metrics.CODE_ARGUMENTS,
    argument_headings={
        **metrics.ARGUMENT_HEADINGS,
        "circuit_power": "circuit power (W)",
        "feedback_delay": "feedback delay (slots)",
        "n_sensed": "number of precoders sensed",
        "noise_power": "noise power (W)",
        "pilot_overhead": "pilot overhead (share of a slot)",
        "power_budget": "power budget (W)",
    },
    wrappers={
        "features": "rsma_gym.precoding.rl:Features",
        "scores": "rsma_gym.precoding.rl:Scores",
        "picks": "rsma_gym.precoding.rl:Picks",
        "statistics": "rsma_gym.precoding.statistics:Statistics",
        "plain-statistics": "rsma_gym.precoding.statistics:PlainStatistics",
    },
    rl_actions={
        "indices": ("features", "price"),
        "scores": ("features", "price", "scores"),
        "picks": ("features", "price", "picks"),
        "rows": ("statistics", "price"),
        "weights": ("plain-statistics", "price", "weights"),
    },
    fixed_weights={_DEBT_COLUMN: -2.0},
)
