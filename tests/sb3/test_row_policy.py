"""The arguments that `RowPolicy` shares with SB3's own policies, and TRPO."""

import itertools

import numpy as np
import pytest

sb3 = pytest.importorskip("stable_baselines3")
import torch  # noqa: E402
from stable_baselines3.common.distributions import kl_divergence  # noqa: E402
from torch import nn  # noqa: E402

from rsma_gym.sb3 import RowPolicy, make_vec_env  # noqa: E402
from rsma_gym.sb3.policies import DistinctRows  # noqa: E402


@pytest.fixture(scope="module")
def venv():
    return make_vec_env("RSMA-Small-v0", 4, 0, action="rows")


def model_with(venv, **policy_kwargs):
    return sb3.PPO(RowPolicy, venv, n_steps=16, seed=0, policy_kwargs=policy_kwargs)


def outputs(model, obs):
    tensors = model.policy.obs_to_tensor(obs)[0]
    return torch.cat([model.policy.get_distribution(tensors).scores, model.policy.predict_values(tensors)], 1).detach()


def scrambled(model):
    for parameter in model.policy.parameters():
        nn.init.normal_(parameter)
    return model


def test_the_activation_is_used_and_saved(venv, tmp_path):
    """Without a nonlinear activation the network is affine, so a midpoint's output is the mean of its ends'."""
    first = venv.reset()
    second = {key: value + 1 for key, value in first.items()}
    middle = {key: value + 0.5 for key, value in first.items()}
    for arguments, is_affine in (({"activation_fn": nn.Identity}, True), ({}, False)):
        scrambled(model_with(venv, **arguments)).save(tmp_path / "model")
        model = sb3.PPO.load(tmp_path / "model")
        errors = (outputs(model, first) + outputs(model, second)) / 2 - outputs(model, middle)
        assert (errors[:, :-1].abs().max() < 1e-2) == (errors[:, -1].abs().max() < 1e-3) == is_affine


def test_a_model_whose_activation_was_ignored_keeps_its_relu(venv, tmp_path):
    """Release 0.3.0 saved the argument, but trained with ReLU."""
    old, obs = scrambled(model_with(venv)), venv.reset()
    old.policy_kwargs["activation_fn"] = nn.Tanh
    old.save(tmp_path / "old")
    sb3.PPO.load(tmp_path / "old").save(tmp_path / "again")
    for name in ("old", "again"):
        assert torch.equal(outputs(sb3.PPO.load(tmp_path / name), obs), outputs(old, obs))


@pytest.mark.parametrize("ortho_init", [True, False])
def test_hidden_layers_start_orthogonal_on_request_and_no_row_is_preferred(venv, ortho_init):
    model = model_with(venv, ortho_init=ortho_init)
    for network in (model.policy.action_net, model.policy.value_net):
        for weight in (network.hidden[0].weight, network.context.weight):
            assert torch.allclose(weight.T @ weight, 2 * torch.eye(weight.shape[1]), atol=1e-5) == ortho_init
    assert not outputs(model, venv.reset()).any()


@pytest.mark.parametrize(
    ("net_arch", "expected"),
    [
        (None, [[16], [32]]),
        ([5, 6], [[5, 6], [32]]),
        ({"pi": [5], "vf": [7, 9]}, [[5], [7, 9]]),
        ({"vf": []}, [[16], []]),
    ],
)
def test_net_arch_sets_the_widths(venv, net_arch, expected, tmp_path):
    model_with(venv, net_arch=net_arch).save(tmp_path / "model")
    policy = sb3.PPO.load(tmp_path / "model").policy
    assert [
        [layer.out_features for layer in net.hidden[::2]] for net in (policy.action_net, policy.value_net)
    ] == expected


@pytest.mark.parametrize("net_arch", [16, {"pi": [8], "qf": [8]}, {"pi": 8}, [0], [{"pi": [8]}]])
def test_any_other_net_arch_is_refused(venv, net_arch):
    with pytest.raises(ValueError, match="net_arch"):
        model_with(venv, net_arch=net_arch)


def test_the_divergence_of_picks_is_that_over_all_their_orders():
    """The first pick is all but certain, so nearly all of the divergence lies in the later ones."""
    torch.manual_seed(0)
    old = torch.tensor([6.0, 1.0, 0.0, -0.5, 0.3], dtype=torch.float64)
    new = old + torch.tensor([0.0, 0.03, -0.04, 0.05, -0.02])
    orders = torch.tensor(list(itertools.permutations(range(5), 3)))

    def picks(scores, n):
        return DistinctRows(3).proba_distribution(scores.expand(n, 5))

    ours, theirs = (picks(scores, len(orders)).log_prob(orders) for scores in (new, old))
    exact = (ours.exp() * (ours - theirs)).sum().item()
    assert kl_divergence(picks(new, 4000), picks(old, 4000)).mean().item() == pytest.approx(exact, rel=0.03)


def test_trpo_learns_to_pick_rows():
    trpo = pytest.importorskip("sb3_contrib").TRPO
    venv = make_vec_env("RSMA-Small-v0", 16, 0, action="rows", price=False)
    model = trpo(RowPolicy, venv, n_steps=16, gamma=0, n_critic_updates=2, target_kl=0.1, seed=0)

    def sampled_reward():
        venv.seed(1)
        obs, rewards = venv.reset(), []
        for _ in range(30):
            obs, _, _, infos = venv.step(model.predict(obs)[0])
            rewards += [info["true_reward"] for info in infos]
        return np.mean(rewards), np.std(rewards) / len(rewards) ** 0.5

    before, error = sampled_reward()
    model.learn(2048)
    assert sampled_reward()[0] > before + 5 * error
