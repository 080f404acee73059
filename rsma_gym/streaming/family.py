"""The tile-allocation family: its ids, and what is measured on them."""

from numpy.typing import ArrayLike

from rsma_gym.core.family import Family, Metric, ParallelVariant, Variant
from rsma_gym.streaming.metrics import error_by_lead, variation

LONG_OUTAGES: dict[str, ArrayLike] = {"link_transition": [[0.9, 0.1], [0.25, 0.75]], "snr_db": [15, -3]}

FAMILY = Family(
    name="streaming",
    ids={
        "VR-Tiles-v0": Variant("360° video tiles over a link with brief blockages"),
        "VR-Blockage-v0": Variant("the same with long outages", LONG_OUTAGES),
        "VR-Delayed-v0": Variant("the same with poses three slots late; for predictors", {"pose_delay": 3}),
    },
    env="rsma_gym.streaming.env:StreamingEnv",
    vector_env="rsma_gym.streaming.env:StreamingVectorEnv",
    parallel_ids={
        "rsma/multi_viewer-v0": ParallelVariant(
            "headsets that share one band", "rsma_gym.streaming.multi_viewer:MultiViewerEnv"
        )
    },
    step_name="slot",
    reward=Metric("reward", "QoE", better="higher", headline=True),
    metrics=(
        Metric("waste", "waste", better="lower", ratio=("wasted", "spent"), headline=True),
        Metric("variation", "QoE variation", better="lower", measure=variation),
        Metric("bandwidth", "bandwidth used", "MHz"),
        Metric("prediction_error_deg", "prediction error at lead", "°", "lower", measure=error_by_lead),
    ),
    series=("bandwidth", "spent", "wasted"),
    details=("prediction_error_deg",),
    recordings=("video", "viewer", "viewing", "link_trace"),
    file_arguments={"head_traces": (), "link_traces": ()},
    code_arguments=("predictor",),
    argument_headings={
        "max_window": "longest window (frames)",
        "pose_delay": "pose delay (slots)",
        "slot_s": "slot length (s)",
    },
    wrappers={"priorities": "rsma_gym.streaming.rl:Priorities", "rows": "rsma_gym.streaming.rows:TileRows"},
    rl_actions={"priorities": ("priorities",), "rows": ("rows",), "weights": ("rows", "weights")},
)
