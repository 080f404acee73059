"""The codebook seen as probes: each column measures every user's channel in one direction."""

import numpy as np

_NEGLIGIBLE = 1e-12  # of the strongest column's power


class Columns:
    """`probes` (J, K+1, L) are unit vectors a, such that a gain is `strength` (J, K+1) times |aᴴh|².

    Here h is the user's channel divided by the noise amplitude, and |aᴴh|² is called a unit gain. A column without
    power has a zero probe and is not `active`.
    """

    def __init__(self, codebook: np.ndarray) -> None:
        self.strength = np.einsum("jls,jls->js", codebook.real, codebook.real)
        self.strength += np.einsum("jls,jls->js", codebook.imag, codebook.imag)
        self.active = self.strength > _NEGLIGIBLE * self.strength.max()
        self._inverse = self.active / np.where(self.active, self.strength, 1)
        self.probes = np.empty((*self.strength.shape, codebook.shape[1]), np.complex64)
        np.multiply(codebook.swapaxes(1, 2), np.sqrt(self._inverse)[..., None], out=self.probes, casting="same_kind")
        np.conjugate(self.probes, out=self.probes)

    def unit_gains(self, precoders: np.ndarray | slice, gains: np.ndarray) -> np.ndarray:
        """The env's gains (n, K, K+1) of `precoders` as unit gains (n, K+1, K), stream by user."""
        return gains.swapaxes(1, 2) * self._inverse[precoders, :, None]

    def spread(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The precoders and streams of at most so many active columns, from all over the codebook."""
        precoders, streams = np.nonzero(self.active)
        picked = np.linspace(0, len(precoders), min(most, len(precoders)), endpoint=False).astype(int)
        return precoders[picked], streams[picked]
