"""The player's clock, reward and observation, against separate calculations."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.ladder import LinkTrace, Video, Viewing
from rsma_gym.video.tiles import tile_weights
from rsma_gym.video.traces import read_link_traces
from same import assert_same

# It starts and ends in an outage, has a long one between, and is far shorter than an episode.
OUTAGES = LinkTrace([0.4, 1.3, 0.25, 4.5, 3.0, 0.7], [0, 90, 4, 0, 55, 0])
STEADY = LinkTrace([1.0], [20.0])


def play(env, seed=0, **options):
    """An episode of random actions: the observations, the actions, the rewards, and each info key by step."""
    rng, nvec = np.random.default_rng(seed), env.action_space.nvec
    observations, steps, terminated = [env.reset(seed=seed, options=options)[0]], [], False
    while not terminated:
        action = rng.integers(rng.integers(1, nvec[0] + 1), size=len(nvec))
        obs, reward, terminated, truncated, info = env.step(action)
        assert not truncated and obs in env.observation_space
        observations.append(obs)
        steps.append((action, reward, info))
    actions, rewards, infos = zip(*steps, strict=True)
    return observations, np.array(actions), rewards, {key: np.array([each[key] for each in infos]) for key in info}


def in_small_steps(trace, start_s, megabits, segment_s=1.0, max_buffer_s=4.0, rtt_s=0.02):
    """A player that moves in ticks of at most 10 ms, each cut short at the next event.

    Returns each segment's (download, stall, buffer), the clock and the time played.
    """
    intervals = itertools.cycle(zip(trace.duration_s.tolist(), trace.mbps.tolist(), strict=True))
    left_s = mbps = clock = buffer = played = idle = 0.0

    def tick(most_s, bits=None):
        nonlocal left_s, mbps, clock, buffer, played, idle
        if left_s <= 0:
            left_s, mbps = next(intervals)
        step = min(0.01, most_s, left_s, bits / mbps if bits and mbps else 1)
        shown = min(step, buffer)
        left_s, clock, buffer = left_s - step, clock + step, buffer - shown
        played, idle = played + shown, idle + step - shown
        return step * mbps

    while clock < start_s - 1e-12:
        tick(start_s - clock)
    clock, rows = 0.0, []
    for size in megabits:
        while buffer > max_buffer_s - segment_s + 1e-12:
            tick(buffer - (max_buffer_s - segment_s))
        began, idle = clock, 0.0
        while clock < began + rtt_s - 1e-12:
            tick(began + rtt_s - clock)
        while size > 1e-10:
            size -= tick(1, size)
        buffer += segment_s
        rows.append((clock - began, idle, buffer))
    return np.array(rows), clock, played


def check_times(env, trace, start_s, link=0, **rules):
    observations, _, _, info = play(env, link=link, link_start_s=start_s)
    expected, clock, played = in_small_steps(trace, start_s, info["megabits"], **rules)
    actual = info["download_s"], info["stall_s"] + info["startup_s"], info["buffer_s"]
    np.testing.assert_allclose(np.transpose(actual), expected, rtol=0, atol=1e-7)
    assert info["stall_s"][0] == 0 and not info["startup_s"][1:].any()

    waits = info["buffer_s"][:-1] - [obs["buffer_s"][0] for obs in observations[1:-1]]
    playhead = len(expected) * rules.get("segment_s", 1) - info["buffer_s"][-1]
    assert playhead == pytest.approx(played)
    assert playhead + info["stall_s"].sum() + info["startup_s"].sum() == pytest.approx(clock)
    assert info["download_s"].sum() + waits.sum() == pytest.approx(clock, abs=1e-4)
    return info["stall_s"].sum(), waits.sum(), clock


@pytest.mark.parametrize("start_s", [0, 1.7, 9.9, 25.3])
@pytest.mark.parametrize("rules", [{}, {"segment_s": 0.5, "max_buffer_s": 2.2, "rtt_s": 0.1}, {"rtt_s": 0}])
def test_times_equal_a_small_step_simulation(make, start_s, rules):
    env = make(link_traces=OUTAGES, n_segments=40, **rules)
    stall_s, wait_s, clock = check_times(env, OUTAGES, start_s, **rules)
    assert stall_s > 0 and wait_s > 0.1 and clock > 2 * OUTAGES.duration_s.sum()


def test_times_equal_a_small_step_simulation_on_published_traces(make, wu):
    env, totals = make(**wu, n_segments=60), np.zeros(3)
    for link, trace in enumerate(read_link_traces(wu["link_traces"], "sabre")):
        halved, length_s = LinkTrace(trace.duration_s, trace.mbps / 2), trace.duration_s.sum()
        # From shortly before its last outage, or else before its end.
        start_s = max(np.append(length_s, trace.duration_s.cumsum()[trace.mbps == 0])[-1] - 20, 0)
        totals += check_times(env, halved, start_s, link)
    assert (totals > 10).all()


def test_a_download_that_ends_with_a_loop_does_not_wait_for_the_outage_after_it(make, wander):
    video = Video(np.tile([125e3, 250e3], (2, 8, 8, 1)), 1, [wander(0)])
    env = make(videos=video, link_traces=LinkTrace([1, 2, 4], [0, 4, 0]), rtt_s=0)
    for level, expected_s in ((0, 3), (1, 10)):
        env.reset(options={"link_start_s": 0})
        assert env.step(np.full(64, level))[4]["download_s"] == expected_s


def test_a_buffer_of_one_segment_stalls_through_every_download(make):
    observations, _, _, info = play(make(max_buffer_s=1, n_segments=5))
    np.testing.assert_array_equal(info["stall_s"][1:], info["download_s"][1:])
    assert not any(obs["buffer_s"].any() for obs in observations)


@pytest.mark.parametrize("segment_s", [1.0, 0.4])
def test_the_reward_and_info_follow_their_definitions(make, film, wander, segment_s):
    viewings = [wander(n) for n in range(3)]
    video, n_frames = film(viewings=viewings, segment_s=segment_s), round(segment_s * 5)
    env = make(videos=video, link_traces=OUTAGES, stall_penalty=0.7, variation_penalty=0.3, fov_deg=(100, 80))
    observations, actions, rewards, info = play(env, viewing=1, link_start_s=1.2)

    poses = np.array([each.resample(0.2)[: 12 * n_frames] for each in viewings])
    everyone = tile_weights(poses, 8, 8, (100, 80)).reshape(3, 12, n_frames, 64).mean(axis=2)
    w, rates = everyone[1], video.sizes_bits.sum(axis=(1, 2)).mean(axis=0)
    utility = np.log(rates / rates[0]) / np.log(rates[-1] / rates[0])
    sizes = np.take_along_axis(video.sizes_bits.reshape(12, 64, 4), actions[..., None], 2)[..., 0] / 1e6
    seen = {key: np.array([obs[key] for obs in observations[:-1]]).reshape(12, -1) for key in observations[0]}
    quality = (w * utility[actions]).sum(axis=1)
    expected = {
        "quality": quality,
        "spatial_variation": (w * abs(utility[actions] - quality[:, None])).sum(axis=1),
        "temporal_variation": abs(np.diff(quality, prepend=quality[0])),
        "megabits": sizes.sum(axis=1),
        "wasted_megabits": (sizes * (w == 0)).sum(axis=1),
        "prediction_overlap": np.minimum(w, seen["predicted"]).sum(axis=1),
    }
    assert set(info) == {*expected, "stall_s", "startup_s", "download_s", "buffer_s", "viewport_score"}
    for key, values in expected.items():
        np.testing.assert_allclose(info[key], values, atol=1e-6, err_msg=key)
    events = 0.7 * (info["stall_s"] + info["startup_s"]) + 0.3 * expected["temporal_variation"]
    np.testing.assert_allclose(rewards, quality - 0.3 * expected["spatial_variation"] - events / segment_s, atol=1e-6)
    assert info["stall_s"].any()

    np.testing.assert_allclose(env.reset()[1]["utility"], utility)
    np.testing.assert_allclose(seen["crowd"], everyone[[0, 2]].mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(seen["sizes_mbit"], video.sizes_bits.reshape(12, -1) / 1e6, rtol=1e-6)
    np.testing.assert_allclose(seen["weights"], tile_weights(seen["pose"], 8, 8, (100, 80)).reshape(12, 64), atol=1e-4)
    np.testing.assert_array_equal(seen["last_levels"], [0 * actions[0], *actions[:-1]])
    np.testing.assert_array_equal(seen["remaining"][:, 0], range(12, 0, -1))
    throughput = np.append(np.zeros(8), info["megabits"] / info["download_s"])
    np.testing.assert_allclose(seen["throughput_mbps"], [throughput[n : n + 8] for n in range(12)], rtol=1e-6)
    assert not any(observations[-1][key].any() for key in ("remaining", "sizes_mbit", "predicted", "crowd"))


def test_each_penalty_has_its_own_term(make):
    env = make(stall_penalty=2, startup_penalty=3, variation_penalty=5, switch_penalty=7, n_segments=30)
    _, _, rewards, info = play(env)
    costs = 2 * info["stall_s"] + 3 * info["startup_s"] + 5 * info["spatial_variation"] + 7 * info["temporal_variation"]
    np.testing.assert_allclose(rewards, info["quality"] - costs)


def test_a_first_segment_at_the_top_level_pays_only_if_the_start_up_is_free(make):
    def reward(first_level, **arguments):
        env = make(link_traces=STEADY, n_segments=2, variation_penalty=0, **arguments)
        env.reset(seed=0)
        return env.step([first_level] * 64)[1] + env.step([0] * 64)[1]

    assert reward(5) < reward(0) and reward(5, startup_penalty=0) > reward(0, startup_penalty=0)


@pytest.mark.parametrize("segment_s", [0.25, 1, 4])
def test_one_session_has_one_mean_reward_however_it_is_cut(make, segment_s):
    """In 16 s of video, level 0 takes 2 s a second to download and level 1 takes 3 s. There is one switch, half-way."""
    n_segments = round(16 / segment_s)
    sizes = np.ones((n_segments, 1, 1, 1)) * [2e6, 3e6] * segment_s
    video = Video(sizes, segment_s, [Viewing([0, 20], [0, 0], [0, 0])])
    env = make(videos=video, n_rows=1, n_columns=1, link_traces=LinkTrace([1], [1]), rtt_s=0, max_buffer_s=segment_s)
    env.reset(seed=0)
    rewards = [env.step([int(segment >= n_segments / 2)])[1] for segment in range(n_segments)]
    assert np.mean(rewards) == pytest.approx((8 - (8 * 2 + 8 * 3) - 0.5) / 16)


@pytest.mark.parametrize(("segment_s", "max_buffer_s"), [(0.25, 4), (1, 4), (4, 16)])
def test_the_default_buffer_follows_the_segment(make, segment_s, max_buffer_s):
    env = make(segment_s=segment_s, link_traces=STEADY, n_segments=20)
    assert rsma_gym.problem(env).max_buffer_s == max_buffer_s
    assert rsma_agents.run(env, rsma_agents.make("blend", env), 0)["reward"].mean() > 0.4


def test_a_live_video_shows_no_crowd_and_changes_nothing_else(make, film):
    for videos in (None, film()):
        (usual, *steps), (live, *live_steps) = (play(make(videos=videos, crowd=each)) for each in (True, False))
        assert_same(tuple(steps), tuple(live_steps))
        assert all((obs["crowd"] == 1 / 64).all() for obs in live[:-1]) and not live[-1]["crowd"].any()
        assert_same(*(tuple(obs | {"crowd": 0} for obs in each) for each in (usual, live)))


@pytest.mark.parametrize("max_buffer_s", [1, 4])
def test_tile_probabilities_stand_for_the_poses_that_they_come_from(make, max_buffer_s):
    def poses(known, ahead, about):
        return known[-1] + np.outer(ahead, [0.1, 0])

    def probabilities(known, ahead, about):
        return tile_weights(poses(known, ahead, about), 8, 8) * ahead[:, None, None]

    envs = [make(predictor=each, n_segments=10, max_buffer_s=max_buffer_s) for each in (poses, probabilities)]
    by_poses, by_probabilities = ([obs["predicted"] for obs in play(env)[0]] for env in envs)
    np.testing.assert_allclose(by_probabilities, by_poses, atol=1e-6)


@pytest.mark.parametrize("frame", [np.zeros((8, 8)), np.eye(8) - 0.01, np.full((8, 8), np.inf), np.ones((4, 6))])
def test_what_are_no_tile_probabilities_is_refused(make, frame):
    with pytest.raises(ValueError, match=r"or tile probabilities in shape \(4, 8, 8\)"):
        make(predictor=lambda known, ahead, about: [frame] * len(ahead)).reset(seed=0)


def test_tile_allocation_says_that_it_cannot_use_tile_probabilities():
    env = gym.make("VR-Tiles-v0", predictor=lambda known, ahead, about: np.ones((len(ahead), 4, 6)))
    with pytest.raises(ValueError, match="cannot use tile probabilities, so return yaw and pitch"):
        env.reset(seed=0)


def test_the_pose_is_the_playheads_and_a_predictor_is_asked_for_the_coming_segment(make, film, wander):
    viewing, calls = wander(0, step_s=0.2, viewer="ada"), []
    track = np.column_stack([viewing.yaw, viewing.pitch])

    def cheat(known, ahead, about):
        calls.append(about)
        assert known.base is None or known.base.shape == known.shape
        np.testing.assert_array_equal(known, track[: len(known)])
        return track[len(known) - 1 + ahead]

    env = make(videos=film(viewings=[viewing], name="reef"), link_traces=OUTAGES, predictor=cheat)
    observations, _, _, info = play(env)
    frames = [int(5 * (n - obs["buffer_s"][0]) + 1e-4) for n, obs in enumerate(observations[:-1])]
    np.testing.assert_allclose([obs["pose"] for obs in observations[:-1]], track[frames], atol=1e-6)
    np.testing.assert_allclose([about.time_s for about in calls], np.array(frames) / 5)
    assert (calls[0].video, calls[0].viewer) == ("reef", "ada")
    np.testing.assert_allclose(info["prediction_overlap"], 1, atol=1e-6)


def test_the_built_in_predictors_hold_the_pose_or_damp_its_last_step(make):
    def linear(known, ahead, about):
        step = known[-1] - known[max(len(known) - 2, 0)]
        step[0] = (step[0] + np.pi) % (2 * np.pi) - np.pi
        return known[-1] + np.array([sum(0.8**k for k in range(1, n + 1)) * step for n in ahead])

    held, built_in, own = (play(make(predictor=each, n_segments=30))[0][:-1] for each in ("hold", "linear", linear))
    for still, ours, theirs in zip(held, built_in, own, strict=True):
        np.testing.assert_allclose(still["predicted"], still["weights"], atol=1e-6)
        np.testing.assert_allclose(ours["predicted"], theirs["predicted"], atol=1e-6)


@pytest.mark.parametrize("name", rsma_agents.AGENTS["ladder"])
@pytest.mark.parametrize("change_s", [2.0, 4.0, 6.5])
def test_poses_beyond_the_playhead_change_no_observation_or_action(make, film, wander, name, change_s):
    own, others = wander(0), [wander(1), wander(2)]
    later = own.time_s > change_s
    changed = Viewing(own.time_s, own.yaw + 2.5 * later, np.where(later, -own.pitch, own.pitch))
    records = []
    for viewing in (own, changed):
        env = make(videos=film(viewings=[others[0], viewing, others[1]]), link_traces=STEADY, max_buffer_s=5)
        agent, record = rsma_agents.make(name, env, 0), []
        obs, info = env.reset(seed=0, options={"viewing": 1})
        agent.reset(obs, info)
        while len(record) - obs["buffer_s"][0] <= change_s:
            record.append((obs, agent.act(obs)))
            obs, *outcome = env.step(record[-1][1])
            agent.learn(obs, *outcome)
        records.append(tuple(record))
    if name == "clairvoyant":
        assert any((first[1] != second[1]).any() for first, second in zip(*records, strict=False))
    else:
        assert_same(*records)


def test_the_loop_withholds_what_describes_a_segment_not_yet_played(make):
    shown = set()

    class Spy(rsma_agents.Agent):
        def act(self, obs):
            return np.zeros(64, int)

        def learn(self, obs, reward, terminated, truncated, info):
            shown.update(info)

    env = make(n_segments=3)
    rsma_agents.run(env, Spy(env), 0)
    assert shown == {"stall_s", "startup_s", "download_s", "buffer_s", "megabits"}


@pytest.mark.parametrize(
    ("action", "message"),
    [([6] * 64, "holds 6"), ([0] * 63 + [-1], "holds -1"), ([0.5] * 64, "whole number"), ([0] * 8, r"shape \(64,\)")],
)
def test_an_illegal_action_changes_nothing(make, action, message):
    env, twin = make(), make()
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        env.step(action)
    assert_same(env.step([1] * 64), twin.step([1] * 64))


def test_the_metrics_follow_their_definitions(make):
    env = make(segment_s=2, max_buffer_s=8)
    steps = {
        "quality": [0.2, 0.4, 0.6, 0.8, 1.0],
        "stall_s": [0, 0, 2.5, 0, 0],
        "startup_s": [0.7, 0, 0, 0, 0],
        "spatial_variation": [0.1] * 5,
        "temporal_variation": [0, 0.25, 0.25, 0.25, 0.25],
        "buffer_s": [2, 4.1, 2, 7.5, 8],
        "megabits": [10, 10, 20, 30, 30],
        "wasted_megabits": [9, 1, 5, 5, 5],
        "prediction_overlap": [1, 0.9, 0.5, 0.7, 0.3],
    }
    steps, columns = {key: np.array(values, float) for key, values in steps.items()}, {}
    for metric in rsma_gym.family(env).metrics:
        columns |= metric.columns(steps, rsma_gym.problem(env))
    expected = {"quality": 0.6, "stall_ratio": 0.2, "variation": 0.3, "spatial_variation": 0.1, "waste": 0.25}
    expected |= {"temporal_variation": 0.2, "startup_s": 0.7, "bitrate_mbps": 10}
    expected |= {"overlap_at_lead_1": 0.8, "overlap_at_lead_2": np.nan, "overlap_at_lead_3": 0.4}
    assert columns == pytest.approx(expected, nan_ok=True)
