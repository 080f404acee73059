"""What the command says when something goes wrong."""

import sys
import traceback

import typer

FAILED, MISUSED, INTERRUPTED = 1, 2, 130
"""Exit statuses."""


def report(error: BaseException) -> int:
    """Print one line for a mistake in how the command was used, and the traceback of a bug. Gives the exit status."""
    from rsma_agents.experiments.provenance import is_our_file, is_users_file

    frames = traceback.extract_tb(error.__traceback__)
    raised_by_us = is_our_file(frames[-1].filename) and (frames[-1].line or "").startswith("raise ")
    if isinstance(error, SystemExit) and not any(is_users_file(frame.filename) for frame in frames):
        return FAILED  # Typer's way out when the reader of a pipe has gone
    if isinstance(error, typer.TyperException):
        return _one_line(error.format_message())
    # A note says that the error arose in a run, and a cause in a user's file that their code is at fault.
    if not hasattr(error, "__notes__") and not any(is_users_file(file) for file in _files(error.__cause__)):
        if isinstance(error, ValueError | ImportError | OSError) and raised_by_us:
            return _one_line(str(error))
        if isinstance(error, OSError) and not any(is_users_file(frame.filename) for frame in frames):
            return _one_line(str(error))
    traceback.print_exception(error)
    return FAILED


def _one_line(message: str) -> int:
    print("rsma-gym: error:", *message.split(), file=sys.stderr)
    return MISUSED


def _files(error: BaseException | None) -> list[str]:
    """The files in the tracebacks of an error and its causes."""
    if error is None:
        return []
    return [frame.filename for frame in traceback.extract_tb(error.__traceback__)] + _files(error.__cause__)
