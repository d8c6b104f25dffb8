"""Many inputs in one run: spreading them, faults, reruns, and whose files are whose."""

import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
from scenes import write_clip

from hockeymot.cli import track
from hockeymot.cli.claims import holding_claims
from hockeymot.cli.config import compose_call
from hockeymot.cli.main import main
from hockeymot.cli.outputs import claim_outputs
from hockeymot.cli.record import read_record
from hockeymot.cli.spreading import Fault, Spread, open_workers, run_each
from hockeymot.clip import BoxTable
from hockeymot.data.sequences import write_sequence
from hockeymot.detections import Detections
from hockeymot.io import stored_boxes
from hockeymot.io.mot import MotReader, write_mot
from hockeymot.io.stored_boxes import StoredBoxes
from hockeymot.io.video import write_video
from hockeymot.io.weights import SHIPPED, read_weights, write_weights
from hockeymot.results import tracked as tracked_module
from hockeymot.results.summary_table import write_summary
from hockeymot.results.track_table import write_track_table
from hockeymot.results.tracked import Timeline, Tracked
from hockeymot.rink.markings import NHL
from hockeymot.simulation.broadcast import simulate_clip

TRACK = ["track", "season", "tracker=online"]
AWKWARD = "é [1], a=b"


@pytest.fixture(autouse=True)
def season(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for players, name in enumerate("abc", 1):
        write_clip(Path("season", name), players=players, detections=True)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    clip = simulate_clip(200_003, duration_s=0.4, fps=10, image_size=(640, 360))
    path = tmp_path_factory.mktemp("video") / "game.mp4"
    write_video(path, clip.pictures.read(range(1, clip.length + 1)), clip.fps)
    return path


@pytest.fixture(scope="module")
def cluster():
    """The address of a real Ray cluster of two cores, which reaches for nothing but loopback."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as short_path:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Without this, Ray replaces 127.0.0.1 by the address that leads to a public DNS server.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_TMPDIR", short_path)
        patch.setenv("RAY_enable_worker_prestart", "0")
        from ray._private import ray_constants
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported before it was confined"
        # Even without a dashboard or statistics, that server asks which cloud it is in.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        head = {"node_ip_address": "127.0.0.1", "num_cpus": 2, "include_dashboard": False}
        head |= {"no_monitor": True, "include_log_monitor": False}
        started = Cluster(initialize_head=True, head_node_args=head, enable_token_auth=False)
        yield started.address
        started.shutdown()


def contents(folder, pattern="[!.]*"):
    return {p.name: p.read_bytes() for p in Path(folder).glob(pattern) if p.suffix != ".yaml"}


def worked_on(capsys):
    lines = capsys.readouterr().out.splitlines()
    return "".join(sorted(line.partition(":")[0] for line in lines if " tracks in " in line))


def test_processes_and_a_cluster_write_what_one_process_does(video, cluster, capsys):
    shutil.copy(video, "season")
    Path("season/notes.mp4").write_text("not a video")
    Path("season/b/det/det.txt").write_text("1,-1,5,5,-20,40,1\n")
    Path("season/c/det/det.txt").write_text("0,-1,5,5,20,40,1\n")
    for out, spread in [("one", []), ("two", ["jobs=2"]), ("ray", [f"cluster={cluster}"])]:
        assert main([*TRACK, "cvat=true", f"out={out}", *spread]) == 2
        said = capsys.readouterr().err
        first, second = said.partition("2 of 5 inputs failed:\n")[2].splitlines()
        assert "b/det/det.txt, line 1" in first and "notes.mp4: not a video" in second
        assert said.count("counts frames from 0") == 1
        assert contents(out) == contents("one")
        shutil.rmtree(Path(os.environ["HOCKEYMOT_CACHE"], "surveys"))
    assert all(contents("one")[name] for name in ("a.txt", "game.txt", "game.mp4"))
    assert read_record(Path("ray/track.yaml")).settings["cluster"] is None
    assert main([*TRACK, "cvat=true", "out=ray"]) == 2
    assert "Skipped 3 of 3" in capsys.readouterr().out


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_worker_that_dies_fails_only_its_input(on_cluster, request):
    def work(path):
        if path.name == "fatal":
            os.kill(os.getpid(), signal.SIGKILL)
        return os.getpid(), Path.cwd(), cv2.getNumThreads()

    paths = [Path("fatal"), Path("sound")]
    spread = Spread(2, request.getfixturevalue("cluster") if on_cluster else None)
    with open_workers(spread) as workers:
        results = list(run_each(work, paths, workers))
    assert sorted(path for path, _ in results) == paths
    fault, (pid, *setting) = map(dict(results).get, paths)
    assert isinstance(fault, Fault) and "fatal: its process died" in fault.message
    assert pid != os.getpid() and setting == [Path.cwd(), 1]


def test_workers_end_when_their_run_is_killed():
    script = (
        "import os, pathlib, time; from hockeymot.cli.spreading import *\n"
        "def work(path): print('started', flush=True), time.sleep(20), path.touch()\n"
        "with open_workers(Spread(2, None)) as two: list(run_each(work, [pathlib.Path('x')], two))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as run:
        assert run.stdout.readline() == b"started\n"
        run.kill()
        run.stdout.read()  # until every process that has the pipe is gone
    assert not Path("x").exists()


def test_a_cluster_that_does_not_answer_is_refused(cluster, capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert main([*TRACK, "out=out", "cluster={}:{}".format(*closed.getsockname())]) == 2
    assert "refused" in capsys.readouterr().err


def test_cluster_needs_ray_and_never_starts_one(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    assert main([*TRACK, "out=out", "cluster=local"]) == 2
    assert "HOST:PORT" in capsys.readouterr().err
    assert main([*TRACK, "out=out", "cluster=auto"]) == 2
    assert 'pip install ".[cluster]"' in capsys.readouterr().err
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0" and not Path("out").exists()


def test_an_unexpected_error_stops_one_input_which_the_next_run_does(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(
            track, "write_summary", lambda p, t: 1 / 0 if t.name == "b" else write_summary(p, t)
        )
        assert main([*TRACK, "out=out"]) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("season/b: unexpected ZeroDiv")
    assert main([*TRACK, "out=out"]) == 0 and worked_on(capsys) == "b"


def test_a_rerun_does_only_what_is_new_changed_or_missing(capsys):
    def again(*overrides):
        assert main([*TRACK, "out=out", "checkpoint=mine.safetensors", *overrides]) == 0
        return worked_on(capsys)

    arrays, description = read_weights(SHIPPED / "online.safetensors")
    write_weights(Path("mine.safetensors"), arrays, description)
    assert again() == "abc" and again() == again("jobs=1", "device=cpu") == ""
    write_clip(Path("season/d"), detections=True)
    assert again() == "d"
    shutil.copy("season/c/det/det.txt", "season/a/det")
    Path("out/b.csv").unlink()
    assert again() == "ab" and contents("out")["a.txt"] == contents("out")["c.txt"]
    assert again("cvat=true") == again("cvat=true", "lines=true") == "abcd" == again()
    write_weights(Path("mine.safetensors"), arrays, description | {"progress": {"epochs": 1}})
    assert again() == "abcd" == again("overwrite=true")
    assert list(read_record(Path("out/track.yaml")).data) == list("abcd")
    assert [path.name for path in Path("out").glob("*.yaml")] == ["track.yaml"]


def test_edited_corrections_and_a_wanted_video_are_work(capsys):
    command = ["track", "season/b", "tracker=online", "out=out", "corrections=fixes.csv"]
    for text, more, expected in [
        ("drop,1", [], "b"),
        ("drop,1", [], ""),
        ("drop,2", [], "b"),
        ("drop,2", ["render=true"], "b"),
    ]:
        Path("fixes.csv").write_text(text)
        assert main([*command, *more]) == 0 and worked_on(capsys) == expected
        assert set(np.loadtxt("out/b.txt", delimiter=",")[:, 1]) == {3 - int(text[-1])}


def test_files_of_a_stopped_rerun_do_not_pass_for_the_first_runs(monkeypatch):
    assert main([*TRACK, "out=out"]) == 0
    first, boxes = contents("out"), Path("season/a/det/det.txt").read_text()
    shutil.copy("season/c/det/det.txt", "season/a/det")
    with monkeypatch.context() as patch:
        patch.setattr(track, "write_summary", lambda *_: signal.raise_signal(signal.SIGINT))
        assert main([*TRACK, "out=out"]) == 130
    assert contents("out") != first
    Path("season/a/det/det.txt").write_text(boxes)
    assert main([*TRACK, "out=out"]) == 0 and contents("out") == first


def test_another_input_of_the_same_name_is_refused_and_a_moved_one_is_not(capsys):
    assert main([*TRACK, "out=out"]) == 0
    first = contents("out")
    Path("season").rename("moved")
    assert main(["track", "moved", "tracker=online", "out=out"]) == 0
    assert "Skipped 3 of 3" in capsys.readouterr().out
    write_clip(Path("season/a"), players=4, detections=True)
    assert main([*TRACK, "out=out"]) == 2 and contents("out") == first
    assert main([*TRACK, "out=out", "overwrite=true"]) == 0
    assert {name[0] for name, data in contents("out").items() if data != first[name]} == {"a"}


def test_runs_that_share_a_folder_each_keep_their_record():
    assert main(["track", "season/a", "tracker=online", "out=out"]) == 0
    assert main(["track", "season/b", "tracker=deep_eiou", "out=out"]) == 0
    records = [read_record(Path("out", name)) for name in ("track.1.yaml", "track.yaml")]
    assert [(*r.data, r.settings["tracker"]["name"]) for r in records] == [
        ("a", "online"),
        ("b", "deep_eiou"),
    ]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_link_lets_an_output_replace_an_input(link, capsys):
    Path("out").mkdir()
    link(Path("season/a/det/det.txt").resolve(), "out/a.txt")
    Path("alias").symlink_to("out")
    assert main([*TRACK, "out=alias", "overwrite=true"]) == 2
    assert "is an input" in capsys.readouterr().err


def test_a_users_link_is_not_replaced_or_written_through():
    Path("out").mkdir()
    Path("out/a.txt").symlink_to("../elsewhere.txt")
    assert main([*TRACK, "out=out"]) == 2 and Path("out/a.txt").is_symlink()
    assert main([*TRACK, "out=out", "overwrite=true"]) == 0 and not Path("elsewhere.txt").exists()


def test_a_live_run_keeps_others_from_its_files_until_it_ends_or_is_killed(capsys):
    holder = (
        "import pathlib, sys; from hockeymot.cli.claims import *\n"
        "with holding_claims():\n"
        "    with read_claims(out := pathlib.Path('out')): hold(out, ['a.csv'])\n"
        "    print(flush=True), sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder], **pipes) as other:
        other.stdout.readline()
        assert main([*TRACK, "out=out", "overwrite=true"]) == 2
        assert "another run is writing out/a.csv" in capsys.readouterr().err
        assert main(["track", "season/b", "tracker=online", "out=out"]) == 0
        other.kill()
    assert main([*TRACK, "out=out"]) == 0
    with holding_claims():
        claim_outputs(compose_call("train", ["out=out"]), ["last.safetensors"])
        assert ["last" in p.read_text() for p in Path("out").glob(".*.live")] == [True]
    assert {p.name for p in Path("out").glob(".*")} == {".hockeymot.json", ".hockeymot.lock"}


@pytest.mark.parametrize("command", ["track", "detect", "register"])
def test_awkward_paths_and_a_dataset_that_stays_untouched(command, video, capsys):
    def snapshot():
        return {p: (p.stat().st_mtime_ns, p.stat().st_size) for p in [data, *data.rglob("*")]}

    (data := Path(f"fps={AWKWARD}")).mkdir()
    shutil.copy(video, data / f"{AWKWARD}.mp4")
    before, out = snapshot(), Path(f"{AWKWARD} ${{out}}")
    assert main([command, str(data), f"out={out}"]) == 0
    assert contents(out) and all(name.startswith(f"{AWKWARD}.") for name in contents(out))
    assert list(read_record(out / f"{command}.yaml").data) == [AWKWARD]
    assert main([command, str(data), f"out={out}"]) == 0
    assert "Skipped 1 of 1" in capsys.readouterr().out
    assert main(["rerun", str(out), "out=again"]) == 0 and contents("again") == contents(out)
    assert "not those of the first run" not in capsys.readouterr().err and snapshot() == before

    twin = shutil.copy(video, f"{AWKWARD.upper()}.mov")
    assert main([command, str(data), twin, "out=both"]) == 2 and not Path("both").exists()
    assert "would both be written" in capsys.readouterr().err


def test_names_that_clash_only_with_their_suffixes_are_refused(capsys):
    Path("season/c").rename("season/a.summary")
    assert main([*TRACK, "out=out"]) == 2
    assert "would both be written as a.summary.csv" in capsys.readouterr().err


def test_a_folder_of_detection_files(capsys):
    Path("boxes").mkdir()
    shutil.copy("season/a/det/det.txt", "boxes/good.txt")
    Path("boxes/bad.txt").write_text("no boxes here")
    assert main(["track", "boxes", "fps=30", "image_size=1280x720", "out=out"]) == 2
    assert worked_on(capsys) == "good"


def test_a_black_video_and_one_without_detections(video, capsys):
    write_video(Path("black.mp4"), np.zeros((6, 90, 160, 3), np.uint8), 10)
    assert main(["track", "black.mp4", "out=out"]) == 2
    assert "found no hockey" in capsys.readouterr().err
    assert main(["detect", "black.mp4", "out=made"]) == 0
    assert main(["register", "black.mp4", "out=made"]) == 0
    assert [len(data.splitlines()) for _, data in sorted(contents("made").items())] == [1, 0]
    for source in ("black.mp4", str(video)):
        given = ["detector=made/black.txt", "cvat=true", "overwrite=true"]
        assert main(["track", source, *given, "out=out"]) == 0
        assert Path("out", Path(source).stem + ".txt").read_text() == ""
        assert Path("out", Path(source).name).stat().st_size


def test_results_open_unchanged_in_trackeval_and_motmetrics():
    import motmetrics
    from trackeval.datasets import MotChallenge2DBox

    Path("season/a/det/det.txt").write_text("")
    assert main([*TRACK, "out=trackers/ours/data"]) == 0
    dataset = MotChallenge2DBox(
        {"GT_FOLDER": "season", "TRACKERS_FOLDER": "trackers", "SKIP_SPLIT_FOL": True}
        | {"SEQ_INFO": dict.fromkeys("ac"), "PRINT_CONFIG": False}
    )
    for name, boxes in [("a", 0), ("c", 60)]:
        data = dataset.get_preprocessed_seq_data(
            dataset.get_raw_seq_data("ours", name), "pedestrian"
        )
        assert data["num_tracker_dets"] == boxes
        assert sum((overlaps > 0.99).sum() for overlaps in data["similarity_scores"]) == boxes
        truth = motmetrics.io.loadtxt(f"season/{name}/gt/gt.txt")
        ours = motmetrics.io.loadtxt(f"trackers/ours/data/{name}.txt")
        box = ["X", "Y", "Width", "Height"]
        assert sorted(ours[box].values.tolist()) == sorted(truth[box].values.tolist())[:boxes]


def test_the_cvat_archive_has_the_tracks_and_comes_back_as_labels():
    assert main([*TRACK, "cvat=true", "out=out"]) == 0
    with ZipFile("out/c.cvat.zip") as archive:
        assert archive.namelist() == ["gt/labels.txt", "gt/gt.txt"]
        assert archive.read("gt/labels.txt") == b"player\n"
        rows = np.loadtxt(io.BytesIO(archive.read("gt/gt.txt")), delimiter=",")
        archive.extractall("season/c")
    assert (rows[:, :6] == np.loadtxt("out/c.txt", delimiter=",")[:, :6]).all()
    assert rows.shape == (60, 9) and (rows[:, 6:] == 1).all()
    labels, *ignored = MotReader((1280, 720)).labels(Path("season/c/gt/gt.txt"))
    assert len(labels) == 60 and not any(ignored)


def test_where_the_work_is_cut_into_blocks_changes_no_output(monkeypatch):
    clip = simulate_clip(200_003, duration_s=6, fps=10, image_size=(320, 180))
    found = clip.labels[(clip.labels.frames < 20) | (clip.labels.frames > 36)]
    write_sequence(Path("long"), replace(clip, detections=found, pictures=None))
    command = ["track", "long", "render=true", "start=0.3"]
    assert main([*command, "out=whole"]) == 0
    monkeypatch.setattr(tracked_module, "_FRAMES_AT_ONCE", 7)
    monkeypatch.setattr(stored_boxes, "_FRAMES_A_BLOCK", 5)
    monkeypatch.setattr(stored_boxes, "_BYTES_IN_MEMORY", 1)
    assert main([*command, "out=cut"]) == 0
    assert contents("cut", "*.[ctm]??") == contents("whole", "*.[ctm]??")
    assert len(contents("cut", "*.[ctm]??")) == 5
    cut, whole = (cv2.imread(f"{out}/long.heat.png") for out in ("cut", "whole"))
    assert cv2.absdiff(cut, whole).max() <= 4  # its sums round differently


def test_writing_a_longer_game_takes_no_more_memory(monkeypatch):
    monkeypatch.setattr(tracked_module, "_FRAMES_AT_ONCE", 50)
    monkeypatch.setattr(stored_boxes, "_BYTES_IN_MEMORY", 1)
    ids = np.tile(np.arange(20), 50)
    boxes = Detections(np.ones((1000, 4)), track_ids=ids, source_index=ids)

    def peak_bytes(count):
        tracemalloc.start()
        frames = (np.arange(1, 51).repeat(20) + 50 * number for number in range(count))
        stored = StoredBoxes(BoxTable(part, boxes) for part in frames)
        tracked = Tracked("game", Timeline.steady(50 * count, 30), stored, NHL)
        write_mot(Path("game.txt"), tracked.blocks())
        write_track_table(Path("game.csv"), tracked)
        write_summary(Path("game.summary.csv"), tracked)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    longer, shorter = [peak_bytes(count) for count in (1, 20, 4)][1:]
    assert longer - shorter < 16_000 * 20  # the rows themselves take 64 bytes each
