"""The learner `gradient`, in beamforming and on the surface."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rsma_agents
import rsma_gym
from rsma_agents.core.catalogue import find_learner
from rsma_agents.core.learner import DivergedError
from rsma_gym.core.seeding import training_seed
from rsma_gym.radio.beams import private_beams
from rsma_gym.training.lanes import find_spec

torch = pytest.importorskip("torch")

BEAMS, SURFACE, PILOTS = "RSMA-Beamforming-v0", "RSMA-RIS-v0", "RSMA-RIS-Pilots-v0"
SMALL = {BEAMS: {}, "RSMA-Aging-v0": {}, SURFACE: {"n_elements": 8}, PILOTS: {"n_elements": 8}}
SHORT = {"max_episode_steps": 4}

NETWORKS = """
import torch


class Powers(torch.nn.Module):
    def __init__(self, problem):
        super().__init__()
        self.levels = torch.nn.Parameter(torch.ones(problem.n_users + 1, dtype=torch.complex64))

    def forward(self, known):
        beams = torch.nn.functional.normalize(known["channels"].mH, dim=1)
        return torch.nn.functional.pad(beams, (1, 0)) @ self.levels.diag()


class Broken(Powers):
    def forward(self, known):
        return super().forward(known) * (0 * self.levels.real).sqrt()
"""


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def course_on(env_id, *arguments, steps):
    sources = [(find_spec(env_id), SHORT | each) for each in arguments]
    family = rsma_gym.family(gym.make(env_id)).name
    first_seed = training_seed(0)
    return rsma_agents.Course(steps=steps, family=family, vary_scenario=False, sources=sources, first_seed=first_seed)


def trained(env_id, *arguments, steps=64, updates=4, **settings):
    course = course_on(env_id, *arguments, steps=steps)
    learner = find_learner("gradient", course.family, updates=updates, batch=32, n_envs=16, keep_every=1, **settings)
    return learner.train(course, seed=0)


def first_action(model, env, obs):
    agent = model(env, 0)
    agent.reset(obs, {})
    return agent.act(obs)


def test_the_untrained_private_beams_are_those_of_rzf():
    env = gym.make(BEAMS, gain_spread_db=10)
    obs, _ = env.reset(seed=0)
    problem = rsma_gym.problem(env)
    model = find_learner("gradient", "beamforming").trial(course_on(BEAMS, {}, steps=1))
    action = first_action(model, env, obs)
    expected = private_beams(*problem.belief(obs), problem.max_power).T
    share = 1 / (problem.n_users + 1 + np.exp(-4))
    padded = np.pad(expected, [(0, 0), (1, 0)]) * np.sqrt(share * problem.max_power)
    assert_allclose(action[:, 1:], problem.action(padded)[:, 1:], atol=1e-4)


def test_it_finds_the_most_efficient_power_for_one_user():
    arguments = {"n_users": 1, "csi_error": 0, "objective": "energy-efficiency", "snr_db": 10}
    model = trained(BEAMS, arguments, steps=1024, updates=80)
    env = gym.make(BEAMS, **arguments)
    powers = np.linspace(0, 10, 2001)
    for seed in range(5):
        obs, _ = env.reset(seed=seed)
        gain = np.linalg.norm(rsma_gym.privileged(env).channels()) ** 2
        best = (np.log2(1 + gain * powers) / (powers + rsma_gym.problem(env).objective.circuit_power)).max()
        assert 0.97 * best < env.step(first_action(model, env, obs))[1] <= 1.0001 * best


@pytest.mark.parametrize(("env_id", "baseline"), [(BEAMS, "rs-rzf"), (SURFACE, "aligned,precoder=rs-rzf")])
def test_a_short_training_beats_the_closed_forms(env_id, baseline):
    arguments = SMALL[env_id] | {"max_episode_steps": 20}
    agents = {"learned": trained(env_id, SMALL[env_id], steps=2048, updates=120), "baseline": baseline}
    rewards = rsma_agents.evaluate(env_id, agents, 20, arguments, n_jobs=1).groupby("agent")["reward"].mean()
    assert rewards["learned"] > rewards["baseline"]


@pytest.mark.parametrize("env_id", SMALL)
def test_an_action_depends_on_its_own_observation_alone(env_id):
    model = trained(env_id, SMALL[env_id])
    envs, elsewhere = gym.make_vec(env_id, 3, **SMALL[env_id]), gym.make(env_id, **SMALL[env_id])
    obs, _ = envs.reset(seed=0)
    elsewhere.reset(seed=99)
    alone = first_action(model, elsewhere, {key: value[1] for key, value in obs.items()})
    assert_allclose(alone, first_action(model, envs, obs)[1], atol=1e-7)


@pytest.mark.parametrize("env_id", [BEAMS, SURFACE])
def test_the_network_plays_other_sizes_and_treats_its_users_alike(env_id):
    env = gym.make(env_id, n_users=5, n_antennas=3, **SMALL[env_id])
    obs, info = env.reset(seed=0)
    agent = trained(env_id, SMALL[env_id])(env, 0)
    agent.reset(obs, info)
    known = {name: torch.tensor(values) for name, values in agent.known(agent.lanes_of(obs)).items()}
    known.pop("estimates", None)
    order = [3, 0, 4, 2, 1]
    outputs = agent.network(known), agent.network({name: values[:, order] for name, values in known.items()})
    precoder, reordered = (each if env_id == BEAMS else each[0] for each in outputs)
    assert_allclose(reordered[..., 1:].detach(), precoder[..., 1:][..., order].detach(), atol=1e-7)
    assert_allclose(reordered[..., 0].abs().detach(), precoder[..., 0].abs().detach(), atol=1e-7)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (BEAMS, {"csi_error": 1}),
        (BEAMS, {"csi_error": 0, "snr_db": 60, "n_users": 6}),
        (BEAMS, {"power_dbm": 30, "user_weights": [1, 2, 3, 0], "min_rate": [0, 1, 0, 1]}),
        (SURFACE, {"n_elements": 0}),
        (SURFACE, {"n_elements": 8, "direct_loss_db": np.inf, "phase_bits": 1, "min_amplitude": 0.2}),
        (SURFACE, {"n_elements": 8, "surface": "star", "users_behind": 2}),
        (SURFACE, {"n_elements": 8, "surface": "star", "objective": "max-min"}),
        (PILOTS, {"n_elements": 8, "surface": "star", "users_behind": 1}),
    ],
)
def test_it_trains_on_extreme_scenarios(env_id, arguments):
    table = rsma_agents.evaluate(env_id, {"it": trained(env_id, arguments)}, 1, arguments | SHORT, n_jobs=1)
    assert np.isfinite(table["reward"]).all()


def test_every_env_of_a_mixture_trains_the_same_weights_within_the_steps(write):
    write("networks.py", NETWORKS)
    # The first env would turn the second user down, but the second env pays far more for that user.
    arguments = [{"n_users": 2, "snr_db": 20, "user_weights": each} for each in ([1e-3, 0], [0, 1])]
    course = course_on(BEAMS, *arguments, steps=100)
    learner = find_learner("gradient", "beamforming", network="networks:Powers", updates=20, n_envs=16)
    _, first, second = abs(learner.train(course, seed=0).weights["levels"])
    assert first < 1 < second and course.steps_taken == 96


def test_your_own_network_is_trained_saved_and_held_to_its_sizes(write, cli, no_plots):
    write("networks.py", NETWORKS)
    learner = "gradient,network=networks:Powers,updates=30,steps=256,learning_rate=0.1"
    cli("train", BEAMS, "--algo", learner, "--env", "user_weights=[1,0,0,0]", "--out", "own.pkl")
    levels = abs(rsma_agents.from_pickle("own.pkl").agent.weights["levels"])
    assert levels[1] > 1.5 and (levels[2:] < 0.5).all()  # only the first user counts, and the others disturb it
    assert len(rsma_agents.evaluate(BEAMS, ["pickle:own.pkl"], 1, SHORT, n_jobs=1)) == 1
    with pytest.raises(ValueError, match="same numbers of users"):
        rsma_agents.make("pickle:own.pkl", gym.make(BEAMS, n_users=3))


def test_a_gradient_that_is_no_number_ends_the_training(write):
    write("networks.py", NETWORKS)
    with pytest.raises(DivergedError, match="update 1 is no finite number"):
        trained(BEAMS, {}, network="networks:Broken")


@pytest.mark.parametrize(
    ("env_id", "agent", "message"),
    [
        (BEAMS, "gradient,network=math:sqrt", "give a torch.nn.Module"),
        (BEAMS, "gradient,network=big", "give a torch.nn.Module"),
        (BEAMS, "gradient,updates=0", "updates=0"),
        (BEAMS, "gradient,action=powers", "action"),
        ("VR-Tiles-v0", "gradient", "not a streaming agent"),
    ],
)
def test_bad_arguments_are_refused(env_id, agent, message):
    with pytest.raises(ValueError, match=message):
        rsma_agents.evaluate(env_id, [agent], 1, n_jobs=1)
