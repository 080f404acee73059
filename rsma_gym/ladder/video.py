"""A tiled video: the size of every tile at every level, and the people who watched it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.tables.errors import excerpt
from rsma_gym.tables.samples import TimeSeries
from rsma_gym.video.traces import Viewing

MAX_SIZES = 50_000_000  # 400 MB, or a day of video on the default grid
MAX_TILE_BITS = 1e12
SEGMENT_RANGE_S = (0.1, 60)
AXES = ("segment", "row", "column", "level")


@dataclass(frozen=True, eq=False)
class Video(TimeSeries):
    """A video for `videos=`. The constructor checks and copies the sizes.

    Attributes:
        sizes_bits: (segments, rows, columns, levels) float64, above 0. Row 0 is the top, column 0 starts at yaw
            −180°, and level 0 is the lowest quality.
        segment_s: How long a segment plays.
        viewings: The head movement of the people who watched it. Each one's first sample is the video's start.
        name: What results and splits call it.
    """

    sizes_bits: np.ndarray
    segment_s: float
    viewings: Sequence[Viewing]
    name: str = ""

    def __post_init__(self) -> None:
        self._freeze(sizes_bits=checked_sizes(self.sizes_bits))
        viewings = [self.viewings] if isinstance(self.viewings, Viewing) else self.viewings
        if not (isinstance(viewings, list | tuple) and viewings and all(isinstance(v, Viewing) for v in viewings)):
            raise InputError(
                f"viewings is {excerpt(self.viewings)}; expected a list of at least one Viewing, "
                "such as read_head_traces returns"
            )
        object.__setattr__(self, "viewings", tuple(viewings))
        object.__setattr__(self, "segment_s", checks.number("segment_s", self.segment_s, *SEGMENT_RANGE_S))

    @property
    def level_mbps(self) -> np.ndarray:
        """Each level's mean bitrate (levels,), over whole frames."""
        return _frame_bits(self.sizes_bits) / self.segment_s / 1e6


def utility_of(level_mbps: np.ndarray) -> np.ndarray:
    """u = ln(r / r₀) / ln(r_top / r₀) for the levels' mean bitrates r: 0 at the lowest level and 1 at the top."""
    logs = np.log(level_mbps / level_mbps[0])
    return logs / logs[-1]


def checked_sizes(sizes_bits: ArrayLike) -> np.ndarray:
    """A float64 copy of sizes that can be a ladder. One tile may shrink on a step up, but a level's mean may not."""
    try:
        sizes = np.asarray(sizes_bits)
    except ValueError:
        raise InputError("the sizes are ragged; expected every tile of every segment at every level") from None
    if sizes.ndim != len(AXES) or not sizes.size or sizes.dtype.kind not in "iuf":
        raise InputError(
            f"the sizes have shape {sizes.shape} and type {sizes.dtype}; expected numbers in shape "
            "(segments, rows, columns, levels), with no axis empty"
        )
    if sizes.size > MAX_SIZES:
        raise InputError(f"{sizes.size:,} sizes are past the limit of {MAX_SIZES:,} for a video; use a part of it")
    sizes = np.array(sizes, np.float64, order="C")
    valid = (sizes > 0) & (sizes <= MAX_TILE_BITS)
    if not valid.all():
        place = np.unravel_index(valid.argmin(), sizes.shape)
        raise InputError(f"{describe_place(place)}: {size_problem(sizes[place])}")
    if sizes.shape[-1] < 2:
        raise InputError("the video has one level; expected a ladder of at least two")
    means = _frame_bits(sizes)
    if (np.diff(means) <= 0).any():
        raise InputError(
            f"the levels' mean sizes are {', '.join(f'{mean:,.0f}' for mean in means)} bits a segment; "
            "expected them to rise, so order the levels from the lowest quality to the highest"
        )
    return sizes


def describe_place(place: Sequence[int | np.integer]) -> str:
    """An index into the sizes, in words."""
    return ", ".join(f"{axis} {index}" for axis, index in zip(AXES, place, strict=True))


def size_problem(bits: float) -> str:
    """What is wrong with a size that is out of range."""
    found = f"negative ({bits:g} bits)" if bits < 0 else f"{bits:g} bits"
    return f"the size is {found}; expected more than 0 and at most {MAX_TILE_BITS:g}, so correct it"


def _frame_bits(sizes_bits: np.ndarray) -> np.ndarray:
    return sizes_bits.reshape(-1, sizes_bits.shape[-1]).sum(axis=0) / len(sizes_bits)
