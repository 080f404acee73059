"""The precoding arguments, checked and turned into a codebook and a channel."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from rsma_gym.core import checks
from rsma_gym.core.settings import Settings
from rsma_gym.precoding import codebooks
from rsma_gym.precoding.problem import PrecodingProblem
from rsma_gym.radio import fading, recorded

Channel = fading.Fading | recorded.Recording
_ROUNDING = 1 + 1e-6  # a codebook saved in float32 misses its nominal powers by this much


@dataclass(kw_only=True, eq=False)
class PrecodingSettings(Settings):
    """The keyword arguments of `PrecodingEnv`, which describes them."""

    n_antennas: int | None = None
    n_users: int | None = None
    n_precoders: int | None = None
    n_sensed: int = 3
    power_budget: float = 20.0
    power_range: tuple[float, float] = (17.0, 28.0)
    noise_power: float = 1.0
    rate_splitting: bool = True
    pilot_overhead: float = 0.0
    initial_sweep: bool = True
    scenario_seed: int = 0
    channel: Any = "rayleigh"
    angular_spread_deg: float = 5.0
    rician_k: float = 0.0
    slot_correlation: float = 0.0
    channel_axes: str | None = None
    channel_key: str | None = None
    channel_slots: tuple[int, int] | None = None
    channel_loop: bool = False
    normalize: str | None = None
    codebook: Any = "random"
    codebook_key: str | None = None


def build(settings: PrecodingSettings) -> tuple[PrecodingProblem, Channel]:
    seed = checks.integer("scenario_seed", settings.scenario_seed, 0)
    noise_power = checks.positive("noise_power", settings.noise_power)
    codebook = _given_codebook(settings)
    recording, moving = _given_channel(settings)
    n_precoders, n_antennas, n_users = _sizes(settings, codebook, recording)

    if codebook is None:
        pair = checks.sequence("power_range", settings.power_range, 2, "the lowest and highest power in W")
        low = checks.positive("power_range[0]", pair[0])
        span = low, checks.number("power_range[1]", pair[1], low)
        codebook, powers = codebooks.generate(settings.codebook, n_precoders, n_antennas, n_users, span, seed)
    else:
        powers = (abs(codebook) ** 2).sum(axis=(1, 2))

    channel: Channel
    if recording is None:
        checks.number("the highest precoder power / noise_power", powers.max() / noise_power, 1e-25, 1e25)
        spread = checks.number("angular_spread_deg", settings.angular_spread_deg, 0, 90)
        channel = fading.Fading(
            n_users,
            n_antennas,
            spread_deg=spread if settings.channel == "clustered" else None,
            rician_k=checks.number("rician_k", settings.rician_k, 0),
            correlation=checks.number("slot_correlation", settings.slot_correlation, 0, 1),
            noise_power=noise_power,
            seed=seed,
        )
    else:
        channel = recorded.Recording(
            recording,
            n_users=n_users,
            slots=_slots(settings, len(recording)),
            loop=checks.flag("channel_loop", settings.channel_loop) or not moving,
            normalize=checks.choice("normalize", settings.normalize, [None, "all", "user"]),
            noise_power=noise_power,
            mean_power=powers.mean(),
            seed=seed,
        )

    n_sensed = checks.integer("n_sensed", settings.n_sensed, 1, n_precoders)
    overhead = checks.number("pilot_overhead", settings.pilot_overhead, 0, 1)
    if overhead * n_sensed >= 1:
        raise ValueError(f"pilot_overhead={overhead} leaves no time for data; keep it under 1/n_sensed = 1/{n_sensed}")
    problem = PrecodingProblem(
        observation_space=spaces.Box(0, np.inf, (n_sensed * n_users * (n_users + 1),), np.float32),
        action_space=spaces.MultiDiscrete([n_precoders] * n_sensed),
        horizon=None if channel.length == fading.ENDLESS else channel.length,
        codebook=codebook,
        powers=powers,
        n_sensed=n_sensed,
        power_budget=_budget(settings, powers, n_sensed),
        noise_power=noise_power,
        rate_splitting=checks.flag("rate_splitting", settings.rate_splitting),
        pilot_overhead=overhead,
        initial_sweep=checks.flag("initial_sweep", settings.initial_sweep),
    )
    return problem, channel


def _is_name(argument: str, value: Any, names: tuple[str, ...]) -> bool:
    if not isinstance(value, str) or Path(value).suffix:
        return False
    if value not in names:
        raise ValueError(
            f"{argument}={value!r} is not known; {checks.suggestion(value, names)}, or give an array or a file"
        )
    return True


def _given_codebook(settings: PrecodingSettings) -> np.ndarray | None:
    if _is_name("codebook", settings.codebook, codebooks.NAMES):
        settings.refuse("codebook_key", "on a generated codebook")
        return None
    settings.refuse("power_range", "on a given codebook, whose powers are its own")
    codebook = recorded.load("codebook", settings.codebook, settings.codebook_key)
    if codebook.ndim != 3 or codebook.shape[2] < 2:
        raise ValueError(
            f"a codebook of shape {codebook.shape} is not allowed; give (precoders, antennas, users + 1), "
            "with the common column first"
        )
    return codebook.astype(np.complex128)


def _given_channel(settings: PrecodingSettings) -> tuple[np.ndarray | None, bool]:
    """The recording (slot, user, antenna), if there is one, and whether it changes from slot to slot."""
    if _is_name("channel", settings.channel, fading.NAMES):
        settings.refuse("channel_axes channel_key channel_slots channel_loop normalize", "on a generated channel")
        if settings.channel != "clustered":
            settings.refuse("angular_spread_deg", "unless channel='clustered'")
        return None, True
    settings.refuse("angular_spread_deg rician_k slot_correlation", "on a given channel")
    array = recorded.load("channel", settings.channel, settings.channel_key)
    if settings.channel_axes is None and recorded.is_path(settings.channel):
        raise ValueError(
            f"{settings.channel} has shape {array.shape}, which cannot tell its axes; "
            "name them, as in channel_axes='user,slot,antenna'"
        )
    recording, moving = recorded.arrange(array, settings.channel_axes or "slot,user,antenna")
    if not moving:
        settings.refuse("channel_slots", "on a channel without a slot axis")
    return recording, moving


def _sizes(
    settings: PrecodingSettings, codebook: np.ndarray | None, recording: np.ndarray | None
) -> tuple[int, int, int]:
    def agreed(name: str, default: int, in_codebook: int | None, in_channel: int | None = None) -> int:
        typed = getattr(settings, name)
        claims = {f"{name} is": typed if typed is None else checks.integer(name, typed)}
        claims |= {"the codebook has": in_codebook, "the channel has": in_channel}
        stated = {source: size for source, size in claims.items() if size is not None}
        if len(set(stated.values())) > 1:
            conflict = " but ".join(f"{source} {size}" for source, size in stated.items())
            raise ValueError(f"{conflict} {name[2:]}; make them agree, or leave {name} out")
        return next(iter(stated.values()), default)

    shape = (None, None, None) if codebook is None else (*codebook.shape[:2], codebook.shape[2] - 1)
    available = None if recording is None else recording.shape[1]
    n_precoders = agreed("n_precoders", 1000, shape[0])
    n_antennas = agreed("n_antennas", 64, shape[1], None if recording is None else recording.shape[2])
    n_users = agreed("n_users", min(4, available or 4), shape[2])
    if available is not None and n_users > available:
        raise ValueError(f"{n_users} users are asked for but the channel has {available}; lower n_users")
    what = f"{n_precoders} precoders for {n_antennas} antennas and {n_users} users"
    n_bytes = n_precoders * (n_users + 1) * (32 * n_antennas + 8 * n_users)
    if isinstance(settings.channel, str) and settings.channel == "clustered":
        n_bytes += 48 * n_users * n_antennas**2
    checks.fits_in_memory(what, n_bytes, "lower n_precoders, n_antennas or n_users")
    return n_precoders, n_antennas, n_users


def _slots(settings: PrecodingSettings, n_slots: int) -> tuple[int, int]:
    if settings.channel_slots is None:
        return 0, n_slots
    start, stop = checks.sequence("channel_slots", settings.channel_slots, 2, "(start, stop)")
    start = checks.integer("channel_slots[0]", start, 0, n_slots - 1)
    return start, checks.integer("channel_slots[1]", n_slots if stop is None else stop, start + 1, n_slots)


def _budget(settings: PrecodingSettings, powers: np.ndarray, n_sensed: int) -> float:
    budget = checks.positive("power_budget", settings.power_budget)
    cheapest, nth = np.sort(powers)[[0, n_sensed - 1]]
    if budget * _ROUNDING < cheapest:
        raise ValueError(
            f"power_budget={budget} is below the cheapest precoder's {cheapest:.6g} W, so no policy can keep it; "
            "raise it, or lower the codebook's powers (power_range)"
        )
    if budget * _ROUNDING < nth:
        warnings.warn(
            f"power_budget={budget} covers fewer than n_sensed={n_sensed} precoders, so an agent that senses "
            f"distinct ones may overspend; {nth:.6g} W covers enough",
            stacklevel=2,
        )
    return budget
