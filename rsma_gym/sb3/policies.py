"""A policy that scores every row of a table with one small network.

Saved models name `rsma_gym.sb3.policies.RowPolicy` and its layers, so neither the class nor this module may move.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from rsma_gym.core import InputError

# Choosing a few rows out of a thousand takes scores that differ by ten or more. With this factor, weights of the usual
# size give such scores, and the usual learning rates reach them.
_SHARPNESS = 8.0
_CRITIC_WIDTH = 32


class DistinctRows(Distribution):
    """Draws `n_picks` different rows in turn, each with a chance proportional to exp(score) among those left.

    This is the Plackett–Luce distribution. Its mode is the best rows in order.
    """

    def __init__(self, n_picks: int) -> None:
        super().__init__()
        self.n_picks = n_picks

    def proba_distribution_net(self, n_columns: int, widths: Sequence[int]) -> nn.Module:
        """The network that scores one row."""
        return _Network(n_columns, widths)

    def proba_distribution(self, scores: Tensor) -> Self:
        """Set the scores (batch, rows)."""
        self.scores = scores
        return self

    def log_prob(self, actions: Tensor) -> Tensor:
        """Σᵢ (sᵢ − ln Σ exp(s)), where each inner sum is over the rows that pick i could take."""
        picks = actions.long()
        picked = self.scores.gather(1, picks)
        never_picked = self.scores.scatter(1, picks, torch.finfo(picked.dtype).min).logsumexp(1, keepdim=True)
        totals = torch.cat([never_picked, picked.flip(1)], dim=1).logcumsumexp(1)[:, 1:]
        return picked.sum(1) - totals.sum(1)

    def entropy(self) -> None:
        """It has no closed form, so SB3 estimates it from `log_prob`."""

    def sample(self) -> Tensor:
        """The best rows after adding Gumbel noise to each score, which is the same as drawing them in turn."""
        gumbel = -(-torch.rand_like(self.scores).log()).log()
        return (self.scores + gumbel).topk(self.n_picks).indices

    def mode(self) -> Tensor:
        """The best rows."""
        return self.scores.topk(self.n_picks).indices

    def actions_from_params(self, scores: Tensor, deterministic: bool = False) -> Tensor:
        """Picks for these scores."""
        return self.proba_distribution(scores).get_actions(deterministic)

    def log_prob_from_params(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Picks for these scores, and their log-probability."""
        actions = self.actions_from_params(scores)
        return actions, self.log_prob(actions)


class RowPolicy(ActorCriticPolicy):
    """For PPO, A2C or TRPO on an env with the `statistics` wrapper, or any other of its form.

    The observation is a dict of `rows` (J, columns) and a `summary` vector, and the action is N of the J rows. One
    network scores each row, and the critic reads only the summary. No weight belongs to a row, so a trained policy
    plays any J and N. `net_arch` lists the widths of the hidden layers that score a row.
    """

    fits_any_rows = True
    action_dist: DistinctRows
    value_net: Any
    net_arch: list[int]

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        net_arch: Sequence[int] = (16,),
        **kwargs: Any,
    ) -> None:
        _count_picks(observation_space, action_space)
        kwargs["features_extractor_class"] = CombinedExtractor  # it has no weights, and is not used
        super().__init__(observation_space, action_space, lr_schedule, list(net_arch), **kwargs)

    def use_spaces(self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> None:
        """Play another number of rows or picks from now on."""
        self.action_dist = DistinctRows(_count_picks(observation_space, action_space))
        self.observation_space, self.action_space = observation_space, action_space

    def _build(self, lr_schedule: Schedule) -> None:
        parts: Any = self.observation_space
        self.use_spaces(self.observation_space, self.action_space)
        self.action_net = self.action_dist.proba_distribution_net(parts["rows"].shape[1], self.net_arch)
        self.value_net = _Network(parts["summary"].shape[0], [_CRITIC_WIDTH])
        arguments = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **arguments)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Actions, values and the actions' log-probabilities."""
        distribution = self.get_distribution(obs)
        actions = distribution.get_actions(deterministic)
        return actions, self.predict_values(obs), distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, None]:
        """Values, the actions' log-probabilities, and no entropy."""
        return self.predict_values(obs), self.get_distribution(obs).log_prob(actions), None

    def get_distribution(self, obs: Any) -> DistinctRows:
        """The distribution of the picks."""
        return self.action_dist.proba_distribution(_SHARPNESS * self.action_net(obs["rows"]).squeeze(-1))

    def predict_values(self, obs: Any) -> Tensor:
        """The critic's estimates (batch, 1)."""
        return self.value_net(obs["summary"])


class _Network(nn.Module):
    """A linear function plus hidden layers. Both outputs start at zero, so a new policy picks at random."""

    def __init__(self, n_inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        sizes = [n_inputs, *widths]
        layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]
        self.hidden = nn.Sequential(*layers)
        self.output, self.direct = nn.Linear(sizes[-1], 1), nn.Linear(n_inputs, 1, bias=False)
        for parameter in (*self.output.parameters(), *self.direct.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, inputs: Tensor) -> Tensor:
        flat = inputs.flatten(end_dim=-2)
        return (self.output(self.hidden(flat)) + self.direct(flat)).unflatten(0, inputs.shape[:-1])


def _count_picks(observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> int:
    """N, for spaces of the right form."""
    parts = observation_space.spaces if isinstance(observation_space, spaces.Dict) else {}
    shape = parts["rows"].shape or () if parts.keys() == {"rows", "summary"} else ()
    if not (len(shape) == 2 and isinstance(action_space, spaces.MultiDiscrete) and {*action_space.nvec} == {shape[0]}):
        raise InputError(
            f"RowPolicy picks rows of a table, but the spaces are {observation_space} and {action_space}; "
            "use make_vec_env(..., action='statistics')"
        )
    return len(action_space.nvec)
