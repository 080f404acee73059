"""What one episode learns from its estimates, which are beams (K, slots, L) with the newest last."""

from typing import NamedTuple

import numpy as np

from rsma_gym.radio.beams import squared
from rsma_gym.radio.belief import EstimateModel
from rsma_gym.radio.forecast.covariance import Covariance, learn_covariance
from rsma_gym.radio.forecast.fades import Fades, learn_fades
from rsma_gym.radio.forecast.prediction import Predictor, fixed_predictor, learn_predictor
from rsma_gym.radio.forecast.spectrum import Blender, Spectrum


class Fit(NamedTuple):
    """What one episode has learned."""

    predictor: Predictor
    covariance: Covariance
    """Of what the predictor misses."""
    fades: Fades | None


class Learner:
    """Fits the estimates of one episode, whose users have a `noise` (K,), to predict `lead` slots ahead.

    Without a `spectrum`, all users share one filter.
    """

    def __init__(self, model: EstimateModel, lead: int, noise: np.ndarray, spectrum: Spectrum | None) -> None:
        self._model, self._lead, self._noise, self._spectrum = model, lead, noise, spectrum
        self._correlation = model.delay_correlation if model.csi_delay else 0.0
        self._blender: Blender | None = None

    def fit(self, recent: np.ndarray, n_new: int) -> Fit | None:
        """What the estimates show, or None if they show nothing beyond the newest estimate's rule.

        The last `n_new` of them have come since the last call.
        """
        model, noise = self._model, self._noise
        learned = self._learn_predictor(recent, n_new)
        if learned is None:
            factors = self._correlation / (1 + noise)
            predictor = fixed_predictor(recent, self._lead, factors if model.csi_delay else None)
            variances, least = 1 - self._correlation * factors, np.zeros_like(noise)
        else:
            # Even a channel that stands still is known no better than the mean of all its estimates tells.
            predictor, least = learned, noise / (noise + recent.shape[1])
            variances = np.maximum(squared(learned.errors).mean(axis=(1, 2)) - noise, noise / (noise + learned.order))
        errors = predictor.errors
        shaped = learn_covariance(errors, noise, least, model.array_shape is not None)
        covariance = shaped or Covariance.white(variances, model.n_antennas)
        judged = recent[:, recent.shape[1] - errors.shape[1] :]
        fades = learn_fades(judged, noise, covariance.log_density(errors, noise))
        return Fit(predictor, covariance, fades) if learned or shaped or fades else None

    def _learn_predictor(self, recent: np.ndarray, n_new: int) -> Predictor | None:
        shared = learn_predictor(recent, self._lead, self._noise, self._correlation)
        if shared is None or self._spectrum is None:
            self._blender = None
            return shared
        self._blender = self._blender or Blender(self._spectrum, self._noise)
        return self._blender.blend(recent, n_new, shared)
