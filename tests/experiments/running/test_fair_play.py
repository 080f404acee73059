"""What an agent, a wrapper or an env may do by accident must not pass for a result."""

import copy
import json
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rsma_agents
import rsma_gym
from rsma_agents import evaluate, tabulate
from rsma_agents.core.generators import generator_states

SMALL, SHORT = "RSMA-Small-v0", {"max_episode_steps": 10}
LEARNERS = """
import numpy as np
import rsma_agents

TABLE = {"steps": 0}

class Counting(rsma_agents.Agent):
    def act(self, obs):
        table = self.table()
        table["steps"] += 1
        return np.array([1 - 1 / table["steps"]], np.float32)

class InClass(Counting):
    kept = {"steps": 0}
    def table(self):
        return self.kept

class InModule(Counting):
    def table(self):
        return TABLE

class InDefault(Counting):
    def table(self, kept={"steps": 0}):
        return kept

class OnSelf(Counting):
    made = []
    def __init__(self, env, seed):
        super().__init__(env, seed)
        self.kept = {"steps": 0}
        self.made.append(seed)
    def table(self):
        return self.kept

RNG = np.random.default_rng()

class Unseeded(rsma_agents.Agent):
    def act(self, obs):
        return RNG.random(1)
"""
GAMBLERS = """
import random
import numpy as np
import rsma_agents

class Gambler(rsma_agents.Agent):
    log = []
    def __init__(self, env, seed, source):
        super().__init__(env, seed)
        self.env, self.draw = env, getattr(self, "from_" + source)
    def act(self, obs):
        self.log.append(1)
        return np.reshape([self.draw() for _ in range(obs.size)], obs.shape)
    def from_random(self):
        return random.random()
    def from_numpy(self):
        return np.random.random()
    def from_torch(self):
        import torch
        return torch.rand(1).item()
    def from_env(self):
        return self.env.action_space.sample().flat[0]
    def from_problem(self):
        return self.problem.action_space.sample()[0]

class InBatches(Gambler):
    batched = True
"""
PEEKER = """
import rsma_agents, rsma_gym

def peeker(env, seed):
    return rsma_agents.make("clairvoyant", env, seed)
"""


@pytest.mark.parametrize(("name", "n_jobs"), [("InClass", 1), ("InClass", 2), ("InModule", 1), ("InDefault", 1)])
def test_an_agent_that_learns_across_episodes_is_refused(dial, write, name, n_jobs):
    write("learners.py", LEARNERS)
    for _ in range(2):
        with pytest.raises(ValueError, match="outside its instance"):
            evaluate("dial:Dial-v0", f"learners:{name}", 6, n_jobs=n_jobs)


def test_a_sweep_stores_no_run_of_such_an_agent(dial, write, no_plots):
    write("learners.py", LEARNERS)
    sweep = {"env": "dial:Dial-v0", "agents": ["learners:InClass", "steady"], "seeds": 6}
    assert rsma_agents.run_sweep(sweep, "out", n_jobs=1) == 6
    assert set(rsma_agents.load_results("out")["agent"]) == {"steady"}


def test_a_log_or_a_generator_is_no_memory(dial, write):
    write("learners.py", LEARNERS)
    results = evaluate("dial:Dial-v0", ["learners:OnSelf", "learners:Unseeded"], 4, n_jobs=1)
    assert results["cost"][:4].tolist() == pytest.approx([np.mean(1 - 1 / np.arange(1, 7))] * 4)


@pytest.mark.parametrize("source", ["random", "numpy", "torch", "env", "problem"])
@pytest.mark.parametrize("name", ["Gambler", "InBatches"])
def test_draws_from_shared_generators_follow_the_seed_alone(dial, write, name, source):
    if source == "torch":
        pytest.importorskip("torch")
    write("gamblers.py", GAMBLERS)
    agent, callers = f"gamblers:{name},source={source}", generator_states()
    together = evaluate("dial:Dial-v0", agent, 9, n_jobs=1)["cost"]
    assert generator_states() == callers
    random.random()
    assert evaluate("dial:Dial-v0", agent, [4], n_jobs=1)["cost"].item() == together[4]
    assert together.nunique() == 9


@pytest.mark.slow
def test_an_agent_that_imports_torch_as_it_plays_is_seeded_too(dial, write):
    pytest.importorskip("torch")
    write("gamblers.py", GAMBLERS)
    call = "evaluate('dial:Dial-v0', 'gamblers:Gambler,source=torch', 1, n_jobs=1)['cost'].item()"
    script = f"from rsma_agents import evaluate; print({call}, {call})"
    first, second = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert first == second


def test_an_agent_that_draws_nothing_keeps_its_batches(dial):
    widths = set()

    class Noting(dial.Steady):
        def act(self, obs):
            widths.add(len(obs))
            return super().act(obs)

    evaluate("Dial-v0", Noting, 9)
    assert widths == {3}


class Trying(rsma_agents.Agent):
    def __init__(self, env, seed):
        super().__init__(env, seed)
        self.env = env

    def act(self, obs):
        options = [self.env.action_space.sample() for _ in range(3)]
        return max(options, key=lambda action: np.sum(copy.deepcopy(self.env).step(action)[1]))


class TryingInBatches(Trying):
    batched = True


@pytest.mark.parametrize("agent", [Trying, TryingInBatches])
def test_an_agent_cannot_try_actions_on_the_episode(agent):
    with pytest.raises(gym.error.ResetNeeded) as caught:
        evaluate("RSMA-Beamforming-v0", [agent], 4, SHORT)
    assert "privileged" in caught.value.__notes__[0]


@pytest.mark.parametrize("env_id", ["VR-Tiles-v0", "rsma/multi_viewer-v0"])
def test_an_agent_holds_no_simulator_that_is_played(env_id):
    held = []

    def holder(env, seed):
        held.append(env.simulator if isinstance(env, rsma_gym.Seat) else env.unwrapped.simulator)
        return rsma_agents.make("reactive", env, seed)

    results = evaluate(env_id, [holder, "reactive"], 1, SHORT)
    assert all(each.elapsed.item() == 0 for each in held) and results["length"].min() == 10
    np.testing.assert_array_equal(*np.split(results["reward"].to_numpy(), 2))


def test_an_agent_that_reads_privileged_is_a_reference_in_every_table(cli, write):
    write("peek.py", PEEKER)
    command = "VR-Tiles-v0 --agent random --agent peek:peeker --agent reactive --seeds 3 --jobs 1"
    content = json.loads(cli("compare", command, "--json --out run")[1])
    assert content["references"] == ["peek:peeker"] and content["agents"]["peek:peeker"]["regret"]["mean"] == 0
    stored = rsma_agents.load_results("run")
    joined = pd.concat([evaluate("VR-Tiles-v0", name, 3, n_jobs=1) for name in ("random", "peek:peeker", "reactive")])
    for results in (stored, joined):
        row = next(line for line in tabulate(results).splitlines() if line.startswith("reactive"))
        assert row.split()[4] == "*" and "peek:peeker (reference)" in tabulate(results, "latex")
    assert pd.read_csv("run/summary.csv")["is_reference"].tolist() == [False, True, False]

    assert cli("benchmark VR-Tiles-v0 --quick --agent peek:peeker --agent reactive --jobs 1")[0] == 0
    overview = Path("benchmark/leaderboard.md").read_text(encoding="utf-8").splitlines()
    row = next(line for line in overview if line.startswith("| VR-Tiles-v0"))
    assert "reactive" in row and "peeker" not in row
    assert "peek:peeker (reference)" in tabulate(rsma_agents.load_results("benchmark/runs.sqlite"), by="key")


@pytest.mark.parametrize("step", [0, 5])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_reward_that_is_no_number_fails_its_run(dial, monkeypatch, step, value):
    play = dial.DialSimulator.step

    def broken(self, actions, lanes, batched):
        play(self, actions, lanes, batched)
        self.reward[(np.array(self.seeds) >= 3) & (self.elapsed == step + 1)] = value

    monkeypatch.setattr(dial.DialSimulator, "step", broken)
    with pytest.raises(FloatingPointError, match=f"reward of {value} at step {step}") as caught:
        evaluate("Dial-v0", "full", 10, n_jobs=1)
    assert "seed 3" in caught.value.__notes__[-1]


def test_a_table_with_missing_rewards_says_how_many_seeds_count():
    results = pd.DataFrame({"agent": "mine", "seed": range(10), "reward": [1, 2, 3, *[np.nan] * 7]})
    text = tabulate(results)
    assert "over up to 10" in text and "leave out the 7 of 10 runs" in text
    assert text.splitlines()[3].split()[:2] == ["mine", "3"]


@pytest.mark.parametrize(("limit", "has_regret"), [(0.7, False), (0.2, False), (1.0, True)])
def test_a_wrapper_that_changes_an_action_ends_the_regret(dial, limit, has_regret):
    """The agent plays 0.5 and the reference 1, so a limit of 0.7 touches only the reference."""
    clip = partial(gym.wrappers.TransformAction, func=lambda action: np.minimum(action, limit), action_space=None)
    gym.register("Clipped-v0", lambda **kwargs: clip(gym.make("Dial-v0", **kwargs)))
    results = evaluate("Clipped-v0", "steady", 2, n_jobs=1)
    assert ("regret" in results) == has_regret == ("actions" not in tabulate(results))


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize(("outer", "horizon"), [(800, 500), (300, 300)])
def test_lanes_report_the_least_of_their_time_limits(mode, outer, horizon):
    limit = partial(gym.wrappers.TimeLimit, max_episode_steps=outer)
    envs = gym.make_vec(SMALL, 2, vectorization_mode=mode, wrappers=[limit])
    assert rsma_gym.problem(envs).horizon == horizon
    envs.close()
