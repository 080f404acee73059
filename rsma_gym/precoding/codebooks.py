"""Codebooks, as complex (J, L, K+1) with the common column first."""

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio import geometry
from rsma_gym.radio.geometry import Shape

_PRIVATE_WIDENINGS = (1, 2, 4, 8)  # a private beam uses the array's side over one of these
_COMMON_SIDES = (1, 2, 4)  # a common beam uses this many antennas along a side, and at most a quarter of it


def generate(
    name: str,
    n_precoders: int,
    shape: Shape,
    n_users: int,
    *,
    power_range: tuple[float, float],
    common_stream: bool,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The codebook and each precoder's power (J,) in W. All names share the powers of one seed."""
    rng = generator(seed, Purpose.CODEBOOK)
    powers = rng.uniform(*power_range, n_precoders)
    # Normalised exponentials are a flat Dirichlet draw, over whichever streams stay active.
    shares = rng.exponential(size=(n_precoders, n_users + 1))
    order, tenth = rng.permutation(n_precoders), n_precoders // 10
    if name != "private":
        shares[order[:tenth], 1:] = 0 if common_stream else 1
        shares[order[tenth : 2 * tenth], 0] = 0
    if name == "private" or not common_stream:
        shares[:, 0] = 0
    shares /= shares.sum(axis=1, keepdims=True)

    directions = {"beams": _beams, "dft": _dft}.get(name, _gaussian)(rng, (n_precoders, n_users + 1), shape)
    directions = np.ascontiguousarray(directions)
    _scale(directions.view(float), np.sqrt(powers[:, None] * shares))
    return directions.swapaxes(1, 2), powers


def powers_of(codebook: np.ndarray) -> np.ndarray:
    """Each precoder's power (J,)."""
    return (abs(codebook) ** 2).sum(axis=(1, 2))


def without_common_stream(codebook: np.ndarray) -> np.ndarray:
    """The precoders that have a private column, with the common power moved to those columns in proportion."""
    kept = codebook[codebook[:, :, 1:].any(axis=(1, 2))]
    if not len(kept):
        raise InputError("common_stream=False leaves nothing of this codebook, which has only common columns")
    private = kept * np.sqrt(powers_of(kept) / powers_of(kept[:, :, 1:]))[:, None, None]
    private[:, :, 0] = 0
    return private


@fast_kernel
def _scale(vectors: np.ndarray, lengths: np.ndarray) -> None:
    """Scale the real `vectors` (J, K+1, n) to their `lengths` (J, K+1)."""
    for precoder in range(vectors.shape[0]):
        for stream in range(vectors.shape[1]):
            squares = 0.0
            for i in range(vectors.shape[2]):
                squares += vectors[precoder, stream, i] ** 2
            factor = lengths[precoder, stream] / np.sqrt(squares)
            for i in range(vectors.shape[2]):
                vectors[precoder, stream, i] *= factor


def _gaussian(rng: np.random.Generator, size: tuple[int, int], shape: Shape) -> np.ndarray:
    directions = np.empty((*size, shape[0] * shape[1]), complex)
    _draw_normals(rng, directions.reshape(-1).view(float))
    return directions


@kernel
def _draw_normals(rng: np.random.Generator, out: np.ndarray) -> None:
    """Fill `out` with the numbers that NumPy's `standard_normal` gives, in a third of its time."""
    for i in range(out.size):
        out[i] = rng.standard_normal()


def _dft(rng: np.random.Generator, size: tuple[int, int], shape: Shape) -> np.ndarray:
    return geometry.dft_beams(shape, rng.integers(np.prod(geometry.dft_grid(shape)), size=size))


def _beams(rng: np.random.Generator, size: tuple[int, int], shape: Shape) -> np.ndarray:
    """Beams steered anywhere in the sector. A beam is widened by using only the first few rows and columns."""
    azimuths = geometry.draw_azimuths(rng, size)
    widenings, common_sides = rng.choice(_PRIVATE_WIDENINGS, size), rng.choice(_COMMON_SIDES, size[0])
    beams = geometry.steering(azimuths, geometry.draw_elevations(rng, size, shape), shape).conj()
    for side, places in zip(shape, np.divmod(np.arange(shape[0] * shape[1]), shape[1]), strict=True):
        active = side // widenings
        active[:, 0] = np.minimum(common_sides, side // 4)
        beams *= places < np.maximum(active, 1)[..., None]
    return beams
