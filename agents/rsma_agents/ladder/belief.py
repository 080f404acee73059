"""Where the viewer will look: a mixture of simple guesses, whose shares are learned as the poses become known."""

import math

import numpy as np

from rsma_agents.ladder.base import Observations
from rsma_gym.ladder.problem import LadderProblem

GUESSES = ("present", "predicted", "blurred", "habit", "crowd", "nearby crowd")

# The angles (pitch, yaw) in radians over which a weight falls by a factor e: for blurring the present view, and for
# what counts as near it.
_BLUR, _NEARBY = (0.16, 0.4), (0.8, 0.8)
_HABIT_RATE = 0.05  # the share of the habit that each new pose replaces
_PRIOR_POSES = 6.0  # at first the guesses have equal shares, held as firmly as by this many poses
_LEADS = 6  # shares are learned for each whole second of lead, with the longer leads together
_UNEXPLAINED = 1e-4  # a weight that no guess gives a tile this much of is credited to none
_SHARPNESS = 1.15  # a mixture is wider than the truth, so its weights are raised to this power
_BOUNDARY = 1e-4  # a playhead this near a segment's start, in segments, is in it: the buffer is observed in float32


class ViewBelief:
    """The expected weights of the coming segment, for each lane.

    When a segment is being played, each of the guesses made for it is credited with the part of the observed weights
    that it explains. A guess's share at a lead is its share of the credit at that lead. This is expectation
    maximisation, one pose at a time.
    """

    def __init__(self, problem: LadderProblem, n_lanes: int) -> None:
        self._segment_s, self._lanes = problem.segment_s, np.arange(n_lanes)
        self._blur, self._nearby = _Smoother(problem, *_BLUR), _Smoother(problem, *_NEARBY)
        self._credit = np.zeros((n_lanes, _LEADS, len(GUESSES)))
        self._habit = np.zeros((n_lanes, problem.grid.n_rows, problem.grid.n_columns))
        self._segment = np.zeros(n_lanes, np.int64)
        # The guesses for the segments in the buffer and their leads, by segment modulo their number.
        n_pending = min(math.ceil(problem.max_lead_s / problem.segment_s), problem.horizon or 1) + 1
        self._guesses = np.zeros((n_lanes, n_pending, len(GUESSES), problem.n_tiles))
        self._leads = np.zeros((n_lanes, n_pending), np.int64)

    @property
    def shares(self) -> np.ndarray:
        """Each guess's share (lanes, whole seconds of lead, guesses)."""
        return _normalised(self._credit)

    def start(self, lanes: np.ndarray, obs: Observations) -> None:
        """Forget the last viewer in `lanes`."""
        self._credit[lanes] = _PRIOR_POSES / len(GUESSES)
        self._habit[lanes], self._segment[lanes] = obs["weights"][lanes], 0

    def expect(self, obs: Observations) -> np.ndarray:
        """The weights (lanes, tiles) to expect in the coming segment."""
        present, crowd = obs["weights"], obs["crowd"]
        grids = present, obs["predicted"], self._blur(present), self._habit, crowd, crowd * self._nearby(present)
        guesses = _normalised(np.stack(grids, axis=1).reshape(len(present), len(GUESSES), -1))
        lead = np.minimum(obs["buffer_s"][:, 0].round().astype(np.int64), _LEADS - 1)
        place = self._segment % self._leads.shape[1]
        self._guesses[self._lanes, place], self._leads[self._lanes, place] = guesses, lead
        return _normalised(self._mixed(guesses, lead).sum(axis=1) ** _SHARPNESS)

    def learn(self, obs: Observations) -> None:
        """A segment has been downloaded, and `obs` shows where the viewer looks at the playhead."""
        self._segment += 1
        buffered = np.ceil(obs["buffer_s"][:, 0] / self._segment_s - _BOUNDARY).astype(np.int64)
        place = (self._segment - np.maximum(buffered, 1)) % self._leads.shape[1]
        lead = self._leads[self._lanes, place]
        parts = self._mixed(self._guesses[self._lanes, place], lead)
        seen = obs["weights"].reshape(len(parts), 1, -1)
        self._credit[self._lanes, lead] += (parts * (seen / (parts.sum(axis=1, keepdims=True) + _UNEXPLAINED))).sum(2)
        rate = np.maximum(1 / (self._segment + 1), _HABIT_RATE)
        self._habit += rate[:, None, None] * (obs["weights"] - self._habit)

    def _mixed(self, guesses: np.ndarray, lead: np.ndarray) -> np.ndarray:
        """Each guess (lanes, guesses, tiles) times its share."""
        return _normalised(self._credit[self._lanes, lead])[:, :, None] * guesses


class _Smoother:
    """Spreads weights (lanes, rows, columns) over the tiles around, falling exponentially in pitch and in yaw."""

    def __init__(self, problem: LadderProblem, pitch_scale: float, yaw_scale: float) -> None:
        yaw, pitch = problem.grid.centres[0, :, 0], problem.grid.centres[:, 0, 1]
        self._rows = np.exp(-abs(pitch[:, None] - pitch) / pitch_scale)
        self._columns = np.exp(-abs((yaw[:, None] - yaw + np.pi) % (2 * np.pi) - np.pi) / yaw_scale)

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        return self._rows @ weights @ self._columns


def _normalised(array: np.ndarray) -> np.ndarray:
    return array / array.sum(axis=-1, keepdims=True)
