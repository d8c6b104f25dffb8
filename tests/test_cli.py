import csv
import json
import pickle
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from scenes import write_clip

from hockeymot.cli.commands import COMMANDS
from hockeymot.cli.main import main
from hockeymot.io.weights import SHIPPED, read_weights, write_weights

ONE_CLIP = ["data.test_clips=1", "data.duration_s=1.5"]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """A sequence folder with frames, detections, labels and homographies."""
    out = tmp_path_factory.mktemp("simulated")
    assert main(["simulate", *ONE_CLIP, f"out={out}"]) == 0
    return out / "sim-200000"


def metrics(out="out"):
    return json.loads(Path(out, "metrics.json").read_text())


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_the_settings(command, capsys):
    assert main([command, "--help"]) == 0
    assert "out:" in capsys.readouterr().out


def test_track_writes_the_results_the_table_and_the_video(simulated):
    assert main(["track", str(simulated), "out=out"]) == 0
    results = np.loadtxt("out/sim-200000.txt", delimiter=",")
    with Path("out/sim-200000.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert results[:, 0].min() == 1 and [float(row["x"]) for row in rows] == results[:, 2].tolist()
    assert all(
        abs(float(row["rink_x_m"])) < 31 and abs(float(row["rink_y_m"])) < 14 for row in rows
    )
    assert (
        Path("out/sim-200000.review.csv").read_text().startswith("frame,time_s,track_id,rival_id")
    )
    with av.open("out/sim-200000.mp4") as video:
        assert (video.streams.video[0].codec.name, video.streams.video[0].frames) == ("h264", 15)


@pytest.mark.parametrize(
    ("removed", "overrides", "weights", "said"),
    [
        (None, [], "paper_appearance_rink", "with appearance and rink"),
        ("homography.csv", [], "paper_boxes", "image positions stand in"),
        ("homography.csv", ["cues=[appearance]"], "paper_appearance_image", "with appearance"),
        ("img1", [], "paper_boxes", "appearance is off (no frames)"),
        ("img1", ["cues=[appearance,rink]"], "paper_boxes", "appearance is off (no frames)"),
        (None, ["cues=[]"], "paper_boxes", "no other cue"),
    ],
)
def test_paper_picks_its_weights_by_the_cues_and_says_so(
    simulated, removed, overrides, weights, said, capsys
):
    shutil.copytree(simulated, "clip", ignore=lambda *_: [removed])
    assert main(["eval", "data=mot", "data.root=clip", "out=out", *overrides]) == 0
    assert metrics()["inputs"]["clip"]["weights"] == f"{weights}.safetensors"
    assert said in capsys.readouterr().err


def test_paper_never_mixes_pixels_and_metres(simulated):
    shutil.copytree(simulated, "clip")
    lines = Path("clip/homography.csv").read_text().splitlines()
    Path("clip/homography.csv").write_text("\n".join(lines[:-2]))
    assert main(["eval", "data=mot", "data.root=clip", "out=out"]) == 0
    assert metrics()["inputs"]["clip"]["switched_off"]["rink"] == "no homography for 2 of 15 frames"


def test_detections_and_homographies_can_lie_outside_the_dataset(simulated):
    shutil.copytree(simulated, "clip", ignore=lambda *_: ["det", "homography.csv", "img1"])
    Path("made").mkdir()
    shutil.copy(simulated / "det/det.txt", "made/clip.txt")
    shutil.copy(simulated / "homography.csv", "made/clip.homography.csv")
    given = ["data.detections=made", "data.homographies=made"]
    assert main(["eval", "tracker=online", "data=mot", "data.root=clip", *given, "out=out"]) == 0
    assert metrics()["inputs"]["clip"]["detections"] == "file"
    assert metrics()["inputs"]["clip"]["cues"] == ["camera", "rink"]
    assert main(["track", "clip", *given, "out=made", "overwrite=true"]) == 2


def test_the_truth_as_results_is_perfect(tmp_path, capsys):
    write_clip(tmp_path / "data/test/a")
    Path("results").mkdir()
    shutil.copy("data/test/a/gt/gt.txt", "results/a.txt")
    assert (
        main(["eval", "data=mot", "data.root=data", "results=results", "ids=person", "out=out"])
        == 0
    )
    assert metrics()["overall"] == {
        "IDF1": 100,
        "IDsw": 0,
        "MOTA": 100,
        "HOTA": 100,
        "FP": 0,
        "FN": 0,
    }
    assert "each person; scorer=motmetrics" in capsys.readouterr().out


@pytest.mark.parametrize("size", ["[1280,720]", "1280x720", "1280,720"])
def test_a_bare_file_with_an_awkward_name(tmp_path, size):
    name = "fps=é, [2] ${x}"
    shutil.copy(write_clip(tmp_path / "clip", detections=True) / "det/det.txt", f"{name}.txt")
    assert main(["track", f"{name}.txt", "fps=30", f"image_size={size}", f"out={name}"]) == 0
    assert len(Path(name, f"{name}.txt").read_text().splitlines()) == 60


@pytest.mark.parametrize("tracker", ["paper", "deep_eiou", "online", "offline"])
def test_no_detections_give_empty_outputs(tracker):
    Path("none.txt").touch()
    assert (
        main(["track", "none.txt", "fps=30", "image_size=64x48", f"tracker={tracker}", "out=out"])
        == 0
    )
    assert Path("out/none.txt").read_text() == ""


def test_a_run_replaces_only_its_own_files(tmp_path):
    write_clip(tmp_path / "clip", detections=True)
    command = ["track", "clip", "out=out"]
    assert main([*command, "tracker=deep_eiou"]) == main([*command, "tracker=deep_eiou"]) == 0
    assert main([*command, "tracker=online"]) == 2
    assert main([*command, "tracker=offline", "render=true", "overwrite=true"]) == 0
    assert main([*command, "tracker=online", "overwrite=true"]) == 0
    assert sorted(path.name for path in Path("out").glob("clip*")) == [
        "clip.csv",
        "clip.summary.csv",
        "clip.txt",
    ]


def test_labels_are_never_replaced(tmp_path):
    write_clip(tmp_path / "gt")
    assert main(["track", "gt", "detections=labels", "out=gt/gt", "overwrite=true"]) == 2


class RunsCode:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fly", "no command is called 'fly'"),
        ("train model.step=3", "did you mean model.steps?"),
        ("train epochs=3", "did you mean train.epochs?"),
        ("train model.steps=six", "model.steps: Expected `int`"),
        ("train model.steps=0", "model.steps: Expected `int` >= 1"),
        ("train model.steps=2,4", "model.steps=2,4"),
        ("train --epochs 3", "write name=value"),
        ("train tracker=deep_eiou", "nothing to train"),
        ("eval tracker=mine", "deep_eiou, deep_sort, offline, online, paper"),
        ("eval experiment=paper_appearance_alone", "give checkpoint="),
        ("eval cues=[colour]", "cues[0]"),
        ("eval scorer=mine", "scorer"),
        ("eval data=sim data.root=clip", "needs data=mot"),
        ("eval data=mot", "needs data.root"),
        ("eval data=mot data.root=nowhere", "no such folder"),
        ("eval data=mot data.root=clip data.split=tset", "no split 'tset'"),
        ("eval data=mhptd", "hockeymot download"),
        ("eval data=mot data.root=long", "line 58: the clip has only 19 frames"),
        ("eval data=mot data.root=clip detections=file", "no detections at det/det.txt"),
        ("eval data=mot data.root=clip results=long", "clip.txt: no such file"),
        ("eval data=mot data.root=clip checkpoint=pickled.pt", "not a readable safetensors"),
        (
            "eval data=mot data.root=clip checkpoint=full.safetensors",
            "needs the appearance cue, but clip has no frames",
        ),
        ("eval tracker=online checkpoint=full.safetensors", "weights for tracker=paper"),
        ("eval appearance.weights=other.safetensors", "another appearance encoder"),
        ("track", "give an input"),
        ("track nowhere", "no such file or folder"),
        ("track bare.txt", "fps=30 image_size=[1280,720]"),
        ("track clip", "no detections at det/det.txt"),
        ("track clip clip detections=labels", "would both be written"),
        ("track clip data=mot", "track does not take data=mot"),
        ("track game.mp4", "not a video"),
    ],
)
def test_bad_input_gets_one_clear_line_and_no_output(command, cause, tmp_path, capsys):
    write_clip(tmp_path / "clip")
    info = write_clip(tmp_path / "long") / "seqinfo.ini"
    info.write_text(info.read_text().replace("seqLength=20", "seqLength=19"))
    shutil.copy("clip/gt/gt.txt", "bare.txt")
    shutil.copy(SHIPPED / "paper_appearance_rink.safetensors", "full.safetensors")
    Path("pickled.pt").write_bytes(pickle.dumps(RunsCode()))
    Path("game.mp4").touch()
    arrays, description = read_weights(SHIPPED / "osnet.safetensors")
    write_weights(Path("other.safetensors"), {k: 2 * v for k, v in arrays.items()}, description)

    assert main(command.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not Path("outputs").exists() and not Path("ran").exists()


@pytest.mark.parametrize("tracker", ["paper", "deep_eiou", "offline"])
def test_real_pixels_go_through_osnet(real_data, tracker):
    footage = real_data / "data/footage/MTL_TOR_2021"
    given = [f"tracker={tracker}", "cues=[appearance]", "detections=labels", "scorer=trackeval"]
    assert main(["eval", "data=mot", f"data.root={footage}", *given, "out=out"]) == 0
    assert metrics()["inputs"]["MTL_TOR_2021"]["cues"] == ["appearance"]
    assert metrics()["overall"]["IDF1"] > 30


@pytest.mark.parametrize(
    ("command", "given"),
    [
        ("train target=encoder encoder_training.init=~/run/encoder.safetensors", "osnet"),
        ("train tracker=offline online_checkpoint=~/run/best.safetensors", "online"),
        ("eval tracker=deep_eiou data.detections=~/run", None),
    ],
)
def test_overwrite_spares_a_runs_own_input(command, given, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_clip(Path("clip"), detections=True), Path("run").mkdir()
    source = SHIPPED / f"{given}.safetensors" if given else Path("clip/det/det.txt")
    kept = Path(shutil.copy(source, Path("run", Path(command).name if given else "clip.txt")))
    assert main([*command.split(), "data.root=clip", "out=run", "overwrite=true"]) == 2
    assert "is an input" in capsys.readouterr().err and kept.read_bytes() == source.read_bytes()


def test_simulating_anew_leaves_no_old_pictures():
    small = ["simulate", "data.test_clips=1", "data.duration_s=0.2", "out=out"]
    assert main(small) == 0 and list(Path().glob("out/*/img1/*.jpg"))
    assert main([*small, "data.fps=30", "render=false", "overwrite=true"]) == 0
    assert not list(Path().glob("out/*/img1/*.jpg"))
