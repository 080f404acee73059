"""From the arguments to a problem, and to the user's own channel if there is one."""

import math

import numpy as np
from gymnasium import spaces

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio.channels.building import agreed_size
from rsma_gym.radio.geometry import Shape
from rsma_gym.radio.objectives import build_reward
from rsma_gym.radio.places.areas import Box
from rsma_gym.radio.places.arrays import checked_array
from rsma_gym.radio.places.budget import Budget, checked_budget, checked_loss_law
from rsma_gym.radio.places.placement import build_placement, fixed_positions
from rsma_gym.radio.places.settings import PLACE_ARGUMENTS
from rsma_gym.radio.settings import for_each_user
from rsma_gym.surface.elements import Elements, build_elements, random_settings
from rsma_gym.surface.own import OwnChannel
from rsma_gym.surface.problem import SurfaceProblem
from rsma_gym.surface.settings import SurfaceSettings
from rsma_gym.surface.site import Site

_DEFAULT_ANTENNAS, _DEFAULT_USERS, _DEFAULT_ELEMENTS = 4, 4, 100
_DEFAULT_AREA = Box(x=(5.0, 35.0), y=(-35.0, 35.0), z=-20.0)
_SOUNDED_SEED = 0
_LAYOUT = "surface_position surface_facing_deg surface_shape surface_path_loss surface_rician_k direct_loss_db rician_k"
_OWN = "channel_key channel_axes channel_slots channel_loop"
_IN_THE_PLANE_M = 1e-6  # a place that is less far behind the surface is beside it
_PLACES_AVERAGED = 4096
_PILOT_RANGE_DBM, _PILOT_NOISE_RANGE_DBM = (-60.0, 120.0), (-250.0, 150.0)


def build(settings: SurfaceSettings, n_lanes: int) -> tuple[SurfaceProblem, OwnChannel | None]:
    """Check the arguments, and return what agents may know, with the user's own channel."""
    budget = checked_budget(settings)
    elements = build_elements(settings.surface, settings.phase_bits, settings.min_amplitude)
    if not elements.transmits:
        settings.refuse("users_behind", "unless surface='star'")
    n_soundings = _n_soundings(settings)
    own = site = None
    if settings.channel is None:
        settings.refuse(_OWN, "without a channel of your own")
        array_shape, n_users, surface_shape = _sizes(settings)
        n_antennas, n_elements = math.prod(array_shape), math.prod(surface_shape)
        _check_memory(n_lanes, n_antennas, n_users, n_elements, n_soundings)
        site = _site(settings, budget, array_shape, surface_shape)
        behind = _behind_at(site, settings, elements, n_users)
        gains, steady_shares = _typical_gains(site, behind), site.steady_shares
    else:
        settings.refuse(f"{PLACE_ARGUMENTS} {_LAYOUT} array_shape", "on your own channel")
        own = OwnChannel(settings, budget.noise_power)
        (_, n_users, in_channel), n_elements = own.links.direct.shape, own.links.to_surface.shape[1]
        n_antennas = agreed_size("n_antennas", settings.n_antennas, in_channel, {"the channel": in_channel})
        _check_memory(n_lanes, n_antennas, n_users, n_elements, n_soundings)
        behind, gains, steady_shares = _last_users(settings, n_users), own.mean_gains, own.steady_shares
    _require_usable(budget, gains, n_elements, own is not None)

    n_entries = 2 * n_antennas * (n_users + 1) + elements.n_rows * n_elements
    problem = SurfaceProblem(
        observation_space=_observation_space(n_antennas, n_users, n_elements, n_soundings, elements),
        action_space=spaces.Box(-1, 1, (n_entries,), np.float32),
        horizon=None if own is None else own.horizon,
        n_antennas=n_antennas,
        n_users=n_users,
        n_elements=n_elements,
        max_power=budget.max_power,
        objective=build_reward(settings, n_users),
        elements=elements,
        behind=behind,
        site=site,
        typical_gains=gains,
        steady_shares=steady_shares,
        csi_error=None if n_soundings else _csi_error(settings, n_users),
        sounded=random_settings(generator(_SOUNDED_SEED, Purpose.SOUNDED), elements, n_soundings, n_elements),
        sounding_noise=_sounding_noise(settings, budget, n_users) if n_soundings else 0.0,
    )
    return problem, own


def _sizes(settings: SurfaceSettings) -> tuple[Shape, int, Shape]:
    """The shape of the base station's array, the number of users, and the shape of the surface."""
    array_shape, surface_shape = (_shape(name, getattr(settings, name)) for name in ("array_shape", "surface_shape"))
    in_array = {"array_shape": array_shape and math.prod(array_shape)}
    n_antennas = agreed_size("n_antennas", settings.n_antennas, _DEFAULT_ANTENNAS, in_array)
    positions = fixed_positions(settings)
    placed = {"user_positions": None if positions is None else len(positions)}
    n_users = agreed_size("n_users", settings.n_users, _DEFAULT_USERS, placed)
    typed = settings.n_elements
    if surface_shape is not None:
        agreed_size("n_elements", typed, _DEFAULT_ELEMENTS, {"surface_shape": math.prod(surface_shape)})
    else:
        n_elements = _DEFAULT_ELEMENTS if typed is None else checks.integer("n_elements", typed, 0)
        _check_memory(1, n_antennas, n_users, n_elements, 0)  # before the search for its divisors
        surface_shape = _most_nearly_square(n_elements)
    return array_shape or (1, n_antennas), n_users, surface_shape


def _shape(name: str, value: object) -> Shape | None:
    if value is None:
        return None
    rows, columns = checks.sequence(name, value, 2, "(rows, columns)")
    return checks.integer(f"{name}[0]", rows), checks.integer(f"{name}[1]", columns)


def _most_nearly_square(n_elements: int) -> Shape:
    rows = max((rows for rows in range(1, math.isqrt(n_elements) + 1) if n_elements % rows == 0), default=1)
    return rows, n_elements // rows


def _check_memory(n_lanes: int, n_antennas: int, n_users: int, n_elements: int, n_soundings: int) -> None:
    """Each lane holds its paths, its observation, and copies of that in its space and on the way out."""
    per_lane = 64 * (n_users + 1) * n_antennas * (1 + n_elements + n_soundings) + 8 * n_users**2 + 2000
    shared = 100 * (n_soundings + 1) * n_elements
    what = f"{n_lanes} lanes with" if n_lanes > 1 else "an episode with"
    sizes = f"{n_antennas} antennas, {n_users} users, {n_elements} elements and {n_soundings} soundings"
    remedy = "lower n_elements, n_antennas, n_users, n_soundings or num_envs"
    checks.fits_in_memory(f"{what} {sizes}", n_lanes * per_lane + shared, remedy)


def _site(settings: SurfaceSettings, budget: Budget, array_shape: Shape, surface_shape: Shape) -> Site:
    placement = build_placement(settings, array_shape, _DEFAULT_AREA)
    placement.require_usable(budget)
    is_blocked = isinstance(settings.direct_loss_db, float) and settings.direct_loss_db == math.inf
    site = Site(
        placement=placement,
        surface=checked_array("surface", settings.surface_position, settings.surface_facing_deg, surface_shape),
        surface_path_loss=checked_loss_law("surface_path_loss", settings.surface_path_loss),
        surface_rician_k=checks.number("surface_rician_k", settings.surface_rician_k, 0),
        direct_loss_db=math.inf if is_blocked else checks.number("direct_loss_db", settings.direct_loss_db, 0),
        rician_k=checks.number("rician_k", settings.rician_k, 0),
        noise_power=budget.noise_power,
    )
    if n_elements := math.prod(surface_shape):
        losses = site.hops_loss_db(placement.possible_places()) - 20 * math.log10(n_elements)
        budget.require_usable("the link by way of the surface", losses, "surface_path_loss and the places")
    return site


def _behind_at(site: Site, settings: SurfaceSettings, elements: Elements, n_users: int) -> np.ndarray:
    """Which users are behind the surface. Refuses anything else that stands there, since its link would be made up."""
    placement, remedy = (
        site.placement,
        f"move it, or turn the surface with surface_facing_deg={site.surface.facing_deg:g}",
    )
    if site.surface.offsets(placement.base_station.position)[0] < -_IN_THE_PLANE_M:
        raise InputError(f"the base station at {placement.base_station.position} is behind the surface; {remedy}")
    is_behind = site.surface.offsets(placement.possible_places())[:, 0] < -_IN_THE_PLANE_M
    if placement.area is not None:
        if is_behind.any():
            raise InputError(f"user_area reaches behind the surface, where only users_behind can put users; {remedy}")
        return _last_users(settings, n_users)
    settings.refuse("users_behind", "beside user_positions, which say who is behind the surface")
    if is_behind.any() and not elements.transmits:
        raise InputError(
            f"user_positions[{is_behind.argmax()}] is behind the surface, which only reflects; "
            f"give surface='star', {remedy}"
        )
    return is_behind


def _last_users(settings: SurfaceSettings, n_users: int) -> np.ndarray:
    return np.arange(n_users) >= n_users - checks.integer("users_behind", settings.users_behind, 0, n_users)


def _typical_gains(site: Site, behind: np.ndarray) -> np.ndarray:
    """Each user's mean gains (K, 2) over its places and its shadowing."""
    area, positions = site.placement.area, np.asarray(site.placement.positions)
    gains = site.mean_gains(positions) if area is None else site.mean_gains(area.grid(_PLACES_AVERAGED)).mean(axis=0)
    shadowing = math.exp((site.placement.shadowing_db * math.log(10) / 10) ** 2 / 2)
    return gains * np.column_stack([shadowing * ~behind, np.ones(len(behind))])


def _require_usable(budget: Budget, gains: np.ndarray, n_elements: int, is_own: bool) -> None:
    """Refuse paths that reach nobody, and a user's own that are absurdly far from the noise."""
    reach = (gains @ [1, n_elements**2]).max() * budget.noise_power
    if reach == 0:
        raise InputError("no user has any path, direct or by way of the surface; give direct links or some elements")
    if is_own:
        budget.require_usable("the channel's best link", -10 * math.log10(reach), "the channel's amplitudes")


def _n_soundings(settings: SurfaceSettings) -> int:
    """M, or 0 where the paths are estimated."""
    if settings.n_soundings is None:
        settings.refuse("pilot_power_dbm pilot_noise_dbm", "without n_soundings")
        return 0
    settings.refuse("csi_error", "unless n_soundings=None, since soundings take the place of estimates")
    return checks.integer("n_soundings", settings.n_soundings)


def _csi_error(settings: SurfaceSettings, n_users: int) -> float | tuple[float, ...]:
    if isinstance(settings.csi_error, list | tuple | np.ndarray):
        return for_each_user("csi_error", settings.csi_error, n_users, 1)
    return checks.number("csi_error", settings.csi_error, 0, 1)


def _sounding_noise(settings: SurfaceSettings, budget: Budget, n_users: int) -> float:
    """Each sounding is K orthogonal pilot symbols, which together have K times the energy of one."""
    power_dbm = checks.number("pilot_power_dbm", settings.pilot_power_dbm, *_PILOT_RANGE_DBM)
    noise_dbm = checks.number("pilot_noise_dbm", settings.pilot_noise_dbm, *_PILOT_NOISE_RANGE_DBM)
    return 10 ** ((noise_dbm - power_dbm) / 10) / n_users / budget.noise_power


def _observation_space(
    n_antennas: int, n_users: int, n_elements: int, n_soundings: int, elements: Elements
) -> spaces.Dict:
    rows = spaces.Box(-np.inf, np.inf, (n_users, n_soundings or 1 + n_elements, n_antennas, 2), np.float32)
    observed: dict[str, spaces.Space[np.ndarray]] = {"soundings" if n_soundings else "paths": rows}
    if not n_soundings:
        observed["mean_gains"] = spaces.Box(0, np.inf, (n_users, 2), np.float32)
    if elements.transmits:
        observed["behind"] = spaces.Box(0, 1, (n_users,), np.float32)
    return spaces.Dict(observed)
