"""The learning curves of a plan, and the names of its models' files."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.planning.trainings import PlannedTraining
from rsma_agents.experiments.running.training import Learned

MODELS = "models"
_LONGEST_NAME = 60


def model_files(plan: Plan, prefix: str = "") -> dict[PlannedTraining, str]:
    """`models/ppo/run-0.zip`, with a folder for each learner and training env, so that `*` there fits its runs."""
    names = list(dict.fromkeys(each.name for each in plan.trainings))
    stems = [
        re.sub(r"[^\w.=-]+", "_", f"{prefix} {name}", flags=re.ASCII).replace("=", "-").strip("._") for name in names
    ]
    stems = [stem[:_LONGEST_NAME].lower() or "agent" for stem in stems]
    counts = Counter(stems)
    folders = {
        name: f"{stem}_{n}" if counts[stem] > 1 else stem
        for n, (name, stem) in enumerate(zip(names, stems, strict=True))
    }
    return {
        each: f"{MODELS}/{folders[each.name]}/run-{each.entrant.run}{each.entrant.learner.suffix}"
        for each in plan.trainings
        if each.entrant.learner
    }


def learning_rows(plan: Plan, learned: Mapping[str, Learned]) -> list[dict[str, Any]]:
    """A row for each validation of each run. An agent that is no learner has one, without a step."""
    files, rows = model_files(plan), []
    for each in plan.trainings:
        for point in learned[each.key].curve if each.key in learned else ():
            kept = {"model": files[each]} if point.get("kept") else {}
            rows.append({"agent": each.name, "run": each.entrant.run, "step": None} | point | kept)
    return rows


def learning_table(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Those rows as a table."""
    return pd.DataFrame(rows).astype({"run": "Int64", "step": "Int64"})
