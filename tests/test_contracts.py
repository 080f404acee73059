"""What every registered id promises, as a single env and as a vector env."""

import copy
import os
import pickle
import re
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import rsma_agents
import rsma_gym
from same import assert_same

every_id = pytest.mark.parametrize("env_id", rsma_gym.ENV_IDS)
EXPECTED_WARNINGS = "observation space m..imum value is -?infinity|no display"


def actions_for(space, n, seed=0):
    """Random actions; those for tiles are sparse, so that something arrives."""
    space = copy.deepcopy(space)
    space.seed(seed)
    return [space.sample() ** (40 if space.dtype == np.float32 else 1) for _ in range(n)]


def arrays_in(value):
    if isinstance(value, dict | tuple):
        return [a for part in (value.values() if isinstance(value, dict) else value) for a in arrays_in(part)]
    return [value] if isinstance(value, np.ndarray) else []


@every_id
def test_gymnasium_checker(env_id):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(gym.make(env_id).unwrapped)
    assert [str(each.message) for each in caught if not re.search(EXPECTED_WARNINGS, str(each.message))] == []


@every_id
def test_types_and_truncation(env_id):
    env = gym.make(env_id)
    env.reset(seed=0)
    horizon = rsma_gym.problem(env).horizon
    for step, action in enumerate(actions_for(env.action_space, horizon), 1):
        obs, reward, terminated, truncated, info = env.step(action)
        assert obs in env.observation_space and all(a.dtype == np.float32 for a in arrays_in(obs))
        assert type(reward) is float and terminated is False and truncated is (step == horizon)
        assert "cost" in info
        for key, value in info.items():
            assert value.dtype == (np.int64 if key in ("precoder", "sensed") else np.float64)


@every_id
@pytest.mark.parametrize("make", [gym.make, lambda env_id: gym.make_vec(env_id, 3)])
def test_calls_share_no_memory(env_id, make):
    env = make(env_id)
    calls = [env.reset(seed=0), *map(env.step, actions_for(env.action_space, 2)), env.reset()]
    arrays = arrays_in(tuple(calls))
    assert len(arrays) > 8
    for n, call in enumerate(calls):
        assert not any(np.shares_memory(a, b) for a in arrays_in(call) for b in arrays_in(tuple(calls[n + 1 :])))


@every_id
@pytest.mark.parametrize("make", [gym.make, lambda env_id: gym.make_vec(env_id, 2)])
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


@every_id
def test_the_spec_survives_json(env_id):
    env = gym.make(env_id)
    twin = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(env.reset(seed=1), twin.reset(seed=1), exact=True)


@every_id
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
        if mode is AutoresetMode.DISABLED and result[3].any():
            reset_both(mask=result[3])
        if step == 6:
            reset_both([9, None, 2], [True, True, False])
        if step == 16:
            reset_both([4, 4, None])


@every_id
def test_no_step_without_an_episode(env_id):
    envs = gym.make_vec(env_id, 2, max_episode_steps=1, autoreset_mode="Disabled")
    action = envs.action_space.sample()
    for _ in range(2):
        with pytest.raises(gym.error.ResetNeeded):
            envs.step(action)
        envs.reset()
        envs.step(action)


@every_id
def test_a_lane_equals_a_single_run_for_every_agent(env_id):
    env, envs = gym.make(env_id, max_episode_steps=25), gym.make_vec(env_id, 3, max_episode_steps=25)
    for name in rsma_agents.AGENTS[rsma_gym.problem(env).kind]:
        batch = rsma_agents.run(envs, rsma_agents.make(name, envs, 7), 7)
        single = rsma_agents.run(env, rsma_agents.make(name, env, 9), 9)
        assert_same({key: values[:, 2] for key, values in batch.items()}, single, name)


@every_id
def test_every_agent_survives_a_pickle_and_starts_each_episode_afresh(env_id):
    env = gym.make(env_id, max_episode_steps=15)
    for name in rsma_agents.AGENTS[rsma_gym.problem(env).kind]:
        used = rsma_agents.make(name, env, 1)
        rsma_agents.run(env, used, 0)
        twin_env, used = pickle.loads(pickle.dumps((env, used)))
        used.streams.seed([0], [2])
        assert_same(rsma_agents.run(twin_env, used, 5), rsma_agents.run(env, rsma_agents.make(name, env, 2), 5), name)


@every_id
def test_an_agent_does_not_take_an_automatic_reset_for_a_step(env_id):
    envs = gym.make_vec(env_id, 2, max_episode_steps=1)
    agent = rsma_agents.make("random", envs, 0)
    obs, info = envs.reset(seed=0)
    agent.reset(obs, info)
    agent.learn(*envs.step(agent.act(obs)))
    with pytest.raises(RuntimeError, match=r"agent\.reset"):
        agent.act(obs)


@every_id
def test_rendering_shows_the_episode_and_disturbs_nothing(env_id):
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


def python(code, **environment):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_importing_loads_nothing_heavy():
    code = "import sys, rsma_gym, rsma_agents; print({'numba', 'matplotlib', 'torch', 'pandas'} & set(sys.modules))"
    assert python(code) == "set()"


def test_results_do_not_depend_on_the_number_of_threads():
    code = (
        "import gymnasium as g, rsma_agents as a; "
        "env = g.make('RSMA-Clustered-v0', n_antennas=256, n_precoders=100, max_episode_steps=8); "
        "print(a.run(env, a.make('covariance', env, 0), 0)['reward'].tolist())"
    )
    assert python(code, OPENBLAS_NUM_THREADS="1") == python(code, OPENBLAS_NUM_THREADS="2")


def test_kernels_run_where_nothing_can_be_cached():
    # With only this locator, Numba finds no folder for a module's cache, as on a read-only system.
    code = "import gymnasium as g; print(g.make('rsma_gym:RSMA-Small-v0').reset(seed=0)[1]['sweep_rates'].shape)"
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == "(32,)"


def test_a_kernel_follows_the_kernels_and_constants_that_it_imports(tmp_path):
    package = tmp_path / "mine"
    package.mkdir()
    head = "from rsma_gym.numerics.kernels import kernel\n"
    imports = "from mine.inner import inner\nfrom mine.constants import OFFSET\n"
    (package / "outer.py").write_text(f"{head}{imports}@kernel\ndef outer(): return inner() + OFFSET\n")
    for value, offset in ((1, 0), (22, 0), (22, 300)):
        (package / "inner.py").write_text(f"{head}@kernel\ndef inner(): return {value}\n")
        (package / "constants.py").write_text(f"OFFSET = {offset}\n")
        answer = python("from mine.outer import outer; print(outer())", PYTHONPATH=str(tmp_path))
        assert answer == str(value + offset)
