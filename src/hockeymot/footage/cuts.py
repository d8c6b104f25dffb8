"""Splitting footage into shots at cuts, fades, dissolves and wipes.

Every view of a rink has the same colours, so frames are compared by where their texture lies,
once the camera's motion is taken out.
"""

from collections import deque
from collections.abc import Iterable, Iterator

from hockeymot.footage.frames import SourceFrame
from hockeymot.footage.transitions import LOOK_AHEAD_S, Moment, Timeline

# Frames wait for their verdict. Past this many pixels, the oldest gets the verdict so far.
_MOST_WAITING_PIXELS = 200_000_000


def mark_shots(frames: Iterable[SourceFrame]) -> Iterator[tuple[SourceFrame, int]]:
    """Every frame in order, with its shot's number from 1, or 0 inside a gradual transition."""
    shot, ended = 0, True
    for frame, moment in _judged(frames):
        ended = ended or moment.after_cut or moment.in_transition
        if ended and not moment.in_transition:
            shot, ended = shot + 1, False
        yield frame, 0 if moment.in_transition else shot


def _judged(frames: Iterable[SourceFrame]) -> Iterator[tuple[SourceFrame, Moment]]:
    timeline = Timeline()
    waiting: deque[tuple[SourceFrame, Moment]] = deque()
    most_waiting = None
    for frame in frames:
        if most_waiting is None:
            height, width = frame.picture().shape[:2]
            most_waiting = max(_MOST_WAITING_PIXELS // (height * width), 2)
        waiting.append((frame, timeline.add(frame)))
        while len(waiting) > most_waiting or waiting[0][0].time_s < frame.time_s - LOOK_AHEAD_S:
            timeline.settle(waiting[0][1])
            yield waiting.popleft()
    timeline.finish()
    yield from waiting
