import hashlib
import logging
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from scenes import box, write_clip

from benchmarks.protocol import write_conditions
from hockeymot import Detections, InputError
from hockeymot.cli.main import main
from hockeymot.clip import BoxTable
from hockeymot.data.download import MHPTD_CHECKSUMS, download_mhptd
from hockeymot.data.identities import count_ids
from hockeymot.data.mhptd import SPLITS, load_mhptd, read_mhptd_clip
from hockeymot.data.mot import load_mot
from hockeymot.data.sequences import ReadOptions, read_sequence, write_sequence
from hockeymot.io.homographies import write_homographies


def counted(rows, ids):
    frames, persons, xs = zip(*rows, strict=True)
    labels = BoxTable(np.array(frames), Detections([box(x, 0) for x in xs], track_ids=persons))
    return count_ids(labels, ids).boxes.track_ids.tolist()


def test_a_return_is_a_new_stay_but_the_same_person():
    rows = [(1, 7, 0), (2, 7, 0), (3, 8, 0), (4, 7, 0)]
    assert counted(rows, "stay") == [1, 1, 3, 2]
    assert counted(rows, "person") == [7, 7, 8, 7]


def test_labels_on_every_fifth_frame_are_one_stay():
    assert counted([(1, 7, 0), (6, 7, 0), (11, 7, 0)], "stay") == [1, 1, 1]


@pytest.mark.parametrize(
    ("ids", "expected"), [("stay", [1, 2, 1, 1, 2]), ("person", [7, 8, 7, 7, 8])]
)
def test_two_players_with_one_id_are_told_apart(ids, expected):
    assert counted([(1, 7, 0), (2, 7, 500), (2, 7, 2), (3, 7, 4), (3, 7, 502)], ids) == expected


def test_vip_htd_is_read_in_the_format_that_suits_the_ids(tmp_path):
    write_clip(tmp_path / "mot-challenge-format/validation/CLIP", players=2)
    write_clip(tmp_path / "personnel-level-format/validation/CLIP", players=3)
    for ids, boxes in (("stay", 40), ("person", 60)):
        (clip,) = load_mot(tmp_path, "val", ids, ReadOptions())
        assert (clip.name, len(clip.labels), clip.fps) == ("CLIP", boxes, 30)


def test_splits_are_found_one_folder_down_as_in_sportsmot(tmp_path):
    write_clip(tmp_path / "dataset/train/v_1")
    assert [clip.name for clip in load_mot(tmp_path, "train", "stay", ReadOptions())] == ["v_1"]
    with pytest.raises(InputError, match="no split 'test'"):
        load_mot(tmp_path, "test", "stay", ReadOptions())


def test_sportsmot_rows_have_spaces_and_ids_from_0(tmp_path):
    folder = write_clip(tmp_path / "dataset/val/v_1")
    (folder / "gt/gt.txt").write_text("1, 0, 85, 42, 76, 153, 1, 1, 1\n")
    (clip,) = load_mot(tmp_path, "val", "person", ReadOptions())
    assert clip.labels.boxes.track_ids.tolist() == [0]
    assert clip.labels.boxes.xyxy.tolist() == [[85, 42, 161, 195]]


def test_a_split_without_any_labelled_box_is_refused(tmp_path):
    (write_clip(tmp_path / "val/clip") / "gt/gt.txt").write_text("")
    with pytest.raises(InputError, match="no labelled boxes"):
        load_mot(tmp_path, "val", "stay", ReadOptions())


def test_mhptd_given_as_mot_names_the_right_option(tmp_path):
    (tmp_path / "CAR_X").mkdir()
    (tmp_path / "CAR_X/gt.txt").write_text("0,4,10,20,40,90,0,3,0.5\n")
    with pytest.raises(InputError, match="data=mhptd"):
        load_mot(tmp_path, "test", "stay", ReadOptions())


def test_each_file_of_a_clip_counts_from_its_own_first_frame(tmp_path):
    folder = write_clip(tmp_path / "clip")
    (folder / "gt/gt.txt").write_text("0,1,10,20,40,90\n1,1,10,20,40,90")
    (folder / "det").mkdir(exist_ok=True)
    (folder / "det/det.txt").write_text("1,-1,10,20,40,90\n2,-1,10,20,40,90")
    clip = read_sequence(folder, ReadOptions())
    assert clip.labels.frames.tolist() == clip.detections.frames.tolist() == [1, 2]


def test_homographies_may_outlast_the_boxes_of_a_clip_of_unknown_length(tmp_path):
    (tmp_path / "det").mkdir()
    (tmp_path / "det/det.txt").write_text("1,-1,10,20,40,90")
    (tmp_path / "homography.csv").write_text("1,1,0,0,0,1,0,0,0,1\n2,2,0,0,0,2,0,0,0,1")
    clip = read_sequence(tmp_path, ReadOptions(fps=30, image_size=(640, 360)))
    assert np.array_equal(clip.homographies, [np.eye(3)])


def test_seqinfo_as_people_type_it(tmp_path):
    folder = write_clip(tmp_path / "clip")
    (folder / "seqinfo.ini").write_bytes(
        b"\xef\xbb\xbf[sequence]\r\n\r\n FRAMERATE = 29,97\r\n"
        b"seqLength: 20 ; frames\r\nimWidth=640\r\nimHeight=360"
    )
    clip = read_sequence(folder, ReadOptions())
    assert (clip.fps, clip.length, clip.image_size) == (29.97, 20, (640, 360))


def test_a_frame_rate_may_be_a_fraction(tmp_path):
    info = write_clip(tmp_path / "clip") / "seqinfo.ini"
    info.write_text(info.read_text().replace("frameRate=30", "frameRate=30000/1001"))
    assert read_sequence(info.parent, ReadOptions()).fps == 30000 / 1001


def test_a_simulated_clip_is_still_known_as_one_when_read_back(tmp_path):
    clip = read_sequence(write_clip(tmp_path / "clip"), ReadOptions())
    write_sequence(tmp_path / "copy", replace(clip, simulated=True))
    assert read_sequence(tmp_path / "copy", ReadOptions()).simulated and not clip.simulated


def test_homographies_the_wrong_way_round_are_refused(tmp_path):
    folder, to_metres = write_clip(tmp_path / "clip"), [[0.04, 0, -25], [0, -0.04, 14], [0, 0, 1]]
    write_homographies(folder / "homography.csv", np.array([to_metres] * 20))
    assert read_sequence(folder, ReadOptions()).homographies[19].tolist() == to_metres
    write_homographies(folder / "homography.csv", np.linalg.inv([to_metres] * 20))
    with pytest.raises(InputError, match="pixels to metres"):
        read_sequence(folder, ReadOptions())


def test_mhptd_says_what_it_leaves_out_after_the_labels(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("hockeymot"), "handlers", [caplog.handler])
    (tmp_path / "CAR_X").mkdir()
    (tmp_path / "CAR_X/gt.txt").write_text(
        "".join(f"{f},4,{9 * f},20,40,90,1,3\n" for f in range(20))
    )
    (tmp_path / "CAR_X.txt").write_text(
        "".join(f"{f + 1},-1,{9 * f},20,40,90\n" for f in range(23))
    )
    clip = read_mhptd_clip(tmp_path / "CAR_X/gt.txt", "stay", ReadOptions(detections=tmp_path))
    assert np.array_equal(clip.detections.boxes.xyxy, clip.labels.boxes.xyxy)
    assert "3 rows after frame 20" in caplog.text


def test_unpadded_pictures_from_0_come_in_order_and_give_the_size(tmp_path):
    (tmp_path / "img1").mkdir()
    for number in range(11):
        cv2.imwrite(str(tmp_path / f"img1/frame{number}.png"), np.full((6, 8, 3), number, np.uint8))
    clip = read_sequence(tmp_path, ReadOptions(fps=25))
    assert (clip.length, clip.image_size) == (11, (8, 6))
    assert [picture.max() for picture in clip.pictures.read([1, 3, 11])] == [0, 2, 10]
    with pytest.raises(InputError, match="no picture for frame 12"):
        clip.pictures.read([12])


def test_mhptd_rows_count_from_0_and_none_is_dropped(tmp_path):
    path = tmp_path / "CAR_X/gt.txt"
    path.parent.mkdir()
    path.write_text("2,4,12,20,40,90,0,3,1.0\n1,4,10,20,40,90,1,3,0.5\n")
    clip = read_mhptd_clip(path, "stay", ReadOptions())
    assert (clip.fps, clip.labels.frames.tolist()) == (60, [2, 3])
    assert clip.labels.boxes.xyxy[0].tolist() == [10, 20, 50, 110]
    assert clip.labels.boxes.roles.tolist() == [1, 1]


def test_the_test_split_has_its_published_size(real_data):
    clips = load_mhptd(real_data / "data/mhptd", "test", "stay", ReadOptions())
    assert (sum(c.length for c in clips), sum(len(c.labels) for c in clips)) == (25_513, 201_298)


def test_the_benchmark_is_rebuilt_byte_for_byte(real_data, tmp_path):
    reference = [
        sys.executable,
        real_data / "bench/protocol.py",
        tmp_path / "theirs",
        "--splits",
        "val",
    ]
    subprocess.run(reference, check=True)
    for clip in load_mhptd(real_data / "data/mhptd", "val", "stay", ReadOptions()):
        write_conditions(clip, tmp_path / "ours", "val", seed=0)
    ours, theirs = (
        {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}
        for root in (tmp_path / "ours", tmp_path / "theirs")
    )
    assert len(ours) == 45 and ours == theirs


@pytest.fixture
def server(tmp_path):
    """A local stand-in for the dataset's repository: its address, and how to put a clip on it."""

    def publish(folder, clip, content):
        path = tmp_path / "site/MOT_Challenge_Sytle_Label" / folder / clip / "gt.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", publish
        running.shutdown()


def test_download_checks_each_file_and_goes_on_where_it_stopped(server, tmp_path):
    url, publish = server
    checksums = {clip: hashlib.sha256(clip.encode()).hexdigest()[:32] for clip in "ab"}
    publish("train", "a", b"a")
    with pytest.raises(InputError, match="no labels for b"):
        download_mhptd(url, tmp_path / "out", checksums)
    publish("train", "a", b"not asked for again")
    publish("test", "b", b"damaged")
    with pytest.raises(InputError, match="not the published ones"):
        download_mhptd(url, tmp_path / "out", checksums)
    publish("test", "b", b"b")
    download_mhptd(url, tmp_path / "out", checksums)
    assert [p.read_text() for p in sorted((tmp_path / "out").glob("*/gt.txt"))] == ["a", "b"]


def test_the_download_command_fetches_the_real_labels(server, real_data, tmp_path):
    url, publish = server
    for number, path in enumerate((real_data / "data/mhptd").glob("*/gt.txt")):
        publish(("train", "test")[number % 2], path.parent.name, path.read_bytes())
    assert main(["download", f"url={url}", f"out={tmp_path / 'out'}"]) == 0
    assert len(load_mhptd(tmp_path / "out", "val", "stay", ReadOptions())) == 3


def test_every_clip_is_in_one_split():
    assert sorted(name for names in SPLITS.values() for name in names) == sorted(MHPTD_CHECKSUMS)
