"""Scheduling rules. All give their weights to the same `Scheduler`, and so differ in nothing else."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from rsma_agents.core.suite import NotApplicableError
from rsma_agents.scheduling.base import Info, Observation, SchedulingAgent
from rsma_agents.scheduling.tuned import TUNED
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.radio.belief import Belief
from rsma_gym.scheduling.scheduler import Scheduler

_RANGES = {"backoff": (0, 100), "give_up": (0, math.inf), "window": (1, math.inf)}
_POWERS = -8, 8
_LEAST_MEAN_RATE = 1e-6


class Rule(SchedulingAgent):
    """Subclasses write `weights`. The defaults of the further arguments are tuned for each rule and for its twin.

    Args:
        rate_splitting: False sends no common stream, and still sets each user's power.
        forecast: Whether to learn the channel, by default where the env shows a `history`.
        backoff: The margin that a stream keeps from failing, in its standard deviations.
        give_up: A frame is left unserved while it needs more than this times the user's usual rate in each slot left.
        window: For `pf` and `m-lwdf`, the slots over which a user's mean rate is taken.
        bits_power: For `index`, the power of the bits left. `slots_power` and `rate_power` are the other two.
    """

    name: ClassVar[str]
    needs_frames: ClassVar[bool] = True

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        forecast: bool | None = None,
        **constants: float,
    ) -> None:
        super().__init__(env, seed, forecast)
        if self.needs_frames and not self.problem.has_frames:
            raise NotApplicableError(f"{self.name} goes by the users' frames, and traffic='full' has none")
        self.scheduler = Scheduler(self.problem, self.n_lanes, rate_splitting)
        tuned = TUNED["xr" if self.problem.has_frames else "full"][self.name, rate_splitting]
        self.constants = _checked(self.name, tuned, constants)

    @abstractmethod
    def weights(self, seen: Scheduler) -> np.ndarray | float:
        """What a bit is worth to each user, as (lanes, K) or one number."""

    def belief(self, obs: Observation) -> Belief | None:
        """What it takes the coming slot's channels to be. None goes by the newest estimate."""
        return self.forecaster.belief(self.lanes_of(obs)) if self.forecaster else None

    def choose(self, obs: Observation) -> np.ndarray:
        seen = self.scheduler
        seen.observe(obs, self.belief(obs))
        return seen.action(self.weights(seen), self.constants["backoff"], self.constants.get("give_up"))


def _checked(name: str, tuned: Mapping[str, float], given: Mapping[str, float]) -> dict[str, float]:
    for key in given.keys() - tuned.keys():
        remedy = checks.suggestion(key, ["rate_splitting", "forecast", *tuned])
        raise checks.UnknownArgumentError(f"{name} got an unexpected keyword argument {key!r}; {remedy}")
    return {key: checks.number(key, value, *_RANGES.get(key, _POWERS)) for key, value in {**tuned, **given}.items()}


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
    """Modified largest weighted delay first: the oldest frame's wait in slots, over the user's mean rate."""

    name, needs_frames = "m-lwdf", True

    def weights(self, seen: Scheduler) -> np.ndarray:
        return (self.problem.deadline_slots + 1 - seen.slots_left) * super().weights(seen)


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
        bits, slots, rate = (self.constants[key] for key in ("bits_power", "slots_power", "rate_power"))
        return seen.bits_left**bits * seen.slots_left**slots * seen.usual_rates**rate
