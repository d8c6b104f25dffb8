"""Sweeps, reruns and searches, through the command line."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from scenes import write_clip

from hockeymot import load_encoder
from hockeymot.checkpoints import load_checkpoint
from hockeymot.cli import evaluate
from hockeymot.cli.config import CONFIGS
from hockeymot.cli.main import main
from hockeymot.cli.record import read_record
from hockeymot.cli.sweep_jobs import as_jobs
from hockeymot.cli.sweep_points import Design, plan_points, read_design
from hockeymot.cli.words import read_words

SHORT = ["train.epochs=2", "train.batch_size=2", "cues=[]"]
NOISY = [
    "data=sim_detector",
    "data.val_clips=1",
    "data.test_clips=2",
    "data.duration_s=3",
    "cues=[]",
]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clips():
    """A user's plain folder of clips, with no splits."""
    for number in range(4):
        write_clip(Path(f"my clips, 2026/game {number}"), 12 + number, detections=True)
    return "data.root=my clips, 2026"


def table(out):
    with Path(out, "table.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def jobs_of(line):
    words = read_words("train", shlex.split(line))
    return as_jobs(plan_points("train", words, read_design("train", words) or Design()), Path())


def test_a_sweep_trains_scores_and_collects_each_point_and_goes_on_where_it_stopped(
    clips, monkeypatch, capsys
):
    sweep = ["train", "-m", "model.steps=1,2", "seed=0,1", clips, *SHORT, "out=sweep"]
    score = evaluate.run

    def stop_at_the_third(call, *options):
        if call.point["number"] == 2:
            raise KeyboardInterrupt
        score(call, *options)

    with monkeypatch.context() as patch:
        patch.setattr(evaluate, "run", stop_at_the_third)
        assert main(sweep) == 130
    assert capsys.readouterr().err.endswith("the same command with out=sweep goes on\n")
    kept = [*Path().glob("sweep/*/*.safetensors"), *Path().glob("sweep/*/metrics.json")]
    stamps = [path.stat().st_mtime_ns for path in kept]
    assert len(kept) == 3 * 2 + 2

    assert main(sweep) == 0
    assert [path.stat().st_mtime_ns for path in kept] == stamps
    assert [(row["model.steps"], row["seeds"]) for row in table("sweep")] == [
        ("1", "2"),
        ("2", "2"),
    ]
    point = Path("sweep/model.steps=2,seed=1")
    scores = json.loads((point / "metrics.json").read_text())
    assert list(scores["sequences"]) == ["game 0", "game 3"] and scores["trained_on"] == []
    record = read_record(point / "eval.yaml")
    assert (record.seed, record.training.settings["model"]["steps"]) == (1, 2)
    assert {"python", "torch", "hockeymot"} <= record.versions.keys() and record.data["test"]

    more = ["train.weight_decay=0.1,0.0", "model.steps=2,1", f"out={Path('sweep').resolve()}"]
    more += [clips + "/"]
    assert main([*sweep, *more]) == 0  # reordered, respelt and with a new axis, it keeps its runs
    assert [path.stat().st_mtime_ns for path in kept] == stamps and len(table("sweep")) == 4
    assert main(["collect", "sweep", "out=again"]) == 0
    assert table("again") == table("sweep")
    assert main(["collect", str(point), "out=again"]) == 2  # would lose the other rows
    capsys.readouterr()
    assert main(["rerun", str(point), "out=rerun"]) == 0
    assert "The scores equal" in capsys.readouterr().out
    assert Path("rerun/best.safetensors").read_bytes() == (point / "best.safetensors").read_bytes()


def test_training_does_not_go_on_with_other_labels(clips, capsys):
    assert main(["train", clips, *SHORT, "out=run"]) == 0
    labels = Path("my clips, 2026/game 1/gt/gt.txt")
    labels.write_text(labels.read_text().replace(",60,110,", ",61,110,", 1))
    assert main(["train", clips, *SHORT, "train.epochs=3", "out=run"]) == 2
    assert "other settings, data or code ('train' has changed)" in capsys.readouterr().err


def test_a_run_given_more_epochs_reruns_the_same_and_takes_no_fewer(clips, capsys):
    for epochs, status in ((1, 0), (3, 0), (2, 2)):
        assert main(["train", clips, *SHORT, f"train.epochs={epochs}", "out=run"]) == status
    assert "has had 3 epochs" in capsys.readouterr().err
    assert main(["rerun", "run", "out=again"]) == 0
    assert len({Path(out, "last.safetensors").read_bytes() for out in ("run", "again")}) == 1


def test_a_rerun_notices_other_data_and_takes_a_new_path(clips, capsys):
    assert main(["eval", clips, "tracker=deep_eiou", "out=run"]) == 0
    Path("my clips, 2026").rename("moved")
    assert main(["rerun", "run", "data.root=moved", "out=second"]) == 0
    Path("moved/game 0/det/det.txt").write_text("1,-1,5,5,60,110,0.9\n")
    assert main(["rerun", "second", "out=third"]) == 2
    assert "not those of the first run" in capsys.readouterr().err


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_launcher_gives_what_a_serial_run_gives(launcher):
    sweep = ["train", "-m", "tracker=paper,deep_eiou", *NOISY, *SHORT, "data.train_clips=1"]
    sweep += ["data.val_clips=0", "model.steps=1"]
    assert main([*sweep, "out=serial"]) == 0
    assert main([*sweep, f"hydra/launcher={launcher}", "out=spread, out"]) == 0
    assert table("spread, out") == table("serial")
    assert len({row["IDF1"] for row in table("serial")}) == 2
    results = [*Path("serial").glob("*/*.txt"), *Path("serial").glob("*/best.safetensors")]
    assert len(results) == 5
    for path in results:
        assert Path("spread, out", *path.parts[1:]).read_bytes() == path.read_bytes()


def test_a_failed_point_leaves_the_others_and_their_table(clips, capsys):
    sweep = ["train", clips, *SHORT, "test.tracker.threshold=0.5,7,0.9", "out=sweep"]
    assert main(sweep) == 2
    assert (
        "1 of 3 runs failed:\nsweep/trained/test.tracker.threshold=7: bad"
        in capsys.readouterr().err
    )
    assert [row["tracker.threshold"] for row in table("sweep")] == ["0.5", "0.9"]


def test_features_are_computed_once_for_a_whole_sweep(monkeypatch):
    kind = type(load_encoder())
    embedded, embed = [], kind.embed_crops
    monkeypatch.setattr(
        kind,
        "embed_crops",
        lambda self, crops: embedded.append(len(crops)) or embed(self, crops),
    )
    data = ["data.test_clips=1", "data.duration_s=0.7", "data.image_size=336x192"]
    words = ["tracker=deep_eiou", "tracker.keep_lost_s=1,2,3", *data, "out=sweep"]
    assert main(["eval", "-m", *words]) == 0
    scores = json.loads(Path("sweep/tracker.keep_lost_s=3/metrics.json").read_text())
    assert sum(embedded) == scores["counts"]["sim-200000"][0] > 0  # once for each labelled box


def test_points_share_a_training_run_and_untrained_rows_take_no_seeds():
    jobs = jobs_of("experiment=table2 seed=range(3) train.epochs=4 scorer=trackeval")
    trained = [job for job in jobs if job.training]
    assert len(trained) == 2 * 3 and len(jobs) == len(trained) + 8 * 2
    for job in trained:
        assert job.training.settings["detections"] == "labels"
        assert job.training.settings["train"]["epochs"] == 4
        assert [one.settings["detections"] for one in job.scorings] == ["labels", "file"]
    folders = [one.settings["out"] for job in jobs for one in job.scorings]
    assert len(set(folders)) == len(folders)


def test_an_experiment_takes_other_data_and_other_values():
    assert jobs_of("experiment=table3")[0].scorings[0].settings["data"]["name"] == "mhptd"
    job = jobs_of("experiment=table3 data.root=a test.data.root=b")[0]
    data = [call.settings["data"] for call in (job.training, *job.scorings)]
    assert [(one["name"], one["root"]) for one in data] == [("mot", "a"), ("mot", "b")]
    jobs = jobs_of("experiment=table5 model.steps=3,6,9")
    assert [job.training.settings["model"]["steps"] for job in jobs] == [3, 6, 9]


def test_every_row_is_scored_on_the_same_clips_which_pick_no_epoch(clips):
    jobs = jobs_of(f"-m tracker=paper,deep_eiou data.root=. 'test.{clips}'")
    assert [job.scorings[0].settings["data"]["held_out"] for job in jobs] == [None, None]
    write_clip(Path("split/train/a")), write_clip(Path("split/val/b"))
    (job,) = jobs_of("-m data.root=split")
    assert job.scorings[0].settings["data"]["split"] == "val"
    assert job.training.settings["data"]["val_split"] is None
    job = jobs_of("experiment=table3 test.data.split=val")[0]
    assert job.scorings[0].settings["data"]["name"] == "mhptd"


def test_a_sweep_may_vary_the_epochs():
    jobs = jobs_of("-m train.epochs=5,10")
    assert [job.training.settings["train"]["epochs"] for job in jobs] == [5, 10]


def test_a_setting_swept_in_training_and_in_scoring_has_two_columns():
    job = jobs_of("-m tracker.threshold=0.3,0.6 test.tracker.threshold=0.1,0.9")[0]
    cells = {"trained.tracker.threshold": "0.3", "tracker.threshold": "0.9"}
    assert job.scorings[1].point["cells"] == cells


def test_no_row_is_trained_without_the_cue_that_it_is_named_for(clips, capsys):
    assert main(["train", "-m", clips, *SHORT, "cues=[rink]", "out=sweep"]) == 2
    assert "cues= asks for rink, but there is no homography" in capsys.readouterr().err


def test_paper_learns_no_cue_that_the_test_clips_lack(clips):
    small = ["data.train_clips=1", "data.val_clips=0", "data.duration_s=1", "train.epochs=1"]
    assert main(["train", "-m", *small, "model.steps=1", f"test.{clips}", "out=across"]) == 0
    assert read_record(Path("across/train.yaml")).settings["cues"] == []
    assert len(json.loads(Path("across/metrics.json").read_text())["sequences"]) == 4


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train -m model.stepz=1,2", "did you mean model.steps"),
        ("train -m seed=range(200) model.steps=range(1,99)", "1 to 10000"),
        ("train -m seed=range(1000000000)", "10000"),
        ("train -m target=rink seed=0,1", "one at a time"),
        ("train experiment=table2 tracker=online", "row 'Paper' sets tracker"),
        ("train -m seed=0,1 data.root=clip", "clips to train on and to score on"),
        ("train -m experiment=table5,threshold", "on its own"),
        ("train hydra.run.dir=x", "give out=DIR"),
        ("train data.val_split=test cues=[] data.train_clips=1", "test clips"),
        ("eval experiment=table5", "hockeymot train experiment=table5"),
        ("eval -m tracker=sort,paper hydra/launcher=slurm out=x", "submitit_slurm"),
        ("eval data.root=clip data.held_out=nobody", "no training clip 'nobody'"),
        ("eval data.root=clip homography_error_m=1", "clip has none"),
        ("tune data.root=clip", "needs validation clips"),
        ("tune data.split=test", "validation"),
        ("tune data.val_split=test", "test clips"),
        ("tune search.keep_lost=[0,1]", "did you mean search.keep_lost_s"),
        ("tune search.report_above=[0,7]", "tracker.report_above"),
        ("collect clip", "no metrics.json"),
        ("rerun clip", "no run's record"),
    ],
)
def test_a_mistake_is_named_before_any_work(command, cause, capsys):
    write_clip(Path("clip"))
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err and not Path("outputs").exists()


def test_a_plain_folder_keeps_training_validation_and_test_clips_apart(clips, capsys):
    assert main(["tune", clips, "tracker=deep_eiou", "trials=1", "out=tuned"]) == 0
    assert read_record(Path("tuned/tune.yaml")).settings["data"]["validate_on"] == [
        "game 1",
        "game 2",
    ]
    assert main([*shlex.split(capsys.readouterr().out.splitlines()[-1])[1:], "out=best"]) == 0
    assert list(json.loads(Path("best/metrics.json").read_text())["sequences"]) == [
        "game 0",
        "game 3",
    ]

    aside = ["data.validate_on=game 1", "data.held_out=game 2"]
    assert main(["train", clips, *SHORT, *aside, "out=run"]) == 0
    trained_on = load_checkpoint(Path("run/best.safetensors")).provenance.training_clips
    assert trained_on == ("game 0", "game 3") and "validation IDF1" in capsys.readouterr().err
    assert main(["train", clips, *SHORT, "data.val_split=game 1"]) == 2
    assert "data.validate_on=" in capsys.readouterr().err
    assert main(["tune", clips, "data.validate_on=game 1", "data.held_out=game 1"]) == 2


def test_a_search_improves_on_val_and_a_stopped_one_ends_the_same(capsys):
    tune = ["tune", "tracker=deep_eiou", "tracker.new_track_score=1", *NOISY]
    assert main([*tune, "trials=3", "out=resumed"]) == 0
    assert main([*tune, "trials=12", "out=resumed"]) == 0
    capsys.readouterr()
    assert main([*tune, "trials=12", "out=whole"]) == 0
    assert Path("resumed/trials.csv").read_text() == Path("whole/trials.csv").read_text()
    with Path("whole/trials.csv").open() as file:
        trials = list(csv.DictReader(file))
    (usual,) = (trial for trial in trials if trial["trial"] == "1")
    assert float(trials[0]["IDF1"]) > float(usual["IDF1"]) + 10

    suggested = shlex.split(capsys.readouterr().out.splitlines()[-1])[1:]
    assert main([*suggested, "data.split=val", "scorer=trackeval", "out=best"]) == 0
    found = json.loads(Path("best/metrics.json").read_text())["overall"]["IDF1"]
    np.testing.assert_allclose(found, float(trials[0]["IDF1"]))


@pytest.mark.parametrize("tracker", sorted(path.stem for path in CONFIGS.glob("tracker/*.yaml")))
def test_every_tracker_can_be_searched(tracker):
    short = ["data.duration_s=1", "trials=2", "out=search"]
    assert main(["tune", f"tracker={tracker}", *NOISY, *short]) == 0
    assert len(Path("search/trials.csv").read_text().splitlines()) == 3
