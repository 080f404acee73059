import numpy as np

from rsma_gym.core.cache import SizedCache
from rsma_gym.video import viewers
from rsma_gym.video.traces import Viewing, read_head_traces, reading

MB = 2**20


def test_a_cache_drops_the_least_recently_used_to_stay_within_its_bytes():
    cache, built = SizedCache(10 * MB), []
    for key, size in zip("abacabHHa", [4, 4, 4, 4, 4, 4, 11, 11, 4], strict=True):
        assert cache.get(key, lambda: built.append(key) or size * MB, int) == size * MB  # noqa: B023
        assert cache.n_bytes <= 10 * MB
    assert "".join(built) == "abcbHH"


def test_parsed_files_count_by_their_size(write, monkeypatch):
    monkeypatch.setattr(reading, "PARSED_FILES", SizedCache(10_000))
    small, large = (write("time_s,x,y\n" + "".join(f"{t},0,0\n" for t in range(n))) for n in (10, 1000))
    assert read_head_traces(small)[0] is read_head_traces(small)[0]
    assert read_head_traces(large)[0] is not read_head_traces(large)[0]


def test_unlabelled_viewings_of_equal_length_are_never_compared(monkeypatch):
    monkeypatch.setattr(Viewing, "__eq__", None)
    viewings = [Viewing([0, 1], [0, yaw], [0, 0]) for yaw in np.linspace(0, 1, 50)]
    assert len({hash(each) for each in viewings}) == 50
    for each in viewings:
        track = viewers.resampled(each, 0.5)
        assert track is viewers.resampled(each.named(viewer="Ada"), 0.5) and not track.flags.writeable
        np.testing.assert_array_equal(viewers.resampled(each, 0.2), each.resample(0.2))
