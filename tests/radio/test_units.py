"""Beamforming and scheduling with powers in dBm and places in metres."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.core import InputError
from rsma_gym.wrappers import for_rl

ID = "RSMA-Beamforming-v0"
PLACES = [(10, 0, 25), (60, 30, 0), (90, -60, 0), (120, 40, 0)]  # the first and the last differ by 40 dB
BOX = {"x": (5, 35), "y": (-35, 35), "z": -20}


def gain_at(places, mast=(0, 0, 25), noise_dbm=-85):
    """The default loss law, over the noise in W."""
    loss_db = 32.6 + 36.7 * np.log10(np.linalg.norm(np.subtract(places, mast), axis=-1))
    return 10 ** ((30 - noise_dbm - loss_db) / 10)


def started(env_id=ID, n_lanes=3, **arguments):
    envs = gym.make_vec(env_id, n_lanes, **{"power_dbm": 30} | arguments)
    return envs, envs.reset(seed=0)[0], rsma_gym.privileged(envs)


def idle(envs):
    return envs.step(np.zeros(envs.action_space.shape, np.float32))[0]


@pytest.mark.parametrize("env_id", [ID, "RSMA-Overloaded-v0", "RSMA-XR-v0", "RSMA-Goodput-v0"])
def test_the_mean_gains_follow_the_loss_formula(env_id):
    envs, obs, truth = started(env_id, 1000, user_positions=PLACES[:3])
    assert obs["mean_gains"] == pytest.approx(np.tile(gain_at(PLACES[:3]), (1000, 1)), rel=1e-6)
    assert (abs(truth.channels()) ** 2).mean(axis=(0, 2)) == pytest.approx(gain_at(PLACES[:3]), rel=0.08)
    assert rsma_gym.problem(envs).max_power == pytest.approx(1)


def test_drawn_places_are_privileged_and_stay_when_the_radio_changes():
    where = {"user_area": BOX, "bs_position": (100, -100, 0)}
    envs, obs, truth = started(**where)
    placement, places = rsma_gym.problem(envs).placement, truth.places()
    assert placement.positions is None and placement.area.contains(places).all()
    assert obs["mean_gains"] == pytest.approx(gain_at(places, (100, -100, 0)), rel=1e-6)
    other = started(power_dbm=10, array_shape=(2, 4), channel="clustered", blockage=(0.1, 2, 10), **where)[2]
    assert np.array_equal(other.places(), places)
    assert rsma_gym.privileged(gym.make(ID)).places() is None


@pytest.mark.parametrize(
    "channel",
    [
        {"rician_k": 1e9},
        {"channel": "clustered", "angular_spread_deg": 0},
        {"channel": "moving", "angular_spread_deg": 0, "speed_mps": 0},
    ],
    ids=["line of sight", "cluster", "moving"],
)
def test_every_angle_follows_from_the_places(channel):
    mast = (100, -100, 10)
    _, _, truth = started(array_shape=(2, 2), bs_position=mast, bs_facing_deg=90, user_area=BOX, **channel)
    towards = truth.places() - mast
    x, _, z = np.moveaxis(towards / np.linalg.norm(towards, axis=-1, keepdims=True), -1, 0)
    channels = truth.channels()  # the array faces y, so its columns count toward −x
    assert channels[..., 1] / channels[..., 0] == pytest.approx(np.exp(-1j * np.pi * x), abs=2e-3)
    assert channels[..., 2] / channels[..., 0] == pytest.approx(np.exp(1j * np.pi * z), abs=2e-3)


@pytest.mark.parametrize("area", [BOX, {"centre": (60, 30, 1), "radius": 10}, None], ids=["box", "disc", "sector"])
def test_a_moving_user_stays_in_the_area_and_keeps_its_loss(area):
    envs, first, truth = started(channel="moving", slot_s=0.1, user_area=area, bs_position=(3, -8, 9), bs_facing_deg=40)
    start, area = truth.places(), rsma_gym.problem(envs).placement.area
    farthest = 0
    for _ in range(90):
        assert np.array_equal(idle(envs)["mean_gains"], first["mean_gains"]) and area.contains(truth.places()).all()
        farthest = max(farthest, np.linalg.norm(truth.places() - start, axis=-1).max())
    assert farthest > 10 and truth.places()[..., 2] == pytest.approx(start[..., 2])


def test_a_user_right_under_the_array_has_a_channel():
    _, _, truth = started(channel="moving", speed_mps=0, user_positions=[(0, 0, 0), (0, 0, 25)])
    assert np.isfinite(truth.channels()).all() and truth.channels().all()


def test_a_copy_plays_on_alike():
    envs, _, _ = started("RSMA-Aging-v0", shadowing_db=6, max_episode_steps=2)
    twin = pickle.loads(pickle.dumps(envs))
    for _ in range(5):
        assert np.array_equal(idle(envs)["estimates"], idle(twin)["estimates"])


def test_an_own_channel_is_physical_and_energy_efficiency_is_in_watts():
    env = gym.make(
        ID, channel=np.full((1, 1, 1), 1e-5j), power_dbm=20, noise_dbm=-90, objective="energy-efficiency", csi_error=0
    )
    env.reset(seed=0)
    _, reward, _, _, info = env.step(rsma_gym.problem(env).action([[0, 9]]))
    assert info["power"] == pytest.approx(0.1) and reward == pytest.approx(np.log2(1 + 0.1 * 1e-10 / 1e-12) / 1.1)


def test_the_error_shrinks_with_each_users_own_snr():
    envs, obs, truth = started(n_lanes=200, power_dbm=20, user_positions=PLACES, csi_error_exponent=0.5)
    problem, expected = rsma_gym.problem(envs), np.minimum(1, (0.1 * gain_at(PLACES)) ** -0.5)
    assert expected[0] < 0.02 and expected[-1] == 1
    assert problem.belief(obs).variances[0] == pytest.approx(expected * gain_at(PLACES), rel=1e-5)
    errors = [problem.belief(idle(envs)).means - truth.channels() for _ in range(50)]
    assert (np.abs(errors) ** 2).mean(axis=(0, 1, 3)) == pytest.approx(expected * gain_at(PLACES), rel=0.02)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (ID, {"channel": "clustered", "user_positions": PLACES}),
        (ID, {"csi_error_exponent": 0.6, "csi_delay": 1, "slot_correlation": 0.9, "shadowing_db": 8, "n_users": 2}),
        ("RSMA-Aging-v0", {"user_positions": PLACES, "objective": "max-min"}),
        ("RSMA-XR-v0", {"user_positions": PLACES, "csi_error_exponent": 0.6}),
        ("RSMA-Goodput-v0", {"user_positions": PLACES}),
    ],
)
def test_no_agent_minds_if_the_power_and_the_noise_rise_together(env_id, arguments):
    quiet, loud = (
        rsma_agents.evaluate(
            env_id,
            None,
            2,
            arguments | {"power_dbm": 30 + up, "noise_dbm": -85 + up, "max_episode_steps": 20},
            n_jobs=1,
        )
        .groupby("agent")["sum_rate"]
        .mean()
        for up in (0, 30)
    )
    assert len(quiet) >= 4 and quiet.max() > 1
    assert loud.to_dict() == pytest.approx(quiet.to_dict(), rel=0.01)


@pytest.mark.parametrize(("env_id", "action"), [(ID, "powers"), ("RSMA-Aging-v0", "precoder"), ("RSMA-XR-v0", "rows")])
def test_no_learner_sees_whether_the_power_and_the_noise_rise_together(env_id, action):
    seen = []
    for up in (0, 30):
        env = for_rl(gym.make(env_id, power_dbm=30 + up, noise_dbm=-85 + up, user_positions=PLACES), action=action)
        env.reset(seed=0)
        steps = [env.step(np.full(env.action_space.shape, 0.1, np.float32)) for _ in range(12)]
        seen.append([np.append(gym.spaces.flatten(env.observation_space, obs), reward) for obs, reward, *_ in steps])
    assert np.array(seen[1]) == pytest.approx(np.array(seen[0]), abs=1e-3)


@pytest.mark.parametrize("env_id", ["RSMA-Aging-v0", "RSMA-XR-v0"])
def test_the_rendering_has_a_map_that_follows_the_users(env_id):
    plain = gym.make(env_id, render_mode="rgb_array")
    plain.reset(seed=0)
    env, maps = gym.make(env_id, render_mode="rgb_array", power_dbm=30), []
    for seed in (0, 1, 0):
        env.reset(seed=seed)
        maps.append(env.render()[:, plain.render().shape[1] :])
    assert (maps[0] != maps[1]).any() and np.array_equal(maps[0], maps[2])


OWN = np.full((1, 2, 2), 1e-5j)


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        (ID, {"power_dbm": 30, "snr_db": 30}, "snr_db=30 has no effect beside power_dbm"),
        (ID, {"power_dbm": 30, "gain_spread_db": 10.0}, "gain_spread_db=10.0 has no effect beside power_dbm"),
        ("RSMA-XR-v0", {"power_dbm": 30, "gain_spread_db": 20.0}, "beside power_dbm"),
        (ID, {"noise_dbm": -90}, "without power_dbm"),
        ("RSMA-XR-v0", {"user_positions": PLACES}, "without power_dbm"),
        (ID, {"user_area": BOX}, "without power_dbm"),
        (ID, {"power_dbm": 30, "user_positions": PLACES, "n_users": 3}, "n_users is 3 but user_positions has 4"),
        (ID, {"power_dbm": 30, "channel": OWN, "shadowing_db": 4}, "on your own channel"),
        (ID, {"power_dbm": 30, "channel": OWN, "normalize": "all"}, "physical amplitudes"),
        (ID, {"power_dbm": 30, "channel": OWN**2}, "mean SNR of -85 dB.*holds amplitudes"),
        (ID, {"power_dbm": 30, "noise_dbm": 85}, "units and signs"),
        (ID, {"channel": OWN}, "set snr_db, or power_dbm and noise_dbm, to suit"),
        ("RSMA-XR-v0", {"channel": OWN}, "set snr_db, or power_dbm and noise_dbm, to suit"),
        ("RSMA-PBR-v0", {"channel": OWN}, "set noise_power or snr_db to suit"),
        ("RSMA-PBR-v0", {"power_dbm": 30}, "unexpected keyword argument 'power_dbm'"),
    ],
)
def test_arguments_that_do_not_fit_the_units_are_refused(env_id, arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make(env_id, **arguments)
