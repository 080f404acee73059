"""The learner `constant` and the agent `fixed`."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rsma_agents
import rsma_gym
from rsma_agents.core.constant import Constant
from rsma_agents.core.learner import from_pickle
from rsma_agents.core.measures import OVERSPEND_TOLERANCE
from rsma_gym.core.seeding import training_seed
from rsma_gym.training.lanes import find_spec
from rsma_gym.training.twins import twin_wrappers
from rsma_gym.wrappers import for_rl, wrap

SMALL = "RSMA-Small-v0"


def course_on(env_id, *arguments, family, steps=0, vary_scenario=False):
    sources = [(find_spec(env_id), each) for each in arguments or [{}]]
    first_seed = training_seed(0)
    return rsma_agents.Course(
        steps=steps, family=family, vary_scenario=vary_scenario, sources=sources, first_seed=first_seed
    )


def first_rewards(envs):
    envs.reset()
    return envs.step(np.zeros(envs.action_space.shape, np.float32))[1]


def test_copies_share_their_episodes_and_each_call_has_others(dial):
    course = course_on("Dial-v0", family="dial")
    first, second = (first_rewards(course.make_copies(3, price=False)) for _ in range(2))
    assert np.ptp(first) == np.ptp(second) == 0 and first[0] != second[0]
    assert course.steps_taken == 6


def test_copies_take_the_envs_of_a_mixture_in_turn_and_can_vary_the_scenario(dial):
    mixture = course_on("Dial-v0", {"gain": 1}, {"gain": 2}, family="dial")
    assert sorted(rsma_gym.problem(mixture.make_copies(2)).gain for _ in range(4)) == [1, 1, 2, 2]
    varied = course_on("Dial-v0", family="dial", vary_scenario=True)
    scenarios = [varied.make_copies(2).unwrapped.simulator.settings.scenario_seed for _ in range(3)]
    assert len(set(scenarios)) == 3 and min(scenarios) >= training_seed(0)


@pytest.mark.parametrize(("gain", "budget", "best"), [(1, 0.6, 0.6), (1, 0.2, 0.2), (1, 2, 1), (-1, 0.6, 0)])
def test_constant_finds_the_best_level_within_the_budget(dial, gain, budget, best):
    table = rsma_agents.evaluate("Dial-v0", ["constant,runs=2"], 2, {"gain": gain, "budget": budget}, n_jobs=1)
    assert_allclose(table["cost"], best, atol=0.02)
    assert (table["cost"] <= budget * (1 + OVERSPEND_TOLERANCE)).all()


def test_constant_chooses_among_discrete_actions_where_episodes_differ_in_length(guess):
    # Every episode starts on side 0, and later sides are even, so always naming 0 is best.
    agent = Constant().train(course_on(guess, family="guess", steps=20_000), seed=0)
    assert agent.values == 0


@pytest.mark.parametrize("steps", [24, 1000, 1728])
def test_constant_stays_within_its_steps(dial, steps):
    course = course_on("Dial-v0", family="dial", steps=steps)
    Constant().train(course, seed=0)
    assert steps - 24 < course.steps_taken <= steps


@pytest.mark.parametrize("env_id", [*rsma_gym.ENV_IDS, *rsma_gym.MULTI_AGENT_IDS])
def test_constant_trains_on_every_id(env_id):
    learner = "constant,steps=24,candidates=2,rounds=2,runs=1"
    arguments = {"max_episode_steps": 2} if env_id in rsma_gym.ENV_IDS else {"max_cycles": 2}
    assert np.isfinite(rsma_agents.evaluate(env_id, [learner], 1, arguments, n_jobs=1)["reward"]).all()


def test_a_model_shows_its_numbers_as_an_agent_that_plays_the_same(cli, tmp_path, no_plots):
    short = ["--env", "max_episode_steps=20"]
    cli("train", SMALL, "--algo", "constant,rounds=2", "--vary-scenario", "--out", "floor.pkl", *short)
    name = str(from_pickle(tmp_path / "floor.pkl").agent)
    assert name.startswith("fixed,values=[")
    agents = {"model": "pickle:floor.pkl", "name": name}
    table = rsma_agents.evaluate(SMALL, agents, 3, {"max_episode_steps": 20}, vary_scenario=True, n_jobs=1)
    model, named = table.groupby("agent")["reward"].apply(list)
    assert model == named


@pytest.mark.parametrize(("action", "values"), [(None, [0.4, -0.2, -0.4, 0.8, 0.7, 0.6, -0.3]), ("indices", [0, 3, 5])])
def test_fixed_earns_what_that_action_earns_behind_the_wrappers(action, values):
    arguments = {"max_episode_steps": 30, "n_sensed": 3}
    table = rsma_agents.evaluate(
        SMALL, [f"fixed,values={values},action={action}"], 2, arguments, vary_scenario=True, n_jobs=1
    )
    for seed in range(2):
        bare = gym.make(SMALL, scenario_seed=seed, **arguments)
        env = for_rl(bare, action) if action else wrap(bare, twin_wrappers(bare))
        env.reset(seed=seed)
        rewards = [env.step(np.array(values))[4]["true_reward"] for _ in range(30)]
        assert table["reward"][seed] == pytest.approx(np.mean(rewards))


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("fixed", "values=None is not allowed"),
        ("fixed,values=high", "give the action's numbers"),
        ("fixed,values=[0,0]", "give one action of Box"),
        ("fixed,values=[1.5]", "give one action of Box"),
        ("constant,steps=5", "give at least 24"),
        ("constant,candidates=1", "candidates=1"),
        ("constant,action=rows", "action='rows'"),
    ],
)
def test_bad_arguments_are_refused(dial, agent, message):
    with pytest.raises(ValueError, match=message):
        rsma_agents.evaluate("Dial-v0", [agent], 1, n_jobs=1)


def test_constant_loads_no_torch(dial):
    script = (
        "import sys, rsma_agents\n"
        "rsma_agents.evaluate('dial:Dial-v0', ['constant,runs=1'], 1, n_jobs=1)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
