import functools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import rsma_gym
from rsma_gym.streaming import Viewing
from rsma_gym.wrappers import for_rl, wrap
from same import assert_same

SMALL = "RSMA-Small-v0"
STACKS = [*((SMALL, action) for action in ("indices", "scores", "picks", "rows")), ("VR-Tiles-v0", None)]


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


@pytest.mark.parametrize("mode", [None, AutoresetMode.SAME_STEP])
def test_one_chain_does_what_its_wrappers_do_one_around_the_other(mode):
    """The outer `price` and `stock` also see the steps that `picks` answers itself."""
    wrappers = [("features", {}), ("picks", {}), ("price", {"v": 5, "multiplier": 0.1}), ("stock", {})]
    make = functools.partial(gym.make_vec, num_envs=2, autoreset_mode=mode) if mode else gym.make
    chained, nested = wrap(make(SMALL, max_episode_steps=4), wrappers), make(SMALL, max_episode_steps=4)
    for name, arguments in wrappers:
        nested = wrap(nested, name, **arguments)
    assert_same(chained.reset(seed=0), nested.reset(seed=0))
    for _ in range(8):
        action = chained.action_space.sample()
        assert_same(chained.step(action), nested.step(action))
    with pytest.raises(ValueError, match="pairs"):
        wrap(make(SMALL), ["features", "price"])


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


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_transform_with_a_memory_sees_the_same_on_both_shells(guess, mode):
    native = wrap(gym.make_vec(guess, 3, autoreset_mode=mode), "tally")
    sync = SyncVectorEnv([lambda: wrap(gym.make(guess), "tally")] * 3, autoreset_mode=mode)
    assert_same(native.reset(seed=1)[0], sync.reset(seed=1)[0])
    steps_seen = []
    for step in range(20):
        ours, theirs = (env.step(np.full(3, step % 2)) for env in (native, sync))
        assert_same(ours[:4], theirs[:4])
        assert_same(ours[4].get("final_obs"), theirs[4].get("final_obs"))
        steps_seen += ours[0][:, 0].tolist()
        if mode is AutoresetMode.DISABLED and ours[2].any():
            assert_same(*(env.reset(options={"reset_mask": ours[2].copy()})[0] for env in (native, sync)))
    assert 3 <= max(steps_seen) <= 5


@pytest.mark.parametrize("mode", AutoresetMode)
def test_lanes_with_different_codebooks_each_get_their_own_statistics(mode):
    makers = [functools.partial(gym.make, SMALL, scenario_seed=seed, max_episode_steps=3) for seed in range(2)]
    outer = wrap(SyncVectorEnv(makers, autoreset_mode=mode), "statistics")
    inner = SyncVectorEnv([lambda make=make: wrap(make(), "statistics") for make in makers], autoreset_mode=mode)
    assert_same(outer.reset(seed=0)[0], inner.reset(seed=0)[0])
    for step in range(3 if mode is AutoresetMode.DISABLED else 8):
        assert_same(*(env.step(np.array([[step, 1], [2, step]]))[:4] for env in (outer, inner)))


def test_a_restarting_lane_pays_no_price_and_uniform_infos_stay_uniform():
    envs = for_rl(gym.make_vec(SMALL, 2, max_episode_steps=1, uniform_info=True), price={"multiplier": 1})
    keys = envs.reset(seed=0)[1].keys()
    assert envs.step(np.zeros((2, 2), int))[4].keys() == keys and envs.autoreset_mode is AutoresetMode.NEXT_STEP
    assert envs.step(np.zeros((2, 2), int))[1].tolist() == [0, 0]
    env = for_rl(gym.make(SMALL, uniform_info=True))
    assert env.reset(seed=0)[1].keys() == env.step([0, 1])[4].keys()


@pytest.mark.parametrize("sweep", [True, False])
def test_statistics_are_those_of_the_reports(sweep):
    kwargs = {"objective": "max-min", "feedback_noise_db": 3, "initial_sweep": sweep, "power_budget": 19}
    env = wrap(gym.make(SMALL, **kwargs), "statistics", curiosity=2)
    known = rsma_gym.problem(env)
    env.reset(seed=5)
    env.step([1, 2])  # of an episode that must be forgotten
    info = env.reset(seed=0)[1]
    reports = {j: [(0, value)] for j, value in enumerate(info.get("sweep_values", []))}
    actions = [[4, 5], [4, 4], [5, 6], *[np.argsort(known.powers)[-2:]] * 3, [4, 7]]
    for slot, action in enumerate(actions, 1):
        deviation = np.std([each[0][1] for each in reports.values()] or [0])
        novelty = deviation * sum((1 + len(reports.get(j, []))) ** -0.5 for j in set(action))
        obs, reward, _, _, info = env.step(action)
        assert reward == pytest.approx(info["true_reward"] + 2 * novelty)
        for j, value in dict(zip(action, info["sensed_values"], strict=True)).items():
            reports.setdefault(j, []).append((slot, value))

    firsts = [each[0][1] for each in reports.values()]
    streams = (abs(known.codebook) ** 2).sum(axis=1) / known.powers[:, None]
    assert obs in env.observation_space and info["queue"] > 0
    for j, row in enumerate(obs["rows"]):
        slots, values = np.array(reports.get(j, [(0, np.mean(firsts))])).T
        recent = functools.reduce(lambda old, new: 0.7 * old + 0.3 * new, values)
        mean, recent = (np.array([values.mean(), recent]) - np.mean(firsts)) / np.std(firsts)
        power, age = (known.powers[j] - 19) / known.powers.std(), len(actions) - slots[-1]
        doubt, debt = (1 + len(reports.get(j, []))) ** -0.5, min(power * info["queue"] / 19, 10)
        expected = [power, streams[j, 0], streams[j, 1:].max(), doubt, mean, recent, age / (age + 30), debt]
        assert row == pytest.approx(expected, abs=1e-5)
    by_slot = [[value for each in reports.values() for at, value in each if at == slot] for slot in range(slot + 1)]
    level = functools.reduce(lambda old, new: 0.9 * old + 0.1 * new, [max(each) for each in by_slot if each])
    assert obs["summary"] == pytest.approx([info["queue"] / 19, (1 + slot) ** -0.5, level / 10], abs=1e-6)


@pytest.mark.parametrize("action", ["indices", "rows"])
def test_no_wrapper_shows_more_than_the_reports(action):
    """Two channels that differ, but round to the same reports, must look the same."""
    channel = np.random.default_rng(0).normal(size=(2, 8))
    kwargs = {"channel_axes": "user,antenna", "feedback_step_db": 20}
    envs = [for_rl(gym.make(SMALL, channel=scale * channel, **kwargs), action) for scale in (1, 1.0001)]
    assert_same(*(env.reset(seed=0)[0] for env in envs))
    for step in range(5):
        first, second = (env.step([step, 9]) for env in envs)
        assert_same(first[0], second[0])
        assert first[4]["true_reward"] != second[4]["true_reward"]
