import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from plain_scoring import plain_hota, plain_scores, tangled_clip
from scenes import SIZE, box

from benchmarks.protocol import write_conditions
from hockeymot import Detections
from hockeymot.cli.main import main
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.mhptd import load_mhptd
from hockeymot.data.sequences import ReadOptions
from hockeymot.evaluation import hota, identity
from hockeymot.evaluation.metrics import evaluate, score_clip
from hockeymot.evaluation.overlaps import Overlaps

SCORERS = pytest.mark.parametrize("scorer", ["motmetrics", "trackeval"])
SEEDS = int(os.environ.get("HOCKEYMOT_SCORING_SEEDS", 16))


def table(ids, x=0):
    return BoxTable(np.arange(1, len(ids) + 1), Detections([box(x, 0)] * len(ids), track_ids=ids))


def clip(name="a", length=10):
    return Clip(name, 30, SIZE, length, labels=table([1] * length))


@SCORERS
def test_the_truth_scores_perfectly(scorer):
    truth = clip()
    perfect = {"IDF1": 100, "IDsw": 0, "MOTA": 100, "HOTA": 100, "FP": 0, "FN": 0}
    assert evaluate({truth: truth.labels}, scorer).overall == pytest.approx(perfect)


@SCORERS
def test_a_switch_and_a_miss_as_equations_15_and_16_count_them(scorer):
    scores = evaluate({clip(): table([5] * 6 + [9] * 3)}, scorer).overall
    association = (6 * 6 / 10 + 3 * 3 / 10) / 9
    expected = {
        "IDF1": 1200 / 19,
        "IDsw": 1,
        "MOTA": 80,
        "HOTA": 100 * (0.9 * association) ** 0.5,
        "FP": 0,
        "FN": 1,
    }
    assert scores == pytest.approx(expected)


@SCORERS
def test_pooled_scores_weigh_boxes_and_the_mean_weighs_clips(scorer):
    scored = evaluate({clip("long", 30): table([1] * 30), clip("short"): table([])}, scorer)
    assert scored.clip_mean["IDF1"] == 50
    assert scored.overall["IDF1"] == pytest.approx(200 * 30 / 70)


@SCORERS
def test_a_clip_without_players_counts_its_false_boxes(scorer):
    empty = Clip("empty", 30, SIZE, 5, labels=table([]))
    assert evaluate({empty: table([1] * 5)}, scorer).overall["FP"] == 5
    assert evaluate({empty: table([])}, scorer).overall["FP"] == 0


def test_a_box_on_a_distractor_counts_neither_way():
    tracks = table([2] * 10, x=500)
    assert evaluate({clip(): tracks}, "trackeval").overall["FP"] == 10
    assert evaluate({replace(clip(), distractors=tracks): tracks}, "trackeval").overall["FP"] == 0


def test_a_box_that_fits_an_uncounted_label_better_than_a_distractor_is_false():
    tracks = table([2] * 10, x=500)
    beside = replace(clip(), distractors=table([3] * 10, x=510), uncounted=tracks)
    assert evaluate({beside: tracks}, "trackeval").overall["FP"] == 10


@SCORERS
def test_the_shortcuts_give_what_the_libraries_give_for_every_frame(scorer, monkeypatch):
    for seed in range(SEEDS):
        monkeypatch.setattr(identity, "_IDS_AT_ONCE", (1000, 30, 10)[seed % 3])
        tangled, tracks = tangled_clip(seed)
        counts = score_clip(tangled, tracks, scorer, hota=False).counts
        assert counts[2:] == plain_scores(tangled.labels, tracks, scorer), seed


def test_hota_is_the_same_to_the_last_bit_when_frames_share_steps():
    for seed in range(SEEDS):
        tangled, tracks = tangled_clip(seed)
        parts = hota.hota_parts(Overlaps.of(tangled.labels, tracks))
        assert hota.pooled_hota(parts) == plain_hota(tangled.labels, tracks), seed


def test_hota_is_the_same_in_stretches(monkeypatch):
    monkeypatch.setattr(hota, "_IDS_A_STRETCH", 20)
    for seed in range(SEEDS // 4):
        tangled, tracks = tangled_clip(seed, length=200, longest_stay=8)
        parts = hota.hota_parts(Overlaps.of(tangled.labels, tracks))
        assert len(parts) > 3
        assert hota.pooled_hota(parts) == pytest.approx(plain_hota(tangled.labels, tracks), 1e-12)


def test_trackeval_scores_equal_the_independent_scorer(real_data, tmp_path):
    for real in load_mhptd(real_data / "data/mhptd", "val", "stay", ReadOptions())[1:]:
        write_conditions(real, tmp_path, "val", seed=0)
    split, out = tmp_path / "noisy10/val", tmp_path / "out"
    assert (
        main(
            [
                "eval",
                "tracker=deep_eiou",
                "scorer=trackeval",
                "data=mot",
                f"data.root={split}",
                f"out={out}",
            ]
        )
        == 0
    )
    command = [sys.executable, real_data / "bench/score.py", split, out, "--json"]
    theirs = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    ours = json.loads((out / "metrics.json").read_text())
    assert ours["overall"]["IDsw"] > 0
    for name, scores in (ours["sequences"] | {"ALL": ours["overall"]}).items():
        assert {k: round(v, 2) for k, v in scores.items()} == {k: theirs[name][k] for k in scores}
