"""The speed of the beamforming envs and agents, in steps of CartPole and beside CVXPY and Sionna.

python benchmarks/beamforming_speed.py

The peers need `pip install cvxpy sionna-no-rt`.
"""

import math
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import timing

# isort: split
import gymnasium as gym
import numpy as np

import rsma_agents
import rsma_gym
import workloads
from rsma_gym.radio.beams import split_beams
from rsma_gym.radio.optimizer import wmmse
from rsma_gym.radio.optimizer.samples import Samples, unit_errors

ENV_ID, LANES = "RSMA-Beamforming-v0", 256
SIZES = {
    "L = K = 2": (ENV_ID, {"n_antennas": 2, "n_users": 2}),
    "default": (ENV_ID, {}),
    "L = 40": (ENV_ID, {"n_antennas": 40}),
    "L = 64": (ENV_ID, {"n_antennas": 64}),
    "K = 40": (ENV_ID, {"n_users": 40}),
    "Overloaded": ("RSMA-Overloaded-v0", {}),
    "Aging": ("RSMA-Aging-v0", {}),
}
AGENT_TARGETS = {"rs-wmmse": 700, "direct": 600}


def deciding(name, env_id=ENV_ID, **arguments):
    """Builds the agent's time over an episode, which with many users is short."""
    n_slots = 3 if arguments.get("n_users", 0) > 10 else 100
    return workloads.agent(name, env_id, max_episode_steps=n_slots, **arguments)


def in_cartpoles(build):
    try:
        return timing.in_cartpoles(build)
    except rsma_agents.NotApplicableError:
        return "–"


def sionna_stepping(whole):
    """Builds a step in Sionna and torch. Unless `whole`, it is in single precision and leaves out the info's rates."""
    import torch
    from sionna.phy.channel import GenerateFlatFadingChannel

    torch.set_num_threads(1)
    problem = rsma_gym.problem(gym.make(ENV_ID))
    draw, error = GenerateFlatFadingChannel(problem.n_antennas, problem.n_users), problem.csi_error
    actions, counts = torch.rand(LANES, *problem.action_space.shape) * 2 - 1, torch.arange(1, problem.n_users + 1)
    dtype = torch.complex128 if whole else torch.complex64

    def rates(channels):
        scales = problem.max_power / actions.square().sum(dim=(1, 2, 3)).clamp(min=1)
        received = channels.to(dtype) @ torch.view_as_complex(actions).to(dtype)
        gains = scales[:, None, None] * (received.real.square() + received.imag.square())
        total = 1 + gains[..., 1:].sum(dim=2)
        private = torch.log2(total / (total - gains[..., 1:].diagonal(dim1=1, dim2=2)))
        common = torch.log2(1 + gains[..., 0] / total).amin(dim=1, keepdim=True)
        if not whole:
            return common[:, 0] + private.sum(dim=1)
        level = ((common + private.sort().values.cumsum(dim=1)) / counts).amin(dim=1, keepdim=True)
        return torch.maximum(private, level).sum(dim=1)

    @torch.inference_mode()
    def work():
        channels = draw(LANES)
        for _ in range(100):
            reward, channels = rates(channels), draw(LANES)
            estimates = (1 - error) * channels + math.sqrt(error * (1 - error)) * draw(LANES)
        return reward, estimates

    return work, 100 * LANES


def beside_cvxpy(n_problems=8):
    """Both iterate from the same start on the same 64 samples. CVXPY stops when it gains under 0.001 bit."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from radio.convex import ConvexWMMSE

    envs = gym.make_vec(ENV_ID, n_problems)
    problem, rng = rsma_gym.problem(envs), np.random.default_rng(0)
    means, variances = problem.belief(envs.reset(seed=0)[0])
    errors = np.sqrt(variances)[..., None, None] * unit_errors(rng, problem.n_users, 64, problem.n_antennas)
    channels = math.sqrt(problem.max_power) * (means[:, :, None] + errors)
    shares = np.array([0.85] + [0.15 / problem.n_users] * problem.n_users)
    starts = split_beams(means, variances, problem.max_power) * np.sqrt(shares)[:, None]
    weights, peer = np.ones((n_problems, problem.n_users + 1)), ConvexWMMSE(problem.n_users, problem.n_antennas)
    found = {}

    def ours():
        found["ours"] = wmmse.iterate(Samples.of(channels), weights, starts[:, None].copy(), 30)[:, 0]

    def theirs():
        problems = zip(channels.swapaxes(1, 2), starts.mT, weights, strict=True)
        found["theirs"] = [peer.solve(*each, tolerance=1e-3)[-1] for each in problems]

    builders = (lambda: (theirs, n_problems)), (lambda: (ours, n_problems)), partial(deciding, "rs-wmmse")
    slow, fast, agent = timing.side_by_side(*builders, rounds=2)
    share = (found["ours"] / found["theirs"]).min()
    timing.row(
        f"`rs-wmmse` from one start, reaching at least {share:.2%} of the value", "CVXPY", 100, f"{slow / fast:.0f}×"
    )
    timing.row(
        "the whole agent, with its search of starts, against that one start", "CVXPY", "", f"{slow / agent:.0f}×"
    )


def beside_sionna():
    builders = partial(sionna_stepping, True), partial(sionna_stepping, False), partial(workloads.vector, ENV_ID, LANES)
    whole, lean, ours = timing.side_by_side(*builders)
    timing.row(f"a step at {LANES} lanes", "Sionna with torch", 2, f"{whole / ours:.1f}×")
    timing.row("the same, against the reward alone in single precision", "Sionna with torch", "", f"{lean / ours:.1f}×")


def main():
    timing.table("CartPole steps per slot", "target at the default size", *SIZES)
    rows = [
        ("a step, resets included", 3, workloads.single),
        ("the same per lane, at 64 lanes", "", partial(workloads.vector, lanes=64)),
    ]
    agents = rsma_agents.AGENTS["beamforming"]
    rows += [(f"`{name}`", AGENT_TARGETS.get(name, ""), partial(deciding, name)) for name in agents]
    for title, target, build in rows:
        timing.row(title, target, *(in_cartpoles(partial(build, env_id, **size)) for env_id, size in SIZES.values()))
    peaks = (timing.peak_memory(partial(deciding, "direct", env_id, **size)) for env_id, size in SIZES.values())
    timing.row("peak MB of `direct` and its env", "", *(f"{peak:.1f}" for peak in peaks))

    timing.table("Work", "Peer", "Target", "Times as fast")
    if find_spec("cvxpy"):
        beside_cvxpy()
    if find_spec("sionna"):
        beside_sionna()


if __name__ == "__main__":
    main()
