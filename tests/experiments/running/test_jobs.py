from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.running.jobs import jobs


def test_jobs_hold_each_missing_run_once_and_start_with_different_work(dial):
    plans = [plan_sweep({"env": "Dial-v0", "seeds": 20, "vary_scenario": varied}) for varied in (True, False)]

    def wanted(plan, case, player):
        return [seed for seed in plan.seeds if seed % 7 or player.label == "full"]

    made = list(jobs(plans, wanted, 2))
    runs = [
        (plans.index(job.plan), player.label, seed) for job in made for player in job.entrants for seed in job.seeds
    ]
    missing = [
        (n, p.label, seed) for n, plan in enumerate(plans) for p in plan.entrants for seed in wanted(plan, None, p)
    ]
    assert sorted(runs) == sorted(missing) and [job.plan for job in made[:2]] == plans
    first, second, *_ = jobs(plans[:1], lambda plan, case, player: plan.seeds, 2)
    assert first.entrants == second.entrants[::-1]
