"""A batch of streaming episodes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.info import InfoTable
from rsma_gym.core.simulator import LaneFinder, Painter, Simulator
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams, fill_normal
from rsma_gym.streaming import scenario
from rsma_gym.streaming.problem import PoseAccess, StreamingProblem
from rsma_gym.video import predictors
from rsma_gym.video.links import ARRIVAL_TOLERANCE, BAND, SNR_DB, SNR_SD_DB
from rsma_gym.video.predictors import disturb, extrapolate
from rsma_gym.video.sphere import arc
from rsma_gym.video.tiles import write_weights
from rsma_gym.video.traces import trace_files
from rsma_gym.video.viewers import FIRST, LAST

BANDWIDTH, COST, SPENT, WASTED, ERRORS = range(5)  # columns of the info table
_OWN_PREDICTOR = -1.0  # in place of a damping


class StreamingSimulator(Simulator[StreamingProblem]):
    """Hidden state: the viewers' poses, the link's conditions, the shares `spent` (lanes, W+1, rows, columns) on
    each tile, and `forecasts` (lanes, W+1, W+1, 2): by frame modulo W+1, what was predicted at each depth.
    """

    settings_class = scenario.StreamingSettings
    reset_options = ("viewing",)

    def __init__(self, n_lanes: int, settings: scenario.StreamingSettings) -> None:
        problem, self._viewers, self._link = scenario.build(settings, n_lanes)
        super().__init__(n_lanes, settings, problem)
        self._predictor = predictors.resolve(settings.predictor)
        self._damping = _OWN_PREDICTOR if self._predictor else predictors.DAMPING[settings.predictor]
        self._noise = math.radians(checks.number("prediction_noise_deg", settings.prediction_noise_deg, 0, 360))

        self._link_streams = Streams(n_lanes, Purpose.LINK)
        self._delivery_streams = Streams(n_lanes, Purpose.DELIVERY)
        self._noise_streams = Streams(n_lanes, Purpose.PREDICTION)
        self.observation = {
            key: np.zeros((n_lanes, *(space.shape or ())), space.dtype)
            for key, space in self.problem.observation_space.items()
        }
        depths = self.problem.max_window + 1
        self.shares = np.zeros(self.observation["received"].shape)
        self._spent = np.zeros_like(self.shares)
        self._predicted = np.zeros((n_lanes, depths, 2))
        self._forecasts = np.zeros((n_lanes, depths, depths, 2))
        self._link_position = np.zeros(n_lanes, np.int64)
        self._conditions = np.zeros((n_lanes, 3))
        self.played = np.zeros((n_lanes, *self.shares.shape[2:]), np.float32)  # what the last frame had received
        widths = dict.fromkeys(["bandwidth", "cost", "spent", "wasted"]) | {"prediction_error_deg": depths}
        self.info = InfoTable(n_lanes, widths)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> dict[str, Any]:
        self.length[lanes] = self._viewers.start(lanes, seeds, options)
        for streams in (self._link_streams, self._delivery_streams, self._noise_streams):
            streams.seed(lanes, seeds)
        for state in (self.elapsed, self.observation["received"], self._spent):
            state[lanes] = 0
        self._link.start(self._link_streams, lanes, self._link_position)
        self._begin_slot(lanes)
        return {}

    def check(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        """Raise the error that `step` would, and leave the actions in `shares`."""
        self._accept(actions, batched)
        shares = self.shares[lanes]
        bad = ~((shares >= 0) & (shares <= 1))
        if bad.any():
            raise ValueError(f"the action holds {shares[bad][0]}, which is not a share of the band; give 0 to 1")

    def step(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        self._accept(actions, batched)
        problem, viewers = self.problem, self._viewers
        if not _deliver_and_play(
            lanes, self.shares, self._delivery_streams.handles, self._conditions,
            problem.tile_rate_mbps, problem.bandwidth_mhz, problem.grid.table, problem.grid.reach,
            viewers.poses, viewers.span, self._forecasts,
            self.observation["received"], self._spent, self.played, self.reward, self.elapsed, self.info.floats,
        ):  # fmt: skip
            self.check(actions, lanes, batched)
        self._begin_slot(lanes)

    def future_poses(self, start: int = 0) -> np.ndarray:
        """The true poses (lanes, W+1, 2), from frame t + `start`."""
        span = self._viewers.span
        frames = (span[:, FIRST] + self.elapsed + start)[:, None] + np.arange(self.problem.max_window + 1)
        return self._viewers.poses[np.minimum(frames, span[:, LAST, None])]

    def data_files(self) -> list[Path]:
        sources = [self.arguments[name] for name in ("head_traces", "link_traces")]
        listed = [each for source in sources for each in (source if isinstance(source, list | tuple) else [source])]
        return [file for each in listed if isinstance(each, str | Path) for file in trace_files(each)]

    def privileged(self, find_lanes: LaneFinder) -> PoseAccess:
        return PoseAccess(find_lanes)

    def painter(self, lane: int, name: str = "") -> Painter:
        from rsma_gym.streaming import drawing

        return drawing.Painter(self, lane, name)

    def _accept(self, actions: Any, batched: bool) -> None:
        shape = self.shares.shape
        self.shares[...] = as_action(actions, shape if batched else shape[1:], "a share of the band for each tile")

    def _begin_slot(self, lanes: np.ndarray) -> None:
        obs, problem, viewers = self.observation, self.problem, self._viewers
        self._link.advance(self._link_streams, lanes, self._link_position, obs["link"], self._conditions)
        if self._predictor:
            for lane in lanes.tolist():
                self._ask_predictor(self._predictor, lane)
        _observe(
            lanes, viewers.poses, viewers.span, self.elapsed, problem.pose_delay, self._damping,
            self._noise, self._noise_streams.handles, problem.grid.table, problem.grid.reach,
            self._predicted, self._forecasts, obs["pose"], obs["weights"], obs["predicted"],
        )  # fmt: skip

    def _ask_predictor(self, predictor: Any, lane: int) -> None:
        viewers, problem = self._viewers, self.problem
        first = viewers.span[lane, FIRST]
        newest, lag = _newest_known(viewers.span, self.elapsed, lane, problem.pose_delay)
        ahead = np.arange(max(lag, 1), lag + problem.max_window + 1)
        self._predicted[lane] = viewers.poses[newest]
        if len(ahead):
            viewing = predictors.ViewingInfo(*viewers.names[lane], float((newest - first) * problem.slot_s))
            known = viewers.poses[first : newest + 1].copy()  # a view's base would hold the future
            self._predicted[lane, -len(ahead) :] = predictors.ask(predictor, known, ahead, viewing)


@kernel
def _newest_known(span: np.ndarray, elapsed: np.ndarray, lane: int, delay: int) -> tuple[int, int]:
    """The index of the newest known pose, and the slots by which it lags. Frame 0 is known from the start."""
    lag = min(delay, elapsed[lane])
    return min(span[lane, FIRST] + elapsed[lane] - lag, span[lane, LAST]), lag


@kernel
def _observe(
    lanes: np.ndarray,
    poses: np.ndarray,
    span: np.ndarray,
    elapsed: np.ndarray,
    delay: int,
    damping: float,
    noise: float,
    handles: np.ndarray,
    table: np.ndarray,
    reach: np.ndarray,
    predicted: np.ndarray,
    forecasts: np.ndarray,
    seen_pose: np.ndarray,
    seen_weights: np.ndarray,
    seen_predicted: np.ndarray,
) -> None:
    depths = predicted.shape[1]
    for lane in lanes:
        newest, lag = _newest_known(span, elapsed, lane, delay)
        write_weights(table, reach, poses[newest, 0], poses[newest, 1], seen_weights[lane])
        if damping != _OWN_PREDICTOR:
            extrapolate(poses, span[lane, FIRST], newest, lag, damping, predicted[lane])
        disturb(predicted[lane], lag, noise, handles, lane)
        for axis in range(2):
            seen_pose[lane, axis] = poses[newest, axis]
            for depth in range(depths):
                seen_predicted[lane, depth, axis] = predicted[lane, depth, axis]
                # The first frames were never predicted from further back, so their earliest prediction stands in.
                for filled in range(depth, depth + 1 if elapsed[lane] else depths):
                    forecasts[lane, (elapsed[lane] + depth) % depths, filled, axis] = predicted[lane, depth, axis]


@kernel
def _deliver_and_play(
    lanes: np.ndarray,
    tile_shares: np.ndarray,
    handles: np.ndarray,
    conditions: np.ndarray,
    rate: float,
    bandwidth: float,
    table: np.ndarray,
    reach: np.ndarray,
    poses: np.ndarray,
    span: np.ndarray,
    forecasts: np.ndarray,
    tile_received: np.ndarray,
    tile_spent: np.ndarray,
    tile_played: np.ndarray,
    reward: np.ndarray,
    elapsed: np.ndarray,
    floats: np.ndarray,
) -> bool:
    """One slot. Returns False, having changed nothing, on a share outside [0, 1]."""
    n_lanes, depths = tile_shares.shape[:2]
    shares, received = tile_shares.reshape(n_lanes, -1), tile_received.reshape(n_lanes, -1)
    spent, played = tile_spent.reshape(n_lanes, -1), tile_played.reshape(n_lanes, -1)
    n_tiles, per_frame = shares.shape[1], played.shape[1]
    for lane in lanes:
        for tile in range(n_tiles):
            if not 0 <= shares[lane, tile] <= 1:
                return False

    draws = np.empty(n_tiles + n_tiles % 2, np.float32)
    tile_weights = np.empty(tile_shares.shape[2:])
    weights = tile_weights.reshape(-1)
    for lane in lanes:
        total = 0.0
        for tile in range(n_tiles):
            total += shares[lane, tile]
        scale = 1 / max(total, 1.0)
        # Every tile gets its draw, sent or not, so that the draws do not depend on the action.
        fill_normal(handles, lane, draws)
        for tile in range(n_tiles):
            share = scale * shares[lane, tile]
            spent[lane, tile] += share
            if share > 0 and not received[lane, tile]:
                snr_db = conditions[lane, SNR_DB] + conditions[lane, SNR_SD_DB] * draws[tile]
                received[lane, tile] = _arrives(
                    rate * (1 - ARRIVAL_TOLERANCE) / (share * conditions[lane, BAND]), snr_db
                )

        frame = span[lane, FIRST] + elapsed[lane]
        yaw, pitch = poses[frame, 0], poses[frame, 1]
        write_weights(table, reach, yaw, pitch, tile_weights)
        quality = used = wasted = 0.0
        for tile in range(per_frame):
            played[lane, tile] = received[lane, tile]
            quality += weights[tile] * received[lane, tile]
            used += spent[lane, tile]
            wasted += spent[lane, tile] * (weights[tile] == 0)
        for tile in range(n_tiles - per_frame):
            received[lane, tile], spent[lane, tile] = received[lane, tile + per_frame], spent[lane, tile + per_frame]
        for tile in range(n_tiles - per_frame, n_tiles):
            received[lane, tile] = spent[lane, tile] = 0

        reward[lane] = min(quality, 1.0)
        floats[lane, BANDWIDTH] = floats[lane, COST] = bandwidth * min(total, 1.0)
        floats[lane, SPENT], floats[lane, WASTED] = bandwidth * used, bandwidth * wasted
        ring = elapsed[lane] % depths
        for depth in range(depths):
            error = arc(yaw, pitch, forecasts[lane, ring, depth, 0], forecasts[lane, ring, depth, 1])
            floats[lane, ERRORS + depth] = math.degrees(error)
        elapsed[lane] += 1
    return True


@kernel
def _arrives(efficiency: float, snr_db: float) -> bool:
    """Whether log₂(1 + SNR) reaches `efficiency`. Bounds on it settle most cases without a logarithm."""
    bits = snr_db * (math.log2(10) / 10)
    floor = max(bits, 0.0)
    return efficiency <= floor or (efficiency <= floor + 1 and efficiency <= math.log2(1 + 2.0**bits))
