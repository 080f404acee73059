"""A user's paths, and the channel that they add up to.

Path 0 is the direct one, and path n goes by way of element n. Users see paths as complex (K, 1 + N, L). Kernels hold
them as *planes*, real (K, 2, L, 1 + N), so that every sum over the elements vectorises.
"""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rsma_gym.core import InputError
from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.surface.elements import Elements, fill_coefficients


def cascade(direct: ArrayLike, to_surface: ArrayLike, from_surface: ArrayLike) -> np.ndarray:
    """The paths (..., K, 1 + N, L) of direct links (..., K, L) and of the two hops (..., N, L) and (..., K, N).

    Under the coefficients θ they add up to `direct + (from_surface * θ) @ to_surface`. The leading axes broadcast.
    """
    rows, first, second = (np.asarray(link, complex) for link in (direct, to_surface, from_surface))
    if min(rows.ndim, first.ndim, second.ndim) < 2 or (
        (*second.shape[-2:], first.shape[-1]) != (rows.shape[-2], first.shape[-2], rows.shape[-1])
    ):
        raise InputError(
            f"direct {rows.shape}, to_surface {first.shape} and from_surface {second.shape} do not fit; "
            "give (..., users, antennas), (..., elements, antennas) and (..., users, elements)"
        )
    batch = np.broadcast_shapes(rows.shape[:-2], first.shape[:-2], second.shape[:-2])
    paths = np.empty((*batch, rows.shape[-2], 1 + first.shape[-2], rows.shape[-1]), complex)
    paths[..., 0, :], paths[..., 1:, :] = rows, second[..., None] * first[..., None, :, :]
    return paths


def as_complex(parts: np.ndarray) -> np.ndarray:
    """Real (..., 2), as an observation holds them, as complex (...) in double precision."""
    return np.array(parts, float, order="C").view(complex)[..., 0]


def to_planes(paths: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Complex paths (..., 1 + N, L) as planes (..., 2, L, 1 + N)."""
    planes = np.empty((*paths.shape[:-2], 2, paths.shape[-1], paths.shape[-2]), dtype)
    planes[..., 0, :, :], planes[..., 1, :, :] = paths.real.mT, paths.imag.mT
    return planes


def to_paths(planes: np.ndarray) -> np.ndarray:
    """The reverse of `to_planes`, in double precision."""
    paths = np.empty((*planes.shape[:-3], planes.shape[-1], planes.shape[-2]), complex)
    paths.real, paths.imag = planes[..., 0, :, :].mT, planes[..., 1, :, :].mT
    return paths


def channels_under(planes: np.ndarray, sides: np.ndarray, elements: Elements, settings: np.ndarray) -> np.ndarray:
    """The complex channels (B, J, K, L) of the paths of B problems, under J settings (B, J, rows, N) each."""
    _, n_users, _, n_antennas, _ = planes.shape
    channels = np.empty((*settings.shape[:2], n_users, n_antennas), complex)
    _fill_channels(planes, sides, elements, np.array(settings, float, order="C"), channels)
    return channels


@fast_kernel
def _fill_channels(
    planes: np.ndarray, sides: np.ndarray, elements: Elements, settings: np.ndarray, channels: np.ndarray
) -> None:
    n_problems, n_settings, n_users, n_antennas = channels.shape
    coefficients = np.empty((2 if elements.transmits else 1, 2, planes.shape[-1]))
    parts = np.empty((n_users, 2, n_antennas))
    for problem in range(n_problems):
        for row in range(n_settings):
            fill_coefficients(settings[problem, row], elements.n_levels, elements.min_amplitude, coefficients)
            combine(planes[problem], sides, coefficients, parts)
            for user in range(n_users):
                for antenna in range(n_antennas):
                    channels[problem, row, user, antenna] = complex(parts[user, 0, antenna], parts[user, 1, antenna])


@fast_kernel
def combine(planes: np.ndarray, sides: np.ndarray, coefficients: np.ndarray, channels: np.ndarray) -> None:
    """Write the channels (K, 2, L) that paths (K, 2, L, 1 + N) add up to under the coefficients of one setting.

    `sides` (K,) is 0 for a user in front of the surface, and 1 for one behind it.
    """
    n_users, _, n_antennas, n_paths = planes.shape
    for user in range(n_users):
        side = np.uint64(sides[user])
        for antenna in range(n_antennas):
            real = imag = 0.0
            for n in range(n_paths):
                u, v = planes[user, 0, antenna, n], planes[user, 1, antenna, n]
                x, y = coefficients[side, 0, n], coefficients[side, 1, n]
                real += u * x - v * y
                imag += u * y + v * x
            channels[user, 0, antenna], channels[user, 1, antenna] = real, imag


@fast_kernel
def correlate(planes: np.ndarray, sides: np.ndarray, pulls: np.ndarray, out: np.ndarray) -> None:
    """The adjoint of `combine`: turn a gradient `pulls` by the channels into the gradient `out` by the coefficients."""
    n_users, _, n_antennas, n_paths = planes.shape
    flat = out.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0.0
    for user in range(n_users):
        reals, imags = out[sides[user], 0], out[sides[user], 1]
        for antenna in range(n_antennas):
            x, y = pulls[user, 0, antenna], pulls[user, 1, antenna]
            if x == 0 and y == 0:
                continue
            for n in range(n_paths):
                u, v = planes[user, 0, antenna, n], planes[user, 1, antenna, n]
                reals[n] += u * x + v * y
                imags[n] += u * y - v * x
