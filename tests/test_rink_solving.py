"""The solver on the answers that a faultless network would give, and carrying by motion."""

import numpy as np
import pytest

from hockeymot.rink import camera as cam
from hockeymot.rink.carrying import Belief, carry
from hockeymot.rink.curves import Kind
from hockeymot.rink.evidence import gather
from hockeymot.rink.homography import project
from hockeymot.rink.markings import IIHF, NHL
from hockeymot.rink.solving import solve_frames, to_rink
from hockeymot.rink.tripod import camera_of, steadied
from hockeymot.training.rink_arenas import altered
from hockeymot.training.rink_views import RENDER_SIZE, View, answers, rewarped

PLACE_M = np.array([2.0, -27.0, 9.0])  # well away from where the solver expects a camera


def aimed(x_m, y_m=2.0, span_m=20.0, place_m=PLACE_M):
    return cam.aimed(np.array(place_m), np.array([x_m, y_m]), span_m)


def view_of(camera, rink=NHL, picture=None):
    picture = np.zeros((*RENDER_SIZE[::-1], 3), np.uint8) if picture is None else picture
    return View(picture, rink, cam.view_to_pixels(RENDER_SIZE, 9 / 16) @ cam.projection(camera))


def evidence_of(camera, rink=NHL, kinds=tuple(Kind), shown_as=9 / 16):
    """With rough positions that are metres off, as the network's are."""
    answer = answers(view_of(camera, rink))
    heat = (answer["heat"] * np.isin(list(Kind), kinds)[:, None, None]).clip(1e-4, 0.99)
    rough_m = 0.95 * answer["xy_m"] + np.array([1.0, -1.0])[:, None, None]
    return gather(np.log(heat / (1 - heat)), answer["ice"] - 0.5, rough_m, shown_as)


def worst_m(solution, camera, evidence):
    truth_m = project(to_rink(camera), evidence.ice * (1, 9 / 16 / evidence.shape))
    return np.hypot(*(project(to_rink(solution.state), evidence.ice) - truth_m).T).max()


def test_the_iihf_rink_has_the_rule_books_measures_and_all_its_paint_inside():
    assert np.ptp(IIHF.boards(), axis=0) == pytest.approx([60, 30], abs=1e-3)
    assert IIHF.half_length_m - IIHF.blue_line_x_m == pytest.approx(22.86)
    paint_m = np.vstack([marking.polygon_m for marking in IIHF.markings()])
    assert np.abs(IIHF.nearest_inside(paint_m) - paint_m).max() < 0.03


@pytest.mark.parametrize("rink", [NHL, IIHF], ids=lambda rink: rink.name)
@pytest.mark.parametrize("x_m", [-22, -9, 0, 14, 24])
def test_a_still_is_solved_anywhere_on_the_rink(rink, x_m):
    evidence = evidence_of(camera := aimed(x_m), rink)
    (solution,) = solve_frames(rink, [evidence])
    assert solution.is_sure
    assert worst_m(solution, camera, evidence) < 0.3


@pytest.mark.parametrize(
    ("real", "shown_as"),
    [(NHL, 0.7), (altered(NHL, 1.2, 0, 0), 9 / 16), (altered(NHL, 0, 0, 2), 9 / 16)],
)
def test_a_stretched_picture_or_an_odd_rink_is_allowed_for(real, shown_as):
    evidence = evidence_of(camera := aimed(11, span_m=26), real, shown_as=shown_as)
    (solution,) = solve_frames(NHL, [evidence])
    assert solution.is_sure
    assert worst_m(solution, camera, evidence) < 0.6


def test_straight_boards_alone_fix_nothing():
    evidence = evidence_of(aimed(3, 6), kinds=[Kind.FAR_BOARDS_FOOT, Kind.FAR_BOARDS_TOP])
    assert not solve_frames(NHL, [evidence])[0].is_sure


@pytest.mark.parametrize("place_m", [(38, 0, 9), (-34, -14, 7), (15, -15, 1.8)])
def test_other_cameras_are_refused(place_m):
    evidence = evidence_of(aimed(np.sign(place_m[0]) * 18, place_m=place_m))
    assert not solve_frames(NHL, [evidence])[0].is_sure


def test_a_poor_frame_is_solved_by_what_the_shot_says_of_the_camera():
    camera = aimed(8, 8, 12)
    poor = evidence_of(camera, kinds=[Kind.FAR_BOARDS_FOOT, Kind.FAR_BOARDS_TOP, Kind.BLUE_LINE])
    (alone,) = solve_frames(NHL, [poor])
    together = solve_frames(NHL, [poor, *(evidence_of(aimed(x_m)) for x_m in (-20, 0, 20))])[0]
    assert together.is_sure
    assert together.doubt_m < 0.7 * alone.doubt_m
    assert worst_m(together, camera, poor) < 0.4


@pytest.mark.parametrize("seed", range(4))
def test_a_rewarped_picture_keeps_its_camera(seed):
    view = view_of(aimed(19, 4))
    spot_m = np.array([[NHL.end_spot_x_m, NHL.spot_y_m, 0]])
    x, y = cam.see(view.matrix, spot_m)[0].round().astype(int)
    view.picture[y - 2 : y + 2, x - 2 : x + 2] = 255
    warped = rewarped(view, np.random.default_rng(seed))
    painted = np.argwhere(warped.picture[..., 0] > 127).mean(axis=0)[::-1] + 0.5
    either_end = cam.see(warped.matrix, spot_m * [(1, 1, 1), (-1, 1, 1)])
    assert np.hypot(*(either_end - painted).T).min() < 1.2
    assert np.linalg.det(warped.matrix[:, :3]) > 0  # a mirror image is the rink's other end


def pan(count=31):
    truths = np.array([to_rink(aimed(x_m)) for x_m in np.linspace(-6, 6, count)])
    return truths, np.linalg.solve(truths[1:], truths[:-1])


def shifted(homography, x_m):
    return np.array([[1, 0, x_m], [0, 1, 0], [0, 0, 1]]) @ homography


def errors_m(beliefs, truths):
    middle = np.zeros((1, 2))
    return np.array(
        [
            (project(belief.homography, middle) - project(truth, middle))[0, 0]
            if belief
            else np.nan
            for belief, truth in zip(beliefs, truths, strict=True)
        ]
    )


def test_jittery_fixes_are_smoothed_and_carried_both_ways():
    truths, motions = pan()
    fixes = [None] * len(truths)
    for i in range(6, 25, 3):
        fixes[i] = Belief(shifted(truths[i], 0.3 * (-1) ** i), 0.3)
    beliefs = list(carry(motions, fixes, 1.5))
    off_m = errors_m(beliefs, truths)
    assert np.abs(off_m).max() < 0.1
    assert np.abs(np.diff(off_m)).max() < 0.02
    assert beliefs[0].doubt_m > beliefs[15].doubt_m < beliefs[-1].doubt_m


@pytest.mark.parametrize("fault", ["fix", "motion"])
def test_a_contradiction_gives_no_position_instead_of_a_compromise(fault):
    truths, motions = pan(61)
    fixes = [None if i % 3 else Belief(truth, 0.15) for i, truth in enumerate(truths)]
    if fault == "fix":
        fixes[30] = Belief(shifted(truths[30], 12), 0.15)
    else:
        motions[30] = shifted(motions[30], 0.4)
    off_m = errors_m(list(carry(motions, fixes, 1.5)), truths)
    assert np.isnan(off_m[30])
    assert np.isfinite(off_m).mean() > 0.6
    assert np.nanmax(np.abs(off_m)) < 1


@pytest.mark.parametrize("place_m", [PLACE_M, (40, 3, 8), (5, -17, 3)])
def test_an_anchor_survives_a_long_pan_whose_motion_has_the_wrong_perspective(place_m):
    path = [aimed(x_m, place_m=place_m) for x_m in np.linspace(-15, 15, 60)]
    truths = np.array([to_rink(camera) for camera in path])
    motions = np.linalg.solve(truths[1:], truths[:-1])
    motions /= motions[:, 2:, 2:]
    motions[:, 2, :2] += 0.002
    fixes, cameras = [None] * 60, [None] * 60
    fixes[20], cameras[20] = Belief(truths[20], 0.01), camera_of(-3 * truths[20])
    assert cameras[20][cam.PLACE] == pytest.approx(place_m, abs=1)

    def worst_m(motions):
        found = np.array([belief.homography for belief in carry(motions, fixes, np.inf)])
        corner = np.array([[0.4, 0.2]])
        return np.abs(project(found[:, None], corner) - project(truths[:, None], corner)).max()

    assert worst_m(steadied(motions, cameras)) < 0.2 * worst_m(motions)
