"""Summaries, tables and plots, on results made up so that the right answer is known."""

import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import rsma_agents
from rsma_agents.core.measures import number_format, with_interval
from rsma_agents.experiments.commands.compare import results_as_json
from rsma_agents.experiments.output import figures, plots, sweep_figures
from rsma_agents.experiments.output.tables.formats import tabulate
from rsma_agents.experiments.results.captions import left_out_note
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.running.executor import Executor
from rsma_gym.streaming import Viewing

STORED = Path(__file__).parents[2] / "stored" / "format-1"
AWKWARD = r"[a_b] 50% & $x^2$ #1 {\z} ~<i>|*c* `d` λé中"
SMALL = "compare RSMA-Small-v0 --seeds 3 --jobs 1 --env max_episode_steps=20"


def half_width(values):
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    return (interval.high - interval.low) / 2


def precoding(agents, n_seeds=8, **context):
    """`agents` maps a label to its mean reward and its power, under a budget of 20 W."""
    rng = np.random.default_rng(0)
    shared = rng.normal(0, 0.05, n_seeds)
    parts = [
        pd.DataFrame({"agent": label, "seed": range(n_seeds), "reward": mean + shared + rng.normal(0, 0.01, n_seeds)})
        .assign(power=power, regret=lambda rows: 5 - rows["reward"], jain=0.5, length=500, budget=20.0)
        for label, (mean, power) in agents.items()
    ]  # fmt: skip
    facts = {"budget": 20.0, "reference": "oracle", "metrics": ["reward", "power", "regret", "jain"]}
    context = Context(env_id="RSMA-PBR-v0", family_name="precoding", played=["length"], **facts | context)
    return context.attach(pd.concat(parts, ignore_index=True))


def viewings(names, n_seeds=60):
    """Two agents whose rewards, and whose difference, depend on the viewing far more than on the seed."""
    rng = np.random.default_rng(0)
    seeds = np.arange(n_seeds)
    played = seeds % len(names)
    parts = [
        pd.DataFrame({"agent": label, "seed": seeds, "reward": 0.9 + slope * played + rng.normal(0, 1e-3, n_seeds)})
        .assign(video=np.take(names, played), viewing=np.take(names, played))
        for label, slope in (("a", 0.01), ("b", 0.03))
    ]  # fmt: skip
    context = Context(env_id="VR-Tiles-v0", family_name="streaming", metrics=["reward"], played=["video", "viewing"])
    return context.attach(pd.concat(parts, ignore_index=True))


def two_slots(results):
    """Curves whose running average ends at each run's reward."""
    rows = results.drop(columns=Context.of(results).played)
    return pd.concat([rows.assign(slot=0, reward=0.0), rows.assign(slot=1, reward=2 * rows["reward"])])


def cells(markdown):
    """The rendered table's HTML cells, by the text of each row's first."""
    html = MarkdownIt().enable("table").render(markdown)
    rows = [re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row) for row in html.split("<tr>")[1:]]
    return {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows[1:]}


@pytest.fixture
def drawn(monkeypatch):
    """The figures that would be saved, by name. Rendering them is most of the cost."""
    kept = {}
    for module in (figures, sweep_figures):
        monkeypatch.setattr(module, "save_plot", lambda figure, folder, stem: kept.update({stem: figure}))
    return kept


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def caption(figure):
    return " ".join(figure.get_supxlabel().split())


def test_shared_viewings_widen_every_interval(tmp_path, drawn):
    results = viewings(["x", "y", "z"])
    means = results.pivot_table("reward", "viewing", "agent")
    truth, statement = half_width(means["b"]), "clustered by viewing (3 of them)"
    summary, printed = rsma_agents.summarize(results), results_as_json(results)
    figures.save_figures(results, two_slots(results), tmp_path)
    found = [
        summary.loc["b", ("reward", "ci95")],
        printed["agents"]["b"]["reward"]["ci95"],
        pd.read_csv(tmp_path / "curves.csv")["reward_ci95"].iloc[-1],
        pd.read_csv(tmp_path / "summary.csv")["reward_ci95"].iloc[-1],
    ]
    assert found == pytest.approx([truth] * 4) and truth > 10 * half_width(results["reward"][60:])
    assert summary.loc["b", ("difference", "ci95")] == pytest.approx(half_width(means["b"] - means["a"]))
    assert summary["p_holm"]["b"] == pytest.approx(stats.ttest_rel(means["b"], means["a"]).pvalue)
    texts = tabulate(results), summary.attrs["notes"][1], printed["covers"], caption(drawn["reward"])
    assert all(statement in text for text in texts)


def test_one_viewing_leaves_the_seeds_and_says_so(tmp_path, drawn):
    results = viewings(["x"])
    assert rsma_agents.summarize(results).loc["a", ("reward", "ci95")] == pytest.approx(
        half_width(results["reward"][:60])
    )
    figures.save_figures(results, None, tmp_path)
    texts = [tabulate(results, each) for each in ("text", "latex", "markdown", "csv")]
    assert all(
        "cover that alone" in text for text in (*texts, results_as_json(results)["covers"], caption(drawn["reward"]))
    )


def test_a_table_that_lost_its_context_is_summarised_alike():
    for results in (viewings(["1", "2", "3"]), precoding({"a": (3, 20), "b": (4, 23)})):
        bare = pd.read_csv(io.StringIO(results.drop(columns="video", errors="ignore").to_csv(index=False)))
        pd.testing.assert_frame_equal(rsma_agents.summarize(bare), rsma_agents.summarize(results))
    joined = pd.concat([precoding({"a": (3, 20)}), precoding({"b": (4, 23)}, arguments={"n_users": 2})])
    assert rsma_agents.summarize(joined)["overspends"].tolist() == [False, True]
    assert cells(tabulate(joined, "markdown"))["b"]["reward"].endswith("!")
    with pytest.raises(ValueError, match="several rows for one seed"):
        rsma_agents.summarize(joined.assign(agent="a"))


def test_differences_are_paired_by_seed_and_corrected():
    results = precoding({"a": (3, 20), "b": (3.01, 20), "c": (3.1, 20)})
    a, b, c = results["reward"].to_numpy().reshape(3, -1)
    summary = rsma_agents.summarize(results.sample(frac=1, random_state=0), baseline="b")
    assert tuple(summary.loc["c", "difference"]) == pytest.approx(((c - b).mean(), half_width(c - b)))
    p_a, p_c = stats.ttest_rel(a, b).pvalue, stats.ttest_rel(c, b).pvalue
    assert p_c < p_a / 2 and summary["p_holm"][["a", "b", "c"]].tolist() == pytest.approx(
        [p_a, np.nan, 2 * p_c], nan_ok=True, abs=0
    )
    printed = results_as_json(results, baseline="b")["differences"]
    assert printed["c"] == pytest.approx({"mean": (c - b).mean(), "ci95": half_width(c - b), "p_holm": 2 * p_c})
    assert list(printed) == ["a", "c"]


def test_p_values_are_printed_to_three_decimals():
    results = precoding({"a": (3, 20), "near": (2.995, 20), "far": (4, 20)})
    a, near, _ = results["reward"].to_numpy().reshape(3, -1)
    printed = [row["p"] for row in cells(tabulate(results, "markdown")).values()]
    assert printed == ["", f"{stats.ttest_rel(near, a).pvalue:.3f}", "&lt;0.001"]


def test_printed_tables_fit_the_encoding_of_windows():
    results = precoding({"a": (3, 20), "b": (2, 30)}, decision_seconds={"a": 1.0, "b": 1.0})
    for format in ("text", "markdown"):
        assert re.search(rb" -\d\.\d", tabulate(results, format, timing=True).encode("cp1252"))


def test_a_wide_table_is_cut_and_loses_no_column():
    names = [f"my_metric_number_{letter}" for letter in "abcdefghijkl"]
    results = precoding({"a": (3, 20)}).assign(**dict.fromkeys(names, 1.0))
    lines = tabulate(results, metrics="all").splitlines()
    headings = [line for line in lines if line.startswith("agent")]
    assert re.findall(r"my_\w+", " ".join(headings)) == names and max(map(len, headings)) <= 132
    assert tabulate(results, "latex", metrics="all").count(r"\begin{tabular}") == len(headings) == 3


def test_the_objective_and_a_models_training_are_named():
    results = precoding({"ppo": (3, 20)}, reward_label=("efficiency", "bit/J"), training_steps={"ppo": 20_000})
    row = cells(tabulate(results, "markdown"))["ppo (one run, 20,000 training steps)"]
    assert list(row)[1:] == ["efficiency (bit/J)", "power (W)", "regret (bit/J)"]


def test_a_ratios_curve_divides_the_sums_so_far(tmp_path, drawn):
    results = viewings(["x"], n_seeds=2).assign(waste=0.0)
    steps = pd.DataFrame({"slot": range(3), "wasted": [0, 1, 0], "spent": [0, 2, 6]})
    figures.save_figures(results, results[["agent", "seed", "reward"]].merge(steps, how="cross"), tmp_path)
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "curves.csv")["waste_mean"], [np.nan, 0.5, 0.125] * 2)


def test_a_mean_over_nothing_is_missing_and_wins_no_column(tmp_path, drawn):
    waste = {"idle": [np.nan] * 3, "good": [0.1, np.nan, 0.2], "poor": [0.5, 0.6, 0.7]}
    parts = [pd.DataFrame({"agent": name, "seed": range(3), "reward": 0.5, "waste": waste[name]}) for name in waste]
    context = Context(env_id="VR-Tiles-v0", family_name="streaming", metrics=["reward", "waste"])
    results = context.attach(pd.concat(parts, ignore_index=True))
    table = tabulate(results, "markdown")
    idle, good, poor = (row["waste"] for row in cells(table).values())
    assert idle == "" and good.startswith("<strong>0.150 ±") and poor.startswith("0.600 ±")
    assert "idle has nothing to average over for: waste." in table and "leave out the 4 of 9 runs" in table
    assert "nan" not in (table + tabulate(results) + tabulate(results, "latex")).lower()
    np.testing.assert_allclose(rsma_agents.summarize(results)["waste", "ci95"][:2], [np.nan, half_width([0.1, 0.2])])
    assert results_as_json(results)["agents"]["idle"]["waste"] == {"mean": None, "ci95": None}
    figures.save_figures(results, None, tmp_path)
    assert "idle has nothing to average over" in caption(drawn["waste"])


def test_a_band_spans_the_interval():
    line = pd.DataFrame({"mean": [1.0, 2], "ci95": [0.5, 0.25]}, [0, 1])
    (band,) = plots.mean_figure({"a": line}, plots.Labels("", "")).axes[0].collections
    assert set(map(tuple, band.get_paths()[0].vertices)) == {(0, 0.5), (0, 1.5), (1, 1.75), (1, 2.25)}


def test_overspending_is_marked_everywhere(tmp_path, drawn):
    results = precoding({"keeps": (3, 20.09), "breaks": (4, 20.11)})
    assert rsma_agents.summarize(results)["overspends"].tolist() == [False, True]
    assert results_as_json(results)["overspends"] == {"keeps": False, "breaks": True}
    assert pd.read_csv(io.StringIO(tabulate(results, "csv")))["overspends"].tolist() == [False, True]
    for format in ("text", "latex", "markdown"):
        for metrics in ((), "jain"):
            lines = tabulate(results, format, metrics=metrics).splitlines()
            assert ["!" in line for line in lines if re.match(r"\W*(keeps|breaks)", line)] == [False, True]
    figures.save_figures(results, two_slots(results), tmp_path, by="length")
    assert legend(drawn["reward"]) == legend(drawn["cdf"]) == ["keeps", "breaks (over budget)"]
    assert legend(drawn["breakdown"])[-1] == "over budget" and legend(drawn["power"])[-1] == "budget"


def test_the_best_is_neither_an_overspender_nor_the_reference():
    agents = {"low": (3, 19), "best": (3.5, 20), "greedy": (4, 25), "oracle": (4.5, 20)}
    table = cells(tabulate(precoding(agents), "markdown"))
    bold = [(agent, heading) for agent, row in table.items() for heading, cell in row.items() if "<strong>" in cell]
    assert bold == [("best", "sum-rate (bit/s/Hz)"), ("best", "regret (bit/s/Hz)")]


@pytest.mark.parametrize(
    ("mean", "ci95", "text"),
    [
        (3.12345, 0.0412, "3.123 ± 0.041"),
        (20.01234, 0.0021, "20.01 ± 0.00"),
        (0.3891, 0.1114, "0.389 ± 0.111"),
        (-1234.5, 260.0, "−1234 ± 260"),
        (0.97412, np.nan, "0.9741"),
        (-0.00001, 0.5, "0.00 ± 0.50"),
        (3e-9, 1e-9, "3.00e−09 ± 1.00e−09"),
    ],
)
def test_digits_follow_the_interval(mean, ci95, text):
    assert with_interval(mean, ci95) == text


def test_what_was_varied_and_given_stands_in_every_form(tmp_path, drawn):
    for varied, words in ((True, "Each seed has its own codebook"), (False, "all share one scenario")):
        facts = {"arguments": {"channel": "clustered"}, "vary_scenario": varied, "left_out": {"noma": "needs two"}}
        results = precoding({"a": (3, 20)}, **facts)
        figures.save_figures(results, None, tmp_path)
        tables = [tabulate(results, each) for each in ("text", "latex", "markdown", "csv")]
        texts = [*tables, results_as_json(results)["setting"], *map(caption, drawn.values())]
        assert all(words in text and "channel=clustered" in text for text in texts)
        assert results_as_json(results)["vary_scenario"] is varied
        assert "Regret is against oracle" in tables[0] and "Left out noma: needs two" in tables[0]


def test_a_breakdown_compares_within_each_part():
    results = viewings(["x", "y", "z"])
    summary = rsma_agents.summarize(results, by="video")
    assert summary.index.tolist() == [(video, agent) for video in "xyz" for agent in "ab"]
    a, b = results.query("video == 'z'")["reward"].to_numpy().reshape(2, -1)
    assert tuple(summary.loc[("z", "b"), "difference"]) == pytest.approx(((b - a).mean(), half_width(b - a)))
    assert summary["p_holm"]["z", "b"] == pytest.approx(3 * stats.ttest_rel(b, a).pvalue, rel=1e-6, abs=0)
    assert re.findall(r"^([yz]) +(.) +20 +0\.9\d* ± \S+ \*", tabulate(results, by="video"), re.M) == [
        ("y", "b"),
        ("z", "b"),
    ]


def test_the_cdf_counts_episodes(tmp_path, drawn):
    results = precoding({"a": (3, 20), "b": (4, 20)})
    figures.save_figures(results, None, tmp_path)
    rewards, saved = np.sort(results["reward"][8:]), pd.read_csv(tmp_path / "cdf.csv").query("agent == 'b'")
    for x, share in (saved[["reward", "share"]].to_numpy().T, drawn["cdf"].axes[0].lines[1].get_xydata()[1:].T):
        np.testing.assert_allclose([x, share], [rewards, np.arange(1, 9) / 8])


def test_seats_give_a_mean_and_a_worst():
    rewards = np.array([[1.0, 3], [6, 2], [4, 8]])
    rows = {"agent": "a", "seed": np.repeat(range(3), 2), "seat": ["x", "y"] * 3, "reward": rewards.ravel()}
    context = Context(env_id="cells", family_name="precoding", metrics=["reward", "power"], played=["seat"])
    results = context.attach(pd.DataFrame(rows | {"power": [15, 21] * 3, "budget": 20}))
    row = rsma_agents.summarize(results).loc["a"]
    assert tuple(row["reward"]) == pytest.approx((4, half_width(rewards.mean(1))))
    assert tuple(row["worst_seat"]) == pytest.approx((7 / 3, half_width(rewards.min(1))))
    assert row["overspends", ""] and "worst seat" in tabulate(results)


def test_a_metric_with_several_values_is_shown_whole():
    results = viewings(["x"]).assign(prediction_error_deg_3=11.0, prediction_error_deg_4=14.0, mine=2.0)
    table = cells(tabulate(results, "markdown", metrics=["prediction_error_deg", "mine"]))["a"]
    assert [table[f"prediction error at lead {lead} (°)"][:2] for lead in (3, 4)] == ["11", "14"] and "mine" in table


def test_decision_times_stand_apart():
    results = precoding({"a": (3, 20)}, decision_seconds={"a": 2.5e-5})
    plain, timed = tabulate(results), tabulate(results, timing=True)
    assert timed.startswith(plain) and re.search(r"^a +25\.0$", timed, re.MULTILINE) and "time" not in plain
    assert "decision_seconds" not in results_as_json(results)
    assert results_as_json(results, timing=True)["decision_seconds"] == {"a": 2.5e-5}


def test_a_users_label_stays_text():
    results = precoding({AWKWARD: (3, 20), "=1+1": (4, 20)})
    assert AWKWARD.replace("&", "&amp;").replace("<i>", "&lt;i&gt;") in cells(tabulate(results, "markdown"))
    assert pd.read_csv(io.StringIO(tabulate(results, "csv")))["agent"].tolist() == [AWKWARD, "'=1+1"]
    latex = tabulate(results, "latex")
    expected = (
        r"{[}a\_b] 50\% \& \$x\textasciicircum{}2\$ \#1 \{\textbackslash{}z\} \textasciitilde{}\textless{}i"
        r"\textgreater{}\textbar{}{*}c{*} {}`{}d{}`{} $\lambda$\'{e}(U+4E2D) & "
    )
    assert latex.isascii() and f"\n{expected}" in latex
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines() if line.endswith(r"\\")} == {5}


@pytest.mark.parametrize(
    ("xs", "ys", "scales"),
    [
        ([1, 10, 100], [1, 2, 3], ("log", "linear")),
        ([5, 35, 65, 100], [0.01, 1, 30, 40], ("linear", "log")),
        ([1, 2, 4, 8], [1, 2, 3, 4], ("log", "linear")),
        ([1, 5, 9, 13], [-1, 1, 200, 300], ("linear", "linear")),
        ([0, 10, 100], [1, 2, 3], ("linear", "linear")),
    ],
)
def test_axes_are_logarithmic_where_the_values_are(xs, ys, scales):
    (axes,) = plots.mean_figure({"a": pd.DataFrame({"mean": ys, "ci95": 0.0}, xs)}, plots.Labels("", "")).axes
    assert (axes.get_xscale(), axes.get_yscale()) == scales


def test_a_sweep_keeps_the_pairing(tmp_path, drawn):
    cases = {n: precoding({"a": (n, 20), "b": (1.5 * n, 20 + n / 50)}).assign(n_users=n) for n in (1, 10, 100)}
    facts = vars(Context.of(cases[1])) | {"swept": ["n_users"]}
    results = Context(**facts).attach(pd.concat(cases.values()).assign(env="RSMA-PBR-v0"))
    table = sweep_figures.write_outputs(results, None, tmp_path, table="markdown", baseline="b")
    summary = pd.read_csv(tmp_path / "summary.csv").query("agent == 'a'")
    gaps = [np.subtract(*rows["reward"].to_numpy().reshape(2, -1)) for rows in cases.values()]
    np.testing.assert_allclose(summary["difference_mean"], np.mean(gaps, axis=1))
    np.testing.assert_allclose(summary["difference_ci95"], [half_width(gap) for gap in gaps])
    (axes,) = drawn["difference"].axes
    np.testing.assert_allclose(axes.lines[0].get_xydata().T, [[1, 10, 100], np.mean(gaps, axis=1)])
    assert axes.get_xscale() == "log" and "sweeping n\\_users" in table
    assert [x for rings in drawn["reward"].axes[0].collections[::2] for x, _ in rings.get_offsets()] == [10, 100]
    assert legend(drawn["reward"]) == ["a", "b", "over budget"]


def test_a_sweep_has_a_line_for_each_agent_and_other_argument(tmp_path, drawn):
    def plotted(results, **swept):
        context = Context(**vars(Context.of(precoding({"a": (3, 20)}))) | swept)
        sweep_figures.write_outputs(context.attach(results.assign(env="RSMA-PBR-v0")), None, tmp_path)
        return legend(drawn["reward"]), [list(line.get_xdata()) for line in drawn["reward"].axes[0].lines]

    grid = pd.concat(precoding({"a": (3, 20)}).assign(x=x, y=y) for x in (2, 1) for y in "uv")
    assert plotted(grid, swept=["x", "y"]) == (["a, y=u", "a, y=v"], [[1, 2], [1, 2]])
    agents = precoding({"a,v=3,w=1": (3, 20), "a,v=4,w=1": (4, 20), "random": (2, 23)})
    names, xs = plotted(agents.assign(agent_v=np.repeat([3, 4, np.nan], 8)), agent_swept=["agent_v"])
    assert (names, xs[0]) == (["a,w=1", "random (over budget)"], [3, 4])


@pytest.mark.parametrize(
    ("sweep", "heading", "ticks"),
    [
        ({"agents": [{"name": "steady", "level": 0.5}, "full"]}, "agent", ["steady,level=0.5", "full"]),
        ({"agents": [{"name": "two:Two", "steps": 48, "level": [0.2, 0.4]}]}, "level", [0.2, 0.4]),
        ({"agents": [{"name": "two:Two", "steps": n, "level": [0.2, 0.4]} for n in (1, 2)]}, "steps", [1, 2]),
        ({"agents": [{"name": "steady", "level": [0.2, 0.4]}], "grid": {"gain": [2]}}, "level", [0.2, 0.4]),
        ({"agents": "steady", "grid": {"gain": [2], "n_steps": [3, 4]}}, "number of steps", [3, 4]),
        ({"agents": "steady", "grid": {"budget": [0.6, 0.7]}}, "budget", [0.6, 0.7]),
    ],
)
def test_a_sweep_plots_against_what_is_swept(dial, write, drawn, monkeypatch, sweep, heading, ticks):
    write("two.py", "import dial\ndef Two(env, seed, steps, level): return dial.Steady(env, seed, level)")
    monkeypatch.setattr(Executor, "_runs_here", lambda self, plans: True)
    rsma_agents.run_sweep({"env": "Dial-v0", "seeds": 2} | sweep, "out")
    (axes,) = drawn["reward"].axes
    shown = [each.get_text() for each in axes.get_xticklabels()] if heading == "agent" else axes.lines[0].get_xdata()
    assert (axes.get_xlabel(), list(shown)) == (heading, ticks)


@pytest.mark.parametrize(
    ("family", "name", "heading"),
    [
        ("beamforming", "power_dbm", "transmit power (dBm)"),
        ("scheduling", "noise_dbm", "noise power (dBm)"),
        ("scheduling", "traffic_mbps", "traffic (Mbit/s)"),
        ("scheduling", "deadline_s", "deadline (s)"),
        ("beamforming", "snr_db", "SNR (dB)"),
        ("precoding", "power_budget", "power budget (W)"),
        ("precoding", "speed_mps", "speed (m/s)"),
        ("streaming", "bandwidth_mhz", "bandwidth (MHz)"),
        ("streaming", "pose_delay", "pose delay (slots)"),
        ("ladder", "n_rows", "number of rows"),
        ("ladder", "fov_deg", "FOV (°)"),
        ("", "pilot_power_dbm", "pilot power (dBm)"),
        ("", "error_deg_per_s", "error (°/s)"),
        ("", "n", "n"),
    ],
)
def test_a_sweeps_axis_has_a_name_and_a_unit(tmp_path, drawn, family, name, heading):
    results = pd.DataFrame({"env": "X-v0", name: [1, 2], "agent": "a", "seed": 0, "reward": 1.0})
    context = Context(env_id="X-v0", family_name=family, metrics=["reward"], swept=[name])
    sweep_figures.write_outputs(context.attach(results), None, tmp_path)
    assert drawn["reward"].axes[0].get_xlabel() == heading


def test_a_sweep_over_shared_viewings_is_clustered(tmp_path, drawn):
    cases = [viewings(list(names)).assign(env="VR-Tiles-v0", data=names) for names in ("xyz", "x")]
    context = Context(**vars(Context.of(cases[0])) | {"swept": ["data"]})
    results = context.attach(pd.concat(cases))
    curves = (two_slots(rows) for _, rows in results.groupby(["data", "agent"], sort=False))
    table = sweep_figures.write_outputs(results, curves, tmp_path, table="text")
    summary, running = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("summary", "curves"))
    assert summary["reward_ci95"][0] == pytest.approx(half_width(cases[0][:60].groupby("viewing")["reward"].mean()))
    np.testing.assert_allclose(running.query("slot == 1")["reward_ci95"], summary["reward_ci95"])
    assert ["alone" in text for text in summary["covers"]] == [False, False, True, True]
    assert "(1) Seeds share" in table and "(2) Every seed" in table and "clustered" in caption(drawn["reward"])


@pytest.mark.parametrize("name", ["compare", "sweep"])
def test_folders_of_format_1_are_tabulated(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    table = pd.read_csv(io.StringIO(tabulate(folder, "csv")))
    if name == "sweep":
        pd.testing.assert_frame_equal(table[list(stored := pd.read_csv(folder / "summary.csv"))], stored)
    else:
        last = pd.read_csv(folder / "curves.csv").query("slot == 19").drop(columns="slot").reset_index(drop=True)
        pd.testing.assert_frame_equal(table[list(last)], last)
    text = tabulate(folder)
    assert all(words in text for words in ("RSMA-Small-v0", "max_episode_steps=20", "! overspends", "against oracle"))


def test_compare_prints_what_python_does_and_saves_pdfs(cli, tmp_path):
    status, output, _ = cli(SMALL, "--agent pbr --agent random --baseline random --metric all --table latex --out run")
    assert status == 0 and output == tabulate(tmp_path / "run", "latex", baseline="random", metrics="all")
    assert "Jain" in output and "Jain" not in tabulate(tmp_path / "run")
    for name in ("reward", "power", "regret", "cdf"):
        pdf = (tmp_path / f"run/{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf and (tmp_path / f"run/{name}.png").exists()


def test_compare_breaks_down_real_runs(cli):
    printed = json.loads(cli(SMALL, "--agent random --vary-scenario --by scenario --json")[1])
    assert [(row["scenario"], row["seeds"]) for row in printed["breakdown"]] == [(0, 1), (1, 1), (2, 1)]
    mean = np.mean([row["reward_mean"] for row in printed["breakdown"]])
    assert printed["agents"]["random"]["reward"]["mean"] == pytest.approx(mean)


def test_real_runs_on_shared_viewings_are_clustered():
    heads = [Viewing(0.2 * np.arange(n), speed * np.arange(n), np.zeros(n)) for n, speed in ((8, 0), (12, 1), (9, 2))]
    results = rsma_agents.evaluate("VR-Tiles-v0", ["reactive"], 9, {"head_traces": heads}, n_jobs=1)
    by_viewing = results.groupby("length")["reward"].mean()
    widest = max(half_width(by_viewing), half_width(results["reward"]))
    assert rsma_agents.summarize(results).loc["reactive", ("reward", "ci95")] == pytest.approx(widest)
    assert "clustered by viewing (3 of them)" in tabulate(results)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by lenght", "did you mean 'length'"),
        ("--by video", "by='video'"),
        ("--metric jane", "did you mean 'jain'"),
        ("--baseline pbr", "baseline='pbr'"),
        ("--json --table csv", "keep one"),
        ("--table word", "latex"),
    ],
)
def test_a_mistaken_option_costs_no_work(cli, monkeypatch, options, message):
    monkeypatch.setattr("rsma_agents.experiments.commands.evaluate.run_plan", None)
    status, _, errors = cli(SMALL, "--agent random", options)
    assert status == 2 and message in errors


def test_a_table_without_budgets_says_that_it_cannot_mark_overspenders():
    results = pd.DataFrame({"agent": ["a", "b"], "seed": 0, "reward": [1.0, 2.0], "power": [20.0, 30.0]})
    assert "name no budget" in tabulate(results) and "name no budget" not in tabulate(results.assign(budget=20))


def test_decision_times_are_not_shown_for_only_some_of_the_agents(dial):
    joined = pd.concat(rsma_agents.evaluate("Dial-v0", name, 2, n_jobs=1) for name in ("steady", "steady,level=0"))
    with pytest.raises(ValueError, match="no decision times of steady,level=0"):
        tabulate(joined, timing=True)


def test_a_mean_without_an_interval_keeps_its_digits_beside_a_wide_one():
    assert number_format([0.712, 0.345], [np.nan, 3.0]) == ".3f"


def test_a_note_names_an_agent_once():
    assert left_out_note("noma", "NOMA is for two users") == "Left out noma: it is for two users."
    assert left_out_note("rs", "rs-wmmse does better.") == "Left out rs: rs-wmmse does better."
