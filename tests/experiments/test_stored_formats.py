"""What an earlier release stored must open whole. These samples are frozen: add to them, never edit them."""

import io
import sqlite3
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

import rsma_gym
from rsma_agents.experiments.sweeps.store import RunStore
from rsma_gym.wrappers import for_rl

STORE_1 = """
CREATE TABLE settings (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE runs (
    key TEXT NOT NULL, seed INTEGER NOT NULL, metrics TEXT NOT NULL, curves BLOB, PRIMARY KEY (key, seed)
);
INSERT INTO settings VALUES ('k', '{"format_version": 1}');
INSERT INTO runs VALUES ('k', 7, '{"reward": 3.5, "power": 19.0}', NULL);
PRAGMA user_version = 1;
"""


def test_a_run_store_of_format_1(tmp_path):
    curves = io.BytesIO()
    np.savez(curves, reward=[3.0, 4.0])
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as db, db:
        db.executescript(STORE_1).execute("UPDATE runs SET curves = ?", [curves.getvalue()])
    with closing(RunStore(tmp_path)) as store:
        (episode,) = store.episodes("k", "pbr", range(9), with_curves=True)
    assert (episode.seed, episode.metrics) == (7, {"reward": 3.5, "power": 19.0})
    assert episode.curves["reward"].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("env_id", "codebook"),
    [
        ("RSMA-PBR-v0", [0.4238514, 0.6634326, -1.0513386]),
        ("RSMA-Clustered-v0", [0.0695187, -0.5962233, 0.0075366]),
        ("RSMA-Small-v0", [-0.8049375, -0.4312422, 0.7843583]),
    ],
)
def test_saved_models_still_find_their_codebook(env_id, codebook):
    assert rsma_gym.problem(gym.make(env_id)).signature()["codebook"] == pytest.approx(codebook, abs=1e-6)


def test_a_model_recipe_of_format_1():
    assert for_rl(gym.make("VR-Tiles-v0")).observation_space.recipe == {
        "format": 1,
        "signatures": [{"size (window, rows, columns, link states)": [5, 4, 6, 2]}],
        "wrappers": [["priorities", {}]],
    }
