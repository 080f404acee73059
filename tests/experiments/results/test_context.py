"""What results say of themselves, also after users have joined them or read them from a file."""

import io

import gymnasium as gym
import pandas as pd
import pytest

import rsma_agents
from markdown_rows import rows_of
from rsma_agents import Context, by_episode, load_results, run_sweep, summarize, tabulate

SHORT = {"max_episode_steps": 5}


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


def test_a_breakdown_that_parts_the_seats_has_no_worst_seat():
    assert "worst_seat" not in summarize(seats(["x", "y", "x", "y"]), by="viewer")
    assert summarize(seats(["x", "x", "y", "y"]), by="viewer")["worst_seat", "mean"].tolist() == [1, 1]


def test_seats_read_from_a_file_are_summarised_alike_though_their_viewers_look_like_numbers():
    results = rsma_agents.evaluate("rsma/multi_viewer-v0", "reactive", 2, SHORT, n_jobs=1)
    named = through_a_file(results)
    named.insert(named.columns.get_loc("length"), "viewer", range(len(named)))
    pd.testing.assert_frame_equal(summarize(named), summarize(results))
    assert by_episode(named)["worst_seat"].tolist() == pytest.approx(by_episode(results)["worst_seat"])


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


def test_a_sweep_read_from_its_file_does_not_take_arguments_for_metrics(dial, no_plots):
    agents = [{"name": "steady", "level": [0.1, 0.2]}]
    run_sweep({"env": "Dial-v0", "agents": agents, "seeds": 2, "grid": {"gain": [1, 2]}}, "out", n_jobs=1)
    read, loaded = summarize(pd.read_csv("out/results.csv")), summarize(load_results("out"))
    assert read.index.equals(loaded.index) and read.columns.equals(loaded.columns)
