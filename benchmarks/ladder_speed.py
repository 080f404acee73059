"""The speed of `VR-Ladder-v0`, its agents and its wrappers, in steps of CartPole.

python benchmarks/ladder_speed.py
"""

from functools import partial

import timing  # isort: skip

import gymnasium as gym

import rsma_agents
import rsma_gym

ENV_ID = "VR-Ladder-v0"
TARGETS = {"blend": 100}
DEFAULT_TILES = 120 * 64  # in an episode
SIZES = {
    "4 × 4 tiles": {"n_columns": 4, "n_rows": 4},
    "default": {},
    "32 × 20 tiles": {"n_columns": 32, "n_rows": 20},
    "1,200 segments": {"n_segments": 1200},
}


def stepping(n_lanes=None, action=None, **arguments):
    """Builds an episode of random actions and its reset, in a single env or in `n_lanes` lanes."""
    env = gym.make(ENV_ID, **arguments) if n_lanes is None else gym.make_vec(ENV_ID, n_lanes, **arguments)
    env = env if action is None else rsma_gym.wrappers.for_rl(env, action)
    horizon = rsma_gym.problem(env).horizon
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(10)]

    def work():
        env.reset()
        for step in range(horizon):
            env.step(actions[step % len(actions)])

    return work, horizon * (n_lanes or 1)


def deciding(name, **arguments):
    """Builds an agent's work on one episode of a single env, by showing it that episode again."""
    env = gym.make(ENV_ID, **arguments)
    agent, horizon = rsma_agents.make(name, env, 0), rsma_gym.problem(env).horizon
    obs, info = start = env.reset(seed=0)
    agent.reset(obs, info)
    steps = []
    for _ in range(horizon):
        outcome = env.step(agent.act(obs))
        agent.learn(*outcome)
        steps.append((obs, outcome))
        obs = outcome[0]

    def work():
        agent.reset(*start)
        for obs, outcome in steps:
            agent.act(obs)
            agent.learn(*outcome)

    return work, horizon


def many_lanes(**arguments):
    """Builds `stepping` in 256 lanes, or in as many as hold the same number of tiles where episodes are larger."""
    problem = rsma_gym.problem(gym.make(ENV_ID, **arguments))
    return stepping(min(256, 256 * DEFAULT_TILES // (problem.horizon * problem.n_tiles)), **arguments)


def main():
    rows = [
        ("a step, resets included", 4, stepping),
        ("the same for each of 256 lanes (25 at the larger sizes)", 1, many_lanes),
        *((f"a step under the wrapper `{name}`", "", partial(stepping, action=name)) for name in ("budget", "pair")),
        *((f"`{name}`", TARGETS.get(name, ""), partial(deciding, name)) for name in rsma_agents.AGENTS["ladder"]),
    ]
    timing.table("CartPole steps per segment", "target at the default size", *SIZES)
    for title, target, build in rows:
        timing.row(title, target, *(timing.in_cartpoles(partial(build, **size)) for size in SIZES.values()))
    peaks = [timing.peak_memory(partial(deciding, "blend", **size)) for size in SIZES.values()]
    timing.row("peak MB of an episode of `blend`", "", *(f"{peak:.1f}" for peak in peaks))


if __name__ == "__main__":
    main()
