"""Stable-Baselines3 settings that learn the quality ladder."""

from rsma_agents.core.suite import Training

TRAINING = {
    "ppo": Training(
        wrapping={"action": "budget"},
        model={
            "gamma": 0.8,
            "gae_lambda": 0.8,
            "learning_rate": 1e-3,
            "n_steps": 128,
            "batch_size": 256,
            "n_epochs": 5,
            "policy_kwargs": {"log_std_init": -1.0},
        },
        steps=100_000,
    ),
}
