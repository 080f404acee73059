"""Keeping a budget while training."""

from stable_baselines3.common.callbacks import BaseCallback

from rsma_gym.core import InputError, checks
from rsma_gym.sb3.vec_env import SB3VecEnv
from rsma_gym.training.lanes import prices_of


class PowerMultiplier(BaseCallback):
    """Learns the price of power, or of whatever the family's budget limits, by dual ascent.

    Every `period` steps of all lanes together, the `multiplier` of the `price` wrapper moves by `rate` times the
    relative overspend. The env must come from `make_vec_env`. It does what `price={"rate": …}` does.
    """

    def __init__(self, rate: float = 0.02, period: int = 1024) -> None:
        super().__init__()
        self._rate, self._period = checks.positive("rate", rate), checks.integer("period", period)

    def _init_callback(self) -> None:
        adapter = self.training_env.unwrapped
        if not isinstance(adapter, SB3VecEnv) or not (prices := prices_of(adapter.vector_env)):
            raise InputError("PowerMultiplier finds no price wrapper; use make_vec_env on an env with a budget")
        self.price = prices[0]
        for price in prices:
            price.rate, price.period = self._rate, self._period

    def _on_step(self) -> bool:
        return True
