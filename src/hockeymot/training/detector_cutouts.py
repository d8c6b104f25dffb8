"""People cut out against clear ice, and pasted into scrums, behind boards and into the stands."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.boxes import areas, intersections
from hockeymot.detections import ROLES
from hockeymot.training.detector_pictures import EXACT, QUALITY, ROLE, Labelled

OFFICIAL = ROLES.index("official")
_LEAST_HEIGHT_PX = 40
_MARGIN = 0.08  # of a box's height
_MOST_HIDDEN = 0.6  # of a labelled box, by a pasted one
_ICE_GRID_PX = 4


class Cutout(NamedTuple):
    """(H, W, 4) BGRA against ice of full brightness, the (4,) box in it, and the role or -1."""

    pixels: np.ndarray
    xyxy: np.ndarray
    role: int


class Ice(NamedTuple):
    """A picture's (H, W) mask of ice and white boards, people included, and its BGR colour."""

    mask: np.ndarray
    colour: np.ndarray


def find_ice(picture: Labelled) -> Ice:
    small = picture.pixels[::_ICE_GRID_PX, ::_ICE_GRID_PX]
    darkest = small.min(axis=2)
    colour = np.median(small[darkest >= np.percentile(darkest, 70)], axis=0).clip(1)
    mask = ((small / colour).min(axis=2) > 0.72).astype(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 15), np.uint8))
    return Ice(cv2.resize(mask * 255, picture.pixels.shape[1::-1]), colour)


def cut_out(picture: Labelled) -> list[Cutout]:
    """Those who stand alone, with nothing but even ice around them."""
    cutouts, everyone = [], picture.people[:, :4]
    for person in picture.people[picture.people[:, QUALITY] == EXACT]:
        height = person[3] - person[1]
        region = np.rint(person[:4] + _MARGIN * height * np.array([-1, -1, 1, 1])).astype(int)
        inside = region.min() >= 0 and (region[2:] <= picture.pixels.shape[1::-1]).all()
        alone = np.count_nonzero(intersections(region[None], everyone)) == 1
        if height < _LEAST_HEIGHT_PX or not inside or not alone:
            continue
        patch = picture.pixels[region[1] : region[3], region[0] : region[2]]
        box = person[:4] - np.tile(region[:2], 2)
        if (pixels := _without_ice(patch, box)) is not None:
            cutouts.append(Cutout(pixels, box, int(person[ROLE])))
    return cutouts


def _without_ice(patch: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    rim = np.vstack([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    ice = np.median(rim, axis=0).clip(1)
    if (np.abs(rim / ice - 1).max(axis=1) > 0.16).mean() > 0.12:
        return None
    contrast = np.abs(patch / ice - 1).max(axis=2)
    # A white jersey differs from the ice only at its seams, so fill whatever they enclose.
    reach = 2 * round(len(patch) / 40) + 1
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    body = cv2.morphologyEx((contrast > 0.18).astype(np.uint8), cv2.MORPH_CLOSE, kernel)
    outlines, _ = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    tall = cv2.boundingRect(outline)[3] > 0.8 * (box[3] - box[1])
    if not tall or cv2.contourArea(outline) < 0.26 * areas(box[None])[0]:
        return None
    alpha = cv2.drawContours(np.zeros_like(body), [outline], 0, (255,), cv2.FILLED)
    alpha = cv2.blur(cv2.erode(alpha, np.ones((2, 2), np.uint8)), (2, 2), anchor=(0, 0))
    return np.dstack([(patch * (255 / ice)).clip(0, 255).astype(np.uint8), alpha])


def dye(pixels: np.ndarray, box: np.ndarray, rng: np.random.Generator) -> None:
    """Give the dark cloth of the person in `box` a strong colour, in place. Ice stays as it is."""
    x1, y1, x2, y2 = np.rint(box).clip(0, np.tile(pixels.shape[1::-1], 2)).astype(int)
    patch = pixels[y1:y2, x1:x2, :3]
    if patch.size == 0:
        return
    hue = np.array([[[rng.integers(180), 255, rng.integers(90, 220)]]], np.uint8)
    colour = cv2.cvtColor(hue, cv2.COLOR_HSV2BGR).astype(np.float32)
    hem = rng.choice([0.55, 0.85])  # the jersey alone, or the pants and socks too
    down = np.interp(np.linspace(0, 1, y2 - y1), [0.08, 0.18, hem, hem + 0.08], [0, 1, 1, 0])
    across = np.interp(np.linspace(0, 1, x2 - x1), [0, 0.2, 0.8, 1], [0, 1, 1, 0])
    grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY).astype(np.float32)
    share = (np.outer(down, across) * (1.4 - grey / 100).clip(0, 1))[..., None]
    dyed = colour * (0.6 + grey[..., None] / 150) + 0.4 * grey[..., None]
    patch[:] = (patch + share * (dyed - patch)).clip(0, 255)


def paste_players(
    view: np.ndarray,
    ice: Ice,
    people: np.ndarray,
    cutouts: Sequence[Cutout],
    height_px: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw the cutouts on the view's ice where they fit. Returns `people` with them."""
    size = np.array(view.shape[1::-1])
    for cutout in cutouts:
        height, foot = height_px * rng.uniform(0.8, 1.25), rng.uniform(0, size)
        at_boards = False
        if (choice := rng.random()) < 0.5 and len(people):  # a battle for the puck
            x1, y1, x2, y2 = people[rng.integers(len(people)), :4]
            height = max(y2 - y1, 0.8 * height_px) * rng.uniform(0.9, 1.15)
            foot = ((x1 + x2) / 2, y2) + height * rng.uniform((-0.6, 0), (0.6, 0.55))
        elif choice > 0.8:
            column = np.flatnonzero(ice.mask[:, int(foot[0])] > 127)
            if at_boards := len(column) > height and column[-1] < size[1] - 0.3 * height:
                foot[1] = column[-1] + height * rng.uniform(0.1, 0.5)
        pixels, box = _posed(cutout, height, rng)
        corner = np.rint(foot - ((box[0] + box[2]) / 2, box[3])).astype(int)
        box = box + np.tile(corner, 2)
        if at_boards:
            box[3] = column[-1]
            pixels = pixels[: column[-1] - corner[1]]
        ground = np.array([box[0], box[3] - 0.25 * height, box[2], box[3]])
        hidden = intersections(box[None], people[:, :4])[0] / areas(people[:, :4]).clip(1)
        in_the_way = (hidden > _MOST_HIDDEN) | ((hidden > 0.1) & (people[:, 3] > foot[1]))
        if _share_of(ice.mask, ground) > 0.6 and not in_the_way.any():
            _lay_over(view, pixels, corner, ice.colour)
            people = np.vstack([people, [*box, cutout.role, EXACT]])
    return people


def paste_spectators(
    view: np.ndarray,
    ice: Ice,
    people: np.ndarray,
    cutouts: Sequence[Cutout],
    height_px: float,
    rng: np.random.Generator,
) -> None:
    """Draw a row of upper bodies off the ice: a bench behind the boards, or fans in jerseys."""
    x, y = rng.uniform(0, view.shape[1::-1])
    on_bench, light = rng.random() < 0.6, rng.uniform(0.55, 1)
    for cutout in cutouts:
        x = (x + height_px * rng.uniform(0.25, 0.6)) % view.shape[1]
        if on_bench and len(column := np.flatnonzero(ice.mask[:, int(x)] > 127)):
            y = column[0]
        pixels, _ = _posed(cutout, height_px * rng.uniform(0.8, 1.1), rng)
        pixels = pixels[: round(len(pixels) * rng.uniform(0.4, 0.62))]
        box = np.array([x, y - len(pixels), x + pixels.shape[1], y])
        around = box + height_px * np.array([-0.1, -0.1, 0.1, 0.15])
        if _share_of(ice.mask, box) < 0.15 and not intersections(around[None], people[:, :4]).any():
            _lay_over(view, pixels, box[:2].astype(int), light * ice.colour)


def _posed(
    cutout: Cutout, height: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A copy at this height, perhaps mirrored or dyed, and its box."""
    whole = np.array(cutout.pixels.shape[1::-1])
    scale = height / (cutout.xyxy[3] - cutout.xyxy[1]) * np.array([rng.uniform(0.9, 1.1), 1])
    size = np.rint(whole * scale).clip(1).astype(int)
    pixels = cv2.resize(cutout.pixels, size.tolist(), interpolation=cv2.INTER_AREA)
    box = cutout.xyxy * np.tile(size / whole, 2)
    if rng.random() < 0.5:
        pixels, box[[0, 2]] = cv2.flip(pixels, 1), size[0] - box[[2, 0]]
    if cutout.role != OFFICIAL and rng.random() < 0.5:
        dye(pixels, box, rng)
    return pixels, box


def _share_of(mask: np.ndarray, box: np.ndarray) -> float:
    """The share of the box that the mask covers; NaN, which passes no test, if out of view."""
    x1, y1, x2, y2 = box.clip(0).astype(int)
    part = mask[y1:y2, x1:x2]
    return cv2.mean(part)[0] / 255 if part.size else np.nan


def _lay_over(view: np.ndarray, pixels: np.ndarray, corner: np.ndarray, light: np.ndarray) -> None:
    (x, y), (left, top) = corner.clip(0), (-corner).clip(0)
    pixels = pixels[top:, left:]
    under = view[y : y + len(pixels), x : x + pixels.shape[1]]
    pixels = pixels[: len(under), : under.shape[1]].astype(np.float32) / 255
    under[:] = under + pixels[..., 3:] * (pixels[..., :3] * light - under)
