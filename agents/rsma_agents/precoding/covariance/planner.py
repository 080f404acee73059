"""From draws of the channel to the precoders to sense."""

import math

import numpy as np

from rsma_agents.precoding import subsets
from rsma_agents.precoding.covariance.columns import Columns
from rsma_agents.precoding.covariance.record import Record
from rsma_gym.precoding import PrecodingProblem, sum_rates
from rsma_gym.radio.rates import sweep

# Three rounds: a glance at the whole codebook, a look at the contenders, and all draws for the finalists.
_GLANCE_DRAWS = 12
_CONTENDERS, _CONTENDER_DRAWS = 72, 96
_FINALISTS = 16
_DRAWS_FOR_ONE_SLOT, _MOST_DRAWS = 256, 2400
_SCORE_MEMORY = 0.6  # one glance is too noisy to rank by
_MOST_PLACES = 12  # the search takes time cubic in the subset's size, so further places are simply filled

_FOLLOWED, _FOLLOWED_FROM_PLAN = 20, 6
_SLOTS_BETWEEN_GLANCES = 4


class Planner:
    """Keeps a few candidates, in order of rising power, with their rates on draws of the coming slot."""

    def __init__(self, problem: PrecodingProblem, columns: Columns, effort: float) -> None:
        self._problem, self._columns, self._effort = problem, columns, effort
        self._n_places = min(problem.n_sensed, _MOST_PLACES)
        self._cheapest = problem.powers.argmin()
        self._scores = np.zeros(problem.n_precoders)
        self._price: float | None = None
        self._finalists = self._candidates = self._chosen = np.array([self._cheapest])
        self._rates = np.zeros((1, 1), np.float32)
        self._slots_followed = 0
        self.record = Record(problem.n_precoders)

    def n_draws(self, n_slots: int) -> int:
        """How many draws a plan deserves that lasts `n_slots`."""
        wanted = self._effort * min(_DRAWS_FOR_ONE_SLOT * math.sqrt(n_slots), _MOST_DRAWS)
        return max(int(wanted), _CONTENDER_DRAWS)

    def plan(self, channels: np.ndarray) -> subsets.Plan:
        """Choose candidates for independent slots like `channels` (draws, K, 2, L)."""
        powers, budget = self._problem.powers, self._problem.power_budget
        n_glance = math.ceil(self._effort * _GLANCE_DRAWS) * (4 if self._price is None else 1)
        rates = self._rates_of(slice(None), channels[:n_glance])
        rates = self.record.adjusted(slice(None), rates)
        # The reward is a maximum, so spread is worth something.
        scores = rates.mean(axis=1) + rates.std(axis=1) / 2
        if self._price is None:
            self._scores, self._price = scores, float(scores.max()) / budget / 3
        self._scores = _SCORE_MEMORY * self._scores + (1 - _SCORE_MEMORY) * scores
        standing = np.full(len(powers), len(powers))
        for factor in (0.5, 1.0, 2.0):
            order = np.argsort(factor * self._price * powers - self._scores)
            standing[order] = np.minimum(standing[order], np.arange(len(order)))
        standing[self._finalists] = -1
        contenders = np.argsort(standing, kind="stable")[: max(_CONTENDERS, 12 * self._n_places)]

        rates = self._rates_of(contenders, channels[-max(_CONTENDER_DRAWS, len(channels) // 6) :])
        self.record.judge(contenders, rates)
        rates = self.record.adjusted(contenders, rates)
        rough = subsets.plan(rates, powers[contenders], self._n_places, budget)
        size = max(_FINALISTS, 4 * self._n_places)
        self._finalists = contenders[subsets.shortlist(rates, powers[contenders], rough, size)]

        self._candidates = self._by_power(self._finalists)
        self._rates = self.record.adjusted(self._candidates, self._rates_of(self._candidates, channels))
        plan = subsets.plan(self._rates, powers[self._candidates], self._n_places, budget)
        self._price, self._slots_followed = max(plan.price, 0.0), 0
        return plan

    def follow(self, forecast: np.ndarray, errors: np.ndarray, price: float) -> None:
        """Judge the coming slot by its `forecast` (K, 2, L), which is off by one of `errors` (draws, K, 2, L)."""
        if self._slots_followed % _SLOTS_BETWEEN_GLANCES == 0:
            problem, columns = self._problem, self._columns
            gains = np.empty((1, problem.n_precoders, problem.n_users, problem.n_users + 1), np.float32)
            rates = np.empty((1, problem.n_precoders))
            sweep(forecast[None], np.arange(1), columns.planes, problem.rate_splitting, gains, rates)
            # Without the errors' power, a lucky null of the forecast would look certain.
            blur = 2 * (errors**2).mean(axis=(0, 2, 3))[:, None] * columns.strength[:, None]
            values = sum_rates(gains[0] + blur, problem.rate_splitting) - price * problem.powers
            values[[self._cheapest, *self._chosen, *self._finalists[:_FOLLOWED_FROM_PLAN]]] = np.inf
            self._candidates = self._by_power(np.argsort(-values)[: max(_FOLLOWED, 4 * self._n_places)])
        self._slots_followed += 1
        self._rates = self._rates_of(self._candidates, forecast + errors)

    def choose(self, price: float, ceiling: float) -> np.ndarray:
        """The N precoders with the best rate − price·power, none of them dearer than `ceiling` if that can be."""
        problem = self._problem
        powers = problem.powers[self._candidates]
        n_allowed = max(int(powers.searchsorted(ceiling, "right")), 1)
        costs = (price * powers[:n_allowed]).astype(np.float32)
        self._chosen = self._candidates[subsets.improve(self._rates[:n_allowed], costs, np.full(self._n_places, -1))]
        if self._n_places == problem.n_sensed:
            return self._chosen
        # One more precoder never lowers the rate, and one within budget never causes an overspend.
        spare = problem.powers <= min(ceiling, problem.power_budget)
        spare[self._chosen] = False
        spares = np.flatnonzero(spare)
        return np.resize(np.concatenate([self._chosen, spares[np.argsort(-self._scores[spares])]]), problem.n_sensed)

    def _by_power(self, precoders: np.ndarray) -> np.ndarray:
        return precoders[np.argsort(self._problem.powers[precoders], kind="stable")]

    def _rates_of(self, precoders: np.ndarray | slice, channels: np.ndarray) -> np.ndarray:
        codebook, n_users = self._columns.planes[precoders], self._problem.n_users
        gains, rates = np.empty((1, 1, n_users, n_users + 1), np.float32), np.empty((len(channels), len(codebook)))
        sweep(channels, np.arange(len(channels)), codebook, self._problem.rate_splitting, gains, rates)
        return np.ascontiguousarray(rates.T, np.float32)
