"""A scene's frames: the arena, then shadows and bodies from far to near, then the sensor."""

from collections.abc import Iterator

import cv2
import numpy as np

from hockeymot.drawing.shapes import disc, stroke
from hockeymot.rink.homography import project
from hockeymot.rink.markings import GOAL_DEPTH_M, GOAL_HALF_WIDTH_M, GOAL_HEIGHT_M, GOAL_LINE_X_M
from hockeymot.simulation import body, camera
from hockeymot.simulation.arena import paint_arena
from hockeymot.simulation.body import Joint
from hockeymot.simulation.figures import draw_figure, lay_over
from hockeymot.simulation.kits import design_kits, dress
from hockeymot.simulation.roster import PEOPLE
from hockeymot.simulation.scene import Scene
from hockeymot.simulation.signals import wander

_FRAMES_AT_ONCE = 32
_NOISE_SLACK_PX = 64  # each frame's noise is another window on one sheet
_NOISE_ZERO = 128
# OpenCV counts from the middle of the first pixel; boxes and projections from its corner.
_TO_CORNER = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])


class Renderer:
    def __init__(self, scene: Scene, image_size: tuple[int, int]) -> None:
        dressing, building, filming = np.random.default_rng([scene.seed, 1]).spawn(3)
        kits = design_kits(dressing)
        self._scene, self._image_size = scene, image_size
        self._outfits = dress(dressing, scene.roster, kits)
        self._radii_m = body.radii_m(scene.roster)
        self._arena = paint_arena(building, scene.camera, kits, image_size)
        self._shutter_s = 1 / filming.uniform(70, 200)
        self._lamp_phases = filming.uniform(0, 2 * np.pi, 2)
        sheet = (image_size[1] + _NOISE_SLACK_PX, image_size[0] + _NOISE_SLACK_PX)
        strength = filming.uniform(1, 3)
        grain = _NOISE_ZERO + 0.5 + strength * filming.standard_normal(sheet, np.float32)
        self._noise = cv2.cvtColor(grain.astype(np.uint8), cv2.COLOR_GRAY2BGR)

    def render(self, times_s: np.ndarray) -> Iterator[np.ndarray]:
        """(height, width, 3) BGR pictures."""
        scene = self._scene
        for batch_s in np.split(times_s, range(_FRAMES_AT_ONCE, len(times_s), _FRAMES_AT_ONCE)):
            # Each frame has two poses: where it is labelled, and one exposure later, for the blur.
            poses_s = np.add.outer(batch_s, [0, self._shutter_s]).ravel()
            projections = scene.projections(poses_s, self._image_size).reshape(-1, 2, 3, 4)
            joints_m = scene.skeletons_m(poses_s).reshape(len(batch_s), 2, PEOPLE, -1, 3)
            pucks_m = scene.puck_m(batch_s)
            drift = wander(np.random.default_rng([scene.seed, 2]), batch_s, 1, period_s=7)[:, 0]
            for frame, time_s in enumerate(batch_s):
                picture = self._background(projections[frame])
                self._draw_play(picture, projections[frame], joints_m[frame], pucks_m[frame])
                yield self._expose(picture, time_s, gain=1 + 0.015 * drift[frame])

    def _background(self, projections: np.ndarray) -> np.ndarray:
        rays = np.linalg.inv(projections[0, :, :3])
        to_arena = np.linalg.inv(_TO_CORNER) @ self._arena.projection[:, :3] @ rays @ _TO_CORNER
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpPerspective(self._arena.picture, to_arena, self._image_size, flags=flags)
        middle = np.array(self._image_size) / 2
        sweep_px = np.abs(project(projections[1, :, :3] @ rays, middle) - middle)
        blur_px = (2 * np.rint(sweep_px / 2).astype(int) + 1).tolist()  # odd, to stay centred
        return cv2.blur(picture, blur_px) if max(blur_px) > 1 else picture

    def _draw_play(
        self, picture: np.ndarray, projections: np.ndarray, joints_m: np.ndarray, puck_m: np.ndarray
    ) -> None:
        seen, later = camera.view(projections[:, None], joints_m)
        focal_px = float(camera.focal_length_px(projections[0]))
        radii_px = self._radii_m * focal_px / seen[..., 2]
        places_m = joints_m[0, :, Joint.PELVIS] * (1, 1, 0)
        places = camera.view(projections[0], np.vstack([places_m, _NETS_M[:, 0, 0], puck_m]))
        scales = focal_px / places[:, 2]
        margins_px = 3 * scales[:, None]
        near_picture = (places[:, :2] > -margins_px) & (
            places[:, :2] < self._image_size + margins_px
        )
        in_view = np.flatnonzero(near_picture.all(axis=1))
        for person in in_view[in_view < PEOPLE]:
            _cast_shadow(picture, places[person, :2], scales[person])
        for thing in in_view[np.argsort(-places[in_view, 2])]:
            if thing < PEOPLE:
                joints = seen[thing].copy()
                joints[:, 2] = (joints[:, 2] - places[thing, 2]) * scales[thing]
                sweep_px = (later[thing] - seen[thing])[Joint.PELVIS, :2]
                sprite, origin = _blank_sprite(joints[:, :2], radii_px[thing].max(), sweep_px)
                joints[:, :2] -= origin
                light = 1 + 0.06 * np.sin(places_m[thing, :2] / 2.5 + self._lamp_phases).sum()
                draw_figure(sprite, joints, radii_px[thing], self._outfits[thing], light)
                lay_over(picture, _smeared(sprite, sweep_px), *origin)
            elif thing < PEOPLE + len(_NETS_M):
                _draw_net(picture, projections, _NETS_M[thing - PEOPLE], scales[thing])
            else:
                sprite, origin = _blank_sprite(places[thing, None, :2], 0.05 * scales[thing], 0)
                ink = np.zeros(sprite.shape, np.uint8)
                disc(ink, places[thing, :2] - origin, 0.035 * scales[thing], (30, 30, 30, 255))
                lay_over(picture, _as_sprite(ink), *origin)

    def _expose(self, picture: np.ndarray, time_s: float, gain: float) -> np.ndarray:
        width, height = self._image_size
        x, y = np.random.default_rng(round(time_s * 1e4)).integers(_NOISE_SLACK_PX, size=2)
        noise = self._noise[y : y + height, x : x + width]
        colour = cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR)
        return cv2.addWeighted(colour, gain, noise, 1, -_NOISE_ZERO, dst=colour)


def _blank_sprite(
    points: np.ndarray, radius_px: float, sweep_px: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """A clear sprite with room for these (N, 2) points and their blur, and its top left pixel."""
    margin_px = radius_px + np.abs(sweep_px) / 2 + 2
    origin = np.floor(points.min(axis=0) - margin_px).astype(int)
    width, height = np.ceil(points.max(axis=0) + margin_px).astype(int) - origin
    return np.zeros((height, width, 4), np.float32), origin


def _as_sprite(ink: np.ndarray) -> np.ndarray:
    sprite = ink.astype(np.float32)
    sprite[..., 3] /= 255
    return sprite


def _smeared(sprite: np.ndarray, sweep_px: np.ndarray) -> np.ndarray:
    """Motion blur along each axis, on top of the lens's softness."""
    kernels = []
    for length_px in np.hypot(sweep_px, 1.5):
        reach = int(np.ceil(length_px / 2 - 0.5))
        weights = (length_px / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1))).clip(0, 1)
        kernels.append(weights / weights.sum())
    return cv2.sepFilter2D(sprite, -1, kernels[0], kernels[1], borderType=cv2.BORDER_CONSTANT)


def _cast_shadow(picture: np.ndarray, place: np.ndarray, pixels_per_m: float) -> None:
    """Many lamps leave only a faint pool under a body."""
    half_px = np.array([0.75, 0.28]) * pixels_per_m
    sprite, origin = _blank_sprite(np.array([place - half_px, place + half_px]), 0, 0)
    across, down = (
        np.exp(-4 * ((np.arange(size) + start - middle) / half) ** 2)
        for size, start, middle, half in zip(
            sprite.shape[1::-1], origin, place, half_px, strict=True
        )
    )
    sprite[..., 3] = 0.2 * np.outer(down, across)
    lay_over(picture, sprite, *origin)


def _draw_net(
    picture: np.ndarray, projections: np.ndarray, mesh_m: np.ndarray, pixels_per_m: float
) -> None:
    mesh, later = camera.view(projections[:, None], mesh_m)[..., :2]
    sweep_px = (later - mesh)[0, 0]
    sprite, origin = _blank_sprite(mesh.reshape(-1, 2), 0.05 * pixels_per_m, sweep_px)
    ink, mesh = np.zeros(sprite.shape, np.uint8), mesh - origin
    for cord in [*mesh, *mesh.swapaxes(0, 1)]:
        stroke(ink, cord, (135, 135, 135, 165))
    stroke(ink, mesh[0], (225, 225, 225, 255), 0.09 * pixels_per_m)
    posts = mesh[[0, -1, -1, 0], [0, 0, -1, -1]]
    stroke(ink, posts, (45, 45, 195, 255), 0.05 * pixels_per_m)
    lay_over(picture, _smeared(_as_sprite(ink), sweep_px), *origin)


def _net_mesh_m() -> np.ndarray:
    """(levels, cords, 3) knots of the right-hand net, from the ice up and from post to post."""
    rise, around = np.meshgrid(np.linspace(0, 1, 11), np.linspace(0, np.pi, 19), indexing="ij")
    x = GOAL_LINE_X_M + GOAL_DEPTH_M * (1 - 0.55 * rise) * np.sqrt(np.abs(np.sin(around)))
    return np.stack([x, GOAL_HALF_WIDTH_M * np.cos(around), GOAL_HEIGHT_M * rise], axis=-1)


_NETS_M = np.array([_net_mesh_m() * (end, 1, 1) for end in (-1, 1)])
