"""The interface of a method that has to be trained before it plays."""

import os
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import rsma_gym
from rsma_agents.core.agent import AgentLike
from rsma_agents.core.experience import Experience
from rsma_gym.core import InputError

if TYPE_CHECKING:
    from rsma_agents.core.course import Course

AgentFactory = Callable[..., AgentLike]
"""A callable `(env, seed) -> agent`."""


class DivergedError(FloatingPointError):
    """A training's numbers have grown without bound. The command prints this as one line."""


class UnchangeableError(InputError):
    """A resumed training was given another value for something that it must keep."""

    def __init__(self, file: Path, name: str, before: object, now: object) -> None:
        super().__init__(
            f"{file} was trained with {name}={before}, which --resume cannot change to {now}; leave it out, or start a "
            "new training"
        )


@dataclass(kw_only=True, eq=False)
class Learner(ABC):
    """Subclass this and write `train`. It is then named like any agent, and experiments train and score it.

    The arguments of your constructor can be given after its name, beside the five below.
    """

    steps: int = 100_000
    """The length of a training, counted over all lanes."""
    runs: int = 3
    """How many times it is trained."""
    seed: int = 0
    """The first training's seed. The others count on from it."""
    train_on: Mapping[str, Any] | None = None
    """Env arguments to train with, in place of those that it is scored with. A list of values mixes them."""
    label: str | None = None
    """A short name for tables and legends, in place of its name with all its arguments."""

    suffix: ClassVar[str] = ".pkl"

    @abstractmethod
    def train(self, course: "Course", seed: int) -> Any:
        """Train on `course.make_envs()` for `course.steps`, and return an agent: a `Policy`, or any other callable
        `(env, seed) -> agent` that can be pickled. Draw your own random numbers from `seed`.
        """

    def steps_on(self, course: "Course") -> int:
        """The length of a training on the envs of this course, which has no `steps` yet."""
        return self.steps

    def trial(self, course: "Course") -> AgentFactory | None:
        """An untrained agent, if one is cheap to make. Experiments try it first, so that a mistake costs no work."""
        return None

    def hyperparameters(self, saved: bytes) -> dict[str, Any]:
        """The settings with which a saved agent was trained, for `hyperparameters.csv`. By default, the attributes."""
        return {name: value for name, value in vars(self).items() if name != "label" and not name.startswith("_")}

    def save(self, agent: Any) -> bytes:
        """A copy of what `train` has reported or returned."""
        import cloudpickle

        if not callable(agent):
            raise InputError(f"{agent!r} is no agent; give a rsma_agents.Policy, or a callable (env, seed) -> agent")
        return cloudpickle.dumps(agent)

    def load(self, saved: bytes) -> AgentFactory:
        """Undo `save`."""
        return pickle.loads(saved)

    def finished(self, saved: bytes, experience: Experience) -> bytes:
        """The file of the agent that is kept: what `save` gave, with all that the whole training has met."""
        return self.save(Trained(self.load(saved), experience))


@dataclass(eq=False)
class Trained:
    """A learner's agent, with what it trained on."""

    agent: AgentFactory
    experience: Experience
    path: Path | None = None

    @property
    def batched(self) -> bool:
        """Whether the agent drives a vector env."""
        return getattr(self.agent, "batched", False)

    def __call__(self, env: rsma_gym.AnyEnv, seed: int | None = None, **kwargs: Any) -> AgentLike:
        self.experience.refuse_test(env)
        return self.agent(env, seed, **kwargs)


def from_pickle(model: str | os.PathLike[str]) -> Trained:
    """An agent that a learner of your own has trained, from its file. Load only files that you trust."""
    path = Path(model).expanduser().resolve()
    try:
        trained = pickle.loads(path.read_bytes())
    except (pickle.UnpicklingError, EOFError, ImportError, AttributeError) as error:
        raise InputError(f"{path} cannot be read ({error}); it needs the modules that its learner had") from error
    if not isinstance(trained, Trained):
        raise InputError(f"{path} holds no trained agent; give a file that compare, sweep or train has saved")
    trained.path = path
    return trained
