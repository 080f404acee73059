import re
from itertools import product
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rsma_agents
from rsma_agents.core import claims
from rsma_agents.core.paper import Exhibit, Runs
from rsma_agents.experiments.commands.reproduce import command
from rsma_agents.streaming import paper as streaming_paper

SPREAD = pd.Series([-1.0, 0, 1])  # its interval is ±2.48
VERDICTS = ["reproduced", "inconclusive", "inconclusive", "not reproduced"]


def test_verdicts_follow_the_interval():
    margins, shared = (2.5, 2.4, -2.4, -2.5), pd.Series([50.0, 10, 90])
    assert [claims.exceeds("", shared + SPREAD + margin, shared).verdict for margin in margins] == VERDICTS
    assert [claims.at_least("", 7, SPREAD + 7 + margin).verdict for margin in margins] == VERDICTS
    assert [claims.at_most("", 7, SPREAD + 7 - margin).verdict for margin in margins] == VERDICTS
    assert [claims.equals("", 100, SPREAD + mean).verdict for mean in (122, 123, 73, 72)] == VERDICTS


def test_cells_give_the_plain_value_and_the_limit():
    assert claims.at_most("", 20.1, SPREAD / 100 + 20.02, "W")[1:3] == ("at most 20.1 W", "20.02 ± 0.02 W")
    assert claims.exceeds("", SPREAD / 10 + 5, SPREAD * 0 + 3, "W").ours == (
        "5.00 against 3.00 W, a difference of +2.00 ± 0.25"
    )
    assert claims.percent_change(SPREAD + 11, SPREAD + 10).mean() == pytest.approx(10)


@pytest.mark.parametrize("values", [[1, np.nan, 2], [1, np.inf, 2], [1], []])
def test_a_missing_value_is_an_error_and_no_verdict(values):
    samples = pd.Series(values, dtype=float)
    for judge in (claims.at_most, claims.at_least, claims.equals):
        with pytest.raises(FloatingPointError, match="the claim 'It holds'"):
            judge("It holds", 1, samples)
    with pytest.raises(FloatingPointError):
        claims.exceeds("", SPREAD, samples)


def test_claims_and_bands_are_clustered_by_recording():
    seeds = np.arange(30)
    table = pd.DataFrame({"seed": seeds, "x": 1, "viewing": seeds % 3, "reward": 1.0 + seeds % 3})
    runs = Runs(table, table.drop(columns="viewing").assign(slot=0), ("viewing",))
    widths = [runs.against("x", "reward")["ci95"].item(), runs.over_time("reward", first=1)["ci95"].item()]
    assert widths == pytest.approx([stats.t.ppf(0.975, 2) / np.sqrt(3)] * 2)
    assert {claims.at_least("", 0, each).verdict for each in (runs["reward"], runs.early("reward", 1))} == {VERDICTS[1]}


def test_a_run_without_a_value_is_not_averaged_away():
    table = pd.DataFrame({"seed": [0, 0, 1, 1], "reward": [1, np.nan, 2, 3]})
    with pytest.raises(FloatingPointError):
        claims.at_least("", 0, Runs(table, table)["reward"])


@pytest.mark.slow
def test_a_quick_report_has_every_figure_and_claim(cli, tmp_path, monkeypatch):
    """Two seeds, and only one figure is rendered: that is most of the cost."""

    def save_one(figure, folder, stem, save=command.save_plot):
        save(figure, folder, stem) if stem == "figure-10" else (folder / f"{stem}.png").touch()

    monkeypatch.setattr(command, "save_plot", save_one)
    monkeypatch.setattr(command, "QUICK_SEEDS", 2)
    monkeypatch.setattr("rsma_agents.precoding.paper.budget._LOSS_SEED_FACTOR", 1)
    assert cli("reproduce --quick --jobs 1 --out out")[0] == 0
    out = tmp_path / "out"
    need_recordings = {"vr-video", "ris-guo"}
    names = [name for paper in command.papers() for name in paper.figures if name not in need_recordings]
    assert all(np.isfinite(pd.read_csv(out / f"figure-{name}.csv")[["mean", "ci95"]]).all(axis=None) for name in names)
    page, judged = (out / "report.html").read_text(encoding="utf-8"), pd.read_csv(out / "claims.csv")
    assert page.count('src="data:image/png') == len(names) == judged["figure"].nunique()
    assert not re.search(r"\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", page))
    assert not re.search(r'(src|href)="(?!data:|#)', page) and page.count('<td class="verdict') == len(judged)
    assert judged.query("figure == 'ceiling'")["verdict"].item() == "not reproduced"
    assert "Fast-UCB (over budget)" in set(pd.read_csv(out / "figure-12.csv")["line"])
    assert (out / "figure-10.pdf").read_bytes().startswith(b"%PDF")

    ends = pd.read_csv(out / "figure-13.csv").groupby("line")["mean"].last()
    claimed = judged.query("figure == '13'")["ours"].iloc[1].split()
    assert [ends["MEXP3"], ends["PBR"]] == pytest.approx([float(claimed[0]), float(claimed[2])], abs=0.06)

    def rate(agent, seeds, **arguments):
        results = rsma_agents.evaluate("RSMA-PBR-v0", [agent], seeds, arguments, vary_scenario=True, n_jobs=1)
        return results["reward"].mean()

    drawn = pd.read_csv(out / "figure-10.csv").query("line == 'N = 3' and x == 500")["mean"].item()
    assert drawn == pytest.approx(rate("pbr", 2))
    loss = 100 * (1 - rate("pbr,v=60,exploration=0", 2, power_budget=18) / rate("pbr,v=60,exploration=0", 2))
    assert pd.read_csv(out / "figure-budget-loss.csv").query("x == 0")["mean"].item() == pytest.approx(loss)
    assert cli("reproduce --quick --figure 2 --out out")[0] == 2


def test_one_figure_makes_a_report(cli, tmp_path):
    status, output, _ = cli("reproduce --quick --jobs 1 --figure 3 --out out")
    judged = pd.read_csv(tmp_path / "out/claims.csv")
    tally = ", ".join(f"{(judged['verdict'] == verdict).sum()} {verdict}" for verdict in claims.VERDICTS)
    assert status == 0 and output.splitlines()[:-1] == [f"The PBR paper: {tally}."]
    assert judged["paper"].tolist() == ["at most 18.09 W", "at most 20.1 W", "at most 22.11 W"]
    power = rsma_agents.evaluate("RSMA-PBR-v0", ["pbr,v=60"], 3, vary_scenario=True, n_jobs=1)["power"].mean()
    assert judged["ours"][1].startswith(f"{power:.2f} ± ")
    assert pd.read_csv("out/figure-3.csv").query("line == 'p = 20 W'")["mean"].iloc[-1] == pytest.approx(power)
    assert (tmp_path / "out/report.html").read_text(encoding="utf-8").count("data:image/png") == 1


def test_the_second_papers_theorem_is_checked_on_partitions_that_it_covers():
    sweeps = []

    def sweep(env_id, agents, grid, **description):
        sweeps.append((env_id, agents[0], grid["n_frames"]))
        table = pd.DataFrame(product(agents, grid["n_frames"], range(2)), columns=["agent", "n_frames", "seed"])
        return Runs(table.assign(reward=0.9), table)

    streaming_paper.theorem(SimpleNamespace(sweep=sweep))
    ((env_id, learner, horizons),) = sweeps
    for horizon in horizons:
        agent = rsma_agents.make(learner, gym.make(env_id, n_frames=horizon))
        assert max(agent.means.shape[1:]) <= np.ceil(horizon ** (1 / (3 * agent.alpha + 3)))


def test_cmab_is_judged_with_both_partitions(cli, monkeypatch):
    monkeypatch.setattr(command, "save_plot", lambda figure, folder, stem: (folder / f"{stem}.png").touch())
    assert cli("reproduce --quick --jobs 1 --figure vr-viewer --out out")[0] == 0
    ours = pd.read_csv("out/claims.csv").set_index("statement")["ours"]
    for name, agent in (("fine cells", "cmab"), ("Theorem 1's cells", "cmab,cells=theory")):
        qoe = rsma_agents.evaluate("VR-Tiles-v0", agent, 3, n_jobs=1)["reward"].mean()
        assert float(ours[f"CMAB, {name}: a higher QoE than 360ProbDASH"].split()[0]) == pytest.approx(qoe, abs=1e-3)


def test_recorded_videos_are_compared(cli, data, tmp_path):
    folder = data / "head/salient360"
    assert cli("reproduce --quick --jobs 1 --figure vr-video --out out --salient360", folder)[0] == 0
    assert pd.read_csv(tmp_path / "out/figure-vr-video.csv")["x"].nunique() == len(list(folder.iterdir()))
    assert "David et al." in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_figure_that_needs_data_asks_for_it(cli):
    status, _, errors = cli("reproduce --figure vr-video --out out")
    assert status == 2 and "--salient360" in errors


def test_text_in_the_page_stays_text(tmp_path):
    (tmp_path / "figure-a.png").touch()
    exhibit = Exhibit("<i>", "", "", {}, [claims.at_most("<i>", 1, SPREAD, "<i>")], "<i>")
    command.write_report(tmp_path, [command.Chapter("<i>", "<i>", {"a": exhibit})], 3)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<i>" not in page and "&lt;i&gt;" in page
