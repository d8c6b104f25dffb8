"""Small see-through pictures, text among them, and laying them over others."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unicodedata import normalize

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hockeymot.drawing.colours import contrasting
from hockeymot.drawing.shapes import Colour


@dataclass(frozen=True, eq=False)
class Sprite:
    """(height, width, 3) BGR `colours` and their (height, width) float32 `opacity`."""

    colours: np.ndarray
    opacity: np.ndarray

    @property
    def width(self) -> int:
        return self.colours.shape[1]

    @property
    def height(self) -> int:
        return self.colours.shape[0]

    def for_pixel_aspect(self, pixel_aspect: float) -> "Sprite":
        """Squeezed so that it looks as it does now once a player has stretched the picture."""
        size = (max(round(self.width / pixel_aspect), 1), self.height)
        if size[0] == self.width:
            return self
        parts = (self.colours, self.opacity)
        return Sprite(*(cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in parts))

    def paste(self, picture: np.ndarray, left: int, top: int) -> None:
        """Lay it over the picture. What falls outside is left out."""
        x, y = max(left, 0), max(top, 0)
        under = picture[y : max(top + self.height, 0), x : max(left + self.width, 0)]
        if under.size:
            part = np.s_[y - top : y - top + under.shape[0], x - left : x - left + under.shape[1]]
            opacity = self.opacity[part]
            under[:] = cv2.blendLinear(self.colours[part], under, opacity, 1 - opacity)


def text(words: str, size_px: int, colour: Colour, bold: bool = False) -> Sprite:
    """One line, as tall as any other of its size."""
    cover = _lettering(words, size_px, bold)
    return Sprite(np.full((*cover.shape, 3), colour, np.uint8), cover / np.float32(255))


def tag(words: str, size_px: int, colour: Colour, bold: bool = True) -> Sprite:
    """Text on a coloured plate, whose rim shows against both ice and crowd."""
    lettering, rim_px = text(words, size_px, contrasting(colour), bold), max(size_px // 14, 1)
    pad_px = rim_px + size_px // 4
    plate = np.empty((lettering.height + 2 * rim_px, lettering.width + 2 * pad_px, 3), np.uint8)
    plate[:] = contrasting(colour)
    plate[rim_px:-rim_px, rim_px:-rim_px] = colour
    lettering.paste(plate, pad_px, rim_px)
    return Sprite(plate, np.ones(plate.shape[:2], np.float32))


def _lettering(words: str, size_px: int, bold: bool) -> np.ndarray:
    font, words = _font(size_px, bold), normalize("NFC", " ".join(words.split()))
    sheet = Image.new("L", (int(font.getlength(words)) + 1, sum(font.getmetrics())))
    ImageDraw.Draw(sheet).text((0, 0), words, 255, font)
    return np.asarray(sheet)


@cache
def _font(size_px: int, bold: bool) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans, found without importing it. OpenCV 4's fonts have no accents."""
    package = find_spec("matplotlib")
    assert package and package.origin
    folder = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf"
    return ImageFont.truetype(folder / f"DejaVuSans{'-Bold' * bold}.ttf", size_px)
