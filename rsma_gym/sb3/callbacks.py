"""Keeping a budget while training."""

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from rsma_gym.core import InputError, checks
from rsma_gym.wrappers.common import Price


def find_price(venv: VecEnv) -> Price | None:
    """The `price` wrapper of an env from `make_vec_env`, if it has one."""
    layers: list[object] = getattr(venv.unwrapped, "layers", list)()
    return next((layer for layer in layers if isinstance(layer, Price)), None)


class PowerMultiplier(BaseCallback):
    """Learns the price of power, or of whatever the family's budget limits, by dual ascent.

    Every `period` steps of all lanes together, the `multiplier` of the `price` wrapper moves by `rate` times the
    relative overspend. The env must come from `make_vec_env`. It does what `price={"rate": …}` does.
    """

    def __init__(self, rate: float = 0.02, period: int = 1024) -> None:
        super().__init__()
        self._rate, self._period = checks.positive("rate", rate), checks.integer("period", period)

    def _init_callback(self) -> None:
        price = find_price(self.training_env)
        if price is None:
            raise InputError("PowerMultiplier finds no price wrapper; use make_vec_env on an env with a budget")
        self.price, price.rate, price.period = price, self._rate, self._period

    def _on_step(self) -> bool:
        return True
