"""One person's head movement during one video."""

from dataclasses import dataclass

import numpy as np

from rsma_gym.tables.clocks import rows_in_order
from rsma_gym.tables.errors import among, require
from rsma_gym.tables.samples import TimeSeries, checked_series, require_span, whole_slots

PITCH_ROUNDING = 5e-4  # π/2 printed as 1.571 is still the pole
_MAX_SPREAD_DEG = 30
_SEPARATE_VIEWERS = "give each viewing its own file or, in a csv table, its own label in a viewer column"


@dataclass(frozen=True, eq=False)
class Viewing(TimeSeries):
    """Where a head pointed over time.

    The constructor checks and copies its arrays, wraps yaw, leaves out a few samples whose time is out of order, and
    averages on the sphere those that share a time.

    Attributes:
        time_s: (n,) float64, strictly increasing, from any origin.
        yaw: (n,) float64, radians in [−π, π), growing to the right.
        pitch: (n,) float64, radians in [−π/2, π/2], growing upward.
        file: The file it was read from, if any.
        viewer: Who watched. Viewings with the same label are of the same person, also across videos.
        video: What was watched.
    """

    time_s: np.ndarray
    yaw: np.ndarray
    pitch: np.ndarray
    file: str = ""
    viewer: str = ""
    video: str = ""

    def __post_init__(self) -> None:
        time_s, yaw, pitch = checked_series(time_s=self.time_s, yaw=self.yaw, pitch=self.pitch)
        require(
            np.abs(pitch) <= np.pi / 2 + PITCH_ROUNDING,
            lambda i: (
                f"pitch is {np.degrees(pitch[i]):.6g}° ({pitch[i]:.6g} rad); expected −90° to 90° from the "
                "horizon, so check its unit and that it is not swapped with yaw"
            ),
        )
        rows = rows_in_order(time_s, _SEPARATE_VIEWERS)
        time_s, yaw, pitch = time_s[rows], yaw[rows], pitch[rows]
        with among(rows):
            require_span(time_s - time_s[0])
            time_s, group = np.unique(time_s, return_inverse=True)
            if len(time_s) < len(group):
                yaw, pitch = _mean_angles(yaw, pitch, group)
        vars(self).update(file=str(self.file), viewer=str(self.viewer), video=str(self.video))
        self._freeze(time_s=time_s, yaw=_wrap(yaw), pitch=np.clip(pitch, -np.pi / 2, np.pi / 2))

    def named(self, *, viewer: str | None = None, video: str | None = None) -> "Viewing":
        """The same samples, which are not copied, under another viewer or video."""
        twin = object.__new__(Viewing)
        vars(twin).update(vars(self))
        vars(twin).update({key: str(name) for key, name in (("viewer", viewer), ("video", video)) if name is not None})
        return twin

    def resample(self, slot_s: float) -> np.ndarray:
        """The pose every `slot_s` from the first sample to the last, moving along great circles.

        Returns (n_frames, 2) float64: yaw and pitch in radians.
        """
        elapsed_s = self.time_s - self.time_s[0]
        frame_s = np.arange(whole_slots(elapsed_s[-1], slot_s) + 1) * float(slot_s)
        position = np.interp(frame_s, elapsed_s, np.arange(len(elapsed_s)))
        before = position.astype(np.intp)
        after = np.minimum(before + 1, len(elapsed_s) - 1)
        start = _directions(self.yaw[before], self.pitch[before])
        end = _directions(self.yaw[after], self.pitch[after])

        # Crossing twice keeps the heading square to the start even when the end is opposite it.
        heading = np.cross(np.cross(start, end), start)
        sine = np.linalg.norm(heading, axis=1, keepdims=True)
        arc = np.arctan2(sine, np.sum(start * end, axis=1, keepdims=True))
        turned = arc * (position - before)[:, None]
        heading /= np.where(sine > 0, sine, 1)
        yaw, pitch = angles(start * np.cos(turned) + heading * np.sin(turned))
        return np.column_stack([_wrap(yaw), pitch])


def angles(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Yaw and pitch of (n, 3) vectors of any length, with x to the right, y up and z ahead."""
    x, y, z = directions.T
    return np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))


def _directions(yaw: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)])


def _wrap(yaw: np.ndarray) -> np.ndarray:
    # Values in range are left alone, so that wrapping twice changes no bit.
    wrapped = np.where(np.abs(yaw) <= np.pi, yaw, (yaw + np.pi) % (2 * np.pi) - np.pi)
    return np.where(wrapped < np.pi, wrapped, -np.pi)


def _mean_angles(yaw: np.ndarray, pitch: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    directions = _directions(yaw, pitch)
    sums = np.column_stack([np.bincount(group, axis) for axis in directions.T])
    # Averaging interleaved viewers would invent a viewer who looks where nobody did.
    least = np.cos(np.radians(_MAX_SPREAD_DEG)) * np.linalg.norm(sums, axis=1)[group]
    require(
        np.sum(directions * sums[group], axis=1) > least,
        lambda i: (
            f"samples that share this time point over {_MAX_SPREAD_DEG}° from their mean; expected one head, "
            f"so {_SEPARATE_VIEWERS}"
        ),
    )
    return angles(sums)
