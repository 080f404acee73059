"""Train a viewport predictor on some viewers, and score it on others.

python train_predictor.py                                          # on synthetic viewers
python train_predictor.py --heads FOLDER --head-format salient360  # on your own head files
"""

import argparse
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd

import rsma_agents
from rsma_gym.streaming import Viewing, read_head_traces, train_test_split

SLOT_S = 0.2
HISTORY = 3  # the head's latest steps that the predictor looks at
LONGEST_LEAD = 8  # VR-Delayed-v0 asks for up to its pose delay of 3 slots plus its window of 5


def synthetic_viewings(n_viewers=40, n_frames=100):
    """Record the environment's own viewers, to stand in for a data set."""
    envs = gym.make_vec("VR-Tiles-v0", n_viewers, n_frames=n_frames)
    nothing = np.zeros(envs.action_space.shape)
    poses = [envs.reset(seed=1000)[0]["pose"], *(envs.step(nothing)[0]["pose"] for _ in range(n_frames - 1))]
    time_s = SLOT_S * np.arange(n_frames)
    return [Viewing(time_s, *track.T, viewer=f"viewer {n}") for n, track in enumerate(np.swapaxes(poses, 0, 1))]


def features(known):
    """The latest steps in yaw and pitch, and the pitch. Poses are (yaw, pitch) in radians, oldest first."""
    latest = known[np.arange(len(known) - 1 - HISTORY, len(known)).clip(0)]
    steps = np.diff(np.unwrap(latest, axis=0), axis=0)  # crossing ±180° is no jump
    return np.append(steps, known[-1, 1])


def fit(viewings):
    """Least squares from the features to the head's movement over the next 1, 2, … slots."""
    inputs, movements = [], []
    for viewing in viewings:
        track = np.unwrap(viewing.resample(SLOT_S), axis=0)
        for now in range(len(track) - LONGEST_LEAD):
            inputs.append(features(track[: now + 1]))
            movements.append(np.ravel(track[now + 1 : now + 1 + LONGEST_LEAD] - track[now]))
    return np.linalg.lstsq(np.array(inputs), np.array(movements))[0]


def predict(coefficients, known, ahead, viewing):
    """With its first argument given, this is a predictor."""
    return known[-1] + (features(known) @ coefficients).reshape(LONGEST_LEAD, 2)[ahead - 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--heads", help="a file or a folder of head movement")
    parser.add_argument("--head-format", default="csv")
    parser.add_argument("--seed", type=int, default=0, help="chooses the viewers that are held out")
    parser.add_argument("--seeds", type=int, default=30, help="the most episodes to score on")
    parser.add_argument("--out", default="predictor.npy", help="the file for the coefficients")
    options = parser.parse_args()

    viewings = read_head_traces(options.heads, options.head_format) if options.heads else synthetic_viewings()
    train, test = train_test_split(viewings, by="viewer", seed=options.seed)
    print(f"Training on {len(train)} viewings. The test part has {len(test)}, by other people.")
    coefficients = fit(train)
    np.save(options.out, coefficients)

    # The environment makes the same split, so it plays only viewers whom the predictor has never seen.
    held_out = {"head_traces": viewings, "split": "test", "split_by": "viewer", "split_seed": options.seed}
    columns = {"reward": "QoE", "prediction_error_deg_3": "error at 0.6 s", "prediction_error_deg_8": "at 1.6 s"}
    rows, seeds = {}, min(len(test), options.seeds)
    for name, predictor in {"hold": "hold", "linear": "linear", "trained": partial(predict, coefficients)}.items():
        scenario = held_out | {"predictor": predictor}
        results = rsma_agents.evaluate("VR-Delayed-v0", ["predicted"], seeds, scenario, n_jobs=1)
        rows[name] = results[list(columns)].mean().rename(columns)
    print(pd.DataFrame(rows).T.round(4))


if __name__ == "__main__":
    main()
