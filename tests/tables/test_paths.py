import os

import pytest

from rsma_gym.tables import text
from rsma_gym.tables.paths import trace_files
from rsma_gym.video.traces import LinkTrace, read_head_traces, read_link_traces


def constant(mbps):
    return f"time_s,mbps\n0,{mbps}\n1,{mbps}\n"


def test_a_folder_is_its_visible_files_in_name_order(tmp_path):
    for name in ["b", "a/z", "c", ".DS_Store", ".git/HEAD", "Thumbs.db", "~$b", "README.txt", "a/LICENSE", "notes.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert trace_files(tmp_path) == [tmp_path / "a/z", tmp_path / "b", tmp_path / "c"]


def test_a_pattern_stands_for_what_it_matches_unless_it_is_a_name(tmp_path):
    for name in ["b.csv", "a.csv", "c.log", "README", "run[1]", "run1"]:
        (tmp_path / name).touch()
    assert [file.name for file in trace_files(tmp_path / "*.csv")] == ["a.csv", "b.csv"]
    assert trace_files(tmp_path / "*") == trace_files(tmp_path)
    for name in ("run[1]", "README"):
        assert trace_files(tmp_path / name) == [tmp_path / name]
    with pytest.raises(FileNotFoundError, match=r"\*.json"):
        trace_files(tmp_path / "*.json")


def test_a_list_mixes_files_folders_and_traces(write_trace, tmp_path):
    write_trace(constant(1))
    traces = read_link_traces([str(write_trace(constant(2))), LinkTrace([1], [3]), tmp_path])
    assert [trace.mbps[0] for trace in traces] == [2, 3, 1, 2]


def test_a_large_folder_is_parsed_once(tmp_path):
    for index in range(1000):
        (tmp_path / f"{index}.csv").write_text("time_s,yaw_rad,pitch_rad\n0,0,0\n1,0,0\n")
    first, second = read_head_traces(tmp_path), read_head_traces(tmp_path)
    assert sum(a is b for a, b in zip(first, second, strict=True)) == 1000


def test_a_changed_file_is_read_again(write_trace):
    path = write_trace(constant(1))
    read_link_traces(path).clear()
    assert read_link_traces(path)[0].mbps[0] == 1
    path.write_text(constant(2), newline="\n")
    os.utime(path, (1e9, 1e9))
    assert read_link_traces(path)[0].mbps[0] == 2


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_head_traces(tmp_path / "absent")


def test_bad_arguments_are_refused(tmp_path, refusal):
    assert "no visible files" in refusal(read_head_traces, tmp_path)
    assert "path of the traces is empty" in refusal(read_head_traces, "")
    assert "head_traces holds []" in refusal(read_head_traces, [])
    assert "a Viewing" in refusal(read_head_traces, LinkTrace([1], [1]))
    assert "one of csv, pensieve" in refusal(read_link_traces, tmp_path, "lumos")
    assert "applies to head_format=csv" in refusal(read_head_traces, tmp_path, "vidstr", {"time_s": "t"})


def test_oversized_files_are_refused(write_trace, refusal):
    assert "limit of 5,000,000 lines" in refusal(read_link_traces, write_trace("1\n" * 5_000_001), "mahimahi")
    path = write_trace("")
    os.truncate(path, text.MAX_FILE_BYTES + 1)
    assert "limit of 128 MiB" in refusal(read_link_traces, path)


def test_all_bad_files_are_named_at_once(write_trace, tmp_path, refusal):
    good, bad = write_trace(constant(1)), [write_trace(text) for text in ("", *map(constant, "?x-y"))]
    message = refusal(read_link_traces, tmp_path)
    assert message.startswith("5 of 6 files") and "the file is empty" in message and "mbps is '?'" in message
    assert all(str(file) in message for file in bad) and str(good) not in message
