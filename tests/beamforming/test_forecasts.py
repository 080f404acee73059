"""The learned forecast and the oracle's filter, against Wiener filters that are worked out in full."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.special import j0

import rsma_gym
from rsma_gym.radio.forecast.forecaster import Forecaster
from rsma_gym.radio.forecast.kalman import KalmanFilter
from rsma_gym.radio.forecast.levinson import solve_filters
from truth import complex_normal

ID, AGING, LANES = "RSMA-Beamforming-v0", "RSMA-Aging-v0", np.arange(6)


def forecast_errors(env_id, first=40, last=60, **arguments):
    """Each user's mean squared error of the forecasts in these slots, and the mean that they claim."""
    envs = gym.make_vec(env_id, len(LANES), gain_spread_db=10, **arguments)
    forecaster, (obs, _) = Forecaster(rsma_gym.problem(envs), len(LANES)), envs.reset(seed=0)
    forecaster.start(LANES, obs)
    errors = []
    for slot in range(last):
        if slot >= first:
            means, variances = forecaster.belief(obs)
            squares = np.mean(abs(rsma_gym.privileged(envs).channels() - means) ** 2, axis=2)
            errors.append([np.mean(each / obs["mean_gains"], axis=0) for each in (squares, variances)])
        obs = envs.step(np.zeros(envs.action_space.shape))[0]
        forecaster.update(LANES, obs)
    return np.mean(errors, axis=0)


def wiener_error(correlations, delay, error):
    """That of the best linear forecast from one antenna's 16 estimates, told the true correlations by lag."""
    towards = correlations[delay : delay + 16]
    return 1 - towards @ np.linalg.solve(toeplitz(correlations[:16]) + error / (1 - error) * np.eye(16), towards)


@pytest.mark.parametrize(
    ("delay", "error", "rho"), [(0, 0.3, 0.98), (0, 0.3, 0.0), (2, 0.05, 0.9), (0, [0.02, 0.1, 0.3, 0.6], 0.95)]
)
def test_forecasts_are_near_the_wiener_filters_and_know_their_error(delay, error, rho):
    actual, claimed = forecast_errors(ID, csi_delay=delay, csi_error=error, slot_correlation=rho)
    best = [wiener_error(rho ** np.arange(20), delay, each) for each in np.full(4, error)]
    assert (actual < 1.3 * np.array(best)).all()
    assert claimed == pytest.approx(actual, rel=0.25)


@pytest.mark.parametrize("arguments", [{}, {"csi_delay": 3}, {"n_antennas": 16}, {"array_shape": (3, 3)}], ids=str)
def test_each_users_spectrum_beats_the_best_filter_for_all(arguments):
    actual, claimed = forecast_errors(AGING, 70, 90, **arguments).mean(axis=1)
    assert actual < 0.8 * wiener_error(j0(0.5868 * np.arange(20)), arguments.get("csi_delay", 1), 0.01)
    assert claimed == pytest.approx(actual, rel=0.3)


@pytest.mark.parametrize("rank", [1, 3])
def test_a_covariance_is_learned_without_knowing_the_array(rank):
    """With all the power in `rank` of 12 directions, only their noise is left."""

    def channel(rng, n_slots):
        directions = np.linalg.qr(complex_normal(rng, 4, 12, rank)).Q.mT
        return np.einsum("tkr,krl->tkl", complex_normal(rng, n_slots, 4, rank), directions) * np.sqrt(12 / rank)

    actual, claimed = forecast_errors(ID, 70, 90, channel=channel).mean(axis=1)
    best = rank / 12 / (rank / 12 + 9)
    assert best < actual < 1.3 * best and claimed == pytest.approx(actual, rel=0.2)


def test_a_blocked_user_is_seen_to_be_weak():
    """Half the users are blocked. Knowing which, the error is half that of a clear one."""
    actual, claimed = forecast_errors(ID, n_antennas=8, blockage=(0.2, 5, 30)).mean(axis=1)
    assert [actual, claimed] == pytest.approx([0.05, 0.05], rel=0.2)


@pytest.mark.parametrize(("n_beams", "order", "lead"), [(1, 1, 1), (4, 6, 1), (3, 5, 4)])
def test_the_recursion_solves_the_wiener_equations(n_beams, order, lead):
    rng = np.random.default_rng(0)
    waves, shifts = rng.normal(size=(9, n_beams)), rng.uniform(-1, 1, 9)

    def moments(lag):
        return waves.T * np.exp(1j * shifts * lag) @ waves

    inputs = np.block([[moments(m - n) for n in range(order)] for m in range(order)]) + 0.1 * np.eye(order * n_beams)
    expected = np.linalg.solve(inputs, np.vstack([moments(m + lead) for m in range(order)]))
    filters = np.zeros((1, n_beams, order * n_beams), complex)
    by_lag = np.stack([moments(lag) for lag in range(order + lead)], axis=2)
    solve_filters(by_lag[None, None], np.array([0.1]), lead, filters)
    np.testing.assert_allclose(filters[0].T, expected, atol=1e-10)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (AGING, {"csi_error": [0, 0.01, 0.3, 1]}),
        (AGING, {"csi_delay": 0, "csi_error": 0.1, "n_antennas": 18}),
        (AGING, {"blockage": (0.2, 5, 30)}),
        (ID, {"channel": "clustered", "blockage": (0.2, 5, 30)}),
    ],
    ids=str,
)
def test_a_lane_forecasts_exactly_as_a_new_single_run_does(env_id, arguments):
    """The middle lane starts again after 10 slots, so it has a past to forget and is fitted apart from the others."""
    envs, lanes, first = gym.make_vec(env_id, 3, **arguments), np.arange(3), np.arange(1)
    together, alone = Forecaster(rsma_gym.problem(envs), 3), Forecaster(rsma_gym.problem(envs), 1)
    together.start(lanes, envs.reset(seed=0)[0])
    for slot in range(40):
        obs = envs.step(np.zeros(envs.action_space.shape))[0]
        own = {name: values[1:2] for name, values in obs.items()}
        together.update(lanes, obs)
        if slot < 10:
            continue
        if slot == 10:
            together.start(lanes[1:2], obs)
            alone.start(first, own)
        else:
            alone.update(first, own)
        for method in (Forecaster.forecast, Forecaster.belief):
            for of_all, of_one in zip(method(together, obs), method(alone, own), strict=True):
                np.testing.assert_array_equal(of_all[1], of_one[0])


@pytest.mark.parametrize("channel", ["rayleigh", "clustered"])
def test_the_oracle_has_the_gaussian_posterior_of_true_statistics(channel):
    arguments = {"rician_k": 1, "slot_correlation": 0.8, "csi_delay": 2, "history": 3, "gain_spread_db": 10}
    envs = gym.make_vec(ID, 300, channel=channel, csi_error=[0.1, 0.3, 0.05, 0.5], **arguments)
    problem, truth, (obs, _) = rsma_gym.problem(envs), rsma_gym.privileged(envs), envs.reset(seed=0)
    told, kalman = truth.statistics(), KalmanFilter(problem)
    kalman.start(np.arange(300), obs, told)
    means, variances, modes = forecast = kalman.forecast()

    lane, user, error = 5, 1, 0.3
    rows, mean = told.covariance.modes()[lane, user], told.means[lane, user]
    joint = np.kron(toeplitz(0.8 ** np.arange(5)), told.covariance.floor[lane, user] * np.eye(4) + rows.conj().T @ rows)
    noise = obs["mean_gains"][lane, user] * error / (1 - error)
    weights = np.linalg.solve(joint[:12, :12] + noise * np.eye(12), joint[:12, -4:])
    surprises = problem.estimates(obs)[lane, :, user] / (1 - error) - mean
    np.testing.assert_allclose(means[lane, user], mean + surprises.ravel() @ weights, atol=1e-5)
    claimed = variances[lane, user] * np.eye(4) + modes[lane, user].conj().T @ modes[lane, user]
    np.testing.assert_allclose(claimed, joint[-4:, -4:] - joint[-4:, :12] @ weights, atol=1e-5)

    errors = truth.channels() - means
    assert np.mean(abs(errors) ** 2) == pytest.approx(forecast.belief().variances.mean(), rel=0.1)
    covariances = variances[..., None, None] * np.eye(4) + modes.conj().mT @ modes + 1e-6 * np.eye(4)
    assert (errors[..., None, :] @ np.linalg.solve(covariances, errors.conj()[..., None])).real.mean() < 4.2
