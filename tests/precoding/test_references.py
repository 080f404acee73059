"""The planners and references against linear programmes, and their sampled outcomes against the env."""

import tracemalloc
from itertools import combinations

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from scipy import sparse
from scipy.optimize import linprog

import rsma_agents
import rsma_gym
from rsma_agents.core.suite import NotApplicableError
from rsma_agents.precoding import genie, planned
from rsma_agents.precoding.outcomes import Draws, by_user, outcomes
from rsma_gym.precoding import codebook_rates
from truth import complex_normal

pytestmark = pytest.mark.filterwarnings("ignore:power_budget")


def small(seed=0, **kwargs):
    kwargs = {"n_antennas": 8, "n_precoders": 12, "scenario_seed": seed} | kwargs
    return gym.make("RSMA-PBR-v0", **kwargs)


def played(env, name, seed=0):
    return rsma_agents.run(env, rsma_agents.make(name, env, seed), seed)


@pytest.mark.parametrize(
    "kwargs",
    [
        {},
        {"rate_splitting": False, "noise_power": 0.1, "pilot_overhead": 0.05},
        {"objective": "max-min"},
        {"objective": "energy-efficiency", "min_rate": 0.5},
        {"feedback_step_db": 3},
        {"n_users": 1},
    ],
    ids=str,
)
def test_sampled_outcomes_are_what_the_env_reports_and_pays(kwargs):
    env = small(**kwargs)
    problem = rsma_gym.problem(env)
    env.reset(seed=0)
    draws = Draws(by_user(rsma_gym.privileged(env).episode_channels(0, 12), problem.noise_power))
    seen, earned = outcomes(problem, np.arange(12), draws, np.random.default_rng(0))
    for slot in range(12):
        _, reward, _, _, info = env.step([slot] * 3)
        assert (seen[slot, slot], earned[slot, slot]) == pytest.approx((info["sensed_values"][0], reward), abs=1e-4)


def test_sampled_reports_are_as_noisy_as_the_envs():
    channel = complex_normal(np.random.default_rng(0), 1, 4, 8)
    env = gym.make("RSMA-PBR-v0", channel=channel[0], channel_axes="user,antenna", n_precoders=12, feedback_noise_db=2)
    env.reset(seed=0)
    reports = np.array([env.unwrapped.step([0, 1, 2])[-1]["sensed_values"] for _ in range(3000)]).T
    draws = Draws(by_user(channel.repeat(3000, axis=0), 1))
    seen = outcomes(rsma_gym.problem(env), np.arange(3), draws, np.random.default_rng(1)).seen
    np.testing.assert_allclose(seen.std(axis=1), reports.std(axis=1), rtol=0.08)
    np.testing.assert_allclose(np.corrcoef(seen), np.eye(3), atol=0.08)


def best_mix(seen, earned, problem):
    """The value of the best mix of all subsets, and a function that gives any subset's value and power."""

    def outcome(subset):
        picked = np.array(subset)[seen[:, subset].argmax(axis=1)]
        return earned[np.arange(len(picked)), picked].mean(), problem.powers[picked].mean()

    value, power = np.array([outcome(each) for n in (1, 2, 3) for each in combinations(range(12), n)]).T
    return -linprog(-value, [power], [problem.power_budget], [np.ones_like(value)], [1]).fun, outcome


def assert_near_best(plan, seen, earned, problem):
    best, outcome = best_mix(seen, earned, problem)
    value, power = np.array([1 - plan.share, plan.share]) @ [outcome(plan.cheap.subset), outcome(plan.dear.subset)]
    assert value >= 0.99 * best and power <= problem.power_budget * 1.004


@pytest.mark.parametrize("seed", range(6))
def test_the_oracle_is_within_one_percent_of_an_exhaustive_programme(seed):
    kwargs = {"channel": "clustered", "codebook": "beams"} if seed % 2 else {}
    env = small(seed, power_budget=21 + seed % 3, **kwargs)
    problem = rsma_gym.problem(env)
    rates = codebook_rates(rsma_gym.privileged(env).sample_channels(20_000, seed=99), problem.codebook)
    assert_near_best(rsma_agents.make("oracle", env).plan, rates, rates, problem)


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_the_oracle_allows_for_a_delay(correlation):
    env = small(power_budget=22, feedback_delay=2, slot_correlation=correlation)
    problem = rsma_gym.problem(env)
    sensed, fresh = complex_normal(np.random.default_rng(0), 2, 20_000, 4, 8)
    used = correlation**2 * sensed + np.sqrt(1 - correlation**4) * fresh
    seen, earned = (codebook_rates(each, problem.codebook) for each in (sensed, used))
    assert_near_best(rsma_agents.make("oracle", env).plan, seen, earned, problem)


def test_racing_keeps_the_best_of_a_large_codebook(monkeypatch):
    env = small(n_precoders=300, channel="clustered")
    raced = rsma_agents.make("oracle", env).plan
    monkeypatch.setattr(planned, "_ROUNDS", ())
    whole = rsma_agents.make("oracle", env).plan
    raced_value, whole_value = (p.cheap.value + p.share * (p.dear.value - p.cheap.value) for p in (raced, whole))
    assert raced_value > 0.99 * whole_value


def test_prior_plans_for_rayleigh_fading_whatever_the_channel():
    kwargs = {"codebook": "beams", "power_budget": 22}
    for_rayleigh, for_clusters = (
        rsma_agents.make("oracle", small(channel=c, **kwargs)) for c in ("rayleigh", "clustered")
    )
    prior = rsma_agents.make("prior", small(channel="clustered", **kwargs))
    assert set(prior.plan.dear.subset) == set(for_rayleigh.plan.dear.subset) != set(for_clusters.plan.dear.subset)


def test_the_oracle_plays_its_two_subsets_in_their_shares():
    env = small(power_budget=21)
    agent = rsma_agents.make("oracle", env, 0)
    agent.reset(*env.reset(seed=0))
    share = np.mean([agent.act(None).tolist() == agent.plan.dear.subset.tolist() for _ in range(200)])
    assert 0.05 < agent.plan.share < 0.95 and share == pytest.approx(agent.plan.share, abs=0.02)


def test_the_oracles_memory_does_not_grow_with_its_draws():
    env = small(n_antennas=4096, n_precoders=3, n_users=1, n_sensed=1, power_budget=28)
    tracemalloc.start()
    assert rsma_agents.make("oracle", env).plan.dear.value > 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # the draws of its last round alone are 260 MB


@pytest.mark.parametrize("name", ["oracle", "genie", "covariance"])
@pytest.mark.parametrize(("dtype", "n_dearer"), [(np.complex128, 0), (np.complex64, 0), (np.complex64, 30)])
def test_powers_that_tie_with_the_budget_are_within_it(name, dtype, n_dearer):
    """A budget of 19.7 W is one whose mean over many slots is rounded."""
    rng = np.random.default_rng(0)
    beams = np.fft.fft(np.eye(16))[rng.integers(16, size=(100, 3))].swapaxes(1, 2)
    beams *= np.sqrt(rng.dirichlet(np.ones(3), 100) * 19.7 / 16)[:, None]
    beams[:n_dearer] *= 1.2
    kwargs = {"channel": "clustered", "codebook": beams.astype(dtype), "max_episode_steps": 200}
    tied, slack = (played(gym.make("RSMA-PBR-v0", power_budget=each, **kwargs), name) for each in (19.7, 19.701))
    assert tied["reward"].mean() > 0.99 * slack["reward"].mean()
    assert tied["power"].max() == 19.7


def episode_bound(env, seed):
    """The linear programme over an episode's slots, and the most that any one slot is worth."""
    problem = rsma_gym.problem(env)
    env.reset(seed=seed)
    values = problem.values(rsma_gym.privileged(env).episode_channels(0, problem.horizon))
    n_slots, n_precoders = values.shape
    one_each = sparse.kron(sparse.eye(n_slots), np.ones(n_precoders))
    powers = [np.tile(problem.powers, n_slots)]
    best = linprog(-values.ravel(), powers, [n_slots * problem.power_budget], one_each, np.ones(n_slots))
    return -best.fun, np.ptp(values, axis=1).max()


@pytest.mark.parametrize(
    "kwargs",
    [
        {},
        {"slot_correlation": 1},
        {"channel": "moving", "codebook": "beams", "feedback_noise_db": 3},
        {"channel": "clustered", "blockage": (0.1, 5, 20), "objective": "proportional", "min_rate": 1},
        {"objective": "energy-efficiency", "pilot_overhead": 0.1},
        {"power_budget": 28},
        {"slot_correlation": 1, "feedback_delay": 3},
    ],
    ids=str,
)
def test_the_genie_is_within_a_slot_of_the_programme_that_bounds_all_others(kwargs, monkeypatch):
    monkeypatch.setattr(genie, "_VALUES_AT_ONCE", 1000)
    env = small(n_precoders=40, max_episode_steps=60, **kwargs)
    budget = rsma_gym.problem(env).power_budget
    for seed in range(2):
        bound, one_slot = episode_bound(env, seed)
        slots = played(env, "genie", seed)
        assert bound - one_slot <= slots["reward"].sum() <= bound + 1e-3
        assert slots["power"].mean() <= budget + 1e-9
        assert played(env, "covariance", seed)["reward"].sum() <= bound + 1e-3


@pytest.mark.parametrize("delay", [1, 4, 20])
def test_under_a_delay_the_genie_senses_ahead(delay):
    env = small(feedback_delay=delay, power_budget=28, max_episode_steps=15)
    env.reset(seed=0)
    values = rsma_gym.problem(env).values(rsma_gym.privileged(env).episode_channels(0, 15))
    rewards = played(env, "genie")["reward"]
    assert rewards[: delay + 1].sum() == pytest.approx(values[: delay + 1].sum(axis=0).max(), rel=1e-4)
    np.testing.assert_allclose(rewards[delay + 1 :], values[delay + 1 :].max(axis=1), rtol=1e-4)


@pytest.mark.parametrize("kwargs", [{"channel": "moving"}, {"blockage": (0.1, 5, 20)}], ids=str)
def test_the_genie_is_the_reference_where_no_distribution_is_fixed(kwargs):
    with pytest.raises(NotApplicableError, match="use genie"):
        rsma_agents.make("oracle", small(**kwargs))
    kwargs = kwargs | {"max_episode_steps": 10}
    table = rsma_agents.evaluate("RSMA-Small-v0", ["random", "genie"], 2, kwargs, n_jobs=1).groupby("agent").regret
    assert table.max()["genie"] == 0 < table.min()["random"]


@pytest.mark.parametrize("name", ["oracle", "genie"])
def test_no_reference_applies_among_other_cells(name):
    env = pettingzoo.make("parallel", "rsma/multi_cell-v0", n_antennas=4, n_precoders=20)
    with pytest.raises(NotApplicableError, match="other cells"):
        rsma_agents.make(name, env, agent=env.possible_agents[0])


def test_the_genie_needs_an_episode_that_ends():
    with pytest.raises(NotApplicableError, match="max_episode_steps"):
        rsma_agents.make("genie", small().unwrapped)
