"""What colours a player wears: a histogram each for the jersey, the pants and the socks."""

import colorsys
from functools import cache

import cv2
import numpy as np

from hockeymot.appearance.crops import cut_crops

# Part of the colour encoder's identity: change it whenever a box would give other shares.
DEFINITION = "kit colours; version 1"
JERSEY, PANTS, SOCKS = range(3)
CROP_SIZE = (24, 16)  # height and width, margins included
GREYS = 5  # the palette starts with these, from black to white
YELLOW = GREYS + 2

_HUES_DEG = np.array([0, 25, 52, 130, 180, 210, 235, 285])  # closest where kits are most common
_SHADES = (0.4, 0.95)  # of each hue, as shares of the ice's brightness
_MARGIN_PX = 2  # columns on each side of a crop that lie outside the box
_ICE_LEVEL = 232  # what the ice is scaled to; white kits can be a little brighter
_BAND_CENTRES, _BAND_SPREADS = np.array([0.3, 0.57, 0.8]), np.array([0.1, 0.06, 0.08])

PALETTE_BGR = 255 * np.array(
    [(grey,) * 3 for grey in np.linspace(0.1, 0.98, GREYS)]
    + [colorsys.hsv_to_rgb(hue / 360, 0.85, v)[::-1] for v in _SHADES for hue in _HUES_DEG]
)
SIZE = len(_BAND_CENTRES) * len(PALETTE_BGR)


def kit_colours(picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """(N, SIZE) float32 for (N, 4) boxes in a BGR picture: each band's shares of `PALETTE_BGR`.

    The mean of several boxes' rows is such a row too.
    """
    return histograms(balanced_crops(picture, xyxy))


def bands(colours: np.ndarray) -> np.ndarray:
    """(N, SIZE) rows as (N, 3, palette), to be indexed by `JERSEY`, `PANTS` and `SOCKS`."""
    return colours.reshape(len(colours), len(_BAND_CENTRES), len(PALETTE_BGR))


def balanced_crops(picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """(N, *CROP_SIZE, 3) uint8 boxes with side margins, scaled so that the ice is one white."""
    margins = (xyxy[:, 2] - xyxy[:, 0]) * _MARGIN_PX / (CROP_SIZE[1] - 2 * _MARGIN_PX)
    crops = cut_crops(picture, xyxy + margins[:, None] * [-1, 0, 1, 0], CROP_SIZE)
    gains = (_ICE_LEVEL / _ice_bgr(picture)).astype(np.float32)
    return np.minimum(crops * gains, 255).astype(np.uint8)


def histograms(crops: np.ndarray) -> np.ndarray:
    """(N, SIZE) float32 for what `balanced_crops` gives."""
    inside = crops[:, :, _MARGIN_PX:-_MARGIN_PX] >> 3
    shares = _palette_shares()[inside[..., 0], inside[..., 1], inside[..., 2]]
    by_row = (_body_weights(crops)[:, :, None] @ shares)[:, :, 0]
    rows = (np.arange(CROP_SIZE[0]) + 0.5) / CROP_SIZE[0]
    counts = _bell((rows - _BAND_CENTRES[:, None]) / _BAND_SPREADS[:, None]) @ by_row
    return (counts / counts.sum(axis=2, keepdims=True)).reshape(-1, SIZE).astype(np.float32)


def _ice_bgr(picture: np.ndarray) -> np.ndarray:
    """The colour of the picture's whitest fifth, which in a view of play is ice."""
    pixels = cv2.resize(picture, (48, 32), interpolation=cv2.INTER_NEAREST).reshape(-1, 3)
    whitest = np.argsort(pixels.min(axis=1), kind="stable")[-len(pixels) // 5 :]
    return pixels[whitest].mean(axis=0).clip(32)


def _body_weights(crops: np.ndarray) -> np.ndarray:
    """(N, height, inner width): how far each pixel can be trusted to show the player.

    Ice, boards and glass run on sideways, so a row's margins show what is behind him. A white
    jersey hardly differs from them, but it lies on the line that the rest of the body marks.
    """
    pixels = crops.astype(np.float32).transpose(3, 0, 1, 2)
    inside = pixels[..., _MARGIN_PX:-_MARGIN_PX]
    left, right = (np.abs(inside - pixels[..., [side]]).sum(axis=0) for side in (0, -1))
    unlike = np.minimum(np.minimum(left, right) / 60, 1) ** 2 + 0.05
    columns = np.linspace(-0.5, 0.5, inside.shape[-1], dtype=np.float32)
    rows = np.linspace(0, 1, CROP_SIZE[0], dtype=np.float32)
    nearby = _bell((rows - rows[:, None]) / 0.12)
    middles = ((unlike @ columns) @ nearby) / (unlike.sum(axis=2) @ nearby)
    return (unlike + 0.25) * _bell((columns - middles[..., None]) / 0.17)


def _bell(deviations: np.ndarray) -> np.ndarray:
    return np.exp(-(deviations**2) / 2)


@cache
def _palette_shares() -> np.ndarray:
    """(32, 32, 32, palette): each BGR colour, spread over its neighbours in the palette."""
    bgr = (np.indices((32, 32, 32), np.float32).reshape(3, -1).T + 0.5) / 32
    hue, saturation, value = cv2.cvtColor(bgr[None], cv2.COLOR_BGR2HSV)[0].T
    # Codecs tint greys, and dark pixels most, so saturation alone would not do.
    coloured = np.interp(saturation * value / (value + 0.25), (0.09, 0.3), (0, 1))
    greys = [np.interp(value, PALETTE_BGR[:GREYS, 0] / 255, one) for one in np.eye(GREYS)]
    hues = [np.interp(hue, _HUES_DEG, one, period=360) for one in np.eye(len(_HUES_DEG))]
    shades = [np.interp(value, _SHADES, one) for one in np.eye(len(_SHADES))]
    shares = [(1 - coloured) * grey for grey in greys]
    shares += [coloured * shade * one for shade in shades for one in hues]
    return np.column_stack(shares).astype(np.float32).reshape(32, 32, 32, -1)
