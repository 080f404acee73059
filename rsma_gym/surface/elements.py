"""What a surface's elements do with the setting that they are given.

A *setting* is real (rows, N), in the units of an action. A surface that only reflects has one row, each phase over π.
One that also transmits has three: the reflected phases, the transmitted phases, and 2s − 1 for the share s of the
power that each element reflects.

A setting gives *coefficients* for each side of the surface, the front first. A side has 1 + N of them: 1 for the
direct path, and then each element's θ. Kernels hold them as real (sides, 2, 1 + N), with the real parts first.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.core import checks
from rsma_gym.numerics.kernels import fast_kernel, formula
from rsma_gym.radio.tensors import Array, as_tensors, maximum
from rsma_gym.surface.angles import cosine_and_sine

SURFACES = ("reflect", "star")
FRONT, BACK, SHARES = range(3)
"""The rows of a setting."""
_MOST_BITS = 8
_TINY = 1e-30  # a root has no finite slope at 0


class Elements(NamedTuple):
    """The hardware of a surface, as kernels take it."""

    n_levels: int
    """How many phases an element can take, or 0 for any."""
    min_amplitude: float
    """β, the amplitude at the phase where an element loses most."""
    transmits: bool

    @property
    def n_rows(self) -> int:
        """The rows of a setting."""
        return SHARES + 1 if self.transmits else 1

    @property
    def n_sides(self) -> int:
        """The sides on which there can be users."""
        return 2 if self.transmits else 1

    def as_played(self, settings: Array) -> Array:
        """Settings (..., rows, N) with their phases rounded to the levels, if there are any."""
        if not self.n_levels:
            return settings
        xp, (settings,) = as_tensors(settings)
        phases = xp.round(settings[..., : self.n_sides, :] * (self.n_levels / 2)) * (2 / self.n_levels)
        return xp.concat([phases, settings[..., self.n_sides :, :]], axis=-2)

    def phases_of(self, settings: np.ndarray) -> np.ndarray:
        """Settings (..., rows, N) as users give them: radians (..., N), or (..., 3, N) with the shares s last."""
        if not self.transmits:
            return np.pi * settings[..., FRONT, :]
        return np.concatenate([np.pi * settings[..., :SHARES, :], (1 + settings[..., SHARES:, :]) / 2], axis=-2)


def build_elements(surface: str, phase_bits: int | None, min_amplitude: float) -> Elements:
    """The hardware that the arguments describe."""
    transmits = checks.choice("surface", surface, SURFACES) == "star"
    n_levels = 0 if phase_bits is None else 2 ** checks.integer("phase_bits", phase_bits, 1, _MOST_BITS)
    return Elements(n_levels, checks.number("min_amplitude", min_amplitude, 0, 1), transmits)


@formula
def amplitude(sine: Array, min_amplitude: float) -> Array:
    """The amplitude with which an element passes on a wave, at a phase that has this sine."""
    height = maximum((sine + 1) / 2, _TINY)
    return min_amplitude + (1 - min_amplitude) * height * height**0.5


@formula
def amplitude_slope(sine: float, min_amplitude: float) -> float:
    """The derivative of `amplitude` by the sine."""
    return (1 - min_amplitude) * 0.75 * math.sqrt(max((sine + 1) / 2, _TINY))


@fast_kernel
def nearest_level(phase: float, n_levels: int) -> float:
    """The phase that an element with `n_levels` takes when it is asked for this one."""
    return float(np.rint(phase * (n_levels / 2)) * (2 / n_levels)) if n_levels else phase


@fast_kernel
def side_amplitude(split: float, side: int) -> float:
    """√s in front and √(1 − s) behind, where `split` is 2s − 1."""
    share = (1 + split) / 2 if side == FRONT else (1 - split) / 2
    return math.sqrt(min(max(share, 0.0), 1.0))


@fast_kernel
def fill_coefficients(setting: np.ndarray, n_levels: int, min_amplitude: float, out: np.ndarray) -> None:
    """Write the coefficients of one setting to `out`."""
    n_sides = len(out)
    for side in range(n_sides):
        out[side, 0, 0], out[side, 1, 0] = 1.0, 0.0
        phases, reals, imags = setting[side], out[side, 0, 1:], out[side, 1, 1:]
        for n in range(len(phases)):
            reals[n], imags[n] = cosine_and_sine(nearest_level(phases[n], n_levels))
        if min_amplitude < 1:
            for n in range(len(phases)):
                size = amplitude(imags[n], min_amplitude)
                reals[n], imags[n] = size * reals[n], size * imags[n]
        if n_sides > 1:
            for n in range(len(phases)):
                size = side_amplitude(setting[SHARES, n], side)
                reals[n], imags[n] = size * reals[n], size * imags[n]


def coefficients(elements: Elements, settings: Array) -> Array:
    """The complex coefficients (..., sides, 1 + N) of settings (..., rows, N). Tensors give a tensor."""
    xp, (settings,) = as_tensors(settings)
    thetas = xp.exp(1j * math.pi * elements.as_played(settings)[..., : elements.n_sides, :])
    if elements.min_amplitude < 1:
        thetas = thetas * amplitude(thetas.imag, elements.min_amplitude)
    if elements.transmits:
        splits = xp.clip(settings[..., SHARES, :], -1, 1)
        thetas = thetas * maximum(xp.stack([1 + splits, 1 - splits], axis=-2) / 2, _TINY) ** 0.5
    _, (thetas, ones) = as_tensors(thetas, np.ones((*thetas.shape[:-1], 1)), complex_valued=True)
    return xp.concat([ones, thetas], axis=-1)


def random_settings(rng: np.random.Generator, elements: Elements, count: int, n_elements: int) -> np.ndarray:
    """Settings (count, rows, N) with uniform phases, in which each element reflects half of the power."""
    settings = np.zeros((count, elements.n_rows, n_elements))
    settings[:, : elements.n_sides] = rng.uniform(-1, 1, (count, elements.n_sides, n_elements))
    return settings
