import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hockeymot.boxes import areas, iou, to_xywh
from hockeymot.errors import InputError
from hockeymot.rink.homography import project, rink_positions
from hockeymot.rink.markings import NHL
from hockeymot.simulation import broadcast
from hockeymot.simulation.body import Posture
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.simulation.roster import PEOPLE

SMALL = (640, 360)


@pytest.fixture(scope="module")
def clips():
    return [simulate_clip(seed) for seed in range(6)]


def true_positions_m(clip):
    posture = clip.pictures.scene.posture(np.arange(clip.length) / clip.fps)
    return np.stack([posture.x_m, posture.y_m], axis=-1)


def picture_of(clip, frame=1):
    return next(clip.pictures.read([frame])).astype(int)


def posed(places_m, aim_m=(0, 0)):
    """A still frame and its boxes by person. Those not in `places_m` stand out of sight."""
    pictures = simulate_clip(0, duration_s=0.1, image_size=SMALL).pictures
    scene = pictures.scene
    postures = np.repeat(scene.postures[-1:], len(scene.postures), axis=0)
    x_row = Posture._fields.index("x_m")
    for person in range(PEOPLE):
        postures[:, x_row : x_row + 2, person] = places_m.get(person, (-28, 0))
    aims = np.tile([*aim_m, 16.0], (len(postures), 1))
    scene = replace(
        scene, postures=postures, puck=scene.puck * 0 - 28, camera=replace(scene.camera, aims=aims)
    )
    labels = broadcast._labels(scene, np.zeros(1), SMALL).boxes
    picture = next(replace(pictures, scene=scene).read([1])).astype(int)
    return picture, dict(zip(labels.track_ids - 1, labels.xyxy, strict=True))


def differs(a, b, by=40):
    return np.abs(a - b).max(axis=2) > by


def test_rink_has_regulation_size_and_paint_stays_on_it():
    assert np.ptp(NHL.boards(), axis=0) == pytest.approx([60.96, 25.908], abs=1e-3)
    paint_m = np.vstack([marking.polygon_m for marking in NHL.markings()])
    assert np.abs(NHL.nearest_inside(paint_m) - paint_m).max() < 0.03
    corner_m = NHL.nearest_inside(np.array([30.48, 12.954]))
    assert corner_m == pytest.approx(np.array([30.48, 12.954]) - 8.5344 * (1 - 0.5**0.5))


def test_footpoints_land_on_the_true_positions(clips):
    for clip in clips:
        xyxy = clip.labels.boxes.xyxy
        whole = clip.labels[((xyxy[:, :2] > 0) & (xyxy[:, 2:] < clip.image_size)).all(axis=1)]
        truth_m = true_positions_m(clip)[whole.frames - 1, whole.boxes.track_ids - 1]
        errors_m = np.linalg.norm(rink_positions(whole, clip.homographies) - truth_m, axis=1)
        # The box's bottom edge is the nearer skate, not the point between the skates.
        assert np.median(errors_m) < 0.5
        assert errors_m.max() < 1.3


def test_rink_axes_point_right_and_away(clips):
    middle, right, above = project(
        clips[0].homographies[0], np.array([(640.0, 360), (740, 360), (640, 260)])
    )
    assert right[0] > middle[0]
    assert above[1] > middle[1]


def test_people_move_at_skating_speeds_inside_the_boards_and_not_through_each_other(clips):
    for clip in clips:
        positions_m = true_positions_m(clip)
        speeds_m_s = np.linalg.norm(np.diff(positions_m, axis=0), axis=2) * clip.fps
        assert 7 < speeds_m_s.max() < 11
        assert 2.5 < np.median(speeds_m_s[:, :10]) < 6.5
        assert np.allclose(NHL.nearest_inside(positions_m, 0.3), positions_m)
        first, second = np.triu_indices(PEOPLE, 1)
        gaps_m = np.linalg.norm(positions_m[:, first] - positions_m[:, second], axis=2)
        assert 0.45 < gaps_m.min() < 1


def test_boxes_resemble_real_ones(clips):
    """The bounds bracket MHPTD's figures, which docs/simulator.md lists."""
    xywh = to_xywh(np.vstack([clip.labels.boxes.xyxy for clip in clips]))
    assert 6.5 < len(xywh) / sum(clip.length for clip in clips) < 10
    assert 105 < np.median(xywh[:, 3]) < 140
    assert np.percentile(xywh[:, 2] / xywh[:, 3], [5, 50, 95]) == pytest.approx(
        [0.4, 0.61, 0.97], abs=0.07
    )
    overlapped = [
        (iou(boxes.xyxy, boxes.xyxy) > 0.2).sum(axis=1) > 1
        for clip in clips
        for boxes in clip.labels.by_frame(clip.length)
    ]
    assert 0.08 < np.concatenate(overlapped).mean() < 0.2


def test_labels_lie_in_the_picture_and_keep_each_persons_role_and_team(clips):
    for clip in clips:
        boxes = clip.labels.boxes
        assert (boxes.xyxy >= 0).all() and (boxes.xyxy[:, 2:] <= clip.image_size).all()
        assert (areas(boxes.xyxy) > 0).all()
        assert len(set(zip(clip.labels.frames, boxes.track_ids, strict=True))) == len(boxes)
        people = set(zip(boxes.track_ids, boxes.roles, boxes.teams, strict=True))
        assert len(people) == len(set(boxes.track_ids))
        assert boxes.track_ids.min() == 1
        assert ((boxes.teams == -1) == (boxes.roles == 2)).all()


def test_a_seed_is_one_play_at_any_rate_size_and_duration():
    fast = simulate_clip(3, duration_s=4, fps=60)
    slow = simulate_clip(3, duration_s=3, fps=5, image_size=SMALL)
    shared = fast.labels[(fast.labels.frames % 12 == 1) & (fast.labels.frames <= 180)]
    assert (fast.length, slow.length) == (240, 15)
    assert np.array_equal(shared.boxes.track_ids, slow.labels.boxes.track_ids)
    assert np.allclose(shared.boxes.xyxy, 2 * slow.labels.boxes.xyxy, atol=0.01)


def test_a_frame_is_the_same_however_it_is_read():
    clip = simulate_clip(1, duration_s=1.5, image_size=(320, 180))
    in_order = list(clip.pictures.read(range(1, clip.length + 1)))
    again = pickle.loads(pickle.dumps(simulate_clip(1, duration_s=1.5, image_size=(320, 180))))
    assert np.array_equal(picture_of(again, 40), in_order[39])
    assert not np.array_equal(in_order[38], in_order[39])
    assert again.pictures.fingerprint() == clip.pictures.fingerprint()


def test_fingerprint_follows_every_argument():
    base = {"seed": 0, "duration_s": 1}
    changes = [{}, {"seed": 1}, {"duration_s": 2}, {"fps": 30.01}, {"image_size": SMALL}]
    prints = {simulate_clip(**base | change).pictures.fingerprint() for change in changes}
    assert len(prints) == len(changes)


def test_boxes_load_nothing_heavy_and_fingerprint_covers_the_code_that_pictures_load():
    script = """
import sys
from hockeymot.simulation import broadcast
clip = broadcast.simulate_clip(0, duration_s=1)
assert not {"cv2", "numba", "scipy", "torch"} & sys.modules.keys()
import hockeymot.simulation.renderer
print(*(name for name in sys.modules if name.startswith("hockeymot.simulation.")))
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    covered = {"hockeymot." + path.replace("/", ".") for path in broadcast._PIXEL_MODULES}
    assert "hockeymot.simulation.figures" in loaded
    assert set(loaded) <= covered


@pytest.mark.parametrize("size", [(321, 243), (90, 400), (1920, 1080), (1, 1)])
def test_any_picture_size_renders(size):
    clip = simulate_clip(2, duration_s=0.2, image_size=size)
    (picture,) = clip.pictures.read([clip.length])
    assert (picture.shape, picture.dtype) == ((size[1], size[0], 3), np.uint8)


def test_painted_lines_lie_where_the_homography_says():
    clip = simulate_clip(4, fps=5)
    blue_line_m = np.column_stack([np.full(40, NHL.blue_line_x_m), np.linspace(-6, 11, 40)])
    blueness = {0.0: [], 0.25: [], -0.25: []}  # the line is 0.3 m wide
    frames = range(1, clip.length + 1, 5)
    for frame, picture in zip(frames, clip.pictures.read(frames), strict=True):
        for offset_m, found in blueness.items():
            to_pixels = np.linalg.inv(clip.homographies[frame - 1])
            pixels = project(to_pixels, blue_line_m + np.array([offset_m, 0]))
            x, y = pixels[((pixels > 0) & (pixels < clip.image_size)).all(axis=1)].astype(int).T
            found.extend(picture[y, x, 0].astype(int) - picture[y, x, 2] > 50)
    assert np.mean(blueness[0.0]) > 0.85
    assert np.mean(blueness[0.25] + blueness[-0.25]) < 0.1


def test_a_box_fits_the_drawn_body():
    official = PEOPLE - 1  # who has no stick
    empty, _ = posed({})
    picture, boxes = posed({official: (-2, 2)})
    rows, columns = np.nonzero(differs(picture, empty, by=60))
    drawn = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert drawn == pytest.approx(boxes[official], abs=1.5)


@pytest.mark.parametrize(("near", "far"), [(0, 5), (5, 0)])
def test_nearer_players_hide_farther_ones_which_keep_their_boxes(near, far):
    empty, _ = posed({})
    near_alone, _ = posed({near: (2, 0)})
    far_alone, _ = posed({far: (2, 0.8)})
    both, boxes = posed({near: (2, 0), far: (2, 0.8)})
    contested = differs(near_alone, empty) & differs(far_alone, empty)
    contested &= differs(near_alone, far_alone)
    assert contested.sum() > 50
    nearer_wins = np.abs(both - near_alone).sum(axis=2) < np.abs(both - far_alone).sum(axis=2)
    assert nearer_wins[contested].mean() > 0.85
    assert boxes.keys() == {near, far}


def test_the_near_boards_hide_legs():
    empty, _ = posed({}, aim_m=(0, -10))
    picture, boxes = posed({PEOPLE - 1: (1, -12.5)}, aim_m=(0, -10))
    _, top, _, bottom = boxes[PEOPLE - 1]
    rows = np.flatnonzero(differs(picture, empty).any(axis=1))
    assert rows.min() == pytest.approx(top, abs=2)
    assert rows.max() < bottom - 0.3 * (bottom - top)


@pytest.mark.parametrize(
    "bad", [{"seed": -1}, {"fps": 0}, {"duration_s": float("nan")}, {"image_size": (0, 720)}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        simulate_clip(**{"seed": 0} | bad)


def test_frames_outside_the_clip_are_refused(clips):
    with pytest.raises(InputError, match="frames 1 to 600"):
        list(clips[0].pictures.read([601]))
