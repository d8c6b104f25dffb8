import dataclasses
import pickle

import numpy as np
import pytest

from hockeymot import Detections, InputError


def test_empty_is_valid_and_cues_are_absent():
    empty = Detections([], [])
    assert empty.xyxy.shape == (0, 4)
    assert empty.embeddings is None and empty.rink_xy is None and empty.track_ids is None


def test_is_frozen_and_apart_from_the_callers_arrays():
    xyxy = np.array([[0.0, 0, 10, 20]])
    found = Detections(xyxy, [0.5])
    xyxy[0, 0] = 5
    assert found.xyxy[0, 0] == 0
    with pytest.raises(ValueError, match="read-only"):
        found.xyxy[0, 0] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.scores = None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"xyxy": [[0, 0, 1]]}, "shape"),
        ({"xyxy": [[0, 0, 1, 1], [0, 0]]}, "array of numbers"),
        ({"xyxy": [[0, 0, 1, 1]], "scores": ["high"]}, "array of numbers"),
        ({"xyxy": [[0, 0, 1, 1]], "rink_xy": [[np.inf, 0]]}, "NaN for an unknown"),
        ({"xyxy": [[0, 0, 1, 1]], "scores": [1, 1]}, "scores must have shape"),
        ({"xyxy": [[0, 0, np.nan, 1]]}, "NaN"),
        ({"xyxy": [[50, 50, 10, 20]]}, "corners"),
        ({"xyxy": [[0, 0, 1e200, 1]]}, "far outside"),
        ({"xyxy": [[0, 0, 1, 1]], "scores": [90]}, "between 0 and 1"),
        ({"xyxy": [[0, 0, 1, 1]], "scores": [np.nan]}, "between 0 and 1"),
        ({"xyxy": [[0, 0, 1, 1]], "embeddings": [[np.inf]]}, "embeddings"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Detections(**arguments)


def test_rows_keep_their_cues_through_indexing_and_pickling():
    found = Detections([[0, 0, 1, 1], [2, 2, 3, 3]], rink_xy=[[1, 2], [3, 4]])
    assert pickle.loads(pickle.dumps(found[np.array([1])])).rink_xy.tolist() == [[3, 4]]


def test_round_trip_through_supervision():
    supervision = pytest.importorskip("supervision")
    ours = Detections([[0, 0, 10, 20]], [0.7], track_ids=[4], rink_xy=[[1, 2]], source_index=[-1])
    theirs = ours.to_supervision()
    assert theirs.tracker_id.tolist() == [4] and theirs.confidence.tolist() == [0.7]
    supervision.BoxAnnotator().annotate(np.zeros((30, 30, 3), np.uint8), theirs)
    back = Detections.from_supervision(theirs)
    assert {k: v.tolist() for k, v in vars(back).items()} == {
        k: v.tolist() for k, v in vars(ours).items()
    }
    assert len(Detections.from_supervision(supervision.Detections.empty())) == 0
