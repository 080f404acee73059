"""A new scenario in every episode, against single envs that are made with each `scenario_seed`."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import rsma_agents
import rsma_gym
from rsma_agents.core.catalogue import Factory
from rsma_agents.experiments.planning.setups import Setup
from rsma_agents.experiments.running.validation import Validation
from rsma_gym.access import pieces
from rsma_gym.core.recipe import Recipe
from rsma_gym.core.seeding import FIRST_TRAINING_SEED, FIRST_VALIDATION_SEED
from rsma_gym.precoding import codebooks, statistics
from rsma_gym.precoding.env import PrecodingVectorEnv
from rsma_gym.training.lanes import training_envs
from rsma_gym.training.separate import SeparateLanes
from rsma_gym.wrappers import for_rl
from rsma_gym.wrappers.vector import lane_problems

SMALL, TWIN = "RSMA-Small-v0", "RSMA-Small-RL-v0"
SIZES = {"n_antennas": 8, "n_users": 2, "n_precoders": 32, "n_sensed": 2, "max_episode_steps": 4}
RECORDING = np.random.default_rng(0).standard_normal((30, 6, 16)).view(complex)


def drawn(rng, n_slots):
    return rng.standard_normal((n_slots, 6, 16)).view(complex)


def rate_per_watt(rates, power):
    return rates.sum(axis=-1) / power


CASES = {
    "rayleigh": {},
    "line of sight": {"rician_k": 3, "slot_correlation": 0.9},
    "clustered": {"channel": "clustered", "codebook": "beams", "feedback_delay": 2},
    "moving": {"channel": "moving", "codebook": "dft", "feedback_noise_db": 1},
    "blocked": {"blockage": (0.3, 2, 10), "objective": "energy-efficiency"},
    "blocked clusters": {"channel": "clustered", "blockage": (0.3, 2, 10)},
    "recording": {"channel": RECORDING},
    "function": {"channel": drawn},
    "own objective": {"objective": rate_per_watt},
}


def of_lane(batch, lane):
    return {key: value[lane] for key, value in batch.items() if not key.startswith("_")}


def assert_same(first, second):
    assert data_equivalence(first, second, exact=True)


@pytest.mark.parametrize("case", CASES)
def test_a_lane_equals_a_single_env_of_its_scenario(case):
    arguments, n_lanes = SIZES | CASES[case], 3
    envs = training_envs([(gym.spec("RSMA-PBR-v0"), arguments)], n_lanes, action="rows", vary_scenario=True)
    assert isinstance(envs.unwrapped, PrecodingVectorEnv)
    envs.action_space.seed(0)
    singles, scenarios = {}, set()
    for turn, mask in enumerate([[True, True, True], [False, True, False], [True, False, True], [False, True, True]]):
        obs, info = envs.reset(seed=10 * turn, options={"reset_mask": np.array(mask)})
        for lane in np.flatnonzero(mask):
            scenario_seed = envs.unwrapped.scenario_seeds[lane]
            scenarios.add(scenario_seed)
            singles[lane] = for_rl(gym.make("RSMA-PBR-v0", scenario_seed=scenario_seed, **arguments), "rows")
            assert_same(singles[lane].reset(seed=10 * turn + int(lane)), (of_lane(obs, lane), of_lane(info, lane)))
        for lane, single in singles.items():
            assert_same(lane_problems(envs)[lane].codebook, rsma_gym.problem(single).codebook)
            assert_same(pieces(envs)[lane], pieces(single)[0])
            coming = rsma_gym.privileged(envs).episode_channels(lane, 2)
            assert_same(coming, rsma_gym.privileged(single).episode_channels(0, 2))
        for _ in range(2):
            actions = envs.action_space.sample()
            obs, rewards, _, _, info = envs.step(actions)
            for lane, single in singles.items():
                own_obs, reward, _, _, own_info = single.step(actions[lane])
                assert reward == rewards[lane] and own_info.pop("true_reward") == info["true_reward"][lane]
                assert_same((own_obs, own_info), (of_lane(obs, lane), {key: info[key][lane] for key in own_info}))
    assert len(scenarios) == 8 and min(scenarios) >= FIRST_TRAINING_SEED


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_lanes_that_restart_themselves_play_what_remade_envs_play(mode):
    def make(**arguments):
        source = gym.spec(SMALL), {"max_episode_steps": 3, **arguments}
        return training_envs([source], 2, action="rows", vary_scenario=True, autoreset_mode=mode)

    native, remade = make(), make(episode_steps=3)
    assert isinstance(remade.unwrapped, SeparateLanes) and not isinstance(native.unwrapped, SeparateLanes)
    assert_same(*(Recipe.of(envs.single_observation_space).stored() for envs in (native, remade)))
    assert_same(native.reset(seed=0)[0], remade.reset(seed=0)[0])
    for step in range(9):
        native = copy.deepcopy(native) if step == 4 else native
        actions = remade.action_space.sample()
        assert_same(native.step(actions)[:4], remade.step(actions)[:4])


def test_a_twin_varies_its_scenario_alike_as_a_single_and_a_vector_env():
    arguments = {"vary_scenario": True, "max_episode_steps": 2}
    env, envs = gym.make(TWIN, **arguments), gym.make_vec(TWIN, 1, **arguments)
    assert Recipe.of(env.observation_space).varied == Recipe.of(envs.single_observation_space).varied == ("codebook",)
    action, powers = np.full(env.action_space.shape, 0.5, np.float32), set()
    assert_same(env.reset(seed=3)[0], envs.reset(seed=3)[0][0])
    for _ in range(3):
        powers.add(rsma_gym.problem(env).powers.sum())
        for _ in range(2):
            assert env.step(action)[1] == envs.step(action[None])[1][0]
        assert_same(env.reset()[0], envs.step(action[None])[0][0])
    assert len(powers) == 3 and env.unwrapped.spec.id == TWIN
    assert_same(gym.make(env.spec).reset(seed=3)[0], env.reset(seed=3)[0])


def test_a_users_family_varies_its_twin(guess):
    envs = gym.make_vec("Guess-RL-v0", 2, vary_scenario=True)
    env = gym.make("Guess-RL-v0", vary_scenario=True)
    seen = []
    for seed in (0, None):
        envs.reset(seed=seed), env.reset(seed=seed)
        seen += [each.scenario for each in lane_problems(envs)]
        assert rsma_gym.problem(env).scenario == seen[-2]
    assert len(set(seen)) == 4


@pytest.mark.parametrize("twin", ["VR-Tiles-RL-v0", "RSMA-RIS-RL-v0"])
def test_a_family_without_a_scenario_has_nothing_to_vary(twin):
    for make in (gym.make, gym.make_vec):
        varied, plain = make(twin, vary_scenario=True), make(twin)
        assert_same(varied.reset(seed=0)[0], plain.reset(seed=0)[0])


def test_bad_arguments_are_refused():
    for make in (gym.make, gym.make_vec):
        with pytest.raises(ValueError, match="one of the two"):
            make(TWIN, vary_scenario=True, scenario_seed=1)
        with pytest.raises(ValueError, match="True or False"):
            make(TWIN, vary_scenario="no")
    envs = gym.make_vec(SMALL, 2)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="before the first reset"):
        envs.change_scenario(0, 1)


def test_the_compiled_draws_of_a_codebook_are_numpys():
    ours = codebooks._gaussian(np.random.default_rng(0), (1000, 5), (1, 16))
    np.testing.assert_allclose(ours.view(float), np.random.default_rng(0).standard_normal((1000, 5, 32)), rtol=1e-14)


def test_a_validation_scores_each_seed_on_its_own_scenario():
    def highest_means(obs):
        return np.argsort(obs["rows"][..., statistics.MEAN])[:, -2:]

    arguments = {"max_episode_steps": 4}
    policy = rsma_agents.Policy(
        highest_means, training_envs([(gym.spec(SMALL), arguments)], 1, action="rows", vary_scenario=True)
    )
    rewards = []
    for seed in range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + 32):
        env = gym.make(SMALL, scenario_seed=seed, **arguments)
        rewards.append(rsma_agents.run(env, policy(env), seed)["reward"].mean())
    checked = Validation([Setup.find(SMALL, arguments)], vary_scenario=True).check(Factory(policy, {}))
    assert checked["reward"] == pytest.approx(np.mean(rewards), rel=1e-12)
