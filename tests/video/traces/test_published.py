"""The published data sets, checked against what is known of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rsma_gym.radio.files import read_array
from rsma_gym.tables.paths import trace_files
from rsma_gym.video.sphere import angle_between
from rsma_gym.video.traces import read_head_traces, read_link_traces

HEAD = ["salient360", "vidstr", "avtrack360", "nasrabadi", "sabre360", "e3po"]
LINK = ["pensieve", "mahimahi", "ghent", "sabre", "raca", "iperf3"]
FOLDERS = {f"head/{name}": name for name in HEAD[:-1]} | {f"link/{name}": name for name in LINK[:-1]}
FOLDERS |= {"link/norway": "ghent", "link/lumos5g": "pensieve"}


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_file_reads_in_its_own_format_only(data, refusal, folder):
    own, file = FOLDERS[folder], trace_files(data / folder)[0]
    for read, formats in ((read_head_traces, HEAD), (read_link_traces, LINK)):
        for format in ["csv", *formats]:
            if format == own:
                assert min(len(recording.resample(0.2)) for recording in read(data / folder, format)) >= 100
            else:
                assert file.name in refusal(read, file, format)


def test_salient360_has_57_viewers_of_100_frames(data):
    for file in trace_files(data / "head/salient360"):
        assert [len(viewing.resample(0.2)) for viewing in read_head_traces(file, "salient360")] == [100] * 57


def test_sabre_and_ghent_copies_agree(data):
    for file in trace_files(data / "link/sabre"):
        (sabre,) = read_link_traces(file, "sabre")
        (ghent,) = read_link_traces(data / "link/ghent" / f"{file.stem}.log", "ghent")
        assert_allclose(sabre.duration_s, ghent.duration_s)
        assert_allclose(sabre.mbps, ghent.mbps, atol=1e-3)  # Sabre's copy is in whole kbit/s


def test_mahimahi_means(data):
    means = [trace.resample(0.2).mean() for trace in read_link_traces(data / "link/mahimahi", "mahimahi")]
    assert_allclose(means, [4.56, 0.52], atol=0.005)


def test_every_viewer_of_wu_loads_to_the_end_of_the_video(data):
    for video, length_s in {"conan": 164.2, "football": 164.8, "front": 201.1}.items():
        viewings = read_head_traces(data / "video/wu" / video / "heads", "sabre360")
        assert_allclose([np.ptp(each.time_s) for each in viewings], [length_s] * 16, atol=0.05)
        assert {each.video for each in viewings} == {video} and len({each.viewer for each in viewings}) == 16


@pytest.mark.parametrize(
    ("file", "arguments", "length_s"),
    [
        ("e3po_motion.txt", {"format": "e3po"}, 63),
        ("wu_steps_back.json", {"format": "sabre360"}, 172.6),
        ("jin2022_user1.csv", {"columns": {"time_s": 0, "x": 1, "y": 2}}, 59.8),
        # Its angles are Unity's, and stand under each other's headings.
        (
            "corbillon_user1_euler.txt",
            {"columns": {"time_s": "timestamp", "yaw_rad": "pitch", "pitch_down_rad": "yaw"}},
            34.4,
        ),
    ],
)
def test_other_head_layouts_move_as_heads_do(data, file, arguments, length_s):
    (viewing,) = read_head_traces(data / "other" / file, **arguments)
    poses = viewing.resample(0.2)
    assert np.ptp(viewing.time_s) == pytest.approx(length_s, abs=0.05)
    assert 1 < np.median(np.degrees(angle_between(poses[1:], poses[:-1]))) / 0.2 < 50
    assert abs(np.degrees(np.median(poses[:, 1]))) < 20


def test_oboe_needs_its_units(data, refusal):
    file = data / "other/oboe_trace_0.txt"
    assert "link_columns" in refusal(read_link_traces, file, "pensieve")
    (trace,) = read_link_traces(file, columns={"time_ms": 0, "kbps": 1})
    assert (trace.duration_s[1], trace.mbps[1]) == pytest.approx((0.459, 3.169), abs=1e-3)


def test_channel_files(data):
    traced = read_array(data / "channels/Channels_B_16_U_16_Ch_100.mat")
    assert traced.shape == (16, 16, 100)
    assert 20 * np.log10(np.median(np.abs(traced))) == pytest.approx(-102, abs=1)
    assert_allclose(np.abs(read_array(data / "channels/user_target_4600.mat")), np.full((8, 1), 8**-0.5), strict=True)
    assert read_array(data / "channels/umi_3p5GHz_ula64.npz", "H").shape == (12, 1000, 64)
