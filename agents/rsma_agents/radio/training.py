"""Stable-Baselines3 settings for problems in which an action changes nothing in later slots."""

from rsma_agents.core.suite import Training


def one_slot_trainings(action: str) -> dict[str, Training]:
    """The settings of each algorithm, on this `action` of `for_rl`. Later rewards need not count, so `gamma` is 0."""
    return {
        "ppo": Training(
            wrapping={"action": action},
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
            wrapping={"action": action},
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
