"""Running the encoder only on the boxes where appearance can change a tracker's decision."""

import numpy as np

from hockeymot.appearance.encoder import Encoder
from hockeymot.rink.homography import project

REFRESH_S = 0.35
_SAME = 0.4  # a box that moved less than this many of its heights may go on
_RIVAL = 0.9  # unless another is within this many


class SelectiveEncoder:
    """Embeds the frames of a shot in turn.

    A box that is alone, and was alone at nearly the same place in the frame before, can only be the
    same player. It keeps that box's vector until this is `REFRESH_S` old.
    """

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.reset()

    def reset(self) -> None:
        """Forget the frame before, as at a cut."""
        self._centres = np.empty((0, 2))
        self._vectors = np.empty((0, self._encoder.size), np.float32)
        self._embedded_s = np.empty(0)

    def embed(
        self, picture: np.ndarray, xyxy: np.ndarray, time_s: float, camera_motion: np.ndarray | None
    ) -> np.ndarray:
        """(N, D) float32 vectors. `camera_motion` maps the last frame's pixels to this one's."""
        centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
        heights = (xyxy[:, 3] - xyxy[:, 1]).clip(1)[:, None]
        before = self._centres if camera_motion is None else project(camera_motion, self._centres)
        moved = np.linalg.norm(centres[:, None] - before, axis=2) / heights
        apart = np.linalg.norm(centres[:, None] - centres, axis=2) / heights
        near = moved < _RIVAL
        alone = (near.sum(axis=1) == 1) & ((apart < _RIVAL).sum(axis=1) == 1)
        reusable = (near.sum(axis=0) == 1) & (time_s - self._embedded_s < REFRESH_S)
        kept, sources = np.nonzero((moved < _SAME) & alone[:, None] & reusable)

        fresh = np.delete(np.arange(len(xyxy)), kept)
        vectors = np.empty((len(xyxy), self._encoder.size), np.float32)
        vectors[fresh] = self._encoder.embed(picture, xyxy[fresh])
        vectors[kept] = self._vectors[sources]
        embedded_s = np.full(len(xyxy), float(time_s))
        embedded_s[kept] = self._embedded_s[sources]
        self._centres, self._vectors, self._embedded_s = centres, vectors, embedded_s
        return vectors.copy()
