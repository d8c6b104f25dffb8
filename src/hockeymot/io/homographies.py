"""`homography.csv`: for each solved frame, the matrix from pixels to rink metres."""

from pathlib import Path

import numpy as np

from hockeymot.errors import InputError
from hockeymot.files import whole_file
from hockeymot.io.columns import FRAME_NAMES
from hockeymot.io.frame_numbers import read_frames
from hockeymot.io.tables import read_table

_ENTRIES = [f"h{row}{column}" for row in "123" for column in "123"]
_LARGEST_ENTRY = 1e30


def read_homographies(path: Path, length: int, *, may_outlast: bool = False) -> np.ndarray:
    """(length, 3, 3), NaN for a frame without a row.

    `may_outlast` allows later rows, for a clip whose length is only that of its boxes.
    """
    table = read_table(path)
    named = [index for name in _ENTRIES if (index := table.find([name])) is not None]
    if len(named) < 9 and (named or table.find(FRAME_NAMES)):
        raise InputError(f"{path}: the header must name all of {','.join(_ENTRIES)}")
    entries = zip(named or range(1, 10), _ENTRIES, strict=True)
    matrices = np.column_stack([table.column(*entry) for entry in entries]).reshape(-1, 3, 3)
    frames = read_frames(table, None if may_outlast else length)
    _, of_row, counts = np.unique(frames, return_inverse=True, return_counts=True)
    table.refuse(counts[of_row] > 1, "this frame has more than one row")
    table.refuse(np.abs(matrices).max(axis=(1, 2)) > _LARGEST_ENTRY, "an entry is far too large")
    table.refuse(np.linalg.matrix_rank(matrices) < 3, "the matrix cannot be inverted")
    homographies = np.full((length, 3, 3), np.nan)
    homographies[frames[frames <= length] - 1] = matrices[frames <= length]
    return homographies


def write_homographies(
    path: Path, homographies: np.ndarray, confidence: np.ndarray | None = None, first_frame: int = 1
) -> None:
    """Matrices that come without a confidence are exact, and get 1."""
    solved = np.flatnonzero(np.isfinite(homographies).all(axis=(1, 2)))
    sure = np.ones(len(solved)) if confidence is None else confidence[solved].round(3)
    rows = np.column_stack([solved + first_frame, homographies[solved].reshape(-1, 9), sure])
    with whole_file(path) as scratch:
        header = ",".join(["frame", *_ENTRIES, "confidence"])
        np.savetxt(scratch, rows, fmt="%.12g", delimiter=",", header=header, comments="")
