"""Dividing recordings into a training part and a test part, by video, viewer or link trace."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.tables.parts import PARTS, checked_fraction, held_out, trace_names
from rsma_gym.video.names import labelled
from rsma_gym.video.traces import LinkTrace, Viewing

R = TypeVar("R", Viewing, LinkTrace)

KINDS = ("video", "viewer", "trace")


@dataclass(frozen=True)
class Split:
    """One part of the recordings. With nothing in `by`, it is all of them.

    The names of each kind in `by` are put in the order of their SHA-256 digests, and the first `test_fraction` of
    them are held out for testing. So a split depends on the names and the seed alone.
    """

    part: str = "train"
    by: tuple[str, ...] = ()
    test_fraction: float = 0.25
    seed: int = 0

    @classmethod
    def checked(cls, part: str, by: str | Sequence[str], test_fraction: float, seed: int) -> "Split":
        """The split that a user's arguments describe."""
        kinds = [kind.strip() for kind in by.split(",")] if isinstance(by, str) else by
        if not isinstance(kinds, list | tuple) or not kinds:
            raise InputError(f"split_by={by!r} is not allowed; give one or more of {', '.join(KINDS)}")
        return cls(
            checks.choice("split", part, PARTS),
            tuple(checks.choice("split_by", kind, KINDS) for kind in kinds),
            checked_fraction(test_fraction),
            checks.integer("split_seed", seed, 0),
        )

    def played(self, viewings: Sequence[Viewing]) -> np.ndarray:
        """Which viewings are in this part. Under a split by video and viewer, both must be."""
        videos = self._within(self.part, "video", [viewing.video for viewing in viewings])
        viewers = self._within(self.part, "viewer", [viewing.viewer for viewing in labelled(viewings)])
        if not (videos & viewers).any():
            raise InputError(
                f"no viewer of the {self.part} part watched a video of that part; "
                "split by video or by viewer alone, or try another split_seed"
            )
        return videos & viewers

    def known(self, viewings: Sequence[Viewing]) -> np.ndarray:
        """Which viewings a player may have seen beforehand: all but those of the viewers held out for testing."""
        return self._within("train", "viewer", [viewing.viewer for viewing in labelled(viewings)])

    def viewings(self, viewings: Sequence[Viewing]) -> list[Viewing]:
        """The viewings of this part, each with a viewer."""
        return list(itertools.compress(labelled(viewings), self.played(viewings)))

    def carried(self, traces: Sequence[LinkTrace]) -> np.ndarray:
        """Which link traces are in this part."""
        return self._within(self.part, "trace", trace_names(traces))

    def traces(self, traces: Sequence[LinkTrace]) -> list[LinkTrace]:
        """The link traces of this part."""
        return list(itertools.compress(traces, self.carried(traces)))

    def _within(self, part: str, kind: str, names: Sequence[str]) -> np.ndarray:
        if kind not in self.by:
            return np.ones(len(names), bool)
        remedy = "add files" if kind == "trace" else "add some, or say with head_names how the files are named"
        return held_out(kind, names, self.test_fraction, self.seed, remedy) == (part == "test")


def train_test_split(
    recordings: Sequence[R], by: str | Sequence[str] | None = None, test_fraction: float = 0.25, seed: int = 0
) -> tuple[list[R], list[R]]:
    """Divide viewings or link traces as an environment's `split` argument does, into (training, test).

    Args:
        recordings: What `read_head_traces` or `read_link_traces` returns.
        by: For viewings "viewer" (the default), "video" or "video,viewer"; for link traces "trace". With both video
            and viewer, a viewing is left out if its video is in one part and its viewer in the other.
        test_fraction: The share of the videos, viewers or traces that is held out. Each part gets at least one.
        seed: Chooses which are held out. The order of the recordings, the process and the machine do not matter.
    """
    if not isinstance(recordings, list | tuple) or {type(each) for each in recordings} not in ({Viewing}, {LinkTrace}):
        raise InputError(
            f"the recordings {recordings!r:.80} are not allowed; give a list from read_head_traces or read_link_traces"
        )
    kinds = ("viewer", "video") if isinstance(recordings[0], Viewing) else ("trace",)
    train, test = (Split.checked(part, kinds[0] if by is None else by, test_fraction, seed) for part in PARTS)
    if not set(train.by) & set(kinds):
        raise InputError(f"by={by!r} does not divide a list of {type(recordings[0]).__name__}; give {kinds[0]!r}")
    keep: Callable[..., list[Any]] = Split.viewings if isinstance(recordings[0], Viewing) else Split.traces
    return keep(train, recordings), keep(test, recordings)
