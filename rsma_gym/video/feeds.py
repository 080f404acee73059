"""Which viewing and which link trace each lane plays. Each family adds the arrays that its kernels read."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.recorded import Recorded, mark_of
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.tables.parts import trace_names
from rsma_gym.video.names import viewing_names
from rsma_gym.video.predictors import ViewingInfo
from rsma_gym.video.splits import Split
from rsma_gym.video.traces import LinkTrace, Viewing

VIEWING, LINK_TRACE = "viewing", "link trace"


class Feed:
    """Gives each episode its viewer or its link."""

    def __init__(self, n_lanes: int, purpose: Purpose) -> None:
        self.recorded: dict[str, Recorded] = {}
        self._streams = Streams(n_lanes, purpose)

    def describe(self, lane: int) -> dict[str, str]:
        """The names of the recordings that a lane plays. A synthetic feed has none."""
        return {}


class ViewerFeed(Feed):
    """Gives each episode its viewer."""

    def info(self, lane: int, time_s: float) -> ViewingInfo:
        """What a user's predictor is told of a lane's viewing."""
        return ViewingInfo("", "synthetic", time_s)


class ViewingPlaylist(ViewerFeed):
    """The viewings in one part of a split, of which each episode plays one."""

    def __init__(self, n_lanes: int, viewings: Sequence[Viewing], split: Split) -> None:
        super().__init__(n_lanes, Purpose.VIEWER)
        # Named before the split, so that a viewing has one name whichever part is played.
        self._names = list(compress(viewing_names(viewings), split.played(viewings)))
        self._viewings = split.viewings(viewings)
        self.recorded[VIEWING] = Recorded([mark_of(each.yaw, each.pitch) for each in self._viewings], n_lanes)
        self._playing = self.recorded[VIEWING].first

    def choose(self, lanes: np.ndarray, seeds: Sequence[int | None], asked: int | None) -> np.ndarray:
        """Give each lane the viewing `asked`, or else its seed's, and return their indices."""
        if asked is not None:
            asked = checks.integer("viewing", asked, 0, len(self._names) - 1)
        self._streams.seed(lanes, seeds)
        by_seed = [self.pick(seed, self._streams.generators[lane]) for lane, seed in zip(lanes, seeds, strict=True)]
        self._playing[lanes] = by_seed if asked is None else asked
        return self._playing[lanes]

    def pick(self, seed: int | None, rng: np.random.Generator) -> int:
        """The viewing that a seed plays, or with no seed one at random.

        A stride near the golden section spreads a few seeds over all videos, and any n in a row over all n viewings.
        """
        n = len(self._names)
        stride = round(0.618 * n)
        while math.gcd(stride, n) > 1:
            stride += 1
        return int(rng.integers(n)) if seed is None else seed * stride % n

    def describe(self, lane: int) -> dict[str, str]:
        viewing = self._viewings[self._playing[lane]]
        return {"video": viewing.video, "viewer": viewing.viewer, "viewing": self._names[self._playing[lane]]}

    def info(self, lane: int, time_s: float) -> ViewingInfo:
        viewing = self._viewings[self._playing[lane]]
        return ViewingInfo(viewing.file, viewing.viewer, time_s, viewing.video)


class LinkPlaylist(Feed):
    """The link traces in one part of a split, of which each episode plays one."""

    def __init__(self, n_lanes: int, traces: Sequence[LinkTrace], split: Split) -> None:
        super().__init__(n_lanes, Purpose.LINK)
        self._names = list(compress(trace_names(traces), split.carried(traces)))
        self._traces = split.traces(traces)
        self.recorded[LINK_TRACE] = Recorded([mark_of(each.duration_s, each.mbps) for each in self._traces], n_lanes)
        self._playing = self.recorded[LINK_TRACE].first

    def describe(self, lane: int) -> dict[str, str]:
        return {"link_trace": self._names[self._playing[lane]]}
