"""What a learner is given: envs to train on, and a place to report its progress."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from rsma_gym.core.recipe import Recipe
from rsma_gym.registry import family_named
from rsma_gym.training.lanes import SpecWithArguments, training_envs
from rsma_gym.training.scenarios import ScenarioSeeds
from rsma_gym.wrappers import Pricing

PRICE_RATE = 0.1
"""The `rate` at which the price of a budget adapts, unless a learner asks for another."""
_VALIDATED_AT = (1, 2, 4, 8, 16, 24, 32, 40, 48, 56, 64, 72)
"""When a training is validated, in eightieths of its length: at each tenth, and three times before the first."""
_PARTS = 80
_FEWEST_STEPS_BETWEEN = 4000
"""A validation plays about this many steps itself, so closer ones would take longer than the training."""


def validation_steps(length: int) -> list[int]:
    """The steps at which a training of this length is validated, apart from its end.

    They lie closest at the start, where a learner improves fastest. A short training leaves some out.
    """
    steps = [0]
    for step in (length * part // _PARTS for part in _VALIDATED_AT):
        if min(step - steps[-1], length - step) >= _FEWEST_STEPS_BETWEEN:
            steps.append(step)
    return steps


@dataclass(kw_only=True)
class Course:
    """One training. Its episodes are its own: no other training, no validation and no test plays them."""

    steps: int
    """How many steps to train for, counted over all lanes."""
    family: str
    """The name of the envs' family."""
    vary_scenario: bool
    """Whether each episode has a scenario of its own."""
    sources: Sequence[SpecWithArguments]
    """The id and the arguments of each env. There are several in a mixture."""
    first_seed: int
    """The seed of the first lane that `make_envs` gives."""
    first_step: int = 0
    """The steps that a resumed training has behind it."""
    log_folder: Path | None = None
    """Where TensorBoard is to find the training's logs, if anywhere."""
    listen: Callable[[int, Any, bool], None] = field(default=lambda step, agent, due: None, repr=False)
    """Gets the step and the agent of each report, and whether a validation is due."""

    def __post_init__(self) -> None:
        self._next_seed = self.first_seed
        self._tally = _Tally()
        self._to_validate = [self.first_step + step for step in validation_steps(self.steps)]

    @property
    def env_id(self) -> str:
        """The id of the envs."""
        return self.sources[0][0].id

    @property
    def steps_taken(self) -> int:
        """How many steps its envs have been given so far, counted over all their lanes."""
        return self._tally.steps

    def make_envs(
        self,
        n_envs: int = 16,
        *,
        action: str | None = None,
        price: Pricing = True,
        wrap: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.DISABLED,
        source: int | None = None,
    ) -> VectorEnv:
        """A Gymnasium vector env to train on. It is seeded already, and ignores any seed that `reset` is given.

        Args:
            n_envs: The number of lanes. A mixture may round it up, and each seat of a PettingZoo id gets that many.
            action: As in `wrappers.for_rl`. `"weights"` suits a plain network, where the family has it.
            price: As in `wrappers.for_rl`. By default the price of the budget adapts.
            wrap: False leaves the env bare.
            autoreset_mode: By default you restart the lanes that end, with `reset(options={"reset_mask": ended})`.
            source: Of a mixture, the index of the one env in `sources` that all lanes are to play.
        """
        price = {"rate": PRICE_RATE} if price is True else price
        options: dict[str, Any] = {"action": action, "price": price, "wrap": wrap, "autoreset_mode": autoreset_mode}
        sources = self.sources if source is None else [self.sources[source]]
        envs = training_envs(sources, n_envs, vary_scenario=self.vary_scenario, **options)
        first_seed, self._next_seed = self._next_seed, self._next_seed + envs.num_envs
        return _OwnEpisodes(envs, first_seed, len(sources), self._tally)

    def make_copies(self, n_copies: int, *, action: str | None = None, price: Pricing = True) -> VectorEnv:
        """Like `make_envs`, but all lanes play the same episodes, so that actions can be compared on equal terms.

        Each call gives other episodes, of the next env of a mixture, and under `vary_scenario` of a new scenario.
        """
        seed, self._next_seed = self._next_seed, self._next_seed + 1
        spec, arguments = self.sources[seed % len(self.sources)]
        if self.vary_scenario and family_named(self.family).scenario:
            arguments = {**arguments, "scenario_seed": ScenarioSeeds().next(seed)}
        with warnings.catch_warnings(action="ignore"):  # the experiment's own envs have warned of the arguments
            envs = training_envs([(spec, arguments)], n_copies, action=action, price=price)
        return _OwnEpisodes(envs, [seed] * envs.num_envs, 1, self._tally)

    def report(self, step: int, agent: Any) -> None:
        """Call this before the first update and after each, with the steps so far and the agent as it is now.

        Now and then the agent is validated. That gives the learning curve, and the best agent is the one that is kept.
        The envs count the steps too, and `step` stands only if it is not below their count.
        """
        step = max(step, self.first_step + self.steps_taken)
        due = bool(self._to_validate) and step >= self._to_validate[0]
        if due:
            self._to_validate = [later for later in self._to_validate if later > step]
        self.listen(step, agent, due)


@dataclass
class _Tally:
    """The count of steps that all the envs of a course share."""

    steps: int = 0


class _OwnEpisodes(VectorWrapper):
    """Counts the steps, and seeds only the first reset, with `first_seed`, whatever seeds a library passes."""

    def __init__(self, envs: VectorEnv, first_seed: int | list[int], n_sources: int, tally: _Tally) -> None:
        super().__init__(envs)
        self._first_seed: int | list[int] | None = first_seed
        self._tally = tally
        space = envs.single_observation_space
        others = tuple(Recipe.of(lane.observation_space) for lane in getattr(envs, "envs", [])[1:n_sources])
        self.single_observation_space = replace(Recipe.of(space), first_seed=None, mixed_with=others).attached_to(space)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seed, self._first_seed = self._first_seed, None
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._tally.steps += self.num_envs
        return self.env.step(actions)
