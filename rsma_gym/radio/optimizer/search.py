"""From a belief about the channel to a precoder: many candidates, a few climbs, and a choice on fresh samples."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rsma_gym.core import checks
from rsma_gym.radio.beams import common_beams, single_user_streams, squared, with_no_common
from rsma_gym.radio.belief import Belief, Forecast
from rsma_gym.radio.decoding import has_short_codes
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer import ascent, starts, wmmse
from rsma_gym.radio.optimizer.blocks import Block, solve_in_blocks
from rsma_gym.radio.optimizer.samples import Errors, Samples
from rsma_gym.radio.optimizer.slopes import Sharing

Scheme = Literal["rsma", "sdma", "noma"]
Method = Literal["direct", "wmmse"]

# The private streams' share of the power, and the powers to try in each decade: coarse for starts, and fine where
# nothing else is chosen.
_START_SPLITS = {"rsma": (0.8, 0.15, 0.01), "sdma": (1.0,), "noma": (1.0, 0.5, 0.1, 0.01)}
_FINE_SPLITS = np.concatenate([np.linspace(1, 0.4, 7), 0.28 * 0.5 ** np.arange(16), [0]])
_STARTS_PER_DECADE, _FINE_PER_DECADE = 1, 4
_BELOW_FULL = 0.98  # a climb from full power stays there
# The least power that is tried is this, or these shares of the budget or of the circuit's power if they are less.
_LEAST_POWER, _LEAST_OF_BUDGET, _LEAST_OF_CIRCUIT = 1e-3, 1e-6, 1e-2
_NO_POWER = 1e-16
_BALANCED_SPLIT = 0.5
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
    pooled: bool = False
    """Whether a weighted sum shares the common rate toward the weakest users, as an env without weights does."""

    def __post_init__(self) -> None:
        checks.integer("n_starts", self.n_starts)
        checks.integer("n_steps", self.n_steps, 1, _MOST_STEPS)

    def objection(self, n_users: int) -> str | None:
        """Why it cannot solve such a problem, if it cannot."""
        if self.scheme == "noma" and n_users != 2:
            return f"NOMA is for two users, and there are {n_users}"
        objective, decoding = self.objective, self.objective.decoding
        if self.method == "wmmse" and not objective.is_sum_rate:
            return f"WMMSE pursues only the plain sum-rate, and the objective is the {objective.label}"
        if self.method == "wmmse" and (has_short_codes(decoding) or (decoding.sic_error and self.scheme != "sdma")):
            return "WMMSE bounds only the rates of ideal receivers, with no blocklength and no sic_error"
        if self.scheme == "noma" and (objective.name not in ("sum-rate", "max-min") or objective.penalised):
            return f"NOMA pursues only the plain sum-rate or max-min, and the objective is the {objective.label}"
        return None

    def n_precoders(self, n_users: int, n_antennas: int) -> int:
        """The most that it holds for one problem, in precoders: the candidates, then a climb's steps and matrices."""
        n_sizes, n_chains = starts.subset_counts(n_users, n_antennas)
        candidates = starts.n_held(n_sizes * n_chains, len(_START_SPLITS[self.scheme]), len(self._levels()))
        return candidates + 2 * self.n_steps + 4 * n_sizes + n_users

    def solve(self, belief: Belief | Forecast, errors: Errors | None, weights: np.ndarray | None = None) -> np.ndarray:
        """Precoders (B, L, K+1). With no `errors` the means are the channels.

        `weights` (B, K) are the users' in the sum-rate, by default the objective's.
        """
        n_precoders = self.n_precoders(*belief.means.shape[1:])
        weights = _user_weights(self.objective, belief) if weights is None else weights
        return solve_in_blocks(self._search, n_precoders, belief, errors, self.max_power, weights)

    def _levels(self) -> np.ndarray:
        levels = _worth_trying(self.objective, self.max_power, _STARTS_PER_DECADE)
        return levels if len(levels) == 1 else levels.clip(max=_BELOW_FULL)

    def _improve(
        self, method: Method, samples: Samples, weights: np.ndarray, streams: np.ndarray, n_steps: int
    ) -> np.ndarray:
        """Improve `streams` (B, N, K+1, L) in place, and return their values (B, N). `weights` are the streams'."""
        if method == "wmmse":
            return wmmse.iterate(samples, weights, streams, n_steps)
        sharing: Sharing | None = "pooled" if self.pooled else "owned" if self.scheme == "noma" else None
        return ascent.ascend(self.objective, self.max_power, samples, weights, streams, n_steps, sharing)

    def _search(self, block: Block) -> np.ndarray:
        means, problems = block.means, np.arange(len(block.means))
        owners = common_owners(self.scheme, means, block.weights)
        common_weights = block.weights.mean(axis=1) if self.pooled else block.weights[problems, owners]
        weights = np.column_stack([common_weights, block.weights])
        samples = Samples.of(block.channels())
        begun = self._starts(block, samples, weights, owners)
        climbed = begun.copy()
        self._improve(self.method, samples, weights, climbed, self.n_steps)

        # Where little is known, a climb may only fit the samples' accidents, so the plain precoders compete too.
        plain = [begun] if self.scheme == "noma" else [begun, with_no_common(single_user_streams(means))[:, None]]
        finalists = np.concatenate([climbed, *plain], axis=1)
        values = self._improve(self.judge, Samples.of(block.channels(fresh=True)), weights, finalists, 0)
        return finalists[problems, values.argmax(axis=1)]

    def _starts(self, block: Block, samples: Samples, weights: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Streams (B, N, K+1, L). Rate splitting also takes every start of SDMA, so that it never does worse."""
        means, variances, problems = block.means, block.variances, np.arange(len(block.means))[:, None]
        if self.scheme == "noma":
            subsets = (np.arange(2) != owners[:, None])[:, None, None]
        else:
            claims = self.objective.claims
            # Where only some users have a minimum rate, their first bits are worth the penalty too.
            worth = block.weights + (claims.penalty * (claims.min_rates > 0) if len(claims.min_rates) else 0.0)
            subsets = starts.user_subsets(means, worth / (1 + variances))
        begun = []
        for scheme in ("rsma", "sdma") if self.scheme == "rsma" else (self.scheme,):
            # With no common stream, leaving a user out makes the least rate 0.
            served = subsets[:, -1:, :1] if (scheme, self.objective.name) == ("sdma", "max-min") else subsets
            groups = starts.candidates(means, variances, served, np.array(_START_SPLITS[scheme]), self._levels())
            values = self._improve(self.method, samples, weights, groups.reshape(len(means), -1, *groups.shape[3:]), 0)
            values = values.reshape(groups.shape[:3])
            leading = np.argsort(-values.max(axis=2), kind="stable")[:, : self.n_starts]
            begun.append(groups[problems, leading, values.argmax(axis=2)[problems, leading]])

        # Equal powers are far from fair among users of very different strength.
        if self.scheme != "noma" and (self.objective.name == "max-min" or self.objective.penalised):
            fair = with_no_common(starts.balanced(means, variances))
            begun.append(fair[:, None])
            if self.scheme == "rsma":
                split = math.sqrt(_BALANCED_SPLIT) * fair
                split[:, 0] = math.sqrt(1 - _BALANCED_SPLIT) * common_beams(means, variances)
                begun.append(split[:, None])
        return np.concatenate(begun, axis=1)


@dataclass(frozen=True)
class SplitGrid:
    """The search of `rs-rzf`: fixed beams for every user, and the best split of power on a grid."""

    objective: Objective
    max_power: float
    rate_splitting: bool = True
    """False leaves the common stream off."""

    def n_precoders(self, n_users: int, n_antennas: int) -> int:
        """The most that it holds for one problem, in precoders: the candidates, and the samples' covariances."""
        n_levels = len(_worth_trying(self.objective, self.max_power, _FINE_PER_DECADE))
        return starts.n_held(1, len(_FINE_SPLITS), n_levels) + 3 * min(n_users, n_antennas)

    def solve(self, belief: Belief, errors: Errors | None) -> np.ndarray:
        """Precoders (B, L, K+1)."""
        n_precoders, weights = self.n_precoders(*belief.means.shape[1:]), _user_weights(self.objective, belief)
        return solve_in_blocks(self._pick, n_precoders, belief, errors, self.max_power, weights)

    def _pick(self, block: Block) -> np.ndarray:
        n_problems, n_users = block.variances.shape
        everyone = np.ones((n_problems, 1, 1, n_users), bool)
        levels = _worth_trying(self.objective, self.max_power, _FINE_PER_DECADE)
        splits = _FINE_SPLITS if self.rate_splitting else np.ones(1)
        streams = starts.candidates(block.means, block.variances, everyone, splits, levels)[:, 0]
        weights = np.column_stack([block.weights.max(axis=1), block.weights])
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


def _user_weights(objective: Objective, belief: Belief | Forecast) -> np.ndarray:
    return np.full(belief.variances.shape, objective.user_weights or 1.0)


def _worth_trying(objective: Objective, max_power: float, per_decade: int) -> np.ndarray:
    """Shares of the budget. More power raises every rate, so only an objective that counts it can gain by less.

    Below the budget the powers are the same whatever the budget is, so that a larger one only adds to them.
    """
    if objective.name not in ("energy-efficiency", "function"):
        return np.ones(1)
    least = min(_LEAST_POWER, _LEAST_OF_BUDGET * max_power, _LEAST_OF_CIRCUIT * objective.circuit_power or math.inf)
    top, bottom = (math.ceil(per_decade * math.log10(power)) for power in (max_power, max(least, _NO_POWER)))
    return np.append(1.0, 10 ** (np.arange(top - 1, bottom - 1, -1) / per_decade) / max_power)
