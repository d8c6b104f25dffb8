"""How a tracked person is marked in the picture: a trail, a ring at the skates, and a tag."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hockeymot.drawing.colours import BLACK, Bgr, contrasting
from hockeymot.drawing.shapes import fill, stroke
from hockeymot.drawing.sprites import Sprite, tag

TRAIL_S = 0.8
_TRAIL_POINTS = 9
_PALE_RIM = (75, 70, 70)
_RING_ANGLES = np.radians(np.linspace(-50, 230, 18))  # open at the back, where the legs are
_RING = np.column_stack([np.cos(_RING_ANGLES), 0.32 * np.sin(_RING_ANGLES)])
_RING_WIDTHS = np.sqrt(np.sin(np.linspace(0.05, np.pi - 0.05, len(_RING))))


class Look(NamedTuple):
    """A person's colour and label. `role` is one of `ROLES`, or empty."""

    colour: Bgr
    label: str
    role: str


class Markers:
    """Draws on pictures of one size."""

    def __init__(self, text_px: int, pixel_aspect: float) -> None:
        self._text_px, self._pixel_aspect = text_px, pixel_aspect
        self._ribbon_px = 0.38 * text_px

    def draw_trail(self, picture: np.ndarray, path: np.ndarray, look: Look) -> None:
        """A ribbon along (N, 2) pixels, oldest first, that widens from nothing."""
        if len(path) < 2:
            return
        path = path[np.linspace(0, len(path) - 1, min(len(path), _TRAIL_POINTS)).astype(int)]
        self._draw_ribbon(picture, path, np.linspace(0, 0.8, len(path)), look.colour)

    def draw_ring(self, picture: np.ndarray, box: list[float], look: Look) -> None:
        left, top, right, bottom = box
        # Sticks and strides make a box's width flicker, so its height has most say.
        radius_px = 0.25 * (bottom - top) + 0.15 * (right - left) * self._pixel_aspect
        centre = ((left + right) / 2, bottom - 0.12 * radius_px)
        ring = centre + _RING * (radius_px / self._pixel_aspect, radius_px)
        self._draw_ribbon(picture, ring, _RING_WIDTHS, look.colour)

    def draw_tags(self, picture: np.ndarray, boxes: list[list[float]], looks: list[Look]) -> None:
        """Each above its box, and lifted clear of any lower one that it would hide."""
        placed: list[tuple[int, int, int]] = []  # top, left, right
        for box, look in sorted(zip(boxes, looks, strict=True), key=lambda pair: -pair[0][1]):
            sprite = _tag(look, self._text_px, self._pixel_aspect)
            centred = round((box[0] + box[2] - sprite.width) / 2)
            left = max(min(centred, picture.shape[1] - sprite.width), 0)
            top = max(round(box[1] - sprite.height - self._ribbon_px / 2), 0)
            for other_top, other_left, other_right in sorted(placed, reverse=True):
                in_line = other_left - sprite.width < left < other_right
                if in_line and abs(top - other_top) < sprite.height:
                    top = other_top - sprite.height
            placed.append((top, left, left + sprite.width))
            sprite.paste(picture, left, max(top, 0))

    def _draw_ribbon(
        self, picture: np.ndarray, path: np.ndarray, widths: np.ndarray, colour: Bgr
    ) -> None:
        """Along (N, 2) pixels; its (N,) `widths` are shares of the widest."""
        padded = np.concatenate([path[:1], path, path[-1:]])
        across = (padded[2:] - padded[:-2])[:, ::-1] * (1, -1)
        across *= (self._ribbon_px / 2 * widths / (np.hypot(*across.T) + 1e-6))[:, None]
        ribbon = np.concatenate([path + across, (path - across)[::-1]]) - 0.5
        fill(picture, ribbon, colour)
        if contrasting(colour) == BLACK:  # pale, like the ice
            stroke(picture, ribbon, _PALE_RIM, self._ribbon_px / 6, closed=True)


@lru_cache(256)
def _tag(look: Look, text_px: int, pixel_aspect: float) -> Sprite:
    return tag(look.label, text_px, look.colour).for_pixel_aspect(pixel_aspect)
