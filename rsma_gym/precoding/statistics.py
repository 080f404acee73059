"""The `statistics` wrapper: what is known of each precoder, in terms that mean the same on any codebook."""

import math

import gymnasium as gym
import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.precoding.problem import PrecodingProblem

# The columns of a row. The first three never change.
POWER, COMMON_SHARE, LARGEST_SHARE, DOUBT, MEAN, RECENT, AGE, DEBT = range(8)
N_COLUMNS = 8
# What is kept for each precoder of a lane, and for the lane as a whole.
_COUNT, _MEAN, _RECENT, _LAST_SLOT, _DOUBT = range(5)
_SLOT, _LEVEL, _N_KNOWN, _CENTRE, _SQUARES = range(5)

LIMIT = 10.0
_RECENT_WEIGHT = 0.3  # of a new report, so that `recent` averages the last three or so
_LEVEL_WEIGHT = 0.1  # of a slot's best report, so that `level` averages the last ten or so
_HALF_AGE_SLOTS = 30.0
_LEAST_DEVIATION = 1e-30  # keeps its inverse finite in float32
_LEVEL_UNIT = 10.0  # brings usual sum-rates near 1


class Statistics(Transform[PrecodingProblem]):
    """Shows `rows` (J, 8), one for each precoder, and a `summary` (3,) of the episode. All lie within ±10.

    A value is what the objective gives for the users' reports, so no true gain enters. Values are standardised by the
    mean and standard deviation of the precoders' first reports. The columns of a row are:

    - its power less the budget, over the standard deviation of the codebook's powers;
    - the common stream's share of that power, and the largest private stream's share;
    - 1 / √(1 + the number of its reports);
    - its mean value and its recent value, both 0 until it has a report;
    - a / (a + 30), where its last report is a slots old;
    - the first column times queue / budget. Under the wrapper `weights` its weight is fixed at −2.

    The summary is queue / budget, 1 / √(1 + slot), and a tenth of the recent slots' best value.

    A learner that looks one slot ahead would never try a doubtful precoder. So the reward gains `curiosity` standard
    deviations times the sum of 1 / √(1 + reports) over the sensed precoders.
    """

    def __init__(self, problem: PrecodingProblem, spaces: Spaces, n_lanes: int, curiosity: float = 0.4) -> None:
        super().__init__(problem, spaces, n_lanes)
        self._curiosity = checks.number("curiosity", curiosity, 0)
        self.require(observations=True)
        n_precoders = problem.n_precoders
        checks.fits_in_memory(f"the statistics of {n_lanes} lanes", 76 * n_lanes * n_precoders, "lower num_envs")
        shapes = {"rows": (n_precoders, N_COLUMNS), "summary": (3,)}
        self.observation_space = gym.spaces.Dict(
            {name: gym.spaces.Box(-LIMIT, LIMIT, shape, np.float32) for name, shape in shapes.items()}
        )
        self._fixed = np.tile(_describe(problem), (n_lanes, 1, 1))
        self._budgets = np.full(n_lanes, problem.power_budget)
        self._precoders = np.zeros((n_lanes, 5, n_precoders), np.float32)
        self._episodes = np.zeros((n_lanes, 5))

    def change_scenario(self, lane: int, problem: PrecodingProblem) -> None:
        self._fixed[lane], self._budgets[lane] = _describe(problem), problem.power_budget

    def start(self, lanes: np.ndarray, obs: np.ndarray, info: Info) -> None:
        self._precoders[lanes], self._episodes[lanes] = 0, 0
        self._precoders[lanes, _DOUBT] = 1
        if "sweep_values" in info:
            everything = np.tile(np.arange(self.problem.n_precoders), (self.n_lanes, 1))
            _record(lanes, 0, everything, info["sweep_values"], self._precoders, self._episodes)

    def reward(self, reward: np.ndarray, info: Info) -> np.ndarray:
        if not (self._curiosity and len(self.playing)):
            return reward
        return reward + self._curiosity * _novelty(self.playing, info["sensed"], self._precoders, self._episodes)

    def update(self, lanes: np.ndarray, obs: np.ndarray, info: Info) -> None:
        _record(lanes, 1, info["sensed"], info["sensed_values"], self._precoders, self._episodes)

    def observation(self, obs: np.ndarray, info: Info) -> dict[str, np.ndarray]:
        rows = np.empty((self.n_lanes, self.problem.n_precoders, N_COLUMNS), np.float32)
        summary = np.empty((self.n_lanes, 3), np.float32)
        _show(self._fixed, self._precoders, self._episodes, info["queue"], self._budgets, rows, summary)
        return {"rows": rows, "summary": summary}


class PlainStatistics(Statistics):
    """The same rows and summary, and no bonus in the reward."""

    def __init__(self, problem: PrecodingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes, curiosity=0)


def _describe(problem: PrecodingProblem) -> np.ndarray:
    """The columns (3, J) that never change."""
    parts = np.ascontiguousarray(problem.codebook.swapaxes(1, 2), complex).view(float)  # real and imaginary
    by_stream = np.einsum("jsl,jsl->js", parts, parts)
    shares = by_stream / np.maximum(by_stream.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    # Where all powers are nearly equal, their differences are rounding errors and must not be blown up.
    spread = max(problem.powers.std(), 0.01 * problem.power_budget)
    power = np.clip((problem.powers - problem.power_budget) / spread, -LIMIT, LIMIT)
    return np.array([power, shares[:, 0], shares[:, 1:].max(axis=1)], np.float32)


@kernel
def _deviation(episode: np.ndarray) -> float:
    """The standard deviation of the precoders' first reports."""
    return math.sqrt(episode[_SQUARES] / max(episode[_N_KNOWN], 1.0))


@kernel
def _novelty(lanes: np.ndarray, sensed: np.ndarray, precoders: np.ndarray, episodes: np.ndarray) -> np.ndarray:
    """Each lane's sum of 1 / √(1 + reports) over the distinct sensed precoders, times its deviation."""
    novelty = np.zeros(len(episodes))
    for lane in lanes:
        for place, j in enumerate(sensed[lane]):
            if j not in sensed[lane, :place]:
                novelty[lane] += precoders[lane, _DOUBT, j] * _deviation(episodes[lane])
    return novelty


@kernel
def _record(
    lanes: np.ndarray, n_slots: int, sensed: np.ndarray, values: np.ndarray, precoders: np.ndarray, episodes: np.ndarray
) -> None:
    """Move on by `n_slots`, and take in one slot's reports. A precoder that is sensed twice gives only one."""
    for lane in lanes:
        kept, episode = precoders[lane], episodes[lane]
        episode[_SLOT] += n_slots
        best, is_first_slot = -math.inf, episode[_N_KNOWN] == 0
        for place in range(sensed.shape[1]):
            j, value = sensed[lane, place], values[lane, place]
            best = max(best, value)
            if kept[_COUNT, j] == 0:
                kept[_RECENT, j] = value
                episode[_N_KNOWN] += 1  # Welford's running mean and sum of squares
                surprise = value - episode[_CENTRE]
                episode[_CENTRE] += surprise / episode[_N_KNOWN]
                episode[_SQUARES] += surprise * (value - episode[_CENTRE])
            elif kept[_LAST_SLOT, j] == episode[_SLOT]:
                continue
            kept[_COUNT, j] += 1
            kept[_MEAN, j] += (value - kept[_MEAN, j]) / kept[_COUNT, j]
            kept[_RECENT, j] += _RECENT_WEIGHT * (value - kept[_RECENT, j])
            kept[_LAST_SLOT, j] = episode[_SLOT]
            kept[_DOUBT, j] = 1 / math.sqrt(1 + kept[_COUNT, j])
        episode[_LEVEL] += (1.0 if is_first_slot else _LEVEL_WEIGHT) * (best - episode[_LEVEL])


@fast_kernel
def _show(
    described: np.ndarray,
    precoders: np.ndarray,
    episodes: np.ndarray,
    queue: np.ndarray,
    budgets: np.ndarray,
    rows: np.ndarray,
    summary: np.ndarray,
) -> None:
    limit, half_age, zero = np.float32(LIMIT), np.float32(_HALF_AGE_SLOTS), np.float32(0)
    for lane in range(len(rows)):
        fixed, kept, episode, out = described[lane], precoders[lane], episodes[lane], rows[lane]
        backlog = np.float32(min(queue[lane] / budgets[lane], LIMIT))
        slot, centre = np.float32(episode[_SLOT]), np.float32(episode[_CENTRE])
        deviation = _deviation(episode)
        per_value = np.float32(1 / deviation if deviation > _LEAST_DEVIATION else 0.0)
        for j in range(out.shape[0]):
            scale, age = per_value if kept[_COUNT, j] > 0 else zero, slot - kept[_LAST_SLOT, j]
            out[j, POWER] = fixed[POWER, j]
            out[j, COMMON_SHARE] = fixed[COMMON_SHARE, j]
            out[j, LARGEST_SHARE] = fixed[LARGEST_SHARE, j]
            out[j, DOUBT] = kept[_DOUBT, j]
            out[j, MEAN] = min(max(scale * (kept[_MEAN, j] - centre), -limit), limit)
            out[j, RECENT] = min(max(scale * (kept[_RECENT, j] - centre), -limit), limit)
            out[j, AGE] = age / (age + half_age)
            out[j, DEBT] = min(max(backlog * fixed[POWER, j], -limit), limit)
        summary[lane, 0], summary[lane, 1] = backlog, 1 / math.sqrt(1 + episode[_SLOT])
        summary[lane, 2] = min(max(episode[_LEVEL] / _LEVEL_UNIT, -LIMIT), LIMIT)
