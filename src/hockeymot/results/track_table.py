"""The analyst's table: one CSV row for each tracked box."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from hockeymot.boxes import to_xywh
from hockeymot.clip import BoxTable
from hockeymot.detections import ROLES
from hockeymot.files import whole_file
from hockeymot.results.tracked import Timeline, Tracked
from hockeymot.trackers.base import DoubtfulLink

HEADER = "frame,time_s,track_id,x,y,w,h,score,role,team,rink_x_m,rink_y_m,filled,shot"
_ROW = "%d,%.4f,%d,%.2f,%.2f,%.2f,%.2f,%.3f,%s,%s,%.2f,%.2f,%d,%d\n"


def write_track_table(path: Path, tracked: Tracked) -> None:
    with whole_file(path) as scratch, scratch.open("w", newline="\n") as file:
        file.write(HEADER + "\n")
        file.writelines(_rows(block, tracked.timeline) for block in tracked.blocks())


def role_words(roles: np.ndarray) -> np.ndarray:
    return np.array([*ROLES, ""])[roles]


def team_words(teams: np.ndarray) -> np.ndarray:
    return np.array(["0", "1", ""])[teams]


def _rows(tracks: BoxTable, timeline: Timeline) -> str:
    boxes, unknown = tracks.boxes, np.full(len(tracks), -1)
    assert boxes.track_ids is not None and boxes.source_index is not None
    at = timeline.rows(tracks.frames)
    columns: list[np.ndarray] = [
        tracks.frames,
        timeline.times_s[at],
        boxes.track_ids,
        *to_xywh(boxes.xyxy).round(2).T,
        boxes.scores,
        role_words(unknown if boxes.roles is None else boxes.roles),
        team_words(unknown if boxes.teams is None else boxes.teams),
        *(np.full((2, len(tracks)), np.nan) if boxes.rink_xy is None else boxes.rink_xy.T),
        boxes.source_index < 0,
        timeline.shots[at],
    ]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return "".join(_ROW % row for row in rows).replace("nan", "")


def format_review(links: Iterable[DoubtfulLink]) -> str:
    """The doubtful links as CSV, for a person to look at."""
    rows = (
        f"{link.frame},{link.time_s:.4f},{link.track_id},{link.rival_id or ''},"
        f"{link.gap_s:.4f},{link.confidence:.3f}\n"
        for link in links
    )
    return ",".join(DoubtfulLink._fields) + "\n" + "".join(rows)
