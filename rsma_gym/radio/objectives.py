"""How the users share the common rate, and what a slot is worth."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.rates import stream_rates, sum_rates
from rsma_gym.radio.settings import ObjectiveFunction, ObjectiveSettings

# Each objective's label and unit. A kernel knows an objective by its place here.
_LABELS = {
    "sum-rate": ("sum-rate", "bit/s/Hz"),
    "max-min": ("least rate", "bit/s/Hz"),
    "proportional": ("proportional utility", ""),
    "energy-efficiency": ("energy efficiency", "bit/s/Hz/W"),
    "function": ("own objective", ""),
}
*NAMES, FUNCTION = _LABELS
SUM_RATE, MAX_MIN, PROPORTIONAL, ENERGY_EFFICIENCY = range(len(NAMES))


@dataclass(frozen=True)
class Objective:
    """The value of a slot. Call it on `user_rates` (..., K) and `power` (...) to get the values (...).

    With r = `data_share` × `user_rates`, the value is f(r, power) − `shortfall_penalty` × Σ max(0, `min_rate` − r).
    By `name`, f is Σ r, min r, Σ ln(1 + r), Σ r / (power + `circuit_power`), or the user's `function`.
    """

    name: str = "sum-rate"
    function: ObjectiveFunction | None = None
    min_rate: float = 0.0
    shortfall_penalty: float = 1.0
    circuit_power: float = 1.0
    data_share: float = 1.0
    """The share of a slot that is left for data after the pilots."""

    @property
    def penalised(self) -> bool:
        """Whether a rate under `min_rate` costs anything."""
        return self.min_rate > 0 and self.shortfall_penalty > 0

    @property
    def is_sum_rate(self) -> bool:
        """Whether the value is the sum-rate and nothing else."""
        return self.name == "sum-rate" and not self.penalised

    @property
    def label(self) -> str:
        """The value's name in tables and plots."""
        return _LABELS[self.name][0] + (" less shortfall" if self.penalised else "")

    @property
    def unit(self) -> str:
        """The value's unit, if it has one."""
        return _LABELS[self.name][1]

    @property
    def terms(self) -> np.ndarray:
        """The objective as `slot_value` takes it."""
        kind = list(_LABELS).index(self.name)
        return np.array([kind, self.min_rate, self.shortfall_penalty, self.circuit_power, self.data_share], float)

    def __call__(self, user_rates: ArrayLike, power: ArrayLike) -> np.ndarray:
        rates = np.array(user_rates, np.float64, order="C")
        powers = np.array(np.broadcast_to(power, rates.shape[:-1]), np.float64, order="C")
        values = np.empty(powers.shape)
        _value_rows(self.terms, rates.reshape(-1, rates.shape[-1]), powers.reshape(-1), values.reshape(-1))
        if self.function is not None:
            values += _checked_call(self.function, self.data_share * rates, powers)
        return values

    def of_gains(self, gains: np.ndarray, power: ArrayLike, rate_splitting: bool = True) -> np.ndarray:
        """The values (...) of gains (..., K, K+1) that cost `power` (...)."""
        if self.is_sum_rate:
            return self.data_share * sum_rates(gains, rate_splitting)
        return self(user_rates(*stream_rates(gains, rate_splitting)), power)


def build_objective(settings: ObjectiveSettings, data_share: float = 1.0) -> Objective:
    """The objective that the arguments describe."""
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
    if checks.number("min_rate", settings.min_rate, 0) == 0:
        settings.refuse("shortfall_penalty", "without a min_rate")
    return Objective(
        name,
        function,
        min_rate=float(settings.min_rate),
        shortfall_penalty=checks.number("shortfall_penalty", settings.shortfall_penalty, 0),
        circuit_power=checks.number("circuit_power", settings.circuit_power, 0),
        data_share=data_share,
    )


def user_rates(common: ArrayLike, private: ArrayLike) -> np.ndarray:
    """Each user's rate (..., K), once the common rate (...) is shared out on top of the private rates (..., K).

    The weakest users are raised to one level: rₖ = max(privateₖ, level), with Σ (rₖ − privateₖ) = common.
    """
    rates = np.array(private, np.float64, order="C")
    shared = np.array(np.broadcast_to(common, rates.shape[:-1]), np.float64, order="C")
    _share_rows(shared.reshape(-1), rates.reshape(-1, rates.shape[-1]))
    return rates


@kernel
def share_common(common: float, private: np.ndarray, out: np.ndarray) -> None:
    """Write one slot's `user_rates` to `out` (K,), which may be `private` itself."""
    # Users above the level get nothing, and leaving them out lowers it. That repeats until nobody else is above it.
    level, sharing = np.inf, private.size + 1
    while True:
        total, count = common, 0
        for user in range(private.size):
            if private[user] <= level:
                total, count = total + private[user], count + 1
        if count == 0 or count >= sharing:
            break
        level, sharing = total / count, count
    for user in range(private.size):
        out[user] = max(private[user], level) if common > 0 else private[user]


@kernel
def slot_value(terms: np.ndarray, rates: np.ndarray, power: float) -> float:
    """The value of `user_rates` (K,) under `Objective.terms`. For a user's function it is the penalty alone."""
    kind, min_rate, penalty, circuit_power, data_share = terms[0], terms[1], terms[2], terms[3], terms[4]
    total, least, utility, shortfall = 0.0, np.inf, 0.0, 0.0
    for user in range(rates.size):
        rate = data_share * rates[user]
        total, least = total + rate, min(least, rate)
        shortfall += max(min_rate - rate, 0.0)
        if kind == PROPORTIONAL:
            utility += math.log1p(rate)
    if kind == SUM_RATE:
        utility = total
    elif kind == MAX_MIN:
        utility = least
    elif kind == ENERGY_EFFICIENCY and total > 0:
        utility = total / (power + circuit_power)
    return utility - penalty * shortfall


@kernel
def _share_rows(common: np.ndarray, rates: np.ndarray) -> None:
    for row in range(len(rates)):
        share_common(common[row], rates[row], rates[row])


@kernel
def _value_rows(terms: np.ndarray, rates: np.ndarray, powers: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(rates)):
        out[row] = slot_value(terms, rates[row], powers[row])


def _checked_call(function: ObjectiveFunction, rates: np.ndarray, powers: np.ndarray) -> np.ndarray:
    values = np.asarray(function(rates, powers))
    name = f"the objective function {getattr(function, '__name__', function)}"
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
