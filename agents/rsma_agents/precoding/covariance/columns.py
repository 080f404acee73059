"""The codebook seen as probes: each column measures every user's channel in one direction."""

import numpy as np

from rsma_gym.radio.rates import planes

_NEGLIGIBLE = 1e-12


class Columns:
    """`probes` (J, K+1, L) are unit vectors a, such that a gain is `strength` (J, K+1) times |aᴴh|².

    Here h is the user's channel divided by the noise amplitude. A column without power has a zero probe and
    is not `active`. `planes` is the codebook as the rate kernels take it.
    """

    def __init__(self, codebook: np.ndarray) -> None:
        columns = codebook.swapaxes(1, 2)
        self.planes = planes(columns, np.float32)
        self.strength = (abs(columns) ** 2).sum(axis=2)
        self.active = self.strength > _NEGLIGIBLE * self.strength.max()
        self._inverse = self.active / np.where(self.active, self.strength, 1)
        self.probes = np.ascontiguousarray(columns.conj() * np.sqrt(self._inverse)[..., None], np.complex64)

    def unit_gains(self, precoders: np.ndarray | slice, gains: np.ndarray) -> np.ndarray:
        """The gains (n, K, K+1) of `precoders` as their probes would have measured them."""
        return gains * self._inverse[precoders, None]

    def spread(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The precoders and streams of at most so many active columns, from all over the codebook."""
        precoders, streams = np.nonzero(self.active)
        picked = np.linspace(0, len(precoders), min(most, len(precoders)), endpoint=False).astype(int)
        return precoders[picked], streams[picked]

    def measurements(self, precoders: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The active probes (M, L) of `precoders`, and their part (K, M) of `gains` (n, K, K+1)."""
        active = self.active[precoders]
        return self.probes[precoders][active], gains.swapaxes(0, 1)[:, active]


def mean_gains(covariance: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """aᴴRa (K, M), for covariances (K, L, L) and probes (M, L)."""
    return ((probes.conj() @ covariance) * probes).sum(axis=2).real
