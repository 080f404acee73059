"""Generated codebooks, as complex (J, L, K+1) with the common column first."""

import numpy as np

from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio.fading import SECTOR_DEG, steering

NAMES = ("random", "private", "beams")


def generate(
    name: str, n_precoders: int, n_antennas: int, n_users: int, power_range: tuple[float, float], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The codebook and each precoder's power (J,) in W. All names share the powers of one seed."""
    rng = generator(seed, Purpose.CODEBOOK)
    powers = rng.uniform(*power_range, n_precoders)
    # Normalised exponentials are a flat Dirichlet draw, over whichever streams stay active.
    shares = rng.exponential(size=(n_precoders, n_users + 1))
    order, tenth = rng.permutation(n_precoders), n_precoders // 10
    if name == "private":
        shares[:, 0] = 0
    else:
        shares[order[:tenth], 1:] = 0
        shares[order[tenth : 2 * tenth], 0] = 0
    shares /= shares.sum(axis=1, keepdims=True)

    directions = (_beams if name == "beams" else _gaussian)(rng, n_precoders, n_users + 1, n_antennas)
    directions *= (np.sqrt(powers[:, None] * shares) / np.linalg.norm(directions, axis=2))[..., None]
    return directions.swapaxes(1, 2), powers


def _gaussian(rng: np.random.Generator, n_precoders: int, n_streams: int, n_antennas: int) -> np.ndarray:
    return rng.standard_normal((n_precoders, n_streams, 2 * n_antennas)).view(np.complex128)


def _beams(rng: np.random.Generator, n_precoders: int, n_streams: int, n_antennas: int) -> np.ndarray:
    """Beams steered anywhere in the sector. A beam is widened by using only the first few antennas."""
    angles = np.radians(rng.uniform(-SECTOR_DEG, SECTOR_DEG, (n_precoders, n_streams)))
    active = n_antennas // rng.choice([1, 2, 4, 8], (n_precoders, n_streams))
    active[:, 0] = np.minimum(rng.choice([1, 2, 4], n_precoders), n_antennas // 4)
    return steering(angles, n_antennas).conj() * (np.arange(n_antennas) < np.maximum(active, 1)[..., None])
