"""`rsma-gym compare`: one evaluation, as a table, as JSON and as files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

import rsma_gym
from rsma_agents.core.catalogue import resolve, suite_named
from rsma_agents.experiments import storage
from rsma_agents.experiments.evaluation import evaluate, label_agents
from rsma_agents.experiments.scoring import METRICS, find_spec, make_env
from rsma_agents.experiments.settings import agent_settings, env_settings
from rsma_agents.experiments.summary import OVERSPEND_TOLERANCE, overspends, running_table, summarize

_HEADINGS = {
    "precoding": {"reward": "sum-rate", "power": "power (W)", "regret": "regret"},
    "streaming": {"reward": "QoE", "waste": "waste", "regret": "regret"},
}


class Comparison:
    """Runs on construction. With `out`, the files are claimed first and written last."""

    def __init__(
        self,
        env_id: str,
        agents: Sequence[str] | None,
        env_kwargs: Mapping[str, Any],
        seeds: int,
        *,
        vary_scenario: bool = False,
        n_jobs: int | None = None,
        out: Path | None = None,
        overwrite: bool = False,
    ) -> None:
        self.spec, self.seeds = find_spec(env_id), seeds
        env = make_env(self.spec, env_kwargs)
        self.kind = rsma_gym.problem(env).kind
        self.budget = getattr(rsma_gym.problem(env), "power_budget", None)
        labels = list(label_agents(agents, self.kind))
        self.agents = {label: agent_settings(resolve(label, self.kind)) for label in labels}
        if out is not None:
            names = ["results.csv", "curves.csv", "settings.json", *(f"{name}.png" for name in METRICS[self.kind])]
            storage.claim([out / name for name in names], overwrite)
            settings: dict[str, Any] = {"env": env_settings(self.spec, env_kwargs, env), "agents": self.agents}
            settings = storage.header() | settings | {"seeds": list(range(seeds)), "vary_scenario": vary_scenario}

        options: dict[str, Any] = {"vary_scenario": vary_scenario, "n_jobs": n_jobs, "progress": True}
        results = evaluate(env_id, labels, seeds, env_kwargs, curves=out is not None, **options)
        if out is not None:
            results, curves = results
            storage.write_csv(out / "results.csv", results)
            storage.write_json(out / "settings.json", settings)
            self._save_curves(out, curves)
        self.summary = summarize(results)

    def as_json(self) -> dict[str, Any]:
        agents = {
            label: {metric: row[metric].to_dict() for metric in METRICS[self.kind]}
            for label, row in self.summary.iterrows()
        }
        return storage.plain({"env": self.spec.id, "seeds": self.seeds, "agents": agents})

    def show(self) -> None:
        headings, digits = _HEADINGS[self.kind], 3 if self.kind == "precoding" else 4
        table = Table("agent", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
        for heading in (*headings.values(), f"{headings['reward']} vs first"):
            table.add_column(heading, justify="right", no_wrap=True)
        notes = []
        for n, (label, row) in enumerate(self.summary.iterrows()):
            cells = [_cell(row[metric], 2 if metric == "power" else digits) for metric in headings]
            if self.budget is not None:
                over = overspends(row["power", "mean"], self.budget)
                cells[1] = f"[bold red]{cells[1]} ![/]" if over else f"{cells[1]}  "
                notes += [f"! overspends: more than {OVERSPEND_TOLERANCE:.1%} over the {self.budget:g} W budget"] * over
            steps = self.agents[label].get("training_steps")
            name = label if steps is None else f"{label} ({steps:,} training steps)"
            table.add_row(Text(name), *cells, _cell(row["difference"], digits, "+") if n else "")

        console = Console(highlight=False)
        console.print(f"{self.spec.id}: mean ± 95% interval over {self.seeds} paired seeds", markup=False)
        # A narrow terminal may wrap the lines, but must not cut a number short.
        console.width = max(console.width, console.measure(table, options=console.options.update_width(999)).maximum)
        console.print(table)
        units = "Rates are in bit/s/Hz. " if self.kind == "precoding" else ""
        console.print(
            f"{units}Regret is against {suite_named(self.kind).references[0]}.", *notes[:1], sep="\n", markup=False
        )

    def _save_curves(self, out: Path, curves: pd.DataFrame) -> None:
        from rsma_agents.experiments.plots import AXIS_LABELS, line_figure, save_figure

        table = running_table(curves, METRICS[self.kind])
        storage.write_csv(out / "curves.csv", table)
        for metric in METRICS[self.kind]:
            lines = {
                label: (rows["slot"] + 1, rows[f"{metric}_mean"], rows[f"{metric}_ci95"])
                for label, rows in table.groupby("agent", sort=False)
            }
            references = {"budget": self.budget} if metric == "power" and self.budget else {}
            y_label = f"time-averaged {AXIS_LABELS[self.kind][metric]}"
            figure = line_figure(lines, "slot", y_label, title=self.spec.id, references=references)
            save_figure(figure, out / f"{metric}.png")


def _cell(pair: pd.Series, digits: int, sign: str = "") -> str:
    interval = "" if np.isnan(pair["ci95"]) else f" ± {pair['ci95']:.{digits}f}"
    return f"{pair['mean']:{sign}.{digits}f}{interval}"
