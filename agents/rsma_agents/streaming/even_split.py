"""The share of the band that a ranking agent gives to each tile that it serves, derived from the link."""

import math

import numpy as np

from rsma_gym.streaming.problem import StreamingProblem
from rsma_gym.video.tiles import TileGrid

_CHANCES = np.append(np.arange(5, 100) / 100, 0.999)
_TYPICAL_YAWS, _TYPICAL_PITCHES = np.linspace(-3.1, 3.1, 11), np.radians([-20, 0, 20])


def ranked_weights(grid: TileGrid) -> np.ndarray:
    """A typical frame's tile weights, largest first."""
    poses = np.stack(np.meshgrid(_TYPICAL_YAWS, _TYPICAL_PITCHES), axis=-1).reshape(-1, 2)
    return -np.sort(-grid.weights(poses).reshape(len(poses), -1), axis=1).mean(axis=0)


def best_shares(problem: StreamingProblem, weights: np.ndarray) -> np.ndarray:
    """For each link state, the share e that maximises ζ(e)·G(budget/e): the weight that a slot can expect to deliver.

    ζ is the chance of arrival, and G(k) is the weight of the first k tiles, where `weights` are a frame's in the order
    served. So a scarce link is used as efficiently as it can be, and a rich one buys safety with what it can spare.

    A slot serves several frames at once: all W + 1 after an outage, and only the newest when it has caught up. G
    assumes the geometric mean of the two.
    """
    link, budget = problem.link, problem.budget
    n_frames = math.sqrt(problem.max_window + 1)
    ranks, totals = n_frames * np.arange(len(weights) + 1), np.append(0, weights.cumsum())
    best = []
    for state in range(len(link.transition)):
        shares = np.unique(np.minimum(link.share_for(state, _CHANCES), budget))[::-1]  # on a tie, the safest
        n_whole = np.floor(budget / shares + 1e-9)
        left_over = np.maximum(budget - n_whole * shares, 0)
        whole, with_last = np.interp([n_whole, n_whole + 1], ranks, totals)
        gains = link.arrival_chance(state, shares) * whole + link.arrival_chance(state, left_over) * (with_last - whole)
        best.append(shares[gains.argmax()])
    return np.array(best)
