"""What the command says when something goes wrong."""

import sys
import traceback
from itertools import takewhile
from typing import Any

import typer

from rsma_agents.core.learner import DivergedError
from rsma_gym.core import InputError

FAILED, MISUSED, INTERRUPTED = 1, 2, 130
"""Exit statuses."""
_UsageError: Any = typer.BadParameter.__base__  # the base of all that its parser raises, which Typer does not export


def report(error: BaseException) -> int:
    """Print one line for what the user can mend, and the traceback of a bug. Gives the exit status."""
    from rsma_agents.experiments.provenance.code import is_our_file, is_users_file
    from rsma_agents.experiments.saved.files import is_out_of_space
    from rsma_agents.experiments.saved.runner import RunsFailedPlainlyError

    beyond_ours = takewhile(lambda file: not is_our_file(file), reversed(_files(error)))
    in_users_code = any(map(is_users_file, [*beyond_ours, *_files(error.__cause__)]))
    if isinstance(error, SystemExit) and not in_users_code:
        return FAILED  # Typer's way out when the reader of a pipe has gone
    if isinstance(error, _UsageError):
        return _one_line(error.format_message())
    if isinstance(error, DivergedError | RunsFailedPlainlyError):
        return _one_line(". ".join([str(error), *getattr(error, "__notes__", ())]), FAILED)
    if is_out_of_space(error):
        return _one_line(f"a file could not be written ({error}); free some space, and run again")
    # A note says that the error arose in a run.
    if isinstance(error, InputError | OSError) and not in_users_code and not hasattr(error, "__notes__"):
        return _one_line(str(error))
    traceback.print_exception(error)
    return FAILED


def _one_line(message: str, status: int = MISUSED) -> int:
    print("rsma-gym: error:", *message.split(), file=sys.stderr)
    return status


def _files(error: BaseException | None) -> list[str]:
    return [frame.filename for frame in traceback.extract_tb(error.__traceback__)] if error else []
