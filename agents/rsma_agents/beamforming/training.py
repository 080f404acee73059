"""Stable-Baselines3 settings that learn the powers of the beams.

A precoder changes nothing in later slots, so later rewards need not count, and `gamma` is 0.
"""

from rsma_agents.core.suite import Training

TRAINING = {
    "ppo": Training(
        wrapping={"action": "powers"},
        model={
            "gamma": 0.0,
            "learning_rate": 1e-3,
            "n_steps": 64,
            "batch_size": 512,
            "n_epochs": 4,
            "policy_kwargs": {"log_std_init": -1.0},
        },
        n_envs=32,
        steps=300_000,
    ),
    "sac": Training(
        wrapping={"action": "powers"},
        model={
            "gamma": 0.0,
            "learning_rate": 1e-3,
            "buffer_size": 100_000,
            "learning_starts": 1000,
            "policy_kwargs": {"net_arch": [64, 64]},
        },
        n_envs=32,
    ),
}
