"""Normal draws at the price of a copy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_STOCK = 2**15


class Normals:
    """Complex numbers whose real and imaginary parts are standard normal.

    Drawing them anew for each plan would take a fifth of the agent's time. So a stock is drawn once, and each row
    that is asked for is a stretch of it from a random place. Rows that start at different places are uncorrelated.
    """

    def __init__(self, longest: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._stock = rng.standard_normal(2 * (_STOCK + longest), np.float32).view(np.complex64)

    def draw(self, *shape: int) -> np.ndarray:
        """A new array, whose last axis is at most `longest`."""
        return sliding_window_view(self._stock, shape[-1])[self._rng.integers(_STOCK, size=shape[:-1])]
