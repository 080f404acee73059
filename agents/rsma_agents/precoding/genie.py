"""The reference that sees the whole episode's channels."""

from typing import Any, NamedTuple

import numpy as np

from rsma_agents.core.suite import NotApplicableError
from rsma_agents.precoding.base import SensingAgent, channel_access
from rsma_agents.precoding.outcomes import by_user, true_values
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.numerics.threads import one_thread
from rsma_gym.precoding import PrecodingProblem

_VALUES_AT_ONCE = 2**20  # slots × precoders, so that a long episode needs no table of them all
_ROUNDING = 1e-9  # of one slot's budget, so that an upgrade that fits exactly is bought


class Genie(SensingAgent):
    """Takes each slot's best precoder at the price on power that spends the budget.

    It senses that precoder alone, so noisy reports cannot mislead it, and it senses `feedback_delay` slots ahead.
    Its total is within one slot's value of the linear programme that bounds every policy within the budget.
    """

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self._channels = channel_access(env, "genie")
        if self.problem.horizon is None:
            raise NotApplicableError("genie plans a whole episode, but this env's never end; give max_episode_steps=")
        self._horizon = self.problem.horizon
        checks.fits_in_memory(
            f"genie's view of {self._horizon} slots in {self.n_lanes} lanes",
            self._horizon * (32 * self.problem.n_users * self.problem.n_antennas + 8 * self.n_lanes),
            "lower max_episode_steps",
        )
        self._choices = np.zeros((self.n_lanes, self._horizon), np.int64)
        self._slots = np.zeros(self.n_lanes, np.int64)

    @one_thread()
    def start(self, lanes: np.ndarray, obs: np.ndarray, info: dict[str, Any]) -> None:
        self._slots[lanes] = 0
        for lane in lanes.tolist():
            choices = best_choices(self.problem, self._channels.episode_channels(lane, self._horizon))
            self._choices[lane] = np.pad(choices, (0, self._horizon - len(choices)), "edge")

    def choose(self, obs: np.ndarray) -> np.ndarray:
        choices = self._choices[np.arange(self.n_lanes), np.minimum(self._slots, self._horizon - 1)]
        return choices[:, None].repeat(self.problem.n_sensed, axis=1)

    def update(self, obs: np.ndarray, info: dict[str, Any]) -> None:
        self._slots += 1


class _Upgrade(NamedTuple):
    """Replacing the precoder of one `choice` by the next dearer on its hull, which buys `rate` in value per W."""

    rate: float
    choice: int
    precoder: int


def best_choices(problem: PrecodingProblem, channels: np.ndarray) -> np.ndarray:
    """The precoder to choose in each slot whose choice is ever used, for an episode's `channels` (slots, K, L).

    Every choice starts at the cheapest precoder. The upgrades are then bought in order of value per W, for as long
    as the budget lasts. That solves the linear programme but for its last upgrade, of which it would buy a part.
    """
    by_power = np.argsort(problem.powers, kind="stable")
    excess = problem.powers[by_power] - problem.power_budget
    # The first choice serves until the second arrives.
    first_uses = min(problem.feedback_delay + 1, len(channels))
    at_once = max(_VALUES_AT_ONCE // problem.n_precoders, 1)
    starts: list[int] = []
    upgrades: list[_Upgrade] = []
    for first in [0, *range(first_uses, len(channels), at_once)]:
        slots = channels[first : first + at_once] if first else channels[:first_uses]
        values = true_values(problem, by_power, by_user(slots, problem.noise_power))
        for hull in _hulls(excess, values if first else values.mean(axis=1, keepdims=True)):
            upgrades += [_Upgrade(rate, len(starts), place) for place, rate in hull[1:]]
            starts.append(hull[0][0])

    places, spare, stuck = np.array(starts), -excess[0] * len(channels), set()
    for _, choice, place in sorted(upgrades, key=lambda upgrade: -upgrade.rate):
        cost = (excess[place] - excess[places[choice]]) * (1 if choice else first_uses)
        if choice in stuck or cost > spare + _ROUNDING * problem.power_budget:
            stuck.add(choice)
        else:
            places[choice], spare = place, spare - cost
    return by_power[places]


def _hulls(excess: np.ndarray, values: np.ndarray) -> list[list[tuple[int, float]]]:
    """For each column of `values` (J, n), the rising part of the upper concave hull over the sorted `excess`.

    A corner is its row and the slope of the edge that leads to it.
    """
    # Only a precoder that beats every cheaper one can be a corner, and few do.
    record = np.ones(values.shape, bool)
    record[1:] = values[1:] > np.maximum.accumulate(values)[:-1]
    columns, rows = np.nonzero(record.T)
    hulls: list[list[tuple[int, float]]] = [[] for _ in range(values.shape[1])]
    for column, row in zip(columns.tolist(), rows.tolist(), strict=True):
        hull, slope = hulls[column], np.inf
        while hull:
            last, last_slope = hull[-1]
            if gap := excess.item(row) - excess.item(last):
                slope = (values.item(row, column) - values.item(last, column)) / gap
                if slope < last_slope:
                    break
            hull.pop()
        hull.append((row, slope if hull else np.inf))
    return hulls
