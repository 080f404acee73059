"""The arguments that give powers in dBm and places in metres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rsma_gym.core.settings import Settings

PLACE_ARGUMENTS = "path_loss shadowing_db bs_position bs_facing_deg user_area user_positions"
"""Those that place the users, as `Settings.refuse` takes them. A user's own channel takes none."""


@dataclass(kw_only=True, eq=False)
class PlaceSettings(Settings):
    """Powers in dBm, and places in metres."""

    power_dbm: float | None = None
    """The most transmit power. It switches on the other arguments of this table, and takes the place of `snr_db` and
    `gain_spread_db`."""
    noise_dbm: float = -85.0
    """Each user's noise over the whole band."""
    path_loss: tuple[float, float] = (32.6, 36.7)
    """`(a, b)` for a loss of a + b·log₁₀(d / 1 m) dB. The distance d is taken in three dimensions, and counts as at
    least 1 m."""
    shadowing_db: float = 0.0
    """The standard deviation of a further Gaussian loss in dB, which is drawn for each user and episode."""
    bs_position: tuple[float, float, float] = (0.0, 0.0, 25.0)
    """`(x, y, z)` of the base station's array, in metres, with z upward."""
    bs_facing_deg: float = 0.0
    """The azimuth that the array faces, from the x axis toward y."""
    user_area: Mapping[str, float | Sequence[float]] | None = None
    """Where each episode draws its users, uniformly: a box such as `{"x": (5, 35), "y": (-35, 35), "z": -20}`, or a
    disc such as `{"centre": (200, 30, 0), "radius": 10}`. By default a sector in front of the array."""
    user_positions: Sequence[Sequence[float]] | None = None
    """In place of an area, each user's `(x, y, z)`, which is the same in every episode. It sets `n_users`."""
