"""What is particular to the baselines. test_trackers.py has what they promise like the rest."""

import numpy as np
import pytest
import supervision
import trackers
from scenes import SIZE, box, ids_of, play, run, skater

from hockeymot import Detections, Frame
from hockeymot.cues import observe
from hockeymot.simulation.dataset import SimulatedData, load_sim


@pytest.mark.parametrize(
    ("name", "kind"),
    [("sort", "SORTTracker"), ("bytetrack", "ByteTrackTracker"), ("botsort", "BoTSORTTracker")],
)
def test_a_peer_gives_what_its_package_gives_at_its_defaults(name, kind):
    (clip,) = load_sim(SimulatedData(1, 1, 1, 2, 30, SIZE, "fair"), "val", "stay")
    frames, plain = list(observe(clip, "file", (), None).frames()), getattr(trackers, kind)()
    for (found, *_), ours in zip(frames, run(name, frames), strict=True):
        theirs = plain.update(supervision.Detections(found.xyxy.copy(), confidence=found.scores))
        theirs = theirs[theirs.tracker_id >= 0]
        assert (ours.track_ids - 1).tolist() == theirs.tracker_id.tolist()
        assert ours.xyxy.tolist() == theirs.xyxy.tolist()


def test_botsort_follows_a_given_camera_motion():
    frames = play(lambda time_s: box(300 + 200 * (time_s >= 1), 300))
    frames[30] = frames[30]._replace(camera_motion=np.array([[1, 0, 200], [0, 1, 0]]))
    assert ids_of(run("botsort", frames), 0) == [1]
    assert ids_of(run("botsort", frames, cues=[]), 0) == [1, 2]


def test_deep_sort_goes_by_appearance_inside_its_gate():
    def frame(number, *places):
        found = Detections([box(x, 300) for x in places], embeddings=np.eye(2), teams=[0, 1])
        return Frame(found, number / 30)

    frames = [frame(n, *((300, 312) if n < 10 else (312, 300))) for n in range(20)]
    assert ids_of(run("deep_sort", frames), 0) == [1]
    assert ids_of(run("deep_sort", frames, cues=[]), 0) == [1, 2]
    far = [frame(n, *((300, 900) if n < 10 else (900, 300))) for n in range(20)]
    assert ids_of(run("deep_sort", far), 0) == [1, 2]


@pytest.mark.parametrize(("absent", "ids"), [((0.5, 1.2), [1]), ((0.5, 1.7), [1, 2])])
def test_deep_sort_coasts_for_a_second(absent, ids):
    assert ids_of(run("deep_sort", play(skater(100, 300, 200, absent=absent))), 0) == ids
