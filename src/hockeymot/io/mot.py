"""MOTChallenge text files: detections, labels and results."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hockeymot import limits
from hockeymot.boxes import from_xywh, to_xywh
from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.files import whole_file
from hockeymot.io.box_formats import read_boxes
from hockeymot.io.columns import ID_NAMES, SCORE_NAMES, find_column, needed_column
from hockeymot.io.file_format import FileFormat, Kind, advice
from hockeymot.io.frame_numbers import counted_from_1, find_stray, fits_from_0, frame_column
from hockeymot.io.label_classes import sort_labels
from hockeymot.io.tables import Table, read_table

log = logging.getLogger(__name__)

_NOT_GIVEN = -1
_NO_ID = "the id is negative, as for a detection, or a CVAT shape without a track"
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class BoxFile(BoxTable):
    """A file's boxes, and whether the file counts their frames from 0."""

    from_0: bool = False


class Labels(NamedTuple):
    """As a `Clip` has them."""

    counted: BoxFile
    distractors: BoxTable
    uncounted: BoxTable


class Rows(NamedTuple):
    """(N,) frames from 1 and (N, 4) corners in pixels, in the file's order."""

    frames: np.ndarray
    xyxy: np.ndarray
    from_0: bool

    def boxes(self, chosen: slice | np.ndarray = slice(None), **columns: np.ndarray) -> BoxFile:
        columns = {"xyxy": self.xyxy, **columns}
        if "scores" not in columns:
            columns["scores"] = np.ones(len(self.frames))
        table = BoxTable.sorted(self.frames[chosen], Detections.unchecked(columns)[chosen])
        return BoxFile(table.frames, table.boxes, self.from_0)


@dataclass(frozen=True)
class MotReader:
    """Reads the files of one clip, and checks them against its size and length.

    Attributes:
        beside: the boxes of another of the clip's files, if that one counts frames from 0.
            A file without a frame 0 may then do so too.
    """

    image_size: tuple[int, int]
    length: int | None = None
    format: FileFormat = FileFormat()  # noqa: RUF009 - frozen
    beside: BoxTable | None = None

    def detections(self, path: Path) -> BoxFile:
        table = read_table(path)
        return self.rows(table, "detections").boxes(scores=self._scores(table))

    def labels(self, path: Path) -> Labels:
        table = read_table(path)
        rows, ids = self.rows(table, "labels"), _id_column(table)
        counts, distracts = sort_labels(table, ids, self.format)
        table.refuse((ids < 0) & counts, _NO_ID)
        parts = (counts, distracts, ~counts & ~distracts)
        return Labels(*(rows.boxes(part, track_ids=ids) for part in parts))

    def results(self, path: Path) -> BoxFile:
        table = read_table(path)
        rows, ids = self.rows(table, "results"), read_ids(table)
        order = np.lexsort((ids, rows.frames))
        repeated = np.zeros(len(table), bool)
        repeated[order[1:]] = (np.diff(rows.frames[order]) == 0) & (np.diff(ids[order]) == 0)
        table.refuse(repeated, "this id is already used in this frame")
        if not table.header and len(table) > 1 and np.isfinite(table.values(6)[:-1]).all():
            table.column(6, "score")  # a last row without one may be cut off within its box
        return rows.boxes(track_ids=ids)

    def rows(self, table: Table, kind: Kind) -> Rows:
        frames = frame_column(table)
        used, counts = np.unique(frames, return_counts=True)
        if stray := find_stray(used):
            table.refuse(frames == stray[0], stray[1])
        if counts.max(initial=0) > limits.MOST_BOXES_A_FRAME:
            table.refuse(
                frames == used[counts.argmax()],
                f"this frame has more boxes than the limit of {limits.MOST_BOXES_A_FRAME}",
            )
        written = Rows(frames, read_boxes(table, self.image_size, self.format, kind), False)
        from_0 = self._counts_from_0(table, written, kind)
        return Rows(counted_from_1(table, frames, self.length, from_0), written.xyxy, from_0)

    def _counts_from_0(self, table: Table, written: Rows, kind: Kind) -> bool:
        frames, stated = written.frames, self.format.of(kind).first_frame
        if stated == 1:
            table.refuse(frames == 0, f"there is a frame 0; {advice(kind, 'first_frame', 0)}")
        if stated is not None:
            return stated == 0
        from_0 = 0 in frames
        if self.beside and len(frames) and not from_0 and frames.max() != self.length:
            fits = fits_from_0(written.boxes(), self.beside)
            if fits is None and frames.max() != self.beside.frames[-1]:
                raise InputError(
                    f"{table.path}: it has no frame 0, but another file of its clip counts from 0; "
                    f"set format.{kind}.first_frame=0 or format.{kind}.first_frame=1"
                )
            from_0 = bool(fits)
        if from_0:
            log.info("%s counts frames from 0; outputs count from 1.", table.path)
        return from_0

    def _scores(self, table: Table) -> np.ndarray:
        index, full = find_column(table, SCORE_NAMES, 6), self.format.full_score
        if not full:
            return np.ones(len(table))
        if index is None or np.isnan(table.values(index)).all():
            if table.header and len(table):
                log.warning("%s: no column headed 'score' has values, so all are 1.", table.path)
            return np.ones(len(table))
        scores = table.column(index, "score")
        if not scores.any():
            log.warning("%s: every score is 0, which is read as not given.", table.path)
            return np.ones(len(table))
        not_given, highest = scores == _NOT_GIVEN, scores.max()
        fix = "for percent, set format.full_score=100; to ignore scores, format.full_score=null"
        table.refuse(
            (scores < 0) & ~not_given | (scores > full),
            f"the score is outside 0 to {full:g} ({fix})",
        )
        if full > 1 and 0 < highest <= 1:
            raise InputError(f"{table.path}: no score is above 1, but format.full_score={full:g}")
        if not_given.any() and not not_given.all():
            log.info("%s: %d scores are -1, and are read as full.", table.path, not_given.sum())
        scores[not_given] = full
        scores /= full
        return scores


def read_ids(table: Table) -> np.ndarray:
    ids = _id_column(table)
    table.refuse(ids < 0, _NO_ID)
    return ids


def _id_column(table: Table) -> np.ndarray:
    return table.whole_numbers(needed_column(table, ID_NAMES, 1, "id"), "id")


def as_written(xyxy: np.ndarray) -> np.ndarray:
    """The corners that reading a written file gives."""
    return from_xywh(to_xywh(xyxy).round(2))


def format_mot(table: BoxTable, *, as_labels: bool = False) -> str:
    """The rows of results, detections (a table without ids), or labels."""
    boxes = table.boxes
    ids = np.full(len(table), -1) if boxes.track_ids is None else boxes.track_ids
    rows = np.column_stack([table.frames, ids, to_xywh(boxes.xyxy).round(2), boxes.scores])
    template = "%d,%d,%.2f,%.2f,%.2f,%.2f," + ("%d,1,1\n" if as_labels else "%.3f,-1,-1,-1\n")
    return template * len(rows) % tuple(rows.ravel().tolist())


def write_mot(path: Path, table: BoxTable | Iterable[BoxTable], *, as_labels: bool = False) -> None:
    """Write one table, or its blocks in turn."""
    with whole_file(path) as scratch, scratch.open("w", newline="\n") as file:
        for block in [table] if isinstance(table, BoxTable) else table:
            for start in range(0, len(block), _ROWS_AT_ONCE):
                file.write(format_mot(block[start : start + _ROWS_AT_ONCE], as_labels=as_labels))
