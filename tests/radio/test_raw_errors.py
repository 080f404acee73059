"""Input that NumPy or a kernel would choke on gets one clear line instead."""

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.core import InputError

ID, RAGGED = "RSMA-Beamforming-v0", (np.ones((1, 4, 4), complex), {"delays": 1})


def played(env_id, **arguments):
    env = gym.make(env_id, **arguments)
    env.reset(seed=0)
    return env.step(env.action_space.sample())


@pytest.mark.parametrize(
    "call",
    [
        lambda: played(ID, channel=lambda rng, n_slots: RAGGED),
        lambda: played(ID, channel=RAGGED),
        lambda: played(ID, objective=lambda rates, power: (rates, power)),
        lambda: played("RSMA-Small-v0", codebook=RAGGED),
        lambda: rsma_gym.problem(gym.make(ID)).action(RAGGED),
        lambda: rsma_gym.problem(gym.make(ID)).reward(RAGGED, np.ones((4, 5))),
        lambda: rsma_agents.optimize_precoder(RAGGED, 10),
        lambda: rsma_agents.optimize_precoder(np.eye(2), 10, weights=[1, [2]]),
    ],
)
def test_several_things_in_place_of_an_array(call):
    with pytest.raises(InputError, match="does not make one array"):
        call()


@pytest.mark.parametrize("huge", [10**30, 10**400], ids=["past int64", "past float"])
@pytest.mark.parametrize("env_id", [ID, "RSMA-XR-v0"])
@pytest.mark.parametrize("name", ["blocklength", "n_users", "n_antennas", "power_dbm"])
def test_a_huge_whole_number(env_id, name, huge):
    with pytest.raises(InputError):
        played(env_id, **{name: huge})
