"""Finished runs, in one SQLite file. A run is there whole or not at all, whenever the process dies."""

import io
import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rsma_agents.experiments import storage
from rsma_agents.experiments.scoring import Episode

_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS runs (
    key TEXT NOT NULL, seed INTEGER NOT NULL, metrics TEXT NOT NULL, curves BLOB, PRIMARY KEY (key, seed)
);
PRAGMA user_version = {storage.FORMAT_VERSION};
COMMIT;
"""


class RunStore:
    """Runs are filed under the fingerprint of their settings, so changed settings find none. None is ever removed."""

    def __init__(self, folder: Path) -> None:
        path = folder / "runs.sqlite"
        try:
            self._db = sqlite3.connect(path, timeout=60)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > storage.FORMAT_VERSION:
                raise ValueError(
                    f"{path} is in format {version}, from a newer rsma-gym; upgrade, or choose another --out"
                )
            self._db.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{path} cannot be opened ({error}); choose another --out") from error

    def close(self) -> None:
        self._db.close()

    def finished_seeds(self, key: str, with_curves: bool) -> set[int]:
        query = "SELECT seed FROM runs WHERE key = ? AND (curves IS NOT NULL OR NOT ?)"
        return {seed for (seed,) in self._db.execute(query, (key, with_curves))}

    def add(self, key: str, settings: dict[str, Any], episodes: Iterable[Episode]) -> None:
        rows = [(key, each.seed, json.dumps(each.metrics), _packed(each.curves)) for each in episodes]
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", (key, json.dumps(storage.plain(settings))))
            self._db.executemany(
                "INSERT INTO runs VALUES (?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET curves = ifnull(curves, excluded.curves)",
                rows,
            )

    def episodes(self, key: str, label: str, seeds: Iterable[int], with_curves: bool = False) -> Iterator[Episode]:
        """Those of `seeds` that have finished, in that order."""
        query = "SELECT metrics, CASE WHEN ? THEN curves END FROM runs WHERE key = ? AND seed = ?"
        for seed in seeds:
            for metrics, curves in self._db.execute(query, (with_curves, key, seed)).fetchall():
                if curves or not with_curves:
                    yield Episode(label, seed, json.loads(metrics), dict(np.load(io.BytesIO(curves))) if curves else {})


def _packed(curves: dict[str, Any]) -> bytes | None:
    if not curves:
        return None
    buffer = io.BytesIO()
    np.savez(buffer, **curves)
    return buffer.getvalue()
