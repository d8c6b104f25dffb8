import logging

import numpy as np
import pytest

from hockeymot import Detections, InputError
from hockeymot.clip import BoxTable
from hockeymot.files import whole_file
from hockeymot.io.file_format import FileFormat, OwnFormat
from hockeymot.io.homographies import read_homographies, write_homographies
from hockeymot.io.mot import MotReader, write_mot
from hockeymot.results.corrections_file import read_corrections
from hockeymot.results.track_table import write_track_table
from hockeymot.results.tracked import Timeline, Tracked
from hockeymot.rink.homography import camera_motions, project, rink_positions
from hockeymot.rink.markings import NHL

CLEAN = "1,-1,100.5,200,40,90,0.9,-1,-1,-1\n2,-1,104,201,40,90,0.8,-1,-1,-1\n"
READER = MotReader((1280, 720), length=10)


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "file.txt"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("Montréal, 2e période\n" + CLEAN, "cp1252"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace(",", " "), "utf-8"),
        (CLEAN.replace(",", ", "), "utf-8"),
        (CLEAN.replace(",", ";").replace(".", ","), "utf-8"),
        (CLEAN.replace("\n", ",,\n\n,,,,\n"), "utf-8"),
        (CLEAN.replace(",-1,-1,-1", ""), "utf-8"),
        (CLEAN.replace(",-1,-1,-1", ",player"), "utf-8"),
        ("".join(reversed(CLEAN.splitlines(True))), "utf-8"),
        ("Game 7\n\nFrame,ID,bb_left,bb_top,bb_width,bb_height,Conf,x,y,z\n" + CLEAN, "utf-8"),
        ("# made by hand\n" + CLEAN + "# the end\n", "utf-8"),
        ("0,1,2,3,4,5,6,7,8,9\n" + CLEAN, "utf-8"),
        (",0,1,2,3,4,5,6,7,8,9\n" + "".join("7," + r for r in CLEAN.splitlines(True)), "utf-8"),
        (CLEAN.replace("-", "\N{MINUS SIGN}"), "utf-8"),
        (CLEAN.replace(",", " ").replace(".", ","), "utf-8"),
        ("# score above 0.5\n" + CLEAN.replace(",", " "), "utf-8"),
        ("frame,id,x,y,w,h,conf,x,y,z\n" + CLEAN, "utf-8"),
        ("frame,id,box_x,box_y,w,h,conf,x,y,z\n" + CLEAN, "utf-8"),
        ("Bild,Nummer,links,oben,Breite,Höhe,Konfidenz\n" + CLEAN, "utf-8"),
        ("x,y,z,frame,x,y,w,h,prob\n0,0,0,1,100.5,200,40,90,.9\n0,0,0,2,104,201,40,90,.8", "utf-8"),
        ("# frame,x,y,w,h,score\n1 100.5 200 40 90 .9\n2 104 201 40 90 .8", "utf-8"),
        ("frame,x,y,w,h,score\n,px,px,px,px,\n1,100.5,200,40,90,.9\n2,104,201,40,90,.8", "utf-8"),
        (CLEAN.replace("-1,-1,-1", '"unclosed'), "utf-8"),
        (CLEAN.replace("\n", "\r\r\n") + "\x1a", "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (
            "# a title with more words than the header\nx y w h frame conf\n"
            "100.5 200 40 90 1 .9\n104 201 40 90 2 .8",
            "utf-8",
        ),
        (CLEAN.replace("\n", "\n\ufeff"), "utf-8-sig"),
        (f"```csv\n{CLEAN}```\n", "utf-8"),
        (CLEAN.replace("0.9", "90%").replace("0.8", "80%"), "utf-8"),
        (CLEAN.replace("-1,-1,-1", "a|b;c"), "utf-8"),
        (CLEAN.replace("-1,-1,-1", ",".join(["0.25"] * 512)), "utf-8"),
        ("frame,cx,cy,w,h,score\n1,120.5,245,40,90,.9\n2,124,246,40,90,.8", "utf-8"),
        ("score,frame,x1,y1,x2,y2\n.9,1,100.5,200,140.5,290\n.8,2,104,201,144,291", "utf-8"),
        ('"0","-1","100.5","200","40","90","0.9"\n"1","-1","104","201","40","90","0.8"', "utf-8"),
    ],
)
def test_files_as_people_save_them_read_the_same(saved, text, encoding):
    table = READER.detections(saved(text, encoding))
    assert table.frames.tolist() == [1, 2]
    assert table.boxes.xyxy.tolist() == [[100.5, 200, 140.5, 290], [104, 201, 144, 291]]
    assert table.boxes.scores.tolist() == [0.9, 0.8]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,-1,abc,200,40,90,0.9", r"column 3 \(box\)"),
        ("3,-1,nan,200,40,90,0.9", r"column 3 \(box\)"),
        ("3,-1,100,200", r"column 5 \(box\)"),
        ("3,-1,100,200,40,90", r"column 7 \(score\)"),
        ("#N/A,-1,100,200,40,90,0.9", r"column 1 \(frame\)"),
        ("3,-1,100,200,40,90,0.9,-1,-1,-1" * 2, "line end missing"),
        ("3,-1,100,200,40,0.9,-1,-1,-1", "is a cell lost or split"),
        ("3,-1,100,200,40,90,0,9,-1,-1,-1", "is a cell lost or split"),
        ("2.5,-1,100,200,40,90,0.9", "whole number"),
        ("11,-1,100,200,40,90,0.9", "only 10 frames"),
        ("1000000000,-1,100,200,40,90,0.9", "limit"),
        ("3,-1,100,200,-40,90,0.9", "negative"),
        ("3,-1,100,200,40,90,90", "format.full_score=100"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(saved, row, cause):
    with pytest.raises(InputError, match=rf"file\.txt, line 4: .*{cause}"):
        READER.detections(saved(CLEAN + "\n" + row))


@pytest.mark.parametrize(
    "row",
    [
        "1,-1,abc,200,40,90,0.9",
        "1,x,y,z,w,h,0.9",
        "#REF!,-1,9,9,9,9,1",
        "1,lost",
        "nan," * 7,
        "#N/A," * 7,
    ],
)
def test_a_bad_first_row_is_not_taken_for_a_header(saved, row):
    with pytest.raises(InputError, match="line 1"):
        READER.detections(saved(row + "\n" + CLEAN))


def test_a_bad_row_below_the_header_is_not_taken_for_units(saved):
    with pytest.raises(InputError, match="line 2"):
        READER.detections(saved("frame,id,x,y,w,h,score\n?,?,100,?,?,?,?\n" + CLEAN))


def test_a_file_is_read_alike_wherever_its_blocks_end(saved, monkeypatch):
    monkeypatch.setattr("hockeymot.io.text._BLOCK", 100)
    rows = [f"{frame};-1;100,125;200;40;90;1" for frame in range(1, 201)]
    rows[50] += ";;;a note"
    rows[150] = "151;-1;7,5;200;40;90;1"  # the only comma that cannot mark thousands
    rows[100:100] = ["", "# second period"]
    reader = MotReader((1280, 720))
    table = reader.detections(saved("\n".join(rows)))
    assert table.frames.tolist() == list(range(1, 201))
    assert table.boxes.xyxy[:, 0].tolist() == [100.125] * 150 + [7.5] + [100.125] * 49
    with pytest.raises(InputError, match=r"line 203: column 3 .*'201;-1;x'"):
        reader.detections(saved("\n".join([*rows, "201;-1;x"])))


def test_utf_8_is_never_taken_for_a_windows_code_page(saved):
    path = saved("frame,id,x,y,w,h,score\n1,\N{MINUS SIGN}1,\N{MINUS SIGN}3.5,410,55,120,0.35\n")
    assert READER.detections(path).boxes.xyxy[0, 0] == -3.5


def test_a_row_that_starts_as_a_comment_is_not_dropped_silently(saved, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("hockeymot"), "handlers", [caplog.handler])
    path = saved("player,frame,x,y,w,h\n#97,1,100,20,40,90\nAnn,2,100,20,40,90")
    assert READER.detections(path).frames.tolist() == [2]
    assert "line 2: rows that start with #" in caplog.text


def test_only_labels_that_count_need_an_id(saved):
    assert len(READER.labels(saved("1,1,10,20,40,90,1,1\n1,-1,90,20,40,90,0,8")).distractors) == 1
    with pytest.raises(InputError, match=r"line 2: .*CVAT shape"):
        READER.labels(saved("1,1,10,20,40,90,1,1\n1,-1,90,20,40,90,1,1"))


def test_a_cut_off_result_is_refused(saved):
    with pytest.raises(InputError, match="line 2"):
        READER.results(saved("1,1,10,20,40,110,1,-1,-1,-1\n2,1,10,20,40,11"))


def test_detections_without_an_id_column_need_a_header(saved):
    with pytest.raises(InputError, match="add the header"):
        READER.detections(saved("1,100,200,40,90,0.9\n2,104,201,40,90,0.8"))


def test_corners_that_stay_inside_the_picture_are_noticed_too(saved):
    path = saved("".join(f"{f},-1,{20 * f},50,{20 * f + 40},140,1\n" for f in range(1, 11)))
    with pytest.raises(InputError, match="look like corners"):
        READER.detections(path)
    insisting = MotReader((1280, 720), format=FileFormat(detections=OwnFormat(boxes="xywh")))
    assert insisting.detections(path).boxes.xyxy[0].tolist() == [20, 50, 80, 190]


@pytest.mark.parametrize(
    ("scores", "full", "expected"),
    [
        ("-1 0.5", 1, [1, 0.5]),
        ("-1 50", 100, [1, 0.5]),
        ("0 0", 1, [1, 1]),
        ("-0.4 3", None, [1, 1]),
    ],
)
def test_a_score_that_is_not_given_is_full(saved, scores, full, expected):
    path = saved("".join(f"1,-1,100,20,40,90,{score}\n" for score in scores.split()))
    reader = MotReader((1280, 720), format=FileFormat(full_score=full))
    assert reader.detections(path).boxes.scores.tolist() == expected


def test_a_column_of_teams_is_not_taken_for_the_flag(saved):
    with pytest.raises(InputError, match=r"format\.zero_flag=keep"):
        READER.labels(saved("1,1,10,20,40,90,0\n1,2,90,20,40,90,1"))


def test_corrections_never_take_another_columns_number_for_a_track(saved):
    with pytest.raises(InputError, match="line 2: the column 'period' holds a number"):
        read_corrections(saved("action,track,value,period\njoin,12,15,3"))
    (row,) = read_corrections(saved("action,track,value,checked by\nname,12,Émile\0,Ann")).rows
    assert (row.numbers, row.value) == ((12,), "Émile")


@pytest.mark.parametrize(
    "text",
    [
        "just some words\n",
        "#97,1,100,20,40,90\n",
        "a,b,c,d,e,f,g\nh,i,j,k,l,m,n\n",
        '{"a": 1}',
        '{"frame": 1, "x": 1, "y": 2, "w": 3, "h": 4}',
    ],
)
def test_text_without_numbers_is_refused(saved, text):
    with pytest.raises(InputError, match="rows of numbers"):
        READER.detections(saved(text))


@pytest.mark.parametrize("text", ["", "\n\n", "frame,id,x,y,w,h,score\n"])
def test_no_detections_is_ordinary(saved, text):
    assert len(READER.detections(saved(text))) == 0


@pytest.mark.parametrize("text", ["1\t-1\t1,100\t200\t40\t90\t1", "1;-1;1.100;200;40;90;0,9"])
def test_thousands_separators_are_not_read_as_decimals(saved, text):
    with pytest.raises(InputError, match="decimals or thousands"):
        READER.detections(saved(text))


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("frame,id,cx,cy,a,b,score", "no whole box"),
        ("frame,id,x0,y0,x1,y1,score", "no whole box"),
        ("frame,id,a,b,x2,y2,score", "no whole box"),
        ("frame,a,b,w,h,score,class", "no whole box"),
        ("x,y,w,h,score,image,class", "no frame column"),
        ("frame,x,y,w,h,x,y", "two columns 'x'"),
    ],
)
def test_a_header_that_is_only_partly_understood_is_refused(saved, header, cause):
    with pytest.raises(InputError, match=cause):
        READER.detections(saved(f"{header}\n1,2,3,4,5,6,1"))


def test_a_column_7_with_another_name_is_neither_score_nor_flag(saved):
    path = saved("frame,id,x,y,w,h,team\n1,1,10,20,40,90,0\n1,2,90,20,40,90,1")
    assert READER.detections(path).boxes.scores.tolist() == [1, 1]
    assert len(READER.labels(path)[0]) == 2


def test_scores_that_are_text_are_not_taken_as_missing(saved):
    with pytest.raises(InputError, match=r"line 1: column 7 \(score\)"):
        READER.detections(saved("1,-1,10,20,40,90,high"))


def test_a_single_row_of_corners_is_not_read_as_sizes(saved):
    with pytest.raises(InputError, match=r"format\.boxes=xyxy"):
        READER.detections(saved("1,-1,800,400,860,510,0.5"))


@pytest.mark.parametrize(
    ("row", "form", "option"),
    [
        ("-1,800,400,860,510,0.5", FileFormat(boxes="xyxy"), "format.boxes=xyxy"),
        ("-1,800,400,60,110,50", FileFormat(full_score=100), "format.full_score=100"),
        (
            f"-1,0.625,{400 / 720},0.046875,{110 / 720},0.5",
            FileFormat(units="fractions"),
            "format.units=fractions",
        ),
    ],
)
def test_other_conventions_stop_the_run_until_their_option_is_set(saved, row, form, option):
    path = saved("".join(f"{frame},{row}\n" for frame in range(1, 11)))
    with pytest.raises(InputError, match=option):
        READER.detections(path)
    boxes = MotReader((1280, 720), format=form).detections(path).boxes
    assert boxes.xyxy[0] == pytest.approx([800, 400, 860, 510]) and boxes.scores[0] == 0.5


@pytest.mark.parametrize("tail", ["", ",-1"])
def test_a_missing_confidence_is_full(saved, tail):
    assert READER.detections(saved(f"1,-1,10,20,40,90{tail}")).boxes.scores.tolist() == [1]


def test_whole_tracks_flagged_0_are_distractors(saved):
    labels, distractors, _ = READER.labels(saved("1,1,10,20,40,90,1,1,1\n1,2,90,20,40,90,0,7,1"))
    assert (labels.boxes.track_ids.tolist(), distractors.boxes.track_ids.tolist()) == ([1], [2])


def test_a_column_7_that_is_no_flag_never_drops_rows_silently(saved):
    path = saved("1,1,10,20,40,90,1,1,1\n2,1,10,20,40,90,0,1,1")
    with pytest.raises(InputError, match=r"line 2: .*format\.zero_flag=keep"):
        READER.labels(path)
    assert len(MotReader((1280, 720), format=FileFormat(zero_flag="keep")).labels(path)[0]) == 2


def test_results_may_not_use_an_id_twice_in_a_frame(saved):
    with pytest.raises(InputError, match="line 2: this id is already used"):
        READER.results(saved("1,5,10,20,40,90\n1,5,90,20,40,90"))


def test_both_outputs_read_back_as_results(tmp_path):
    boxes = Detections(
        [[1.5, 2, 41.5, 92]] * 2,
        [0.5, 0.25],
        track_ids=[7, 7],
        source_index=[0, -1],
        roles=[1, -1],
        rink_xy=[[3, -4], [np.nan] * 2],
    )
    tracks = BoxTable(np.array([1, 3]), boxes)
    write_mot(tmp_path / "a.txt", tracks)
    write_track_table(tmp_path / "a.csv", Tracked("a", Timeline.steady(3, fps=20), tracks, NHL))
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "frame,time_s,track_id,x,y,w,h,score,role,team,rink_x_m,rink_y_m,filled,shot",
        "1,0.0000,7,1.50,2.00,40.00,90.00,0.500,goalie,,3.00,-4.00,0,1",
        "3,0.1000,7,1.50,2.00,40.00,90.00,0.250,,,,,1,1",
    ]
    for name in ("a.txt", "a.csv"):
        read = READER.results(tmp_path / name)
        assert read.frames.tolist() == [1, 3] and read.boxes.track_ids.tolist() == [7, 7]
        assert np.array_equal(read.boxes.xyxy, boxes.xyxy)


def test_homographies_round_trip_with_holes(tmp_path):
    matrices = np.stack([np.diag([0.02, -0.05, 1]), np.full((3, 3), np.nan), np.eye(3) + 0.1])
    write_homographies(tmp_path / "h.csv", matrices)
    np.testing.assert_allclose(read_homographies(tmp_path / "h.csv", 3), matrices)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,1,0,0,0,1,0,0,0,1\n1,1,0,0,0,1,0,0,0,1", "more than one row"),
        ("1,0,0,0,0,0,0,0,0,0", "inverted"),
        ("1,1,0,0,0,1,0", "h31"),
        ("6,1,0,0,0,1,0,0,0,1", "only 5 frames"),
        ("sure,frame,a,b,c,d,e,f,g,h,i\n1,1,1,0,0,0,1,0,0,0,1", "must name all"),
    ],
)
def test_bad_homographies_are_refused(saved, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_homographies(saved(rows), 5)


def test_footpoints_go_through_their_own_frames_homography():
    matrices = np.stack([np.diag([0.1, 0.1, 1]), np.full((3, 3), np.nan), np.diag([1, 1, 20])])
    table = BoxTable(np.array([1, 2, 3]), Detections([[10, 0, 30, 50]] * 3))
    np.testing.assert_allclose(rink_positions(table, matrices), [[2, 5], [np.nan] * 2, [1, 2.5]])


def test_camera_motion_keeps_a_spot_of_ice_in_place():
    matrices = np.eye(3) + np.random.default_rng(0).normal(0, 0.1, (2, 3, 3))
    first, motion = camera_motions(matrices)
    pixel = np.array([[0.3, 0.6]])
    assert first is None
    np.testing.assert_allclose(
        project(matrices[1], project(motion, pixel)), project(matrices[0], pixel)
    )


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"), whole_file(path) as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
