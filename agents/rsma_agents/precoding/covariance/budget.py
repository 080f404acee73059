"""Keeping the mean power within budget, whatever the model gets wrong."""

import math

from rsma_agents.precoding.covariance import tuning
from rsma_gym.precoding import PrecodingProblem

_PRICE_LIMIT = 5.0  # beyond ± this, power is as good as free or forbidden
_LONGEST_VIEW = 500  # slots, back and ahead; it bounds the debt in an episode without end


class Budget:
    """Turns the `debt`, the energy spent beyond the budget, into a `price` on power and a `ceiling`.

    The price is the natural logarithm of what a whole budget of power must buy, in standard deviations of the values.
    Unlike the env's queue, the debt goes negative, so savings are kept. A choice is charged when it is made, though
    under delayed feedback it is used later: the first one for the slots until then too, and the last ones never.
    """

    def __init__(self, problem: PrecodingProblem) -> None:
        self._budget = problem.power_budget
        self._most_saved = problem.power_budget - float(problem.powers.min())
        self._slots_left = problem.horizon or math.inf
        self._uses = min(1 + problem.feedback_delay, self._slots_left)
        self.price = self._mean_price = tuning.FIRST_PRICE
        self._slots_past = tuning.FIRST_PRICE_SLOTS
        self.debt = 0.0

    def spend(self, power: float) -> None:
        """Charge the coming slot's choice."""
        self._slots_past = min(self._slots_past + 1, _LONGEST_VIEW)
        self._mean_price += (self.price - self._mean_price) / self._slots_past
        self.debt += self._uses * (power - self._budget)
        self._slots_left, self._uses = max(self._slots_left - self._uses, 1), 1
        # The mean price so far overspent by debt / past in each slot, and debt / left more must be saved in each.
        to_save = self.debt * (1 / self._slots_past + 1 / min(self._slots_left, _LONGEST_VIEW))
        price = self._mean_price + to_save / (tuning.PRICE_RESPONSE * self._budget)
        self.price = min(max(price, -_PRICE_LIMIT), _PRICE_LIMIT)

    @property
    def ceiling(self) -> float:
        """The most power beyond the budget after which the cheapest precoder could still clear the debt in time."""
        later = min(self._slots_left - self._uses, _LONGEST_VIEW)
        return (later * self._most_saved - self.debt) / self._uses
