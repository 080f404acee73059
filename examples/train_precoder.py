"""A learner of your own: a small network that is trained by gradient through the rates. Needs torch.

The reward is a smooth function of the precoder, so this needs no reinforcement learning. Training sees the true
channels, as a simulation can. The agent sees only the estimates.

    python train_precoder.py
    rsma-gym compare RSMA-Beamforming-v0 --agent train_precoder:ByGradient,learning_rate=0.003 --agent direct
"""

import argparse
import math
from dataclasses import dataclass

import torch
from torch import nn

import rsma_agents
import rsma_gym


class Network(nn.Module):
    """Good beams have the form (Σ wₖ·hₖᴴhₖ + I)⁻¹·hₖᴴ. The network chooses the weights w and the streams' powers."""

    def __init__(self, problem, width):
        super().__init__()
        self.problem, k = problem, problem.n_users
        self.layers = nn.Sequential(
            nn.Linear(k * k + k, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 3 * k + 1)
        )

    def forward(self, obs):
        """Precoders (lanes, L, K+1) for a batch of observations."""
        problem, k = self.problem, self.problem.n_users
        estimates = torch.tensor(problem.estimates(obs)[:, -1], dtype=torch.complex64)
        gram, matched = estimates @ estimates.mH, estimates.mH
        separable = 1 / torch.linalg.inv(gram + 0.1 * torch.eye(k)).diagonal(dim1=1, dim2=2).real
        outputs = self.layers(torch.cat([gram.abs().flatten(1).log1p(), separable.log()], dim=1))
        nulling, leaning, levels = outputs.split([k, k, k + 1], dim=1)
        covariance = (matched * nulling.exp()[:, None]) @ estimates + torch.eye(problem.n_antennas)
        private = torch.linalg.solve(covariance, matched)
        # The common beam adds up the users' matched beams, each turned into phase with the first user's.
        common = matched @ (leaning.exp() * gram[:, :, 0].sgn())[..., None]
        beams = nn.functional.normalize(torch.cat([common, private], dim=2), dim=1)
        # The root of each share is taken in logarithms: a share may round to 0, where a root has no finite slope.
        return beams * problem.max_power**0.5 * (levels.log_softmax(dim=1) / 2).exp()[:, None]

    @torch.no_grad()
    def act(self, obs):
        return self.problem.action(self(obs).numpy())


@dataclass(kw_only=True)
class ByGradient(rsma_agents.Learner):
    steps: int = 768_000  # slots, over all lanes
    batch: int = 256  # the lanes, which give one update together
    width: int = 128
    learning_rate: float = 1e-2

    def train(self, course, seed):
        torch.manual_seed(seed)
        envs = course.make_envs(self.batch, wrap=False, autoreset_mode="NextStep")
        problem, n_updates = rsma_gym.problem(envs), math.ceil(course.steps / self.batch)
        network = Network(problem, self.width)
        optimizer = torch.optim.Adam(network.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, self.learning_rate, total_steps=n_updates)
        agent = rsma_agents.Policy(network.act, envs)
        obs, _ = envs.reset()
        for update in range(n_updates):
            course.report(update * self.batch, agent)
            precoders = network(obs)
            optimizer.zero_grad()
            (-problem.reward(rsma_gym.privileged(envs).channels(), precoders).mean()).backward()
            optimizer.step()
            schedule.step()
            obs, *_ = envs.step(problem.action(precoders.detach().numpy()))
        return agent


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--env", default="RSMA-Beamforming-v0")
    parser.add_argument("--steps", type=int, default=ByGradient.steps)
    parser.add_argument("--runs", type=int, default=3, help="trainings, each with its own seed")
    parser.add_argument("--seed", type=int, default=0, help="of the first training")
    parser.add_argument("--seeds", type=int, default=30, help="episodes to score on")
    parser.add_argument("--out", default="precoder", help="the folder for the tables, the curves and the models")
    options = parser.parse_args()
    agents = ["direct", ByGradient(steps=options.steps, runs=options.runs, seed=options.seed), "rs-rzf", "rzf"]
    sweep = {"env": options.env, "agents": agents, "seeds": options.seeds, "regret": False}
    rsma_agents.run_sweep(sweep, options.out, overwrite=True)
    print(rsma_agents.tabulate(options.out, timing=True))


if __name__ == "__main__":
    main()
