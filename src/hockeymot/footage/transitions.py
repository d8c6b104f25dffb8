"""The signs of a cut, a flash, a fade, a dissolve and a wipe."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from hockeymot.footage import looks
from hockeymot.footage.moments import GOOD_LIKENESS, Moment, index_at
from hockeymot.footage.texture import changed

NEIGHBOURHOOD_S = 0.45
# A cut's surprise passes a floor that grows with the time between the frames, and stands out
# from its neighbours', which a whip pan's does not.
_LEAST_SURPRISE, _SURPRISE_PER_S = 0.17, 4.0
_STANDING_OUT = 2.2
_STANDING_OUT_IF_UNRELATED = 1.4
# After a jump in time the same view may still match, but at a pan that no camera makes.
_LEAST_LEAP, _LEAP_PER_S, _LEAP_OVER_PAN = 0.03, 1.0, 4.0  # widths, widths a second, times
_LONGEST_FLASH_S = 0.13
_FLASH_LEVELS = 5
_FADING_PER_S = 0.45  # of the contrast
# Two looks are of one scene above these likenesses.
_ACROSS_STEP, _ACROSS_FLASH, _ACROSS_SPAN = 0.28, 0.35, 0.3
_LEAST_OVERLAP = 0.5
_MOST_DRIFT = 0.15  # widths by which chained motions may miss
_SLIGHT_DIP, _DIP = 0.9, 0.76
_SUDDEN, _FEW_FRAMES = 0.7, 7
_HALVES = (
    np.s_[: looks.HEIGHT // 2],
    np.s_[looks.HEIGHT // 2 :],
    np.s_[:, : looks.WIDTH // 2],
    np.s_[:, looks.WIDTH // 2 :],
)
_LEAST_SWEPT, _LEAST_SWEPT_BRIEFLY = 0.8, 0.55
_COVERING_LEVELS = 20  # of a colour's mean
_OPEN_ICE, _COVERED_ICE = 0.3, 0.1
_MOST_BREAKS = 3
_LONGEST_SWEEP_S, _LONGEST_SWEEP_STEP_S = 0.65, 0.09


def is_abrupt(moments: Sequence[Moment], index: int) -> bool:
    """Whether this frame does not follow from the one before, as its neighbours do from theirs."""
    moment = moments[index]
    if moment.link.likeness > GOOD_LIKENESS and moment.pan < _LEAST_LEAP:
        return False
    first = min(index_at(moments, moment.time_s - NEIGHBOURHOOD_S), index - 2)
    stop = max(index_at(moments, moment.time_s + NEIGHBOURHOOD_S), index + 3)
    others = [other for other in moments[max(first, 1) : stop] if other is not moment]
    if all(
        any(m.whipping for m in side)
        for side in (moments[max(index - 3, 0) : index], moments[index + 1 : index + 4])
    ):
        return False
    usual = _second_largest([other.surprise for other in others])
    floor = _LEAST_SURPRISE + _SURPRISE_PER_S * moment.step_s
    if moment.surprise > max(floor, _STANDING_OUT * usual):
        return True
    usual_pan = moment.step_s * _second_largest([other.pan / other.step_s for other in others])
    if moment.pan > _LEAST_LEAP + _LEAP_PER_S * moment.step_s + _LEAP_OVER_PAN * usual_pan:
        return True
    return moment.surprise > _STANDING_OUT_IF_UNRELATED * usual and not looks.reunite(
        moments[index - 1].look, moment.look, moment.link.motion, _ACROSS_STEP
    )


def is_flash(moments: Sequence[Moment], index: int) -> bool:
    """Whether the scene goes on across a brief brightening at, or just before, this frame."""
    time_s = moments[index].time_s
    first = max(min(index_at(moments, time_s - _LONGEST_FLASH_S), index - 2), 0)
    stop = min(max(index_at(moments, time_s + _LONGEST_FLASH_S), index + 2), len(moments))
    for start in reversed(range(first, index)):
        for end in range(max(index, start + 2), stop):
            before, *lit, after = moments[start : end + 1]
            ambient = max(before.look.brightness, after.look.brightness)
            if (
                lit[-1].time_s - lit[0].time_s < _LONGEST_FLASH_S
                and min(moment.look.brightness for moment in lit) > ambient + _FLASH_LEVELS
                and looks.reunite(before.look, after.look, np.eye(3), _ACROSS_FLASH)
            ):
                return True
    return False


def is_fading(fuller: Moment, fainter: Moment) -> bool:
    """Whether the contrast falls quickly from one frame to its neighbour."""
    kept = 1 - _FADING_PER_S * abs(fuller.time_s - fainter.time_s)
    return fainter.look.contrast < kept * fuller.look.contrast


def is_replacement(span: Sequence[Moment]) -> bool:
    """Whether one picture gave way to another over these frames, and not by the camera's turn."""
    before, after = span[0].look, span[-1].look
    if _is_covered(span):
        return not looks.reunite(before, after, np.eye(3), _ACROSS_SPAN)
    if not (_dips(span) or _is_swept(span)) or sum(moment.whipping for moment in span) >= 2:
        return False
    motion = _chained(span)
    if looks.compare(before, after, motion).overlap < _LEAST_OVERLAP:
        return False
    found = looks.reunite(before, after, motion, _ACROSS_SPAN)
    # The same camera at another time matches too, but not where it was seen to turn to.
    return found is None or looks.pan(np.linalg.solve(motion, found.motion)) > _MOST_DRIFT


def _is_covered(span: Sequence[Moment]) -> bool:
    """The logo that opens a replay may slide in just like a whip pan, but it hides the ice."""
    first, last = span[0], span[-1]
    if last.time_s - first.time_s > _LONGEST_SWEEP_S:
        return False
    change = np.abs(np.subtract(cv2.mean(first.look.picture), cv2.mean(last.look.picture)))
    return change.max() > _COVERING_LEVELS and first.ice > _OPEN_ICE and last.ice < _COVERED_ICE


def _dips(span: Sequence[Moment]) -> bool:
    """An even mix of two unrelated pictures has half the mean power of their details."""
    third = len(span) // 3
    index = min(range(third, len(span) - third), key=lambda i: span[i].look.total_power)
    before, middle, after = span[0].look, span[index].look, span[-1].look
    if middle.total_power > _SLIGHT_DIP * (before.total_power + after.total_power) / 2:
        return False
    powers = np.array([moment.look.total_power for moment in span])
    if len(span) > _FEW_FRAMES and np.abs(np.diff(powers)).max() > _SUDDEN * np.ptp(powers):
        return False  # a flash, or a graphic that appears
    mask = changed(before.texture, after.texture)  # graphics stay at full strength
    mixed, old, new = mask * middle.power, mask * before.power, mask * after.power
    if any(mixed[half].sum() >= _DIP * (old + new)[half].sum() / 2 for half in _HALVES):
        return False
    # A pan across bare ice dips too, but not if the same spots are compared.
    onwards, back = _chained(span[: index + 1]), np.linalg.inv(_chained(span[index:]))
    shared = mask * looks.warp(mask, onwards) * looks.warp(mask, back)
    pure = (looks.warp(old, onwards) + looks.warp(new, back)) / 2
    return bool((shared * mixed).sum() < _DIP * (shared * pure).sum())


def _chained(span: Sequence[Moment]) -> np.ndarray:
    """(3, 3) from the first thumbnail to the last."""
    return reduce(np.matmul, [moment.link.motion for moment in span[:0:-1]])


def _is_swept(span: Sequence[Moment]) -> bool:
    """A wipe breaks every part of the picture, briefly. Players break some parts repeatedly."""
    if span[-1].time_s - span[0].time_s > _LONGEST_SWEEP_S:
        return False
    if max(moment.step_s for moment in span[1:]) > _LONGEST_SWEEP_STEP_S:
        return False
    breaks = np.sum([moment.broken for moment in span[1:]], axis=0, dtype=np.uint8)
    swept = breaks > 0
    shown = looks.textured(span[0].look) | looks.textured(span[-1].look)
    if (swept & shown).sum() < _LEAST_SWEPT / 2 * shown.sum():
        return False
    shown &= changed(span[0].look.texture, span[-1].look.texture) > 0
    brief = swept & (breaks <= _MOST_BREAKS)
    return bool(
        (swept & shown).sum() > _LEAST_SWEPT * shown.sum()
        and (brief & shown).sum() > _LEAST_SWEPT_BRIEFLY * shown.sum()
    )


def _second_largest(values: list[float]) -> float:
    """The largest may be another cut's."""
    return sorted([0.0, 0.0, *values])[-2]
