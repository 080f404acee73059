"""Paths that follow from the places: a line of sight for each episode, and scattering for each slot."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsma_gym.core.recorded import Recorded
from rsma_gym.core.simulator import ENDLESS
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.numerics.randomness import Purpose, Streams, box_muller, fill_bits
from rsma_gym.radio.places.placement import Drops
from rsma_gym.radio.rates import planes
from rsma_gym.surface.paths import cascade
from rsma_gym.surface.site import Site, sight_share


class _Link(NamedTuple):
    """Some rows of Rician fading in each lane. Each row is its mean plus its deviation times standard normal draws."""

    means: np.ndarray
    """(lanes, rows, 2, entries), with the real parts first. What all lanes share has only one."""
    deviations: np.ndarray
    """(lanes, rows), or likewise only one lane."""

    @classmethod
    def blank(cls, n_lanes: int, n_rows: int, n_entries: int) -> "_Link":
        return cls(np.zeros((n_lanes, n_rows, 2, n_entries), np.float32), np.zeros((n_lanes, n_rows), np.float32))

    def set(self, lanes: np.ndarray | slice, sight: np.ndarray, gains: np.ndarray, rician_k: float) -> None:
        """Give the rows their lines of `sight`, whose entries have a modulus of 1, and their mean `gains`."""
        share = sight_share(rician_k)
        self.means[lanes] = planes(np.sqrt(share * gains)[..., None] * sight, np.float32)
        self.deviations[lanes] = np.sqrt((1 - share) * gains / 2)

    def complex_means(self) -> np.ndarray:
        """`means` as complex (lanes, rows, entries)."""
        return self.means[..., 0, :] + 1j * self.means[..., 1, :].astype(float)


class GeneratedPaths:
    """The paths of a batch of episodes.

    The direct links have random streams of their own, so they are the same whatever the surface is.
    """

    def __init__(self, site: Site, behind: np.ndarray, n_lanes: int) -> None:
        n_users, n_antennas, n_elements = len(behind), len(site.beam), len(site.incoming)
        self._site, self._behind = site, behind
        self._drops = Drops(site.placement, n_lanes, n_users)
        self._direct_streams, self._hop_streams = Streams(n_lanes, Purpose.CHANNEL), Streams(n_lanes, Purpose.SURFACE)
        self._direct = _Link.blank(n_lanes, n_users, n_antennas)
        self._from_surface = _Link.blank(n_lanes, n_users, n_elements)
        # The first hop has a mean gain of 1 here, and the second has that of both.
        self._to_surface = _Link.blank(1, n_antennas, n_elements)
        self._to_surface.set(
            slice(None), np.outer(site.beam, site.incoming), np.ones(n_antennas), site.surface_rician_k
        )
        self._draw = Specialised(_draw)

        self.planes = np.zeros((n_lanes, n_users, 2, n_antennas, 1 + n_elements), np.float32)
        """The coming slot's paths, over the noise's amplitude."""
        self.mean_gains = np.zeros((n_lanes, n_users, 2))
        """The mean |entry|² of each user's direct path, and of any other."""
        self.places = np.zeros((n_lanes, n_users, 3))
        self.recorded: dict[str, Recorded] = {}

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], n_steps: int | None) -> np.ndarray:
        """Place new users in `lanes`, and draw their first slot. Returns the steps that each episode has paths for."""
        site = self._site
        self._drops.draw(lanes, seeds)
        places = self._drops.places[lanes]
        if site.placement.area is not None:
            places[:, self._behind] = site.mirrored(places[:, self._behind])
        gains = site.mean_gains(places, self._drops.shadowing_db[lanes])
        gains[:, self._behind, 0] = 0
        self.places[lanes], self.mean_gains[lanes] = places, gains

        direct = self._phasors(self._direct_streams, lanes, seeds) * site.placement.base_station.steering(places)
        self._direct.set(lanes, direct, gains[..., 0], site.rician_k)
        second_hop = self._phasors(self._hop_streams, lanes, seeds) * site.surface.steering(places)
        self._from_surface.set(lanes, second_hop, gains[..., 1], site.surface_rician_k)
        self.advance(lanes)
        return np.full(len(lanes), ENDLESS)

    def advance(self, lanes: np.ndarray) -> None:
        """Draw the next slot."""
        handles = self._direct_streams.handles, self._hop_streams.handles
        self._draw.call(*handles, lanes, self._direct, self._to_surface, self._from_surface, self.planes)

    def describe(self, lane: int) -> dict[str, str]:
        """The recording that the lane plays, which is none."""
        return {}

    def lines_of_sight(self) -> np.ndarray:
        """The mean (lanes, K, 1 + N, L) of each lane's paths."""
        direct, first, second = (link.complex_means() for link in (self._direct, self._to_surface, self._from_surface))
        return cascade(direct, first.mT, second)

    def _phasors(self, streams: Streams, lanes: np.ndarray, seeds: Sequence[int | None]) -> np.ndarray:
        """Seed the streams, and draw a uniform phase (lanes, K, 1) for each user, as its distance would give it."""
        streams.seed(lanes, seeds)
        turns = [streams.generators[lane].random(len(self._behind)) for lane in lanes]
        return np.exp(2j * math.pi * np.reshape(turns, (len(lanes), len(self._behind), 1)))


@fast_kernel
def _draw(
    direct_handles: np.ndarray,
    hop_handles: np.ndarray,
    lanes: np.ndarray,
    direct: _Link,
    to_surface: _Link,
    from_surface: _Link,
    paths: np.ndarray,
) -> None:
    _, n_users, _, n_antennas, n_paths = paths.shape
    n_elements = n_paths - 1
    rows = np.empty((n_users, 2, n_antennas), np.float32)
    first = np.empty((n_antennas, 2, n_elements), np.float32)
    second = np.empty((n_users, 2, n_elements), np.float32)
    bits = np.empty(max(rows.size, first.size, second.size) // 2, np.uint64)
    for lane in lanes:
        _fade(direct_handles, lane, direct.means[lane], direct.deviations[lane], bits, rows)
        _fade(hop_handles, lane, to_surface.means[0], to_surface.deviations[0], bits, first)
        _fade(hop_handles, lane, from_surface.means[lane], from_surface.deviations[lane], bits, second)
        for user in range(n_users):
            for antenna in range(n_antennas):
                paths[lane, user, 0, antenna, 0] = rows[user, 0, antenna]
                paths[lane, user, 1, antenna, 0] = rows[user, 1, antenna]
                for n in range(np.uint64(n_elements)):
                    u, v, x, y = second[user, 0, n], second[user, 1, n], first[antenna, 0, n], first[antenna, 1, n]
                    paths[lane, user, 0, antenna, n + np.uint64(1)] = u * x - v * y
                    paths[lane, user, 1, antenna, n + np.uint64(1)] = u * y + v * x


@fast_kernel
def _fade(
    handles: np.ndarray, lane: int, means: np.ndarray, deviations: np.ndarray, bits: np.ndarray, out: np.ndarray
) -> None:
    """Draw one slot of a link into `out`. `bits` is scratch."""
    flat, n_pairs = out.reshape(-1), out.size // 2
    fill_bits(handles, lane, bits[:n_pairs])
    box_muller(bits.view(np.int32), flat[:n_pairs], flat[n_pairs:])
    for row in range(len(out)):
        entries, centres, deviation = out[row].reshape(-1), means[row].reshape(-1), deviations[row]
        for i in range(len(entries)):
            entries[i] = centres[i] + deviation * entries[i]
