"""Per-lane random streams that kernels can draw from.

The bits come from NumPy's SFC64, called through the C interface that NumPy offers to Numba. A kernel takes
the `handles` array of a `Streams`, which is far cheaper to pass than a `Generator`.
"""

import ctypes
import math
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from rsma_gym.numerics.kernels import fast_kernel, kernel


class Purpose(IntEnum):
    """Keeps streams independent when they are given the same integer seed."""

    CODEBOOK = 0
    USERS = 1
    CHANNEL = 2
    CHANNEL_SAMPLES = 3
    VIEWER = 4
    LINK = 5
    DELIVERY = 6
    PREDICTION = 7
    AGENT = 8
    WRAPPER = 9
    CROSS_CHANNEL = 10
    FEEDBACK = 11
    BLOCKAGE = 12
    ESTIMATE = 13
    VIDEO = 14
    CROWD = 15
    WORLD = 17  # for users' own simulators
    TRAFFIC = 18
    PLACES = 19
    SURFACE = 20
    SOUNDED = 21


def generator(seed: int | None, purpose: Purpose) -> np.random.Generator:
    """An ordinary NumPy generator for one purpose."""
    return np.random.Generator(_bits(seed, purpose))


def _bits(seed: int | None, purpose: Purpose) -> np.random.SFC64:
    return np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(int(purpose),)))


class Streams:
    """One stream per lane, so that a lane's draws do not depend on the batch it runs in."""

    def __init__(self, n_lanes: int, purpose: Purpose) -> None:
        self.__setstate__((purpose, [_bits(None, purpose) for _ in range(n_lanes)], [False] * n_lanes))

    def seed(self, lanes: Iterable[int], seeds: Iterable[int | None]) -> None:
        """Restart each lane's stream from its seed. With a seed of None the stream runs on.

        One that was never seeded takes its entropy here, so that copies of an unseeded env play different episodes.
        """
        for lane, seed in zip(lanes, seeds, strict=True):
            if seed is not None or not self._started[lane]:
                self.generators[lane].bit_generator.state = _bits(seed, self._purpose).state
                self._started[lane] = True

    def __getstate__(self) -> tuple[Purpose, list[np.random.BitGenerator], list[bool]]:
        # The handles are addresses, which mean nothing in a copy.
        return self._purpose, [rng.bit_generator for rng in self.generators], self._started

    def __setstate__(self, state: tuple[Purpose, list[Any], list[bool]]) -> None:
        self._purpose, sources, self._started = state
        self.generators = [np.random.Generator(source) for source in sources]
        interfaces = [source.ctypes for source in sources]
        self.handles = np.array(
            [(ctypes.cast(face.next_uint64, ctypes.c_void_p).value, face.state_address) for face in interfaces],
            dtype=np.uintp,
        )


def _call_address(context: Any, function: Any, state: Any) -> Any:
    """Call the C function at address `function`. A ctypes object in its place could not be cached."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = ir.IntType(8).as_pointer()
        callee = builder.inttoptr(args[0], ir.FunctionType(ir.IntType(64), [pointer]).as_pointer())
        return builder.call(callee, [builder.inttoptr(args[1], pointer)])

    return types.uint64(types.uintp, types.uintp), build


_compiled_call: Any = intrinsic(_call_address)
_NextUint64 = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)


def _interpreted_call(function: np.uintp, state: np.uintp) -> np.uint64:
    """The same call for `NUMBA_DISABLE_JIT=1`, under which kernels run as Python and can be debugged."""
    return np.uint64(_NextUint64(int(function))(int(state)))


_next_uint64: Any = _interpreted_call if config.DISABLE_JIT else _compiled_call  # type: ignore[attr-defined]


@kernel
def uniform(handles: np.ndarray, lane: int) -> float:
    """A draw from [0, 1)."""
    return (_next_uint64(handles[lane, 0], handles[lane, 1]) >> np.uint64(11)) * 2.0**-53


@kernel
def fill_normal(handles: np.ndarray, lane: int, out: np.ndarray) -> None:
    """Fill the flat float32 array `out`, of even length, with standard normal draws."""
    bits = np.empty(out.size // 2, np.uint64)
    fill_bits(handles, lane, bits)
    box_muller(bits.view(np.int32), out[: bits.size], out[bits.size :])


@kernel
def fill_bits(handles: np.ndarray, lane: int, bits: np.ndarray) -> None:
    """Fill the flat uint64 array `bits`. With `box_muller`, it lets a loop over lanes allocate only once."""
    function, state = handles[lane, 0], handles[lane, 1]
    for i in range(bits.size):
        bits[i] = _next_uint64(function, state)


_LOG_SERIES = tuple(np.float32(2 / n) for n in (9, 7, 5, 3, 1))
_SINE_SERIES = tuple(np.float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COSINE_SERIES = tuple(np.float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


@fast_kernel
def _horner(series: tuple[np.float32, ...], x: np.float32) -> np.float32:
    total = np.float32(0)
    for coefficient in series:
        total = total * x + coefficient
    return total


@fast_kernel
def box_muller(words: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    """Turn pairs of random int32 words into pairs of standard normals, reaching 6.66 standard deviations.

    The logarithm, sine and cosine are series, exact to float32, because calls to libm do not vectorise.
    """
    one, two = np.float32(1), np.float32(2)
    for i in range(first.size):
        level = np.float32(np.float32(np.int32(words[2 * i] & 0x7FFFFFFF)) + np.float32(0.5))
        pattern = level.view(np.int32)
        exponent = np.int32(np.int32(pattern - _ROOT_HALF_BITS) >> 23)
        mantissa = np.int32(pattern - (exponent << 23)).view(np.float32)
        ratio = (mantissa - one) / (mantissa + one)
        minus_log = np.float32(np.int32(31 - exponent)) * np.float32(math.log(2))
        minus_log -= ratio * _horner(_LOG_SERIES, ratio * ratio)
        radius = np.sqrt(two * abs(minus_log))

        half_angle = np.float32(words[2 * i + 1]) * np.float32(math.pi / 2**32)
        sine = half_angle * _horner(_SINE_SERIES, half_angle * half_angle)
        cosine = _horner(_COSINE_SERIES, half_angle * half_angle)
        first[i] = radius * (one - two * sine * sine)
        second[i] = radius * two * sine * cosine
