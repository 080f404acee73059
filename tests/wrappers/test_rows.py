"""Rows of features, and the two ways to learn on them: the `weights` wrapper and `RowPolicy`."""

from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, MultiDiscrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import rsma_agents
import rsma_gym
from rsma_gym.streaming import rows as tile_rows
from rsma_gym.video.sphere import arc
from rsma_gym.wrappers import for_rl, wrap
from rsma_gym.wrappers.rows import Weights

SMALL, TILES = "RSMA-Small-v0", "VR-Tiles-v0"
OTHER_SCENARIO = {
    SMALL: {"n_precoders": 50, "n_sensed": 4, "scenario_seed": 1},
    TILES: {"n_columns": 8, "n_rows": 3, "max_window": 2, "link_transition": [[1]], "snr_db": 12, "snr_sd_db": 3},
}
QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 2, "learning_rate": 0.01, "seed": 0}


class TwoOutputs(rsma_gym.Transform):
    """Random rows (n_rows, 3). The reward is best where a row's outputs are its first column and minus its second."""

    def __init__(self, problem, spaces, n_lanes, n_rows=4):
        super().__init__(problem, spaces, n_lanes)
        self.observation_space = Dict(rows=Box(-1, 1, (n_rows, 3)), summary=Box(-1, 1, (1,)))
        self.action_space = Box(-1, 1, (n_rows, 2))
        self.rng = np.random.default_rng(0)

    def observation(self, obs, info):
        self.rows = self.rng.uniform(-0.5, 0.5, (self.n_lanes, *self.observation_space["rows"].shape))
        return {"rows": self.rows.astype(np.float32), "summary": np.zeros((self.n_lanes, 1), np.float32)}

    def action(self, actions):
        self.outputs = actions
        return np.zeros((self.n_lanes, 1))

    def reward(self, reward, info):
        return -np.square(self.outputs - self.rows[..., :2] * [1, -1]).sum(axis=(1, 2))


@pytest.fixture
def toy(register):
    """The id of a family whose rows have two outputs."""
    env_id = register()
    changes = {"wrappers": {"rows": TwoOutputs}, "rl_actions": {"rows": ("rows",)}, "fixed_weights": {1: 2.0}}
    rsma_gym.register_family(replace(rsma_gym.FAMILIES["power-control"], **changes))
    return env_id


@pytest.fixture
def sb3():
    return pytest.importorskip("stable_baselines3")


@pytest.mark.parametrize("env_id", [SMALL, TILES])
@pytest.mark.parametrize("action", ["rows", "weights"])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_two_shells_agree(env_id, action, mode):
    native = for_rl(gym.make_vec(env_id, 3, max_episode_steps=3, autoreset_mode=mode), action)
    sync = SyncVectorEnv([lambda: for_rl(gym.make(env_id, max_episode_steps=3), action)] * 3, autoreset_mode=mode)
    for env in (native, sync):
        env.reset(seed=1)
    native.action_space.seed(0)
    for _ in range(12):
        actions = native.action_space.sample().round()  # rounding makes ties
        ours, theirs = native.step(actions), sync.step(actions)
        np.testing.assert_equal(ours[:4], theirs[:4])
        assert ours[0] in native.observation_space


def test_a_tiles_row_holds_what_the_env_shows_of_it():
    bare = gym.make("VR-Delayed-v0")
    env, grid = wrap(bare, "rows"), rsma_gym.problem(bare).grid
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(9):
        shown = env.step(env.action_space.sample())[0]
    obs = {key: part[0] for key, part in bare.unwrapped.simulator.observation.items()}
    columns, weights = shown["rows"].T.reshape(-1, 6, 4, 6), grid.weights(obs["predicted"])
    padded = np.pad(weights, [(0, 0), (1, 1), (0, 0)], "edge")
    neighbours = (np.roll(weights, 1, 2) + np.roll(weights, -1, 2) + padded[:, 2:] + padded[:, :-2]) / 4
    angles = [[[arc(*pose, *centre) for centre in row] for row in grid.centres] for pose in obs["predicted"].tolist()]
    expected = [
        *(np.log(0.05 + 24 * each) / np.log(20) for each in (weights, neighbours, obs["weights"])),
        np.cos(angles),
        np.log(np.arange(1, 7))[:, None, None] - 1,
        abs(np.sin(grid.centres[..., 1])),
        1 - obs["received"],
    ]
    np.testing.assert_allclose(columns, np.broadcast_arrays(*expected), atol=1e-5)
    assert 0 < obs["received"].mean() < 1
    missing = (weights * (1 - obs["received"])).sum(axis=(1, 2))
    assert shown["summary"][tile_rows.MISSING_NOW :] == pytest.approx(missing[:2])


def test_the_tiles_summary_counts_the_frames_that_the_link_carries():
    link = {"link_transition": [[0, 1], [1, 0]], "snr_db": 10 * np.log10([15, 3]), "snr_sd_db": [0, 0]}
    summary = wrap(gym.make(TILES, **link), "rows").reset(seed=0)[0]["summary"]
    frames = [500 * bits / 150 / 24 for bits in (2, 4)]
    assert sorted(np.expm1(summary[: tile_rows.TURN])) == pytest.approx(frames, rel=1e-3)


def test_the_band_goes_to_the_row_with_the_priority():
    env = wrap(gym.make(TILES, link_transition=[[1]], snr_db=-6, snr_sd_db=0), "rows")  # one tile fits
    env.reset(seed=0)
    rows = env.step(np.where(np.arange(144) == 77, 1.0, -1.0))[0]["rows"]
    assert np.flatnonzero(rows[:, tile_rows.MISSING] == 0).tolist() == [77 - 24]


def test_weights_sense_the_best_of_a_linear_score_less_the_debt():
    env, plain = for_rl(gym.make(SMALL, power_budget=19), "weights"), gym.make(SMALL, power_budget=19)
    plain = wrap(wrap(plain, "statistics", curiosity=0), "price")
    env.reset(seed=0)
    obs = plain.reset(seed=0)[0]
    for weights in np.random.default_rng(0).uniform(-1, 1, (20, 7)):
        best = np.argsort(2 * obs["rows"][:, 7] - obs["rows"][:, :7] @ weights)[:2]
        (summary, reward, *_, info), (obs, expected, *_) = env.step(weights), plain.step(best)
        assert {*info["sensed"]} == {*best} and reward == expected and (summary == obs["summary"]).all()
    assert obs["rows"][:, 7].any()
    with pytest.raises(ValueError, match="nan"):
        env.step(weights * np.nan)


def weights_over(rows, n_picks):
    """The `weights` wrapper of one lane that has been shown these rows, and has no fixed weight."""
    spaces = Dict(rows=Box(-9, 9, rows.shape), summary=Box(-1, 1, (1,))), MultiDiscrete([len(rows)] * n_picks)
    weights = Weights(rsma_gym.problem(gym.make(TILES)), spaces, 1)
    weights.reset(np.arange(1), [0])
    weights.observation({"rows": rows[None], "summary": np.zeros((1, 1))}, {})
    return weights


@pytest.mark.parametrize(("n_rows", "n_picks"), [(1, 1), (7, 3), (7, 7), (100, 6)])
def test_weights_pick_the_rows_that_a_sort_would(n_rows, n_picks):
    rng = np.random.default_rng(n_rows)
    rows = rng.integers(-3, 4, (n_rows, 2))  # few values, so that many rows tie
    weights = weights_over(rows, n_picks)
    for chosen in rng.integers(-2, 3, (30, 2)) / 2:
        (picks,), scores = weights.action(chosen[None]), rows @ chosen
        assert len(set(picks)) == n_picks
        assert scores[picks].tolist() == sorted(scores, reverse=True)[:n_picks]


def test_weights_give_every_tied_row_a_chance():
    weights = weights_over(np.arange(20).reshape(10, 2) % 4, 2)
    assert {pick for _ in range(50) for pick in weights.action(np.ones((1, 2)))[0]} == {1, 3, 5, 7, 9}


def test_weights_refuse_rows_that_do_not_fit_their_space():
    with pytest.raises(ValueError, match=r"rows of shape \(1, 3, 2\); give \(1, 4, 2\)"):
        weights_over(np.zeros((4, 2)), 1).observation({"rows": np.zeros((1, 3, 2))}, {})


def test_each_output_has_weights_of_its_own(toy):
    inner = for_rl(gym.make(toy))
    env = wrap(inner, "weights")
    env.reset(seed=0)
    rows = inner.chain.transforms[0].rows[0]
    env.step(np.array([0.1, 0.2, -0.3, 0.4]))
    expected = np.tanh(rows @ [[0.1, -0.3], [2, 2], [0.2, 0.4]])
    np.testing.assert_allclose(inner.chain.transforms[0].outputs[0], expected, atol=1e-6)


def test_weights_need_rows(toy):
    with pytest.raises(ValueError, match="action='rows'"):
        wrap(gym.make(TILES), "weights")
    rsma_gym.register_family(replace(rsma_gym.FAMILIES["power-control"], fixed_weights={3: 1.0}))
    with pytest.raises(ValueError, match="columns from 0 to 2"):
        wrap(for_rl(gym.make(toy)), "weights")


@pytest.mark.parametrize("env_id", [SMALL, TILES])
@pytest.mark.parametrize("action", ["rows", "weights"])
def test_a_saved_model_plays_another_codebook_or_grid(sb3, env_id, action, tmp_path):
    from rsma_gym.sb3 import RowPolicy, make_vec_env

    policy, other = RowPolicy if action == "rows" else "MlpPolicy", OTHER_SCENARIO[env_id] | {"max_episode_steps": 9}
    sb3.PPO(policy, make_vec_env(env_id, 2, action=action), **QUICK).learn(64).save(tmp_path / "model")
    env, bare = for_rl(gym.make(env_id, **other), action), gym.make(env_id, **other)
    there = sb3.PPO(policy, env, **QUICK)
    there.set_parameters(tmp_path / "model")
    obs, expected = env.reset(seed=3)[0], []
    for _ in range(9):
        obs, *_, info = env.step(there.predict(obs, deterministic=True)[0])
        expected.append(info["true_reward"])
    agent = rsma_agents.from_sb3(tmp_path / "model")(bare, 3)
    assert rsma_agents.run(bare, agent, 3)["reward"].tolist() == pytest.approx(expected)


def test_the_row_policy_learns_two_outputs_for_any_number_of_rows(sb3, toy):
    from rsma_gym.sb3 import RowPolicy, make_vec_env

    model = sb3.PPO(RowPolicy, make_vec_env(toy, 16), gamma=0, **QUICK | {"batch_size": 64}).learn(6000)
    env = wrap(gym.make(toy), "rows", n_rows=50)
    model.policy.use_spaces(env.observation_space, env.action_space)
    obs = env.reset()[0]
    errors = model.predict(obs, deterministic=True)[0] - obs["rows"][:, :2] * [1, -1]
    assert errors.std() < 0.1  # 0.29 untrained


def test_a_rows_output_depends_on_the_mean_of_the_others_and_not_on_their_order(sb3, toy):
    from rsma_gym.sb3 import RowPolicy, make_vec_env

    model = sb3.PPO(RowPolicy, make_vec_env(toy, 2), **QUICK).learn(64)
    obs = for_rl(gym.make(toy)).reset()[0]

    def first_output(rows):
        return model.predict(obs | {"rows": rows}, deterministic=True)[0][0]

    rows = obs["rows"]
    assert first_output(rows[[0, 3, 1, 2]]) == pytest.approx(first_output(rows), abs=1e-6)
    assert first_output(rows[[0, 0, 0, 0]]) != pytest.approx(first_output(rows), abs=1e-4)


def test_a_model_of_the_first_release_learns_on_and_is_saved_again(sb3, tmp_path):
    from rsma_gym.sb3 import make_vec_env

    path = Path(__file__).parents[1] / "stored" / "format-2" / "models" / "rows.zip"
    model = sb3.PPO.load(path, make_vec_env(SMALL, 2, action="rows"))
    before = model.policy.parameters_to_vector()
    model.learn(1).save(tmp_path / "again")
    after = sb3.PPO.load(tmp_path / "again").policy.parameters_to_vector()
    assert after.shape == before.shape and (after != before).any()
