"""Tune PPO with Optuna, and then report the winner fairly. Needs `pip install optuna` and the `sb3` extra.

The trials have training seeds and scored seeds of their own, so the reported figure owes nothing to their luck. A trial
that overspends the budget cannot win.
"""

import argparse

import optuna

import rsma_agents

FIRST_TUNING_SEED = 1000


def name_of(arguments):
    """Two digits of a float are enough, and keep the table narrow."""
    rounded = {key: f"{value:.2g}" if isinstance(value, float) else value for key, value in arguments.items()}
    return ",".join(["ppo", *(f"{key}={value}" for key, value in rounded.items())])


def objective(trial, options):
    arguments = {
        "learning_rate": trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
        "n_epochs": trial.suggest_int("n_epochs", 1, 8),
        "ent_coef": trial.suggest_float("ent_coef", 1e-5, 1e-1, log=True),
    }
    learner = name_of(arguments | {"steps": options.steps, "runs": 1, "seed": FIRST_TUNING_SEED + trial.number})
    seeds = range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + options.seeds)
    summary = rsma_agents.summarize(rsma_agents.evaluate(options.env, learner, seeds))
    if "overspends" in summary and summary["overspends"].item():
        raise optuna.TrialPruned("it overspends")
    return summary["reward", "mean"].item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="RSMA-Small-v0")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--runs", type=int, default=3, help="trainings of the winner")
    parser.add_argument("--seed", type=int, default=0, help="of the search")
    parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
    parser.add_argument("--out", default="tuned", help="the folder for the tables, the curves and the models")
    options = parser.parse_args()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=options.seed))
    # A training that diverges is a failed trial, and the search goes on.
    study.optimize(lambda trial: objective(trial, options), options.trials, catch=(FloatingPointError, ValueError))
    if not study.get_trials(states=[optuna.trial.TrialState.COMPLETE]):
        raise SystemExit("No trial kept the budget; give more --trials or --steps.")

    shared = {"steps": options.steps, "runs": options.runs}
    agents = [name_of(shared), name_of(study.best_params | shared)]
    sweep = {"env": options.env, "agents": agents, "seeds": options.seeds}
    rsma_agents.run_sweep(sweep, options.out, overwrite=True, table="text")


if __name__ == "__main__":
    main()
