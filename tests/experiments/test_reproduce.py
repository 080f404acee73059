import re

import numpy as np
import pandas as pd
import pytest

import rsma_agents
from rsma_agents.experiments.report import claims, report
from rsma_agents.experiments.report.command import FIGURES
from rsma_agents.experiments.report.lab import Exhibit

SPREAD = pd.Series([-1.0, 0, 1])  # its interval is ±2.48


def test_verdicts_follow_the_interval():
    verdicts = ["reproduced", "within noise", "within noise", "not reproduced"]
    assert [claims.positive("", SPREAD + mean, "").verdict for mean in (2.5, 2.4, -2.4, -2.5)] == verdicts
    assert [claims.equals("", 100, SPREAD + mean).verdict for mean in (122, 123, 73, 72)] == verdicts


def test_a_percentage_has_the_spread_of_its_bootstrap():
    rng = np.random.default_rng(0)
    old = pd.Series(rng.normal(3, 0.3, 200))
    new = 0.5 * old + rng.normal(2, 0.2, 200)
    change, picks = claims.percent_change(new, old), rng.integers(200, size=(4000, 200))
    assert change.mean() == pytest.approx(100 * (new.mean() / old.mean() - 1))
    assert change.sem() == pytest.approx(
        100 * np.std(new.to_numpy()[picks].mean(1) / old.to_numpy()[picks].mean(1)), rel=0.06
    )


def test_a_quick_report_has_every_figure_and_claim(cli, tmp_path):
    assert cli("reproduce --quick --out out")[0] == 0
    names = [name for name in FIGURES if name != "vr-video"]
    assert all(
        (tmp_path / f"out/figure-{name}.{kind}").stat().st_size for name in names for kind in ("png", "pdf", "csv")
    )
    page, judged = (tmp_path / "out/report.html").read_text(), pd.read_csv(tmp_path / "out/claims.csv")
    assert page.count('src="data:image/png') == len(names) == judged["figure"].nunique() and "nan" not in set(
        judged["ours"]
    )
    assert not re.search(r'(src|href)="(?!data:|#)', page) and page.count("<td class=") == len(judged)
    assert judged.query("figure == 'ceiling'")["verdict"].item() == "not reproduced"
    drawn = pd.read_csv(tmp_path / "out/figure-10.csv").query("line == 'N = 3' and x == 500")["mean"].item()
    assert drawn == pytest.approx(rsma_agents.evaluate("RSMA-PBR-v0", ["pbr"], 3, vary_scenario=True)["reward"].mean())
    assert cli("reproduce --quick --figure 2 --out out")[0] == 2


def test_recorded_videos_are_compared(cli, data, tmp_path):
    assert cli("reproduce --quick --figure vr-video --out out --salient360", data / "head/salient360")[0] == 0
    assert pd.read_csv(tmp_path / "out/figure-vr-video.csv")["x"].nunique() == len(
        list((data / "head/salient360").iterdir())
    )


def test_text_in_the_page_stays_text(tmp_path):
    (tmp_path / "a.png").touch()
    exhibit = Exhibit("<i>", "", "", {}, [claims.positive("<i>", SPREAD, "<i>")], "<i>")
    assert "<i>" not in report.html({"<i>": ("<i>", {"a": exhibit})}, {"a": tmp_path / "a.png"}, 3)
