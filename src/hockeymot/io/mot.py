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
_ID_NAMES = ("id", "trackid", "trackerid", "playerid", "objectid", "identity")
_SCORE_NAMES = ("score", "conf", "confidence")
_BOX_NAMES = {
    "xywh": (
        ("bbleft", "bboxleft", "left", "x1", "xmin", "x"),
        ("bbtop", "bboxtop", "top", "y1", "ymin", "y"),
        ("w", "bbwidth", "bboxwidth", "width"),
        ("h", "bbheight", "bboxheight", "height"),
    ),
    "xyxy": (
        ("x1", "xmin", "left"),
        ("y1", "ymin", "top"),
        ("x2", "xmax", "right"),
        ("y2", "ymax", "bottom"),
    ),
}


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
        if index is None or not table.has(index):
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
        index = _column_index(table, ("flag", "mark", "consider", "notignored", *_SCORE_NAMES), 6)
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
        index = _column_index(table, _ID_NAMES, 1)
        if index is None:
            raise InputError(f"{table.path}: the header names no id column")
        ids = table.whole_numbers(index, "id")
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
        layout, columns = _named_box(table) or (self.format.boxes, [2, 3, 4, 5])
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
            (xyxy[:, 2:] < xyxy[:, :2]).any(axis=1), f"read as {layout}, a size is negative"
        )
        if layout == "xywh" and len(box) and (box[:, 2:] >= box[:, :2]).all():
            overhanging = (xyxy[:, 2:] / self.image_size).max(axis=1) > 1.05
            if overhanging.mean() > 0.1 and len(box) >= 10:
                table.refuse(overhanging, "the boxes look like corners; set format.boxes=xyxy")
        return frames, xyxy


def read_frames(table: Table, length: int | None, first_frame: int | None = None) -> np.ndarray:
    """The frame column, counted from 1. Unless told, a file counts from 0 if it has a frame 0."""
    frames = table.whole_numbers(table.find(FRAME_NAMES) or 0, "frame")
    table.refuse(frames < 0, "the frame is negative")
    table.refuse(frames > limits.LAST_FRAME, f"the frame is past the limit of {limits.LAST_FRAME}")
    from_zero = first_frame == 0 or bool((frames == 0).any())
    if length is not None:
        counting = ", and this file counts from 0" if from_zero else ""
        table.refuse(frames + from_zero > length, f"the clip has only {length} frames{counting}")
    if from_zero and first_frame is None:
        log.info("%s counts frames from 0; outputs count from 1.", table.path)
    return frames + from_zero


def _named_box(table: Table) -> tuple[str, list[int]] | None:
    for layout, names in _BOX_NAMES.items():
        columns = [index for choices in names if (index := table.find(choices)) is not None]
        if len(columns) == 4:
            return layout, columns
    return None


def _column_index(table: Table, names: tuple[str, ...], usual: int) -> int | None:
    """By name; else in its usual place, unless the header shows another layout."""
    if (index := table.find(names)) is not None:
        return index
    named = _named_box(table)
    return usual if named is None or sorted(named[1]) == [2, 3, 4, 5] else None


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
