"""A scene's frames: the arena, then shadows and bodies from far to near, then the sensor."""

from collections.abc import Iterator

import cv2
import numpy as np

from hockeymot.drawing.shapes import disc, stroke
from hockeymot.rink.homography import project
from hockeymot.rink.markings import GOAL_DEPTH_M, GOAL_HALF_WIDTH_M, GOAL_HEIGHT_M, NHL
from hockeymot.simulation import body, camera, sprites
from hockeymot.simulation.arena import paint_arena
from hockeymot.simulation.body import Joint
from hockeymot.simulation.figures import draw_figure
from hockeymot.simulation.kits import design_kits, dress
from hockeymot.simulation.roster import PEOPLE
from hockeymot.simulation.scene import Scene
from hockeymot.simulation.signals import wander

_FRAMES_AT_ONCE = 32
_NOISE_SLACK_PX = 64  # each frame's noise is another window on one sheet
_NOISE_ZERO = 128
_PUCK_RADIUS_M = 0.038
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
            pucks_m = scene.puck_m(poses_s).reshape(-1, 2, 3)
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
        self,
        picture: np.ndarray,
        projections: np.ndarray,
        joints_m: np.ndarray,
        pucks_m: np.ndarray,
    ) -> None:
        places_m = np.vstack([joints_m[0, :, Joint.PELVIS] * (1, 1, 0), _NETS_M[:, 0, 0]])
        places = camera.view(projections[0], places_m)
        scales = camera.focal_length_px(projections[0]) / places[:, 2]  # pixels a metre
        off_middle_px = np.abs(places[:, :2] - np.array(self._image_size) / 2)
        beyond_px = (off_middle_px - np.array(self._image_size) / 2).max(axis=1)
        in_view = np.flatnonzero((beyond_px < 2.2 * scales) & (scales > 0))
        for person in in_view[in_view < PEOPLE]:
            sprites.cast_shadow(picture, places[person, 0], places[person, 1], scales[person])
        _draw_puck(picture, projections, pucks_m)
        for thing in in_view[np.argsort(-places[in_view, 2])]:
            if thing < PEOPLE:
                self._draw_person(picture, projections, joints_m[:, thing], thing)
            else:
                _draw_net(picture, projections, _NETS_M[thing - PEOPLE], scales[thing])

    def _draw_person(
        self, picture: np.ndarray, projections: np.ndarray, joints_m: np.ndarray, person: int
    ) -> None:
        joints, later = camera.view(projections, joints_m)
        sweep_px = (later - joints)[Joint.PELVIS, :2]
        pixels_per_m = camera.focal_length_px(projections[0]) / joints[:, 2]
        radii_px = self._radii_m[person] * pixels_per_m
        drawn = radii_px > 0
        sprite, origin = sprites.blank(joints[drawn, :2], radii_px.max(), sweep_px)
        joints[:, :2] -= origin
        joints[:, 2] = (joints[:, 2] - joints[Joint.PELVIS, 2]) * pixels_per_m[Joint.PELVIS]
        light = 1 + 0.06 * np.sin(joints_m[0, Joint.PELVIS, :2] / 2.5 + self._lamp_phases).sum()
        draw_figure(sprite, joints, radii_px, self._outfits[person], light)
        sprites.lay_over(picture, sprites.smeared(sprite, sweep_px), *origin)

    def _expose(self, picture: np.ndarray, time_s: float, gain: float) -> np.ndarray:
        width, height = self._image_size
        x, y = np.random.default_rng(round(time_s * 1e4)).integers(_NOISE_SLACK_PX, size=2)
        noise = self._noise[y : y + height, x : x + width]
        colour = cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR)
        return cv2.addWeighted(colour, gain, noise, 1, -_NOISE_ZERO, dst=colour)


def _draw_puck(picture: np.ndarray, projections: np.ndarray, pucks_m: np.ndarray) -> None:
    puck, later = camera.view(projections, pucks_m[:, None])
    radius_px = _PUCK_RADIUS_M * camera.focal_length_px(projections[0]) / puck[0, 2]
    sweep_px = (later - puck)[0, :2]
    sprite, origin = sprites.blank(puck[:, :2], radius_px, sweep_px)
    ink = np.zeros(sprite.shape, np.uint8)
    disc(ink, puck[0, :2] - origin, radius_px, (30, 30, 30, 255))
    sprites.lay_over(picture, sprites.smeared(sprites.from_ink(ink), sweep_px), *origin)


def _draw_net(
    picture: np.ndarray, projections: np.ndarray, mesh_m: np.ndarray, pixels_per_m: float
) -> None:
    mesh, later = camera.view(projections[:, None], mesh_m)[..., :2]
    sweep_px = (later - mesh)[0, 0]
    sprite, origin = sprites.blank(mesh.reshape(-1, 2), 0.05 * pixels_per_m, sweep_px)
    ink, mesh = np.zeros(sprite.shape, np.uint8), mesh - origin
    for cord in [*mesh, *mesh.swapaxes(0, 1)]:
        stroke(ink, cord, (105, 105, 105, 140))
    stroke(ink, mesh[0], (225, 225, 225, 255), 0.09 * pixels_per_m)
    posts = mesh[[0, -1, -1, 0], [0, 0, -1, -1]]
    stroke(ink, posts, (45, 45, 195, 255), 0.05 * pixels_per_m)
    sprites.lay_over(picture, sprites.smeared(sprites.from_ink(ink), sweep_px), *origin)


def _net_mesh_m() -> np.ndarray:
    """(levels, cords, 3) knots of the right-hand net, from the ice up and from post to post."""
    rise, around = np.meshgrid(np.linspace(0, 1, 11), np.linspace(0, np.pi, 19), indexing="ij")
    x = NHL.goal_line_x_m + GOAL_DEPTH_M * (1 - 0.55 * rise) * np.sqrt(np.abs(np.sin(around)))
    return np.stack([x, GOAL_HALF_WIDTH_M * np.cos(around), GOAL_HEIGHT_M * rise], axis=-1)


_NETS_M = np.array([_net_mesh_m() * (end, 1, 1) for end in (-1, 1)])
