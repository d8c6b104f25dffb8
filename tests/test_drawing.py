from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.drawing.colours import BLACK, WHITE, officials_colour, team_colours, track_colour
from hockeymot.drawing.heat_maps import time_density, write_heat_maps
from hockeymot.drawing.overlay import annotate, write_annotated
from hockeymot.drawing.rink_map import RinkPlan
from hockeymot.drawing.view import View
from hockeymot.errors import InputError
from hockeymot.footage.sources import open_footage, picture_frame
from hockeymot.io.video import write_video
from hockeymot.results.tracked import Timeline, Tracked
from hockeymot.rink.homography import project
from hockeymot.rink.markings import IIHF, NHL

SIZE, FPS, ICE = (1280, 720), 10, 232
BOX = [600, 200, 660, 320]
RING, TAG, MAP = np.s_[318:340, 590:670], np.s_[170:200, 500:760], np.s_[520:685, :330]
KITS = np.array([[130, 60, 35], [205, 200, 195]])  # navy and white, under arena lights


class Ice:
    """Footage of nothing but ice."""

    name, fps, damage = "ice", FPS, None

    def __init__(self, image_size=SIZE, length=100, pixel_aspect=1.0):
        self.image_size, self.length, self.pixel_aspect = image_size, length, pixel_aspect
        self.picture, self.served = np.full((*image_size[::-1], 3), ICE, np.uint8), []

    def frames(self, start_s=0.0):
        for index in range(int(np.ceil(start_s * FPS)), self.length):
            self.served.append(index + 1)
            yield picture_frame(index + 1, index / FPS, self.picture)


def from_above(pan_px=0):
    """A homography at 20 pixels a metre, with centre ice at (640 - pan_px, 360)."""
    return np.array([[1, 0, pan_px - 640], [0, -1, 360], [0, 0, 20.0]])


def from_the_ice():
    """A level camera 2 m above (0, -6), so that the near part of the rink is behind it."""
    return np.linalg.inv([[500, 640, 3840], [0, 200, 2200], [0, 1, 6.0]])


def one_track(boxes, homographies=None, **cues):
    tracks = BoxTable.from_frames(Detections([box], track_ids=[7], **cues) for box in boxes)
    if homographies is not None:
        homographies = np.array(homographies)
        feet = np.array([((box[0] + box[2]) / 2, box[3]) for box in boxes])
        tracks = tracks.replace(rink_xy=project(homographies, feet))
    return Tracked("game", Timeline.steady(len(boxes), FPS, homographies), tracks, NHL, KITS)


def last_picture(tracked, footage=None, **options):
    *_, picture = annotate(footage or Ice(), tracked, **options)
    return picture


def ink(picture):
    return np.abs(picture.astype(int) - ICE).max(axis=2)


def coloured(picture, colour):
    return np.abs(picture.astype(int) - colour).max(axis=2) < 20


def test_players_wear_their_teams_colour_and_white_shows_on_ice():
    navy, white = team_colours(KITS)
    assert navy[0] > 2 * navy[2] and white == WHITE
    first, second = (last_picture(one_track([BOX], teams=[team])) for team in (0, 1))
    for part in (RING, TAG):
        assert coloured(first[part], navy).sum() > 50 and not coloured(second[part], navy).any()
        assert coloured(second[part], WHITE).sum() > 50 and (ink(second[part]) > 80).sum() > 30
    assert coloured(last_picture(one_track([BOX]))[RING], track_colour(7)).sum() > 50


def test_any_two_kits_and_the_officials_get_colours_far_apart():
    rng = np.random.default_rng(0)
    kits = rng.uniform(0, 255, (300, 1, 3)) + rng.normal(0, 30, (300, 2, 3))
    for pair in kits.clip(0, 255):
        teams = team_colours(pair)
        colours = np.array([[*teams, officials_colour(teams)]], np.float32) / 255
        lab = cv2.cvtColor(colours, cv2.COLOR_BGR2Lab)[0]
        assert np.linalg.norm(lab - np.roll(lab, 1, axis=0), axis=1).min() > 45
    assert team_colours(np.array([[180, 180, 180], [220, 220, 220]])) == (BLACK, WHITE)


def test_roles_and_accents_change_the_tag():
    tracked = [one_track([BOX], roles=[role], teams=[0]) for role in range(3)]
    tracked += [replace(tracked[0], names={7: name}) for name in ("Necas", "Nečas", "Neřas")]
    assert len({last_picture(each)[TAG].tobytes() for each in tracked}) == len(tracked)
    decomposed = replace(tracked[0], names={7: "Nec\N{COMBINING CARON}as"})
    assert np.array_equal(last_picture(decomposed), last_picture(tracked[4]))


def test_tags_do_not_hide_each_other():
    def tag_areas(second_box):
        pair = BoxTable.from_frames([Detections([BOX, second_box], track_ids=[7, 8])])
        picture = last_picture(replace(one_track([BOX]), tracks=pair))[:250]
        return [coloured(picture, track_colour(track_id)).sum() for track_id in (7, 8)]

    assert tag_areas([603, 202, 663, 330]) == tag_areas([903, 202, 963, 330])


def test_a_trail_is_short_and_ends_at_a_cut():
    tracked = one_track([[100 + 40 * step, 200, 160 + 40 * step, 320] for step in range(20)])
    trail = ink(last_picture(tracked))[320]
    assert trail[890 - 40 * 5] > 0 and trail[: 890 - 40 * 9].max() == 0
    tracked.timeline.shots[-3:] = 2
    trail = ink(last_picture(tracked))[320]
    assert trail[830] > 0 and trail[:800].max() == 0


def test_a_player_standing_still_leaves_no_trail_when_the_camera_pans():
    pans_px = 30 * np.arange(6)
    boxes = np.array(BOX) - np.outer(pans_px, [1, 0, 1, 0])
    carried = last_picture(one_track(boxes, [from_above(pan_px) for pan_px in pans_px]))
    assert ink(last_picture(one_track(boxes)))[320, 560] > 0
    assert ink(carried)[310:330, 530:].max() == 0


@pytest.mark.parametrize("rink", [NHL, IIHF])
def test_the_map_has_the_far_boards_at_its_top(rink):
    def dot(x_m, y_m):
        x, y = 640 + 20 * x_m, 360 - 20 * y_m
        tracked = replace(one_track([[x - 20, y - 80, x + 20, y]], [from_above()]), rink=rink)
        found = coloured(last_picture(tracked)[MAP], track_colour(7))
        return np.argwhere(found).mean(axis=0)[::-1]

    right, down = dot(20, 10) - dot(0, 0)
    assert right > 50 and down == pytest.approx(-right / 2, abs=1)


def test_the_map_shows_the_cameras_view_or_that_there_is_none():
    left, right = (last_picture(one_track([BOX], [from_above(pan)]))[MAP] for pan in (-700, 700))
    assert left[:, :140].mean() > right[:, :140].mean() + 20
    assert left[:, 200:].mean() < right[:, 200:].mean() - 20
    unsolved = last_picture(one_track([BOX], [np.full((3, 3), np.nan)]))[MAP]
    assert not coloured(unsolved, track_colour(7)).any() and coloured(unsolved, BLACK).sum() > 100
    assert ink(last_picture(one_track([BOX]))[MAP]).max() == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_nothing_behind_the_camera_is_drawn(sign):
    homography = sign * from_the_ice()
    tracked = one_track([BOX], [homography])
    lines = (last_picture(tracked, lines=True) != last_picture(tracked)).any(axis=2)
    far_boards_px = int(project(np.linalg.inv(homography), np.array([0, NHL.half_width_m]))[1])
    assert not lines[: far_boards_px - 2].any() and lines[far_boards_px, 700]
    rows, columns = np.nonzero(lines[400:, 400:900])  # the centre line runs under the camera
    on_ice_m = project(homography, np.column_stack([columns, rows]) + 400.5)
    assert (np.abs(np.abs(on_ice_m[:, 0]) - 0.15) < 0.02).sum() > 600 and rows.max() == 319

    view = View(homography, SIZE)
    assert view.seen_part(NHL.boards())[:, 1].min() == pytest.approx(-6 + 1000 / 520)
    assert np.isnan(view.pixels(np.array([[0, -7.0], [0, 0]]))[:, 0]).tolist() == [True, False]


@pytest.mark.parametrize("size", [SIZE, (33, 21), (200, 400), (1, 1)])
def test_awkward_boxes_and_unsolved_frames_are_ordinary(size):
    awkward = Detections(
        [[5, 5, 5, 5], [-1e6, -1e6, 1e6, 1e6], [5e5, 5e5, 1e6, 1e6], [-90, -90, -50, -50]],
        track_ids=[1, 2, 10**12, 0],
        rink_xy=[(np.nan, np.nan), (1e9, 0), (0, 0), (-1e300, 1)],
    )
    tracks = BoxTable.from_frames([awkward, Detections([]), awkward, awkward])
    homographies = np.array([from_above()] * 4 + [from_above(10**5)])
    homographies[2] = np.nan
    for table in (tracks, BoxTable.from_frames([])):
        tracked = Tracked("odd", Timeline.steady(5, FPS, homographies), table, NHL)
        pictures = annotate(Ice(size, pixel_aspect=4 / 3), tracked, lines=True)
        assert [picture.shape for picture in pictures] == [(*size[::-1], 3)] * 5


def test_only_the_timelines_frames_are_read_and_one_at_a_time():
    tracks = BoxTable(np.array([42]), Detections([BOX], track_ids=[7]))
    tracked = Tracked("part", Timeline(41, np.arange(40, 43) / FPS, np.ones(3, int)), tracks, NHL)
    footage = Ice()
    pictures = annotate(footage, tracked)
    assert not ink(next(pictures)[RING]).any() and footage.served == [41]
    assert [ink(picture[RING]).any() for picture in pictures] == [True, False]
    assert footage.served == [41, 42, 43]
    with pytest.raises(InputError, match="frame 43 was tracked"):
        list(annotate(Ice(length=42), tracked))


def test_boxes_without_ids_are_refused():
    tracked = replace(one_track([BOX]), tracks=BoxTable.from_frames([Detections([BOX])]))
    with pytest.raises(InputError, match="track_ids"):
        last_picture(tracked)


def test_the_video_keeps_the_sources_uneven_times_and_pixel_shape(tmp_path):
    times_s = np.cumsum([0, 0.04, 0.04, 0.3, 0.017, 0.04, 1.5, 0.04, 0.02, 0.04])
    greys = 20 * np.arange(10)
    pictures = (np.full((96, 128, 3), grey, np.uint8) for grey in greys)
    write_video(tmp_path / "source.mp4", pictures, 25, times_s, pixel_aspect=16 / 11)
    footage = open_footage(tmp_path / "source.mp4")
    timeline = Timeline(3, np.array([f.time_s for f in footage.frames()])[2:9], np.ones(7, int))
    write_annotated(
        tmp_path / "a.mp4", footage, Tracked("a", timeline, BoxTable.from_frames([]), NHL)
    )
    with av.open(tmp_path / "a.mp4") as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(16, 11)
        frames = list(container.decode(video=0))
        duration_s = container.duration / av.time_base
    assert [frame.time for frame in frames] == pytest.approx(times_s[2:9] - times_s[2], abs=1e-4)
    assert duration_s > frames[-1].time
    shown = [frame.to_ndarray(format="bgr24")[:40].mean() for frame in frames]
    assert shown == pytest.approx(greys[2:9], abs=5)


def test_heat_is_seconds_per_square_metre_whatever_the_frame_rate():
    plan = RinkPlan(IIHF, 620)
    places_m, durations_s = np.array([(20, 10)] + 30 * [(-20, 0)]), np.array([3] + 30 * [0.05])
    density = time_density(plan, places_m, durations_s)
    assert density.sum() / plan.pixels_per_m**2 == pytest.approx(4.5, rel=1e-3)
    assert np.unravel_index(density.argmax(), density.shape) == (60, 510)
    assert density[60, 510] == pytest.approx(3 / (2 * np.pi), rel=0.01)
    assert density[160, 110] == pytest.approx(density[60, 510] / 2, rel=0.01)


def test_heat_maps_show_each_teams_skaters_and_pool_tracks_of_one_name(tmp_path):
    people = Detections(
        [BOX] * 4,
        track_ids=[1, 2, 3, 4],
        teams=[0, 1, 1, -1],
        roles=[0, 0, 1, 2],
        rink_xy=[(-20, 5), (20, 5), (-24, -4), (0, 9)],
    )
    tracked = Tracked("game", Timeline.steady(9, FPS), BoxTable.from_frames([people] * 9), NHL)

    def hot_spots(tracked):
        """(x, y) shares of the sheet."""
        write_heat_maps(tmp_path / "heat.png", tracked)
        blue, green, red = cv2.split(cv2.imread(str(tmp_path / "heat.png")).astype(int))
        hot = cv2.erode(np.uint8((red > blue + 25) & (green < 215)), np.ones((20, 20)))
        return cv2.connectedComponentsWithStats(hot)[3][1:] / hot.shape[::-1]

    assert sorted(hot_spots(tracked)[:, 0]) == pytest.approx([0.1, 0.9], abs=0.02)
    named = hot_spots(replace(tracked, names={2: "Žilka", 3: "Žilka"}))
    assert len(named) == 4 and (named[named[:, 1] > 0.6, 0] < 0.5).tolist() == [True, True]
    for tracks in (BoxTable.from_frames([]), tracked.tracks.replace(rink_xy=None)):
        assert len(hot_spots(replace(tracked, tracks=tracks, names={1: "A"}))) == 0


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
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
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
