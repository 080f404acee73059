"""The surface's optimiser as one function on arrays, for use with no environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio import layout
from rsma_gym.radio.beams import squared
from rsma_gym.radio.objectives import build_reward
from rsma_gym.radio.optimizer.samples import FRESH_PER_FITTED, N_SAMPLES, unit_errors
from rsma_gym.radio.rates import stream_rates
from rsma_gym.radio.settings import ObjectiveFunction, RewardSettings, power_at
from rsma_gym.surface.elements import build_elements
from rsma_gym.surface.knowledge.base import Knowledge
from rsma_gym.surface.optimizer.search import N_STARTS, N_STEPS, Method, SurfaceOptimizer, precoder_optimizer
from rsma_gym.surface.optimizer.task import Draws, Plan, Task, check_memory
from rsma_gym.surface.paths import channels_under


@dataclass(frozen=True)
class SurfaceSolution:
    """What `optimize_surface` found. Rates are in bit/s/Hz, and are means where the paths are uncertain."""

    precoder: np.ndarray
    """Complex (..., L, K+1), the common stream's column first. Its squared norm is its power."""
    phases: np.ndarray
    """(..., N) in radians. With users `behind` it is (..., 3, N), as `SurfaceProblem` describes."""
    value: np.ndarray
    """(...): the objective."""
    user_rates: np.ndarray
    """(..., K): each user's private rate and its part of the common rate."""


def optimize_surface(
    paths: ArrayLike,
    snr_db: float,
    *,
    rate_splitting: bool = True,
    method: Method = "joint",
    error_variance: ArrayLike = 0.0,
    phase_bits: int | None = None,
    min_amplitude: float = 1.0,
    behind: Sequence[bool] | None = None,
    objective: str | ObjectiveFunction = "sum-rate",
    user_weights: Sequence[float] | None = None,
    min_rate: float | Sequence[float] = 0.0,
    shortfall_penalty: float = 1.0,
    circuit_power: float = 1.0,
    sic_error: float = 0.0,
    blocklength: int | None = None,
    error_probability: float = RewardSettings.error_probability,
    n_samples: int = N_SAMPLES,
    n_starts: int = N_STARTS,
    n_steps: int = N_STEPS,
    seed: int = 0,
) -> SurfaceSolution:
    """Phases and a precoder that maximise the mean objective on the channels hₖ = Σₙ θₙ·paths[k, n], where θ₀ = 1.

    The result is the best of several local optima. Each problem of a batch is solved as it would be alone.

    Args:
        paths: Complex (..., K, 1 + N, L) at a noise power of 1, the direct path first. `cascade` makes them from the
            direct links and the two hops.
        snr_db: The most power, in dB.
        rate_splitting: False sends no common stream.
        method: "joint" climbs in the phases and the precoder together, and "alternating" in each in turn.
        error_variance: The variance of a complex Gaussian error in each entry of the paths: one number, or
            (..., K, 1 + N). Where it is 0 throughout, `n_samples` and `seed` do not matter.
        phase_bits: As the envs take it, like `min_amplitude`.
        behind: For a surface that also transmits, whether each of the K users is behind it.
        objective: As the envs take it, like the seven arguments after it.
        n_samples: How many draws of the error a plan is fitted to. The rates are means over eight times as many others.
        n_starts: How many starting settings are improved.
        n_steps: The most points that one climb tries.
        seed: Fixes the draws of the error, which all problems share.

    Example:
        One user and one antenna: the best phases line all five paths up, for a rate of log₂(1 + 5²).

        >>> paths = np.exp(1j * np.arange(5)).reshape(1, 5, 1)
        >>> optimize_surface(paths, snr_db=0).value.round(3)
        np.float64(4.7)
    """
    batch, flat, variances = _problems(paths, error_variance)
    n_problems, n_users, n_paths, n_antennas = flat.shape
    settings = RewardSettings(
        objective=objective,
        user_weights=user_weights,
        min_rate=min_rate,
        shortfall_penalty=shortfall_penalty,
        circuit_power=circuit_power,
        sic_error=sic_error,
        blocklength=blocklength,
        error_probability=error_probability,
    )
    search = precoder_optimizer(build_reward(settings, n_users), power_at(snr_db), rate_splitting)
    optimizer = SurfaceOptimizer(search, checks.choice("method", method, get_args(Method)), n_starts, n_steps)
    elements = build_elements("reflect" if behind is None else "star", phase_bits, min_amplitude)
    flags = [False] * n_users if behind is None else checks.sequence("behind", behind, n_users, "one for each user")
    sides = np.array([checks.flag(f"behind[{user}]", flag) for user, flag in enumerate(flags)], np.int64)

    n_samples = checks.integer("n_samples", n_samples, 2) * bool(variances.any())
    check_memory(n_problems, n_users, n_antennas, n_paths - 1, 0, n_samples, search)
    rng, draws = generator(checks.integer("seed", seed, 0), Purpose.AGENT), None
    if n_samples:
        draws = Draws.shared(n_problems, n_users, n_antennas, n_samples, rng)
    knowledge = Knowledge.with_independent_errors(flat, variances)
    task = Task(search.objective, search.max_power, elements, sides, knowledge, draws)
    plan = optimizer.solve(task, np.zeros((0, elements.n_rows, n_paths - 1)))

    n_trials = FRESH_PER_FITTED * n_samples
    trials = unit_errors(rng, n_users, n_trials, n_antennas) if n_trials else np.zeros((n_users, 1, n_antennas))
    fields = plan.precoders, elements.phases_of(elements.as_played(plan.settings)), *_outcome(task, plan, trials)
    return SurfaceSolution(*(field.reshape(batch + field.shape[1:])[()] for field in fields))


def _problems(paths: ArrayLike, error_variance: ArrayLike) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
    """The batch's shape, and its paths and their variances with one axis in place of that shape."""
    given, variances = layout.finite("paths", np.asarray(paths)), np.asarray(error_variance)
    if given.ndim < 3:
        raise InputError(f"paths of shape {given.shape} are not allowed; give (..., users, 1 + elements, antennas)")
    if variances.dtype.kind not in "iuf" or not (np.isfinite(variances) & (variances >= 0)).all():
        raise InputError(f"error_variance={error_variance!r} is not allowed; give finite numbers of at least 0")
    try:
        variances = np.broadcast_to(variances, given.shape[:-1])
    except ValueError:
        raise InputError(
            f"error_variance of shape {variances.shape} does not fit paths of shape {given.shape}; give one number, "
            "or one for each user and path"
        ) from None
    sizes = given.shape[-3:]
    return given.shape[:-3], given.reshape(-1, *sizes).astype(complex), variances.reshape(-1, *sizes[:2]).astype(float)


def _outcome(task: Task, plan: Plan, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The plan's mean value (B,) and its users' mean rates (B, K), under standard errors `trials` (K, S, L)."""
    objective, (variances, _) = task.objective, task.errors(plan.settings)
    means = channels_under(task.knowledge.planes, task.sides, task.elements, plan.settings[:, None])
    samples = means + np.sqrt(variances)[:, None, :, None] * trials.swapaxes(0, 1)
    rates = objective.split(*stream_rates(squared(samples @ plan.precoders[:, None]), True, objective.decoding))
    return objective(rates, squared(plan.precoders).sum(axis=(1, 2))[:, None]).mean(axis=1), rates.mean(axis=1)
