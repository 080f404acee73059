"""Predicting poses from the known ones."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import read_only
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import fill_normal
from rsma_gym.video.sphere import MOST_ANGLE, clip_pitch, wrap

# The built-in predictors repeat the last step, shrinking it by this factor in each slot.
DAMPING = {"hold": 0.0, "linear": 0.8}
OWN_PREDICTOR = -1.0  # what a kernel gets in place of a damping


class ViewingInfo(NamedTuple):
    """What a user's predictor is told of the viewing. `time_s` is that of the newest known pose, from frame 0."""

    file: str
    viewer: str
    time_s: float
    video: str = ""


Predictor = Callable[[np.ndarray, np.ndarray, ViewingInfo], ArrayLike]
"""Takes the known poses (n, 2), oldest first, the slots ahead (m,) and the viewing. Returns poses (m, 2), or for an
env that can use them, tile probabilities (m, rows, columns)."""


def resolve(predictor: str | Predictor) -> tuple[Predictor | None, float]:
    """The user's callable and `OWN_PREDICTOR`, or for a built-in name None and its damping."""
    if callable(predictor):
        return predictor, OWN_PREDICTOR
    if isinstance(predictor, str) and ":" in predictor:
        return checks.importable("the predictor", predictor), OWN_PREDICTOR
    if not isinstance(predictor, str) or predictor not in DAMPING:
        raise InputError(f"predictor={predictor!r} is not known; give 'hold', 'linear', a callable or 'module:name'")
    return None, DAMPING[predictor]


def ask(
    predictor: Predictor,
    known: np.ndarray,
    lag: int,
    viewing: ViewingInfo,
    out: np.ndarray,
    tiles: tuple[int, ...] | None = None,
) -> np.ndarray | None:
    """As `extrapolate`, by a user's predictor. A pitch past a pole is clipped later, as the built-in ones' is.

    A caller that can use tile probabilities gives `tiles`, its rows and columns. If the predictor answers with them,
    they are returned for the slots that are not known, each slot's scaled to sum to 1.
    """
    out[:] = known[-1]
    ahead = np.arange(max(lag, 1), lag + len(out))
    if not len(ahead):
        return None
    answer = np.asarray(predictor(read_only(known.copy()), ahead, viewing))  # a view's base would hold the future
    if (
        answer.shape == (len(ahead), 2)
        and answer.dtype.kind in "iuf"
        and (np.abs(answer, dtype=float) <= MOST_ANGLE).all()
    ):
        out[-len(answer) :] = answer
        return None
    poses = f"yaw and pitch in radians, finite and within ±{MOST_ANGLE:g}, in shape ({len(ahead)}, 2)"
    if tiles is None:
        refusal = "this env cannot use tile probabilities, so " if answer.ndim == 3 else ""
        raise InputError(f"the predictor returned {_described(answer)}; {refusal}return {poses}")
    if answer.shape == (len(ahead), *tiles) and answer.dtype.kind in "biuf" and (answer >= 0).all():
        totals = answer.sum(axis=(1, 2), keepdims=True, dtype=float)
        if np.isfinite(totals).all() and totals.all():
            return answer / totals
    raise InputError(
        f"the predictor returned {_described(answer)}; return {poses}, or tile probabilities in shape "
        f"{(len(ahead), *tiles)}, finite, not negative and in no slot all zero"
    )


def _described(answer: np.ndarray) -> str:
    return f"{answer.tolist()!r:.80} in shape {answer.shape}"


@kernel
def extrapolate(poses: np.ndarray, first: int, newest: int, lag: int, damping: float, out: np.ndarray) -> None:
    """Write the predictions `lag`, `lag` + 1, … slots past `poses[newest]` to `out` (m, 2)."""
    before = max(newest - 1, first)
    yaw_step, pitch_step = wrap(poses[newest, 0] - poses[before, 0]), poses[newest, 1] - poses[before, 1]
    remainder = math.pow(damping, lag)
    for depth in range(len(out)):
        steps = damping * (1 - remainder) / (1 - damping)
        out[depth, 0], out[depth, 1] = poses[newest, 0] + steps * yaw_step, poses[newest, 1] + steps * pitch_step
        remainder *= damping


@kernel
def disturb(predicted: np.ndarray, lag: int, noise: float, handles: np.ndarray, lane: int) -> None:
    """Add Gaussian noise to the poses that are not known, and bring all into range."""
    if noise > 0:
        draws = np.empty(predicted.size, np.float32)
        fill_normal(handles, lane, draws)
        for depth in range(0 if lag else 1, len(predicted)):
            predicted[depth, 0] += noise * draws[2 * depth]
            predicted[depth, 1] += noise * draws[2 * depth + 1]
    for depth in range(len(predicted)):
        predicted[depth, 0], predicted[depth, 1] = wrap(predicted[depth, 0]), clip_pitch(predicted[depth, 1])
