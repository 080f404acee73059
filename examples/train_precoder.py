"""A network of your own, which the learner `gradient` trains through the rates. Needs torch.

The reward is a smooth function of the precoder, so this needs no reinforcement learning. Training sees the true
channels, as a simulation can. The network sees only what the base station knows.

    python train_precoder.py
    rsma-gym compare RSMA-Beamforming-v0 --agent gradient,network=train_precoder:Network --agent direct
"""

import argparse

import torch
from torch import nn

import rsma_agents

WIDTH = 128


class Network(nn.Module):
    """Good beams have the form (Σ wₖ·hₖᴴhₖ + I)⁻¹·hₖᴴ. The network chooses the weights w and the streams' powers."""

    def __init__(self, problem):
        super().__init__()
        self.problem, k = problem, problem.n_users
        self.layers = nn.Sequential(
            nn.Linear(k * k + k, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 3 * k + 1)
        )

    def forward(self, known):
        """Precoders (slots, L, K+1) for a batch of slots."""
        problem, k, estimates = self.problem, self.problem.n_users, known["channels"]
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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--env", default="RSMA-Beamforming-v0")
    parser.add_argument("--updates", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3, help="trainings, each with its own seed")
    parser.add_argument("--seeds", type=int, default=30, help="episodes to score on")
    parser.add_argument("--out", default="precoder", help="the folder for the tables, the curves and the models")
    options = parser.parse_args()
    learner = f"gradient,network=train_precoder:Network,updates={options.updates},runs={options.runs},label=ByGradient"
    agents = ["direct", learner, "rs-rzf", "rzf"]
    sweep = {"env": options.env, "agents": agents, "seeds": options.seeds, "regret": False}
    rsma_agents.run_sweep(sweep, options.out, overwrite=True)
    print(rsma_agents.tabulate(options.out, timing=True))


if __name__ == "__main__":
    main()
