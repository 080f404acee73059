"""Where the base station, the surface and the users stand, and the lines of sight and mean gains that follow."""

from dataclasses import dataclass

import numpy as np

from rsma_gym.radio.places.arrays import UprightArray
from rsma_gym.radio.places.budget import LossLaw
from rsma_gym.radio.places.placement import Placement


@dataclass(frozen=True, eq=False)
class Site:
    """The layout, which agents are told. Its methods take places (..., 3), and its gains are over the noise power."""

    placement: Placement
    """The base station, the direct links' loss, and the users' area or their fixed places."""
    surface: UprightArray
    surface_path_loss: LossLaw
    """Of each of the two hops."""
    surface_rician_k: float
    direct_loss_db: float
    rician_k: float
    """Of the direct links."""
    noise_power: float
    """In W."""

    @property
    def beam(self) -> np.ndarray:
        """The base station's line of sight (L,) toward the surface."""
        return self.placement.base_station.steering(self.surface.position)

    @property
    def incoming(self) -> np.ndarray:
        """The surface's line of sight (N,) toward the base station."""
        return self.surface.steering(self.placement.base_station.position)

    @property
    def steady_shares(self) -> np.ndarray:
        """The share (2,) of the mean gain that is a line of sight: of a direct path, and of any other."""
        return np.array([sight_share(self.rician_k), sight_share(self.surface_rician_k) ** 2])

    def hops_loss_db(self, places: np.ndarray) -> np.ndarray:
        """The loss (...) of one path by way of the surface, over both of its hops."""
        law, distances = self.surface_path_loss, self.surface.distances
        return law.loss_db(distances(self.placement.base_station.position)) + law.loss_db(distances(places))

    def mean_gains(self, places: np.ndarray, shadowing_db: np.ndarray | float = 0.0) -> np.ndarray:
        """The mean |entry|² (..., 2) of the direct path and of any other, for users in front of the surface."""
        direct_db = self.placement.loss_db(places) + shadowing_db + self.direct_loss_db
        return 10 ** (-np.stack([direct_db, self.hops_loss_db(places)], axis=-1) / 10) / self.noise_power

    def possible_places(self, user: int, n_places: int) -> np.ndarray:
        """Equally likely places (n, 3) of a user, before any mirroring: a grid over the area, or its fixed place."""
        area, positions = self.placement.area, np.asarray(self.placement.positions)
        return positions[user : user + 1] if area is None else area.grid(n_places)

    def mirrored(self, places: np.ndarray) -> np.ndarray:
        """The places' mirror images in the plane of the surface."""
        return self.surface.places_at(self.surface.offsets(places) * [-1, 1, 1])


def sight_share(rician_k: float) -> float:
    """The share of a link's mean gain that is its line of sight."""
    return rician_k / (1 + rician_k)
