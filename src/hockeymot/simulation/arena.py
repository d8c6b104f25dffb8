"""Everything that stands still, painted once: ice, boards, adverts, glass and crowd.

The camera turns but never moves, so each frame's background is a homography of this panorama.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hockeymot.drawing.shapes import disc, fill, lettering, stroke
from hockeymot.rink.homography import project
from hockeymot.rink.markings import BOARDS_HEIGHT_M, NHL
from hockeymot.simulation import camera
from hockeymot.simulation.kits import Kit, made_up_word, vivid_colour

_PAINTS = {"red": (105, 95, 200), "blue": (190, 115, 70), "crease": (232, 195, 140)}
_PANELS = 120  # round the rink; each is about 1.3 m long
_PANELS_AN_ADVERT = 3
_GLASS_TOP_M = 2.7
# Bands of colour on the boards: lowest and highest metre, and BGR.
_INNER_FACE = [(0, BOARDS_HEIGHT_M, (222, 222, 222)), (0, 0.2, (45, 185, 220))]
_OUTER_FACE = [(-2, BOARDS_HEIGHT_M, (70, 66, 64))]
_ROW_DEPTH_M, _ROW_RISE_M, _SEAT_WIDTH_M = 0.85, 0.33, 0.56
_ROWS = 16
_WIDEST_VIEW_PX = 1280  # larger pictures enlarge the panorama, which bounds its memory
_BEHIND, _IN_FRONT = 0, 255
# A seated body's outline, right and down from the middle of the head.
_SHOULDERS_M = 0.01 * np.array(
    [(-6, 8), (-20, 15), (-26, 28), (-25, 75), (25, 75), (26, 28), (20, 15), (6, 8)]
)


@dataclass(frozen=True, eq=False)
class Panorama:
    """A BGRA `picture` taken through `projection` (3, 4). Alpha marks what hides the players."""

    picture: np.ndarray
    projection: np.ndarray

    def pixels(self, xy_m: np.ndarray, z_m: float | np.ndarray = 0.0) -> np.ndarray:
        """(N, 2) OpenCV positions of points at this height above the ice."""
        points_m = np.column_stack([xy_m, np.broadcast_to(z_m, len(xy_m)), np.ones(len(xy_m))])
        seen = points_m @ self.projection.T
        # The rink's other end can lie behind the lens, and must not fold back into the picture.
        return seen[:, :2] / seen[:, 2:].clip(min=1) - 0.5

    def pixels_per_m(self, xy_m: np.ndarray) -> np.ndarray:
        depth_m = (xy_m @ self.projection[2, :2] + self.projection[2, 3]).clip(min=1)
        return camera.focal_length_px(self.projection) / depth_m


def paint_arena(
    rng: np.random.Generator, filming: camera.Camera, kits: list[Kit], image_size: tuple[int, int]
) -> Panorama:
    panorama = _blank_panorama(filming, image_size)
    rail = vivid_colour(rng, least_value=0.5)
    _paint_ice(rng, panorama)
    _paint_crowd(rng, panorama, filming.position_m, kits, near=False)
    ring_m = NHL.boards(_PANELS)
    faces_camera = _faces(ring_m, filming.position_m)
    # Each panel's ends, left then right as seen from the ice.
    panels_m = np.stack([np.roll(ring_m, -1, axis=0), ring_m], axis=1)
    for panel in np.argsort(~faces_camera, kind="stable"):
        _paint_panel(panorama, panels_m[panel], rail, faces_camera[panel], post=panel % 2 == 0)
    _paint_adverts(rng, panorama, panels_m, faces_camera)
    _paint_crowd(rng, panorama, filming.position_m, kits, near=True)
    return panorama


def _blank_panorama(filming: camera.Camera, image_size: tuple[int, int]) -> Panorama:
    """A canvas facing the middle of all that the camera sees, and just large enough to hold it."""
    width = min(max(image_size[0], image_size[1] * 16 // 9), _WIDEST_VIEW_PX)
    size = np.array([width, width * 9 / 16])
    views = camera.projections(filming.position_m, filming.aims, tuple(size))
    middle = (filming.aims.min(axis=0) + filming.aims.max(axis=0)) / 2
    projection = camera.projections(filming.position_m, middle[None], tuple(size))[0]
    to_canvas = projection[:, :3] @ np.linalg.inv(views[:, :, :3])
    corners = project(to_canvas[:, None], size * [(0, 0), (0, 1), (1, 0), (1, 1)]).reshape(-1, 2)
    origin = np.floor(corners.min(axis=0)) - 4
    columns, rows = np.ceil(corners.max(axis=0) + 4 - origin).astype(int)
    projection[:2] -= origin[:, None] * projection[2]
    return Panorama(np.zeros((rows, columns, 4), np.uint8), projection)


def _faces(ring_m: np.ndarray, position_m: np.ndarray) -> np.ndarray:
    """Whether the camera sees the inner side of each stretch of an anticlockwise ring."""
    along, to_camera = np.roll(ring_m, -1, axis=0) - ring_m, position_m[:2] - ring_m
    return along[:, 0] * to_camera[:, 1] > along[:, 1] * to_camera[:, 0]


def _paint_ice(rng: np.random.Generator, panorama: Panorama) -> None:
    picture = panorama.picture
    cv2.rectangle(picture, (0, 0), picture.shape[1::-1], (44, 40, 40, _BEHIND), cv2.FILLED)
    ice = rng.uniform(212, 234) + rng.uniform(-3, 3, 3) + (3, 0, 0)
    fill(picture, panorama.pixels(NHL.boards()), (*ice, _BEHIND))
    for x_m, y_m, half_width_m in [(0, 0, 3), *((x, y, 1.8) for x in (-4.5, 4.5) for y in (-9, 9))]:
        corners_m = np.array([(-1, 0.4), (1, 0.4), (1, -0.4), (-1, -0.4)]) * half_width_m
        logo = lettering(made_up_word(rng), (256, 64))
        faded = (ice + vivid_colour(rng)) / 2
        _paint_sign(panorama, logo, faded, panorama.pixels(corners_m + np.array([x_m, y_m])))
    for start_m in rng.uniform((-25, -10), (25, 10), (500, 2)):  # skate marks
        angles = rng.uniform(0, 7) + rng.normal(0, 0.12) * np.arange(8)
        path_m = start_m + 0.3 * np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(axis=0)
        stroke(picture, panorama.pixels(path_m), (*(ice + rng.uniform(-5, 8)), _BEHIND))
    for marking in NHL.markings():
        colour = 0.8 * np.array(_PAINTS[marking.paint]) + 0.2 * ice  # paint lies under the ice
        fill(picture, panorama.pixels(marking.polygon_m), (*colour, _BEHIND))
    shade = rng.integers(0, 16, (9, 16, 1), np.uint8) * np.array([1, 1, 1, 0], np.uint8)
    smooth = cv2.resize(shade, (256, 144), interpolation=cv2.INTER_CUBIC)
    cv2.subtract(picture, cv2.resize(smooth, picture.shape[1::-1]), dst=picture)


def _paint_panel(
    panorama: Panorama, ends_m: np.ndarray, rail: np.ndarray, faces_camera: bool, post: bool
) -> None:
    """One length of the boards, seen from the ice or from behind, and the glass above it."""
    alpha = _BEHIND if faces_camera else _IN_FRONT
    bands = _INNER_FACE if faces_camera else _OUTER_FACE
    top_rail = (BOARDS_HEIGHT_M - 0.07, BOARDS_HEIGHT_M, tuple(rail))
    for low_m, high_m, colour in [*bands, top_rail]:
        fill(panorama.picture, _wall_corners(panorama, ends_m, low_m, high_m), (*colour, alpha))
    glass = _wall_corners(panorama, ends_m, BOARDS_HEIGHT_M, _GLASS_TOP_M)
    stroke(panorama.picture, glass[:2], (185, 185, 180, _BEHIND))
    if post:
        width_px = 0.03 * panorama.pixels_per_m(ends_m)[1]
        stroke(panorama.picture, glass[1:3], (165, 165, 162, alpha), width_px)


def _wall_corners(
    panorama: Panorama, ends_m: np.ndarray, low_m: float, high_m: float
) -> np.ndarray:
    return panorama.pixels(ends_m[[0, 1, 1, 0]], np.array([high_m, high_m, low_m, low_m]))


def _paint_adverts(
    rng: np.random.Generator, panorama: Panorama, panels_m: np.ndarray, faces_camera: np.ndarray
) -> None:
    for first in range(0, _PANELS, _PANELS_AN_ADVERT):
        word = lettering(
            made_up_word(rng), (80 * _PANELS_AN_ADVERT - 60, int(rng.integers(26, 40)))
        )
        above = (48 - len(word)) // 2
        ink = np.pad(word, ((above, 48 - len(word) - above), (20, 20)))
        ink = np.pad(1 - ink if rng.random() < 0.3 else ink, ((0, 0), (10, 10)))
        colour = vivid_colour(rng)
        # Seen from the ice, the anticlockwise ring runs from right to left.
        for panel, part in enumerate(np.hsplit(ink, _PANELS_AN_ADVERT)[::-1], first):
            if faces_camera[panel]:
                corners = _wall_corners(panorama, panels_m[panel], 0.27, 0.94)
                _paint_sign(panorama, part, colour, corners)


def _paint_sign(
    panorama: Panorama, ink: np.ndarray, colour: np.ndarray, corners: np.ndarray
) -> None:
    """Stretch (height, width) ink over four corners, clockwise from its top left."""
    left, top = np.floor(corners.min(axis=0)).clip(0).astype(int)
    right, bottom = np.ceil(corners.max(axis=0) + 1).clip(0).astype(int)
    patch = panorama.picture[top:bottom, left:right, :3]
    if patch.size == 0:
        return
    source = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * ink.shape[::-1] - 0.5
    warp = cv2.getPerspectiveTransform(
        source.astype(np.float32), (corners - (left, top)).astype(np.float32)
    )
    cover = cv2.warpPerspective(ink, warp, patch.shape[1::-1])[..., None]
    patch[:] = patch + cover * (colour - patch)


def _paint_crowd(
    rng: np.random.Generator,
    panorama: Panorama,
    position_m: np.ndarray,
    kits: list[Kit],
    near: bool,
) -> None:
    """The spectators on the camera's side of the rink, or those across it, farthest first."""
    picture = panorama.picture
    alpha, light = (_IN_FRONT, 0.55) if near else (_BEHIND, 0.6)
    haze = 0 if near else 28  # from the glass
    wardrobe = np.array(
        [kit.jersey for kit in kits] * 2
        + [vivid_colour(rng) for _ in range(4)]
        + [np.full(3, grey) for grey in (25, 35, 45, 60, 90, 140)]
    )
    for row in range(_ROWS // 2) if near else reversed(range(_ROWS)):
        outward_m = 0.9 + row * _ROW_DEPTH_M
        seats_m = NHL.boards(int((159 + 2 * np.pi * outward_m) / _SEAT_WIDTH_M), outward_m)
        seats_m = seats_m[_faces(seats_m, position_m) != near]
        seats_m += rng.normal(0, 0.07, seats_m.shape)
        head_m = 1.15 + row * _ROW_RISE_M + rng.normal(0, 0.06, len(seats_m))
        heads, scales = panorama.pixels(seats_m, head_m), panorama.pixels_per_m(seats_m)
        shown = (heads > -scales[:, None]) & (heads < picture.shape[1::-1] + scales[:, None])
        taken = shown.all(axis=1) & (rng.random(len(heads)) < 0.93)
        for head, scale in zip(heads[taken], scales[taken], strict=True):
            shirt = wardrobe[rng.integers(len(wardrobe))] * light * rng.uniform(0.6, 1.2) + haze
            hair = np.array([60, 80, 105]) * light * rng.uniform(0.2, 1.6) + haze
            fill(picture, head + scale * _SHOULDERS_M, (*shirt, alpha))
            disc(picture, head, 0.105 * scale, (*hair, alpha))
            if not near:
                skin = np.array([135, 155, 205]) * light * rng.uniform(0.6, 1.1) + haze
                disc(picture, head + np.array([0, 0.035 * scale]), 0.08 * scale, (*skin, alpha))
