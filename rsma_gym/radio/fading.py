"""Generated channels: Rayleigh and clustered fading, with a line of sight and memory on request."""

import math

import numpy as np

from rsma_gym.core.simulator import ENDLESS
from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.numerics.randomness import Purpose, Streams, fill_normal, generator
from rsma_gym.numerics.threads import one_thread
from rsma_gym.radio.rates import planes

NAMES = ("rayleigh", "clustered")
SECTOR_DEG = 60.0


def steering(angles: np.ndarray, n_antennas: int) -> np.ndarray:
    """The response (..., L) of a half-wavelength linear array to plane waves from `angles`, in radians."""
    return np.exp(1j * np.pi * np.sin(angles)[..., None] * np.arange(n_antennas))


def cluster_covariance(angle: float, spread: float, n_antennas: int) -> np.ndarray:
    """E[h hᴴ] (L, L) for scatterers at a Gaussian angle, in radians."""
    # The grid is fine enough for the phase across the whole array to turn by under a radian per point.
    offsets = np.linspace(-6, 6, 101 + int(12 * np.pi * spread * n_antennas))
    density = np.exp(-(offsets**2) / 2)
    by_lag = density @ steering(angle + spread * offsets, n_antennas) / density.sum()
    lags = np.subtract.outer(np.arange(n_antennas), np.arange(n_antennas))
    return np.where(lags >= 0, by_lag[abs(lags)], by_lag[abs(lags)].conj())


class Fading:
    """h = line of sight + Σᵣ zᵣ·modeᵣ, where z is white and first-order Gauss–Markov over slots.

    Every antenna has unit mean gain. Channels are planes (K, 2, L), divided by the noise amplitude.
    """

    dtype = np.float32
    length = ENDLESS
    mean_gain = 1.0

    def __init__(
        self,
        n_users: int,
        n_antennas: int,
        *,
        spread_deg: float | None = None,
        rician_k: float = 0.0,
        correlation: float = 0.0,
        noise_power: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.shape = (n_users, 2, n_antennas)
        self._correlation = correlation
        self._noise_power = noise_power
        angles = np.radians(generator(seed, Purpose.USERS).uniform(-SECTOR_DEG, SECTOR_DEG, n_users))
        scattered = 1 / (1 + rician_k) / noise_power
        self._direct = planes(math.sqrt(rician_k * scattered) * steering(angles, n_antennas), np.float32)
        self._scale = math.sqrt(scattered / 2)
        self._modes = np.empty((n_users, 0, 2, n_antennas), np.float32)  # none: the antennas themselves
        if spread_deg is not None:
            spread = math.radians(spread_deg)
            with one_thread():
                values, vectors = np.linalg.eigh([cluster_covariance(angle, spread, n_antennas) for angle in angles])
            rank = (values > 1e-7 * n_antennas).sum(axis=1).max()
            modes = vectors[..., -rank:] * np.sqrt(values[:, None, -rank:].clip(0))
            self._modes = planes(modes.swapaxes(1, 2), np.float32)

    def new_state(self, n_lanes: int) -> np.ndarray:
        n_users, rank, _, n_antennas = self._modes.shape
        return np.zeros((n_lanes, n_users * 2 * (rank or n_antennas)), np.float32)

    def start(self, streams: Streams, lanes: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
        _fade(streams.handles, lanes, 0.0, self._scale, self._direct, self._modes, state, out)

    def advance(self, streams: Streams, lanes: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
        _fade(streams.handles, lanes, self._correlation, self._scale, self._direct, self._modes, state, out)

    def sample(self, n: int, seed: int) -> np.ndarray:
        """Independent channels (n, K, L) from the stationary distribution."""
        streams = Streams(1, Purpose.CHANNEL_SAMPLES)
        streams.seed([0], [seed])
        out = np.empty((n, *self.shape), np.float32)
        handles = streams.handles.repeat(n, axis=0)
        _fade(handles, np.arange(n), 0.0, self._scale, self._direct, self._modes, self.new_state(n), out)
        return (out[:, :, 0] + 1j * out[:, :, 1]) * math.sqrt(self._noise_power)


@fast_kernel
def _fade(
    handles: np.ndarray,
    lanes: np.ndarray,
    correlation: float,
    scale: float,
    direct: np.ndarray,
    modes: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    n_users, rank, _, n_antennas = modes.shape
    kept, renewed = np.float32(correlation), np.float32(scale * math.sqrt(1 - correlation**2))
    noise = np.empty(state.shape[1], np.float32)
    flat_direct = direct.reshape(-1)
    flat_out = out.reshape(len(out), -1)
    for lane in lanes:
        fill_normal(handles, lane, noise)
        if correlation > 0:
            for i in range(noise.size):
                state[lane, i] = kept * state[lane, i] + renewed * noise[i]
        else:
            for i in range(noise.size):
                state[lane, i] = renewed * noise[i]
        for i in range(flat_direct.size):
            flat_out[lane, i] = flat_direct[i] + (state[lane, i] if rank == 0 else np.float32(0))
        for user in range(n_users):
            for mode in range(rank):
                x, y = state[lane, 2 * (user * rank + mode)], state[lane, 2 * (user * rank + mode) + 1]
                for i in range(n_antennas):
                    out[lane, user, 0, i] += x * modes[user, mode, 0, i] - y * modes[user, mode, 1, i]
                for i in range(n_antennas):
                    out[lane, user, 1, i] += x * modes[user, mode, 1, i] + y * modes[user, mode, 0, i]
