"""A cache whose limit is in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

# Python's own objects around an entry's arrays. Counting them bounds the number of small entries too.
_ENTRY_BYTES = 1024


class SizedCache(Generic[T]):
    """Keeps the most recently used values that together fit in `max_bytes`. Values must never be changed."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.n_bytes = 0
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: Hashable, build: Callable[[], T], size_of: Callable[[T], int]) -> T:
        """The value kept under `key`, or else `build()`, which takes `size_of(value)` bytes."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
            value = build()
            size = size_of(value) + _ENTRY_BYTES
            if size <= self.max_bytes:
                self._entries[key] = value, size
                self.n_bytes += size
                while self.n_bytes > self.max_bytes:
                    _, (_, freed) = self._entries.popitem(last=False)
                    self.n_bytes -= freed
            return value
