"""Pyramids: levels that fall with the distance from where the viewer is expected to look."""

import numpy as np

from rsma_gym.ladder.problem import LadderProblem

_HEIGHTS = 32


class Pyramids:
    """A tile at angle σ from the centre of view gets level ⌊height − σ / `step_deg`⌋, kept within the ladder."""

    def __init__(self, problem: LadderProblem, step_deg: float) -> None:
        yaw, pitch = problem.grid.centres.reshape(-1, 2).T
        self._directions = np.stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)])
        self._step, self._top = np.radians(step_deg), problem.n_levels - 1
        self._heights = np.linspace(0, self._top + np.pi / self._step, _HEIGHTS)

    def around(self, weights: np.ndarray) -> np.ndarray:
        """Levels (lanes, heights, tiles), from all lowest to all highest, around the mean direction of `weights`."""
        centre = (weights[:, None] * self._directions).sum(axis=2)
        length = np.sqrt((centre**2).sum(axis=1, keepdims=True))
        # An even spread has no direction, and then every tile counts as equally far.
        cosine = (centre[:, :, None] * self._directions).sum(axis=1) / np.where(length > 1e-6, length, np.inf)
        steps = np.arccos(cosine.clip(-1, 1)) / self._step
        return (self._heights[:, None] - steps[:, None]).clip(0, self._top).astype(np.int64)
