"""A batch of quality-ladder episodes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from gymnasium.vector.utils import create_empty_array
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.info import InfoTable
from rsma_gym.core.simulator import LaneFinder, Simulator
from rsma_gym.ladder import player, scenario
from rsma_gym.ladder.content import frames_per_segment
from rsma_gym.ladder.folders import video_files
from rsma_gym.ladder.privileged import WeightAccess
from rsma_gym.ladder.problem import LadderProblem
from rsma_gym.ladder.settings import LadderSettings
from rsma_gym.numerics.binding import Specialised
from rsma_gym.tables.paths import data_files
from rsma_gym.video import predictors


class LadderSimulator(Simulator[LadderProblem]):
    """Hidden state: the viewer's poses beyond the playhead, the later segments, and the link's trace."""

    settings_class = LadderSettings
    painter_class = "rsma_gym.ladder.drawing:Painter"
    reset_options = ("viewing", "link", "link_start_s")

    def __init__(self, n_lanes: int, settings: LadderSettings) -> None:
        self._predictor, self._damping = predictors.resolve(settings.predictor)
        self._has_crowd = checks.flag("crowd", settings.crowd)
        problem, self.videos, self.links = scenario.build(settings, n_lanes)
        info = InfoTable(n_lanes, dict.fromkeys(player.InfoColumns._fields))
        super().__init__(n_lanes, settings, problem, info, self.videos.recorded | self.links.recorded)
        self.observation = cast(dict[str, np.ndarray], create_empty_array(problem.observation_space, n_lanes))
        rules = player.Rules(*(getattr(problem, name) for name in player.Rules._fields))
        self._history = player.History(*(self.observation[key] for key in player.History._fields))
        self._outlook = player.Outlook(*(self.observation[key] for key in player.Outlook._fields))
        self._progress = player.Progress(
            self.elapsed, self.length, self.terminated, np.zeros(n_lanes), self.reward, self.info.floats
        )
        content = self.videos.content
        self._download_parts = rules, content, self.links.totals, self._progress, self._history
        self._outlook_parts = problem.grid.table, problem.grid.reach, content, self._progress, self._outlook
        self._download, self._show_ahead = Specialised(player.download), Specialised(player.look_ahead)
        self._levels = np.zeros((n_lanes, problem.n_tiles), np.int64)
        self._forecasts = np.zeros((n_lanes, frames_per_segment(problem.segment_s), 2))

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> dict[str, Any]:
        """Start new episodes. The info holds the `utility` of each level of their videos."""
        trace, start_s = self.links.checked_choice(options.get("link")), options.get("link_start_s")
        start_s = None if start_s is None else checks.number("link_start_s", start_s, 0, scenario.LONGEST_S)
        self.length[lanes] = self.videos.start(lanes, seeds, options.get("viewing"))
        self.links.start(lanes, seeds, trace)
        if start_s is not None:
            self.links.totals.position_s[lanes] = start_s
        for state in (self.elapsed, self._progress.buffer_s, *self._history):
            state[lanes] = 0
        self._history.remaining[lanes, 0] = self.length[lanes]
        self._look_ahead(lanes)
        utility = np.zeros_like(self.videos.content.utility)
        utility[lanes] = self.videos.content.utility[lanes]
        return {"utility": utility}

    def step(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        """Download one segment in each of `lanes`."""
        levels = self._levels
        given = as_action(actions, levels.shape if batched else levels.shape[1:], "a level for each tile, row by row")
        if given.dtype.kind == "f":
            raise InputError(f"the action has type {given.dtype}; give each tile's level as a whole number")
        levels[...] = given
        if not self._download.call(lanes, levels, self._outlook.predicted, *self._download_parts):
            played, top = levels[lanes], self.problem.n_levels - 1
            bad = played[(played < 0) | (played > top)][0]
            raise InputError(f"the action holds {bad}, which is not a level; give 0 to {top}")
        self._look_ahead(lanes)

    def true_weights(self) -> np.ndarray:
        """The viewer's weights (lanes, rows, columns) in the coming segment, or after the end in the last."""
        content = self.videos.content
        return content.weights[content.viewing_start + self._coming_segments()].reshape(self._outlook.weights.shape)

    def describe(self, lane: int) -> dict[str, str]:
        """The `video`, `viewer`, `viewing` and `link_trace` of a lane, where they are recorded ones."""
        return self.videos.describe(lane) | self.links.describe(lane)

    def data_files(self) -> list[Path]:
        """The manifests, the viewings and the link traces."""
        return [*video_files(self.arguments["videos"]), *data_files(self.arguments["link_traces"])]

    def privileged(self, find_lanes: LaneFinder) -> WeightAccess:
        """The true weights of the coming segment."""
        return WeightAccess(find_lanes)

    def _look_ahead(self, lanes: np.ndarray) -> None:
        by_probabilities = {}
        if self._predictor:
            for lane in lanes[self.elapsed[lanes] < self.length[lanes]].tolist():
                if (probabilities := self._ask_predictor(self._predictor, lane)) is not None:
                    by_probabilities[lane] = probabilities
        self._show_ahead.call(lanes, self.problem.segment_s, self._damping, self._forecasts, *self._outlook_parts)
        for lane, probabilities in by_probabilities.items():
            n_frames = self._forecasts.shape[1]
            known = (n_frames - len(probabilities)) * self._outlook.weights[lane]  # the playhead's frame, if it is one
            self._outlook.predicted[lane] = (known + probabilities.sum(axis=0)) / n_frames
        if not self._has_crowd:
            self._show(lanes, "crowd", 1 / self.problem.n_tiles)
        if "utility" in self.observation:
            content = self.videos.content
            rows = (content.video_start + self._coming_segments())[lanes]
            self._show(lanes, "utility", content.tile_utility[rows].reshape(-1, *self._outlook.sizes_mbit.shape[1:]))

    def _show(self, lanes: np.ndarray, key: str, value: np.ndarray | float) -> None:
        """Set a part of the observation that describes the coming segment, and so is zero after the last."""
        self.observation[key][lanes] = value
        self.observation[key][lanes[self.elapsed[lanes] == self.length[lanes]]] = 0

    def _coming_segments(self) -> np.ndarray:
        return np.minimum(self.elapsed, self.length - 1)

    def _ask_predictor(self, predictor: predictors.Predictor, lane: int) -> np.ndarray | None:
        content, segment_s = self.videos.content, self.problem.segment_s
        segment, n_frames = int(self.elapsed[lane]), self._forecasts.shape[1]
        played = player.playhead_frame(segment, self._progress.buffer_s[lane] / segment_s, n_frames)
        first, lag = content.viewing_start[lane] * n_frames, segment * n_frames - played
        known, viewing = (
            content.poses[first : first + played + 1],
            self.videos.info(lane, played * segment_s / n_frames),
        )
        return predictors.ask(predictor, known, lag, viewing, self._forecasts[lane], self._outlook.weights.shape[1:])
