import os
import time

import numpy as np
import pytest

from rsma_gym.core.cache import sized_cache
from rsma_gym.ladder import read_manifest
from rsma_gym.radio.files import read_array
from rsma_gym.video import viewers
from rsma_gym.video.traces import Viewing, read_head_traces, read_link_traces

MB = 2**20


def test_a_cache_drops_the_least_recently_used_to_stay_within_its_bytes():
    built, sizes = [], {"a": 4 * MB, "b": 4 * MB, "c": 4 * MB, "H": 11 * MB}
    size_of = sized_cache(10 * MB, int)(lambda key: built.append(key) or sizes[key])
    assert [size_of(key) for key in "abacabHHa"] == [sizes[key] for key in "abacabHHa"]
    assert "".join(built) == "abcbHH"


def test_parsed_files_count_by_their_size(write_trace, monkeypatch):
    small, large = write_trace("time_s,x,y\n0,0,0\n1,0,0\n"), write_trace("time_s,x,y\n0,0,0\n1,0,0\n")
    assert read_head_traces(small)[0] is read_head_traces(small)[0]
    monkeypatch.setattr(Viewing, "n_bytes", 1024 * MB)
    assert read_head_traces(large)[0] is not read_head_traces(large)[0]


@pytest.mark.parametrize(
    ("name", "save", "read"),
    [
        ("a.npy", lambda file, n: np.save(file, [n]), lambda file: read_array(file)[0]),
        (
            "link.csv",
            lambda file, n: file.write_text(f"time_s,mbps\n1,{n}\n2,{n}\n"),
            lambda file: read_link_traces(file)[0].mbps[0],
        ),
        (
            "manifest.json",
            lambda file, n: file.write_text(f'{{"segment_duration_ms": {n}000, "segment_sizes_bits": [[[8, 16]]]}}'),
            lambda file: read_manifest(file, n_rows=1, n_columns=1, tile_order="rows").segment_s,
        ),
    ],
)
def test_a_file_is_read_again_after_a_change_that_keeps_its_size_and_time(tmp_path, name, save, read):
    for number in (1, 2):
        time.sleep(0.02)  # a file system's clock moves in ticks
        save(tmp_path / name, number)
        os.utime(tmp_path / name, (0, 0))
        assert read(tmp_path / name) == number


def test_unlabelled_viewings_of_equal_length_are_never_compared(monkeypatch):
    monkeypatch.setattr(Viewing, "__eq__", None)
    viewings = [Viewing([0, 1], [0, yaw], [0, 0]) for yaw in np.linspace(0, 1, 50)]
    assert len({hash(each) for each in viewings}) == 50
    for each in viewings:
        track = viewers.resampled(each, 0.5)
        assert track is viewers.resampled(each.named(viewer="Ada"), 0.5) and not track.flags.writeable
        np.testing.assert_array_equal(viewers.resampled(each, 0.2), each.resample(0.2))
