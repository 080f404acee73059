"""The simulator, against a plain loop and against closed forms."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import rsma_agents
import rsma_gym
from rsma_agents.core.loop import Match
from rsma_gym.scheduling import FrameTrace, metrics
from same import assert_same

XR, GOODPUT = "RSMA-XR-v0", "RSMA-Goodput-v0"
BURSTS = {"bits": [4e4, 9e4, 1e4, 2e5, 3e4], "gap_s": [0.0, 0.0003, 0.0071, 0.0, 0.0122]}
ONE_USER = {"traffic": "full", "n_users": 1, "n_antennas": 1, "gain_spread_db": 0, "csi_delay": 0}


def all_frames(seed, n_slots, **arguments):
    """Each user's (arrival in slots, bits) in an episode, from a twin in which none is served or comes due."""
    patient = {"deadline_s": (n_slots + 20) * arguments.get("slot_s", 0.001), "episode_steps": 10_000}
    env = gym.make(XR, **arguments | patient).unwrapped
    env.reset(seed=seed)
    for _ in range(n_slots):
        env.step(np.zeros(env.action_space.shape))
    queues = env.simulator.queues
    return [frames[:count].tolist() for frames, count in zip(queues.frames[0], queues.counts[0], strict=True)]


def plain_rates(channel, precoder, common, private, sic_error):
    """What each user receives, and its acknowledgements."""
    gains, rates, acks = abs(channel @ precoder) ** 2, [], []
    for k, row in enumerate(gains):
        others = 1 + sum(gain for j, gain in enumerate(row[1:]) if j != k)
        first = sum(common) <= math.log2(1 + row[0] / (others + row[k + 1]))
        second = private[k] <= math.log2(1 + row[k + 1] / (others + row[0] * (sic_error if first else 1)))
        rates.append(common[k] * first + private[k] * second)
        acks.append([(2 * first - 1) * (common[k] > 0), (2 * second - 1) * (private[k] > 0)])
    return rates, acks


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"sic_error": 0.05, "deadline_s": 0.0075, "slot_s": 0.0005, "bandwidth_mhz": 50},
        {"frame_rate": 700, "deadline_s": 0.0014},
        {"traffic": BURSTS},
        {"traffic_mbps": [4, 20, 4], "frame_rate": [200, 90, 30], "deadline_s": [0.0025, 0.02, 0.01], "jitter_s": 0.01},
    ],
)
def test_it_equals_a_plain_loop(arguments):
    arguments = {"n_users": 3, "traffic_mbps": 30 if "traffic" in arguments else 10} | arguments
    env, rng, n_slots = gym.make(XR, **arguments), np.random.default_rng(0), 300
    problem, truth, frames = rsma_gym.problem(env), rsma_gym.privileged(env), all_frames(4, n_slots, **arguments)
    slot_s = arguments.get("slot_s", 0.001)
    deadlines = np.broadcast_to(arguments.get("deadline_s", 0.01), 3) / slot_s
    slot_bits = arguments.get("bandwidth_mhz", 30) * 1e6 * slot_s
    per_slot = 3 * slot_s * (5 / 0.0196 if "traffic" in arguments else np.mean(arguments.get("frame_rate", 60)))
    bits_in = sum(bits for own in frames for arrival, bits in own if arrival <= n_slots)
    arrivals = [[arrival for arrival, _ in own] for own in frames]
    delivered, bits_lost, outcomes, counts = 0, 0, set(), np.zeros(2)
    env.reset(seed=4)
    for now in range(n_slots):
        precoder = rng.normal(size=(4, 8)).view(complex) * [8, 2, 2, 2] / 1.2
        precoder /= max(1, np.linalg.norm(precoder) / 1000**0.5)
        common, private = rng.exponential(0.6, (2, 3)) * (rng.random((2, 3)) < 0.7)
        channel = truth.channels()[0]
        rates, acks = plain_rates(channel, precoder, common, private, arguments.get("sic_error", 0))
        obs, reward, _, _, info = env.step(problem.action(precoder, common, private))
        used, done, lost, delays, shown = *np.zeros((3, 3)), [], np.zeros_like(obs["queue_mbit"])
        for k, (own, deadline) in enumerate(zip(frames, deadlines, strict=True)):
            assert info["frames_due"][k] == sum(now + 1 <= arrival + deadline < now + 2 for arrival in arrivals[k])
            for frame in [each for each in own if each[0] <= now and now + 1 <= each[0] + deadline]:
                taken = min(frame[1], rates[k] * slot_bits - used[k])
                frame[1], used[k] = frame[1] - taken, used[k] + taken
                if frame[1] < 1:
                    own.remove(frame)
                    done[k] += 1
                    delays.append(now + 1 - frame[0])
            for frame in [each for each in own if each[0] <= now + 1]:
                usable = [t for t in range(now + 1, now + 30) if t + 1 <= frame[0] + deadline]
                if usable:
                    shown[k, len(usable) - 1] += frame[1] / 1e6
                else:
                    own.remove(frame)
                    lost[k], bits_lost = lost[k] + 1, bits_lost + frame[1]
            if past := [arrival for arrival in arrivals[k] if arrival <= now + 1]:
                assert obs["since_frame_s"][k] == pytest.approx((now + 1 - past[-1]) * slot_s)
        assert obs["acks"].tolist() == acks
        assert (info["frames_done"].tolist(), info["frames_lost"].tolist()) == (done.tolist(), lost.tolist())
        np.testing.assert_allclose(info["delivered_mbit"], used / 1e6, atol=1e-7)
        np.testing.assert_allclose(obs["queue_mbit"], shown, atol=1e-7)
        assert info["delay_ms"] == pytest.approx(sum(delays) * slot_s * 1000)
        whole_delays = np.repeat(np.arange(math.ceil(deadlines.max())) + 1, info["frames_by_delay"].astype(int))
        assert whole_delays.tolist() == sorted(map(math.ceil, delays))
        assert (reward, info["power"]) == pytest.approx((1 - lost.sum() / per_slot, np.linalg.norm(precoder) ** 2))
        delivered, counts = delivered + info["delivered_mbit"].sum() * 1e6, counts + np.array([done.sum(), lost.sum()])
        outcomes |= set(map(tuple, acks))
    assert bits_in == pytest.approx(delivered + bits_lost + obs["queue_mbit"].sum() * 1e6)
    assert len(outcomes) == 9 and counts.all()


def success_of(rate, n_slots=100, **arguments):
    envs = gym.make_vec(XR, 200, **ONE_USER | arguments)
    problem = rsma_gym.problem(envs)
    action = problem.action([[0, math.sqrt(problem.max_power)]], [0], [rate])
    envs.reset(seed=0)
    return np.mean([envs.step(np.tile(action, (200, 1)))[1] for _ in range(n_slots)]) / rate


@pytest.mark.parametrize("rate", [1, 3, 5])
def test_one_users_outage_in_rayleigh_fading(rate):
    assert success_of(rate, snr_db=10, slot_correlation=0) == pytest.approx(math.exp(-(2**rate - 1) / 10), abs=0.01)


@pytest.mark.parametrize("rate", [3.2, 3.46, 3.6])
def test_a_short_code_fails_as_the_normal_approximation_says(rate):
    expected = stats.norm.cdf((math.log(11) - rate * math.log(2)) / math.sqrt((1 - 11**-2) / 100))
    found = success_of(rate, snr_db=10, channel=np.ones((1, 1, 1), complex), blocklength=100)
    assert found == pytest.approx(expected, abs=0.01)


def test_the_moments_of_the_traffic():
    frames = [np.array(own) for seed in range(2) for own in all_frames(seed, 2000, n_users=32)]
    bits, gaps = np.concatenate([own[:, 1] for own in frames]), np.concatenate([np.diff(own[:, 0]) for own in frames])
    assert (bits.mean(), gaps.mean()) == pytest.approx((5e5, 1000 / 60), rel=0.004)
    assert (bits.std(), gaps.std()) == pytest.approx((0.105 * 5e5, 2**0.5 * stats.truncnorm.std(-2, 2, 0, 2)), rel=0.03)
    jitters = [own[:, 0] - np.arange(len(own)) * 1000 / 60 for own in frames]
    assert 7.8 < max(map(np.ptp, jitters)) <= 8
    assert stats.kstest([each.mean() * 0.06 % 1 for each in jitters], "uniform").pvalue > 0.01


@pytest.mark.parametrize(("jitter_s", "size_deviation"), [(0, 0.03), (0.001, 0), (0.0015, 0.4)])
def test_each_user_has_its_own_traffic_with_the_noise_asked_for(jitter_s, size_deviation):
    mbps, rates = [45, 8, 45], [150, 100, 120]
    noise = {"jitter_s": jitter_s, "size_deviation": size_deviation}
    frames = all_frames(0, 4000, n_users=3, traffic_mbps=mbps, frame_rate=rates, **noise)
    spread = (
        stats.truncnorm.std(-0.5 / size_deviation, 0.5 / size_deviation, 0, size_deviation) if size_deviation else 0
    )
    for own, own_mbps, rate in zip(frames, mbps, rates, strict=True):
        arrivals, bits = np.transpose(own)
        jitters_ms = arrivals - np.arange(len(own)) * 1000 / rate
        assert bits.sum() / 4e6 == pytest.approx(own_mbps, rel=0.04)
        assert bits.std() / bits.mean() == pytest.approx(spread, rel=0.1)
        assert jitters_ms.std() == pytest.approx(1000 * jitter_s * stats.truncnorm.std(-2, 2), rel=0.1, abs=1e-9)


def test_a_list_of_equal_values_plays_as_one_value_does():
    one, listed = gym.make(XR), gym.make(XR, traffic_mbps=[30] * 8, frame_rate=(60,) * 8, deadline_s=np.full(8, 0.01))
    assert_same(one.reset(seed=1), listed.reset(seed=1))
    for _ in range(40):
        assert_same(one.step(np.full(88, 0.01)), listed.step(np.full(88, 0.01)))


def test_every_agent_and_wrapper_takes_each_users_own_values():
    arguments = {"n_users": 3, "traffic_mbps": [20, 10, 4], "frame_rate": [120, 60, 30], "max_episode_steps": 100}
    arguments["deadline_s"] = [0.005, 0.01, 0.03]
    rules = ["max-rate", "pf", "m-lwdf", "max-weight", "edf", "srpt", "index", "genie"]
    assert (rsma_agents.evaluate(XR, rules, 1, arguments, n_jobs=1)["frame_loss"] < 0.2).all()
    twin = gym.make("RSMA-XR-RL-v0", **arguments)
    twin.reset(seed=0)
    lost = [twin.step(np.zeros(twin.action_space.shape))[4]["frames_lost"].sum() for _ in range(100)]
    assert sum(lost) < 0.2 * 21


@pytest.mark.parametrize("slot_s", [0.00025, 0.001, 0.002])
def test_the_channel_fades_as_fast_with_any_slot(slot_s):
    problem = rsma_gym.problem(gym.make(XR, slot_s=slot_s, csi_delay=round(0.004 / slot_s)))
    assert problem.delay_correlation == pytest.approx(0.98**4)


def test_each_user_plays_a_trace_in_a_loop_from_a_random_time():
    traces = [{"bits": [10, 20, 30], "gap_s": [0.001, 0.002, 0.004]}, {"bytes": [5, 6], "time_ms": [7, 10]}]
    following = {10: (1, 20), 20: (2, 30), 30: (4, 10), 40: (3, 48), 48: (3, 40)}
    frames = all_frames(0, 30, traffic=traces, n_users=60)
    assert {own[0][1] for own in frames} == following.keys()
    for own in frames:
        np.testing.assert_allclose(
            np.column_stack([np.diff(own, axis=0)[:, 0], np.array(own)[1:, 1]]), [following[b] for _, b in own[:-1]]
        )


@pytest.mark.parametrize("seed", range(20))
def test_the_queues_have_room_for_any_burst(seed):
    rng = np.random.default_rng(seed)
    trace = FrameTrace(np.ones(7), rng.integers(0, 3, 7) * rng.choice([0.001, 0.0037]) + np.eye(7)[0] * 0.002)
    traffic = {"traffic": trace} if seed % 2 else {"frame_rate": rng.uniform(50, 3000)}
    env = gym.make(XR, deadline_s=rng.uniform(0.001, 0.02, 8), **traffic).unwrapped
    env.reset(seed=seed)
    for _ in range(200):
        lost = env.step(np.zeros(88))[4]["frames_lost"]
        assert (lost + env.simulator.queues.counts[0]).max() <= env.simulator.queues.frames.shape[2]


def test_nothing_seen_depends_on_a_later_channel():
    def play(channel):
        env = gym.make(XR, channel=channel, n_users=2)
        return [env.reset(seed=0), *(env.step(np.full(28, 0.02)) for _ in range(20))]

    channel = np.random.default_rng(0).normal(size=(40, 2, 8)).view(complex)
    first, second = play(channel), play(np.concatenate([channel[:11], 1j * channel[11:]]))
    assert_same(tuple(first[:11]), tuple(second[:11]))  # the first slot is the lead-in
    assert (first[11][0]["estimates"] != second[11][0]["estimates"]).all()


def test_a_frame_that_is_drawn_early_is_hidden_until_it_arrives():
    env, twin = (gym.make(XR, n_users=1).unwrapped for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    queues, action = twin.simulator.queues, np.full(18, 0.05)
    while not (queues.counts[0, 0] and queues.frames[0, 0, queues.counts[0, 0] - 1, 0] > twin.simulator.elapsed[0] + 2):
        assert_same(env.step(action), twin.step(action))
    coming = queues.frames[0, 0, queues.counts[0, 0] - 1]
    coming[1] *= 2
    while twin.simulator.elapsed[0] + 1 < coming[0]:
        assert_same(env.step(action), twin.step(action))
    assert env.step(action)[0]["queue_mbit"].sum() < twin.step(action)[0]["queue_mbit"].sum()


def test_goodput_has_the_radio_of_aging():
    ours, theirs = gym.make(GOODPUT), gym.make("RSMA-Aging-v0")
    ours.reset(seed=3)
    theirs.reset(seed=3)
    for _ in range(3):
        seen, expected = (env.step(env.action_space.sample())[0] for env in (ours, theirs))
        assert_same({key: seen[key] for key in expected}, expected)
    assert rsma_gym.problem(ours).horizon == 100 and rsma_gym.problem(gym.make(XR)).horizon == 2000


@pytest.mark.parametrize(("objective", "value"), [("max-min", min), (lambda rates, power: rates.max(-1), max)])
def test_full_queues_are_rewarded_by_the_objective(objective, value):
    env = gym.make(GOODPUT, objective=objective)
    env.reset(seed=0)
    action = rsma_gym.problem(env).action(np.eye(4, 5) * 15, [1e-3, 2e-3, 3e-3, 4e-3], [0] * 4)
    _, reward, _, _, info = env.step(action)
    assert reward == value(info["user_rates"]) == pytest.approx(value(1e-3, 4e-3))


def test_the_results_are_those_of_the_steps():
    env = gym.make(XR, max_episode_steps=600)
    steps = Match(env, rsma_agents.make("srpt", env, 0), 0, details=True).finish()
    row = rsma_agents.evaluate(XR, ["srpt"], 1, {"max_episode_steps": 600}, n_jobs=1).iloc[0]
    due, lost = steps["frames_due"].sum(axis=0), steps["frames_lost"].sum(axis=0)
    delays = np.repeat(np.arange(1, 11), steps["frames_by_delay"].sum(axis=0).astype(int))
    assert row["frame_loss"] == lost.sum() / due.sum() == pytest.approx(1 - row["reward"], abs=0.005)
    assert 0 < row["satisfied"] == (lost / due < 0.01).mean() < 1
    assert row["p99_delay_ms"] == np.percentile(delays, 99, method="inverted_cdf")
    assert row["mean_delay_ms"] == pytest.approx(delays.mean() - 0.5, abs=0.1)
    assert 0 < row["common_share"] < 1 and 0 < row["failures"] < 0.3
    assert "frame_loss" not in rsma_agents.evaluate(GOODPUT, ["random"], 1, {"max_episode_steps": 2}, n_jobs=1)


def test_an_agent_that_delivers_nothing_wins_no_column():
    row = rsma_agents.evaluate(XR, ["random"], 1, {"max_episode_steps": 200, "deadline_s": 0.1}, n_jobs=1).iloc[0]
    assert (row["frame_loss"], row["satisfied"]) == (1, 0)
    assert row[["mean_delay_ms", "p99_delay_ms"]].isna().all()
    silence = {"user_rates": np.zeros((5, 8)), "common_rate": np.zeros(5), "sent": np.zeros(5), "failed": np.zeros(5)}
    env = gym.make(XR)
    shares = [each for each in rsma_gym.family(env).metrics if each.key in ("jain", "common_share", "failures")]
    assert [math.isnan(each.columns(silence, rsma_gym.problem(env))[each.key]) for each in shares] == [True] * 3


def test_frames_are_not_judged_before_their_deadline():
    row = rsma_agents.evaluate(XR, ["edf"], 1, {"max_episode_steps": 9}, n_jobs=1).iloc[0]
    assert row["mean_delay_ms"] > 0 and row[["frame_loss", "satisfied"]].isna().all()


def test_a_satisfied_user_has_more_than_99_percent_on_time():
    steps = {"frames_due": np.array([[100, 101, 0, 5]]), "frames_lost": np.array([[1, 1, 0, 0]])}
    assert metrics.satisfied(steps, rsma_gym.problem(gym.make(XR, n_users=4))) == 2 / 3


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_deadline_that_leaves_most_frames_undecided_is_refused(make):
    make(XR, deadline_s=1).reset(seed=0)
    with pytest.raises(ValueError, match="2,000 of an episode's 2,000 slots"):
        make(XR, deadline_s=2).reset(seed=0)


def test_an_experiment_refuses_that_deadline_before_any_agent_plays():
    with pytest.raises(ValueError, match="60 of an episode's 100 slots") as caught:
        rsma_agents.evaluate(XR, ["random"], 1, {"deadline_s": 0.06, "max_episode_steps": 100}, n_jobs=1)
    assert not hasattr(caught.value, "__notes__")  # which would blame an agent


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"deadline_s": 0.001}, "no frame can meet"),
        ({"deadline_s": [0.01] * 7 + [0.001]}, "no frame can meet"),
        ({"deadline_s": 11}, "at most 10,000 slots"),
        ({"traffic_mbps": [30, 45]}, "one number for each of the 8 users"),
        ({"frame_rate": [60] * 7 + [0]}, r"frame_rate\[7\]=0"),
        ({"jitter_s": 2}, "jitter_s=2"),
        ({"size_deviation": 10.5}, "size_deviation=10.5"),
        ({"traffic": BURSTS, "jitter_s": 0}, "jitter_s=0 has no effect"),
        ({"deadline_s": 0.0005}, "deadline_s=0.0005 is 0.5 slots"),
        ({"traffic": "full", "deadline_s": 0.02}, "deadline_s=0.02 has no effect"),
        ({"traffic": BURSTS, "frame_rate": 90}, "frame_rate=90 has no effect"),
        ({"objective": "max-min"}, "unless traffic='full'"),
        ({"channel": "moving", "slot_correlation": 0.98}, "slot_correlation=0.98 has no effect"),
        ({"split": "test"}, "without recorded traffic"),
        ({"traffic": BURSTS, "split": "test"}, "two or more traces"),
        ({"traffic": BURSTS, "traffic_columns": {"bits": 0, "gap_s": 1}}, "without a file"),
        ({"traffic": 3}, "traffic holds 3"),
        ({"bandwidth_mhz": 0}, "bandwidth_mhz=0"),
        ({"blocklength": 0}, "blocklength=0"),
        ({"error_probability": 0.1}, "unexpected keyword"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(XR, **arguments)


@pytest.mark.parametrize("rates", [[1.0] * 7, [-1.0] * 8, [33.0] * 8, [np.nan] * 8])
def test_rates_that_no_action_holds_are_refused(rates):
    with pytest.raises(ValueError, match="private_rates="):
        rsma_gym.problem(gym.make(XR)).action(np.ones((4, 9)), np.zeros(8), rates)
