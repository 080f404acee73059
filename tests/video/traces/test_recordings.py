import copy
import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rsma_gym.video.traces import LinkTrace, Viewing


def viewing(time_s, yaw_deg, pitch_deg=None):
    return Viewing(time_s, np.radians(yaw_deg), np.radians(pitch_deg or [0] * len(time_s)))


def arc(first, second):
    """Great-circle angle by the haversine formula."""
    (yaw1, pitch1), (yaw2, pitch2) = first, second
    half = np.sin((pitch2 - pitch1) / 2) ** 2 + np.cos(pitch1) * np.cos(pitch2) * np.sin((yaw2 - yaw1) / 2) ** 2
    return 2 * np.arcsin(np.sqrt(half))


def test_crossing_the_seam_is_no_jump():
    frames = viewing([5, 6], [170, -160]).resample(0.25)
    assert_allclose(np.degrees(frames[:, 0]), [170, 177.5, -175, -167.5, -160])


def test_the_short_way_may_cross_the_pole():
    frames = viewing([0, 1], [-90, 90], [80, 80]).resample(0.25)
    assert_allclose(np.degrees(frames[:, 1]), [80, 85, 90, 85, 80])


@pytest.mark.parametrize("seed", range(10))
def test_frames_lie_on_the_great_circle_at_constant_speed(seed):
    ends = np.random.default_rng(seed).uniform(-1, 1, (2, 2)) * [np.pi, np.pi / 2]
    frames = Viewing([0, 1], *ends.T).resample(0.1)
    fraction = np.linspace(0, 1, 11)
    assert_allclose(arc(ends[0], frames.T), fraction * arc(*ends), atol=1e-9)
    assert_allclose(arc(ends[1], frames.T), (1 - fraction) * arc(*ends), atol=1e-9)


def test_opposite_poses_are_joined_by_a_half_turn():
    frames = viewing([0, 1], [0, 180]).resample(0.5)
    assert_allclose(arc(frames[0], frames.T), [0, np.pi / 2, np.pi], atol=1e-7)


@pytest.mark.parametrize("origin_s", [0, -3, 1.7e9])
@pytest.mark.parametrize("n", [1, 2, 4, 100])
def test_a_sample_per_slot_gives_a_frame_per_sample(origin_s, n):
    assert viewing(origin_s + 0.2 * np.arange(n), [0] * n).resample(0.2).shape == (n, 2)


def test_repeats_are_averaged_on_the_sphere_and_a_stray_is_left_out():
    merged = viewing([0, 1, 1, 2, 0.5, *range(3, 9)], [0, 172, -176, 10, 20, *[0] * 6])
    assert merged.time_s.tolist() == list(range(9))
    assert_allclose(np.degrees(merged.yaw[:4]), [0, 178, 10, 0])


def test_yaw_wraps_to_a_half_open_range():
    yaw = Viewing([0, 1, 2, 3], [np.pi, -np.pi, 7, np.nextafter(-np.pi, -4)], [0] * 4).yaw
    assert_allclose(yaw[:3], [-np.pi, -np.pi, 7 - 2 * np.pi])
    assert -np.pi <= yaw[3] < np.pi


def test_a_rounded_pole_is_the_pole():
    assert Viewing([0], [0], [1.571]).pitch[0] == np.pi / 2


@pytest.mark.parametrize("seed", range(10))
def test_slot_throughput_is_the_mean_over_its_milliseconds(seed):
    rng = np.random.default_rng(seed)
    duration_ms, mbps = rng.integers(1, 900, 30), rng.uniform(0, 500, 30) * rng.integers(0, 2, 30)
    each_ms = np.repeat(mbps, duration_ms)
    expected = each_ms[: len(each_ms) // 200 * 200].reshape(-1, 200).mean(axis=1)
    assert_allclose(LinkTrace(duration_ms / 1000, mbps).resample(0.2), expected, atol=1e-8)


def test_a_trace_shorter_than_a_slot_gives_its_mean():
    assert_allclose(LinkTrace([0.01, 0.03], [8, 4]).resample(0.2), [5])


@pytest.mark.parametrize(
    ("kind", "arrays", "cause"),
    [
        (Viewing, ([0, 1], [0], [0, 0]), "yaw has 1"),
        (Viewing, ([], [], []), "shape (0,)"),
        (Viewing, ([[0, 1]], [[0, 0]], [[0, 0]]), "shape (1, 2)"),
        (Viewing, ([0, 1], [0, np.nan], [0, 0]), "sample 1: yaw is nan"),
        (Viewing, ([0, 1], [0, 1j], [0, 0]), "real numbers"),
        (Viewing, ([0, 1], [0, 0], [0, 45]), "sample 1: pitch"),
        (Viewing, ([0, 1, 2, 3, 1], [0] * 5, [0] * 5), "sample 4: time goes back"),
        (Viewing, ([0, 0.02, 0], [0] * 3, [0] * 3), "sample 2: time goes back"),
        (Viewing, ([0, 0], [0, np.pi], [0, 0]), "expected one head"),
        (Viewing, ([0, 1e12], [0, 0], [0, 0]), "86,400 s"),
        (LinkTrace, ([1, 0], [1, 1]), "sample 1: the interval lasts 0 s"),
        (LinkTrace, ([1], [-1]), "throughput is -1"),
        (LinkTrace, ([1], [5e7]), "check its unit"),
        (LinkTrace, ([1e12], [1]), "86,400 s"),
    ],
)
def test_bad_arrays_are_refused(refusal, kind, arrays, cause):
    assert cause in refusal(kind, *arrays)


@pytest.fixture(params=[Viewing([0, 1], [3, -3], [0.1, 0.2], "a", "b"), LinkTrace([1, 2], [3, 4], "a")])
def recording(request):
    return request.param


@pytest.mark.parametrize(("slot_s", "cause"), [(0, "positive"), (np.nan, "positive"), (1e-9, "5,000,000")])
def test_bad_slots_are_refused(refusal, recording, slot_s, cause):
    assert cause in refusal(recording.resample, slot_s)


def test_copies_are_equal_and_as_immutable(recording):
    assert copy.deepcopy(recording) is recording
    restored = pickle.loads(pickle.dumps(recording))
    assert len({restored, recording}) == 1
    assert dataclasses.replace(recording, file="other") != recording
    arrays = [value for value in vars(restored).values() if isinstance(value, np.ndarray)]
    assert {(array.dtype.name, array.flags.writeable) for array in arrays} == {("float64", False)}
    with pytest.raises(dataclasses.FrozenInstanceError):
        restored.file = "other"


def test_the_callers_array_stays_its_own():
    values = np.ones(2)
    trace = LinkTrace(values, values)
    values[0] = 9
    assert trace.mbps.tolist() == [1, 1]
