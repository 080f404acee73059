"""Each agent's rule against brute force or a closed form, and the RL wrappers."""

import itertools

import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_agents.ladder.belief import GUESSES, ViewBelief
from rsma_agents.ladder.forecast import LinkForecast
from rsma_agents.ladder.lookahead import LookAhead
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


@pytest.mark.parametrize("view", ["predicted", "crowd"])
def test_knapsack_spends_the_rate_rule_on_its_view(make, view):
    for obs, action, utility in decisions(make(n_segments=10), f"knapsack,view={view},{RULE}"):
        np.testing.assert_array_equal(action, knapsack(obs[view], obs["sizes_mbit"], utility, allowed_mbit(obs)))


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


def test_bola360_takes_each_tiles_best_score_per_bit(make):
    levels = set()
    for obs, action, utility in decisions(make(n_segments=12), "bola360,v=80,gamma=0.02"):
        for weight, sizes, level in zip(obs["crowd"].ravel(), obs["sizes_mbit"].reshape(64, 6), action, strict=True):
            scores = (80 * (weight * utility + 0.02) - obs["buffer_s"][0]) / sizes
            assert level == (scores.argmax() if scores.max() > 0 else 0)
        levels.update(action)
    assert len(levels) == 6


@pytest.mark.parametrize("remaining", [1, 2, 9])
def test_looking_ahead_equals_a_search_of_every_plan(make, remaining):
    """The times are multiples of the planner's buffer step, 0.25 s, so that it interpolates nothing."""
    problem = rsma_gym.problem(make(n_rows=1, n_columns=2, rtt_s=0.25, stall_penalty=0.6))
    rng, offers, picks = np.random.default_rng(0), np.array([[0, 0], [1, 0], [1, 1], [2, 1], [2, 2]]), set()
    planner, last = LookAhead(problem, 1, buffer_value=0.15, lead_cost=0.03, noise=0.05), 0.0

    def value(offer, stage, buffer_s, before):
        quality = utility[offers[offer]] @ weights
        variation = abs(utility[offers[offer]] - quality) @ weights + np.hypot(quality - before, 0.05)
        outcomes = []
        for rate in rates[stage]:
            left_s = buffer_s - 0.25 - sizes[[0, 1], offers[offer]].sum() / rate
            after_s = min(max(left_s, 0) + 1, 3)
            later = 0.15 * after_s * (remaining > 3)
            if stage + 1 < min(remaining, 3):
                later = max(value(each, stage + 1, after_s, quality) for each in range(5)) - 0.03 * after_s
            outcomes.append(later + 0.6 * min(left_s, 0))
        return quality - 0.5 * variation + np.mean(outcomes)

    for _ in range(25):
        sizes, utility = rng.integers(1, 3, (2, 3)).cumsum(axis=1), np.array([0, rng.uniform(0.4, 0.8), 1])
        weights, rates, buffer_s = rng.dirichlet([2, 2]), rng.choice([2.0, 4.0], (3, 2)), rng.integers(13) / 4
        obs = {"sizes_mbit": sizes, "buffer_s": [buffer_s], "remaining": [remaining], "throughput_mbps": [1]}
        lane = [np.array([each]) for each in (offers, weights, utility, rates)]
        (chosen,) = planner.choose({key: np.array([each]) for key, each in obs.items()}, *lane)
        best = max(range(5), key=lambda offer: value(offer, 0, buffer_s, last))
        np.testing.assert_array_equal(chosen, offers[best])
        last = utility[chosen] @ weights
        picks.add(best)
    assert len(picks) > 2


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


@pytest.mark.parametrize("follows_the_crowd", [True, False])
def test_blend_learns_whether_to_trust_the_crowd(make, film, follows_the_crowd):
    time_s = np.arange(0, 61, 0.2)
    yaws = np.random.default_rng(0).uniform(-3, 3, 61)[(time_s + 1e-6).astype(int)]
    jumping, still = (Viewing(time_s, yaw, 0 * time_s) for yaw in (yaws, 0 * yaws))
    viewings = [jumping if follows_the_crowd else still, jumping]
    env = make(videos=film(viewings=viewings, n_segments=60), link_traces=LinkTrace([1], [60]))
    agent = rsma_agents.make("blend", env, 0)
    rsma_agents.run(env, agent, 0, {"viewing": 0})
    crowd_share = agent.belief.shares[0, 3, ["crowd" in name for name in GUESSES]].sum()
    assert crowd_share == pytest.approx(float(follows_the_crowd), abs=0.2)  # from a third


def test_blend_expects_a_viewer_back_where_it_has_mostly_looked(make):
    belief, (first, usual, now) = ViewBelief(rsma_gym.problem(make()), 1), np.eye(64)[[24, 26, 30]]

    def seeing(weights):
        return dict.fromkeys(["weights", "predicted", "crowd"], weights.reshape(1, 8, 8)) | {
            "buffer_s": np.ones((1, 1))
        }

    belief.start(np.arange(1), seeing(first))
    for weights in [usual] * 30 + [now]:
        belief.expect(seeing(usual))
        belief.learn(seeing(weights))
    (expected,) = belief.expect(seeing(now))
    assert expected @ now > expected @ usual > 10 * expected @ first


def test_blend_follows_the_penalties(make):
    def totals(**arguments):
        envs = make(8, n_segments=60, **arguments)
        return {key: np.mean(each) for key, each in rsma_agents.run(envs, rsma_agents.make("blend", envs), 0).items()}

    assert totals(stall_penalty=0.2)["stall_s"] > 2 * totals(stall_penalty=5)["stall_s"]
    uneven, even = (totals(variation_penalty=penalty) for penalty in (0, 2))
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
    from rsma_agents.sb3.training import build

    # The untrained policy asks for what the link carries, but with free stalls it pays to ask for more.
    arguments = {"stall_penalty": 0, "link_scale": 0.5, "n_segments": 30}
    model, callbacks = build("VR-Ladder-v0", "ppo", arguments, 0)

    def reward():
        agents = {"ppo": rsma_agents.from_sb3(model)}
        return rsma_agents.evaluate("VR-Ladder-v0", agents, 8, arguments, n_jobs=1)["reward"].mean()

    before = reward()
    model.learn(10_000, callback=callbacks)
    assert reward() > before + 0.05
