"""The settings with which the trained agents of a plan were trained, read from their models."""

from collections.abc import Iterable, Mapping

import pandas as pd

from rsma_agents.core.actions import wrapper_settings
from rsma_agents.core.learner import Trained
from rsma_agents.core.parsing import parse_value
from rsma_agents.core.player import Policy
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.running.training import Learned
from rsma_gym.core.values import shown

COLUMNS = ("agent", "training", "setting", "value")
"""`agent` is the label in the results. `training` is that in the learning curves, which adds any swept arguments."""


def hyperparameter_rows(plan: Plan, learned: Mapping[str, Learned]) -> list[dict[str, str]]:
    """A row for each setting of each learner. A saved model has only those of its wrappers.

    The runs of a learner differ only in their seeds, so the first that has finished stands for all.
    """
    family = plan.family.name
    found: dict[tuple[str, str], dict[str, object]] = {}
    for training in plan.trainings:
        names, learner = (training.entrant.label, training.name), training.entrant.learner
        if learner and training.key in learned and names not in found:
            result = learned[training.key]
            counts = {"steps": result.steps, "runs": learner.runs, "seed": learner.seed, "train_on": learner.train_on}
            wrappers = _wrappers_of(learner.load(result.model), family)
            found[names] = learner.hyperparameters(result.model) | wrappers | counts
    for entrant in plan.entrants:
        if entrant.learner is None and entrant.factory.experience:
            found[entrant.label, entrant.label] = _wrappers_of(entrant.factory.target, family)
    return [
        dict(zip(COLUMNS, (*names, setting, str(shown(value))), strict=True))
        for names, settings in found.items()
        for setting, value in settings.items()
    ]


def hyperparameter_table(rows: Iterable[Mapping[str, str]]) -> pd.DataFrame:
    """Those rows as a table to write. Numbers are numbers in it, since a text that starts with a minus gets a mark."""
    return pd.DataFrame([{**row, "value": _number_or_text(row["value"])} for row in rows], dtype=object)


def _number_or_text(text: str) -> object:
    value = parse_value(text)
    return value if isinstance(value, int | float) and str(value) == text else text


def _wrappers_of(agent: object, family: str) -> dict[str, object]:
    """The settings of a trained agent's wrappers. Only a `Policy` tells them."""
    policy = agent.agent if isinstance(agent, Trained) else agent
    return wrapper_settings(policy.recipe, family) if isinstance(policy, Policy) else {}
