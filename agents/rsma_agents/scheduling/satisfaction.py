"""The aim of 3GPP's capacity: to satisfy the most users, each by having over 99% of its frames on time."""

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.scheduling.problem import SchedulingProblem

_LOST_PERCENT = 1  # a satisfied user loses less
_LAST_CHANCE = 3.0


class Stakes:
    """Counts each user's lost frames, and gives a factor for its weight.

    The factor is 3 once the user can afford no further loss in this episode, and 0 once it cannot be satisfied any
    more, so that the others get its slots.
    """

    def __init__(self, problem: SchedulingProblem, n_lanes: int) -> None:
        if problem.frame_rate is None or problem.horizon is None:
            raise InputError(
                "aim='users' counts the frames that a user may lose in an episode, but this env has no frames or its "
                "episodes never end; give it frames and max_episode_steps=, or give aim='frames'"
            )
        n_frames = np.round(np.asarray(problem.frame_rate) * problem.slot_s * problem.horizon)
        self._affordable = np.maximum(np.ceil(n_frames * _LOST_PERCENT / 100) - 1, 0)
        self._lost = np.zeros((n_lanes, problem.n_users))

    def start(self, lanes: np.ndarray) -> None:
        """Forget the losses of `lanes`."""
        self._lost[lanes] = 0

    def update(self, frames_lost: np.ndarray) -> None:
        """Add the losses of a slot."""
        self._lost += frames_lost

    def factors(self) -> np.ndarray:
        """As (lanes, K)."""
        return np.select([self._lost < self._affordable, self._lost == self._affordable], [1.0, _LAST_CHANCE], 0.0)
