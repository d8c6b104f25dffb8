"""A rink registration's errors, simulated on top of good homographies."""

import numpy as np
from scipy.signal import lfilter

from hockeymot.clip import Clip
from hockeymot.rink.homography import rink_positions

_REACH_M = 10  # this far from the players' middle, stretch and shear do as much harm as shift


def misregistered(
    clip: Clip, median_error_m: float, memory_s: float, rng: np.random.Generator
) -> np.ndarray:
    """(length, 3, 3) homographies that put the labelled players this far off, at the median.

    Each frame's rink gets a random affine error. Its correlation with that of `memory_s` earlier
    is 1/e, so 0 gives a model that jitters from frame to frame, and more one that drifts.
    """
    assert clip.homographies is not None and clip.labels is not None
    positions = rink_positions(clip.labels, clip.homographies)
    known = np.isfinite(positions[:, 0])
    if not known.any():
        return clip.homographies
    positions, frames = positions[known], clip.labels.frames[known] - 1

    kept = np.exp(-1 / (memory_s * clip.fps)) if memory_s else 0.0
    draws = rng.normal(size=(clip.length, 2, 3))
    draws[1:] *= np.sqrt(1 - kept**2)
    errors = lfilter([1], [1, -kept], draws, axis=0)
    errors[..., :2] /= _REACH_M
    errors[..., 2] -= errors[..., :2] @ positions.mean(axis=0)
    moved = np.einsum("nij,nj->ni", errors[frames, :, :2], positions) + errors[frames, :, 2]
    errors *= median_error_m / np.median(np.linalg.norm(moved, axis=1))
    return (np.eye(3) + np.pad(errors, ((0, 0), (0, 1), (0, 0)))) @ clip.homographies
