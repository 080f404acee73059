"""What a learner is given: envs to train on, and a place to report its progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from rsma_gym.training.lanes import Source, training_envs, with_recipe
from rsma_gym.wrappers import Pricing

N_CHECKS = 10
"""How often a training is validated after its start."""
PRICE_RATE = 0.1


@dataclass(kw_only=True)
class Course:
    """One run's training. Its episodes are its own: no other run, no validation and no test plays them."""

    steps: int
    """How many steps to train for, counted over all lanes."""
    family: str
    """The name of the envs' family."""
    vary_scenario: bool
    """Whether each episode has a scenario of its own."""
    sources: Sequence[Source]
    first_seed: int
    first_step: int = 0
    """The steps that a resumed training has behind it."""
    log_folder: Path | None = None
    """Where TensorBoard is to find the training's logs, if anywhere."""
    listen: Callable[[int, Any, bool], None] = field(default=lambda step, agent, due: None, repr=False)

    def __post_init__(self) -> None:
        self._next_seed, self._n_checks = self.first_seed, 0

    @property
    def env_id(self) -> str:
        """The id of the envs."""
        return self.sources[0][0].id

    def make_envs(
        self,
        n_envs: int = 16,
        *,
        action: str | None = None,
        price: Pricing = True,
        wrap: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.DISABLED,
    ) -> VectorEnv:
        """A Gymnasium vector env to train on. It is seeded already, and ignores any seed that `reset` is given.

        Args:
            n_envs: The number of lanes. A mixture may round it up, and each seat of a PettingZoo id gets that many.
            action: As in `wrappers.for_rl`. `"weights"` suits a plain network, where the family has it.
            price: As in `wrappers.for_rl`. By default the price of the budget adapts.
            wrap: False leaves the env bare.
            autoreset_mode: By default you restart the lanes that end, with `reset(options={"reset_mask": ended})`.
        """
        price = {"rate": PRICE_RATE} if price is True else price
        options: dict[str, Any] = {"action": action, "price": price, "wrap": wrap, "autoreset_mode": autoreset_mode}
        envs = training_envs(self.sources, n_envs, vary_scenario=self.vary_scenario, **options)
        first_seed, self._next_seed = self._next_seed, self._next_seed + envs.num_envs
        return _OwnEpisodes(envs, first_seed, len(self.sources))

    def report(self, step: int, agent: Any) -> None:
        """Call this before the first update and after each, with the steps so far and the agent as it is now.

        Now and then the agent is validated. That gives the learning curve, and the best agent is the one that is kept.
        """
        due = (step - self.first_step) * N_CHECKS >= self._n_checks * self.steps and self._n_checks < N_CHECKS
        if due:
            self._n_checks = (step - self.first_step) * N_CHECKS // self.steps + 1
        self.listen(step, agent, due)


class _OwnEpisodes(VectorWrapper):
    def __init__(self, envs: VectorEnv, first_seed: int, n_sources: int) -> None:
        super().__init__(envs)
        self._first_seed: int | None = first_seed
        others = [lane.observation_space.recipe for lane in getattr(envs, "envs", [])[1:n_sources]]
        self.single_observation_space = with_recipe(envs.single_observation_space, first_seed=None, mixed_with=others)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seed, self._first_seed = self._first_seed, None
        return self.env.reset(seed=seed, options=options)
