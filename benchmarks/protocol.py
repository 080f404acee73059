"""Finds what the benchmark's protocol freezes: each id's constant, and the learning ids with their agents.

    python benchmarks/protocol.py [--jobs N] [ENV_ID...]

It prints each id's entries for `benchmark/protocol.py`, and the figures that decided. Nothing plays a seed below 1000.

1. The learner `constant` searches once, with the training seed 1000.
2. The built-in agents that are no reference play a heat on a few seeds, and so do `random` and the reference, which
   give the scale of the score. Unless that is then known within a tenth, those two play 30 seeds.
3. The leader of the heat, and the second unless it is clearly behind, meet the constant on 30 seeds. An agent that
   overspends is out.
4. The id is a learning id if the better of them leads the constant by enough, and by many half-widths. Where the lead
   is large enough but too uncertain, as many seeds again are played, once.

The surface's agents are slow. Its ids have no heat, their scale comes from two seeds, and one has a shorter final.
"""

import argparse

import pandas as pd

from rsma_agents.core.catalogue import suite_named
from rsma_agents.core.intervals import estimate
from rsma_agents.experiments.commands.benchmark.lineup import family_of
from rsma_agents.experiments.commands.benchmark.protocol import CONSTANT, FLOOR, REFERENCES
from rsma_agents.experiments.commands.evaluate import run_plan
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.planning.plan import plan_comparison
from rsma_agents.experiments.results.summary import flat_summary, over_budget
from rsma_agents.experiments.running.executor import Executor

FIRST_SEED = 1000
HEAT, FINAL = range(FIRST_SEED, FIRST_SEED + 4), range(FIRST_SEED, FIRST_SEED + 30)
LEAST_LEAD, LEAST_HALF_WIDTHS = 0.03, 5
SCALE_PRECISION = 0.1
SLOW_IDS = {"RSMA-RIS-v0": 10, "RSMA-RIS-Pilots-v0": 30}
"""The ids that have no heat, each with the number of seeds in its final."""
SLOW_FINALIST = "direct"  # `ao`, its only rival, takes longer and earns no more


def search(env_id, n_jobs):
    """The best fixed action of the id's twin."""
    plan = plan_comparison(env_id, f"constant,seed={FIRST_SEED},runs=1", HEAT, vary_scenario=True)
    with Executor(n_jobs) as executor:
        ((training, learned),) = executor.train([plan], plan.trainings)
    return training.entrant.learner.load(learned.model).agent.values


def play(env_id, agents, seeds, n_jobs):
    """The rewards, with a row for each seed and a column for each agent, and the agents that overspent."""
    entries = [{"name": name, "label": label} for label, name in agents.items()]
    plan = plan_sweep({"env": env_id, "agents": entries, "seeds": seeds, "vary_scenario": True, "regret": False})
    results, _ = run_plan(plan, n_jobs)
    summary = flat_summary(results)
    rewards = results.pivot_table(index="seed", columns="agent", values="reward")
    return rewards, summary.loc[over_budget(summary), "agent"].tolist()


def scale(env_id, seeds, n_jobs):
    """The reward that is one unit of the score."""
    rewards, _ = play(env_id, {name: name for name in (FLOOR, REFERENCES[env_id])}, seeds, n_jobs)
    return (rewards[REFERENCES[env_id]] - rewards[FLOOR]).mean()


def heat(env_id, n_jobs):
    """The finalists, and the reward that is one unit of the score."""
    listings, reference = suite_named(family_of(env_id)).agents, REFERENCES[env_id]
    able = [each.label for each in plan_comparison(env_id, None, HEAT).entrants]
    names = [name for name in able if not listings[name].knows]
    rewards, overspenders = play(env_id, {name: name for name in (*names, reference)}, HEAT, n_jobs)
    leader, second = rewards.mean().drop([FLOOR, reference, *overspenders]).nlargest(2).index
    gap = estimate(rewards[leader] - rewards[second])
    unit = estimate(rewards[reference] - rewards[FLOOR])
    finalists = [leader] if gap.mean > gap.ci95 else [leader, second]
    return finalists, unit.mean if unit.ci95 <= SCALE_PRECISION * unit.mean else scale(env_id, FINAL, n_jobs)


def settle(env_id, n_jobs):
    """Print an id's constant, its best agent, and whether it is a learning id."""
    values = search(env_id, n_jobs)
    print(f'CONSTANTS    "{env_id}": {values},', flush=True)
    if env_id in SLOW_IDS:
        finalists, seeds, unit = [SLOW_FINALIST], FINAL[: SLOW_IDS[env_id]], scale(env_id, HEAT[:2], n_jobs)
    else:
        (finalists, unit), seeds = heat(env_id, n_jobs), FINAL
    agents = {name: name for name in finalists} | {CONSTANT: f"fixed,values={values}"}
    rewards, overspenders = play(env_id, agents, seeds, n_jobs)
    best = rewards[[name for name in finalists if name not in overspenders]].mean().idxmax()
    lead = estimate((rewards[best] - rewards[CONSTANT]) / unit)
    if LEAST_LEAD <= lead.mean < LEAST_HALF_WIDTHS * lead.ci95:
        seeds = range(seeds.stop, seeds.stop + len(seeds))
        further, _ = play(env_id, {name: agents[name] for name in (best, CONSTANT)}, seeds, n_jobs)
        rewards = pd.concat([rewards, further], join="inner")
        lead = estimate((rewards[best] - rewards[CONSTANT]) / unit)
    means = ", ".join(
        f"{name} {mean:.4f}" + " (overspends)" * (name in overspenders) for name, mean in rewards.mean().items()
    )
    print(
        f"# {env_id}, {len(rewards)} seeds: {means}; {best} leads by {lead.mean:.3f} ± {lead.ci95:.3f} of the score",
        flush=True,
    )
    if lead.mean >= max(LEAST_LEAD, LEAST_HALF_WIDTHS * lead.ci95):
        print(f'LEARNING_IDS "{env_id}": "{best}",', flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("env_ids", nargs="*", help="all of the protocol's by default")
    parser.add_argument("--jobs", type=int, help="worker processes; all cores by default")
    options = parser.parse_args()
    if unknown := set(options.env_ids) - set(REFERENCES):
        parser.error(f"{min(unknown)} is no id of the protocol; choose among {', '.join(REFERENCES)}")
    for env_id in options.env_ids or REFERENCES:
        settle(env_id, options.jobs)
