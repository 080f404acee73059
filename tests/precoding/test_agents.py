from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

import rsma_agents
import rsma_gym
from rsma_gym.precoding import codebook_rates


def small(seed=0, **kwargs):
    kwargs = {"n_antennas": 8, "n_precoders": 9, "power_budget": 24.5, "scenario_seed": seed} | kwargs
    return gym.make("RSMA-PBR-v0", **kwargs)


def replay(env, agent, n_slots, seed=0):
    """Yields each action, with the test's own record of the samples and the queue before it."""
    obs, info = env.reset(seed=seed)
    agent.reset(obs, info)
    samples = [[rate] for rate in info["sweep_rates"]]
    for slot in range(1, n_slots + 1):
        action = agent.act(obs)
        assert len(set(action)) == len(action)
        yield slot, action, samples, info["queue"]
        obs, *outcome, info = env.step(action)
        agent.learn(obs, *outcome, info)
        for index, rate in zip(action, info["sensed_rates"], strict=True):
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


def test_mexp3_draws_from_its_distribution():
    env = small(n_sensed=1)
    agent = rsma_agents.make("mexp3,gamma=0.3,eta=0.8", env, 0)
    obs, info = env.reset(seed=0)
    agent.reset(obs, info)
    weights = np.exp(0.8 * info["sweep_rates"])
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


@pytest.mark.filterwarnings("ignore:power_budget")
@pytest.mark.parametrize("seed", range(8))
def test_the_oracle_is_within_one_percent_of_an_exhaustive_programme(seed):
    kwargs = {"channel": "clustered", "codebook": "beams"} if seed % 2 else {}
    env = small(seed, n_precoders=12, power_budget=21 + seed % 3, **kwargs)
    known = rsma_gym.problem(env)
    rates = codebook_rates(rsma_gym.privileged(env).sample_channels(40_000, seed=99), known.codebook)

    def outcome(subset):
        chosen = rates[:, subset]
        return chosen.max(axis=1).mean(), known.powers[np.array(subset)[chosen.argmax(axis=1)]].mean()

    rate, power = np.array([outcome(each) for n in (1, 2, 3) for each in combinations(range(12), n)]).T
    best = -linprog(-rate, [power], [known.power_budget], [np.ones_like(rate)], [1]).fun
    plan = rsma_agents.make("oracle", env).plan
    achieved = np.array([1 - plan.share, plan.share]) @ [outcome(plan.cheap.subset), outcome(plan.dear.subset)]
    assert achieved[0] >= 0.99 * best and achieved[1] <= known.power_budget * 1.003


def test_the_papers_scenario_orders_the_agents():
    names = ["pbr", "random", "fast-ucb", "mexp3", "oracle"]
    table = rsma_agents.summarize(rsma_agents.evaluate("RSMA-PBR-v0", names, 30, vary_scenario=True))
    reward, power = table["reward", "mean"], table["power", "mean"]
    assert table["difference", "mean"]["random"] < -table["difference", "ci95"]["random"]
    assert power["pbr"] <= 20.1 and min(power["fast-ucb"], power["mexp3"]) > 21
    assert reward["oracle"] == pytest.approx(3.9, abs=0.1) and power["oracle"] <= 20 + table["power", "ci95"]["oracle"]


def test_the_queue_stays_bounded_and_grows_with_v():
    envs = gym.make_vec("RSMA-PBR-v0", 8, max_episode_steps=20_000)
    low, high = (rsma_agents.run(envs, rsma_agents.PBR(envs, 0, v=v), 0)["queue"] for v in (5, 100))
    assert low.mean() < high.mean()
    assert high.max() < 500  # an uncontrolled queue gains about 3 a slot
