"""`Policy`: a function of observations as an agent."""

import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import vector

import rsma_agents
from rsma_agents import Policy
from rsma_gym.wrappers import for_rl, wrap

SMALL = "RSMA-Small-v0"
COUNTED = []


def count_in_a_global(obs):
    COUNTED.append(len(obs))
    return np.full(len(obs), len(COUNTED) % 3 == 0, int)


def count_in_a_closure():
    steps = 0

    def act(obs):
        nonlocal steps
        steps += 1
        return np.full(len(obs), steps % 3 == 0, int)

    return act


class CountInAnAttribute:
    steps = 0

    def __call__(self, obs):
        self.steps += 1
        return np.full(len(obs), self.steps % 3 == 0, int)


def count_in_the_memory(obs, steps):
    return ((steps + 1) % 3 == 0).astype(int), steps + 1


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("act", "memory"),
    [
        (count_in_a_global, None),
        (count_in_a_closure(), None),
        (CountInAnAttribute(), None),
        (count_in_the_memory, np.zeros),
    ],
)
def test_each_lane_remembers_only_its_own_episode(guess, act, memory, together):
    """Each policy names side 1 in every third step of an episode, and the episodes end at different times."""
    envs = gym.make_vec(guess, 4, autoreset_mode="Disabled")
    agent = Policy(act, wrap(gym.make(guess), "tally"), memory)(envs, 0, together)
    for _ in range(2):
        obs, info = envs.reset(seed=0)
        agent.reset(obs, info)
        steps, n_uneven = np.zeros(4, int), 0
        for _ in range(20):
            steps += 1
            actions = agent.act(obs)
            assert actions.tolist() == (steps % 3 == 0).tolist()
            obs, reward, ended, truncated, info = envs.step(actions)
            agent.learn(obs, reward, ended, truncated, info)
            if ended.any():
                obs, info = envs.reset(options={"reset_mask": ended})
                agent.reset(obs, info, ended)
                steps[ended], n_uneven = 0, n_uneven + (not ended.all())
        assert n_uneven > 3


def test_a_seed_earns_the_same_alone_and_beside_others():
    total = np.zeros(1)

    def act(obs):
        total[:] += obs.sum()
        return np.tile(np.sin(total + np.arange(7)), (len(obs), 1))

    policy = Policy(act, for_rl(gym.make(SMALL), "weights"))
    alone, beside = (rsma_agents.evaluate(SMALL, [policy], n, {"max_episode_steps": 9}, n_jobs=1) for n in (1, 4))
    assert alone["reward"][0] == beside["reward"][0]


def test_a_function_that_cannot_be_copied_plays_with_a_memory_of_none(guess):
    lock, env, memories = threading.Lock(), gym.make(guess), []

    def act(obs, memory=None):
        with lock:
            return np.zeros(1, int), memory

    with pytest.raises(ValueError, match="memory=lambda n: None"):
        rsma_agents.run(env, Policy(act, env)(env), 0)
    assert len(rsma_agents.run(env, Policy(act, env, memories.append)(env), 0)["reward"]) > 1
    assert memories == [1]


def test_mistakes_in_the_function_are_named(guess):
    env = gym.make(guess)
    for act, memory, message in (
        (lambda obs: 0, None, "one action for each observation"),
        (lambda obs, memory: np.zeros(1, int), np.zeros, r"return \(actions, next memory\)"),
        (lambda obs, memory: None, np.zeros(3), "give a function"),
    ):
        with pytest.raises(ValueError, match=message):
            rsma_agents.run(env, Policy(act, env, memory)(env), 0)


def test_a_loop_that_forgets_learn_is_refused_only_behind_wrappers(guess):
    def second_action(policy):
        agent = policy(env)
        obs, info = env.reset(seed=0)
        agent.reset(obs, info)
        obs = env.step(agent.act(obs))[0]
        return agent.act(obs), obs["left"][0]

    env = gym.make(guess)
    action, left = second_action(Policy(lambda obs: obs["left"][:, 0].astype(int) % 2, env))
    assert action == left % 2
    with pytest.raises(RuntimeError, match=r"agent\.learn"):
        second_action(Policy(CountInAnAttribute(), wrap(env, "tally")))


def test_a_wrapper_that_scoring_would_lack_is_refused():
    def halved():
        env = gym.make(SMALL)
        return gym.wrappers.TransformObservation(env, lambda obs: obs / 2, env.observation_space)

    lanes = for_rl(gym.make_vec(SMALL, 2), "weights")
    for envs, name in (
        (vector.RecordEpisodeStatistics(vector.TransformObservation(lanes, np.tanh)), "TransformObservation"),
        (vector.TransformAction(lanes, np.negative), "TransformAction"),
        (for_rl(halved()), "TransformObservation"),
        (for_rl(SyncVectorEnv([halved] * 2)), "TransformObservation"),
    ):
        with pytest.raises(ValueError, match=f"under {name}"):
            Policy(np.tanh, envs)


def test_wrappers_that_change_only_rewards_and_infos_are_no_obstacle():
    lanes, env = for_rl(gym.make_vec(SMALL, 2), "weights"), gym.make(SMALL, max_episode_steps=5)
    logged = vector.RecordEpisodeStatistics(vector.NormalizeReward(vector.ClipReward(lanes, 0, 1)))
    policies = [Policy(lambda obs: np.tile(np.tanh(obs[:, 1:2]), 7), envs) for envs in (lanes, logged)]
    np.testing.assert_array_equal(*(rsma_agents.run(env, policy(env, 0), 0)["reward"] for policy in policies))


def test_a_saved_policy_names_no_class_of_the_recipe():
    saved = pickle.dumps(Policy(count_in_the_memory, gym.make("RSMA-Small-RL-v0"), np.zeros))
    assert b"rsma_gym.core.recipe" not in saved
