"""Saving a table of results, and loading a result folder or a run store of any format."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from rsma_agents.experiments.results.context import Context, told_more
from rsma_agents.experiments.results.hyperparameters import COLUMNS, hyperparameter_table
from rsma_agents.experiments.results.learning import learning_table
from rsma_agents.experiments.results.rows import WRAPPED_REWARD, Gathered, cell, curve_table, whole_runs, why_no_regret
from rsma_agents.experiments.running.watching import REWARD_CHANGED
from rsma_agents.experiments.saved import files, upgrade
from rsma_agents.experiments.saved.files import RESULTS
from rsma_agents.experiments.saved.settings import Settings, agent_labels, context_of, differing_arguments
from rsma_agents.experiments.saved.store import STORE, RunStore
from rsma_gym.core import InputError
from rsma_gym.core.values import plain

_CONTEXT, _TIMINGS, LEARNING = "context.json", "timings.csv", "learning.csv"
HYPERPARAMETERS = "hyperparameters.csv"
_TIMES = ("decision_seconds", "training_seconds")
RESULT_FILES = (RESULTS, _CONTEXT, _TIMINGS, LEARNING, HYPERPARAMETERS)
"""The files that `save_results` writes."""

# Before 3.1, pandas reads a number's last digit exactly only when asked. Since then it warns of being asked.
_EXACT_FLOATS = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}


def save_results(results: pd.DataFrame, folder: Path) -> None:
    """Write a table and its context. The agents' times get a file of their own, since only they are not repeatable."""
    context = asdict(Context.of(results))
    timings = pd.DataFrame({name: pd.Series(context.pop(name), dtype=float) for name in _TIMES})
    timings = timings.dropna(axis=1, how="all").rename_axis("agent").reset_index()
    if learning := context.pop("learning"):
        files.write_csv(folder / LEARNING, learning_table(learning))
    if hyperparameters := context.pop("hyperparameters"):
        files.write_csv(folder / HYPERPARAMETERS, hyperparameter_table(hyperparameters))
    texts = [name for name in results if pd.api.types.infer_dtype(results[name]) == "string"]
    files.write_csv(folder / RESULTS, results)
    files.write_json(folder / _CONTEXT, context | {"texts": texts})
    files.write_csv(folder / _TIMINGS, timings)


def load_results(path: str | Path) -> pd.DataFrame:
    """The results that `compare --out` or `sweep` stored, in any release, as a table like `evaluate`'s.

    A folder gives the runs of the last command. Its `runs.sqlite` gives every run that it ever held, as does a
    folder without a table. There, a column `key` tells apart the runs of different settings or code, and each
    argument that differs among them has a column. A folder's `results.csv` stands for the folder.
    """
    path = Path(path)
    if path.name == RESULTS:
        path = path.parent
    if not (path / RESULTS).is_file():
        return _load_store(path, with_curves=False)
    settings = upgrade.folder_settings(files.read_settings(path), path)
    if not (path / _CONTEXT).is_file():
        return upgrade.without_context(_read_csv(path / RESULTS, settings, ["agent"]), settings)
    with _named_if_damaged(path / _CONTEXT):
        fields = upgrade.context_fields(json.loads((path / _CONTEXT).read_bytes()))
        texts, context = fields.pop("texts"), Context(**fields)
    if (path / _TIMINGS).is_file():
        timings = _read_csv(path / _TIMINGS, settings, ["agent"])
        with _named_if_damaged(path / _TIMINGS):
            times = timings.set_index("agent").reindex(columns=_TIMES).astype(float)
        context = replace(context, **{name: times[name].dropna().to_dict() for name in _TIMES})
    if LEARNING in settings["lines"]:
        context = replace(context, learning=plain(_read_csv(path / LEARNING, settings, ["agent"]).to_dict("records")))
    if HYPERPARAMETERS in settings["lines"]:
        rows = _read_csv(path / HYPERPARAMETERS, settings, COLUMNS).fillna("")
        context = replace(context, hyperparameters=plain(rows.to_dict("records")))
    return context.attach(whole_runs(_read_csv(path / RESULTS, settings, texts)))


def load_curves(path: str | Path) -> pd.DataFrame:
    """A row for each step of each run in a `runs.sqlite`, or in a folder's, that was stored with `curves = true`."""
    return _load_store(Path(path), with_curves=True)


@contextmanager
def _named_if_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise files.DamagedError(
            f"{path} is damaged ({error}); restore it from a copy, or run its command again with --overwrite"
        ) from error


def _read_csv(path: Path, settings: Settings, texts: Sequence[str]) -> pd.DataFrame:
    """Only an empty cell is missing, since a video may be called "NA" and a viewer "007"."""
    with _named_if_damaged(path):
        found = files.count_lines(path)
        if found < settings["lines"].get(path.name, 1) or not path.read_bytes().endswith(b"\n"):
            raise InputError(f"it is cut short after {found:,} whole lines")
        options = {"keep_default_na": False, "na_values": [""]} | _EXACT_FLOATS
        table = pd.read_csv(path, dtype=dict.fromkeys(texts, str), **options)
    names = table.select_dtypes(exclude=["number", "bool"])
    return table.assign(**{name: table[name].map(files.from_text) for name in names}).rename(columns=files.from_text)


def _load_store(path: Path, with_curves: bool) -> pd.DataFrame:
    file = path / STORE if path.is_dir() else path
    if not file.is_file() or file.suffix in (".csv", ".json"):
        raise FileNotFoundError(f"{path} holds no results; give the --out folder of compare or sweep, or its {STORE}")
    with closing(RunStore(file, read_only=True)) as store:
        settings = {key: upgrade.run_settings(each) for key, each in store.settings().items()}
        swept = differing_arguments([each["env"]["arguments"] for each in settings.values()])
        tables, gathered = [], Gathered()
        for (key, each), label in zip(settings.items(), agent_labels(list(settings.values())), strict=True):
            env = each["env"]
            names = {"env": env["id"], **{name: cell(env["arguments"].get(name)) for name in swept}}
            names |= {"key": key, "agent": label} | ({"run": each["agent"]["run"]} if "run" in each["agent"] else {})
            if runs := store.runs(key, label, sorted(store.finished_seeds(key, with_curves)), with_curves):
                rows = gathered.rows(runs, names, env["family"], env["budgets"])
                tables.append(curve_table(runs, names) if with_curves else pd.DataFrame(rows))
    if not tables:
        raise InputError(f"{file} holds no runs{' with curves' * with_curves}")
    table = whole_runs(pd.concat(tables, ignore_index=True))
    if table["env"].nunique() > 1:
        return table
    mixed = (table.groupby([*swept, "agent", *["run"] * ("run" in table)], dropna=False)["key"].nunique() > 1).any()
    context = context_of(list(settings.values()), list(gathered.metrics), [*swept, "key"] if mixed else swept)
    if reason := why_no_regret(gathered.flags):
        table = table.drop(columns="regret", errors="ignore")
        reward = WRAPPED_REWARD if REWARD_CHANGED in gathered.flags else context.reward_label
        context = replace(context, reward_label=reward, no_regret=reason, reference=None)
    return replace(context, played=list(gathered.played), informed=told_more(table)).attach(table)
