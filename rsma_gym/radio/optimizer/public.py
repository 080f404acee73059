"""The optimisers as one function on arrays, for use with no environment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio.beams import squared
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.decoding import build_decoding
from rsma_gym.radio.objectives import build_objective
from rsma_gym.radio.optimizer.blocks import COMPLEX_BYTES, check_memory
from rsma_gym.radio.optimizer.samples import FRESH_PER_FITTED, N_SAMPLES, Errors, unit_errors
from rsma_gym.radio.optimizer.search import Method, Optimizer, Scheme, common_owners
from rsma_gym.radio.rates import rates_by_user
from rsma_gym.radio.settings import DecodingSettings, ObjectiveFunction, ObjectiveSettings, power_at
from rsma_gym.radio.tensors import as_array

_ENTRIES_AT_ONCE = 2**16
_COPIES_OF_TRIALS = 5  # while they are whitened


@dataclass(frozen=True)
class Solution:
    """What `optimize_precoder` found. Rates are in bit/s/Hz, and are means where the channel is uncertain."""

    precoder: np.ndarray
    """Complex (..., L, K+1), the common stream's column first. Its squared norm is its power."""
    value: np.ndarray
    """(...): the objective."""
    user_rates: np.ndarray
    """(..., K): each user's private rate and its part of the common rate."""
    common_rate: np.ndarray
    """(...)"""
    private_rates: np.ndarray
    """(..., K)"""


def optimize_precoder(
    channels: ArrayLike,
    snr_db: float,
    *,
    scheme: Scheme = "rsma",
    method: Method = "direct",
    error_variance: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    objective: str | ObjectiveFunction = "sum-rate",
    min_rate: float | Sequence[float] = 0.0,
    shortfall_penalty: float = 1.0,
    circuit_power: float = 1.0,
    sic_error: float = 0.0,
    blocklength: int | None = None,
    error_probability: float = DecodingSettings.error_probability,
    n_samples: int = N_SAMPLES,
    n_starts: int = 5,
    n_steps: int = 300,
    seed: int = 0,
) -> Solution:
    """A precoder that maximises the mean objective over H = `channels` + E, at a power of at most P.

    The result is the best of several local optima. Each problem of a batch is solved as it would be alone.

    Args:
        channels: Complex (..., K, L), with y = Hx and a noise power of 1: the channels, or their estimates.
        snr_db: P in dB.
        scheme: "rsma" has a common stream and K private ones, and "sdma" only the private ones. Under "noma", for two
            users, the weaker one has no private stream and gets the common rate; it is for the sum-rate and
            max-min.
        method: "direct" takes the least of the users' common rates on each sample, as the envs do. "wmmse", for the
            sum-rate, takes the least of their means, as optimisation papers do.
        error_variance: The variance of each entry of E, which is complex Gaussian: one number, or (..., K).
            Without it the channels are exact, and `n_samples` and `seed` do not apply.
        weights: (..., K), to maximise Σ weightₖ·rateₖ. The common rate is shared as in the envs, unless under "noma".
        objective: As the envs take it, with `min_rate`, `shortfall_penalty` and `circuit_power`.
        sic_error: As the envs take it, like `blocklength` and `error_probability`. "wmmse" takes none of them.
        n_samples: How many draws of E a precoder is fitted to. The rates are means over eight times as many others.
        n_starts: How many starting precoders are improved. Each serves another number of users privately.
        n_steps: The most steps from each start.
        seed: Fixes the draws of E, which all problems share.

    Example:
        >>> channels = np.exp(1j * np.outer([0, np.pi / 9], np.arange(4)))
        >>> optimize_precoder(channels, snr_db=20).value.round(2)
        np.float64(11.69)
    """
    terms = ObjectiveSettings(
        objective=objective, min_rate=min_rate, shortfall_penalty=shortfall_penalty, circuit_power=circuit_power
    )
    decoding = DecodingSettings(sic_error=sic_error, blocklength=blocklength, error_probability=error_probability)
    batch, belief, user_weights = _problems(channels, 0.0 if error_variance is None else error_variance, weights)
    n_problems, n_users, n_antennas = belief.means.shape
    goal = replace(build_objective(terms, n_users=n_users), decoding=build_decoding(decoding))
    if weights is not None and goal.name != "sum-rate":
        raise InputError(f"weights belong to the sum-rate, not the {goal.label}; leave them out")
    if weights is not None and goal.penalised:
        goal = replace(goal, user_weights=(1.0,) * n_users)  # each problem's own weights take the place of these
    optimizer = Optimizer(
        goal,
        power_at(snr_db),
        checks.choice("scheme", scheme, get_args(Scheme)),
        checks.choice("method", method, get_args(Method)),
        n_starts,
        n_steps,
        judge=method,
    )
    if error_variance is None and (n_samples, seed) != (N_SAMPLES, 0):
        raise InputError("n_samples and seed have no effect without an error_variance; give one, or leave them out")
    if objection := optimizer.objection(n_users):
        raise InputError(f"{objection}; leave out scheme and method")

    rng = generator(checks.integer("seed", seed, 0), Purpose.AGENT)
    n_samples = checks.integer("n_samples", n_samples, 2) * bool(belief.variances.any())
    trial_entries = max(FRESH_PER_FITTED * n_samples, 1) * n_users * max(n_users + 1, n_antennas)
    trial_bytes = _COPIES_OF_TRIALS * COMPLEX_BYTES * trial_entries
    check_memory((n_problems, n_users, n_antennas), n_samples, optimizer.n_precoders(n_users, n_antennas), trial_bytes)

    errors, trials = None, np.zeros((1, n_users, n_antennas))
    if n_samples:
        draws = Errors.blank(1, n_users, n_antennas, n_samples)
        draws.draw(0, rng)
        errors = Errors(*(np.broadcast_to(part, (n_problems, *part.shape[1:])) for part in draws))
        trials = unit_errors(rng, n_users, draws.fresh.shape[2], n_antennas).swapaxes(0, 1)
    precoders = optimizer.solve(belief, errors, user_weights)

    owners = None if weights is None and scheme != "noma" else common_owners(scheme, belief.means, user_weights)
    size = 1 if goal.user_weights else max(_ENTRIES_AT_ONCE // trial_entries, 1)
    parts = []
    for first in range(0, n_problems, size):
        part = slice(first, first + size)
        samples = belief.means[part, None] + np.sqrt(belief.variances[part, None, :, None]) * trials
        owner = None if owners is None else owners[part]
        parts.append(_outcome(optimizer, samples, precoders[part], owner, user_weights[part]))
    fields = precoders, *(np.concatenate(field) for field in zip(*parts, strict=True))
    return Solution(*(field.reshape(batch + field.shape[1:])[()] for field in fields))


def _problems(
    channels: ArrayLike, error_variance: ArrayLike, weights: ArrayLike | None
) -> tuple[tuple[int, ...], Belief, np.ndarray]:
    """The batch's shape, and its beliefs and weights with one axis in place of that shape."""
    means = as_array("channels", channels)
    if means.ndim < 2 or means.size == 0 or means.dtype.kind not in "iufc" or not np.isfinite(means).all():
        raise InputError(
            f"channels of shape {means.shape} and type {means.dtype} are not allowed; give finite complex numbers "
            "(..., users, antennas)"
        )
    variances = _per_user("error_variance", error_variance)
    user_weights = _per_user("weights", 1.0 if weights is None else weights)
    try:
        *batch, n_users = np.broadcast_shapes(means.shape[:-1], variances.shape, user_weights.shape)
    except ValueError:
        n_users = 0
    if n_users != means.shape[-2]:
        raise InputError(
            f"channels {means.shape}, error_variance {variances.shape} and weights {user_weights.shape} do not fit; "
            "give (..., K, L), (..., K) and (..., K), with leading axes that broadcast"
        )
    means = np.broadcast_to(means, (*batch, *means.shape[-2:])).reshape(-1, *means.shape[-2:]).astype(complex)
    variances = np.broadcast_to(variances, (*batch, n_users)).reshape(-1, n_users)
    user_weights = np.broadcast_to(user_weights, (*batch, n_users)).reshape(-1, n_users)
    if not user_weights.any(axis=1).all():
        raise InputError("a problem's weights are all 0, which leaves nothing to maximise; give some user a weight")
    return tuple(batch), Belief(means, variances), user_weights


def _per_user(name: str, value: ArrayLike) -> np.ndarray:
    array = as_array(name, value)
    if array.dtype.kind not in "iuf" or array.size == 0 or not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"{name}={value!r} is not allowed; give finite numbers of at least 0")
    return array.astype(float)


def _outcome(
    optimizer: Optimizer, samples: np.ndarray, precoders: np.ndarray, owners: np.ndarray | None, weights: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The value and the mean rates of `precoders` on `samples` (B, S, K, L), in the order of `Solution`."""
    decodable, private = rates_by_user(squared(samples @ precoders[:, None]), optimizer.objective.decoding)
    if optimizer.method == "wmmse":
        decodable, private = decodable.mean(axis=1, keepdims=True), private.mean(axis=1, keepdims=True)
    common = decodable.min(axis=2)
    objective, powers = optimizer.objective, squared(precoders).sum(axis=(1, 2))[:, None]
    if objective.user_weights:  # beside a minimum rate, where the problems come one at a time
        objective = replace(objective, user_weights=tuple(weights[0]))
    if owners is None or objective.user_weights:
        rates = objective.split(common, private)
        values = objective(rates, powers)
    else:
        rates = private + common[..., None] * np.eye(private.shape[2])[owners, None]
        values = objective(weights[:, None] * rates, powers)
    return values.mean(axis=1), rates.mean(axis=1), common.mean(axis=1), private.mean(axis=1)
