"""Three headsets on one band, each with its own agent, in PettingZoo's parallel loop."""

import argparse

import pettingzoo

import rsma_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--frames", type=int, default=500, help="in the episode")
FRAMES = parser.parse_args().frames
PLAYERS = {"viewer_0": "cmab", "viewer_1": "calibrated", "viewer_2": "reactive"}

env = pettingzoo.make("parallel", "rsma/multi_viewer-v0", n_viewers=3, n_frames=FRAMES)
agents = {viewer: rsma_agents.make(name, env, seed=0, agent=viewer) for viewer, name in PLAYERS.items()}

obs, infos = env.reset(seed=0)
for viewer, agent in agents.items():
    agent.reset(obs[viewer], infos[viewer])
totals = dict.fromkeys(agents, 0.0)
while env.agents:
    obs, rewards, terminations, truncations, infos = env.step({v: agent.act(obs[v]) for v, agent in agents.items()})
    for viewer, agent in agents.items():
        agent.learn(obs[viewer], rewards[viewer], terminations[viewer], truncations[viewer], infos[viewer])
        totals[viewer] += rewards[viewer]

for viewer, name in PLAYERS.items():
    print(f"{name} {totals[viewer] / FRAMES:.4f} mean QoE, as {viewer}")
