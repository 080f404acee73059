"""Recorded frames: their sizes and the gaps between them."""

from dataclasses import dataclass

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.errors import require
from rsma_gym.tables.samples import TimeSeries, checked_series, require_span

_LEAST_BITS, _MOST_BITS = 1, 1e12
FRAME_RATES = 0.5, 5000.0
"""The least and the most frames per second. Beyond them, the unit of time is likelier to be wrong."""


@dataclass(frozen=True, eq=False)
class FrameTrace(TimeSeries):
    """The frames of one stream. The constructor checks and copies its arrays.

    Attributes:
        bits: (n,) float64, each frame's size.
        gap_s: (n,) float64, the time to the next frame, 0 or more. After the last frame comes the first.
        file: The file it was read from, if any.
    """

    bits: np.ndarray
    gap_s: np.ndarray
    file: str = ""

    def __post_init__(self) -> None:
        bits, gap_s = checked_series(bits=self.bits, gap_s=self.gap_s)
        require(
            (bits >= _LEAST_BITS) & (bits <= _MOST_BITS),
            lambda i: (
                f"the frame has {bits[i]:g} bits; expected {_LEAST_BITS} to {_MOST_BITS:g}, so correct or remove it"
            ),
        )
        require(gap_s >= 0, lambda i: f"the gap to the next frame is {gap_s[i]:g} s; expected 0 or more")
        least, most = FRAME_RATES
        if not 1 / most <= gap_s.mean() <= 1 / least:
            raise InputError(
                f"frames are {gap_s.mean():g} s apart on average; expected {least:g} to {most:g} frames per second, "
                "so check the unit of time and which column holds it"
            )
        require_span(np.cumsum(gap_s))
        self._freeze(bits=bits, gap_s=gap_s)

    @property
    def frame_rate(self) -> float:
        """The mean number of frames per second."""
        return float(1 / self.gap_s.mean())
