"""A policy that scores every row of a table with one small network.

Saved models name `rsma_gym.sb3.policies.RowPolicy` and its layers, so neither the class nor this module may move.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, Self, cast

import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import DiagGaussianDistribution, Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from rsma_gym.core import InputError, checks
from rsma_gym.wrappers.rows import RowLayout

# Choosing a few rows out of a thousand takes scores that differ by ten or more. With this factor, weights of the usual
# size give such scores, and the usual learning rates reach them.
_SHARPNESS = 8.0
_NET_ARCH = {"pi": (16,), "vf": (32,)}
_LOG_STD = -2.0  # every row has noise of its own, and SB3's usual 0 would drown the rows' order in it
_TAKEN = -1e9  # the score of a row that cannot be picked again; minus infinity would make the gradients NaN
_OWN_ACTIVATION = "own_activation"


class DistinctRows(Distribution):
    """Draws `n_picks` different rows in turn, each with a chance proportional to exp(score) among those left.

    This is the Plackett–Luce distribution. Its mode is the best rows in order.
    """

    distribution: "_Ranking"

    def __init__(self, n_picks: int) -> None:
        super().__init__()
        self.n_picks = n_picks

    def proba_distribution_net(self, *args: Any, **kwargs: Any) -> nn.Module:
        """A layer that does nothing, since the scores are taken as they are."""
        return nn.Identity()

    def proba_distribution(self, scores: Tensor) -> Self:
        """Set the scores (batch, rows)."""
        self.scores, self.distribution = scores, _Ranking(scores, self.n_picks)
        return self

    def log_prob(self, actions: Tensor) -> Tensor:
        """Σᵢ (sᵢ − ln Σ exp(s)), where each inner sum is over the rows that pick i could take."""
        picks = actions.long()
        picked = self.scores.gather(1, picks)
        never_picked = self.scores.scatter(1, picks, torch.finfo(picked.dtype).min).logsumexp(1, keepdim=True)
        totals = torch.cat([never_picked, picked.flip(1)], dim=1).logcumsumexp(1)[:, 1:]
        return picked.sum(1) - totals.sum(1)

    def entropy(self) -> None:
        """None, since it has no closed form. SB3 then estimates it from `log_prob`."""

    def sample(self) -> Tensor:
        """Draw the picks."""
        return _draw(self.scores, self.n_picks)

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


def _draw(scores: Tensor, n_picks: int) -> Tensor:
    """The best rows after adding Gumbel noise to each score, which is the same as drawing them in turn."""
    gumbel = -(-torch.rand_like(scores).log()).log()
    return (scores + gumbel).topk(n_picks).indices


class _Ranking(torch.distributions.Distribution):
    """`DistinctRows` as a distribution of torch's, between two of which TRPO asks for the KL divergence."""

    def __init__(self, scores: Tensor, n_picks: int) -> None:
        super().__init__(scores.shape[:1], torch.Size([n_picks]), validate_args=False)
        self.scores, self.n_picks = scores, n_picks

    @cached_property
    def taken(self) -> Tensor:
        """For one draw, which rows have gone before each pick (batch, picks, rows).

        It is drawn only once, so that TRPO's line search measures every step in the same way.
        """
        picked = nn.functional.one_hot(_draw(self.scores.detach(), self.n_picks), self.scores.shape[1])
        return (picked.cumsum(1) - picked).bool()

    def log_chances(self, taken: Tensor) -> Tensor:
        """The logarithm of each row's chance in each pick, among the rows that are not `taken`."""
        return self.scores[:, None].masked_fill(taken, _TAKEN).log_softmax(2)


@torch.distributions.kl.register_kl(_Ranking, _Ranking)
def _ranking_divergence(new: _Ranking, old: _Ranking) -> Tensor:
    """An estimate of KL(new ‖ old): the sum of each pick's exact divergence, given the picks before it.

    The true value averages that over all earlier picks, which are too many. Here they are one draw from `old`, which
    on average is right to second order in the change of the scores.
    """
    ours, theirs = new.log_chances(old.taken), old.log_chances(old.taken)
    return (ours.exp() * (ours - theirs)).sum((1, 2))


class RowPolicy(ActorCriticPolicy):
    """For PPO, A2C or TRPO on any env whose observation is a dict of `rows` and a `summary`, as under `action="rows"`.

    One network reads each row, beside the summary and the mean over the rows. Where the action picks N rows, it gives
    the row a score. Where the action is a `Box`, it gives the means of the row's outputs, and their noise starts at
    exp(`log_std_init`). The critic reads the summary and the mean. No weight belongs to a row, so a trained policy
    plays any number of rows and picks.

    Args:
        net_arch: The widths of the hidden layers that read a row, by default `[16]`. A dict gives those as `"pi"`, and
            the critic's as `"vf"`, by default `[32]`.
        activation_fn: The class of the activation after each hidden layer.
        ortho_init: Whether the hidden layers start orthogonal. The outputs start at zero either way.
    """

    fits_any_rows = True
    action_dist: DistinctRows | DiagGaussianDistribution
    action_net: "_Network"
    value_net: Any
    net_arch: dict[str, list[int]]

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        net_arch: Sequence[int] | Mapping[str, Sequence[int]] | None = None,
        log_std_init: float = _LOG_STD,
        activation_fn: type[nn.Module] = nn.ReLU,
        ortho_init: bool = False,
        **kwargs: Any,
    ) -> None:
        layout = RowLayout.of((observation_space, action_space), "RowPolicy")
        if kwargs.get("use_sde"):
            raise InputError("RowPolicy has no state-dependent noise; leave use_sde out")
        if kwargs.get("features_extractor_class", CombinedExtractor) is not CombinedExtractor:
            # An error would also stop the saved models that name one from loading.
            warnings.warn("RowPolicy reads the rows themselves; leave features_extractor_class out", stacklevel=2)
        kwargs["features_extractor_class"] = CombinedExtractor  # it has no weights, and is not used
        self._layout = layout
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            _widths(net_arch),
            activation_fn,
            checks.flag("ortho_init", ortho_init),
            log_std_init=log_std_init,
            **kwargs,
        )

    def use_spaces(self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> None:
        """Play another number of rows or picks from now on."""
        n_picks = RowLayout.of((observation_space, action_space), "RowPolicy").n_picks
        self.action_dist = DistinctRows(n_picks) if n_picks else DiagGaussianDistribution(spaces.flatdim(action_space))
        self.observation_space, self.action_space = observation_space, action_space

    def _build(self, lr_schedule: Schedule) -> None:
        layout = self._layout
        self.use_spaces(self.observation_space, self.action_space)
        n_context = layout.n_summary + layout.n_columns
        self.action_net = _Network(layout.n_columns, self.net_arch["pi"], layout.n_outputs, n_context)
        self.value_net = _Network(layout.n_summary, self.net_arch["vf"], 1, layout.n_columns)
        if self.ortho_init:
            for network in (self.action_net, self.value_net):
                for layer in filter(None, [*network.hidden, network.context]):
                    self.init_weights(layer, gain=2**0.5)
        if self.activation_fn is not nn.ReLU:
            self._use_activation(self.activation_fn)
            self.register_buffer(_OWN_ACTIVATION, torch.ones(()))  # a mark among the saved weights
        if layout.n_picks is None:
            self.log_std = nn.Parameter(torch.full([layout.n_outputs], float(self.log_std_init)))
        self._make_optimizer(lr_schedule(1))

    def _use_activation(self, activation_fn: Callable[[], nn.Module]) -> None:
        """Replace the activation after each hidden layer of both networks."""
        for network in (self.action_net, self.value_net):
            for place in range(1, len(network.hidden), 2):
                network.hidden[place] = activation_fn()

    def _make_optimizer(self, learning_rate: float) -> None:
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": learning_rate, **self.optimizer_kwargs})

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """Load the weights, and take on the network that they were trained in.

        Up to release 0.3.0 that had ReLU, whatever `activation_fn` said. In 0.2.0 it had no layers for the mean row.
        """
        if hasattr(self, _OWN_ACTIVATION) and _OWN_ACTIVATION not in state_dict:
            delattr(self, _OWN_ACTIVATION)
            self.activation_fn = nn.ReLU
            self._use_activation(nn.ReLU)
            self._make_optimizer(self.optimizer.param_groups[0]["lr"])
        if not any(".context." in name for name in state_dict):
            self.action_net.context = self.value_net.context = None
            self._make_optimizer(self.optimizer.param_groups[0]["lr"])
        return super().load_state_dict(state_dict, *args, **kwargs)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Actions, values and the actions' log-probabilities."""
        mean = _mean_row(obs)
        distribution = self._distribution(obs, mean)
        actions = distribution.get_actions(deterministic)
        shaped = actions.reshape(-1, *self.action_space.shape or ())
        return shaped, self._values(obs, mean), distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Values, the actions' log-probabilities, and the entropy where it has a closed form."""
        mean = _mean_row(obs)
        distribution = self._distribution(obs, mean)
        return self._values(obs, mean), distribution.log_prob(actions.flatten(1)), distribution.entropy()

    def get_distribution(self, obs: Any) -> Distribution:
        """The distribution of the picks, or of all rows' outputs in one flat vector."""
        return self._distribution(obs, _mean_row(obs))

    def predict_values(self, obs: Any) -> Tensor:
        """The critic's estimates (batch, 1)."""
        return self._values(obs, _mean_row(obs))

    def _distribution(self, obs: Any, mean: Tensor) -> Distribution:
        outputs = self.action_net(obs["rows"].float(), torch.cat([obs["summary"].float(), mean], dim=1))
        if isinstance(self.action_dist, DistinctRows):
            return self.action_dist.proba_distribution(_SHARPNESS * outputs.squeeze(-1))
        return self.action_dist.proba_distribution(outputs.flatten(1), self.log_std.repeat(outputs.shape[1]))

    def _values(self, obs: Any, mean: Tensor) -> Tensor:
        return self.value_net(obs["summary"].float()[:, None], mean)[:, 0]


def _widths(net_arch: object) -> dict[str, list[int]]:
    """The widths of the actor's and the critic's hidden layers, from any form of `net_arch`."""
    if net_arch is None:
        net_arch = {}
    given: Mapping[str, Any] = net_arch if isinstance(net_arch, Mapping) else {"pi": net_arch}
    if not given.keys() <= _NET_ARCH.keys() or not all(isinstance(each, list | tuple) for each in given.values()):
        raise InputError(
            f"net_arch={net_arch!r} is not allowed; give a list of widths, or such lists as {{'pi': …, 'vf': …}}"
        )
    return {
        part: [checks.integer("a width in net_arch", width) for width in given.get(part, usual)]
        for part, usual in _NET_ARCH.items()
    }


def _mean_row(obs: Mapping[str, Tensor]) -> Tensor:
    """The mean over the rows. It is taken as a product, which over so few columns is quicker than `mean`."""
    rows = obs["rows"].float()
    return rows.new_full([rows.shape[1]], 1 / rows.shape[1]) @ rows


class _Network(nn.Module):
    """A linear function of a row, plus hidden layers, the first of which also reads a context that all rows share.

    Both outputs start at zero, so a new policy prefers no row.
    """

    def __init__(self, n_inputs: int, widths: Sequence[int], n_outputs: int, n_context: int) -> None:
        super().__init__()
        sizes = [n_inputs, *widths]
        layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]
        self.hidden = nn.Sequential(*layers)
        self.output, self.direct = nn.Linear(sizes[-1], n_outputs), nn.Linear(n_inputs, n_outputs, bias=False)
        self.context = nn.Linear(n_context, widths[0], bias=False) if widths else None
        for parameter in (*self.output.parameters(), *self.direct.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, rows: Tensor, context: Tensor) -> Tensor:
        """From `rows` (batch, rows, inputs) and `context` (batch, entries) to (batch, rows, outputs)."""
        if self.context is None:
            hidden = self.hidden(rows.flatten(end_dim=1)).unflatten(0, rows.shape[:2])
        else:
            first = cast(nn.Linear, self.hidden[0])
            # The context enters as a bias, which spares copying it to every row.
            bias = (first.bias + self.context(context))[:, None]
            hidden = torch.baddbmm(bias, rows, first.weight.T.expand(len(rows), -1, -1))
            for layer in islice(self.hidden, 1, None):
                hidden = layer(hidden)
        return self.output(hidden) + self.direct(rows)
