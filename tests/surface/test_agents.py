import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.wrappers import for_rl
from surface import plain

RIS, PILOTS = "RSMA-RIS-v0", "RSMA-RIS-Pilots-v0"
OWN = {
    name: plain.gaussian(np.random.default_rng(seed), 9, *shape)
    for seed, (name, shape) in enumerate({"direct": (2, 2), "to_surface": (8, 2), "from_surface": (2, 8)}.items())
}
SCENARIOS = [
    (RIS, {"n_elements": 0}),
    (RIS, {"n_elements": 1, "n_users": 1, "n_antennas": 1, "csi_error": 1}),
    (RIS, {"n_elements": 9, "direct_loss_db": np.inf, "power_dbm": 70, "phase_bits": 1, "objective": "max-min"}),
    (RIS, {"n_elements": 0, "surface": "star", "users_behind": 1, "objective": "energy-efficiency"}),
    (PILOTS, {"n_elements": 0}),
    (PILOTS, {"n_elements": 7, "n_soundings": 12, "surface": "star", "users_behind": 3, "surface_rician_k": 0}),
    (PILOTS, {"n_elements": 9, "user_positions": [(9, 9, 0), (20, 0, 0)], "shadowing_db": 8, "rician_k": 5}),
    (PILOTS, {"channel": OWN, "noise_dbm": 10, "pilot_noise_dbm": 0}),
]


def played(env_id, agent, lanes=8, n_slots=2, **arguments):
    envs = gym.make_vec(env_id, lanes, max_episode_steps=n_slots, **arguments)
    return rsma_agents.run(envs, rsma_agents.make(agent, envs, 0), 0)["reward"]


def rate_with_all_paths_in_phase(envs):
    return np.log2(1 + 10**1.6 * abs(rsma_gym.privileged(envs).paths()).sum(axis=(1, 2, 3)) ** 2)


@pytest.mark.parametrize(("env_id", "arguments"), SCENARIOS)
def test_every_agent_and_action_plays_an_odd_scenario_or_declines_it(env_id, arguments):
    declined = {"best-sounding"} if env_id == RIS else {"oracle"} if "channel" in arguments else set()
    for name in [*rsma_agents.AGENTS["surface"], "aligned,precoder=rs-rzf"]:
        if name in declined:
            with pytest.raises(rsma_agents.NotApplicableError):
                played(env_id, name, 1, **arguments)
        else:
            assert np.isfinite(played(env_id, name, 1, **arguments)).all(), name
    for action in ["aim", "flat", *["phases"] * (arguments.get("n_elements") != 0)]:
        env = for_rl(gym.make(env_id, **arguments), action=action)
        env.reset(seed=0)
        obs, reward, *_ = env.step(env.action_space.sample())
        assert obs in env.observation_space and np.isfinite(reward)


def test_each_step_up_in_method_earns_more():
    ladder = ["random", "random-phases", "aligned,precoder=rs-rzf", "aligned", "direct", "genie"]
    rewards = [played(RIS, agent).mean() for agent in ladder]
    assert rewards == sorted(rewards)


def test_aligned_is_the_optimum_for_one_user_and_one_antenna():
    arguments = {"n_users": 1, "n_antennas": 1, "csi_error": 0}
    envs = gym.make_vec(RIS, 8, **arguments)
    envs.reset(seed=0)
    best = rate_with_all_paths_in_phase(envs)
    assert played(RIS, "aligned", n_slots=1, **arguments)[0] == pytest.approx(best, rel=1e-6)


def test_best_sounding_plays_a_sounded_setting():
    env = gym.make(PILOTS)
    agent, (obs, info) = rsma_agents.make("best-sounding", env, 0), env.reset(seed=0)
    agent.reset(obs, info)
    assert abs(np.pi * agent.act(obs)[-100:] - agent.problem.sounding_phases).max(axis=1).min() < 1e-6


@pytest.mark.parametrize("agent", [*rsma_agents.AGENTS["surface"], "aligned,precoder=rs-rzf"])
def test_without_rate_splitting_the_common_stream_is_off(agent):
    env = gym.make(PILOTS, n_elements=4, power_dbm=50)
    agent, (obs, info) = rsma_agents.make(f"{agent},rate_splitting=False", env, 0), env.reset(seed=0)
    agent.reset(obs, info)
    assert env.step(agent.act(obs))[-1]["common_rate"] == 0


@pytest.mark.parametrize("env_id", [RIS, PILOTS])
def test_the_same_system_at_30_db_more_power_and_noise_gives_the_same_rates(env_id):
    rewards = [played(env_id, "direct", 4, n_elements=16, power_dbm=30 + more, noise_dbm=more - 85) for more in (0, 30)]
    assert rewards[0].mean() == pytest.approx(rewards[1].mean(), rel=0.01)


def test_the_action_aim_is_the_optimum_for_one_user_and_one_antenna():
    envs = gym.make_vec("RSMA-RIS-RL-v0", 8, n_users=1, n_antennas=1, csi_error=0)
    envs.reset(seed=0)
    best = rate_with_all_paths_in_phase(envs)
    assert envs.step(np.tile([1.0, -1, 1], (8, 1)))[-1]["true_reward"] == pytest.approx(best, rel=1e-6)


def test_the_weights_of_aim_share_out_the_surface():
    rates = []
    for weights in ([1, -1], [1, 1], [-1, 1]):
        envs = gym.make_vec("RSMA-RIS-RL-v0", 16, n_users=2, csi_error=0)
        envs.reset(seed=0)
        rates.append(envs.step(np.tile([*weights, -1.0, 1, 1], (16, 1)))[-1]["user_rates"].mean(axis=0))
    assert (np.sign(np.diff(rates, axis=0)) == [-1, 1]).all()


@pytest.mark.parametrize(
    ("env_id", "agent", "arguments", "message"),
    [
        (RIS, "direct,estimator=lmmse", {}, "no effect without n_soundings"),
        (PILOTS, "direct,estimator=locate", {}, "did you mean 'located'"),
        (PILOTS, "direct,estimator=located", {"channel": OWN, "noise_dbm": 10}, "needs places"),
        (RIS, "direct,n_samples=100000000", {}, "over the limit"),
        (RIS, "direct", {"n_elements": 200_000}, "over the limit"),
    ],
)
def test_bad_arguments_get_one_clear_line(env_id, agent, arguments, message):
    with pytest.raises(ValueError, match=message):
        played(env_id, agent, 1, **arguments)


def test_a_linear_estimate_of_each_antenna_earns_the_published_rate_and_ours_more():
    scenario = {"lanes": 200, "n_slots": 1, "n_soundings": 10}
    alone = played(PILOTS, "rsma_agents.surface.per_antenna:PerAntenna", **scenario).mean()
    assert alone == pytest.approx(3.70, rel=0.05)
    assert played(PILOTS, "aligned,estimator=lmmse,precoder=rs-rzf", **scenario).mean() > alone


def test_the_published_figures_on_their_own_channels(data):
    file = data / "surface" / "guo2020.npz"
    scenario = {"channel": file, "channel_key": "Hd,G,Hr", "noise_dbm": 0, "csi_error": 0, "power_dbm": 0}
    scenario["user_weights"] = np.load(file)["weights"]

    def nats(agent, **arguments):
        return np.log(2) * played(RIS, f"{agent},rate_splitting=False", 1, 100, **scenario | arguments).mean()

    assert nats("direct", n_elements=0, power_dbm=5) == pytest.approx(1.059, rel=0.03)
    assert nats("direct") >= 0.935
