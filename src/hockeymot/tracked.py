"""A finished result: everything that the tables, the heat maps and the video are made from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from hockeymot.clip import BoxTable
from hockeymot.rink.markings import Rink


@dataclass(frozen=True, eq=False)
class Timeline:
    """What is known of N consecutive source frames; row i is frame `first_frame + i`.

    Attributes:
        times_s: (N,) ascending.
        shots: (N,) numbered from 1; 0 inside a fade.
        homographies: (N, 3, 3), source pixels to rink metres; NaN for a frame without one.
            None if the input has none at all.
    """

    first_frame: int
    times_s: np.ndarray
    shots: np.ndarray
    homographies: np.ndarray | None = None

    @classmethod
    def steady(cls, length: int, fps: float, homographies: np.ndarray | None = None) -> Timeline:
        """One shot at a constant frame rate."""
        return cls(1, np.arange(length) / fps, np.ones(length, np.int64), homographies)

    def __len__(self) -> int:
        return len(self.times_s)

    def part(self, frames: range) -> Timeline:
        rows = slice(frames.start - self.first_frame, frames.stop - self.first_frame)
        homographies = None if self.homographies is None else self.homographies[rows]
        return Timeline(frames.start, self.times_s[rows], self.shots[rows], homographies)

    def rows(self, frames: np.ndarray) -> np.ndarray:
        return frames - self.first_frame


@dataclass(frozen=True, eq=False)
class Tracked:
    """One input's tracks.

    Attributes:
        tracks: by source frame, in source pixels, with `track_ids` and `source_index`, and with
            `roles`, `teams` and `rink_xy` where they are known. No track lies in two shots, unless
            the user joined it so.
        kit_colours: (2, 3) BGR of teams 0 and 1.
        names: what the user calls each track.
    """

    name: str
    timeline: Timeline
    tracks: BoxTable
    rink: Rink
    kit_colours: np.ndarray | None = None
    names: Mapping[int, str] = field(default_factory=dict)
