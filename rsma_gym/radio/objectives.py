"""How the users share the common rate, and what a slot is worth."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.kernels import formula, kernel
from rsma_gym.radio.decoding import IDEAL, Decoding, build_decoding
from rsma_gym.radio.rates import stream_rates
from rsma_gym.radio.settings import ObjectiveFunction, ObjectiveSettings, RewardSettings, for_each_user, one_or_each
from rsma_gym.radio.sharing import ENERGY_EFFICIENCY, MAX_MIN, PROPORTIONAL, SUM_RATE, Claims, split_common
from rsma_gym.radio.tensors import Array, as_array, as_tensors, has_tensor, log1p, maximum, minimum

# Each objective's label and unit. A kernel knows an objective by its place here.
_LABELS = {
    "sum-rate": ("sum-rate", "bit/s/Hz"),
    "max-min": ("least rate", "bit/s/Hz"),
    "proportional": ("proportional utility", ""),
    "energy-efficiency": ("energy efficiency", "bit/s/Hz/W"),
    "function": ("own objective", ""),
}
*NAMES, FUNCTION = _LABELS
_MOST_WEIGHT = 1e12
_N_SHARED_TERMS = 4  # of `Objective.terms`


@dataclass(frozen=True)
class Objective:
    """The value of a slot. Call it on `user_rates` (..., K) and `power` (...) to get the values (...).

    With r = `data_share` × `user_rates`, the value is f(r, power) − `shortfall_penalty` × Σ max(0, `min_rate` − r).
    By `name`, f is Σ weight·r, min r, Σ ln(1 + r), Σ r / (power + `circuit_power`), or the user's `function`.
    Tensors give a tensor, with gradients.
    """

    name: str = "sum-rate"
    function: ObjectiveFunction | None = None
    min_rate: float | tuple[float, ...] = 0.0
    """One for all users, or one for each."""
    shortfall_penalty: float = 1.0
    circuit_power: float = 1.0
    data_share: float = 1.0
    """The share of a slot that is left for data after the pilots."""
    user_weights: tuple[float, ...] | None = None
    """For the sum-rate: what each user's rate counts for."""
    decoding: Decoding = IDEAL
    """How `of_gains` turns gains into rates."""

    @property
    def penalised(self) -> bool:
        """Whether a rate under `min_rate` costs anything."""
        most = max(self.min_rate) if isinstance(self.min_rate, tuple) else self.min_rate
        return most > 0 and self.shortfall_penalty > 0

    @property
    def is_sum_rate(self) -> bool:
        """Whether the value is the sum-rate, weighted or not, and nothing else."""
        return self.name == "sum-rate" and not self.penalised

    @property
    def label(self) -> str:
        """The value's name in tables and plots."""
        weighted = "weighted " if self.user_weights else ""
        return weighted + _LABELS[self.name][0] + (" less shortfall" if self.penalised else "")

    @property
    def unit(self) -> str:
        """The value's unit, if it has one."""
        return _LABELS[self.name][1]

    @property
    def terms(self) -> np.ndarray:
        """The objective as `slot_value` takes it. It ends with a minimum rate and a weight, for all users or each."""
        shared = self._kind, self.shortfall_penalty, self.circuit_power, self.data_share
        if self.user_weights or isinstance(self.min_rate, tuple):
            return np.append(shared, np.column_stack(np.broadcast_arrays(self.min_rate, self.user_weights or 1.0)))
        return np.array([*shared, self.min_rate, 1.0], float)

    @property
    def _kind(self) -> int:
        return list(_LABELS).index(self.name)

    @property
    def claims(self) -> Claims:
        """The objective as `split_common` takes it. It has no `min_rates` where `share_common` gives the best split."""
        weights = np.array(self.user_weights or (), float)
        if self.penalised and isinstance(self.min_rate, tuple):
            min_rates = np.array(self.min_rate, float)
        else:
            min_rates = np.full(len(weights), self.min_rate * self.penalised, float)
        return Claims(self._kind, float(self.shortfall_penalty * self.penalised), min_rates, weights)

    def split(self, common: Array, private: Array) -> Array:
        """Each user's rate (..., K): its private rate (..., K), and its share of the common rate (...).

        The shares are the best for a named objective with its penalty. For a user's function they make up the
        shortfalls first, and then raise the weakest users.
        """
        if not len((claims := self.claims).min_rates):
            return user_rates(common, private)
        if has_tensor(common, private):
            xp, (common, private) = as_tensors(common, private)
            each = list(xp.unstack(private, axis=-1))
            plain = claims._replace(min_rates=claims.min_rates.tolist(), weights=claims.weights.tolist())
            split_common(plain, common, each)
            return xp.stack(xp.broadcast_arrays(*each), axis=-1)
        rates = np.array(private, np.float64, order="C")
        self._require_users(rates.shape)
        shared = np.array(np.broadcast_to(common, rates.shape[:-1]), np.float64, order="C")
        _split_rows(claims, shared.reshape(-1), rates.reshape(-1, rates.shape[-1]))
        return rates

    def _require_users(self, shape: tuple[int, ...]) -> None:
        """Refuse rates for another number of users than the lists have, since kernels check no index."""
        for listed in (self.min_rate, self.user_weights):
            if isinstance(listed, tuple) and shape[-1:] != (len(listed),):
                raise InputError(
                    f"rates of shape {shape} are not allowed; give (..., {len(listed)}), one for each user"
                )

    def __call__(self, user_rates: Array, power: Array) -> Array:
        if has_tensor(user_rates, power):
            return self._of_tensors(user_rates, power)
        rates = np.array(user_rates, np.float64, order="C")
        self._require_users(rates.shape)
        powers = np.array(np.broadcast_to(power, rates.shape[:-1]), np.float64, order="C")
        values = np.empty(powers.shape)
        _value_rows(self.terms, rates.reshape(-1, rates.shape[-1]), powers.reshape(-1), values.reshape(-1))
        if self.function is not None:
            values += _checked_call(self.function, self.data_share * rates, powers)
        return values

    def _of_tensors(self, user_rates: Array, power: Array) -> Array:
        xp, (rates, power) = as_tensors(user_rates, power)
        self._require_users(tuple(rates.shape))
        powers = xp.broadcast_to(power, rates.shape[:-1])
        values = slot_value(self.terms.tolist(), xp.unstack(rates, axis=-1), powers)
        if self.function is None:
            return values
        own = self.function(self.data_share * rates, powers)
        if not has_tensor(own) or own.shape != powers.shape:
            raise InputError(
                f"the objective function was given tensors, and must return a tensor of shape {tuple(powers.shape)}; "
                "use only what tensors can do, and reduce over the last axis (axis=-1)"
            )
        return values + own

    def of_gains(self, gains: Array, power: Array, rate_splitting: bool = True) -> Array:
        """The values (...) of gains (..., K, K+1) that cost `power` (...)."""
        common, private = stream_rates(gains, rate_splitting, self.decoding)
        if self.is_sum_rate and not self.user_weights:
            return self.data_share * (common + private.sum(-1))
        return self(self.split(common, private), power)


def build_objective(settings: ObjectiveSettings, data_share: float = 1.0, n_users: int | None = None) -> Objective:
    """The objective that the arguments describe. Only with `n_users` may `min_rate` be a list."""
    given, function = settings.objective, None
    if callable(given):
        name, function = FUNCTION, given
    elif isinstance(given, str) and ":" in given:
        name, function = FUNCTION, checks.importable("objective", given)
    elif isinstance(given, str) and given in NAMES:
        name = given
    else:
        remedy = checks.suggestion(given, NAMES)
        raise InputError(f"objective={given!r} is not known; {remedy}, or give a function or 'module:name'")
    if name != "energy-efficiency":
        settings.refuse("circuit_power", "unless objective='energy-efficiency'")
    min_rate = _min_rate(settings.min_rate, n_users)
    if min_rate == 0:
        settings.refuse("shortfall_penalty", "without a min_rate")
    return Objective(
        name,
        function,
        min_rate=min_rate,
        shortfall_penalty=checks.number("shortfall_penalty", settings.shortfall_penalty, 0),
        circuit_power=checks.number("circuit_power", settings.circuit_power, 0),
        data_share=data_share,
    )


def _min_rate(given: object, n_users: int | None) -> float | tuple[float, ...]:
    """The checked `min_rate`. A list of equal rates becomes one number."""
    if n_users is None:
        return checks.number("min_rate", given, 0)
    rates = one_or_each("min_rate", given, n_users, math.inf)
    return rates[0] if isinstance(rates, tuple) and len(set(rates)) == 1 else rates


def build_reward(settings: RewardSettings, n_users: int) -> Objective:
    """The objective that the arguments describe, with its receivers and its users' weights."""
    objective = replace(build_objective(settings, n_users=n_users), decoding=build_decoding(settings))
    if objective.name != "sum-rate":
        settings.refuse("user_weights", f"on the {objective.label}, since weights belong to the sum-rate")
    if settings.user_weights is None:
        return objective
    weights = for_each_user("user_weights", settings.user_weights, n_users, _MOST_WEIGHT)
    if not any(weights):
        raise InputError("user_weights are all 0, which leaves nothing to maximise; give some user a weight")
    return replace(objective, user_weights=weights)


def user_rates(common: Array, private: Array) -> Array:
    """Each user's rate (..., K), once the common rate (...) is shared out on top of the private rates (..., K).

    The weakest users are raised to one level: rₖ = max(privateₖ, level), with Σ (rₖ − privateₖ) = common.
    """
    if has_tensor(common, private):
        return _share_tensors(common, private)
    rates = np.array(private, np.float64, order="C")
    shared = np.array(np.broadcast_to(common, rates.shape[:-1]), np.float64, order="C")
    _share_rows(shared.reshape(-1), rates.reshape(-1, rates.shape[-1]))
    return rates


def _share_tensors(common: Array, private: Array) -> Array:
    """`user_rates` for tensors. It runs all the rounds that a slot can need, since reading a tensor is slow."""
    xp, (common, private, level) = as_tensors(common, private, np.inf)
    each = xp.unstack(private, axis=-1)
    for _ in each:
        total, count = _pool(common, each, level)
        level = xp.where(count > 0, total / maximum(count, 1), level)
    return xp.maximum(private, level[..., None])


@formula
def _pool(common: Array, private: Array, level: Array) -> tuple[Array, Array]:
    """The common rate plus the private rates that are at most `level`, and how many those are."""
    total, count = common, 0
    for user in range(len(private)):
        below = private[user] <= level
        total, count = total + below * private[user], count + below
    return total, count


@kernel
def share_common(common: float, private: np.ndarray, out: np.ndarray) -> None:
    """Write one slot's `user_rates` to `out` (K,), which may be `private` itself."""
    # Users above the level get nothing, and leaving them out lowers it. That repeats until nobody else is above it.
    level, sharing = np.inf, private.size + 1
    while True:
        total, count = _pool(common, private, level)
        if count == 0 or count >= sharing:
            break
        level, sharing = total / count, count
    for user in range(private.size):
        out[user] = max(private[user], level) if common > 0 else private[user]


@formula
def slot_value(terms: Array, rates: Array, power: Array) -> Array:
    """The value of `user_rates` (K,) under `Objective.terms`. For a user's function it is the penalty alone."""
    kind, penalty, circuit_power, data_share = terms[0], terms[1], terms[2], terms[3]
    stride = 2 if len(terms) > _N_SHARED_TERMS + 2 else 0
    total, least, utility, shortfall = 0.0, np.inf, 0.0, 0.0
    for user in range(len(rates)):
        min_rate, weight = terms[_N_SHARED_TERMS + stride * user], terms[_N_SHARED_TERMS + stride * user + 1]
        rate = data_share * rates[user]
        total, least = total + weight * rate, minimum(least, rate)
        shortfall = shortfall + maximum(min_rate - rate, 0.0)
        if kind == PROPORTIONAL:
            utility = utility + log1p(rate)
    if kind == SUM_RATE:
        utility = total
    elif kind == MAX_MIN:
        utility = least
    elif kind == ENERGY_EFFICIENCY:
        spent = power + circuit_power
        utility = total / (spent + (spent == 0))  # with no power there is no rate either
    return utility - penalty * shortfall


@kernel
def _share_rows(common: np.ndarray, rates: np.ndarray) -> None:
    for row in range(len(rates)):
        share_common(common[row], rates[row], rates[row])


@kernel
def _split_rows(claims: Claims, common: np.ndarray, rates: np.ndarray) -> None:
    for row in range(len(rates)):
        split_common(claims, common[row], rates[row])


@kernel
def _value_rows(terms: np.ndarray, rates: np.ndarray, powers: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(rates)):
        out[row] = slot_value(terms, rates[row], powers[row])


def _checked_call(function: ObjectiveFunction, rates: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """The values that a user's function returns, if they are finite and one for each slot."""
    name = f"the objective function {getattr(function, '__name__', function)}"
    values = as_array(f"the result of {name}", function(rates, powers))
    if values.shape != powers.shape or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name} returned {values.dtype} of shape {values.shape} for user_rates of shape {rates.shape}; "
            f"return real numbers of shape {powers.shape}, by reducing over the last axis (axis=-1)"
        )
    if not np.isfinite(values).all():
        place = tuple(np.argwhere(~np.isfinite(values))[0])
        raise InputError(
            f"{name} returned {values[place]} for user_rates={rates[place].tolist()} and power={powers[place]:g}; "
            "every value must be finite (no NaN or infinity), also where a rate is 0"
        )
    return values
