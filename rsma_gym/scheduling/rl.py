"""The wrappers `rows` and `filtered-rows`: what is known of each user, in terms that suit any number of users."""

import math
from collections.abc import Mapping
from typing import ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core.arrays import as_scores
from rsma_gym.core.transform import Info, Spaces
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.forecast.transform import ForecastingTransform
from rsma_gym.scheduling.filtering import ScalarFilter
from rsma_gym.scheduling.problem import SchedulingProblem
from rsma_gym.scheduling.scheduler import BACKOFF, Scheduler
from rsma_gym.scheduling.triage import KEPT, sort_frames

WAITING, BITS, SLOTS, USUAL_RATE, PRESSURE, FADE, URGENCY, BEHIND, WORK, PHASE = range(10)
N_COLUMNS = 10
N_WAITING, N_PRESSED, N_HOPELESS, ALL_PRESSURE, ALL_WORK, LOAD, COMING_LOAD = range(7)
N_SUMMARY = 7
# What `filtered-rows` adds.
EXPECTED_PRESSURE, IS_KEPT = N_COLUMNS, N_COLUMNS + 1
N_KEPT = N_SUMMARY

LIMIT = 5.0
_NATS_PER_UNIT = 4.0  # of a weight
# Typical values, which put the features near 0 or 1.
_RATE, _SLOTS, _USERS = 8.0, 4.0, 4.0
_MOST_PRESSURE, _PRESSED = 2.0, 0.6
_COMING = 0.75  # of the mean gap between frames
_GIVE_UP, _OVERLOAD = 0.88, 1.09  # fixed, so that a saved model sees the same after `triage` is tuned again


class UserRows(ForecastingTransform[SchedulingProblem]):
    """Shows `rows` (K, 10) and a `summary` (7,). The action (K, 2) is each user's weight and back-off for `Scheduler`.

    An action (a, b) gives the weight exp(4a) and the back-off 1.5·(1 + b). With frames, the reward is the env's less 1,
    so that a critic has only the losses to learn.

    B is what is left of a user's most urgent frame, in units of what 1 bit/s/Hz carries in a slot, and S is its slots
    left. U = log₂(1 + P·L·g) is the user's usual rate, and the frame's pressure is B / (S·U), capped at 2. The columns
    of a user with a frame are:

    - 1, ½·ln(B / 8), ln(S / 4) and 2·ln(U / 8), which are the four that `weights` scores;
    - the pressure;
    - ln of the expected gain per antenna over g;
    - 1 / S, ln(the whole queue / B) and B / 2U;
    - zero. Without a frame this is `since_frame_s` times the mean frame rate, and the others are 0.

    The summary has seven sums over the users: those who wait, those with a pressure over 0.6, those with one over 1,
    the pressure and the B / U of the others who wait, everyone's 1 / U, and the 1 / U of those whose next frame is
    near. Everything is clipped to ±5.
    """

    reads_scenario = False
    n_columns: ClassVar[int] = N_COLUMNS
    n_summary: ClassVar[int] = N_SUMMARY

    def __init__(self, problem: SchedulingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        self.action_space = gym.spaces.Box(-1, 1, (problem.n_users, 2), np.float32)
        self.observation_space = gym.spaces.Dict(
            rows=gym.spaces.Box(-LIMIT, LIMIT, (problem.n_users, self.n_columns), np.float32),
            summary=gym.spaces.Box(-LIMIT, LIMIT, (self.n_summary,), np.float32),
        )
        self._scheduler = Scheduler(problem, n_lanes)
        self._action_shape = (n_lanes, problem.n_users, 2)
        self._frame_rates = np.full(problem.n_users, problem.frame_rate or 0, float)

    def observation(self, obs: Mapping[str, np.ndarray], info: Info) -> dict[str, np.ndarray]:
        problem = self.problem
        self._scheduler.observe(obs, self.belief(obs))
        phases = obs["since_frame_s"] * self._frame_rates
        rows = np.zeros((self.n_lanes, problem.n_users, self.n_columns), np.float32)
        summary = np.zeros((self.n_lanes, self.n_summary), np.float32)
        self._fill(phases, rows, summary)
        _clip(rows, summary)
        return {"rows": rows, "summary": summary}

    def _fill(self, phases: np.ndarray, rows: np.ndarray, summary: np.ndarray) -> None:
        """Write what the scheduler has seen into the rows and the summary."""
        seen = self._scheduler
        _describe(seen.queued, seen.bits_left, seen.slots_left, seen.usual_rates, seen.fades, phases, rows, summary)

    def action(self, actions: ArrayLike) -> np.ndarray:
        chosen = as_scores(actions, self._action_shape, "each user's weight and back-off")
        weights, backoffs = np.empty(chosen.shape[:2]), np.empty(chosen.shape[:2])
        _read_actions(chosen, weights, backoffs)
        return self._scheduler.action(weights, backoffs)

    def reward(self, reward: np.ndarray, info: Info) -> np.ndarray:
        if not self.problem.has_frames:
            return reward
        shifted = reward.copy()
        _lower_by_one(self.playing, shifted)  # the other lanes are restarting
        return shifted


class FilteredRows(UserRows):
    """`UserRows` with all that the rule `triage` knows. It shows `rows` (K, 12) and a `summary` (8,).

    Unless the env shows a `history` to forecast from, the estimates go through the rules' scalar Kalman filter. Both
    the scheduler and the column of the expected gain then use the filter's channel m. With R = log₂(1 + P·‖m‖²), a user
    with a frame has two more columns:

    - B / (S·R), capped at 2;
    - 1 if the frame is neither given up nor demoted, as by `triage` with `give_up=0.88` and `overload=1.09`.

    The summary's last entry is the number of such frames, over 4.
    """

    n_columns, n_summary = IS_KEPT + 1, N_KEPT + 1

    def __init__(self, problem: SchedulingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self._filter = ScalarFilter(problem, n_lanes)

    def start(self, lanes: np.ndarray, obs: Mapping[str, np.ndarray], info: Info) -> None:
        super().start(lanes, obs, info)
        self._filter.start(lanes, obs)

    def update(self, lanes: np.ndarray, obs: Mapping[str, np.ndarray], info: Info) -> None:
        super().update(lanes, obs, info)
        self._filter.update(lanes, obs)

    def belief(self, obs: Mapping[str, np.ndarray]) -> Belief:
        """The learned forecast if there is one, and otherwise the filter's."""
        return (self.forecaster or self._filter).belief(obs)

    def _fill(self, phases: np.ndarray, rows: np.ndarray, summary: np.ndarray) -> None:
        super()._fill(phases, rows, summary)
        seen = self._scheduler
        is_waiting, work = seen.queued > 0, seen.bits_left / seen.expected_rates
        is_kept = sort_frames(is_waiting, work, seen.slots_left, _GIVE_UP, _OVERLOAD) == KEPT
        rows[..., EXPECTED_PRESSURE] = is_waiting * np.minimum(work / seen.slots_left, _MOST_PRESSURE)
        rows[..., IS_KEPT] = is_kept
        summary[:, N_KEPT] = is_kept.sum(axis=1) / _USERS


@kernel
def _read_actions(chosen: np.ndarray, weights: np.ndarray, backoffs: np.ndarray) -> None:
    for lane in range(len(chosen)):
        for user in range(chosen.shape[1]):
            weights[lane, user] = math.exp(_NATS_PER_UNIT * chosen[lane, user, 0])
            backoffs[lane, user] = BACKOFF * (1 + chosen[lane, user, 1])


@kernel
def _lower_by_one(lanes: np.ndarray, reward: np.ndarray) -> None:
    for lane in lanes:
        reward[lane] -= 1


@kernel
def _clip(rows: np.ndarray, summary: np.ndarray) -> None:
    for features in (rows.reshape(-1), summary.reshape(-1)):
        for i in range(len(features)):
            features[i] = min(max(features[i], -LIMIT), LIMIT)


@kernel
def _describe(
    queued: np.ndarray,
    bits_left: np.ndarray,
    slots_left: np.ndarray,
    usual_rates: np.ndarray,
    fades: np.ndarray,
    phases: np.ndarray,
    rows: np.ndarray,
    summary: np.ndarray,
) -> None:
    for lane in range(len(rows)):
        for user in range(rows.shape[1]):
            row, totals, usual = rows[lane, user], summary[lane], usual_rates[lane, user]
            totals[LOAD] += 1 / usual
            if not queued[lane, user]:
                row[PHASE] = phases[lane, user]
                totals[COMING_LOAD] += (phases[lane, user] > _COMING) * _RATE / usual / _USERS
                continue
            bits, slots = bits_left[lane, user], slots_left[lane, user]
            fade, pressure = fades[lane, user], min(bits / (slots * usual), _MOST_PRESSURE)
            row[WAITING], row[PRESSURE], row[URGENCY], row[FADE] = 1, pressure, 1 / slots, math.log(fade)
            row[BITS], row[SLOTS] = math.log(bits / _RATE) / 2, math.log(slots / _SLOTS)
            row[USUAL_RATE], row[BEHIND] = 2 * math.log(usual / _RATE), math.log(queued[lane, user] / bits)
            row[WORK] = bits / usual / 2
            totals[N_WAITING] += 1 / _USERS
            totals[N_PRESSED] += pressure > _PRESSED
            if pressure > 1:
                totals[N_HOPELESS] += 1
            else:
                totals[ALL_PRESSURE] += pressure
                totals[ALL_WORK] += bits / usual / _USERS
