"""Which labelled player each detection shows."""

import numpy as np

from hockeymot.boxes import iou
from hockeymot.clip import BoxTable
from hockeymot.evaluation.metrics import MATCH_IOU
from hockeymot.graph.assignment import optimal_matches


def label_rows(found: BoxTable, labels: BoxTable, length: int) -> np.ndarray:
    """(len(found),) the row of `labels` that each box matches, or -1 for a false box."""
    if np.array_equal(found.frames, labels.frames) and np.array_equal(
        found.boxes.xyxy, labels.boxes.xyxy
    ):
        return np.arange(len(labels))
    rows = np.full(len(found), -1)
    bounds, label_bounds = found.bounds(length), labels.bounds(length)
    for frame in np.unique(found.frames):
        here, labelled = (slice(b[frame - 1], b[frame]) for b in (bounds, label_bounds))
        overlap = iou(found.boxes.xyxy[here], labels.boxes.xyxy[labelled])
        matched = optimal_matches(np.where(overlap >= MATCH_IOU, overlap, 0))
        rows[here] = np.where(matched >= 0, matched + labelled.start, -1)
    return rows
