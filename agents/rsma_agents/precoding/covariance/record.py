"""Each precoder's observed rates, which overrule the model as far as they contradict it."""

import numpy as np

_SIGNIFICANCE = 2.0  # in standard errors
_USUAL_DOUBT = 0.1  # sets how much more the often sensed precoders count in judging the model


class Record:
    """`doubt` is the variance of the model's error in a precoder's mean rate, relative to that of fading."""

    def __init__(self, n_precoders: int) -> None:
        self._counts, self._sums = np.zeros(n_precoders), np.zeros(n_precoders)
        self.doubt = 0.0

    def add(self, precoders: np.ndarray, rates: np.ndarray) -> None:
        self._counts[precoders] += 1
        self._sums[precoders] += rates

    def judge(self, precoders: np.ndarray, modelled: np.ndarray) -> None:
        """Set `doubt` from the rates (n, draws) that the model gives `precoders`."""
        # A lone sample is the sweep's, for whose luck the precoder may have been picked.
        tried = self._counts[precoders] > 1
        counts, sums, modelled = self._counts[precoders[tried]], self._sums[precoders[tried]], modelled[tried]
        fading = float(modelled.var(axis=1).mean()) if tried.any() else 0.0
        if fading > 0:
            noise = 1 / counts + 1 / modelled.shape[1]
            weights = 1 / (noise + _USUAL_DOUBT) ** 2
            excess = weights @ ((sums / counts - modelled.mean(axis=1)) ** 2 / fading - noise)
            error = np.sqrt(2) * np.linalg.norm(weights * noise)
            self.doubt = max(float((excess - _SIGNIFICANCE * error) / weights.sum()), 0.0)

    def adjusted(self, precoders: np.ndarray | slice, modelled: np.ndarray) -> np.ndarray:
        """The rates (n, draws) of `precoders`, with each mean moved toward the observed one."""
        if self.doubt == 0:
            return modelled
        counts = self._counts[precoders]
        shifts = (self._sums[precoders] - counts * modelled.mean(axis=1)) / (counts + 1 / self.doubt)
        return np.maximum(modelled + shifts[:, None].astype(np.float32), 0)
