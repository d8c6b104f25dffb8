"""Holding the camera's motion to what a camera on a level tripod can do.

Motion measured in the picture is good in its middle, but its roll and perspective are slightly off,
and over a long pan those errors grow to many metres. Matrices are in view coordinates.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from hockeymot.rink import camera as cam
from hockeymot.rink.curves import lifted
from hockeymot.rink.homography import project

_MIDDLE = np.array([(-0.2, -0.1), (0.2, -0.1), (-0.2, 0.1), (0.2, 0.1)])
_GRID = np.stack(np.meshgrid(np.linspace(-0.4, 0.4, 5), np.linspace(-0.25, 0.25, 5)), -1)
_NUDGES = 1e-5 * np.eye(4, 8, -1)  # none, then one for each part of the aim
_USUAL_ZOOM, _FARTHEST_M = np.log(1.8), 40.0


def steadied(motions: np.ndarray, cameras: Sequence[np.ndarray | None]) -> np.ndarray:
    """(N - 1, 3, 3) motions between N frames, of which at least one has its (8,) camera."""
    first, camera = next((i, known) for i, known in enumerate(cameras) if known is not None)
    steady, earlier = np.empty_like(motions), camera
    for i in reversed(range(first)):
        earlier, back = _turned(earlier, np.linalg.inv(motions[i]))
        steady[i] = np.linalg.inv(back)
    for i, known in enumerate(cameras[first:-1], first):
        camera, steady[i] = _turned(camera if known is None else known, motions[i])
    return steady


def camera_of(homography: np.ndarray) -> np.ndarray:
    """The camera, wherever it stands, that comes nearest to a (3, 3) homography to the rink."""
    grid = _GRID.reshape(-1, 2)
    ice_m = project(homography, grid)
    # The picture's upper part may show the horizon, beyond which the homography is meaningless.
    depths = (grid @ homography[2, :2] + homography[2, 2]) * (homography[2] @ (0, 0.25, 1))
    usable = (depths > 0) & (np.hypot(*(ice_m - ice_m[-3]).T) < _FARTHEST_M)
    middle_m, right_m, up_m = project(homography, np.array([(0, 0.1), (0.01, 0.1), (0, 0.09)]))
    across_m, away_m = np.linalg.norm([right_m - middle_m, up_m - middle_m], axis=1)
    tilt = np.arcsin(min(across_m / away_m, 0.95))
    distance_m = 100 * across_m * np.exp(_USUAL_ZOOM)
    foot_m = middle_m - (up_m - middle_m) / away_m * distance_m * np.cos(tilt)
    start = cam.aimed(np.r_[foot_m, distance_m * np.sin(tilt)], middle_m, 100 * across_m)

    def misses(camera: np.ndarray) -> np.ndarray:
        off = cam.see(cam.projection(camera), lifted(ice_m[usable])) - grid[usable]
        oddness = (camera - start)[[cam.ZOOM, cam.ROLL, cam.STRETCH]] / (0.7, 0.01, 0.05)
        return np.r_[off.ravel() / 0.005, oddness]

    return least_squares(misses, start, x_scale="jac", max_nfev=50).x


def _turned(camera: np.ndarray, motion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The camera after the pan, tilt and zoom that best give a motion, and their own motion."""
    to_rays, wanted = np.linalg.inv(cam.projection(camera)[:, :3]), project(motion, _MIDDLE)
    camera = camera.copy()
    for _ in range(2):
        turns = cam.projection(camera + _NUDGES)[..., :3] @ to_rays
        landed = project(turns[:, None], _MIDDLE).reshape(len(turns), -1)
        steps = np.linalg.lstsq((landed[1:] - landed[0]).T, wanted.ravel() - landed[0])[0]
        camera += steps @ _NUDGES[1:]
    return camera, cam.projection(camera)[:, :3] @ to_rays
