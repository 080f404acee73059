"""One parser per head-movement format. Each takes a file's text and name."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np

from rsma_gym.video.traces.errors import LayoutError, excerpt, located, require
from rsma_gym.video.traces.records import field, member, parse_json, require_list
from rsma_gym.video.traces.table import heading, named_table, plain_table
from rsma_gym.video.traces.viewing import Viewing, angles

# For each quantity, its column names and their factors to seconds or radians.
_UNITS = (
    {"time_s": 1.0, "time_ms": 1e-3},
    {"yaw_deg": np.pi / 180, "yaw_rad": 1.0},
    {"pitch_deg": np.pi / 180, "pitch_rad": 1.0},
)
_COLUMNS = [*(name for units in _UNITS for name in units), "viewer"]

Columns = tuple[tuple[str, str], ...]


def checked_columns(columns: Mapping[str, str]) -> Columns:
    """`head_columns`, given either way round, as sorted pairs of our name and the file's heading."""
    given = f"head_columns is {excerpt(columns)}"
    if isinstance(columns, Mapping) and all(isinstance(name, str) for pair in columns.items() for name in pair):
        for pairs in (list(columns.items()), [(ours, theirs) for theirs, ours in columns.items()]):
            names = {ours for ours, _ in pairs}
            if names <= set(_COLUMNS):
                quantities = {name.partition("_")[0] for name in names}
                if not len(quantities) == len({theirs for _, theirs in pairs}) == len(pairs):
                    raise ValueError(f"{given}; expected each quantity and each heading once, so remove one")
                return tuple(sorted(pairs))
    raise ValueError(
        f"{given}; expected a mapping from some of {', '.join(_COLUMNS)} to the file's headings, "
        'such as {"time_ms": "t", "yaw_deg": "yaw"}'
    )


def _csv(text: str, file: str, columns: Columns = ()) -> list[Viewing]:
    mapped = dict(columns)
    taken = {heading(theirs) for theirs in mapped.values()}
    factors = [
        {mapped[name]: factor for name, factor in units.items() if name in mapped}
        or {name: factor for name, factor in units.items() if name not in taken}
        or units
        for units in _UNITS
    ]
    label = mapped.get("viewer", "viewer")
    required = [list(choices) for choices in factors]
    table, positions = named_table(
        text,
        [*required, [label]] if "viewer" in mapped else required,
        'units are never guessed, so rename the columns or map them, as in head_columns={"time_ms": "t"}',
        optional=[] if "viewer" in mapped else [label],
    )
    if len(set(positions.values())) < 3 + (label in positions):
        raise ValueError(f"head_columns={mapped} reads one column as two quantities; map each to its own")
    labels = table.text(positions.pop(label)) if label in positions else None
    scale = [choices[name] for choices, name in zip(factors, positions, strict=True)]
    time_s, yaw, pitch = table.numbers(positions) * np.array(scale)[:, None]

    if labels is None:
        with located(table.lines):
            return [Viewing(time_s, yaw, pitch, file)]
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, viewer in enumerate(labels):
        if not viewer:
            raise ValueError(f"line {table.lines[row]}: {label} is empty; expected a label on every row")
        rows_of[viewer].append(row)
    viewings = []
    for viewer, rows in rows_of.items():
        if len(rows) == 1:
            raise ValueError(
                f"line {table.lines[rows[0]]}: this is the only row of viewer {excerpt(viewer)}; "
                "expected two or more, so correct the label or remove the row"
            )
        with located([table.lines[row] for row in rows]):
            viewings.append(Viewing(time_s[rows], yaw[rows], pitch[rows], file, viewer))
    return viewings


def _salient360(text: str, file: str) -> list[Viewing]:
    table, positions = named_table(
        text, [["Idx"], ["longitude"], ["latitude"], ["start timestamp"]], "keep the header as published"
    )
    index, longitude, latitude, time_ms = table.numbers(positions)
    with located(table.lines):
        require(
            np.maximum(np.abs(longitude - 0.5), np.abs(latitude - 0.5)) <= 0.5,
            lambda i: (
                f"longitude is {longitude[i]:g} and latitude {latitude[i]:g}; expected both from 0 to 1; "
                "for angles use head_format=csv"
            ),
        )
    yaw, pitch = (longitude - 0.5) * 2 * np.pi, (0.5 - latitude) * np.pi
    restarts = np.flatnonzero((index[1:] == 0) & (index[:-1] != 0)) + 1
    viewings = []
    for viewer, (start, stop) in enumerate(pairwise([0, *restarts, len(index)])):
        rows = slice(start, stop)
        with located(table.lines[rows]):
            viewings.append(Viewing(time_ms[rows] / 1000, yaw[rows], pitch[rows], file, str(viewer)))
    return viewings


def _vidstr(text: str, file: str) -> list[Viewing]:
    table = plain_table(text, None)
    time_s, *series = table.ragged_numbers()
    # Strict here, as this line is all that tells the format from any other table of small numbers.
    if len(time_s) < 3 or (np.diff(time_s) <= 0).any():
        raise LayoutError(
            f"line {table.lines[0]}: found {excerpt(table.rows[0])}; expected three or more increasing times"
        )
    if not series or len(series) % 2:
        raise LayoutError(
            f"line {table.lines[-1]}: the file ends {len(series)} lines after the times; "
            "expected a pitch line and a yaw line per viewer"
        )
    viewings = []
    for viewer, (pitch, yaw) in enumerate(zip(series[::2], series[1::2], strict=True)):
        line = table.lines[1 + 2 * viewer]
        if not len(pitch) == len(yaw) <= len(time_s):
            raise LayoutError(
                f"line {line}: found {len(pitch)} pitches, then {len(yaw)} yaws; "
                f"expected as many of each, and no more than the {len(time_s)} times"
            )
        with located(range(1, len(pitch) + 1), f"line {line}, value"):
            viewings.append(Viewing(time_s[: len(pitch)], yaw, pitch, file, str(viewer)))
    return viewings


def _avtrack360(text: str, file: str) -> list[Viewing]:
    root = parse_json(text)
    videos = member(root, "data", "top level")
    require_list(videos, "data")
    viewings = []
    for number, video in enumerate(videos, 1):
        records = member(video, "pitch_yaw_roll_data_hmd", f"video {number}")
        require_list(records, f"video {number}")
        unit = f"video {number}, record"
        time_s, yaw_deg, down_deg = (field(records, key, unit) for key in ("sec", "yaw", "pitch"))
        with located(range(1, len(records) + 1), unit):
            name = str(video.get("filename", number))
            viewings.append(Viewing(time_s, np.radians(yaw_deg), -np.radians(down_deg), file, name))
    return viewings


def _nasrabadi(text: str, file: str) -> list[Viewing]:
    names = ("time in s", "qx", "qy", "qz", "qw", "vx", "vy", "vz")
    table = plain_table(text, names)
    values = table.numbers({names[column]: column for column in (0, 5, 6, 7)})
    directions = values[1:].T
    length = np.linalg.norm(directions, axis=1)
    with located(table.lines):
        require(
            np.abs(length - 1) < 0.05,
            lambda i: f"(vx, vy, vz) has length {length[i]:g}; expected 1, so check the row and head_format",
        )
        return [Viewing(values[0], *angles(directions), file)]


def _sabre360(text: str, file: str) -> list[Viewing]:
    records = parse_json(text)
    require_list(records, "top level")
    time_ms, quaternions = field(records, "time_ms"), field(records, "quaternion", length=4)
    length = np.linalg.norm(quaternions, axis=1)
    with located(range(1, len(records) + 1), "record"):
        require(
            np.isfinite(length) & (length > 0),
            lambda i: f"quaternion is {quaternions[i].tolist()}; expected a rotation, so remove the record",
        )
        x, y, z, w = quaternions.T / length
        forward = np.column_stack([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])
        return [Viewing(time_ms / 1000, *angles(forward), file)]


HEAD_FORMATS: dict[str, Callable[..., list[Viewing]]] = {
    "csv": _csv,
    "salient360": _salient360,
    "vidstr": _vidstr,
    "avtrack360": _avtrack360,
    "nasrabadi": _nasrabadi,
    "sabre360": _sabre360,
}
