"""A batch of streaming episodes."""

import math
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
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.streaming import scenario
from rsma_gym.streaming.link_models import ARRIVAL_TOLERANCE
from rsma_gym.streaming.privileged import PoseAccess
from rsma_gym.streaming.problem import StreamingProblem
from rsma_gym.streaming.settings import StreamingSettings
from rsma_gym.streaming.step import Heads, InfoColumns, Tiles, newest_known, observe, play_slot
from rsma_gym.tables.paths import data_files
from rsma_gym.video import predictors
from rsma_gym.video.viewers import FIRST, LAST


class StreamingSimulator(Simulator[StreamingProblem]):
    """`Heads` and `Tiles` list its state, of which the poses, the forecasts and the link's conditions are hidden."""

    settings_class = StreamingSettings
    painter_class = "rsma_gym.streaming.drawing:Painter"
    reset_options = ("viewing",)

    def __init__(self, n_lanes: int, settings: StreamingSettings) -> None:
        problem, self.viewers, self._link = scenario.build(settings, n_lanes)
        depths = problem.max_window + 1
        widths = dict.fromkeys(InfoColumns._fields) | {"prediction_error_deg": depths}
        super().__init__(
            n_lanes, settings, problem, InfoTable(n_lanes, widths), self.viewers.recorded | self._link.recorded
        )
        self._columns = InfoColumns(**self.info.first_columns())
        self._play_slot, self._observe_slot = Specialised(play_slot), Specialised(observe)
        self._predictor, damping = predictors.resolve(settings.predictor)
        self._delivery_streams = Streams(n_lanes, Purpose.DELIVERY)
        self._noise_streams = Streams(n_lanes, Purpose.PREDICTION)
        self.observation = cast(dict[str, np.ndarray], create_empty_array(problem.observation_space, n_lanes))
        self._heads = Heads(
            poses=self.viewers.poses,
            span=self.viewers.span,
            elapsed=self.elapsed,
            predicted=np.zeros((n_lanes, depths, 2)),
            forecasts=np.zeros((n_lanes, depths, depths, 2)),
            seen_pose=self.observation["pose"],
            seen_weights=self.observation["weights"],
            seen_predicted=self.observation["predicted"],
            delay=problem.pose_delay,
            damping=damping,
            noise=math.radians(checks.number("prediction_noise_deg", settings.prediction_noise_deg, 0, 360)),
        )
        received = self.observation["received"]
        self.tiles = Tiles(
            shares=np.zeros(received.shape),
            received=received,
            spent=np.zeros(received.shape),
            played=np.zeros_like(self.observation["weights"]),
            conditions=np.zeros((n_lanes, 3)),
            reward=self.reward,
            info=self.info.floats,
            needed_mbps=problem.tile_rate_mbps * (1 - ARRIVAL_TOLERANCE),
            bandwidth_mhz=problem.bandwidth_mhz,
        )

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> dict[str, Any]:
        self.length[lanes] = self.viewers.start(lanes, seeds, options.get("viewing"))
        self._delivery_streams.seed(lanes, seeds)
        self._noise_streams.seed(lanes, seeds)
        for state in (self.elapsed, self.tiles.received, self.tiles.spent):
            state[lanes] = 0
        self._link.start(lanes, seeds)
        self._link.advance(lanes, self.observation["link"], self.tiles.conditions)
        self._observe(lanes)
        return {}

    def check(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        """Raise the error that `step` would, and leave the actions in `tiles.shares`."""
        self._accept(actions, batched)
        shares = self.tiles.shares[lanes]
        bad = ~((shares >= 0) & (shares <= 1))
        if bad.any():
            raise InputError(f"the action holds {shares[bad][0]}, which is not a share of the band; give 0 to 1")

    def step(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        self._accept(actions, batched)
        grid, delivery, noise = self.problem.grid, self._delivery_streams.handles, self._noise_streams.handles
        if not self._play_slot.call(
            lanes, self.tiles, self._heads, self._columns, grid.table, grid.reach, delivery, noise
        ):
            self.check(actions, lanes, batched)
        self._link.advance(lanes, self.observation["link"], self.tiles.conditions)
        if self._predictor is not None:
            self._observe(lanes)

    def future_poses(self, start: int = 0) -> np.ndarray:
        """The true poses (lanes, W+1, 2), from frame t + `start`."""
        span = self.viewers.span
        frames = (span[:, FIRST] + self.elapsed + start)[:, None] + np.arange(self.problem.max_window + 1)
        return self.viewers.poses[np.minimum(frames, span[:, LAST, None])]

    def describe(self, lane: int) -> dict[str, str]:
        return self.viewers.describe(lane) | self._link.describe(lane)

    def data_files(self) -> list[Path]:
        return data_files(self.arguments["head_traces"], self.arguments["link_traces"])

    def privileged(self, find_lanes: LaneFinder) -> PoseAccess:
        return PoseAccess(find_lanes)

    def _accept(self, actions: ArrayLike, batched: bool) -> None:
        shares = self.tiles.shares
        shape = shares.shape if batched else shares.shape[1:]
        shares[...] = as_action(actions, shape, "a share of the band for each tile")

    def _observe(self, lanes: np.ndarray) -> None:
        if self._predictor is not None:
            for lane in lanes.tolist():
                self._ask_predictor(self._predictor, lane)
        grid = self.problem.grid
        self._observe_slot.call(lanes, self._heads, grid.table, grid.reach, self._noise_streams.handles)

    def _ask_predictor(self, predictor: predictors.Predictor, lane: int) -> None:
        heads, problem = self._heads, self.problem
        first = heads.span[lane, FIRST]
        newest, lag = newest_known(heads.span, heads.elapsed, lane, heads.delay)
        viewing = self.viewers.info(lane, float((newest - first) * problem.slot_s))
        predictors.ask(predictor, heads.poses[first : newest + 1], lag, viewing, heads.predicted[lane])
