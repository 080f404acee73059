"""What levels are worth, and the picture's scores."""

from dataclasses import replace

import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.ladder import LinkTrace
from rsma_gym.wrappers import for_rl

MBPS = np.array([3.4, 9.6, 15.7, 24, 32, 41])


@pytest.fixture
def scored(film):
    """A video in which about half of the tiles gain 12 dB up the ladder, and the others nothing."""
    video = film()
    detailed = np.random.default_rng(0).random((12, 8, 8, 1)) < 0.5
    return replace(video, scores=42 - detailed * np.array([12, 7, 3, 0]))


@pytest.mark.parametrize(
    ("utility", "expected"),
    [
        ("log", np.log(MBPS / 3.4) / np.log(41 / 3.4)),
        ("linear", (MBPS - 3.4) / 37.6),
        ([10, 11, 12, 18, 18, 20], [0, 0.1, 0.2, 0.8, 0.8, 1]),
    ],
)
def test_each_utility_runs_from_0_to_1(make, utility, expected):
    env = make(utility=utility)
    np.testing.assert_allclose(env.reset(seed=0)[1]["utility"], expected)
    np.testing.assert_allclose([env.step([level] * 64)[4]["quality"] for level in range(6)], expected, atol=1e-6)


def test_scores_give_each_tile_its_own_utility(make, film, scored):
    other = replace(film(1, n_segments=3), scores=np.ones((3, 8, 8, 1)) * [1, 2, 3, 4])
    env, rng = make(videos=[other, scored], utility="scores"), np.random.default_rng(0)
    obs, first = env.reset(seed=0, options={"viewing": 4})
    low = scored.scores[..., 0].mean()
    np.testing.assert_allclose(first["utility"], [0, 5 / 12, 9 / 12, 1])
    for scores in scored.scores:
        assert obs in env.observation_space
        np.testing.assert_allclose(obs["utility"], (scores - low) / (42 - low), rtol=1e-6)
        weights, levels = rsma_gym.privileged(env).true_weights().ravel(), rng.integers(4, size=64)
        obs, *_, info = env.step(levels)
        seen = scores.reshape(64, 4)[np.arange(64), levels]
        assert info["viewport_score"] == pytest.approx(weights @ seen)
        assert info["quality"] == pytest.approx(weights @ (seen - low) / (42 - low))
        assert info["spatial_variation"] == pytest.approx(weights @ abs(seen - weights @ seen) / (42 - low), rel=1e-4)
    assert not obs["utility"].any()


@pytest.mark.parametrize("name", ["knapsack", "bola360", "blend", "clairvoyant"])
def test_an_agent_that_pursues_the_scores_spends_its_bits_where_they_show(name, scored):
    arguments = {"videos": scored, "link_traces": LinkTrace([1], [6])}
    by_log, by_scores = (
        rsma_agents.evaluate("VR-Ladder-v0", [name], 3, arguments | {"utility": utility}, n_jobs=1)["viewport_score"]
        for utility in ("log", "scores")
    )
    assert 36 < by_log.mean() < by_scores.mean() - 0.3 < 42


@pytest.mark.parametrize("name", ["mpc", "blend", "clairvoyant"])
def test_a_planner_does_not_pay_for_levels_that_are_worth_no_more(make, name):
    env = make(utility=[0, 1, 1, 1, 1, 1], link_scale=3, n_segments=20)
    assert rsma_agents.run(env, rsma_agents.make(name, env), 0)["megabits"].mean() < MBPS[1] + 0.01


def test_results_have_a_score_only_where_the_videos_do(film):
    assert "viewport_score" not in rsma_agents.evaluate("VR-Ladder-v0", ["uniform"], 1, {"videos": film()}, n_jobs=1)


def test_levels_picks_the_scores_with_the_sizes(make, scored):
    env = make(videos=scored, levels=[0, 2, 3], utility="scores")
    np.testing.assert_allclose(env.reset(seed=0)[1]["utility"], [0, 9 / 12, 1])


@pytest.mark.parametrize("action", ["budget", "pair"])
def test_the_rl_wrappers_play_with_every_option(make, scored, action):
    options = {"utility": "scores", "levels": [0, 1, 3], "crowd": False, "startup_penalty": 2, "switch_penalty": 1}
    env = for_rl(make(videos=scored, predictor=lambda _, ahead, about: np.ones((len(ahead), 8, 8)), **options), action)
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(12):
        obs, reward, *_ = env.step(env.action_space.sample())
        assert obs.shape == (17,) and obs in env.observation_space and np.isfinite(reward)


def test_bad_scores_are_refused(make, film, scored):
    for scores, message in [
        (scored.scores[1:], "expected that of the sizes"),
        (scored.scores * np.inf, "level 0: the score is inf"),
        ("vmaf", "expected numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            replace(scored, scores=scores)
    with pytest.raises(ValueError, match="negate a measure of error"):
        make(videos=replace(scored, scores=-scored.scores), utility="scores")
    with pytest.raises(ValueError, match="to all or none"):
        make(videos=[scored, film(1)])
