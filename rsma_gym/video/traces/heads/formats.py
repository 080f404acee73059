"""One parser per published head-movement format. Each takes a file's text, its name and `head_trust_units`."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.errors import LayoutError, excerpt, located, require
from rsma_gym.tables.headers import named_table, plain_table
from rsma_gym.tables.records import as_list, field, json_records, member, parse_json
from rsma_gym.video.traces.heads import directions
from rsma_gym.video.traces.viewing import Viewing, angles

_UNIX_MS = 1e11  # 1973 in milliseconds, and thousands of years away in seconds
_FORWARD_YAW = np.pi / 2  # where Sabre360's player puts the quaternion's forward direction in the picture


def _salient360(text: str, file: str, trust_units: bool) -> list[Viewing]:
    table, positions = named_table(
        text, [["Idx"], ["longitude"], ["latitude"], ["start timestamp"]], "keep the header as published"
    )
    index, longitude, latitude, time_ms = table.numbers(positions)
    with located(table.lines):
        yaw, pitch = directions.from_fractions(longitude, latitude, ("longitude", "latitude"))
    restarts = np.flatnonzero((index[1:] == 0) & (index[:-1] != 0)) + 1
    viewings = []
    for viewer, (start, stop) in enumerate(pairwise([0, *restarts, len(index)])):
        rows = slice(start, stop)
        with located(table.lines[rows]):
            viewings.append(Viewing(time_ms[rows] / 1000, yaw[rows], pitch[rows], file, str(viewer)))
    return viewings


def _vidstr(text: str, file: str, trust_units: bool, e3po: bool = False) -> list[Viewing]:
    """E3PO has the same layout, but its times are Unix milliseconds and its pitch grows downward."""
    table = plain_table(text, None)
    time_s, *series = table.ragged_numbers()
    # Strict here, as this line is all that tells the format from any other table of small numbers.
    if len(time_s) < 3 or (np.diff(time_s) <= 0).any():
        raise LayoutError(
            f"line {table.lines[0]}: found {excerpt(table.rows[0])}; expected three or more increasing times"
        )
    if (time_s[0] > _UNIX_MS) != e3po:
        unit, format = ("seconds", "vidstr") if e3po else ("Unix milliseconds", "e3po")
        raise InputError(
            f"line {table.lines[0]}: the times are {unit}, so set head_format={format}, whose pitch has the other sign"
        )
    if e3po:
        time_s = (time_s - time_s[0]) / 1000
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
            looks = directions.from_angles(yaw, -pitch if e3po else pitch, trust_units)
            viewings.append(Viewing(time_s[: len(pitch)], *looks, file, str(viewer)))
    return viewings


def _avtrack360(text: str, file: str, trust_units: bool) -> list[Viewing]:
    root = parse_json(text)
    videos = as_list(member(root, "data", "top level"), "data")
    viewings = []
    for number, video in enumerate(videos, 1):
        records = as_list(member(video, "pitch_yaw_roll_data_hmd", f"video {number}"), f"video {number}")
        unit = f"video {number}, record"
        time_s, yaw_deg, down_deg = (field(records, key, unit) for key in ("sec", "yaw", "pitch"))
        with located(range(1, len(records) + 1), unit):
            name = str(video.get("filename", number))
            looks = directions.from_angles(np.radians(yaw_deg), -np.radians(down_deg), trust_units)
            viewings.append(Viewing(time_s, *looks, file, video=name))
    return viewings


def _nasrabadi(text: str, file: str, trust_units: bool) -> list[Viewing]:
    names = ("time in s", "qx", "qy", "qz", "qw", "vx", "vy", "vz")
    table = plain_table(text, names)
    values = table.numbers({names[column]: column for column in (0, 5, 6, 7)})
    vectors = values[1:].T
    length = np.linalg.norm(vectors, axis=1)
    viewer, _, video = Path(file).stem.rpartition("_")
    with located(table.lines):
        require(
            np.abs(length - 1) < 0.05,
            lambda i: f"(vx, vy, vz) has length {length[i]:g}; expected 1, so check the row and head_format",
        )
        return [Viewing(values[0], *angles(vectors), file, viewer, video if viewer else "")]


def _sabre360(text: str, file: str, trust_units: bool) -> list[Viewing]:
    records = json_records(text)
    time_ms, quaternions = field(records, "time_ms"), field(records, "quaternion", length=4)
    with located(range(1, len(records) + 1), "record"):
        yaw, pitch = directions.from_quaternions(quaternions)
        return [Viewing(time_ms / 1000, yaw + _FORWARD_YAW, pitch, file)]


HEAD_FORMATS: dict[str, Callable[[str, str, bool], list[Viewing]]] = {
    "salient360": _salient360,
    "vidstr": _vidstr,
    "e3po": partial(_vidstr, e3po=True),
    "avtrack360": _avtrack360,
    "nasrabadi": _nasrabadi,
    "sabre360": _sabre360,
}
