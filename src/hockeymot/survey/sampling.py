"""Choosing the frames to analyse."""

import math
from collections.abc import Container, Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from hockeymot.footage.frames import SourceFrame

_TIE_S = 1e-3  # so that rounding never decides between two frames


class Sample(NamedTuple):
    """A frame to analyse.

    Attributes:
        times_s: of the frames since the last sample, up to and with this one.
        last: whether the shot ends with this frame.
    """

    frame: SourceFrame
    times_s: list[float]
    shot: int
    last: bool


def sample(
    frames: Iterable[tuple[SourceFrame, int]], step_s: float, wanted: Container[int] = ()
) -> Iterator[Sample]:
    """The frame nearest to each `step_s`, the `wanted` frames, and each shot's first and last.

    So every other frame lies between two samples of its own shot.
    """
    times_s: list[float] = []
    due_s = -math.inf
    for current, following in pairwise(chain(frames, [None])):
        assert current is not None
        frame, shot = current
        times_s.append(frame.time_s)
        last = following is None or following[1] != shot
        halfway_s = math.inf if following is None else (frame.time_s + following[0].time_s) / 2
        if last or halfway_s > due_s + _TIE_S or frame.number in wanted:
            yield Sample(frame, times_s, shot, last)
            times_s = []
            due_s = -math.inf if last else frame.time_s + step_s
