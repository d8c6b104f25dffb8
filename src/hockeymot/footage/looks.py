"""Thumbnails, and how alike two of them are once the camera's motion is taken out."""

import math
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.footage.frames import SourceFrame
from hockeymot.footage.texture import changed, detail, likely_shifts, nearby, texture

WIDTH, HEIGHT = _SIZE = (128, 72)
_MIDDLE = np.array([WIDTH / 2, HEIGHT / 2, 1])
_ZOOMS = (1.0, 0.88, 1.14)
_BAR_LEVEL = 20
_BROKEN_DIFFERENCE = 0.55  # of the local energy
_TEXTURED_ENERGY = 0.3
_GRAPHICS_LIKENESS = 0.2  # what graphics alone can add
_MOST_GRAPHICS = 0.5  # of the texture's energy
_GRID = np.mgrid[9:WIDTH:16, 8:HEIGHT:14].reshape(2, -1).T.astype(np.float32)
_LEAST_POINTS = 6
_LARGEST_STRETCH = 0.25
_LEAST_OVERLAP = 0.25
# Keeps two bare pictures, whose texture is only noise, from seeming unlike.
_QUIET_ENERGY = 0.01
# A graphic that appears, or a spectator who stands up, spares one of these parts.
_PARTS = (np.s_[:, :], np.s_[:50, :], np.s_[22:, :], np.s_[:, :80], np.s_[:, 48:])


class Look(NamedTuple):
    """One frame, small.

    Attributes:
        picture: BGR, without black bars.
        texture, power: (HEIGHT, WIDTH), zero on black bars. `power` is the squared vertical
            change in detail, which the blur of a pan spares.
        contrast: the spread of grey levels; a graphic on a blank picture does not add to it.
    """

    picture: np.ndarray
    texture: np.ndarray
    power: np.ndarray
    total_power: float
    contrast: float
    brightness: float


class Match(NamedTuple):
    """Two looks laid over each other.

    Attributes:
        motion: (3, 3) from the first thumbnail's pixels to the second's.
        likeness: of the part that both show, from about 0 for unrelated pictures to 1.
        best_part_likeness: likewise, leaving out the side that changed most.
        overlap: the share of the second that the first shows too.
    """

    motion: np.ndarray
    likeness: float
    best_part_likeness: float
    overlap: float


def look_at(frame: SourceFrame) -> Look:
    picture = frame.thumbnail(_SIZE)
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    left, top, width, height = cv2.boundingRect((grey > _BAR_LEVEL).view(np.uint8))
    left, top, right, bottom = left + (left > 0), top + (top > 0), left + width, top + height
    lit = np.s_[top : bottom - (bottom < HEIGHT), left : right - (right < WIDTH)]
    details = np.zeros(grey.shape, np.float32)
    if min(width, height) < HEIGHT / 3:
        return Look(picture, details, details, 0.0, 0.0, 0.0)
    details[lit] = detail(grey[lit])
    levels = np.sort(grey[lit][::2, ::2], axis=None, kind="stable")
    contrast = float(levels[-len(levels) // 8]) - float(levels[len(levels) // 8])
    power = cv2.Sobel(details, cv2.CV_32F, 0, 1) ** 2
    total_power, brightness = cv2.sumElems(power)[0], cv2.mean(grey)[0]
    return Look(picture[lit], texture(details), power, total_power, contrast, brightness)


def match(before: Look, after: Look, guess: np.ndarray) -> Match:
    """The match at the best motion within a few pixels of a (3, 3) guess."""
    moved = warp(before.texture, guess)
    landed, status, _ = cv2.calcOpticalFlowPyrLK(
        _bytes(moved),
        _bytes(after.texture),
        _GRID,
        _GRID.copy(),
        winSize=(13, 13),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05),
    )
    found = np.flatnonzero(status)
    if len(found) >= _LEAST_POINTS:
        step, _ = cv2.estimateAffinePartial2D(
            _GRID[found], landed[found], ransacReprojThreshold=0.5, maxIters=60, refineIters=3
        )
        if step is not None and np.abs(step[:, :2] - np.eye(2)).max() < _LARGEST_STRETCH:
            guess = np.vstack([step, (0, 0, 1)]) @ guess
    return compare(before, after, guess)


def search(before: Look, after: Look, zoom: float = 1.0) -> Match:
    """The best match near this zoom, at any pan of up to two fifths of the picture."""
    zooming = np.vstack([cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 0, zoom), (0, 0, 1)])
    guesses = [
        np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ zooming
        for x, y in likely_shifts(warp(before.texture, zooming), after.texture, 2)
    ]
    return max((match(before, after, guess) for guess in guesses), key=lambda m: m.likeness)


def compare(before: Look, after: Look, motion: np.ndarray) -> Match:
    """The match at exactly this motion."""
    moved = warp(before.texture, motion)
    shown = warp(np.ones_like(moved), motion)
    overlap = cv2.mean(shown)[0]
    if overlap < _LEAST_OVERLAP:
        return Match(motion, 0.0, 0.0, overlap)
    seen = after.texture * shown
    shared = 2 * moved * seen + _QUIET_ENERGY * shown
    energy = moved * moved + seen * seen + _QUIET_ENERGY * shown
    sums = [(cv2.sumElems(shared[part])[0], cv2.sumElems(energy[part])[0]) for part in _PARTS]
    total = sums[0][1]
    likenesses = [agreed / held for agreed, held in sums if held > total / 3]
    return Match(motion, likenesses[0], max(likenesses), overlap)


def reunite(before: Look, after: Look, guess: np.ndarray, least_likeness: float) -> Match | None:
    """A match at least this alike apart from graphics, sought with ever more effort."""
    near = match(before, after, guess)
    if near.likeness >= least_likeness + _GRAPHICS_LIKENESS:
        return near
    mask = changed(before.texture, after.texture)
    energy = after.texture**2
    if (energy * mask).sum() <= (1 - _MOST_GRAPHICS) * energy.sum():
        return compare(before, after, np.eye(3))
    before, after = (look._replace(texture=look.texture * mask) for look in (before, after))
    starts = chain([match(before, after, guess)], (search(before, after, zoom) for zoom in _ZOOMS))
    refined = (match(before, after, start.motion) for start in starts)
    return next((found for found in refined if found.likeness >= least_likeness), None)


def pan(motion: np.ndarray) -> float:
    """How far a motion takes the picture's middle, in widths."""
    return math.dist(motion @ _MIDDLE, _MIDDLE) / WIDTH


def textured(look: Look) -> np.ndarray:
    """(HEIGHT, WIDTH) bool: where there is something to compare."""
    return nearby(look.texture**2) > _TEXTURED_ENERGY


def broken(before: Look, after: Look, motion: np.ndarray) -> np.ndarray:
    """(HEIGHT, WIDTH) bool: where the second look has nothing to do with the first."""
    old, new = warp(before.texture, motion), after.texture
    return nearby((old - new) ** 2) > _BROKEN_DIFFERENCE * nearby(old * old + new * new)


def warp(picture: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Zero where the motion brings in what the picture did not show."""
    return cv2.warpAffine(picture, motion[:2], _SIZE)


def _bytes(values: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(values, alpha=45, beta=128)
