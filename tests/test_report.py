import base64
import json
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from plain_scoring import plain_accumulator, plain_steps, tangled_clip
from scenes import SIZE, play, skater, write_clip
from trackeval.metrics import CLEAR

from hockeymot import Detections
from hockeymot.cli.main import main
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.mhptd import load_mhptd
from hockeymot.data.sequences import ReadOptions, write_sequence
from hockeymot.evaluation import report
from hockeymot.evaluation.metrics import score_clip, summed
from hockeymot.evaluation.scoresheet import Provenance
from hockeymot.evaluation.switches import CAUSES, assigned_ids, find_switches
from hockeymot.io.mot import write_mot

HOSTILE = "</script><b>{{content}}"
BYSTANDERS = (skater(700, 100), skater(900, 500))


def scene(*players, name="scene", **fields):
    """Two seconds at 30 frames a second. The first player has id 0."""
    table = BoxTable.from_frames(frame.detections for frame in play(*players))
    labels = table.replace(track_ids=table.boxes.teams, teams=None, scores=None)
    return Clip(name, 30, SIZE, 60, labels=labels, **fields)


def switched(clip, frame=31, without=()):
    """The labels as tracks, but player 0 is id 7 from `frame` on, and lacks some frames."""
    ids, frames = clip.labels.boxes.track_ids, clip.labels.frames
    tracks = clip.labels.replace(track_ids=np.where((ids == 0) & (frames >= frame), 7, ids))
    return tracks[~((ids == 0) & np.isin(frames, without))]


def only_switch(clip, tracks, given=None):
    found = find_switches(score_clip(clip, tracks, "motmetrics", hota=False), given)
    assert len(found.cause) == 1
    return CAUSES[found.cause[0]], found


def panning(speed_px_per_s):
    homographies = np.tile(np.eye(3), (60, 1, 1))
    homographies[:, 0, 2] = np.arange(60) / 30 * speed_px_per_s
    return homographies


def test_crossing_players_are_an_occlusion_even_if_one_is_missed():
    clip = scene(skater(200, 300, 100), skater(400, 300, -100), *BYSTANDERS)
    cause, found = only_switch(clip, switched(clip, without=range(27, 35)))
    assert (cause, found.covered_by[0]) == ("occlusion", 1)
    assert found.cover[0] == pytest.approx(1)


def test_an_overlap_long_before_is_no_occlusion():
    clip = scene(skater(200, 300, 200), skater(200, 320), *BYSTANDERS)
    assert only_switch(clip, switched(clip))[0] == "none fits"


def test_a_player_in_the_open_without_boxes_is_a_missed_detection():
    clip = scene(skater(200, 300, 50), *BYSTANDERS)
    cause, found = only_switch(clip, switched(clip, without=range(22, 31)))
    assert (cause, found.missed_s[0]) == ("missed detection", pytest.approx(0.3))


def test_a_box_that_the_tracker_dropped_is_no_missed_detection():
    clip = scene(skater(200, 300, 50), *BYSTANDERS)
    cause, found = only_switch(clip, switched(clip, without=[30]), given=clip.labels)
    assert (cause, found.untracked_s[0]) == ("dropped detection", pytest.approx(1 / 30))


def test_a_false_track_on_the_player_is_a_second_box():
    clip = scene(skater(300, 300))
    tracks = switched(clip)
    assert only_switch(clip, tracks)[0] == "none fits"
    extra = tracks[tracks.frames == 30]
    extra = extra.replace(xyxy=extra.boxes.xyxy + 15, track_ids=[99])
    both = Detections.concatenate([tracks.boxes, extra.boxes])
    cause, _ = only_switch(clip, BoxTable.sorted(np.r_[tracks.frames, 30], both))
    assert cause == "second box"


def test_a_return_is_a_re_entry_but_a_label_dropped_behind_a_player_is_not():
    clip = scene(skater(0, 300, absent=(0.5, 1)), skater(20, 300), *BYSTANDERS)
    cause, found = only_switch(clip, switched(clip))
    assert (cause, found.away_s[0]) == ("re-entry", pytest.approx(0.5))
    clip = scene(skater(200, 300, 100, absent=(0.9, 1.1)), skater(300, 300), *BYSTANDERS)
    assert only_switch(clip, switched(clip))[0] == "occlusion"


def test_labels_on_every_third_frame_are_no_re_entry():
    clip = scene(skater(200, 300), *BYSTANDERS)
    clip = replace(clip, labels=clip.labels[clip.labels.frames % 3 == 0])
    assert only_switch(clip, switched(clip))[0] == "none fits"


def test_a_pan_is_all_boxes_moving_and_not_one_fast_player():
    clip = scene(*(skater(0, y, 600) for y in (100, 300, 500)))
    cause, found = only_switch(clip, switched(clip))
    assert (cause, found.pan_widths_per_s[0]) == ("fast pan", pytest.approx(600 / 1280))
    for others in ((), BYSTANDERS[:1], BYSTANDERS):
        clip = scene(skater(0, 300, 600), *others)
        assert only_switch(clip, switched(clip))[0] == "none fits"


def test_homographies_judge_a_pan_wherever_there_are_any():
    followed = scene(skater(200, 300), *BYSTANDERS, homographies=panning(640))
    cause, found = only_switch(followed, switched(followed))
    assert (cause, found.pan_widths_per_s[0]) == ("fast pan", pytest.approx(0.5))
    rush = scene(*(skater(0, y, 600) for y in (100, 300, 500)), homographies=panning(0))
    assert only_switch(rush, switched(rush))[0] == "none fits"
    rush.homographies[20:50] = np.nan
    assert only_switch(rush, switched(rush))[0] == "fast pan"


def listed(clip, tracks, scorer):
    """Frame, player and new id of each switch."""
    scored = score_clip(clip, tracks, scorer, hota=False)
    rows = find_switches(scored).after
    columns = (clip.labels.frames, clip.labels.boxes.track_ids, assigned_ids(scored))
    return sorted(zip(*(column[rows].tolist() for column in columns), strict=True))


def assert_listed_as_counted(clip, tracks):
    events = plain_accumulator(clip.labels, tracks).mot_events.query("Type == 'SWITCH'")
    players, ids = (np.unique(table.boxes.track_ids) for table in (clip.labels, tracks))
    theirs = [(f + 1, players[int(o)], ids[int(h)]) for (f, _), _, o, h, _ in events.itertuples()]
    assert listed(clip, tracks, "motmetrics") == sorted(theirs)

    # TrackEval gives only a count, so it is asked for the count up to several frames.
    frames = np.array([frame for frame, _, _ in listed(clip, tracks, "trackeval")])
    steps = plain_steps(clip.labels, tracks)
    for last in np.linspace(0, steps["num_timesteps"], 7)[1:].astype(int):
        start = steps | {name: steps[name][:last] for name in ("gt_ids", "tracker_ids")}
        assert CLEAR({"PRINT_CONFIG": False}).eval_sequence(start)["IDSW"] == (frames <= last).sum()
    return len(theirs), len(frames)


def test_the_switches_are_those_that_each_scorer_counts():
    counts = [assert_listed_as_counted(*tangled_clip(seed)) for seed in range(8)]
    assert any(ours != theirs for ours, theirs in counts)


def test_the_switches_are_those_that_each_scorer_counts_on_real_tracks(real_data):
    clip = load_mhptd(real_data / "data/mhptd", "val", "stay", ReadOptions())[0]
    clip = replace(clip, labels=clip.labels.within(range(900)))
    rng, labels = np.random.default_rng(0), clip.labels
    # Whoever is further left in a frame has the lower id, so ids change at every crossing.
    order = np.lexsort((labels.boxes.xyxy[:, 0], labels.frames))
    ids = np.empty(len(labels), int)
    ids[order] = np.arange(len(labels)) - np.searchsorted(labels.frames, labels.frames)
    shaken = labels.boxes.xyxy + np.tile(rng.normal(0, 5, (len(labels), 2)), 2)
    tracks = BoxTable(labels.frames, Detections(shaken, track_ids=ids))
    assert min(assert_listed_as_counted(clip, tracks[rng.random(len(ids)) > 0.05])) > 50


class NumberedPictures:
    """Frame n is grey at 4 n."""

    def __init__(self):
        self.asked = []

    def read(self, frames):
        self.asked.append(list(frames))
        return (np.full((*SIZE[::-1], 3), 4 * frame, np.uint8) for frame in frames)


def run_of(results, name="a run", **provenance):
    clips = [score_clip(clip, tracks, "motmetrics") for clip, tracks in results.items()]
    return report.Run(name, Provenance(**provenance), clips, summed(clips, "motmetrics"))


def content_of(path):
    return json.loads(re.search('type="application/json">(.*?)</script>', path.read_text())[1])


def test_every_switch_is_listed_but_few_are_cropped_and_in_one_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_SKETCHES", 20)
    clip = scene(skater(200, 300), *BYSTANDERS, pictures=NumberedPictures())
    restless = clip.labels.replace(track_ids=np.arange(180))
    runs = [run_of({clip: restless}), run_of({clip: restless.within(range(30))})]
    report.write_report(tmp_path / "report.html", runs, "stay", report.CropBudget(6))
    shown = [run["clips"][0] for run in content_of(tmp_path / "report.html")["runs"]]
    assert [len(one["switches"]["frame"]) for one in shown] == [177, 84]
    views = [view for one in shown for pair in one["closeups"].values() for view in pair]
    cropped = [view for view in views if view["picture"]]
    assert (len(views), len(cropped)) == (40, 12)
    assert clip.pictures.asked == [sorted({view["frame"] for view in cropped})]
    for view in cropped:
        jpeg = np.frombuffer(base64.b64decode(view["picture"].partition(",")[2]), np.uint8)
        assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR).mean() == pytest.approx(
            4 * view["frame"], abs=1
        )


def test_the_timeline_has_each_id_each_gap_and_each_absence(tmp_path):
    clip = scene(skater(200, 300, absent=(1.5, 1.8)), *BYSTANDERS)
    run = run_of({clip: switched(clip, without=[1, 2, 10, 11])})
    report.write_report(tmp_path / "report.html", [run], "person", report.CropBudget(0))
    shown = content_of(tmp_path / "report.html")["runs"][0]["clips"][0]
    spans, gaps = (list(zip(*shown[part].values(), strict=True)) for part in ("spans", "gaps"))
    assert spans[:5] == [
        (0, 1, 2, -1),
        (0, 3, 30, 0),
        (0, 31, 45, 7),
        (0, 55, 60, 7),
        (1, 1, 60, 1),
    ]
    assert gaps == [(0, 10, 11)]


def test_the_page_in_a_browser(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    crossing = scene(
        skater(200, 300, 100), skater(400, 300, -100), name=HOSTILE, pictures=NumberedPictures()
    )
    plain = scene(skater(200, 300), *BYSTANDERS, name="plain", simulated=True)
    nothing = plain.labels[:0]
    empty = replace(plain, name="empty", labels=nothing)
    ours = {crossing: switched(crossing), plain: switched(plain, 46, [45]), empty: nothing}
    theirs = {crossing: switched(crossing, 33), plain: plain.labels, empty: nothing}
    runs = [run_of(ours, "<img src=x>"), run_of(theirs, trained_on=[HOSTILE])]
    report.write_report(tmp_path / "report.html", runs, "stay", report.CropBudget(5))

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        faults, requests = [], []
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        header, rows = page.inner_text("header"), page.locator("#list tbody tr")
        assert all(text in header for text in ("<img src=x>", "Simulated", f"trained on {HOSTILE}"))
        assert page.inner_text("#scores tbody td") == HOSTILE
        assert page.locator("img, header b, #scores b, #list b").count() == 0
        assert (rows.count(), page.locator("#detail image").count()) == (3, 2)

        x, y = page.evaluate("[timeline.x(33), timeline.y(0, 1) + 5]")
        page.click("#timeline", position={"x": x, "y": y})
        assert "frames 32 to 33" in page.inner_text("#detail")
        assert "switches too, at 0:01.00" in page.inner_text("#detail")
        page.select_option("#cause", label="occlusion")
        assert rows.count() == 2
        page.select_option("#cause", label="all")
        page.select_option("#run", label="A, where B has none")
        assert rows.count() == 1
        assert re.search(r"0:01.50.*missed detection.*no track for 0.03 s", rows.inner_text(), re.S)
        assert page.inner_text("#timeline-title") == "Timeline of plain"
        page.select_option("#clip", label="empty")
        assert rows.count() == 0
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url]


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """`hockeymot eval` on one labelled clip, whose tracks with one switch are in `results`."""
    monkeypatch.chdir(tmp_path)
    clip = scene(skater(200, 300, 150), skater(700, 100, 150))
    write_sequence(tmp_path / "data/scene", clip)
    write_mot(tmp_path / "results/scene.txt", switched(clip).within(range(3, 61)))
    return lambda *words: main(["eval", "data.root=data", *words])


def overall(folder):
    return json.loads((folder / "metrics.json").read_text())["overall"]


def test_eval_sets_another_run_beside_its_own(evaluate, tmp_path):
    assert evaluate("tracker=deep_eiou", "compare=results", "out=first") == 0
    assert evaluate("results=results", "compare=first", "out=second") == 0
    runs = content_of(tmp_path / "second/report.html")["runs"]
    assert [run["overall"] for run in runs] == [overall(tmp_path / n) for n in ("second", "first")]
    assert [run["overall"]["IDsw"] for run in runs] == [1, 0]
    assert [run["clips"][0]["knows_detections"] for run in runs] == [False, True]


def test_scoring_a_runs_files_keeps_its_warning(evaluate, tmp_path, capsys):
    assert evaluate("tracker=deep_eiou", "out=first") == 0
    path = tmp_path / "first/metrics.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"trained_on": ["scene", "other"]}))
    assert evaluate("results=first", "out=second") == 0
    assert "trained on scene." in capsys.readouterr().out
    assert content_of(tmp_path / "second/report.html")["runs"][0]["trained_on"] == ["scene"]


def test_result_files_are_never_harmed(evaluate, tmp_path):
    path = tmp_path / "results/scene.txt"
    before = path.read_bytes()
    assert evaluate("results=results", "out=results") == 0
    assert evaluate("results=results", "out=results", "scorer=trackeval", "overwrite=true") == 0
    assert evaluate("tracker=deep_eiou", "compare=results", "out=./results", "overwrite=true") == 2
    assert path.read_bytes() == before


def test_results_that_count_from_0_are_scored_right_or_refused(evaluate, tmp_path, capsys):
    path = tmp_path / "results/scene.txt"
    assert evaluate("results=results", "out=from_1") == 0
    rows = np.loadtxt(path, delimiter=",")
    rows[:, 0] -= 1
    np.savetxt(path, rows, "%g", ",")
    assert evaluate("results=results", "out=from_0") == 2
    assert "format.results.first_frame=0" in capsys.readouterr().err
    assert evaluate("results=results", "out=from_0", "format.results.first_frame=0") == 0
    assert overall(tmp_path / "from_0") == overall(tmp_path / "from_1")


def test_an_empty_result_file_misses_all_and_a_missing_one_is_named(evaluate, tmp_path, capsys):
    (tmp_path / "results/scene.txt").write_text("")
    assert evaluate("results=results", "out=empty") == 0
    assert overall(tmp_path / "empty")["FN"] == 120
    write_clip(tmp_path / "data/other")
    assert evaluate("results=results", "out=missing") == 2
    assert "other.txt: no such file (1 of 2" in capsys.readouterr().err
    assert not (tmp_path / "missing").exists()


def test_a_broken_picture_costs_only_its_crops(evaluate, tmp_path):
    (tmp_path / "data/scene/img1").mkdir()
    for frame in range(1, 61):
        (tmp_path / f"data/scene/img1/{frame:06d}.jpg").write_text("no picture")
    assert evaluate("results=results", "out=out") == 0
    assert "000030.jpg" in content_of(tmp_path / "out/report.html")["picture_faults"][0]
