"""Stable-Baselines3 settings that learn tile allocation."""

from rsma_agents.core.suite import Training

TRAINING = {
    "ppo": Training(
        wrapping={"action": "rows"},
        policy="rsma_gym.sb3:RowPolicy",
        model={
            # A tile that is sent ahead pays several slots later, and the critic hardly sees it coming. With a `gamma`
            # of 0.7 and a `gae_lambda` of 0.8, long trainings ended worse than short ones.
            "gamma": 0.9,
            "gae_lambda": 0.95,
            "learning_rate": 1e-3,
            "n_steps": 64,
            "batch_size": 256,
            "n_epochs": 4,
        },
        anneal=True,
        steps=150_000,
    ),
    "sac": Training(
        wrapping={"action": "weights"},
        model={
            "gamma": 0.7,
            "learning_rate": 1e-3,
            "buffer_size": 50_000,
            "learning_starts": 1000,
            "policy_kwargs": {"net_arch": [64, 64]},
        },
        steps=50_000,
    ),
}
