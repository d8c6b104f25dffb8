"""Smooth OpenCV shapes at fractional pixel positions."""

from collections.abc import Sequence

import cv2
import numpy as np

Colour = Sequence[float]  # BGR or BGRA, 0 to 255

_FRACTION_BITS = 4
_FARTHEST_PX = 30_000  # OpenCV's fixed-point arithmetic overflows not far beyond this


def fill(picture: np.ndarray, polygon: np.ndarray, colour: Colour) -> None:
    cv2.fillPoly(picture, [_fixed_point(polygon)], colour, cv2.LINE_AA, _FRACTION_BITS)


def stroke(
    picture: np.ndarray, path: np.ndarray, colour: Colour, width_px: float = 1, closed: bool = False
) -> None:
    width = max(round(width_px), 1)
    cv2.polylines(picture, [_fixed_point(path)], closed, colour, width, cv2.LINE_AA, _FRACTION_BITS)


def disc(picture: np.ndarray, centre: np.ndarray, radius_px: float, colour: Colour) -> None:
    radius = round(radius_px * 2**_FRACTION_BITS)
    middle = _fixed_point(centre).tolist()
    cv2.circle(picture, middle, radius, colour, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)


def lettering(text: str, size: tuple[int, int], weight: int = 4) -> np.ndarray:
    """(height, width) coverage from 0 to 1 of text stretched to fill `size`, (width, height)."""
    sheet = np.zeros((96, 64 * len(text) + 32), np.uint8)
    cv2.putText(sheet, text, (16, 68), cv2.FONT_HERSHEY_DUPLEX, 2, (255,), weight, cv2.LINE_AA)
    x, y, width, height = cv2.boundingRect(sheet)
    inked = sheet[y : y + height, x : x + width]
    return cv2.resize(inked, size, interpolation=cv2.INTER_AREA) / np.float32(255)


def _fixed_point(points: np.ndarray) -> np.ndarray:
    bounded = np.minimum(np.maximum(points, -_FARTHEST_PX), _FARTHEST_PX)
    return np.rint(bounded * 2**_FRACTION_BITS).astype(np.int32)
