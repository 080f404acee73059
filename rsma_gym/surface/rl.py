"""What makes a surface learnable by RL libraries."""

import math
from collections.abc import Mapping

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.core.arrays import as_scores
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio.beams import split_beams, squared
from rsma_gym.radio.features import clipped, feature_space, send_beams, snr_feature
from rsma_gym.radio.optimizer.samples import N_SAMPLES
from rsma_gym.radio.optimizer.search import SplitGrid
from rsma_gym.surface.elements import coefficients, random_settings
from rsma_gym.surface.knowledge.base import Knowledge, RunningMean, for_each_path
from rsma_gym.surface.knowledge.tracking import build_tracker
from rsma_gym.surface.optimizer.aiming import aimed_settings
from rsma_gym.surface.optimizer.search import best_of
from rsma_gym.surface.optimizer.task import Draws, Task
from rsma_gym.surface.paths import as_complex, channels_under
from rsma_gym.surface.problem import SurfaceProblem

Observation = Mapping[str, np.ndarray]

_FIXED_SEED = 0  # of the draws that belong to a wrapper, and to no episode
_N_FEATURES = 5
_TINY = 1e-30


class _Knowing(Transform[SurfaceProblem]):
    """Keeps what is known of the paths: the estimates as they come, or on soundings the nearest line of sight."""

    reads_scenario = False

    def __init__(self, problem: SurfaceProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        estimator = "nearest" if problem.site else None
        self._tracker = build_tracker(problem, n_lanes, estimator) if problem.n_soundings else None
        self._errors = np.full(problem.n_users, problem.csi_error or 0.0)[:, None]

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        if self._tracker:
            self._tracker.start(lanes, obs)

    def update(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        if self._tracker:
            self._tracker.update(lanes, obs)


class Aim(_Knowing):
    """The policy chooses whom the surface aims at, and the powers of the K+1 beams of `rs-rzf`.

    The action's first K entries, from −1 to 1, give the users the weights (1 + a)/2 in the iteration of `aligned`. The
    others are the beams' powers, the common beam first, as beamforming's `Powers` has them. Its S is the SNR that a
    typical user gets from one antenna, with the whole surface aimed at it.

    The observation has five numbers for each user. Three are SNRs x, as log₁₀((1 + x) / (1 + S)): of its direct path,
    of all its other paths in phase, and of the error in its channel. Two are from 0 to 1: how far its direct path
    points the same way as its other paths, and the most that it does so with another user's direct path.
    """

    def __init__(self, problem: SurfaceProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        n_users, n_elements = problem.n_users, problem.n_elements
        self.action_space = gym.spaces.Box(-1, 1, (2 * n_users + 1,), np.float32)
        self.observation_space = feature_space(n_users * _N_FEATURES)
        self._snrs = np.full(n_lanes, problem.max_power * (problem.typical_gains @ [1, n_elements**2]).mean())
        # The error depends little on the setting, unless that was sounded, so one setting stands for all.
        typical = random_settings(generator(_FIXED_SEED, Purpose.WRAPPER), problem.elements, 1, n_elements)
        self._typical = coefficients(problem.elements, typical)[:, problem.sides, None].repeat(n_lanes, axis=0)
        # What a unit of each of a user's two `mean_gains` adds to the error of its channel, under that setting.
        reflected = squared(self._typical[0, :, 0, 1:]).sum(axis=1)
        self._error_per_gain = self._errors * np.column_stack([np.ones(n_users), reflected])
        self._planes = np.zeros((n_lanes, n_users, 2, problem.n_antennas, 1 + n_elements))
        self._variances = np.zeros((n_lanes, n_users))

    def observation(self, obs: Observation, info: Info) -> np.ndarray:
        if self._tracker:
            self._planes, error, _ = self._tracker.knowledge(obs)
            if error is not None:
                self._variances = error(self._typical).variances[..., 0]
        else:
            _read_estimates(obs["paths"], obs["mean_gains"], self._error_per_gain, self._planes, self._variances)
        features = np.empty((self.n_lanes, self.problem.n_users, _N_FEATURES), np.float32)
        _describe(self._planes, self._variances, self.problem.max_power, self._snrs, features)
        return features.reshape(self.n_lanes, -1)

    def action(self, actions: ArrayLike) -> np.ndarray:
        problem, n_users = self.problem, self.problem.n_users
        levels = as_scores(actions, (self.n_lanes, 2 * n_users + 1), "a weight for each user and a power for each beam")
        settings = aimed_settings(self._planes, problem.sides, problem.elements, (1 + levels[:, None, :n_users]) / 2)
        channels = channels_under(self._planes, problem.sides, problem.elements, settings)[:, 0]
        beams = split_beams(channels, self._variances, problem.max_power)
        played = np.empty((self.n_lanes, *problem.action_space.shape), np.float32)
        send_beams(beams, levels[:, n_users:].copy(), self._snrs, problem.max_power, played)
        played[:, 2 * beams[0].size :] = settings.reshape(self.n_lanes, -1)
        return played


@kernel
def _read_estimates(
    paths: np.ndarray, mean_gains: np.ndarray, error_per_gain: np.ndarray, planes: np.ndarray, variances: np.ndarray
) -> None:
    """Write an observation's `paths` as `planes`, and the variance of the error in each user's channel."""
    n_lanes, n_users, n_parts, n_antennas, n_paths = planes.shape
    for lane in range(n_lanes):
        for user in range(n_users):
            for part in range(n_parts):
                for antenna in range(n_antennas):
                    for path in range(n_paths):
                        planes[lane, user, part, antenna, path] = paths[lane, user, path, antenna, part]
            gains, errors = mean_gains[lane, user], error_per_gain[user]
            variances[lane, user] = errors[0] * gains[0] + errors[1] * gains[1]


@fast_kernel
def _describe(planes: np.ndarray, variances: np.ndarray, power: float, snrs: np.ndarray, out: np.ndarray) -> None:
    """Write the observation (lanes, K, 5) of `Aim`."""
    n_lanes, n_users, _, n_antennas, n_paths = planes.shape
    direct = np.empty((n_users, n_antennas), np.complex128)
    reals, imags = np.empty(n_paths), np.empty(n_paths)
    for lane in range(n_lanes):
        paths = planes[lane]
        for user in range(n_users):
            gain = _TINY
            for antenna in range(n_antennas):
                direct[user, antenna] = complex(paths[user, 0, antenna, 0], paths[user, 1, antenna, 0])
                gain += direct[user, antenna].real ** 2 + direct[user, antenna].imag ** 2
            # Each path's part along the direct one, and the gain of all paths.
            reals[:], imags[:], total = 0.0, 0.0, 0.0
            for antenna in range(n_antennas):
                direct[user, antenna] /= math.sqrt(gain)
                x, y = direct[user, antenna].real, direct[user, antenna].imag
                for n in range(np.uint64(1), np.uint64(n_paths)):
                    u, v = paths[user, 0, antenna, n], paths[user, 1, antenna, n]
                    reals[n], imags[n] = reals[n] + u * x + v * y, imags[n] + v * x - u * y
                    total += u * u + v * v
            along = 0.0
            for n in range(n_paths):
                along += reals[n] ** 2 + imags[n] ** 2
            gains = gain / n_antennas, (n_paths - 1) * total / n_antennas, variances[lane, user]
            for column in range(len(gains)):
                out[lane, user, column] = snr_feature(power * gains[column], snrs[lane])
            out[lane, user, 3], out[lane, user, 4] = along / (total + _TINY), 0.0
            for other in range(user):
                overlap = 0j
                for antenna in range(n_antennas):
                    overlap += direct[user, antenna] * direct[other, antenna].conjugate()
                for each in (user, other):
                    out[lane, each, 4] = max(out[lane, each, 4], overlap.real**2 + overlap.imag**2)


class Phases(_Knowing):
    """The policy sets the surface, as in the env's own action, and the precoder is that of `rs-rzf` for that setting.

    The observation is the known paths, each over the root of its typical gain, flattened from (K, 2, L, 1 + N).
    """

    def __init__(self, problem: SurfaceProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        if not problem.n_elements:
            raise InputError("action='phases' has nothing to choose at n_elements=0; give another action")
        n_users, n_antennas, self._shape = (
            problem.n_users,
            problem.n_antennas,
            (problem.elements.n_rows, problem.n_elements),
        )
        self.action_space = gym.spaces.Box(-1, 1, (math.prod(self._shape),), np.float32)
        self.observation_space = feature_space(2 * n_users * n_antennas * (1 + problem.n_elements))
        self._scales = _inverse_roots(for_each_path(problem.typical_gains, problem.n_elements))[:, None, None]
        self._draws = Draws.shared(n_lanes, n_users, n_antennas, N_SAMPLES, generator(_FIXED_SEED, Purpose.WRAPPER))
        self._search = SplitGrid(problem.objective, problem.max_power)
        self._obs: Observation = {}

    def knowledge(self, obs: Observation) -> Knowledge:
        """What is known of the coming slot."""
        if self._tracker:
            return self._tracker.knowledge(obs)
        variances = for_each_path(self._errors * obs["mean_gains"], self.problem.n_elements)
        return Knowledge.with_independent_errors(as_complex(obs["paths"]), variances)

    def observation(self, obs: Observation, info: Info) -> np.ndarray:
        self._obs = {key: value.copy() for key, value in obs.items()}
        return clipped((self._scales * self.knowledge(obs).planes).reshape(self.n_lanes, -1))

    def action(self, actions: ArrayLike) -> np.ndarray:
        problem = self.problem
        settings = as_scores(actions, (self.n_lanes, *self.action_space.shape), "the setting of each element")
        knowledge = self.knowledge(self._obs)
        task = Task(problem.objective, problem.max_power, problem.elements, problem.sides, knowledge, self._draws)
        return problem.setting_action(*best_of(task, settings.reshape(self.n_lanes, 1, *self._shape), self._search))


class Flat(Transform[SurfaceProblem]):
    """The env's whole action, and a flat observation of numbers near 1 in size.

    That is the estimated paths, each over the root of its typical gain. On soundings it is the newest ones and then
    their mean over the episode, each over the root of a sounding's typical gain.
    """

    reads_scenario = False

    def __init__(self, problem: SurfaceProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        self._key = "soundings" if problem.n_soundings else "paths"
        shape = problem.observation_space[self._key].shape or ()
        if problem.n_soundings:
            gains = problem.typical_gains @ [[1], [problem.n_elements]] + problem.sounding_noise
        else:
            gains = for_each_path(problem.typical_gains, problem.n_elements)
        self._scales = _inverse_roots(gains)[..., None, None]
        self._mean = RunningMean(self._key, shape[:-1], n_lanes) if problem.n_soundings else None
        self.observation_space = feature_space(math.prod(shape) * (2 if self._mean else 1))

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        if self._mean:
            self._mean.start(lanes, obs)

    def update(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        if self._mean:
            self._mean.update(lanes, obs)

    def observation(self, obs: Observation, info: Info) -> np.ndarray:
        shown = [obs[self._key], self._mean.mean()[..., None].view(float)] if self._mean else [obs[self._key]]
        return clipped(np.concatenate([(self._scales * each).reshape(self.n_lanes, -1) for each in shown], axis=1))


def _inverse_roots(gains: np.ndarray) -> np.ndarray:
    """What brings entries with these mean gains to a size near 1. A path that does not exist stays 0."""
    return 1 / np.sqrt(np.where(gains > 0, gains, 1.0))
