"""Keeping the mean power within budget, whatever the model gets wrong."""

from rsma_agents.precoding.subsets import Plan
from rsma_gym.precoding import PrecodingProblem

_REPAYMENT_SLOTS = 5.0  # a debt of this many slots' budget raises the price by the plan's whole rate per W
_SETTLING_SLOTS = 40.0
_LONGEST_LOAN = 100


class Budget:
    """`debt` is the energy spent beyond the budget. Unlike the env's queue it goes negative, so savings are kept."""

    def __init__(self, problem: PrecodingProblem) -> None:
        self._budget = problem.power_budget
        self._most_saved = problem.power_budget - float(problem.powers.min())
        self._slots_left = problem.horizon
        self._planned_price = self._correction = self._stiffness = 0.0
        self.debt = 0.0

    def adopt(self, plan: Plan) -> None:
        self._planned_price = max(plan.price, 0.0)
        self._stiffness = plan.rate / self._budget**2 / _REPAYMENT_SLOTS

    def spend(self, power: float) -> None:
        self.debt += power - self._budget
        # A debt that lasts shows the plan's price to be wrong. The correction stops where power is free.
        self._correction = max(self._correction + self._stiffness * self.debt / _SETTLING_SLOTS, -self._planned_price)
        if self._slots_left is not None:
            self._slots_left = max(self._slots_left - 1, 1)

    @property
    def price(self) -> float:
        """The rate that one W must buy in the coming slot."""
        return max(self._planned_price + self._correction + self._stiffness * self.debt, 0.0)

    @property
    def ceiling(self) -> float:
        """The highest power after which the cheapest precoder could still clear the debt in time."""
        later = _LONGEST_LOAN if self._slots_left is None else min(self._slots_left - 1, _LONGEST_LOAN)
        return self._budget - self.debt + later * self._most_saved
