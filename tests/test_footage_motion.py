"""Cuts, the ice and camera motion, on simulated and real broadcasts."""

import weakref
from functools import cache
from itertools import groupby, islice, pairwise

import cv2
import numpy as np
import pytest

from hockeymot.footage import cuts
from hockeymot.footage.camera_motion import CameraMotion
from hockeymot.footage.cuts import mark_shots
from hockeymot.footage.framing import find_framing
from hockeymot.footage.ice import ice_mask
from hockeymot.footage.sources import open_footage, picture_frame
from hockeymot.footage.turn import fit_turn
from hockeymot.rink.homography import project
from hockeymot.simulation.broadcast import simulate_clip

SIZE = (480, 270)
SPOTS = np.mgrid[24:480:72, 60:270:60].reshape(2, -1).T.astype(float)
NOBODY = np.zeros((0, 4))


def with_score(picture, top=12):
    picture = picture.copy()
    picture[top : top + 26, 100:380] = (90, 30, 10)
    cv2.putText(picture, "HOME 2 - 1 AWAY 12:07", (106, top + 20), 0, 0.65, (255, 255, 255), 2)
    return picture


@cache
def shot(seed, first=0):
    """40 frames at 30 a second: pictures, homographies and boxes."""
    clip = simulate_clip(seed, duration_s=6, image_size=SIZE)
    pictures = [with_score(p) for p in clip.pictures.read(range(first + 1, first + 41))]
    boxes = [people.xyxy for people in clip.labels.by_frame(clip.length)]
    return pictures, clip.homographies[first : first + 40], boxes[first : first + 40]


def shots(pictures, fps=30):
    frames = (picture_frame(n, (n - 1) / fps, picture) for n, picture in enumerate(pictures, 1))
    marked = list(mark_shots(frames))
    assert [frame.number for frame, _ in marked] == list(range(1, len(marked) + 1))
    return [number for _, number in marked]


def mix(old, new, share):
    return cv2.addWeighted(old, 1 - share, new, share, 0)


def wipe(old, new, share):
    return np.where(np.arange(SIZE[0])[:, None] < share * SIZE[0], new, old)


def through(level):
    def fade(old, new, share):
        return mix(old if share < 0.5 else new, np.full_like(old, level), 1 - abs(2 * share - 1))

    return fade


def turned(pan, tilt=0.0, zoom=1.0):
    """(3, 3) on pixels counted from the corner, for angles in radians."""
    before, after = (np.array([[f, 0, 240], [0, f, 135], [0, 0, 1]]) for f in (700, 700 * zoom))
    return after @ cv2.Rodrigues(np.array([tilt, pan, 0.2 * pan]))[0] @ np.linalg.inv(before)


def warped(picture, motion):
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    matrix = np.linalg.solve(half, motion @ half)
    return cv2.warpPerspective(picture, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE)


def miss_px(found, true):
    return np.linalg.norm(project(found, SPOTS) - project(true, SPOTS), axis=1).mean()


def motion_between(before, after, people=NOBODY):
    camera = CameraMotion()
    assert camera.update(before, people) is None
    return camera.update(after, people)


@pytest.mark.parametrize("step", [1, 4])
def test_hard_cuts_also_within_one_camera(step):
    parts = [part[0][::step] for part in (shot(1), shot(1, 130), shot(2))]
    expected = [number for number, part in enumerate(parts, 1) for _ in part]
    assert shots([picture for part in parts for picture in part], 30 / step) == expected


def test_a_cut_is_found_between_bars():
    pictures = [np.pad(p, ((70, 70), (25, 25), (0, 0))) for p in shot(1)[0][:15] + shot(2)[0][:15]]
    assert shots(pictures) == [1] * 15 + [2] * 15


@pytest.mark.parametrize(
    ("effect", "length"), [(mix, 6), (mix, 29), (wipe, 15), (through(0), 15), (through(255), 25)]
)
def test_gradual_transitions_belong_to_no_shot(effect, length):
    old, new = shot(1)[0], shot(2)[0]
    shares = np.linspace(0, 1, length + 2)[1:-1]
    between = map(effect, old[-length:], new, shares)
    numbers = shots([*old[:-length], *between, *new[length:]])
    assert [number for number, _ in groupby(numbers)] == [1, 0, 2]
    assert numbers[40 - length // 2] == 0
    assert numbers.count(0) <= length + 9


def test_a_replay_logo_that_slides_across_ends_the_shot():
    logo = np.full((270, 760, 3), (140, 40, 20), np.uint8)
    cv2.putText(logo, "REPLAY", (30, 200), 0, 6, (40, 40, 220), 25)
    pictures = [np.pad(p, ((0, 0), (760, 760), (0, 0))) for p in shot(1)[0][:20] + shot(2)[0][:20]]
    for picture, left in zip(pictures[10:30], range(0, 1240, 62), strict=True):
        picture[:, left : left + 760] = logo
    numbers = shots([picture[:, 760:-760] for picture in pictures])
    assert numbers[0] == 1 < numbers[-1]


def flash(pictures):
    return [cv2.add(p, (170, 170, 170)) if i in (10, 25, 26) else p for i, p in enumerate(pictures)]


def new_graphic(pictures):
    return pictures[:20] + [with_score(with_score(p, 200), 228) for p in pictures[20:]]


def spectator(pictures):
    tops = np.clip(600 - 22 * np.arange(40), 250, None).tolist()
    return [
        cv2.ellipse(picture.copy(), (200, top), (80, 130), 0, 0, 360, (40, 30, 35), -1)
        for picture, top in zip(pictures, tops, strict=True)
    ]


def repeats(pictures):
    return [pictures[index // 4 * 4] for index in range(40)]


def whip(pictures):
    lefts = (140 - 140 * np.cos(np.pi * np.clip((np.arange(41) - 15) / 10, 0, 1))).astype(int)
    return [
        cv2.blur(picture, (1 + (later - left) // 2, 1))[45:160, left : left + 200]
        for picture, (left, later) in zip(pictures, pairwise(lefts), strict=True)
    ]


@pytest.mark.parametrize("event", [flash, new_graphic, spectator, repeats, whip])
def test_these_are_no_cuts(event):
    assert set(shots(event(shot(1)[0]))) == {1}


def test_few_frames_and_blank_ones():
    picture = shot(1)[0][0]
    assert shots([]) == []
    assert shots([picture]) == [1]
    assert shots([0 * picture] * 3 + [picture] * 3) == [0, 0, 0, 1, 1, 1]
    assert shots([picture] * 3 + [shot(2)[0][0]] * 3, fps=0.5) == [1, 1, 1, 2, 2, 2]


def test_few_large_frames_wait_and_cuts_are_still_found(monkeypatch):
    monkeypatch.setattr(cuts, "_MOST_WAITING_PIXELS", 10 * SIZE[0] * SIZE[1])
    alive = []

    def frames():
        for index, picture in enumerate(shot(1)[0] + shot(2)[0]):
            copy = picture.copy()
            alive.append(weakref.ref(copy))
            assert sum(reference() is not None for reference in alive) <= 13
            yield picture_frame(index + 1, index / 30, copy)

    assert [number for _, number in mark_shots(frames())] == [1] * 40 + [2] * 40


@pytest.mark.parametrize("step", [1, 3, 7])
def test_chained_motion_stays_on_the_true_camera(step):
    pictures, homographies, boxes = shot(2)
    camera, total = CameraMotion(), np.eye(3)
    camera.update(pictures[0], boxes[0])
    for index in range(step, 36, step):
        total = camera.update(pictures[index], boxes[index]) @ total
    true = np.linalg.solve(homographies[index], homographies[0])
    assert miss_px(np.eye(3), true) > 10
    assert miss_px(total, true) < 1


def test_a_pan_of_a_fifth_is_followed_past_graphics_on_the_ice():
    picture = shot(1)[0][0]
    first, second = turned(-0.07), turned(0.07, 0.01, 1.05)
    before, after = (with_score(warped(picture, motion), 225) for motion in (first, second))
    assert miss_px(motion_between(before, after), second @ np.linalg.inv(first)) < 0.5


def test_the_crowd_and_boxed_people_have_no_say():
    picture = shot(1)[0][0]
    crowd = cv2.resize(np.random.default_rng(0).integers(0, 130, (20, 130, 3), np.uint8), (520, 80))
    before, after = picture.copy(), picture.copy()
    before[:80], after[:80] = crowd[:, :480], crowd[:, 6:486]
    after[80:, :300] = picture[80:, 4:304]
    motion = motion_between(before, after, np.array([[0, 90, 290, 270]]))
    assert miss_px(motion, np.eye(3)) < 0.2


def test_points_along_the_far_boards_fix_the_whole_picture():
    rng = np.random.default_rng(0)
    true = turned(0.03, 0.005, 1.02)
    boards = np.stack([np.linspace(10, 450, 40), 60 + rng.uniform(-3, 3, 40)], axis=1)
    landed = project(true, boards) + rng.normal(0, 0.1, boards.shape)
    centring = np.array([[1, 0, -240], [0, 1, -135], [0, 0, 480]]) / 480
    before, after = project(centring, boards), project(centring, landed)
    start, _ = cv2.estimateAffinePartial2D(before, after)
    turn = fit_turn(before, after, start, 0.25 / 480)
    assert miss_px(np.linalg.solve(centring, turn.matrix @ centring), true) < 0.3


def test_no_motion_is_given_that_cannot_be_trusted():
    picture = shot(1)[0][0]
    assert motion_between(picture, shot(2)[0][0]) is None
    for blank in (0 * picture, 0 * picture + 220, picture[:2, :3], picture[:, :1]):
        assert motion_between(blank, blank) is None
    camera = CameraMotion()
    camera.update(picture, NOBODY)
    camera.reset()
    assert camera.update(picture, NOBODY) is None


@pytest.mark.parametrize("light", [(1, 1, 1), (0.5, 0.58, 0.5), (0.8, 0.75, 0.9)])
def test_the_ice_is_found_in_any_light(light):
    pictures, homographies, _ = shot(1)
    mask = ice_mask((pictures[0] * np.array(light)).astype(np.uint8))
    spots = (np.argwhere(np.ones_like(mask))[:, ::-1] + 0.5) * 3
    x, y = np.abs(project(homographies[0], spots)).T
    assert mask.ravel()[(x < 24) & (y < 11)].mean() > 0.95
    assert mask.ravel()[y > 22].mean() < 0.1


def test_real_footage(real_data):
    footage = open_footage(real_data / "data/footage/BUF_EDM_2016.mp4")
    pictures = [frame.thumbnail(SIZE) for frame in islice(footage.frames(), 150)]
    assert min(ice_mask(picture).mean() for picture in pictures[::10]) > 0.4
    assert ice_mask(pictures[140][-30:, :120]).mean() < 0.1
    assert shots(pictures[:40] + pictures[110:]) == [1] * 40 + [2] * 40
    uneven = np.cumsum(np.random.default_rng(0).integers(3, 9, 24))
    assert set(shots([pictures[index] for index in uneven], fps=5.5)) == {1}
    first, second, third = pictures[45:52:3]
    chained = motion_between(second, third) @ motion_between(first, second)
    assert miss_px(chained, motion_between(first, third)) < 0.3

    footage = open_footage(real_data / "data/footage/nhl-lowres/no181_xvid.avi")
    assert {number for _, number in mark_shots(footage.frames())} == {1}
    assert ice_mask(find_framing(footage).picture(next(footage.frames()))).mean() > 0.3
