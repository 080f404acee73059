"""Head movement in a table of any layout, through `head_columns`."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.clocks import in_each_unit
from rsma_gym.tables.columns import Columns, Keys, MappedTable
from rsma_gym.tables.errors import SampleError, among, excerpt, located, require
from rsma_gym.video.traces import plausibility
from rsma_gym.video.traces.heads import directions
from rsma_gym.video.traces.viewing import Viewing

# Each key's factor to seconds, or to radians rightward and upward.
_SECONDS = {key: 1 / count for key, count in in_each_unit("time").items()}
_YAW = {"yaw_deg": np.pi / 180, "yaw_rad": 1.0, "yaw_left_deg": -np.pi / 180, "yaw_left_rad": -1.0}
_PITCH = {"pitch_deg": np.pi / 180, "pitch_rad": 1.0, "pitch_down_deg": -np.pi / 180, "pitch_down_rad": -1.0}
_QUATERNION = ("qx", "qy", "qz", "qw")
_QUATERNION_ROUNDING = 0.1

_CLOCKS = (tuple(_SECONDS), ("frame",))
# Beside angles or a quaternion, x and y are more likely the head's position in the room.
_DIRECTIONS = ((tuple(_YAW), tuple(_PITCH)), tuple((key,) for key in _QUATERNION), (("x",), ("y",)))

HEAD_KEYS = Keys(
    "head_columns",
    layouts=tuple((clock, *direction) for direction, clock in itertools.product(_DIRECTIONS, _CLOCKS)),
    labels=("viewer", "video"),
    example='{"time_ms": "t", "yaw_deg": "yaw"}',
    instead_of_a_sign="map it without one as yaw_left_deg, yaw_left_rad, pitch_down_deg or pitch_down_rad",
)


@dataclass(frozen=True)
class HeadOptions:
    """What the user says of a table."""

    columns: Columns
    frame_rate: float | None
    axes: directions.Axes | None
    trust_units: bool


def read_head_table(text: str, file: str, options: HeadOptions) -> list[Viewing]:
    """A viewing for each pair of `viewer` and `video` labels, or one if the table has neither."""
    if options.frame_rate and any(key in _SECONDS for key, _ in options.columns):
        raise InputError("head_frame_rate has no effect where head_columns gives times; leave one of them out")
    if options.axes and any(key in (*_YAW, *_PITCH, "x", "y") for key, _ in options.columns):
        raise InputError("head_axes has no effect where head_columns gives no quaternion; leave one of them out")
    needed = [key for key, given in (("frame", options.frame_rate), ("qw", options.axes)) if given]
    table = HEAD_KEYS.read(text, options.columns, needed)
    time_s = _times(table.numbers, options.frame_rate)
    viewings = []
    with located(table.lines, table.unit):
        yaw, pitch = _angles(table.numbers, options)
        for labels, rows in _rows_by_labels(table).items():
            with among(np.array(rows)):
                named = dict(zip(table.labels, labels, strict=True))
                viewings.append(Viewing(time_s[rows], yaw[rows], pitch[rows], file, **named))
    return viewings


def _times(numbers: dict[str, np.ndarray], frame_rate: float | None) -> np.ndarray:
    if "frame" not in numbers:
        return _scaled(numbers, _SECONDS)
    if frame_rate is None:
        raise InputError("the table has frame numbers in place of times; give head_frame_rate, in frames per second")
    return numbers["frame"] / frame_rate


def _angles(numbers: dict[str, np.ndarray], options: HeadOptions) -> tuple[np.ndarray, np.ndarray]:
    if "x" in numbers:
        return directions.from_fractions(numbers["x"], numbers["y"], ("x", "y"))
    if "qw" in numbers:
        if options.axes is None:
            raise InputError(
                "the table has a quaternion, and nothing in it says where x, y and z point; give head_axes, which is "
                "right,up,forward for Unity, right,up,back for OpenXR and forward,left,up for ROS"
            )
        quaternions = np.column_stack([numbers[key] for key in _QUATERNION])
        length = np.linalg.norm(quaternions, axis=1)
        require(
            np.abs(length - 1) <= _QUATERNION_ROUNDING,
            lambda i: f"(qx, qy, qz, qw) has length {length[i]:g}; expected 1, so check the row and head_columns",
        )
        return directions.from_quaternions(directions.in_our_axes(quaternions, options.axes))
    # A pitch alone may well stay within a few degrees.
    if not options.trust_units and ("yaw_deg" in numbers or "yaw_left_deg" in numbers):
        plausibility.require_degrees(np.array([values for key, values in numbers.items() if key.endswith("_deg")]))
    return directions.from_angles(_scaled(numbers, _YAW), _scaled(numbers, _PITCH), options.trust_units)


def _scaled(numbers: dict[str, np.ndarray], factors: dict[str, float]) -> np.ndarray:
    """The one column whose key is among `factors`, times its factor."""
    (key,) = numbers.keys() & factors.keys()
    return numbers[key] * factors[key]


def _rows_by_labels(table: MappedTable) -> dict[tuple[str, ...], list[int]]:
    if not table.labels:
        return {(): list(range(len(table.lines)))}
    for key, labels in table.labels.items():
        if "" in labels:
            raise SampleError(labels.index(""), f"{key} is empty; expected a label on every row")
    rows_of = defaultdict(list)
    for row, both in enumerate(zip(*table.labels.values(), strict=True)):
        rows_of[both].append(row)
    for both, rows in rows_of.items():
        if len(rows) == 1:
            whose = " and ".join(f"{key} {excerpt(label)}" for key, label in zip(table.labels, both, strict=True))
            raise SampleError(
                rows[0],
                f"this is the only row of {whose}; expected two or more, so correct the label or remove the row",
            )
    return rows_of
