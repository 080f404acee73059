"""A learner of your own: PPO in a single file, with no RL library. Needs torch.

It plays any id whose family has a small continuous action.

    python own_ppo.py
    rsma-gym compare VR-Tiles-v0 --agent own_ppo:OwnPPO,learning_rate=0.003 --agent ppo --agent cmab
"""

import argparse
from dataclasses import dataclass

import torch
from torch import nn

import rsma_agents
import rsma_gym


def layers(n_inputs, n_outputs, width):
    """Two hidden layers, and an output that starts near 0."""
    hidden = [nn.Linear(n_inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh()]
    output = nn.Linear(width, n_outputs)
    nn.init.orthogonal_(output.weight, 0.01)
    nn.init.zeros_(output.bias)
    return nn.Sequential(*hidden, output)


class ActorCritic(nn.Module):
    def __init__(self, n_inputs, n_actions, width):
        super().__init__()
        self.actor, self.critic = layers(n_inputs, n_actions, width), layers(n_inputs, 1, width)
        self.log_std = nn.Parameter(torch.full((n_actions,), -1.0))

    def distribution(self, obs):
        return torch.distributions.Normal(self.actor(obs), self.log_std.exp())

    def value(self, obs):
        return self.critic(torch.as_tensor(obs)).squeeze(-1)

    @torch.no_grad()
    def act(self, obs):
        """The likeliest actions, which are what is scored."""
        return self.actor(torch.as_tensor(obs)).clamp(-1, 1).numpy()


@dataclass(kw_only=True)
class OwnPPO(rsma_agents.Learner):
    n_envs: int = 16  # episodes side by side
    n_steps: int = 64  # of each, between updates
    n_epochs: int = 4  # passes over those steps
    n_minibatches: int = 4
    learning_rate: float = 1e-3
    gamma: float = 0.5  # how much the next step's reward counts
    gae_lambda: float = 0.8
    clip: float = 0.2  # the most that an update gains by changing an action's probability, as a share
    width: int = 64

    def train(self, course, seed):
        torch.manual_seed(seed)
        envs = course.make_envs(self.n_envs, action=rsma_gym.FAMILIES[course.family].stock_action)
        network = ActorCritic(*envs.single_observation_space.shape, *envs.single_action_space.shape, self.width)
        optimizer = torch.optim.Adam(network.parameters(), self.learning_rate)
        agent = rsma_agents.Policy(network.act, envs)
        obs, _ = envs.reset()
        for step in range(0, course.steps, self.n_steps * envs.num_envs):
            course.report(step, agent)
            obs, batch = self.collect(envs, network, obs)
            self.update(network, optimizer, *batch)
        return agent

    @torch.no_grad()
    def collect(self, envs, network, obs):
        """Play `n_steps` steps. Returns the next observation, and the steps with their advantages."""
        steps = []
        for _ in range(self.n_steps):
            seen = torch.as_tensor(obs)
            distribution = network.distribution(seen)
            action, value = distribution.sample(), network.value(seen)
            obs, reward, terminated, truncated, _ = envs.step(action.clamp(-1, 1).numpy())
            # A time limit is no true ending, so the value of what would have followed still counts.
            following = network.value(obs) * torch.as_tensor(~terminated)
            surprise = torch.as_tensor(reward, dtype=torch.float32) + self.gamma * following - value
            ended = terminated | truncated
            steps.append((seen, action, distribution.log_prob(action).sum(-1), value, surprise, torch.tensor(~ended)))
            if ended.any():
                obs, _ = envs.reset(options={"reset_mask": ended})
        seen, actions, log_probs, values, advantages, goes_on = map(torch.stack, zip(*steps, strict=True))
        for t in reversed(range(self.n_steps - 1)):
            advantages[t] += self.gamma * self.gae_lambda * goes_on[t] * advantages[t + 1]
        return obs, [each.flatten(0, 1) for each in (seen, actions, log_probs, advantages, advantages + values)]

    def update(self, network, optimizer, obs, actions, log_probs, advantages, returns):
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(self.n_epochs):
            for part in torch.randperm(len(obs)).chunk(self.n_minibatches):
                ratio = (network.distribution(obs[part]).log_prob(actions[part]).sum(-1) - log_probs[part]).exp()
                gain = torch.min(ratio * advantages[part], ratio.clamp(1 - self.clip, 1 + self.clip) * advantages[part])
                error = (network.value(obs[part]) - returns[part]).square()
                optimizer.zero_grad()
                (0.5 * error - gain).mean().backward()
                optimizer.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--env", default="VR-Ladder-v0")
    parser.add_argument("--steps", type=int, default=OwnPPO.steps)
    parser.add_argument("--runs", type=int, default=3, help="trainings, each with its own seed")
    parser.add_argument("--seed", type=int, default=0, help="of the first training")
    parser.add_argument("--seeds", type=int, default=30, help="episodes to score on")
    parser.add_argument("--out", default="own-ppo", help="the folder for the tables, the curves and the models")
    options = parser.parse_args()
    learner = OwnPPO(steps=options.steps, runs=options.runs, seed=options.seed)
    sweep = {"env": options.env, "agents": ["random", "constant", learner], "seeds": options.seeds}
    rsma_agents.run_sweep(sweep, options.out, overwrite=True, table="text")


if __name__ == "__main__":
    main()
