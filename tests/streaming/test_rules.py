"""Each agent's own rule, against a plain transcription or a closed form."""

from statistics import NormalDist

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rsma_agents
import rsma_gym
from rsma_gym.streaming import LinkTrace, Planner, TileGrid, Viewing, angle_between, tile_weights

DEPTHS = np.indices((6, 4, 6))[0]


def started(name, env_id="VR-Tiles-v0", n_steps=8, **kwargs):
    """An agent, its env and the observation, after some slots in which nothing was sent."""
    env = gym.make(env_id, **kwargs)
    agent = rsma_agents.make(name, env, 0)
    obs, info = env.reset(seed=3)
    agent.reset(obs, info)
    for _ in range(n_steps):
        obs = env.step(np.zeros((6, 4, 6)))[0]
    return agent, env, obs


def order_served(name, **kwargs):
    """The flat indices of the tiles in the order in which the agent sends them, with one tile fitting each slot."""
    agent, _, obs = started(name, link_transition=[[1]], snr_db=0, snr_sd_db=0, bandwidth_mhz=150, **kwargs)
    order = []
    while (action := agent.act(obs)).any():
        order.append(action.argmax())
        obs["received"].flat[order[-1]] = 1
    return order, obs


def test_flare_serves_by_class_then_by_frame_then_by_angle():
    order, obs = order_served("flare")
    degrees = np.degrees(angle_between(obs["predicted"][:, None, None], TileGrid().centres)).ravel()
    classes = np.digitize(degrees, np.arange(66, 181, 8), right=True)
    assert order == sorted(range(144), key=lambda tile: (classes[tile], tile // 24, degrees[tile]))


@pytest.mark.parametrize("delay", [0, 3])
def test_probdash_serves_frames_in_order_and_their_likely_tiles_first(delay):
    order, obs = order_served("probdash", pose_delay=delay)
    quantiles = np.array([NormalDist().inv_cdf((n + 0.5) / 30) for n in range(30)])
    errors = np.stack(np.meshgrid(quantiles, quantiles), axis=-1).reshape(-1, 2)
    poses = obs["predicted"][:, None] + np.radians(16 * 0.2 * (delay + np.arange(6)))[:, None, None] * errors
    poses[..., 1] = poses[..., 1].clip(-np.pi / 2, np.pi / 2)
    probability, slack = tile_weights(poses).mean(axis=1).ravel(), 0.008  # the agent samples only 21 errors
    frames, skipped = DEPTHS.ravel()[order], np.delete(probability, order)
    assert (np.diff(frames) >= 0).all() and (np.diff(probability[order])[np.diff(frames) == 0] < slack).all()
    assert probability[order].min() > 1 / 48 - slack and skipped.max() < 1 / 48 + slack


def test_random_serves_every_missing_tile_equally_often():
    agent, _, obs = started("random")
    obs["received"][0] = 1
    served = np.mean([agent.act(obs) > 0 for _ in range(1000)], axis=0)
    mean = served[1:].mean()
    assert mean > 0 and not served[0].any() and abs(served[1:] - mean).max() < 4.5 * np.sqrt(mean / 1000)


@pytest.mark.parametrize("name", ["probdash", "flare", "random"])
def test_a_given_chance_is_each_served_tiles_chance_of_arrival(name):
    agent, _, obs = started(f"{name},chance=0.7")
    for state in (0, 1):
        share = agent.act(obs | {"link": state}).max()
        assert agent.problem.link.arrival_chance(state, share) == pytest.approx(0.7, abs=1e-4)


def drifting_link():
    """Throughput that holds for a second at a time, as in mobile logs."""
    steps = np.random.default_rng(0).normal(0, 0.2, 600)
    return LinkTrace(np.ones(600), 30 * np.exp(np.convolve(steps, 0.9 ** np.arange(40), "same")))


@pytest.mark.parametrize("name", ["probdash", "flare", "random"])
@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("VR-Tiles-v0", {}),
        ("VR-Blockage-v0", {}),
        ("VR-Tiles-v0", {"bandwidth_mhz": 300}),
        ("VR-Tiles-v0", {"link_traces": drifting_link(), "tile_rate_mbps": 3}),
    ],
)
def test_the_default_chance_is_as_good_as_any_fixed_one(name, env_id, kwargs):
    envs = gym.make_vec(env_id, 10, n_frames=50, **kwargs)
    default, *fixed = (
        rsma_agents.run(envs, rsma_agents.make(name, envs, 0, chance=chance), 0)["reward"].mean(axis=0)
        for chance in (None, 0.8, 0.9, 0.99)
    )
    for gain in default - np.array(fixed):
        assert gain.mean() > -2 * gain.std() / np.sqrt(len(gain))


@pytest.mark.parametrize("name", ["predicted", "clairvoyant"])
def test_the_planner_gets_the_weights_of_the_predicted_or_the_true_poses(name):
    agent, env, obs = started(name, "VR-Delayed-v0")
    obs["received"][:, 1] = 1
    poses = obs["predicted"] if name == "predicted" else rsma_gym.privileged(env).future_poses()[0]
    expected = Planner(agent.problem).allocate(tile_weights(poses) * (1 - obs["received"]), obs["link"])
    assert_array_equal(agent.act(obs), expected[0])


def test_reactive_sends_the_heaviest_tiles_of_the_playing_frame():
    agent, _, obs = started("reactive", link_transition=[[1]], snr_db=0, snr_sd_db=0, bandwidth_mhz=600)
    assert set(np.flatnonzero(agent.act(obs))) == set(np.argsort(-obs["weights"].ravel())[:4])


@pytest.mark.parametrize("delay", [0, 3])
def test_cmab_values_an_empty_cell_by_the_predicted_pose_only_under_a_delay(delay):
    agent, _, obs = started("cmab", pose_delay=delay)
    agent.counts[0, :, 1], agent.means[0, :, 1] = 1, 0.5
    expected = tile_weights(obs["predicted"]) * (delay > 0)
    expected[:, 1], expected[0] = 0.5, obs["weights"]  # the agent is still at frame 0, whose pose is known
    assert_allclose(agent.values(agent.lanes_of(obs))[0], expected, atol=1e-6)


def test_cmab_delivers_the_first_frames_under_a_delay():
    envs = gym.make_vec("VR-Delayed-v0", 20, n_frames=4)
    assert rsma_agents.run(envs, rsma_agents.make("cmab", envs, 0), 0)["reward"][1:].mean(axis=1).min() > 0.7


def test_calibrated_learns_a_steady_turn_and_hedges_as_its_errors_grow():
    frames = np.arange(200)

    def last_values(yaw):
        env = gym.make("VR-Delayed-v0", head_traces=Viewing(0.2 * frames, yaw, 0 * frames), predictor="hold")
        agent = rsma_agents.Calibrated(env, 0)
        obs, info = env.reset(seed=0)
        agent.reset(obs, info)
        for _ in range(190):
            obs, *outcome = env.step(agent.act(obs))
            agent.learn(obs, *outcome)
        return agent.values(agent.lanes_of(obs))[0]

    truth = tile_weights(np.column_stack([0.1 * frames[190:196], np.zeros(6)]))
    assert_allclose(last_values(0.1 * frames), truth, atol=0.02)
    restless = last_values(np.random.default_rng(0).normal(0, 0.5, 200).cumsum())
    assert (restless > 0.005).sum() > 1.3 * (truth > 0.005).sum()
