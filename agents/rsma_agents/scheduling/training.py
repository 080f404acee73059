"""Stable-Baselines3 settings that learn the users' weights and back-offs."""

from rsma_agents.core.suite import Training

# With full queues a choice changes nothing later, and the forecast makes a step over ten times as slow.
_FULL_QUEUES = Training(
    wrapping={"action": "rows"},
    policy="rsma_gym.sb3:RowPolicy",
    model={"gamma": 0.0, "learning_rate": 3e-3, "n_steps": 64, "batch_size": 256, "n_epochs": 4},
    anneal=True,
    steps=50_000,
)

TRAINING = {
    "ppo": Training(
        wrapping={"action": "filtered-rows"},
        policy="rsma_gym.sb3:RowPolicy",
        model={
            "gamma": 0.95,
            "gae_lambda": 0.8,
            "learning_rate": 3e-3,
            "n_steps": 64,
            "batch_size": 2048,
            "n_epochs": 3,
            "policy_kwargs": {"net_arch": [32], "log_std_init": -1.6},
        },
        n_envs=256,
        anneal=True,
        steps=4_000_000,
        by_id={"RSMA-Goodput-v0": _FULL_QUEUES},
    ),
}
