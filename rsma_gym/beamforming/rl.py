"""What makes beamforming learnable by RL libraries."""

from collections.abc import Mapping

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.core.arrays import as_action, as_scores
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.beams import split_beams
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.features import clipped, feature_space, send_beams, snr_feature
from rsma_gym.radio.forecast.transform import ForecastingTransform


class Powers(Transform[BeamformingProblem]):
    """The policy chooses only the powers, over the K+1 beams of `rs-rzf`, the common beam first.

    With ḡ the mean of `mean_gains`, S = P·ḡ is the users' typical SNR. An entry a of the action, from −1 to 1, gives
    its beam the share ((1 + S)^((1 + a)/2) − 1) / S of the power P, so that it rises from 0 to 1 evenly in bits. Shares
    that add up to more than 1 are scaled down together. The observation is each user's expected gain g from each beam,
    as log₁₀((1 + P·g) / (1 + S)), flattened from (K, K+1).
    """

    reads_scenario = False

    def __init__(self, problem: BeamformingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        n_streams = problem.n_users + 1
        self.action_space = gym.spaces.Box(-1, 1, (n_streams,), np.float32)
        self.observation_space = feature_space(problem.n_users * n_streams)
        self._beams = np.zeros((n_lanes, n_streams, problem.n_antennas), complex)
        self._snrs = np.ones(n_lanes)
        self._action_shape = (n_lanes, *problem.action_space.shape)

    def belief(self, obs: Mapping[str, np.ndarray]) -> Belief:
        """What the beams are aimed by."""
        return self.problem.belief(obs)

    def observation(self, obs: Mapping[str, np.ndarray], info: Info) -> np.ndarray:
        power = self.problem.max_power
        means, variances = self.belief(obs)
        self._beams = beams = split_beams(means, variances, power)
        features = np.empty((self.n_lanes, variances.shape[1] * beams.shape[1]), np.float32)
        _describe(means, variances, obs["mean_gains"], beams, power, self._snrs, features)
        return features

    def action(self, actions: ArrayLike) -> np.ndarray:
        levels = as_scores(actions, self._beams.shape[:2], "a level for each beam's power")
        parts = np.empty(self._action_shape, np.float32)
        send_beams(self._beams, levels, self._snrs, self.problem.max_power, parts.reshape(self.n_lanes, -1))
        return parts


@kernel
def _describe(
    means: np.ndarray,
    variances: np.ndarray,
    mean_gains: np.ndarray,
    beams: np.ndarray,
    power: float,
    snrs: np.ndarray,
    features: np.ndarray,
) -> None:
    """Write each lane's typical SNR, and the observation of `Powers`."""
    n_lanes, n_users, n_antennas = means.shape
    for lane in range(n_lanes):
        total = 0.0
        for user in range(n_users):
            total += mean_gains[lane, user]
        snrs[lane] = power * total / n_users
        for user in range(n_users):
            for stream in range(n_users + 1):
                amplitude = 0j
                for i in range(n_antennas):
                    amplitude += means[lane, user, i] * beams[lane, stream, i]
                gain = amplitude.real**2 + amplitude.imag**2 + variances[lane, user]
                features[lane, user * (n_users + 1) + stream] = snr_feature(power * gain, snrs[lane])


class Flat(Transform[BeamformingProblem]):
    """The whole precoder as a flat action, and a flat observation of numbers near 1 in size.

    That is the estimates, each over the root of its user's mean gain, then log₁₀ of each mean gain over their mean.
    """

    reads_scenario = False

    def __init__(self, problem: BeamformingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        self.action_space = gym.spaces.flatten_space(problem.action_space)
        self.observation_space = feature_space(gym.spaces.flatdim(problem.observation_space))

    def observation(self, obs: Mapping[str, np.ndarray], info: Info) -> np.ndarray:
        gains = obs["mean_gains"]
        estimates = obs["estimates"] / np.sqrt(gains)[:, None, :, None, None]
        levels = np.log10(gains / gains.mean(axis=1, keepdims=True))
        return clipped(np.concatenate([estimates.reshape(len(gains), -1), levels], axis=1))

    def action(self, actions: ArrayLike) -> np.ndarray:
        parts = as_action(actions, (self.n_lanes, *self.action_space.shape), "the precoder's action, flattened")
        return parts.reshape(self.n_lanes, *self.problem.action_space.shape)


class ForecastPowers(ForecastingTransform[BeamformingProblem], Powers):
    """`Powers`, with the beams and the expected gains of the forecast."""


class ForecastFlat(ForecastingTransform[BeamformingProblem], Flat):
    """`Flat`, followed by any forecast, which is scaled like an estimate."""

    def __init__(self, problem: BeamformingProblem, spaces: Spaces, n_lanes: int, forecast: bool | None = None) -> None:
        super().__init__(problem, spaces, n_lanes, forecast)
        if self.forecaster:
            self.observation_space = feature_space(
                self.observation_space.shape[0] + 2 * problem.n_users * problem.n_antennas
            )

    def observation(self, obs: Mapping[str, np.ndarray], info: Info) -> np.ndarray:
        features = super().observation(obs, info)
        if not self.forecaster:
            return features
        means = self.belief(obs).means / np.sqrt(obs["mean_gains"])[..., None]
        return np.concatenate([features, clipped(means.reshape(len(means), -1).view(float))], axis=1)
