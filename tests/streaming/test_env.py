import contextlib

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import rsma_agents
import rsma_gym
from rsma_gym.access import describe
from rsma_gym.streaming import LinkTrace, Viewing, angle_between, tile_weights
from truth import arrival_chance

NOTHING = np.zeros((6, 4, 6), np.float32)


def observe(n_lanes, n_steps, action=None, **kwargs):
    """Observations as (steps, lanes, ...)."""
    envs = gym.make_vec("VR-Tiles-v0", n_lanes, n_frames=n_steps, **kwargs)
    action = np.zeros(envs.action_space.shape) + (0 if action is None else action)
    seen = [envs.reset(seed=0)[0], *(envs.step(action)[0] for _ in range(n_steps - 1))]
    return {key: np.array([obs[key] for obs in seen]) for key in seen[0]}


def turning(n_frames, step=0.1, start=0.0, viewer=""):
    frames = np.arange(n_frames)
    return Viewing(0.2 * frames, start + step * frames, 0 * frames + 0.3, viewer=viewer)


@pytest.mark.parametrize("slot_s", [0.2, 0.04])
def test_the_synthetic_viewer_has_the_statistics_of_real_ones(slot_s):
    poses = observe(150, round(20 / slot_s), slot_s=slot_s, max_window=0)["pose"][:: round(0.2 / slot_s)]
    speed = np.degrees(angle_between(poses[1:], poses[:-1])) / 0.2
    holding = np.degrees(angle_between(poses[5:], poses[:-5]))
    measured = [*np.percentile(speed, [50, 90]), np.degrees(poses[..., 1].std()), *np.percentile(holding, [50, 90])]
    np.testing.assert_allclose(measured, [26, 73, 20, 26, 63], rtol=0.12)


def test_the_link_is_a_markov_chain_and_arrivals_follow_zeta():
    action = NOTHING.copy()
    action[5, 0, :5] = np.array([25, 35, 50, 100, 280]) / 500
    seen = observe(400, 100, action)
    link, arrived = seen["link"], seen["received"][1:, :, 4, 0, :5]
    statistics = rsma_gym.problem(gym.make("VR-Tiles-v0")).link
    assert link[0].mean() == pytest.approx(0.19 / 0.91, abs=0.06)
    for state, (to_blocked, snr_db, snr_sd_db) in enumerate([(0.19, 12, 3), (0.28, 2, 8)]):
        there = link[:-1] == state
        expected = arrival_chance(500 * action[5, 0, :5], snr_db, snr_sd_db)
        assert link[1:][there].mean() == pytest.approx(to_blocked, abs=0.015)
        np.testing.assert_allclose(arrived[there].mean(axis=0), expected, atol=4 * 0.5 / np.sqrt(there.sum()))
        np.testing.assert_allclose(statistics.arrival_chance(state, action[5, 0, :5]), expected, atol=1e-5)
        assert arrival_chance(500 * statistics.share_for(state, 0.8), snr_db, snr_sd_db) == pytest.approx(0.8)
        assert abs(np.corrcoef(arrived[there][:, 1:3].T)[0, 1]) < 0.04


def test_the_books_of_an_episode():
    """On a steady link of 4 bit/s/Hz, a tile arrives exactly when it gets 37.5 MHz."""
    env = gym.make("VR-Delayed-v0", link_transition=[[1]], snr_db=10 * np.log10(15), snr_sd_db=0, n_frames=30)
    rng, truth = np.random.default_rng(0), rsma_gym.privileged(env)
    obs, _ = env.reset(seed=0)
    spent, received, forecasts, poses = np.zeros((36, 4, 6)), np.zeros((36, 4, 6), bool), np.zeros((36, 6, 2)), []
    for t in range(30):
        poses.append(truth.future_poses()[0, 0])
        np.testing.assert_allclose(obs["pose"], poses[max(t - 3, 0)], atol=1e-6)
        np.testing.assert_allclose(obs["weights"], tile_weights(poses[max(t - 3, 0)]), atol=1e-6)
        forecasts[t + np.arange(6), np.arange(6)] = obs["predicted"]
        action = rng.random(NOTHING.shape) * 0.2 * (rng.random(NOTHING.shape) < 0.07)
        mhz = 500 * action / max(action.sum(), 1)
        spent[t : t + 6] += mhz
        received[t : t + 6] |= mhz >= 37.5
        obs, reward, _, _, info = env.step(action)
        weights = tile_weights(poses[t])
        np.testing.assert_array_equal(obs["received"], received[t + 1 : t + 7])
        assert reward == pytest.approx(weights[received[t]].sum())
        books = [mhz.sum(), mhz.sum(), spent[t].sum(), spent[t][weights == 0].sum()]
        assert [info[key] for key in ("bandwidth", "cost", "spent", "wasted")] == pytest.approx(books)
        errors = np.degrees(angle_between(forecasts[t], poses[t]))
        np.testing.assert_allclose(info["prediction_error_deg"], errors[np.minimum(np.arange(6), t)], atol=1e-3)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(NOTHING)


def test_the_world_does_not_depend_on_the_actions():
    few, more = NOTHING.copy(), NOTHING.copy()
    few[5, 2, 2] = more[5, 2, 2] = more[0, 0, :5] = 0.075
    first, second = (observe(4, 40, action, prediction_noise_deg=5) for action in (few, more))
    for key in first:
        np.testing.assert_array_equal(first[key], second[key], key)
    assert 0.2 < first["received"][1:, :, 4, 2, 2].mean() < 0.7


@pytest.mark.parametrize("delay", [0, 2])
def test_the_built_in_predictors_across_the_seam(delay):
    ahead = delay + np.arange(6)
    for name, steps in (("hold", 0 * ahead), ("linear", [sum(0.8**k for k in range(1, n + 1)) for n in ahead])):
        seen = observe(1, 9, head_traces=[turning(9, start=2.6)], predictor=name, pose_delay=delay)["predicted"][:, 0]
        for t in range(delay + 1, 9):
            expected = np.column_stack([2.6 + 0.1 * (t - delay + np.array(steps)), np.full(6, 0.3)])
            assert angle_between(seen[t], expected).max() < 1e-5


def test_prediction_noise_spares_the_known_pose():
    clean, noisy = (observe(50, 50, prediction_noise_deg=noise)["predicted"] for noise in (0, 4))
    error = np.degrees((noisy - clean + np.pi) % (2 * np.pi) - np.pi)
    assert abs(error[:, :, 0]).max() < 1e-4
    np.testing.assert_allclose(error[:, :, 1:].std(axis=(0, 1)), 4, rtol=0.07)


def test_a_users_predictor_sees_only_the_known_poses():
    calls = []

    def predictor(known, ahead, viewing):
        calls.append((len(known), ahead.tolist(), viewing))
        return known[-1] + np.outer(ahead, [0.1, 0])

    seen = observe(1, 5, head_traces=turning(20, viewer="Ada"), predictor=predictor, pose_delay=2, max_window=1)
    assert [call[:2] for call in calls] == [(1, [1]), (1, [1, 2]), (1, [2, 3]), (2, [2, 3]), (3, [2, 3])]
    assert (calls[-1][2].viewer, calls[-1][2].time_s) == ("Ada", pytest.approx(0.4))
    np.testing.assert_allclose(seen["predicted"][:, 0, :, 0], 0.1 * (np.arange(5)[:, None] + [0, 1]), atol=1e-6)
    with pytest.raises(ValueError, match=r"predictor returned.*\(5, 2\)"):
        observe(1, 2, predictor=lambda known, ahead, viewing: known)


def test_n_seeds_cover_n_viewings_and_each_plays_whole():
    viewings = [turning(3 + n, start=n / 10) for n in range(12)]
    env = gym.make("VR-Tiles-v0", head_traces=viewings)
    assert sorted(round(10 * env.reset(seed=seed)[0]["pose"][0]) for seed in range(5, 17)) == list(range(12))
    env.reset(options={"viewing": 4})
    assert [env.step(NOTHING)[3] for _ in range(7)] == [False] * 6 + [True]
    with pytest.raises(ValueError, match="viewing=12"):
        env.reset(options={"viewing": 12})


def test_a_trace_drives_the_link():
    mbps = np.array([0, 300, 449, 450, 900, 1500.0])
    action = NOTHING.copy()
    action[5, 0, 0] = 1 / 3
    kwargs = {"link_traces": LinkTrace(np.full(6, 0.2), mbps), "bandwidth_mhz": 1}
    seen = observe(20, 14, action, **kwargs)
    link = seen["link"]
    assert len(set(link[0])) > 3 and ((link[1:] - link[:-1]) % 6 == 1).all()
    np.testing.assert_array_equal(seen["received"][1:, :, 4, 0, 0], mbps[link[:-1]] >= 450)
    statistics = rsma_gym.problem(gym.make("VR-Tiles-v0", **kwargs)).link
    np.testing.assert_array_equal(statistics.transition, np.roll(np.eye(6), 1, axis=1))
    assert [statistics.arrival_chance(state, 1 / 3) for state in range(6)] == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("action", [NOTHING + np.nan, NOTHING - 0.1, NOTHING + 1.5, NOTHING[0], NOTHING.ravel(), "x"])
def test_an_illegal_action_changes_nothing(action):
    env, twin = gym.make("VR-Tiles-v0"), gym.make("VR-Tiles-v0")
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match=r"the action.*give"):
        env.step(action)
    legal = NOTHING.copy()
    legal[1, 1:3] = 0.075
    assert data_equivalence(env.step(legal), twin.step(legal), exact=True)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"fov_deg": (200, 90)}, "10 to 170"),
        ({"n_rows": 0}, "n_rows=0"),
        ({"max_window": -1}, "max_window=-1"),
        ({"link_transition": [[0.5, 0.4], [0, 1]]}, "sum to 1"),
        ({"link_transition": np.eye(3)}, "snr_db.*3 values"),
        ({"snr_sd_db": (3, -1)}, "snr_sd_db=-1"),
        ({"predictor": "lstm"}, "'hold'"),
        ({"predictor": "nowhere:predict"}, "cannot be loaded"),
        ({"pose_delay": 0.5}, "whole number"),
        ({"n_frames": 10**12}, "limit of 4 GiB"),
        ({"head_format": "salient360"}, "without head_traces"),
        ({"link_traces": LinkTrace(np.ones(9), np.full(9, 20.0))}, "tile_rate_mbps=2"),
    ],
)
def test_a_bad_argument_is_named(kwargs, message):
    with pytest.raises(ValueError, match=message):
        gym.make("VR-Tiles-v0", **kwargs)


def test_more_frames_than_any_viewing_has_is_an_error():
    viewings = [turning(10), turning(30)]
    assert rsma_gym.problem(gym.make("VR-Tiles-v0", head_traces=viewings, n_frames=30)).horizon == 30
    with pytest.raises(ValueError, match=r"n_frames=31 is beyond all the data.* 30 frames"):
        gym.make("VR-Tiles-v0", head_traces=viewings, n_frames=31)


def test_traces_on_the_blockage_id_blame_the_id():
    trace = LinkTrace([1], [900])
    with pytest.raises(ValueError, match="VR-Blockage-v0; give them to VR-Tiles-v0") as caught:
        gym.make("VR-Blockage-v0", link_traces=trace)
    assert "link_transition" not in str(caught.value)
    with pytest.raises(ValueError, match="snr_db=5 has no effect"):
        gym.make("VR-Tiles-v0", link_traces=trace, snr_db=5)


def test_an_episode_names_the_recordings_that_it_plays():
    viewings = [turning(9, start=n / 10, viewer=f"u{n}").named(video="cows") for n in range(3)]
    traces = [LinkTrace([0.4], [mbps], f"logs/{state}.log") for state, mbps in enumerate((300, 600, 900))]
    envs = gym.make_vec("VR-Tiles-v0", 30, head_traces=viewings, link_traces=traces)
    obs, _ = envs.reset(seed=0)
    viewers = [f"u{round(10 * yaw)}" for yaw in obs["pose"][:, 0]]
    expected = [
        {"video": "cows", "viewer": viewer, "viewing": f"cows/{viewer}", "link_trace": f"{state}.log"}
        for viewer, state in zip(viewers, obs["link"], strict=True)
    ]
    assert describe(envs) == expected
    assert set(rsma_gym.family(envs).recordings) == {"video", "viewer", "viewing", "link_trace"}
    assert describe(gym.make("VR-Tiles-v0")) == [{}]


@pytest.mark.parametrize("delay", [0, 3])
def test_the_metrics_count_only_real_predictions(delay):
    """A head that turns along the horizon at 0.1 rad per slot is missed by 0.1·lead when its pose is held."""
    frames = np.arange(8)
    scenario = {
        "head_traces": Viewing(0.2 * frames, 0.1 * frames, 0 * frames),
        "predictor": "hold",
        "pose_delay": delay,
    }
    results, curves = rsma_agents.evaluate("VR-Tiles-v0", ["reactive"], 1, scenario, curves=True, n_jobs=1)
    leads = range(max(delay, 1), min(delay + 6, 8))
    errors = results.filter(like="prediction_error").iloc[0].to_dict()
    assert errors == pytest.approx({f"prediction_error_deg_{lead}": np.degrees(0.1 * lead) for lead in leads})
    assert results["variation"][0] == pytest.approx(curves["reward"].diff().abs().mean())


@pytest.mark.parametrize("kwargs", [{}, {"link_traces": LinkTrace(np.ones(9), np.arange(1, 10) * 300.0)}])
def test_nothing_in_the_problem_reaches_the_env(kwargs):
    env, twin = gym.make("VR-Tiles-v0", **kwargs), gym.make("VR-Tiles-v0", **kwargs)
    problem = rsma_gym.problem(env)
    for part in (problem.grid, problem.link):
        for name, value in vars(part).items():
            with pytest.raises(AttributeError):
                setattr(part, name, None)
            if isinstance(value, np.ndarray):
                with contextlib.suppress(ValueError):
                    value.flags.writeable = True
                    value[...] = 0
    env.reset(seed=0)
    twin.reset(seed=0)
    action = NOTHING.copy()
    action[1, 1:3] = 0.08
    for _ in range(10):
        outcome = env.step(action)
        assert data_equivalence(outcome, twin.step(action), exact=True)
        assert outcome[0]["weights"].sum() == pytest.approx(1)
