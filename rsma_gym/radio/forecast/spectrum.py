"""Prediction from each user's own spectrum of angles and Doppler shifts. Estimates are beams (K, slots, L)."""

import math

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.forecast.beamspace import Beamspace
from rsma_gym.radio.forecast.levinson import solve_filters
from rsma_gym.radio.forecast.prediction import Predictor, last_errors

MOST_ORDER = 24
MOST_BEAMS = 4  # in a group
MOST_ANTENNAS = 256  # the table of waves grows with their square
_TAPER = 0.25  # the power of a sine window, which keeps strong paths from leaking into empty shifts
_SLOTS_JUDGED, _LEAST_JUDGED = 16, 3
_RIDGE = 1e-6


def group_size(n_antennas: int) -> int:
    """How many neighbouring beams are predicted together."""
    return max(size for size in range(1, MOST_BEAMS + 1) if n_antennas % size == 0)


class Spectrum:
    """Makes the Wiener filters that each user's periodogram gives each group of beams."""

    def __init__(self, beamspace: Beamspace, lead: int) -> None:
        self._waves, self.lead = beamspace.waves, lead
        n_angles, n_antennas = self._waves.shape
        self.n_beams = group_size(n_antennas)
        groups = self._waves.T.reshape(-1, self.n_beams, n_angles)
        self._pairs = (groups[:, :, None] * groups[:, None]).reshape(-1, n_angles)

    def filters(self, recent: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The filters, as a `Predictor` holds them, for estimates with a `noise` (K,)."""
        n_users, n_slots, n_antennas = recent.shape
        order = min(n_slots - self.lead + 1, MOST_ORDER)
        taper = np.sin(np.pi / n_slots * np.arange(0.5, n_slots)) ** _TAPER
        n_shifts = 2 ** (n_slots + order + self.lead).bit_length()
        amplitudes = np.fft.fft(self._waves @ recent.mT * taper, n_shifts)
        spectra = np.empty(amplitudes.shape)
        _sharpen(amplitudes.reshape(n_users, -1), recent.reshape(n_users, -1), noise, spectra.reshape(n_users, -1))

        correlations = np.fft.rfft(spectra)[..., : order + self.lead].conj()
        moments = (self._pairs @ correlations.view(float)).view(complex)
        moments = moments.reshape(n_users, -1, self.n_beams, self.n_beams, order + self.lead)
        filters = np.zeros((n_users, n_antennas, order * self.n_beams), complex)
        solve_filters(moments, noise + _RIDGE, self.lead, filters)
        return filters


class Blender:
    """Mixes an episode's spectral filters with the shared one, by their errors on slots that they had not seen."""

    def __init__(self, spectrum: Spectrum, noise: np.ndarray) -> None:
        self._spectrum, self._noise = spectrum, noise
        self._rivals: list[Predictor] = []

    def blend(self, recent: np.ndarray, n_new: int, shared: Predictor) -> Predictor:
        """The best mix of `shared` and the spectrum's filters, given that the last call had `n_new` fewer slots."""
        shared_errors = own_errors = recent[:, :0]
        if self._rivals:
            shared_errors, own_errors = (self._record(rival, recent, n_new) for rival in self._rivals)
        own = Predictor(self._spectrum.filters(recent, self._noise), self._spectrum.n_beams, own_errors)
        self._rivals = [shared._replace(errors=shared_errors), own]
        if own_errors.shape[1] < _LEAST_JUDGED:
            return shared

        share = _best_share(shared_errors, own_errors, self._noise)
        if share == 0:
            return shared
        filters = share * own.filters
        _add_shared(shared.filters, 1 - share, own.n_beams, filters)
        return Predictor(filters, own.n_beams, share * own_errors + (1 - share) * shared_errors)

    def _record(self, rival: Predictor, recent: np.ndarray, n_new: int) -> np.ndarray:
        """Its errors so far, with those on the new slots."""
        errors = last_errors(rival.filters, rival.n_beams, recent, self._spectrum.lead, n_new)
        return np.concatenate([rival.errors, errors], axis=1)[:, -_SLOTS_JUDGED:].copy()


@fast_kernel
def _best_share(shared_errors: np.ndarray, own_errors: np.ndarray, noise: np.ndarray) -> float:
    """The spectral filters' share, from 0 to 1, in the mix with the least squared error. Noisy users count less."""
    n_users, n_slots, n_antennas = own_errors.shape
    toward, size = 0.0, 0.0
    for user in range(n_users):
        weight = 1 / (1 + noise[user]) ** 2
        for slot in range(n_slots):
            for beam in range(n_antennas):
                gap = shared_errors[user, slot, beam] - own_errors[user, slot, beam]
                toward += weight * (gap.conjugate() * shared_errors[user, slot, beam]).real
                size += weight * (gap.real**2 + gap.imag**2)
    return min(toward / size, 1.0) if toward > 0 else 0.0


@fast_kernel
def _add_shared(shared: np.ndarray, share: float, n_beams: int, filters: np.ndarray) -> None:
    """Add this `share` of the `shared` filters, which weigh only a beam's own past, to `filters` for groups."""
    n_users, n_antennas, order = shared.shape
    for user in range(n_users):
        for beam in range(n_antennas):
            for age in range(order):
                filters[user, beam, age * n_beams + beam % n_beams] += share * shared[user, beam, age]


@fast_kernel
def _sharpen(amplitudes: np.ndarray, estimates: np.ndarray, noise: np.ndarray, spectra: np.ndarray) -> None:
    """Write each user's periodogram to the power 1.75, scaled to sum to the gain that its `estimates` show.

    A periodogram smears each path, and this power of it smears less. Each array has a row for each user.
    """
    for user in range(len(spectra)):
        total, energy = 0.0, 0.0
        for n in range(spectra.shape[1]):
            power = amplitudes[user, n].real ** 2 + amplitudes[user, n].imag ** 2
            spectra[user, n] = power * math.sqrt(power * math.sqrt(power))
            total += spectra[user, n]
        for n in range(estimates.shape[1]):
            energy += estimates[user, n].real ** 2 + estimates[user, n].imag ** 2
        scale = max(energy / estimates.shape[1] - noise[user], 0.0) / total if total else 0.0
        for n in range(spectra.shape[1]):
            spectra[user, n] *= scale
