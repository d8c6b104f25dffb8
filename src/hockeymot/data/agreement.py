"""Whether the files of one clip fit each other."""

import logging
from pathlib import Path

import numpy as np

from hockeymot.clip import BoxTable, Clip
from hockeymot.errors import InputError
from hockeymot.rink.homography import rink_positions

log = logging.getLogger(__name__)

_AROUND_ANY_RINK_M = (36, 22)  # from centre ice, with room for the benches
_LEAST_SHARE_ON_RINK = 0.25  # a detector's boxes may hold many spectators
_FEWEST_BOXES, _MOST_BOXES = 10, 10_000


def up_to(table: BoxTable, last_frame: int, path: Path) -> BoxTable:
    """The rows that lie within a labelled clip, of a file that may outlast it."""
    kept = table.within(range(last_frame + 1))
    if later := len(table) - len(kept):
        log.warning(
            "%s: %d rows after frame %d, where the labels end, are left out.",
            *(path, later, last_frame),
        )
    return kept


def check_on_rink(path: Path, homographies: np.ndarray, boxes: BoxTable | None) -> None:
    """Matrices in other units, or from the rink to the picture, would give no position at all."""
    if boxes is None:
        return
    some = boxes[:: len(boxes) // _MOST_BOXES + 1]
    some = some[np.isfinite(homographies[some.frames - 1, 0, 0])]
    on_rink = (np.abs(rink_positions(some, homographies)) < _AROUND_ANY_RINK_M).all(axis=1)
    if len(some) >= _FEWEST_BOXES and on_rink.mean() < _LEAST_SHARE_ON_RINK:
        raise InputError(
            f"{path} puts most players outside the boards; it must map source pixels to metres "
            "from centre ice"
        )


def warn_if_partly_labelled(clip: Clip) -> None:
    """MOTChallenge takes a frame without labels for one without players, and so do we."""
    if clip.labels:
        first, last = clip.labels.frames[[0, -1]]
        if clip.length - (last - first + 1) > max(clip.length / 10, clip.fps):
            log.warning(
                "%s: the labels cover frames %d to %d of %d; a box in the others counts as false.",
                *(clip.name, first, last, clip.length),
            )
