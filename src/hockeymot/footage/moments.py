"""Recent frames as thumbnails, each linked to the one before and awaiting its verdict."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hockeymot.footage import looks
from hockeymot.footage.frames import SourceFrame
from hockeymot.footage.ice import ice_mask
from hockeymot.footage.looks import Look, Match

GOOD_LIKENESS = 0.75  # no better motion is sought, and no cut suspected
_REPEAT_LIKENESS = 0.99
_STILL_PAN = 0.002
_FAIR_LIKENESS = 0.45  # the motion is probably right
_WHIP_PER_S = 1.5  # widths
_LONGEST_STEP_S = 0.3
_BLANK_CONTRAST = 4


@dataclass(eq=False)
class Moment:
    """One frame.

    Attributes:
        link: its match with the frame before.
        broken: (rows, columns) bool, where that match fails.
        step_s: how long the picture before it was shown, repeats included.
        disturbed: whether a flash spoils its link.
    """

    time_s: float
    look: Look
    link: Match
    broken: np.ndarray
    step_s: float
    after_cut: bool = False
    in_transition: bool = False
    disturbed: bool = False

    @property
    def surprise(self) -> float:
        return -math.log(max(self.link.best_part_likeness, 0.01))

    @property
    def pan(self) -> float:
        """How far the picture's middle moved since the frame before, in widths."""
        return looks.pan(self.link.motion)

    @property
    def whipping(self) -> bool:
        return self.link.likeness > _FAIR_LIKENESS and self.pan > _WHIP_PER_S * self.step_s

    @cached_property
    def ice(self) -> float:
        return float(ice_mask(self.look.picture).mean())

    @property
    def blank(self) -> bool:
        return self.look.contrast <= _BLANK_CONTRAST


def next_moment(last: Moment | None, frame: SourceFrame, afresh: bool) -> Moment:
    """`afresh` takes no guess from the motion so far."""
    look = looks.look_at(frame)
    if last is None:
        itself = Match(np.eye(3), 1.0, 1.0, 1.0)
        return Moment(frame.time_s, look, itself, np.zeros_like(look.power, bool), 0.0)
    guess = last.link.motion if last.link.likeness > _FAIR_LIKENESS and not afresh else np.eye(3)
    link = looks.match(last.look, look, guess)
    if link.likeness < GOOD_LIKENESS:
        link = max(link, looks.search(last.look, look), key=lambda match: match.likeness)
    # A poor match without any motion may be the graphics' alone.
    if link.likeness < (GOOD_LIKENESS if looks.pan(link.motion) < _STILL_PAN else _FAIR_LIKENESS):
        link = looks.reunite(last.look, look, guess, _FAIR_LIKENESS) or link
    repeated = last.link.likeness > _REPEAT_LIKENESS and last.pan < _STILL_PAN
    step_s = frame.time_s - last.time_s + (last.step_s if repeated else 0)
    broken = looks.broken(last.look, look, link.motion)
    return Moment(frame.time_s, look, link, broken, min(step_s, _LONGEST_STEP_S))


def index_at(moments: Sequence[Moment], time_s: float) -> int:
    """Of the first moment at or after this time."""
    return bisect_left(moments, time_s, key=lambda moment: moment.time_s)
