"""The link: throughput traces that loop, and the time that they take to carry a download."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, fill_normal
from rsma_gym.video.feeds import Feed, LinkPlaylist
from rsma_gym.video.splits import Split
from rsma_gym.video.traces import LinkTrace

_LEAST_MEAN_MBPS = 1e-6

# The synthetic link is a slow and a fast Gaussian process, summed and mapped to a throughput for each second. The
# constants follow the Ghent 4G logs at half their rate: their percentiles, their outages and their memory.
_SLOW_SHARE, _SLOW_MEMORY, _FAST_MEMORY = 0.68, 0.983, 0.3
_DEVIATIONS = np.array([-2.35, -1.645, -1.282, 0.0, 1.282, 2.326, 4.0])
_MBPS = np.array([0.0, 2.7, 4.8, 13.9, 24.9, 31.4, 40.0])
_SPARE_S = 120  # beyond the video's length, so that few sessions stall for long enough to loop


class RunningTotals(NamedTuple):
    """Traces laid end to end, each as its running totals from 0, and where each lane is in its own."""

    time_s: np.ndarray
    megabits: np.ndarray
    """What a trace has carried by each of those times."""
    span: np.ndarray
    """(lanes, 2): where a lane's trace starts and stops in both."""
    position_s: np.ndarray
    """(lanes,): the present, on the trace's clock. It runs on past the trace's end."""


@kernel
def transfer_s(time_s: np.ndarray, megabits: np.ndarray, start_s: float, size_mbit: float) -> float:
    """How long one trace, given as running totals and looped, takes from `start_s` to carry `size_mbit` > 0."""
    period_s, per_period = time_s[-1], megabits[-1]
    start_s %= period_s
    after = max(_first_reaching(time_s, start_s), 1)
    goal = _between(time_s, megabits, after, start_s) + size_mbit
    loops = math.floor(goal / per_period)
    goal -= loops * per_period
    if goal <= 0:  # the last bit of a loop may arrive before an outage that ends the trace
        loops, goal = loops - 1, per_period
    goal = min(goal, per_period)
    end_s = _between(megabits, time_s, _first_reaching(megabits, goal), goal)
    return max(loops * period_s + end_s - start_s, 0.0)


@kernel
def _first_reaching(rising: np.ndarray, value: float) -> int:
    """As `np.searchsorted`, which takes seconds to compile."""
    low, high = 0, len(rising) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low


@kernel
def _between(x: np.ndarray, y: np.ndarray, after: int, at: float) -> float:
    """The straight line from point `after` − 1 to point `after`, at x = `at`."""
    return y[after - 1] + (at - x[after - 1]) / (x[after] - x[after - 1]) * (y[after] - y[after - 1])


class RecordedLinks(LinkPlaylist):
    """Each episode plays one of the traces, from a time drawn evenly over its length."""

    def __init__(self, n_lanes: int, traces: Sequence[LinkTrace], split: Split, scale: float) -> None:
        super().__init__(n_lanes, traces, split)
        times = [np.append(0, trace.duration_s.cumsum()) for trace in self._traces]
        carried = [np.append(0, (scale * trace.mbps * trace.duration_s).cumsum()) for trace in self._traces]
        for trace, name, time_s, megabits in zip(self._traces, self._names, times, carried, strict=True):
            if megabits[-1] < _LEAST_MEAN_MBPS * time_s[-1]:
                raise InputError(
                    f"the link trace {trace.file or name} never delivers: its mean throughput is "
                    f"{megabits[-1] / time_s[-1]:g} Mbit/s, so no download would end; remove it, or check its unit"
                )
        bounds = np.cumsum([0, *map(len, times)])
        self._spans = np.column_stack([bounds[:-1], bounds[1:]])
        self._periods_s = [time_s[-1] for time_s in times]
        span = np.zeros((n_lanes, 2), np.int64)
        self.totals = RunningTotals(np.concatenate(times), np.concatenate(carried), span, np.zeros(n_lanes))

    def checked_choice(self, trace: int | None) -> int | None:
        """The `link` option of a reset."""
        return None if trace is None else checks.integer("link", trace, 0, len(self._names) - 1)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], trace: int | None) -> None:
        """Begin a trace in each lane."""
        self._streams.seed(lanes, seeds)
        for lane in lanes:
            which, when = self._streams.generators[lane].random(2)
            self._playing[lane] = chosen = int(which * len(self._names)) if trace is None else trace
            self.totals.span[lane], self.totals.position_s[lane] = self._spans[chosen], when * self._periods_s[chosen]


class SyntheticLinks(Feed):
    """Draws a new trace for each episode."""

    def __init__(self, n_lanes: int, video_s: float, scale: float) -> None:
        super().__init__(n_lanes, Purpose.LINK)
        n_seconds = math.ceil(video_s) + _SPARE_S
        checks.fits_in_memory(f"{n_lanes} lanes of {video_s:g} s", 16 * n_lanes * n_seconds, "lower n_segments")
        time_s = np.tile(np.arange(n_seconds + 1.0), n_lanes)
        span = (np.arange(n_lanes)[:, None] + [0, 1]) * (n_seconds + 1)
        self.totals = RunningTotals(time_s, np.zeros_like(time_s), span, np.zeros(n_lanes))
        self._scale = scale

    def checked_choice(self, trace: int | None) -> None:
        """The `link` option of a reset."""
        if trace is not None:
            raise InputError(f"link={trace!r} picks a recorded trace, but there are none; give link_traces=")

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], trace: int | None) -> None:
        """Begin a trace in each lane."""
        self._streams.seed(lanes, seeds)
        _draw_traces(lanes, self._streams.handles, self._scale, self.totals)


@kernel
def _draw_traces(lanes: np.ndarray, handles: np.ndarray, scale: float, totals: RunningTotals) -> None:
    n_seconds = totals.span[0, 1] - 1
    draws = np.empty(2 * n_seconds + 2, np.float32)
    for lane in lanes:
        fill_normal(handles, lane, draws)
        slow, fast, first = float(draws[-1]), float(draws[-2]), totals.span[lane, 0]
        # The last second always carries data, so that no trace is all outage.
        for second in range(n_seconds):
            slow = _SLOW_MEMORY * slow + math.sqrt(1 - _SLOW_MEMORY**2) * draws[2 * second]
            fast = _FAST_MEMORY * fast + math.sqrt(1 - _FAST_MEMORY**2) * draws[2 * second + 1]
            deviation = math.sqrt(_SLOW_SHARE) * slow + math.sqrt(1 - _SLOW_SHARE) * fast
            deviation = min(max(deviation, _DEVIATIONS[1 if second == n_seconds - 1 else 0]), _DEVIATIONS[-1])
            mbps = _between(_DEVIATIONS, _MBPS, max(_first_reaching(_DEVIATIONS, deviation), 1), deviation)
            totals.megabits[first + second + 1] = totals.megabits[first + second] + scale * mbps
        totals.position_s[lane] = 0.0
