"""The Stable-Baselines3 adapter, the row policy, and our agents under `evaluate_policy`."""

import itertools
from functools import partial

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.core.parallel import MAX_AGENTS, agent_seed
from rsma_gym.core.seeding import FIRST_TRAINING_SEED, training_seed
from rsma_gym.wrappers import for_rl, wrap
from same import assert_same

sb3 = pytest.importorskip("stable_baselines3")
import torch  # noqa: E402
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402
from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize  # noqa: E402

from rsma_gym.sb3 import RowPolicy, SB3VecEnv, make_vec_env  # noqa: E402
from rsma_gym.sb3.policies import DistinctRows  # noqa: E402

SMALL = "RSMA-Small-v0"
QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}
FIRST_IDS = [next(iter(family.ids)) for family in rsma_gym.FAMILIES.values()]
CELLS = {"n_antennas": 8, "n_users": 2, "n_precoders": 32, "n_sensed": 2, "max_cycles": 12}


@pytest.mark.parametrize(
    "env_id", [each if each in FIRST_IDS else pytest.param(each, marks=pytest.mark.slow) for each in rsma_gym.ENV_IDS]
)
def test_sb3s_checker(env_id, recwarn):
    env = gym.make(env_id)
    for action in rsma_gym.family(env).rl_actions:
        check_env(for_rl(env, action), warn="rows" not in action)  # a table is not for SB3's own policies
    assert not recwarn
    check_env(env)  # the bare spaces draw advice that the wrappers follow
    forced = ("infinity", "unconventional shape", "image", "symmetric and normalized")
    assert [str(each.message) for each in recwarn if not any(text in str(each.message) for text in forced)] == []


@pytest.mark.parametrize("env_id", [SMALL, "VR-Tiles-v0"])
@pytest.mark.parametrize("wrap", [True, False])
def test_the_adapter_matches_dummy_vec_env(env_id, wrap):
    def single():
        env = Monitor(gym.make(env_id, max_episode_steps=3))
        return for_rl(env) if wrap else env

    ours, theirs = make_vec_env(env_id, 2, 5, {"max_episode_steps": 3}, wrap=wrap), DummyVecEnv([single] * 2)
    theirs.seed(training_seed(5))
    assert_same(ours.reset(), theirs.reset())
    for _ in range(7):
        actions = np.array([ours.action_space.sample() for _ in range(2)])
        first, second = ours.step(actions), theirs.step(actions)
        assert_same(first[:3], second[:3])
        assert_same(tuple(ours.reset_infos), tuple(theirs.reset_infos))
        for info, expected in zip(first[3], second[3], strict=True):
            if "episode" in expected:
                assert info.pop("episode")["r"] == pytest.approx(expected.pop("episode")["r"], abs=1e-5)
            assert_same(info, expected)
    assert ours.get_attr("render_mode") == [None, None] and ours.env_is_wrapped(gym.wrappers.ClipAction) == [False] * 2
    assert rsma_gym.problem(ours).horizon == 3


def test_nested_infos_reach_the_lanes_that_have_them(guess):
    envs = gym.make_vec(guess, 3, autoreset_mode="Disabled")
    venv = SB3VecEnv(gym.wrappers.vector.RecordEpisodeStatistics(envs, stats_key="stats"), first_seed=0)
    venv.seed(1)
    lengths = venv.reset()["left"][:, 0]
    for _ in range(int(lengths.min())):
        _, _, done, infos = venv.step(np.zeros(3, int))
    assert 0 < done.sum() < 3
    for ended, info in zip(done, infos, strict=True):
        assert ("stats" in info) == ("episode" in info) == ended and not info["TimeLimit.truncated"]
        if ended:
            assert (info["stats"]["r"], info["stats"]["l"]) == (info["episode"]["r"], lengths.min())


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_subprocesses(method):
    makers = [partial(gym.make, f"rsma_gym:{SMALL}")] * 2
    remote, local = SubprocVecEnv(makers, start_method=method), DummyVecEnv(makers)
    for venv in (remote, local):
        venv.seed(0)
        venv.reset()
    assert_same(remote.step(np.ones((2, 2), int))[0], local.step(np.ones((2, 2), int))[0])
    remote.close()


def test_supersuit_copies_of_an_unseeded_env_play_different_episodes():
    supersuit = pytest.importorskip("supersuit")
    one = supersuit.pettingzoo_env_to_vec_env_v1(pettingzoo.make("parallel", "rsma/multi_cell-v0", **CELLS))
    copies = supersuit.concat_vec_envs_v1(one, 8, base_class="stable_baselines3")
    copies.reset()
    gains = copies.step(np.tile([0, 1], (24, 1)))[0]
    assert len(np.unique(gains, axis=0)) == 24


def test_every_episode_has_a_scenario_of_its_own_apart_from_the_scored_ones(guess):
    def scenarios(seed):
        bare = make_vec_env(guess, 3, wrap=False, vary_scenario=True)
        venv = SB3VecEnv(wrap(bare.vector_env, "tally"))
        venv.seed(seed)
        seen = venv.reset()[:, -1].tolist()
        for _ in range(12):
            obs, _, done, _ = venv.step(np.zeros(3, int))
            assert obs[:, -1].tolist() == list(map(float, venv.get_attr("scenario_seed")))
            seen += obs[done, -1].tolist()
        return seen

    seen = scenarios(0)
    assert len(set(seen)) == len(seen) > 8 and min(seen) >= FIRST_TRAINING_SEED
    assert scenarios(0) == seen != scenarios(3)
    with pytest.raises(ValueError, match="one of the two"):
        make_vec_env(guess, env_kwargs={"scenario_seed": 1}, vary_scenario=True)


def test_a_transform_that_is_rebuilt_for_each_scenario_is_seeded(guess):
    class Seeded(rsma_gym.Transform):
        def reset(self, lanes, seeds):
            self.seed = seeds[0]

        def reward(self, reward, info):
            return np.array([self.seed], float)

    rsma_gym.FAMILIES["guess"].wrappers["seeded"] = Seeded
    venv, runs = SB3VecEnv(wrap(make_vec_env(guess, 2, wrap=False, vary_scenario=True).vector_env, "seeded")), []
    for _ in range(2):
        venv.seed(0)
        venv.reset()
        runs.append([venv.step(np.zeros(2, int))[1] for _ in range(6)])
    assert_same(*runs)
    assert len(np.unique(runs)) >= 4


@pytest.mark.parametrize("vary", [False, True])
def test_each_cell_is_shown_its_own_codebook(vary):
    venv = make_vec_env("rsma/multi_cell-v0", 2, 0, CELLS, action="rows", vary_scenario=vary)
    shown = venv.reset()["rows"][..., 0]
    powers = np.array([each.problem.powers for each in venv.get_attr("simulator")])
    assert shown == pytest.approx((powers - 20) / powers.std(axis=1, keepdims=True), abs=1e-5)
    assert len(np.unique(powers, axis=0)) == (6 if vary else 3)


def test_rows_are_drawn_in_turn_without_repeats():
    weights, n_draws = np.array([1, 2, 3, 4]) / 10, 20_000
    pairs = list(itertools.permutations(range(4), 2))
    chances = np.array([weights[i] * weights[j] / (1 - weights[i]) for i, j in pairs])
    scores = torch.tensor(np.log(weights) + 7)
    distribution = DistinctRows(2).proba_distribution(scores.expand(len(pairs), 4))
    assert distribution.log_prob(torch.tensor(pairs)).exp().numpy() == pytest.approx(chances)
    assert distribution.mode()[0].tolist() == [3, 2]
    torch.manual_seed(0)
    draws = distribution.proba_distribution(scores.expand(n_draws, 4)).sample().numpy()
    assert [(draws == pair).all(axis=1).mean() for pair in pairs] == pytest.approx(
        chances, abs=4 * (0.2 / n_draws) ** 0.5
    )
    everything = DistinctRows(4).proba_distribution(scores[None])
    assert everything.log_prob(torch.tensor([[3, 2, 1, 0]])).exp().item() == pytest.approx(0.4 * 3 / 6 * 2 / 3)
    with pytest.raises(ValueError, match="action='rows'"):
        sb3.PPO(RowPolicy, make_vec_env(SMALL))


def test_the_multiplier_rises_while_the_policy_overspends():
    venv = make_vec_env(SMALL, 4, 0, power_budget=19, price={"rate": 1, "period": 256})
    sb3.PPO("MlpPolicy", venv, **QUICK).learn(256)
    assert venv.get_attr("multiplier")[0] == pytest.approx(22.3 / 19 - 1, abs=0.04)


@pytest.mark.parametrize(("env_id", "name"), [(SMALL, "pbr"), ("VR-Tiles-v0", "cmab"), ("VR-Tiles-v0", "clairvoyant")])
def test_our_agents_under_evaluate_policy(env_id, name):
    env = gym.make(env_id)
    expected = [rsma_agents.run(env, rsma_agents.make(name, env, seed), seed)["reward"].sum() for seed in (3, 4)]
    for venv, n in ((env, 1), (make_vec_env(env_id, 2, 3, wrap=False, first_seed=0), 2)):
        policy = rsma_agents.SB3Policy(name, venv, seed=3)
        returns, _ = evaluate_policy(policy, policy.env, n, callback=policy.callback, return_episode_rewards=True)
        assert returns == pytest.approx(expected[:n])
    with pytest.raises(ValueError, match="callback"):
        evaluate_policy(policy, policy.env, 2)
    with pytest.raises(ValueError, match="bare env"):
        rsma_agents.SB3Policy(name, VecNormalize(venv, norm_obs=False))


def test_an_agent_under_evaluate_policy_is_told_what_the_loop_tells_it(guess):
    class Diarist(rsma_agents.Agent):
        def reset(self, obs, info, mask=None):
            assert "hint" in info

        def act(self, obs):
            return 0

        def learn(self, obs, reward, terminated, truncated, info):
            diary.append((reward, terminated, truncated, sorted(info)))

    for limit in (1, 9):
        env, diary = gym.make(guess, max_episode_steps=limit), []
        rsma_agents.run(env, Diarist(env), 0)
        expected, diary = diary, []
        policy = rsma_agents.SB3Policy(Diarist, env, seed=0)
        evaluate_policy(policy, policy.env, 1, callback=policy.callback)
        assert diary == expected and diary[-1][1:] == (limit == 9, limit == 1, ["hint", "hit"])


def test_each_seat_under_evaluate_policy_has_its_own_codebook():
    env = pettingzoo.make("parallel", "rsma/multi_cell-v0", **CELLS)
    agents = {cell: rsma_agents.make("pbr", env, seed, agent=cell) for seed, cell in enumerate(env.possible_agents)}
    venv = make_vec_env("rsma/multi_cell-v0", 1, 4, CELLS, wrap=False, first_seed=0)
    policy = rsma_agents.SB3Policy("pbr", venv, seed=0)
    returns, _ = evaluate_policy(policy, venv, 3, callback=policy.callback, return_episode_rewards=True)
    assert returns == pytest.approx(rsma_agents.run(env, agents, 4)["reward"].sum(axis=0))
    with pytest.raises(ValueError, match="multiple of the 3 seats"):
        evaluate_policy(policy, venv, 4, callback=policy.callback)


@pytest.mark.parametrize(
    ("env_id", "vary"), [("RSMA-Small-v0", False), ("RSMA-Small-v0", True), ("rsma/multi_viewer-v0", False)]
)
def test_training_seeds_share_no_episode_with_each_other_or_with_scoring(env_id, vary):
    def episodes(seed, **kwargs):
        limit = {"max_cycles" if "/" in env_id else "max_episode_steps": 1}
        venv = make_vec_env(env_id, 8, seed, limit, wrap=False, vary_scenario=vary, **kwargs)
        seen = []
        for _ in range(4):
            obs = venv.reset()
            seen += obs["pose"].tolist() if "/" in env_id else [info["sweep_rates"] for info in venv.reset_infos]
        return {tuple(each) for each in seen}

    parts = [episodes(0), episodes(1), episodes(8), episodes(0, first_seed=0), episodes(0, first_seed=1_000_000)]
    assert len(set().union(*parts)) == sum(map(len, parts)) >= 5 * 32


def test_no_seat_of_one_training_plays_a_lane_of_another():
    span, offsets = training_seed(1) - training_seed(0), [agent_seed(0, seat) for seat in range(1, MAX_AGENTS)]
    assert min(min(offset % span, -offset % span) for offset in offsets) > 4096


def test_a_training_seed_cannot_be_scored():
    with pytest.raises(ValueError, match="seed="):
        rsma_agents.evaluate("RSMA-Small-v0", "random", [training_seed(0)])


@pytest.mark.parametrize("vary", [False, True])
def test_attributes_are_reached_as_on_dummy_vec_env(vary):
    venv = make_vec_env("RSMA-Small-v0", 3, vary_scenario=vary)
    dummy = DummyVecEnv([lambda: for_rl(gym.make("RSMA-Small-v0"))] * 3)
    for name in ("observation_space", "action_space", "n_sensed"):
        assert venv.get_attr(name) == dummy.get_attr(name) == venv.env_method("get_wrapper_attr", name)
    assert venv.env_method("get_wrapper_attr", name="n_sensed", indices=[1]) == [2]
    assert venv.env_method("has_wrapper_attr", "nothing") == dummy.env_method("has_wrapper_attr", "nothing")
    venv.env_method("set_wrapper_attr", "multiplier", 0.5)
    assert venv.get_attr("multiplier") == [0.5] * 3


@pytest.mark.filterwarnings("error")
def test_observations_are_plain_arrays(tmp_path):
    np.save(tmp_path / "obs.npy", make_vec_env("RSMA-Small-v0").reset())
