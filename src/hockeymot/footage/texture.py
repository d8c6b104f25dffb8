"""Comparing small pictures by their texture, whatever their brightness and contrast."""

import cv2
import numpy as np

_SURROUND = (7, 7)
_NOISE_LEVELS = 3.0  # texture fainter than this is not amplified
_FIXED_DIFFERENCE = 0.12  # of the local energy
_FARTHEST_SHIFT = (0.4, 0.3)  # of the width and of the height
_PEAK_RADIUS = 3


def detail(grey: np.ndarray) -> np.ndarray:
    """Grey levels less their surroundings', float32."""
    levels = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0)
    return levels - nearby(levels)


def texture(details: np.ndarray) -> np.ndarray:
    """`detail` over its local contrast, about -2 to 2, so that faint paint counts like a crowd."""
    return details / np.sqrt(nearby(details * details) + _NOISE_LEVELS**2)


def nearby(values: np.ndarray) -> np.ndarray:
    """The mean round each pixel."""
    return cv2.blur(values, _SURROUND)


def changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Float32: 0 where two textures show the same thing in the same place, else 1."""
    fixed = nearby((before - after) ** 2) < _FIXED_DIFFERENCE * nearby(before**2 + after**2)
    return 1 - cv2.dilate(fixed.view(np.uint8), np.ones((5, 5), np.uint8)).astype(np.float32)


def likely_shifts(before: np.ndarray, after: np.ndarray, count: int) -> list[np.ndarray]:
    """The (x, y) moves, in whole pixels, at which two textures correlate best, best first."""
    height, width = before.shape
    reach_x, reach_y = (int(share) for share in np.multiply(_FARTHEST_SHIFT, (width, height)))
    below = cv2.getOptimalDFTSize(height + reach_y + 1) - height
    beside = cv2.getOptimalDFTSize(width + reach_x + 1) - width
    old, new = (
        cv2.dft(cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_CONSTANT))
        for picture in (before, after)
    )
    scores = cv2.idft(cv2.mulSpectrums(new, old, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
    scores = np.roll(scores, (reach_y, reach_x), (0, 1))[
        : 2 * reach_y + 1, : 2 * reach_x + 1
    ].copy()
    shifts = []
    for _ in range(count):
        x, y = cv2.minMaxLoc(scores)[3]
        shifts.append(np.array([x - reach_x, y - reach_y], float))
        cv2.circle(scores, (x, y), _PEAK_RADIUS, (-np.inf,), cv2.FILLED)
    return shifts
