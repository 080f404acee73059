"""What rate splitting gains on RSMA-Beamforming-v0 if each stream's rate must be chosen from the estimate. Needs torch.

A user gets an equal part of the common stream's bits if it decodes that stream, and its own if it then decodes those.
Precoders and rates climb a smoothed goodput together, from several starts, on the first slots of seeds 0–149.
"""

import gymnasium as gym
import numpy as np
import pandas as pd
import torch

import rsma_agents
import rsma_gym
from rsma_agents.core.intervals import estimate, ratio_samples
from rsma_gym.radio.beams import squared
from rsma_gym.radio.decoding import IDEAL
from rsma_gym.radio.rates import rates_by_user

N_SLOTS, N_STEPS, N_FITTED, N_FRESH = 150, 200, 96, 2000
STARTS = ("single-user", "direct,rate_splitting=False", "direct", "rs-rzf")
SPLITS = torch.tensor([False, False, True, True])[:, None, None, None]


def capacities(parts, n_samples):
    """Of the common and the private streams (starts, slots, samples, K), on new draws of the channels."""
    precoders = torch.view_as_complex(parts)
    precoders = precoders * (problem.max_power / squared(precoders).sum((-2, -1), keepdim=True)).sqrt()
    errors = torch.randn(N_SLOTS, n_samples, *means.shape[1:], dtype=torch.complex64)
    channels = (means[:, None] + problem.csi_error**0.5 * errors).flatten(1, 2)
    return rates_by_user(squared(channels @ precoders).unflatten(2, (n_samples, -1)), IDEAL)


def goodput(common, private, rates, softness):
    """The mean (starts, slots). A stream is decoded if its capacity is above its rate, give or take `softness`."""
    common_rate, private_rates = rates[..., :1] * SPLITS, rates[..., 1:]
    first = torch.where(SPLITS, ((common - common_rate) / softness).sigmoid(), 1)
    second = ((private - private_rates) / softness).sigmoid()
    return (first * (common_rate / problem.n_users + second * private_rates)).sum(-1).mean(-1)


def first_action(name):
    agent = rsma_agents.make(name, envs, 0)
    agent.reset(obs, info)
    return agent.act(obs)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    envs = gym.make_vec("RSMA-Beamforming-v0", N_SLOTS)
    problem, (obs, info) = rsma_gym.problem(envs), envs.reset(seed=0)
    means = torch.tensor(problem.belief(obs).means, dtype=torch.complex64)
    parts = torch.tensor(np.array([first_action(name) for name in STARTS]))
    common, private = capacities(parts, N_FITTED)
    rates = torch.cat([common.amin(-1, keepdim=True), private], -1).quantile(0.2, dim=2, keepdim=True)
    # Each stream moves in steps that suit its size, and has a gain of its own.
    sizes = parts.square().sum((-3, -1), keepdim=True).sqrt()
    shapes, levels = (parts / sizes.clamp(1e-20)).requires_grad_(), torch.zeros_like(sizes, requires_grad=True)
    groups = [{"params": [shapes], "lr": 0.02}, {"params": [levels, rates.requires_grad_()], "lr": 0.1}]
    optimizer = torch.optim.Adam(groups, maximize=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, N_STEPS)
    for softness in np.geomspace(0.4, 0.04, N_STEPS):
        optimizer.zero_grad()
        goodput(*capacities(shapes * sizes * levels.exp(), N_FITTED), rates.clamp(0), softness).sum().backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        found = shapes * sizes * levels.exp()
        chosen_on, scored_on = (goodput(*capacities(found, N_FRESH), rates.clamp(0), 1e-9) for _ in range(2))
    plain, split = (pd.Series(scored_on[chosen_on[:n].argmax(0), range(N_SLOTS)].numpy(), dtype=float) for n in (2, 4))
    gain = estimate(ratio_samples(split, plain))
    print(f"SDMA {plain.mean():.2f}, rate splitting {split.mean():.2f}: {gain.mean - 1:.1%} ± {gain.ci95:.1%}")
