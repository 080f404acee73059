"""The fixed policies that plan for a known channel distribution."""

import hashlib
from abc import abstractmethod
from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_agents.core.suite import NotApplicableError
from rsma_agents.precoding import subsets
from rsma_gym.precoding import PrecodingProblem, codebook_rates

# Precoders kept, and draws, in each round of Monte Carlo. The first round has the whole codebook.
_FIRST_DRAWS = 400
_ROUNDS = ((160, 2400), (40, 12_000))
_BUDGET_DRAWS = 20_000
_MOST_PLANS = 2000
_GOLDEN_RATIO = (5**0.5 - 1) / 2

_plans: dict[str, subsets.Plan] = {}


class _Planned(BatchAgent):
    kind = "precoding"

    def __init__(self, env: Any, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self._phase = np.zeros(self.n_lanes)
        self._plan: subsets.Plan | None = None

    @abstractmethod
    def sample_channels(self, n: int, seed: int) -> np.ndarray: ...

    @property
    def plan(self) -> subsets.Plan:
        """The subsets played. Every seed gets the same plan, so it is made once per scenario and process."""
        if self._plan is None:
            problem = self.problem
            settings = (problem.n_sensed, problem.power_budget, problem.noise_power, problem.rate_splitting)
            digest = hashlib.sha256(repr(settings).encode() + problem.codebook.tobytes())
            digest.update(self.sample_channels(_FIRST_DRAWS, 0).tobytes())
            key = digest.hexdigest()
            self._plan = _plans.get(key)
            if self._plan is None:
                if len(_plans) >= _MOST_PLANS:
                    _plans.clear()
                self._plan = _plans[key] = plan_for(problem, self.sample_channels)
        return self._plan

    def start(self, lanes: np.ndarray, obs: Any, info: dict[str, Any]) -> None:
        self._phase[lanes] = [self.streams.generators[lane].random() for lane in lanes]

    def choose(self, obs: Any) -> np.ndarray:
        # An irrational rotation gives each subset its share of even a short episode.
        self._phase = (self._phase + _GOLDEN_RATIO) % 1
        plan = self.plan
        return np.where(self._phase[:, None] < plan.share, plan.dear.subset, plan.cheap.subset)


class Oracle(_Planned):
    """The best fixed policy, as Monte Carlo finds it. It knows the channel's distribution, not its draws."""

    def __init__(self, env: Any, seed: int | None = None) -> None:
        if isinstance(env, rsma_gym.Seat) and env.n_players > 1:
            raise NotApplicableError(
                "oracle knows no distribution for the other cells' interference; use prior instead"
            )
        super().__init__(env, seed)
        self._channels = rsma_gym.privileged(env)

    def sample_channels(self, n: int, seed: int) -> np.ndarray:
        return self._channels.sample_channels(n, seed)


class Prior(_Planned):
    """Plans as the oracle would for i.i.d. Rayleigh fading, and learns nothing."""

    def sample_channels(self, n: int, seed: int) -> np.ndarray:
        return self.problem.rayleigh_channels(n, seed)


def plan_for(problem: PrecodingProblem, sample_channels: Any) -> subsets.Plan:
    """Plan on ever more draws of ever fewer precoders. `sample_channels(n, seed)` gives (n, K, L)."""

    def sample_rates(precoders: np.ndarray, n: int, seed: int) -> np.ndarray:
        channels = sample_channels(n, seed)
        rates = codebook_rates(channels, problem.codebook[precoders], problem.noise_power, problem.rate_splitting)
        return np.ascontiguousarray(rates.T, np.float32)

    kept = np.arange(problem.n_precoders)
    rates = sample_rates(kept, _FIRST_DRAWS, 0)
    plan = subsets.plan(rates, problem.powers, problem.n_sensed, problem.power_budget)
    for seed, (size, n_draws) in enumerate(_ROUNDS, 1):
        kept = kept[subsets.shortlist(rates, problem.powers[kept], plan, max(size, size * problem.n_sensed // 4))]
        rates = sample_rates(kept, n_draws, seed)
        plan = subsets.plan(rates, problem.powers[kept], problem.n_sensed, problem.power_budget)

    # The search favours subsets that were lucky in its draws, so the blend is set on fresh ones.
    members = kept[np.concatenate([plan.cheap.subset, plan.dear.subset])]
    rates = sample_rates(members, _BUDGET_DRAWS, len(_ROUNDS) + 1)
    cheap, dear = (
        subsets.assess(rates, problem.powers[members], places)._replace(subset=members[places])
        for places in np.arange(len(members)).reshape(2, -1)
    )
    return subsets.mix(cheap, dear, problem.power_budget)
