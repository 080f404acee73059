"""Sample-average WMMSE as papers state it, with each iteration solved by CVXPY. It shares no code with the package.

Samples are complex (S, K, L) and a precoder is (L, K+1). The noise power and the power budget are 1.
"""

import cvxpy as cp
import numpy as np


def powers(samples, precoder):
    """The amplitudes (S, K) of the common and of the own stream, and the power that disturbs each."""
    received = samples @ precoder
    own = np.diagonal(received[..., 1:], axis1=1, axis2=2)
    total = 1 + (abs(received[..., 1:]) ** 2).sum(axis=2)
    return (received[..., 0], total), (own, total - abs(own) ** 2)


def objective(samples, precoder, weights):
    """The least of the mean common rates and the mean private rates, weighted by `weights` (K+1,)."""
    common, private = (np.log2(1 + abs(signal) ** 2 / rest).mean(axis=0) for signal, rest in powers(samples, precoder))
    return weights[0] * common.min() + weights[1:] @ private


def bounds(samples, signal, rest):
    """Each user's lower bound on a rate in nats, as offset + 2 Re(fᴴp) − Σ qᴴΨq. Returns Ψ, f and the offset."""
    equalizer, weight = signal / (rest + abs(signal) ** 2), 1 + abs(signal) ** 2 / rest
    spread = weight * abs(equalizer) ** 2
    quadratic = np.einsum("sk,ski,skj->kij", spread, samples.conj(), samples) / len(samples)
    linear = ((weight * equalizer)[..., None] * samples.conj()).mean(axis=0)
    return quadratic, linear, (np.log(weight) + 1 - weight - spread).mean(axis=0)


def completed_square(quadratic, linear):
    """Real R and B with 2 Re(fᴴp) − pᴴΨp = ‖b‖² − ‖R·(Re p, Im p) − b‖² for each row f, which solvers find easier."""
    values, vectors = np.linalg.eigh(np.block([[quadratic.real, -quadratic.imag], [quadratic.imag, quadratic.real]]))
    root = (vectors * np.sqrt(values.clip(0))).T
    return root, np.linalg.lstsq(root.T, np.hstack([linear.real, linear.imag]).T)[0]


class ConvexWMMSE:
    """The programme is built once, with parameters, which is the fast way to use CVXPY."""

    def __init__(self, n_users, n_antennas):
        size = 2 * n_antennas
        self.parts, least = cp.Variable((size, n_users + 1)), cp.Variable()
        self.private = cp.Parameter((size, size)), cp.Parameter((size, n_users))
        self.common = [(cp.Parameter((size, size)), cp.Parameter((size, n_users + 1))) for _ in range(n_users)]
        self.peaks, self.common_weight = cp.Parameter(n_users), cp.Parameter(nonneg=True)
        losses = [cp.sum_squares(root @ self.parts - target) for root, target in self.common]
        limits = [least <= self.peaks - cp.hstack(losses), cp.norm(self.parts, "fro") <= 1]
        value = self.common_weight * least - cp.sum_squares(self.private[0] @ self.parts[:, 1:] - self.private[1])
        self.programme = cp.Problem(cp.Maximize(value), limits)

    def step(self, samples, precoder, weights):
        (psi_c, f_c, offsets), (psi, f, _) = (bounds(samples, *each) for each in powers(samples, precoder))
        private = completed_square(np.tensordot(weights[1:], psi, 1), weights[1:, None] * f)
        self.private[0].value, self.private[1].value = private
        for (root, target), quadratic, linear in zip(self.common, psi_c, f_c, strict=True):
            root.value, target.value = completed_square(quadratic, np.outer(np.eye(len(weights))[0], linear))
        self.peaks.value = offsets + [np.square(target.value).sum() for _, target in self.common]
        self.common_weight.value = weights[0]
        self.programme.solve(solver=cp.CLARABEL)
        real, imag = np.split(self.parts.value, 2)
        return (real + 1j * imag) * precoder.any(axis=0)  # a stream that is off stays so, but for the solver's noise

    def solve(self, samples, precoder, weights, tolerance=1e-4, most=300):
        """Iterate until the gain is under `tolerance` bits. Returns the objective after each iteration."""
        values = [objective(samples, precoder, weights)]
        while len(values) <= most and (len(values) == 1 or values[-1] - values[-2] > tolerance):
            precoder = self.step(samples, precoder, weights)
            values.append(objective(samples, precoder, weights))
        return values[1:]
