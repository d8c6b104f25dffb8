"""A finished result: everything that the tables, the heat maps and the video are made from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import numpy as np

from hockeymot.clip import BoxTable
from hockeymot.rink.markings import Rink

_FRAMES_AT_ONCE = 2000


class Boxes(Protocol):
    """A `BoxTable`, or one that is too long to hold in memory."""

    def within(self, frames: range) -> BoxTable: ...


Table = TypeVar("Table", bound=Boxes, covariant=True)


def stretches_of(frames: range) -> Iterator[range]:
    """These frames, so few at a time that their boxes take little memory."""
    return (frames[at : at + _FRAMES_AT_ONCE] for at in range(0, len(frames), _FRAMES_AT_ONCE))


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

    @property
    def frames(self) -> range:
        return range(self.first_frame, self.first_frame + len(self))

    def part(self, frames: range) -> Timeline:
        rows = slice(frames.start - self.first_frame, frames.stop - self.first_frame)
        homographies = None if self.homographies is None else self.homographies[rows]
        return Timeline(frames.start, self.times_s[rows], self.shots[rows], homographies)

    def rows(self, frames: np.ndarray) -> np.ndarray:
        return frames - self.first_frame


@dataclass(frozen=True, eq=False)
class Tracked(Generic[Table]):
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
    tracks: Table
    rink: Rink
    kit_colours: np.ndarray | None = None
    names: Mapping[int, str] = field(default_factory=dict)

    def blocks(self) -> Iterator[BoxTable]:
        """All of the tracks in order, in tables that are not empty."""
        return filter(len, map(self.tracks.within, stretches_of(self.timeline.frames)))

    def has_teams(self) -> bool:
        columns = (block.boxes.teams for block in self.blocks())
        return any(teams is not None and (teams >= 0).any() for teams in columns)

    def in_memory(self, frames: range, margin_s: float = 0.0) -> Tracked[BoxTable]:
        """These frames, and those shown within the margin either side of them."""
        timeline = self.timeline
        if frames:
            times_s = timeline.part(frames).times_s
            start = np.searchsorted(timeline.times_s, times_s[0] - margin_s)
            frames = timeline.frames[
                start : np.searchsorted(timeline.times_s, times_s[-1] + margin_s, "right")
            ]
        part, tracks = timeline.part(frames), self.tracks.within(frames)
        return Tracked(self.name, part, tracks, self.rink, self.kit_colours, self.names)
