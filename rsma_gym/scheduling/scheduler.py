"""From the users' weights and back-offs to an action. The rules and the RL wrapper all use it."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import SharesArrays
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.belief import Belief
from rsma_gym.scheduling.plans import N_TRAITS, Plan, Users
from rsma_gym.scheduling.problem import MAX_RATE, SchedulingProblem
from rsma_gym.scheduling.search import Requests, Room, schedule

BACKOFF = 1.5
_ROUNDING = 1 + 1e-6  # a queue is shown, and a rate is sent, in single precision
_LEAST_RATE = 1e-9
_DEEPEST_FADE = 1e-3
_BITS_LEFT, _SLOTS_LEFT, _USUAL_RATE, _EXPECTED_RATE, _FADE = range(5)
_N_STATES = 5


class Scheduler(SharesArrays):
    """Picks the users, the beams, the powers and the rates that should deliver the most weighted useful bits.

    In each slot, call `observe` and then `action`. Every array has the lanes first, also for a single env. Sizes are
    in the unit of a rate: 1 is what 1 bit/s/Hz carries in a slot.

    Args:
        problem: The env's.
        n_lanes: How many episodes it serves at once.
        rate_splitting: False sends no common stream and changes nothing else.

    Attributes:
        queued: (lanes, K), all that waits. Under full queues it is the most that a slot can carry.
        bits_left: (lanes, K), what is left of the most urgent frame. It is 1 where there is none.
        slots_left: (lanes, K), the slots that this frame still has. It is 1 where there is none.
        usual_rates: (lanes, K), log₂(1 + P·L·g): about what a user of mean gain g gets when it is served alone.
        expected_rates: (lanes, K), log₂(1 + P·‖m‖²): the same for the channel m that is expected in the coming slot.
        fades: (lanes, K), ‖m‖² / (L·g): that channel's gain over the usual one, and at least 0.001.
    """

    def __init__(self, problem: SchedulingProblem, n_lanes: int = 1, rate_splitting: bool = True) -> None:
        self._problem, self._splitting = problem, checks.flag("rate_splitting", rate_splitting)
        n_users, n_antennas = problem.n_users, problem.n_antennas
        shape, size = (checks.integer("n_lanes", n_lanes), n_users), min(n_users, n_antennas + self._splitting)
        self._requests = Requests(np.zeros((*shape, n_antennas), complex), *np.zeros((5, *shape)))
        self._states = np.ones((_N_STATES, *shape))
        self.queued = self._requests.demands
        self._queues = np.zeros((*shape, problem.deadline_slots), np.float32)
        self._gains = np.zeros(shape, np.float32)
        per_symbol = 1 / problem.blocklength if problem.blocklength else 0.0
        users = Users(
            np.zeros((n_users, n_users), complex), np.zeros((n_users, N_TRAITS)), problem.sic_error, per_symbol
        )
        waiting, order = np.zeros((2, n_users), np.int64)
        self._room = Room(users, Plan.blank(size), waiting, order, np.zeros((2, size + 1)))
        self._read, self._schedule = Specialised(_read_users), Specialised(schedule)

    @property
    def bits_left(self) -> np.ndarray:
        return self._states[_BITS_LEFT]

    @property
    def slots_left(self) -> np.ndarray:
        return self._states[_SLOTS_LEFT]

    @property
    def usual_rates(self) -> np.ndarray:
        return self._states[_USUAL_RATE]

    @property
    def expected_rates(self) -> np.ndarray:
        return self._states[_EXPECTED_RATE]

    @property
    def fades(self) -> np.ndarray:
        return self._states[_FADE]

    def observe(self, obs: Mapping[str, np.ndarray], belief: Belief | None = None) -> None:
        """Take in the queues, and a belief about the channel, by default `problem.belief(obs)`."""
        problem, requests = self._problem, self._requests
        requests.means[...], requests.variances[...] = problem.belief(obs) if belief is None else belief
        self._queues[...], self._gains[...] = obs["queue_mbit"], obs["mean_gains"]
        self._read.call(self._queues, self._gains, problem.slot_mbit, problem.max_power, requests, self._states)
        if not problem.has_frames:
            self.queued[...] = MAX_RATE

    def action(self, weights: ArrayLike, backoff: ArrayLike = BACKOFF, give_up: float | None = None) -> np.ndarray:
        """The actions (lanes, ...) for the last observation.

        Args:
            weights: What a bit is worth to each user, 0 or more, as anything that broadcasts to (lanes, K).
            backoff: Likewise, the margin that a user's streams keep from failing, in its standard deviations.
            give_up: Leaves out a user whose most urgent frame needs more than this times its usual rate in each slot.
        """
        requests, problem = self._requests, self._problem
        actions = np.empty((len(requests.weights), *problem.action_space.shape), np.float32)
        try:
            requests.weights[...], requests.backoffs[...] = weights, backoff
        except (TypeError, ValueError):
            requests.weights[...] = np.nan
        if give_up is not None and problem.has_frames:
            requests.weights[self.bits_left > give_up * self.slots_left * self.usual_rates] = 0
        if not self._schedule.call(requests, self._room, problem.max_power, self._splitting, actions):
            raise InputError(
                f"weights={weights!r} and backoff={backoff!r} are not allowed; give finite numbers of at least 0, "
                f"one for all or in shape {requests.weights.shape}"
            )
        return actions


@kernel
def _read_users(
    queues: np.ndarray, gains: np.ndarray, slot_mbit: float, max_power: float, requests: Requests, states: np.ndarray
) -> None:
    """Write the demands and the needs of `requests`, and the `states` that a rule reads."""
    n_lanes, n_users, n_slots = queues.shape
    scale, n_antennas = _ROUNDING / slot_mbit, requests.means.shape[2]
    for lane in range(n_lanes):
        for user in range(n_users):
            total, bits_left, slots_left = 0.0, 1.0, 1.0
            for column in range(n_slots - 1, -1, -1):
                if queues[lane, user, column]:
                    bits_left, slots_left = scale * queues[lane, user, column], column + 1.0
                    total += bits_left
            requests.demands[lane, user], requests.needs[lane, user] = total, scale * queues[lane, user, 0]
            states[_BITS_LEFT, lane, user], states[_SLOTS_LEFT, lane, user] = bits_left, slots_left

            usual_gain, expected_gain = n_antennas * gains[lane, user], 0.0
            for i in range(n_antennas):
                expected_gain += requests.means[lane, user, i].real ** 2 + requests.means[lane, user, i].imag ** 2
            states[_USUAL_RATE, lane, user] = max(math.log2(1 + max_power * usual_gain), _LEAST_RATE)
            states[_EXPECTED_RATE, lane, user] = max(math.log2(1 + max_power * expected_gain), _LEAST_RATE)
            states[_FADE, lane, user] = max(expected_gain / usual_gain if usual_gain else 0.0, _DEEPEST_FADE)
