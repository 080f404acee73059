"""The optimisers against published values, a convex solver, closed forms and SciPy."""

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar

from radio import convex
from rsma_agents import optimize_precoder
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.logarithm import exp2, log2
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer import ascent, wmmse
from rsma_gym.radio.optimizer.samples import Errors, Samples, unit_errors
from rsma_gym.radio.optimizer.search import Optimizer
from rsma_gym.radio.optimizer.starts import user_subsets
from truth import complex_normal, gains_of, rates_of

# Mao, Clerckx and Li, 2018: the best sum-rates of h₁ = (1, 1, 1, 1) and h₂ = exp(jθn) at 20 dB, for θ = π/9 … 4π/9.
TWO_USERS = np.exp(1j * np.pi / 9 * np.arange(1, 5)[:, None, None] * np.outer([0, 1], np.arange(4)))
PUBLISHED = {
    "rsma": [11.686, 13.531, 14.710, 15.251],
    "sdma": [9.868, 13.226, 14.709, 15.250],
    "noma": [8.647, 8.647, 8.646, 8.642],
}


@pytest.mark.parametrize("method", ["direct", "wmmse"])
@pytest.mark.parametrize("scheme", PUBLISHED)
def test_the_published_two_user_table(scheme, method):
    found = optimize_precoder(TWO_USERS, 20, scheme=scheme, method=method)
    assert found.value == pytest.approx(PUBLISHED[scheme], abs=0.01)
    for channel, precoder, value in zip(TWO_USERS, found.precoder, found.value, strict=True):
        common, private = rates_of(gains_of(channel, precoder))
        assert common + private.sum() == pytest.approx(value) and np.linalg.norm(precoder) ** 2 == pytest.approx(100)
        assert {"rsma": True, "sdma": common == 0, "noma": private.min() == 0}[scheme]


def sampled_problem(seed, n_users, n_antennas, n_samples, snr_db=30, common_share=0.8):
    """Samples (S, K, L) around a random estimate, with 10% error, and a start (L, K+1) of norm 1."""
    rng = np.random.default_rng(seed)
    estimate = np.sqrt(0.9) * complex_normal(rng, n_users, n_antennas)
    samples = 10 ** (snr_db / 20) * (estimate + np.sqrt(0.1) * complex_normal(rng, n_samples, n_users, n_antennas))
    beams = np.column_stack([estimate.conj().sum(axis=0), np.linalg.pinv(estimate)])
    shares = np.array([common_share] + [(1 - common_share) / n_users] * n_users)
    return samples, beams / np.linalg.norm(beams, axis=0) * np.sqrt(shares)


def iterated(samples, start, weights, n_steps):
    streams = start.T[None, None].copy()
    value = wmmse.iterate(Samples.of(samples.swapaxes(0, 1)[None]), weights[None], streams, n_steps)
    assert value.item() == pytest.approx(convex.objective(samples, streams[0, 0].T, weights), abs=1e-9)
    return streams[0, 0].T, value.item()


@pytest.mark.parametrize(
    ("seed", "common_share", "snr_db", "weights"),
    [(0, 0.8, 30, [1, 1, 1, 1, 1]), (1, 0.0, 30, [1, 1, 1, 1, 1]), (2, 0.8, 15, [2, 2, 1, 0.5, 1.5])],
)
def test_wmmse_matches_the_same_iteration_in_cvxpy(seed, common_share, snr_db, weights):
    samples, start = sampled_problem(seed, 4, 4, 64, snr_db, common_share)
    weights = np.array(weights, float)
    solved = convex.ConvexWMMSE(4, 4).solve(samples, start, weights)
    assert iterated(samples, start, weights, 30)[1] >= 0.995 * solved[-1]
    assert iterated(samples, start, weights, 1)[1] >= 0.995 * solved[0]


@pytest.mark.parametrize(("n_users", "n_antennas", "snr_db"), [(4, 4, 30), (6, 3, 10), (2, 5, 50)])
@pytest.mark.parametrize("common_share", [0.0, 0.8])
def test_the_wmmse_objective_never_falls(n_users, n_antennas, snr_db, common_share):
    samples, start = sampled_problem(3, n_users, n_antennas, 32, snr_db, common_share)
    weights = np.ones(n_users + 1)
    assert (np.diff([iterated(samples, start, weights, n_steps)[1] for n_steps in range(25)]) >= 0).all()
    # A step that lowered it would be thrown away, so each plain step is also shown to raise it.
    values = [convex.objective(samples, start, weights)]
    for _ in range(10):
        start, value = iterated(samples, start, weights, 1)
        values.append(value)
    assert (np.diff(values) > 1e-9).all()


def shared_out(common, private):
    """Water-filling on each sample, in closed form: the level is the least mean over the weakest n users."""
    counts = np.arange(1, private.shape[1] + 1)
    level = ((common[:, None] + np.sort(private).cumsum(axis=1)) / counts).min(axis=1)
    return np.maximum(private, level[:, None])


def root_sum(rates, power):
    return np.sqrt(rates).sum(axis=-1) - 0.05 * power


@pytest.mark.parametrize(
    ("objective", "truth"),
    [
        (Objective(), lambda rates, power: rates.sum(axis=1)),
        (Objective("max-min"), lambda rates, power: rates.min(axis=1)),
        (Objective("proportional"), lambda rates, power: np.log1p(rates).sum(axis=1)),
        (Objective("energy-efficiency", circuit_power=4), lambda rates, power: rates.sum(axis=1) / (power + 4)),
        (
            Objective(min_rate=2.5, shortfall_penalty=3),
            lambda rates, power: (rates - 3 * (2.5 - rates).clip(0)).sum(axis=1),
        ),
        (Objective("function", root_sum), root_sum),
    ],
)
def test_direct_ends_where_scipy_can_gain_nothing(objective, truth):
    samples, start = sampled_problem(4, 3, 2, 32, 20)

    def value(parts):
        precoder = parts.view(complex).reshape(start.shape) / max(np.linalg.norm(parts), 1)
        common, private = (np.log2(1 + abs(signal) ** 2 / rest) for signal, rest in convex.powers(samples, precoder))
        return truth(shared_out(common.min(axis=1), private), 100 * np.linalg.norm(precoder) ** 2).mean()

    streams = start.T[None, None].copy() * (0.7 if objective.name in ("energy-efficiency", "function") else 1)
    found = ascent.ascend(objective, 100, Samples.of(samples.swapaxes(0, 1)[None]), np.ones((1, 4)), streams, 150)
    parts = streams[0, 0].T.ravel().view(float)
    assert found.item() == pytest.approx(value(parts), abs=1e-5)
    polished = -minimize(lambda parts: -value(parts), parts * (1 - 1e-6), options={"maxiter": 25}).fun
    assert polished - found.item() < 1e-3 * abs(polished)


def test_the_logarithm_is_exact():
    values = np.concatenate([np.linspace(1, 4, 200), np.logspace(0, 30, 200)])
    assert [log2(value) for value in values] == pytest.approx(np.log2(values), abs=2e-14)


def test_its_inverse_is_exact_to_nine_digits():
    powers = np.concatenate([np.linspace(-2, 2, 201), np.linspace(-999, 999, 200)])
    np.testing.assert_allclose([exp2(power) for power in powers], 2**powers, rtol=1e-9)


def test_drawn_errors_are_white_and_circular():
    errors = unit_errors(np.random.default_rng(0), 3, 20, 4)
    np.testing.assert_allclose(errors.mean(axis=1), 0, atol=1e-12)
    np.testing.assert_allclose(errors.conj().mT @ errors / 20, [np.eye(4)] * 3, atol=1e-12)
    np.testing.assert_allclose(errors.mT @ errors, 0, atol=1e-12)


def test_orthogonal_users_get_weighted_water_filling():
    gains, weights = np.array([4.0, 1.0, 0.25]), np.array([1.0, 2.0, 1.5])
    powers = weights * (100 + (1 / gains).sum()) / weights.sum() - 1 / gains
    channels = np.sqrt(gains)[:, None] * np.fft.fft(np.eye(8))[1:4] / np.sqrt(8)
    for method in ("direct", "wmmse"):
        found = optimize_precoder(channels, 20, scheme="sdma", weights=weights, method=method)
        assert found.value == pytest.approx(weights @ np.log2(1 + gains * powers), rel=1e-4)


@pytest.mark.parametrize("scheme", ["rsma", "noma"])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_one_antenna_reaches_the_capacity_region(scheme, order):
    """With the weaker user the heavier, the common stream is its message, as in superposition coding."""

    def rates(strong_power):
        return np.log2([1 + strong_power, (1 + 0.1 * 100) / (1 + 0.1 * strong_power)])

    best = minimize_scalar(lambda power: -rates(power) @ [1, 1.5], bounds=(0, 100)).x
    found = optimize_precoder(np.sqrt([[1], [0.1]])[order], 20, scheme=scheme, weights=np.array([1, 1.5])[order])
    assert found.user_rates == pytest.approx(rates(best)[order], abs=0.02)


def test_energy_efficiency_spends_what_is_best_for_one_user():
    best = minimize_scalar(lambda power: -np.log2(1 + 4 * power) / (power + 3), bounds=(0, 1000))
    found = optimize_precoder(np.ones((1, 4)), 30, objective="energy-efficiency", circuit_power=3)
    assert found.value == pytest.approx(-best.fun, rel=1e-5)


def test_the_reported_rates_are_those_on_fresh_channels():
    rng = np.random.default_rng(0)
    estimate, variances = complex_normal(rng, 3, 6), np.array([0.05, 0.1, 0.3])
    samples = estimate + np.sqrt(variances)[:, None] * complex_normal(rng, 20_000, 3, 6)
    for method in ("direct", "wmmse"):
        found = optimize_precoder(estimate, 25, error_variance=variances, method=method)
        common, private = (np.log2(1 + abs(a) ** 2 / rest) for a, rest in convex.powers(samples, found.precoder))
        least = common.min(axis=1).mean() if method == "direct" else common.mean(axis=0).min()
        assert found.common_rate == pytest.approx(least, abs=0.1)
        assert found.private_rates == pytest.approx(private.mean(axis=0), abs=0.1)


def test_a_subset_grows_by_the_user_who_is_easiest_to_tell_apart():
    subsets = user_subsets(np.array([[[3, 0], [2j, 0.1], [0, 1]]]), np.ones((1, 3)))
    assert subsets[0, :, 0].astype(int).tolist() == [[1, 0, 0], [1, 0, 1], [1, 1, 1]]


def test_the_last_choice_is_made_on_fresh_samples():
    """The fitted samples show no error, and so favour serving everyone. The fresh ones show a large error."""
    rng = np.random.default_rng(0)
    belief = Belief(complex_normal(rng, 1, 4, 4), np.full((1, 4), 3.0))
    errors = Errors(np.zeros((1, 4, 8, 4), complex), unit_errors(rng, 4, 256, 4)[None])
    precoder = Optimizer(Objective(), 1000.0, "sdma", "direct", n_starts=2, n_steps=10).solve(belief, errors)[0]
    assert precoder.any(axis=0).sum() == 1


def test_a_problem_is_solved_alike_in_any_batch():
    estimates = complex_normal(np.random.default_rng(0), 5, 4, 4, 4)
    batch = optimize_precoder(estimates, 20, error_variance=0.1, n_steps=10)
    alone = optimize_precoder(estimates[4, 2], 20, error_variance=0.1, n_steps=10)
    assert batch.precoder.shape == (5, 4, 4, 5) and batch.value[4, 2] == alone.value


@pytest.mark.parametrize("method", ["direct", "wmmse"])
@pytest.mark.parametrize("snr_db", [-10, 60, 200])
def test_sdma_never_trails_a_single_user_even_among_twins_and_zeros(method, snr_db):
    channels = complex_normal(np.random.default_rng(0), 30, 6, 3) * [1, 0.1, 0.01]
    channels[0, 1], channels[1, 2], channels[2] = channels[0, 0], 0, 0
    single = np.log2(1 + 10 ** (snr_db / 10) * (abs(channels) ** 2).sum(axis=2).max(axis=1))
    assert (optimize_precoder(channels, snr_db, scheme="sdma", method=method).value >= single - 1e-9).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"channels": np.ones(4)}, "users, antennas"),
        ({"channels": [[np.nan]]}, "finite"),
        ({"scheme": "rs"}, "rsma"),
        ({"scheme": "noma", "channels": np.ones((3, 4))}, "two users"),
        ({"method": "wmmse", "objective": "max-min"}, "only the plain sum-rate"),
        ({"weights": [1, 2], "objective": "max-min"}, "weights belong"),
        ({"weights": [1, 2, 3]}, "do not fit"),
        ({"weights": [0, 0]}, "all 0"),
        ({"error_variance": -1}, "error_variance"),
        ({"error_variance": 0.1, "n_samples": 10**9}, "lower n_samples"),
        ({"shortfall_penalty": 2}, "no effect"),
        ({"n_samples": 256}, "no effect"),
        ({"seed": 1}, "no effect"),
        ({"n_steps": 10**9}, "n_steps"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        optimize_precoder(**{"channels": TWO_USERS[0], "snr_db": 20} | arguments)
