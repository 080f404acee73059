"""Stable-Baselines3 settings that learn the quality ladder."""

from rsma_agents.core.suite import Training

TRAINING = {
    "ppo": Training(
        wrapping={"action": "budget"},
        model={
            "gamma": 0.9,
            "gae_lambda": 0.8,
            "learning_rate": 3e-4,
            "n_steps": 128,
            "batch_size": 256,
            "n_epochs": 5,
            # With the default spread, the budgets that it explores would range ninefold and mostly stall.
            "policy_kwargs": {"log_std_init": -1.0},
        },
        steps=100_000,
    ),
    "dqn": Training(
        wrapping={"action": "pair"},
        model={
            "gamma": 0.8,
            "learning_rate": 1e-3,
            "batch_size": 128,
            "train_freq": 1,
            "target_update_interval": 1000,
            "exploration_fraction": 0.3,
            "buffer_size": 100_000,
        },
        steps=100_000,
    ),
}
