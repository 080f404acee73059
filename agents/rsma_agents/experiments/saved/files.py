"""Writing results so that nothing is half written, overwritten unasked or run as a formula."""

import errno
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from rsma_agents.experiments.provenance.arguments import FORMAT_VERSION
from rsma_agents.experiments.results.learning import MODELS
from rsma_agents.experiments.saved import upgrade
from rsma_gym.core import InputError
from rsma_gym.core.values import plain

if TYPE_CHECKING:
    import pandas as pd

SETTINGS, RESULTS, FAILURES = "settings.json", "results.csv", "failures.csv"
_FORMULA = re.compile(r"'*[-=+@\t\r]")  # or text that would look like a formula made harmless
_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DamagedError(InputError):
    """A stored file cannot be read."""


def is_out_of_space(error: BaseException) -> bool:
    """Whether a write failed for a full disk, a quota, or a limit on the size of files."""
    return isinstance(error, OSError) and error.errno in _OUT_OF_SPACE


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block finishes."""
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if not is_out_of_space(error):
            raise
        raise OSError(f"{path.name} could not be written ({error.strerror}); free some space, and run again") from error
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def reserve(paths: Sequence[Path], overwrite: bool) -> Iterator[None]:
    """Hold `paths` against other commands, having made sure that they can be written, and that this loses nothing."""
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    with _locked(paths[0].with_name(f".{paths[0].name}.lock"), paths[0]):
        _refuse_existing(paths, overwrite)
        yield


@contextmanager
def result_folder(
    out: Path, settings: Mapping[str, Any], names: Iterable[str], overwrite: bool, resume: bool = False
) -> Iterator[Path]:
    """Hold the folder `out` against other commands, and give a scratch folder for this command's files.

    If the block finishes, those files replace all of the earlier command's, and `settings.json` lists them. Files
    that no command wrote are left alone. So are the run store, and any file that this one reads, such as a model.

    Args:
        names: The files that may be written, so that one in the way is reported before any work.
        resume: Whether earlier results with equal settings may be replaced without `overwrite`.
    """
    if out.is_file():
        raise InputError(f"{out} is a file; give a folder for --out")
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out / ".lock", out):
        earlier, earlier_files = _earlier_results(out)
        names, inputs = list(names), {Path(file).resolve() for file in _files_read(settings)}
        if in_the_way := [out / name for name in names if (out / name).resolve() in inputs]:
            raise InputError(f"{in_the_way[0]} would be both read and replaced by this command; choose another --out")
        earlier_files = [name for name in earlier_files if (out / name).resolve() not in inputs]
        replaceable = [SETTINGS, *earlier_files] if resume and earlier == plain(settings) else []
        if resume and earlier is not None and not replaceable and not overwrite:
            raise InputError(
                f"{out} holds the results of other settings, code or data; choose another --out, or pass --overwrite "
                "to replace its tables and plots (finished runs are kept, and reused only where all of those match)"
            )
        _refuse_existing([out / name for name in (*names, SETTINGS) if name not in replaceable], overwrite)
        stage = out / ".partial"
        shutil.rmtree(stage, ignore_errors=True)  # left by a command that was killed
        stage.mkdir()
        try:
            yield stage
            files = sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())
            lines = {name: count_lines(stage / name) for name in files if name.endswith(".csv")}
            write_json(stage / SETTINGS, {**settings, "files": files, "lines": lines})
            for name in earlier_files:
                _remove(out, name)
            for name in (SETTINGS, *files):
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).replace(out / name)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _files_read(settings: object) -> Iterator[str]:
    """Each file whose digest stands anywhere in the settings: the data and the models that the results come from."""
    if isinstance(settings, Mapping):
        yield from settings.get("files_sha256", ())
        settings = list(settings.values())
    if isinstance(settings, list):
        for part in settings:
            yield from _files_read(part)


def _remove(out: Path, name: str) -> None:
    """Remove a file, and the folders within `out` that this leaves empty."""
    (out / name).unlink(missing_ok=True)
    for folder in Path(name).parents[:-1]:
        with suppress(OSError):
            (out / folder).rmdir()


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write each content under its name, which may have folders."""
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)


def _earlier_results(out: Path) -> tuple[dict[str, Any] | None, list[str]]:
    """The settings of the results in `out`, if there are any, and those of the folder's files that belong to them."""
    try:
        settings = read_settings(out)
    except (FileNotFoundError, DamagedError):
        return None, []
    present = [
        path.relative_to(out).as_posix() for each in ("*", f"{MODELS}/*/*") for path in out.glob(each) if path.is_file()
    ]
    written = upgrade.written_files(settings, present)
    return {name: value for name, value in settings.items() if name not in ("files", "lines")}, written


def count_lines(path: Path) -> int:
    """Count the lines that are complete. `settings.json` has their number for each table, so that a cut one shows."""
    with path.open("rb") as file:
        return sum(line.endswith(b"\n") for line in file)


def read_settings(folder: Path) -> dict[str, Any]:
    """A result folder's `settings.json`, of any format up to the present one."""
    path = folder / SETTINGS
    try:
        settings = json.loads(path.read_bytes())
        version = int(settings["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"{path} is damaged, or was not written by rsma-gym") from error
    refuse_newer(path, version)
    return settings


def refuse_newer(path: Path, version: int) -> None:
    """Raise an error for a file of a later format, which must be neither read nor replaced."""
    if version > FORMAT_VERSION:
        raise InputError(f"{path} is in format {version}, from a newer rsma-gym; upgrade, or choose another --out")


@contextmanager
def _locked(lock_file: Path, out: Path) -> Iterator[None]:
    """Hold `out` against other commands. The system frees a lock when its process ends, even by a kill."""
    if not os.access(lock_file.parent, os.W_OK):
        raise InputError(f"{lock_file.parent} is not writable; choose another --out")
    try:
        lock = filelock.FileLock(lock_file).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"another run is writing to {out}; wait for it, or choose another --out") from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it only on release
                lock_file.unlink()


def _refuse_existing(paths: Iterable[Path], overwrite: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists; choose another --out, or pass --overwrite")


def write_json(path: Path, content: object) -> None:
    """Write strict JSON in UTF-8."""
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(plain(content), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from reading a user's text as a formula."""
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def from_text(cell: Any) -> Any:
    """Undo `as_text`."""
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _FORMULA.match(cell) else cell


def write_csv(path: Path, tables: "pd.DataFrame | Iterator[pd.DataFrame]") -> None:
    """Write a DataFrame, or an iterator of them with the same columns."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for n, table in enumerate(tables if isinstance(tables, Iterator) else [tables]):
            file.write(csv_text(table, header=n == 0))


def csv_text(table: "pd.DataFrame", header: bool = True) -> str:
    """A table as CSV, in which users' text stays text."""
    texts = {name: table[name].map(as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    return str(table.assign(**texts).rename(columns=as_text).to_csv(index=False, header=header, lineterminator="\n"))
