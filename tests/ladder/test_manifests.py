"""Manifests and video folders, written here as their publishers and users save them."""

import json
import re

import numpy as np
import pytest

from rsma_gym.access import describe, privileged
from rsma_gym.ladder import read_manifest
from rsma_gym.ladder.manifests import read_listed

GRID = {"n_rows": 2, "n_columns": 3}
SIZES = 8000.0 * np.arange(1, 25).reshape(2, 2, 3, 2)
HEADER = "segment,row,column,level,bytes"
ROWS = [f"{s},{r},{c},{level},{size / 8:.0f}" for (s, r, c, level), size in np.ndenumerate(SIZES)]


def sabre(sizes, duration_ms=500):
    return json.dumps({"segment_duration_ms": duration_ms, "bitrates_kbps": [1, 2], "segment_sizes_bits": sizes})


def table(rows=ROWS, header=HEADER):
    return "\n".join([header, *rows]) + "\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_video(folder):
    write(folder / "manifest.json", sabre(SIZES.reshape(2, 6, 2).tolist()))
    for name, yaw in (("ada", 10), ("bo", -100)):
        write(folder / "heads" / f"{name}.csv", f"time_s,yaw_deg,pitch_deg\n0,{yaw},0\n1,{yaw + 20},10\n")
    return folder


@pytest.mark.parametrize(("order", "listed"), [("rows", SIZES), ("columns", SIZES.swapaxes(1, 2))])
def test_json_in_either_tile_order(tmp_path, order, listed):
    file = write(tmp_path / "movie.json", sabre(listed.reshape(2, 6, 2).tolist()))
    sizes, segment_s = read_manifest(file, **GRID, tile_order=order)
    np.testing.assert_array_equal(sizes, SIZES)
    assert segment_s == 0.5


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(ROWS[::-1]),
        table([f"{row[:8]}{8 * int(row[8:])}" for row in ROWS], "segment,row,column,level,bits"),
        table([f"{row},x" for row in ROWS], HEADER + ",note"),
        "\ufeffTile sizes\r\n\r\n" + table(header="Segment, Row, Column, Level, Bytes").replace(",", ";"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    np.testing.assert_array_equal(read_manifest(write(tmp_path / "m.csv", text), segment_s=2).sizes_bits, SIZES)


def test_an_edited_manifest_is_read_again(tmp_path):
    file = write(tmp_path / "m.csv", table())
    assert len(read_manifest(file, segment_s=1).sizes_bits) == 2
    assert len(read_manifest(write(file, table(ROWS[:12])), segment_s=1).sizes_bits) == 1


TILES = [[1, 2]] * 6


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.json", sabre([TILES, TILES[:5]]), "segment 1: the manifest is ragged, with 5 tiles"),
        ("m.json", sabre([TILES, [*TILES[:5], [1]]]), "segment 1, tile 5: the manifest is ragged"),
        ("m.json", sabre([[*TILES[:5], [1, -2]]]), "row 1, column 2, level 1: the size is negative"),
        ("m.json", sabre([[*TILES[:5], [1, "2"]]]), "tile 5: .* numbers without quotes"),
        ("m.json", sabre([[*TILES[:5], [1, float("nan")]]]), "nan"),
        ("m.json", sabre([]), "the list is empty"),
        ("m.json", sabre([[]]), "segment 0: the list is empty"),
        ("m.json", "", "the file is empty"),
        ("m.json", "{}", "segment_duration_ms"),
        ("m.json", sabre([TILES], duration_ms=1), "segment_duration_ms=1"),
        ("m.json", sabre([TILES * 2]), "has 12 tiles, but a grid of n_rows=2 and n_columns=3"),
        ("m.csv", table(ROWS[:7] + ROWS[8:]), "segment 0, row 1, column 0, level 1: no row .* ragged"),
        ("m.csv", table(ROWS[:-1]), "segment 1, row 1, column 2, level 1: no row"),
        ("m.csv", table(ROWS[12:]), "segment 0, .* counted from 0"),
        ("m.csv", table([*ROWS, ROWS[3]]), "line 26: segment 0, row 0, column 1, level 1 is listed again"),
        ("m.csv", table(["0,0,0,0,-5", *ROWS[1:]]), "line 2: the size is negative"),
        ("m.csv", table(["0,0.5,0,0,5", *ROWS[1:]]), "line 2: row is 0.5"),
        ("m.csv", table([*ROWS, "99999999999,0,0,0,5"]), "past the limit of 50,000,000"),
        ("m.csv", table([]), "nothing follows the header"),
        ("m.csv", table(header="segment,row,column,level,size"), "'bytes' or 'bits'"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read_manifest(write(tmp_path / name, text), **GRID, tile_order="rows", segment_s=1)


def test_what_a_format_does_not_say_is_not_guessed(tmp_path):
    with pytest.raises(ValueError, match="give tile_order="):
        read_manifest(write(tmp_path / "m.json", sabre([TILES])), **GRID)
    with pytest.raises(ValueError, match="give segment_s"):
        read_manifest(write(tmp_path / "m.csv", table()))


def test_videos_takes_a_folder_a_folder_of_folders_or_a_list(make, tmp_path):
    reef, zoo = write_video(tmp_path / "reef"), write_video(tmp_path / "zoo")
    (zoo / "manifest.json").unlink()
    write(zoo / "manifest.csv", table())
    write(tmp_path / "README.md", "notes")
    write(tmp_path / ".git" / "config", "hidden")
    everything = {"reef/ada", "reef/bo", "zoo/ada", "zoo/bo"}
    for source, names in ((str(reef), {"reef/ada", "reef/bo"}), (tmp_path, everything), ([zoo, reef], everything)):
        envs = make(4, videos=source, **GRID, tile_order="rows", segment_s=0.5)
        obs, _ = envs.reset(seed=0)
        assert {each["viewing"] for each in describe(envs)} == names
        np.testing.assert_allclose(obs["sizes_mbit"], [SIZES[0] / 1e6] * 4, rtol=1e-6)
        yaws = [{"ada": 10, "bo": -100}[each["viewer"]] for each in describe(envs)]
        np.testing.assert_allclose(np.degrees(obs["pose"][:, 0]), yaws, atol=1e-4)
        assert len(envs.simulator.data_files()) == len(names) * 3 // 2


def test_a_folder_that_is_no_video_is_refused(make, tmp_path):
    def refused(source, message):
        with pytest.raises(ValueError, match=message):
            make(videos=source, **GRID, tile_order="rows")

    reef = write_video(tmp_path / "reef")
    refused(reef / "manifest.json", "is a file")
    write(tmp_path / "zoo" / "heads" / "ada.csv", "")
    refused(tmp_path, "zoo has no manifest")
    refused(write(tmp_path / "park" / "manifest.csv", table()).parent, "park has no folder heads/")
    refused(write(reef / "manifest.csv", table()).parent, "has both")


def test_all_faults_of_a_folder_of_videos_are_named_at_once(make, tmp_path):
    for name in ("bay", "cove", "fine", "reef"):
        write_video(tmp_path / name)
    (tmp_path / "bay/manifest.json").unlink()
    write(tmp_path / "cove/manifest.json", "{}")
    for name in ("cove", "reef"):
        write(tmp_path / name / "heads/ada.csv", "")
    with pytest.raises(
        ValueError, match=r"(?s)bay has no manifest.*cove.manifest.*cove.heads.ada.*reef.heads.ada"
    ) as error:
        make(videos=tmp_path, **GRID, tile_order="rows")
    assert str(tmp_path / "fine") not in str(error.value)


def ladder(*sizes):
    return table([f"{segment},0,0,{level},{size}" for segment in range(2) for level, size in enumerate(sizes)])


@pytest.mark.parametrize(
    ("sizes", "levels"),
    [((1000, 3000, 5000, 4900), [0, 1, 2]), ((1000, 3000, 3000, 5000), [0, 1, 3]), ((5000, 3000, 1000), [2, 1, 0])],
)
def test_levels_that_do_not_rise_are_refused_with_the_levels_that_do(tmp_path, sizes, levels):
    file = write(tmp_path / "m.csv", ladder(*sizes))
    with pytest.raises(ValueError, match=re.escape(f"levels={levels}")):
        read_manifest(file, segment_s=1)
    assert read_manifest(file, segment_s=1, levels=levels).sizes_bits[0, 0, 0].tolist() == [8000, 24000, 40000]


def test_levels_let_videos_with_different_ladders_share_an_env(make, tmp_path):
    for name, sizes in (("long", (1000, 2000, 3000, 4000)), ("short", (1000, 3000, 5000))):
        (write_video(tmp_path / name) / "manifest.json").unlink()
        write(tmp_path / name / "manifest.csv", ladder(*sizes))

    def sizes_bytes(levels):
        envs = make(4, videos=tmp_path, n_rows=1, n_columns=1, segment_s=0.5, levels=levels)
        sizes = (envs.reset(seed=0)[0]["sizes_mbit"][:, 0, 0] * 1e6 / 8).round().tolist()
        return dict(zip([each["video"] for each in describe(envs)], sizes, strict=True))

    assert sizes_bytes([0, -1]) == {"long": [1000, 4000], "short": [1000, 5000]}
    assert sizes_bytes({"long": [0, 2, 3]}) == {"long": [1000, 3000, 4000], "short": [1000, 3000, 5000]}
    for levels, message in [
        (None, "pick as many levels of each with levels="),
        ([0, 3], r"short.manifest.csv, levels\[1\]=3"),
        ([0, 2, -1], "names one of the 3 levels twice"),
        (2, "give a list"),
        ({"lung": [0, 1]}, "did you mean 'long'"),
    ]:
        with pytest.raises(ValueError, match=message):
            sizes_bytes(levels)


SCORES = 30 + np.random.default_rng(0).integers(100, size=SIZES.shape) / 4
SCORED_ROWS = [f"{row},{score},0.9" for row, score in zip(ROWS, SCORES.ravel(), strict=True)]


def scored_json(scores):
    return json.dumps(json.loads(sabre(SIZES.swapaxes(1, 2).reshape(2, 6, 2).tolist())) | {"psnr": scores})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("manifest.csv", table(SCORED_ROWS[::-1], HEADER + ",PSNR,ssim")),
        ("manifest.json", scored_json(SCORES.swapaxes(1, 2).reshape(2, 6, 2).tolist())),
    ],
)
def test_a_manifests_scores_reach_the_viewport(make, tmp_path, name, text):
    (write_video(tmp_path) / "manifest.json").unlink()
    write(tmp_path / name, text)
    env = make(videos=tmp_path, **GRID, tile_order="columns", segment_s=0.5, score_name="psnr")
    env.reset(seed=0)
    weights = privileged(env).true_weights()[0]
    assert env.step([1] * 6)[4]["viewport_score"] == pytest.approx((weights * SCORES[0, ..., 1]).sum())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", table(), "expected a header with 'psnr'"),
        ("m.csv", table([*SCORED_ROWS[1:], ROWS[0] + ",inf,1"], HEADER + ",psnr,ssim"), "inf"),
        ("m.json", sabre([TILES]), "psnr"),
        ("m.json", scored_json([TILES]), "psnr: found the shape"),
        ("m.json", scored_json([TILES, [[1, None]] * 6]), "psnr, segment 1, tile 0"),
    ],
)
def test_bad_scores_are_refused_with_their_cause(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read_listed(write(tmp_path / name, text), None, (2, 3), "rows", 1, "psnr")


def test_the_published_manifest_of_sabre360(data):
    file = data / "video/sabre360/movie360.json"
    sizes, _ = read_manifest(file, n_rows=4, n_columns=4, tile_order="columns")
    kbps = json.loads(file.read_text())["bitrates_kbps"]
    np.testing.assert_allclose(sizes.sum(axis=(1, 2)).mean(axis=0) / 1000, kbps, rtol=1e-3)
    # Its sky is plain all the way round, so the sizes differ more by row than by column.
    assert sizes.mean(axis=(0, 2, 3)).std() > sizes.mean(axis=(0, 1, 3)).std()


def test_one_command_compares_agents_on_a_folder(cli, tmp_path):
    write_video(tmp_path / "films" / "reef")
    write(tmp_path / "link.csv", "time_s,mbps\n1,5\n2,8\n")
    settings = "videos=films tile_order=rows n_rows=2 n_columns=3 link_traces=link.csv"
    options = " ".join(f"--env {each}" for each in settings.split())
    status, _, errors = cli(f"compare VR-Ladder-v0 --agent blend --seeds 2 --jobs 1 --out run {options}")
    assert status == 0, errors
    text = (tmp_path / "run" / "results.csv").read_text()
    assert all(name in text for name in ("reef/ada", "reef/bo", "link.csv", "stall_ratio", "regret"))


def test_a_head_file_of_several_videos_is_not_played_as_one(make, tmp_path):
    write_video(tmp_path)
    rows = [f"{video},{time_s},{30 * time_s},0" for video in ("cows", "surf") for time_s in range(3)]
    write(tmp_path / "heads/ann.csv", "\n".join(["video,time_s,yaw_deg,pitch_deg", *rows]))
    with pytest.raises(ValueError, match=r"ann\.csv holds viewings of 'cows' and of 'surf'"):
        make(videos=tmp_path, tile_order="rows", n_rows=2, n_columns=3)
