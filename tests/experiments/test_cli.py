import json
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image

import rsma_agents
import rsma_gym

QUICK = "compare RSMA-Small-v0 --seeds 3 --jobs 1"


def test_list_names_everything(cli):
    names = [*rsma_gym.ENV_IDS, *rsma_gym.MULTI_AGENT_IDS, *(n for kind in rsma_agents.AGENTS.values() for n in kind)]
    assert set(names) <= set(cli("list")[1].split())


def test_the_table_marks_who_overspends(cli):
    lines = {line.split()[0]: line for line in cli(QUICK, "--agent pbr --agent random")[1].splitlines()}
    assert "!" in lines["random"] and "!" not in lines["pbr"]
    assert (lines["pbr"].count("±"), lines["random"].count("±")) == (3, 4)


def test_json_and_files_hold_the_same_results(cli, tmp_path):
    status, output, _ = cli(QUICK, "--agent pbr,v=60 --agent random --env power_budget=19 --json --out run")
    expected = rsma_agents.evaluate("RSMA-Small-v0", ["pbr,v=60", "random"], 3, {"power_budget": 19}, n_jobs=1)
    printed = json.loads(output)
    assert (status, printed["env"], printed["seeds"]) == (0, "RSMA-Small-v0", 3)
    assert printed["agents"]["pbr,v=60"]["regret"]["mean"] == pytest.approx(expected["regret"][:3].mean())
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "run/results.csv"), expected)
    assert pd.read_csv(tmp_path / "run/curves.csv")["power_mean"].iloc[-1] == pytest.approx(
        expected["power"][3:].mean()
    )
    settings = json.loads((tmp_path / "run/settings.json").read_text())
    assert settings["format_version"] == 1 and settings["agents"]["pbr,v=60"]["arguments"]["exploration"] == 0.3
    assert [settings["env"]["arguments"][key] for key in ("power_budget", "n_users", "noise_power")] == [19, 2, 1]
    assert all(Image.open(tmp_path / f"run/{name}.png").width > 500 for name in ("reward", "power", "regret"))

    assert cli(QUICK, "--agent random --out run")[0] == 2
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "run/results.csv"), expected)
    assert cli(QUICK, "--agent random --out run --overwrite")[0] == 0


def test_a_users_agent_in_workers_leaves_the_json_clean(cli, tmp_path):
    (tmp_path / "chatty.py").write_text(
        "import rsma_agents\nclass Agent(rsma_agents.Agent):\n"
        "    def act(self, obs):\n        print('hm')\n        return [0, 1]\n"
    )
    status, output, _ = cli("compare RSMA-Small-v0 --agent chatty:Agent --seeds 2 --env max_episode_steps=2 --json")
    assert status == 0 and list(json.loads(output)["agents"]) == ["chatty:Agent"]


def test_one_seed_has_no_interval(cli):
    assert (
        json.loads(cli("compare VR-Tiles-v0 --agent cmab --seeds 1 --json")[1])["agents"]["cmab"]["waste"]["ci95"]
        is None
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare RSMA-PBR", "did you mean 'RSMA-PBR-v0'"),
        ("compare rsma/multi_cell-v0", "PettingZoo"),
        ("compare --agent cmab", "not a precoding agent"),
        ("compare --agent pbr,v=-1", "v=-1"),
        ("compare --agent pbr,w=1", "unexpected keyword argument 'w'"),
        ("compare --agent missing:Agent", "cannot be loaded"),
        ("compare --env n_users", "key=value"),
        ("compare --env max_episode_steps=0", "max_episode_steps=0"),
        ("compare --env channel=none.npy", "no such file"),
        ("compare --seeds 0", "--seeds"),
        ("compare --sedes 3", "--sedes"),
        ("render VR-Tiles-v0 --out film.mp4", ".gif"),
        ("reproduce --out r --figure 14", "choose from 2, 3"),
        ("sweep none.toml --out s", "none.toml"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, message):
    status, output, errors = cli(arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1) and message in errors


@pytest.mark.parametrize(
    ("arguments", "extra"), [("train RSMA-Small-v0 --out m.zip", "sb3"), ("reproduce --out r --scheduler x", "cluster")]
)
def test_a_missing_extra_gets_a_remedy(tmp_path, arguments, extra):
    hide = "import sys; sys.modules.update(torch=None, stable_baselines3=None, distributed=None)"
    command = [
        sys.executable,
        "-c",
        f"{hide}; from rsma_agents.cli.main import main; main()",
        *arguments.split(),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1) and f"[{extra}]" in result.stderr


@pytest.mark.parametrize("env_id", ["RSMA-Small-v0", "VR-Tiles-v0", *rsma_gym.MULTI_AGENT_IDS])
def test_render_saves_a_frame_per_slot(cli, tmp_path, env_id):
    assert cli("render", env_id, "--steps 3 --out film.gif")[0] == 0
    assert Image.open(tmp_path / "film.gif").n_frames == 3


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
