"""A sweep gives the same table from its folder, its store and its CSV file."""

import numpy as np
import pandas as pd
import pytest

from markdown_rows import rows_of
from rsma_agents import load_results, run_sweep, tabulate

SHORT = {"max_episode_steps": 5}


def test_a_sweep_names_each_rows_reference_and_where_an_agent_cannot_play(no_plots, tmp_path):
    sweep = {"env": "RSMA-Small-v0", "seeds": 2, "fixed": SHORT, "grid": {"channel": ["clustered", "moving"]}}
    with pytest.raises(ValueError, match="at channel=moving"):
        run_sweep(sweep | {"agents": ["oracle"]}, tmp_path, n_jobs=1)
    run_sweep(sweep | {"agents": ["random"]}, tmp_path, n_jobs=1)
    for results in (tmp_path, tmp_path / "results.csv", pd.read_csv(tmp_path / "results.csv")):
        named = [(row["channel"], row["reference"]) for row in rows_of(results)]
        assert named == [("clustered", "oracle"), ("moving", "genie")]
    with pytest.raises(FileNotFoundError, match="give the --out folder"):
        load_results(tmp_path / "timings.csv")


def test_a_swept_channel_keeps_its_column_beside_the_recording(no_plots, tmp_path):
    files = [str(tmp_path / name) for name in ("a.npy", "b.npy")]
    for seed, file in enumerate(files):
        np.save(file, np.random.default_rng(seed).normal(size=(40, 2, 8)) + 0j)
    sweep = {"env": "RSMA-Beamforming-v0", "agents": ["mrt"], "seeds": 2, "regret": False, "grid": {"channel": files}}
    run_sweep(sweep | {"fixed": SHORT | {"channel_axes": "slot,user,antenna"}}, tmp_path / "out", n_jobs=1)
    table = pd.read_csv(tmp_path / "out/results.csv")
    for results in (table, load_results(tmp_path / "out"), load_results(tmp_path / "out/runs.sqlite")):
        assert results["channel"].unique().tolist() == files and results["recorded_channel"].nunique() == 2
        assert "same recorded channel, and intervals cover that alone" in tabulate(results)
