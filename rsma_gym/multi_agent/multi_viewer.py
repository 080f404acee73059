"""Several headsets on one band."""

from dataclasses import replace
from typing import Any, ClassVar

from rsma_gym import checks
from rsma_gym.multi_agent.base import MAX_AGENTS, MultiAgentEnv
from rsma_gym.single import ONLY_LANE
from rsma_gym.streaming.scenario import Settings
from rsma_gym.streaming.simulator import StreamingSimulator


class MultiViewerEnv(MultiAgentEnv):
    """`rsma/multi_viewer-v0`. Each of `n_viewers` headsets, `viewer_0`, …, has its own head and link, and the
    action, observation and info of `StreamingEnv`, whose arguments apply.

    Actions are shares of one band, by default 500 MHz per viewer. When they total more than 1, all are scaled
    alike. The reward is the viewer's QoE, or with `shared_reward` the mean. The shortest viewing ends the episode.
    `state()` holds every observation, flattened.
    """

    metadata: ClassVar[dict[str, Any]] = {**MultiAgentEnv.metadata, "name": "multi_viewer_v0"}

    def __init__(
        self,
        n_viewers: int = 3,
        shared_reward: bool = False,
        max_cycles: int | None = None,
        render_mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        n_viewers = checks.integer("n_viewers", n_viewers, 1, MAX_AGENTS)
        self._shared_reward = checks.flag("shared_reward", shared_reward)
        kwargs.setdefault("bandwidth_mhz", n_viewers * Settings.bandwidth_mhz)
        simulators = {f"viewer_{index}": StreamingSimulator(1, **kwargs) for index in range(n_viewers)}
        for simulator in simulators.values():
            simulator.problem = replace(simulator.problem, budget=1 / n_viewers)
        super().__init__(simulators, max_cycles, render_mode)

    def advance(self, actions: list[Any]) -> list[float]:
        simulators = list(self.simulators.values())
        total = sum(simulator.shares.sum() for simulator in simulators)
        # A lone viewer's simulator does this scaling itself.
        scale = 1 / max(total, 1.0) if len(simulators) > 1 else 1.0
        for simulator in simulators:
            simulator.step(simulator.shares * scale, ONLY_LANE, True)
        rewards = [simulator.reward.item() for simulator in simulators]
        return [sum(rewards) / len(rewards)] * len(rewards) if self._shared_reward else rewards


parallel_env, aec_env = MultiViewerEnv, MultiViewerEnv.aec
