"""Prediction from each user's own spectrum of angles and Doppler shifts. Estimates are beams (K, slots, L)."""

import numpy as np

from rsma_gym.radio.beams import squared
from rsma_gym.radio.forecast.beamspace import Beamspace
from rsma_gym.radio.forecast.prediction import Predictor

MOST_ORDER = 24
MOST_BEAMS = 4  # in a group
MOST_ANTENNAS = 256  # the table of waves grows with their square
_SHARPNESS = 1.75  # a periodogram smears each path, and this power of it smears less
_TAPER = 0.25  # the power of a sine window, which keeps strong paths from leaking into empty shifts
_SLOTS_JUDGED, _LEAST_JUDGED = 16, 3
_RIDGE = 1e-6


class Blender:
    """Mixes an episode's spectral filters with the shared one, by their errors on slots that they had not seen."""

    def __init__(self, beamspace: Beamspace, lead: int, noise: np.ndarray) -> None:
        self._beamspace, self._lead, self._noise = beamspace, lead, noise
        self._rivals: list[Predictor] = []

    def blend(self, recent: np.ndarray, n_new: int, shared: Predictor) -> Predictor:
        """The best mix of `shared` and the spectrum's filters, given that the last call had `n_new` fewer slots."""
        shared_errors = own_errors = recent[:, :0]
        if self._rivals:
            shared_errors, own_errors = (self._record(rival, recent, n_new) for rival in self._rivals)
        own = Predictor(spectral_filters(recent, self._beamspace.waves, self._lead, self._noise), own_errors)
        self._rivals = [Predictor(shared.filters, shared_errors), own]
        if own_errors.shape[1] < _LEAST_JUDGED:
            return shared

        gaps = (shared_errors - own_errors) / (1 + self._noise[:, None, None]) ** 2
        toward, size = np.vdot(gaps, shared_errors).real, np.vdot(gaps, shared_errors - own_errors).real
        if toward <= 0:
            return shared
        share = min(toward / size, 1.0)
        filters, widened = share * own.filters, np.kron(shared.filters, np.eye(own.filters.shape[3]))
        filters[:, :, : widened.shape[2]] += (1 - share) * widened
        return Predictor(filters, share * own_errors + (1 - share) * shared_errors)

    def _record(self, rival: Predictor, recent: np.ndarray, n_new: int) -> np.ndarray:
        """Its errors so far, with those on the new slots."""
        slots = range(recent.shape[1] - n_new, recent.shape[1])
        errors = [recent[:, slot] - rival.predict(recent[:, : slot - self._lead + 1]) for slot in slots]
        return np.concatenate([rival.errors, np.stack(errors, axis=1)], axis=1)[:, -_SLOTS_JUDGED:]


def spectral_filters(recent: np.ndarray, waves: np.ndarray, lead: int, noise: np.ndarray) -> np.ndarray:
    """The Wiener filters, as a `Predictor` holds them, that each user's periodogram gives each group of beams.

    `waves` (angles, L) are those of `Beamspace`.
    """
    n_users, n_slots, n_antennas = recent.shape
    order = min(n_slots - lead + 1, MOST_ORDER)
    taper = np.sin(np.pi * (np.arange(n_slots) + 0.5) / n_slots) ** _TAPER
    n_shifts = 2 ** (n_slots + order + lead).bit_length()
    spectra = squared(np.fft.fft(waves @ recent.mT * taper, n_shifts)) ** _SHARPNESS
    gains = (squared(recent).mean(axis=(1, 2)) - noise).clip(0)
    spectra *= (gains / (spectra.mean(axis=(1, 2)) * len(waves) + np.finfo(float).tiny))[:, None, None]
    correlations = np.fft.ifft(spectra)[..., : order + lead]

    n_beams = max(size for size in range(1, MOST_BEAMS + 1) if n_antennas % size == 0)
    groups = waves.T.reshape(-1, n_beams, len(waves))
    pairs = (groups[:, :, None] * groups[:, None]).reshape(-1, len(waves))
    ages = np.arange(order)
    apart = ages[:, None] - np.append(ages, -lead)
    filters = np.empty((n_users, len(groups), order * n_beams, n_beams), complex)
    for user in range(n_users):
        by_lag = (pairs @ correlations[user]).reshape(len(groups), n_beams, n_beams, -1)
        by_lag = np.concatenate([by_lag, by_lag[..., :0:-1].conj()], axis=3)
        moments = by_lag[..., apart].transpose(0, 3, 1, 4, 2).reshape(len(groups), order * n_beams, -1)
        inputs = moments[..., :-n_beams] + (noise[user] + _RIDGE) * np.eye(order * n_beams)
        filters[user] = np.linalg.solve(inputs, moments[..., -n_beams:])
    return filters
