"""Learning that users are sometimes blocked. Such a user's estimate is mostly noise, and looks far too strong."""

from typing import NamedTuple

import numpy as np

from rsma_gym.radio.beams import squared

_GAINS = np.array([1e-3, 1e-2, 1e-1])
_SHARES = np.array([0.03, 0.1, 0.3, 0.5, 0.8])
_CLEAR_EVIDENCE = 6.0  # in nats


class Fades(NamedTuple):
    """In this `share` of the slots a user has only this `gain`. Each is one number, or (K, 1)."""

    gain: float | np.ndarray
    share: float | np.ndarray

    def blocked(self, estimates: np.ndarray, noise: np.ndarray, if_clear: np.ndarray) -> np.ndarray:
        """Whether each of `estimates` (K, n, L), whose log density is `if_clear` (K, n), is more likely blocked."""
        return _log_odds(self.gain, estimates, noise, if_clear) > np.log((1 - self.share) / self.share)


def learn_fades(estimates: np.ndarray, noise: np.ndarray, if_clear: np.ndarray) -> Fades | None:
    """The likeliest fades on a grid, or None if `estimates` (K, n, L) do not clearly show any."""
    odds = _log_odds(_GAINS[:, None, None], estimates, noise, if_clear).reshape(len(_GAINS), 1, -1)
    if odds.clip(0).sum(axis=2).max() < _CLEAR_EVIDENCE:
        return None
    evidence = np.logaddexp(np.log1p(-_SHARES)[:, None], np.log(_SHARES)[:, None] + odds).sum(axis=2)
    gain, share = np.unravel_index(evidence.argmax(), evidence.shape)
    return Fades(_GAINS[gain], _SHARES[share]) if evidence.max() > _CLEAR_EVIDENCE else None


def _log_odds(gain: float | np.ndarray, estimates: np.ndarray, noise: np.ndarray, if_clear: np.ndarray) -> np.ndarray:
    variance = gain + noise[:, None]
    return -squared(estimates).sum(axis=2) / variance - estimates.shape[2] * np.log(variance) - if_clear
