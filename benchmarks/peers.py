"""What we are timed against. Each returns a callable and the steps that one call does.

The last two need: pip install sionna-no-rt SMPyBandits
"""

import contextlib
import io
import warnings

import gymnasium as gym
import numpy as np

import rsma_gym
from workloads import single


class NumpyEnv(gym.Env):
    """`RSMA-PBR-v0` as one would write it in plain NumPy, in single precision."""

    def __init__(self):
        problem = rsma_gym.problem(gym.make("RSMA-PBR-v0"))
        self.observation_space, self.action_space = problem.observation_space, problem.action_space
        self.codebook, self.powers = problem.codebook.astype(np.complex64, order="C"), problem.powers
        self.others = 1 - np.eye(4, dtype=np.float32)

    def sense(self, precoders):
        channel = self.np_random.standard_normal((4, 128), np.float32).view(np.complex64) * np.float32(0.5**0.5)
        gains = np.abs(channel @ precoders) ** 2
        own, rest = gains[:, :, 1:].diagonal(axis1=1, axis2=2), 1 + (gains[:, :, 1:] * self.others).sum(axis=2)
        common, private = np.log2(1 + (gains[:, :, 0] / (own + rest)).min(axis=1)), np.log2(1 + own / rest)
        return gains, common, private, common + private.sum(axis=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.queue = 0.0
        gains, _, _, rates = self.sense(self.codebook)
        return np.zeros(60, np.float32), {"queue": 0.0, "sweep_gains": gains, "sweep_rates": rates}

    def step(self, action):
        action = np.asarray(action)
        if action.shape != (3,) or action.min() < 0 or action.max() >= len(self.powers):
            raise ValueError(action)
        gains, common, private, rates = self.sense(self.codebook[action])
        best = rates.argmax()
        power = self.powers[action[best]]
        self.queue = max(self.queue - 20 + power, 0.0)
        info = {"power": power, "cost": power, "queue": self.queue, "precoder": action[best], "sensed": action.copy()}
        info |= {"sensed_rates": rates, "common_rate": common[best], "private_rates": private[best]}
        return gains.ravel(), float(rates[best]), False, False, info


def numpy_env():
    return single(gym.envs.registration.EnvSpec("NumpyPBR-v0", NumpyEnv, max_episode_steps=500))


def sionna():
    """A batch of 1,024 channels from Sionna, and the rates of three precoders on each in torch."""
    import torch
    from sionna.phy.channel import GenerateFlatFadingChannel

    torch.set_num_threads(1)
    draw, others = GenerateFlatFadingChannel(64, 4), 1 - torch.eye(4)
    codebook = torch.from_numpy(NumpyEnv().codebook)
    actions = torch.randint(1000, (1024, 3))

    def step():
        amplitudes = draw(1024)[:, None] @ codebook[actions]
        gains = amplitudes.real**2 + amplitudes.imag**2
        own, rest = gains[..., 1:].diagonal(dim1=2, dim2=3), 1 + (gains[..., 1:] * others).sum(3)
        rates = torch.log2(1 + (gains[..., 0] / (own + rest)).amin(2)) + torch.log2(1 + own / rest).sum(2)
        return rates.max(1)

    return step, 1024


def smpybandits():
    """UCB with 1,000 arms and 3 plays, started as PBR is with one sample of each."""
    import scipy.special

    scipy.special.btdtri = scipy.special.betaincinv  # SMPyBandits still imports the old name
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        from SMPyBandits.Policies import UCB

    policy, rewards = UCB(1000), np.random.default_rng(0).random((2, 1000))

    def episode():
        policy.startGame()
        policy.t, policy.pulls[:], policy.rewards[:] = 1000, 1, rewards[0]
        for _ in range(500):
            for arm in policy.choiceMultiple(3):
                policy.getReward(arm, rewards[1, arm])

    return episode, 500
