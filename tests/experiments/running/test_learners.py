"""Learners in experiments, on the dial, whose rewards are known in closed form. None of this needs torch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rsma_agents
from rsma_agents import Context, evaluate, load_results, run_sweep, summarize, tabulate
from rsma_agents.core.course import Course
from rsma_gym.core.seeding import FIRST_TRAINING_SEED, FIRST_VALIDATION_SEED

SCRIPTED = """
import json, os, pathlib, signal, time
from dataclasses import dataclass
from functools import partial

import numpy as np
import dial, rsma_agents
from rsma_gym.access import simulators

@dataclass(kw_only=True)
class Scripted(rsma_agents.Learner):
    'Reports these levels in turn, each a hundredth higher in each run, and notes what it was given.'

    steps: int = 40_000
    levels: tuple = (0.0, 0.3, 0.5, 0.9, 0.2)
    trouble: str = ""

    def train(self, course, seed):
        envs = course.make_envs(4, wrap=False)
        envs.reset(seed=0)
        lanes = simulators(envs)
        seen = {"seeds": [each for lane in lanes for each in lane.seeds]}
        seen |= {name: [lane.arguments[name] for lane in lanes] for name in ("gain", "scenario_seed")}
        with open("trainings.log", "a") as log:
            print(json.dumps({"run": seed} | seen), file=log)
        if seed == 1 and pathlib.Path("trouble").exists():
            {"raise": lambda: 1 / 0, "die": lambda: os._exit(1), "kill": kill_sweep}[self.trouble]()
        for n, level in enumerate(self.levels):
            agent = partial(dial.Steady, level=level + seed / 100)
            course.report(n * course.steps // (len(self.levels) - 1), agent)
        return agent

def kill_sweep():
    import sqlite3
    while not sqlite3.connect("out/runs.sqlite").execute("SELECT * FROM trainings").fetchall():
        time.sleep(0.05)
    os.kill(os.getppid(), signal.SIGKILL)
    signal.pause()

class Silent(rsma_agents.Learner):
    def train(self, course, seed):
        return rsma_agents.Policy(lambda obs: np.full_like(obs, 0.25), course.make_envs(2))

class Modest(rsma_agents.Learner):
    'Takes 2 x 5 + 3 x 5 steps in two envs, and admits to one.'

    def train(self, course, seed):
        for n_lanes in (2, 3):
            envs = course.make_envs(n_lanes)
            envs.reset()
            for _ in range(5):
                envs.step(np.zeros((n_lanes, 1), np.float32))
            course.report(1, dial.Steady)
        return dial.Steady
"""
DIAL, LEARNER = "dial:Dial-v0", "mine:Scripted"
COMMAND = [sys.executable, "-c", "from rsma_agents.cli.main import main; main()"]


@pytest.fixture
def trainings(dial, write):
    """Gives what each training so far was given."""
    write("mine.py", SCRIPTED)
    log = Path("trainings.log")
    return lambda: [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_best_model_within_the_budget_is_scored_for_each_run(trainings, n_jobs):
    results = evaluate(DIAL, ["steady", LEARNER], 4, n_jobs=n_jobs)
    learner, steady = results[results["agent"] == LEARNER], results[results["agent"] == "steady"]
    assert learner["run"].tolist() == np.repeat([0, 1, 2], 4).tolist() and steady["run"].isna().all()
    assert learner["cost"].tolist() == pytest.approx(0.5 + learner["run"].to_numpy(float) / 100)
    assert (learner["reward"] - learner["untrained"]).tolist() == pytest.approx([0.5] * 12)

    summary = summarize(results).loc[LEARNER]
    truth = stats.ttest_1samp([0, 0.01, 0.02], 0)  # the luck of the episodes cancels, which leaves the runs
    low, high = truth.confidence_interval()
    found = summary["difference", "mean"], summary["difference", "ci95"], summary["p_holm"].item()
    assert found == pytest.approx((0.01, (high - low) / 2, truth.pvalue), rel=1e-4)
    assert f"{LEARNER} (3 runs, 40,000 training steps)" in tabulate(results)
    against = summarize(results, baseline=LEARNER).loc["steady", "difference"]
    assert against.tolist() == pytest.approx([-0.01, (high - low) / 2], rel=1e-4)


def test_with_no_model_within_the_budget_the_nearest_is_kept(trainings):
    results = evaluate(DIAL, f"{LEARNER},levels=(0.9,0.7,0.8),runs=1", 2, n_jobs=1)
    assert results["cost"].tolist() == pytest.approx([0.7] * 2)
    assert "(one run, 40,000 training steps)" in tabulate(results) and "about that model" in tabulate(results)


@pytest.mark.parametrize("vary", [False, True])
def test_training_validation_and_test_never_meet(trainings, vary):
    evaluate(DIAL, LEARNER, 2, vary_scenario=vary, n_jobs=1)
    for name in ["seeds", *["scenario_seed"] * vary]:
        drawn = [each for training in trainings() for each in training[name]]
        assert len(set(drawn)) == 12 and FIRST_TRAINING_SEED <= min(drawn) <= max(drawn) < FIRST_VALIDATION_SEED


def test_compare_keeps_the_curves_and_the_models_and_trains_once(trainings, cli):
    command = f"compare {DIAL} --agent steady --agent {LEARNER},runs=2 --seeds 1000-1002 --jobs 1 --out run"
    status, table, _ = cli(command)
    assert status == 0 and "3 paired seeds from 1000" in table and "untrained" in table
    curves = pd.read_csv("run/learning.csv")
    own, line = curves[curves["run"] == 0], curves.loc[curves["agent"] == "steady", "reward"].item()
    assert own["step"].tolist() == [0, 10_000, 20_000, 30_000, 40_000] and own["kept"].tolist() == [
        False,
        False,
        True,
        False,
        False,
    ]
    assert (own["reward"] - line).tolist() == pytest.approx([-0.5, -0.2, 0, 0.4, -0.3], abs=1e-6)
    assert Path("run/learning.png").is_file() and Path("run/learning.pdf").is_file()
    assert tabulate("run") == table and len(Context.of(load_results("run")).learning) == len(curves)

    folder = Path("run", own["model"].dropna().item()).parent
    pooled = evaluate(DIAL, f"pickle:{folder}/*.pkl", "1000-1002", n_jobs=1)
    stored = load_results("run").dropna(subset="run")
    assert pooled[["run", "reward"]].to_numpy().tolist() == stored[["run", "reward"]].to_numpy().tolist()
    shutil.copy(folder / "run-0.pkl", folder / "copy.pkl")
    assert "two copies" in cli(f"compare {DIAL} --agent pickle:{folder}/*.pkl")[2]

    assert cli(command)[1] == table and cli(command.replace("runs=2", "runs=3"), "--overwrite")[0] == 0
    assert [each["run"] for each in trainings()] == [0, 1, 2] and not (folder / "run-0.pkl").exists()


def test_a_sweep_trains_once_for_the_points_that_share_a_training(trainings, no_plots):
    agents = [{"name": LEARNER, "runs": 1, "train_on": [{"gain": [3, 4]}, {}]}]
    run_sweep({"env": DIAL, "agents": agents, "seeds": 2, "grid": {"gain": [1, 2]}}, "out", n_jobs=1)
    assert sorted(each["gain"] for each in trainings()) == [[1], [2], [3, 4, 3, 4]]
    assert "was trained with gain=3 and 4." in tabulate("out") and len(list(Path("out/models").iterdir())) == 3
    assert len(load_results("out/runs.sqlite")) == len(load_results("out")) == 8


def test_a_sweep_draws_a_learners_curves_by_step(trainings):
    sweep = {"env": DIAL, "agents": ["steady", LEARNER], "seeds": 2, "curves": True, "grid": {"budget": [0.4, 0.6]}}
    run_sweep(sweep, "out", n_jobs=1)
    last, summary = pd.read_csv("out/curves.csv").query("slot == 5"), pd.read_csv("out/summary.csv")
    assert summary["cost_mean"].tolist() == pytest.approx([0.5, 0.31, 0.5, 0.51])
    np.testing.assert_allclose(last[["reward_mean", "reward_ci95"]], summary[["reward_mean", "reward_ci95"]])


def test_a_changed_setting_or_module_trains_again(trainings, write, no_plots):
    def sweep(**arguments):
        agents = [{"name": LEARNER, "runs": 1} | arguments]
        run_sweep({"env": DIAL, "agents": agents, "seeds": 2}, "out", n_jobs=1, overwrite=True)
        return len(trainings())

    assert [sweep(), sweep(), sweep(steps=80), sweep()] == [1, 1, 2, 2]
    write("mine.py", SCRIPTED.replace("seed / 100", "0.05"))
    assert sweep() == 3 and load_results("out")["cost"].tolist() == pytest.approx([0.55] * 2)


@pytest.mark.parametrize(("trouble", "error"), [("raise", "ZeroDivisionError"), ("die", "worker process died")])
def test_a_failed_training_costs_no_other(trainings, no_plots, capsys, trouble, error):
    sweep = {"env": DIAL, "agents": [{"name": LEARNER, "trouble": trouble}], "seeds": 2}
    Path("trouble").touch()
    assert run_sweep(sweep, "out", n_jobs=1) == 1 and "2 of 6 runs failed" in capsys.readouterr().err
    (failure,) = pd.read_csv("out/failures.csv").to_dict("records")
    assert failure["run"] == 1 and error in failure["error"] and "(2 runs" in tabulate("out")
    with pytest.raises((ZeroDivisionError, ChildProcessError)) as caught:
        evaluate(DIAL, f"{LEARNER},trouble={trouble}", 2, n_jobs=2)
    assert "training the agent" in str([caught.value, getattr(caught.value, "__notes__", "")])

    Path("trouble").unlink()
    before = len(trainings())
    assert run_sweep(sweep, "out", n_jobs=1) == 0 and [each["run"] for each in trainings()[before:]] == [1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_sweep_resumes_without_training_again(trainings, write):
    write("grid.toml", f'env = "{DIAL}"\nseeds = 2\nagents = [{{ name = "{LEARNER}", trouble = "kill" }}]')
    command = [*COMMAND, "sweep", "grid.toml", "--out", "out", "--jobs", "1"]
    Path("trouble").touch()
    assert subprocess.run(command, capture_output=True).returncode == -9
    Path("trouble").unlink()
    resumed = subprocess.run(command, capture_output=True, text=True)
    assert resumed.returncode == 0 and "Reusing 1 of 3 trainings" in resumed.stderr
    assert [each["run"] for each in trainings()] == [0, 1, 1, 2]


def test_a_learner_may_be_an_object_and_need_not_report(trainings):
    import mine

    results = evaluate(DIAL, {"class": mine.Silent, "object": mine.Scripted(runs=2, seed=5)}, 2)
    assert results.groupby("agent")["cost"].mean().tolist() == pytest.approx([0.25, 0.555])
    assert results["run"].unique().tolist() == [0, 1, 2, 5, 6] and results["untrained"].count() == 4


@pytest.mark.parametrize("steps", [2, 1000])
def test_the_envs_count_the_steps(trainings, steps):
    context = Context.of(evaluate(DIAL, f"mine:Modest,runs=1,steps={steps},label=modest", 1, n_jobs=1))
    assert context.training_steps == {"modest": 25} and [point["step"] for point in context.learning] == [10, 25]


def test_a_label_names_a_learner_everywhere_and_costs_no_training(trainings, no_plots):
    for agent in ({"name": f"{LEARNER},label=first"}, {"name": LEARNER, "label": "=second"}):
        sweep = {
            "env": DIAL,
            "agents": [agent | {"runs": 1, "trouble": -1}, "mine:Silent,runs=1,label=silent"],
            "seeds": 2,
        }
        run_sweep(sweep, "out", n_jobs=1, overwrite=True)
        assert LEARNER not in tabulate("out") + Path("out/learning.csv").read_text()
    assert len(trainings()) == 1 and "silent (one run, 100,000 training steps, action bare)" in tabulate("out")
    used = pd.DataFrame(Context.of(load_results("out")).hyperparameters).set_index(["agent", "setting"])["value"]
    assert (
        used["=second,runs=1,trouble=-1", "levels"] == "[0.0, 0.3, 0.5, 0.9, 0.2]"
        and used["silent", "price.rate"] == "0.1"
    )
    written = Path("out/hyperparameters.csv").read_text()
    assert "'=second" in written and ",trouble,-1\n" in written


def test_train_takes_a_users_learner(trainings, cli):
    assert cli(f"train {DIAL} --algo {LEARNER},runs=2 --steps 80000 --seed 3 --out m.pkl")[0] == 0
    assert evaluate(DIAL, "pickle:m-*.pkl", 1, n_jobs=1)["cost"].tolist() == pytest.approx([0.53, 0.54])
    assert pd.read_csv("m-3-curve.csv")["step"].tolist() == [0, 20_000, 40_000, 60_000, 80_000]
    assert "needs an algorithm of" in cli(f"train {DIAL} --algo {LEARNER} --out m-3.pkl --resume")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"--agent {LEARNER},level=1", "did you mean 'levels'"),
        (f"--agent {LEARNER},runs=0", "runs=0"),
        (f"--agent {LEARNER},steps=1.5", "steps=1.5"),
        (f"--agent {LEARNER},label=3", "label=3"),
        (f"--agent {LEARNER},label=steady --agent steady", "distinct labels"),
        (f"--agent {LEARNER},train_on=3", "give env arguments"),
        (f"--agent {LEARNER},train_on={{'gian':2}}", "did you mean 'gain'"),
        (f"--agent {LEARNER},train_on={{'gain':[]}}", "empty list"),
        (f"--agent {LEARNER} --seeds 9-3", "number of seeds"),
        (f"--agent {LEARNER} --seeds many", "such as 1000-1029"),
        ("--agent sb3:models/*.zip", "no file fits"),
        ("--agent pickle:mine.py", "cannot be read"),
    ],
)
def test_a_mistake_is_refused_before_any_training(trainings, cli, arguments, message):
    status, _, errors = cli(f"compare {DIAL} --agent {LEARNER},runs=1 {arguments}")
    assert status == 2 and message in errors and trainings() == []


def test_models_that_are_scored_survive_the_results_that_replace_their_folder(trainings, cli):
    options = "--seeds 2 --jobs 1 --out C --overwrite"
    assert cli(f"compare {DIAL} --agent {LEARNER},runs=2 {options}")[0] == 0
    models = {file: file.read_bytes() for file in Path("C/models").glob("*/*.pkl")}
    status, _, errors = cli(f"compare {DIAL} --agent {LEARNER},runs=2 --agent pickle:C/models/*/*.pkl {options}")
    assert status == 2 and "both read and replaced" in errors
    for agent in ("pickle:C/models/*/*.pkl", "steady"):
        assert cli(f"compare {DIAL} --agent {agent} {options}")[0] == 0
        assert len(models) == 2 and all(file.read_bytes() == content for file, content in models.items())
    assert not Path("C/learning.csv").exists()


@pytest.mark.parametrize(
    ("length", "expected"),
    [
        (2_000, [0]),
        (20_000, [0, 4_000, 8_000, 12_000, 16_000]),
        (400_000, [0, 5_000, 10_000, 20_000, *range(40_000, 400_000, 40_000)]),
    ],
)
def test_validations_are_few_in_a_short_training_and_closest_at_the_start(length, expected):
    due = []
    course = Course(steps=length, family="", vary_scenario=False, sources=[], first_seed=0, first_step=700)
    course.listen = lambda step, agent, is_due: is_due and due.append(step - 700)
    for step in range(700, 700 + length + 1, 100):
        course.report(step, None)
    assert due == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_the_best_model_so_far_survives_a_kill(trainings, write):
    killed = (
        "            if level == 0.9:\n                os.kill(os.getpid(), signal.SIGKILL)\n        return agent\n"
    )
    write("mine.py", SCRIPTED.replace("        return agent\n", killed))
    result = subprocess.run([*COMMAND, "train", DIAL, "--algo", LEARNER, "--out", "m.pkl"], capture_output=True)
    assert result.returncode == -9 and pd.read_csv("m-curve.csv")["kept"].tolist() == [False, False, True, False]
    assert evaluate(DIAL, "pickle:m.pkl", 1, n_jobs=1)["cost"].item() == pytest.approx(0.5)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_under_train_gives_one_line_and_keeps_the_earlier_model(trainings):
    Path("m.pkl").write_bytes(b"earlier")
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)); " + COMMAND[-1]
    arguments = ["train", DIAL, "--algo", LEARNER, "--out", "m.pkl", "--overwrite"]
    result = subprocess.run([*COMMAND[:-1], limited, *arguments], capture_output=True, text=True)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "m.pkl could not be written" in result.stderr.splitlines()[-1]
    assert Path("m.pkl").read_bytes() == b"earlier" and not list(Path().glob(".m*"))


def test_a_learner_does_not_play_untrained(trainings):
    with pytest.raises(ValueError, match="has to be trained first"):
        rsma_agents.make(LEARNER, gym.make("Dial-v0"))


def test_a_learner_without_torch_says_what_to_install():
    code = f"import sys; sys.modules['stable_baselines3'] = None; {COMMAND[-1]}"
    result = subprocess.run([*COMMAND[:-1], code, "compare", "--agent", "ppo"], capture_output=True, text=True)
    assert result.returncode == 2 and "pip install '.[sb3]'" in result.stderr
