"""Finished runs and trainings, in one SQLite file. A run is there whole or not at all, whenever the process dies."""

import io
import json
import sqlite3
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rsma_agents.experiments.provenance.arguments import FORMAT_VERSION
from rsma_agents.experiments.running.arena import PRIVILEGED
from rsma_agents.experiments.running.training import Learned
from rsma_agents.experiments.running.watching import ACTIONS_CHANGED, REWARD_CHANGED
from rsma_agents.experiments.running.work import Run
from rsma_agents.experiments.saved import files, upgrade

STORE = "runs.sqlite"
_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")
_BUSY_SECONDS = 60
_FLAGS = (REWARD_CHANGED, ACTIONS_CHANGED, PRIVILEGED)  # each stands in `played`, where it is raised


class RunStore:
    """Runs are filed under the fingerprint of their settings, so changed settings find none. None is ever removed.

    The file is made if it is missing. Unless `read_only`, it is brought to the present format.
    """

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self._path = path
        with self._explained():
            # Even a reader may write, to undo the half-made write of a run that was killed.
            self._db = sqlite3.connect(path.resolve(), timeout=_BUSY_SECONDS)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            files.refuse_newer(path, version)
            if not read_only and (steps := upgrade.store_migration(version)):
                self._db.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
        self._details = upgrade.run_details(version if read_only else FORMAT_VERSION)

    def close(self) -> None:
        """Release the file."""
        self._db.close()

    def settings(self) -> dict[str, dict[str, Any]]:
        """The settings of each key, oldest first."""
        with self._explained():
            return {key: json.loads(text) for key, text in self._db.execute("SELECT * FROM settings ORDER BY rowid")}

    def finished_seeds(self, key: str, with_curves: bool) -> set[int]:
        """The seeds that have a run under `key`."""
        query = "SELECT seed FROM runs WHERE key = ? AND (curves IS NOT NULL OR NOT ?)"
        with self._explained():
            return {seed for (seed,) in self._db.execute(query, (key, with_curves))}

    def add(self, groups: Iterable[tuple[str, Mapping[str, Any], list[Run]]]) -> None:
        """File each group, a key with its settings and runs. A run that is there already can only gain its curves."""
        with self._explained(), self._db:
            for key, settings, runs in groups:
                self._db.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", (key, json.dumps(settings)))
                self._db.executemany(
                    "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?) "
                    "ON CONFLICT (key, seed) DO UPDATE SET curves = ifnull(curves, excluded.curves)",
                    [
                        (
                            key,
                            run.seed,
                            _text(run.metrics),
                            _packed(run.curves),
                            _text([each | dict.fromkeys(sorted(run.flags), 1) for each in run.played]),
                            run.decision_seconds,
                        )
                        for run in runs
                    ],
                )

    def runs(self, key: str, label: str, seeds: Iterable[int], with_curves: bool = False) -> list[Run]:
        """Those of `seeds` that have finished, in that order."""
        query = f"SELECT metrics, CASE WHEN ? THEN curves END, {self._details} FROM runs WHERE key = ? AND seed = ?"
        with self._explained():
            return [
                _run(label, seed, metrics, curves, played, seconds)
                for seed in seeds
                for metrics, curves, played, seconds in self._db.execute(query, (with_curves, key, seed)).fetchall()
                if curves or not with_curves
            ]

    def add_training(self, key: str, settings: Mapping[str, Any], learned: Learned) -> None:
        """File a finished training."""
        with self._explained(), self._db:
            row = key, json.dumps(settings), json.dumps(learned.curve), *learned[1:]
            self._db.execute("INSERT OR IGNORE INTO trainings VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def training(self, key: str) -> Learned | None:
        """The training that is filed under `key`, if it has finished."""
        with self._explained():
            row = self._db.execute("SELECT * FROM trainings WHERE key = ?", (key,)).fetchone()
            return row and Learned(json.loads(row[2]), *row[3:])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, json.JSONDecodeError, zipfile.BadZipFile) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DISK_ERRORS):
                raise OSError(
                    f"{self._path} cannot be used ({error}); finished runs are kept, so free some space or check the "
                    "file's permissions, and run this again"
                ) from error
            raise files.DamagedError(
                f"{self._path} is damaged ({error}); restore it from a copy, or move it away to make its runs again"
            ) from error


def _run(label: str, seed: int, metrics: str, curves: bytes | None, played: str | None, seconds: float | None) -> Run:
    seats = _seats(played or "{}")
    flags = frozenset(flag for seat in seats for flag in _FLAGS if seat.pop(flag, False))
    return Run(label, seed, _seats(metrics), seats, _unpacked(curves), seconds, flags)


def _text(seats: list[Any]) -> str:
    """An object for a single env, and a list of them where there are several seats."""
    return json.dumps(seats[0] if len(seats) == 1 else seats)


def _seats(text: str) -> list[Any]:
    content = json.loads(text)
    return content if isinstance(content, list) else [content]


def _packed(curves: Mapping[str, Any]) -> bytes | None:
    if not curves:
        return None
    buffer = io.BytesIO()
    np.savez(buffer, **curves)
    return buffer.getvalue()


def _unpacked(packed: bytes | None) -> dict[str, np.ndarray]:
    return dict(np.lib.npyio.NpzFile(io.BytesIO(packed))) if packed else {}
