"""The statistics against SciPy, and their error rates on simulated data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rsma_agents.core.intervals import coverage, estimate, estimates, holm, ratio_samples

TRIALS = 4000
MARGIN = 3 * np.sqrt(0.05 * 0.95 / TRIALS)  # three standard errors of a rate near 5%


def simulated(n_seeds, spreads, noise=0.2, sizes=None, **counts):
    """`TRIALS` columns of true mean 0. Each recording adds its own effect to the seeds that play it."""
    rng = np.random.default_rng(0)
    labels = {name: rng.permutation(n_seeds) % count for name, count in counts.items()}
    if sizes:
        labels = {"take": np.repeat(range(len(sizes)), sizes)}
    values = rng.normal(0, noise, (n_seeds, TRIALS))
    for codes, spread in zip(labels.values(), spreads, strict=True):
        values += rng.normal(0, spread, (codes.max() + 1, TRIALS))[codes]
    return pd.DataFrame(values, pd.MultiIndex.from_arrays([range(n_seeds), *labels.values()], names=["seed", *labels]))


def miss_rate(samples):
    found = estimates(samples)
    missed = found["mean"].abs() > found["ci95"]
    assert missed.equals(found["p"] < 0.05)
    return missed.mean()


def test_independent_seeds_get_students_interval_and_test():
    values = pd.Series([0.3, 1.2, np.nan, -0.4, 2.0, 0.9])
    truth, (mean, ci95, p) = stats.ttest_1samp(values.dropna(), 0), estimate(values)
    assert (mean - ci95, mean + ci95, p) == pytest.approx((*truth.confidence_interval(), truth.pvalue))


def test_equal_clusters_get_students_interval_of_their_means():
    samples = simulated(60, [1], take=3)[0]
    truth, (mean, ci95, p) = stats.ttest_1samp(samples.groupby("take").mean(), 0), estimate(samples)
    assert (mean - ci95, mean + ci95, p) == pytest.approx((*truth.confidence_interval(), truth.pvalue))


@pytest.mark.parametrize(
    ("n_seeds", "spreads", "counts"),
    [
        (3, [], {}),
        (30, [], {}),
        (60, [1], {"take": 3}),
        (30, [1], {"take": 20}),
        (60, [1, 0], {"take": 3, "link": 20}),
        (300, [0, 1], {"take": 10, "link": 20}),
        (300, [1, 1], {"take": 10, "link": 20}),
    ],
)
def test_intervals_miss_one_time_in_twenty(n_seeds, spreads, counts):
    assert miss_rate(simulated(n_seeds, spreads, **counts)) == pytest.approx(0.05, abs=MARGIN)


def test_ignoring_shared_recordings_would_miss_most_of_the_time():
    assert miss_rate(simulated(60, [1], take=3).droplevel("take")) > 0.5


@pytest.mark.parametrize("sizes", [[48, 6, 6], [30] + [3] * 10, [20, 20, 5, 5, 5, 5]])
def test_very_unequal_clusters_err_on_the_safe_side(sizes):
    assert miss_rate(simulated(60, [1], sizes=sizes)) < 0.05 + MARGIN


def test_clustering_never_narrows_an_interval():
    samples = simulated(60, [0], take=3)
    assert (estimates(samples)["ci95"] >= estimates(samples.droplevel("take"))["ci95"] - 1e-12).all()


def test_a_part_of_a_recording_is_not_counted_twice():
    samples = simulated(60, [1], noise=0.01, take=3)[0]
    part = samples.groupby("take").cumcount() % 2 + 2 * samples.index.get_level_values("take")
    nested = samples.to_frame().set_index(part.rename("part"), append=True)[0]
    assert estimate(nested) == pytest.approx(estimate(samples))


@pytest.mark.parametrize(
    ("takes", "statement"),
    [
        (["a"] * 4, "Every seed plays the same take, and intervals cover that alone."),
        ([""] * 4, ""),
        (list("abcd"), ""),
    ],
)
def test_one_recording_or_none_shared_leaves_the_seeds(takes, statement):
    values = pd.Series([1.0, 2, 4, 8], pd.MultiIndex.from_arrays([range(4), takes], names=["seed", "take"]))
    assert estimate(values) == estimate(values.droplevel("take"))
    assert coverage(values.index) == statement


def test_one_value_has_no_interval_and_equal_values_no_doubt():
    assert np.isnan(estimate(pd.Series([2.0]))[1:]).all()
    assert estimate(pd.Series([0.0, 0.0])) == (0, 0, 1)
    assert estimate(pd.Series([2.0, 2.0])) == (2, 0, 0)


def test_a_ratio_has_the_spread_of_its_bootstrap():
    rng = np.random.default_rng(0)
    below = rng.normal(3, 0.3, 200)
    above = 0.5 * below + rng.normal(2, 0.2, 200)
    samples, picks = ratio_samples(pd.Series(above), pd.Series(below)), rng.integers(200, size=(4000, 200))
    assert samples.mean() == pytest.approx(above.mean() / below.mean())
    assert samples.sem() == pytest.approx(np.std(above[picks].mean(1) / below[picks].mean(1)), rel=0.06)


def test_holm_by_hand():
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.035, 0.6]), [0.105, np.nan, 0.04, 0.105, 0.6])
    np.testing.assert_allclose(holm([0.7, 0.9]), [1, 1])


@pytest.mark.parametrize(("spreads", "counts"), [([], {}), ([1], {"take": 5})])
def test_corrected_tests_make_a_false_claim_in_one_table_of_twenty(spreads, counts):
    """Any one of the eight tests of a table would be wrong one time in three."""
    tables = np.concatenate([estimates(simulated(n, spreads, **counts))["p"] for n in range(20, 60, 5)]).reshape(-1, 8)
    assert np.mean([holm(p).min() < 0.05 for p in tables]) == pytest.approx(0.05, abs=MARGIN)
    assert np.mean(tables.min(axis=1) < 0.05) > 0.3


def viewings(n_videos, n_viewers=60):
    """Each viewing is played once, and each video and each viewer adds its own effect."""
    rng = np.random.default_rng(0)
    videos, viewers = np.divmod(np.arange(n_videos * n_viewers), n_viewers)
    effects = rng.normal(0, 1, (n_videos, TRIALS))[videos] + rng.normal(0, 1, (n_viewers, TRIALS))[viewers]
    levels = {"seed": range(len(videos)), "video": videos, "viewer": viewers, "viewing": range(len(videos))}
    return pd.DataFrame(effects, pd.MultiIndex.from_arrays(list(levels.values()), names=list(levels)))


def test_intervals_cover_other_videos_and_viewers():
    samples = viewings(6, 12)
    assert miss_rate(samples) < 0.05 + MARGIN < 0.4 < miss_rate(samples.droplevel(["video", "viewer"]))
    assert "clustered by video (6 of them) and viewer (12 of them)." in coverage(samples.index)


def test_intervals_say_that_they_cover_only_a_few_videos():
    samples = viewings(4)[0]
    assert estimate(samples) == estimate(samples.droplevel("video"))
    assert "There are only 4 videos, so intervals cover only those." in coverage(samples.index)


def learner(rng, n_runs, n_seeds, run_spread, episode_spread, noise=0.2):
    """Samples of true mean 0. Each run and each episode adds its own effect."""
    runs, seeds = np.divmod(np.arange(n_runs * n_seeds), n_seeds)
    values = rng.normal(0, run_spread, (n_runs, TRIALS))[runs] + rng.normal(0, episode_spread, (n_seeds, TRIALS))[seeds]
    index = pd.MultiIndex.from_arrays([seeds, runs], names=["seed", "run"])
    return pd.DataFrame(values + rng.normal(0, noise, values.shape), index)


@pytest.mark.parametrize("n_runs", [2, 3, 10])
@pytest.mark.parametrize("run_spread", [0, 0.3, 1, 30])
def test_a_learners_interval_covers_its_runs_and_its_episodes(n_runs, run_spread):
    samples = learner(np.random.default_rng(0), n_runs, 30, run_spread, 1)
    assert 0.005 < miss_rate(samples) < 0.05 + MARGIN


@pytest.mark.parametrize("run_spread", [0, 0.1, 1])
def test_two_equal_learners_are_told_apart_one_time_in_twenty_at_most(run_spread):
    rng = np.random.default_rng(0)
    ours, theirs = (learner(rng, 3, 30, run_spread, 0) for _ in range(2))
    differences = ours - theirs.groupby("seed").mean().loc[ours.index.get_level_values("seed")].to_numpy()
    assert (estimates(differences, theirs)["p"] < 0.05).mean() < 0.05 + MARGIN
    assert run_spread == 0 or miss_rate(differences.droplevel("run")) > 0.4
