"""Where an episode starts in a user's channel, and how far it plays, in every way of making an env."""

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
from rsma_gym.precoding import PrecodingEnv

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ID, ACTION = "RSMA-PBR-v0", [0]


def numbered(n_slots):
    """A scenario in which a step's observation is the number of its slot, plus one."""
    channel = np.sqrt(np.arange(1.0, n_slots + 1)).reshape(-1, 1, 1)
    return {"channel": channel, "codebook": np.array([[[0, 1.0]]]), "n_sensed": 1}


def played(env, seed):
    env.reset(seed=seed)
    slots, ended = [], False
    while not ended:
        obs, _, _, ended, _ = env.step(ACTION)
        slots.append(round(obs[1]) - 1)
    return slots


def first_slots(envs):
    envs.reset(seed=0)
    return (envs.step([ACTION] * envs.num_envs)[0][:, 1].round() - 1).tolist()


class OwnReset(PrecodingEnv):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed, options=options)


class Twice(gym.Wrapper):
    def step(self, action):
        result = self.env.step(action)
        return result if result[3] else self.env.step(action)


def test_by_default_every_form_starts_where_the_seed_says(register):
    scenario = numbered(900)
    gym.register("Own-v0", OwnReset, max_episode_steps=500, kwargs=scenario, disable_env_checker=True)
    gym.register("Made-v0", lambda: gym.make(ID, **scenario), disable_env_checker=True)
    starts = first_slots(gym.make_vec(ID, 4, **scenario))
    assert len(set(starts)) == 4 and first_slots(gym.make_vec(ID, 4, "sync", **scenario)) == starts
    for env in (gym.make(ID, **scenario), gym.make("Own-v0"), gym.make("Made-v0")):
        assert [played(env, seed) for seed in range(4)] == [list(np.arange(500) + start) for start in starts]


def test_the_start_does_not_depend_on_who_calls_reset():
    env = gym.make(ID, **numbered(900))
    expected = played(env, 3)[0]
    env.unwrapped.reset(seed=3)
    assert round(env.unwrapped.step(ACTION)[0][1]) - 1 == expected > 1


@pytest.mark.parametrize("length", [20, 700])
def test_a_given_length_plays_as_the_native_vector_env_does(length):
    scenario = numbered(750) | {"max_episode_steps": length}
    starts = first_slots(gym.make_vec(ID, 4, **scenario))
    assert first_slots(gym.make_vec(ID, 4, "sync", episode_steps=length, **scenario)) == starts
    env = gym.make(ID, episode_steps=length, **scenario)
    for seed, start in enumerate(starts):
        slots = played(env, seed)
        assert slots == list(np.arange(length) + start)
        recorded = env.unwrapped.simulator.recorded["channel slot"]
        assert np.array_equal(recorded.playing(0), recorded.marks[slots[0] - 1 : slots[-1] + 1])


def test_frame_skipping_ends_no_episode_early():
    roomy = gym.wrappers.TimeLimit(Twice(PrecodingEnv(**numbered(100))), 30)
    told = gym.wrappers.TimeLimit(Twice(PrecodingEnv(**numbered(100), episode_steps=60)), 30)
    assert {len(played(env, seed)) for env in (roomy, told) for seed in range(10)} == {30}
    assert len({played(told, seed)[0] for seed in range(10)}) > 5


def test_a_longer_episode_plays_on_and_warns_if_the_recording_ends():
    assert len(played(gym.make(ID, max_episode_steps=600, **numbered(50_000)), 0)) == 600
    with pytest.warns(UserWarning, match="room only for 500; give .* episode_steps"):
        slots = played(gym.make(ID, max_episode_steps=700, **numbered(650)), 0)
    assert len(slots) > 500 and slots[-1] == 649


def test_a_shorter_episode_warns_at_the_next_reset():
    env = gym.make(ID, max_episode_steps=20, **numbered(300))
    played(env, 0)
    with pytest.warns(UserWarning, match="miss its later slots; give .* episode_steps"):
        env.reset(seed=1)


def test_a_function_is_never_cut_short_in_silence():
    scenario = numbered(1) | {"channel": lambda rng, n_slots: numbered(n_slots)["channel"]}
    assert played(gym.make(ID, **scenario), 0) == list(range(1, 501))
    assert len(played(gym.make(ID, max_episode_steps=600, episode_steps=600, **scenario), 0)) == 600
    with pytest.raises(gym.error.ResetNeeded, match=r"drawn for 500 steps.*episode_steps"):
        played(gym.make(ID, max_episode_steps=600, **scenario), 0)


@pytest.mark.parametrize("length", [20, 700])
def test_experiments_tell_any_id_the_length(register, length):
    scenario = numbered(750)
    gym.register("Made-v0", lambda: gym.Wrapper(PrecodingEnv(**scenario)), max_episode_steps=500)
    envs = gym.make_vec(ID, 3, max_episode_steps=length, **scenario)
    expected = rsma_agents.run(envs, rsma_agents.make("random", envs, 0), 0)["reward"].mean(axis=0)
    for env_id, kwargs in (("Made-v0", {}), (ID, scenario)):
        results = rsma_agents.evaluate(env_id, ["random"], 3, kwargs | {"max_episode_steps": length}, n_jobs=1)
        np.testing.assert_allclose(results["reward"], expected)


def test_a_bad_length_is_refused():
    with pytest.raises(ValueError, match="episode_steps"):
        gym.make(ID, episode_steps=0)
    with pytest.raises(ValueError, match="give max_episode_steps alone"):
        rsma_agents.evaluate(ID, ["random"], 1, {"episode_steps": 5}, n_jobs=1)
