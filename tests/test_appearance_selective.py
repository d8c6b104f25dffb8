import numpy as np
import pytest

from hockeymot.appearance.encoder import Encoder
from hockeymot.appearance.selective import REFRESH_S, SelectiveEncoder

PAN = np.array([[1.0, 0, 200], [0, 1, 0], [0, 0, 1]])


class Stamps(Encoder):
    """A box's vector is the number that its picture is filled with, and the box's left edge."""

    size = 2

    def cut(self, picture_bgr, xyxy):
        return np.column_stack([np.full(len(xyxy), picture_bgr[0, 0, 0]), xyxy[:, 0]])

    def embed_crops(self, crops):
        return crops


def embed(selective, number, lefts, motion=None, step_s=0.1):
    boxes = np.reshape([[x, 0, x + 50, 100] for x in lefts], (-1, 4)).astype(float)
    picture = np.full((1, 1, 3), number, np.uint8)
    return selective.embed(picture, boxes, number * step_s, motion).tolist()


@pytest.fixture
def selective():
    selective = SelectiveEncoder(Stamps())
    embed(selective, 0, [0, 500, 540, 1000])
    return selective


def test_only_lone_boxes_that_go_on_keep_their_vectors(selective):
    vectors = embed(selective, 1, [1010, 500, 540, 750, 10])
    assert vectors == [[0, 1000], [1, 500], [1, 540], [1, 750], [0, 0]]


def test_a_box_that_had_or_gets_a_neighbour_is_embedded(selective):
    assert embed(selective, 1, [0, 60, 505]) == [[1, 0], [1, 60], [1, 505]]


def test_a_vector_is_refreshed_when_it_is_old(selective):
    stamps = [embed(selective, n, [0], step_s=0.4 * REFRESH_S)[0][0] for n in range(1, 7)]
    assert stamps == [0, 0, 3, 3, 3, 6]


def test_boxes_are_followed_through_a_pan(selective):
    assert embed(selective, 1, [0, 200], PAN) == [[1, 0], [0, 0]]


def test_nothing_is_kept_over_a_cut_or_an_empty_frame(selective):
    selective.reset()
    assert embed(selective, 1, [0]) == [[1, 0]]
    assert embed(selective, 2, []) == []
    assert embed(selective, 3, [0]) == [[3, 0]]
