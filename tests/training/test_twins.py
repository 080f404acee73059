"""The `-RL-` twins of the ids."""

import pickle
import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import rsma_agents
import rsma_gym
from rsma_agents.cli.listing import list_all
from rsma_gym.core.recipe import Recipe
from rsma_gym.core.seeding import FIRST_VALIDATION_SEED, LARGEST_RUN_SEED, training_seed
from rsma_gym.wrappers import for_rl, wrap
from same import assert_same

SMALL, SMALL_TWIN = "RSMA-Small-v0", "RSMA-Small-RL-v0"
FIRST_TWINS = [next(iter(family.rl_ids)) for family in rsma_gym.FAMILIES.values()]
every_twin = pytest.mark.parametrize("twin", rsma_gym.RL_IDS)


@pytest.fixture
def sb3():
    return pytest.importorskip("stable_baselines3")


def play(env, seed, n_steps=5):
    """The env's own rewards for a constant action."""
    env.reset(seed=seed)
    action = np.full(env.action_space.shape, 0.5, np.float32)
    return np.array([env.step(action)[4]["true_reward"] for _ in range(n_steps)])


def test_every_id_has_a_listed_twin(capsys):
    assert [twin.replace("-RL-", "-") for twin in rsma_gym.RL_IDS] == list(rsma_gym.ENV_IDS)
    list_all()
    assert {*rsma_gym.RL_IDS} <= {*capsys.readouterr().out.split()} & {*gym.registry}


def test_registering_them_loads_no_wrapper():
    code = "import sys, rsma_gym; print({'numba', 'torch', 'rsma_gym.wrappers'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@every_twin
@pytest.mark.filterwarnings("error", "ignore:.*different from the unwrapped")
def test_a_twin_has_stock_spaces_and_survives_its_spec_and_a_pickle(twin):
    env = gym.make(twin)
    check_env(env, skip_render_check=True)
    assert len(env.observation_space.shape) == 1 and env.action_space.shape[0] <= 9
    assert env.action_space == gym.spaces.Box(-1, 1, env.action_space.shape[:1])
    rebuilt = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert_same(env.reset(seed=0), rebuilt.reset(seed=0))
    copy, action = pickle.loads(pickle.dumps(env)), env.action_space.sample()
    assert_same(copy.step(action), env.step(action))


@pytest.mark.parametrize("twin", FIRST_TWINS)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_vector_env_equals_single_envs(twin, mode):
    native = gym.make_vec(twin, 3, max_episode_steps=3, autoreset_mode=mode)
    sync = gym.make_vec(twin, 3, "sync", {"autoreset_mode": mode}, max_episode_steps=3)
    assert isinstance(native.unwrapped, rsma_gym.NativeVectorEnv)
    assert_same(native.reset(seed=[4, 9, 2])[0], sync.reset(seed=[4, 9, 2])[0])
    native.action_space.seed(0)
    for _ in range(3 if mode is AutoresetMode.DISABLED else 9):
        actions = native.action_space.sample()
        for ours, theirs in zip(native.step(actions)[:4], sync.step(actions)[:4], strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)


def test_its_seeds_are_those_of_training():
    plain, twin = for_rl(gym.make(SMALL), "weights"), gym.make(SMALL_TWIN)
    assert_same(play(twin, 7), play(plain, training_seed(7)))
    assert_same(play(twin, training_seed(7, 1)), play(plain, training_seed(7, 1)))
    assert (play(twin, 7) != play(plain, 7)).all()
    lanes = gym.make_vec(SMALL_TWIN, 2)
    for seed, expected in [
        (7, [training_seed(7, 0), training_seed(7, 1)]),
        (training_seed(7, 4), [training_seed(7, 4), training_seed(7, 5)]),
        ([7, training_seed(3, 1)], [training_seed(7), training_seed(3, 1)]),
    ]:
        np.testing.assert_allclose(play(lanes, seed).T, [play(plain, each) for each in expected])
    for env in (twin, lanes):
        with pytest.raises(ValueError, match="seed"):
            env.reset(seed=-1)


@pytest.mark.parametrize("seed", [2**32, 2**40 + 1, 2**62 - 1])
def test_a_large_seed_plays_a_training_episode_that_no_small_seed_plays(seed):
    plain, twin, lanes = for_rl(gym.make(SMALL), "weights"), gym.make(SMALL_TWIN), gym.make_vec(SMALL_TWIN, 2)
    rewards = play(twin, seed)
    played = twin.np_random_seed
    assert training_seed(LARGEST_RUN_SEED, 2**28 - 1) < played < FIRST_VALIDATION_SEED - 2**28
    assert_same(rewards, play(plain, played))
    assert (rewards != play(twin, seed - 1)).all()
    np.testing.assert_allclose(play(lanes, seed).T, [rewards, play(plain, played + 1)])
    np.testing.assert_allclose(play(lanes, [2**64 - 1, seed]).T, [play(twin, 2**64 - 1), rewards])


def test_a_twin_is_one_wrapper():
    single, lanes = gym.make(SMALL_TWIN), gym.make_vec(SMALL_TWIN, 2)
    assert [each.name for each in single.spec.additional_wrappers] == ["Twin"]
    assert lanes.env is lanes.unwrapped


def test_the_reward_is_the_envs_less_a_price_that_only_a_seed_restarts():
    env = gym.make(SMALL_TWIN, power_budget=18.2, max_episode_steps=1100)

    def multiplier(seed):
        env.reset(seed=seed)  # so the queue is empty
        _, reward, _, _, info = env.step(env.action_space.sample())
        return (info["true_reward"] - reward) / (info["power"] - 18.2)

    assert multiplier(0) == 0
    env.reset(seed=0)
    powers = [env.step(env.action_space.sample())[4]["power"] for _ in range(1024)]
    assert multiplier(None) == pytest.approx(0.1 * (np.mean(powers) / 18.2 - 1))
    assert multiplier(0) == 0


@pytest.mark.parametrize(("limit", "steps"), [(None, 500), (3, 3), (600, 600)])
def test_it_takes_any_time_limit(limit, steps):
    env = gym.make(SMALL_TWIN, max_episode_steps=limit)
    env.reset(seed=0)
    assert [env.step(env.action_space.sample())[3] for _ in range(steps)].index(True) == steps - 1
    assert rsma_gym.problem(env).horizon == steps


def test_it_starts_in_a_recording_where_the_bare_id_does():
    channel = np.random.default_rng(0).normal(size=(900, 2, 16)).view(complex)
    arguments = {"channel": channel, "codebook": "random"}
    plain = for_rl(gym.make(SMALL, **arguments), "weights")
    assert_same(play(gym.make(SMALL_TWIN, **arguments), 1), play(plain, training_seed(1)))


def test_it_takes_the_bare_ids_arguments():
    env = gym.make(SMALL_TWIN, n_precoders=40, uniform_info=True, render_mode="rgb_array_list")
    assert env.reset(seed=0)[1].keys() == env.step(env.action_space.sample())[4].keys()
    assert [frame.ndim for frame in env.render()] == [3, 3] and rsma_gym.problem(env).n_precoders == 40
    with pytest.raises(ValueError, match="n_precoders"):
        gym.make(SMALL_TWIN, n_precoder=40)


def test_a_users_family_gets_a_twin_with_its_action_stretched(register):
    register()
    for env in (gym.make("PowerControl-RL-v0"), gym.make_vec("PowerControl-RL-v0", 1)):
        assert np.ravel(env.reset(seed=0)[0])[1:] == [1]
        levels = np.float32([-1, 0, 1]).reshape(3, *env.action_space.shape)
        assert np.ravel([env.step(level)[4]["power"] for level in levels]).tolist() == [0, 2, 4]
        with pytest.raises(ValueError, match="from −1 to 1"):
            env.step(2 * levels[0])


def test_a_users_wrappers_know_the_horizon_and_a_twins_id_cannot_be_taken(register):
    class Horizon(rsma_gym.Transform):
        def observation(self, obs, info):
            return np.full_like(obs, self.problem.horizon)

    register()
    toy = rsma_gym.FAMILIES["power-control"]
    rsma_gym.register_family(replace(toy, wrappers={"horizon": Horizon}, rl_actions={"power": ("horizon",)}))
    assert gym.make("PowerControl-RL-v0").reset()[0][0] == 1000
    with pytest.raises(ValueError, match="belongs to the family 'precoding'"):
        rsma_gym.register_family(replace(toy, ids={SMALL_TWIN: rsma_gym.Variant("")}))


def test_the_stock_wrapper_flattens_a_dict():
    bare, env = gym.make("VR-Tiles-v0"), wrap(gym.make("VR-Tiles-v0"), "stock")
    expected = gym.spaces.flatten(bare.observation_space, bare.reset(seed=0)[0])
    np.testing.assert_array_equal(env.reset(seed=0)[0], [*expected, 1])
    assert env.step(np.zeros(144))[1] == bare.step(np.full((6, 4, 6), 0.5))[1]


@every_twin
@pytest.mark.filterwarnings("error::UserWarning")
def test_every_algorithm_trains_on_it_and_is_scored_on_the_bare_id(sb3, twin, tmp_path):
    from stable_baselines3.common.env_checker import check_env

    check_env(gym.make(twin))
    off_policy = {"learning_starts": 4, "batch_size": 4, "buffer_size": 16}
    settings = {"PPO": {"n_steps": 8, "batch_size": 8, "n_epochs": 1}, "A2C": {}}
    for name in ("PPO", "A2C", "SAC", "TD3", "DDPG"):
        model = getattr(sb3, name)("MlpPolicy", gym.make(twin), seed=0, **settings.get(name, off_policy)).learn(8)
        model.save(tmp_path / name)
        saved = rsma_agents.from_sb3(tmp_path / name)
        assert not saved.experience.seeds

        env, bare = gym.make(twin, max_episode_steps=4), gym.make(twin.replace("-RL", ""), max_episode_steps=4)
        obs, expected, seed = env.reset(seed=0)[0], [], training_seed(0)
        for _ in range(4):
            obs, *_, info = env.step(model.predict(obs, deterministic=True)[0])
            expected.append(info["true_reward"])
        assert rsma_agents.run(bare, saved(bare, seed), seed)["reward"].tolist() == pytest.approx(expected)


def test_a_normalised_model_is_noticed(sb3, tmp_path):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    venv = VecNormalize(DummyVecEnv([lambda: gym.make(SMALL_TWIN)]))
    sb3.TD3("MlpPolicy", venv, buffer_size=16).learn(8).save(tmp_path / "model")
    with pytest.raises(ValueError, match="VecNormalize"):
        rsma_agents.from_sb3(tmp_path / "model")


def test_make_vec_env_adds_nothing_to_a_twin(sb3):
    from rsma_gym.sb3 import make_vec_env

    venv, lanes = make_vec_env(SMALL_TWIN, 2, seed=5), gym.make_vec(SMALL_TWIN, 2)
    assert_same(venv.reset(), lanes.reset(seed=5)[0])
    assert Recipe.of(venv.observation_space).wrappers == Recipe.of(lanes.single_observation_space).wrappers


def test_make_vec_env_plays_a_twin_as_its_own_vector_env_does(sb3):
    from rsma_gym.sb3 import make_vec_env

    venv, envs = make_vec_env(SMALL_TWIN, 2, seed=3), gym.make_vec(SMALL_TWIN, 2)
    np.testing.assert_array_equal(venv.reset(), envs.reset(seed=3)[0])
    actions = np.full(envs.action_space.shape, 0.5, np.float32)
    np.testing.assert_allclose(venv.step(actions)[1], envs.step(actions)[1], rtol=1e-6)
    with pytest.raises(ValueError, match=f"name {SMALL}"):
        make_vec_env(SMALL_TWIN, action="scores")


def test_a_twins_price_outlasts_its_scenarios(sb3):
    from rsma_gym.sb3 import make_vec_env
    from rsma_gym.training.lanes import prices_of

    venv = make_vec_env(SMALL_TWIN, 2, seed=0, vary_scenario=True, max_episode_steps=2)
    venv.reset()
    (price,) = prices_of(venv.vector_env)
    price.multiplier = 0.25
    assert sum(venv.step(np.zeros((2, *venv.action_space.shape), np.float32))[2].sum() for _ in range(4)) == 4
    assert price.multiplier == 0.25
