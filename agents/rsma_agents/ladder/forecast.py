"""What the link may carry during the next downloads."""

from statistics import NormalDist

import numpy as np

_STAGES = np.arange(4)  # the downloads that are forecast

# The forecast is the recent mean, plus a part of the last download's departure from it that fades by stages.
_RECENT_RATE = 0.15
_DEPARTURE_KEPT = 0.4 * 0.7**_STAGES

# Around it lie equally likely outcomes: log-normal with a longer tail below, and wider at later stages.
_N_OUTCOMES = 9
_NORMAL = np.array([NormalDist().inv_cdf((index + 0.5) / _N_OUTCOMES) for index in range(_N_OUTCOMES)])
_DEVIATIONS = (1 + 0.15 * _STAGES)[:, None] * (_NORMAL - 0.15 * np.minimum(_NORMAL, 0) ** 2)

# A link varies by nearly as many Mbit/s when it is slow as when it is fast. So the spread of the logarithm grows as a
# power of the usual rate over the forecast one, within limits.
_USUAL_RATE = 0.02
_WIDENING_POWER, _WIDENING_LIMITS = 0.75, (0.5, 2.0)

_TINY = 1e-9


class LinkForecast:
    """Learns from each lane's downloads. `spread` is the standard deviation of the log of the usual throughput."""

    def __init__(self, n_lanes: int, rtt_s: float, spread: float) -> None:
        self._rtt_s, self._spread = rtt_s, spread
        self._downloads, self._last, self._recent, self._usual = (np.zeros(n_lanes) for _ in range(4))

    def start(self, lanes: np.ndarray) -> None:
        """Forget the link in `lanes`."""
        self._downloads[lanes] = self._last[lanes] = self._recent[lanes] = self._usual[lanes] = 0

    def learn(self, megabits: np.ndarray, download_s: np.ndarray) -> None:
        """Note the rate at which the link carried a download, after its round trip."""
        self._last[...] = megabits / np.maximum(download_s - self._rtt_s, _TINY)
        self._downloads += 1
        for mean, rate in ((self._recent, _RECENT_RATE), (self._usual, _USUAL_RATE)):
            mean += np.maximum(1 / self._downloads, rate) * (self._last - mean)

    def outcomes(self) -> np.ndarray:
        """Equally likely throughputs (lanes, coming downloads, outcomes), in Mbit/s."""
        forecast = self._recent[:, None] + (self._last - self._recent)[:, None] * _DEPARTURE_KEPT
        widening = ((self._usual / (forecast[:, 0] + _TINY)) ** _WIDENING_POWER).clip(*_WIDENING_LIMITS)
        return forecast[:, :, None] * np.exp(self._spread * widening[:, None, None] * _DEVIATIONS)
