"""Scheduling rules. All have the same forecast and the same `Scheduler`, and differ only in what they ask of it."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from rsma_agents.core.suite import NotApplicableError
from rsma_agents.scheduling.base import Info, Observation, SchedulingAgent
from rsma_agents.scheduling.satisfaction import Stakes
from rsma_agents.scheduling.tuned import tuned_constants
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.radio.belief import Belief
from rsma_gym.scheduling.filtering import ScalarFilter
from rsma_gym.scheduling.scheduler import Scheduler
from rsma_gym.scheduling.triage import KEPT, sort_frames

_RANGES = {"backoff": (0, 100), "give_up": (0, math.inf), "overload": (0, math.inf), "window": (1, math.inf)}
_ANY_OTHER = -8, 8
_LEAST_MEAN_RATE = 1e-6
_AIMS = "frames", "users"
_SHARE_BY_STANDING = np.array([0.0, 0.1, 1.0])  # of its weight, for a frame that is left out, demoted or kept
_TYPICAL_BITS, _TYPICAL_SLOTS, _TYPICAL_FRAMES = 8.0, 4.0, 4


class Rule(SchedulingAgent):
    """Subclasses write `weights`. The defaults of the further arguments are tuned with and without rate splitting.

    Args:
        rate_splitting: False sends no common stream, and still sets each user's power.
        forecast: Whether to learn the channel, by default where the env shows a `history`. Otherwise the estimates go
            through a `ScalarFilter`.
        aim: "frames" for the most frames on time, or "users" for the most satisfied users.
        backoff: The margin that a stream keeps from failing, in its standard deviations.
        give_up: A frame is left unserved while it needs more than this times the user's usual rate in each slot left.
        window: For `pf` and `m-lwdf`, the slots over which a user's mean rate is taken.
        bits_power: For `index` and `triage`, the power of the bits left. `slots_power` and `rate_power` are the others.
        overload: For `triage`, the work for each slot above which a frame is demoted.
        backoff_slots: For `triage`, how the back-off grows with the slots left. Likewise `backoff_bits`,
            `backoff_crowd` and `backoff_fade`, for the bits left, the frames that are kept and the channel's gain.
    """

    name: ClassVar[str]
    needs_frames: ClassVar[bool] = True

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        forecast: bool | None = None,
        aim: str = "frames",
        **constants: float,
    ) -> None:
        super().__init__(env, seed, forecast)
        if self.needs_frames and not self.problem.has_frames:
            raise NotApplicableError(f"{self.name} goes by the users' frames, and traffic='full' has none")
        self.scheduler = Scheduler(self.problem, self.n_lanes, rate_splitting)
        self.constants = _checked(self.name, tuned_constants(self.problem, self.name, rate_splitting), constants)
        self._stakes = Stakes(self.problem, self.n_lanes) if checks.choice("aim", aim, _AIMS) == "users" else None
        self._filter = ScalarFilter(self.problem, self.n_lanes)

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        super().start(lanes, obs, info)
        self._filter.start(lanes, self.lanes_of(obs))
        if self._stakes:
            self._stakes.start(lanes)

    def update(self, obs: Observation, info: Info) -> None:
        super().update(obs, info)
        self._filter.update(np.arange(self.n_lanes), self.lanes_of(obs))
        if self._stakes:
            self._stakes.update(info["frames_lost"])

    @abstractmethod
    def weights(self, seen: Scheduler) -> np.ndarray | float:
        """What a bit is worth to each user, as (lanes, K) or one number."""

    def belief(self, obs: Observation) -> Belief:
        """What it takes the coming slot's channels to be."""
        return (self.forecaster or self._filter).belief(self.lanes_of(obs))

    def choose(self, obs: Observation) -> np.ndarray:
        self.scheduler.observe(obs, self.belief(obs))
        return self.action(self.scheduler, self._stakes.factors() if self._stakes else 1.0)

    def action(self, seen: Scheduler, stakes: np.ndarray | float) -> np.ndarray:
        """The actions for what the scheduler has seen. `stakes` are the aim's factors for the users' weights."""
        return seen.action(stakes * self.weights(seen), self.constants["backoff"], self.constants.get("give_up"))


def _checked(name: str, tuned: Mapping[str, float], given: Mapping[str, float]) -> dict[str, float]:
    for key in given.keys() - tuned.keys():
        remedy = checks.suggestion(key, ["rate_splitting", "forecast", "aim", *tuned])
        raise checks.UnknownArgumentError(f"{name} got an unexpected keyword argument {key!r}; {remedy}")
    return {key: checks.number(key, value, *_RANGES.get(key, _ANY_OTHER)) for key, value in {**tuned, **given}.items()}


class MaxRate(Rule):
    """Every bit is worth the same."""

    name, needs_frames = "max-rate", False

    def weights(self, seen: Scheduler) -> float:
        return 1.0


class ProportionalFair(Rule):
    """1 over the user's mean rate."""

    name, needs_frames = "pf", False

    @cached_property
    def _mean_rates(self) -> np.ndarray:
        return np.ones((self.n_lanes, self.problem.n_users))

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        super().start(lanes, obs, info)
        self._mean_rates[lanes] = 1

    def update(self, obs: Observation, info: Info) -> None:
        super().update(obs, info)
        self._mean_rates[...] += (info["user_rates"] - self._mean_rates) / self.constants["window"]

    def weights(self, seen: Scheduler) -> np.ndarray:
        return 1 / (self._mean_rates + _LEAST_MEAN_RATE)


class MLWDF(ProportionalFair):
    """Modified largest weighted delay first: the oldest frame's wait over its deadline and the user's mean rate."""

    name, needs_frames = "m-lwdf", True

    def weights(self, seen: Scheduler) -> np.ndarray:
        deadlines = self.problem.user_deadline_slots
        return (deadlines + 1 - seen.slots_left) / deadlines * super().weights(seen)


class MaxWeight(Rule):
    """The length of the queue."""

    name = "max-weight"

    def weights(self, seen: Scheduler) -> np.ndarray:
        return seen.queued


class EDF(Rule):
    """Earliest deadline first: 1 over the slots left."""

    name = "edf"

    def weights(self, seen: Scheduler) -> np.ndarray:
        return 1 / seen.slots_left


class SRPT(Rule):
    """Shortest remaining processing time: 1 over the bits left."""

    name = "srpt"

    def weights(self, seen: Scheduler) -> np.ndarray:
        return 1 / seen.bits_left


class Index(Rule):
    """A product of powers of the bits left, the slots left and the user's usual rate."""

    name = "index"

    def weights(self, seen: Scheduler) -> np.ndarray:
        return _product_of_powers(seen, seen.usual_rates, self.constants)


class Triage(Rule):
    """Like `index`, but by the rate that the coming slot's channel allows, and with two more steps.

    It demotes the frames that would make others late, and sets each user's back-off by its situation.
    """

    name = "triage"

    def weights(self, seen: Scheduler) -> np.ndarray:
        return _product_of_powers(seen, seen.expected_rates, self.constants)

    def action(self, seen: Scheduler, stakes: np.ndarray | float) -> np.ndarray:
        is_waiting, work = stakes * seen.queued > 0, seen.bits_left / seen.expected_rates
        give_up, overload = self.constants["give_up"], self.constants["overload"]
        standings = sort_frames(is_waiting, work, seen.slots_left, give_up, overload)
        n_kept = (standings == KEPT).sum(axis=1, keepdims=True)
        return seen.action(stakes * _SHARE_BY_STANDING[standings] * self.weights(seen), self._backoffs(seen, n_kept))

    def _backoffs(self, seen: Scheduler, n_kept: np.ndarray) -> np.ndarray:
        constants = self.constants
        backoffs = (
            constants["backoff"]
            + constants["backoff_slots"] * np.log(seen.slots_left / _TYPICAL_SLOTS)
            + constants["backoff_bits"] * np.log(seen.bits_left / _TYPICAL_BITS)
            + constants["backoff_crowd"] * (n_kept - _TYPICAL_FRAMES)
            + constants["backoff_fade"] * np.log2(seen.fades)
        )
        return np.maximum(backoffs, 0)


def _product_of_powers(seen: Scheduler, rates: np.ndarray, constants: Mapping[str, float]) -> np.ndarray:
    bits_power, slots_power, rate_power = (constants[key] for key in ("bits_power", "slots_power", "rate_power"))
    return seen.bits_left**bits_power * seen.slots_left**slots_power * rates**rate_power
