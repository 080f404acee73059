"""Users who move through their area, each reached by a bundle of plane waves."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import j0

from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.radio import geometry
from rsma_gym.radio.channels.base import Cell, Channel, Playback
from rsma_gym.radio.channels.waves import ALONG, FIRST_PHASE, UP, add_waves, centre_offsets
from rsma_gym.radio.places.areas import Limits, Sector, is_within
from rsma_gym.radio.places.arrays import UprightArray

N_RAYS = 20
_LIGHT_MPS = 299_792_458.0
_HAIR_M = 1e-9  # a user right under the array is taken to be this far ahead, so that it has a direction

# What is kept of each user, in metres and metres per slot, ahead of the array and to its left.
AHEAD, ASIDE, STEP_AHEAD, STEP_ASIDE = range(4)
# What is kept of each ray: its offsets from the user's direction, and its phase and Doppler shift in turns.
COS_AZIMUTH, SIN_AZIMUTH, COS_ELEVATION, SIN_ELEVATION, PHASE, DOPPLER = range(6)


class _Ground(NamedTuple):
    """Where the array stands as seen from above, the unit vector that it faces along, and where users may walk."""

    x: float
    y: float
    facing_x: float
    facing_y: float
    limits: Limits


class Moving(Channel):
    """h(t) = Σᵣ exp(jφᵣ + 2πj·f·t·cos αᵣ)·steering(direction(t) + offsetᵣ) / √20, with f = speed / wavelength.

    The phases φ and angles α are uniform, the offsets Gaussian, and all are drawn with the users in each episode.
    Users who start at fixed positions have no area, and walk straight on.
    """

    def __init__(self, cell: Cell, *, spread_deg: float, speed_mps: float, carrier_ghz: float, slot_s: float) -> None:
        super().__init__(cell)
        self.spread = math.radians(spread_deg)
        self.step_m = speed_mps * slot_s
        self.doppler_per_slot = self.step_m * carrier_ghz * 1e9 / _LIGHT_MPS

    def play(self, n_lanes: int) -> "MovingPlayback":
        return MovingPlayback(self, n_lanes)

    def correlation(self, delay: int) -> float:
        """Jakes's J₀(2π·f·delay)."""
        return float(j0(2 * math.pi * self.doppler_per_slot * delay))

    def lane_bytes(self) -> int:
        return super().lane_bytes() + 48 * N_RAYS * self.n_users


class MovingPlayback(Playback):
    """Plays a `Moving`. `users` is (lanes, K, 4) and `rays` is (lanes, 6, K, rays)."""

    def __init__(self, channel: Moving, n_lanes: int) -> None:
        super().__init__(channel.cell, n_lanes)
        self._channel = channel
        self._shape = channel.array_shape or (1, channel.n_antennas)
        if placement := channel.cell.placement:
            self._array, limits = placement.base_station, placement.area.limits if placement.area else Limits()
        else:
            self._array = UprightArray((0.0, 0.0, geometry.mast_height(self._shape)), 0.0, self._shape)
            limits = Sector().limits
        facing = math.radians(self._array.facing_deg)
        self._ground = _Ground(*self._array.position[:2], math.cos(facing), math.sin(facing), limits)
        self._amplitude = 1 / math.sqrt(N_RAYS * channel.cell.noise_power)
        self.users = np.zeros((n_lanes, channel.n_users, 4))
        self.rays = np.zeros((n_lanes, 6, channel.n_users, N_RAYS), np.float32)
        self._above = np.zeros((n_lanes, channel.n_users))  # each user's height over the array
        self._advance = Specialised(_advance)

    def put_users(self, lanes: np.ndarray, places: np.ndarray) -> None:
        ahead, aside, above = np.moveaxis(self._array.offsets(places), -1, 0)
        self.users[lanes, :, AHEAD], self.users[lanes, :, ASIDE], self._above[lanes] = ahead, aside, above

    def places(self) -> np.ndarray:
        return self._array.places_at(np.stack([self.users[..., AHEAD], self.users[..., ASIDE], self._above], axis=-1))

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        channel, size = self._channel, self.rays.shape[2:]
        if not self.cell.placement:
            shares = [self.streams.generators[lane].random((2, channel.n_users)).T for lane in lanes]
            self.put_users(lanes, Sector().at(np.reshape(shares, (-1, channel.n_users, 2))))
        for lane in lanes:
            rng = self.streams.generators[lane]
            steps = channel.step_m * np.exp(2j * np.pi * rng.random(channel.n_users))
            self.users[lane, :, STEP_AHEAD], self.users[lane, :, STEP_ASIDE] = steps.real, steps.imag
            along, up = rng.normal(0, channel.spread, (2, *size))
            up *= self._shape[0] > 1
            phases, arrivals = rng.random((2, *size))
            dopplers = channel.doppler_per_slot * np.cos(2 * np.pi * arrivals) % 1
            self.rays[lane] = np.cos(along), np.sin(along), np.cos(up), np.sin(up), phases, dopplers
        self.advance(lanes)

    def advance(self, lanes: np.ndarray) -> None:
        self._advance.call(
            lanes, self.users, self._above, self.rays, self._shape[0], self._ground, self._amplitude, self.planes
        )


@kernel
def _walk(users: np.ndarray, lane: int, user: int, ground: _Ground) -> None:
    """One slot's step. A user who would leave the area turns back instead."""
    ahead = users[lane, user, AHEAD] + users[lane, user, STEP_AHEAD]
    aside = users[lane, user, ASIDE] + users[lane, user, STEP_ASIDE]
    x = ground.x + ground.facing_x * ahead - ground.facing_y * aside
    y = ground.y + ground.facing_y * ahead + ground.facing_x * aside
    if is_within(ground.limits, x, y):
        users[lane, user, AHEAD], users[lane, user, ASIDE] = ahead, aside
    else:
        users[lane, user, STEP_AHEAD] *= -1
        users[lane, user, STEP_ASIDE] *= -1


@kernel
def _advance(
    lanes: np.ndarray,
    users: np.ndarray,
    heights: np.ndarray,
    rays: np.ndarray,
    rows: int,
    ground: _Ground,
    amplitude: float,
    out: np.ndarray,
) -> None:
    """Walk the users of `lanes` on by one slot, and write their channels to the planes `out`."""
    n_users, n_antennas = out.shape[1], out.shape[3]
    offsets = centre_offsets(rows, n_antennas // rows)
    flat_rays = rays.reshape(len(rays), rays.shape[1], -1)
    directions, waves = np.empty((4, n_users * N_RAYS), np.float32), np.empty((5, n_users * N_RAYS), np.float32)
    sums = np.empty((4, offsets.shape[1]), np.float32)
    for lane in lanes:
        for user in range(n_users):
            _walk(users, lane, user, ground)
            ahead, aside, above = users[lane, user, AHEAD], users[lane, user, ASIDE], heights[lane, user]
            if abs(ahead) + abs(aside) < _HAIR_M:
                ahead = _HAIR_M
            level, slant = math.sqrt(ahead**2 + aside**2), math.sqrt(ahead**2 + aside**2 + above**2)
            # Repeated for each ray, so that one long loop can turn them all.
            for row, value in enumerate((ahead / level, aside / level, level / slant, above / slant)):
                for ray in range(N_RAYS):
                    directions[row, user * N_RAYS + ray] = value
        _aim(directions, flat_rays, lane, waves)
        add_waves(waves, offsets, amplitude, sums, out, lane)


@fast_kernel
def _aim(directions: np.ndarray, rays: np.ndarray, lane: int, waves: np.ndarray) -> None:
    """Add each ray's offsets to its user's direction, and its Doppler shift to its phase."""
    for ray in range(waves.shape[1]):
        cos_a, sin_a = rays[lane, COS_AZIMUTH, ray], rays[lane, SIN_AZIMUTH, ray]
        cos_e, sin_e = rays[lane, COS_ELEVATION, ray], rays[lane, SIN_ELEVATION, ray]
        level = directions[COS_ELEVATION, ray] * cos_e - directions[SIN_ELEVATION, ray] * sin_e
        waves[UP, ray] = directions[SIN_ELEVATION, ray] * cos_e + directions[COS_ELEVATION, ray] * sin_e
        waves[ALONG, ray] = (directions[SIN_AZIMUTH, ray] * cos_a + directions[COS_AZIMUTH, ray] * sin_a) * level
    for ray in range(waves.shape[1]):
        phase = rays[lane, PHASE, ray] + rays[lane, DOPPLER, ray]
        waves[FIRST_PHASE, ray] = rays[lane, PHASE, ray] = phase - np.rint(phase)
