"""The split of the common rate under each user's own minimum rate and weight, against solvers that know no rule."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import linprog, minimize

import rsma_agents
import rsma_gym
from rsma_gym.core import InputError
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer.reception import Reception
from rsma_gym.radio.optimizer.slopes import Terms, assess

K, POWER = 4, 3.0
KINDS = ["sum-rate", "weighted", "max-min", "proportional", "energy-efficiency"]


def random_objective(kind, rng):
    min_rates = tuple(rng.choice([0, 0.5, 1, 2, 3.5], K).tolist()[:-1]) + (1.7,)  # noqa: RUF005
    penalty = float(rng.choice([0.1, 0.3, 0.5, 1, 4]))
    if kind != "weighted":
        return Objective(kind, min_rate=min_rates, shortfall_penalty=penalty)
    weights = tuple(rng.choice([0, 0.8, 1, 1.2, 3], K).tolist())
    return Objective(min_rate=min_rates if rng.random() < 0.5 else 1.5, shortfall_penalty=penalty, user_weights=weights)


def random_rates(rng, n):
    """Common rates (n,) and private ones (n, K). Some users have no private stream."""
    return rng.exponential(2, n), rng.exponential(1.5, (n, K)) * (rng.random((n, K)) < 0.8)


def best_value(objective, common, private):
    """Over the shares c, the shortfalls s and the least rate t, with c + s ≥ min_rate − private and t ≤ private + c."""
    eye, zeros, ones = np.eye(K), np.zeros((K, K)), np.ones((K, 1))
    below = np.block([[-eye, -eye, 0 * ones], [-eye, zeros, ones]])
    limits = np.concatenate([private - objective.min_rate, private])
    total, costs = np.repeat([1.0, 0, 0], [K, K, 1]), np.repeat([0, objective.shortfall_penalty, 0], [K, K, 1])
    if objective.name == "proportional":
        found = minimize(
            lambda x: costs @ x - np.log1p(private + x[:K]).sum(),
            np.repeat([common / K, 4, 0], [K, K, 1]),
            method="SLSQP",
            bounds=[(0, None)] * (2 * K + 1),
            constraints=[
                {"type": "ineq", "fun": lambda x: limits - below @ x, "jac": lambda x: -below},
                {"type": "eq", "fun": lambda x: total @ x - common, "jac": lambda x: total},
            ],
            options={"ftol": 1e-12},
        )
        return -found.fun
    each = {"max-min": 0, "sum-rate": 1, "energy-efficiency": 1 / (POWER + objective.circuit_power)}[objective.name]
    worth = each * np.array(objective.user_weights or np.ones(K))
    gains = np.concatenate([worth, np.zeros(K), [objective.name == "max-min"]])
    return worth @ private - linprog(costs - gains, below, limits, [total], [common]).fun


@pytest.mark.parametrize("kind", KINDS)
def test_no_split_is_better(kind):
    rng = np.random.default_rng(0)
    for common, private in zip(*random_rates(rng, 100), strict=True):
        objective = random_objective(kind, rng)
        rates = objective.split(common, private)
        assert (rates >= private - 1e-12).all() and (rates - private).sum() == pytest.approx(common, abs=1e-12)
        assert objective(rates, POWER) == pytest.approx(best_value(objective, common, private), abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimisers_slopes_and_the_tensors_gradients_are_those_of_the_value(kind):
    torch = pytest.importorskip("torch")
    rng, n, nudge = np.random.default_rng(1), 30, 1e-6
    for _ in range(8):
        objective = random_objective(kind, rng)
        streams = rng.exponential(1.5, (n, K + 1))

        def value(streams, objective=objective):
            return objective(objective.split(streams[..., 0], streams[..., 1:]), POWER)

        slopes = (value(streams + nudge * np.eye(K + 1)[:, None]) - value(streams)) / nudge
        at, weights = Reception.sized(K, n, 1), np.array([1, *(objective.user_weights or np.ones(K))])
        at.rates[...] = streams.T
        assert assess(Terms.of(objective, POWER, None), weights, 1.0, at)[0] == pytest.approx(value(streams).mean())
        assert at.slopes == pytest.approx(slopes, abs=1e-4)

        tensor = torch.tensor(streams, requires_grad=True)
        (values := value(tensor)).sum().backward()
        assert values.detach().numpy() == pytest.approx(value(streams))
        assert pytest.approx(slopes, abs=1e-4) == tensor.grad.numpy().T


@pytest.mark.parametrize(
    "arguments",
    [
        {"min_rate": [0, 0.6, 0.2, 1], "objective": "max-min", "shortfall_penalty": 0.4},
        {"min_rate": 0.4, "user_weights": [1, 2, 0.5, 1], "shortfall_penalty": 3},
    ],
)
def test_the_env_pays_the_best_split(arguments):
    env = gym.make("RSMA-Beamforming-v0", **arguments)
    problem, rng = rsma_gym.problem(env), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(20):
        precoder = rng.normal(size=(4, 10)).view(complex) * [6, 1, 1, 1, 1]
        foretold = problem.reward(rsma_gym.privileged(env).channels()[0], precoder)
        _, reward, _, _, info = env.step(problem.action(precoder))
        assert reward == pytest.approx(best_value(problem.objective, info["common_rate"], info["private_rates"]))
        assert reward == pytest.approx(foretold, abs=1e-5)


def test_each_user_has_its_own_outage():
    results = rsma_agents.evaluate(
        "RSMA-Goodput-v0", ["pf"], 1, {"min_rate": [0, 0, 0, 99], "max_episode_steps": 5}, n_jobs=1
    )
    assert results["outage"].tolist() == [0.25]


def test_the_optimiser_meets_each_users_rate_and_gives_the_rest_to_the_heaviest():
    # The users are orthogonal, so that user k needs the power (2^rate − 1) / gain.
    channels, min_rates, weights = np.diag([1, 0.5, 0.3]), [0, 2, 1], [[1, 0.001, 0.001], [0.001, 1, 0.001]]
    found = rsma_agents.optimize_precoder(
        channels, 20, scheme="sdma", weights=weights, min_rate=min_rates, shortfall_penalty=10
    )
    expected = [[np.log2(101 - 3 / 0.25 - 1 / 0.09), 2, 1], [0, np.log2(1 + 0.25 * (100 - 1 / 0.09)), 1]]
    assert found.user_rates == pytest.approx(np.array(expected), abs=0.02)
    assert found.value == pytest.approx((np.array(weights) * expected).sum(axis=1), abs=0.02)


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("RSMA-Beamforming-v0", {"min_rate": [1, 2]}, "one number for each of the 4 users"),
        ("RSMA-Goodput-v0", {"min_rate": [1, 2, np.nan, 0]}, r"min_rate\[2\]=nan"),
        ("RSMA-Beamforming-v0", {"min_rate": [0] * 4, "shortfall_penalty": 2}, "without a min_rate"),
        ("RSMA-Small-v0", {"min_rate": [1, 2]}, "give a finite number"),
    ],
)
def test_a_bad_list_is_refused(env_id, arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make(env_id, **arguments)
