"""Each agent's rule against brute force or a closed form, and the RL wrappers."""

import itertools

import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_agents.ladder.belief import ViewBelief
from rsma_agents.ladder.forecast import LinkForecast
from rsma_agents.ladder.lookahead import _HOLD_SPREAD, _OUTAGE_RISK, _RATE_DOUBT, LookAhead
from rsma_agents.ladder.pyramids import Pyramids
from rsma_gym.ladder import LinkTrace, Viewing, knapsack
from rsma_gym.wrappers import for_rl

STEADY = LinkTrace([1], [12])


def decisions(env, name, seed=0):
    """Plays an episode, and yields each observation with the agent's action and the utilities."""
    agent = rsma_agents.make(name, env, seed)
    obs, first = env.reset(seed=seed)
    agent.reset(obs, first)
    while obs["remaining"][0]:
        action = agent.act(obs)
        yield obs, action, first["utility"]
        obs, *outcome = env.step(action)
        agent.learn(obs, *outcome)


def megabits(obs, levels):
    return obs["sizes_mbit"].reshape(64, -1)[np.arange(64), levels].sum()


def rate_mbps(obs, window):
    recent = [each for each in obs["throughput_mbps"][-window:] if each]
    return len(recent) / sum(1 / each for each in recent) if recent else 0


def test_the_knapsack_keeps_its_budget_and_is_within_one_upgrade_of_the_best():
    rng, utility, gaps = np.random.default_rng(0), np.array([0, 0.55, 0.8, 1]), []
    choices = np.array(list(itertools.product(range(4), repeat=6)))
    for _ in range(100):
        weights, sizes = rng.dirichlet(np.ones(6)), rng.lognormal(0, 0.3, (6, 4)) * [1, 3, 5, 8]
        budget = rng.uniform(sizes[:, 0].sum(), sizes[:, -1].sum())
        levels = knapsack(weights.reshape(2, 3), sizes.reshape(2, 3, 4), utility, budget)
        assert sizes[np.arange(6), levels].sum() <= budget
        best = (utility[choices] @ weights)[sizes[np.arange(6), choices].sum(axis=1) <= budget].max()
        gaps.append(best - utility[levels] @ weights)
        assert gaps[-1] <= weights.max()
    assert np.median(gaps) < 1e-9 and np.mean(gaps) < 0.01


def test_the_knapsack_at_its_edges():
    weights, sizes, utility = [[0.5, 0.5, 0]], [[[2, 3], [2, 1], [2, 3]]], [0, 1]
    assert knapsack(weights, sizes, utility, 0).tolist() == [0, 1, 0]
    assert knapsack([weights] * 2, [sizes] * 2, utility, [6, 99]).tolist() == [[1, 1, 0]] * 2
    with pytest.raises(ValueError, match="expected"):
        knapsack([0.5, 0.5, 0], sizes, utility, 1)


RULE = "safety=0.6,buffer_gain=0.2,window=3"


def allowed_mbit(obs):
    return rate_mbps(obs, 3) * (0.6 + 0.2 * obs["buffer_s"][0])


def test_uniform_takes_the_highest_level_that_the_rate_rule_allows(make):
    levels = set()
    for obs, action, _ in decisions(make(n_segments=40), f"uniform,{RULE}"):
        fitting = [level for level in range(6) if megabits(obs, level) <= allowed_mbit(obs)]
        assert set(action) == {max(fitting, default=0)}
        levels.add(action[0])
    assert len(levels) > 2


@pytest.mark.parametrize(("view", "share"), [("predicted", 0), ("crowd", 1), (0.25, 0.25)])
def test_knapsack_spends_the_rate_rule_on_its_view(make, view, share):
    for obs, action, utility in decisions(make(n_segments=10), f"knapsack,view={view},{RULE}"):
        weights = share * obs["crowd"] + (1 - share) * obs["predicted"]
        np.testing.assert_array_equal(action, knapsack(weights, obs["sizes_mbit"], utility, allowed_mbit(obs)))


@pytest.mark.parametrize("name", ["pyramid", "knapsack", "bola360", "mpc", "blend"])
def test_an_agent_that_aims_at_a_view_needs_both_a_good_predictor_and_the_crowd(make, name):
    def reward(**arguments):
        envs = make(8, n_segments=40, **arguments)
        return rsma_agents.run(envs, rsma_agents.make(name, envs), 0)["reward"].mean()

    def backward(known, ahead, about):
        return np.tile(known[-1] + [np.pi, 0], (len(ahead), 1))

    assert reward() > reward(predictor=backward) + 0.02 and reward() > reward(crowd=False)


@pytest.mark.parametrize(("view", "peak"), [("predicted", (2, 7)), ("crowd", (4, 3))])
def test_a_pyramid_falls_in_rings_from_its_view_and_keeps_the_rate_rule(make, film, view, peak):
    env = make(link_traces=STEADY)
    centres = rsma_gym.problem(env).grid.centres
    viewings = [Viewing([0, 20], [yaw] * 2, [pitch] * 2) for yaw, pitch in (centres[2, 7], centres[4, 3])]
    env = make(videos=film(viewings=viewings), link_traces=STEADY)
    rows, columns = np.divmod(np.arange(64), 8)
    rings = np.hypot(rows - peak[0], (columns - peak[1] + 4) % 8 - 4)
    for obs, action, _ in list(decisions(env, f"pyramid,view={view},radius_deg=0,step_deg=45,{RULE}"))[1:]:
        assert 0.7 * allowed_mbit(obs) < megabits(obs, action) <= allowed_mbit(obs)
        assert action[rings == 0] == 3 and action[rings.argmax()] == 0
        assert (action[:, None] >= action)[rings[:, None] < rings - 0.5].all()


def test_a_pyramid_is_flat_within_its_radius(make):
    peak = np.zeros((1, 8, 8))
    peak[0, 3, 4] = 1
    levels = Pyramids(rsma_gym.problem(make()), radius_deg=90, step_deg=45).around(peak.reshape(1, 64))[0]
    equator = {tuple(row) for row in levels.reshape(-1, 8, 8)[:, 3].tolist()}
    assert {(0,) * 8, (1, 2, 3, 3, 3, 3, 3, 2), (5,) * 8} <= equator


def test_bola360_takes_the_layout_with_the_best_ratio(make):
    layouts, chosen = np.array(list(itertools.product(range(6), repeat=4))), set()
    for obs, action, utility in decisions(
        make(n_rows=1, n_columns=4, n_segments=40), "bola360,view=0.3,v=1.2,gamma=0.5"
    ):
        weights = (0.3 * obs["crowd"] + 0.7 * obs["predicted"]).ravel()
        surplus = 1.2 * 3 / 1.5 * (utility[layouts] @ weights + 0.5) - obs["buffer_s"][0]
        ratios = surplus / obs["sizes_mbit"][0, np.arange(4), layouts].sum(axis=1)
        np.testing.assert_array_equal(action, layouts[ratios.argmax()])
        chosen.update(action)
    assert len(chosen) > 4


def test_bola360_takes_the_best_quality_where_its_authors_would_wait(make):
    *_, (obs, action, _) = decisions(make(link_scale=100, n_segments=9), "bola360,view=predicted,v=0.5")
    np.testing.assert_array_equal(action, 5 * (obs["predicted"].ravel() > 0))


@pytest.mark.parametrize("remaining", [1, 2, 9])
def test_looking_ahead_equals_a_search_of_every_plan(make, remaining):
    """The times are multiples of the planner's buffer step, 0.25 s, so that it interpolates nothing."""
    problem = rsma_gym.problem(make(n_rows=1, n_columns=2, rtt_s=0.25, stall_penalty=0.6, switch_penalty=0.8))
    rng, offers, picks = np.random.default_rng(0), np.array([[0, 0], [1, 0], [1, 1], [2, 1], [2, 2]]), set()

    def switching(offer, before):
        return 0.8 * np.linalg.norm([quality[offer] - quality[before], 0.4 * spatial[offer], 0.4 * spatial[before]])

    def outages(download_s, buffer_s):
        return _OUTAGE_RISK * download_s**2 / (download_s + buffer_s)

    def held(offer, before):
        seconds = (
            megabits[[offer, np.argmin(abs(quality - quality[first]) + spatial)], None]
            / usual_mbps
            * np.exp([-_RATE_DOUBT, _RATE_DOUBT])
        )
        late = [np.maximum(seconds * (1 + sign * _HOLD_SPREAD) - 1, 0) for sign in (-1, 1)]
        own, present = np.mean(late, axis=0) + outages(seconds, 3)
        each = quality[offer] - 0.5 * spatial[offer] - 0.6 * max(own - present) - switching(offer, offer)
        return (remaining - 3) * each - switching(offer, before)

    def value(offer, stage, buffer_s, before):
        seconds, outcomes = 0.25 + megabits[offer] / rates[stage], []
        for left_s in buffer_s - seconds:
            after_s, later = min(max(left_s, 0) + 1, 3), 0
            if stage + 1 < min(remaining, 3):
                later = max(value(each, stage + 1, after_s, offer) for each in range(5))
            elif remaining > 3:
                later = 0.15 * after_s + ending[offer]
            outcomes.append(later + 0.6 * min(left_s, 0))
        now = quality[offer] - 0.5 * spatial[offer] - switching(offer, before)
        return now + np.mean(outcomes) - 0.6 * outages(seconds.mean(), buffer_s)

    def choose(**obs):
        obs = {key: np.array([[each]]) for key, each in obs.items()} | {"sizes_mbit": sizes}
        (levels,) = planner.choose(obs, *(np.array([each]) for each in (offers, weights, [utility] * 2, rates)))
        return offers.tolist().index(levels.tolist())

    for _ in range(25):
        sizes, utility = rng.integers(1, 3, (2, 3)).cumsum(axis=1), np.array([0, rng.uniform(0.4, 0.8), 1])
        weights, rates, buffer_s = rng.dirichlet([2, 2]), rng.choice([2.0, 4.0], (3, 2)), rng.integers(13) / 4
        quality, megabits = utility[offers] @ weights, sizes[[0, 1], offers].sum(axis=1)
        spatial = abs(utility[offers] - quality[:, None]) @ weights
        planner = LookAhead(problem, 1, buffer_value=0.15, view_noise=0.4)
        first = choose(buffer_s=0, remaining=remaining + 1, throughput_mbps=0)
        usual_mbps = (np.sqrt(megabits[0] * megabits[-1]) + 3) / 2
        ending = [max(held(offer, before) for offer in range(5)) for before in range(5)]
        best = max(range(5), key=lambda offer: value(offer, 0, buffer_s, first))
        assert choose(buffer_s=buffer_s, remaining=remaining, throughput_mbps=3) == best
        picks.add(best)
    assert len(picks) > 2


@pytest.mark.parametrize(("stall", "variation"), [(1, 4), (1, 7), (3, 5), (7, 1), (100, 1), (0, 7), (1, 20), (1, 1000)])
def test_no_planner_falls_below_the_best_constant_level(make, stall, variation):
    envs, constants = make(30, stall_penalty=stall, variation_penalty=variation), []
    for level in range(6):
        envs.reset(seed=0)
        constants.append(np.mean([envs.step(np.full((30, 64), level))[1] for _ in range(120)]))
    for name in ("mpc", "blend", "clairvoyant"):
        assert rsma_agents.run(envs, rsma_agents.make(name, envs), 0)["reward"].mean() > max(constants) - 1e-4, name


def test_a_cautious_mpc_spends_less_only_after_its_forecast_has_erred(make):
    def spent(trace, caution):
        env = make(link_traces=trace, rtt_s=0, n_segments=30)
        return rsma_agents.run(env, rsma_agents.make("mpc", env, 0, caution=caution), 0)["megabits"].sum()

    assert spent(STEADY, 1) == pytest.approx(spent(STEADY, 0))
    swinging = LinkTrace([2, 2], [6, 18])
    assert spent(swinging, 1) < 0.9 * spent(swinging, 0)


def test_the_link_forecast_leaves_out_the_round_trip_and_widens_when_the_link_slows():
    forecast = LinkForecast(1, rtt_s=0.5, spread=0.4)
    for _ in range(60):
        forecast.learn(np.array([10.0]), np.array([1.0]))
    steady = forecast.outcomes()[0]
    np.testing.assert_allclose(np.median(steady, axis=1), 20)
    forecast.learn(np.array([2.0]), np.array([1.5]))
    slowed = forecast.outcomes()[0]
    assert 2 < np.median(slowed[0]) < np.median(slowed[-1]) < 20
    assert np.ptp(np.log(slowed[0])) > 1.1 * np.ptp(np.log(steady[0]))


def seeing(own, crowd):
    return {key: each.reshape(1, 8, 8) for key, each in (("weights", own), ("predicted", own), ("crowd", crowd))}


def test_blend_trusts_the_part_of_the_crowd_that_is_near_the_prediction(make):
    belief, (own, near, far) = ViewBelief(rsma_gym.problem(make()), 1, 0.4, 0, 0), np.eye(64)[[24, 25, 28]]
    (expected,) = belief.expect(seeing(own, (near + far) / 2))
    assert expected @ own == pytest.approx(0.6) and expected @ near > 10 * expected @ far > 0
    assert expected.sum() == pytest.approx(1)


def test_blend_expects_a_viewer_back_where_it_has_mostly_looked(make):
    belief, (first, usual, now) = ViewBelief(rsma_gym.problem(make()), 1, 0.5, 0.3, 0), np.eye(64)[[24, 26, 30]]
    belief.start(np.arange(1), seeing(first, first))
    for weights in [usual] * 30 + [now]:
        belief.learn(seeing(weights, weights))
    (expected,) = belief.expect(seeing(now, now))
    assert expected @ now > expected @ usual > 10 * expected @ first


def test_blend_follows_the_penalties(make):
    def totals(**arguments):
        envs = make(8, n_segments=60, **arguments)
        return {key: np.mean(each) for key, each in rsma_agents.run(envs, rsma_agents.make("blend", envs), 0).items()}

    assert totals(stall_penalty=0.2)["stall_s"] > 2 * totals(stall_penalty=5)["stall_s"]
    uneven, even = (totals(variation_penalty=penalty, switch_penalty=0.5) for penalty in (0, 2))
    assert uneven["spatial_variation"] > 1.2 * even["spatial_variation"] and uneven["quality"] > even["quality"]


def test_the_agents_rank_as_their_knowledge_does():
    results = rsma_agents.evaluate("VR-Ladder-v0", seeds=12, n_jobs=1)
    reward = results.pivot(index="seed", columns="agent", values="reward")
    regret = results.groupby("agent")["regret"].mean()
    for name in ("uniform", "pyramid", "knapsack", "bola360", "mpc"):
        assert (reward["blend"] > reward[name]).mean() > 0.9 and reward[name].mean() > reward["random"].mean()
        assert 0 < regret["blend"] < 0.75 * regret[name]


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_rows": 1, "n_columns": 1},
        {"max_buffer_s": 1, "stall_penalty": 0},
        {"max_buffer_s": 1000, "link_scale": 1e6, "rtt_s": 0},
        {"link_scale": 1e-6, "segment_s": 0.1, "uniform_info": True},
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_agent_plays_extreme_scenarios(make, arguments):
    env = make(n_segments=6, **arguments)
    for name in rsma_agents.AGENTS["ladder"]:
        assert np.isfinite(rsma_agents.run(env, rsma_agents.make(name, env, 0), 0)["reward"]).all()


def test_agents_use_the_utilities_of_the_video_being_played(make, film):
    plain, steep = film(), film(1)
    steep = type(steep)(steep.sizes_bits * [1, 1, 1, 30], 1, steep.viewings)
    alone, together = make(videos=plain), make(videos=[plain, steep])
    runs = [rsma_agents.run(env, rsma_agents.make("blend", env), 0, {"viewing": 1}) for env in (alone, together)]
    np.testing.assert_array_equal(runs[0]["reward"], runs[1]["reward"])


def test_the_budget_wrapper_hands_its_budget_and_mixture_to_the_knapsack(make):
    wrapped, bare = for_rl(make(n_segments=12), "budget"), make(n_segments=12)
    wrapped.reset(seed=0)
    obs, info = bare.reset(seed=0)
    for size, mix in np.random.default_rng(0).uniform(-1, 1, (12, 2)):
        weights = (1 + mix) / 2 * obs["crowd"] + (1 - mix) / 2 * obs["predicted"]
        obs, reward, *_ = bare.step(knapsack(weights, obs["sizes_mbit"], info["utility"], 3**size * rate_mbps(obs, 5)))
        summary, wrapped_reward, *_ = wrapped.step([size, mix])
        assert wrapped_reward == reward and summary in wrapped.observation_space
        if obs["remaining"][0]:
            assert summary[7] == pytest.approx(np.log2(obs["throughput_mbps"][-1] / megabits(obs, 5)) / 5, abs=1e-5)
        assert summary[11] == pytest.approx(2 * obs["buffer_s"][0] / 3 - 1, abs=1e-6)


def test_the_pair_wrapper_offers_every_inside_level_with_each_outside_one_below_it(make):
    env = for_rl(make(), "pair")
    env.reset(seed=0)
    obs, pairs = env.unwrapped.simulator.observation, []
    for action in range(env.action_space.n):
        inside = obs["predicted"] > 0
        env.step(action)
        pairs.append((*set(obs["last_levels"][inside]), *set(obs["last_levels"][~inside])))
    assert pairs == [(high, low) for high in range(6) for low in range(high + 1)]
    with pytest.raises(ValueError, match="from 0 to 20"):
        env.step(21)


def test_ppo_learns_with_the_shipped_settings():
    pytest.importorskip("stable_baselines3")
    # The untrained policy asks for what the link carries, but with free stalls it pays to ask for more.
    arguments = {"stall_penalty": 0, "link_scale": 0.5, "n_segments": 30}
    results = rsma_agents.evaluate("VR-Ladder-v0", ["ppo,steps=10000,runs=1"], 8, arguments, n_jobs=1)
    assert results["reward"].mean() > results["untrained"].mean() + 0.05
