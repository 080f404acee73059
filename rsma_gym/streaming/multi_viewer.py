"""Several headsets on one band."""

from dataclasses import replace
from typing import Any, ClassVar

from rsma_gym.core import checks
from rsma_gym.core.parallel import MAX_AGENTS, MultiAgentEnv
from rsma_gym.core.settings import environment
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.streaming.scenario import StreamingSettings
from rsma_gym.streaming.simulator import StreamingSimulator


@environment
class MultiViewerEnv(StreamingSettings, MultiAgentEnv):
    """`rsma/multi_viewer-v0`. Each of `n_viewers` headsets, `viewer_0`, …, has its own head and link, and the
    action, observation and info of `StreamingEnv`, whose arguments apply.

    Actions are shares of one band, by default 500 MHz per viewer. When they total more than 1, all are scaled
    alike. The reward is the viewer's QoE, or with `shared_reward` the mean. The shortest viewing ends the episode.
    `state()` holds every observation, flattened.
    """

    metadata: ClassVar[dict[str, Any]] = {**MultiAgentEnv.metadata, "name": "multi_viewer_v0"}

    n_viewers: int = 3
    shared_reward: bool = False
    bandwidth_mhz: float | None = None  # type: ignore[assignment]

    def make_simulators(self) -> dict[str, StreamingSimulator]:
        n_viewers = checks.integer("n_viewers", self.n_viewers, 1, MAX_AGENTS)
        self._shared_reward = checks.flag("shared_reward", self.shared_reward)
        settings = StreamingSettings.of(self)
        if self.bandwidth_mhz is None:
            settings.bandwidth_mhz = n_viewers * StreamingSettings.bandwidth_mhz
        self._viewers = [StreamingSimulator(1, settings) for _ in range(n_viewers)]
        for simulator in self._viewers:
            simulator.problem = replace(simulator.problem, budget=1 / n_viewers)
        return {f"viewer_{index}": simulator for index, simulator in enumerate(self._viewers)}

    def advance(self, actions: list[Any]) -> list[float]:
        simulators = self._viewers
        total = sum(simulator.shares.sum() for simulator in simulators)
        # A lone viewer's simulator does this scaling itself.
        scale = 1 / max(total, 1.0) if len(simulators) > 1 else 1.0
        for simulator in simulators:
            simulator.step(simulator.shares * scale, ONLY_LANE, True)
        rewards = [simulator.reward.item() for simulator in simulators]
        return [sum(rewards) / len(rewards)] * len(rewards) if self._shared_reward else rewards
