"""The evidence for cuts and gradual transitions in the last few seconds of thumbnails."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import reduce

import numpy as np

from hockeymot.footage import looks
from hockeymot.footage.frames import SourceFrame
from hockeymot.footage.looks import Look, Match

LOOK_AHEAD_S = 1.8
_MEMORY_S = 2.6
_GOOD_LIKENESS = 0.75  # no need to search for a better motion
_REPEAT_LIKENESS = 0.99
_LONGEST_STEP_S = 0.3
# A cut's surprise, -log(likeness), passes a floor that grows with the time between the frames,
# and stands out from its neighbours', which a whip pan's does not.
_NEIGHBOURHOOD_S = 0.45
_LEAST_SURPRISE, _SURPRISE_PER_S = 0.17, 4.0
_STANDING_OUT = 2.2
_LEAST_LEAP, _LEAP_OVER_PAN = 0.06, 4.0  # of the width; times the neighbours' pan
_LONGEST_FLASH_S = 0.13
_FLASH_LIKENESS = 0.4
_UNRELATED = 0.25
_BLANK_CONTRAST = 4
_FADING_PER_S = 0.45  # of the contrast
# Gradual transitions are sought this often, over these spans.
_STRIDE_S = 0.1
_SPANS_S = (0.3, 0.6, 1.0)
_LONGEST_WIPE_S = 0.6
_WIPED = 0.17
_DISSOLVED = 0.4
_DIP = 0.72
_LEAST_OVERLAP = 0.55


@dataclass(eq=False)
class Moment:
    """A frame's thumbnail and verdict.

    Attributes:
        link: its match with the frame before.
        step_s: how long the picture before it was shown, repeats included.
    """

    time_s: float
    look: Look
    link: Match
    step_s: float
    after_cut: bool = False
    in_transition: bool = False
    settled: bool = False

    @property
    def surprise(self) -> float:
        return -math.log(max(self.link.best_part_likeness, 0.01))

    @property
    def repeats(self) -> bool:
        return self.link.likeness > _REPEAT_LIKENESS and self.pan < 0.001

    @property
    def pan(self) -> float:
        """How far the picture's middle moved since the frame before, in widths."""
        middle = np.array([looks.WIDTH / 2, looks.HEIGHT / 2, 1])
        return math.dist(self.link.motion @ middle, middle) / looks.WIDTH

    @property
    def blank(self) -> bool:
        return self.look.contrast <= _BLANK_CONTRAST


class Timeline:
    """Judges each frame once enough later ones are known, or when its verdict is needed."""

    def __init__(self) -> None:
        self._moments: list[Moment] = []
        self._judged = 0  # how many of them
        self._sought_s = -math.inf

    def add(self, frame: SourceFrame) -> Moment:
        moments, look = self._moments, looks.look_at(frame)
        link, step_s = Match(np.eye(3), 1.0, 1.0, 1.0), 0.0
        if moments:
            last = moments[-1]
            link = _link(last, look)
            step_s = frame.time_s - last.time_s + (last.step_s if last.repeats else 0)
        moments.append(Moment(frame.time_s, look, link, min(step_s, _LONGEST_STEP_S)))
        while moments[self._judged].time_s < frame.time_s - _NEIGHBOURHOOD_S:
            self._judge_next()
        while (
            self._judged > 2 and moments[0].settled and moments[0].time_s < frame.time_s - _MEMORY_S
        ):
            del moments[0]
            self._judged -= 1
        return moments[-1]

    def settle(self, moment: Moment) -> None:
        """Make the oldest open verdict final."""
        moments = self._moments
        while self._judged < len(moments) and moments[self._judged].time_s <= moment.time_s:
            self._judge_next()
        moment.settled = True

    def finish(self) -> None:
        """No frame follows."""
        self._sought_s = -math.inf
        while self._judged < len(self._moments):
            self._judge_next()

    def _judge_next(self) -> None:
        index = self._judged
        self._judged += 1
        moment = self._moments[index]
        if moment.blank and not self._is_flash(index):
            self._mark(self._fade_start(index), index)
        elif index and self._moments[index - 1].in_transition and self._is_fading(index, -1):
            moment.in_transition = True
        elif index and self._is_abrupt(index) and not self._is_flash(index):
            moment.after_cut = True
        elif moment.time_s >= self._sought_s + 0.99 * _STRIDE_S:
            self._sought_s = moment.time_s
            self._seek_gradual(index)

    def _is_abrupt(self, index: int) -> bool:
        moment = self._moments[index]
        floor = _LEAST_SURPRISE + _SURPRISE_PER_S * moment.step_s
        if moment.link.likeness > _GOOD_LIKENESS and moment.pan < _LEAST_LEAP:
            return False
        first = min(self._at(moment.time_s - _NEIGHBOURHOOD_S), index - 2)
        stop = max(self._at(moment.time_s + _NEIGHBOURHOOD_S), index + 3)
        others = [m for m in self._moments[max(first, 1) : stop] if m is not moment]
        usual = _second_largest([m.surprise for m in others])
        if moment.surprise > max(floor, _STANDING_OUT * usual):
            return True
        speed = _second_largest([m.pan / m.step_s for m in others])
        if moment.pan > _LEAST_LEAP + _SURPRISE_PER_S * 0 + _LEAP_OVER_PAN * speed * moment.step_s:
            return moment.step_s < _STRIDE_S
        before = self._moments[index - 1].look
        return moment.surprise > 1.3 * usual and not looks.same_scene(
            before, moment.look, moment.link.motion, _UNRELATED
        )

    def _is_flash(self, index: int) -> bool:
        """Whether the shot goes on across a brief brightening at, or just before, this frame."""
        moments = self._moments
        time_s = moments[index].time_s
        first = max(min(self._at(time_s - _LONGEST_FLASH_S), index - 2), 0)
        stop = max(self._at(time_s + _LONGEST_FLASH_S), index + 2)
        for start in range(index - 1, first - 1, -1):
            for end in range(index, min(stop, len(moments))):
                before, after = moments[start].look, moments[end].look
                between = [m.look.brightness for m in moments[start + 1 : end]]
                if between and min(between) > max(before.brightness, after.brightness) + 5:
                    brief = (
                        end - start == 2
                        or moments[end - 1].time_s - moments[start + 1].time_s < _LONGEST_FLASH_S
                    )
                    if brief and looks.same_scene(before, after, np.eye(3), _FLASH_LIKENESS):
                        return True
        return False

    def _is_fading(self, index: int, side: int) -> bool:
        """Whether the contrast falls quickly from this frame to its neighbour on that side."""
        moment, other = self._moments[index], self._moments[index + side]
        kept = 1 - _FADING_PER_S * abs(moment.time_s - other.time_s)
        return other.look.contrast < kept * moment.look.contrast

    def _fade_start(self, index: int) -> int:
        while (
            index and not self._moments[index - 1].in_transition and self._is_fading(index - 1, 1)
        ):
            index -= 1
        return index

    def _seek_gradual(self, end: int) -> None:
        moments = self._moments
        for span_s in _SPANS_S:
            start = self._at(moments[end].time_s - span_s - 1e-3)
            if any(m.after_cut or m.in_transition for m in moments[start + 1 : end + 1]):
                return
            if end - start >= 2 and self._is_replaced(start, end, span_s):
                self._mark(start + 1, end - 1 + 0)
                moments[end].in_transition = True
                return

    def _is_replaced(self, start: int, end: int, span_s: float) -> bool:
        """Whether one picture gave way to another, though the camera did not turn away."""
        moments = self._moments
        before, after = moments[start].look, moments[end].look
        middle = moments[(start + end) // 2].look
        mask = looks.changed(before, after)
        old, mixed, new = (float((look.power * mask).sum()) for look in (before, middle, after))
        # Half of each of two unrelated pictures holds half the power of their details.
        dips = mixed < _DIP * (old + new) / 2
        if not dips and span_s > _LONGEST_WIPE_S:
            return False
        motion = reduce(
            lambda total, m: m.link.motion @ total, moments[start + 1 : end + 1], np.eye(3)
        )
        if looks.compare(before, after, motion).overlap < _LEAST_OVERLAP:
            return False
        return not looks.same_scene(before, after, motion, _DISSOLVED if dips else _WIPED)

    def _mark(self, first: int, last: int) -> None:
        for moment in self._moments[first : last + 1]:
            moment.in_transition = True

    def _at(self, time_s: float) -> int:
        return bisect_left(self._moments, time_s, key=lambda moment: moment.time_s)


def _link(last: Moment, look: Look) -> Match:
    link = looks.match(last.look, look, last.link.motion if last.link.likeness > 0.5 else np.eye(3))
    if link.likeness >= _GOOD_LIKENESS:
        return link
    return max(link, looks.search(last.look, look), key=lambda match: match.likeness)


def _second_largest(values: list[float]) -> float:
    """The largest may be another cut's."""
    return sorted([0.0, 0.0, *values])[-2]
