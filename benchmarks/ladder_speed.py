"""The speed of `VR-Ladder-v0`, its agents and its wrappers, in steps of CartPole.

python benchmarks/ladder_speed.py
"""

from functools import partial

import gymnasium as gym

import rsma_agents
import rsma_gym
import timing

ENV_ID = "VR-Ladder-v0"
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
    """Builds an episode in a single env, of which only the agent's time counts."""
    env = gym.make(ENV_ID, **arguments)
    agent = rsma_agents.make(name, env, 0)

    def work():
        match = rsma_agents.core.loop.Match(env, agent, 0)
        match.finish()
        return match.agent_seconds

    return work, rsma_gym.problem(env).horizon


def in_cartpoles(build):
    build()[0]()
    unit, spent = timing.side_by_side(timing.cartpole, build, rounds=3)
    return f"{spent / unit:.2f}"


def main():
    timing.table("CartPole steps per segment", "target at the default size", *SIZES)
    rows = [("a step, resets included", 4, stepping)]
    rows += [("the same per lane, at 256 lanes (16 off the default size)", 1, None)]
    rows += [(f"a step under the wrapper `{name}`", "", partial(stepping, action=name)) for name in ("budget", "pair")]
    rows += [
        (f"`{name}`", 100 if name == "blend" else "", partial(deciding, name)) for name in rsma_agents.AGENTS["ladder"]
    ]
    for title, target, build in rows:
        builders = [
            partial(build, **size) if build else partial(stepping, 16 if size else 256, **size)
            for size in SIZES.values()
        ]
        timing.row(title, target, *map(in_cartpoles, builders))
    timing.row(
        "peak MB of a single env",
        "",
        *(f"{timing.peak_memory(partial(stepping, **size)):.1f}" for size in SIZES.values()),
    )


if __name__ == "__main__":
    main()
