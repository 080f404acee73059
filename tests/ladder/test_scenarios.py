"""Which videos, viewers and links the episodes play, and what the synthetic ones are like."""

import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_agents.core.loop import Match
from rsma_gym.access import describe
from rsma_gym.ladder import LinkTrace, Video, Viewing
from rsma_gym.video.tiles import tile_weights
from same import assert_same

# Measured on three videos of Wu et al. with 16 viewers each, and on the Ghent 4G logs at half their rate.
REAL = {
    "level_mbps": [3.4, 9.6, 15.7, 24, 32, 41],
    "log_size_spread": 0.8,
    "overlap_ahead": [0.79, 0.71, 0.67],
    "crowd_overlap": 0.65,
}


def statistics(envs, n_segments):
    """Those of `REAL`, from the observations of a link so fast that the playhead starts each segment."""
    obs, _ = envs.reset(seed=0)
    access, rows = rsma_gym.privileged(envs), []
    for _ in range(n_segments):
        rows.append((obs["sizes_mbit"], obs["weights"], obs["crowd"], access.true_weights()))
        obs, *_ = envs.step(np.zeros(envs.action_space.shape, int))
    sizes, present, crowd, true = map(np.array, zip(*rows, strict=True))

    def overlap(first, second):
        return np.minimum(first, second).sum(axis=(2, 3)).mean()

    return {
        "level_mbps": sizes.sum(axis=(2, 3)).mean(axis=(0, 1)),
        "log_size_spread": np.log(sizes[..., -1]).std(axis=(0, 2, 3)).mean(),
        "overlap_ahead": [overlap(present[:-lead], true[lead:]) for lead in (1, 2, 3)],
        "crowd_overlap": overlap(crowd, true),
    }


def test_the_synthetic_video_and_viewers_are_like_real_ones(make):
    measured = statistics(make(64, max_buffer_s=1), 120)
    for key, value in REAL.items():
        np.testing.assert_allclose(measured[key], value, rtol=0.05, err_msg=key)


def test_published_videos_have_the_statistics_that_the_synthetic_ones_follow(make, wu):
    measured = statistics(make(48, **wu, max_buffer_s=1), 160)
    for key, value in REAL.items():
        np.testing.assert_allclose(measured[key], value, rtol=0.1, err_msg=key)


def test_the_synthetic_link_is_like_a_real_one(make):
    envs = make(400, n_segments=1)
    envs.reset(seed=0)
    mbps = np.diff(envs.simulator.links.totals.megabits.reshape(400, -1))
    np.testing.assert_allclose(np.percentile(mbps, [10, 50, 90]), [4.8, 13.9, 24.9], rtol=0.1)
    assert np.corrcoef(mbps[:, 1:].ravel(), mbps[:, :-1].ravel())[0, 1] == pytest.approx(0.76, rel=0.05)


def test_the_synthetic_viewers_weights_are_those_of_its_poses(make):
    env = make(n_segments=4, n_columns=5, n_rows=3, segment_s=0.6)
    env.reset(seed=0)
    content = env.unwrapped.simulator.videos.content
    expected = tile_weights(content.poses, 5, 3).reshape(4, 3, 15).mean(axis=1)
    np.testing.assert_allclose(content.weights, expected, atol=1e-6)
    np.testing.assert_allclose(content.crowd.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("traces", [None, LinkTrace([1], [7])])
def test_link_scale_multiplies_the_throughput(make, traces):
    times = []
    for scale in (100, 400):
        env = make(link_traces=traces, link_scale=scale, rtt_s=0)
        env.reset(seed=1)
        times.append(env.step([0] * 64)[4]["download_s"])
    assert times[0] == pytest.approx(4 * times[1])


def gaze(yaw, seconds=4, viewer=""):
    return Viewing([0, seconds], [yaw, yaw], [0, 0], viewer=viewer)


def weights_at(*yaws):
    return tile_weights([[yaw, 0] for yaw in yaws], 8, 8).mean(axis=0)


def test_the_crowd_holds_the_other_people_who_watched_that_far(make, film):
    viewings = [gaze(0, 6, "ada"), gaze(1, 4, "bo"), gaze(2, 2, "cy"), gaze(3, 6, "ada")]
    env = make(videos=[film(viewings=viewings), film(1)])
    crowds = [env.reset(options={"viewing": 0})[0]["crowd"], *(env.step([0] * 64)[0]["crowd"] for _ in range(5))]
    expected = [weights_at(1, 2)] * 2 + [weights_at(1)] * 2 + [np.full((8, 8), 1 / 64)] * 2
    np.testing.assert_allclose(crowds, expected, atol=1e-6)


def test_under_a_split_by_viewer_the_crowd_holds_training_viewers_only(make, film):
    yaws = {name: 0.7 * n for n, name in enumerate("abcdefgh")}
    video, crowds = film(viewings=[gaze(yaw, viewer=name) for name, yaw in yaws.items()]), {}
    for part, n_viewers in (("train", 6), ("test", 2)):
        envs = make(n_viewers, videos=video, split=part)
        obs, _ = envs.reset(seed=0)
        crowds[part] = dict(zip([each["viewer"] for each in describe(envs)], obs["crowd"], strict=True))
    assert sorted([*crowds["train"], *crowds["test"]]) == list(yaws)
    for name, crowd in (crowds["train"] | crowds["test"]).items():
        np.testing.assert_allclose(crowd, weights_at(*(yaws[n] for n in crowds["train"] if n != name)), atol=1e-6)


def test_a_split_by_video_and_trace_shares_neither(make, film):
    videos = {f"film{n}": film(n, name=f"film{n}") for n in range(4)}
    traces, played = [LinkTrace([1], [10 + n]) for n in range(4)], {}
    for part in ("train", "test"):
        envs = make(30, videos=list(videos.values()), link_traces=traces, split=part, split_by="video,trace")
        obs, _ = envs.reset(seed=0)
        played[part] = [{each[key] for each in describe(envs)} for key in ("video", "link_trace")]
        sizes = [videos[each["video"]].sizes_bits[0] / 1e6 for each in describe(envs)]
        np.testing.assert_allclose(obs["sizes_mbit"], sizes, rtol=1e-6)
    for train, test in zip(played["train"], played["test"], strict=True):
        assert (len(train), len(test), len(train | test)) == (3, 1, 4)


def test_seeds_cover_the_viewings_and_each_episode_has_its_own_length(make, film):
    long, short = (
        film(viewings=[gaze(0, 30, "a"), gaze(0, 5.5, "b")], name="x"),
        film(1, [gaze(0, 30, "a")], 3, name="y"),
    )
    arguments = {"videos": [long, short], "link_traces": [LinkTrace([1, 1], [9, 30]), LinkTrace([1], [12])]}
    envs = make(3, **arguments, n_segments=10, autoreset_mode="Disabled")
    match = Match(envs, rsma_agents.make("blend", envs, 0), 0)
    record = match.finish()
    lengths = np.isfinite(record["reward"]).sum(axis=0)
    assert dict(zip([each["viewing"] for each in match.played], lengths, strict=True)) == {
        "x/a": 10,
        "x/b": 5,
        "y/a": 3,
    }
    env = make(**arguments, n_segments=10)
    for lane, length in enumerate(lengths):
        single = rsma_agents.run(env, rsma_agents.make("blend", env, lane), lane)
        assert_same({key: values[:length, lane] for key, values in record.items()}, single)


def test_seeds_spread_over_the_traces_and_over_time(make):
    traces = [LinkTrace([500, 500], [10, 20]), LinkTrace([1000], [30])]
    envs = make(200, link_traces=traces, n_segments=2, rtt_s=0)
    envs.reset(seed=0)
    mbps = envs.step(np.zeros((200, 64), int))[0]["throughput_mbps"][:, -1].round()
    np.testing.assert_allclose([np.mean(mbps == rate) for rate in (10, 20, 30)], [0.25, 0.25, 0.5], atol=0.1)
    assert [each["link_trace"] == "#1" for each in describe(envs)] == list(mbps == 30)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"link_traces": [LinkTrace([1], [5]), LinkTrace([1, 2], [0, 0], "dead.csv")]}, "dead.csv never delivers"),
        ({"link_traces": LinkTrace([1], [1e-300])}, "never delivers"),
        ({"link_scale": 0}, "link_scale=0"),
        ({"max_buffer_s": 0.5}, "cannot hold a segment"),
        ({"rtt_s": -1}, "rtt_s=-1"),
        ({"stall_penalty": np.nan}, "stall_penalty=nan"),
        ({"startup_penalty": -1}, "startup_penalty=-1"),
        ({"switch_penalty": "x"}, "switch_penalty='x'"),
        ({"crowd": "no"}, "True or False"),
        ({"levels": [0, 1]}, "no effect"),
        ({"score_name": "vmaf"}, "no effect"),
        ({"utility": "psnr"}, "not known"),
        ({"utility": "scores"}, "needs videos with scores"),
        ({"utility": [1, 2]}, "give 6 values"),
        ({"utility": [1, 2, 3, 4, 5, np.nan]}, r"utility\[5\]=nan"),
        ({"utility": [1, 2, 3, 5, 4, 6]}, "expected them to rise"),
        ({"utility": [1] * 6}, "expected them to rise"),
        ({"n_segments": 0}, "n_segments=0"),
        ({"n_segments": 10**9}, "limit of 4 GiB"),
        ({"tile_order": "rows"}, "no effect"),
        ({"head_format": "sabre360"}, "no effect"),
        ({"split": "test"}, "no effect"),
        ({"videos": []}, "non-empty list"),
        ({"predictor": "psychic"}, "not known"),
    ],
)
def test_bad_arguments_are_refused(make, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)


def test_videos_that_do_not_fit_the_env_or_each_other_are_refused(make, film):
    with pytest.raises(ValueError, match="give n_rows=8 and n_columns=8"):
        make(videos=film(), n_rows=4, n_columns=16)
    with pytest.raises(ValueError, match=r"segments of 2 s, but .* 1 s"):
        make(videos=[film(), film(segment_s=2)])
    with pytest.raises(ValueError, match="segment_s=2, but"):
        make(videos=film(), segment_s=2)
    with pytest.raises(ValueError, match=r"lasts 0\.5 s; expected at least one segment"):
        make(videos=film(viewings=[gaze(0, 0.5)]))


@pytest.mark.parametrize("option", [{"viewing": 3}, {"link": 1}, {"link_start_s": -1}])
def test_bad_reset_options_are_refused(make, film, option):
    for env in (make(), make(videos=film(), link_traces=LinkTrace([1], [5]))):
        with pytest.raises(ValueError, match=f"{next(iter(option))}="):
            env.reset(options=option)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ([[[[1, 2], [1]]]], "ragged"),
        (np.ones((0, 1, 1, 2)), "no axis empty"),
        (np.ones((3, 64, 2)), r"\(segments, rows, columns, levels\)"),
        ([[[[1, 2], [1, -2]]]], "column 1, level 1: the size is negative"),
        ([[[[1, np.nan]]]], "nan bits"),
        ([[[[1]]]], "one level"),
        ([[[[2, 1]]]], "expected them to rise"),
        (np.broadcast_to(1.0, (10**6, 8, 8, 6)), "limit of 50,000,000"),
    ],
)
def test_sizes_that_are_no_ladder_are_refused(sizes, message):
    with pytest.raises(ValueError, match=message):
        Video(sizes, 1, [gaze(0)])


def test_one_tile_may_shrink_on_a_step_up():
    np.testing.assert_allclose(Video([[[[2e6, 1e6], [2e6, 7e6]]]], 2, [gaze(0)]).level_mbps, [2, 4])


def test_a_predictor_that_diverges_is_refused_before_its_yaw_loses_all_meaning(make):
    env = make(predictor=lambda known, ahead, viewing: np.full((len(ahead), 2), 1e17))
    with pytest.raises(ValueError, match="predictor returned"):
        env.reset(seed=0)
