"""What every id promises, as a single env and as a vector env. The example's toy family is held to it too.

For a family of your own: pytest tests/test_contracts.py --env-id my_module:My-v0
"""

import copy
import inspect
import pickle
import re
import warnings
from dataclasses import replace

import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import rsma_agents
import rsma_gym
from rsma_agents.core.catalogue import objection
from rsma_agents.core.loop import Match
from same import assert_same

EXPECTED_WARNINGS = "observation space m..imum value is -?infinity|no display"
SINGLE_AND_VECTOR = pytest.mark.parametrize("make", [gym.make, lambda env_id: gym.make_vec(env_id, 2)])


def actions_for(space, n, seed=0):
    """Random actions. Shares of a band are made sparse, so that some tiles arrive."""
    space = copy.deepcopy(space)
    space.seed(seed)
    shares = isinstance(space, gym.spaces.Box) and space.low.min() == 0 and len(space.shape) > 2
    return [space.sample() ** (40 if shares else 1) for _ in range(n)]


def agents_for(env):
    return [name for name in rsma_agents.AGENTS[rsma_gym.family(env).name] if objection(name, env) is None]


def can_draw(env_id):
    simulator = type(gym.make(env_id).unwrapped.simulator)
    return simulator.painter_class is not None or simulator.painter is not rsma_gym.Simulator.painter


def arrays_in(value):
    if isinstance(value, dict | tuple):
        return [a for part in (value.values() if isinstance(value, dict) else value) for a in arrays_in(part)]
    return [value] if isinstance(value, np.ndarray) else []


def test_gymnasium_checker(env_id):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(gym.make(env_id).unwrapped, skip_render_check=not can_draw(env_id))
    ours = [each for each in caught if "matplotlib" not in each.filename]
    assert [str(each.message) for each in ours if not re.search(EXPECTED_WARNINGS, str(each.message))] == []


def test_types_and_the_end_of_an_episode(env_id):
    env = gym.make(env_id)
    env.reset(seed=0)
    horizon = rsma_gym.problem(env).horizon
    for step, action in enumerate(actions_for(env.action_space, horizon), 1):
        obs, reward, terminated, truncated, info = env.step(action)
        assert obs in env.observation_space
        assert [type(each) for each in (reward, terminated, truncated)] == [float, bool, bool]
        assert (terminated or truncated) is (step == horizon)
        assert all(value.dtype in (np.int64, np.float64) and np.isfinite(value).all() for value in info.values())


def test_every_metric_is_a_finite_number(env_id):
    env = gym.make(env_id, max_episode_steps=20)
    family = rsma_gym.family(env)
    agent = "pf" if family.name == "scheduling" else agents_for(env)[0]  # random delivers nothing to be measured
    steps = Match(env, rsma_agents.make(agent, env, 0), 0, details=True).finish()
    for metric in (family.reward, *family.metrics):
        assert np.isfinite(list(metric.columns(steps, rsma_gym.problem(env)).values())).all(), metric.key


@SINGLE_AND_VECTOR
def test_a_bad_action_changes_nothing(env_id, make):
    env, twin = make(env_id), make(env_id)
    (action,) = actions_for(env.action_space, 1)
    env.reset(seed=0)
    twin.reset(seed=0)
    spoilt = action.astype(float)
    spoilt.flat[-1] = np.nan
    for bad in (spoilt, np.append(action, 0)):
        with pytest.raises(ValueError):
            env.step(bad)
    assert_same(env.step(action), twin.step(action))


@SINGLE_AND_VECTOR
def test_a_misspelt_reset_option_is_refused(env_id, make):
    with pytest.raises(ValueError, match="no option 'veiwing'"):
        make(env_id).reset(options={"veiwing": 1})


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_the_arguments_are_real_and_fixed(env_id, make):
    for convention in (TypeError, ValueError):
        with pytest.raises(convention, match="unexpected keyword argument 'from_pixels'"):
            make(env_id, from_pixels=True)
    env = make(env_id).unwrapped
    assert set(env.simulator.arguments) < set(inspect.signature(type(env)).parameters)
    for name in env.simulator.arguments:
        with pytest.raises(AttributeError, match="fixed"):
            setattr(env, name, 1)


@SINGLE_AND_VECTOR
def test_copies_of_an_unseeded_env_play_different_episodes(env_id, make):
    pickled = pickle.dumps(make(env_id))
    first, second = (first_steps(pickle.loads(pickled)) for _ in range(2))
    assert not data_equivalence(first, second, exact=True)


@SINGLE_AND_VECTOR
def test_a_generator_that_is_set_decides_the_episode(env_id, make):
    env, plays = make(env_id), []
    for seed in (1, 1, 2):
        env.unwrapped.np_random = np.random.default_rng(seed)
        plays.append(first_steps(env))
    assert_same(plays[0], plays[1])
    assert not data_equivalence(plays[0], plays[2], exact=True)


def first_steps(env):
    return env.reset(), *map(env.step, actions_for(env.action_space, 2))


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_uniform_info_is_alike_after_a_reset_and_a_step(env_id, make):
    (_, after_reset), (*_, after_step), _ = first_steps(make(env_id, uniform_info=True))
    layouts = [{key: (value.shape, value.dtype) for key, value in info.items()} for info in (after_reset, after_step)]
    assert layouts[0] == layouts[1]


@SINGLE_AND_VECTOR
def test_calls_share_no_memory(env_id, make):
    env = make(env_id)
    calls = [env.reset(seed=0), *map(env.step, actions_for(env.action_space, 2)), env.reset()]
    arrays = arrays_in(tuple(calls))
    assert len(arrays) >= len(calls)
    for n, call in enumerate(calls):
        assert not any(np.shares_memory(a, b) for a in arrays_in(call) for b in arrays_in(tuple(calls[n + 1 :])))


@SINGLE_AND_VECTOR
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(env_id, make, clone):
    env = make(env_id)
    actions = actions_for(env.action_space, 8)
    env.reset(seed=3)
    for action in actions[:4]:
        env.step(action)
    twin = clone(env)
    expected = [*map(env.step, actions[4:]), env.reset()]
    assert_same((*map(twin.step, actions[4:]), twin.reset()), tuple(expected))
    assert not any(array.flags.writeable for array in arrays_in(vars(rsma_gym.problem(twin))))


def test_a_copy_that_would_play_wrongly_is_refused(env_id, tmp_path):
    joblib.dump(gym.make(env_id), tmp_path / "env")
    with pytest.raises(ValueError, match="save it with pickle"):
        joblib.load(tmp_path / "env")


def test_the_spec_survives_json(env_id):
    env = gym.make(env_id)
    spec = replace(env.spec, entry_point=f"{type(env.unwrapped).__module__}:{type(env.unwrapped).__name__}")
    named = env.spec if isinstance(env.spec.entry_point, str) else replace(spec, vector_entry_point=None)
    twin = gym.make(gym.envs.registration.EnvSpec.from_json(named.to_json()))
    assert data_equivalence(env.reset(seed=1), twin.reset(seed=1), exact=True)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_vector_env_matches_sync(env_id, mode):
    native = gym.make_vec(env_id, 3, max_episode_steps=4, autoreset_mode=mode)
    sync = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, max_episode_steps=4)
    assert isinstance(native, rsma_gym.NativeVectorEnv)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert rsma_gym.problem(native).horizon == rsma_gym.problem(sync).horizon == 4

    def reset_both(seed=None, mask=None):
        options = [None if mask is None else {"reset_mask": np.array(mask)} for _ in range(2)]
        assert_same(native.reset(seed=seed, options=options[0]), sync.reset(seed=seed, options=options[1]))

    reset_both(5)
    for step, action in enumerate(actions_for(native.action_space, 22)):
        result = sync.step(action)
        assert_same(native.step(action), result)
        if mode is AutoresetMode.DISABLED and (ended := result[2] | result[3]).any():
            reset_both(mask=ended)
        if step == 6:
            reset_both([9, None, 2], [True, True, False])
        if step == 16:
            reset_both([4, 4, None])


def test_no_step_without_an_episode(env_id):
    envs = gym.make_vec(env_id, 2, max_episode_steps=1, autoreset_mode="Disabled")
    action = envs.action_space.sample()
    for _ in range(2):
        with pytest.raises(gym.error.ResetNeeded):
            envs.step(action)
        envs.reset()
        envs.step(action)


def test_a_lane_equals_a_single_run_for_every_agent(env_id):
    env, envs = gym.make(env_id, max_episode_steps=25), gym.make_vec(env_id, 3, max_episode_steps=25)
    for name in agents_for(env):
        if not rsma_agents.make(name, env, 0).batched:
            continue
        batch = rsma_agents.run(envs, rsma_agents.make(name, envs, 7), 7)
        single = rsma_agents.run(env, rsma_agents.make(name, env, 9), 9)
        assert_same({key: values[:, 2] for key, values in batch.items()}, single, name)


def test_every_agent_survives_a_pickle_and_starts_each_episode_afresh(env_id):
    env = gym.make(env_id, max_episode_steps=15)
    for name in agents_for(env):
        used = rsma_agents.make(name, env, 1)
        rsma_agents.run(env, used, 0)
        twin_env, used = pickle.loads(pickle.dumps((env, used)))
        if used.batched:
            used.streams.seed([0], [2])
        assert_same(rsma_agents.run(twin_env, used, 5), rsma_agents.run(env, rsma_agents.make(name, env, 2), 5), name)


def test_an_agent_does_not_take_an_automatic_reset_for_a_step(env_id):
    envs = gym.make_vec(env_id, 2, max_episode_steps=1)

    class Sampler(rsma_agents.BatchAgent):
        def choose(self, obs):
            return envs.action_space.sample()

    agent = Sampler(envs, 0)
    obs, info = envs.reset(seed=0)
    agent.reset(obs, info)
    agent.learn(*envs.step(agent.act(obs)))
    with pytest.raises(RuntimeError, match=r"agent\.reset"):
        agent.act(obs)


def test_rendering_shows_the_episode_and_disturbs_nothing(env_id):
    if not can_draw(env_id):
        with pytest.raises(ValueError, match="cannot be drawn"):
            gym.make(env_id, render_mode="rgb_array").unwrapped.render()
        return
    env, twin = gym.make(env_id, render_mode="rgb_array"), gym.make(env_id)
    env.reset(seed=0)
    twin.reset(seed=0)
    frames = [env.render()]
    for action in actions_for(env.action_space, 2):
        assert_same(env.step(action), twin.step(action))
        frames.append(env.render())
    assert frames[0].dtype == np.uint8 and frames[0].shape == frames[2].shape == (len(frames[0]), 960, 3)
    assert (frames[1] != frames[2]).any()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(env)).render(), frames[2])
    envs = gym.make_vec(env_id, 2, render_mode="rgb_array")
    envs.reset(seed=0)
    np.testing.assert_array_equal(envs.render()[0], frames[0])
