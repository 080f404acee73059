"""Training a network through the reward's own gradient, which takes the place of reinforcement learning.

In these families an action changes nothing in later slots. So the envs only deal out slots, each with what the base
station knows of it and with its true channel, and the network is fitted to batches of the slots dealt most recently.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium.vector import VectorEnv

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_agents.core.course import Course
from rsma_agents.core.learner import DivergedError, Learner
from rsma_agents.radio.forecasting import Observation
from rsma_gym.core import InputError, checks
from rsma_gym.core.values import name_of

try:
    import torch
except ModuleNotFoundError as error:
    raise checks.MissingExtraError("the learner gradient needs torch; run: pip install torch", name="torch") from error

Known = Mapping[str, torch.Tensor]
"""What the base station knows of some slots, by name. The slots are the first axis."""
NetworkMaker = Callable[[Any], torch.nn.Module]
"""A network's class, which is given the problem."""

_POOL_BYTES = 2**28
_MOST_GRADIENT_NORM = 1.0


class NetworkAgent(BatchAgent):
    """Shows a network what is known of each slot, and plays its output. Each family says what those are.

    It plays in double precision, so that a lane's action does not depend on how many lanes are played beside it.
    """

    network: torch.nn.Module

    @abstractmethod
    def known(self, obs: Observation) -> dict[str, np.ndarray]:
        """The network's input, for an observation that has the lanes first. It comes from observations alone."""

    @abstractmethod
    def action(self, output: Any) -> np.ndarray:
        """The env's actions for what the network has returned."""

    def choose(self, obs: Observation) -> np.ndarray:
        known = {name: torch.tensor(values) for name, values in self.known(self.lanes_of(obs)).items()}
        with torch.no_grad():
            return self.action(self.network(known))


@dataclass(eq=False)
class TrainedNetwork:
    """A network's weights as an agent. The network is built anew for each env, and so can play other sizes."""

    agent: type[NetworkAgent]
    network: NetworkMaker
    weights: Mapping[str, np.ndarray]

    batched = True

    def __call__(self, env: rsma_gym.AnyEnv, seed: int | None = None) -> NetworkAgent:
        agent = self.agent(env, seed)
        with torch.random.fork_rng(devices=[]):  # the first weights are replaced, and must use up no random numbers
            network = self.network(agent.problem)
        try:
            network.load_state_dict({name: torch.tensor(values) for name, values in self.weights.items()})
        except RuntimeError as error:
            raise _misfit(self.network) from error
        agent.network = _in_double_precision(network).eval()
        return agent


@dataclass(kw_only=True, eq=False)
class Gradient(Learner):
    """Raises the mean reward of a network's output on the true channels, by Adam. Each family has a subclass."""

    steps: int = 51_200
    """How many slots the envs play, over all lanes."""
    network: str | NetworkMaker | None = None
    """A `torch.nn.Module` of your own, as its class or as `module:Class`."""
    updates: int = 1000
    """How many times the weights are changed, at even intervals over the steps."""
    batch: int = 128
    """The slots of one update."""
    learning_rate: float = 1e-2
    """The highest rate. The rate rises to it over the first third of the updates, and then falls to nearly 0."""
    n_envs: int = 128
    """The number of lanes."""
    keep_every: int = 1
    """Only one slot in so many is trained on. Where an episode's slots are alike, that gives a batch more variety."""

    agent_class: ClassVar[type[NetworkAgent]]
    own_network: ClassVar[type[torch.nn.Module]]

    def __post_init__(self) -> None:
        for name in ("updates", "batch", "n_envs", "keep_every"):
            checks.integer(name, getattr(self, name))
        checks.positive("learning_rate", self.learning_rate)
        self._network_maker()

    @abstractmethod
    def truth(self, envs: VectorEnv) -> np.ndarray:
        """What the coming slot's reward depends on in each lane."""

    @abstractmethod
    def reward(self, problem: Any, truth: torch.Tensor, output: Any) -> torch.Tensor:
        """What the env would pay in each slot for the network's output."""

    def smooth(self, problem: Any) -> Any:
        """The problem to train on, without anything that would stop the gradient."""
        return problem

    def hyperparameters(self, saved: bytes) -> dict[str, Any]:
        settings = {"network": name_of(self._network_maker()), "updates_per_step": self.updates / self.steps}
        return super().hyperparameters(saved) | settings

    def trial(self, course: Course) -> TrainedNetwork:
        with torch.random.fork_rng(devices=[]):
            return self._agent(self._network_maker()(rsma_gym.problem(course.make_envs(1, wrap=False, source=0))))

    def train(self, course: Course, seed: int) -> TrainedNetwork:
        torch.manual_seed(seed)
        n_sources = len(course.sources)
        n_lanes = max(min(self.n_envs, course.steps) // n_sources, 1)
        n_slots = max(course.steps // (n_lanes * n_sources), 1)
        dealers = [
            _Dealer(self, course.make_envs(n_lanes, wrap=False, source=source), n_slots, _POOL_BYTES // n_sources)
            for source in range(n_sources)
        ]
        networks = self._networks([dealer.problem for dealer in dealers])
        weights = list(networks[0].parameters())
        optimizer = torch.optim.Adam(weights)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, self.learning_rate, total_steps=self.updates)

        n_updates = 0
        for slot in range(n_slots):
            course.report(course.first_step + slot * n_lanes * n_sources, self._agent(networks[0]))
            for dealer in dealers:
                dealer.deal(keep=slot % self.keep_every == 0)
            while n_updates < self.updates * (slot + 1) // n_slots:
                dealer, network = dealers[n_updates % n_sources], networks[n_updates % n_sources]
                known, truth = dealer.draw(self.batch)
                optimizer.zero_grad()
                (-self.reward(dealer.problem, truth, network(known)).mean()).backward()
                if not torch.nn.utils.clip_grad_norm_(weights, _MOST_GRADIENT_NORM).isfinite():
                    raise DivergedError(
                        f"the gradient of update {n_updates + 1:,} is no finite number; lower learning_rate, or look "
                        "for a root or a logarithm of 0 in the network"
                    )
                optimizer.step()
                schedule.step()
                n_updates += 1
        return self._agent(networks[0])

    def _network_maker(self) -> NetworkMaker:
        given = self.own_network if self.network is None else self.network
        maker = checks.importable("network", given) if isinstance(given, str) and ":" in given else given
        if not (isinstance(maker, type) and issubclass(maker, torch.nn.Module)):
            raise InputError(f"network={self.network!r} is not allowed; give a torch.nn.Module as module:Class")
        return maker

    def _networks(self, problems: list[Any]) -> list[torch.nn.Module]:
        """A network for each env of a mixture. They all hold the very same weights."""
        first, *others = (self._network_maker()(problem) for problem in problems)
        try:
            for other in others:
                other.load_state_dict(first.state_dict(keep_vars=True), assign=True)
        except RuntimeError as error:
            raise _misfit(self._network_maker()) from error
        return [first, *others]

    def _agent(self, network: torch.nn.Module) -> TrainedNetwork:
        weights = {name: values.numpy().copy() for name, values in network.state_dict().items()}
        return TrainedNetwork(self.agent_class, self._network_maker(), weights)


class _Dealer:
    """Plays the slots of one env, and keeps the latest of them in a pool of at most `n_bytes` to draw batches from."""

    def __init__(self, learner: Gradient, envs: VectorEnv, n_slots: int, n_bytes: int) -> None:
        self._envs, self._truth, self._agent = envs, learner.truth, learner.agent_class(envs, 0)
        self.problem = learner.smooth(self._agent.problem)
        self._silence = np.zeros(envs.action_space.shape or (), np.float32)
        self._obs, info = envs.reset()
        self._agent.reset(self._obs, info)

        known, truth = self._coming_slot()
        bytes_per_slot = sum(each.nbytes for each in (*known.values(), truth))
        n_rows = envs.num_envs * min(math.ceil(n_slots / learner.keep_every), max(n_bytes // bytes_per_slot, 1))
        self._known = {name: each.new_empty((n_rows, *each.shape[1:])) for name, each in known.items()}
        self._truths, self._n_kept = truth.new_empty((n_rows, *truth.shape[1:])), 0

    def deal(self, keep: bool) -> None:
        """Play one slot in every lane. If it is to be kept, it replaces the oldest in a full pool."""
        if keep:
            known, truth = self._coming_slot()
            rows = (self._n_kept + torch.arange(len(truth))) % len(self._truths)
            for name, values in known.items():
                self._known[name][rows] = values
            self._truths[rows] = truth
            self._n_kept += len(truth)
        self._obs, reward, terminated, truncated, info = self._envs.step(self._silence)
        self._agent.learn(self._obs, reward, terminated, truncated, info)
        if (ended := terminated | truncated).any():
            self._obs, info = self._envs.reset(options={"reset_mask": ended})
            self._agent.reset(self._obs, info, ended)

    def draw(self, n_slots: int) -> tuple[Known, torch.Tensor]:
        """What is known of some random slots of the pool, and their truth."""
        rows = torch.randint(min(self._n_kept, len(self._truths)), (n_slots,))
        return {name: values[rows] for name, values in self._known.items()}, self._truths[rows]

    def _coming_slot(self) -> tuple[Known, torch.Tensor]:
        known = {name: _single(values) for name, values in self._agent.known(self._obs).items()}
        return known, _single(self._truth(self._envs))


def _single(values: np.ndarray) -> torch.Tensor:
    """An array as a tensor in single precision."""
    return torch.tensor(values, dtype=torch.complex64 if np.iscomplexobj(values) else torch.float32)


def _in_double_precision(network: torch.nn.Module) -> torch.nn.Module:
    """The network with its real and its complex weights widened. `Module.double` leaves complex ones as they are."""
    for values in (*network.double().parameters(), *network.buffers()):
        if values.is_complex():
            values.data = values.data.to(torch.complex128)
    return network


def _misfit(network: NetworkMaker) -> InputError:
    return InputError(
        f"the weights of {name_of(network)} have other shapes on this env than on the one that it trained on; give "
        "both the same numbers of users, antennas and elements"
    )
