"""Files that can be read, but cannot be what they claim. Each message says how to confirm the reading."""

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.clocks import typical_step
from rsma_gym.tables.errors import SampleError
from rsma_gym.video.traces.viewing import PITCH_ROUNDING

_LONGEST_HEAD_STEP_S = 5
_SHORTEST_HEAD_STEP_S = 4e-4  # the fastest eye trackers take 2,000 samples a second
_LONGEST_LINK_STEP_S = 120
_ENOUGH_SAMPLES = 10  # fewer may stay small, or keep rising, by chance
_FULL_TURN_RAD = 6.29  # 2π, as a file may round it
_RARE_PITCHES = ((90, 0.2), (135, 0.02))  # degrees from the horizon, and the share of samples that may be beyond them
_CONFIRM_HEAD = "if the reading is right, set head_trust_units=True"
_CONFIRM_LINK = "if the reading is right, set link_trust_units=True"


def require_head_pace(time_s: np.ndarray) -> None:
    """Refuse times that are in another unit than they were read in."""
    step_s = typical_step(time_s)
    if step_s > _LONGEST_HEAD_STEP_S:
        raise InputError(
            f"the median time step is {step_s:g} s; expected at most {_LONGEST_HEAD_STEP_S} s for a head, so the "
            f"times are probably in a smaller unit: map milliseconds as time_ms in head_columns; {_CONFIRM_HEAD}"
        )
    if len(time_s) >= _ENOUGH_SAMPLES and np.diff(time_s).mean() < _SHORTEST_HEAD_STEP_S:
        raise InputError(
            f"{len(time_s):,} samples span only {np.ptp(time_s):g} s; no headset is so fast, so the times are "
            f"probably in a larger unit: map seconds as time_s in head_columns; {_CONFIRM_HEAD}"
        )


def require_link_pace(step_s: float) -> None:
    """Refuse a median step so long that milliseconds were probably read as seconds."""
    if step_s > _LONGEST_LINK_STEP_S:
        raise InputError(
            f"the median time step is {step_s:g} s; expected at most {_LONGEST_LINK_STEP_S} s for a link, so the times "
            'are probably milliseconds: give the units of both columns, as in link_columns={"time_ms": 0, "kbps": 1}'
            f"; {_CONFIRM_LINK}"
        )


def require_degrees(angles: np.ndarray) -> None:
    """Refuse a file's angles (n_columns, n_samples) if they look like radians."""
    largest = np.abs(angles).max()
    if angles.shape[1] >= _ENOUGH_SAMPLES and 0 < largest <= _FULL_TURN_RAD:
        raise InputError(
            f"the angles were read as degrees but stay within ±{largest:.3g}, so they look like radians; "
            f"map them as yaw_rad and pitch_rad in head_columns; {_CONFIRM_HEAD}"
        )


def require_upright(pitch: np.ndarray) -> None:
    """Refuse a pitch, in radians, that is past a pole more often than a head's, or a headset's that is taken off."""
    for most_deg, rare_share in _RARE_PITCHES:
        is_past = np.abs(pitch) > np.radians(most_deg) + PITCH_ROUNDING
        if is_past.mean() > rare_share:
            row = int(is_past.argmax())
            raise SampleError(
                row,
                f"pitch is {np.degrees(pitch[row]):.6g}° ({pitch[row]:.6g} rad), and {is_past.mean():.0%} of the "
                f"samples are past ±{most_deg}° from the horizon; a head's seldom are, so check its unit and that it "
                f"is not swapped with yaw; {_CONFIRM_HEAD}",
            )


def require_bytes_per_interval(size: np.ndarray) -> None:
    """Refuse a counter of all the bytes so far."""
    steps = np.diff(size)
    if len(size) >= 2 * _ENOUGH_SAMPLES and (steps >= 0).all() and (steps > 0).mean() > 0.5:
        raise InputError(
            "bytes never falls from one row to the next, so it looks like a running total; "
            f"give the bytes of each interval; {_CONFIRM_LINK}"
        )
