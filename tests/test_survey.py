"""The steps between a survey and its tracks, on scripted scenes."""

import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.footage.frames import SourceFrame
from hockeymot.io.cache import read_arrays, write_arrays
from hockeymot.rink.camera import on_ice
from hockeymot.rink.homography import project
from hockeymot.rink.markings import BOARDS_HEIGHT_M, NHL
from hockeymot.rink.positions import standing_positions
from hockeymot.simulation import camera
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.survey.ahead import ahead
from hockeymot.survey.filling import fill_boxes, fill_homographies
from hockeymot.survey.play import near_ice, shows_play, within_boards
from hockeymot.survey.record import Record, Shot, Sighting
from hockeymot.survey.sampling import sample

VIEW = camera.projections(np.array([0, -32.0, 11]), np.array([[0, -3, 26.0]]), (1280, 720))[0]
TO_RINK = np.linalg.inv(on_ice(VIEW))


def stream(times_s, shots):
    return [
        (SourceFrame(n, t, None, None), s)
        for n, (t, s) in enumerate(zip(times_s, shots, strict=True), 1)
    ]


def body(x_m, y_m, from_m=0.0, to_m=1.6):
    """The box of what shows of an upright person between two heights."""
    (x, top, _), (_, bottom, _) = camera.view(
        VIEW, np.array([[x_m, y_m, to_m], [x_m, y_m, from_m]])
    )
    return np.array([[x - 20, top, x + 20, bottom]])


def shot(players, tallest=0.2, solved=False, length=50):
    homographies = np.full((length, 3, 3), TO_RINK if solved else np.nan)
    ones, rows = np.ones(length), np.arange(length)
    return Shot(1, 1, rows / 10, rows, homographies, ones, ones * players, ones * tallest)


@pytest.mark.parametrize(("fps", "stride"), [(29.97, 3), (30, 3), (59.94, 6), (25, 3), (8, 1)])
def test_about_ten_frames_a_second_are_sampled(fps, stride):
    chosen = list(sample(stream(np.arange(61) / fps, [1] * 61), 0.1))
    assert [one.frame.number for one in chosen] == list(range(1, 62, stride))


@given(st.lists(st.tuples(st.floats(0.001, 0.3), st.booleans()), min_size=1, max_size=60))
def test_samples_account_for_every_frame_and_enclose_each_shot(steps):
    times_s, shots = np.cumsum(steps, axis=0).T
    chosen = list(sample(stream(times_s, shots), 0.1, wanted={7}))
    assert [time_s for one in chosen for time_s in one.times_s] == times_s.tolist()
    ends = np.flatnonzero(np.diff(shots)) + 1
    numbers = {one.frame.number for one in chosen}
    assert {1, *ends, *(ends + 1), min(7, len(steps))} <= numbers
    assert [one.frame.number for one in chosen if one.last] == [*ends, len(steps)]


def test_filled_boxes_move_by_time_and_never_bridge_a_missed_sample():
    times_s, analysed = np.array([0, 0.01, 0.1, 0.15, 0.2, 0.25, 0.3]), np.array([0, 2, 4, 6])
    lefts = np.array([0, 500, 100, 500, 500])[:, None]
    boxes = Detections(
        lefts + np.array([0, 0, 10, 20]), track_ids=[1, 2, 1, 2, 2], source_index=[0, 1, 0, 0, 0]
    )
    (filled,) = fill_boxes(BoxTable(np.array([1, 1, 2, 3, 4]), boxes), analysed, times_s)
    first, second = (filled[filled.boxes.track_ids == track] for track in (1, 2))
    assert first.boxes.xyxy[:, 0] == pytest.approx([0, 10, 100])
    assert first.boxes.source_index.tolist() == [0, -1, 0]
    assert second.frames.tolist() == [1, 5, 6, 7]


def test_filled_homographies_follow_the_camera_and_need_both_neighbours():
    clip = simulate_clip(3, duration_s=61 / 30)
    analysed = np.arange(0, 61, 3)
    known = clip.homographies[analysed] * np.random.default_rng(0).normal(size=(21, 1, 1))
    known[5] = np.nan
    filled, _ = fill_homographies(known, np.ones(21), analysed, np.arange(61) / 30)
    solved = np.isfinite(filled[:, 0, 0])
    assert np.flatnonzero(~solved).tolist() == [13, 14, 15, 16, 17]
    pixel = np.array([200.0, 400])
    assert np.abs(project(filled, pixel) - project(clip.homographies, pixel))[solved].max() < 0.05


@pytest.mark.parametrize(
    ("view", "is_play"),
    [
        (shot(players=8), True),
        (shot(players=1, solved=True), True),  # a breakaway
        (shot(players=0), False),  # the crowd
        (shot(players=1), False),
        (shot(players=4, tallest=0.9), False),  # a close-up with others behind
    ],
)
def test_only_wide_views_show_play(view, is_play):
    assert (shows_play(view) == is_play).all()


def test_a_zoom_into_a_close_up_ends_the_play_and_a_blink_does_not():
    tallest = np.where(np.arange(200) < 120, 0.2, 0.8)
    players = np.where(np.arange(200) % 40 < 3, 0, 6)
    playing = shows_play(shot(players, tallest, length=200))
    assert playing[:110].all() and not playing[125:].any()


def test_the_bench_is_outside_the_boards():
    far_m = NHL.half_width_m
    boxes = np.vstack([body(0, far_m - 0.3), body(0, far_m + 0.5, from_m=BOARDS_HEIGHT_M)])
    assert within_boards(boxes, TO_RINK, NHL).tolist() == [True, False]
    assert within_boards(boxes, TO_RINK * np.nan, NHL).all()


def test_the_crowd_is_off_the_ice_and_a_player_on_a_dark_logo_is_not():
    ice = np.zeros((36, 64), bool)
    ice[8:28] = True
    ice[14:22, 20:44] = False
    boxes = np.array([[600, 260, 650, 360], [600, 10, 630, 60], [600, 600, 680, 715.0]])
    assert near_ice(boxes, ice, (1280, 720)).tolist() == [True, False, False]


@pytest.mark.parametrize("y_m", np.linspace(-12.7, -8, 8))
def test_a_player_behind_the_near_boards_stands_where_he_is(y_m):
    box = body(0, y_m)
    box[0, 3] = min(box[0, 3], body(0, -NHL.half_width_m, BOARDS_HEIGHT_M)[0, 3])
    position_m = standing_positions(box, TO_RINK[None], 2000, NHL)[0]
    assert position_m == pytest.approx([0, y_m], abs=0.4)


def test_a_player_cut_by_the_picture_stands_where_he_is_and_a_fallen_one_too():
    cut = body(0, -5)
    cut[0, 3] -= (cut[0, 3] - cut[0, 1]) / 2
    assert standing_positions(cut, TO_RINK[None], cut[0, 3], NHL)[0] == pytest.approx(
        [0, -5], abs=0.3
    )
    fallen = body(0, 12.5, to_m=0.4)
    assert standing_positions(fallen, TO_RINK[None], 720, NHL)[0] == pytest.approx([0, 12.5])


def recorded(folder):
    """A shot of 700 frames in two pieces, and then the sightings of a shot that was not closed."""
    rng = np.random.default_rng(0)
    seen = [
        Sighting(
            rng.random((3, 3)), *(rng.random((count, *row)) for row in [[4], [], [3], [5], [0]])
        )
        for count in rng.integers(3, size=700)
    ]
    record, half = Record(folder), shot(2, length=350)
    for number, sighting in enumerate(seen + seen, 1):
        record.add_sighting(sighting)
        if number == 350:
            record.add_shot(half, True, np.zeros((0, 0), np.float32))
        if number == 700:
            rest = half._replace(first_frame=351, times_s=np.arange(350, 700) / 10)
            record.add_shot(rest, False, np.ones((2, 3), np.float32))
    return seen


def test_a_record_joins_a_shots_pieces_and_gives_back_closed_ones_only(tmp_path):
    seen, record = recorded(tmp_path), Record(tmp_path)
    np.testing.assert_equal(record.shots, [shot(2, length=700)])
    np.testing.assert_equal(list(record.sightings(0)), seen)
    assert record.graphics.shape == (2, 3) and not record.goes_on and not record.finished
    record.finish()
    assert Record(tmp_path).finished


@pytest.mark.parametrize("name", ["1.shot", "1.0.people", "1.1.people"])
@pytest.mark.parametrize("fault", ["missing", "flipped", "swapped", "misshapen"])
def test_a_record_ends_before_its_first_damaged_piece(tmp_path, name, fault):
    seen, path = recorded(tmp_path), tmp_path / name
    Record(tmp_path).finish()
    content = path.read_bytes()
    if fault == "missing":
        path.unlink()
    elif fault == "flipped":
        path.write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
    elif fault == "swapped":
        path.write_bytes((tmp_path / f"0{name[1:]}").read_bytes())
    else:
        write_arrays(path, {k: v[1:] if v.ndim == 1 else v for k, v in read_arrays(path).items()})
    record = Record(tmp_path)
    assert record.goes_on and not record.finished
    np.testing.assert_equal(list(record.sightings(0)), seen[:350])
    record.drop_the_rest()
    assert {path.name[0] for path in tmp_path.iterdir()} == {"0"}


def test_working_ahead_keeps_the_order_passes_on_faults_and_stops_its_thread():
    def numbers():
        yield from range(20)
        raise InputError("bad frame")

    threads, made = threading.active_count(), []
    with pytest.raises(InputError, match="bad frame"):
        made.extend(ahead(numbers(), 4))
    assert made == list(range(20))
    endless = ahead(iter(int, 1), 4)
    next(endless), endless.close()
    assert threading.active_count() == threads


def test_a_long_track_is_filled_without_seams():
    analysed, lefts = np.arange(0, 2101, 3), np.arange(701.0)[:, None]
    boxes = Detections(
        3 * lefts + np.array([0, 0, 9, 9]),
        track_ids=[4] * 701,
        source_index=[0] * 701,
        teams=[1] * 701,
    )
    parts = list(fill_boxes(BoxTable(np.arange(1, 702), boxes), analysed, np.arange(2101) / 30))
    assert np.concatenate([part.frames for part in parts]).tolist() == list(range(1, 2102))
    filled = Detections.concatenate([part.boxes for part in parts])
    assert filled.xyxy[:, 0] == pytest.approx(np.arange(2101)) and filled.teams.all()
