"""The shared scheduler, the agents, and the rows that a policy sees."""

import itertools
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_agents.scheduling.goodput import best_rates
from rsma_agents.scheduling.satisfaction import Stakes
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.decoding import IDEAL
from rsma_gym.scheduling import Scheduler
from rsma_gym.scheduling.filtering import ScalarFilter
from rsma_gym.scheduling.triage import DEMOTED, KEPT, LEFT_OUT, sort_frames
from rsma_gym.wrappers import for_rl

XR, GOODPUT = "RSMA-XR-v0", "RSMA-Goodput-v0"
FULL = {"traffic": "full", "gain_spread_db": 0}


def play(name, env_id=XR, n_lanes=24, n_slots=200, arguments=(), **kwargs):
    envs = gym.make_vec(env_id, n_lanes, max_episode_steps=n_slots, **dict(arguments))
    return rsma_agents.run(envs, rsma_agents.make(name, envs, 0, **kwargs), 0)


def planned(channel, weights, queue=None, rate_splitting=True, snr_db=20):
    """The precoder and the rates (2, K) for a channel that is known exactly."""
    channel = np.array(channel, complex)
    n_users, n_antennas = channel.shape
    env = gym.make(XR, n_users=n_users, n_antennas=n_antennas, snr_db=snr_db, **FULL if queue is None else {})
    problem, (obs, _) = rsma_gym.problem(env), env.reset(seed=0)
    scheduler = Scheduler(problem, 1, rate_splitting)
    obs["queue_mbit"][...] = 0 if queue is None else np.array(queue) * problem.slot_mbit
    scheduler.observe(obs, Belief(channel, np.zeros(n_users)))
    action = scheduler.action(weights, 3)[0].astype(float)
    return problem.precoder(action), 32 * action[-2 * n_users :].reshape(2, -1)


def test_one_user_gets_its_matched_beam_and_its_capacity():
    precoder, rates = planned([[1, 1j], [3, 0]], [1, 0])
    np.testing.assert_allclose(precoder, np.array([[0, 1, 0], [0, -1j, 0]]) * 50**0.5, atol=1e-5)
    np.testing.assert_allclose(rates, [[0, 0], [np.log2(201), 0]], atol=0.01)


def test_orthogonal_users_get_about_the_weighted_water_filling():
    shares = np.linspace(0, 1, 1001)
    best = (4 * np.log2(1 + 100 * shares) + np.log2(1 + 25 * (1 - shares))).max()
    assert planned([[1, 0], [0, 0.5]], [4, 1], rate_splitting=False)[1][1] @ [4, 1] == pytest.approx(best, rel=0.005)


def test_one_antenna_gets_about_the_best_superposition():
    shares = np.geomspace(1e-4, 1, 1001)
    best = (np.log2(1 + 1000 * shares) + 2 * np.log2(1 + 10 * (1 - shares) / (1 + 10 * shares))).max()
    _, rates = planned([[1], [0.1]], [1, 2], snr_db=30)
    assert rates.sum(axis=0) @ [1, 2] == pytest.approx(best, rel=0.03) and rates[0, 1] > 0 == rates[1, 1]
    alone = planned([[1], [0.1]], [1, 2], snr_db=30, rate_splitting=False)[1]
    np.testing.assert_allclose(alone, [[0, 0], [np.log2(1001), 0]], atol=0.01)


def test_it_sends_no_more_than_waits_and_all_of_it_in_the_last_slot():
    queue = np.zeros((3, 10))
    queue[0, 5], queue[1, 0] = 0.5, 9
    precoder, rates = planned(np.eye(3), 1, queue, rate_splitting=False)
    np.testing.assert_allclose(rates, [[0, 0, 0], [0.5, 9, 0]], rtol=1e-5)
    assert not precoder[:, [0, 3]].any()


@pytest.mark.parametrize("channel", [np.zeros((3, 2)), np.ones((3, 2)), [[1e-9, 0], [1e6, 1], [0, 0]]])
def test_a_degenerate_channel_gives_a_valid_action(channel):
    precoder, rates = planned(channel, [1e-200, 1, 1e200], snr_db=60)
    assert np.linalg.norm(precoder) <= 1000.001 and ((rates >= 0) & (rates <= 32)).all()


@pytest.mark.parametrize("given", [(-1, 1), (np.nan, 1), (np.ones(3), 1), (1, -1), ("a", 1)])
def test_bad_weights_are_refused(given):
    with pytest.raises(ValueError, match="weights="):
        Scheduler(rsma_gym.problem(gym.make(XR))).action(*given)


@pytest.mark.parametrize("arguments", [{}, {"blocklength": 30}, {"sic_error": 0.1}, {"csi_error": 0.1}])
def test_the_back_off_sets_how_often_streams_fail(arguments):
    runs = [play("max-rate", n_slots=50, arguments=FULL | arguments, backoff=backoff) for backoff in (0, 1.28, 3)]
    bold, usual, careful = (each["failed"].sum() / each["sent"].sum() for each in runs)
    assert 0.3 < bold < 0.6 and 0.06 < usual < 0.14 and careful < 0.02


def filtered(n_slots, **arguments):
    """For each slot: the observation, the filter's belief and the true channels. Last comes the problem."""
    envs = gym.make_vec(XR, 8, **arguments)
    problem, truth, lanes = rsma_gym.problem(envs), rsma_gym.privileged(envs), np.arange(8)
    tracker, (obs, _) = ScalarFilter(problem, 8), envs.reset(seed=0)
    tracker.start(lanes, obs)
    slots = []
    for _ in range(n_slots):
        slots.append((obs, tracker.belief(obs), truth.channels()))
        obs, *_ = envs.step(np.zeros(envs.action_space.shape, np.float32))
        tracker.update(lanes, obs)
    return slots, problem


@pytest.mark.parametrize("delay", [1, 3])
def test_the_filter_gives_the_gaussian_conditional_mean_and_variance(delay):
    error, correlation, n_slots = 0.2, 0.95, 12
    slots, problem = filtered(n_slots, csi_error=error, slot_correlation=correlation, csi_delay=delay)
    estimates, times = np.array([problem.estimates(obs)[:, -1] for obs, _, _ in slots]), np.arange(n_slots)
    among = (1 - error) ** 2 * correlation ** abs(times - times[:, None]) + error * (1 - error) * np.eye(n_slots)
    with_coming = (1 - error) * correlation ** (n_slots - 1 + delay - times)
    factors, (obs, belief, _) = np.linalg.solve(among, with_coming), slots[-1]
    np.testing.assert_allclose(belief.means, np.tensordot(factors, estimates, 1), atol=1e-9)
    np.testing.assert_allclose(belief.variances, (1 - factors @ with_coming) * obs["mean_gains"], rtol=1e-6)


@pytest.mark.parametrize(
    "arguments",
    [
        {"channel": "moving", "speed_mps": 3},
        {"csi_delay": 0},
        {"csi_error": 0, "slot_correlation": 1},
        {"csi_error": 1},
    ],
)
def test_the_filter_is_no_worse_than_the_newest_estimate_where_it_cannot_help(arguments):
    slots, problem = filtered(60, **arguments)
    ours = sum(np.sum(abs(belief.means - truth) ** 2) for _, belief, truth in slots)
    newest = sum(np.sum(abs(problem.belief(obs).means - truth) ** 2) for obs, _, truth in slots)
    assert ours <= 1.01 * newest


def test_triage_keeps_as_many_frames_as_brute_force_can_finish():
    rng = np.random.default_rng(0)
    work, slots = rng.uniform(0.2, 3, (200, 5)), rng.integers(1, 10, (200, 5)).astype(float)
    standings = sort_frames(np.ones(work.shape, bool), work, slots, 1.0, 1.0)

    def fits(lane, users):
        users = sorted(users, key=lambda user: slots[lane, user])
        return (work[lane, users].cumsum() <= slots[lane, users]).all()

    subsets = [users for size in range(6) for users in itertools.combinations(range(5), size)]
    for lane, standing in enumerate(standings):
        most, kept = max(len(users) for users in subsets if fits(lane, users)), np.flatnonzero(standing == KEPT)
        n_possible = np.sum(work[lane] <= slots[lane])
        assert len(kept) == max(most, n_possible - 2) and fits(lane, kept) == (len(kept) == most)
    assert ((standings == LEFT_OUT) == (work > slots)).all() and (standings == DEMOTED).sum() > 50


@pytest.mark.parametrize(("n_frames", "factors"), [(100, [3, 0, 0, 0]), (120, [1, 3, 0, 0]), (201, [1, 1, 3, 0])])
def test_a_user_counts_most_at_its_last_chance_of_over_99_percent(n_frames, factors):
    stakes = Stakes(rsma_gym.problem(gym.make(XR, n_users=4, frame_rate=50, max_episode_steps=20 * n_frames)), 2)
    stakes.update(np.arange(4))
    stakes.start(np.array([1]))
    assert stakes.factors().tolist() == [factors, [factors[0]] * 4]


@pytest.mark.parametrize("name", ["triage", "edf"])
def test_the_aim_of_users_satisfies_more_of_them_and_loses_more_frames(name):
    results = rsma_agents.evaluate(XR, [name, f"{name},aim=users"], 6, {"max_episode_steps": 500}, n_jobs=1)
    frames, users = results.groupby("agent", sort=False)[["satisfied", "frame_loss"]].mean().to_numpy()
    assert (users > frames).all()


@pytest.mark.parametrize("name", ["index", "edf"])
def test_a_rule_does_not_lose_for_having_a_common_stream_that_is_poorly_cancelled(name):
    split, plain = (play(name, n_lanes=64, arguments={"sic_error": 0.1}, rate_splitting=each) for each in (True, False))
    assert split["reward"].mean() > plain["reward"].mean() - 0.003


def test_triage_leads_index_which_leads_the_classic_rules_and_its_twin():
    losses = {name: 1 - play(name)["reward"].mean() for name in ("triage", "index", "srpt", "edf", "genie")}
    assert losses["genie"] < losses["triage"] < losses["index"] < 0.8 * min(losses["srpt"], losses["edf"])
    assert losses["index"] < 1 - play("index", rate_splitting=False)["reward"].mean()


@pytest.mark.parametrize("env_id", [XR, GOODPUT])
def test_a_twin_sends_no_common_stream(env_id):
    names = ["genie,rate_splitting=False", "pf,rate_splitting=False", "pf"]
    shares = rsma_agents.evaluate(env_id, names, 1, {"max_episode_steps": 40}, n_jobs=1)["common_share"]
    assert (shares > 0).tolist() == [False, False, True]


def test_the_genie_delivers_what_beamformings_does():
    ours, theirs = play("genie", GOODPUT, 2, 10), play("genie", "RSMA-Aging-v0", 2, 10)
    assert not ours["failed"].any() and ours["reward"].mean() == pytest.approx(theirs["reward"].mean(), rel=0.01)


def test_the_rates_of_direct_are_the_best_by_brute_force():
    gains = np.random.default_rng(0).gamma(6, size=(1, 12, 2, 3)) * [[[9, 2, 0.1], [7, 0.2, 3]]]
    (common,), (private,), (value,) = best_rates(gains, IDEAL, pooled=False)
    whole, own, other = gains[0, :, :, 0], gains[0, :, [0, 1], [1, 2]].T, 1 + gains[0, :, [0, 1], [2, 1]].T
    first, cleared, buried = (np.log2(1 + x) for x in (whole / (other + own), own / other, own / (other + whole)))

    def goodput(common, private):
        removed = sum(common) <= first + 1e-9
        return (removed * common + (private <= np.where(removed, cleared, buried) + 1e-9) * private).sum() / 12

    tried = itertools.product(first.ravel(), np.eye(2), *cleared.T)
    best = max(goodput(rate * owner, np.array(rates)) for rate, owner, *rates in tried)
    assert goodput(common, private) == pytest.approx(best) == value


def test_rules_and_rows_go_by_each_users_own_deadline_and_frame_rate():
    arguments = {"n_users": 2, "deadline_s": [0.005, 0.02], "frame_rate": [30, 120]}
    env = gym.make(XR, **arguments)
    agent, (obs, info) = rsma_agents.make("m-lwdf", env, 0), env.reset(seed=0)
    agent.reset(obs, info)
    obs["queue_mbit"][...] = 0
    obs["queue_mbit"][0, 3] = obs["queue_mbit"][1, 18] = 0.1  # both are in their second slot
    agent.act(obs)
    np.testing.assert_allclose(agent.weights(agent.scheduler), [[2 / 5, 2 / 20]], rtol=1e-5)

    shown, _ = for_rl(gym.make(XR, **arguments), "filtered-rows").reset(seed=0)
    np.testing.assert_allclose(shown["rows"][:, 9], obs["since_frame_s"] * [30, 120], rtol=1e-6)
    stakes = Stakes(rsma_gym.problem(env), 1)  # of 60 frames none may be lost, and of 240 two
    stakes.update(np.ones(2))
    assert stakes.factors().tolist() == [[0, 1]]


def test_triage_goes_only_by_the_product_of_power_and_gain():
    envs = gym.make_vec(XR, 2)
    problem, (obs, _) = rsma_gym.problem(envs), envs.reset(seed=0)
    obs["queue_mbit"][..., 4] = 0.3
    actions = []
    for amplitude in (1, 256):
        agent = rsma_agents.make("triage", envs, 0)
        agent.scheduler = Scheduler(replace(problem, max_power=problem.max_power / amplitude**2), 2)
        shown = obs | {"estimates": amplitude * obs["estimates"], "mean_gains": amplitude**2 * obs["mean_gains"]}
        agent.reset(shown, {})
        actions.append(agent.act(shown))
    assert actions[0].any()
    np.testing.assert_allclose(*actions, atol=1e-6)


def test_agents_refuse_what_they_cannot_use():
    for name, env_id, kwargs, message in [
        ("edf", GOODPUT, {}, "traffic='full' has none"),
        ("direct", XR, {}, "for traffic='full'"),
        ("edf", XR, {"window": 5}, "unexpected keyword argument 'window'"),
        ("index", XR, {"backoff": -1}, "backoff=-1"),
        ("triage", XR, {"aim": "capacity"}, "aim='capacity'"),
        ("pf", GOODPUT, {"aim": "users"}, "has no frames"),
    ]:
        with pytest.raises(ValueError, match=message):
            rsma_agents.make(name, gym.make(env_id), 0, **kwargs)


def test_the_rows_can_express_a_rule_and_pay_its_losses():
    env, bare = for_rl(gym.make(XR), "filtered-rows"), gym.make(XR)
    agent = rsma_agents.make("edf", bare, 0, backoff=1.5, give_up=1e9)
    (shown, _), (obs, info) = env.reset(seed=1), bare.reset(seed=1)
    agent.reset(obs, info)
    rewards = []
    for _ in range(150):
        slots = np.round(4 * np.exp(shown["rows"][:, 2].astype(float)))
        shown, reward, *_ = env.step(np.column_stack([-np.log(slots) / 4, np.zeros(8)]))
        obs, expected, *outcome = bare.step(agent.act(obs))
        agent.learn(obs, expected, *outcome)
        assert shown["rows"][:, 0].tolist() == obs["queue_mbit"].any(axis=1).tolist() and reward == expected - 1
        rewards.append(reward)
    assert min(rewards) < 0


def test_the_filtered_rows_show_what_triage_knows():
    env, bare = for_rl(gym.make(XR), "filtered-rows"), gym.make(XR)
    agent = rsma_agents.make("triage", bare, 0, give_up=0.88, overload=1.09)
    (shown, _), (obs, info) = env.reset(seed=1), bare.reset(seed=1)
    agent.reset(obs, info)
    for _ in range(150):
        agent.act(obs)
        seen = agent.scheduler
        is_waiting, work = seen.queued > 0, seen.bits_left / seen.expected_rates
        (is_kept,) = sort_frames(is_waiting, work, seen.slots_left, 0.88, 1.09) == KEPT
        np.testing.assert_allclose(shown["rows"][:, 5], (is_waiting * np.log(seen.fades))[0], atol=1e-6)
        assert shown["rows"][:, 11].tolist() == is_kept.tolist() and shown["summary"][7] == is_kept.sum() / 4
        shown, *_ = env.step(np.zeros((8, 2)))
        obs, *rest = bare.step(seen.action(1.0)[0])
        agent.learn(obs, *rest)


def test_a_row_model_plays_other_users_and_other_traffic(tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    from rsma_gym.sb3 import RowPolicy, make_vec_env

    venv = make_vec_env(XR, 2, action="filtered-rows")
    sb3.PPO(RowPolicy, venv, n_steps=4, batch_size=8).learn(8).save(tmp_path / "model")
    for arguments in ({"n_users": 6}, {"n_users": 10}, {"traffic": {"bits": [5e5], "gap_s": [0.02]}}):
        arguments["max_episode_steps"] = 40
        results = rsma_agents.evaluate(XR, [f"sb3:{tmp_path / 'model'}"], 1, arguments, n_jobs=1)
        assert results["sum_rate"][0] > 1 and "seen_in_training" not in results
