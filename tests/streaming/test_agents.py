import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
from rsma_gym.streaming import LinkTrace, Viewing, angle_between, tile_weights
from rsma_gym.streaming.family import FAMILY


def play(env, agent, seed=0):
    """Yields each observation and the action taken on it."""
    obs, info = env.reset(seed=seed)
    agent.reset(obs, info)
    truncated = False
    while not truncated:
        action = agent.act(obs)
        yield obs, action
        obs, reward, terminated, truncated, info = env.step(action)
        agent.learn(obs, reward, terminated, truncated, info)


def cells_of(pose):
    """Each tile's row and angle cell."""
    centres = np.radians(np.stack(np.meshgrid(np.arange(-150, 180, 60), [67.5, 22.5, -22.5, -67.5]), axis=-1))
    return np.indices((4, 6))[0], np.minimum(np.degrees(angle_between(centres, pose)) // 36, 4).astype(int)


@pytest.mark.parametrize("name", rsma_agents.AGENTS["streaming"])
@pytest.mark.parametrize(
    "kwargs",
    [
        {},
        {"max_window": 0, "pose_delay": 2},
        {"max_window": 0, "n_columns": 1, "n_rows": 1},
        {"n_columns": 12, "n_rows": 8, "tile_rate_mbps": 30, "fov_deg": (90, 60)},
        {"bandwidth_mhz": 5},
        {"link_traces": LinkTrace(np.ones(40), np.random.default_rng(0).exponential(500, 40).round(-2))},
    ],
)
def test_no_agent_asks_for_more_than_the_band_or_for_what_has_arrived(name, kwargs):
    env = gym.make("VR-Tiles-v0", n_frames=40, **kwargs)
    for obs, action in play(env, rsma_agents.make(name, env, 0)):
        assert action in env.action_space and action.sum() <= 1 and action.sum(dtype=float) <= 1
        assert not (action * obs["received"]).any()


@pytest.mark.parametrize("name", rsma_agents.AGENTS["streaming"])
@pytest.mark.parametrize("delay", [0, 3])
def test_only_the_clairvoyant_uses_a_pose_before_it_is_revealed(name, delay):
    frames, runs = np.arange(40), []
    for jump in (0, 2):
        viewing = Viewing(0.2 * frames, 0.05 * frames + jump * (frames >= 25), 0.1 + 0 * frames)
        env = gym.make("VR-Tiles-v0", head_traces=viewing, pose_delay=delay)
        runs.append(np.array([action for _, action in play(env, rsma_agents.make(name, env, 0))]))
    differing = np.flatnonzero((runs[0] != runs[1]).any(axis=(1, 2, 3)))
    if name == "clairvoyant":
        assert differing[0] < 25
    else:
        assert differing[:1].tolist() == ([] if name == "random" else [25 + delay])


@pytest.mark.parametrize("delay", [0, 3])
def test_cmab_follows_its_rules(delay):
    """A plain transcription keeps the samples and picks the windows beside it."""
    env = gym.make("VR-Tiles-v0", n_frames=150, pose_delay=delay, bandwidth_mhz=350)
    agent, shallowest = rsma_agents.CMAB(env, 0), 0 if delay else 1
    counts, sums = np.zeros((2, 6, 4, 5))
    occurred, pending, window, served = np.zeros((6, 4, 5), bool), {}, 5, 5
    for t, (obs, action) in enumerate(play(env, agent)):
        for depth, cells in pending.pop(t - delay, []):
            np.add.at(counts[depth], cells, 1)
            np.add.at(sums[depth], cells, obs["weights"])
        if t:
            unexplored = np.flatnonzero((occurred & (counts <= (t + 1) ** (1 / 3) * np.log(t + 1))).any(axis=(1, 2)))
            window = unexplored[-1] if len(unexplored) else min(served + 1, 5)
        assert agent.window[0] == window and not action[window + 1 :].any()
        np.testing.assert_array_equal(agent.counts[0], counts[shallowest:])
        np.testing.assert_allclose(agent.means[0], (sums / counts.clip(1))[shallowest:], atol=1e-6)
        for depth in range(shallowest if t else 1, window + 1):
            cells = cells_of(obs["predicted"][depth])
            occurred[depth][cells] = True
            pending.setdefault(t + depth, []).append((depth, cells))
        served = max(np.flatnonzero(action.any(axis=(1, 2))), default=0)


def test_cmab_converges_on_a_stationary_viewer_and_then_exploits():
    pose = np.array([0.4, 0.2])
    env = gym.make("VR-Tiles-v0", head_traces=Viewing(np.array([0.0, 30]), *np.tile(pose, (2, 1)).T))
    agent = rsma_agents.CMAB(env, 0)
    exploring = [agent.exploring[0] for _ in play(env, agent)]
    assert all(exploring[:5]) and np.mean(exploring[50:]) < 0.2
    rows, angles = cells_of(pose)
    for row, angle in set(zip(rows.ravel(), angles.ravel(), strict=True)):
        expected = tile_weights(pose)[(rows == row) & (angles == angle)].mean()
        np.testing.assert_allclose(agent.means[0, :, row, angle], expected, atol=1e-6)


def test_cmabs_regret_against_a_converged_table_falls():
    long = gym.make("VR-Delayed-v0", n_frames=20_000)
    teacher = rsma_agents.CMAB(long, 0, dynamic_window=False)
    rsma_agents.run(long, teacher, 1000)

    class Converged(rsma_agents.CMAB):
        def values(self, obs):
            self.means[:] = teacher.means
            return super().values(obs)

    envs = gym.make_vec("VR-Delayed-v0", 60, n_frames=400)
    converged, learning = (rsma_agents.run(envs, cls(envs, 0), 0)["reward"] for cls in (Converged, rsma_agents.CMAB))
    regret = [(converged - learning)[:length].mean() for length in (25, 100, 400)]
    assert regret[0] > 2 * regret[1] > 4 * regret[2] > 0


def test_theory_cells_and_a_fixed_window():
    env = gym.make("VR-Tiles-v0")
    agent = rsma_agents.make("cmab,cells=theory,dynamic_window=false", env, 0)
    assert {agent.window[0] for _ in play(env, agent)} == {5}
    assert agent.counts.shape == (1, 3, 3, 3)  # ⌈100^(1/6)⌉


def test_calibrated_repairs_a_poor_predictor_and_comes_to_trust_a_perfect_one():
    frames = np.arange(100)
    track = np.column_stack([1.5 * np.sin(frames / 6), 0.3 * np.cos(frames / 4)])

    def perfect(known, ahead, viewing):
        return track[np.minimum(len(known) - 1 + ahead, 99)]

    def regret(predictor):
        kwargs = {"head_traces": Viewing(0.2 * frames, *track.T), "predictor": predictor}
        _, curves = rsma_agents.evaluate("VR-Delayed-v0", ["predicted", "calibrated"], 6, kwargs, curves=True, n_jobs=1)
        return curves.query("slot >= 30").groupby("agent")["regret"].mean()

    held = regret("hold")
    assert held["calibrated"] < held["predicted"] / 2
    assert regret(perfect).max() < 0.003


@pytest.mark.parametrize("env_id", FAMILY.ids)
def test_the_agents_are_in_order(env_id):
    results = rsma_agents.evaluate(env_id, seeds=30, n_jobs=1)
    table = rsma_agents.summarize(results)
    qoe, regret = table["reward", "mean"], table["regret"]
    assert (regret["mean"] >= -regret["ci95"]).all()
    assert qoe["calibrated"] > qoe["cmab"] > qoe["reactive"] > qoe["random"]
    assert table["waste", "mean"]["clairvoyant"] == 0 < table["waste", "mean"]["cmab"]
    if env_id == "VR-Delayed-v0":
        assert qoe["calibrated"] > qoe["predicted"] > qoe["cmab"] > 0.92
    else:
        assert qoe["cmab"] > max(qoe["probdash"], qoe["flare"]) and qoe["calibrated"] >= qoe["predicted"] - 0.002
