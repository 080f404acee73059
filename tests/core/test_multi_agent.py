import pickle

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test, state_test

import rsma_agents
import rsma_gym
from rsma_gym.access import describe
from rsma_gym.streaming import Viewing
from same import assert_same
from truth import rates_of

CELLS, VIEWERS = rsma_gym.MULTI_AGENT_IDS
every_id = pytest.mark.parametrize("env_id", rsma_gym.MULTI_AGENT_IDS)


def parallel(env_id, **kwargs):
    return pettingzoo.make("parallel", env_id, **kwargs)


def players(env, name):
    return {each: rsma_agents.make(name, env, seed, agent=each) for seed, each in enumerate(env.possible_agents)}


@every_id
@pytest.mark.filterwarnings(
    "error",
    # Gains are unbounded and zero at reset, and the video observation is a Dict.
    "ignore:.*(infinity|all zeros|not a NumPy array|probably should be gymnasium.spaces.box|has no option)",
)
def test_pettingzoos_own_checks(env_id):
    def aec():
        return pettingzoo.make("aec", env_id, max_cycles=20)

    api_test(aec(), num_cycles=30)
    parallel_api_test(parallel(env_id), num_cycles=30)
    seed_test(aec, num_cycles=20)
    parallel_seed_test(lambda: parallel(env_id), num_cycles=20)
    state_test(aec(), parallel(env_id))


@pytest.mark.parametrize(
    ("env_id", "single_id", "kwargs"),
    [(CELLS, "RSMA-PBR-v0", {"n_cells": 1}), (VIEWERS, "VR-Tiles-v0", {"n_viewers": 1})],
)
def test_one_agent_equals_the_single_env(env_id, single_id, kwargs):
    env, single = parallel(env_id, scenario_seed=3, **kwargs), gym.make(single_id, scenario_seed=3)
    (name,) = env.possible_agents
    assert_same(tuple(part[name] for part in env.reset(seed=4)), single.reset(seed=4))
    single.action_space.seed(0)
    while env.agents:
        action = single.action_space.sample() ** (1 if env_id == CELLS else 60)
        assert_same(tuple(part[name] for part in env.step({name: action})), single.step(action))


@every_id
def test_a_bad_action_changes_nothing_and_a_pickle_continues(env_id):
    env = parallel(env_id)
    env.reset(seed=0)
    actions = {name: env.action_space(name).sample() for name in env.agents}
    env.step(actions)
    twin, last = pickle.loads(pickle.dumps(env)), env.agents[-1]
    for bad in (actions | {last: -1 - actions[last]}, {last: actions[last]}):
        with pytest.raises(ValueError, match=last):
            env.step(bad)
    assert_same(env.step(actions), twin.step(actions))
    assert env.state() in env.state_space


@every_id
def test_every_agent_plays_a_seat(env_id):
    env = parallel(env_id, max_cycles=30)
    for name in rsma_agents.AGENTS[rsma_gym.problem(env, env.possible_agents[0]).kind]:
        if name in ("oracle", "genie"):
            with pytest.raises(ValueError, match="interference"):
                players(env, name)
            continue
        slots = rsma_agents.run(env, players(env, name), 0)
        assert slots["reward"].shape == (30, 3) and slots["reward"].mean() > 0.1
        assert env_id == CELLS or slots["bandwidth"].max() <= 500


def test_cells_sense_the_last_slots_interference_and_suffer_this_ones():
    # Precoder 0 is silent. Each cell has one user on a steady channel, so its rate gives its interference away.
    codebook = np.zeros((2, 1, 2))
    codebook[1, 0, 1] = np.sqrt(20)
    env = parallel(
        CELLS, n_cells=2, channel=np.ones(1), channel_axes="antenna", codebook=codebook, n_sensed=1, max_cycles=-1
    )
    env.reset(seed=0)
    suffered, sensed = [], []
    for _ in range(3000):
        obs, rewards, *_ = env.step({"cell_0": [1], "cell_1": [1]})
        assert obs["cell_0"][1] == pytest.approx(20)
        suffered.append(20 / (2 ** rewards["cell_0"] - 1) - 1)
        obs, rewards, _, _, infos = env.step({"cell_0": [1], "cell_1": [0]})
        assert rewards["cell_0"] == pytest.approx(np.log2(21)) == infos["cell_0"]["private_rates"][0]
        assert infos["cell_0"]["sensed_rates"] == pytest.approx(rates_of([obs["cell_0"]])[1])
        sensed.append(20 / obs["cell_0"][1] - 1)
    for interference in (suffered, sensed):  # exponential, with a mean of 20 W at −10 dB
        assert (np.mean(interference), np.std(interference)) == pytest.approx((2, 2), rel=0.08)


def test_cells_have_their_own_codebooks():
    env = parallel(CELLS)
    assert len({rsma_gym.problem(env, name).powers[0] for name in env.possible_agents}) == 3
    with pytest.raises(ValueError, match="agent="):
        rsma_gym.problem(env)


def test_viewers_share_the_band_and_on_request_the_reward():
    own, shared = parallel(VIEWERS), parallel(VIEWERS, shared_reward=True)
    actions = {name: np.zeros((6, 4, 6)) for name in own.possible_agents}
    for action, total in zip(actions.values(), (0.5, 1, 2.5), strict=True):
        action[0, 1:3] = total / 12
    assert len({tuple(obs["pose"]) for obs in own.reset(seed=0)[0].values()}) == 3
    shared.reset(seed=0)
    _, rewards, _, _, infos = own.step(actions)
    assert [info["bandwidth"] for info in infos.values()] == pytest.approx([187.5, 375, 937.5])
    assert list(shared.step(actions)[1].values()) == pytest.approx([np.mean(list(rewards.values()))] * 3)
    assert len(set(rewards.values())) > 1


def audiences(viewings, seeds, **kwargs):
    """For each seed in turn, the video and viewer of every headset."""
    env = parallel(VIEWERS, head_traces=viewings, **kwargs)
    for seed in seeds:
        env.reset(seed=seed)
        seats = [describe(rsma_gym.seat(env, name))[0] for name in env.agents]
        yield [(seat["video"], seat["viewer"]) for seat in seats]


def test_recorded_headsets_watch_one_video_where_it_has_enough_viewers():
    watched = {"a": "ppqrs", "b": "pqr", "c": "pq"}
    viewings = [Viewing([0, 1], [0, 1], [0, 0], viewer=who, video=video) for video in watched for who in watched[video]]
    seeds = [*range(10), None, None, None]
    seen = list(audiences(viewings, seeds))
    assert seen == list(audiences(viewings, seeds))
    assert [seats[:1] for seats in seen[:10]] == list(audiences(viewings, range(10), n_viewers=1))
    for seats in seen:
        videos = [video for video, _ in seats]
        assert len(set(seats)) == 3 and videos.count(videos[0]) == (2 if videos[0] == "c" else 3)
    assert [len(set(seats)) for seats in audiences(viewings[-2:], [0])] == [2]
