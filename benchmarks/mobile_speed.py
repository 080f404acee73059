"""A step of `RSMA-Mobile-v0` at 256 lanes, beside the same rays and the same step in NumPy and in torch.

    python benchmarks/mobile_speed.py

The peers work in single precision. They go from one antenna to the next by one multiplication for all rays, which
was faster in both libraries than a sine and cosine for each antenna, and than a product of two small matrices.
"""

import timing  # isort: skip

import math

import gymnasium as gym
import numpy as np
import torch

import rsma_gym
from rsma_gym.radio import geometry
from rsma_gym.radio.channels import moving

LANES, STEPS = 256, 10
ACTIONS = np.random.default_rng(0).integers(1000, size=(STEPS, LANES, 3))


def started():
    envs = gym.make_vec("RSMA-Mobile-v0", LANES, max_episode_steps=10**6)
    envs.reset(seed=0)
    return envs


class Peer:
    """Takes over an env's users and rays. `xp` is `numpy` or `torch`."""

    def __init__(self, xp, envs):
        self.xp, playback, problem = xp, envs.simulator.playback, rsma_gym.problem(envs)
        users = playback.users.reshape(-1, 4)
        self.places = xp.asarray(users[:, moving.AHEAD] + 1j * users[:, moving.ASIDE])
        self.steps = xp.asarray(users[:, moving.STEP_AHEAD] + 1j * users[:, moving.STEP_ASIDE])
        rays = xp.asarray(playback.rays.transpose(1, 3, 0, 2).reshape(6, moving.N_RAYS, -1).copy())
        self.cosines, self.sines = math.pi * rays[moving.COS_AZIMUTH], math.pi * rays[moving.SIN_AZIMUTH]
        self.waves = self.phasors(2 * math.pi * rays[moving.PHASE]) / math.sqrt(moving.N_RAYS)
        self.dopplers = self.phasors(2 * math.pi * rays[moving.DOPPLER])
        self.codebook = xp.asarray(np.ascontiguousarray(problem.codebook, np.complex64))
        self.powers, self.budget = xp.asarray(problem.powers.copy()), problem.power_budget
        self.queue = xp.zeros(LANES)
        rng = np.random.default_rng(0)
        self.normal = torch.randn if xp is torch else lambda shape: rng.standard_normal(shape, np.float32)

    def phasors(self, angles):
        out = self.xp.empty(angles.shape, dtype=self.xp.complex64)
        out.real, out.imag = self.xp.cos(angles), self.xp.sin(angles)
        return out

    def channels(self):
        """The next slot's, as (lanes, K, L)."""
        xp, target = self.xp, self.places + self.steps
        distances = abs(target)
        inside = (distances >= geometry.NEAREST_M) & (distances <= geometry.FARTHEST_M) & (2 * target.real >= distances)
        self.places, self.steps = xp.where(inside, target, self.places), xp.where(inside, self.steps, -self.steps)
        directions = xp.asarray(self.places / abs(self.places), dtype=xp.complex64)
        to_next_antenna = self.phasors(directions.imag * self.cosines + directions.real * self.sines)
        self.waves *= self.dopplers
        waves = xp.asarray(self.waves, copy=True)
        out = xp.empty((self.codebook.shape[1], len(directions)), dtype=xp.complex64)
        for antenna in out:
            xp.sum(waves, 0, out=antenna)
            waves *= to_next_antenna
        return out.T.reshape(LANES, -1, len(out))

    def rates(self, gains):
        xp = self.xp
        own, total = xp.diagonal(gains[..., 1:], 0, -2, -1), 1 + gains[..., 1:].sum(-1)
        return xp.log2(1 + xp.amin(gains[..., 0] / total, -1)) + xp.log2(total / (total - own)).sum(-1)

    def step(self, actions):
        """The reports, the reward and the queue. It leaves out the users' rates, the info and the checks."""
        xp, actions = self.xp, self.xp.asarray(actions)
        received = self.channels()[:, None] @ self.codebook[actions]
        gains = received.real**2 + received.imag**2
        levels = xp.round(10 * xp.log10(gains) + self.normal(gains.shape))
        reports = xp.exp(levels * (math.log(10) / 10))
        best = xp.arange(LANES), self.rates(reports).argmax(-1)
        self.queue = (self.queue + self.powers[actions[best]] - self.budget).clip(0)
        return reports, self.rates(gains[best]), self.queue


def check(xp):
    """The peer has the env's channels, and its mean reward within the feedback's noise."""
    envs = started()
    envs.step(ACTIONS[0])
    peer, twin = Peer(xp, started()), Peer(xp, started())
    channels = rsma_gym.privileged(envs).episode_channels(LANES - 1, 1)[0]
    np.testing.assert_allclose(np.asarray(peer.channels()[-1]), channels, atol=1e-3)
    np.testing.assert_allclose(float(twin.step(ACTIONS[1])[1].mean()), envs.step(ACTIONS[1])[1].mean(), rtol=0.02)


def repeated(call):
    def work():
        for actions in ACTIONS:
            call(actions)

    return lambda: (work, STEPS)


torch.set_num_threads(1)
np.seterr(divide="ignore")  # a stream without power has a gain of −∞ dB
for library in (np, torch):
    check(library)
envs, lanes, peers = started(), np.arange(LANES), [Peer(library, started()) for library in (np, torch)]
rays, step, *others = timing.side_by_side(
    repeated(lambda actions: envs.simulator.playback.advance(lanes)),
    repeated(envs.step),
    *(repeated(lambda actions, peer=peer: peer.channels()) for peer in peers),
    *(repeated(peer.step) for peer in peers),
    rounds=25,
)
timing.table(f"`RSMA-Mobile-v0`, {LANES} lanes", "ours (µs)", "NumPy (µs)", "torch (µs)", "the faster peer over ours")
for work, ours, theirs in [
    ("the rays", rays, others[:2]),
    ("a whole step", step, others[2:]),
    ("our whole step, their rays alone", step, others[:2]),
]:
    timing.row(work, *(f"{each:.0f}" for each in (ours, *theirs)), f"{min(theirs) / ours:.1f}×")
