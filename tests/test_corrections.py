import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.results.corrections import apply_corrections
from hockeymot.results.corrections_file import read_corrections
from hockeymot.results.tracked import Timeline, Tracked
from hockeymot.rink.markings import NHL


def game(**lanes):
    """A track for each `t<id>`, drawn from frame 101: x is detected, and - is filled.

    Frames are 0.1 s apart from 70 s, and shot 2 starts at frame 111. A box's x is its track's id,
    and its team that id's parity.
    """
    frames, ids, sources = np.array(
        [
            (101 + place, int(name[1:]), -(mark == "-"))
            for name, lane in lanes.items()
            for place, mark in enumerate(lane)
            if mark != " "
        ]
    ).T
    xyxy = np.outer(ids, [1, 0, 1, 0]) + np.array([0, 0, 40, 90])
    boxes = Detections(xyxy, track_ids=ids, source_index=sources, teams=ids % 2, roles=0 * ids)
    timeline = Timeline(101, 70 + np.arange(15) / 10, np.repeat([1, 2], [10, 5]))
    return Tracked("game", timeline, BoxTable.sorted(frames, boxes), NHL)


GAME = game(t1="xxxx", t2="     xx", t3="x-x-x-x-x", t4="          xxxx", t5="          x-x")


def lanes(tracked):
    """For each track, the original id of its box in every frame."""
    found = {}
    for frame, track_id, box in zip(
        tracked.tracks.frames,
        tracked.tracks.boxes.track_ids,
        tracked.tracks.boxes.xyxy,
        strict=True,
    ):
        found[track_id] = found.get(track_id, "").ljust(frame - 101) + str(int(box[0]))
    return found


def kinds(tracked, track_id):
    boxes = tracked.tracks.boxes[tracked.tracks.boxes.track_ids == track_id]
    return set(zip(boxes.roles.tolist(), boxes.teams.tolist(), strict=True))


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "fixes.csv").write_bytes(text.encode(encoding))
        return read_corrections(tmp_path / "fixes.csv")

    return read


@pytest.fixture
def correct(read):
    return lambda text, tracked=GAME: apply_corrections(tracked, read(text))


def test_a_join_keeps_the_first_id_and_later_rows_may_use_any(correct):
    before = lanes(GAME)
    fixed = correct("join 2 1\njoin 1 4\nname 4 Nečas")
    assert lanes(fixed) == {2: "1111 22   4444", 3: before[3], 5: before[5]}
    assert fixed.names == {2: "Nečas"} and kinds(fixed, 2) == {(0, 0)}
    assert lanes(GAME) == before and not GAME.names


def test_a_join_may_overlap_in_filled_boxes_only(correct):
    assert lanes(correct("join 1 2", game(t1="x-x--", t2="   x-x"))) == {1: "111222"}
    assert lanes(correct("join 1 2", game(t1="x-x------x", t2="    x-x"))) == {1: "111 222  1"}
    with pytest.raises(InputError, match=r"line 1: .* both detected in frames 101 to 103"):
        correct("join 1 3")


@pytest.mark.parametrize(
    "where", ["105", "at frame 105", "at 70.4 s", "70,31s", "at 1:10.4", "time 0:01:10.40"]
)
def test_a_split_starts_the_second_part_at_a_frame_or_time(correct, where):
    assert lanes(correct(f"split 3 {where}")) == lanes(GAME) | {3: "3333", 1003: "    33333"}


def test_a_splits_id_depends_on_no_other_tracks_rows(correct):
    fixed = lanes(correct("split 1 103\ndrop 4\nsplit 3 104\nsplit 1003 107\nsplit 3 102"))
    assert [fixed[n].strip() for n in (3, 3003, 1003, 2003)] == ["3", "33", "333", "333"]
    assert set(lanes(correct("split 3 102", game(t3="xx", t1000="x")))) == {3, 1000, 10003}


def test_two_splits_and_two_joins_undo_a_swap(correct):
    fixed = correct("split 1 103\nsplit 2 103\njoin 1 1002\njoin 2 1001", game(t1="xxx", t2="xxx"))
    assert lanes(fixed) == {1: "112", 2: "221"}
    assert kinds(fixed, 1) == {(0, 1)} and kinds(fixed, 2) == {(0, 0)}


def test_dropping_tracks_and_shots(correct):
    fixed = correct("join 1 4\nname 5 Replayed\ndrop shot 2\ndrop 2 5")
    assert lanes(fixed) == {1: "1111", 3: "333333333"}
    assert not fixed.names and len(fixed.timeline) == 15
    assert len(correct("drop shots 1, 2").tracks) == 0


def test_fades_are_no_shot(correct):
    faded = replace(GAME.timeline, shots=np.repeat([0, 1, 0, 2], [1, 8, 1, 5]))
    with pytest.raises(InputError, match="no shot 0"):
        correct("drop shot 0", replace(GAME, timeline=faded))


def test_teams_and_roles_can_be_set(correct):
    fixed = correct("team 2 1\njoin 4 2\nrole 3 Official\nrole 1 goalie")
    assert [kinds(fixed, n) for n in (4, 3, 1)] == [{(0, 1)}, {(2, -1)}, {(1, 1)}]
    assert kinds(correct("team 3 0", fixed), 3) == {(0, 0)}
    bare = replace(GAME, tracks=GAME.tracks.replace(roles=None, teams=None))
    assert correct("drop 1", bare).tracks.boxes.teams is None
    assert set(correct("team 1 0", bare).tracks.boxes.teams) == {0, -1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("drop 1\n\nname 9 A", "line 3: game has no track 9"),
        ("join 1 1002\nsplit 2 107", "line 1: game has no track 1002"),
        ("drop shot 3", "line 1: game has no shot 3"),
        ("drop shot 2\njoin 1 4", "line 2: track 4 was dropped on line 1"),
        ("split 1 101", "line 1: track 1 can be split only after its start at frame 101"),
        ("split 1 at 9:00", r"line 1: .* its end at frame 104 \(70.30 s\)"),
        ("name 1 A\nname 2 B\njoin 1 2", "line 3: tracks 1 and 2 were each given another name"),
        ("role 1 official\nteam 1 0", "line 2: track 1 cannot be an official and have a team"),
    ],
)
def test_what_the_tracks_contradict_is_refused(correct, text, message):
    with pytest.raises(InputError, match=r"fixes\.csv, " + message):
        correct(text)


@pytest.mark.parametrize(
    "row",
    [
        *("merge 1 2", "join 1", "join 1 1", "join shots 1 2", "drop", "drop 1-3", "drop 1.5"),
        *("split 1", "split 1 70.4", "name 1", "name,1,Smith,left wing", "name 1 " + "a" * 81),
        *("team 1 2", "role 1 coach", "1,2,10,20,40,90", "drop,,2"),
    ],
)
def test_an_unclear_row_is_refused_on_reading(read, row):
    with pytest.raises(InputError, match=r"fixes\.csv, line 2: .* it reads"):
        read(f"drop 5\n{row}\n")


@pytest.mark.parametrize(
    "text",
    [
        "# Fixes\nJOIN 1, 2  # same\nsplit 3 at 70.4 s\n\nname 1 #18 Stützle, Tim\ndrop shot 2",
        'join,1,2\r\nsplit,3,70.4 s\r\nname,1,"#18 Stützle, Tim"\r\ndrop shot,2,\r\n,,\r\n',
        "Game 1;;\nAction;Track;Value;Note\njoin;1;2;drop 3?\nsplit;3;70,4 s\n"
        "name;1;#18 Stützle, Tim;\ndrop;shot;2;replay",
        "track_id\taction\tother\ttime_s\tshot\n1.0\tjoin\t2.0\n3\tsplit\t\t70.4\n"
        "1\tname\t#18 Stützle, Tim\n\tdrop\t\t\t2",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_typed_and_saved_files_read_alike(read, text, encoding):
    assert [(row.action, row.numbers, row.value) for row in read(text, encoding).rows] == [
        ("join", (1, 2), 0),
        ("split at time", (3,), 70.4),
        ("name", (1,), "#18 Stützle, Tim"),
        ("drop shot", (2,), 0),
    ]


def test_a_notes_second_line_is_no_row(read):
    rows = read('action,note,track\ndrop,"fan # 2, so not\ndrop 2",1\ndrop,,3').rows
    assert [(row.line, row.numbers) for row in rows] == [(2, (1,)), (4, (3,))]


def test_a_file_without_rows_changes_nothing(correct):
    assert correct("") is GAME and correct("action,track,value\n# none yet\n") is GAME


def test_the_manuals_examples_say_the_same(read):
    manual = (Path(__file__).parents[1] / "docs" / "corrections.md").read_text(encoding="utf-8")
    typed, saved = (
        [(row.action, row.numbers, row.value) for row in read(block).rows]
        for block in re.findall(r"```(?:text|csv)\n(.*?)```", manual, re.DOTALL)
    )
    assert typed == saved and len(typed) > 5


WORDS = ["join", "split", "drop", "name", "role", "team", "shot", "action", "\n", "\n", "goalie"]
WORDS += ["1", "2", "3", "1003", "105", "1:10", ",", ";", '"', "#", "\0"]


@given(st.lists(st.sampled_from(WORDS), max_size=12))
def test_any_text_is_applied_or_clearly_refused(tmp_path_factory, words):
    path = tmp_path_factory.mktemp("fuzz") / "fixes.csv"
    path.write_text("split 3 105\n" + " ".join(words))
    try:
        tracks = apply_corrections(GAME, read_corrections(path)).tracks
    except InputError as error:
        assert "fixes.csv" in str(error)
    else:
        assert len(set(zip(tracks.frames, tracks.boxes.track_ids, strict=True))) == len(tracks)
