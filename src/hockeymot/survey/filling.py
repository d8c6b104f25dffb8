"""Boxes and homographies for the frames between analysed ones."""

from collections.abc import Iterator

import numpy as np

from hockeymot.clip import BoxTable
from hockeymot.results.tracked import Boxes

_ANALYSED_AT_ONCE = 300


def fill_boxes(tracks: Boxes, analysed: np.ndarray, times_s: np.ndarray) -> Iterator[BoxTable]:
    """Tracks by frame, a stretch at a time, from tracks by analysed frame; both count from 1.

    `analysed` (A,) holds rows of `times_s` (F,). A track that is in two neighbouring analysed
    frames moves evenly between them, in boxes whose `source_index` is -1.
    """
    for first in range(1, len(analysed) + 1, _ANALYSED_AT_ONCE):
        stop = first + _ANALYSED_AT_ONCE
        if part := tracks.within(range(first, stop + 1)):
            filled = _filled(part, analysed, times_s)
            yield filled if stop > len(analysed) else filled.within(range(analysed[stop - 1] + 1))


def _filled(tracks: BoxTable, analysed: np.ndarray, times_s: np.ndarray) -> BoxTable:
    boxes = tracks.boxes
    assert boxes.track_ids is not None and boxes.source_index is not None
    by_track = np.lexsort((tracks.frames, boxes.track_ids))
    goes_on = (np.diff(boxes.track_ids[by_track]) == 0) & (np.diff(tracks.frames[by_track]) == 1)
    following = np.arange(len(tracks))
    following[by_track[:-1][goes_on]] = by_track[1:][goes_on]

    own = analysed[tracks.frames - 1]
    counts = (own[following] - own).clip(min=1)
    before = np.repeat(np.arange(len(tracks)), counts)
    after = following[before]
    steps = np.arange(len(before)) - np.repeat(counts.cumsum() - counts, counts)
    rows = own[before] + steps
    share = _shares(times_s, rows, own[before], own[after])
    filled = boxes[before].replace(
        xyxy=boxes.xyxy[before] + share[:, None] * (boxes.xyxy[after] - boxes.xyxy[before]),
        scores=np.minimum(boxes.scores[before], boxes.scores[np.where(steps > 0, after, before)]),
        source_index=np.where(steps > 0, -1, boxes.source_index[before]),
    )
    return BoxTable.sorted(rows + 1, filled)


def fill_homographies(
    homographies: np.ndarray, confidence: np.ndarray, analysed: np.ndarray, times_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(F, 3, 3) and (F,) from the analysed frames; NaN unless both neighbours are solved."""
    rows = np.arange(len(times_s))
    before, after = np.searchsorted(analysed, rows, "right") - 1, np.searchsorted(analysed, rows)
    share = _shares(times_s, rows, analysed[before], analysed[after])[:, None, None]
    # At one determinant, a turning camera's matrices change almost linearly over a short step.
    with np.errstate(invalid="ignore"):
        scaled = homographies / np.cbrt(np.linalg.det(homographies))[:, None, None]
    return (
        scaled[before] + share * (scaled[after] - scaled[before]),
        np.minimum(confidence[before], confidence[after]),
    )


def _shares(
    times_s: np.ndarray, rows: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """How far each row is on the way between two others; 0 where those are the same."""
    return (times_s[rows] - times_s[before]) / (times_s[after] - times_s[before]).clip(min=1e-9)
