import base64
import csv
import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from hockeymot.cli.main import main
from hockeymot.drawing.landmark_page import write_landmark_page
from hockeymot.errors import InputError
from hockeymot.rink.homography import project
from hockeymot.rink.landmarks import COLUMNS, named_landmarks, read_landmarks
from hockeymot.rink.markings import IIHF, NHL, RINKS

# Rink metres to pixels, for a camera 33 m back from centre ice that sees the right half.
TO_PIXELS = np.array([[1100, 600, 21000], [0, -100, 13000], [0, 0.95, 34]])
SPREAD = [
    "centre_spot",
    "right_far_blue_line_boards",
    "right_near_neutral_spot",
    "right_far_end_spot",
    "right_near_end_spot",
    "right_far_post",
    "centre_line_far_boards",
]
ANYWHERE_M = np.array([[3.0, -9], [25, 11], [12, 0]])


def clicks(names=SPREAD, frame=1, rink=NHL, shift_px=0):
    """Rows that give only names."""
    known = named_landmarks(rink)
    pixels = project(TO_PIXELS, np.array([known[name] for name in names])) + shift_px
    return [[frame, name, *pixel, "", ""] for name, pixel in zip(names, pixels, strict=True)]


def renamed(rows, **swaps):
    swaps |= {new: old for old, new in swaps.items()}
    return [
        [frame, re.sub("|".join(swaps), lambda found: swaps[found[0]], name), *rest]
        for frame, name, *rest in rows
    ]


def with_cell(row, column, value):
    rows = clicks()
    rows[row][COLUMNS.index(column)] = value
    return rows


@pytest.fixture
def read(tmp_path):
    def read(rows, rink=NHL, header=COLUMNS, separator=","):
        path = tmp_path / "clicks.csv"
        path.write_text("".join(separator.join(map(str, row)) + "\n" for row in [header, *rows]))
        return read_landmarks(path, rink)

    return read


def assert_places(homography, shift_px=0):
    placed = project(homography, project(TO_PIXELS, ANYWHERE_M) + shift_px)
    np.testing.assert_allclose(placed, ANYWHERE_M, atol=0.01)


@pytest.mark.parametrize("rink", RINKS.values(), ids=list(RINKS))
def test_every_landmark_is_on_the_paint(rink):
    outlines = [marking.polygon_m.astype(np.float32) for marking in rink.markings()]
    for name, xy_m in named_landmarks(rink).items():
        assert max(cv2.pointPolygonTest(outline, xy_m, True) for outline in outlines) > -0.02, name


@pytest.mark.parametrize("rink", RINKS.values(), ids=list(RINKS))
def test_four_names_place_the_whole_rink(read, rink):
    assert_places(read(clicks(SPREAD[1:5], rink=rink), rink)[1])


def test_metres_need_no_name_and_take_the_place_of_one(read):
    metres = named_landmarks(IIHF)
    rows = [[*row[:4], *metres[row[1]]] for row in clicks(rink=IIHF)]
    rows[0][1], rows[1][1] = "", "the drain"
    assert_places(read(rows, NHL)[1])


def test_each_frame_has_its_own_homography(read):
    rows = [*clicks(frame=900, shift_px=40), *clicks(frame=7)]
    homographies = read(rows[::2] + rows[1::2])
    assert list(homographies) == [7, 900]
    assert_places(homographies[7])
    assert_places(homographies[900], shift_px=40)


def test_a_spreadsheets_spelling_is_read(read):
    rows = [
        [name.replace("_", " ").title(), *(f"{v:.4f}".replace(".", ",") for v in (y, x)), frame]
        for frame, name, x, y, *_ in clicks()
    ]
    header = ["Landmark", "Y px", "X px", "Frame", "Note"]
    assert_places(read(rows, header=header, separator=";")[1])


CENTRE_LINE = ["centre_spot", "centre_circle_far", "centre_circle_near", "centre_line_far_boards"]
REFUSED = {
    "no landmarks": [],
    "frame 2: it needs 4 .* and has 3": clicks() + clicks(SPREAD[:3], frame=2),
    "lie on one line": clicks([*CENTRE_LINE, "right_far_end_spot"]),
    "line 3: .*did you mean right_far_post": with_cell(1, "landmark", "right_far_psot"),
    "line 2: no such landmark .*or its metres": with_cell(0, "landmark", ""),
    "line 4: .*both be metres": with_cell(2, "rink_x_m", 6.1),
    "line 5: .*x_px.* must be a number": with_cell(3, "x_px", "here"),
    "line 2: .*x_px.* must be a number": with_cell(0, "x_px", "n/a"),
    "line 5: .*outside the picture": with_cell(3, "y_px", -4),
    "line 9: .*already": clicks([*SPREAD, SPREAD[2]]),
    "mirrored; right": renamed(clicks(), left="right"),
    "are mirrored": renamed(clicks(), far="near"),
    "turned half round": renamed(clicks(), far="near", left="right"),
    "two names swapped": renamed(clicks(SPREAD[1:5]), far_end="near_end"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_landmarks_are_refused(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message])


def test_columns_are_never_guessed(read):
    with pytest.raises(InputError, match="needs the header"):
        read(clicks(), header=[])


@pytest.mark.parametrize("row", range(len(SPREAD)))
def test_the_point_that_contradicts_the_rest_is_named(read, row):
    with pytest.raises(InputError, match=f"line {row + 2}: .*contradict"):
        read(with_cell(row, "landmark", "right_near_hash_outer_blue_side"))


def test_clicks_on_a_real_broadcast_are_accepted(read):
    with (Path(__file__).parents[1] / "benchmarks/labels/landmarks.csv").open() as file:
        rows = [[r[c] for c in COLUMNS] for r in csv.DictReader(file) if "BUF_EDM" in r["source"]]
    homographies = read(rows)
    assert len(homographies) == 12
    for frame, _, *numbers in rows:
        pixel, metres = np.array(numbers, float).reshape(2, 1, 2)
        assert np.linalg.norm(project(homographies[int(frame)], pixel) - metres) < 0.3


def page_content(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text())[1])


def test_the_page_holds_the_chosen_frame_and_rink(tmp_path, capsys):
    video = tmp_path / "game.avi"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 25, (160, 96))
    for grey in (50, 100, 150, 200):
        writer.write(np.full((96, 160, 3), grey, np.uint8))
    writer.release()

    assert main(["landmarks", str(video), f"out={tmp_path}", "frame=3", "rink=iihf"]) == 0
    content = page_content(tmp_path / "game.landmarks.html")
    jpeg = np.frombuffer(base64.b64decode(content["picture"].split(",")[1]), np.uint8)
    np.testing.assert_allclose(cv2.imdecode(jpeg, 0), np.full((96, 160), 150), atol=5)
    assert content["frame"] == 3
    assert content["landmarks"]["left_near_end_spot"] == [-20, -7]

    assert main(["landmarks", str(video), f"out={tmp_path}", "frame=5"]) == 2
    assert "its last frame is 4" in capsys.readouterr().err


def test_a_name_stays_text_in_the_page(tmp_path):
    name, page = "</script><b>Åre & {{content}}", tmp_path / "page.html"
    write_landmark_page(page, name, 1, np.zeros((32, 32, 3), np.uint8), 1.0, NHL)
    assert page_content(page)["name"] == name
    assert "<b>" not in page.read_text()
