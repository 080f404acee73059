"""Numeric arrays from NumPy, MATLAB and HDF5 files."""

import math
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.core.cache import by_file_version, sized_cache

# Counted in entries because a MAT v5 header does not say whether they are complex.
MAX_ENTRIES = 2**27
_MOST_ENTRIES_FOR_A_HINT = 2**20

_PART_NAMES = (("real", "imag"), ("re", "im"))  # of HDF5's pairs; h5py itself joins ("r", "i")
_MATLAB_HEADER = b"MATLAB"
_MATLAB_NUMBERS = {"double", "single"} | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


class _Variable(NamedTuple):
    """What a file's header says about one variable."""

    shape: tuple[int, ...]
    kind: str
    numeric: bool


class _Format(NamedTuple):
    variables: Callable[[Path], dict[str, _Variable]]
    load: Callable[[Path, str], np.ndarray]
    writer: str


def read_array(path: str | os.PathLike[str], key: str | None = None, *, argument: str = "channel") -> np.ndarray:
    """Read one numeric array from a `.npy`, `.npz`, `.mat` (v5 or v7.3), `.h5` or `.hdf5` file.

    The array has the shape its author saw, in NumPy or in MATLAB. Integers become float64. It is read-only
    because later calls share it until the file changes.

    Args:
        path: The file.
        key: The variable's name, needed when the file holds several numeric ones. Two names with a comma
            between them are the real and the imaginary part.
        argument: The environment argument being read, "channel" or "codebook", for messages.
    """
    file = Path(path).expanduser().resolve()
    if not file.exists():
        raise FileNotFoundError(f"{file}: no such file; check the path given as {argument}")
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS or not file.is_file():
        raise InputError(f"{file}: {argument} must be a .npy, .npz, .mat, .h5 or .hdf5 file; save it with numpy.save")
    if key is not None and not isinstance(key, str):
        raise InputError(f"{file}: {argument}_key is {key!r}; expected a variable's name as a string")
    return _read(file, suffix, key, argument)


# Every env of an experiment reads the same files. This has room for the largest array, and a codebook beside it.
@sized_cache(3 * 2**30, lambda array: array.nbytes, by_file_version)
def _read(file: Path, suffix: str, key: str | None, argument: str) -> np.ndarray:
    with _reporting_damage(file, suffix):
        variables = _FORMATS[suffix].variables(file)
    wanted = [key] if key is None or key in variables else [name.strip() for name in key.split(",", 1)]
    names = [_choose(file, suffix, variables, each, argument) for each in wanted]
    array, *others = (_load(file, suffix, name, variables[name].shape) for name in names)
    for imaginary in others:
        if array.shape != imaginary.shape or "c" in (array.dtype.kind, imaginary.dtype.kind):
            raise InputError(
                f"{file}: {argument}_key={key!r} names {array.dtype} {array.shape} and {imaginary.dtype} "
                f"{imaginary.shape}; the real and the imaginary part must be real arrays of one shape"
            )
        array = array + 1j * imaginary
    array.flags.writeable = False
    return array


def _load(file: Path, suffix: str, name: str, shape: tuple[int, ...]) -> np.ndarray:
    if math.prod(shape) > MAX_ENTRIES:
        raise InputError(
            f"{file}: an array of shape {shape} is past the limit of {MAX_ENTRIES:,} entries "
            "(2 GiB of complex numbers); save only the part you need"
        )
    with _reporting_damage(file, suffix):
        array = _FORMATS[suffix].load(file, name)
    # MAT v5 stores whole doubles as small integers, whose squares would overflow.
    return array.astype(np.float64 if array.dtype.kind in "iu" else array.dtype.newbyteorder("="), copy=False)


@contextmanager
def _reporting_damage(file: Path, suffix: str) -> Iterator[None]:
    try:
        yield
    # On damaged input the libraries raise a dozen unrelated types, from zlib.error to IndexError.
    except Exception as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(
            f"{file}: not a readable {suffix} file ({cause}); it may be cut short, damaged or of another "
            f"type, so copy it again or write it with {_FORMATS[suffix].writer}"
        ) from error


def _choose(file: Path, suffix: str, variables: dict[str, _Variable], key: str | None, argument: str) -> str:
    usable = [name for name, found in variables.items() if found.numeric and 0 not in found.shape]
    if key in usable or (key is None and len(usable) == 1):
        return usable[0] if key is None else key
    listing = ", ".join(
        f"{repr(name) if name else 'an unnamed array'} {found.shape} {found.kind}" for name, found in variables.items()
    )
    if not usable:
        problem = f"expected a non-empty numeric array; save the {argument} as one, outside any struct or cell"
    elif usable == [""]:
        problem = f"a .npy file has no variable {key!r}; leave {argument}_key out"
    elif key is None:
        # Only its entries tell whether a MAT v5 variable is complex.
        small = (name for name in usable if math.prod(variables[name].shape) <= _MOST_ENTRIES_FOR_A_HINT)
        real = [name for name in small if _load(file, suffix, name, variables[name].shape).dtype.kind != "c"]
        likely = _likely_key(sorted(usable, key=lambda name: name in real))
        problem = f"choose one with {argument}_key, such as {argument}_key={likely}"
    else:
        problem = f"{argument}_key={key!r} is not a numeric array among them; use {' or '.join(usable)}"
    raise InputError(f"{file}: holds {listing or 'no variables'}; {problem}")


def _likely_key(names: list[str]) -> str:
    """A real part together with its imaginary part, since either alone is half the data; else the first name."""
    by_spelling = {name.lower(): name for name in names}
    for spelling, name in by_spelling.items():
        for real, imaginary in ("real", "imag"), ("re", "im"), ("r$", "i"):
            partner = re.sub(real, imaginary, spelling)
            if partner != spelling and partner in by_spelling:
                return f"{name},{by_spelling[partner]}"
    return names[0]


def _numpy_header(stream: IO[bytes]) -> _Variable:
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    return _Variable(shape, dtype.name, dtype.kind in "iufc")


def _npy_variables(file: Path) -> dict[str, _Variable]:
    with file.open("rb") as stream:
        return {"": _numpy_header(stream)}


def _npz_variables(file: Path) -> dict[str, _Variable]:
    variables = {}
    with zipfile.ZipFile(file) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as stream:
                    variables[member.removesuffix(".npy")] = _numpy_header(stream)
    return variables


def _npz_load(file: Path, name: str) -> np.ndarray:
    with np.load(file, allow_pickle=False) as archive:
        return archive[name]


def _matrix_variables(file: Path) -> dict[str, _Variable]:
    """MATLAB and HDF5 files go together: MATLAB's v7.3 is HDF5, and people name either as the other."""
    # Imported here so that environments on synthetic channels do not wait for them.
    import h5py
    import scipy.io

    if not h5py.is_hdf5(file):
        listed = scipy.io.whosmat(file, appendmat=False)
        return {
            name: _Variable(tuple(map(int, shape)), kind, kind in _MATLAB_NUMBERS)
            for name, shape, kind in listed
            if not name.startswith("__")
        }
    variables = {}
    from_matlab = _has_matlab_header(file)
    with h5py.File(file, "r") as root:
        # MATLAB's names with # are its storage for the contents of cells and objects.
        names = [name for name in root if not name.startswith("#")]
        if not from_matlab:
            root.visit(names.append)
        for name in names:
            node = root.get(name)
            if node is None:  # a link to nothing
                continue
            kind = np.asarray(node.attrs.get("MATLAB_class", "")).astype(str).item()
            if not isinstance(node, h5py.Dataset):
                group = "sparse" if "MATLAB_sparse" in node.attrs else kind or "group"
                variables[name] = _Variable((), group, False)
            elif node.shape is None or node.attrs.get("MATLAB_empty"):  # MATLAB stores the shape as its data
                variables[name] = _Variable((0,), kind, False)
            else:
                numbers = node.dtype.kind in "iufc" or node.dtype.names in _PART_NAMES
                numeric = numbers and (not kind or kind in _MATLAB_NUMBERS)
                shape = node.shape[::-1] if from_matlab else node.shape
                variables[name] = _Variable(shape, kind or node.dtype.name, numeric)
    return variables


def _matrix_load(file: Path, name: str) -> np.ndarray:
    import h5py
    import scipy.io

    if not h5py.is_hdf5(file):
        return scipy.io.loadmat(file, appendmat=False, variable_names=[name])[name]
    with h5py.File(file, "r") as root:
        array = np.asarray(root[name])
    if array.dtype.names:
        real, imaginary = (array[part] for part in array.dtype.names)
        array = np.empty(array.shape, np.result_type(real, np.complex64))
        array.real, array.imag = real, imaginary
    return array.T if _has_matlab_header(file) else array


def _has_matlab_header(file: Path) -> bool:
    """MATLAB stores the axes in reverse order."""
    with file.open("rb") as stream:
        return stream.read(len(_MATLAB_HEADER)) == _MATLAB_HEADER


_FORMATS = {
    ".npy": _Format(_npy_variables, lambda file, name: np.load(file, allow_pickle=False), "numpy.save"),
    ".npz": _Format(_npz_variables, _npz_load, "numpy.savez"),
    ".mat": _Format(_matrix_variables, _matrix_load, "save -v7 or -v7.3"),
    ".h5": _Format(_matrix_variables, _matrix_load, "h5py"),
    ".hdf5": _Format(_matrix_variables, _matrix_load, "h5py"),
}
SUFFIXES = tuple(_FORMATS)
