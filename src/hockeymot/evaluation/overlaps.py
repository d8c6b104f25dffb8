"""Which labelled and tracked boxes overlap, and handing any frames of that to the scorers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hockeymot.boxes import areas
from hockeymot.clip import BoxTable

MATCH_IOU = 0.5
TRACKEVAL_CONFIG = {"PRINT_CONFIG": False, "THRESHOLD": MATCH_IOU}
_CANDIDATES_AT_ONCE = 100_000  # few enough to stay in the processor's cache


class Pairs(NamedTuple):
    """Rows of two tables whose boxes touch in a frame, in order of `left` and then `right`."""

    left: np.ndarray
    right: np.ndarray
    shared_px2: np.ndarray
    ious: np.ndarray

    def where(self, keep: np.ndarray) -> Pairs:
        return Pairs(*(column[keep] for column in self))


def touching(left: BoxTable, right: BoxTable) -> Pairs:
    """What `boxes.iou` gives for every frame, without the zeros."""
    a, b = left.boxes.xyxy, right.boxes.xyxy
    (a_x1, a_x2), (b_x1, b_x2) = (np.ascontiguousarray(xyxy.T[::2]) for xyxy in (a, b))
    found = []
    for i, j in _same_frame(left.frames, right.frames):
        near = (a_x1[i] < b_x2[j]) & (b_x1[j] < a_x2[i])
        i, j = i[near], j[near]
        one, other = a[i], b[j]
        sides = np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2])
        shared = sides[:, 0] * sides[:, 1].clip(0)
        ious = shared / (areas(one) + areas(other) - shared + 1e-9)
        found.append(Pairs(i, j, shared, ious).where(shared > 0))
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _same_frame(left: np.ndarray, right: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    firsts = np.searchsorted(right, left)
    counts = np.searchsorted(right, left, "right") - firsts
    batches = np.cumsum(counts) // _CANDIDATES_AT_ONCE
    for rows in np.split(np.arange(len(left)), np.flatnonzero(np.diff(batches)) + 1):
        yield rows.repeat(counts[rows]), ranges(firsts[rows], counts[rows])


def ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(first, first + count)` for each, joined."""
    return np.arange(counts.sum()) + (firsts - np.cumsum(counts) + counts).repeat(counts)


def track_ids(table: BoxTable) -> np.ndarray:
    """An empty table need not have the column."""
    ids = table.boxes.track_ids if len(table) else np.empty(0, np.int64)
    assert ids is not None
    return ids


class Side(NamedTuple):
    """For each box, its frame's and its id's rank among those of the clip."""

    frames: np.ndarray
    ids: np.ndarray

    @property
    def id_count(self) -> int:
        return int(self.ids.max(initial=-1)) + 1


@dataclass(frozen=True, eq=False)
class Overlaps:
    """All that the scorers need to know of a clip. Frames without any box are not counted."""

    frame_count: int
    labels: Side
    tracks: Side
    pairs: Pairs

    @classmethod
    def of(cls, labels: BoxTable, tracks: BoxTable) -> Overlaps:
        frames = np.union1d(labels.frames, tracks.frames)
        true, found = (
            Side(np.searchsorted(frames, table.frames), ranks(track_ids(table)))
            for table in (labels, tracks)
        )
        return cls(len(frames), true, found, touching(labels, tracks))

    def close_pairs(self) -> Pairs:
        return self.pairs.where(self.pairs.ious >= MATCH_IOU)

    def as_steps(self, frames: np.ndarray, steps: np.ndarray) -> dict[str, Any]:
        """These frames as TrackEval's metrics take them, each put into its step.

        Boxes keep their order. Those of different frames in one step do not overlap.
        """
        count = int(steps.max(initial=-1)) + 1
        step_of = np.full(self.frame_count, -1)
        step_of[frames] = steps
        data: dict[str, Any] = {"num_timesteps": count}
        sizes, places = [], []
        for name, side in (("gt", self.labels), ("tracker", self.tracks)):
            step = step_of[side.frames]
            rows = np.flatnonzero(step >= 0)
            rows = rows[np.argsort(step[rows], kind="stable")]
            bounds = np.searchsorted(step[rows], np.arange(count + 1))
            ids = ranks(side.ids[rows])
            data[f"num_{name}_dets"], data[f"num_{name}_ids"] = len(ids), ids.max(initial=-1) + 1
            data[f"{name}_ids"] = [ids[start:stop] for start, stop in pairwise(bounds.tolist())]
            place = np.empty(len(step), int)
            place[rows] = np.arange(len(rows)) - bounds[step[rows]]
            sizes.append(np.diff(bounds))
            places.append(place)

        pairs = self.pairs.where(step_of[self.labels.frames[self.pairs.left]] >= 0)
        step = step_of[self.labels.frames[pairs.left]]
        (heights, widths), (row, column) = sizes, places
        starts = np.r_[0, np.cumsum(heights * widths)]
        cells = np.zeros(starts[-1])
        cells[starts[step] + row[pairs.left] * widths[step] + column[pairs.right]] = pairs.ious
        data["similarity_scores"] = [
            cells[start : start + height * width].reshape(height, width)
            for start, height, width in np.column_stack([starts[:-1], heights, widths]).tolist()
        ]
        return data


def ranks(ids: np.ndarray) -> np.ndarray:
    """The ids renumbered from 0, in their order."""
    return np.searchsorted(np.unique(ids), ids)
