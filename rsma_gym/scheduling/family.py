"""The scheduling family: its ids, and what is measured on them."""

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
from rsma_gym.scheduling.metrics import frame_loss, high_delay, mean_delay, satisfied

TRAFFIC_NAMES = ("xr", "full")
_GOODPUT = AGING | {"traffic": "full", "n_users": preset(4), "gain_spread_db": preset(0.0)}

FAMILY = Family(
    name="scheduling",
    ids={
        "RSMA-XR-v0": Variant("VR frames with deadlines for eight headsets, at rates chosen beforehand"),
        "RSMA-Goodput-v0": Variant("four moving users who always have data, at rates chosen beforehand", _GOODPUT, 100),
    },
    env="rsma_gym.scheduling.env:SchedulingEnv",
    vector_env="rsma_gym.scheduling.env:SchedulingVectorEnv",
    horizon=2000,
    step_name="slot",
    reward=Metric("reward", "frames on time", better="higher", headline=True),
    metrics=(
        Metric("frame_loss", "frames lost", better="lower", measure=frame_loss),
        Metric("satisfied", "satisfied users", better="higher", measure=satisfied),
        Metric("mean_delay_ms", "mean delay", "ms", "lower", measure=mean_delay),
        Metric("p99_delay_ms", "99th percentile of the delay", "ms", "lower", measure=high_delay),
        Metric("failures", "failed transmissions", better="lower", ratio=("failed", "sent"), headline=True),
        Metric("power", "transmit power"),
        *RATE_METRICS,
    ),
    series=("power", "sent", "failed"),
    details=(*RATE_DETAILS, "frames_done", "frames_lost", "frames_due", "delay_ms", "frames_by_delay"),
    recordings=(*RECORDINGS, "traffic"),
    file_arguments=FILE_ARGUMENTS | {"traffic": TRAFFIC_NAMES},
    code_arguments=CODE_ARGUMENTS,
    argument_headings=ARGUMENT_HEADINGS | {"frame_rate": "frame rate (1/s)"},
    wrappers={"rows": "rsma_gym.scheduling.rl:UserRows", "filtered-rows": "rsma_gym.scheduling.rl:FilteredRows"},
    rl_actions={"weights": ("rows", "weights"), "rows": ("rows",), "filtered-rows": ("filtered-rows",)},
    fixed_weights=dict.fromkeys(range(4, 10), 0.0),  # a linear score reads only the first four columns
)
