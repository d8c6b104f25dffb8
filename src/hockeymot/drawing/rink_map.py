"""The rink seen from above, as an inset."""

from collections.abc import Sequence

import cv2
import numpy as np

from hockeymot.drawing.shapes import Colour, disc, fill, stroke
from hockeymot.rink.markings import NHL

_PAINTS = {"red": (120, 115, 225), "blue": (205, 130, 70), "crease": (240, 215, 170)}
_ICE, _OUTLINE = (248, 248, 248), (45, 40, 40)
_HALF_EXTENT_M = np.array([NHL.half_length_m, NHL.half_width_m]) + 1
_WIDTH_SHARE, _HEIGHT_SHARE, _MARGIN_SHARE = 0.27, 0.3, 0.02  # of the picture, at most
_OPACITY = 0.93
_DOT_RADIUS_M = 0.85
_SUPERSAMPLING = 4  # the rink's lines are far thinner than a pixel of the map


class RinkMap:
    """A map in the bottom left corner of pictures of one size, with the far boards at its top."""

    def __init__(self, image_size: tuple[int, int]) -> None:
        room_px = np.array([_WIDTH_SHARE, _HEIGHT_SHARE]) * image_size
        self._pixels_per_m = (room_px / (2 * _HALF_EXTENT_M)).min()
        width, height = np.ceil(2 * _HALF_EXTENT_M * self._pixels_per_m).astype(int)
        margin = int(_MARGIN_SHARE * min(image_size))
        bottom = image_size[1] - margin
        self._window = np.s_[bottom - height : bottom, margin : margin + width]

        large = np.full((_SUPERSAMPLING * height, _SUPERSAMPLING * width, 3), _ICE, np.uint8)
        for marking in NHL.markings():
            fill(large, _SUPERSAMPLING * self._pixels(marking.polygon_m), _PAINTS[marking.paint])
        outline = _SUPERSAMPLING * self._pixels(NHL.boards())
        stroke(large, outline, _OUTLINE, 0.35 * _SUPERSAMPLING * self._pixels_per_m, closed=True)
        cover = np.zeros(large.shape[:2], np.uint8)
        fill(cover, _SUPERSAMPLING * self._pixels(NHL.boards(outward_m=0.2)), (255,))
        self._rink = cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)
        shrunk = cv2.resize(cover, (width, height), interpolation=cv2.INTER_AREA)
        self._opacity = shrunk * np.float32(_OPACITY / 255)

    def draw(self, picture: np.ndarray, rink_xy_m: np.ndarray, colours: Sequence[Colour]) -> None:
        """Add the map, with a dot at each of the (N, 2) positions that is known and on it."""
        inset = cv2.blendLinear(self._rink, picture[self._window], self._opacity, 1 - self._opacity)
        radius_px = _DOT_RADIUS_M * self._pixels_per_m
        for row in np.flatnonzero((np.abs(rink_xy_m) < _HALF_EXTENT_M).all(axis=1)).tolist():
            centre = self._pixels(rink_xy_m[row]) - 0.5
            disc(inset, centre, 1.2 * radius_px, _OUTLINE)
            disc(inset, centre, radius_px, colours[row])
        picture[self._window] = inset

    def _pixels(self, xy_m: np.ndarray) -> np.ndarray:
        return (xy_m * (1, -1) + _HALF_EXTENT_M) * self._pixels_per_m
