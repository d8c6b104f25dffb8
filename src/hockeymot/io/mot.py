"""MOTChallenge text files: detections, labels and results."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from hockeymot import limits
from hockeymot.boxes import from_xywh, to_xywh
from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.io.files import whole_file
from hockeymot.io.tables import Table, read_table

log = logging.getLogger(__name__)

FRAME_NAMES = ("frame", "frameid", "framenumber", "frameno", "frameindex", "frameidx")
ID_NAMES = ("trackid", "trackerid", "playerid", "objectid", "identity", "id")
_SCORE_NAMES = ("score", "conf", "confidence", "prob", "probability")
_FLAG_NAMES = ("flag", "mark", "consider", "notignored", *_SCORE_NAMES)
_OTHER_NAMES = (
    "class",
    "classid",
    "cls",
    "category",
    "label",
    "team",
    "teamid",
    "role",
    "visibility",
)
_CENTRE_NAMES = ("cx", "xc", "xcenter", "xcentre", "centerx", "centrex")
_BOX_NAMES = {  # corners first: beside them, a width may be the picture's
    "xyxy": (
        ("x1", "xmin", "left"),
        ("y1", "ymin", "top"),
        ("x2", "xmax", "right"),
        ("y2", "ymax", "bottom"),
    ),
    "xywh": (
        ("bbleft", "bboxleft", "left", "x0", "x1", "xmin", "x"),
        ("bbtop", "bboxtop", "top", "y0", "y1", "ymin", "y"),
        ("w", "bbwidth", "bboxwidth", "width"),
        ("h", "bbheight", "bboxheight", "height"),
    ),
}
_ALL_BOX_NAMES = {name for box in _BOX_NAMES.values() for names in box for name in names}


@dataclass(frozen=True)
class FileFormat:
    """What a file cannot tell about itself. The defaults are MOTChallenge's."""

    boxes: Literal["xywh", "xyxy"] = "xywh"
    units: Literal["pixels", "fractions"] = "pixels"
    full_score: Annotated[float, Meta(gt=0)] = 1.0
    zero_flag: Literal["auto", "ignore", "keep"] = "auto"


@dataclass(frozen=True)
class MotReader:
    """Reads the files of one clip, and checks them against its size and length."""

    image_size: tuple[int, int]
    length: int | None = None
    format: FileFormat = FileFormat()

    def detections(self, path: Path) -> BoxTable:
        table = read_table(path)
        frames, xyxy = self.frames_and_boxes(table)
        index = _column_index(table, _SCORE_NAMES, 6)
        if index is None:
            log.warning("%s: no column is headed 'score', so every score is 1.", path)
        if index is None or table.is_blank(index):
            return BoxTable.sorted(frames, Detections(xyxy))
        scores = table.column(index, "score")
        if (scores == -1).all():  # MOTChallenge's "not given"
            return BoxTable.sorted(frames, Detections(xyxy))
        full = self.format.full_score
        table.refuse(
            (scores < 0) | (scores > full),
            f"the score is outside 0 to {full:g} (for percent, set format.full_score=100)",
        )
        if full > 1 and scores.max() <= 1:
            raise InputError(f"{path}: no score is above 1, but format.full_score={full:g}")
        return BoxTable.sorted(frames, Detections(xyxy, scores / full))

    def labels(self, path: Path) -> tuple[BoxTable, BoxTable]:
        """The labelled boxes, and those that column 7 marks as not counting."""
        table = read_table(path)
        frames, boxes = self._identified(table)
        assert boxes.track_ids is not None
        flagged = np.zeros(len(table), bool)
        index = _column_index(table, _FLAG_NAMES, 6)
        if index is not None and table.has(index) and self.format.zero_flag != "keep":
            flagged = table.column(index, "flag") == 0
        if self.format.zero_flag == "auto":
            # MOTChallenge flags whole tracks. Other files use the column for something else.
            table.refuse(
                flagged & (flagged.all() | np.isin(boxes.track_ids, boxes.track_ids[~flagged])),
                "column 7 is 0, but it does not look like MOTChallenge's ignore flag; set "
                "format.zero_flag=keep to count such rows, or format.zero_flag=ignore",
            )
        if flagged.any():
            log.info("%s: %d rows flagged 0 count neither way.", path, flagged.sum())
        return (
            BoxTable.sorted(frames[~flagged], boxes[~flagged]),
            BoxTable.sorted(frames[flagged], boxes[flagged]),
        )

    def results(self, path: Path) -> BoxTable:
        table = read_table(path)
        frames, boxes = self._identified(table)
        assert boxes.track_ids is not None
        order = np.lexsort((boxes.track_ids, frames))
        repeated = np.zeros(len(table), bool)
        repeated[order[1:]] = (np.diff(frames[order]) == 0) & (np.diff(boxes.track_ids[order]) == 0)
        table.refuse(repeated, "this id is already used in this frame")
        return BoxTable.sorted(frames, boxes)

    def _identified(self, table: Table) -> tuple[np.ndarray, Detections]:
        frames, xyxy = self.frames_and_boxes(table)
        ids = table.whole_numbers(needed_column(table, ID_NAMES, 1, "id"), "id")
        table.refuse(ids < 0, "the id is negative, as in a detection file")
        return frames, Detections(xyxy, track_ids=ids)

    def frames_and_boxes(
        self, table: Table, first_frame: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N,) frames from 1 and (N, 4) corners in pixels, in the file's row order."""
        frames = read_frames(table, self.length, first_frame)
        if len(frames):
            table.refuse(
                np.bincount(frames)[frames] > limits.MOST_BOXES_A_FRAME,
                f"this frame has more boxes than the limit of {limits.MOST_BOXES_A_FRAME}",
            )
        layout, columns = _named_box(table) or _usual_box(table, self.format.boxes)
        box = np.column_stack([table.column(index, "box") for index in columns])
        in_fractions = bool(box.any()) and np.abs(box).max() <= 2
        if len(box) and in_fractions != (self.format.units == "fractions"):
            units = "fractions" if in_fractions else "pixels"
            raise InputError(f"{table.path}: the boxes look like {units}; set format.units={units}")
        if in_fractions:
            box *= np.tile(self.image_size, 2)
        xyxy = box if layout == "xyxy" else from_xywh(box)
        table.refuse(
            (np.abs(xyxy) > limits.FARTHEST_COORDINATE_PX).any(axis=1),
            "the box is far outside any picture",
        )
        table.refuse(
            (xyxy[:, 2:] < xyxy[:, :2]).any(axis=1),
            f"read as {layout}, a size is negative (format.boxes holds for all of a run's files)",
        )
        if layout == "xywh" and len(box) and (box[:, 2:] >= box[:, :2]).all():
            # A few boxes say little, so they must reach further out.
            overhanging = (xyxy[:, 2:] / self.image_size).max(axis=1) > (
                1.05 if len(box) >= 10 else 1.25
            )
            if overhanging.mean() > 0.1:
                table.refuse(overhanging, "the boxes look like corners; set format.boxes=xyxy")
        return frames, xyxy


def read_frames(table: Table, length: int | None, first_frame: int | None = None) -> np.ndarray:
    """The frame column, counted from 1. Unless told, a file counts from 0 if it has a frame 0."""
    frames = table.whole_numbers(needed_column(table, FRAME_NAMES, 0, "frame"), "frame")
    table.refuse(frames < 0, "the frame is negative")
    table.refuse(frames > limits.LAST_FRAME, f"the frame is past the limit of {limits.LAST_FRAME}")
    from_zero = first_frame == 0 or bool((frames == 0).any())
    if length is not None:
        counting = ", and this file counts from 0" if from_zero else ""
        table.refuse(frames + from_zero > length, f"the clip has only {length} frames{counting}")
    if from_zero and first_frame is None:
        log.info(
            "%s counts frames from 0; outputs, and files without a frame 0, count from 1.",
            table.path,
        )
    return frames + from_zero


def _named_box(table: Table) -> tuple[str, list[int]] | None:
    for layout, names in _BOX_NAMES.items():
        columns = [index for choices in names if (index := table.find(choices)) is not None]
        if len(columns) == 4:
            return layout, columns
    return None


def _usual_box(table: Table, layout: str) -> tuple[str, list[int]]:
    """Columns 3 to 6, unless the few names that are known say otherwise."""
    if table.find(_CENTRE_NAMES) is not None:
        raise InputError(
            f"{table.path}: the header gives box centres; save top-left corners, as x,y,w,h"
        )
    headed = zip(table.header[2:], _BOX_NAMES[layout], strict=False)
    if not _in_usual_order(table) or any(
        name in _ALL_BOX_NAMES and name not in names for name, names in headed
    ):
        raise InputError(
            f"{table.path}: the header names no whole box; head its columns x,y,w,h or x1,y1,x2,y2"
        )
    return layout, [2, 3, 4, 5]


def _in_usual_order(table: Table) -> bool:
    """Whether each known name is where MOTChallenge has it: frame, id, the box, then the rest."""
    parts = (FRAME_NAMES, ID_NAMES, *[_ALL_BOX_NAMES] * 4)
    known = {*FRAME_NAMES, *ID_NAMES, *_ALL_BOX_NAMES, *_FLAG_NAMES}
    first = zip(table.header, parts, strict=False)
    misplaced = any(name in known and name not in names for name, names in first)
    return not misplaced and {*FRAME_NAMES, *_ALL_BOX_NAMES}.isdisjoint(table.header[6:])


def _column_index(table: Table, names: tuple[str, ...], usual: int) -> int | None:
    """By name; else in its usual place, unless the header shows another layout or meaning."""
    if (index := table.find(names)) is not None:
        return index
    taken = usual < len(table.header) and table.header[usual] in _OTHER_NAMES
    return usual if _in_usual_order(table) and not taken else None


def needed_column(table: Table, names: tuple[str, ...], usual: int, meaning: str) -> int:
    if (index := _column_index(table, names, usual)) is None:
        raise InputError(f"{table.path}: the header names no {meaning} column; head it {meaning!r}")
    return index


def as_written(xyxy: np.ndarray) -> np.ndarray:
    """The corners that reading a written file gives."""
    return from_xywh(to_xywh(xyxy).round(2))


def write_mot(path: Path, table: BoxTable, *, as_labels: bool = False) -> None:
    """Write results, detections (a table without ids), or labels."""
    boxes = table.boxes
    ids = np.full(len(table), -1) if boxes.track_ids is None else boxes.track_ids
    rows = np.column_stack([table.frames, ids, to_xywh(boxes.xyxy).round(2), boxes.scores])
    template = "%d,%d,%.2f,%.2f,%.2f,%.2f," + ("%d,1,1\n" if as_labels else "%.3f,-1,-1,-1\n")
    with whole_file(path) as scratch, scratch.open("w", newline="\n") as file:
        for block in np.array_split(rows, 1 + len(rows) // 10_000):
            file.write(template * len(block) % tuple(block.ravel().tolist()))
