"""The kernels of one slot: delivering tiles, playing a frame, and observing the next."""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import fill_normal
from rsma_gym.streaming.links import BAND, SNR_DB, SNR_SD_DB
from rsma_gym.video.predictors import OWN_PREDICTOR, disturb, extrapolate
from rsma_gym.video.sphere import arc
from rsma_gym.video.tiles import write_weights
from rsma_gym.video.viewers import FIRST, LAST


class Heads(NamedTuple):
    """Where each lane's viewer looks, and what is known and predicted of that."""

    poses: np.ndarray
    """(n, 2): all viewings, one after another."""
    span: np.ndarray
    """(lanes, 2): the first and last index into `poses` of each lane's viewing."""
    elapsed: np.ndarray
    """(lanes,): t, the frame that plays next."""
    predicted: np.ndarray
    """(lanes, W+1, 2): the predicted poses of frames t … t+W."""
    forecasts: np.ndarray
    """(lanes, W+1, W+1, 2): by frame modulo W+1, what was predicted for it at each depth."""
    seen_pose: np.ndarray
    seen_weights: np.ndarray
    seen_predicted: np.ndarray
    delay: int
    damping: float
    noise: float
    """The standard deviation that is added to predictions, in radians."""


class Tiles(NamedTuple):
    """The tiles of frames t … t+W, each array as (lanes, W+1, rows, columns), and what a slot yields."""

    shares: np.ndarray
    received: np.ndarray
    spent: np.ndarray
    """The shares given to each tile over all slots."""
    played: np.ndarray
    """(lanes, rows, columns): what the frame just played had received."""
    conditions: np.ndarray
    """(lanes, 3): the link in this slot."""
    reward: np.ndarray
    info: np.ndarray
    needed_mbps: float
    bandwidth_mhz: float


class InfoColumns(NamedTuple):
    """Where each info key starts in `Tiles.info`."""

    bandwidth: int
    cost: int
    spent: int
    wasted: int
    prediction_error_deg: int


@kernel
def play_slot(
    lanes: np.ndarray,
    tiles: Tiles,
    heads: Heads,
    columns: InfoColumns,
    table: np.ndarray,
    reach: np.ndarray,
    delivery_handles: np.ndarray,
    noise_handles: np.ndarray,
) -> bool:
    """Deliver, play frame t and, unless a user's predictor must be asked first, observe the next slot.

    Returns False, having changed nothing, on a share outside [0, 1].
    """
    n_lanes = len(tiles.shares)
    shares, received = tiles.shares.reshape(n_lanes, -1), tiles.received.reshape(n_lanes, -1)
    spent, played = tiles.spent.reshape(n_lanes, -1), tiles.played.reshape(n_lanes, -1)
    conditions, reward, info = tiles.conditions, tiles.reward, tiles.info
    poses, span, elapsed, forecasts = heads.poses, heads.span, heads.elapsed, heads.forecasts
    n_tiles, per_frame, depths = shares.shape[1], played.shape[1], forecasts.shape[1]
    for lane in lanes:
        for tile in range(n_tiles):
            if not 0 <= shares[lane, tile] <= 1:
                return False

    draws = np.empty(n_tiles + n_tiles % 2, np.float32)
    grid_weights = np.empty(tiles.shares.shape[2:])
    weights = grid_weights.reshape(-1)
    for lane in lanes:
        total = 0.0
        for tile in range(n_tiles):
            total += shares[lane, tile]
        scale = 1 / max(total, 1.0)
        # Every tile gets its draw, sent or not, so that the draws do not depend on the action.
        fill_normal(delivery_handles, lane, draws)
        for tile in range(n_tiles):
            share = scale * shares[lane, tile]
            spent[lane, tile] += share
            if share > 0 and not received[lane, tile]:
                snr_db = conditions[lane, SNR_DB] + conditions[lane, SNR_SD_DB] * draws[tile]
                received[lane, tile] = _arrives(tiles.needed_mbps / (share * conditions[lane, BAND]), snr_db)

        frame = span[lane, FIRST] + elapsed[lane]
        yaw, pitch = poses[frame, 0], poses[frame, 1]
        write_weights(table, reach, yaw, pitch, grid_weights)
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
        info[lane, columns.bandwidth] = info[lane, columns.cost] = tiles.bandwidth_mhz * min(total, 1.0)
        info[lane, columns.spent], info[lane, columns.wasted] = tiles.bandwidth_mhz * used, tiles.bandwidth_mhz * wasted
        ring = elapsed[lane] % depths
        for depth in range(depths):
            error = arc(yaw, pitch, forecasts[lane, ring, depth, 0], forecasts[lane, ring, depth, 1])
            info[lane, columns.prediction_error_deg + depth] = math.degrees(error)
        elapsed[lane] += 1
    if heads.damping != OWN_PREDICTOR:
        observe(lanes, heads, table, reach, noise_handles)
    return True


@kernel
def _arrives(efficiency: float, snr_db: float) -> bool:
    """Whether log₂(1 + SNR) reaches `efficiency`. Bounds on it settle most cases without a logarithm."""
    bits = snr_db * (math.log2(10) / 10)
    floor = max(bits, 0.0)
    return efficiency <= floor or (efficiency <= floor + 1 and efficiency <= math.log2(1 + 2.0**bits))


@kernel
def newest_known(span: np.ndarray, elapsed: np.ndarray, lane: int, delay: int) -> tuple[int, int]:
    """The index of the newest known pose, and the slots by which it lags. Frame 0 is known from the start."""
    lag = min(delay, elapsed[lane])
    return min(span[lane, FIRST] + elapsed[lane] - lag, span[lane, LAST]), lag


@kernel
def observe(lanes: np.ndarray, heads: Heads, table: np.ndarray, reach: np.ndarray, noise_handles: np.ndarray) -> None:
    """Write the newest known pose, its weights and the predictions. A user's are already in `heads.predicted`."""
    poses, span, elapsed = heads.poses, heads.span, heads.elapsed
    predicted, forecasts = heads.predicted, heads.forecasts
    seen_pose, seen_weights, seen_predicted = heads.seen_pose, heads.seen_weights, heads.seen_predicted
    depths = predicted.shape[1]
    for lane in lanes:
        newest, lag = newest_known(span, elapsed, lane, heads.delay)
        write_weights(table, reach, poses[newest, 0], poses[newest, 1], seen_weights[lane])
        if heads.damping != OWN_PREDICTOR:
            extrapolate(poses, span[lane, FIRST], newest, lag, heads.damping, predicted[lane])
        disturb(predicted[lane], lag, heads.noise, noise_handles, lane)
        for axis in range(2):
            seen_pose[lane, axis] = poses[newest, axis]
            for depth in range(depths):
                seen_predicted[lane, depth, axis] = predicted[lane, depth, axis]
                # The first frames were never predicted from further back, so their earliest prediction stands in.
                for filled in range(depth, depth + 1 if elapsed[lane] else depths):
                    forecasts[lane, (elapsed[lane] + depth) % depths, filled, axis] = predicted[lane, depth, axis]
