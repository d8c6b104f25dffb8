"""Files that follow other tools' conventions, through the commands."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import write_clip

from hockeymot.cli.main import main
from hockeymot.data.sequences import ReadOptions, read_sequence

LABELS, DETECTIONS, RESULTS = "clip/gt/gt.txt", "clip/det/det.txt", "results/clip.txt"
SIZE = np.array([1280, 720])


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    """The labels of a clip whose detections and results are perfect.

    Its players are so fast that a box one frame off matches nothing.
    """
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "clip", detections=True)
    Path("results").mkdir()
    rows = np.array(
        [
            [f, n + 1, 100 + 25 * f, 50 + 200 * n, 60, 110, 1, 1, 1]
            for f in range(1, 21)
            for n in range(3)
        ],
        float,
    )
    for path in (LABELS, DETECTIONS, RESULTS):
        save(path, rows)
    return rows


def save(path, rows):
    np.savetxt(path, rows, fmt="%.10g", delimiter=",")


def changed(rows, columns, values):
    rows = rows.copy()
    rows[:, columns] = values
    return rows


def from_0(rows):
    return changed(rows, 0, rows[:, 0] - 1)


def evaluate(*words):
    return main(["eval", "data=mot", "data.root=clip", "out=out", "overwrite=true", *words])


def errors(*words):
    """False boxes and missed ones in the result files."""
    assert evaluate("results=results", "scorer=trackeval", *words) == 0
    overall = json.loads(Path("out/metrics.json").read_text())["overall"]
    return overall["FP"], overall["FN"]


def refusal(capsys, *words):
    capsys.readouterr()
    assert evaluate("results=results", *words) == 2
    return capsys.readouterr().err.splitlines()[-1]


def tracked(*words):
    assert main(["track", "clip", "tracker=deep_eiou", "out=out", "overwrite=true", *words]) == 0
    return Path("out/clip.txt").read_text()


def write_pictures(names):
    Path("clip/img1").mkdir(exist_ok=True)
    for grey, name in enumerate(names):
        Path("clip/img1", name).write_bytes(
            cv2.imencode(".png", np.full((9, 16, 3), grey, np.uint8))[1]
        )


def greys(clip):
    return [int(picture.max()) for picture in clip.pictures.read(range(1, clip.length + 1))]


@pytest.mark.parametrize("columns", [6, 7, 9, 10])
def test_any_usual_count_of_columns(truth, columns):
    expected = tracked()
    for path in (LABELS, DETECTIONS, RESULTS):
        save(path, np.c_[truth[:, :6], [[1, -1, -1, -1]] * 60][:, :columns])
    assert errors() == (0, 0) and tracked() == expected


@pytest.mark.parametrize("paths", [[LABELS], [RESULTS], [LABELS, DETECTIONS, RESULTS]])
def test_any_file_may_count_from_0(truth, paths):
    expected = tracked()
    for path in paths:
        save(path, from_0(truth))
    assert errors() == (0, 0) and tracked() == expected


@pytest.mark.parametrize("counting", [from_0, np.copy])
def test_beside_labels_from_0_the_boxes_tell_how_a_file_counts(truth, counting):
    save(LABELS, from_0(truth))
    for path in (DETECTIONS, RESULTS):
        save(path, counting(truth[6:-6]))
    assert errors() == (0, 12)
    frames = read_sequence(Path("clip"), ReadOptions()).detections.frames
    assert frames.tolist() == truth[6:-6, 0].tolist()


def test_labels_that_start_late_follow_detections_from_0(truth):
    save(LABELS, from_0(truth[6:]))
    save(DETECTIONS, from_0(truth))
    assert errors() == (6, 0)


def test_labels_that_start_late_are_not_scored_one_frame_off_results_from_0(truth, capsys):
    save(LABELS, from_0(truth[6:]))
    save(RESULTS, from_0(truth))
    assert "format.labels.first_frame=0" in refusal(capsys)
    assert errors("format.labels.first_frame=0") == (6, 0)


def test_where_nothing_moves_an_option_must_tell(truth, capsys):
    still = changed(truth, 2, 300)
    save(LABELS, from_0(still))
    save(RESULTS, from_0(still[6:]))
    assert "format.results.first_frame=0" in refusal(capsys)
    assert errors("format.results.first_frame=0") == (0, 6)
    assert "line 1: there is a frame 0" in refusal(capsys, "format.first_frame=1")


def test_a_lone_file_from_0_without_that_frame_takes_the_option(truth):
    save(DETECTIONS, truth[6:])
    expected = tracked()
    save(DETECTIONS, from_0(truth[6:]))
    assert tracked() != expected == tracked("format.first_frame=0")


CONVENTIONS = {
    "format.detections.boxes=xyxy": lambda r: changed(r, [4, 5], r[:, 2:4] + r[:, 4:6]),
    "format.detections.units=fractions": lambda r: changed(
        r, [2, 3, 4, 5], r[:, 2:6] / [*SIZE, *SIZE]
    ),
    "format.full_score=100": lambda r: changed(r, 6, 100),
}


@pytest.mark.parametrize("option", CONVENTIONS)
def test_detections_of_another_convention_are_refused_with_the_option_that_reads_them(
    truth, option, capsys
):
    expected = tracked()
    save(DETECTIONS, CONVENTIONS[option](truth))
    assert option in refusal(capsys)
    assert errors(option) == (0, 0) and tracked(option) == expected


def test_an_option_for_all_files_names_the_one_that_differs(truth, capsys):
    for path in (DETECTIONS, RESULTS):
        save(path, CONVENTIONS["format.detections.boxes=xyxy"](truth))
    assert "format.labels.boxes=xywh" in refusal(capsys, "format.boxes=xyxy")
    assert errors("format.boxes=xyxy", "format.labels.boxes=xywh") == (0, 0)


def test_yolos_normalised_centres(truth, capsys):
    centred = changed(truth, [2, 3], truth[:, 2:4] + truth[:, 4:6] / 2)
    save(RESULTS, CONVENTIONS["format.detections.units=fractions"](centred))
    assert "cxcywh" in refusal(capsys)
    assert errors("format.results.units=fractions", "format.results.boxes=cxcywh") == (0, 0)


def test_a_confidence_of_minus_one_is_full(truth):
    expected = tracked()
    for scores in (-1, [-1, 1] * 30):
        save(DETECTIONS, changed(truth, 6, scores))
        assert tracked() == expected


def crowd(flag_others):
    """Labels of every MOTChallenge class that overlap, and noisy results for most of them."""
    rng = np.random.default_rng(0)
    classes = [1] * 14 + list(range(2, 14))
    flags = [0, 0] + [1] * 12 + [int(not flag_others)] * 12
    places = rng.uniform([200, 150], [330, 250], (26, 2))
    labels = np.array(
        [
            [f, n + 1, *places[n] + rng.normal(0, 8, 2), 60, 110, flags[n], classes[n], 1]
            for f in range(1, 21)
            for n in range(26)
        ]
    )
    labels[3::52, 6] = 0  # a part of a track
    results = np.c_[labels[:, :6], [[1, -1, -1, -1]] * len(labels)]
    results[:, 2:4] += rng.normal(0, 7, (len(labels), 2))
    return labels, results[rng.random(len(labels)) < 0.85]


@pytest.mark.parametrize(
    ("benchmark", "name", "flag_others", "words"),
    [
        ("MOT17", "clip", True, []),
        ("MOT20", "MOT20-01", True, []),
        ("MOT20", "clip", False, ["format.classes=mot20"]),
    ],
)
def test_flags_and_classes_count_as_in_trackeval(benchmark, name, flag_others, words):
    from trackeval.datasets import MotChallenge2DBox
    from trackeval.metrics import CLEAR, HOTA, Identity

    labels, results = crowd(flag_others)
    save(LABELS, labels)
    save(f"results/{name}.txt", results)
    Path("clip").rename(name)
    dataset = MotChallenge2DBox(
        {"GT_FOLDER": ".", "TRACKERS_FOLDER": ".", "TRACKERS_TO_EVAL": ["results"]}
        | {"BENCHMARK": benchmark, "SEQ_INFO": {name: 20}, "SKIP_SPLIT_FOL": True}
        | {"TRACKER_SUB_FOLDER": ""}
    )
    data = dataset.get_preprocessed_seq_data(
        dataset.get_raw_seq_data("results", name), "pedestrian"
    )
    clear, identity, hota = (metric().eval_sequence(data) for metric in (CLEAR, Identity, HOTA))

    given = [f"data.root={name}", "results=results", "ids=person", "scorer=trackeval", *words]
    assert main(["eval", "data=mot", *given, "out=out"]) == 0
    assert json.loads(Path("out/metrics.json").read_text())["overall"] == pytest.approx(
        {"FP": clear["CLR_FP"], "FN": clear["CLR_FN"], "IDsw": clear["IDSW"]}
        | {"MOTA": 100 * clear["MOTA"], "IDF1": 100 * identity["IDF1"]}
        | {"HOTA": 100 * hota["HOTA"].mean()},
        abs=0.01,
    )


def test_distractor_classes_without_their_flag_need_the_option(capsys):
    save(LABELS, crowd(flag_others=False)[0])
    assert "format.classes=mot17" in refusal(capsys)


def test_classes_that_are_teams_or_roles_all_count_unless_some_are_chosen(truth):
    save(LABELS, changed(truth, 7, truth[:, 1]))
    save(RESULTS, truth[truth[:, 1] != 2])
    assert errors() == (0, 20)
    assert errors("format.classes=[1]") == (0, 0)


@pytest.fixture
def cvat_export(truth):
    """As CVAT's MOT 1.1 has it. One track is ignored for a while, and one is the puck."""
    for path in ("clip/seqinfo.ini", DETECTIONS):
        Path(path).unlink()
    rows = [[*row[:6], 0 if row[0] > 15 and row[1] == 1 else 1, row[1], 1] for row in truth]
    text = "%d,%d,%.2f,%.2f,%.1f,%.1f,%d,%d,%.1f\r\n" * 60 % tuple(np.ravel(rows))
    Path(LABELS).write_bytes(text.encode())
    Path("clip/gt/labels.txt").write_text("player\nreferee\npuck")
    Path("clip/img1").mkdir()


def test_a_cvat_export_is_scored_and_trained_on(cvat_export, truth, capsys):
    assert "fps=30 image_size=[1280,720]" in refusal(capsys)
    given = ["fps=30", "image_size=1280x720"]
    save(RESULTS, truth[truth[:, 1] == 2])
    assert errors(*given) == (0, 15)
    short = ["train.epochs=1", "model.steps=1", "out=run"]
    assert main(["train", "data=mot", "data.root=clip", *given, *short]) == 0


@pytest.mark.parametrize("numbers", [range(20), range(300, 400, 5)])
def test_cvats_pictures_keep_their_names_from_the_video(cvat_export, numbers):
    write_pictures(f"frame_{number:06d}.PNG" for number in numbers)
    clip = read_sequence(Path("clip"), ReadOptions(fps=30))
    assert greys(clip) == list(range(20)) and clip.labels.frames[0] == 1


def test_an_excerpts_pictures_may_start_anywhere():
    write_pictures(f"{number}.png" for number in range(91, 111))
    assert greys(read_sequence(Path("clip"), ReadOptions(image_size=(16, 9)))) == list(range(20))


@pytest.mark.parametrize("missing", [7, 20])
def test_a_missing_picture_never_shifts_the_others(missing, capsys):
    expected = tracked()
    write_pictures(f"{number}.png" for number in range(1, 21) if number != missing)
    assert main(["track", "clip", "tracker=deep_eiou", "out=refused"]) == 2
    assert f"no picture for frame {missing}" in capsys.readouterr().err
    assert tracked("cues=[]", "render=false") == expected


def test_labels_longer_than_the_pictures_are_refused(capsys):
    Path("clip/seqinfo.ini").unlink()
    write_pictures(f"{number}.png" for number in range(1, 19))
    assert "gt.txt, line 55: the clip has only 18 frames" in refusal(capsys, "fps=30")


def test_labels_shorter_than_the_clip_are_scored_as_motchallenge_does_and_say_so(truth, capsys):
    save(LABELS, truth[:30])
    assert errors("fps=5") == (30, 0)
    assert "the labels cover frames 1 to 10 of 20" in capsys.readouterr().err


def test_no_detections_miss_everyone():
    for path in (DETECTIONS, RESULTS):
        Path(path).write_text("")
    assert errors() == (0, 60) and tracked() == ""
    assert evaluate("tracker=deep_eiou") == 0
    assert json.loads(Path("out/metrics.json").read_text())["overall"]["FN"] == 60


@pytest.mark.parametrize("path", [LABELS, DETECTIONS, RESULTS])
def test_nan_is_refused_by_file_and_line(truth, path, capsys):
    truth[7, 4] = np.nan
    save(path, truth)
    assert f"{path}, line 8: column 5" in refusal(capsys)
