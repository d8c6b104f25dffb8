"""The two ways to count identities: one for each stay in view, or one for each person."""

from itertools import count
from typing import Literal

import numpy as np

from hockeymot.boxes import to_xywh
from hockeymot.clip import BoxTable

Ids = Literal["stay", "person"]


def count_ids(labels: BoxTable, ids: Ids, longest_jump_px: float = np.inf) -> BoxTable:
    """The labels with ids counted this way, and no id twice in a frame."""
    counted = _stays(labels, longest_jump_px) if ids == "stay" else _persons(labels)
    return labels.replace(track_ids=counted)


def _stays(labels: BoxTable, longest_jump_px: float) -> np.ndarray:
    """Ids from 1, in order of person and then time. A stay ends at a gap, or where its box jumps.

    Where a file gives two players one id, each stay goes on with the nearest box.
    """
    assert labels.boxes.track_ids is not None
    if not len(labels):
        return labels.boxes.track_ids
    order = np.lexsort((labels.frames, labels.boxes.track_ids))
    person, frames = labels.boxes.track_ids[order], labels.frames[order]
    xywh = to_xywh(labels.boxes.xyxy)[order]
    step = labels.frame_step()

    starts = np.flatnonzero(np.r_[True, (np.diff(person) != 0) | (np.diff(frames) != 0)])
    sizes = np.diff(np.r_[starts, len(order)])
    follows = (np.diff(person[starts]) == 0) & (np.diff(frames[starts]) == step)
    single = (sizes[:-1] == 1) & (sizes[1:] == 1)

    first = np.arange(len(order))
    rows = starts[1:][follows & single]
    rows = rows[np.abs(xywh[rows] - xywh[rows - 1]).sum(axis=1) < longest_jump_px]
    first[rows] = rows - 1
    for group in np.flatnonzero(follows & ~single):
        before, after = (slice(starts[g], starts[g] + sizes[g]) for g in (group, group + 1))
        distances = np.abs(xywh[before, None] - xywh[after]).sum(axis=2)
        while distances.min() < longest_jump_px:
            old, new = np.unravel_index(distances.argmin(), distances.shape)
            first[after.start + new] = before.start + old
            distances[old] = distances[:, new] = np.inf
    while (first != (earlier := first[first])).any():
        first = earlier

    stays = np.empty(len(order), np.int64)
    stays[order] = np.unique(first, return_inverse=True)[1] + 1
    return stays


def _persons(labels: BoxTable) -> np.ndarray:
    """The file's ids, but a stay that begins while its id is in view gets a new one."""
    assert labels.boxes.track_ids is not None
    stays = _stays(labels, np.inf)
    _, firsts, of_row = np.unique(stays, return_index=True, return_inverse=True)
    persons, last_frames = labels.boxes.track_ids[firsts], np.zeros(len(firsts), np.int64)
    np.maximum.at(last_frames, of_row, labels.frames)
    unused = count(persons.max(initial=0) + 1)
    in_view_until: dict[int, int] = {}
    for stay in np.argsort(firsts):
        if labels.frames[firsts[stay]] <= in_view_until.get(persons[stay], 0):
            persons[stay] = next(unused)
        else:
            in_view_until[persons[stay]] = last_frames[stay]
    return persons[of_row]
