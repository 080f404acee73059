"""Normal draws at the price of a copy."""

import numpy as np

_STOCK = 2**15  # places where a row may start, several times as many as the rows of the largest plan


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
        stretches = np.ndarray((_STOCK, shape[-1]), np.complex64, self._stock, strides=2 * self._stock.strides)
        return stretches[(_STOCK * self._rng.random(shape[:-1])).astype(int)]
