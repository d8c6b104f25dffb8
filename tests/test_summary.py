import csv
from dataclasses import replace

import numpy as np
import pytest

from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.results import summary
from hockeymot.results.summary import smooth_motion, summarise
from hockeymot.results.summary_table import write_summary
from hockeymot.results.track_table import HEADER, write_track_table
from hockeymot.results.tracked import Timeline, Tracked
from hockeymot.rink.markings import NHL

TIMES_S = np.arange(90) / 30


def skater(times_s, x_m, y_m=0.0, first_frame=1, **cues):
    """Track 7, seen in every frame."""
    count = len(times_s)
    boxes = Detections(
        [[10, 20, 50, 110]] * count,
        track_ids=[7] * count,
        source_index=[0] * count,
        rink_xy=np.column_stack(np.broadcast_arrays(x_m, y_m)),
        **cues,
    )
    timeline = Timeline(first_frame, times_s, np.ones(count, int))
    return Tracked("game", timeline, BoxTable(np.arange(count) + first_frame, boxes), NHL)


def written(write, tracked, folder):
    write(folder / "table.csv", tracked)
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("speed_m_s", [0, 6, 40])
def test_a_steady_speed_is_exact_at_uneven_times_and_never_clamped(speed_m_s):
    times_s = 10_000 + np.random.default_rng(0).uniform(0.01, 0.15, 60).cumsum()
    run_m = speed_m_s * (times_s - times_s[0])
    tracked = skater(times_s, 0.6 * run_m, -0.8 * run_m, first_frame=300_001)
    motion, result = smooth_motion(tracked), summarise(tracked)
    assert motion.speeds_m_s == pytest.approx(speed_m_s, abs=1e-6)
    assert motion.rink_xy_m == pytest.approx(tracked.tracks.boxes.rink_xy, abs=1e-6)
    assert result.distances_m == pytest.approx(run_m[-1], abs=1e-6)
    assert (result.first_frames, result.last_times_s) == (300_001, times_s[-1])


@pytest.mark.parametrize("fps", [4, 7, 29.97, 60])
def test_no_result_draws_on_more_than_half_a_second(fps):
    times_s = np.arange(int(2 * fps)) / fps
    motions = [smooth_motion(skater(times_s, nudge)) for nudge in np.eye(len(times_s))]
    felt = np.array([(m.speeds_m_s > 1e-9) | (np.abs(m.rink_xy_m[:, 0]) > 1e-9) for m in motions])
    spans_s = [np.ptp(times_s[sources]) for sources in felt.T]
    assert 0.5 - 1 / fps < min(spans_s) <= max(spans_s) <= 0.5 + 1e-9


def test_noise_makes_no_spike_at_a_tracks_ends():
    rng, times_s = np.random.default_rng(1), TIMES_S[:31]
    noisy = (skater(times_s, 8 * times_s + rng.normal(0, 0.3, 31)) for _ in range(200))
    errors = np.array([smooth_motion(tracked).speeds_m_s for tracked in noisy]).std(axis=0)
    assert errors.max() < 0.7 and errors[[0, -1]].max() < 1.25 * errors[15]


def test_a_tight_turn_keeps_its_length():
    result = summarise(skater(TIMES_S, 4 * np.cos(1.5 * TIMES_S), 4 * np.sin(1.5 * TIMES_S)))
    assert result.distances_m == pytest.approx(6 * TIMES_S[-1], rel=0.03)


@pytest.mark.parametrize("hiatus", ["cut", "gap", "no position", "hole in time", "other track"])
def test_nothing_is_measured_across_a_break(hiatus):
    after = np.arange(90) >= 45
    x_m = 3 * TIMES_S + 20 * after
    if hiatus == "no position":
        x_m[44] = np.nan
    tracked = skater(TIMES_S + 5 * after * (hiatus == "hole in time"), x_m)
    if hiatus == "cut":
        tracked.timeline.shots[after] = 2
    elif hiatus == "gap":
        tracked = replace(tracked, tracks=tracked.tracks[np.arange(90) != 44])
    elif hiatus == "other track":
        tracked = replace(tracked, tracks=tracked.tracks.replace(track_ids=7 + after))
    result = summarise(tracked)
    assert result.top_speeds_m_s == pytest.approx(3) and result.mean_speeds_m_s == pytest.approx(3)
    assert result.distances_m.sum() == pytest.approx(8.75, abs=0.051)
    assert result.in_view_s.sum() == pytest.approx(3 - (hiatus == "gap") / 30)
    assert result.on_rink_s.sum() == pytest.approx(3 - (hiatus in ("gap", "no position")) / 30)


def test_working_in_batches_changes_nothing(monkeypatch):
    rng = np.random.default_rng(2)
    tracked = skater(np.arange(400) / 30, *rng.normal(size=(2, 400)))
    tracked.timeline.shots[:] = 1 + (rng.random(400) < 0.03).cumsum()
    whole = smooth_motion(tracked)
    monkeypatch.setattr(summary, "_SAMPLES_AT_ONCE", 50)
    assert smooth_motion(tracked).speeds_m_s == pytest.approx(whole.speeds_m_s, nan_ok=True)


def test_the_table_has_a_row_for_each_track_and_leaves_the_unknown_empty(tmp_path):
    x_m = np.where(np.arange(90) < 70, 3 * TIMES_S, np.nan)
    track_ids = np.repeat([9, 2, 5], [60, 10, 20])
    roles, teams = np.repeat([0, 1, 2, -1], [5, 55, 10, 20]), np.repeat([1, -1], [20, 70])
    tracked = skater(4 + TIMES_S, x_m, first_frame=121, roles=roles, teams=teams)
    tracked.timeline.shots[60:] = 2
    tracks = tracked.tracks.replace(track_ids=track_ids)
    write_summary(tmp_path / "a.csv", replace(tracked, tracks=tracks, names={9: "Hernandez, A"}))
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "track_id,name,role,team,shot,first_frame,last_frame,first_time_s,last_time_s,"
        "in_view_s,on_rink_s,distance_m,mean_speed_m_s,top_speed_m_s",
        "2,,official,,2,181,190,6.0000,6.3000,0.33,0.33,,,",
        "5,,,,2,191,210,6.3333,6.9667,0.67,0.00,,,",
        '9,"Hernandez, A",goalie,1,1,121,180,4.0000,5.9667,2.00,2.00,5.90,3.00,3.00',
    ]


@pytest.mark.parametrize(
    ("name", "cell"),
    [("=1+1", "'=1+1"), ("\t@a", "'@a"), ("a;-1", "a;'-1"), ('Jean-Luc "Ö"', 'Jean-Luc "Ö"')],
)
def test_names_stay_text(tmp_path, name, cell):
    tracked = replace(skater(TIMES_S, TIMES_S), names={7: name})
    assert written(write_summary, tracked, tmp_path)[0]["name"] == cell


def test_the_track_table_has_real_times_and_shots(tmp_path):
    tracked = skater(np.array([5, 5.04, 5.2]), [1, 2, np.nan], first_frame=126)
    tracked.timeline.shots[:] = 3, 3, 4
    rows = written(write_track_table, tracked, tmp_path)
    assert [(row["frame"], row["time_s"], row["shot"], row["rink_x_m"]) for row in rows] == [
        ("126", "5.0000", "3", "1.00"),
        ("127", "5.0400", "3", "2.00"),
        ("128", "5.2000", "4", ""),
    ]
    assert ",".join(rows[0]) == HEADER


@pytest.mark.parametrize("length", [0, 1, 9])
def test_no_tracks_give_only_the_headers(tmp_path, length):
    nothing = Detections([])
    for boxes in (nothing, nothing.replace(track_ids=[], rink_xy=[], roles=[])):
        tracked = Tracked("a", Timeline.steady(length, 30), BoxTable(np.empty(0, int), boxes), NHL)
        for write in (write_summary, write_track_table):
            assert written(write, tracked, tmp_path) == []
