"""The experiments of Chen and Hsieh's preprint, and the regret bound of their supplement."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd

from rsma_agents.core.claims import Claim, equals, exceeds, percent_change
from rsma_agents.core.loop import run
from rsma_agents.core.paper import DataSet, Exhibit, Lab, Paper, Runs, line
from rsma_agents.streaming.cmab import CMAB
from rsma_gym import AnyEnv
from rsma_gym.streaming import read_head_traces
from rsma_gym.tables.paths import trace_files

ENV = "VR-Tiles-v0"
_FINE, _COARSE = "CMAB, fine cells", "CMAB, Theorem 1's cells"
_CMABS = {_FINE: "cmab", _COARSE: "cmab,cells=theory"}
_AGENTS = _CMABS | {"360ProbDASH": "probdash", "Flare": "flare", "calibrated (ours)": "calibrated"}
_BANDWIDTHS_MHZ = [350.0, 400.0, 450.0, 500.0, 550.0]
_HEADLINES = {"360ProbDASH": (10.2, 18.7), "Flare": (8.8, 17.4)}
_IMPLIED = "implied by its headline"
_UNTUNED = "Every agent keeps its default arguments."
_THEOREM_FRAMES = [100, 300, 1000, 3000]
_REFERENCE_CELLS = 5, 4, 36  # every depth and row of the default scenario, and angles in steps of 5°
_REFERENCE_FRAMES, _REFERENCE_SEED = 50_000, 1_000_000
_DATA = "salient360"


def _viewers(lab: Lab) -> dict[str, str]:
    return {"head_traces": str(lab.data[_DATA]), "head_format": _DATA} if _DATA in lab.data else {}


def _checked_files(folder: Path) -> list[Path]:
    read_head_traces(folder, _DATA)
    return trace_files(folder)


def _compare(lab: Lab, env: str = ENV, **grid: Sequence[object]) -> dict[str, Runs]:
    fixed = {name: value for name, value in _viewers(lab).items() if name not in grid}
    runs = lab.sweep(env, list(_AGENTS.values()), fixed=fixed, grid=grid)
    return {label: runs.where(agent=agent) for label, agent in _AGENTS.items()}


def _leads(runs: dict[str, Runs], where: str) -> list[Claim]:
    """The claims that CMAB, with either partition, has a higher QoE than each baseline."""
    return [
        exceeds(
            f"{cmab}: a higher QoE than {other}, {where}", runs[cmab]["reward"], runs[other]["reward"], paper=_IMPLIED
        )
        for cmab, other in product(_CMABS, _HEADLINES)
    ]


def _lines(runs: dict[str, Runs], column: str, metric: str = "reward") -> dict[str, pd.DataFrame]:
    return {label: each.against(column, metric) for label, each in runs.items()}


def by_viewer(lab: Lab) -> Exhibit:
    """The headline gains in QoE, and each episode's QoE."""
    runs = _compare(lab)
    claims = []
    for cmab, (other, (gain, _)) in product(_CMABS, _HEADLINES.items()):
        ours, theirs = runs[cmab]["reward"], runs[other]["reward"]
        claims += [
            exceeds(f"{cmab}: a higher QoE than {other}", ours, theirs),
            equals(f"{cmab}: the gain in QoE over {other}", gain, percent_change(ours, theirs), "%"),
        ]
    order = runs[_FINE]["reward"].sort_values().index
    lines = {
        label: pd.DataFrame({"mean": each["reward"][order].to_numpy(), "ci95": 0.0}, range(1, len(order) + 1))
        for label, each in runs.items()
    }
    best = min(runs[other]["reward"].mean() for other in _HEADLINES)
    note = (
        f"QoE is at most 1, so no agent could gain over {100 * (1 / best - 1):.1f}% on either baseline here. The "
        "preprint used neural predictors and a link whose SNR we do not know, and the baselines are our reading of "
        "those systems. Each point is one episode, so there are no bands."
    )
    return Exhibit("QoE by viewer", "viewer, in order of QoE with fine cells", "QoE", lines, claims, note)


def by_bandwidth(lab: Lab) -> Exhibit:
    """QoE as the band widens."""
    runs = _compare(lab, bandwidth_mhz=_BANDWIDTHS_MHZ)
    lines = _lines(runs, "bandwidth_mhz")
    return Exhibit(
        "QoE by bandwidth", "bandwidth (MHz)", "QoE", lines, _leads(runs, "on average over bandwidths"), _UNTUNED
    )


def waste(lab: Lab) -> Exhibit:
    """The headline savings in bandwidth."""
    runs = _compare(lab, bandwidth_mhz=_BANDWIDTHS_MHZ)
    at_default = {label: each.where(bandwidth_mhz=500)["waste"] for label, each in runs.items()}
    claims = [
        equals(
            f"{cmab}: this much less waste than {other}",
            saving,
            -percent_change(at_default[cmab], at_default[other]),
            "%",
        )
        for cmab, (other, (_, saving)) in product(_CMABS, _HEADLINES.items())
    ]
    note = (
        "Waste is the share of the bandwidth spent on tiles that were out of view. The claims are checked at 500 MHz."
    )
    return Exhibit(
        "Waste by bandwidth", "bandwidth (MHz)", "waste", _lines(runs, "bandwidth_mhz", "waste"), claims, note
    )


def by_error(lab: Lab) -> Exhibit:
    """QoE as noise is added to the predictions."""
    runs = _compare(lab, prediction_noise_deg=[0.0, 10.0, 20.0, 30.0, 38.0])
    by_lead = runs[_FINE].table.set_index("prediction_noise_deg").filter(like="prediction_error_deg_")
    errors = by_lead.groupby(level=0).mean().mean(axis=1).to_numpy()
    lines = {label: line.set_axis(errors) for label, line in _lines(runs, "prediction_noise_deg").items()}
    note = f"The error is the linear predictor's with Gaussian noise added, averaged over the window. {_UNTUNED}"
    claims = _leads(runs, "on average over prediction errors")
    return Exhibit("QoE by prediction error", "mean prediction error (°)", "QoE", lines, claims, note)


def by_window(lab: Lab) -> Exhibit:
    """The dynamic window against a fixed one."""
    fixed_windows = {f"{label}, fixed window": f"{agent},dynamic_window=false" for label, agent in _CMABS.items()}
    agents = _CMABS | fixed_windows
    swept = lab.sweep(ENV, list(agents.values()), fixed=_viewers(lab), grid={"max_window": [3, 4, 5, 6, 7]})
    runs = {label: swept.where(agent=agent) for label, agent in agents.items()}
    claims = [
        exceeds(
            f"{dynamic}: the dynamic window has a higher QoE than the fixed one, on average over W",
            runs[dynamic]["reward"],
            runs[fixed]["reward"],
            paper="implied by its design",
        )
        for dynamic, fixed in zip(_CMABS, fixed_windows, strict=True)
    ]
    return Exhibit("CMAB's QoE by window", "longest window W (frames)", "QoE", _lines(runs, "max_window"), claims)


def by_predictor(lab: Lab) -> Exhibit:
    """QoE with each built-in predictor."""
    settings = {"": _compare(lab, predictor=["hold", "linear"])}
    settings[", poses 3 slots late"] = _compare(lab, "VR-Delayed-v0", predictor=["hold", "linear"])
    lines = {
        label: pd.concat(
            runs[label].against("predictor", "reward").rename(f"{{}}{late}".format) for late, runs in settings.items()
        )
        for label in _AGENTS
    }
    note = "The late poses are our addition: without them, last-minute tiles repair nearly every error."
    return Exhibit(
        "QoE by predictor", "predictor", "QoE", lines, _leads(settings[""], "on average over predictors"), note
    )


def by_video(lab: Lab) -> Exhibit:
    """QoE on each recorded video."""
    videos = {str(file): file.stem.removesuffix("_fixations") for file in trace_files(lab.data[_DATA])}
    runs = _compare(lab, head_traces=list(videos))
    lines = {label: line.rename(videos) for label, line in _lines(runs, "head_traces").items()}
    return Exhibit("QoE by video", "video", "QoE", lines, _leads(runs, "on average over videos"))


@cache
def _converged_means() -> np.ndarray:
    """The mean weight in each of the reference's cells, learned on one long viewing that is never scored."""
    env = gym.make(ENV, n_frames=_REFERENCE_FRAMES)
    teacher = CMAB(env, 0, cells=_REFERENCE_CELLS, dynamic_window=False)
    run(env, teacher, _REFERENCE_SEED)
    return teacher.means[0]


class ConvergedCMAB(CMAB):
    """The supplement's reference on the default scenario, which knows each context's expected weight.

    Its cells are far finer than the learner's, so that regret counts what the learner's partition loses too.
    """

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed, cells=_REFERENCE_CELLS, dynamic_window=False)

    def values(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        self.means[:], self.counts[:] = _converged_means(), 1  # a cell without a count would be worth 0
        return super().values(obs)


def theorem(lab: Lab) -> Exhibit:
    """CMAB's regret beside the supplement's bound. Each horizon has its own episodes, and the partition for it."""
    learner, reference = _CMABS[_COARSE], f"{__name__}:{ConvergedCMAB.__name__}"
    runs = lab.sweep(ENV, [learner, reference], grid={"n_frames": _THEOREM_FRAMES}, curves=False)
    regrets: dict[float, pd.Series] = {
        n_frames: runs.where(agent=reference, n_frames=n_frames)["reward"]
        - runs.where(agent=learner, n_frames=n_frames)["reward"]
        for n_frames in _THEOREM_FRAMES
    }
    slots = np.array(_THEOREM_FRAMES)
    bound = 5**2 * 2**3 * np.log(slots) * slots ** (5 / 6) / slots
    lines = {"bound, constant 1": pd.DataFrame({"mean": bound, "ci95": 0.0}, slots), "measured": line(regrets)}
    shortest, longest = _THEOREM_FRAMES[0], _THEOREM_FRAMES[-1]
    statement = f"{_COARSE}: the regret per slot falls from T = {shortest} to T = {longest}"
    claims = [exceeds(statement, regrets[shortest], regrets[longest], paper="implied by its theorem")]
    note = (
        "Each horizon T is played with ⌈T^(1/6)⌉ cells on each axis, the most that the theorem allows at α = 1. "
        "Regret is against the same planner with the converged means of far finer cells, on the synthetic viewer. The "
        f"bound is W²·2^D·ln T·T^(5/6) with its unstated constant at 1. At T = {longest} that is {bound[-1]:.0f} per "
        f"slot and a slot can lose at most 1, so it is {'vacuous' if bound[-1] > 1 else 'informative'} at this horizon."
    )
    levels = {"the most a slot can lose": 1.0}
    return Exhibit("The regret bound", "slots T", "regret per slot", lines, claims, note, levels, log_y=True)


PAPER = Paper(
    title="Chen and Hsieh: cross-frame resource allocation for 360° video",
    introduction=(
        "CMAB groups tiles into cells by their context. It is played with two partitions, and each claim is judged "
        "for both. The fine cells, 5 × 4 × 5, are our default. They are finer than the supplement's Theorem 1 allows, "
        "which for 100 frames is 3 × 3 × 3."
    ),
    figures={
        "vr-viewer": by_viewer,
        "vr-bandwidth": by_bandwidth,
        "vr-waste": waste,
        "vr-error": by_error,
        "vr-window": by_window,
        "vr-predictor": by_predictor,
        "vr-video": by_video,
        "vr-theorem": theorem,
    },
    data={
        _DATA: DataSet(
            files=_checked_files,
            with_it="The viewers are those of Salient360 (David et al., MMSys 2018).",
            without_it="The viewers are synthetic. With --salient360 they are the paper's, and videos are compared.",
            figures=("vr-video",),
        )
    },
)
