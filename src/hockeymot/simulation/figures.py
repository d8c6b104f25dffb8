"""Shaded, textured bodies made of tapered capsules between joints."""

import numpy as np
from numba import njit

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


@njit(cache=True, fastmath=True, error_model="numpy")
def draw_figure(
    sprite: np.ndarray, joints: np.ndarray, radii: np.ndarray, outfit: np.ndarray, light: float
) -> None:
    """Draw one person into a clear (height, width, 4) sprite: BGR times alpha, and alpha to 1.

    Args:
        joints: (joints, 3) right, down and away from the camera, all in the sprite's pixels.
        radii: (joints,) in pixels.
        outfit: one person's textures from `kits.dress`.
        light: brightness, about 1.
    """
    height, width = sprite.shape[:2]
    nearest = np.full((height, width), 1e9, np.float32)
    for first, last, garment, top, bottom in _CAPSULES:
        if radii[first] == 0:
            continue
        to_texture = _texture_map(joints, radii, garment, top, bottom)
        x0, y0, z0 = joints[first]
        dx, dy, dz = joints[last] - joints[first]
        r0, dr = radii[first], radii[last] - radii[first]
        if garment == Garment.GLOVE:
            r0 *= 1.05  # to show over the end of the forearm
        per_length2 = 1 / (dx * dx + dy * dy + 1e-6)
        reach = max(r0, r0 + dr) + 1
        for row in range(
            max(int(y0 + min(dy, 0) - reach), 0), min(int(y0 + max(dy, 0) + reach) + 1, height)
        ):
            for column in range(
                max(int(x0 + min(dx, 0) - reach), 0), min(int(x0 + max(dx, 0) + reach) + 1, width)
            ):
                x, y = column + 0.5 - x0, row + 0.5 - y0
                t = (x * dx + y * dy) * per_length2
                across2 = x * x + y * y - t * (x * dx + y * dy)
                if across2 > reach * reach:
                    continue
                # On an axis that slants in depth, the ray first meets a sphere nearer the camera.
                held = min(max(t, 0.0), 1.0)
                half_chord2 = max((r0 + held * dr) ** 2 - across2, 0.0)
                t -= dz * np.sqrt(half_chord2 * per_length2 / (dx * dx + dy * dy + dz * dz + 1e-6))
                t = min(max(t, 0.0), 1.0)
                radius = r0 + t * dr
                out_x, out_y = x - t * dx, y - t * dy
                out2 = out_x * out_x + out_y * out_y
                if out2 > (radius + 0.5) ** 2:
                    continue
                edge2 = (x - held * dx) ** 2 + (y - held * dy) ** 2
                cover = min(radius + 0.5 - np.sqrt(min(out2, edge2)), 1.0)
                bulge = np.sqrt(max(radius * radius - out2, 0.0))
                z = z0 + t * dz - bulge
                pixel = sprite[row, column]
                if z < nearest[row, column]:
                    kept = 1 - cover
                    if cover > 0.5:
                        nearest[row, column] = z
                elif pixel[3] < 1:
                    kept, cover = 1.0, cover * (1 - pixel[3])
                else:
                    continue
                point = (column + 0.5, row + 0.5, z)
                u = min(max(int(_dot(to_texture, 0, point)), 0), TEXELS - 1)
                v = min(max(int(_dot(to_texture, 1, point)), 0), TEXELS - 1)
                back = _dot(to_texture, 2, point) < 0
                texel = outfit[garment, int(back), v, TEXELS - 1 - u if back else u]
                # Lamps overhead, and light bounced off the ice.
                shade = cover * light * (0.62 + (0.33 * bulge - 0.2 * out_y) / (radius + 0.5))
                for channel in range(3):
                    pixel[channel] = kept * pixel[channel] + shade * texel[channel]
                pixel[3] = kept * pixel[3] + cover


@njit(cache=True, fastmath=True, error_model="numpy")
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


@njit(inline="always")
def _dot(affine: np.ndarray, row: int, point: tuple[float, float, float]) -> float:
    x, y, z = point
    return affine[row, 0] * x + affine[row, 1] * y + affine[row, 2] * z + affine[row, 3]


@njit(cache=True, fastmath=True, error_model="numpy")
def lay_over(picture: np.ndarray, sprite: np.ndarray, left: int, top: int) -> None:
    """Blend a sprite into a BGRA picture, whose alpha marks what stands in front of the ice."""
    for row in range(max(-top, 0), min(len(sprite), picture.shape[0] - top)):
        for column in range(max(-left, 0), min(sprite.shape[1], picture.shape[1] - left)):
            over = sprite[row, column]
            if over[3] > 0.002:
                under = picture[top + row, left + column]
                shown = 1 - under[3] / 255
                for channel in range(3):
                    blend = under[channel] + shown * (over[channel] - over[3] * under[channel])
                    under[channel] = min(max(blend + 0.5, 0), 255)
