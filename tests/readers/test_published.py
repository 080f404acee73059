"""The published data sets, checked against what is known of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rsma_gym.radio.files import read_array
from rsma_gym.video.traces import read_head_traces, read_link_traces, trace_files

HEAD = ["salient360", "vidstr", "avtrack360", "nasrabadi", "sabre360"]
LINK = ["pensieve", "mahimahi", "ghent", "sabre", "raca"]
FOLDERS = {f"head/{name}": name for name in HEAD} | {f"link/{name}": name for name in LINK}
FOLDERS |= {"link/norway": "ghent", "link/lumos5g": "pensieve"}


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_file_reads_in_its_own_format_only(data, refusal, folder):
    for file in trace_files(data / folder):
        for read, formats in ((read_head_traces, HEAD), (read_link_traces, LINK)):
            for format in ["csv", *formats]:
                if format == FOLDERS[folder]:
                    assert min(len(recording.resample(0.2)) for recording in read(file, format)) >= 100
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


def test_channel_files(data):
    traced = read_array(data / "channels/Channels_B_16_U_16_Ch_100.mat")
    assert traced.shape == (16, 16, 100)
    assert 20 * np.log10(np.median(np.abs(traced))) == pytest.approx(-102, abs=1)
    assert_allclose(np.abs(read_array(data / "channels/user_target_4600.mat")), np.full((8, 1), 8**-0.5), strict=True)
    assert read_array(data / "channels/umi_3p5GHz_ula64.npz", "H").shape == (12, 1000, 64)
