"""From a belief about the channel to a precoder: many candidates, a few climbs, and a choice on fresh samples."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rsma_gym.core import checks
from rsma_gym.radio.beams import single_user_streams, squared, with_no_common
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer import ascent, starts, wmmse
from rsma_gym.radio.optimizer.blocks import Block, solve_in_blocks
from rsma_gym.radio.optimizer.samples import Errors, Samples

Scheme = Literal["rsma", "sdma", "noma"]
Method = Literal["direct", "wmmse"]

# The private streams' share of the power, and the share of the budget that is spent: coarse for starts, and fine where
# nothing else is chosen. The starts' levels are all under 1, since a climb from full power stays there.
_START_SPLITS = {"rsma": (0.8, 0.15, 0.01), "sdma": (1.0,), "noma": (1.0, 0.5, 0.1, 0.01)}
_START_LEVELS = 0.98 * np.logspace(0, -6, 7)
_FINE_SPLITS = np.concatenate([np.linspace(1, 0.4, 7), 0.28 * 0.5 ** np.arange(16), [0]])
_FINE_LEVELS = np.logspace(0, -6, 21)
_MOST_STEPS = 10_000  # a climb keeps every step


@dataclass(frozen=True)
class Optimizer:
    """Maximises the mean of `objective` over the unknown part of the channel, spending at most `max_power`."""

    objective: Objective
    max_power: float
    scheme: Scheme
    method: Method
    n_starts: int
    """How many of the candidates are improved. Each serves another number of users privately."""
    n_steps: int
    judge: Method = "direct"
    """Whose objective makes the last choice. An agent is paid by that of `direct`, whichever method it climbs with."""

    def __post_init__(self) -> None:
        checks.integer("n_starts", self.n_starts)
        checks.integer("n_steps", self.n_steps, 1, _MOST_STEPS)

    def objection(self, n_users: int) -> str | None:
        """Why it cannot solve such a problem, if it cannot."""
        if self.scheme == "noma" and n_users != 2:
            return f"NOMA is for two users, and there are {n_users}"
        if (self.scheme == "noma" or self.method == "wmmse") and not self.objective.is_sum_rate:
            name = "NOMA" if self.scheme == "noma" else "WMMSE"
            return f"{name} pursues only the plain sum-rate, and the objective is the {self.objective.label}"
        return None

    def n_precoders(self, n_users: int, n_antennas: int) -> int:
        """The most that it holds for one problem, in precoders: the candidates, then a climb's steps and matrices."""
        n_sizes, n_chains = starts.subset_counts(n_users, n_antennas)
        n_levels = len(_worth_trying(self.objective, _START_LEVELS))
        candidates = starts.n_held(n_sizes * n_chains, len(_START_SPLITS[self.scheme]), n_levels)
        return candidates + 2 * self.n_steps + 4 * n_sizes + n_users

    def solve(self, belief: Belief, errors: Errors | None, weights: np.ndarray | None = None) -> np.ndarray:
        """Precoders (B, L, K+1). With no `errors` the means are the channels. `weights` (B, K) are the users'."""
        n_precoders = self.n_precoders(*belief.means.shape[1:])
        return solve_in_blocks(self._search, n_precoders, belief, errors, self.max_power, weights)

    def _improve(
        self, method: Method, samples: Samples, weights: np.ndarray, streams: np.ndarray, n_steps: int
    ) -> np.ndarray:
        """Improve `streams` (B, N, K+1, L) in place, and return their values (B, N). `weights` are the streams'."""
        if method == "wmmse":
            return wmmse.iterate(samples, weights, streams, n_steps)
        return ascent.ascend(self.objective, self.max_power, samples, weights, streams, n_steps)

    def _search(self, block: Block) -> np.ndarray:
        means, variances, problems = block.means, block.variances, np.arange(len(block.means))
        owners = common_owners(self.scheme, means, block.weights)
        weights = np.column_stack([block.weights[problems, owners], block.weights])
        if self.scheme == "noma":
            subsets = (np.arange(2) != owners[:, None])[:, None, None]
        else:
            subsets = starts.user_subsets(means, block.weights / (1 + variances))
        splits, levels = np.array(_START_SPLITS[self.scheme]), _worth_trying(self.objective, _START_LEVELS)
        groups = starts.candidates(means, variances, subsets, splits, levels)

        samples = Samples.of(block.channels())
        values = self._improve(self.method, samples, weights, groups.reshape(len(means), -1, *groups.shape[3:]), 0)
        values = values.reshape(groups.shape[:3])
        leading = np.argsort(-values.max(axis=2), kind="stable")[:, : self.n_starts]
        begun = groups[problems[:, None], leading, values.argmax(axis=2)[problems[:, None], leading]]
        climbed = begun.copy()
        self._improve(self.method, samples, weights, climbed, self.n_steps)

        # Where little is known, a climb may only fit the samples' accidents, so the plain precoders compete too.
        plain = [begun] if self.scheme == "noma" else [begun, with_no_common(single_user_streams(means))[:, None]]
        finalists = np.concatenate([climbed, *plain], axis=1)
        values = self._improve(self.judge, Samples.of(block.channels(fresh=True)), weights, finalists, 0)
        return finalists[problems, values.argmax(axis=1)]


@dataclass(frozen=True)
class SplitGrid:
    """The search of `rs-rzf`: fixed beams for every user, and the best split of power on a grid."""

    objective: Objective
    max_power: float

    def n_precoders(self, n_users: int, n_antennas: int) -> int:
        """The most that it holds for one problem, in precoders: the candidates, and the samples' covariances."""
        n_levels = len(_worth_trying(self.objective, _FINE_LEVELS))
        return starts.n_held(1, len(_FINE_SPLITS), n_levels) + 3 * min(n_users, n_antennas)

    def solve(self, belief: Belief, errors: Errors | None) -> np.ndarray:
        """Precoders (B, L, K+1)."""
        return solve_in_blocks(self._pick, self.n_precoders(*belief.means.shape[1:]), belief, errors, self.max_power)

    def _pick(self, block: Block) -> np.ndarray:
        n_problems, n_users = block.variances.shape
        everyone, levels = np.ones((n_problems, 1, 1, n_users), bool), _worth_trying(self.objective, _FINE_LEVELS)
        streams = starts.candidates(block.means, block.variances, everyone, _FINE_SPLITS, levels)[:, 0]
        weights = np.ones((n_problems, n_users + 1))
        values = ascent.ascend(self.objective, self.max_power, Samples.of(block.channels()), weights, streams, 0)
        return streams[np.arange(n_problems), values.argmax(axis=1)]


def common_owners(scheme: Scheme, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Who (B,) is credited with the common rate in a weighted sum: the heaviest user, or under NOMA the weaker.

    Of two users who are equally strong, the lighter counts as the weaker.
    """
    if scheme != "noma":
        return weights.argmax(axis=1)
    first, second = squared(means).sum(axis=2).T
    return np.where(np.isclose(first, second, rtol=1e-9, atol=0), weights.argmin(axis=1), second < first)


def _worth_trying(objective: Objective, levels: np.ndarray) -> np.ndarray:
    """More power raises every rate, so only an objective that counts the power can gain by spending less."""
    return levels if objective.name in ("energy-efficiency", "function") else np.ones(1)
