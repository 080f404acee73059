"""An agent that is used wrongly says what to do."""

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym


@pytest.mark.parametrize(("env_id", "name"), [("RSMA-Small-v0", "pbr"), ("VR-Tiles-v0", "cmab")])
def test_a_loop_that_forgets_to_call_learn_is_stopped(env_id, name):
    env = gym.make(env_id)
    agent = rsma_agents.make(name, env, 0)
    for _ in range(2):  # a reset forgives it
        obs, info = env.reset(seed=0)
        agent.reset(obs, info)
        agent.act(obs)  # asking twice about one observation is no mistake
        obs, *_ = env.step(agent.act(obs))
        with pytest.raises(RuntimeError, match=r"call agent\.learn\("):
            agent.act(obs)


def test_an_agent_that_learns_nothing_need_not_be_told():
    env = gym.make("VR-Tiles-v0", n_frames=5)
    agent = rsma_agents.make("reactive", env, 0)
    obs, info = env.reset(seed=0)
    agent.reset(obs, info)
    rewards = []
    for _ in range(5):
        obs, reward, *_ = env.step(agent.act(obs))
        rewards.append(reward)
    assert rewards == rsma_agents.run(env, agent, 0)["reward"].tolist()


@pytest.mark.parametrize("family", rsma_gym.FAMILIES.values(), ids=lambda family: family.name)
@pytest.mark.parametrize("make_env", [gym.make, gym.make_vec])
def test_built_in_agents_refuse_an_env_for_rl_libraries(family, make_env, refusal):
    env = make_env(next(iter(family.rl_ids)))
    for name in rsma_agents.AGENTS[family.name]:
        assert "no -RL-" in refusal(rsma_agents.make, name, env)


def test_reshaped_observations_stop_only_the_agents_that_read_them(refusal):
    bare = gym.make("RSMA-Small-v0", max_episode_steps=5)
    wrapped = gym.wrappers.FrameStackObservation(gym.make("RSMA-Small-v0", max_episode_steps=5), 2)
    rewards = [rsma_agents.run(env, rsma_agents.make("pbr", env, 0), 0)["reward"] for env in (bare, wrapped)]
    np.testing.assert_array_equal(*rewards)
    assert "observations" in refusal(rsma_agents.make, "covariance", wrapped)


def test_evaluate_policy_names_the_adapter(refusal):
    evaluate_policy = pytest.importorskip("stable_baselines3.common.evaluation").evaluate_policy
    env = gym.make("RSMA-Small-v0", max_episode_steps=5)
    assert "rsma_agents.SB3Policy(PBR, env)" in refusal(evaluate_policy, rsma_agents.PBR(env), env, warn=False)
    policy = rsma_agents.SB3Policy(rsma_agents.PBR, env)
    assert evaluate_policy(policy, policy.env, 1, callback=policy.callback)[0] > 0
