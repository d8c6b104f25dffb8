"""A stretch of a game, with whatever is known about it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from hockeymot.detections import Detections


@dataclass(frozen=True, eq=False)
class BoxTable:
    """The boxes of many frames: `frames[i]`, counted from 1 and ascending, holds `boxes[i]`."""

    frames: np.ndarray
    boxes: Detections

    @classmethod
    def sorted(cls, frames: np.ndarray, boxes: Detections) -> BoxTable:
        order = np.argsort(frames, kind="stable")
        return cls(frames[order].astype(np.int64), boxes[order])

    @classmethod
    def from_frames(cls, per_frame: Iterable[Detections]) -> BoxTable:
        """The table whose frames 1, 2, ... hold these boxes."""
        parts = list(per_frame)
        frames = np.repeat(np.arange(1, len(parts) + 1), [len(part) for part in parts])
        return cls(frames, Detections.concatenate(parts))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: slice | np.ndarray) -> BoxTable:
        return BoxTable(self.frames[rows], self.boxes[rows])

    def replace(self, **changes: np.ndarray | None) -> BoxTable:
        return BoxTable(self.frames, self.boxes.replace(**changes))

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
