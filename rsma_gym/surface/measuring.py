"""What the base station measures of the coming slot: an estimate of every path, or soundings."""

import math
from collections.abc import Sequence

import numpy as np

from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.numerics.randomness import Purpose, Streams, box_muller, fill_bits, fill_normal
from rsma_gym.radio.estimation import estimate_factors
from rsma_gym.surface.elements import fill_coefficients
from rsma_gym.surface.paths import combine
from rsma_gym.surface.problem import SurfaceProblem


class Estimates:
    """Estimates each path as beamforming estimates a channel, with that path's own mean gain."""

    def __init__(self, problem: SurfaceProblem, planes: np.ndarray) -> None:
        n_lanes, observed = len(planes), problem.observation_space
        self._planes, self._errors = planes, np.full(problem.n_users, problem.csi_error)[:, None]
        self._streams = Streams(n_lanes, Purpose.ESTIMATE)
        self._factors = np.zeros((n_lanes, 2, problem.n_users, 2), np.float32)
        self._estimate = Specialised(_estimate)
        self.shown = {
            key: np.zeros((n_lanes, *(observed[key].shape or ())), np.float32) for key in ("paths", "mean_gains")
        }

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], mean_gains: np.ndarray) -> None:
        """Measure the first slot of new episodes, whose users have the `mean_gains` (lanes, K, 2)."""
        self._streams.seed(lanes, seeds)
        self.shown["mean_gains"][lanes] = mean_gains
        self._factors[lanes, 0], self._factors[lanes, 1] = estimate_factors(self._errors, mean_gains)
        self.measure(lanes)

    def measure(self, lanes: np.ndarray) -> None:
        """Estimate the coming slot."""
        self._estimate.call(self._streams.handles, lanes, self._planes, self._factors, self.shown["paths"])


class Soundings:
    """Measures each user's channel under each of the sounded settings, with noise."""

    def __init__(self, problem: SurfaceProblem, planes: np.ndarray) -> None:
        n_lanes, elements = len(planes), problem.elements
        self._planes, self._sides, self._deviation = planes, problem.sides, math.sqrt(problem.sounding_noise / 2)
        self._streams = Streams(n_lanes, Purpose.ESTIMATE)
        self._coefficients = np.zeros((problem.n_soundings, elements.n_sides, 2, 1 + problem.n_elements))
        for setting, out in zip(np.array(problem.sounded), self._coefficients, strict=True):
            fill_coefficients(setting, elements.n_levels, elements.min_amplitude, out)
        self._sound = Specialised(_sound)
        shape = n_lanes, problem.n_users, problem.n_soundings, problem.n_antennas, 2
        self.shown = {"soundings": np.zeros(shape, np.float32)}

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], mean_gains: np.ndarray) -> None:
        """Measure the first slot of new episodes."""
        self._streams.seed(lanes, seeds)
        self.measure(lanes)

    def measure(self, lanes: np.ndarray) -> None:
        """Sound the coming slot."""
        handles, shown = self._streams.handles, self.shown["soundings"]
        self._sound.call(handles, lanes, self._planes, self._sides, self._coefficients, self._deviation, shown)


@fast_kernel
def _estimate(
    handles: np.ndarray, lanes: np.ndarray, paths: np.ndarray, factors: np.ndarray, shown: np.ndarray
) -> None:
    """Write the estimates. `factors` (lanes, 2, K, 2) are those of `estimate_factors`, for each kind of path."""
    _, n_users, _, n_antennas, n_paths = paths.shape
    n_pairs = n_antennas * n_paths
    bits, noisy = np.empty(n_pairs, np.uint64), np.empty((2, n_pairs), np.float32)
    for lane in lanes:
        for user in range(n_users):
            fill_bits(handles, lane, bits)
            box_muller(bits.view(np.int32), noisy[0], noisy[1])
            true, out = paths[lane, user].reshape(2, n_pairs), shown[lane, user]
            kept, added = factors[lane, 0, user, 1], factors[lane, 1, user, 1]
            for antenna in range(n_antennas):
                for part in range(2):
                    place = antenna * n_paths
                    out[0, antenna, part] = kept * true[part, place] + factors[lane, 1, user, 0] * noisy[part, place]
            for part in range(2):
                for i in range(n_pairs):
                    noisy[part, i] = kept * true[part, i] + added * noisy[part, i]
            for antenna in range(n_antennas):
                first = np.uint64(antenna * n_paths)
                for n in range(np.uint64(1), np.uint64(n_paths)):
                    out[n, antenna, 0], out[n, antenna, 1] = noisy[0, first + n], noisy[1, first + n]


@fast_kernel
def _sound(
    handles: np.ndarray,
    lanes: np.ndarray,
    paths: np.ndarray,
    sides: np.ndarray,
    coefficients: np.ndarray,
    deviation: float,
    shown: np.ndarray,
) -> None:
    _, n_users, n_soundings, n_antennas, _ = shown.shape
    channels = np.empty((n_users, 2, n_antennas))
    for lane in lanes:
        out = shown[lane]
        fill_normal(handles, lane, out.reshape(-1))
        for sounding in range(n_soundings):
            combine(paths[lane], sides, coefficients[sounding], channels)
            for user in range(n_users):
                for antenna in range(n_antennas):
                    for part in range(2):
                        noise = deviation * out[user, sounding, antenna, part]
                        out[user, sounding, antenna, part] = channels[user, part, antenna] + noise
