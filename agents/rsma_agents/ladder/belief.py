"""Where the viewer will look: a mixture of simple guesses."""

import numpy as np

from rsma_agents.ladder.base import Observations, mixed
from rsma_gym.ladder.problem import LadderProblem

# The angles (pitch, yaw) in radians over which a weight falls by a factor e: for blurring the predicted view, and for
# what counts as near it.
_BLUR, _NEARBY = (0.16, 0.4), (0.8, 0.8)
_HABIT_RATE = 0.05  # the share of the habit that each new pose replaces


class ViewBelief:
    """The expected weights of the coming segment, for each lane.

    The share `crowd` of them is the crowd, in which people count for more the nearer they look to the prediction. The
    rest is the viewer's own: the share `habit` of that is where they have lately looked, and the remainder is the
    prediction, of which the share `blur` is blurred.
    """

    def __init__(self, problem: LadderProblem, n_lanes: int, crowd: float, habit: float, blur: float) -> None:
        self._crowd_share, self._habit_share, self._blur_share = crowd, habit, blur
        self._blur, self._nearby = _Smoother(problem, *_BLUR), _Smoother(problem, *_NEARBY)
        self._habit = np.zeros((n_lanes, problem.grid.n_rows, problem.grid.n_columns))
        self._n_poses = np.ones(n_lanes)

    def start(self, lanes: np.ndarray, obs: Observations) -> None:
        """Forget the last viewer in `lanes`."""
        self._habit[lanes], self._n_poses[lanes] = obs["weights"][lanes], 1

    def expect(self, obs: Observations) -> np.ndarray:
        """The weights (lanes, tiles) to expect in the coming segment."""
        predicted = obs["predicted"]
        motion = mixed(predicted, _normalised(self._blur(predicted)), self._blur_share)
        own, others = mixed(motion, self._habit, self._habit_share), _normalised(obs["crowd"] * self._nearby(predicted))
        return mixed(own, others, self._crowd_share).reshape(len(own), -1)

    def learn(self, obs: Observations) -> None:
        """Add the pose at the playhead to the habit."""
        self._n_poses += 1
        rate = np.maximum(1 / self._n_poses, _HABIT_RATE)
        self._habit += rate[:, None, None] * (obs["weights"] - self._habit)


class _Smoother:
    """Spreads weights (lanes, rows, columns) over the tiles around, falling exponentially in pitch and in yaw."""

    def __init__(self, problem: LadderProblem, pitch_scale: float, yaw_scale: float) -> None:
        yaw, pitch = problem.grid.centres[0, :, 0], problem.grid.centres[:, 0, 1]
        self._rows = np.exp(-abs(pitch[:, None] - pitch) / pitch_scale)
        self._columns = np.exp(-abs((yaw[:, None] - yaw + np.pi) % (2 * np.pi) - np.pi) / yaw_scale)

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        return self._rows @ weights @ self._columns


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=(1, 2), keepdims=True)
