"""Caches whose limit is in bytes."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from cachetools import LRUCache, cached, keys

from rsma_gym.core.files import version_of

P = ParamSpec("P")
T = TypeVar("T")

# Python's own objects around an entry's arrays. Counting them bounds the number of small entries too.
_ENTRY_BYTES = 1024


def sized_cache(
    max_bytes: int, size_of: Callable[[Any], int], key: Callable[..., Hashable] = keys.hashkey
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Keeps a function's most recently used results that together fit in `max_bytes`. They must never be changed."""
    return cached(
        LRUCache(max_bytes, lambda value: size_of(value) + _ENTRY_BYTES), key, condition=threading.Condition()
    )


def by_file_version(file: str | Path, *others: Hashable) -> Hashable:
    """The key for a function whose first argument is a file, so that it reads the file again after a change."""
    return file, version_of(file), *others
