import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import rsma_gym
from rsma_gym.streaming import Viewing
from rsma_gym.wrappers import for_rl, wrap
from same import assert_same

STACKS = [("RSMA-Small-v0", "indices"), ("RSMA-Small-v0", "scores"), ("RSMA-Small-v0", "picks"), ("VR-Tiles-v0", None)]


@pytest.mark.parametrize(("env_id", "action"), STACKS)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_two_shells_agree(env_id, action, mode):
    native = gym.make_vec(env_id, 3, max_episode_steps=3, autoreset_mode=mode)
    if action == "picks" and mode is AutoresetMode.NEXT_STEP:
        with pytest.raises(ValueError, match="SameStep"):
            for_rl(native, action)
        return
    price = {"v": 5, "multiplier": 0.1}
    native = for_rl(native, action, price)
    sync = SyncVectorEnv(
        [lambda: for_rl(gym.make(env_id, max_episode_steps=3), action, price)] * 3, autoreset_mode=mode
    )
    assert_same(native.reset(seed=1)[0], sync.reset(seed=1)[0])
    native.action_space.seed(0)
    for step in range(20):
        actions = native.action_space.sample().round()  # rounding makes ties
        ours, theirs = native.step(actions), sync.step(actions)
        assert_same(ours[:4], theirs[:4])
        assert_same(ours[4].get("final_obs"), theirs[4].get("final_obs"))
        assert ours[0] in native.observation_space
        mask = np.array([True, False, False]) if step == 1 else theirs[3] & (mode is AutoresetMode.DISABLED)
        if mask.any():
            assert_same(native.reset(options={"reset_mask": mask})[0], sync.reset(options={"reset_mask": mask})[0])


@pytest.mark.parametrize(("env_id", "action"), STACKS)
def test_a_wrapped_env_survives_its_spec_and_a_pickle(env_id, action):
    env = for_rl(gym.make(env_id), action)
    rebuilt = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert_same(env.reset(seed=0), rebuilt.reset(seed=0))
    twin, action = pickle.loads(pickle.dumps(env)), env.action_space.sample().round()
    assert_same(twin.step(action), env.step(action))
    assert rsma_gym.problem(env).horizon in (100, 500)


def test_scores_pick_the_top_and_ties_favour_no_index():
    env = wrap(gym.make("RSMA-PBR-v0"), "scores")
    env.reset(seed=0)
    scores = np.random.default_rng(0).uniform(-1, 1, 1000)
    assert set(env.step(scores)[4]["sensed"]) == set(np.argsort(scores)[-3:])
    assert np.mean([env.step(np.ones(1000))[4]["sensed"] for _ in range(200)]) == pytest.approx(500, abs=40)
    with pytest.raises(ValueError, match="nan"):
        env.step(scores * np.nan)


def test_picks_add_up_to_one_slot():
    env, bare = wrap(gym.make("RSMA-PBR-v0"), "picks"), gym.make("RSMA-PBR-v0")
    env.reset(seed=0)
    bare.reset(seed=0)
    steps = [env.step(pick) for pick in (7, 500, 9)]
    assert [step[1] for step in steps] == [0, 0, bare.step([7, 500, 9])[1]]
    assert [np.flatnonzero(step[0][60:]).tolist() for step in steps] == [[7, 1001], [7, 500, 1002], [1000]]
    with pytest.raises(ValueError, match="1000"):
        env.step(1000)


def test_the_price_uses_the_queue_before_the_step():
    env = wrap(gym.make("RSMA-PBR-v0"), "price", v=50, multiplier=0.2)
    queue = env.reset(seed=0)[1]["queue"]
    for step in range(20):
        _, reward, _, _, info = env.step([step] * 3)
        assert info["true_reward"] == info["sensed_rates"][0]
        assert reward == pytest.approx(info["true_reward"] - (0.2 + queue / 50) * (info["power"] - 20))
        queue = info["queue"]
    assert queue > 0


def test_priorities_look_the_same_from_every_column():
    frames, episodes = np.arange(12), []
    priorities = np.random.default_rng(0).uniform(-1, 1, (12, 144))
    for columns in (0, 1, 4):
        viewing = Viewing(0.2 * frames, 0.1 + 0.2 * frames + columns * np.pi / 3, 0.02 * frames)
        env = for_rl(gym.make("VR-Tiles-v0", head_traces=viewing, link_transition=[[1]], snr_db=12, snr_sd_db=0))
        env.reset(seed=0)
        steps = [env.step(each) for each in priorities]
        assert all(0 < step[4]["bandwidth"] <= 500 for step in steps)
        episodes.append([np.append(*step[:2]) for step in steps])
    np.testing.assert_allclose(episodes[1:], [episodes[0]] * 2, atol=1e-3)
    assert np.mean(episodes[0], axis=0)[-1] > 0.1


def test_a_wrapper_in_the_wrong_place_is_refused():
    for env, name in ((gym.make("VR-Tiles-v0"), "scores"), (for_rl(gym.make("RSMA-Small-v0")), "features")):
        with pytest.raises(ValueError, match=f"(?i){name}"):
            wrap(env, name)
