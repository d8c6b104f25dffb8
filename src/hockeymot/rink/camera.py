"""A pinhole camera as a vector of eight numbers, and the matrices that it comes to.

It projects to "view" coordinates, which do not depend on the picture's size: the origin is in the
middle, and the picture is 1 wide.
"""

import numpy as np

# Angles are in radians: pan to the right of straight across the rink, and tilt downwards. ZOOM is
# the log of the focal length in picture widths, and STRETCH the log of the picture's vertical one.
PAN, TILT, ZOOM, ROLL, X, Y, Z, STRETCH = range(8)
AIM, PLACE = slice(PAN, ZOOM + 1), slice(X, Z + 1)


def projection(cameras: np.ndarray) -> np.ndarray:
    """(..., 8) cameras to (..., 3, 4) maps from rink metres to view coordinates."""
    sin, cos = np.sin(cameras[..., :4, None]), np.cos(cameras[..., :4, None])
    east, north, up = np.eye(3)
    level = sin[..., PAN, :] * east + cos[..., PAN, :] * north
    right = cos[..., PAN, :] * east - sin[..., PAN, :] * north
    ahead = cos[..., TILT, :] * level - sin[..., TILT, :] * up
    down = -sin[..., TILT, :] * level - cos[..., TILT, :] * up
    focal, stretch = np.exp(cameras[..., ZOOM, None]), np.exp(cameras[..., STRETCH, None])
    rows = [
        focal * (cos[..., ROLL, :] * right + sin[..., ROLL, :] * down),
        focal * stretch * (cos[..., ROLL, :] * down - sin[..., ROLL, :] * right),
        ahead,
    ]
    turn = np.stack(rows, axis=-2)
    return np.concatenate([turn, -turn @ cameras[..., PLACE, None]], axis=-1)


def aimed(place_m: np.ndarray, target_m: np.ndarray, span_m: float) -> np.ndarray:
    """A level camera at (3,) `place_m`, whose picture is `span_m` wide at a (2,) point of ice."""
    x_m, y_m = target_m - place_m[:2]
    ground_m = np.hypot(x_m, y_m)
    zoom = np.log(np.hypot(ground_m, place_m[2]) / span_m)
    return np.array([np.arctan2(x_m, y_m), np.arctan2(place_m[2], ground_m), zoom, 0, *place_m, 0])


def view_to_pixels(size: tuple[int, int], shape: float) -> np.ndarray:
    """(3, 3), for a view whose height is `shape` times its width, shown at this (width, height)."""
    width, height = size
    return np.array([[width, 0, width / 2], [0, height / shape, height / 2], [0, 0, 1]])


def see(matrix: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """(N, 3) points through (..., 3, 4) matrices to (..., N, 2); far off if behind the camera."""
    mapped = matrix[..., :3] @ points_m.T + matrix[..., 3:]
    flat = np.where(mapped[..., 2:, :] > 1e-3, mapped[..., :2, :], 1e6)
    return (flat / mapped[..., 2:, :].clip(1e-3)).swapaxes(-1, -2)


def on_ice(matrix: np.ndarray) -> np.ndarray:
    """The (..., 3, 3) part of a projection that maps the ice's plane."""
    return matrix[..., [0, 1, 3]]


def place_of(matrix: np.ndarray) -> np.ndarray:
    """(3,) where the camera of a (3, 4) projection stands."""
    return -np.linalg.solve(matrix[:, :3], matrix[:, 3])
