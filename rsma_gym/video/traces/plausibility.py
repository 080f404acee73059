"""Files that can be read, but cannot be what they claim. Arrays given in Python are not checked here."""

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.samples import typical_step

_LONGEST_HEAD_STEP_S = 5
_SHORTEST_HEAD_STEP_S = 4e-4  # the fastest eye trackers take 2,000 samples a second
_LONGEST_LINK_STEP_S = 120
_ENOUGH_SAMPLES = 10  # fewer may stay small, or keep rising, by chance
_FULL_TURN_RAD = 6.29  # 2π, as a file may round it


def require_head_pace(time_s: np.ndarray) -> None:
    """Refuse times that are in another unit than they were read in."""
    step_s = typical_step(time_s)
    if step_s > _LONGEST_HEAD_STEP_S:
        raise InputError(
            f"the median time step is {step_s:g} s; expected at most {_LONGEST_HEAD_STEP_S} s for a head, so the "
            "times are probably in a smaller unit: map milliseconds as time_ms in head_columns"
        )
    if len(time_s) >= _ENOUGH_SAMPLES and np.diff(time_s).mean() < _SHORTEST_HEAD_STEP_S:
        raise InputError(
            f"{len(time_s):,} samples span only {np.ptp(time_s):g} s; no headset is so fast, so the times are "
            "probably in a larger unit: map seconds as time_s in head_columns"
        )


def require_link_pace(duration_s: np.ndarray) -> None:
    """Refuse intervals so long that milliseconds were probably read as seconds."""
    step_s = np.median(duration_s)
    if step_s > _LONGEST_LINK_STEP_S:
        raise InputError(
            f"the median time step is {step_s:g} s; expected at most {_LONGEST_LINK_STEP_S} s for a link, so the times "
            'are probably milliseconds: give the units of both columns, as in link_columns={"time_ms": 0, "kbps": 1}'
        )


def require_degrees(angles: np.ndarray) -> None:
    """Refuse a file's angles (n_columns, n_samples) if they look like radians."""
    largest = np.abs(angles).max()
    if angles.shape[1] >= _ENOUGH_SAMPLES and 0 < largest <= _FULL_TURN_RAD:
        raise InputError(
            f"the angles were read as degrees but stay within ±{largest:.3g}, so they look like radians; "
            "map them as yaw_rad and pitch_rad in head_columns"
        )


def require_bytes_per_interval(size: np.ndarray) -> None:
    """Refuse a counter of all the bytes so far."""
    steps = np.diff(size)
    if len(size) >= 2 * _ENOUGH_SAMPLES and (steps >= 0).all() and (steps > 0).mean() > 0.5:
        raise InputError(
            "bytes never falls from one row to the next, so it looks like a running total; "
            "give the bytes of each interval"
        )
