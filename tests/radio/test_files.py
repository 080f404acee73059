import os

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from rsma_gym.radio import files
from rsma_gym.radio.files import read_array


def save_v73(path, **variables):
    """MATLAB's layout: a text block, reversed axes and complex numbers as pairs."""
    with h5py.File(path, "w", userblock_size=512) as root:
        for name, array in variables.items():
            stored = array.T
            if np.iscomplexobj(array):
                stored = np.rec.fromarrays([stored.real, stored.imag], names="real,imag")
            kind = {"float64": "double", "float32": "single"}.get(array.real.dtype.name, array.dtype.name)
            root.create_dataset(name, data=stored).attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "plain.npy": lambda path, H: np.save(path, H),
    "plain.npz": np.savez,
    "packed.npz": np.savez_compressed,
    "v5.mat": lambda path, **variables: scipy.io.savemat(path, variables),
    "packed.mat": lambda path, **variables: scipy.io.savemat(path, variables, do_compression=True),
    "v73.mat": save_v73,
}


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def save(array):
        path = tmp_path / request.param
        WRITERS[request.param](path, H=array)
        return path

    return save


@pytest.mark.parametrize(("seed", "dtype"), list(enumerate(["c16", "c8", "f8", "f4", "i1"])))
def test_arrays_round_trip(save, seed, dtype):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([1, 2, 3, 5])[: rng.integers(2, 5)]
    real, imaginary = rng.uniform(-100, 100, (2, *shape))
    array = (real + 1j * imaginary if dtype[0] == "c" else real).astype(dtype)
    found = read_array(save(array))
    assert_array_equal(found, array.astype(float) if dtype == "i1" else array, strict=True)
    assert not found.flags.writeable


def test_a_file_is_read_again_only_when_it_changes(save):
    path = save(np.ones((2, 2)))
    assert read_array(path) is read_array(str(path))
    os.utime(save(np.zeros((2, 2))), (1e9, 1e9))
    assert not read_array(path).any()


def test_a_file_cut_short_is_refused(save, refusal):
    path = save(np.random.default_rng(0).normal(size=(20, 30)))
    whole = path.read_bytes()
    for size in [0, 5, 100, 140, len(whole) // 2, len(whole) - 20]:
        path.write_bytes(whole[:size])
        assert "cut short" in refusal(read_array, path)


def test_text_under_an_array_suffix_is_refused(save, refusal):
    path = save(np.ones((2, 2)))
    path.write_text("1 2 3\n" * 100)
    assert f"not a readable {path.suffix} file" in refusal(read_array, path)


def test_every_format_has_the_size_limit(save, refusal, monkeypatch):
    monkeypatch.setattr(files, "MAX_ENTRIES", 5)
    assert "shape (2, 3) is past the limit of 5 entries" in refusal(read_array, save(np.ones((2, 3))))


def test_the_size_limit_needs_only_the_header(tmp_path, refusal):
    path = tmp_path / "huge.npy"
    with path.open("wb") as stream:
        header = {"descr": "<c16", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(stream, header)
    assert "limit of 134,217,728 entries" in refusal(read_array, path)


@pytest.mark.parametrize("name", ["plain.npz", "v5.mat", "v73.mat"])
def test_several_variables_need_a_key(tmp_path, refusal, name):
    path = tmp_path / name
    WRITERS[name](path, A=np.ones((2, 3)), B=np.zeros((4, 1)))
    message = refusal(read_array, path, argument="codebook")
    assert all(part in message for part in ["'A' (2, 3)", "'B' (4, 1)", "codebook_key"])
    assert "channel_key='C'" in refusal(read_array, path, "C")
    assert_array_equal(read_array(path, "B"), np.zeros((4, 1)), strict=True)


def test_text_structs_and_empty_arrays_are_not_candidates(tmp_path):
    others = {"note": "abc", "options": {"a": 1}, "empty": np.zeros((0, 0)), "mask": np.array([True])}
    scipy.io.savemat(tmp_path / "v5.mat", {"H": np.eye(2), **others})
    save_v73(tmp_path / "v73.mat", H=np.eye(2), note=np.uint16([[97]]), empty=np.uint64([0, 0]))
    with h5py.File(tmp_path / "v73.mat", "r+") as root:
        root["note"].attrs["MATLAB_class"] = np.bytes_("char")
        root["empty"].attrs["MATLAB_empty"] = 1
        root.create_group("options")
    for name in ["v5.mat", "v73.mat"]:
        assert_array_equal(read_array(tmp_path / name), np.eye(2))


def test_pickled_objects_are_not_loaded(tmp_path, refusal):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    for name in ["plain.npy", "plain.npz"]:
        WRITERS[name](tmp_path / name, H=np.array([Marker()]))
        assert "object; expected a non-empty numeric array" in refusal(read_array, tmp_path / name)
    assert not (tmp_path / "unpickled").exists()


def test_bad_arguments_are_refused(tmp_path, write_trace, refusal):
    np.save(tmp_path / "a.npy", np.eye(2))
    assert "leave channel_key out" in refusal(read_array, tmp_path / "a.npy", "H")
    assert ".npy, .npz, .mat, .h5 or .hdf5" in refusal(read_array, write_trace("1,2"))
    with pytest.raises(FileNotFoundError, match="codebook"):
        read_array(tmp_path / "absent.npy", argument="codebook")


def test_an_empty_dataset_or_a_dangling_link_blocks_nothing(tmp_path):
    with h5py.File(tmp_path / "run.h5", "w") as root:
        root.update(H=[1j, 2], note=h5py.Empty("f"), gone=h5py.SoftLink("/x"), far=h5py.ExternalLink("absent.h5", "/x"))
    assert_array_equal(read_array(tmp_path / "run.h5", "H"), [1j, 2])
    assert_array_equal(read_array(tmp_path / "run.h5"), [1j, 2])


@pytest.mark.parametrize("write", [scipy.io.savemat, lambda path, variables: save_v73(path, **variables)])
def test_the_hint_names_the_complex_variable(tmp_path, refusal, write):
    write(tmp_path / "drop.mat", {"A_position": np.ones((9, 3)), "H": np.full((2, 2), 1j)})
    assert refusal(read_array, tmp_path / "drop.mat").endswith("channel_key=H")
