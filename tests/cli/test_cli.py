import io
import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest
from PIL import Image

import rsma_agents
import rsma_gym
from rsma_agents.cli.main import app, main
from rsma_agents.experiments.output import figures
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.saved import files
from rsma_agents.experiments.saved.loading import load_results

QUICK = "compare dial:Dial-v0 --seeds 3 --jobs 1"
FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"
COMMANDS = [each.name or each.callback.__name__ for each in app.registered_commands]


@pytest.fixture
def blank_plots(monkeypatch):
    """An empty file for each headline metric, in place of drawing."""

    def save(results, curves, folder, **options):
        for name in Context.of(results).metrics[:3]:
            (folder / f"{name}.png").touch()

    monkeypatch.setattr(figures, "save_figures", save)


def test_list_names_everything(cli, dial, write):
    write(
        "more.py", "import rsma_agents as r\nr.register_suite(r.Suite(family='dial', agents={'new': r.Listing('a:b')}))"
    )
    names = [*rsma_gym.ENV_IDS, *rsma_gym.MULTI_AGENT_IDS, *(n for kind in rsma_agents.AGENTS.values() for n in kind)]
    assert set(names) <= set(cli("list")[1].split()) and "new" in cli("list more")[1].split()


@pytest.mark.parametrize(
    "arguments", ["list", "--help", *(f"{name} --help" for name in COMMANDS), f"{QUICK} --agent λ:A"]
)
def test_output_survives_cp1252(dial, write, monkeypatch, arguments):
    write("λ.py", "from dial import Steady as A")
    rsma_agents.AGENTS["dial"]["greedy"] = rsma_agents.Listing("λ:A", "ε-greedy")
    output = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    with pytest.raises(SystemExit) as exit_info:
        main(arguments.split())
    text = output.buffer.getvalue()
    assert not exit_info.value.code and text and ("help" not in arguments or b"\\u" not in text)


def test_json_and_files_hold_the_same_results(cli, dial, blank_plots):
    status, output, _ = cli(QUICK, "--agent steady,level=0.25 --agent full --env gain=2 --json --out run")
    expected = rsma_agents.evaluate("Dial-v0", ["steady,level=0.25", "full"], 3, {"gain": 2}, n_jobs=1)
    printed = json.loads(output)
    assert (status, printed["env"], printed["seeds"]) == (0, "Dial-v0", 3)
    assert printed["agents"]["steady,level=0.25"]["regret"]["mean"] == pytest.approx(1.5)
    pd.testing.assert_frame_equal(load_results("run"), expected)
    assert Context.of(load_results("run")) == Context.of(expected)
    settings = json.loads(Path("run/settings.json").read_bytes())
    assert settings["format_version"] == 3 and settings["agents"]["steady,level=0.25"]["arguments"] == {"level": 0.25}
    assert [settings["env"]["arguments"][key] for key in ("gain", "budget")] == [2, 0.6]

    assert cli(QUICK, "--out run")[0] == 2
    pd.testing.assert_frame_equal(load_results("run"), expected)


def test_overwrite_replaces_the_earlier_runs_files_and_no_others(cli, dial, write, blank_plots):
    shutil.copytree(FORMAT_1 / "sweep", "run")
    write("run/notes.csv", "mine")
    common = {"notes.csv", "runs.sqlite", "settings.json", "context.json", "results.csv", "timings.csv", "reward.png"}
    for options, plots in [("", {"cost.png", "regret.png"}), ("--env gain=-1", {"cost.png", "pair_0.png"})]:
        assert cli(QUICK, "--out run --overwrite", options)[0] == 0
        assert {path.name for path in Path("run").iterdir()} == common | plots


def test_a_run_that_fails_leaves_the_earlier_one_whole(cli, dial, write, blank_plots):
    write("buggy.py", "def agent(env, seed): 1 / 0")
    cli(QUICK, "--out run")
    before = {path.name: path.read_bytes() for path in Path("run").iterdir()}
    assert cli(QUICK, "--agent buggy:agent --out run --overwrite")[0] == 1
    assert before == {path.name: path.read_bytes() for path in Path("run").iterdir()}


def test_two_runs_cannot_share_an_out(cli, dial):
    with files.result_folder(Path("run"), {}, [], overwrite=False), files.reserve([Path("a.gif")], overwrite=False):
        for command in (f"{QUICK} --out run", "render VR-Tiles-v0 --out a.gif"):
            status, _, errors = cli(command, "--overwrite")
            assert status == 2 and "another run is writing" in errors


def test_a_users_agent_in_a_worker_leaves_the_json_clean(dial, write, capfd):
    write("chatty.py", "import dial\ndef agent(env, seed):\n    print('hm', flush=True)\n    return dial.Steady(env)")
    with pytest.raises(SystemExit):
        main(["compare", "Dial-v0", "--agent", "chatty:agent", "--seeds", "1", "--json"])
    output, errors = capfd.readouterr()
    assert list(json.loads(output)["agents"]) == ["chatty:agent"] and "hm" in errors


def test_compare_on_a_pettingzoo_id_gives_the_mean_and_the_worst_seat(cli):
    output = cli("compare rsma/multi_viewer-v0 --agent random --env max_episode_steps=5 --seeds 1 --jobs 1 --json")[1]
    seats = rsma_agents.evaluate("rsma/multi_viewer-v0", "random", 1, {"max_cycles": 5})["reward"]
    printed = json.loads(output)["agents"]["random"]
    assert [printed[key]["mean"] for key in ("reward", "worst_seat")] == pytest.approx([seats.mean(), seats.min()])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare RSMA-PBR", "did you mean 'RSMA-PBR-v0'"),
        ("compare missing:My-v0", "cannot be loaded"),
        ("compare --agent cmab", "not a precoding agent"),
        ("compare --agent pbr,v=-1", "v=-1"),
        ("compare --agent pbr,w=1", "unexpected keyword argument 'w'"),
        ("compare --agent missing:Agent", "cannot be loaded"),
        ("compare --env n_users", "key=value"),
        ("compare --env n_user=3", "did you mean 'n_users'"),
        ("compare rsma/multi_viewer-v0 --env n_viewer=3", "did you mean 'n_viewers'"),
        ("compare --env max_episode_steps=0", "max_episode_steps=0"),
        ("compare VR-Tiles-v0 --env max_episode_steps=500", "at most 100"),
        ("compare --env channel=none.npy", "no such file"),
        ("compare --env render_mode=human", "rsma-gym render"),
        ("compare --seeds 0", "seeds=0"),
        ("compare --sedes 3", "--sedes"),
        ("render VR-Tiles-v0 --out film.mp4", ".gif"),
        ("render VR-Tiles-v0 --out film.gif --env render_mode=human", "leave render_mode out"),
        ("sweep none.toml --out s", "none.toml"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, message):
    status, output, errors = cli(arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1) and message in errors
    assert "environment creator" not in errors


def test_a_missing_extra_gets_a_remedy(cli, dial, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    write("grid.toml", 'env = "Dial-v0"')
    status, _, errors = cli("sweep grid.toml --out out --scheduler 127.0.0.1:1")
    assert (status, errors.count("\n")) == (2, 1) and "[cluster]" in errors


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("def agent(env, seed): np.ones(2) + np.ones(3)", ["be broadcast", "bug:agent on seed 0"]),
        ("def agent(env, seed): raise ValueError('mine')", ["ValueError: mine", "bug:agent on seed 0"]),
        ("def agent(env, seed): rsma_gym.problem(None)", ["not an rsma-gym environment", "bug:agent on seed 0"]),
        ("def agent(env, seed): sys.exit(0)", ["SystemExit", "bug:agent on seed 0"]),
        ("np.ones(2) + np.ones(3)", ["be broadcast"]),
        ("open('none')", ["FileNotFoundError"]),
        ("sys.exit(0)", ["SystemExit"]),
    ],
)
def test_a_bug_in_a_users_code_gets_its_traceback(cli, dial, write, text, parts):
    write("bug.py", f"import sys, rsma_gym, numpy as np\n{text}")
    status, output, errors = cli(QUICK, "--agent bug:agent")
    assert (status, output) == (1, "") and all(part in errors for part in ['bug.py", line 2', *parts])


@pytest.mark.parametrize("env_id", ["mine:Mine-v0", "rsma/multi_viewer-v0"])
def test_render_saves_a_frame_per_step(cli, write, monkeypatch, env_id):
    monkeypatch.setitem(gym.registry, "Mine-v0", None)
    write("mine.py", "import gymnasium as gym\ngym.registry['Mine-v0'] = gym.spec('VR-Tiles-v0')")
    options = "--env n_viewers=2" * env_id.startswith("rsma/")
    assert cli("render", env_id, options, "--steps 2 --out film.gif")[0] == 0
    assert Image.open("film.gif").n_frames == 2


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        ("VR-Tiles-v0", "head_traces={}/head/salient360 head_format=salient360"),
        (
            "VR-Tiles-v0",
            "head_traces={0}/head/salient360 head_format=salient360 link_traces={0}/link/lumos5g link_format=pensieve",
        ),
        (
            "RSMA-PBR-v0",
            "channel={}/channels/Channels_B_16_U_16_Ch_100.mat channel_axes=antenna,user,slot normalize=user",
        ),
        (
            "RSMA-PBR-v0",
            "channel={}/channels/umi_3p5GHz_ula64.npz channel_key=H channel_axes=user,slot,antenna normalize=user",
        ),
    ],
)
def test_compare_on_published_data(cli, data, env_id, settings):
    paper = "cmab" if env_id.startswith("VR") else "pbr"
    options = [f"--env {setting}" for setting in settings.format(data).split()]
    agents = json.loads(
        cli("compare", env_id, *options, "--agent", paper, "--agent random --seeds 4 --jobs 1 --json")[1]
    )["agents"]
    assert agents["random"]["regret"]["mean"] > agents[paper]["regret"]["mean"]


def test_asking_for_a_regret_that_turns_out_not_to_apply_keeps_the_table(dial, cli):
    gym.register("Mine-v0", lambda: gym.wrappers.ClipReward(gym.make("Dial-v0"), 0, 0.1))
    status, printed, _ = cli("compare Mine-v0 --seeds 2 --jobs 1 --metric regret")
    assert status == 0 and "There is no regret" in printed
