"""One slot of precoder sensing in four stages: measure, appraise, choose and transmit.

The simulator runs them in one call, unless imperfect feedback, a user's objective or other cells come in between.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.core.info import InfoTable
from rsma_gym.numerics.kernels import formula, kernel
from rsma_gym.precoding.problem import PrecodingProblem
from rsma_gym.radio.objectives import Objective, share_common, slot_value
from rsma_gym.radio.rates import sense, sinrs, total_rate

MEASURE, APPRAISE, CHOOSE, TRANSMIT = 1, 2, 4, 8
WHOLE_SLOT = MEASURE | APPRAISE | CHOOSE | TRANSMIT
SENSED, MET = range(2)
"""The rows of `Batch.disturbance`."""

_FLOAT_KEYS = ("power", "queue", "cost", "common_rate", "private_rates", "user_rates", "sensed_rates", "sensed_values")
_INDEX_KEYS = ("precoder", "chosen", "sensed")
# Numba takes an array of one record from Python several times faster than a named tuple of numbers.
_PLACES = np.dtype([(key, np.int64) for key in _FLOAT_KEYS + _INDEX_KEYS])
_RULES = np.dtype(
    [
        ("objective", np.float64, Objective().terms.shape),
        ("power_budget", np.float64),
        ("data_share", np.float64),
        ("n_precoders", np.int64),
        ("codebook_stride", np.int64),  # from one lane's codebook to the next; 0 where the lanes share one
        ("is_sum_rate", bool),
        ("rate_splitting", bool),
        ("uses_observation", bool),  # whether the observation holds the true gains of the precoder in use
    ],
    align=True,
)


class Batch(NamedTuple):
    """All that a slot reads and writes. Apart from the first four, the arrays have the lanes as their first axis."""

    rules: np.ndarray
    """One record of the problem's numbers."""
    places: np.ndarray
    """One record of where each info key starts in `floats` or `indices`."""
    columns: np.ndarray
    """The codebook as planes (J, K+1, 2, L), or those of all lanes one after another. So are the `powers`."""
    powers: np.ndarray
    actions: np.ndarray
    channels: np.ndarray
    """The coming slot's, as planes (K, 2, L)."""
    disturbance: np.ndarray
    """Noise plus other cells' interference over the noise (2, K): as `SENSED`, and as `MET` by the data."""
    pending: np.ndarray
    """A ring of the last `feedback_delay` choices."""
    observation: np.ndarray
    reward: np.ndarray
    energy: np.ndarray
    """The power that the episode has spent."""
    elapsed: np.ndarray
    floats: np.ndarray
    indices: np.ndarray


def info_table(problem: PrecodingProblem, n_lanes: int) -> InfoTable:
    """Room for a step's info."""
    widths: dict[str, int | None] = dict.fromkeys(_FLOAT_KEYS + _INDEX_KEYS)
    widths |= dict.fromkeys(["private_rates", "user_rates"], problem.n_users)
    widths |= dict.fromkeys(["sensed", "sensed_rates", "sensed_values"], problem.n_sensed)
    return InfoTable(n_lanes, widths, _INDEX_KEYS)


def places_of(info: InfoTable) -> np.ndarray:
    """`Batch.places`."""
    first = info.first_columns()
    return np.array([tuple(first[key] for key in _FLOAT_KEYS + _INDEX_KEYS)], _PLACES)


def rules_of(problem: PrecodingProblem) -> np.ndarray:
    """`Batch.rules`."""
    rules, objective = np.zeros(1, _RULES), problem.objective
    rules["objective"], rules["is_sum_rate"] = objective.terms, objective.is_sum_rate
    rules["power_budget"], rules["data_share"] = problem.power_budget, objective.data_share
    rules["rate_splitting"], rules["n_precoders"] = problem.rate_splitting, problem.n_precoders
    rules["uses_observation"] = problem.exact_feedback and problem.feedback_delay == 0
    return rules


@kernel
def run(batch: Batch, lanes: np.ndarray, stages: int) -> bool:
    """Run the stages whose bits are set. Returns False, having changed nothing, on an index out of range."""
    n_lanes, n_sensed = batch.actions.shape
    observed = batch.observation.reshape(n_lanes, n_sensed, batch.channels.shape[1], batch.columns.shape[1])
    ratios, rates = np.empty(observed.shape[3]), np.empty(observed.shape[2])
    if stages & MEASURE and not _measure(batch, lanes, observed):
        return False
    if stages & APPRAISE:
        _appraise(batch, lanes, observed, ratios, rates)
    if stages & CHOOSE:
        _choose(batch, lanes)
    if stages & TRANSMIT:
        _transmit(batch, lanes, observed, np.empty(observed.shape[2:], np.float32), ratios, rates)
    return True


@formula
def _measure(batch: Batch, lanes: np.ndarray, gains: np.ndarray) -> bool:
    """Write the actions' true gains to the observation, if all are in range."""
    actions = batch.actions
    for lane in lanes:
        for place in range(actions.shape[1]):
            if not 0 <= actions[lane, place] < batch.rules[0]["n_precoders"]:
                return False
    for lane in lanes:
        for place in range(actions.shape[1]):
            _sense_in_cell(batch, lane, actions[lane, place], gains[lane, place])
    return True


@formula
def _appraise(batch: Batch, lanes: np.ndarray, gains: np.ndarray, ratios: np.ndarray, rates: np.ndarray) -> None:
    """Write `sensed`, `sensed_rates` and `sensed_values`, from the observation alone."""
    rules, at = batch.rules[0], batch.places[0]
    for lane in lanes:
        for place in range(gains.shape[1]):
            index = batch.actions[lane, place]
            sinrs(gains[lane, place], rules["rate_splitting"], ratios)
            rate = total_rate(ratios)
            if rules["is_sum_rate"]:
                value = rules["data_share"] * rate
            else:
                share_common(_stream_rates(ratios, rates), rates, rates)
                value = slot_value(rules["objective"], rates, _power(batch, lane, index))
            batch.indices[lane, at["sensed"] + place] = index
            batch.floats[lane, at["sensed_rates"] + place] = rate
            batch.floats[lane, at["sensed_values"] + place] = value


@formula
def _choose(batch: Batch, lanes: np.ndarray) -> None:
    """Choose the best sensed precoder, take the choice that is due into use, and pay for it."""
    at, budget, delay = batch.places[0], batch.rules[0]["power_budget"], batch.pending.shape[1]
    floats = batch.floats
    for lane in lanes:
        best_value, chosen = -np.inf, 0
        for place in range(batch.actions.shape[1]):
            index, value = batch.actions[lane, place], floats[lane, at["sensed_values"] + place]
            # The action is a set, so its order must not decide a tie: the cheaper precoder wins.
            if value > best_value or (
                value == best_value and (_power(batch, lane, index), index) < (_power(batch, lane, chosen), chosen)
            ):
                best_value, chosen = value, index
        used = chosen
        if delay:
            if batch.elapsed[lane] == 0:
                batch.pending[lane, :] = chosen
            due = batch.elapsed[lane] % delay
            used, batch.pending[lane, due] = batch.pending[lane, due], chosen
        batch.indices[lane, at["chosen"]], batch.indices[lane, at["precoder"]] = chosen, used
        floats[lane, at["power"]] = floats[lane, at["cost"]] = power = _power(batch, lane, used)
        floats[lane, at["queue"]] = max(floats[lane, at["queue"]] - budget + power, 0.0)
        batch.energy[lane] += power
        batch.elapsed[lane] += 1


@formula
def _transmit(
    batch: Batch, lanes: np.ndarray, observed: np.ndarray, gains: np.ndarray, ratios: np.ndarray, rates: np.ndarray
) -> None:
    """Write the rates and the reward that the precoder in use gets on the true channel."""
    rules, at, floats = batch.rules[0], batch.places[0], batch.floats
    n_users, n_streams = observed.shape[2:]
    for lane in lanes:
        used, place = batch.indices[lane, at["precoder"]], 0
        if rules["uses_observation"]:
            while batch.actions[lane, place] != used:
                place += 1
        else:
            _sense_in_cell(batch, lane, used, gains)
        for user in range(n_users):
            change = batch.disturbance[lane, SENSED, user] / batch.disturbance[lane, MET, user]
            for stream in range(n_streams):
                gain = observed[lane, place, user, stream] if rules["uses_observation"] else gains[user, stream]
                gains[user, stream] = gain * change
        sinrs(gains, rules["rate_splitting"], ratios)
        floats[lane, at["common_rate"]] = common = _stream_rates(ratios, rates)
        for user in range(n_users):
            floats[lane, at["private_rates"] + user] = rates[user]
        share_common(common, rates, rates)
        for user in range(n_users):
            floats[lane, at["user_rates"] + user] = rates[user]
        if rules["is_sum_rate"]:
            batch.reward[lane] = rules["data_share"] * total_rate(ratios)
        else:
            batch.reward[lane] = slot_value(rules["objective"], rates, _power(batch, lane, used))


@formula
def _sense_in_cell(batch: Batch, lane: int, index: int, gains: np.ndarray) -> None:
    """Write a precoder's true gains over the noise and the interference that is sensed."""
    sense(batch.channels, lane, batch.columns, _row(batch, lane, index), gains)
    for user in range(gains.shape[0]):
        if batch.disturbance[lane, SENSED, user] != 1:
            for stream in range(gains.shape[1]):
                gains[user, stream] /= batch.disturbance[lane, SENSED, user]


@formula
def _row(batch: Batch, lane: int, index: int) -> int:
    """Where a lane's precoder is in `columns` and `powers`."""
    return lane * batch.rules[0]["codebook_stride"] + index


@formula
def _power(batch: Batch, lane: int, index: int) -> float:
    return batch.powers[_row(batch, lane, index)]


@formula
def _stream_rates(ratios: np.ndarray, private: np.ndarray) -> float:
    """The common rate of these SINRs. The private rates go to `private`."""
    for user in range(private.size):
        private[user] = math.log2(1.0 + ratios[user + 1])
    return math.log2(1.0 + ratios[0])
