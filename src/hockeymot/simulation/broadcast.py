"""A simulated broadcast clip: exact boxes, ids and homographies, and pictures on demand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hockeymot.boxes import areas
from hockeymot.clip import BoxTable, Clip
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.rink.camera import on_ice
from hockeymot.simulation import body, camera
from hockeymot.simulation.roster import ROLE_INDEX, TEAMS
from hockeymot.simulation.scene import Scene, stage

_LEAST_SHARE_IN_PICTURE = 0.3  # of a box's area; a sliver at the edge is not labelled
_FRAMES_AT_ONCE = 256  # bounds the memory that skeletons take
# Every module whose code can change a pixel.
_PIXEL_MODULES = (
    "drawing/shapes",
    "rink/markings",
    "simulation/arena",
    "simulation/body",
    "simulation/broadcast",
    "simulation/camera",
    "simulation/figures",
    "simulation/kits",
    "simulation/renderer",
    "simulation/roster",
    "simulation/scene",
    "simulation/signals",
    "simulation/skating",
    "simulation/sprites",
    "simulation/tactics",
)


def simulate_clip(
    seed: int,
    *,
    name: str | None = None,
    duration_s: float = 20.0,
    fps: float = 30.0,
    image_size: tuple[int, int] = (1280, 720),
) -> Clip:
    """One shot of five-on-five play. The seed alone fixes the play, the camera and the kits.

    The labels' `track_ids` are persons, from 1, kept when somebody leaves the picture and returns.
    Boxes hold the body without the stick, hidden or not, and are clipped to the picture.
    """
    if seed < 0:
        raise InputError(f"the simulator's seed must not be negative, but is {seed}")
    if not (0 < duration_s < np.inf and 0 < fps < np.inf and min(image_size) >= 1):
        raise InputError(
            "a simulated clip needs a positive duration_s, fps and image_size, "
            f"not {duration_s}, {fps} and {image_size}"
        )
    length = max(round(duration_s * fps), 1)
    scene = stage(seed, duration_s)
    times_s = np.arange(length) / fps
    homographies = np.linalg.inv(on_ice(scene.projections(times_s, image_size)))
    return Clip(
        name=name or f"sim-{seed:04d}",
        fps=fps,
        image_size=image_size,
        length=length,
        labels=_labels(scene, times_s, image_size),
        pictures=SimulatedPictures(scene, fps, image_size, length),
        homographies=homographies / np.linalg.norm(homographies, axis=(1, 2), keepdims=True),
        simulated=True,
    )


@dataclass(frozen=True, eq=False)
class SimulatedPictures:
    """A scene's frames. Each depends on its time alone, never on which others are read."""

    scene: Scene
    fps: float
    image_size: tuple[int, int]
    length: int

    def read(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        """Each call first paints the arena, so ask for many frames at once."""
        from hockeymot.simulation.renderer import Renderer  # loads OpenCV and Numba

        if len(frames) == 0:
            return
        if min(frames) < 1 or max(frames) > self.length:
            raise InputError(f"the simulated clip has only frames 1 to {self.length}")
        renderer = Renderer(self.scene, self.image_size)
        yield from renderer.render((np.asarray(frames) - 1) / self.fps)

    def fingerprint(self) -> str:
        import cv2  # its fonts and rasteriser differ between versions

        sources = [Path(__file__).parents[1] / f"{module}.py" for module in _PIXEL_MODULES]
        settings = (self.scene.seed, float(self.fps), tuple(self.image_size), self.length)
        versions = (np.__version__, cv2.__version__)
        return fingerprint(
            repr((settings, versions)), self.scene.postures, self.scene.camera.aims, *sources
        )


def _labels(scene: Scene, times_s: np.ndarray, image_size: tuple[int, int]) -> BoxTable:
    batches = np.split(times_s, range(_FRAMES_AT_ONCE, len(times_s), _FRAMES_AT_ONCE))
    whole = np.concatenate([_boxes(scene, batch, image_size) for batch in batches])
    clipped = whole.clip(0, np.tile(image_size, 2))
    shares = areas(clipped.reshape(-1, 4)) / areas(whole.reshape(-1, 4))
    frames, people = np.nonzero(shares.reshape(whole.shape[:2]) >= _LEAST_SHARE_IN_PICTURE)
    boxes = Detections(
        clipped[frames, people], track_ids=people + 1, roles=ROLE_INDEX[people], teams=TEAMS[people]
    )
    return BoxTable(frames + 1, boxes)


def _boxes(scene: Scene, times_s: np.ndarray, image_size: tuple[int, int]) -> np.ndarray:
    """(T, PEOPLE, 4) corners round the very spheres that the renderer draws."""
    projections = scene.projections(times_s, image_size)
    joints_m = scene.skeletons_m(times_s)[:, :, : body.Joint.BUTT]
    seen = camera.view(projections, joints_m.reshape(len(times_s), -1, 3))
    x, y, depth_m = np.moveaxis(seen.reshape(joints_m.shape), -1, 0)
    pixels_per_m = camera.focal_length_px(projections)[:, None, None] / depth_m
    radii = body.radii_m(scene.roster)[:, : body.Joint.BUTT] * pixels_per_m
    return np.stack(
        [(x - radii).min(2), (y - radii).min(2), (x + radii).max(2), (y + radii).max(2)], axis=2
    )
