"""Training pictures for the rink network, rendered or real, and what it should answer."""

from dataclasses import dataclass

import cv2
import numpy as np

from hockeymot.rink import camera as cam
from hockeymot.rink.curves import Kind, in_sight, lifted, over_ice, rink_curves
from hockeymot.rink.evidence import HEAT_STRIDE, INPUT_SIZE, ROUGH_STRIDE
from hockeymot.rink.homography import project
from hockeymot.rink.markings import (
    BOARDS_HEIGHT_M,
    GOAL_DEPTH_M,
    GOAL_HALF_WIDTH_M,
    GOAL_HEIGHT_M,
    Rink,
)
from hockeymot.training import rink_arenas as arenas
from hockeymot.training.rink_arenas import Arena, Rng, Scraps

RENDER_SIZE = (576, 336)
_TO_OPENCV = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # whose first pixel's middle is 0


@dataclass(frozen=True, eq=False)
class View:
    """A BGR picture, and the (3, 4) `matrix` from rink metres to its pixels."""

    picture: np.ndarray
    rink: Rink
    matrix: np.ndarray
    is_main_camera: bool = True


def random_main_camera(rink: Rink, rng: Rng) -> np.ndarray:
    back_m = rink.half_width_m + rng.triangular(4, 18, 35)
    height_m = back_m * np.tan(np.radians(rng.triangular(11, 18, 36)))
    place_m = np.array([rng.normal(0, rng.choice([1, 5])), -back_m, height_m])
    target_m = np.array([rng.uniform(-28, 28), rng.normal(1, 4.5)])
    span_m = rng.lognormal(np.log(17), 0.35) if rng.random() < 0.93 else rng.uniform(28, 50)
    camera = cam.aimed(place_m, rink.nearest_inside(target_m, 2), span_m)
    camera[cam.ROLL] = rng.normal(0, 0.012)
    return camera


def random_other_camera(rink: Rink, rng: Rng) -> np.ndarray:
    """One behind a goal or in a corner, or a low one anywhere."""
    xy_m = rink.boards(100, rng.uniform(2, 12))[rng.integers(100)] * rng.choice([-1, 1])
    xy_m[1] = -abs(xy_m[1])
    height_m = rng.uniform(3, 14) if abs(xy_m[0]) > 22 else rng.uniform(1.6, 3)
    target_m = rink.nearest_inside(rng.uniform((-28, -8), (28, 12)), 3)
    return cam.aimed(np.array([*xy_m, height_m]), target_m, rng.lognormal(np.log(11), 0.5))


def render(arena: Arena, matrix: np.ndarray, scraps: Scraps, rng: Rng) -> np.ndarray:
    """A picture of `RENDER_SIZE`, through a (3, 4) matrix from rink metres to its pixels."""
    matrix = _TO_OPENCV @ matrix
    from_texture = np.diag([*1 / arenas.ICE_PX_PER_M, 1])
    from_texture[:2, 2] = 0.5 / arenas.ICE_PX_PER_M - arenas.ICE_HALF_EXTENT_M
    picture = cv2.warpPerspective(
        arena.ice, cam.on_ice(matrix) @ from_texture, RENDER_SIZE, borderMode=cv2.BORDER_REPLICATE
    )
    if rng.random() < 0.25:  # the lamps' reflections and the players' shadows
        spots = rng.normal(0, rng.uniform(3, 14), (14, 24)) * (rng.random((14, 24)) < 0.2)
        light = cv2.resize(
            cv2.convertScaleAbs(spots + 64), RENDER_SIZE, None, 0, 0, cv2.INTER_CUBIC
        )
        picture = cv2.addWeighted(picture, 1, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), 2, -128)
    ring = arena.rink.boards(400)
    towards = cam.place_of(matrix)[:2] - ring
    is_far = over_ice(arena.rink, ring + 0.005 * towards)
    _stand_wall(picture, arena.far, arenas.FAR_TOP_M, arena.rink, ring, is_far, matrix)
    _draw_goals(picture, arena.rink, matrix, rng)
    _draw_players(picture, arena.rink, matrix, scraps, rng)
    _stand_wall(picture, arena.near, arenas.NEAR_TOP_M, arena.rink, ring, ~is_far, matrix)
    return picture


def rewarped(view: View, rng: Rng) -> View:
    """A real view, as if zoomed, turned a little, and half the time mirrored."""
    size = np.array(view.picture.shape[1::-1])
    zoom = np.exp(rng.uniform(-0.08, 0.35) + rng.normal(0, 0.05, 2))
    side = rng.choice([-1, 1])
    shear, roll = rng.normal(0, 0.06), rng.normal(0, 0.012)
    warp = np.eye(3)
    warp[:2, :2] = [[side, shear], [roll, 1]] @ np.diag(zoom * RENDER_SIZE / size)
    centre = size * (0.5 + rng.uniform(-0.5, 0.5, 2) * np.abs(1 - 1 / zoom))
    warp[:2, 2] = np.divide(RENDER_SIZE, 2) - warp[:2, :2] @ centre
    picture = cv2.warpPerspective(
        view.picture, _TO_OPENCV @ warp @ np.linalg.inv(_TO_OPENCV), RENDER_SIZE
    )
    return View(picture, view.rink, warp @ view.matrix * (side, 1, 1, 1))


def broadcast(picture: np.ndarray, harshness: float, rng: Rng) -> np.ndarray:
    """With score graphics, a colour cast, and by `harshness` (0 to 1) blur and compression."""
    width, height = RENDER_SIZE
    for _ in range(rng.integers(3)):
        across, down = int(rng.integers(60, 380)), int(rng.integers(12, 40))
        top = rng.integers(5, 35) if rng.random() < 0.8 else height - down - rng.integers(30)
        left = rng.integers(width - across)
        graphic = arenas.advert((across // 3, down), arenas.colour(rng), rng)
        picture[top : top + down, left : left + across // 3 * 3] = np.tile(graphic, (1, 3, 1))
    if rng.random() < 0.6 * harshness:  # a fast pan
        picture = cv2.blur(picture, (2 * int(rng.integers(1, 7)) + 1, 1))
    scale = 1 - 0.55 * harshness * rng.random()
    size = (int(INPUT_SIZE[0] * scale), int(INPUT_SIZE[1] * scale))
    picture = cv2.resize(cv2.GaussianBlur(picture, (3, 3), 0.5 / scale), size)
    grey = np.full((3, 3), 1 / 3)
    mix = grey + (np.eye(3) - grey) * rng.uniform(0.4, 1.3) + rng.normal(0, 0.02, (3, 3))
    contrast, gain = rng.uniform(0.8, 1.3), rng.uniform(0.65, 1.13)
    offset = np.full(3, 225 * (1 - contrast))
    picture = cv2.transform(picture, gain * np.column_stack([contrast * mix, offset]))
    quality = int(95 - 70 * harshness * rng.random())
    packed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.resize(np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR)), INPUT_SIZE)


def answers(view: View) -> dict[str, np.ndarray]:
    """What `RinkNetwork` should give, but as probabilities. Curves go on behind players."""
    to_input = np.diag([*np.divide(INPUT_SIZE, view.picture.shape[1::-1]), 1]) @ view.matrix
    place_m = cam.place_of(view.matrix)
    width, height = (side // ROUGH_STRIDE for side in INPUT_SIZE)
    cells = (np.stack(np.meshgrid(range(width), range(height)), -1) + 0.5) * ROUGH_STRIDE
    xy_m = project(np.linalg.inv(cam.on_ice(to_input)), cells).clip(-99, 99)
    on_the_way = xy_m + (place_m[:2] - xy_m) * BOARDS_HEIGHT_M / place_m[2]
    ice = over_ice(view.rink, xy_m) & over_ice(view.rink, on_the_way) & view.is_main_camera
    return {
        "heat": _heat(view.rink, to_input, place_m),
        "ice": ice.astype(np.float32),
        "xy_m": xy_m.transpose(2, 0, 1).astype(np.float32),
    }


def _heat(rink: Rink, matrix: np.ndarray, place_m: np.ndarray) -> np.ndarray:
    """(kinds, height, width) ridges that are 1 high: each point spread by the length it covers."""
    pad, sigma = 3, 0.8
    width, height = (side // HEAT_STRIDE + 2 * pad for side in INPUT_SIZE)
    curves = rink_curves(rink, 0.1)
    at = cam.see(matrix, curves.points_m) / HEAT_STRIDE - 0.5 + pad
    shown = np.flatnonzero(((at > 0) & (at < (width - 1, height - 1))).all(axis=1))
    shown = shown[in_sight(rink, curves[shown], place_m)]
    curves, at = curves[shown], at[shown]
    onward = cam.see(matrix, curves.points_m + curves.steps_m) / HEAT_STRIDE - 0.5 + pad
    unit = np.sqrt(2 * np.pi * (sigma**2 + 1 / 6))
    mass = unit * np.where(curves.kinds < Kind.END_SPOT, np.hypot(*(onward - at).T), unit)
    (x, y), (dx, dy) = at.astype(int).T, (at % 1).T
    heat = np.zeros((len(Kind) * height, width), np.float32)
    for right, down in np.ndindex(2, 2):
        share = mass * (dx if right else 1 - dx) * (dy if down else 1 - dy)
        np.add.at(heat, (curves.kinds * height + y + down, x + right), share.astype(np.float32))
    blurred = cv2.GaussianBlur(heat, (7, 7), sigma).reshape(len(Kind), height, width)
    return blurred[:, pad:-pad, pad:-pad].clip(0, 1)


def _stand_wall(
    picture: np.ndarray,
    texture: np.ndarray,
    top_m: float,
    rink: Rink,
    ring: np.ndarray,
    part: np.ndarray,
    matrix: np.ndarray,
) -> None:
    """Hang a texture on part of the boards, column by column: opaque upwards, or BGRA in front."""
    foot, top = cam.see(matrix, lifted(ring)), cam.see(matrix, lifted(ring, BOARDS_HEIGHT_M))
    rows = np.flatnonzero(part & (np.abs(top) < 1e5).all(axis=1) & (np.abs(foot) < 1e5).all(axis=1))
    if len(rows) < 2:
        return
    rows, in_front = rows[np.argsort(top[rows, 0])], texture.shape[2] == 4
    period = 2 * texture.shape[1]
    along = np.unwrap(arenas.wall_columns(rink, len(ring))[rows], period=period)
    columns = np.arange(picture.shape[1])
    beyond = columns - columns.clip(top[rows[0], 0], top[rows[-1], 0])  # past the rink's end
    across = (np.interp(columns, top[rows, 0], along) + beyond) % texture.shape[1]
    top_y = np.interp(columns, *top[rows].T) + (-3 if in_front else 0) * np.abs(beyond)
    foot_y = np.interp(columns, *foot[rows].T) - (3 if in_front else 0) * np.abs(beyond)
    px_per_m = ((foot_y - top_y).clip(1) / BOARDS_HEIGHT_M).astype(np.float32)
    first = int((foot_y - top_m * px_per_m).min().clip(0)) if in_front else 0
    last = len(picture) if in_front else int((foot_y.max() + 2).clip(0, len(picture)))
    if first >= last:
        return
    below = np.arange(first, last, dtype=np.float32)[:, None] - foot_y.astype(np.float32)
    down = (top_m + below / px_per_m) * arenas.WALL_PX_PER_M - 0.5
    # Above its top a wall in front is clear, and the far one repeats its crowd.
    down = down.clip(0) if in_front else np.where(down < 0, -down % (len(texture) // 2), down)
    spread = np.tile(across.astype(np.float32), (len(down), 1))
    wall = cv2.remap(texture, spread, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    band = picture[first:last]
    if in_front:
        clear = cv2.cvtColor(255 - wall[..., 3], cv2.COLOR_GRAY2BGR)
        behind = cv2.multiply(band, clear, scale=1 / 255)
        band[:] = cv2.add(behind, cv2.cvtColor(wall, cv2.COLOR_BGRA2BGR))
    else:
        cv2.copyTo(wall, (below < 0).view(np.uint8), band)


def _draw_goals(picture: np.ndarray, rink: Rink, matrix: np.ndarray, rng: Rng) -> None:
    frame = [(0, -1, 0), (0, -1, 1), (0, 1, 1), (0, 1, 0)]
    back = [(0.8, 1, 0), (1, 0.5, 0), (1, -0.5, 0), (0.8, -1, 0), (0.5, -0.9, 1), (0.5, 0.9, 1)]
    goal_m = np.array(frame + back) * (GOAL_DEPTH_M, GOAL_HALF_WIDTH_M, GOAL_HEIGHT_M)
    for side in (-1, 1):
        at = cam.see(matrix, np.add(goal_m, (rink.goal_line_x_m, 0, 0)) * (side, 1, 1))
        if ((at > -80) & (at < np.add(RENDER_SIZE, 80))).all():
            points, netted = (16 * at).astype(np.int32), picture.copy()
            cv2.fillConvexPoly(netted, cv2.convexHull(points), [rng.uniform(140, 220)] * 3, 8, 4)
            cv2.polylines(netted, [points[3:8]], False, [rng.uniform(100, 255)] * 3, 3, 8, 4)
            cv2.addWeighted(picture, 0.5, netted, 0.5, 0, picture)
            red = np.add((40, 40, 160), rng.uniform(0, 80)).tolist()
            thickness = 1 + int((at[0, 1] - at[1, 1]) * rng.uniform(0.02, 0.06))
            cv2.polylines(picture, [points[:4]], False, red, max(thickness, 1), cv2.LINE_AA, 4)


def _draw_players(
    picture: np.ndarray, rink: Rink, matrix: np.ndarray, scraps: Scraps, rng: Rng
) -> None:
    spots = rng.normal(0.5, 0.25, (rng.integers(3, 14), 2)) * RENDER_SIZE
    xy_m = rink.nearest_inside(project(np.linalg.inv(cam.on_ice(matrix)), spots), 0.4)
    goalies = rng.normal((rink.goal_line_x_m - 0.9, 0), 0.4, (2, 2)) * [(1, 1), (-1, 1)]
    scrum = goalies[rng.integers(2, size=rng.integers(8))]
    xy_m = np.vstack([xy_m, goalies, rng.normal(scrum, 1.5)])
    feet, heads = cam.see(matrix, lifted(xy_m)), cam.see(matrix, lifted(xy_m, 1.7))
    for (x, y), tall in zip(feet, (feet - heads)[:, 1], strict=True):
        if 6 < tall < 600 and -50 < x < RENDER_SIZE[0] + 50:
            paste_figure(picture, (x, y), tall * rng.uniform(0.8, 1.1), scraps, rng)
            blade = np.array([x, y]) + rng.normal(0, (0.6, 0.1)) * tall
            stick = np.array([(x, y - tall / 2), blade], np.int32)
            cv2.polylines(picture, [stick], False, [rng.uniform(30, 180)] * 3, 1, cv2.LINE_AA)


def paste_figure(
    picture: np.ndarray, foot: tuple[float, float], height_px: float, scraps: Scraps, rng: Rng
) -> None:
    figure = scraps.figures[rng.integers(len(scraps.figures))]
    size = (int(height_px * figure.shape[1] / len(figure)) + 1, int(height_px))
    left, top = int(foot[0] - size[0] / 2), int(foot[1] - size[1])
    window = picture[max(top, 0) : max(top + size[1], 0), max(left, 0) : max(left + size[0], 0)]
    if window.size:
        figure = cv2.resize(figure, size)[max(-top, 0) :, max(-left, 0) :]
        figure = figure[: len(window), : window.shape[1]]
        kit = figure[..., rng.permutation(3)]
        if rng.random() < 0.4:
            kit = np.maximum(kit, np.multiply(arenas.colour(rng), 0.7).astype(np.uint8))
        np.copyto(window, kit, where=figure[..., 3:] > 127)
