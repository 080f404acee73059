"""Rayleigh and clustered fading, with a line of sight and memory on request."""

import math

import numpy as np

from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.numerics.randomness import Purpose, Streams, box_muller, fill_bits, generator
from rsma_gym.numerics.threads import one_thread
from rsma_gym.radio import geometry
from rsma_gym.radio.channels.base import Cell, Channel, Playback, from_planes
from rsma_gym.radio.forecast.covariance import Covariance
from rsma_gym.radio.forecast.kalman import FadingLaw
from rsma_gym.radio.rates import planes

_WEAKEST_MODE = 1e-7  # of a user's power; weaker modes are lost in single precision


class Fading(Channel):
    """h = line of sight + Σᵣ zᵣ·modeᵣ, where z is white, and z(t) = ρ·z(t − 1) + √(1 − ρ²)·new over the slots.

    Every antenna has unit mean gain. Without `spread_deg` the modes are the antennas themselves.
    """

    def __init__(
        self, cell: Cell, *, spread_deg: float | None = None, rician_k: float = 0.0, slot_correlation: float = 0.0
    ) -> None:
        super().__init__(cell)
        self.spread_deg, self.rician_k, self.slot_correlation = spread_deg, rician_k, slot_correlation
        self.redraws_users = cell.new_users and (spread_deg is not None or rician_k > 0)
        self.has_distribution = not self.redraws_users
        self._shape = cell.array_shape or (1, cell.n_antennas)
        self._scattered = 1 / (1 + rician_k) / cell.noise_power
        self.scale = math.sqrt(self._scattered / 2)
        self.direct, self.modes = self.draw_users(generator(cell.seed, Purpose.USERS))

    def draw_users(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """`toward` users at random places in the sector."""
        azimuths = geometry.draw_azimuths(rng, self.n_users)
        return self.toward(azimuths, geometry.draw_elevations(rng, self.n_users, self._shape))

    def toward(self, azimuths: np.ndarray, elevations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The line of sight (K, 2, L) and the modes (K, rank, 2, L) of users in these directions."""
        shape = self._shape
        direct = math.sqrt(self.rician_k * self._scattered) * geometry.steering(azimuths, elevations, shape)
        modes = np.empty((self.n_users, 0, self.n_antennas))
        if self.spread_deg is not None:
            spread, users = math.radians(self.spread_deg), zip(azimuths, elevations, strict=True)
            with one_thread():
                values, vectors = np.linalg.eigh([geometry.cluster_covariance(*user, spread, shape) for user in users])
            # Users who are drawn anew keep all modes, so that every lane has as many.
            rank = ((values > _WEAKEST_MODE * self.n_antennas) | self.redraws_users).sum(axis=1).max()
            modes = (vectors[..., -rank:] * np.sqrt(values[:, None, -rank:].clip(0))).swapaxes(1, 2)
        return planes(direct, np.float32), planes(modes, np.float32)

    def play(self, n_lanes: int, purpose: Purpose = Purpose.CHANNEL) -> "FadingPlayback":
        return FadingPlayback(self, n_lanes, purpose)

    def correlation(self, delay: int) -> float:
        return (self.rician_k + self.slot_correlation**delay) / (self.rician_k + 1)

    def lane_bytes(self) -> int:
        return super().lane_bytes() + self.redraws_users * self.modes.nbytes

    def new_weights(self, n_lanes: int) -> np.ndarray:
        """Room for each lane's z."""
        return np.zeros((n_lanes, self.n_users * 2 * (self.modes.shape[1] or self.n_antennas)), np.float32)

    def sample(self, n: int, seed: int) -> np.ndarray:
        return self._sample_chain(n, seed, [0.0])[0]

    def sample_pairs(self, n: int, lag: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        earlier, later = self._sample_chain(n, seed, [0.0, self.slot_correlation**lag])
        return earlier, later

    def _sample_chain(self, n: int, seed: int, correlations: list[float]) -> list[np.ndarray]:
        """Sets of n channels, each with its correlation to the set before."""
        streams = Streams(1, Purpose.CHANNEL_SAMPLES)
        streams.seed([0], [seed])
        handles, weights = streams.handles.repeat(n, axis=0), self.new_weights(n)
        out, chain = np.empty((n, *self.direct.shape), np.float32), []
        for correlation in correlations:
            _fade(handles, np.arange(n), correlation, self.scale, self.direct[None], self.modes[None], weights, out)
            chain.append(from_planes(out, math.sqrt(self.cell.noise_power)))
        return chain


class FadingPlayback(Playback):
    """Plays a `Fading`."""

    def __init__(self, channel: Fading, n_lanes: int, purpose: Purpose) -> None:
        super().__init__(channel.cell, n_lanes, purpose)
        self.channel = channel
        n_copies = n_lanes if channel.redraws_users else 1
        self._direct = channel.direct[None].repeat(n_copies, axis=0)
        self._modes = channel.modes[None].repeat(n_copies, axis=0)
        self._weights = channel.new_weights(n_lanes)
        self._fade = Specialised(_fade)

    def put_users(self, lanes: np.ndarray, places: np.ndarray) -> None:
        if self.channel.redraws_users and self.cell.placement:
            for lane, own in zip(lanes, places, strict=True):
                self._direct[lane], self._modes[lane] = self.channel.toward(
                    *self.cell.placement.base_station.angles(own)
                )

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        if self.channel.redraws_users and not self.cell.placement:
            for lane in lanes:
                self._direct[lane], self._modes[lane] = self.channel.draw_users(self.streams.generators[lane])
        self.advance(lanes, afresh=True)

    def advance(self, lanes: np.ndarray, afresh: bool = False) -> None:
        correlation, scale = 0.0 if afresh else self.channel.slot_correlation, self.channel.scale
        self._fade.call(
            self.streams.handles, lanes, correlation, scale, self._direct, self._modes, self._weights, self.planes
        )

    def statistics(self) -> FadingLaw:
        n_lanes, n_users = self.planes.shape[:2]
        own = np.arange(n_lanes) % len(self._direct)
        means, modes = (from_planes(part[own].astype(float)) for part in (self._direct, self._modes))
        lengths, scattered = np.linalg.norm(modes, axis=3), 2 * self.channel.scale**2
        floor = np.full((n_lanes, n_users), 0.0 if modes.size else scattered)
        covariance = Covariance(floor, scattered * lengths**2, modes / (lengths + (lengths == 0))[..., None])
        return FadingLaw(means, covariance, np.full(n_lanes, self.channel.slot_correlation))


@fast_kernel
def _fade(
    handles: np.ndarray,
    lanes: np.ndarray,
    correlation: float,
    scale: float,
    direct: np.ndarray,
    modes: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    n_copies, n_users, rank, _, n_antennas = modes.shape
    kept, renewed = np.float32(correlation), np.float32(scale * math.sqrt(1 - correlation**2))
    noise = np.empty(weights.shape[1], np.float32)
    bits = np.empty(noise.size // 2, np.uint64)
    words, first_half, second_half = bits.view(np.int32), noise[: bits.size], noise[bits.size :]
    flat_direct, flat_out = direct.reshape(n_copies, -1), out.reshape(len(out), -1)
    for lane in lanes:
        own = min(lane, n_copies - 1)
        fill_bits(handles, lane, bits)
        box_muller(words, first_half, second_half)
        if correlation > 0:
            for i in range(noise.size):
                weights[lane, i] = kept * weights[lane, i] + renewed * noise[i]
        else:
            for i in range(noise.size):
                weights[lane, i] = renewed * noise[i]
        for i in range(flat_out.shape[1]):
            flat_out[lane, i] = flat_direct[own, i] + (weights[lane, i] if rank == 0 else np.float32(0))
        for user in range(n_users):
            for mode in range(rank):
                x, y = weights[lane, 2 * (user * rank + mode)], weights[lane, 2 * (user * rank + mode) + 1]
                for i in range(n_antennas):
                    out[lane, user, 0, i] += x * modes[own, user, mode, 0, i] - y * modes[own, user, mode, 1, i]
                for i in range(n_antennas):
                    out[lane, user, 1, i] += x * modes[own, user, mode, 1, i] + y * modes[own, user, mode, 0, i]
