"""The precoding arguments, checked and turned into a problem and a channel."""

import warnings
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from rsma_gym.core import InputError, checks
from rsma_gym.precoding import codebooks
from rsma_gym.precoding.family import CODEBOOK_NAMES
from rsma_gym.precoding.problem import PrecodingProblem
from rsma_gym.precoding.settings import PrecodingSettings
from rsma_gym.radio import layout
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.channels.building import agreed_size, build_channel
from rsma_gym.radio.channels.recorded import Power
from rsma_gym.radio.objectives import build_objective

_DEFAULT_PRECODERS, _DEFAULT_ANTENNAS = 1000, 64
_ROUNDING = 1e-6  # a codebook normalised in float32 misses its nominal power by under this share
_MOST_FEEDBACK_DB = 100.0  # beyond this a report says nothing
_FINEST_STEP_DB = 1e-6  # single precision resolves no finer


def build(settings: PrecodingSettings) -> tuple[PrecodingProblem, Channel]:
    """What the base station knows, and the channel that it does not."""
    budget = checks.positive("power_budget", settings.power_budget)
    noise_power = _noise_power(settings, budget)
    given = _given_codebook(settings)
    power = float(np.mean(_power_range(settings) if given is None else codebooks.powers_of(given)))
    channel = build_channel(
        settings,
        default_antennas=_DEFAULT_ANTENNAS,
        power=Power(power, noise_power, "noise_power or snr_db"),
        lead_in=1,  # the sweep's slot
        codebook_sizes=None if given is None else (given.shape[1], given.shape[2] - 1),
    )
    codebook, powers = _codebook(settings, given, channel, budget)

    n_sensed = checks.integer("n_sensed", settings.n_sensed, 1, len(powers))
    overhead = checks.number("pilot_overhead", settings.pilot_overhead, 0, 1)
    if overhead * n_sensed >= 1:
        raise InputError(f"pilot_overhead={overhead} leaves no time for data; keep it under 1/n_sensed = 1/{n_sensed}")
    _check_budget(budget, powers, n_sensed)
    problem = PrecodingProblem(
        observation_space=spaces.Box(0, np.inf, (n_sensed * channel.n_users * (channel.n_users + 1),), np.float32),
        action_space=spaces.MultiDiscrete([len(powers)] * n_sensed),
        horizon=channel.horizon,
        codebook=codebook,
        powers=powers,
        n_sensed=n_sensed,
        power_budget=budget,
        noise_power=noise_power,
        rate_splitting=checks.flag("rate_splitting", settings.rate_splitting),
        pilot_overhead=overhead,
        initial_sweep=checks.flag("initial_sweep", settings.initial_sweep),
        objective=build_objective(settings, data_share=1 - n_sensed * overhead),
        feedback_noise_db=checks.number("feedback_noise_db", settings.feedback_noise_db, 0, _MOST_FEEDBACK_DB),
        feedback_step_db=_feedback_step(settings.feedback_step_db),
        feedback_delay=checks.integer("feedback_delay", settings.feedback_delay, 0),
        array_shape=channel.array_shape,
    )
    return problem, channel


def rebuild(
    settings: PrecodingSettings, problem: PrecodingProblem, channel: Channel
) -> tuple[PrecodingProblem, Channel]:
    """What `build` gives, from what it gave for another `scenario_seed`. Where it can, it draws only a codebook."""
    if fixes_users(settings):
        return build(settings)
    codebook, powers = _codebook(settings, _given_codebook(settings), channel, problem.power_budget)
    _check_budget(problem.power_budget, powers, problem.n_sensed)
    return replace(problem, codebook=codebook, powers=powers), channel


def fixes_users(settings: PrecodingSettings) -> bool:
    """Whether `scenario_seed` may change the channel. Moving users are each episode's own, and Rayleigh ones alike."""
    name = settings.channel if isinstance(settings.channel, str) else None
    return not (name == "moving" or (name == "rayleigh" and settings.rician_k == 0))


def _noise_power(settings: PrecodingSettings, budget: float) -> float:
    if settings.snr_db is None:
        return checks.positive("noise_power", settings.noise_power)
    settings.refuse("noise_power", "beside snr_db, which sets it")
    return budget / 10 ** (checks.number("snr_db", settings.snr_db, -300, 300) / 10)


def _power_range(settings: PrecodingSettings) -> tuple[float, float]:
    pair = checks.sequence("power_range", settings.power_range, 2, "the lowest and highest power in W")
    low = checks.positive("power_range[0]", pair[0])
    return low, checks.number("power_range[1]", pair[1], low)


def _given_codebook(settings: PrecodingSettings) -> np.ndarray | None:
    if layout.is_name("codebook", settings.codebook, CODEBOOK_NAMES, "an array or a file"):
        settings.refuse("codebook_key", "on a generated codebook")
        return None
    settings.refuse("power_range", "on a given codebook, whose powers are its own")
    codebook = layout.load("codebook", settings.codebook, settings.codebook_key)
    if codebook.ndim != 3 or codebook.shape[2] < 2:
        raise InputError(
            f"a codebook of shape {codebook.shape} is not allowed; give (precoders, antennas, users + 1), "
            "with the common column first"
        )
    return layout.renumbered(codebook, 1, settings).astype(np.complex128)


def _codebook(
    settings: PrecodingSettings, given: np.ndarray | None, channel: Channel, budget: float
) -> tuple[np.ndarray, np.ndarray]:
    """The codebook and its powers."""
    n_antennas, n_users = channel.n_antennas, channel.n_users
    in_codebook = {"the codebook": None if given is None else len(given)}
    n_precoders = agreed_size("n_precoders", settings.n_precoders, _DEFAULT_PRECODERS, in_codebook)
    checks.fits_in_memory(
        f"{n_precoders} precoders for {n_antennas} antennas and {n_users} users",
        n_precoders * (n_users + 1) * (32 * n_antennas + 8 * n_users),
        "lower n_precoders, n_antennas or n_users",
    )
    common_stream = checks.flag("common_stream", settings.common_stream)
    if given is None:
        return codebooks.generate(
            str(settings.codebook),
            n_precoders,
            channel.array_shape or (1, n_antennas),
            n_users,
            power_range=_power_range(settings),
            common_stream=common_stream,
            seed=checks.integer("scenario_seed", settings.scenario_seed, 0),
        )
    codebook = given if common_stream else codebooks.without_common_stream(given)
    powers = codebooks.powers_of(codebook)
    # A codebook that was normalised to the budget is within it, whichever way each precoder's power was rounded.
    return codebook, np.where(abs(powers - budget) <= _ROUNDING * budget, budget, powers)


def _check_budget(budget: float, powers: np.ndarray, n_sensed: int) -> None:
    cheapest, nth = np.sort(powers)[[0, n_sensed - 1]]
    if budget < cheapest:
        raise InputError(
            f"power_budget={budget} is below the cheapest precoder's {cheapest:.8g} W, so no policy can keep it; "
            "raise it, or lower the codebook's powers (power_range)"
        )
    if budget < nth:
        warnings.warn(
            f"power_budget={budget} covers fewer than n_sensed={n_sensed} precoders, so an agent that senses "
            f"distinct ones may overspend; {nth:.8g} W covers enough",
            stacklevel=2,
        )


def _feedback_step(step_db: float) -> float:
    least = _FINEST_STEP_DB if checks.number("feedback_step_db", step_db, 0) else 0
    return checks.number("feedback_step_db", step_db, least, _MOST_FEEDBACK_DB)
