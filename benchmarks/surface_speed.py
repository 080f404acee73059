"""The speed of the surface's envs and optimiser, beside NumPy, torch and SciPy, and how it grows with the elements.

python benchmarks/surface_speed.py
"""

import math
from functools import partial
from importlib.util import find_spec

import timing

# isort: split
import gymnasium as gym
import numpy as np
from scipy import optimize

import rsma_agents
import rsma_gym
import workloads
from rsma_gym.radio.beams import split_beams

RIS, PILOTS, LANES, PEER_STEPS = "RSMA-RIS-v0", "RSMA-RIS-Pilots-v0", 256, 10
ELEMENTS = 16, 100, 1024
AGENT_SLOTS = 5


def peer_stepping(xp, normal):
    """Builds a step of the first id in NumPy or torch, in single precision and with the reward alone."""
    envs = gym.make_vec(RIS, LANES)
    problem, (obs, _) = rsma_gym.problem(envs), envs.reset(seed=0)
    n_users, n_antennas, n_elements = problem.n_users, problem.n_antennas, problem.n_elements
    error, share, n_parts = problem.csi_error, 10 / 11, 2 * n_antennas * (n_users + 1)
    actions, roots = xp.asarray(envs.action_space.sample()), xp.asarray(np.sqrt(obs["mean_gains"] / 2))
    of_paths = xp.asarray(np.sqrt(error * (1 - error) * obs["mean_gains"] / 2).repeat([1, n_elements], axis=2))
    first_sight, second_sight = normal(n_elements, n_antennas), normal(LANES, n_users, n_elements)

    def drawn():
        direct = roots[..., :1] * normal(LANES, n_users, n_antennas)
        first = first_sight + math.sqrt((1 - share) / 2) * normal(LANES, n_elements, n_antennas)
        return direct, first, second_sight + math.sqrt(1 - share) * roots[..., 1:] * normal(LANES, n_users, n_elements)

    def work():
        direct, first, second = drawn()
        for _ in range(PEER_STEPS):
            parts, phases = actions[:, :n_parts].reshape(LANES, n_antennas, -1, 2), math.pi * actions[:, None, n_parts:]
            channels = direct + (second * (xp.cos(phases) + 1j * xp.sin(phases))) @ first
            scales = problem.max_power / (parts**2).sum(axis=(1, 2, 3)).clip(min=1)
            gains = scales[:, None, None] * abs(channels @ (parts[..., 0] + 1j * parts[..., 1])) ** 2
            total = 1 + gains[..., 1:].sum(axis=2)
            private = xp.log2(total / (total - gains[..., 1:].diagonal(0, 1, 2))).sum(axis=1)
            reward = private + xp.amin(xp.log2(1 + gains[..., 0] / total), 1)
            direct, first, second = drawn()
            paths = xp.concatenate([direct[:, :, None], second[..., None] * first[:, None]], axis=2)
            estimates = (1 - error) * paths + of_paths[..., None] * normal(*paths.shape)
        return reward, estimates

    return work, PEER_STEPS * LANES


def numpy_stepping():
    rng = np.random.Generator(np.random.SFC64(0))
    return peer_stepping(np, lambda *shape: rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0])


def torch_stepping():
    import torch

    torch.set_num_threads(1)
    return peer_stepping(torch, lambda *shape: torch.view_as_complex(torch.randn(*shape, 2)))


def minus_sum_rate(point, paths):
    """Minus the sum-rate at a power of 1, and its analytic gradient, at a point of the precoder's parts and phases."""
    n_users, n_paths, n_antennas = paths.shape
    parts, phases = np.split(point, [len(point) - n_paths + 1])
    norm, thetas = np.linalg.norm(parts), np.exp(1j * phases)
    precoder, channels = parts.view(complex).reshape(n_antennas, -1) / norm, paths[:, 0] + thetas @ paths[:, 1:]
    received = channels @ precoder
    gains, users = received.real**2 + received.imag**2, np.arange(n_users)
    total = 1 + gains[:, 1:].sum(axis=1)
    others, weakest = total - gains[users, users + 1], (gains[:, 0] / total).argmin()
    value = np.log(total / others).sum() + math.log1p(gains[weakest, 0] / total[weakest])
    slopes = np.zeros_like(gains)
    slopes[:, 1:] = (1 / total - 1 / others)[:, None]
    slopes[users, users + 1] = 1 / total
    slopes[weakest] += 1 / (total[weakest] + gains[weakest, 0])
    slopes[weakest, 1:] -= 1 / total[weakest]
    pulls = 2 * slopes * received
    by_precoder = (channels.conj().T @ pulls).ravel().view(float) / norm
    by_thetas = (paths[:, 1:] @ (pulls.conj() @ precoder.T)[..., None]).sum(axis=0)[:, 0]
    gradient = np.concatenate([by_precoder - parts * (parts @ by_precoder) / norm**2, -(thetas * by_thetas).imag])
    return -value / math.log(2), -gradient / math.log(2)


def scipy_value(paths):
    """L-BFGS from one start: the surface aimed at the user whose paths are strongest, and the beams of `rs-rzf`."""
    best = paths[np.linalg.norm(paths[:, 1:], axis=(1, 2)).argmax()]
    phases = -np.angle(best[1:] @ best[0].conj())
    channels = paths[:, 0] + np.exp(1j * phases) @ paths[:, 1:]
    beams = split_beams(channels[None], np.zeros((1, len(paths))), 1.0)[0].T
    start = np.concatenate([beams.ravel().view(float), phases])
    return -optimize.minimize(minus_sum_rate, start, (paths,), "L-BFGS-B", jac=True).fun


def beside_scipy(env_id, n_problems=20):
    envs = gym.make_vec(env_id, n_problems)
    envs.reset(seed=0)
    paths, found = math.sqrt(rsma_gym.problem(envs).max_power) * rsma_gym.privileged(envs).paths(), {}
    solvers = {
        "theirs": lambda: [scipy_value(each) for each in paths],
        "alone": lambda: [rsma_agents.optimize_surface(each, 0).value for each in paths],
        "together": lambda: rsma_agents.optimize_surface(paths, 0).value,
    }
    builders = [lambda name=name: (lambda: found.update({name: solvers[name]()}), n_problems) for name in solvers]
    slow, alone, together = timing.side_by_side(*builders, rounds=3)
    share = np.mean(found["alone"]) / np.mean(found["theirs"])
    timing.row(f"a solve on the paths of `{env_id}`, to {share:.1%} of the value", "SciPy", 5, f"{slow / alone:.1f}×")
    timing.row(f"the same, {n_problems} at once", "SciPy", 5, f"{slow / together:.1f}×")


def beside_arrays():
    peers = {"NumPy": numpy_stepping} | ({"torch": torch_stepping} if find_spec("torch") else {})
    ours, *theirs = timing.side_by_side(partial(workloads.vector, RIS, LANES), *peers.values(), rounds=5)
    for name, spent in zip(peers, theirs, strict=True):
        timing.row(f"a step at {LANES} lanes", name, 2, f"{spent / ours:.1f}×")


def main():
    timing.table("Work", "Peer", "Target", "Times as fast")
    beside_arrays()
    for env_id in (RIS, PILOTS):
        beside_scipy(env_id)

    timing.table("CartPole steps per slot", *(f"{n_elements:,} elements" for n_elements in ELEMENTS))
    for env_id in (RIS, PILOTS):
        deciding = {
            f"`{name}`": partial(workloads.agent, name, env_id, max_episode_steps=AGENT_SLOTS)
            for name in ("aligned", "direct")
        }
        for title, build in ({"a step": partial(workloads.single, env_id)} | deciding).items():
            cells = (timing.in_cartpoles(partial(build, n_elements=n_elements)) for n_elements in ELEMENTS)
            timing.row(f"{title} on `{env_id}`", *cells)
        peaks = (timing.peak_memory(partial(deciding["`direct`"], n_elements=n_elements)) for n_elements in ELEMENTS)
        timing.row("peak MB of `direct` and that env", *(f"{peak:.1f}" for peak in peaks))


if __name__ == "__main__":
    main()
