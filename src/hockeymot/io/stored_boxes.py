"""Boxes kept in a temporary file, so that a whole game takes no more memory than a minute."""

import weakref
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from tempfile import SpooledTemporaryFile

import numpy as np

from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.files import cache_folder

_FRAMES_A_BLOCK = 1000
_BYTES_IN_MEMORY = 4 * 2**20


class StoredBoxes:
    """Tables that follow each other in time. The file has no name, and goes with this object."""

    def __init__(self, blocks: Iterable[BoxTable]) -> None:
        folder = cache_folder("scratch")  # the system's own folder may itself be in memory
        with suppress(OSError):  # a short clip never comes to need it
            folder.mkdir(parents=True, exist_ok=True)
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._first_frames: list[int] = []
        self._last_frames: list[int] = []
        self._places: list[tuple[int, list[str]]] = []  # each block's offset and columns
        for block in filter(len, blocks):
            columns = {"frames": block.frames} | vars(block.boxes)
            self._first_frames.append(int(block.frames[0]))
            self._last_frames.append(int(block.frames[-1]))
            self._places.append((self._file.tell(), list(columns)))
            try:
                for column in columns.values():
                    np.save(self._file, column, allow_pickle=False)
                self._file.flush()
            except OSError as error:  # say which disk is full
                raise OSError(error.errno, error.strerror, str(folder)) from error

    def within(self, frames: range) -> BoxTable:
        first = bisect_left(self._last_frames, frames.start)
        stop = bisect_left(self._first_frames, frames.stop)
        return joined([self._read(*place).within(frames) for place in self._places[first:stop]])

    def _read(self, offset: int, names: list[str]) -> BoxTable:
        self._file.seek(offset)
        columns = {name: np.load(self._file, allow_pickle=False) for name in names}
        return BoxTable(columns.pop("frames"), Detections.unchecked(columns))


def in_blocks(per_frame: Iterable[Detections]) -> Iterator[BoxTable]:
    """The boxes of frames 1, 2, ... as tables of many frames each."""
    stream, before = iter(per_frame), 0
    while parts := list(islice(stream, _FRAMES_A_BLOCK)):
        block = BoxTable.from_frames(parts)
        yield BoxTable(block.frames + before, block.boxes)
        before += len(parts)


def joined(blocks: Sequence[BoxTable]) -> BoxTable:
    frames = np.concatenate([np.empty(0, np.int64), *(block.frames for block in blocks)])
    return BoxTable(frames, Detections.concatenate([block.boxes for block in blocks]))
