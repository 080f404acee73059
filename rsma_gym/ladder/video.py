"""A tiled video: the size of every tile at every level, and the people who watched it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.tables.errors import excerpt
from rsma_gym.tables.samples import TimeSeries
from rsma_gym.video.traces import Viewing

MAX_SIZES = 50_000_000  # 400 MB, or a day of video on the default grid
MAX_TILE_BITS = 1e12
MAX_SCORE = 1e12
SEGMENT_RANGE_S = (0.1, 60)
AXES = ("segment", "row", "column", "level")


@dataclass(frozen=True, eq=False)
class Video(TimeSeries):
    """A video for `videos=`. The constructor checks and copies the sizes and the scores.

    Attributes:
        sizes_bits: (segments, rows, columns, levels) float64, above 0. Row 0 is the top, column 0 starts at yaw
            −180°, and level 0 is the lowest quality.
        segment_s: How long a segment plays.
        viewings: The head movement of the people who watched it. Each one's first sample is the video's start.
        name: What results and splits call it.
        scores: The picture's quality, such as PSNR or VMAF, in the shape of the sizes. It may be left out.
    """

    sizes_bits: np.ndarray
    segment_s: float
    viewings: Sequence[Viewing]
    name: str = ""
    scores: np.ndarray | None = None

    def __post_init__(self) -> None:
        self._freeze(sizes_bits=checked_sizes(self.sizes_bits))
        if self.scores is not None:
            self._freeze(scores=checked_scores(self.scores, self.sizes_bits.shape))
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

    def with_levels(self, levels: Sequence[int] | None) -> "Video":
        """The video with only these levels, as `pick_levels` takes them."""
        if levels is None:
            return self
        scores = None if self.scores is None else pick_levels(self.scores, levels)
        return replace(self, sizes_bits=pick_levels(self.sizes_bits, levels), scores=scores)


def pick_levels(array: np.ndarray, levels: Sequence[int] | None) -> np.ndarray:
    """These levels of an array (..., levels), or by default all. A negative one counts from the top."""
    if levels is None:
        return array
    n_levels, listed = array.shape[-1], levels.tolist() if isinstance(levels, np.ndarray) else levels
    if not isinstance(listed, list | tuple | range) or len(listed) < 2:
        raise InputError(f"levels={excerpt(levels)} is not allowed; give a list of at least two, such as [0, 1, -1]")
    picked = [
        checks.integer(f"levels[{place}]", level, -n_levels, n_levels - 1) % n_levels
        for place, level in enumerate(listed)
    ]
    if len(set(picked)) < len(picked):
        raise InputError(f"levels={excerpt(levels)} names one of the {n_levels} levels twice; give each once")
    return array[..., picked]


def level_means(array: np.ndarray) -> np.ndarray:
    """The mean (levels,) of an array (..., levels)."""
    return array.reshape(-1, array.shape[-1]).mean(axis=0)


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
            f"expected them to rise, so {_rising_advice(means)}"
        )
    return sizes


def _rising_advice(means: np.ndarray) -> str:
    if (np.diff(means) < 0).all():
        return f"if the best comes first, turn them round with levels={list(reversed(range(len(means))))}"
    rising = [level for level, mean in enumerate(means) if mean > means[:level].max(initial=0)]
    example = f", as in levels={rising}" if len(rising) > 1 else " with levels="
    return f"pick the levels to use{example}"


def checked_scores(scores: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """A float64 copy of a score for each of the sizes, which have this shape."""
    try:
        array = np.asarray(scores).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"the scores are {excerpt(scores)}; expected numbers in the sizes' shape {shape}") from None
    if array.shape != shape:
        raise InputError(f"the scores have shape {array.shape}; expected that of the sizes, {shape}")
    valid = abs(array) <= MAX_SCORE
    if not valid.all():
        place = np.unravel_index(valid.argmin(), shape)
        raise InputError(
            f"{describe_place(place)}: the score is {array[place]:g}; expected a finite number within ±{MAX_SCORE:g}, "
            "so cap the PSNR of a tile that has no error"
        )
    return array


def describe_place(place: Sequence[int | np.integer]) -> str:
    """An index into the sizes, in words."""
    return ", ".join(f"{axis} {index}" for axis, index in zip(AXES, place, strict=True))


def size_problem(bits: float) -> str:
    """What is wrong with a size that is out of range."""
    found = f"negative ({bits:g} bits)" if bits < 0 else f"{bits:g} bits"
    return f"the size is {found}; expected more than 0 and at most {MAX_TILE_BITS:g}, so correct it"


def _frame_bits(sizes_bits: np.ndarray) -> np.ndarray:
    return sizes_bits.reshape(-1, sizes_bits.shape[-1]).sum(axis=0) / len(sizes_bits)
