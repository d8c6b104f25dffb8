"""A table's frame numbers: whether they count from 0 or 1, and whether one is astray."""

import numpy as np

from hockeymot import limits
from hockeymot.clip import BoxTable
from hockeymot.io.columns import FRAME_NAMES, needed_column
from hockeymot.io.tables import Table

_COMPARED_FRAMES = 300
_SURE_DEVIATIONS = 3


def frame_column(table: Table) -> np.ndarray:
    """The numbers as the file has them."""
    frames = table.whole_numbers(needed_column(table, FRAME_NAMES, 0, "frame"), "frame")
    table.refuse(frames < 0, "the frame is negative")
    table.refuse(frames > limits.LAST_FRAME, f"the frame is past the limit of {limits.LAST_FRAME}")
    return frames


def counted_from_1(
    table: Table, frames: np.ndarray, length: int | None, from_0: bool
) -> np.ndarray:
    if length is not None:
        counting = ", and this file counts from 0" * from_0
        table.refuse(frames > length - from_0, f"the clip has only {length} frames{counting}")
    return frames + 1 if from_0 else frames


def read_frames(table: Table, length: int | None = None) -> np.ndarray:
    """The frame column, counted from 1. The file counts from 0 if it has a frame 0."""
    frames = frame_column(table)
    return counted_from_1(table, frames, length, 0 in frames)


def find_stray(used: np.ndarray) -> tuple[int, str] | None:
    """Of these distinct, ascending frames, one that would make a clip nearly all empty, and why.

    Empty frames take time and memory too, so one mistyped number could cost more than a game.
    """
    gaps = np.diff(used)
    if (gaps > limits.LONGEST_GAP_FRAMES).any():
        after = int(gaps.argmax()) + 1
        return int(used[after]), (
            f"this frame is {gaps.max()} after the one before, "
            f"and the limit is {limits.LONGEST_GAP_FRAMES}"
        )
    most = limits.LONGEST_GAP_FRAMES + limits.MOST_FRAMES_FOR_ONE_USED * len(used)
    if len(used) and used[-1] > most:
        return int(used[-1]), (
            f"with only {len(used)} frames in use the limit is frame {most}; "
            "number an excerpt's frames from 1"
        )
    return None


def fits_from_0(boxes: BoxTable, other: BoxTable) -> bool | None:
    """Whether `boxes` lie closer to those of `other`'s next frame than to its same frame.

    None if they do not tell, as where nothing moves.
    """
    frames = np.intersect1d(boxes.frames, np.intersect1d(other.frames, other.frames - 1))
    votes = []
    for frame in frames[:: len(frames) // _COMPARED_FRAMES + 1].tolist():
        own, *theirs = (
            table.within(range(number, number + 1)).boxes.xyxy
            for table, number in ((boxes, frame), (other, frame), (other, frame + 1))
        )
        same_px, next_px = (np.abs(own[:, None] - t).sum(axis=2).min(axis=1) for t in theirs)
        matched = np.minimum(same_px, next_px) < own[:, 3] - own[:, 1]
        votes += np.sign(same_px - next_px)[matched].tolist()
    lead, cast = sum(votes), np.count_nonzero(votes)
    return lead > 0 if cast and abs(lead) >= _SURE_DEVIATIONS * cast**0.5 else None
