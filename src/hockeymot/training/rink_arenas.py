"""Random arenas as three flat textures: the ice, the far side's wall, and what stands in front."""

import string
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hockeymot.rink.evidence import ice_colour
from hockeymot.rink.markings import BOARDS_HEIGHT_M, IIHF, NHL, Rink, arc, stroke

ICE_HALF_EXTENT_M = np.array([32.0, 16.0])
ICE_PX_PER_M = np.array([32, 16])  # the camera foreshortens y
WALL_PX_PER_M = 30
WALL_LENGTH_M = 80  # half-way round, after which it repeats
FAR_TOP_M, NEAR_TOP_M, NEAR_BOTTOM_M = 6.0, 3.6, -3.0

Rng = np.random.Generator


@dataclass(frozen=True, eq=False)
class Scraps:
    """Pieces of real pictures: dark busy `patches`, and BGRA `figures` that stood on the ice."""

    patches: list[np.ndarray]
    figures: list[np.ndarray]

    @classmethod
    def cut_from(cls, pictures: Iterable[np.ndarray]) -> "Scraps":
        scraps = cls([], [])
        for picture in pictures:
            small = cv2.resize(picture, (640, 400), interpolation=cv2.INTER_AREA)
            ice = ice_colour(small)
            other = ((ice.astype(np.float32) - small).max(axis=2) > 0.3 * ice.max()).view(np.uint8)
            for top in (0, 40, 320, 360):
                for left in range(0, 640, 160):
                    window = np.s_[top : top + 40, left : left + 160]
                    if other[window].mean() > 0.9 and small[window].std() > 12:
                        scraps.patches.append(small[window].copy())
            unlined = cv2.medianBlur(other, 7)  # else the lines would join the players up
            solid = cv2.morphologyEx(unlined, cv2.MORPH_CLOSE, np.ones((11, 11)))
            _, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
            for label, (left, top, width, height, area) in enumerate(stats):
                if 30 < height < 130 and 0.3 < width / height < 1.5 and area > 0.3 * width * height:
                    window = np.s_[top : top + height, left : left + width]
                    cover = np.uint8(255) * (labels[window] == label)
                    white = cv2.transform(small[window], np.diag(225 / ice))
                    scraps.figures.append(np.dstack([white, cover]))
        return scraps


@dataclass(frozen=True, eq=False)
class Arena:
    """BGR textures; `near` is BGRA, premultiplied. The walls' rows go down from their tops."""

    rink: Rink
    ice: np.ndarray
    far: np.ndarray
    near: np.ndarray


def random_arena(scraps: Scraps, rng: Rng) -> Arena:
    rink = NHL if rng.random() < 0.75 else IIHF
    if rng.random() < 0.3:  # older and local rule books
        wider_m = rng.uniform(12.7, 15) - rink.half_width_m
        rink = altered(rink, rng.uniform(-0.2, 1.6), rng.uniform(-0.6, 0.3), wider_m)
    cap = [(150, 70, 30), (40, 35, 160), (30, 30, 30), colour(rng)][rng.integers(4)]
    return Arena(rink, _ice(rink, rng), _far(rink, cap, scraps, rng), _near(cap, scraps, rng))


def altered(rink: Rink, blue_m: float, end_m: float, side_m: float) -> Rink:
    """With its blue lines, end markings and side boards this much further out."""
    return replace(
        rink,
        blue_line_x_m=rink.blue_line_x_m + blue_m,
        neutral_spot_x_m=rink.neutral_spot_x_m + blue_m,
        goal_line_x_m=rink.goal_line_x_m + end_m,
        end_spot_x_m=rink.end_spot_x_m + end_m,
        half_width_m=rink.half_width_m + side_m,
    )


def colour(rng: Rng) -> tuple[int, ...]:
    """Mostly the reds, blues and blacks that could be taken for markings."""
    bases = np.vstack([(40, 40, 190), (160, 70, 30), (35, 35, 35), rng.uniform(0, 255, 3)])
    return _about(bases[rng.integers(4)], 22, rng)


def advert(size: tuple[int, int], paper: tuple[int, ...], rng: Rng) -> np.ndarray:
    """Words and shapes, at this (width, height)."""
    sheet = np.full((64, 160, 3), paper, np.uint8)
    for _ in range(rng.integers(3)):
        if rng.random() < 0.5:
            axes = rng.integers(10, (70, 31)).tolist()
            centre = (int(rng.integers(axes[0], 161 - axes[0])), 32)
            cv2.ellipse(sheet, centre, axes, 0, 0, 360, colour(rng), int(rng.choice([-1, 3, 7])))
        else:
            cv2.fillPoly(sheet, [rng.integers(0, (160, 64), (4, 2))], colour(rng))
    lines, ink = rng.integers(1, 3), colour(rng)
    for line in range(lines):
        word = "".join(rng.choice(list(string.ascii_letters), rng.integers(3, 6) * lines))
        origin = (int(rng.integers(20)), int(56 * (line + 1) / lines) - 4)
        font, weight = int(rng.integers(8)), int(rng.integers(2, 8) / lines)
        cv2.putText(sheet, word, origin, font, 1.7 / lines, ink, weight)
    return cv2.resize(sheet, size, interpolation=cv2.INTER_AREA)


def crowd(size: tuple[int, int], scraps: Scraps, rng: Rng) -> np.ndarray:
    """Rows of real patches, at this (width, height)."""
    width, height = size
    rows = -(-height // 40)
    few = rng.integers(len(scraps.patches), size=6)
    tiles = [[scraps.patches[i] for i in rng.choice(few, -(-width // 160))] for _ in range(rows)]
    mosaic = np.vstack([np.hstack(row) for row in tiles])[:height, :width]
    return cv2.convertScaleAbs(mosaic, alpha=rng.uniform(0.6, 2), beta=rng.uniform(0, 25))


def _about(base: Iterable[float], spread: float, rng: Rng) -> tuple[int, ...]:
    return tuple(rng.normal(list(base), spread).clip(0, 255).astype(int).tolist())


def _ice(rink: Rink, rng: Rng) -> np.ndarray:
    width, height = (2 * ICE_HALF_EXTENT_M * ICE_PX_PER_M).astype(int)
    tall = 2 * height  # drawn with square pixels

    def pixels(xy_m: np.ndarray) -> np.ndarray:
        return (xy_m + ICE_HALF_EXTENT_M) * ICE_PX_PER_M[0] - 0.5

    def paint(polygon_m: np.ndarray, ink: Iterable[int], strength: float) -> None:
        faded = [255 - strength * (255 - value) for value in ink]
        cv2.fillPoly(sheet, [(16 * pixels(polygon_m)).astype(np.int32)], faded, cv2.LINE_8, 4)

    def logo(centre_m: tuple[float, float], size_m: np.ndarray, upright: bool) -> None:
        across, down = (size_m * ICE_PX_PER_M[0]).astype(int)
        art = advert((across, down), (255, 255, 255), rng)[::-1]
        art = art if upright else np.rot90(art)
        left, top = (pixels(np.array(centre_m)) - np.array(art.shape[1::-1]) / 2).astype(int)
        window, strength = sheet[top:, left:][: len(art), : art.shape[1]], rng.uniform(0.3, 0.9)
        window[:] = np.minimum(
            window, cv2.convertScaleAbs(art, None, strength, 255 - 255 * strength)
        )

    sheet = np.full((tall, width, 3), 255, np.uint8)
    if rng.random() < 0.7:
        paint(arc(rng.uniform(2.5, 4.4)), colour(rng), rng.uniform(0, 0.8))
    for _ in range(rng.integers(3)):
        logo((0, 0), rng.uniform((6, 4), (9, 8.5)), True)
    if rng.random() < 0.5:  # the arena's name, round the centre circle
        for point_m in arc(5.2)[::3] * (rng.random((41, 1)) < 0.7):
            letter, origin = rng.choice(list("ACEGNORST")), pixels(point_m - 0.35).astype(int)
            cv2.putText(sheet, letter, origin.tolist(), 0, 1.1, (170, 150, 200), 4, 8, True)
    for side in (-1, 1):
        places = [(4, 9), (4, -9), (11.5, 0), (28.5, 0), (20, 7), (20, -7), (13, 10), (20, 0)]
        for (x_m, y_m), chance in zip(
            places, (0.8, 0.8, 0.6, 0.3, 0.2, 0.2, 0.2, 0.1), strict=True
        ):
            if rng.random() < chance:
                upright = x_m != 28.5 and (x_m != 11.5 or rng.random() < 0.2)
                size_m = rng.uniform((3, 1.5), (6, 3.5) if upright else (10, 3.5))
                logo((side * x_m, y_m + rng.uniform(-1, 1)), size_m, upright)
    inks = {
        "red": _about((70, 50, 200), 18, rng),
        "blue": _about((170, 80, 40), 22, rng),
        "crease": _about((235, 190, 130), 14, rng),
    }
    wide, thin = rng.uniform(0.4, 1), rng.uniform(0.1, 0.75)
    if rng.random() < 0.25:  # a half-round crease
        for side in (-1, 1):
            paint(
                np.add(arc(1.83, 90, 270), (rink.goal_line_x_m, 0)) * (side, 1),
                inks["crease"],
                wide,
            )
    for marking in rink.markings():
        outline = marking.polygon_m.astype(np.float32)
        is_wide = cv2.contourArea(outline) > 0.06 * cv2.arcLength(outline, True)
        paint(
            marking.polygon_m, inks[marking.paint], wide if is_wide else thin * rng.uniform(0.7, 1)
        )
    gap_m, dash_m = rng.uniform(0.3, 1.2), rng.uniform(0.05, 0.3)
    for y_m in np.arange(-15, 15, gap_m + dash_m):  # the centre line's pattern
        paint(stroke([(0, y_m), (0, y_m + dash_m)], 0.22), (255, 255, 255), 1)
    sheet = cv2.resize(sheet, (width, height), interpolation=cv2.INTER_AREA)
    shade = np.full((height, width), rng.uniform(215, 235), np.float32)
    for cells, spread in (((8, 5), 7), ((40, 14), 4), ((200, 160), 3)):
        noise = rng.normal(0, rng.uniform(0, spread), cells[::-1]).astype(np.float32)
        shade += cv2.resize(noise, (width, height))
    grey = cv2.cvtColor(cv2.convertScaleAbs(shade), cv2.COLOR_GRAY2BGR)
    return cv2.multiply(sheet, grey, scale=1 / 255)


def wall_columns(rink: Rink, count: int) -> np.ndarray:
    """Where each of `rink.boards(count)` falls on the walls' textures, which repeat."""
    return np.arange(count) * (2 * WALL_LENGTH_M * WALL_PX_PER_M / count)


def _far(rink: Rink, cap: tuple[int, ...], scraps: Scraps, rng: Rng) -> np.ndarray:
    width, height = WALL_LENGTH_M * WALL_PX_PER_M, round(FAR_TOP_M * WALL_PX_PER_M)
    wall = crowd((width, height), scraps, rng)
    if rng.random() < 0.2:  # a small hall's walls, banners and empty seats
        paper = _about([rng.uniform(90, 230)] * 3, 15, rng)
        banners = np.hstack([advert((width // 8, height), paper, rng) for _ in range(8)])
        wall = cv2.addWeighted(wall, 0.3, banners, 0.8, 0)
    top, kick = height - round(BOARDS_HEIGHT_M * WALL_PX_PER_M), height - int(rng.integers(5, 10))
    glass = wall[top - rng.integers(35, 75) : top]
    glass[:] = cv2.convertScaleAbs(glass, alpha=0.85, beta=rng.uniform(0, 45))
    glass[:, :: rng.integers(30, 60)] = glass[0] = rng.integers(60, 220)
    white = _about([rng.uniform(170, 235)] * 3, 4, rng)
    wall[top:] = white
    left, coloured, filled = 0, rng.choice([0.05, 0.3, 0.9], p=[0.5, 0.3, 0.2]), rng.uniform(0.5, 2)
    while (right := left + int(rng.integers(60, 150))) < width:
        if rng.random() < filled:
            paper = colour(rng) if rng.random() < coloured else white
            wall[top + 3 : kick, left:right] = advert((right - left, kick - top - 3), paper, rng)
        left = right + int(rng.integers(25))
    plates = [(40, 190, 215), (60, 150, 190), (110, 190, 200), (200, 150, 90), white]
    wall[kick:] = _about(plates[rng.choice(5, p=[0.5, 0.25, 0.17, 0.04, 0.04])], 12, rng)
    wall[top - 1 : top + rng.integers(1, 4)] = cap
    ring, columns = rink.boards(2000)[:1000], wall_columns(rink, 2000).astype(int)
    for x_m in (0, rink.blue_line_x_m, -rink.blue_line_x_m):  # the lines go on up the boards
        column = columns[np.abs(ring[:, 0] - x_m).argmin()]
        wall[top:kick, column - 4 : column + 5] = (150, 70, 40) if x_m else (50, 40, 180)
    return wall


def _near(cap: tuple[int, ...], scraps: Scraps, rng: Rng) -> np.ndarray:
    width = WALL_LENGTH_M * WALL_PX_PER_M
    height = round((NEAR_TOP_M - NEAR_BOTTOM_M) * WALL_PX_PER_M)
    top = round((NEAR_TOP_M - BOARDS_HEIGHT_M) * WALL_PX_PER_M)
    people = cv2.convertScaleAbs(crowd((width, height), scraps, rng), alpha=rng.uniform(0.3, 1))
    wall = cv2.cvtColor(people, cv2.COLOR_BGR2BGRA)
    wall[:top] = 0
    glass_top, haze = top - int(rng.integers(28, 72)), rng.uniform(0, 0.3)
    wall[glass_top:top] = np.multiply((*_about((130, 145, 125), 10, rng), 255), haze)
    wall[glass_top] = np.multiply((90, 90, 90, 255), rng.uniform(0, 0.6))
    post = np.multiply((*[rng.uniform(20, 190)] * 3, 255), rng.uniform(0.3, 1))
    for left in [*range(0, width, rng.integers(28, 70)), *rng.integers(width, size=10)]:
        wall[glass_top + rng.integers(3) : top, left : left + rng.integers(1, 4)] = post
    if rng.random() < 0.3:  # the boards' back, where nobody sits close
        wall[top : top + rng.integers(5, 32)] = (*[rng.uniform(20, 190)] * 3, 255)
    wall[top : top + rng.integers(2, 6)] = (*cap, 255)
    for _ in range(rng.integers(500)):
        left, row = int(rng.integers(width)), int(top + rng.normal(12, 7))
        cv2.ellipse(
            wall, (left, row + 11), (8, 8), 0, 0, 360, (*np.divide(colour(rng), 2), 255), -1
        )
        cv2.circle(wall, (left, row), 4, (*np.multiply((90, 110, 150), rng.random()), 255), -1)
    return wall
