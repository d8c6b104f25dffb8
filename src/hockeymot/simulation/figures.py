"""Shaded, textured bodies made of tapered capsules between joints, drawn into `sprites`."""

import numpy as np

from hockeymot.compiled import compiled, inner
from hockeymot.simulation.body import Joint
from hockeymot.simulation.kits import TEXELS, Garment

_LEFT_SHOULDER, _RIGHT_SHOULDER = int(Joint.SHOULDER), Joint.SHOULDER + 1
_TORSO = (Garment.JERSEY, Joint.NECK, Joint.PELVIS)
_LIMBS = [
    (Joint.SHOULDER, Joint.ELBOW, Garment.SLEEVE),
    (Joint.ELBOW, Joint.HAND, Garment.CUFF),
    (Joint.HIP, Joint.KNEE, Garment.THIGH),
    (Joint.KNEE, Joint.ANKLE, Garment.SHIN),
    (Joint.ANKLE, Joint.TOE, Garment.SKATE),
]
# A capsule's two joints, its garment, and the joints at that garment's top and bottom.
_CAPSULES = np.array(
    [
        (Joint.NECK, Joint.PELVIS, *_TORSO),
        (_LEFT_SHOULDER, _RIGHT_SHOULDER, *_TORSO),
        *[(Joint.SHOULDER + side, Joint.HIP + side, *_TORSO) for side in (0, 1)],
        (Joint.HEAD, Joint.CHIN, Garment.HEAD, Joint.HEAD, Joint.CHIN),
        *[
            (a + side, b + side, cloth, a + side, b + side)
            for a, b, cloth in _LIMBS
            for side in (0, 1)
        ],
        *[
            (Joint.HAND + s, Joint.HAND + s, Garment.GLOVE, Joint.HAND + s, Joint.HEEL)
            for s in (0, 1)
        ],
        (Joint.BUTT, Joint.HEEL, Garment.SHAFT, Joint.BUTT, Joint.HEEL),
        (Joint.HEEL, Joint.TIP, Garment.BLADE, Joint.HEEL, Joint.TIP),
    ]
)


@compiled
def draw_figure(
    sprite: np.ndarray, joints: np.ndarray, radii: np.ndarray, outfit: np.ndarray, light: float
) -> None:
    """Draw one person into a clear sprite.

    Args:
        joints: (joints, 3) right, down and away from the camera, all in the sprite's pixels.
        radii: (joints,) in pixels.
        outfit: one person's textures from `kits.dress`.
        light: brightness, about 1.
    """
    nearest = np.full(sprite.shape[:2], 1e9, np.float32)
    # Drawn from near to far, most hidden pixels are never shaded.
    order = np.argsort(joints[_CAPSULES[:, 0], 2] + joints[_CAPSULES[:, 1], 2])
    for first, last, garment, top, bottom in _CAPSULES[order]:
        if radii[first] > 0:
            swell = 1.05 if garment == Garment.GLOVE else 1.0  # to show over the forearm's end
            ends = (joints[first], joints[last], swell * radii[first], swell * radii[last])
            to_texture = _texture_map(joints, radii, garment, top, bottom)
            _draw_capsule(sprite, nearest, ends, outfit[garment], to_texture, light)


@inner
def _draw_capsule(
    sprite: np.ndarray,
    nearest: np.ndarray,
    ends: tuple[np.ndarray, np.ndarray, float, float],
    texture: np.ndarray,
    to_texture: np.ndarray,
    light: float,
) -> None:
    """`ends` are two centres and their radii; `nearest` is the depth of each pixel so far."""
    start, stop, r0, r1 = ends
    x0, y0, z0 = start
    dx, dy, dz = stop[0] - x0, stop[1] - y0, stop[2] - z0
    per_length2 = 1 / (dx * dx + dy * dy + 1e-6)
    slant = dz * np.sqrt(per_length2 / (dx * dx + dy * dy + dz * dz + 1e-6))
    reach, closest = max(r0, r1) + 0.5, min(z0 - r0, z0 + dz - r1)
    for row in _pixels(y0, y0 + dy, reach, sprite.shape[0]):
        y = row + 0.5 - y0
        # Only the stretch of the axis within reach of this row can cover any of it.
        t0, t1 = _unit((y - reach) / (dy + 1e-9)), _unit((y + reach) / (dy + 1e-9))
        for column in _pixels(x0 + t0 * dx, x0 + t1 * dx, reach, sprite.shape[1]):
            x = column + 0.5 - x0
            along = (x * dx + y * dy) * per_length2
            t = _unit(along)
            radius, off_axis2 = r0 + t * (r1 - r0), (x - t * dx) ** 2 + (y - t * dy) ** 2
            if off_axis2 > (radius + 0.5) ** 2:
                continue
            if nearest[row, column] < closest and sprite[row, column, 3] >= 1:
                continue
            cover = min(radius + 0.5 - np.sqrt(off_axis2), 1.0)
            # On an axis that slants in depth, the ray first meets a sphere nearer the camera.
            t = _unit(along - slant * np.sqrt(max(radius**2 - off_axis2, 0.0)))
            radius, below = r0 + t * (r1 - r0), y - t * dy
            bulge = np.sqrt(max(radius**2 - (x - t * dx) ** 2 - below**2, 0.0))
            z = z0 + t * dz - bulge
            if z < nearest[row, column]:
                kept = 1 - cover
                if cover > 0.5:
                    nearest[row, column] = z
            elif sprite[row, column, 3] < 1:
                kept, cover = 1.0, cover * (1 - sprite[row, column, 3])
            else:
                continue
            point = (column + 0.5, row + 0.5, z)
            u = min(max(int(_dot(to_texture, 0, point)), 0), TEXELS - 1)
            v = min(max(int(_dot(to_texture, 1, point)), 0), TEXELS - 1)
            side = int(_dot(to_texture, 2, point) < 0)
            u = TEXELS - 1 - u if side else u
            # Lamps overhead, and light bounced off the ice.
            shade = cover * light * (0.62 + (0.33 * bulge - 0.2 * below) / (radius + 0.5))
            for channel in range(3):
                colour = shade * texture[side, v, u, channel]
                sprite[row, column, channel] = kept * sprite[row, column, channel] + colour
            sprite[row, column, 3] = kept * sprite[row, column, 3] + cover


@inner
def _texture_map(
    joints: np.ndarray, radii: np.ndarray, garment: int, top: int, bottom: int
) -> np.ndarray:
    """(3, 4) map from a point to its texture column, its texture row and how far in front it is."""
    down = joints[bottom] - joints[top]
    length = np.sqrt((down**2).sum()) + 1e-6
    down /= length
    front = np.cross(joints[_LEFT_SHOULDER] - joints[_RIGHT_SHOULDER], -down)
    front /= np.sqrt((front**2).sum()) + 1e-6
    across = np.cross(front, down)
    if garment == Garment.SLEEVE:  # its number faces sideways
        across, front = -front, across
    half_width = radii[top] * (2.0 if garment == Garment.JERSEY else 1.0)
    span = radii[top] + radii[bottom] + (0 if garment == Garment.GLOVE else length)
    to_texture = np.empty((3, 4))
    for axis in range(3):
        to_texture[0, axis] = across[axis] * TEXELS / (2 * half_width)
        to_texture[1, axis] = down[axis] * TEXELS / span
        to_texture[2, axis] = front[axis]
    for row, at_top in enumerate((TEXELS / 2, TEXELS * radii[top] / span, 0.0)):
        to_texture[row, 3] = at_top - (to_texture[row, :3] * joints[top]).sum()
    return to_texture


@inner
def _dot(affine: np.ndarray, row: int, point: tuple[float, float, float]) -> float:
    x, y, z = point
    return affine[row, 0] * x + affine[row, 1] * y + affine[row, 2] * z + affine[row, 3]


@inner
def _unit(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@inner
def _pixels(a: float, b: float, reach: float, size: int) -> range:
    return range(max(int(min(a, b) - reach), 0), min(int(max(a, b) + reach) + 1, size))
