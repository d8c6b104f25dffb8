"""Runs as a table: its rows, its statistics, and its four forms."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import bootstrap

from hockeymot import InputError
from hockeymot.evaluation.metrics import Counts, Evaluation
from hockeymot.rink.homography import bridged, rink_positions
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.simulation.registration import misregistered
from hockeymot.study.comparison import Run, compare
from hockeymot.study.plot import write_plots
from hockeymot.study.tables import as_csv, as_latex, as_markdown

SIZES = np.array([100, 400, 900, 200, 1000, 300, 700, 500])


def scored(shares, seed=0, cells=None, scorer="trackeval", sweep="", data="", **settings):
    """A run that identifies these shares of each clip's boxes, and switches in the rest."""
    sizes = SIZES[: len(shares)]
    right = np.round(sizes * shares).astype(int)
    counts = {
        f"clip {n}": Counts(size, size, good, (size - good) // 10, 0, 0)
        for n, (size, good) in enumerate(zip(sizes.tolist(), right.tolist(), strict=True))
    }

    def scores(*parts):
        total = Counts(*np.sum(parts, axis=0))
        idf1 = 100 * total.identified / total.labelled
        return {"IDF1": idf1, "IDsw": total.switches, "HOTA": 0, "MOTA": 0}

    each = {name: scores(one) for name, one in counts.items()}
    pooled = scores(*counts.values())
    evaluation = Evaluation(scorer, each, pooled, pooled, counts)
    settings = {name: str(value) for name, value in settings.items()}
    given = (Path(f"run{seed}"), sweep, cells or {}, settings, data, seed, evaluation)
    return Run(*given, "stay", simulated=False, unfair=False)


def test_seeds_make_one_row_and_only_what_differs_makes_a_column():
    runs = [
        scored([share], seed, steps=steps, rate=0.01)
        for steps, shares in ((2, (0.8, 0.9, 1.0)), (4, (0.5,)))
        for seed, share in enumerate(shares)
    ]
    table = compare([*runs, runs[0]])
    assert table.columns == ["steps"] and [row.seeds for row in table.rows] == [3, 1]
    assert [row.scores["IDF1"] for row in table.rows] == [(90, 10), (50, None)]
    assert table.rows[1].changes["IDF1"] == (-40, None)  # one clip gives no interval


def test_the_interval_is_paired_and_equals_scipys():
    rng = np.random.default_rng(0)
    usual = rng.uniform(0.4, 0.9, 8).round(2)  # the clips differ far more than the trackers
    better = usual + rng.uniform(0.01, 0.06, 8).round(2)
    value, interval = compare([scored(usual, a=0), scored(better, a=1)]).rows[1].changes["IDF1"]

    def gain(size, before, after, axis=-1):
        return 100 * (size * (after - before)).sum(axis) / size.sum(axis)

    theirs = bootstrap((SIZES, usual, better), gain, paired=True, method="percentile", rng=rng)
    assert value == pytest.approx(gain(SIZES, usual, better))
    assert interval == pytest.approx(tuple(theirs.confidence_interval), abs=0.1) and interval[0] > 0


def test_a_row_is_compared_only_with_one_that_counts_alike():
    rows = [
        scored([share] * 2, cells={"row": row, "boxes": boxes}, key=share)
        for row, boxes, share in (("A", "1", 0.9), ("A", "2", 0.5), ("B", "1", 1), ("B", "2", 0.4))
    ]
    assert [round(row.changes["IDF1"].value) for row in compare(rows).rows[2:]] == [10, -10]
    assert round(compare(rows, baseline="B").rows[0].changes["IDF1"].value) == -10
    assert round(compare(rows, baseline="boxes=2").rows[2].changes["IDF1"].value) == 60
    unlike = [scored([1, 1], a=0), scored([1], a=1), scored([1, 1], scorer="motmetrics", a=2)]
    assert not any(row.changes for row in compare(unlike).rows)


def test_two_sweeps_with_the_same_points_stay_apart():
    runs = [scored([0.5], cells={"steps": "2"}, steps=2, epochs=epochs) for epochs in (5, 30)]
    assert [row.cells for row in compare(runs).rows] == [
        {"steps": "2", "epochs": epochs} for epochs in ("5", "30")
    ]
    with pytest.raises(InputError, match="same settings and seed"):
        compare([scored([0.5]), scored([0.6])])


def test_what_differs_between_sweeps_or_in_the_data_is_shown():
    runs = [scored([0.5], cells={"a": str(n)}, sweep=str(n), a=n, b=n) for n in (1, 2)]
    assert compare(runs).columns == ["a", "b"]
    edited = [scored([0.5], seed, data=data) for seed, data in enumerate(("first", "edited"))]
    assert [row.cells for row in compare(edited).rows] == [
        {"data or code": data} for data in ("first", "edited")
    ]


def test_the_note_says_what_is_unlike_and_few_clips_give_no_interval():
    table = compare([scored([0.5] * 4, a=0), scored([0.6] * 4, a=1), scored([0.6], a=2)])
    assert table.rows[1].changes["IDF1"] == (pytest.approx(10), None)
    assert "Rows differ in their clips" in table.note and "no interval" in table.note
    two = [scored([1], tracker=name, **{"tracker.limit": name}) for name in ("sort", "online")]
    assert compare(two).columns == ["tracker"]


def test_names_stay_text_in_every_form(tmp_path):
    names = ["=1+1", r"[a] \input{x} 5% & $\bad$", "<b>|*x*\n[y](z)"]
    table = compare([scored([0.5, 0.7], name=name) for name in names], per_clip=True)
    assert next(csv.DictReader(io.StringIO(as_csv(table))))["name"] == "'=1+1"
    assert r"{[}a] \textbackslash{}input\{x\} 5\% \& \$\textbackslash{}bad\$" in as_latex(table)
    assert r"\<b\>\|\*x\* [y\](z)" in as_markdown(table)
    write_plots([tmp_path / "plot.png"], table)  # as mathematics, the second name would not parse
    assert (tmp_path / "plot.png").stat().st_size > 5000


@pytest.mark.parametrize(("memory_s", "steps_m"), [(0, (0.5, 1)), (2, (0.1, 0.3))])
def test_simulated_homography_error_has_the_asked_size_and_memory(memory_s, steps_m):
    clip = simulate_clip(1, duration_s=10, fps=10, image_size=(1280, 720))
    wrong = misregistered(clip, 0.5, memory_s, np.random.default_rng(0))
    errors = rink_positions(clip.labels, wrong) - rink_positions(clip.labels, clip.homographies)
    assert np.median(np.linalg.norm(errors, axis=1)) == pytest.approx(0.5)
    order = np.lexsort((clip.labels.frames, clip.labels.boxes.track_ids))
    assert (
        steps_m[0] < np.median(np.linalg.norm(np.diff(errors[order], axis=0), axis=1)) < steps_m[1]
    )


def test_only_short_gaps_borrow_the_nearest_homography():
    nan = np.nan
    matrices = np.array([nan, 1, nan, nan, 2, nan, nan, nan, 3])[:, None, None] * np.ones((3, 3))
    np.testing.assert_equal(bridged(matrices, 1)[:, 0, 0], [1, 1, 1, 2, 2, 2, nan, 3, 3])
