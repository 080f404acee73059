"""Several headsets on one band."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from rsma_gym.core import checks
from rsma_gym.core.parallel import MAX_AGENTS, MultiAgentEnv
from rsma_gym.core.settings import environment
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.streaming.settings import StreamingSettings
from rsma_gym.streaming.simulator import StreamingSimulator
from rsma_gym.video.viewers import RecordedViewers


@environment
class MultiViewerEnv(StreamingSettings, MultiAgentEnv):
    """`rsma/multi_viewer-v0`. Each headset has its own head and link, and the spaces of `StreamingEnv`, whose
    arguments apply. Actions are shares of one band. See docs/multi-agent.md.
    """

    metadata: ClassVar[dict[str, Any]] = {**MultiAgentEnv.metadata, "name": "multi_viewer_v0"}

    n_viewers: int = 3
    """The number of headsets, named `viewer_0`, `viewer_1` and so on."""
    shared_reward: bool = False
    """True gives every headset the mean QoE in place of its own."""
    bandwidth_mhz: float | None = None  # type: ignore[assignment]
    """The one band that all actions are shares of: by default, 500 MHz for each headset."""

    def make_simulators(self) -> dict[str, StreamingSimulator]:
        n_viewers = checks.integer("n_viewers", self.n_viewers, 1, MAX_AGENTS)
        self._shared_reward = checks.flag("shared_reward", self.shared_reward)
        settings = StreamingSettings.of(self)
        if self.bandwidth_mhz is None:
            settings.bandwidth_mhz = n_viewers * StreamingSettings.bandwidth_mhz
        self._headsets = [StreamingSimulator(1, settings) for _ in range(n_viewers)]
        for simulator in self._headsets:
            simulator.problem = replace(simulator.problem, budget=1 / n_viewers)
        self._audience_streams = Streams(1, Purpose.CROWD)
        return {f"viewer_{index}": simulator for index, simulator in enumerate(self._headsets)}

    def seat_options(self, seed: int | None, options: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        """Recorded headsets watch one video together, unless the options pick a viewing for all."""
        viewers, n_seats = self._headsets[0].viewers, len(self._headsets)
        self._audience_streams.seed([0], [seed])
        if n_seats == 1 or not isinstance(viewers, RecordedViewers) or options.get("viewing") is not None:
            return super().seat_options(seed, options)
        rng = self._audience_streams.generators[0]
        return [{"viewing": index} for index in viewers.audience(viewers.pick(seed, rng), n_seats, rng)]

    def advance(self, actions: list[ArrayLike]) -> list[float]:
        simulators = self._headsets
        total = sum(simulator.tiles.shares.sum() for simulator in simulators)
        # A lone viewer's simulator does this scaling itself.
        scale = 1 / max(total, 1.0) if len(simulators) > 1 else 1.0
        for simulator in simulators:
            simulator.step(simulator.tiles.shares * scale, ONLY_LANE, True)
        rewards = [simulator.reward.item() for simulator in simulators]
        return [sum(rewards) / len(rewards)] * len(rewards) if self._shared_reward else rewards
