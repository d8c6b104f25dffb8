from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

from hockeymot.clip import BoxTable, Clip
from hockeymot.detections import Detections
from hockeymot.drawing.overlay import annotate, track_colour
from hockeymot.errors import InputError
from hockeymot.io.video import write_video

CLIP = Clip("plain", fps=10, image_size=(1280, 720), length=1)
BOX = [600, 200, 660, 320]
MAP_CORNER = np.s_[540:, :400]


def from_above(pan_px=0):
    """A homography at 20 pixels a metre, with centre ice at (640 - pan_px, 360)."""
    return np.array([[1, 0, pan_px - 640], [0, -1, 360], [0, 0, 20.0]])


def one_track(boxes, **cues):
    return BoxTable.from_frames(Detections([box], track_ids=[7], **cues) for box in boxes)


def ink(picture):
    """How far each pixel is from the plain background."""
    return np.abs(picture.astype(int) - picture[0, -1]).max(axis=2)


def coloured(picture, track_id):
    return np.abs(picture.astype(int) - track_colour(track_id)).max(axis=2) < 10


def test_a_track_keeps_its_colour_whoever_else_is_there():
    both = Detections([[100, 200, 160, 320], BOX], track_ids=[3, 7])
    tracks = BoxTable.from_frames([both, both[1:]])
    first, second = annotate(replace(CLIP, length=2), tracks)
    assert coloured(first, 7)[260, 600] and coloured(second, 7)[260, 600]
    assert coloured(first, 3)[260, 100] and not coloured(first, 7)[260, 100]
    assert ink(second)[260, 100] == 0


def test_filled_boxes_are_lighter():
    (detected,) = annotate(CLIP, one_track([BOX], source_index=[0]))
    (filled,) = annotate(CLIP, one_track([BOX], source_index=[-1]))
    assert 0 < ink(filled)[260, 600] < 0.6 * ink(detected)[260, 600]


def test_a_trail_fades_and_ends_after_a_second():
    boxes = [[100 + 40 * step, 200, 160 + 40 * step, 320] for step in range(20)]
    *_, last = annotate(replace(CLIP, length=20), one_track(boxes))
    recent, old, gone = (ink(last)[320, 890 - 40 * steps_ago] for steps_ago in (2, 8, 11))
    assert recent > old > gone == 0


def test_a_player_standing_still_leaves_no_trail_when_the_camera_pans():
    pans_px = 30 * np.arange(6)
    tracks = one_track(np.array(BOX) - np.outer(pans_px, [1, 0, 1, 0]))
    clip = replace(CLIP, length=6)
    *_, without = annotate(clip, tracks)
    homographies = np.array([from_above(pan_px) for pan_px in pans_px])
    *_, carried = annotate(replace(clip, homographies=homographies), tracks)
    assert ink(without)[320, 560] > 0
    assert ink(carried)[310:330, 520:].max() == 0


def test_the_map_needs_homographies_and_has_the_far_boards_at_its_top():
    clip = replace(CLIP, homographies=from_above()[None])

    def dot(tracks):
        (picture,) = annotate(clip, tracks)
        return np.argwhere(coloured(picture, 7)[MAP_CORNER]).mean(axis=0)[::-1]

    centre = dot(one_track([BOX], rink_xy=[(0, 0)]))
    right, down = dot(one_track([BOX], rink_xy=[(20, 10)])) - centre
    assert right > 50 and down == pytest.approx(-right / 2, abs=1)
    assert dot(one_track([[620, 300, 660, 360]])) == pytest.approx(centre)
    (unmapped,) = annotate(CLIP, one_track([BOX], rink_xy=[(0, 0)]))
    assert ink(unmapped)[MAP_CORNER].max() == 0


@pytest.mark.parametrize("size", [(1280, 720), (33, 21), (1, 1)])
def test_awkward_boxes_and_unsolved_frames_are_ordinary(size):
    awkward = Detections(
        [[5, 5, 5, 5], [-1e6, -1e6, 1e6, 1e6], [5e5, 5e5, 1e6, 1e6], [-90, -90, -50, -50]],
        track_ids=[1, 2, 10**12, 0],
        rink_xy=[(np.nan, np.nan), (1e9, 0), (0, 0), (np.inf, 1)],
    )
    tracks = BoxTable.from_frames([awkward, Detections([]), awkward, awkward])
    homographies = np.array([from_above()] * 5)
    homographies[2] = np.nan
    clip = replace(CLIP, image_size=size, length=5, homographies=homographies)
    for table in (tracks, BoxTable.from_frames([])):
        assert [picture.shape for picture in annotate(clip, table)] == [(*size[::-1], 3)] * 5


def test_pictures_are_read_one_at_a_time_and_left_unchanged():
    source, served = np.full((720, 1280, 3), 90, np.uint8), []

    class Counting:
        def read(self, frames):
            for frame in frames:
                served.append(frame)
                yield source

    first = next(annotate(replace(CLIP, length=1000, pictures=Counting()), one_track([BOX])))
    assert served == [1]
    assert (source == 90).all() and (first[0, 0] == 90).all() and ink(first).any()


def test_boxes_without_ids_are_refused():
    with pytest.raises(InputError, match="track_ids"):
        next(annotate(CLIP, BoxTable.from_frames([Detections([BOX])])))


@pytest.mark.parametrize(
    ("size", "rate"), [((64, 48), Fraction(25)), ((65, 49), Fraction(30000, 1001))]
)
def test_video_is_what_browsers_play(tmp_path, size, rate):
    colours = [(30, 60, 20 * step) for step in range(12)]
    path = tmp_path / "new" / "clip.mp4"
    write_video(path, (np.full((*size[::-1], 3), c, np.uint8) for c in colours), float(rate))
    with av.open(path) as container:
        stream = container.streams.video[0]
        frames = list(container.decode(stream))
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        assert stream.average_rate == rate
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / float(rate))
    decoded = np.array([f.to_ndarray(format="bgr24", src_colorspace="ITU709") for f in frames])
    assert decoded.shape[1:3] == (size[1] + size[1] % 2, size[0] + size[0] % 2)
    assert np.abs(decoded.mean(axis=(1, 2)) - colours).max() < 5
    assert frames[0].colorspace == 1  # BT.709
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize(
    ("heights", "fps", "message"),
    [([], 30, "no pictures"), ([48, 48, 50], 30, "picture 3"), ([48], 0, "fps")],
)
def test_a_failed_video_leaves_the_old_file(tmp_path, heights, fps, message):
    path = tmp_path / "clip.mp4"
    path.write_bytes(b"old")
    with pytest.raises(InputError, match=message):
        write_video(path, (np.zeros((height, 64, 3), np.uint8) for height in heights), fps)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
