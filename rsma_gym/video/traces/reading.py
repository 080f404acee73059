"""From an environment's arguments to recordings, parsing each file once."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.tables.errors import LayoutError, excerpt
from rsma_gym.tables.reading import read_recordings
from rsma_gym.video.traces import plausibility
from rsma_gym.video.traces.heads.directions import checked_axes
from rsma_gym.video.traces.heads.formats import HEAD_FORMATS
from rsma_gym.video.traces.heads.labels import checked_pattern, label_from_path
from rsma_gym.video.traces.heads.table import HEAD_KEYS, HeadOptions, read_head_table
from rsma_gym.video.traces.link_trace import LinkTrace
from rsma_gym.video.traces.links.formats import LINK_FORMATS, pensieve_table
from rsma_gym.video.traces.links.table import LINK_KEYS, LinkOptions, from_table
from rsma_gym.video.traces.viewing import Viewing

Location = str | os.PathLike[str]
HeadInput = Location | Viewing | Sequence[Location | Viewing]
LinkInput = Location | LinkTrace | Sequence[Location | LinkTrace]

_LINK_TABLES = ("csv", "pensieve")
_FORMATS = {"head": ("csv", *HEAD_FORMATS), "link": (*_LINK_TABLES, *LINK_FORMATS)}


def read_head_traces(
    path: HeadInput,
    format: str = "csv",
    columns: Mapping[str, str | int] | None = None,
    *,
    frame_rate: float | None = None,
    yaw_offset_deg: float = 0.0,
    names: str | None = None,
    axes: str | None = None,
    trust_units: bool = False,
) -> list[Viewing]:
    """Read recorded head movement.

    Args:
        path: A file, a folder, a `Viewing`, or a list of these.
        format: "csv", "salient360", "vidstr", "e3po", "avtrack360", "nasrabadi" or "sabre360".
        columns: For "csv", our keys mapped to the file's headings or positions, as in `{"time_ms": "t"}`.
        frame_rate: For "csv" with frame numbers in place of times, the frames per second.
        yaw_offset_deg: Turns every yaw to the right.
        names: Where a path names its viewer and its video, as in `"{viewer}/{video}"`.
        axes: For "csv" with a quaternion, where its x, y and z point, as in `"right,up,forward"` for Unity.
        trust_units: Read a file even if its times or angles look like another unit.
    """
    options = HeadOptions(
        HEAD_KEYS.checked(columns),
        None if frame_rate is None else checks.positive("head_frame_rate", frame_rate),
        None if axes is None else checked_axes(axes),
        checks.flag("head_trust_units", trust_units),
    )
    reader = _HeadReader(
        _checked_format("head", format),
        options,
        checks.number("head_yaw_offset_deg", yaw_offset_deg, -360, 360),
        None if names is None else checked_pattern(names),
    )
    _refuse_unless("head", reader.format, ["csv"], columns=columns, frame_rate=frame_rate, axes=axes)
    return read_recordings(path, Viewing, "head_traces", reader, reader.turned)


def read_link_traces(
    path: LinkInput,
    format: str = "csv",
    columns: Mapping[str, str | int] | None = None,
    *,
    pauses: str | None = None,
    trust_units: bool = False,
) -> list[LinkTrace]:
    """Read recorded throughput, one trace per file.

    Args:
        path: A file, a folder, a `LinkTrace`, or a list of these.
        format: "csv", "pensieve", "mahimahi", "ghent", "sabre", "raca" or "iperf3".
        columns: For "csv" and "pensieve", our keys mapped to headings or positions, as in `{"time_ms": 0, "kbps": 1}`.
        pauses: For the same two, whether to "skip" or "keep" a long step in time. "pensieve" keeps it by default.
        trust_units: For the same two, read a file even if it looks like another unit, or like a running total.
    """
    format = _checked_format("link", format)
    options = LinkOptions(
        LINK_KEYS.checked(columns),
        checks.choice("link_pauses", pauses, [None, "skip", "keep"]) or (None if format == "csv" else "keep"),
        checks.flag("link_trust_units", trust_units),
    )
    _refuse_unless("link", format, _LINK_TABLES, columns=columns, pauses=pauses, trust_units=trust_units)
    return read_recordings(path, LinkTrace, "link_traces", _LinkReader(format, options), lambda trace: trace)


@dataclass(frozen=True)
class _HeadReader:
    """Reads a file's text. Readers that are equal give the same result, so a reader is part of the cache's key."""

    format: str
    options: HeadOptions
    yaw_offset_deg: float
    pattern: str | None

    def __call__(self, text: str, file: str) -> list[Viewing]:
        try:
            if self.format == "csv":
                viewings = read_head_table(text, file, self.options)
            else:
                viewings = HEAD_FORMATS[self.format](text, file, self.options.trust_units)
        except LayoutError as error:
            raise _with_other_formats(error, "head", self.format) from None
        if not self.options.trust_units:
            for viewing in viewings:
                plausibility.require_head_pace(viewing.time_s)
        return [self.turned(label_from_path(viewing, self.pattern)) for viewing in viewings]

    def turned(self, viewing: Viewing) -> Viewing:
        """The viewing with the offset added to its yaw."""
        return replace(viewing, yaw=viewing.yaw + np.radians(self.yaw_offset_deg)) if self.yaw_offset_deg else viewing


@dataclass(frozen=True)
class _LinkReader:
    format: str
    options: LinkOptions

    def __call__(self, text: str, file: str) -> list[LinkTrace]:
        try:
            if self.format in LINK_FORMATS:
                return [LINK_FORMATS[self.format](text, file)]
            columns = self.options.columns
            table = LINK_KEYS.read(text, columns) if columns or self.format == "csv" else pensieve_table(text)
            return [from_table(table, file, self.options)]
        except LayoutError as error:
            raise _with_other_formats(error, "link", self.format) from None


def _checked_format(kind: str, format: str) -> str:
    formats = _FORMATS[kind]
    if not isinstance(format, str) or format.lower() not in formats:
        raise InputError(f"{kind}_format is {excerpt(format)}; expected one of {', '.join(formats)}")
    return format.lower()


def _refuse_unless(kind: str, format: str, formats: Collection[str], **arguments: object) -> None:
    """These arguments apply only to these formats."""
    for name, value in arguments.items():
        if value and format not in formats:
            raise InputError(
                f"{kind}_{name} applies to {kind}_format={' or '.join(formats)}, not {format}; leave one of them out"
            )


def _with_other_formats(error: LayoutError, kind: str, format: str) -> ValueError:
    others = ", ".join(name for name in _FORMATS[kind] if name != format)
    return InputError(f"{error}; if it is not {format}, set {kind}_format ({others})")
