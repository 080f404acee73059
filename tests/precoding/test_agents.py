"""Each bandit against its own rule, worked out from the test's record of the samples."""

from itertools import combinations

import gymnasium as gym
import joblib
import numpy as np
import pytest
from scipy import stats

import rsma_agents
import rsma_gym
from rsma_agents.precoding.suite import SUITE


def small(seed=0, **kwargs):
    kwargs = {"n_antennas": 8, "n_precoders": 9, "power_budget": 24.5, "scenario_seed": seed} | kwargs
    return gym.make("RSMA-PBR-v0", **kwargs)


def replay(env, agent, n_slots, seed=0):
    """Yields each action, with the test's own record of the samples and the queue before it."""
    obs, info = env.reset(seed=seed)
    agent.reset(obs, info)
    samples = [[rate] for rate in info["sweep_values"]]
    for slot in range(1, n_slots + 1):
        action = agent.act(obs)
        assert len(set(action)) == len(action)
        yield slot, action, samples, info["queue"]
        obs, *outcome, info = env.step(action)
        agent.learn(obs, *outcome, info)
        for index, rate in zip(action, info["sensed_values"], strict=True):
            samples[index].append(rate)


def bounds(samples, slot, exploration):
    return np.array([np.mean(each) + exploration * np.sqrt(np.log(slot) / len(each)) for each in samples])


def estimates(name, samples, slot):
    if name == "pbr-ucbt":
        spread = np.var([each[0] for each in samples])
        return bounds(samples, slot, 0) + np.sqrt([np.var(each) + spread / len(each) for each in samples]) * (
            bounds(samples, slot, 0.3) - bounds(samples, slot, 0)
        )
    if name == "pbr,max_rate=2.5":
        return np.minimum(bounds(samples, slot, 0.3), 2.5)
    return bounds(samples, slot, 0.3 if name == "pbr" else 0)


@pytest.mark.filterwarnings("ignore:power_budget")
@pytest.mark.parametrize("name", ["pbr", "pbr,max_rate=2.5", "pbr-ucbt", "pbr-greedy,epsilon=0"])
@pytest.mark.parametrize("n_sensed", [1, 2, 3, 5, 9])
def test_problem_24_equals_brute_force(name, n_sensed):
    powers = rsma_gym.problem(small(n_sensed)).powers
    env = small(n_sensed, n_sensed=n_sensed, power_budget=np.quantile(powers, 0.3))
    queues = []
    for slot, action, samples, queue in replay(env, rsma_agents.make(name, env, 0), 60):
        estimate = estimates(name, samples, slot)
        every = np.array([action, *combinations(range(9), n_sensed)])
        values = 20 * estimate[every].max(axis=1) - queue * powers[every].max(axis=1)
        assert values[0] == pytest.approx(values.max(), abs=1e-9)
        under_cap = np.sort(estimate[powers <= powers[action].max()])
        np.testing.assert_allclose(np.sort(estimate[action]), under_cap[-n_sensed:])
        queues.append(queue)
    assert max(queues) > 0


def test_a_discount_weighs_every_sample_by_its_age():
    env, discount = small(), 0.9
    powers = rsma_gym.problem(env).powers
    times = [[0] for _ in range(9)]
    for slot, action, samples, queue in replay(env, rsma_agents.PBR(env, 0, discount=discount, selection="top"), 80):
        weights = [discount ** (slot - 1 - np.array(each)) for each in times]
        means = np.array([np.average(each, weights=weight) for each, weight in zip(samples, weights, strict=True)])
        bonus = 0.3 * np.sqrt(np.log((discount ** np.arange(slot)).sum()) / [weight.sum() for weight in weights])
        assert set(action) == set(np.argsort(queue * powers - 20 * (means + bonus))[:3])
        for index in action:
            times[index].append(slot)


def test_a_precoder_that_is_never_sensed_again_outlives_any_discount():
    env = small(n_precoders=30, max_episode_steps=300)
    agent = rsma_agents.PBR(env, 0, exploration=0, discount=0.001)
    rsma_agents.run(env, agent, 0)
    assert np.isfinite(agent.statistics.tables).all() and agent.statistics.counts.min() > 0


def test_pbr_discounted_is_pbr_that_forgets():
    env = gym.make("RSMA-Mobile-v0", n_antennas=8, n_precoders=30, max_episode_steps=100)
    tuned = rsma_agents.make("pbr-discounted", env, 0)
    same, plain = (rsma_agents.PBR(env, 0, tuned.v, tuned.exploration, discount=each) for each in (tuned.discount, 1))
    rewards = [rsma_agents.run(env, agent, 0)["reward"].tolist() for agent in (tuned, same, plain)]
    assert rewards[0] == rewards[1] != rewards[2]


def test_thompson_samples_from_the_gaussian_posterior():
    env = small(n_sensed=1, power_budget=28)
    agent = rsma_agents.make("thompson,exploration=0.8,prior_share=0.4", env, 0)
    *_, (_, _, samples, queue) = replay(env, agent, 6)
    assert queue == 0
    first = [each[0] for each in samples]
    between, fading = 0.4 * np.var(first), 0.6 * np.var(first)
    precisions = np.array([1 / between + len(each) / fading for each in samples])
    means = (np.mean(first) / between + np.array([sum(each) for each in samples]) / fading) / precisions
    winners = np.random.default_rng(0).normal(means, 0.8 / np.sqrt(precisions), (200_000, 9)).argmax(axis=1)
    played = [agent.act(None)[0] for _ in range(6000)]
    np.testing.assert_allclose(np.bincount(played, minlength=9) / 6000, np.bincount(winners) / 200_000, atol=0.025)


def test_pbr_greedy_explores_as_often_as_it_is_told():
    env = small(n_precoders=100, power_budget=28)
    agent = rsma_agents.make("pbr-greedy,epsilon=0.3", env, 0)
    obs, info = env.reset(seed=0)
    agent.reset(obs, info)
    best = set(np.argsort(-info["sweep_values"])[:3])
    explored = sum(set(agent.act(obs)) != best for _ in range(2000))
    assert stats.binomtest(explored, 2000, 0.3).pvalue > 0.001


def test_the_footnote_takes_the_top_n():
    env = small(n_precoders=50, power_budget=20)
    powers = rsma_gym.problem(env).powers
    for slot, action, samples, queue in replay(env, rsma_agents.PBR(env, 0, v=5, selection="top"), 50):
        assert set(action) == set(np.argsort(queue * powers - 5 * bounds(samples, slot, 0.3))[:3])


def test_fast_ucb_drops_only_what_it_has_sensed_again_and_keeps_n():
    env = small(n_precoders=30)
    agent = rsma_agents.make("fast-ucb", env, 0)
    for _, action, samples, _ in replay(env, agent, 400):
        kept = set(agent.order[agent.kept[0]])
        assert set(action) <= kept and kept >= {j for j, each in enumerate(samples) if len(each) == 1}
    assert len(kept) < 30


@pytest.mark.parametrize("kwargs", [{}, {"min_rate": 5, "shortfall_penalty": 1}], ids=["positive", "negative"])
def test_fast_ucb_takes_the_highest_bounds_and_drops_those_under_the_best(kwargs):
    env = small(n_precoders=30, **kwargs)
    kept = np.ones(30, bool)
    for slot, action, samples, _ in replay(env, rsma_agents.make("fast-ucb,exploration=0.3", env, 0), 200):
        upper, means, lower = (bounds(samples, slot, exploration) for exploration in (0.3, 0, -0.3))
        assert set(action) == set(np.argsort(np.where(kept, -upper, np.inf))[:3])
        tried = kept & (np.array([len(each) for each in samples]) > 1)
        if tried.any():
            kept &= ~tried | (upper >= lower[tried][means[tried].argmax()])
            kept[action] = True
    assert not kept.all()


@pytest.mark.parametrize("kwargs", [{}, {"min_rate": 1000, "shortfall_penalty": 1}], ids=["positive", "negative"])
def test_mexp3_draws_from_its_distribution(kwargs):
    env = small(n_sensed=1, **kwargs)
    agent = rsma_agents.make("mexp3,gamma=0.3,eta=0.8", env, 0)
    obs, info = env.reset(seed=0)
    agent.reset(obs, info)
    weights = np.exp(0.8 * (info["sweep_values"] - info["sweep_values"].max()))
    counts = np.bincount([agent.act(obs)[0] for _ in range(9000)], minlength=9)
    assert stats.chisquare(counts, 9000 * (0.7 * weights / weights.sum() + 0.3 / 9)).pvalue > 0.001


def test_random_subsets_are_uniform():
    env = small(n_precoders=6)
    drawn = [tuple(sorted(action)) for _, action, _, _ in replay(env, rsma_agents.make("random", env, 0), 3000)]
    assert stats.chisquare([drawn.count(subset) for subset in combinations(range(6), 3)]).pvalue > 0.001


@pytest.mark.parametrize("name", ["pbr", "pbr-ucbt", "pbr-greedy", "thompson", "fast-ucb", "mexp3"])
def test_without_a_sweep_every_precoder_is_tried_first(name):
    env = small(n_precoders=20, initial_sweep=False)
    agent, tried = rsma_agents.make(name, env, 0), []
    obs, info = env.reset(seed=0)
    agent.reset(obs, info)
    for _ in range(12):
        tried += agent.act(obs).tolist()
        agent.learn(*env.step(tried[-3:]))
    assert set(tried[:21]) == set(range(20)) and tried[:3] != [0, 1, 2]


@pytest.mark.parametrize("name", [name for name in SUITE.agents if name != "random"])
def test_every_agent_pursues_the_objective(name):
    """The objective is the sum-rate's opposite, so an agent that kept to the sum-rate would lose to chance."""
    kwargs = {"objective": lambda rates, power: -rates.sum(axis=-1), "channel": "clustered", "power_budget": 28}
    env = small(n_precoders=20, n_sensed=1, max_episode_steps=150, **kwargs)
    reward, by_chance = (rsma_agents.run(env, rsma_agents.make(each, env, 0), 0)["reward"] for each in (name, "random"))
    assert reward[50:].mean() > 0.85 * by_chance[50:].mean()


def choices(env, name):
    return rsma_agents.run(env, rsma_agents.make(name, env, 0), 0)["power"]  # each precoder has its own


@pytest.mark.parametrize("name", SUITE.agents)
@pytest.mark.parametrize("initial_sweep", [True, False])
def test_the_objectives_unit_changes_no_default_agents_choices(name, initial_sweep):
    def scaled(factor):
        def objective(rates, power):
            return factor * np.sqrt(rates).sum(axis=-1)

        scenario = {"n_precoders": 30, "power_budget": 20, "initial_sweep": initial_sweep, "max_episode_steps": 80}
        return choices(small(objective=objective, **scenario), name)

    plain = scaled(1)
    for factor in (1024, 1 / 1024):  # powers of two, so that rounding cannot break a tie another way
        np.testing.assert_array_equal(scaled(factor), plain)


def test_defaults_follow_the_scale_and_given_arguments_do_not():
    env = small(objective=lambda rates, power: 50 * rates.sum(axis=-1) - 7)
    default, given = rsma_agents.PBR(env), rsma_agents.PBR(env, v=20, exploration=0.3)
    assert (default.v, default.exploration) == pytest.approx((20 / 50, 0.3 * 50), rel=1e-4)
    paper = rsma_agents.PBR(small(pilot_overhead=0.1))
    assert (given.v, given.exploration) == (paper.v, paper.exploration) == (20, 0.3)


@pytest.mark.parametrize("value", [0.0, 0.1])
def test_a_constant_objective_leaves_the_defaults_usable(value):
    env = small(objective=lambda rates, power: np.full(power.shape, value))
    assert 1 < rsma_agents.PBR(env).v < 1000


def test_pbr_suits_energy_efficiency_by_default():
    envs = gym.make_vec("RSMA-Mobile-v0", 4, objective="energy-efficiency")
    default, unscaled = (
        rsma_agents.run(envs, rsma_agents.make(name, envs, 0), 0)["reward"].mean()
        for name in ("pbr", "pbr,v=20,exploration=0.3")
    )
    assert default > 1.2 * unscaled


def test_the_papers_scenario_orders_the_agents():
    names = ["pbr", "random", "fast-ucb", "mexp3", "oracle"]
    table = rsma_agents.summarize(rsma_agents.evaluate("RSMA-PBR-v0", names, 12, vary_scenario=True, n_jobs=1))
    reward, power = table["reward", "mean"], table["power", "mean"]
    assert table["difference", "mean"]["random"] < -table["difference", "ci95"]["random"]
    assert power["pbr"] <= 20.1 and min(power["fast-ucb"], power["mexp3"]) > 21
    assert reward["oracle"] == pytest.approx(3.9, abs=0.1) and power["oracle"] <= 20 + table["power", "ci95"]["oracle"]


def test_the_queue_stays_bounded_and_grows_with_v():
    envs = gym.make_vec("RSMA-PBR-v0", 8, max_episode_steps=20_000)
    low, high = (rsma_agents.run(envs, rsma_agents.PBR(envs, 0, v=v), 0)["queue"] for v in (5, 100))
    assert low.mean() < high.mean()
    assert high.max() < 500  # an uncontrolled queue gains about 3 a slot


def test_pbr_follows_settings_that_change_after_it_is_built():
    env = gym.make("RSMA-Small-v0", max_episode_steps=60)
    changed, built = rsma_agents.make("pbr", env, 0), rsma_agents.make("pbr,v=200,exploration=2", env, 0)
    changed.v, changed.exploration = 200.0, 2.0
    rewards = [rsma_agents.run(env, agent, 0)["reward"] for agent in (changed, built, rsma_agents.make("pbr", env, 0))]
    assert np.array_equal(rewards[0], rewards[1]) and not np.array_equal(rewards[0], rewards[2])


def test_a_copy_of_an_agent_that_would_play_wrongly_is_refused(tmp_path):
    joblib.dump(rsma_agents.make("pbr", gym.make("RSMA-Small-v0"), 0), tmp_path / "agent")
    with pytest.raises(ValueError, match="save it with pickle"):
        joblib.load(tmp_path / "agent")


@pytest.mark.parametrize("env_id", rsma_gym.FAMILIES["precoding"].ids)
@pytest.mark.parametrize("name", ["pbr", "pbr-discounted", "pbr-ucbt", "pbr-greedy", "thompson"])
def test_default_bandits_keep_the_budget(env_id, name):
    envs = gym.make_vec(env_id, 16)
    assert rsma_agents.run(envs, rsma_agents.make(name, envs, 0), 0)["power"].mean() <= 1.005 * 20
