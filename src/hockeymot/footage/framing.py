"""The part of the source that shows the game, and the working picture made from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hockeymot.footage.frames import Footage, SourceFrame

_GLIMPSES = 8
_LARGEST_SIZE = (1920, 720)
_ASPECT_SLACK = 0.01
# A bar is as dark as video black read at the wrong range, and flat, which no crowd is.
_BRIGHTEST_BAR, _BAR_RIPPLE = 22, 5
_STRAY_SHARE = 0.02
_MOST_UNEVEN_BARS = 0.06  # of the picture's side
_SOFT_EDGE_PX = 4
_LEAST_KEPT = 0.25  # of the picture's side; less is a title on black


@dataclass(frozen=True)
class Framing:
    """How a source's frames become working pictures: no bars, square pixels, a bounded size.

    Attributes:
        scaled_size: (width, height) to which the whole source picture is scaled.
        window: (left, top, right, bottom) of the working picture in that.
    """

    source_size: tuple[int, int]
    scaled_size: tuple[int, int]
    window: tuple[int, int, int, int]

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) of the working picture."""
        left, top, right, bottom = self.window
        return right - left, bottom - top

    @property
    def to_source(self) -> np.ndarray:
        """(3, 3), from working pixels to source pixels, both counted from the corner."""
        x, y = np.divide(self.source_size, self.scaled_size)
        return np.array([[x, 0, x * self.window[0]], [0, y, y * self.window[1]], [0, 0, 1]])

    def picture(self, frame: SourceFrame) -> np.ndarray:
        """(height, width, 3) BGR, contiguous."""
        unscaled = self.scaled_size == self.source_size
        whole = frame.picture() if unscaled else frame.thumbnail(self.scaled_size)
        left, top, right, bottom = self.window
        return np.ascontiguousarray(whole[top:bottom, left:right])


def find_framing(footage: Footage) -> Framing:
    """Bars are what stays black in pictures from all over the footage."""
    width, height = footage.image_size
    brightest = np.zeros((height, width), np.uint8)
    for picture in footage.glimpses(_GLIMPSES):
        np.maximum(brightest, cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), out=brightest)
    top, bottom = _between_bars(brightest)
    left, right = _between_bars(cv2.transpose(brightest[top:bottom]))

    aspect = footage.pixel_aspect if abs(footage.pixel_aspect - 1) > _ASPECT_SLACK else 1.0
    stretch = np.array([max(aspect, 1), max(1 / aspect, 1)])
    shrink = min(1, *(_LARGEST_SIZE / (stretch * (right - left, bottom - top))))
    scaled = np.maximum(np.round(stretch * shrink * (width, height)), 1).astype(int)
    scale = scaled / (width, height)
    start = np.minimum(np.ceil(scale * (left, top) - 1e-6), scaled - 1)
    stop = np.clip(np.floor(scale * (right, bottom) + 1e-6), start + 1, start + _LARGEST_SIZE)
    window = int(start[0]), int(start[1]), int(stop[0]), int(stop[1])
    return Framing((width, height), (int(scaled[0]), int(scaled[1])), window)


def _between_bars(grey: np.ndarray) -> tuple[int, int]:
    """The first row below the top bar, and the first row of the bottom one."""
    rows = len(grey)
    before, after = _bar_rows(grey), _bar_rows(grey[::-1])
    if abs(before - after) > _MOST_UNEVEN_BARS * rows:  # bars come in pairs; unlit stands do not
        before = after = min(before, after)
    return (before, rows - after) if rows - before - after >= _LEAST_KEPT * rows else (0, rows)


def _bar_rows(grey: np.ndarray) -> int:
    black = np.median(grey[0])
    if black > _BRIGHTEST_BAR:
        return 0
    lit = (grey > black + _BAR_RIPPLE).mean(axis=1) > _STRAY_SHARE
    count = int(lit.argmax())
    if count == 0:
        return 0
    # Compression smears a bar's edge over a few rows, which are darker than those further in.
    levels = grey[count : count + 2 * _SOFT_EDGE_PX + 1].mean(axis=1) - black
    return count + int((levels >= 0.7 * levels[-1]).argmax())
