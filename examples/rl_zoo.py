"""Train with RL Zoo and the hyperparameters in rl_zoo.yml, and score its model beside the built-in agents.

Needs `pip install rl_zoo3` and the `sb3` extra.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import rsma_agents

# RL Zoo gives lane i the seed s + i, so runs whose seeds are close would share episodes.
SEEDS_APART = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="RSMA-Small-v0", help="the id to score on; its -RL- twin is trained on")
    parser.add_argument("--steps", type=int, default=-1, help="by default those of the file")
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
    parser.add_argument("--out", type=Path, default=Path("zoo"), help="the folder for RL Zoo's logs and models")
    options = parser.parse_args()

    twin = options.env.replace("-v", "-RL-v")
    command = [sys.executable, "-m", "rl_zoo3.train", "--algo", "ppo", "--env", twin, "--gym-packages", "rsma_gym"]
    command += ["--conf-file", Path(__file__).with_name("rl_zoo.yml"), "--log-folder", options.out, "--verbose", "0"]
    command += ["--n-timesteps", str(options.steps), "--seed", str(SEEDS_APART * options.seed)]
    subprocess.run(command, check=True, stdout=sys.stderr)

    run = max((options.out / "ppo").glob(f"{twin}_*"), key=lambda folder: int(folder.name.rpartition("_")[2]))
    statistics = run / twin / "vecnormalize.pkl"
    model = f"sb3:{run / twin}.zip,vec_normalize={statistics if statistics.exists() else 'false'}"
    print(rsma_agents.tabulate(rsma_agents.evaluate(options.env, {"random": "random", "zoo": model}, options.seeds)))


if __name__ == "__main__":
    main()
