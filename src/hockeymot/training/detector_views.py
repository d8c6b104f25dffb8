"""Random small views of labelled pictures, as another arena and broadcaster might show them."""

import math
import string
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from hockeymot.boxes import areas, intersections
from hockeymot.detection.cells import input_scale
from hockeymot.training.detector_cutouts import (
    OFFICIAL,
    Cutout,
    Ice,
    cut_out,
    dye,
    find_ice,
    paste_players,
    paste_spectators,
)
from hockeymot.training.detector_pictures import ABSENT, IGNORED, QUALITY, ROLE, ROUGH, Labelled

SIDE_PX = 224
# A view's typical person, in pixels of the network's input: ranges, and their shares of views.
_HEIGHTS_PX, _HEIGHT_SHARES = ((22, 34), (34, 90), (90, 210)), (0.06, 0.76, 0.18)
_LEAST_SHARE_IN_VIEW = 0.3
_CHARACTERS = list(string.ascii_uppercase + string.digits)


class Views:
    """Draws from `pictures` in proportion to their `weights`."""

    def __init__(self, pictures: Sequence[Labelled], weights: np.ndarray) -> None:
        self._pictures, self._chances = pictures, weights / weights.sum()
        self._ice = [find_ice(picture) for picture in pictures]
        found = [(c, w) for p, w in zip(pictures, weights, strict=True) if w for c in cut_out(p)]
        self._cutouts = [cutout for cutout, _ in found]
        chances = np.sqrt([w for _, w in found]) * _attention([c.role for c in self._cutouts])
        self._cutout_chances = chances / chances.sum()

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """(size, side, side, 3) RGB `pictures`, and their `people`, padded with absent ones."""
        chosen = rng.choice(len(self._pictures), size, p=self._chances)
        views, tables = zip(*(self._view(index, rng) for index in chosen), strict=True)
        people = np.full((size, max(1, *map(len, tables)), 6), ABSENT, np.float32)
        for padded, table in zip(people, tables, strict=True):
            padded[: len(table)] = table
        return {"pictures": np.stack(views), "people": people}

    def _view(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        heights_px = rng.choice(_HEIGHTS_PX, p=_HEIGHT_SHARES)
        height_px = math.exp(rng.uniform(*np.log(heights_px)))
        view, ice, people = _window(self._pictures[index], self._ice[index], height_px, rng)
        if rng.random() < 0.4:
            for person in people[(people[:, ROLE] != OFFICIAL) & (rng.random(len(people)) < 0.7)]:
                dye(view, person[:4], rng)
        if rng.random() < 0.35:
            _paint_logo(view, height_px, rng)
        if rng.random() < 0.3:
            paste_spectators(view, ice, people, self._some_cutouts(6, rng), height_px, rng)
        if rng.random() < 0.6:
            people = paste_players(view, ice, people, self._some_cutouts(5, rng), height_px, rng)
        if rng.random() < 0.15:
            _draw_glass_posts(view, height_px, rng)
        if rng.random() < 0.12:
            _draw_graphic(view, people, rng)
        whole = areas(people[:, :4])
        people[:, :4] = people[:, :4].clip(0, SIDE_PX)
        people[areas(people[:, :4]) < _LEAST_SHARE_IN_VIEW * whole, QUALITY] = IGNORED
        if rng.random() < 0.5:
            view, people[:, [0, 2]] = cv2.flip(view, 1), SIDE_PX - people[:, [2, 0]]
        return cv2.cvtColor(_filmed(view, ice.colour, rng), cv2.COLOR_BGR2RGB), people

    def _some_cutouts(self, most: int, rng: np.random.Generator) -> list[Cutout]:
        if not self._cutouts:
            return []
        chosen = rng.choice(len(self._cutouts), rng.integers(2, most + 1), p=self._cutout_chances)
        return [self._cutouts[index] for index in chosen]


def _attention(roles: ArrayLike) -> np.ndarray:
    """Goalies and officials are few, so they are shown more often."""
    return np.where(np.greater(roles, 0), 4, 1)


def _window(
    picture: Labelled, ice: Ice, height_px: float, rng: np.random.Generator
) -> tuple[np.ndarray, Ice, np.ndarray]:
    """A square of the picture, mostly near somebody, in which people are about this tall."""
    size, boxes = np.array(picture.pixels.shape[1::-1]), picture.boxes()
    middle, scale = rng.uniform(0, size), input_scale(picture.pixels) * rng.uniform(0.8, 1.3)
    if len(boxes):
        scale = height_px / np.median(boxes[:, 3] - boxes[:, 1])
        if rng.random() < 0.7:
            chances = _attention(picture.people[picture.people[:, QUALITY] >= ROUGH, ROLE])
            middle = rng.choice(boxes, p=chances / chances.sum()).reshape(2, 2).mean(0)
            middle += rng.uniform(-0.4, 0.4, 2) * SIDE_PX / scale
    scales = scale * np.array([math.exp(rng.uniform(-0.15, 0.15)), 1])
    span = np.rint(SIDE_PX / scales).clip(1, size).astype(int)
    x, y = corner = np.rint(middle - span / 2).clip(0, size - span).astype(int)
    shown = np.rint(span * scales).clip(1, SIDE_PX).astype(int)
    shown[shown > 0.97 * SIDE_PX] = SIDE_PX

    def cut(pixels: np.ndarray, method: int) -> np.ndarray:
        part = pixels[y : y + span[1], x : x + span[0]]
        part = cv2.resize(part, shown.tolist(), interpolation=method)
        right, below = (SIDE_PX - shown).tolist()
        return cv2.copyMakeBorder(part, 0, below, 0, right, cv2.BORDER_CONSTANT)

    people = picture.people.astype(float)
    people[:, :4] = (people[:, :4] - np.tile(corner, 2)) * np.tile(shown / span, 2)
    people = people[areas(people[:, :4].clip(0, SIDE_PX)) > 0]
    view = cut(picture.pixels, cv2.INTER_AREA if scale < 0.55 else cv2.INTER_LINEAR)
    return view, Ice(cut(ice.mask, cv2.INTER_NEAREST), ice.colour), people


def _colour(rng: np.random.Generator) -> list[int]:
    return (255 * rng.random(3) ** 2).astype(int).tolist()


def _write(canvas: np.ndarray, x: int, y: int, height_px: float, rng: np.random.Generator) -> None:
    text = "".join(rng.choice(_CHARACTERS, rng.integers(1, 9)))
    thickness = max(1, round(height_px * rng.uniform(0.06, 0.25)))
    font = int(rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_TRIPLEX]))
    cv2.putText(canvas, text, (x, y), font, height_px / 22, _colour(rng), thickness, cv2.LINE_AA)


def _paint_logo(view: np.ndarray, height_px: float, rng: np.random.Generator) -> None:
    """Crests and lettering that darken what is bright, and so seem to lie under the people."""
    paint = np.full_like(view, 255)
    middle, radius = rng.uniform(0, SIDE_PX, 2), height_px * rng.uniform(0.3, 1.6)
    for shrink in (1, 0.7, 0.4)[: rng.integers(4)]:
        turns = np.linspace(0, 2 * np.pi, rng.integers(5, 24), endpoint=False)
        radii = radius * shrink * rng.uniform(rng.uniform(0.4, 1), 1, (len(turns), 1))
        outline = middle + radii * np.column_stack([np.cos(turns), 0.5 * np.sin(turns)])
        colour = _colour(rng) if shrink == 1 or rng.random() < 0.5 else [255] * 3
        cv2.fillPoly(paint, [outline.astype(np.int32)], colour, cv2.LINE_AA)
    x, y = rng.integers(SIDE_PX, size=2).tolist()
    _write(paint, x, y, height_px * rng.uniform(0.2, 0.7), rng)
    strength = rng.uniform(0.35, 0.85)
    paint = cv2.convertScaleAbs(cv2.blur(paint, (2, 2)), alpha=strength, beta=255 * (1 - strength))
    grey = cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)
    bright = (grey > 0.8 * np.percentile(grey[::8, ::8], 85)).view(np.uint8)
    cv2.copyTo(cv2.multiply(view, paint, scale=1 / 255), bright, view)


def _draw_glass_posts(view: np.ndarray, height_px: float, rng: np.random.Generator) -> None:
    top, slope = rng.uniform(0, SIDE_PX), rng.uniform(-0.4, 0.4)
    gap, grey = height_px * rng.uniform(0.5, 1.2), int(rng.integers(20, 190))
    for x in np.arange(rng.uniform(0, gap), SIDE_PX, gap):
        tip, foot = ((int(x), int(top + slope * x + drop)) for drop in (0, 1.5 * height_px))
        cv2.line(view, tip, foot, (grey,) * 3, max(1, round(height_px / 40)))


def _draw_graphic(view: np.ndarray, people: np.ndarray, rng: np.random.Generator) -> None:
    """A score bug. Those who are mostly behind it are ignored."""
    corner, size = rng.integers(-30, SIDE_PX - 10, 2), rng.integers((40, 14), (200, 45))
    cv2.rectangle(view, corner.tolist(), (corner + size).tolist(), _colour(rng), cv2.FILLED)
    x, y = corner.clip(0)
    if (panel := view[y : max(0, corner[1] + size[1]), x : corner[0] + size[0]]).size:
        for left in range(2, panel.shape[1], 60):
            _write(panel, left, round(0.8 * len(panel)), 0.6 * size[1], rng)
    hidden = intersections(np.r_[corner, corner + size][None], people[:, :4])[0]
    people[hidden > 0.5 * areas(people[:, :4]), QUALITY] = IGNORED


def _filmed(view: np.ndarray, ice_colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another camera: hue, saturation, exposure, focus, motion and compression."""
    grey = np.full((3, 3), 1 / 3)
    turn = rng.uniform(-np.pi, np.pi) if rng.random() < 0.5 else rng.normal(0, 0.15)
    about_grey = cv2.Rodrigues(np.full(3, turn / math.sqrt(3)))[0]
    mixing = grey + rng.uniform(0.6, 1.7) * about_grey @ (np.eye(3) - grey)
    white = rng.uniform(200, 255) if rng.random() < 0.8 else rng.uniform(130, 275)
    gains = (white * rng.normal(1, 0.018, 3) / ice_colour).clip(0, 2.5)
    view = cv2.transform(view, mixing * gains)
    black = rng.uniform(-10, 30)
    curve = black + (255 - black) * np.linspace(0, 1, 256) ** math.exp(rng.uniform(-0.4, 0.3))
    view = cv2.LUT(view, curve.clip(0, 255).astype(np.uint8))
    if (choice := rng.random()) < 0.15:
        view = cv2.blur(view, (2 * int(rng.integers(1, 4)) + 1, 1))
    elif choice < 0.25:
        view = cv2.GaussianBlur(view, (0, 0), rng.uniform(0.5, 1.3))
    elif choice < 0.55:  # most stills are softer than a modern broadcast
        amount = rng.uniform(0.4, 1.8)
        view = cv2.addWeighted(view, 1 + amount, cv2.GaussianBlur(view, (5, 5), 1.2), -amount, 0)
    if rng.random() < 0.2:
        quality = int(rng.integers(25, 80))
        _, packed = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, quality])
        view = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return view
