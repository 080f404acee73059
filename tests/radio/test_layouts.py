"""Channel files in other people's layouts."""

import gymnasium as gym
import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

import rsma_gym
from rsma_gym.access import describe
from rsma_gym.radio.geometry import steering
from truth import complex_normal

H = complex_normal(np.random.default_rng(0), 20, 4, 8)
AXES = "slot,user,antenna"


def make(channel, axes=AXES, **arguments):
    return gym.make("RSMA-PBR-v0", channel=channel, channel_axes=axes, n_precoders=20, power_budget=28, **arguments)


def played(env):
    """The slots after the sweep's."""
    env.reset(seed=0)
    return rsma_gym.privileged(env).episode_channels(0, 500)


@pytest.fixture
def saved(tmp_path):
    def saved(name, **variables):
        path = tmp_path / name
        if path.suffix == ".npy":
            np.save(path, *variables.values())
        elif path.suffix == ".npz":
            np.savez(path, **variables)
        elif path.stem == "v5":
            scipy.io.savemat(path, variables)
        else:
            with h5py.File(path, "w") as root:
                root.update(variables)
        return path

    return saved


@pytest.mark.parametrize("name", ["a.h5", "a.HDF5", "renamed.mat"])
@pytest.mark.parametrize("stored", [H, np.rec.fromarrays([H.real, H.imag], names="real,imag")], ids=["joined", "pairs"])
def test_hdf5_without_matlabs_header_is_not_transposed(saved, name, stored):
    assert_array_equal(played(make(saved(name, H=stored))), H[1:])


def test_a_variable_in_an_hdf5_group(saved):
    path = saved("a.h5", **{"run/H": H, "run/positions": np.ones((4, 3))})
    assert_array_equal(played(make(path, channel_key="run/H")), H[1:])


@pytest.mark.parametrize("name", ["a.npz", "v5.mat", "a.h5"])
@pytest.mark.parametrize(("real", "imaginary"), [("H_real", "H_imag"), ("ReH", "ImH"), ("Hr", "Hi")])
def test_two_variables_are_joined_and_the_error_suggests_both(saved, name, real, imaginary):
    path = saved(name, **{imaginary: H.imag, real: H.real})
    with pytest.raises(ValueError, match=f"channel_key={real},{imaginary}"):
        make(path)
    with pytest.raises(ValueError, match="real-valued"):
        make(path, channel_key=real)
    assert_array_equal(played(make(path, channel_key=f"{real}, {imaginary}")), H[1:])


@pytest.mark.parametrize("axis", [0, 2, 3])
def test_the_complex_axis_may_stand_anywhere(saved, axis):
    names = AXES.split(",")
    names.insert(axis, "complex")
    assert_array_equal(played(make(saved("a.npy", H=np.stack([H.real, H.imag], axis)), ",".join(names))), H[1:])


def test_a_real_file_is_refused_and_a_real_array_is_not(saved):
    joined = np.concatenate([H.real, H.imag], axis=2)
    with pytest.raises(ValueError, match=r"real-valued.*'complex'.*H_real,H_imag"):
        make(saved("a.npy", H=joined))
    assert_array_equal(played(make(joined)), joined[1:])


def test_further_axes_are_dropped_or_selected(saved):
    by_subcarrier = H.transpose(1, 2, 0)[None, :, None, None, :, :, None] * [1, 2, 3]
    path, axes = saved("a.npy", H=by_subcarrier), "batch,user,receiver,transmitter,antenna,slot,subcarrier"
    with pytest.raises(ValueError, match=r"length 3.*channel_select=\{'subcarrier': 0\}"):
        make(path, axes)
    for names in (axes, "user,antenna,slot,Subcarrier"):
        assert_array_equal(played(make(path, names, channel_select={"subcarrier": 1})), 2 * H[1:])


def test_only_matlab_drops_trailing_axes(saved):
    static = make(saved("v5.mat", H=H[0].T), "antenna,user,slot,subcarrier")
    assert_array_equal(played(static), [H[0]] * 500)
    with pytest.raises(ValueError, match="names 3 axes"):
        make(saved("a.npy", H=H[0].T), "antenna,user,slot")
    one_antenna = saved("v5.mat", H=H[:, :, 0])
    with pytest.raises(ValueError, match="names 3 axes"):
        make(one_antenna)
    assert_array_equal(played(make(one_antenna, n_antennas=1)), H[1:, :, :1])


def test_users_without_a_path_are_never_picked():
    users = np.array([0, 1, 0, 0, 2, 3, 0, 4, 5, 0])[:, None] * np.ones(8)
    picked = [played(make(users, "user,antenna", scenario_seed=seed))[0, :, 0].real for seed in range(8)]
    assert set(np.ravel(picked)) == {1, 2, 3, 4, 5}
    assert rsma_gym.problem(make(users[:5], "user,antenna")).n_users == 2
    with pytest.raises(ValueError, match="has 5 that are not zero"):
        make(users, "user,antenna", n_users=6)


@pytest.mark.parametrize(
    ("axes", "arguments", "message"),
    [
        ("slots,user,antenna", {}, "'slots' has length 20.*rename"),
        ("complex,user,antenna", {}, "'complex' has length 20"),
        ("tone,user,antenna", {"channel_select": {"tone": 20}}, "from 0 to 19"),
        ("tone,user,antenna", {"channel_select": {"tones": 0}}, "did you mean 'tone'"),
        ("tone,user,antenna", {"channel_select": 0}, "give a dict"),
        (AXES, {"channel_select": {"user": 0}}, "not a further axis"),
        (AXES, {"channel_key": "H,H"}, "real arrays of one shape"),
        (AXES, {"channel_slots": (3, 4)}, "1 slots to play"),
        (AXES, {"array_shape": (2, 2)}, "array_shape has 4 but the channel has 8"),
    ],
)
def test_a_wrong_layout_is_named(saved, axes, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(saved("a.npz", H=H), axes, **arguments)


def test_a_file_names_itself_as_a_recording(saved):
    path = saved("drive.npy", H=H)
    env = make(path, blockage=(0.1, 2, 3))
    env.reset(seed=0)
    assert describe(env) == [dict.fromkeys(rsma_gym.family(env).recordings, "drive.npy")] != [{}]
    assert env.unwrapped.simulator.data_files() == [path]
    assert describe(gym.make("RSMA-Small-v0")) == [{}]


def test_sionnas_layout_as_it_is_returned(data):
    path, axes = data / "other/sionna_umi_12sc.npy", "batch,user,user_antenna,transmitter,antenna,slot,subcarrier"
    expected = np.load(path)[0, :, 0, 0, :, :, 5].transpose(2, 0, 1)
    expected /= np.sqrt((abs(expected) ** 2).mean(axis=(0, 2), keepdims=True))
    assert_allclose(played(make(path, axes, channel_select={"subcarrier": 5}, normalize="user")), expected[1:], 1e-5)


# Each antenna's row from the bottom, and its column, on an array of 2 × 4.
PLACES = {
    "rows-up": ([0, 0, 0, 0, 1, 1, 1, 1], [0, 1, 2, 3, 0, 1, 2, 3]),
    "rows-down": ([1, 1, 1, 1, 0, 0, 0, 0], [0, 1, 2, 3, 0, 1, 2, 3]),
    "columns-up": ([0, 1, 0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 2, 2, 3, 3]),
    "columns-down": ([1, 0, 1, 0, 1, 0, 1, 0], [0, 0, 1, 1, 2, 2, 3, 3]),
}


@pytest.mark.parametrize("order", PLACES)
@pytest.mark.parametrize("as_function", [False, True])
def test_a_beam_aimed_at_the_user_has_its_full_gain_in_any_antenna_order(order, as_function):
    (row, column), azimuth, elevation = np.array(PLACES[order]), 0.6, -0.4
    wave = np.exp(1j * np.pi * (row * np.sin(elevation) + column * np.sin(azimuth) * np.cos(elevation)))
    channel = (lambda rng, n_slots: np.tile(wave, (n_slots, 1, 1))) if as_function else np.tile(wave, (3, 1, 1))
    env = make(channel, None, array_shape=(2, 4), antenna_order=order)
    assert_allclose(np.abs(played(env) @ steering(azimuth, elevation, (2, 4)).conj()), 8)


def test_a_codebook_is_renumbered_with_its_channel():
    codebook = complex_normal(np.random.default_rng(1), 5, 8, 5) / 4
    rewards = []
    for arguments in ({}, {"array_shape": (2, 4), "antenna_order": "columns-down"}):
        env = gym.make("RSMA-PBR-v0", channel=H, codebook=codebook, **arguments)
        env.reset(seed=0)
        rewards.append([env.step(np.arange(3) + first)[1] for first in range(3)])
    assert min(rewards[0]) > 0
    assert_allclose(*rewards, rtol=1e-5)


def test_an_antenna_order_that_cannot_apply_is_refused(refusal):
    assert "without array_shape" in refusal(make, H, antenna_order="columns-down")
    assert "of your own" in refusal(make, "rayleigh", None, array_shape=(2, 4), antenna_order="columns-down")
    assert "array_shape has 6" in refusal(make, H, array_shape=(2, 3), antenna_order="columns-down")
    assert "columns-down" in refusal(make, H, array_shape=(2, 4), antenna_order="columns")
