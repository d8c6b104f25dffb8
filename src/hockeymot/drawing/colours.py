"""Colours that tell people apart on white ice."""

import colorsys

import cv2
import numpy as np

from hockeymot.drawing.shapes import Colour

Bgr = tuple[int, int, int]

WHITE: Bgr = (255, 255, 255)
BLACK: Bgr = (34, 28, 26)
GREY: Bgr = (140, 140, 140)
_RED: Bgr = (45, 35, 215)
_BLUE: Bgr = (205, 90, 20)
_FOR_OFFICIALS: tuple[Bgr, ...] = ((40, 215, 250), (90, 215, 70), (220, 90, 225))
_LEAST_DIFFERENCE = 55  # in CIELAB, where black and white differ by 100
_LEAST_CHROMA = 0.14  # below this share of full scale, a kit's tint is the arena's light
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def team_colours(kit_colours: np.ndarray | None) -> tuple[Bgr, Bgr]:
    """Clean versions of (2, 3) BGR kit colours as a camera saw them; red and blue without any.

    Of two that are too alike, the lighter becomes white, or the darker black.
    """
    if kit_colours is None or not np.isfinite(kit_colours).all():
        return _RED, _BLUE
    colours = [_clean(kit) for kit in kit_colours]
    if _difference(*colours) < _LEAST_DIFFERENCE:
        darker, lighter = np.argsort([_brightness(kit) for kit in kit_colours])
        if _difference(colours[darker], WHITE) < _LEAST_DIFFERENCE:
            colours[darker] = BLACK
        else:
            colours[lighter] = WHITE
    return colours[0], colours[1]


def officials_colour(teams: tuple[Bgr, Bgr]) -> Bgr:
    """Yellow, unless a team is too like it."""
    return max(
        _FOR_OFFICIALS,
        key=lambda colour: min(_LEAST_DIFFERENCE, *(_difference(colour, team) for team in teams)),
    )


def track_colour(track_id: int) -> Bgr:
    """For tracks without teams. Close ids get distant hues."""
    value = (0.86, 0.62)[track_id // 5 % 2]  # ids five apart have the most alike hues
    return _from_hsv(track_id * _GOLDEN_RATIO % 1, 0.9, value)


def contrasting(colour: Colour) -> Bgr:
    """Black or white, for text on this colour and for a rim round it."""
    return BLACK if _brightness(colour) > 135 else WHITE


def _clean(kit: np.ndarray) -> Bgr:
    hue, saturation, value = colorsys.rgb_to_hsv(*(kit[::-1] / 255))
    if saturation * value < _LEAST_CHROMA or saturation < 0.25:
        return WHITE if value > 0.5 else BLACK
    return _from_hsv(hue, max(saturation, 0.85), min(value + 0.25, 0.95))


def _from_hsv(hue: float, saturation: float, value: float) -> Bgr:
    red, green, blue = colorsys.hsv_to_rgb(hue, saturation, value)
    return round(255 * blue), round(255 * green), round(255 * red)


def _brightness(colour: Colour | np.ndarray) -> float:
    return 0.11 * colour[0] + 0.59 * colour[1] + 0.3 * colour[2]


def _difference(a: Bgr, b: Bgr) -> float:
    lab = cv2.cvtColor(np.array([[a, b]], np.float32) / 255, cv2.COLOR_BGR2Lab)[0]
    return float(np.linalg.norm(lab[0] - lab[1]))
