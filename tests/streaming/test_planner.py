import math
from dataclasses import replace
from itertools import product

import gymnasium as gym
import joblib
import numpy as np
import pytest
from scipy.optimize import linprog

import rsma_gym
from rsma_gym.streaming import Planner, serve_in_order
from rsma_gym.streaming.ratio_bins import N_BINS, bin_centres, ratio_bin
from truth import arrival_chance


def small(**kwargs):
    return rsma_gym.problem(gym.make("VR-Tiles-v0", **{"n_columns": 3, "n_rows": 2, "max_window": 2} | kwargs))


def chances(problem, mhz):
    return [arrival_chance(mhz, *pair) for pair in zip(problem.link.snr_db, problem.link.snr_sd_db, strict=True)]


def programme(problem, values, first_state):
    """The best expected QoE over all random tile policies. A variable is the chance that a tile is missing in
    some slot and state, and then gets some bandwidth.
    """
    mhz = np.append(0, np.geomspace(15, problem.bandwidth_mhz, 70))
    zeta, transition = chances(problem, mhz), problem.link.transition
    nodes = [(tile, slot, s) for tile in np.ndindex(values.shape) for slot in range(tile[0] + 1) for s in range(2)]
    gain = np.array([values[tile] * zeta[s] for tile, _, s in nodes])
    use = np.array([[mhz * (slot == each) for _, slot, _ in nodes] for each in range(len(values))])
    flow = np.zeros((len(nodes), *gain.shape))
    for (row, (tile, slot, s)), (column, (other, before, origin)) in product(enumerate(nodes), repeat=2):
        flow[row, column] = (row == column) - (other == tile and before == slot - 1) * transition[origin, s] * (
            1 - zeta[origin]
        )
    start = [slot == 0 and s == first_state for _, slot, s in nodes]
    limits = [problem.bandwidth_mhz] * len(values)
    return -linprog(-gain.ravel(), use.reshape(len(use), -1), limits, flow.reshape(len(flow), -1), start).fun


@pytest.mark.parametrize("seed", range(8))
def test_the_plan_is_within_one_percent_of_a_linear_programme(seed):
    blockage = gym.spec("VR-Blockage-v0").kwargs if seed % 4 > 1 else {}
    problem = small(bandwidth_mhz=[120, 200, 300][seed % 3], **blockage)
    values = np.random.default_rng(seed).dirichlet(np.ones(6), 3).reshape(3, 2, 3)
    planner = Planner(problem, price_floor=0, iterations=100)
    planner.allocate(values, seed % 2)
    # Dropping every tile with one chance brings a plan that is slightly over back within the budget.
    feasible = planner.expected_qoe[0] / max(1, planner.expected_use.max())
    assert feasible == pytest.approx(programme(problem, values, seed % 2), rel=0.01)


@pytest.mark.parametrize("seed", range(30))
def test_one_slot_is_split_as_well_as_by_exhaustive_search(seed):
    rng, state = np.random.default_rng(seed), seed % 2
    problem = small(max_window=0, bandwidth_mhz=rng.uniform(40, 500))
    values = rng.dirichlet(np.full(6, rng.choice([0.5, 5])))
    zeta = chances(problem, np.linspace(0, problem.bandwidth_mhz, 501))[state]
    best = np.zeros(501)
    for value in values:
        best = np.array([(best[n::-1] + value * zeta[: n + 1]).max() for n in range(501)])
    shares = Planner(problem).allocate(values.reshape(1, 2, 3), state).ravel()
    assert shares.sum() <= 1
    assert values @ chances(problem, problem.bandwidth_mhz * shares)[state] >= 0.995 * best[-1]


def test_an_exact_fit_is_used_and_an_impossible_link_gets_nothing():
    values = np.arange(1.0, 7).reshape(1, 2, 3)
    steady = {"max_window": 0, "link_transition": [[1]], "snr_db": 0, "snr_sd_db": 0}
    problem = small(bandwidth_mhz=450, **steady)
    shares = Planner(problem).allocate(values, 0).ravel()
    assert problem.link.arrival_chance(0, shares).tolist() == [0, 0, 0, 1, 1, 1]
    assert not Planner(small(bandwidth_mhz=100, **steady)).allocate(values, 0).any()
    assert Planner(replace(problem, budget=0.4)).allocate(values, 0).sum() == pytest.approx(1 / 3)


def test_bad_input_is_refused():
    planner = Planner(small())
    for values, link in ((np.ones((3, 2, 3)), 2), (np.full((3, 2, 3), np.nan), 0), (np.ones((2, 3)), 0)):
        with pytest.raises(ValueError, match="give"):
            planner.allocate(values, link)


def test_serving_in_order():
    shares = serve_in_order(np.array([[1, 4, -np.inf, 3, 2], [1, -np.inf, -np.inf, 3, 2]]), [0.4, 0.1])
    np.testing.assert_allclose(shares, [[0, 0.4, 0, 0.4, 0.2], [0.1, 0, 0, 0.1, 0.1]], atol=1e-6)


def test_ratio_bins_divide_each_doubling_evenly():
    centres = bin_centres()
    assert [ratio_bin(ratio) for ratio in centres] == list(range(N_BINS))
    for ratio in np.float32(2) ** np.random.default_rng(0).uniform(-24, 24, 200).astype(np.float32):
        fraction, power = math.frexp(ratio)
        assert ratio_bin(float(ratio)) == 16 * (power + 23) + int(32 * fraction) - 16
    assert [ratio_bin(ratio) for ratio in (-1.0, 0.0, 1e-30, 1e30, math.inf)] == [0, 0, 0, N_BINS - 1, N_BINS - 1]


def test_a_planner_that_joblib_saved_still_reports_its_plan(tmp_path):
    problem = small()
    joblib.dump(planner := Planner(problem), tmp_path / "planner")
    loaded = joblib.load(tmp_path / "planner")
    for each in (planner, loaded):
        each.allocate(np.full(problem.action_space.shape, 0.1), 0)
    assert loaded.expected_qoe == planner.expected_qoe > 0
