"""BLAS rounds differently on different numbers of threads, and results must not depend on the workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Also a decorator, as `@one_thread()`."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
