"""The `rows` wrapper: what is known of each user, in terms that mean the same with any number of them."""

import math
from collections.abc import Mapping

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core.arrays import as_scores
from rsma_gym.core.transform import Info, Spaces
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.beams import squared
from rsma_gym.radio.forecast.transform import ForecastingTransform
from rsma_gym.scheduling.problem import SchedulingProblem
from rsma_gym.scheduling.scheduler import BACKOFF, Scheduler

WAITING, BITS, SLOTS, USUAL_RATE, PRESSURE, FADE, URGENCY, BEHIND, WORK, PHASE = range(10)
N_COLUMNS = 10
N_WAITING, N_PRESSED, N_HOPELESS, ALL_PRESSURE, ALL_WORK, LOAD, COMING_LOAD = range(7)
N_SUMMARY = 7

LIMIT = 5.0
_NATS_PER_UNIT = 4.0  # of a weight
# Typical values, which put the features near 0 or 1.
_RATE, _SLOTS, _USERS = 8.0, 4.0, 4.0
_MOST_PRESSURE, _PRESSED = 2.0, 0.6
_COMING = 0.75  # of the mean gap between frames
_DEEPEST_FADE = 1e-3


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

    def __init__(self, problem: SchedulingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        self.action_space = gym.spaces.Box(-1, 1, (problem.n_users, 2), np.float32)
        self.observation_space = gym.spaces.Dict(
            rows=gym.spaces.Box(-LIMIT, LIMIT, (problem.n_users, N_COLUMNS), np.float32),
            summary=gym.spaces.Box(-LIMIT, LIMIT, (N_SUMMARY,), np.float32),
        )
        self._scheduler = Scheduler(problem, n_lanes)

    def observation(self, obs: Mapping[str, np.ndarray], info: Info) -> dict[str, np.ndarray]:
        problem, seen = self.problem, self._scheduler
        belief = self.belief(obs)
        seen.observe(obs, belief)
        fades = squared(belief.means).mean(axis=-1) / obs["mean_gains"]
        phases = obs["since_frame_s"].astype(float) * (problem.frame_rate or 0)
        rows, summary = np.zeros((*fades.shape, N_COLUMNS), np.float32), np.zeros((len(fades), N_SUMMARY), np.float32)
        _describe(seen.queued, seen.bits_left, seen.slots_left, seen.usual_rates, fades, phases, rows, summary)
        return {"rows": rows.clip(-LIMIT, LIMIT), "summary": summary.clip(-LIMIT, LIMIT)}

    def action(self, actions: ArrayLike) -> np.ndarray:
        chosen = as_scores(actions, (self.n_lanes, *self.action_space.shape), "each user's weight and back-off")
        return self._scheduler.action(np.exp(_NATS_PER_UNIT * chosen[..., 0]), BACKOFF * (1 + chosen[..., 1]))

    def reward(self, reward: np.ndarray, info: Info) -> np.ndarray:
        if not self.problem.has_frames:
            return reward
        shifted = reward.copy()
        shifted[self.playing] -= 1  # the other lanes are restarting
        return shifted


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
            fade, pressure = max(_DEEPEST_FADE, fades[lane, user]), min(bits / (slots * usual), _MOST_PRESSURE)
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
