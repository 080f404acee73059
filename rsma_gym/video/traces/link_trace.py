"""A link's throughput over time."""

from dataclasses import dataclass

import numpy as np

from rsma_gym.tables.errors import require
from rsma_gym.tables.samples import TimeSeries, checked_series, require_span, whole_slots

_MAX_MBPS = 1_000_000


@dataclass(frozen=True, eq=False)
class LinkTrace(TimeSeries):
    """Throughput that is constant over each of a run of intervals.

    The constructor checks and copies its arrays.

    Attributes:
        duration_s: (n,) float64, each interval's length, above 0.
        mbps: (n,) float64, each interval's throughput in Mbit/s, 0 or more.
        file: The file it was read from, if any.
    """

    duration_s: np.ndarray
    mbps: np.ndarray
    file: str = ""

    def __post_init__(self) -> None:
        duration_s, mbps = checked_series(duration_s=self.duration_s, mbps=self.mbps)
        require(
            duration_s > 0,
            lambda i: f"the interval lasts {duration_s[i]:g} s; expected more than 0, so correct or remove it",
        )
        require_throughput(mbps)
        require_span(np.cumsum(duration_s))
        self._freeze(duration_s=duration_s, mbps=mbps)

    def resample(self, slot_s: float) -> np.ndarray:
        """The time-weighted mean throughput of each whole slot, (n_slots,) float64 in Mbit/s.

        A trace shorter than a slot gives one slot with its mean.
        """
        ends_s = np.append(0, np.cumsum(self.duration_s))
        megabits = np.append(0, np.cumsum(self.duration_s * self.mbps))
        n_slots = max(1, whole_slots(ends_s[-1], slot_s))
        edges_s = np.minimum(np.arange(n_slots + 1) * float(slot_s), ends_s[-1])
        means = np.diff(np.interp(edges_s, ends_s, megabits)) / np.diff(edges_s)
        # Differences of long sums round; a mean cannot leave the range of its terms.
        return np.clip(means, self.mbps.min(), self.mbps.max())


def require_throughput(mbps: np.ndarray) -> None:
    require(
        (mbps >= 0) & (mbps <= _MAX_MBPS),
        lambda i: (
            f"throughput is {mbps[i]:g} Mbit/s; expected 0 to {_MAX_MBPS:,}, so check its unit and write an outage as 0"
        ),
    )
