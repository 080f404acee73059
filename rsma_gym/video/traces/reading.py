"""From an environment's arguments to recordings, parsing each file once."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.core.cache import by_file_version, sized_cache
from rsma_gym.tables.columns import Columns
from rsma_gym.tables.errors import LayoutError, excerpt
from rsma_gym.tables.paths import trace_files
from rsma_gym.tables.text import read_text
from rsma_gym.video.traces import plausibility
from rsma_gym.video.traces.heads.formats import HEAD_FORMATS
from rsma_gym.video.traces.heads.labels import checked_pattern, label_from_path
from rsma_gym.video.traces.heads.table import HEAD_KEYS, read_head_table
from rsma_gym.video.traces.link_trace import LinkTrace
from rsma_gym.video.traces.links.formats import LINK_FORMATS
from rsma_gym.video.traces.links.table import LINK_KEYS, read_link_table
from rsma_gym.video.traces.viewing import Viewing

Location = str | os.PathLike[str]
HeadSource = Location | Viewing | Sequence[Location | Viewing]
LinkSource = Location | LinkTrace | Sequence[Location | LinkTrace]
R = TypeVar("R", Viewing, LinkTrace)


def read_head_traces(
    path: HeadSource,
    format: str = "csv",
    columns: Mapping[str, str | int] | None = None,
    *,
    frame_rate: float | None = None,
    yaw_offset_deg: float = 0.0,
    names: str | None = None,
) -> list[Viewing]:
    """Read recorded head movement.

    Args:
        path: A file, a folder, a `Viewing`, or a list of these.
        format: "csv", "salient360", "vidstr", "avtrack360", "nasrabadi" or "sabre360".
        columns: For "csv", our keys mapped to the file's headings or positions, as in `{"time_ms": "t"}`.
        frame_rate: For "csv" with frame numbers in place of times, the frames per second.
        yaw_offset_deg: Turns every yaw to the right.
        names: Where a path names its viewer and its video, as in `"{viewer}/{video}"`.
    """
    reader = _HeadReader(
        _checked_format("head", format, HEAD_FORMATS),
        HEAD_KEYS.checked(columns),
        None if frame_rate is None else checks.positive("head_frame_rate", frame_rate),
        checks.number("head_yaw_offset_deg", yaw_offset_deg, -360, 360),
        None if names is None else checked_pattern(names),
    )
    if reader.format != "csv" and (reader.columns or reader.frame_rate):
        argument = "head_columns" if reader.columns else "head_frame_rate"
        raise InputError(f"{argument} applies to head_format=csv, not {format}; leave one of them out")
    return _read(path, Viewing, "head_traces", reader, reader.turned)


def read_link_traces(
    path: LinkSource, format: str = "csv", columns: Mapping[str, str | int] | None = None
) -> list[LinkTrace]:
    """Read recorded throughput, one trace per file.

    Args:
        path: A file, a folder, a `LinkTrace`, or a list of these.
        format: "csv", "pensieve", "mahimahi", "ghent", "sabre", "raca" or "iperf3".
        columns: For "csv" and "pensieve", our keys mapped to headings or positions, as in `{"time_ms": 0, "kbps": 1}`.
    """
    reader = _LinkReader(_checked_format("link", format, LINK_FORMATS), LINK_KEYS.checked(columns))
    if reader.columns and reader.format not in ("csv", "pensieve"):
        raise InputError(f"link_columns applies to link_format=csv or pensieve, not {format}; leave one of them out")
    return _read(path, LinkTrace, "link_traces", reader, lambda trace: trace)


@dataclass(frozen=True)
class _HeadReader:
    """Reads a file's text. Readers that are equal give the same result, so a reader is part of the cache's key."""

    format: str
    columns: Columns
    frame_rate: float | None
    yaw_offset_deg: float
    pattern: str | None

    def __call__(self, text: str, file: str) -> list[Viewing]:
        try:
            if self.format == "csv":
                viewings = read_head_table(text, file, self.columns, self.frame_rate)
            else:
                viewings = HEAD_FORMATS[self.format](text, file)
        except LayoutError as error:
            raise _with_other_formats(error, "head", self.format, HEAD_FORMATS) from None
        for viewing in viewings:
            plausibility.require_head_pace(viewing.time_s)
        return [self.turned(label_from_path(viewing, self.pattern)) for viewing in viewings]

    def turned(self, viewing: Viewing) -> Viewing:
        """The viewing with the offset added to its yaw."""
        return replace(viewing, yaw=viewing.yaw + np.radians(self.yaw_offset_deg)) if self.yaw_offset_deg else viewing


@dataclass(frozen=True)
class _LinkReader:
    format: str
    columns: Columns

    def __call__(self, text: str, file: str) -> list[LinkTrace]:
        try:
            trace = read_link_table(text, file, self.columns) if self.columns else LINK_FORMATS[self.format](text, file)
        except LayoutError as error:
            raise _with_other_formats(error, "link", self.format, LINK_FORMATS) from None
        plausibility.require_link_pace(trace.duration_s)
        return [trace]


def _checked_format(kind: str, format: str, formats: Collection[str]) -> str:
    if not isinstance(format, str) or format.lower() not in formats:
        raise InputError(f"{kind}_format is {excerpt(format)}; expected one of {', '.join(formats)}")
    return format.lower()


def _with_other_formats(error: LayoutError, kind: str, format: str, formats: Collection[str]) -> ValueError:
    others = ", ".join(name for name in formats if name != format)
    return InputError(f"{error}; if it is not {format}, set {kind}_format ({others})")


def _read(
    given: object, kind: type[R], argument: str, reader: Callable[[str, str], list[R]], adopt: Callable[[R], R]
) -> list[R]:
    """`adopt` is applied to the recordings that were given already parsed."""
    recordings = []
    for source in given if isinstance(given, list | tuple) and given else [given]:
        if isinstance(source, kind):
            recordings.append(adopt(source))
        elif isinstance(source, str | os.PathLike):
            for file in trace_files(source):
                # Links are not followed, since a file's own name tells its viewer and video.
                recordings += _parse(os.path.abspath(file), reader)  # noqa: PTH100
        else:
            raise InputError(
                f"{argument} holds {excerpt(source)}; expected a file, a folder, a {kind.__name__} "
                "or a non-empty list of these"
            )
    return recordings


@sized_cache(512 * 2**20, lambda recordings: sum(each.n_bytes for each in recordings), by_file_version)
def _parse(file: str, reader: Callable[[str, str], list[R]]) -> list[R]:
    text = read_text(Path(file))
    try:
        return reader(text, file)
    except ValueError as error:
        raise InputError(f"{file}, {error}") from None
