"""The rink seen from above, with the far boards at the top."""

from collections.abc import Sequence

import cv2
import numpy as np

from hockeymot.drawing.colours import BLACK
from hockeymot.drawing.markers import Look
from hockeymot.drawing.shapes import fill, stroke
from hockeymot.drawing.sprites import Sprite, text
from hockeymot.drawing.view import View
from hockeymot.rink.markings import Rink, arc

_PAINTS = {"red": (120, 115, 225), "blue": (205, 130, 70), "crease": (240, 215, 170)}
_ICE = (248, 248, 248)
_MARGIN_M = 1.0
_SUPERSAMPLING = 3
_OPACITY = 0.95
_UNSEEN_BRIGHTNESS = 0.72
_DOT_RADIUS_M, _LEAST_DOT_RADIUS_PX = 0.85, 2.0
_SQUARE = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
_DISC = arc(1)[::8]
_SYMBOLS = {"goalie": 0.95 * _SQUARE, "official": 1.3 * np.array([(0, -1), (1, 0.7), (-1, 0.7)])}


class RinkPlan:
    """An empty rink.

    Attributes:
        picture: (height, width, 3) BGR.
        cover: (height, width) float32; 1 up to the back of the boards, and 0 beyond.
    """

    def __init__(self, rink: Rink, width_px: int) -> None:
        self.half_extent_m = np.array([rink.half_length_m, rink.half_width_m]) + _MARGIN_M
        self.pixels_per_m = width_px / (2 * self.half_extent_m[0])
        size = (width_px, int(np.ceil(2 * self.half_extent_m[1] * self.pixels_per_m)))

        def enlarged(xy_m: np.ndarray) -> np.ndarray:
            return _SUPERSAMPLING * self.pixels(xy_m) - 0.5

        large = np.full((_SUPERSAMPLING * size[1], _SUPERSAMPLING * size[0], 3), _ICE, np.uint8)
        for marking in rink.markings():
            fill(large, enlarged(marking.polygon_m), _PAINTS[marking.paint])
        boards_px = 0.3 * _SUPERSAMPLING * self.pixels_per_m
        stroke(large, enlarged(rink.boards(outward_m=0.15)), BLACK, boards_px, closed=True)
        cover = np.zeros(large.shape[:2], np.uint8)
        fill(cover, enlarged(rink.boards(outward_m=0.3)), (255,))
        self.picture = cv2.resize(large, size, interpolation=cv2.INTER_AREA)
        self.cover = cv2.resize(cover, size, interpolation=cv2.INTER_AREA) / np.float32(255)

    def pixels(self, xy_m: np.ndarray) -> np.ndarray:
        return (xy_m * (1, -1) + self.half_extent_m) * self.pixels_per_m


class RinkMap:
    """The video's map: lit where the camera looks, with a symbol for each person."""

    def __init__(self, rink: Rink, width_px: int, text_px: int) -> None:
        self._plan = RinkPlan(rink, width_px)
        self._unseen = cv2.convertScaleAbs(self._plan.picture, alpha=_UNSEEN_BRIGHTNESS)
        self._opacity = self._plan.cover * np.float32(_OPACITY)
        self._radius_px = max(_DOT_RADIUS_M * self._plan.pixels_per_m, _LEAST_DOT_RADIUS_PX)

        faded = cv2.convertScaleAbs(self._plan.picture, alpha=0.3, beta=130)
        notice = text("No rink position", text_px, BLACK, bold=True)
        notice.paste(faded, (width_px - notice.width) // 2, (len(faded) - notice.height) // 2)
        self._without_position = Sprite(faded, self._opacity)

    def sprite(self, view: View | None, rink_xy_m: np.ndarray, looks: Sequence[Look]) -> Sprite:
        """The map with those of the (N, 2) positions that are known and on it."""
        if view is None:
            return self._without_position
        plan = self._plan
        lit = np.zeros(plan.cover.shape, np.uint8)
        if len(seen_m := view.seen_part(_SQUARE * plan.half_extent_m)):
            fill(lit, plan.pixels(seen_m) - 0.5, (255,))
        share = lit / np.float32(255)
        colours = cv2.blendLinear(plan.picture, self._unseen, share, 1 - share)
        for row in np.flatnonzero((np.abs(rink_xy_m) < plan.half_extent_m).all(axis=1)).tolist():
            centre, look = plan.pixels(rink_xy_m[row]) - 0.5, looks[row]
            symbol = self._radius_px * _SYMBOLS.get(look.role, _DISC)
            fill(colours, centre + 1.25 * symbol, BLACK)
            fill(colours, centre + 0.92 * symbol, look.colour)
        return Sprite(colours, self._opacity)
