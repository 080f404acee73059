"""From a model of the channel to the precoders to sense. A `price` is that of `Budget`, a logarithm."""

import math

import numpy as np

from rsma_agents.precoding import subsets
from rsma_agents.precoding.covariance import sizes, tuning
from rsma_agents.precoding.outcomes import Draws, Outcomes, outcomes, values_of
from rsma_gym.precoding import PrecodingProblem


class Candidates:
    """A few precoders, in order of rising power, with their outcomes on draws of the coming slot."""

    def __init__(self, problem: PrecodingProblem, rng: np.random.Generator) -> None:
        self._problem, self._rng = problem, rng
        self._excess = problem.powers - problem.power_budget
        self._n_places = min(problem.n_sensed, sizes.MOST_PLACES)
        self._breadth = max(self._n_places, 3)  # even one place needs a choice of powers
        self._scores = np.zeros(problem.n_precoders)
        self._value_per_watt = 0.0
        self._precoders = self._favourites = self._cheapest = self._excess.argmin(keepdims=True)
        self._excesses = self._excess[self._precoders]
        self._outcomes = Outcomes(*np.zeros((2, 1, 1), np.float32))
        self._choices: dict[tuple[int, int], np.ndarray] = {}

    def glance(self, mean_gains: np.ndarray) -> None:
        """Score every precoder as if its gains faded independently about `mean_gains` (J, K+1, K)."""
        # Each gain takes the same evenly spread quantiles of the exponential distribution, in an order of its own.
        quantiles = -np.log((np.arange(sizes.GLANCE_DRAWS, dtype=np.float32) + 0.5) / sizes.GLANCE_DRAWS)
        fading = self._rng.permuted(np.tile(quantiles[:, None, None], mean_gains.shape[1:]), axis=0)
        values = self._values(mean_gains, fading)
        self._scores = values.mean(axis=0) + tuning.SPREAD_BONUS * values.std(axis=0)
        self._value_per_watt = float(values.std()) / self._problem.power_budget

    def race(self, draws: Draws, price: float) -> None:
        """Choose the finalists among the best at a glance, and value them on `draws`."""
        contenders = np.union1d(self._leaders(self._scores, price, sizes.CONTENDERS), self._precoders)
        some = draws.first(max(draws.sensed.shape[1] // 4, sizes.FEWEST_DRAWS))
        rough = outcomes(self._problem, contenders, some, self._rng)
        size = sizes.FINALISTS * self._breadth
        kept = subsets.shortlist(rough, self._excess[contenders], self._prices(price), self._n_places, size)
        self._take(contenders[kept], draws)
        self._favourites = contenders[kept[: size // 2]]

    def follow(self, gains: np.ndarray, draws: Draws, price: float) -> None:
        """Take the precoders that do best on the forecast `gains` (J, K+1, K) or did in the race, on `draws`."""
        values = self._values(gains, np.ones((1, 1, 1), np.float32))[0]
        promising = self._leaders(values, price, sizes.CONTENDERS // 2)
        self._take(np.concatenate([promising, self._favourites, *self._choices.values()]), draws)

    def value(self, draws: Draws) -> None:
        """Value the present candidates on `draws`."""
        self._outcomes = outcomes(self._problem, self._precoders, draws, self._rng)
        self._choices.clear()

    def choose(self, price: float, ceiling: float) -> np.ndarray:
        """The N precoders with the best value net of power, none more than `ceiling` W over budget if that can be."""
        steps, n_allowed = round(price / sizes.PRICE_STEP), max(int(self._excesses.searchsorted(ceiling, "right")), 1)
        if (steps, n_allowed) not in self._choices:
            excesses, cost = self._excesses[:n_allowed], math.exp(steps * sizes.PRICE_STEP) * self._value_per_watt
            empty = np.full(self._n_places, subsets.EMPTY)
            places = subsets.best_subset(self._outcomes.of(slice(n_allowed)), excesses, cost, empty)
            self._choices[steps, n_allowed] = self._filled(self._precoders[places], min(excesses[-1], 0))
        return self._choices[steps, n_allowed]

    def _take(self, precoders: np.ndarray, draws: Draws) -> None:
        precoders = np.union1d(precoders, self._cheapest)  # which keeps any debt repayable
        self._precoders = precoders[np.argsort(self._excess[precoders], kind="stable")]
        self._excesses = self._excess[self._precoders]
        self.value(draws)

    def _values(self, gains: np.ndarray, fading: np.ndarray) -> np.ndarray:
        """The objective (n, J) of `gains` (J, K+1, K) times `fading` (n, K+1, K)."""
        by_precoder = np.ascontiguousarray(gains.transpose(1, 2, 0), np.float32)
        return values_of(self._problem, fading[..., None] * by_precoder, self._problem.powers)

    def _leaders(self, scores: np.ndarray, price: float, per_place: int) -> np.ndarray:
        """The precoders with the best scores net of power, at prices near `price`."""
        return subsets.leaders(scores - self._prices(price)[:, None] * self._excess, per_place * self._breadth)

    def _prices(self, price: float) -> np.ndarray:
        return math.exp(price) * self._value_per_watt * tuning.PRICE_RANGE

    def _filled(self, chosen: np.ndarray, ceiling: float) -> np.ndarray:
        """`chosen`, and the best-scored others under `ceiling`, N in all."""
        # One more precoder never lowers the value, unless the env picks by a slot that is past.
        if len(chosen) < self._problem.n_sensed and not self._problem.feedback_delay:
            spares = np.setdiff1d(np.flatnonzero(self._excess <= ceiling), chosen)
            chosen = np.concatenate([chosen, spares[np.argsort(-self._scores[spares])]])
        return chosen[np.arange(self._problem.n_sensed) % len(chosen)]
