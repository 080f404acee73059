"""Stable-Baselines3 settings that learn precoder sensing.

A slot's choice affects the env's later slots only through the power queue, and the price wrapper charges for that at
once. So later rewards need not count, and `gamma` is mostly 0.
"""

from dataclasses import replace

from rsma_agents.core.suite import Training

_ANY_CODEBOOK = Training(
    # Scenarios differ in what power is worth, and only the queue can make up for that, so it weighs more here. That
    # leaves little overspend for the multiplier to learn from, hence its high rate.
    wrapping={"action": "rows", "price": {"v": 120.0}},
    multiplier_rate=1.0,
    policy="rsma_gym.sb3:RowPolicy",
    model={"gamma": 0.0, "learning_rate": 1e-2, "n_steps": 32, "batch_size": 128, "n_epochs": 2},
    anneal=True,
    steps=400_000,
)

# Where users move, sensing a precoder again is what finds them, and that pays only in later slots.
_MOVING_USERS = replace(_ANY_CODEBOOK, model={**_ANY_CODEBOOK.model, "gamma": 0.8, "gae_lambda": 0.9})

_PPO = Training(
    wrapping={"action": "indices"},
    # Without `ent_coef`, some runs settle on a poor set of precoders before the price has found its level.
    model={"gamma": 0.0, "learning_rate": 3e-3, "n_steps": 64, "batch_size": 256, "n_epochs": 4, "ent_coef": 0.01},
    varied=_ANY_CODEBOOK,
)

_SAC = {"gamma": 0.0, "learning_rate": 1e-3, "buffer_size": 50_000, "learning_starts": 1000}

TRAINING = {
    "ppo": replace(_PPO, by_id={"RSMA-Mobile-v0": replace(_PPO, varied=_MOVING_USERS)}),
    "sac": Training(
        wrapping={"action": "scores"},
        model=_SAC,
        varied=Training(
            wrapping={"action": "weights"},
            multiplier_rate=0.1,
            model=_SAC | {"policy_kwargs": {"net_arch": [64, 64]}},
            steps=50_000,
        ),
    ),
    "dqn": Training(
        wrapping={"action": "picks"},
        model={
            "gamma": 0.5,  # only has to carry a slot's reward back to its earlier picks
            "learning_rate": 1e-3,
            "buffer_size": 50_000,
            "batch_size": 128,
            "train_freq": 1,
            "target_update_interval": 1000,
            "exploration_fraction": 0.5,
        },
    ),
}
