"""What happens around a kernel's first compilation: listeners are told, and other processes wait for its result.

This module does not load Numba, so that a command can listen before it knows whether it needs any kernel.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# A lock ends with its process. This limit is for one that has been stopped while it compiles, as by Ctrl-Z.
_LONGEST_WAIT_S = 60

listeners: list[Callable[[], object]] = []
"""Each is called when a kernel that is not yet cached is first needed, and is then dropped."""

_claimed: set[Path] = set()


def tell_listeners() -> None:
    """Call and drop the `listeners`."""
    with suppress(IndexError):  # the list is empty, perhaps because another thread has just taken the last
        while True:
            listeners.pop()()


@contextmanager
def first_compilation(folder: Path, stem: str) -> Iterator[None]:
    """Hold a kernel's lock, unless `folder` has its entry already. `stem` is how the names of its files begin.

    A process that has waited for the lock finds the kernel in the cache. Processes cannot wait for each other in a
    ring, since one that holds a kernel's lock asks only for those of the kernels that it calls. The lock only saves
    work, so where it cannot be had the kernel is compiled without it.
    """
    lock_file = folder / f"{stem}compiling.nbl"
    if lock_file in _claimed or _is_cached(folder, stem):  # a recursive kernel asks for its own lock again
        yield
        return
    import filelock  # here, since most runs compile nothing and the import is slow

    tell_listeners()
    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # a timeout, a read-only folder, or a file system without locks
            held.enter_context(filelock.FileLock(lock_file, timeout=_LONGEST_WAIT_S))
        _claimed.add(lock_file)
        held.callback(_claimed.discard, lock_file)
        yield


def _is_cached(folder: Path, stem: str) -> bool:
    """Whether the folder has Numba's index of the kernel."""
    with suppress(OSError):
        return any(file.name.startswith(stem) and file.suffix == ".nbi" for file in folder.iterdir())
    return False
