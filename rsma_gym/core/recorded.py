"""Which recorded data an env plays, so that a model is never tested unawares on what it trained on."""

import hashlib
from collections.abc import Sequence

import numpy as np

_SAMPLES_PER_MARK = 64  # enough to tell recordings apart, and cheap for thousands of them


class Recorded:
    """The pieces of one kind that an env may play, such as viewings or a channel's slots, and those of each lane.

    A piece is known by its mark, a number that follows from its content and not from its name or place.
    """

    def __init__(self, marks: Sequence[int] | np.ndarray, n_lanes: int) -> None:
        self.marks = np.asarray(marks, np.uint64)
        self.first = np.zeros(n_lanes, np.int64)
        """The piece that each lane's episode starts with."""
        self.count = np.ones(n_lanes, np.int64)
        """How many it plays in a row. After the last comes the first."""

    def playing(self, lane: int) -> np.ndarray:
        """The marks of a lane's episode."""
        count = min(self.count[lane], len(self.marks))
        return self.marks.take(self.first[lane] + np.arange(count), mode="wrap")


def mark_of(*series: np.ndarray) -> int:
    """The mark of a recording, in single precision so that another machine's rounding does not change it."""
    samples = (each[:: 1 + len(each) // _SAMPLES_PER_MARK].astype(np.float32).tobytes() for each in series)
    return int.from_bytes(hashlib.blake2b(b"".join(samples), digest_size=8).digest())
