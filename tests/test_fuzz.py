"""Whatever a file holds, its reader gives a sound result or one line that names the file."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hockeymot import BoxTable, Detections, InputError
from hockeymot.data.sequence_info import read_info
from hockeymot.data.yolo import read_yolo
from hockeymot.io.homographies import read_homographies, write_homographies
from hockeymot.io.mot import MotReader, write_mot
from hockeymot.io.pictures import read_picture
from hockeymot.io.tables import read_table
from hockeymot.results.corrections_file import read_corrections
from hockeymot.rink.landmarks import read_landmarks
from hockeymot.rink.markings import NHL

pytestmark = pytest.mark.filterwarnings("error")  # a warning would be a second line

READER = MotReader((1280, 720))
BOXES = "1,1,100.5,200,40,90,1,1,1\n1,2,300,20,45,95,0,7,0.5\n2,1,104,201,40,90,1,1,1\n"
LANDMARKS = """frame,landmark,x_px,y_px,rink_x_m,rink_y_m
1,centre_spot,617.6,382.4,,
1,a,941.2,382.4,10,0
1,b,873.6,275.9,10,10
1,c,620.7,275.9,0,10
1,d,1061.2,571.4,10,-10
"""
YOLO = {
    "data.yaml": "nc: 2\nnames:\n  0: a\n  1: b\n",
    "labels/a.txt": "1 .5 .5 .2 .4\n0 .1 .2 .3 .2 .2 .6",
}


def sound_boxes(*tables):
    for table in tables:
        Detections(**vars(table.boxes))
        assert (np.diff(table.frames, prepend=1) >= 0).all() and len(table) == len(table.boxes)


def picture(suffix):
    return cv2.imencode(suffix, np.arange(192, dtype=np.uint8).reshape(8, 8, 3))[1].tobytes()


# file: (good content, its reader)
PARSERS = {
    "det.txt": (BOXES, lambda path: sound_boxes(READER.detections(path))),
    "gt.txt": (BOXES, lambda path: sound_boxes(*READER.labels(path))),
    "results.csv": (
        "frame;id;x;y;w;h;score;class;note\n" + BOXES.replace(",", ";").replace(".", ","),
        lambda path: sound_boxes(READER.results(path)),
    ),
    "homography.csv": (
        "1,0.04,0,-25,0,-0.04,14,0,1e-3,1\n3,1,0,0,0,1,0,0,0,1\n",
        lambda path: read_homographies(path, 5),
    ),
    "landmarks.csv": (LANDMARKS, lambda path: read_landmarks(path, NHL)),
    "seqinfo.ini": ("[Sequence]\nimDir=img1\nframeRate=30\nseqLength=20\nimWidth=64\n", read_info),
    "corrections.csv": (
        "action,track,value,note\njoin,12,15,x\nsplit,7,1:02.5\nname,3,Ann\nrole,3,goalie\n",
        read_corrections,
    ),
    "corrections.txt": ("join 1 2\nsplit 7 at frame 3\ndrop shot 4\nteam 1 0\n", read_corrections),
    "data.yaml": (YOLO["data.yaml"], lambda path: read_yolo(path.parent)),
    "labels/a.txt": (YOLO["labels/a.txt"], lambda path: read_yolo(path.parents[1])),
    **{f"a{suffix}": (picture(suffix), read_picture) for suffix in (".png", ".jpg", ".tif")},
}
PIECES = [
    *",;\t|\"'#.-% \n\r\0\x1a\x1c\x85\ufeff\u2028\u0663\xb2[]{}:=&*!/\\",
    *(
        "0",
        "-1",
        "nan",
        "inf",
        "1e308",
        "-1e308",
        "1e-320",
        "9" * 30,
        "9" * 5000,
        "4999999",
        "#N/A",
    ),
    *("frame", "x", "cx", "x2", "score", "h11", "action", "drop", '"\\U99999999"', "<<", "```"),
]


@st.composite
def mutations(draw, good):
    """Any bytes, or a good file with some cells and marks replaced, added, doubled or removed."""
    if draw(st.integers(0, 9)) == 0:
        return draw(st.binary())
    parts = re.findall(rb"[\w.]+|[^\w.]", good)
    pieces = st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=2)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(parts)))
        stop = start + draw(st.sampled_from([0, 1, 1, 1, 2, 20, 1000]))
        parts[start:stop] = draw(st.lists(pieces, max_size=2) | st.just(parts[start:stop] * 2))
    return b"".join(parts)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def save(path: Path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", PARSERS)
def test_any_file_is_read_or_clearly_refused(tmp_path, name):
    for part, content in (YOLO | {"images/a.png": ""}).items():
        save(tmp_path / part, content)
    good, read = PARSERS[name]
    path = save(tmp_path / name, good)
    read(path)

    @settings(max_examples=3 * settings.default.max_examples)
    @given(mutations(path.read_bytes()))
    def check(content):
        try:
            read(save(path, content))
        except InputError as error:
            assert str(tmp_path) in str(error) and "\n" not in str(error)

    check()


hundredths = st.integers(300, 30_000).map(lambda number: number / 100)


@given(
    st.lists(
        st.tuples(st.integers(1, 1000), hundredths, hundredths, st.integers(1, 1000)), max_size=20
    )
)
def test_written_boxes_read_back(folder, rows):
    frames, x, size, score = np.reshape(rows, (-1, 4)).T
    xyxy = np.c_[x + 300, -x, x + 300 + size, size - x]
    written = BoxTable.sorted(frames, Detections(xyxy, score / 1000, track_ids=range(len(rows))))
    write_mot(folder / "boxes.txt", written)
    results, found = READER.results(folder / "boxes.txt"), READER.detections(folder / "boxes.txt")
    assert results.frames.tolist() == written.frames.tolist()
    assert results.boxes.track_ids.tolist() == written.boxes.track_ids.tolist()
    np.testing.assert_allclose(found.boxes.xyxy, written.boxes.xyxy, atol=1e-9)
    np.testing.assert_allclose(found.boxes.scores, written.boxes.scores)


@given(st.integers(0, 2**32), st.lists(st.booleans(), min_size=1, max_size=8))
def test_written_homographies_read_back(folder, seed, unsolved):
    matrices = np.random.default_rng(seed).normal(size=(len(unsolved), 3, 3)) * [1e-3, 1e-2, 10]
    matrices[unsolved] = np.nan
    write_homographies(folder / "h.csv", matrices)
    np.testing.assert_allclose(read_homographies(folder / "h.csv", len(unsolved)), matrices, 1e-10)


@given(
    st.lists(
        st.lists(st.floats(-1e9, 1e9, allow_subnormal=False), min_size=6, max_size=6),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([",", ", ", ";", "\t", " ", "|"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n# a comment\n"]),
    st.sampled_from(["{}", '"{}"']),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.booleans(),
)
def test_a_table_reads_back_however_it_is_saved(folder, rows, mark, end, cell, encoding, noted):
    rows = [[number + 7, *row] for number, row in enumerate(rows)]
    lines = [mark.join([*map(cell.format, row), *["é"] * noted]) for row in rows]
    table = read_table(save(folder / "table.txt", end.join(["Game 7", *lines]).encode(encoding)))
    assert np.transpose([table.values(index) for index in range(7)]).tolist() == rows
