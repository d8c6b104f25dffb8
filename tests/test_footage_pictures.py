"""Stills and sequences as footage, and the working picture."""

import cv2
import numpy as np
import pytest

from hockeymot.clip import Clip
from hockeymot.data.sequences import write_sequence
from hockeymot.errors import InputError
from hockeymot.footage.framing import find_framing
from hockeymot.footage.sources import clip_footage, is_footage, open_footage
from hockeymot.rink.homography import project


class Listed:
    def __init__(self, pictures):
        self.pictures, self.calls = pictures, 0

    def read(self, frames):
        self.calls += 1
        return (self.pictures[frame - 1] for frame in frames)

    def fingerprint(self):
        return "listed"


def clip_of(*pictures):
    return Clip("clip", 10.0, pictures[0].shape[1::-1], len(pictures), pictures=Listed(pictures))


def plain(level, width=320, height=240):
    return np.full((height, width, 3), level, np.uint8)


def test_a_clip_is_streamed_from_one_read():
    clip = clip_of(*map(plain, range(10)))
    frames = list(clip_footage(clip).frames(0.3, 0.6))
    assert [frame[:2] for frame in frames] == [(4, 0.3), (5, 0.4), (6, 0.5)]
    assert [frame.thumbnail((8, 6))[5, 7, 0] for frame in frames] == [3, 4, 5]
    assert clip.pictures.calls == 1


def test_a_sequence_stops_at_a_broken_picture(tmp_path):
    write_sequence(tmp_path, clip_of(*[plain(200)] * 5))
    (tmp_path / "img1/000004.jpg").write_bytes(b"")
    footage = open_footage(tmp_path)
    assert find_framing(footage).size == (320, 240)
    assert [frame.number for frame in footage.frames()] == [1, 2, 3]
    assert "after frame 3" in footage.damage
    assert "000004.jpg" in footage.damage


def test_a_still_is_one_frame(tmp_path):
    path = tmp_path / "face-off é.PNG"
    cv2.imencode(".png", plain(90))[1].tofile(path)
    footage = open_footage(path)
    assert is_footage(path)
    assert (footage.name, footage.image_size) == ("face-off é", (320, 240))
    assert [(*frame[:2], frame.picture().max()) for frame in footage.frames()] == [(1, 0, 90)]


def test_what_holds_no_pictures_is_refused(tmp_path):
    (tmp_path / "text.jpg").write_text("hello")
    for name, cause in [("text.jpg", "not a readable"), ("gone.mp4", "no such"), ("", "seqinfo")]:
        with pytest.raises(InputError, match=cause):
            open_footage(tmp_path / name)
    with pytest.raises(InputError, match="no pictures"):
        clip_footage(Clip("boxes", 10.0, (320, 240), 5))


@pytest.mark.parametrize("black", [0, 16])
def test_bars_are_removed_though_the_footage_opens_in_black(black):
    picture = plain(black)
    picture[30:208, 12:310] = 200
    assert find_framing(clip_footage(clip_of(plain(black), picture))).window == (12, 30, 310, 208)


def test_a_dark_crowd_and_a_black_picture_are_kept_whole():
    dim, unlit = plain(200), plain(200)
    crowd = cv2.resize(np.random.default_rng(0).integers(0, 22, (15, 80), np.uint8), (320, 60))
    dim[:60] = dim[-60:] = crowd[..., None]
    unlit[:70] = 0
    for picture in (dim, unlit, plain(0)):
        assert find_framing(clip_footage(clip_of(picture))).window == (0, 0, 320, 240)


@pytest.mark.parametrize(
    ("size", "bar", "pixel_aspect", "working"),
    [
        ((1920, 1080), 240, 1.0, (960, 720)),
        ((1440, 1080), 0, 4 / 3, (1280, 720)),
        ((720, 576), 0, 64 / 45, (1024, 576)),
        ((720, 480), 0, 8 / 9, (720, 540)),
        ((3840, 720), 0, 1.0, (1920, 360)),
        ((361, 287), 11, 1.0, (339, 287)),
    ],
)
def test_working_pixels_map_back_to_the_source(size, bar, pixel_aspect, working):
    picture = plain(0, *size)
    picture[:, bar : size[0] - bar] = 100
    picture[150:170, 300:330] = 250
    footage = clip_footage(clip_of(picture))
    footage.pixel_aspect = pixel_aspect
    framing = find_framing(footage)
    shown = framing.picture(next(footage.frames()))
    assert framing.size == shown.shape[1::-1] == working
    assert shown.flags.c_contiguous
    spot = cv2.moments(shown[..., 0].clip(100) - np.float32(100))
    middle = np.array([[spot["m10"], spot["m01"]]]) / spot["m00"] + 0.5
    np.testing.assert_allclose(project(framing.to_source, middle), [[315, 160]], atol=0.15)


def test_real_bars_on_all_four_sides(real_data):
    for path in sorted((real_data / "data/footage/nhl-lowres").iterdir()):
        np.testing.assert_allclose(
            find_framing(open_footage(path)).window, (15, 46, 344, 241), atol=4
        )
