"""The speed of RSMA-XR-v0 and of its agents, in steps of CartPole-v1."""

import timing

# isort: split
from functools import partial

import workloads

ENV_ID, SHORT = "RSMA-XR-v0", {"max_episode_steps": 250}


def deciding(name, lanes=None):
    """A decision costs more the more users wait, so it is timed over several episodes."""
    episode, steps = workloads.agent(name, ENV_ID, lanes, **SHORT)
    n_episodes = 1 if lanes else 16
    return lambda: sum(episode() for _ in range(n_episodes)), n_episodes * steps


if __name__ == "__main__":
    timing.table("Work", "CartPole steps")
    for title, build in [
        ("a step through `gym.make`", partial(workloads.single, ENV_ID, 2000)),
        ("a step of one lane among 256", partial(workloads.vector, ENV_ID, **SHORT)),
        ("`index`, a slot", partial(deciding, "index")),
        ("`index`, a slot of one lane among 64", partial(deciding, "index", 64)),
        ("`triage`, a slot", partial(deciding, "triage")),
        ("`triage`, a slot of one lane among 64", partial(deciding, "triage", 64)),
    ]:
        timing.row(title, timing.in_cartpoles(build))
