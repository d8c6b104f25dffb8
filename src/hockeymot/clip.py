"""A stretch of a game, with whatever is known about it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Protocol

import numpy as np

from hockeymot.detections import Detections
from hockeymot.files import fingerprint

_FRAMES_AT_ONCE = 1000  # a frame on its own takes more memory than its boxes do


@dataclass(frozen=True, eq=False)
class BoxTable:
    """The boxes of many frames: `frames[i]`, counted from 1 and ascending, holds `boxes[i]`."""

    frames: np.ndarray
    boxes: Detections

    @classmethod
    def sorted(cls, frames: np.ndarray, boxes: Detections) -> BoxTable:
        if (frames[1:] >= frames[:-1]).all():
            return cls(frames.astype(np.int64, copy=False), boxes)
        order = np.argsort(frames, kind="stable")
        return cls(frames[order].astype(np.int64), boxes[order])

    @classmethod
    def from_frames(cls, per_frame: Iterable[Detections]) -> BoxTable:
        """The table whose frames 1, 2, ... hold these boxes."""
        stream, blocks = iter(per_frame), []
        counts: list[int] = []
        while parts := list(islice(stream, _FRAMES_AT_ONCE)):
            counts += map(len, parts)
            blocks.append(Detections.concatenate(parts))
        return cls(np.arange(1, len(counts) + 1).repeat(counts), Detections.concatenate(blocks))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: slice | np.ndarray) -> BoxTable:
        return BoxTable(self.frames[rows], self.boxes[rows])

    def replace(self, **changes: np.ndarray | None) -> BoxTable:
        return BoxTable(self.frames, self.boxes.replace(**changes))

    def within(self, frames: range) -> BoxTable:
        return self[slice(*np.searchsorted(self.frames, [frames.start, frames.stop]))]

    def frame_step(self) -> int:
        """k, for labels that were made on every k-th frame only."""
        frames = np.unique(self.frames)
        return int(np.diff(frames).min()) if len(frames) > 2 else 1

    def bounds(self, length: int) -> np.ndarray:
        """(length + 1,) row offsets: frame f is rows `bounds[f - 1]` up to `bounds[f]`."""
        return np.searchsorted(self.frames, np.arange(1, length + 2))

    def by_frame(self, length: int) -> Iterator[Detections]:
        """The boxes of frames 1 to `length`, empty frames included."""
        return (self.boxes[start:stop] for start, stop in pairwise(self.bounds(length).tolist()))


class Pictures(Protocol):
    """A clip's pixels, decoded or rendered on demand."""

    def read(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        """(height, width, 3) BGR pictures of these ascending frames, counted from 1."""

    def fingerprint(self) -> str:
        """A hash that changes whenever any pixel could."""


@dataclass(frozen=True, eq=False)
class Clip:
    """One camera shot.

    Attributes:
        image_size: (width, height) in pixels.
        length: number of frames; frame f is shown at (f - 1) / fps seconds.
        labels: the true boxes, with `track_ids`.
        detections: a detector's boxes.
        homographies: (length, 3, 3), pixels to rink metres; NaN for a frame without one.
        distractors: labelled boxes that count neither for a tracker nor against it.
        uncounted: labelled boxes that a tracker need not find, and that do not excuse its boxes.
        may_outlast: whether the video may go on after `length`, and so files made from it.
        from_0: whether the labels' file counts frames from 0, so that results may too.
        simulated: whether the clip comes from the simulator.
    """

    name: str
    fps: float
    image_size: tuple[int, int]
    length: int
    labels: BoxTable | None = None
    detections: BoxTable | None = None
    pictures: Pictures | None = None
    homographies: np.ndarray | None = None
    distractors: BoxTable | None = None
    simulated: bool = False
    uncounted: BoxTable | None = None
    may_outlast: bool = False
    from_0: bool = False

    def fingerprint(self, with_pictures: bool) -> str:
        """A hash of all that a run can learn from the clip. Pictures take long to read."""
        parts: list[str | np.ndarray] = [repr((self.name, self.fps, self.image_size, self.length))]
        for table in (self.labels, self.detections, self.distractors, self.uncounted):
            columns = {} if table is None else vars(table.boxes) | {"frames": table.frames}
            parts += [repr(sorted(columns)), *(columns[name] for name in sorted(columns))]
        parts.append("" if self.homographies is None else self.homographies)
        parts.append(self.pictures.fingerprint() if with_pictures and self.pictures else "")
        return fingerprint(*parts)

    def frames_between(self, start_s: float, end_s: float) -> range:
        """Those shown from `start_s` up to, but not at, `end_s`."""
        return range(*np.searchsorted(np.arange(self.length) / self.fps, [start_s, end_s]) + 1)
