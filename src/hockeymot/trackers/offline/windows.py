"""Cutting an endless stream of frames into overlapping windows of bounded size."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from hockeymot.trackers.base import Frame, checked_step_s

_MOST_FRAMES, _MOST_BOXES = 20_000, 100_000  # in a window, whatever the timestamps say


class Span(NamedTuple):
    frames: list[Frame]
    answered: range  # the others are context: each frame is answered for in exactly one window
    first: int  # how many frames of the stream came before


def windows(stream: Iterable[Frame], length_s: float, margin_s: float) -> Iterator[Span]:
    """No window reaches across a cut."""
    held: list[Frame] = []
    start = first = boxes = 0
    time_s = attrgetter("time_s")
    for frame in stream:
        if frame.cut and held:
            if start < len(held):
                yield Span(held, range(start, len(held)), first)
            held, start, first, boxes = [], 0, first + len(held), 0
        checked_step_s(frame.detections, frame.time_s, held[-1].time_s if held else None)
        held.append(frame)
        boxes += len(frame.detections)
        is_full = len(held) >= _MOST_FRAMES or boxes >= _MOST_BOXES
        if is_full or frame.time_s - held[start].time_s >= length_s + margin_s:
            # Context never takes more than a quarter of a full window, so the work stays linear.
            most = len(held) // 4 if is_full else len(held)
            stop = max(
                bisect_left(held, frame.time_s - margin_s, key=time_s), len(held) - most, start + 1
            )
            yield Span(held, range(start, stop), first)
            dropped = max(
                bisect_left(held, held[stop - 1].time_s - margin_s, key=time_s), stop - most
            )
            held, start, first = held[dropped:], stop - dropped, first + dropped
            boxes = sum(len(kept.detections) for kept in held)
    if start < len(held):
        yield Span(held, range(start, len(held)), first)
