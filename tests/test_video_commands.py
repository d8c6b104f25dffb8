"""`track`, `detect` and `register` from pixels, with the shipped networks."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from hockeymot.boxes import from_xywh, iou
from hockeymot.cli.main import main
from hockeymot.clip import BoxTable
from hockeymot.data.identities import count_ids
from hockeymot.data.sequences import write_sequence
from hockeymot.detection.detector import HockeyDetector
from hockeymot.evaluation.metrics import evaluate
from hockeymot.io.homographies import read_homographies, write_homographies
from hockeymot.io.mot import MotReader, write_mot
from hockeymot.io.video import write_video
from hockeymot.rink.homography import project, rink_positions
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.survey.record import Record

GAME = simulate_clip(200_003, duration_s=12, image_size=(960, 540))
BAR = 40
SIZE = (960, 540 + 2 * BAR)
# The video: two stretches of the game, letterboxed, with a crowd shot between them.
SHOWN = np.r_[1:46, [0] * 15, 301:346]
QUIET = ["render=false", "out=out"]


def crowd(seed=0):
    specks = np.random.default_rng(seed).integers(0, 130, (54, 96, 3), np.uint8)
    return cv2.resize(specks, GAME.image_size)


def truth():
    frames = np.zeros(GAME.length + 1, int)
    frames[SHOWN] = np.arange(1, len(SHOWN) + 1)
    labels = GAME.labels.replace(rink_xy=rink_positions(GAME.labels, GAME.homographies))
    labels = labels[frames[labels.frames] > 0]
    boxes = labels.boxes.replace(xyxy=labels.boxes.xyxy + np.array([0, BAR, 0, BAR]))
    return count_ids(BoxTable(frames[labels.frames], boxes), "stay")


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def matched(table):
    """Each row of a track table that lies on a label, with that label."""
    labels = truth()
    for row in table:
        own = labels.boxes[labels.frames == int(row["frame"])]
        overlap = iou(from_xywh(np.array([[float(row[name]) for name in "xywh"]])), own.xyxy)[0]
        if overlap.max(initial=0) > 0.6:
            yield row, own[overlap.argmax(keepdims=True)]


def idf1(path):
    clip = replace(GAME, labels=truth(), length=len(SHOWN))
    return evaluate({clip: MotReader(SIZE).results(Path(path))}, "trackeval").overall["IDF1"]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "game.mp4"
    play = GAME.pictures.read(SHOWN[SHOWN > 0])
    pictures = (next(play) if frame else crowd() for frame in SHOWN)
    write_video(path, (np.pad(picture, ((BAR, BAR), (0, 0), (0, 0))) for picture in pictures), 30)
    return path


@pytest.fixture(scope="module")
def tracked(video):
    out = video.parent / "tracked"
    assert main(["track", str(video), f"out={out}"]) == 0
    return out


def test_a_video_alone_gives_tracks_for_every_frame_of_play(tracked):
    table = rows(tracked / "game.csv")
    assert {int(row["frame"]) for row in table} == set(np.flatnonzero(SHOWN) + 1)
    assert all(abs(float(r["time_s"]) - (int(r["frame"]) - 1) / 30) < 1e-3 for r in table)
    assert {row["filled"] for row in table if row["frame"] == "2"} == {"1"}
    assert "0" in {row["filled"] for row in table if row["frame"] == "4"}
    assert idf1(tracked / "game.txt") > 80
    with av.open(tracked / "game.mp4") as written:
        assert written.streams.video[0].frames == len(SHOWN)
    assert cv2.imread(str(tracked / "game.heat.png")) is not None


def test_no_id_crosses_a_cut_and_teams_hold_across_it(tracked):
    table = rows(tracked / "game.csv")
    shots = {(row["track_id"], row["shot"]) for row in table}
    assert {shot for _, shot in shots} == {"1", "3"} and len(shots) == len(dict(shots))
    same = [row["team"] == str(own.teams[0]) for row, own in matched(table) if own.teams[0] >= 0]
    assert max(np.mean(same), 1 - np.mean(same)) > 0.9


def test_players_are_placed_on_the_rink(tracked):
    pairs = list(matched(rows(tracked / "game.csv")))
    errors_m = [
        np.linalg.norm([float(row["rink_x_m"]), float(row["rink_y_m"])] - own.rink_xy[0])
        for row, own in pairs
        if row["rink_x_m"]
    ]
    assert len(errors_m) > 0.9 * len(pairs) and np.median(errors_m) < 0.6


def test_corrections_rebuild_the_outputs_without_detecting_again(video, tracked, monkeypatch):
    monkeypatch.delattr(HockeyDetector, "detect")
    Path("fixes.csv").write_text("drop shot,3\nname,1,Émile\n")
    assert main(["track", str(video), *QUIET]) == 0
    assert Path("out/game.csv").read_text() == (tracked / "game.csv").read_text()
    assert main(["track", str(video), *QUIET, "corrections=fixes.csv"]) == 0
    assert rows("out/game.csv") == [r for r in rows(tracked / "game.csv") if r["shot"] == "1"]
    assert "Émile" in Path("out/game.summary.csv").read_text(encoding="utf-8")


def test_a_part_keeps_the_frame_numbers_of_the_whole(video, tracked):
    assert main(["track", str(video), *QUIET, "start=0:02.5", "end=3"]) == 0
    table = rows("out/game.csv")
    assert {int(row["frame"]) for row in table} == set(range(76, 91))
    part, whole = (MotReader(SIZE).results(out / "game.txt") for out in (Path("out"), tracked))
    overlaps = iou(part.boxes.xyxy, whole.boxes.xyxy) * (part.frames[:, None] == whole.frames)
    assert np.median(overlaps.max(axis=1)) > 0.93


def test_a_stopped_run_goes_on_after_its_last_whole_shot(video, tracked, monkeypatch):
    arguments, add_shot, detect = (
        ["track", str(video), *QUIET, "end=99"],
        Record.add_shot,
        HockeyDetector.detect,
    )

    def stop_at_the_crowd(record, shot, *rest):
        if shot.number == 2:
            raise KeyboardInterrupt
        add_shot(record, shot, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Record, "add_shot", stop_at_the_crowd)
        assert main(arguments) == 130
    calls = []
    monkeypatch.setattr(HockeyDetector, "detect", lambda *given: calls.append(1) or detect(*given))
    assert main(arguments) == 0
    assert len(calls) == 16  # the last shot's samples
    ids = [
        [(r["frame"], r["shot"], r["track_id"]) for r in rows(out / "game.csv")]
        for out in (Path("out"), tracked)
    ]
    assert ids[0] == ids[1]


def test_a_damaged_video_keeps_its_tracks_and_says_where_it_stopped(video, capsys):
    Path("cut.mp4").write_bytes(video.read_bytes()[: video.stat().st_size // 3])
    assert main(["track", "cut.mp4", *QUIET]) == 2
    last = rows("out/cut.csv")[-1]["frame"]
    assert 5 < int(last) < 46 and f"frame {last}" in capsys.readouterr().err


def test_a_video_without_hockey_is_named_and_does_not_stop_the_others(video, tracked, capsys):
    Path("in").mkdir()
    write_video(Path("in/crowd.mp4"), [crowd()] * 10, 30)
    shutil.copy2(video, "in")
    assert main(["track", "in", *QUIET]) == 2
    assert "crowd: found no hockey" in capsys.readouterr().err
    assert Path("out/game.txt").exists() and not Path("out/crowd.txt").exists()


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        (["start=1:xx"], "give seconds"),
        (["start=3", "end=2"], "must be after"),
        (["start=10:00"], "3.5 s long"),
        (["rink=khl"], "rink"),
        (["detections=labels"], "detector=FILE"),
        (["detector=hockey", "data.detections=."], "not both"),
        (["detector=missing.txt"], "missing.txt"),
        (["corrections=missing.csv"], "missing.csv"),
        (["data.homographies=."], "game.homography.csv"),
    ],
)
def test_bad_settings_are_named(video, overrides, said, capsys):
    assert main(["track", str(video), *QUIET, *overrides]) == 2
    assert said in capsys.readouterr().err


def test_the_video_is_never_written_over(video, capsys):
    assert main(["track", str(video), f"out={video.parent}", "overwrite=true"]) == 2
    assert "is an input" in capsys.readouterr().err


def test_overwriting_never_removes_the_input_as_a_stale_video(tracked):
    shutil.copytree(tracked, "out")
    assert main(["track", "out/game.mp4", *QUIET, "end=0.2", "overwrite=true"]) == 0
    assert Path("out/game.mp4").exists()


def test_a_file_of_boxes_takes_the_detectors_place(video):
    labels = truth()
    write_mot(Path("boxes.txt"), labels[labels.frames % 2 == 1].replace(track_ids=None))
    assert main(["track", str(video), *QUIET, "detector=boxes.txt"]) == 0
    assert idf1("out/game.txt") > 95
    assert {row["filled"] for row in rows("out/game.csv") if row["frame"] == "5"} == {"0"}
    Path("boxes.txt").write_text("1,-1,5,5,20,40,1\n900,-1,5,5,20,40,1\n")
    assert main(["track", str(video), "out=other", "detector=boxes.txt"]) == 2


def test_what_detect_and_register_write_serves_track(video):
    part = [str(video), "end=0.5"]
    assert main(["detect", *part, "out=made"]) == main(["register", *part, "out=made"]) == 0
    found = MotReader(SIZE).detections(Path("made/game.txt"))
    assert set(found.frames) == set(range(1, 16)) and found.boxes.scores.min() >= 0.5
    homographies, middle = (
        read_homographies(Path("made/game.homography.csv"), 15),
        np.array([480, 270]),
    )
    assert project(homographies, middle + np.array([0, BAR])) == pytest.approx(
        project(GAME.homographies[:15], middle), abs=0.5
    )
    assert main(["track", *part, *QUIET, "data.detections=made", "data.homographies=made"]) == 0
    assert all(row["rink_x_m"] and row["role"] for row in rows("out/game.csv"))
    write_homographies(Path("made/game.homography.csv"), np.diag([9, 9, 1]) @ homographies)
    assert main(["track", *part, *QUIET, "data.detections=made", "data.homographies=made"]) == 2


def test_stills_are_registered_or_left_without_a_row():
    Path("stills").mkdir()
    cv2.imwrite("stills/play.png", next(GAME.pictures.read([1])))
    cv2.imwrite("stills/crowd.png", crowd())
    assert main(["register", "stills", "out=out"]) == 0
    assert len(rows("out/play.homography.csv")) == 1 and not rows("out/crowd.homography.csv")


def test_clicked_landmarks_are_carried_through_their_shot(video, capsys):
    pixels = np.array([[100.0, 200], [800, 220], [850, 420], [150, 400]])
    odd_m = project(GAME.homographies[19], pixels) * 0.9  # a smaller rink than any model
    clicks = np.column_stack([[20] * 4, pixels + np.array([0, BAR]), odd_m])
    np.savetxt(
        "clicks.csv", clicks, "%g", ",", header="frame,x_px,y_px,rink_x_m,rink_y_m", comments=""
    )
    assert main(["register", str(video), "end=1.5", "landmarks=clicks.csv", "out=out"]) == 0
    homographies, middle = (
        read_homographies(Path("out/game.homography.csv"), 45),
        np.array([480, 270]),
    )
    assert project(homographies, middle + np.array([0, BAR])) == pytest.approx(
        0.9 * project(GAME.homographies[:45], middle), abs=0.15
    )
    assert main(["register", str(video), "end=0.1", "landmarks=clicks.csv", "out=other"]) == 2
    assert "frame 20" in capsys.readouterr().err


def test_a_sequence_without_detections_is_tracked_and_scored_by_the_detector():
    write_sequence(
        Path("clip"), simulate_clip(200_003, duration_s=1, fps=10, image_size=(960, 540))
    )
    assert main(["track", "clip", *QUIET]) == 0
    assert all(row["rink_x_m"] and row["role"] for row in rows("out/clip.csv"))
    data = ["data=mot", "data.root=clip", "tracker=online", "detections=detector"]
    assert main(["eval", *data, "out=scored"]) == 0
    scored = json.loads(Path("scored/metrics.json").read_text())
    assert scored["inputs"]["clip"]["detections"] == "detector" and scored["overall"]["IDF1"] > 75
    Path("clip/img1/000004.jpg").write_text("broken")
    assert main(["eval", *data, "out=broken"]) == 2
