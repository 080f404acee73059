"""The ids, as data. Entry points are strings, so that registering loads no simulator."""

from typing import Any, NamedTuple

import gymnasium as gym
import pettingzoo


class Entry(NamedTuple):
    summary: str
    kind: str
    kwargs: dict[str, Any]


_HORIZONS = {"precoding": 500, "streaming": None}  # a viewing ends by itself
_CLUSTERED = {"channel": "clustered", "codebook": "beams"}

ENTRIES = {
    "RSMA-PBR-v0": Entry("the PBR paper's scenario: Rayleigh fading, a random codebook", "precoding", {}),
    "RSMA-Clustered-v0": Entry("spatially correlated users, a codebook of beams", "precoding", _CLUSTERED),
    "RSMA-Small-v0": Entry(
        "a small clustered scenario for quick RL",
        "precoding",
        {**_CLUSTERED, "n_antennas": 8, "n_users": 2, "n_precoders": 32, "n_sensed": 2},
    ),
    "VR-Tiles-v0": Entry("360° video tiles over a link with brief blockages", "streaming", {}),
    "VR-Blockage-v0": Entry(
        "the same with long outages",
        "streaming",
        {"link_transition": [[0.9, 0.1], [0.25, 0.75]], "snr_db": [15, -3]},
    ),
    "VR-Delayed-v0": Entry("the same with poses three slots late; for predictors", "streaming", {"pose_delay": 3}),
}
ENV_IDS = tuple(ENTRIES)

MULTI_AGENT_ENTRIES = {
    "rsma/multi_cell-v0": Entry("base stations that interfere", "precoding", {}),
    "rsma/multi_viewer-v0": Entry("headsets that share one band", "streaming", {}),
}
MULTI_AGENT_IDS = tuple(MULTI_AGENT_ENTRIES)


def register_all() -> None:
    for env_id, (_, kind, kwargs) in ENTRIES.items():
        stem = f"rsma_gym.{kind}.env:{kind.title()}"
        gym.register(
            env_id,
            entry_point=f"{stem}Env",
            vector_entry_point=f"{stem}VectorEnv",
            max_episode_steps=_HORIZONS[kind],
            kwargs=kwargs,
        )
    for env_id, (_, kind, _) in MULTI_AGENT_ENTRIES.items():
        module = f"rsma_gym.multi_agent.{env_id.removeprefix('rsma/').removesuffix('-v0')}"
        pettingzoo.register("parallel", env_id, f"{module}:parallel_env", max_cycles=_HORIZONS[kind])
        pettingzoo.register("aec", env_id, f"{module}:aec_env", max_cycles=_HORIZONS[kind])
