"""The quality-ladder family: its id, and what is measured on it."""

import math

import numpy as np

from rsma_gym.core.family import Family, Metric, Steps, Variant
from rsma_gym.ladder.problem import LadderProblem

_LONGEST_LEAD = 30  # in segments; each lead is a column of the results


def _stall_ratio(steps: Steps, problem: LadderProblem) -> float:
    """The share of the session, after start-up, that the viewer spends waiting."""
    stall_s = steps["stall_s"].mean()
    return float(stall_s / (stall_s + problem.segment_s))


def _startup_s(steps: Steps, problem: LadderProblem) -> float:
    return float(steps["startup_s"][0])


def _variation(steps: Steps, problem: LadderProblem) -> float:
    return float(np.mean(steps["spatial_variation"] + steps["temporal_variation"]))


def _bitrate_mbps(steps: Steps, problem: LadderProblem) -> float:
    return float(steps["megabits"].mean() / problem.segment_s)


def _viewport_score(steps: Steps, problem: LadderProblem) -> float | dict[str, float]:
    """Videos without scores get no column."""
    return float(steps["viewport_score"].mean()) if problem.has_scores else {}


def _overlap_by_lead(steps: Steps, problem: LadderProblem) -> dict[int, float]:
    """The mean overlap of the predictions made so many segments ahead, with the lead rounded up.

    It is NaN where the episode made none. A segment requested with an empty buffer, as the first one is, starts at
    a pose that is known, and so does not count.
    """

    def whole_segments(seconds: np.ndarray | float) -> np.ndarray:
        return np.ceil(np.round(seconds / problem.segment_s, 9))

    leads = whole_segments(np.minimum(steps["buffer_s"][:-1], problem.max_lead_s))
    overlaps = steps["prediction_overlap"][1:]
    longest = min(int(whole_segments(problem.max_lead_s)), _LONGEST_LEAD)
    groups = {lead: overlaps[leads == lead] for lead in range(1, longest + 1)}
    return {lead: group.mean() if len(group) else math.nan for lead, group in groups.items()}


FAMILY = Family(
    name="ladder",
    ids={"VR-Ladder-v0": Variant("360° video with quality levels, a buffer and stalls")},
    env="rsma_gym.ladder.env:LadderEnv",
    vector_env="rsma_gym.ladder.env:LadderVectorEnv",
    step_name="segment",
    reward=Metric("reward", "QoE", better="higher", headline=True),
    metrics=(
        Metric("quality", "quality", better="higher", headline=True),
        Metric("viewport_score", "viewport score", better="higher", measure=_viewport_score, headline=True),
        Metric("stall_ratio", "stall ratio", better="lower", measure=_stall_ratio, headline=True),
        Metric("variation", "variation", better="lower", measure=_variation, headline=True),
        Metric("spatial_variation", "spatial variation", better="lower"),
        Metric("temporal_variation", "temporal variation", better="lower"),
        Metric("waste", "waste", better="lower", ratio=("wasted_megabits", "megabits")),
        Metric("startup_s", "start-up delay", "s", better="lower", measure=_startup_s),
        Metric("bitrate_mbps", "bitrate", "Mbit/s", measure=_bitrate_mbps),
        Metric("overlap_at_lead", "prediction overlap at lead", better="higher", measure=_overlap_by_lead),
    ),
    series=("quality", "stall_s", "spatial_variation", "temporal_variation", "buffer_s", "megabits"),
    details=("startup_s", "wasted_megabits", "prediction_overlap", "viewport_score"),
    withheld=(
        "quality",
        "viewport_score",
        "spatial_variation",
        "temporal_variation",
        "wasted_megabits",
        "prediction_overlap",
    ),
    recordings=("video", "viewer", "viewing", "link_trace"),
    file_arguments={"videos": (), "link_traces": ()},
    code_arguments=("predictor",),
    argument_headings={"max_buffer_s": "buffer size (s)", "segment_s": "segment length (s)"},
    wrappers={"budget": "rsma_gym.ladder.rl:Budget", "pair": "rsma_gym.ladder.rl:LevelPair"},
    rl_actions={"budget": ("budget",), "pair": ("pair",)},
)
