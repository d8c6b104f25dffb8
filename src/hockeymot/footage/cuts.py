"""Splitting footage into shots at cuts, fades, dissolves and wipes.

Every view of a rink has the same colours, so frames are compared by where their texture lies,
once the camera's motion is taken out.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from hockeymot.footage import transitions
from hockeymot.footage.frames import SourceFrame
from hockeymot.footage.moments import Moment, index_at, next_moment

# Dissolves and wipes are sought this often, over these spans.
_STRIDE_S = 0.095
_SPANS_S = (0.31, 0.61, 1.01)
_LOOK_AHEAD_S = _SPANS_S[-1] + transitions.NEIGHBOURHOOD_S + 0.05
# Past this many waiting pixels, the oldest frame leaves with the verdict so far.
_MOST_WAITING_PIXELS = 200_000_000
# At each multiple of this time the judge forgets where reading began, and soon its verdicts do too.
_FRESH_START_S, _SETTLING_S = 30.0, 5.0


def run_up_start_s(time_s: float) -> float:
    """Reading from here gives the frames after `time_s` the same verdicts as any earlier start."""
    return (time_s - _SETTLING_S) // _FRESH_START_S * _FRESH_START_S - _LOOK_AHEAD_S


def _starts_afresh(last_s: float, time_s: float) -> bool:
    return time_s // _FRESH_START_S > last_s // _FRESH_START_S


def mark_shots(frames: Iterable[SourceFrame]) -> Iterator[tuple[SourceFrame, int]]:
    """Every frame in order, with its shot's number from 1.

    The number is 0 inside a fade, dissolve or wipe, and for a blank picture.
    """
    shot, ended = 0, True
    for frame, moment in _judged(frames):
        ended = ended or moment.after_cut or moment.in_transition
        if ended and not moment.in_transition:
            shot, ended = shot + 1, False
        yield frame, 0 if moment.in_transition else shot


def _judged(frames: Iterable[SourceFrame]) -> Iterator[tuple[SourceFrame, Moment]]:
    judge = _Judge()
    waiting: deque[tuple[SourceFrame, Moment]] = deque()
    most_waiting = None
    for frame in frames:
        if most_waiting is None:
            most_waiting = max(_MOST_WAITING_PIXELS // math.prod(frame.picture().shape[:2]), 4)
        waiting.append((frame, judge.add(frame)))
        judge.judge_until(frame.time_s - transitions.NEIGHBOURHOOD_S)
        while len(waiting) > most_waiting or waiting[0][0].time_s < frame.time_s - _LOOK_AHEAD_S:
            judge.judge_until(waiting[0][0].time_s)
            yield waiting.popleft()
    judge.judge_until(math.inf)
    yield from waiting


class _Judge:
    """Keeps the last two seconds of thumbnails, and marks the cuts and transitions in them."""

    def __init__(self) -> None:
        self._moments: list[Moment] = []
        self._judged = 0  # how many of them
        self._sought_s = -math.inf

    def add(self, frame: SourceFrame) -> Moment:
        moments = self._moments
        stale = max(min(index_at(moments, frame.time_s - _LOOK_AHEAD_S), self._judged) - 3, 0)
        del moments[:stale]
        self._judged -= stale
        last = moments[-1] if moments else None
        afresh = last is None or _starts_afresh(last.time_s, frame.time_s)
        moments.append(next_moment(last, frame, afresh))
        return moments[-1]

    def judge_until(self, time_s: float) -> None:
        while self._judged < len(self._moments) and self._moments[self._judged].time_s <= time_s:
            self._judge(self._judged)
            self._judged += 1

    def _judge(self, index: int) -> None:
        moments = self._moments
        last, moment = moments[max(index - 1, 0)], moments[index]
        following = moments[min(index + 1, len(moments) - 1)]
        if _starts_afresh(last.time_s, moment.time_s):
            self._sought_s = -math.inf
        if last.in_transition and transitions.is_fading(following, moment):
            moment.in_transition = True
        elif moment.blank or (index and transitions.is_abrupt(moments, index)):
            if not last.in_transition and transitions.is_flash(moments, index):
                moment.disturbed = True
            elif moment.blank:
                self._mark_fade_out(index)
            else:
                moment.after_cut = True
        elif moment.time_s >= self._sought_s + _STRIDE_S:
            self._sought_s = moment.time_s
            self._mark_replacement(index)

    def _mark_fade_out(self, index: int) -> None:
        moments = self._moments
        moments[index].in_transition = True
        while index >= 2 and transitions.is_fading(moments[index - 2], moments[index - 1]):
            index -= 1
            moments[index].in_transition = True

    def _mark_replacement(self, end: int) -> None:
        moments = self._moments
        for span_s in _SPANS_S:
            span = moments[index_at(moments, moments[end].time_s - span_s) : end + 1]
            if any(m.after_cut or m.in_transition or m.disturbed for m in span[1:]):
                return
            if len(span) >= 3 and not span[0].blank and transitions.is_replacement(span):
                for moment in span[1:]:
                    moment.in_transition = True
                return
