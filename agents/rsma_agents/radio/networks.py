"""The parts of the networks that `gradient` trains: a precoder in closed form, and the layers that set its parameters.

Channels are complex (B, K, L), and scaled so that the most power and the noise are both 1. Every user passes through
the same weights, so a network plays any number of users and antennas, and their order does not matter.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from rsma_gym.radio.beams import squared
from rsma_gym.radio.objectives import Objective

WIDTH = 48
"""How many numbers a network holds for each user."""
N_FEATURES, N_CHANGES = 13, 5
"""For each user: the numbers that `Streams.describe` gives, and those that `Streams.changed` takes."""

_TINY = 1e-12
_LEAST_RIDGE = 1e-5  # a smaller one is lost to rounding in single precision
_MOST_LOG_RIDGE = 20.0
_LEAST_LOG_GAIN = -5.0  # of a user against the mean, as the network is shown it
_FIRST_UNUSED_LEVEL = -4.0  # so that an untrained network leaves under 1% of the power unused
_LOG_SCALE = 0.25  # brings the logarithm of a usual SNR near 1


class Round(nn.Module):
    """One exchange among the users. Each hears the others, and then gives `n_outputs` numbers, which start at 0."""

    def __init__(self, n_features: int, n_outputs: int) -> None:
        super().__init__()
        self.reading, self.hearing = nn.Linear(n_features, WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.answering = nn.Linear(WIDTH, n_outputs)
        for weights in self.answering.parameters():
            nn.init.zeros_(weights)

    def forward(self, state: Tensor | float, features: Tensor, overlaps: Tensor) -> tuple[Tensor, Tensor]:
        """The users' next state (B, K, WIDTH) and their outputs. `overlaps` (B, K, K) says who hears whom best."""
        own = nn.functional.silu(state + self.reading(features))
        everyone = torch.cat([own.mean(dim=1), own.amax(dim=1)], dim=1)[:, None].expand(-1, own.shape[1], -1)
        state = own + nn.functional.silu(self.hearing(torch.cat([own, overlaps @ own, everyone], dim=2)))
        return state, self.answering(state)


class Users(NamedTuple):
    """What is known of the users' channels."""

    channels: Tensor
    variances: Tensor
    """(B, K): of the error in each entry."""
    gains: Tensor
    """(B, K): each channel's squared norm."""
    directions: Tensor
    """The channels at unit norm."""
    gram: Tensor
    """Complex (B, K, K): the directions' inner products."""

    @classmethod
    def of(cls, channels: Tensor, variances: Tensor) -> Self:
        """Work out the rest."""
        gains = squared(channels).sum(dim=2) + _TINY
        directions = channels * gains.rsqrt()[..., None]
        return cls(channels, variances, gains, directions, directions @ directions.mH)

    def overlaps(self) -> Tensor:
        """(B, K, K): how nearly each user's channel points the same way as each other's, from 0 to 1."""
        return squared(self.gram) * (1 - torch.eye(self.gram.shape[1]))


class Streams(NamedTuple):
    """A precoder in closed form, with its parameters.

    The private beams are regularised zero-forcing, in which each user has a ridge of its own: the larger it is, the
    less the others' beams avoid that user. The common beam is a sum of the users' matched beams, each turned into
    phase with it. The streams' powers are the softmax of their levels, beside a level for the power that is not used.
    """

    beams: Tensor
    """Complex (B, L, K+1), each of unit norm, the common beam first."""
    ridges: Tensor
    """(B, K): the logarithm of each user's ridge, over that of `rzf`."""
    levels: Tensor
    """(B, K+2): of the unused power, the common stream and each private stream."""

    @classmethod
    def first(cls, users: Users) -> Self:
        """The beams of `rzf` and the direction that the users share most, all with equal powers."""
        n_slots, n_users = users.gains.shape
        strongest = torch.linalg.eigh(users.gram.detach()).eigenvectors[..., -1:]
        common = _lean(users, users.directions.mH @ strongest, torch.ones_like(users.gains))
        ridges, levels = torch.zeros_like(users.gains), users.gains.new_zeros(n_slots, n_users + 2)
        levels[:, 0] = _FIRST_UNUSED_LEVEL
        return cls(_beams(users, common, ridges), ridges, levels)

    def changed(self, users: Users, changes: Tensor) -> "Streams":
        """The streams for `users`, after a round's `changes` (B, K, N_CHANGES) to the parameters."""
        leaning, ridges = changes[..., 0], self.ridges + changes[..., 1]
        levels = self.levels + torch.cat([changes[..., 2:4].mean(dim=1), changes[..., 4]], dim=1)
        return Streams(_beams(users, _lean(users, self.beams[..., :1], leaning), ridges), ridges, levels)

    def precoder(self) -> Tensor:
        """Complex (B, L, K+1), with a power of at most 1."""
        # The root is taken in logarithms, since a share may round to 0, where a root has no finite slope.
        return self.beams * (self.levels.log_softmax(dim=1)[:, None, 1:] / 2).exp()

    def describe(self, users: Users, claims: Tensor) -> Tensor:
        """How each user would fare under these streams, as (B, K, N_FEATURES). `claims` are from `claims_of`."""
        shares = self.levels.softmax(dim=1)[:, 1:]
        matches = squared(users.directions @ self.beams)
        received = (matches * users.gains[..., None] + users.variances[..., None]) * shares[:, None]
        own, all_private = received[..., 1:].diagonal(dim1=1, dim2=2), received[..., 1:].sum(dim=2)
        interference = (all_private - own).clamp(min=0)
        common_rates, private_rates = (received[..., 0] / (1 + all_private)).log1p(), (own / (1 + interference)).log1p()
        snrs = torch.stack([users.gains, users.variances, interference, own], dim=2)
        features = [
            _LOG_SCALE * common_rates,
            common_rates - common_rates.amin(dim=1, keepdim=True),
            _LOG_SCALE * private_rates,
            private_rates - private_rates.mean(dim=1, keepdim=True),
            matches[..., 0],
            matches[..., 1:].diagonal(dim1=1, dim2=2),
            (users.gains / users.gains.mean(dim=1, keepdim=True)).log().clamp(min=_LEAST_LOG_GAIN),
        ]
        return torch.cat([torch.stack(features, dim=2), levels_of(snrs), claims.expand(len(own), -1, -1)], dim=2)


def levels_of(snrs: Tensor) -> Tensor:
    """SNRs as features near 1 in size."""
    return _LOG_SCALE * snrs.log1p()


def claims_of(objective: Objective, n_users: int) -> Tensor:
    """(K, 2): each user's weight over the mean weight, less 1, and the logarithm of 1 plus its minimum rate."""
    weights = np.full(n_users, objective.user_weights or 1.0)
    columns = weights / weights.mean() - 1, np.log1p(np.full(n_users, objective.min_rate))
    return torch.tensor(np.column_stack(columns), dtype=torch.float32)


def _lean(users: Users, beam: Tensor, amounts: Tensor) -> Tensor:
    """A beam (B, L, 1), plus these `amounts` (B, K) of the users' matched beams, each in phase with it."""
    return beam + users.directions.mH @ (amounts[..., None] * (users.directions @ beam).sgn())


def _beams(users: Users, common: Tensor, ridges: Tensor) -> Tensor:
    """The `common` beam and the private ones for these `ridges`, all at unit norm."""
    usual = (1 + users.variances).sum(dim=1, keepdim=True)
    diagonal = usual / (users.gains + _LEAST_RIDGE) * ridges.clamp(max=_MOST_LOG_RIDGE).exp() + _LEAST_RIDGE
    inverse = torch.linalg.inv(users.gram + torch.diag_embed(diagonal))
    beams = torch.cat([common, users.directions.mH @ (inverse * (1 + diagonal)[:, None])], dim=2)
    return beams * (squared(beams).sum(dim=1, keepdim=True) + _TINY).rsqrt()
