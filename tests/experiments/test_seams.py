"""Where features meet: wrapped ids, seats, references that change along a grid, and results that users join."""

import io

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rsma_agents
from rsma_agents import Context, by_episode, load_results, run_sweep, summarize, tabulate
from rsma_agents.core.measures import number_format
from rsma_agents.experiments.results.captions import left_out_note

SHORT = {"max_episode_steps": 5}


def rows_of(results, **options):
    """The Markdown table's rows, each as a dict by heading."""
    lines = [line for line in tabulate(results, "markdown", **options).splitlines() if line.startswith("|")]
    heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(heading, row, strict=True)) for row in rows]


def through_a_file(results):
    return pd.read_csv(io.StringIO(results.to_csv(index=False)))


def seats(viewers):
    """Two episodes, in each of which one seat earns 1 and the other 3."""
    rows = {"agent": "a", "seed": [0, 0, 1, 1], "seat": ["s", "t"] * 2, "reward": [1.0, 3, 3, 1], "viewer": viewers}
    context = Context(env_id="rsma/multi_viewer-v0", family_name="streaming", metrics=["reward"], played=["viewer"])
    return context.attach(pd.DataFrame(rows))


@pytest.mark.parametrize("regret", [True, False])
def test_a_changed_reward_loses_its_name_though_no_reference_plays(dial, no_plots, regret):
    def reshaped():
        return gym.wrappers.ReshapeObservation(gym.wrappers.ClipReward(gym.make("Dial-v0"), 0, 0.1), (1, 1))

    gym.register("Mine-v0", reshaped)
    run_sweep({"env": "Mine-v0", "agents": ["steady"], "seeds": 2, "regret": regret}, "out", n_jobs=1)
    for path in ("out", "out/runs.sqlite"):
        results = load_results(path)
        assert rows_of(results)[0]["wrapped reward"].startswith("0.1")
        assert Context.of(results).no_regret == "a wrapper changes the reward" and "reward_changed" not in results


def test_asking_for_a_regret_that_turns_out_not_to_apply_keeps_the_table(dial, cli):
    gym.register("Mine-v0", lambda: gym.wrappers.ClipReward(gym.make("Dial-v0"), 0, 0.1))
    status, printed, _ = cli("compare Mine-v0 --seeds 2 --jobs 1 --metric regret")
    assert status == 0 and "There is no regret" in printed


def test_a_breakdown_that_parts_the_seats_has_no_worst_seat():
    assert "worst_seat" not in summarize(seats(["x", "y", "x", "y"]), by="viewer")
    assert summarize(seats(["x", "x", "y", "y"]), by="viewer")["worst_seat", "mean"].tolist() == [1, 1]


def test_seats_read_from_a_file_are_summarised_alike_though_their_viewers_look_like_numbers():
    results = rsma_agents.evaluate("rsma/multi_viewer-v0", "reactive", 2, SHORT, n_jobs=1)
    named = through_a_file(results)
    named.insert(named.columns.get_loc("length"), "viewer", range(len(named)))
    pd.testing.assert_frame_equal(summarize(named), summarize(results))
    assert by_episode(named)["worst_seat"].tolist() == pytest.approx(by_episode(results)["worst_seat"])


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


def test_a_table_without_budgets_says_that_it_cannot_mark_overspenders():
    results = pd.DataFrame({"agent": ["a", "b"], "seed": 0, "reward": [1.0, 2.0], "power": [20.0, 30.0]})
    assert "name no budget" in tabulate(results) and "name no budget" not in tabulate(results.assign(budget=20))


def test_a_reference_does_not_compete_under_another_label():
    agents = {"a": "random", "b": "prior", "upper bound": "genie", "class": rsma_agents.Genie, "genie": "genie"}
    results = rsma_agents.evaluate("RSMA-Small-v0", agents, 2, SHORT | {"power_budget": 40})
    assert Context.of(results).informed == ["upper bound", "class"]
    assert [row["agent"] for row in rows_of(results) if "**" in row["sum-rate (bit/s/Hz)"]] in (["a"], ["b"])


def test_joined_runs_make_a_table_and_figures_that_claim_no_settings(tmp_path):
    parts = [
        rsma_agents.evaluate("RSMA-Small-v0", {f"{budget} W": "random"}, 3, SHORT | {"power_budget": budget}, n_jobs=1)
        for budget in (19, 40)
    ]
    for joined in (pd.concat(parts), through_a_file(pd.concat(parts))):
        assert tabulate(joined).startswith("Unknown settings") and rows_of(joined)[0]["reward"].endswith("!")
        Context.of(joined, "precoding").attach(joined)
        low, high = rows_of(joined)
        assert low["power (W)"].endswith("!") and not high["power (W)"].endswith("!")
        assert float(low["reward"].split()[0]) == pytest.approx(parts[0]["reward"].mean(), abs=0.01)
    rsma_agents.save_figures(joined, None, tmp_path)
    assert (tmp_path / "power.pdf").is_file()


def test_decision_times_are_not_shown_for_only_some_of_the_agents(dial):
    joined = pd.concat(rsma_agents.evaluate("Dial-v0", name, 2, n_jobs=1) for name in ("steady", "steady,level=0"))
    with pytest.raises(ValueError, match="no decision times of steady,level=0"):
        tabulate(joined, timing=True)


def test_a_mean_without_an_interval_keeps_its_digits_beside_a_wide_one():
    assert number_format([0.712, 0.345], [np.nan, 3.0]) == ".3f"


def test_a_note_names_an_agent_once():
    assert left_out_note("noma", "NOMA is for two users") == "Left out noma: it is for two users."
    assert left_out_note("rs", "rs-wmmse does better.") == "Left out rs: rs-wmmse does better."


def test_a_sweep_read_from_its_file_does_not_take_arguments_for_metrics(dial, no_plots):
    agents = [{"name": "steady", "level": [0.1, 0.2]}]
    run_sweep({"env": "Dial-v0", "agents": agents, "seeds": 2, "grid": {"gain": [1, 2]}}, "out", n_jobs=1)
    read, loaded = summarize(pd.read_csv("out/results.csv")), summarize(load_results("out"))
    assert read.index.equals(loaded.index) and read.columns.equals(loaded.columns)
