"""The placement: where the base station stands, where its users may be, and where they are in each episode."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import Frozen
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.radio.geometry import Shape
from rsma_gym.radio.places.areas import Area, Sector, checked_area
from rsma_gym.radio.places.arrays import UprightArray, checked_array, checked_position
from rsma_gym.radio.places.budget import Budget, LossLaw, checked_loss_law
from rsma_gym.radio.places.settings import PlaceSettings

_MOST_SHADOWING_DB = 20.0
_PLACES_CHECKED = 256  # of an area, beside its outline


@dataclass(frozen=True, eq=False)
class Placement(Frozen):
    """What agents are told of the places. It has either an `area` or `positions`."""

    base_station: UprightArray
    path_loss: LossLaw
    """Of the links from the base station to the users."""
    shadowing_db: float
    """The standard deviation of a further Gaussian loss on those links."""
    area: Area | None
    """Where each episode draws its users."""
    positions: np.ndarray | None
    """(K, 3): where the users are in every episode."""

    def loss_db(self, places: ArrayLike) -> np.ndarray:
        """The loss (...) from the base station to `places` (..., 3), without shadowing."""
        return self.path_loss.loss_db(self.base_station.distances(places))

    def possible_places(self) -> np.ndarray:
        """Places (n, 3) that span those of the users: the fixed ones, or the area's outline and a grid within it."""
        if self.area is None:
            return np.asarray(self.positions)
        return np.concatenate([self.area.outline(), self.area.grid(_PLACES_CHECKED)])

    def require_usable(self, budget: Budget) -> None:
        """Refuse places at which the base station's signal is absurdly far from the noise."""
        losses = self.loss_db(self.possible_places())
        budget.require_usable("the link to a user", losses, "path_loss and the places, which are in metres")


def fixed_positions(settings: PlaceSettings) -> np.ndarray | None:
    """The checked `user_positions` as (K, 3), if they are given."""
    given = settings.user_positions
    if given is None:
        return None
    rows = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(rows, list | tuple) or not rows or not isinstance(rows[0], list | tuple | np.ndarray):
        raise InputError(
            f"user_positions={given!r} is not allowed; give a list with (x, y, z) in metres for each user, "
            "as in [(60, 10, 0), (90, -30, 0)]"
        )
    return np.array([checked_position(f"user_positions[{user}]", row) for user, row in enumerate(rows)])


def build_placement(settings: PlaceSettings, array_shape: Shape, default_area: Area | None = None) -> Placement:
    """The placement that the arguments describe, for a base station whose array has this shape.

    `default_area` serves where the arguments give no area and no positions. Without it, that is the array's sector.
    """
    base_station = checked_array("bs", settings.bs_position, settings.bs_facing_deg, array_shape)
    positions = fixed_positions(settings)
    area: Area | None = None
    if positions is not None:
        settings.refuse("user_area", "beside user_positions")
    elif settings.user_area is not None:
        area = checked_area("user_area", settings.user_area)
    else:
        x, y, _ = base_station.position
        area = default_area or Sector((x, y, 0.0), base_station.facing_deg)
    return Placement(
        base_station=base_station,
        path_loss=checked_loss_law("path_loss", settings.path_loss),
        shadowing_db=checks.number("shadowing_db", settings.shadowing_db, 0, _MOST_SHADOWING_DB),
        area=area,
        positions=positions,
    )


class Drops:
    """The users of each lane's episode. One draw of all users is called a drop.

    Places have streams of their own, and every user takes three draws in turn. So a seed's first users stay where they
    are whatever the power, the antennas, the shadowing or the number of users.
    """

    def __init__(self, placement: Placement, n_lanes: int, n_users: int) -> None:
        self.placement = placement
        self._streams = Streams(n_lanes, Purpose.PLACES)
        self.places = np.zeros((n_lanes, n_users, 3))
        """(lanes, K, 3), in metres."""
        self.shadowing_db = np.zeros((n_lanes, n_users))
        """(lanes, K): each user's further loss."""

    def draw(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """Draw the users of the episodes that start in `lanes`."""
        placement, size = self.placement, self.places.shape[1:]
        self._streams.seed(lanes, seeds)
        shares = np.reshape([self._streams.generators[lane].random(size) for lane in lanes], (-1, *size))
        self.places[lanes] = placement.positions if placement.area is None else placement.area.at(shares[..., :2])
        self.shadowing_db[lanes] = placement.shadowing_db * ndtri(shares[..., 2])

    def gains(self, lanes: np.ndarray) -> np.ndarray:
        """The share (lanes, K) of an antenna's power that reaches each user directly, with its shadowing."""
        return 10 ** (-(self.placement.loss_db(self.places[lanes]) + self.shadowing_db[lanes]) / 10)
