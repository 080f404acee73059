import numpy as np
from scipy import stats

from rsma_gym.numerics.randomness import Purpose, Streams, box_muller, fill_normal, generator, uniform
from rsma_gym.numerics.ranking import top_n


def seeded(seed=0, purpose=Purpose.CHANNEL):
    streams = Streams(1, purpose)
    streams.seed([0], [seed])
    return streams


def test_kernels_draw_numpys_own_bits():
    streams = seeded(4)
    assert [uniform(streams.handles, 0) for _ in range(9)] == generator(4, Purpose.CHANNEL).random(9).tolist()


def test_purposes_are_independent():
    assert len({generator(0, purpose).random() for purpose in Purpose}) == len(Purpose)


def test_box_muller_equals_the_formula_even_at_the_extremes():
    words = np.random.default_rng(0).integers(-(2**31), 2**31, (100_000, 2)).astype(np.int32)
    words[:1000, 0] = np.arange(1000)
    words[1000:1004] = [[2**31 - 1, 0], [-1, -(2**31)], [0, 2**31 - 1], [2**30, 2**30]]
    out = np.empty((2, len(words)), np.float32)
    box_muller(words.ravel(), out[0], out[1])
    level = ((words[:, 0] & 0x7FFFFFFF) + 0.5).astype(np.float32).astype(float) / 2**31
    exact = np.sqrt(-2 * np.log(level)) * np.exp(1j * np.pi * words[:, 1] / 2**31)
    np.testing.assert_allclose(out[0] + 1j * out[1], exact, rtol=3e-6, atol=5e-6)


def test_normals_have_the_right_body_and_tails():
    streams, draws = seeded(), np.empty(20_000_000, np.float32)
    fill_normal(streams.handles, 0, draws)
    assert stats.kstest(draws[::40], "norm").pvalue > 0.001
    for level in (1, 2, 3, 4, 4.5, 5):
        low, high = stats.binom.interval(0.9999, draws.size, stats.norm.sf(level))
        assert low <= (draws > level).sum() <= high and low <= (draws < -level).sum() <= high
    first, second = draws.reshape(2, -1)[:, :1_000_000]
    assert abs(np.corrcoef([first, second, first**2, second**2]) - np.eye(4)).max() < 0.005


def test_top_n_equals_sorting():
    rng, streams = np.random.default_rng(0), seeded()
    for _ in range(500):
        scores = rng.integers(0, rng.choice([3, 30, 10**6]), rng.integers(1, 200)).astype(float)
        out = np.empty(rng.integers(1, min(len(scores), 12) + 1), np.int64)
        top_n(scores.copy(), streams.handles, 0, out)
        assert len(set(out)) == len(out)
        assert scores[out].tolist() == sorted(scores, reverse=True)[: len(out)]


def test_ties_favour_no_index():
    streams, out, counts = seeded(), np.empty(3, np.int64), np.zeros(70)
    scores = np.ones(70)
    scores[[40, 5]] = 2, 0
    for _ in range(5000):
        top_n(scores.copy(), streams.handles, 0, out)
        counts[out] += 1
    assert (counts[40], counts[5]) == (5000, 0)
    assert stats.chisquare(np.delete(counts, [5, 40])).pvalue > 0.001
