"""What `online` and `offline` add, with the shipped weights."""

from itertools import count, islice

import numpy as np
import pytest
from scenes import SIZE, box, ids_of, play, run, skater

from hockeymot import Detections, Frame, InputError, load_tracker
from hockeymot.boxes import iou
from hockeymot.clip import BoxTable
from hockeymot.cues import observe
from hockeymot.evaluation.metrics import evaluate
from hockeymot.simulation.dataset import SimulatedData, load_sim
from hockeymot.simulation.embeddings import simulate_embeddings
from hockeymot.trackers.offline.windows import windows
from hockeymot.training.truth import label_rows

BOTH = pytest.mark.parametrize("name", ["online", "offline"])
OTHERS = (skater(150, 120, 20), skater(1000, 150, -15, 10), skater(900, 560, 10, -10))


@pytest.fixture(scope="module")
def clips():
    return load_sim(SimulatedData(1, 20, 1, 20, 6, SIZE, "random"), "val", "stay")


def scores(name, clips, cues=(), change=lambda clip, frames: frames, **settings):
    frames = {
        clip: change(clip, list(observe(clip, "file", cues, None).frames())) for clip in clips
    }
    results = {clip: BoxTable.from_frames(run(name, frames[clip], **settings)) for clip in clips}
    return evaluate(results, "trackeval", hota=False).overall


@pytest.mark.parametrize(
    ("name", "least_idf1", "most_switches"), [("online", 91.0, 82), ("offline", 96.2, 28)]
)
def test_the_shipped_weights_keep_their_score(name, least_idf1, most_switches, clips):
    overall = scores(name, clips)
    assert overall["IDF1"] >= least_idf1 and overall["IDsw"] <= most_switches


@BOTH
@pytest.mark.parametrize("fps", [5, 30, 60])
@pytest.mark.parametrize("score", [0.8, 1.0])
def test_a_track_outlives_missed_detections(name, fps, score):
    frames = play(
        skater(300, 330, 150, absent=(1, 1.5)), *OTHERS, duration_s=3, fps=fps, score=score
    )
    assert len(ids_of(run(name, frames), 0)) == 1


@BOTH
@pytest.mark.parametrize("fps", [5, 30])
def test_players_who_cross_keep_their_ids(name, fps):
    results = run(name, play(skater(400, 300, 200), skater(820, 310, -200), *OTHERS, fps=fps))
    assert len(ids_of(results, 0)) == len(ids_of(results, 1)) == 1


@BOTH
@pytest.mark.parametrize("told", [False, True])
def test_a_fast_pan_at_a_low_rate_changes_no_id(name, told):
    places = [(700, 200), (820, 220), (950, 400), (1070, 330), (1150, 480)]
    frames = play(*(skater(x, y, -600) for x, y in places), duration_s=1.2, fps=5)
    if told:
        frames = [f._replace(camera_motion=np.array([[1, 0, -120], [0, 1, 0]])) for f in frames]
    results = run(name, frames)
    assert [len(ids_of(results, player)) for player in range(5)] == [1] * 5


@BOTH
def test_steady_boxes_stay_as_they_are(name):
    frames = play(skater(300, 330, 150), *OTHERS)
    for frame, result in zip(frames, run(name, frames), strict=True):
        assert np.array_equal(result.xyxy, frame.detections.xyxy[result.source_index])


def test_offline_fills_a_gap_where_the_player_was():
    results = run("offline", play(skater(300, 330, 150, absent=(1, 1.3)), *OTHERS))
    for frame in range(30, 39):
        filled = results[frame][results[frame].source_index < 0]
        assert filled.track_ids.tolist() == ids_of(results, 0)
        assert iou(filled.xyxy, np.array([box(300 + 5 * frame, 330)])) > 0.8


@pytest.fixture(scope="module")
def shaky():
    """Exact frames, and the same with jitter and a weak false box in three of them."""
    rng, exact = np.random.default_rng(0), play(skater(300, 330, 150), *OTHERS, duration_s=3)
    frames = []
    for number, frame in enumerate(exact):
        false = [box(600, 30, 40, 60)] * (40 <= number < 43)
        xyxy = [*(frame.detections.xyxy + rng.normal(0, 3, (4, 4))), *false]
        frames.append(
            Frame(Detections(xyxy, [*rng.uniform(0.8, 0.98, 4), *[0.3] * len(false)]), frame.time_s)
        )
    return exact, frames


@BOTH
def test_a_false_track_is_dropped(name, shaky):
    assert {int(i) for result in run(name, shaky[1]) for i in result.track_ids} == {1, 2, 3, 4}


def test_offline_smooths_jitter_unless_told_not_to(shaky):
    def error(results):
        return np.mean(
            [
                np.abs(r.xyxy - f.detections.xyxy[r.source_index]).mean()
                for r, f in zip(results, shaky[0], strict=True)
            ]
        )

    untouched = run("offline", shaky[1], refine_boxes=False)
    assert np.array_equal(untouched[9].xyxy, shaky[1][9].detections.xyxy[untouched[9].source_index])
    assert error(run("offline", shaky[1])) < 0.7 * error(untouched)


def test_short_windows_give_the_tracks_of_one_long_one(clips):
    whole, windowed = scores("offline", clips), scores("offline", clips, window_s=3)
    assert windowed["IDF1"] > whole["IDF1"] - 1 and windowed["IDsw"] <= whole["IDsw"] + 4


def test_offline_answers_while_an_endless_stream_goes_on():
    read = count()
    stream = (Frame(Detections([box(300 + n % 2, 300)]), n / 10) for n in read)
    results = list(islice(load_tracker("offline", image_size=SIZE, window_s=5).track(stream), 300))
    assert {int(i) for result in results for i in result.track_ids} == {1}
    assert next(read) < 400


@pytest.mark.parametrize("step_s", [0, 0.1, 50])
def test_windows_are_bounded_and_answer_for_each_frame_once(step_s):
    crowd = Detections([box(0, 0)] * 100)
    stream = (Frame(crowd, n * step_s, cut=n == 1700) for n in range(3000))
    spans = list(windows(stream, length_s=20, margin_s=3))
    assert [span.first + n for span in spans for n in span.answered] == list(range(3000))
    assert max(len(span.frames) for span in spans) <= 1000
    assert not any(frame.cut for span in spans for frame in span.frames[1:])


def test_doubtful_links_name_reported_tracks(clips):
    links = []
    for clip in clips:
        tracker = load_tracker("offline", image_size=SIZE)
        results = list(tracker.track(observe(clip, "file", (), None).frames()))
        links += tracker.doubtful_links
        for link in tracker.doubtful_links:
            assert link.confidence < 0.8 and link.time_s == (link.frame - 1) / clip.fps
            assert any(link.track_id in result.track_ids for result in results)
    assert any(link.rival_id for link in links)


@BOTH
def test_cues_help_even_when_they_come_and_go(name, clips):
    def with_passing_cues(clip, frames):
        found, times_s = clip.detections, np.arange(clip.length) / clip.fps
        shows = label_rows(found, clip.labels, clip.length)
        vectors = simulate_embeddings(clip.labels, found, shows, times_s, np.random.default_rng(5))
        vectors = np.split(vectors, found.bounds(clip.length)[1:-1])
        return [
            frame._replace(detections=frame.detections.replace(embeddings=own))
            if frame.time_s % 5 < 4
            else Frame(frame.detections.replace(rink_xy=None), frame.time_s)
            for frame, own in zip(frames, vectors, strict=True)
        ]

    assert (
        scores(name, clips, ("camera", "rink"), with_passing_cues)["IDsw"]
        < scores(name, clips)["IDsw"]
    )


@BOTH
def test_a_bad_camera_motion_is_refused(name):
    with pytest.raises(InputError, match="camera_motion"):
        run(name, [Frame(Detections([]), 0), Frame(Detections([]), 1, np.eye(2))])
