"""Where the ice is in a picture, roughly, from its colour and shape alone."""

import cv2
import numpy as np

from hockeymot.footage.scaling import fitted

_SIDE_PX = 160
# Under any white balance and exposure, ice is pale, smooth, and not dark.
_DARKEST = 70
_MOST_SATURATION = 0.28
_ROUGHEST = 0.08  # brightness range among neighbours, over the brightness
# Ice varies this much about its own median colour.
_DIMMEST_SHARE = 0.7
_MOST_TINT = 12
_LEAST_PATCH = 0.006  # of the picture
_LEAST_PATCH_OF_LARGEST = 0.03
_LEAST_SOLIDITY = 0.35


def ice_mask(picture: np.ndarray) -> np.ndarray:
    """Bool, 160 pixels long, for a BGR picture: the rink, with its paint and the players on it.

    Plain white boards usually count as ice, and so does any large, pale, smooth surface.
    """
    small = fitted(picture, _SIDE_PX)
    mask = np.zeros(small.shape[:2], np.uint8)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(_bare_ice(small), connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    kept = areas >= max(_LEAST_PATCH * mask.size, _LEAST_PATCH_OF_LARGEST * areas.max())
    if kept.any():
        # A rink is convex, so its lines, logos and players lie within the patches' hull.
        patches = kept.astype(np.uint8).take(np.asarray(labels, np.intp))
        outlines, _ = cv2.findContours(patches, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        hull = cv2.convexHull(np.concatenate(outlines))
        if areas[kept].sum() >= _LEAST_SOLIDITY * cv2.contourArea(hull):
            cv2.fillConvexPoly(mask, hull, (1,))
    return mask.astype(bool)


def _bare_ice(small: np.ndarray) -> np.ndarray:
    square = np.ones((3, 3), np.uint8)
    luma, red, blue = cv2.split(cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb))
    saturation = cv2.cvtColor(small, cv2.COLOR_BGR2HSV)[..., 1]
    roughness = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, square)
    pale = (luma >= _DARKEST) & (saturation <= 255 * _MOST_SATURATION)
    likely = pale & (roughness <= np.float32(_ROUGHEST) * luma)
    if not likely.any():
        return likely.astype(np.uint8)
    level, usual_red, usual_blue = (_median(plane[likely]) for plane in (luma, red, blue))
    tint = np.maximum(np.abs(red - usual_red), np.abs(blue - usual_blue))
    bare = pale & (luma >= int(_DIMMEST_SHARE * level)) & (tint <= _MOST_TINT)
    bare &= roughness <= int(2 * _ROUGHEST * level)
    return cv2.morphologyEx(bare.astype(np.uint8), cv2.MORPH_OPEN, square)


def _median(levels: np.ndarray) -> np.float32:
    return np.float32(np.searchsorted(np.bincount(levels).cumsum(), len(levels) / 2))
