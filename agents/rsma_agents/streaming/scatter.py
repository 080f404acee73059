"""Expected tile weights around an uncertain pose."""

from collections.abc import Callable

import numpy as np

from rsma_gym.streaming import TileGrid

_POINTS, _STRIDE = 21, 13  # a Fibonacci lattice, which covers a square evenly with few points


def lattice(quantile: Callable[[float], float]) -> np.ndarray:
    """Equally likely errors (n, 2) in yaw and pitch, each with the given quantile function."""
    ranks = np.arange(_POINTS)
    levels = np.array([quantile((rank + 0.5) / _POINTS) for rank in range(_POINTS)])
    centred = ranks - _POINTS // 2
    return np.column_stack([levels, levels[(centred * _STRIDE + _POINTS // 2) % _POINTS]])


def expected_weights(grid: TileGrid, centres: np.ndarray, scales: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The mean weights (..., rows, columns) of `centres` + `scales`·`errors`. The first two are (..., 2)."""
    poses = centres[..., None, :] + scales[..., None, :] * errors
    poses[..., 1] = poses[..., 1].clip(-np.pi / 2, np.pi / 2)
    return grid.mean_weights(poses)
