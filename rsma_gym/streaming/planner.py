"""The cross-frame planner: it plans the whole window and commits one slot."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.streaming.allocation import CHANCE, FREE, SHARE, response_table, split
from rsma_gym.streaming.problem import StreamingProblem
from rsma_gym.streaming.ratio_bins import ratio_bin

PRICE_FLOOR = 0.08
ITERATIONS = 10
_COLD_START_FACTOR = 30  # times as many iterations, while there are no prices to start from
_UNSET = 0.0
_FIRST_PRICE = 0.3  # in QoE per budget
_FIRST_STEP = 0.5  # a price is multiplied by exp(step·excess), and the steps shrink as 1/√n
_MAX_EXCESS = 4.0  # of the budget, so that one step cannot overshoot far
_LEAST_PRICE = 1e-7  # steps multiply the price, so it must stay above zero


class _PlanState(NamedTuple):
    values: np.ndarray
    """(lanes, W+1, rows, columns): what each tile is worth."""
    states: np.ndarray
    transition: np.ndarray
    responses: np.ndarray
    prices: np.ndarray
    expected_qoe: np.ndarray
    expected_use: np.ndarray


class Planner:
    """Maximises a window's expected QoE, with each slot's expected use of the band within the budget.

    Each slot's band has a price, which decouples the tiles: a backward pass finds a tile's best policy at those
    prices, a forward pass its expected use, and `iterations` subgradient steps move the prices. They start from
    those of the last call. `price_floor`, in QoE per budget, keeps later slots from looking free, which would
    postpone everything to a slot that may turn out blocked.

    The plan that `expected_qoe` and `expected_use` describe is the mix of the tile policies of the later iterations.
    """

    def __init__(
        self,
        problem: StreamingProblem,
        n_lanes: int = 1,
        price_floor: float = PRICE_FLOOR,
        iterations: int = ITERATIONS,
    ) -> None:
        self._budget = float(problem.budget)
        self._floor = max(checks.number("price_floor", price_floor, 0), _LEAST_PRICE) / self._budget
        self._iterations = checks.integer("iterations", iterations, 1, 100_000)
        by_slot = checks.integer("n_lanes", n_lanes), problem.max_window + 1
        self._plan = Specialised(_plan)
        self._state = _PlanState(
            values=np.zeros((n_lanes, *problem.action_space.shape)),
            states=np.zeros(n_lanes, np.int64),
            transition=np.array(problem.link.transition),
            responses=response_table(problem.link, self._budget),
            prices=np.zeros(by_slot),
            expected_qoe=np.zeros(n_lanes),
            expected_use=np.zeros(by_slot),
        )

    @property
    def prices(self) -> np.ndarray:
        """Each slot's price (lanes, W+1), per share of the band."""
        return self._state.prices

    @property
    def expected_qoe(self) -> np.ndarray:
        """What the last plan earns (lanes,)."""
        return self._state.expected_qoe

    @property
    def expected_use(self) -> np.ndarray:
        """What the last plan spends in each slot (lanes, W+1)."""
        return self._state.expected_use

    def reset(self, lanes: np.ndarray | slice = slice(None)) -> None:
        """Forget the prices of the last episode."""
        self.prices[lanes] = _UNSET

    def allocate(self, values: ArrayLike, link: ArrayLike) -> np.ndarray:
        """This slot's shares (lanes, W+1, rows, columns), given what each tile is worth and the link states.

        A tile that has arrived is worth 0. The shares' total is within the budget.
        """
        state = self._state
        if np.shape(values)[-3:] != state.values.shape[1:]:
            raise InputError(f"values of shape {np.shape(values)} are not allowed; give {state.values.shape}")
        state.values[...], state.states[...] = values, link
        shares = np.empty(state.values.shape, np.float32)
        if not self._plan.call(state, self._budget, self._floor, self._iterations, shares):
            raise InputError(f"give finite values, and link states under {len(state.transition)}; the link is {link!s}")
        return shares


@kernel
def _plan(state: _PlanState, budget: float, floor: float, iterations: int, out: np.ndarray) -> bool:
    """Write this slot's shares to `out`. Returns False, having changed nothing, on a bad value or link state."""
    states, transition, responses = state.states, state.transition, state.responses
    prices, expected_qoe, expected_use = state.prices, state.expected_qoe, state.expected_use
    n_lanes, depths = prices.shape
    values, shares = state.values.reshape(n_lanes, depths, -1), out.reshape(n_lanes, -1)
    per_frame = values.shape[2]
    n_states, n_tiles = len(transition), shares.shape[1]
    for lane in range(n_lanes):
        if not (0 <= states[lane] < n_states and math.isfinite(values[lane].sum())):
            return False
    # The tiles of any value, deepest first, so that a slot concerns the first `n_open[slot]` of them.
    tiles, n_open = np.empty(n_tiles, np.int64), np.empty(depths, np.int64)
    worth, use = np.empty(n_tiles), np.empty(depths)
    value = np.empty(n_tiles, np.float32)
    policy = np.empty((depths, n_states, 2, n_tiles), np.float32)
    scratch = np.empty((2, n_states, n_tiles), np.float32)
    for lane in range(n_lanes):
        count = 0
        for depth in range(depths - 1, -1, -1):
            for tile in range(per_frame):
                if values[lane, depth, tile] > 0:
                    tiles[count], value[count] = depth * per_frame + tile, values[lane, depth, tile]
                    count += 1
            n_open[depth] = count

        n_iterations = iterations
        if prices[lane, 0] == _UNSET:
            n_iterations *= _COLD_START_FACTOR
            prices[lane] = max(_FIRST_PRICE / budget, floor)
        expected_qoe[lane], expected_use[lane] = 0.0, 0.0
        total_weight = 0.0
        for iteration in range(n_iterations):
            _backward(value, n_open, transition, responses, prices[lane], policy, scratch[0], scratch[1])
            if iteration == n_iterations - 1:
                worth[:] = 0
                for i in range(count):
                    worth[tiles[i]] = value[i] - scratch[1, states[lane], i]
            qoe = _forward(value, n_open, transition, policy, states[lane], scratch[0], scratch[1], use)
            step = _FIRST_STEP / math.sqrt(1 + iteration)
            if 2 * iteration + 1 >= n_iterations:
                total_weight += step
                expected_qoe[lane] += step / total_weight * (qoe - expected_qoe[lane])
                for slot in range(depths):
                    expected_use[lane, slot] += step / total_weight * (use[slot] - expected_use[lane, slot])
            for slot in range(depths):
                excess = min(use[slot] / budget - 1, _MAX_EXCESS)
                prices[lane, slot] = max(prices[lane, slot] * math.exp(step * excess), floor if slot else _LEAST_PRICE)
        split(worth, responses[states[lane]], budget, shares[lane])
    return True


@fast_kernel
def _backward(
    value: np.ndarray,
    n_open: np.ndarray,
    transition: np.ndarray,
    responses: np.ndarray,
    prices: np.ndarray,
    policy: np.ndarray,
    best: np.ndarray,
    deferred: np.ndarray,
) -> None:
    """Each missing tile's best response by slot and state: V = C + max over e of ζ(e)·(β − C) − λ·e.

    `best` (states, tiles) is V and `deferred` is C, what later slots make of the tile. Both end as slot 0's.
    """
    best[:] = 0
    for slot in range(len(n_open) - 1, -1, -1):
        _mix(transition, False, best, n_open[slot], deferred)
        price, boost = np.float32(prices[slot]), np.float32(1 / prices[slot])
        for state in range(len(transition)):
            for i in range(n_open[slot]):
                gain = value[i] - deferred[state, i]
                response = np.uint32(ratio_bin(gain * boost))
                share = np.float32(responses[state, FREE, response, SHARE])
                chance = np.float32(responses[state, FREE, response, CHANCE])
                policy[slot, state, SHARE, i], policy[slot, state, CHANCE, i] = share, chance
                best[state, i] = deferred[state, i] + chance * gain - price * share


@fast_kernel
def _forward(
    value: np.ndarray,
    n_open: np.ndarray,
    transition: np.ndarray,
    policy: np.ndarray,
    first_state: int,
    missing: np.ndarray,
    failed: np.ndarray,
    use: np.ndarray,
) -> float:
    """Write each slot's expected `use` under `policy`, and return the expected QoE.

    `missing` (states, tiles) is the chance of being in a state with the tile still missing.
    """
    missing[:] = 0
    missing[first_state] = 1
    qoe = np.float32(0)
    for slot in range(len(n_open)):
        used = np.float32(0)
        for state in range(len(transition)):
            for i in range(n_open[slot]):
                arrived = missing[state, i] * policy[slot, state, CHANCE, i]
                used += missing[state, i] * policy[slot, state, SHARE, i]
                qoe += arrived * value[i]
                failed[state, i] = missing[state, i] - arrived
        use[slot] = used
        _mix(transition, True, failed, n_open[slot], missing)
    return float(qoe)


@fast_kernel
def _mix(transition: np.ndarray, transposed: bool, source: np.ndarray, n_tiles: int, out: np.ndarray) -> None:
    """out = transition @ source, for the first `n_tiles` columns."""
    for row in range(len(transition)):
        for i in range(n_tiles):
            out[row, i] = 0
        for column in range(len(transition)):
            chance = np.float32(transition[column, row] if transposed else transition[row, column])
            for i in range(n_tiles):
                out[row, i] += chance * source[column, i]
