"""Pyramids: levels that fall with the distance from where the viewer is expected to look."""

import numpy as np

from rsma_gym.core import checks
from rsma_gym.ladder.problem import LadderProblem

_HEIGHTS = 48
_NO_DIRECTION = 1e-6  # the length of the mean direction of an even spread, but for rounding


class Pyramids:
    """A tile at distance d from the centre of view gets level ⌊height − max(d − `radius_deg`, 0) / `step_deg`⌋.

    Distances are taken in the frame, with a degree of pitch counting as two of yaw. On a grid with as many rows as
    columns, that makes the levels fall in rings of tiles.
    """

    def __init__(self, problem: LadderProblem, radius_deg: float, step_deg: float) -> None:
        self._radius = np.radians(checks.number("radius_deg", radius_deg, 0, 180))
        self._step = np.radians(checks.number("step_deg", step_deg, 1, 180))
        self._top = problem.n_levels - 1
        self._yaw, self._pitch = yaw, pitch = problem.grid.centres.reshape(-1, 2).T
        self._directions = np.stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)])

    def around(self, weights: np.ndarray) -> np.ndarray:
        """Levels (lanes, heights, tiles), from all lowest to all highest, around the mean direction of `weights`."""
        ahead, right, up = (weights * self._directions[:, None]).sum(axis=2, keepdims=True)
        level = np.hypot(ahead, right)
        across = (self._yaw - np.arctan2(right, ahead) + np.pi) % (2 * np.pi) - np.pi
        distance = np.hypot(across, 2 * (self._pitch - np.arctan2(up, level))) * (np.hypot(level, up) > _NO_DIRECTION)
        steps = np.maximum(distance - self._radius, 0) / self._step
        heights = np.linspace(0, 1, _HEIGHTS) * (self._top + 0.5 + steps.max(axis=1, keepdims=True))
        return (heights[:, :, None] - steps[:, None]).clip(0, self._top).astype(np.int64)
