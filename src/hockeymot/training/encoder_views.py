"""Turning a patch into a crop: as labelled, or as a detector might see it a moment later."""

import cv2
import numpy as np

from hockeymot.appearance.crops import cut_crops
from hockeymot.training.encoder_scenes import Patch

_JITTER = np.array([0.09, 0.05, 0.09, 0.05])  # spread of each side, as a share of the box
_LEVELS = np.linspace(0, 1, 256)[:, None]


def plain_view(patch: Patch, size: tuple[int, int]) -> np.ndarray:
    """The (height, width, 3) crop of the labelled box."""
    return cut_crops(patch.pixels, patch.xyxy[None], size)[0]


def random_view(
    patch: Patch, others: list[Patch], size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """A (height, width, 3) crop, leaning, loosely boxed, and perhaps behind one of `others`."""
    box_size = np.tile(patch.xyxy[2:] - patch.xyxy[:2], 2)
    box = patch.xyxy + box_size * _JITTER * rng.standard_normal(4).clip(-2, 2)
    crop = cut_crops(_lean(patch, rng), box[None], size)[0]
    if others and rng.random() < 0.2:
        crop = _occlude(crop, plain_view(others[rng.integers(len(others))], size), rng)
    if rng.random() < 0.4:
        across, down = rng.uniform(0.2, (1.6, 1.0)) * size[0] / 64  # pans blur sideways
        crop = cv2.GaussianBlur(crop, (0, 0), across, sigmaY=down)
    return _relight(crop, rng)


def degraded(crops: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """One scene's crops as a poor broadcast shows them: small, smeared by pans, and compressed."""
    height, width = crops[0].shape[:2]
    source_height = round(rng.uniform(24, 56))
    source_size = round(0.55 * source_height), source_height
    longest_smear, quality = rng.uniform(0, 0.35) * source_size[0], int(rng.integers(45, 95))
    small = []
    for crop in crops:
        smear = 1 + round(longest_smear * rng.random())
        small.append(
            cv2.blur(cv2.resize(crop, source_size, interpolation=cv2.INTER_AREA), (smear, 1))
        )
    coded = cv2.imencode(".jpg", np.hstack(small), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    decoded = np.hsplit(np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR)), len(crops))
    return [cv2.resize(crop, (width, height)) for crop in decoded]


def _lean(patch: Patch, rng: np.random.Generator) -> np.ndarray:
    """The pixels, sheared about the middle of the box."""
    width, height = patch.xyxy[2:] - patch.xyxy[:2]
    centre = (patch.xyxy[:2] + patch.xyxy[2:]) / 2
    sideways, upwards = rng.uniform(-1, 1, 2) * (0.3 * width / height, 0.12 * height / width)
    shear = np.array([[1, sideways], [upwards, 1]])
    matrix = np.column_stack([shear, centre - shear @ centre])
    size = patch.pixels.shape[1::-1]
    return cv2.warpAffine(patch.pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def _occlude(crop: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The crop with the person of `other` in front, beside or below its own."""
    height, width = crop.shape[:2]
    darkest = other.min(axis=2)  # ice is bright in every channel, and most kit is not
    _, person = cv2.threshold(darkest, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    person = cv2.morphologyEx(person, cv2.MORPH_CLOSE, np.ones((height // 8 | 1,) * 2, np.uint8))
    shift_x = rng.choice((-1, 1)) * rng.uniform(0.35, 0.7) * width
    matrix = np.array([[1, 0, shift_x], [0, 1, rng.uniform(0, 0.5) * height]]).round()
    moved = cv2.warpAffine(np.dstack([other, person]), matrix, (width, height))
    return np.where(moved[..., 3:] > 0, moved[..., :3], crop)


def _relight(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mild changes only: colour is the best cue there is."""
    gamma, exposure = np.exp(rng.normal(0, 0.08, 2))
    curves = 255 * exposure * rng.normal(1, 0.015, 3) * _LEVELS**gamma + rng.normal(0, 4)
    return cv2.LUT(crop, curves.clip(0, 255).astype(np.uint8)[None])
