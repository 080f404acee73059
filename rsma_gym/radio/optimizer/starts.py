"""Where the optimisers start. Which users get a private stream is the choice that no small step can change."""

import numpy as np

from rsma_gym.radio.beams import common_beams, rzf_beams, squared

_MOST_CHAINS = 4
_BALANCING_ROUNDS = 4
_LEAST_GAIN = 1e-30


def candidates(
    means: np.ndarray, variances: np.ndarray, subsets: np.ndarray, private_shares: np.ndarray, spent: np.ndarray
) -> np.ndarray:
    """Precoders (B, groups, many, K+1, L): regularised zero-forcing within a subset, beside a common beam.

    There is one for each of a group's `subsets` (B, groups, chains, K), each share of the power that the private
    streams get, and each share of the budget that is `spent`.
    """
    n_problems, n_groups, n_chains, n_users = subsets.shape
    members = subsets[:, :, :, None]
    regularization = (members * (1 / spent[:, None] + variances[:, None, None, None])).sum(axis=4)
    private = rzf_beams(means[:, None, None, None] * members[..., None], regularization)
    private *= (members / np.sqrt(members.sum(axis=4, keepdims=True)))[..., None]

    streams = np.zeros(
        (n_problems, n_groups, n_chains, len(spent), len(private_shares), n_users + 1, means.shape[2]), complex
    )
    streams[..., 1:, :] = private[:, :, :, :, None] * np.sqrt(np.outer(spent, private_shares))[..., None, None]
    if private_shares.min() < 1:
        common = common_beams(means, variances)[:, None, None, None, None]
        streams[..., 0, :] = common * np.sqrt(np.outer(spent, 1 - private_shares))[..., None]
    return streams.reshape(n_problems, n_groups, -1, *streams.shape[-2:])


def balanced(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The private streams (B, K, L) of norm 1 that give all users the same SINR, and that as high as it can be.

    By uplink–downlink duality the beams are the best receivers of an uplink with the same total power. So the beams and
    that uplink's powers are improved in turn. On exact channels this is the optimum of max-min SDMA.
    """
    strengths = squared(means).sum(axis=2)
    uplink = 1 / (strengths + _LEAST_GAIN)
    uplink /= uplink.sum(axis=1, keepdims=True)
    for _ in range(_BALANCING_ROUNDS):
        beams = rzf_beams(means * np.sqrt(uplink)[..., None], 1 + (uplink * variances).sum(axis=1))
        gains = squared(means @ beams.mT)
        own = gains.diagonal(axis1=1, axis2=2) + _LEAST_GAIN
        # The powers add up to 1, so the noise counts as one more unit of gain from every stream.
        coupling = gains * (1 - np.eye(means.shape[1])) + variances[..., None] + 1
        uplink = _perron_vector(coupling.mT / own[..., None])
    return beams * np.sqrt(_perron_vector(coupling / own[..., None]))[..., None]


def _perron_vector(matrices: np.ndarray) -> np.ndarray:
    """The positive eigenvector of each positive matrix, with a sum of 1."""
    values, vectors = np.linalg.eig(matrices)
    leading = abs(vectors[np.arange(len(matrices)), :, values.real.argmax(axis=1)])
    leading = (matrices @ leading[..., None])[..., 0]  # which restores the digits of the smallest entries
    return leading / leading.sum(axis=1, keepdims=True)


def n_held(n_subsets: int, n_shares: int, n_spent: int) -> int:
    """The most precoders that `candidates` holds at once: its result, a copy, and the workings of the beams."""
    return n_subsets * n_spent * (2 * n_shares + 4)


def subset_counts(n_users: int, n_antennas: int) -> tuple[int, int]:
    """The sizes and the chains of `user_subsets`."""
    return min(n_users, n_antennas + 1), min(n_users, _MOST_CHAINS)


def user_subsets(means: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Flags (B, sizes, chains, K) of subsets with 1, 2, … users, as many as the antennas can keep apart, then all.

    A chain begins with one of the best users, and adds the one with the most gain outside the span of its members.
    `merits` (B, K) is what a unit of gain is worth for each user.
    """
    n_problems, n_users, n_antennas = means.shape
    n_sizes, n_chains = subset_counts(n_users, n_antennas)
    problems, chains = np.arange(n_problems)[:, None], np.arange(n_chains)
    subsets = np.zeros((n_problems, n_sizes, n_chains, n_users), bool)
    outside = np.repeat((means * np.sqrt(merits)[..., None])[:, None], n_chains, axis=1)
    gains = squared(outside).sum(axis=3)
    added = np.argsort(-gains[:, 0], kind="stable")[:, :n_chains]
    for size in range(n_sizes - 1):
        subsets[problems, size:, chains, added] = True
        row = outside[problems, chains, added] / np.sqrt(gains[problems, chains, added] + 1e-300)[..., None]
        outside -= (outside @ row.conj()[..., None]) * row[:, :, None]
        gains = squared(outside).sum(axis=3)
        added = np.where(subsets[:, size], -1, gains).argmax(axis=2)
    subsets[:, -1] = True
    return subsets
