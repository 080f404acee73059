"""Stable-Baselines3 settings that learn tile allocation."""

from rsma_agents.core.suite import Training

TRAINING = {
    "ppo": Training(
        model={"gamma": 0.7, "gae_lambda": 0.8, "learning_rate": 1e-3, "n_steps": 128, "batch_size": 256, "n_epochs": 5}
    ),
    "sac": Training(model={"gamma": 0.7, "learning_rate": 1e-3, "buffer_size": 100_000, "learning_starts": 1000}),
}
