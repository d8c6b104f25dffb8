import numpy as np
import pytest
from scenes import SIZE, box, ids_of, play, run, skater

from hockeymot import Detections, load_tracker
from hockeymot.trackers.deep_eiou import expanded_iou


def ids_after(*frames, **settings):
    """The ids of the last frame's boxes, 0 for none. A box is (x, score[, embedding])."""
    tracker = load_tracker("deep_eiou", image_size=SIZE, **settings)
    for number, rows in enumerate(frames):
        looks = [row[2] for row in rows] if rows and len(rows[0]) > 2 else None
        found = Detections(
            [box(row[0], 0, width=100) for row in rows], [row[1] for row in rows], embeddings=looks
        )
        result = tracker.update(found, number / 30)
    ids = np.zeros(len(rows), int)
    ids[result.source_index] = result.track_ids
    return ids.tolist()


def test_a_box_grows_2e_plus_2_times():
    a, b = np.array([0.0, 0, 100, 50]), np.array([100.0, 0, 200, 50])
    assert expanded_iou(a, b, 0.7) == pytest.approx((340 - 100) / (340 + 100))


def test_only_a_sure_box_starts_a_track():
    assert ids_after([(0, 0.75), (500, 0.65), (1000, 0.3)]) == [1, 0, 0]


def test_the_second_round_reaches_further_but_not_for_lost_tracks():
    # At a cost limit of 0.8, E = 0.7 reaches 227 pixels and E = 0.8 reaches 240.
    assert ids_after([(0, 0.9)], [(235, 0.9)]) == [1]
    assert ids_after([(0, 0.9)], [(235, 0.9)], high_rounds=1) == [2]
    assert ids_after([(0, 0.9)], [], [(235, 0.9)]) == [2]
    assert ids_after([(0, 0.9)], [], [(220, 0.9)]) == [1]


def test_a_low_box_keeps_a_live_track_only_and_only_nearby():
    assert ids_after([(0, 0.9)], [(90, 0.3)]) == [1]
    assert ids_after([(0, 0.9)], [(110, 0.3)]) == [0]
    assert ids_after([(0, 0.9)], [(0, 0.05)]) == [0]
    assert ids_after([(0, 0.9)], [], [(0, 0.3)]) == [0]


def test_a_newborn_track_is_reported_at_once_and_ends_at_its_first_miss():
    assert ids_after([], [(0, 0.9)]) == [1]
    assert ids_after([], [(0, 0.9)], [(150, 0.9)]) == [1]
    assert ids_after([], [(0, 0.9)], [(170, 0.9)]) == [2]
    assert ids_after([], [(0, 0.9)], [], [(0, 0.9)]) == [2]


def test_the_younger_of_two_duplicates_ends():
    both = [(0, 0.9), (2, 0.9)]
    assert ids_after([(0, 0.9)], both, both, [(0, 0.9)], both) == [1, 3]
    assert ids_after([(0, 0.9)], both, both, [(0, 0.9)], both, duplicate_iou=1) == [1, 2]


@pytest.mark.parametrize("fps", [10, 60])
@pytest.mark.parametrize(("gap_s", "tracks"), [(1.9, 1), (2.2, 2)])
def test_a_lost_track_is_kept_two_seconds(fps, gap_s, tracks):
    frames = play(skater(300, 300, absent=(0.5, 0.5 + gap_s)), duration_s=3, fps=fps)
    assert len(ids_of(run("deep_eiou", frames), 0)) == tracks


def test_appearance_decides_between_near_boxes_but_not_far_ones():
    red, blue = [1, 0], [0, 1]
    before = [(0, 0.9, red), (50, 0.9, blue)]
    assert ids_after(before, [(10, 0.9, blue), (40, 0.9, red)]) == [2, 1]
    assert ids_after(before, [(10, 0.9, blue), (40, 0.9, red)], cues=[]) == [1, 2]
    assert ids_after([(0, 0.9, red)], [(600, 0.9, red)]) == [2]
