"""The fixed policies that plan for a known channel distribution."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from rsma_agents.core.suite import NotApplicableError
from rsma_agents.precoding import subsets
from rsma_agents.precoding.base import SensingAgent, channel_access
from rsma_agents.precoding.outcomes import Draws, Outcomes, by_user, outcomes
from rsma_gym import AnyEnv
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.numerics.threads import one_thread

# The rounds of Monte Carlo: the draws of each, and how many precoders per place of a subset go on to the next.
_ROUNDS = ((80, 50), (640, 10))
_FINAL_DRAWS = 5000
_BUDGET_DRAWS = 8000
_PRICE_RANGE = np.array([0.6, 1.0, 1.6])  # an early round knows the price of power only roughly
_ENTRIES_AT_ONCE = 2**22  # of the channels drawn, so that memory does not grow with the array
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class _Planned(SensingAgent):
    """Plays the mix of two subsets that is best on draws from `sample`."""

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self._phase = np.zeros(self.n_lanes)

    @abstractmethod
    def sample(self, n: int, seed: int) -> list[np.ndarray]:
        """Channels (n, K, L) as they are sensed, and under delayed feedback also as they are used."""

    @cached_property
    @one_thread()
    def plan(self) -> subsets.Mix:
        """The subsets played, found on ever more draws of ever fewer precoders. Every seed gets the same plan."""
        problem, seeds = self.problem, count()
        excess, n_sensed = problem.powers - problem.power_budget, problem.n_sensed
        kept = np.arange(problem.n_precoders)
        for n_draws, per_place in _ROUNDS:
            size = per_place * max(n_sensed, 3)
            if len(kept) > size:
                drawn = self._outcomes(kept, n_draws, seeds)
                rough = subsets.best_mix(drawn, excess[kept], n_sensed)
                best = subsets.shortlist(drawn, excess[kept], rough.price * _PRICE_RANGE, n_sensed, size)
                kept = kept[np.unique([*best, *rough.cheap.subset, *rough.dear.subset, excess[kept].argmin()])]
        plan = subsets.best_mix(self._outcomes(kept, _FINAL_DRAWS, seeds), excess[kept], n_sensed)

        # The search favours subsets that were lucky in its draws, so the blend is set on fresh ones.
        members, places = np.unique(kept[[plan.cheap.subset, plan.dear.subset]], return_inverse=True)
        drawn = self._outcomes(members, _BUDGET_DRAWS, seeds)
        cheap, dear = (
            subsets.assess(drawn, excess[members], subset)._replace(subset=members[subset])
            for subset in places.reshape(2, -1)
        )
        return subsets.blend(cheap, dear)

    def _outcomes(self, precoders: np.ndarray, n_draws: int, seeds: Iterator[int]) -> Outcomes:
        problem, parts = self.problem, []
        at_once = max(_ENTRIES_AT_ONCE // (problem.n_users * problem.n_antennas), 1)
        for first, seed in zip(range(0, n_draws, at_once), seeds, strict=False):
            channels = self.sample(min(at_once, n_draws - first), seed)
            draws = Draws(*(by_user(each, problem.noise_power) for each in channels))
            parts.append(outcomes(problem, precoders, draws, generator(seed, Purpose.FEEDBACK)))
        return Outcomes(*(np.concatenate(each, axis=1) for each in zip(*parts, strict=True)))

    def start(self, lanes: np.ndarray, obs: np.ndarray, info: dict[str, Any]) -> None:
        self._phase[lanes] = [self.streams.generators[lane].random() for lane in lanes]

    def choose(self, obs: np.ndarray) -> np.ndarray:
        # An irrational rotation gives each subset its share of even a short episode.
        self._phase = (self._phase + _GOLDEN_RATIO) % 1
        return self._cheap_and_dear.take(self._phase < self.plan.share, axis=0)

    @cached_property
    def _cheap_and_dear(self) -> np.ndarray:
        return np.array([self.plan.cheap.subset, self.plan.dear.subset])


class Oracle(_Planned):
    """The best fixed policy, as Monte Carlo finds it. It knows the channel's distribution, not its draws."""

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self._channels = channel_access(env, "oracle")
        if not self._channels.has_distribution:
            raise NotApplicableError(
                "oracle needs a fixed channel distribution, which moving users, blockage and a channel function "
                "do not have; use genie instead"
            )

    def sample(self, n: int, seed: int) -> list[np.ndarray]:
        if delay := self.problem.feedback_delay:
            return list(self._channels.sample_pairs(n, delay, seed))
        return [self._channels.sample_channels(n, seed)]


class Prior(_Planned):
    """Plans as the oracle would for Rayleigh fading that is independent from slot to slot, and learns nothing."""

    def sample(self, n: int, seed: int) -> list[np.ndarray]:
        n_parts = 2 if self.problem.feedback_delay else 1
        return np.split(self.problem.rayleigh_channels(n_parts * n, seed), n_parts)
