"""A policy with memory: a recurrent network that follows moving users' channels. Needs torch.

On RSMA-Aging-v0 the newest estimate is a slot old. The network corrects it from what it remembers of the episode, and
zero-forcing follows. Untrained, it corrects nothing, and so plays as `rzf,forecast=false` does.

    python recurrent_policy.py
    rsma-gym compare RSMA-Aging-v0 --agent recurrent_policy:Recurrent,width=64 --agent rzf
"""

import argparse
from dataclasses import dataclass

import torch
from torch import nn

import rsma_agents
import rsma_gym


class Network(nn.Module):
    """One small GRU follows each entry of the channel. Its memory is (lanes, entries, width)."""

    def __init__(self, problem, width):
        super().__init__()
        self.problem, self.width = problem, width
        self.cell, self.correction = nn.GRUCell(2, width), nn.Linear(width, 2, bias=False)
        nn.init.zeros_(self.correction.weight)

    def first_memory(self, n_lanes):
        return torch.zeros(n_lanes, self.problem.n_users * self.problem.n_antennas, self.width)

    def forward(self, obs, memory):
        """Precoders (lanes, L, K+1) with no common stream, and the next memory."""
        problem = self.problem
        means, variances = problem.belief(obs)
        channels = torch.tensor(means, dtype=torch.complex64)
        state = self.cell(torch.view_as_real(channels).reshape(-1, 2), memory.flatten(0, 1))
        channels = channels + torch.view_as_complex(self.correction(state)).reshape(channels.shape)
        ridge = torch.tensor((1 / problem.max_power + variances).sum(axis=1), dtype=torch.float32)
        inverse = torch.linalg.inv(channels @ channels.mH + ridge[:, None, None] * torch.eye(problem.n_users))
        beams = nn.functional.normalize(channels.mH @ inverse, dim=1)
        return nn.functional.pad(beams, (1, 0)) * (problem.max_power / problem.n_users) ** 0.5, state.view_as(memory)

    @torch.no_grad()
    def act(self, obs, memory):
        precoders, memory = self(obs, memory)
        return self.problem.action(precoders.numpy()), memory


@dataclass(kw_only=True)
class Recurrent(rsma_agents.Learner):
    steps: int = 48_000  # slots, over all lanes
    n_envs: int = 32  # episodes side by side
    n_slots: int = 10  # of each, between updates; the gradient reaches back no further
    width: int = 32
    learning_rate: float = 1e-2

    def train(self, course, seed):
        torch.manual_seed(seed)
        envs = course.make_envs(self.n_envs, wrap=False)
        problem = rsma_gym.problem(envs)
        network = Network(problem, self.width)
        optimizer = torch.optim.Adam(network.parameters(), self.learning_rate)
        # When it is scored, each lane starts each episode with this memory, as the lanes do below.
        agent = rsma_agents.Policy(network.act, envs, memory=network.first_memory)
        (obs, _), memory = envs.reset(), network.first_memory(self.n_envs)
        for step in range(0, course.steps, self.n_slots * self.n_envs):
            course.report(step, agent)
            memory, total = memory.detach(), 0.0
            for _ in range(self.n_slots):
                precoders, memory = network(obs, memory)
                total += problem.reward(rsma_gym.privileged(envs).channels(), precoders).mean()
                obs, _, terminated, truncated, _ = envs.step(problem.action(precoders.detach().numpy()))
                if (ended := terminated | truncated).any():
                    obs, _ = envs.reset(options={"reset_mask": ended})
                    memory = torch.where(torch.tensor(ended)[:, None, None], network.first_memory(self.n_envs), memory)
            optimizer.zero_grad()
            (-total).backward()
            optimizer.step()
        return agent


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=Recurrent.steps)
    parser.add_argument("--runs", type=int, default=3, help="trainings, each with its own seed")
    parser.add_argument("--seeds", type=int, default=30, help="episodes to score on")
    parser.add_argument("--out", default="recurrent", help="the folder for the tables, the curves and the models")
    options = parser.parse_args()
    # `rzf` itself has a memory too: by default it plays on a forecast that was built by hand.
    agents = ["rzf,forecast=false", Recurrent(steps=options.steps, runs=options.runs), "rzf"]
    sweep = {"env": "RSMA-Aging-v0", "agents": agents, "seeds": options.seeds, "regret": False}
    rsma_agents.run_sweep(sweep, options.out, overwrite=True, table="text")


if __name__ == "__main__":
    main()
