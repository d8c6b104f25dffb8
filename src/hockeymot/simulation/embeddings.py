"""Simulated appearance vectors, from encoders that range from useless to nearly perfect.

`online` and `offline` learn from these how far to trust a similarity, so no real encoder's
habits are built into them.
"""

import numpy as np

from hockeymot.clip import BoxTable
from hockeymot.simulation.detector import log_uniform, occlusion, track_noise

_SIZE = 24


def simulate_embeddings(
    labels: BoxTable,
    found: BoxTable,
    shows: np.ndarray,
    times_s: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(len(found), D) vectors. `shows` is each detection's row of `labels`, or -1."""
    boxes = labels.boxes
    assert boxes.track_ids is not None
    ids = np.unique(boxes.track_ids, return_inverse=True)[1]
    if boxes.teams is None or boxes.roles is None:
        kits = rng.integers(2, size=ids.max() + 1)[ids]
    else:
        kits = boxes.teams + 1 + 3 * (boxes.roles == 1)
    looks = log_uniform(rng, 0.2, 3) * rng.standard_normal((6, _SIZE))[kits]
    looks += log_uniform(rng, 0.08, 1.5) * rng.standard_normal((ids.max() + 1, _SIZE))[ids]
    looks += rng.uniform(0.2, 1) * track_noise(
        labels, times_s, _SIZE, log_uniform(rng, 0.1, 1.5), rng
    )
    share, by = occlusion(labels.frames, boxes.xyxy)
    looks += (rng.uniform(0.5, 1.2) * share).clip(0, 1)[:, None] * (looks[by] - looks)

    # A false box looks like whoever it lies on, or else like the stands.
    stands = rng.standard_normal(_SIZE) + 0.7 * rng.standard_normal((len(found), _SIZE))
    vectors = np.where(shows[:, None] >= 0, looks[shows], stands)
    for flip in (1, -1):  # by whichever of two boxes is nearer
        share, by = occlusion(
            found.frames, np.sort(flip * found.boxes.xyxy.reshape(-1, 2, 2), 1).reshape(-1, 4)
        )
        mixed = (shows < 0) & (shows[by] >= 0)
        vectors[mixed] += share[mixed, None] * (vectors[by[mixed]] - vectors[mixed])
    vectors += log_uniform(rng, 0.1, 1) * rng.standard_normal(vectors.shape)
    return vectors + log_uniform(rng, 0.2, 4) * rng.standard_normal(_SIZE)
