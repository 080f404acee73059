"""The arguments of the environments with a reflecting surface."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from rsma_gym.radio.places.settings import PlaceSettings
from rsma_gym.radio.settings import RewardSettings

AXES = "slot,user,element,antenna"


@dataclass(kw_only=True, eq=False)
class SurfaceSettings(RewardSettings, PlaceSettings):
    """The surface and what is measured of its paths, with the places whose defaults are not those of beamforming."""

    n_antennas: int | None = None
    """L, the base station's antennas. By default as many as `array_shape` or your own channel has, and otherwise 4."""
    n_users: int | None = None
    """K, the users. By default as many as `user_positions` or your own channel has, and otherwise 4."""
    array_shape: tuple[int, int] | None = None
    """`(rows, columns)` of the base station's array. By default it has one row."""
    power_dbm: float = 46.0
    """The most transmit power."""
    bs_position: tuple[float, float, float] = (100.0, -100.0, 0.0)
    """`(x, y, z)` of the base station's array, in metres, with z upward."""
    bs_facing_deg: float = 90.0
    """The azimuth that the array faces, from the x axis toward y."""
    user_area: Mapping[str, float | Sequence[float]] | None = None
    """Where each episode draws its users. By default `{"x": (5, 35), "y": (-35, 35), "z": -20}`."""
    surface_position: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """`(x, y, z)` of the surface, which stands upright."""
    surface_facing_deg: float = 0.0
    """The azimuth that its front faces."""
    n_elements: int | None = None
    """N, in the most nearly square grid. By default as many as `surface_shape` or your own channel has, and otherwise
    100. 0 is no surface, on the same direct links."""
    surface_shape: tuple[int, int] | None = None
    """`(rows, columns)` of the elements, which are half a wavelength apart and numbered row by row."""
    surface_path_loss: tuple[float, float] = (30.0, 22.0)
    """As `path_loss`, for each of the two hops: from the base station to the surface, and from there to a user."""
    surface_rician_k: float = 10.0
    """The power of each hop's line of sight over its scattered power, as a ratio."""
    direct_loss_db: float = 0.0
    """A further loss on the direct links, as from a wall. Infinity removes them."""
    rician_k: float = 0.0
    """The power of a direct link's line of sight over its scattered power, as a ratio."""
    phase_bits: int | None = None
    """Phases are rounded to 2^bits even levels, the first of which is 0. By default any phase can be set."""
    min_amplitude: float = 1.0
    """β, from 0 to 1. The phase φ reflects with the amplitude β + (1 − β)·((sin φ + 1) / 2)^1.5."""
    surface: str = "reflect"
    """`"reflect"`, or `"star"` for a surface that also transmits to the users behind it."""
    users_behind: int = 0
    """For `"star"`: the last so many users are mirrored to behind the surface, and have no direct link. Fixed places
    say so themselves, and your own channel keeps its direct links."""
    csi_error: float | Sequence[float] = 0.1
    """σ², the share of each path's mean gain that its estimate misses, from 0 to 1, or a list with each user's."""
    n_soundings: int | None = None
    """M. In place of estimating the paths, the base station measures the channels under M fixed settings of the
    surface in each slot."""
    pilot_power_dbm: float = 15.0
    """With `n_soundings`: the power with which a user sends its pilots."""
    pilot_noise_dbm: float = -100.0
    """With `n_soundings`: the base station's noise."""
    channel: Mapping[str, ArrayLike] | str | os.PathLike[str] | None = None
    """Your own amplitudes: a dict with the arrays `direct`, `to_surface` and `from_surface`, or a file."""
    channel_key: str | None = None
    """For a file: the names of those three arrays in it, as in `"Hd,G,Hr"`."""
    channel_axes: str = AXES
    """The order in which those arrays have their axes. Each has three of these four, or only two if it is the same in
    every slot."""
    channel_slots: tuple[int, int | None] | None = None
    """`(start, stop)`: play only these slots of your own channel, so as to train on one part and test on another."""
    channel_loop: bool = False
    """Whether to replay your own channel when it ends. By default a short file gives a short episode."""
