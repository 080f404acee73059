"""Train a small network by gradient through the rates, then score it as an agent. Needs torch.

The rates are a smooth function of the precoder, so this needs no reinforcement learning. Training sees the true
channels, as a simulation can. The agent sees only the estimates.

python train_precoder.py [STEPS] [SEEDS]
"""

import sys

import gymnasium as gym
import torch
from torch import nn

import rsma_agents
import rsma_gym

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
SEEDS = int(sys.argv[2]) if len(sys.argv) > 2 else 10
ENV_ID = "RSMA-Beamforming-v0"
BATCH = 256
WIDTH = 128

torch.manual_seed(0)
torch.set_num_threads(1)
envs = gym.make_vec(ENV_ID, BATCH)
problem = rsma_gym.problem(envs)
K, POWER = problem.n_users, problem.max_power


class Network(nn.Module):
    """Good beams have the form (Σ wₖ·hₖᴴhₖ + I)⁻¹·hₖᴴ. The network chooses the weights w and the streams' powers."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(K * K + K, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 3 * K + 1)
        )

    def forward(self, estimates):
        """Precoders (batch, L, K+1) for estimates (batch, K, L)."""
        gram, matched = estimates @ estimates.mH, estimates.mH
        separable = 1 / torch.linalg.inv(gram + 0.1 * torch.eye(K)).diagonal(dim1=1, dim2=2).real
        outputs = self.layers(torch.cat([gram.abs().flatten(1).log1p(), separable.log()], dim=1))
        nulling, leaning, levels = outputs.split([K, K, K + 1], dim=1)
        covariance = (matched * nulling.exp()[:, None]) @ estimates + torch.eye(problem.n_antennas)
        private = torch.linalg.solve(covariance, matched)
        # The common beam adds up the users' matched beams, each turned into phase with the first user's.
        common = matched @ (leaning.exp() * gram[:, :, 0].sgn())[..., None]
        beams = nn.functional.normalize(torch.cat([common, private], dim=2), dim=1)
        # The root of each share is taken in logarithms: a share may round to 0, where a root has no finite slope.
        return beams * POWER**0.5 * (levels.log_softmax(dim=1) / 2).exp()[:, None]


def sum_rates(channels, precoders):
    """The env's reward, written in torch. The noise power is 1."""
    gains = (channels @ precoders).abs().square()
    total = 1 + gains[..., 1:].sum(dim=2)
    own = gains[..., 1:].diagonal(dim1=1, dim2=2)
    return torch.log2(1 + gains[..., 0] / total).amin(dim=1) + torch.log2(total / (total - own)).sum(dim=1)


def newest(obs):
    return torch.tensor(problem.estimates(obs)[..., -1, :, :], dtype=torch.complex64)


network = Network()
optimizer = torch.optim.Adam(network.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=1e-2, total_steps=STEPS)
obs, _ = envs.reset(seed=1000)  # away from the seeds that it is scored on
for _ in range(STEPS):
    channels = torch.tensor(rsma_gym.privileged(envs).channels(), dtype=torch.complex64)
    precoders = network(newest(obs))
    optimizer.zero_grad()
    (-sum_rates(channels, precoders).mean()).backward()
    optimizer.step()
    schedule.step()
    obs, *_ = envs.step(problem.action(precoders.detach().numpy()))


class Learned(rsma_agents.Agent):
    @torch.no_grad()
    def act(self, obs):
        return self.problem.action(network(newest(obs)[None])[0].numpy())


results = rsma_agents.evaluate(ENV_ID, {"network": Learned, "rzf": "rzf", "rs-rzf": "rs-rzf"}, SEEDS, n_jobs=1)
print(results.groupby("agent", sort=False)[["reward", "common_share"]].mean().round(2))
