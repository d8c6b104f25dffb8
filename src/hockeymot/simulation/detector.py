"""A simulated detector: true boxes with misses, jitter, merged boxes and clutter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hockeymot.clip import BoxTable
from hockeymot.compiled import compiled, overlap
from hockeymot.detections import Detections


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class DetectorErrors:
    """How a detector fails. Sureness is a score's logit; the defaults are a fair detector's."""

    sureness: float = 2.5  # of a player in plain view
    doubt: float = 1.2  # its spread
    occlusion_cost: float = 8.0  # what being fully covered takes off it
    occlusion_power: float = 2.0
    sliver_cost: float = 5.0  # the same for a box with no width
    jitter: float = 0.03  # spread of a box's sides, as a share of its size
    covered_jitter: float = 0.04
    merging: float = 0.3  # how far a covered box is drawn to the one in front
    lasting_share: float = 0.6  # of the noise's variance
    memory_s: float = 0.25  # how long that part lasts
    dropped_share: float = 0.0  # of boxes, whatever their score
    dropped_frames: float = 0.0
    suppression_iou: float = 1.0
    clutter_per_s: float = 1.0
    clutter_life_s: float = 0.3
    clutter_sureness: float = -0.5
    double_share: float = 0.3  # of clutter, that is a second box on a player
    stands_share: float = 0.5  # of the rest, that is beyond the far boards
    spectators: int = 0  # boxes that stay for seconds
    least_sureness: float = -2.0  # the detector's own threshold
    score_gain: float = 1.0  # its calibration, on the logit; 0 gives every box one score
    score_offset: float = 0.0
    top_score: float = 1.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> DetectorErrors:
        """Any detector from nearly perfect to poor."""

        def sometimes(share: float, value: float, otherwise: float) -> float:
            return value if rng.random() < share else otherwise

        return cls(
            sureness=rng.uniform(1.2, 4.2),
            doubt=rng.uniform(0.4, 2.4),
            occlusion_cost=rng.uniform(1, 21),
            occlusion_power=rng.uniform(1.2, 3),
            sliver_cost=rng.uniform(0, 10),
            jitter=sometimes(0.9, rng.uniform(0.008, 0.075), rng.uniform(0, 0.01)),
            covered_jitter=rng.uniform(0, 0.08),
            merging=rng.uniform(0, 0.55),
            lasting_share=rng.uniform(0.2, 0.9),
            memory_s=log_uniform(rng, 0.06, 0.8),
            dropped_share=sometimes(0.25, log_uniform(rng, 0.005, 0.2), 0),
            dropped_frames=sometimes(0.1, log_uniform(rng, 0.005, 0.1), 0),
            suppression_iou=sometimes(0.3, rng.uniform(0.45, 0.9), 1),
            clutter_per_s=log_uniform(rng, 0.2, 7),
            clutter_life_s=log_uniform(rng, 0.08, 1.5),
            clutter_sureness=rng.uniform(-1.8, 0.8),
            double_share=rng.uniform(0.05, 0.7),
            stands_share=rng.uniform(0, 1.2),
            spectators=int(sometimes(0.12, log_uniform(rng, 2, 30), 0)),
            least_sureness=sometimes(0.6, rng.uniform(-3, -1.5), rng.uniform(-1.5, 0.5)),
            score_gain=sometimes(0.95, log_uniform(rng, 0.5, 2.2), 0),
            score_offset=rng.normal(0, 0.8),
            top_score=sometimes(0.25, rng.uniform(0.5, 1), 1),
        )


def detect(
    labels: BoxTable,
    times_s: np.ndarray,
    image_size: tuple[int, int],
    errors: DetectorErrors,
    rng: np.random.Generator,
) -> tuple[BoxTable, np.ndarray]:
    """Detections, and the row of `labels` that each shows, or -1. `times_s` has one a frame."""
    if not len(labels):
        return BoxTable(labels.frames, Detections([])), np.empty(0, np.int64)
    players = _players(labels, times_s, errors, rng)
    false = _clutter(labels, players, times_s, image_size, errors, rng)
    found = np.vstack([players, *false])
    found[:, _BOX] = found[:, _BOX].clip(0, np.tile(image_size, 2))
    sizes = found[:, 3:5] - found[:, 1:3]
    kept = (found[:, _LOGIT] >= errors.least_sureness) & (sizes.min(axis=1) >= image_size[1] / 180)
    kept &= (rng.random(len(times_s)) >= errors.dropped_frames)[found[:, _FRAME].astype(int) - 1]
    found = found[kept]
    found = found[np.lexsort((-found[:, _LOGIT], found[:, _FRAME]))]
    found = found[_survivors(found, errors.suppression_iou)]

    shows, doubled = found[:, _SHOWS].astype(np.int64), found[:, _DOUBLES].astype(np.int64)
    # A second box that fits a missed player is his detection.
    fits = _paired_iou(found[:, _BOX], labels.boxes.xyxy[doubled]) > 0.45
    rows = np.flatnonzero((doubled >= 0) & fits & ~np.isin(doubled, shows))
    rows = rows[np.unique(doubled[rows], return_index=True)[1]]
    shows[rows] = doubled[rows]

    logits = errors.score_gain * found[:, _LOGIT] + errors.score_offset
    scores = errors.top_score / (1 + np.exp(-logits)) if errors.score_gain else None
    return BoxTable(found[:, _FRAME].astype(np.int64), Detections(found[:, _BOX], scores)), shows


_FRAME, _BOX, _LOGIT, _SHOWS, _DOUBLES = 0, slice(1, 5), 5, 6, 7


def _players(
    labels: BoxTable, times_s: np.ndarray, errors: DetectorErrors, rng: np.random.Generator
) -> np.ndarray:
    xyxy = labels.boxes.xyxy
    share, by = occlusion(labels.frames, xyxy)
    noise = np.sqrt(errors.lasting_share) * track_noise(labels, times_s, 6, errors.memory_s, rng)
    noise += np.sqrt(1 - errors.lasting_share) * rng.standard_normal(noise.shape)
    sizes = np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
    covered = share[:, None] ** errors.occlusion_power
    boxes = xyxy + errors.merging * covered * (xyxy[by] - xyxy)
    boxes += noise[:, :4] * sizes * (errors.jitter + errors.covered_jitter * share[:, None])
    sliver = (1 - 3 * sizes.min(axis=1) / np.median(sizes[:, 1])).clip(0)
    logits = errors.sureness + errors.doubt * noise[:, 4]
    logits -= errors.occlusion_cost * covered[:, 0] + errors.sliver_cost * sliver
    if errors.dropped_share:
        logits[noise[:, 5] < np.quantile(noise[:, 5], errors.dropped_share)] = -np.inf
    rows = np.arange(len(labels))
    return np.column_stack([labels.frames, boxes, logits, rows, np.full(len(rows), -1)])


def _clutter(
    labels: BoxTable,
    players: np.ndarray,
    times_s: np.ndarray,
    image_size: tuple[int, int],
    errors: DetectorErrors,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    xyxy, ids, duration_s = labels.boxes.xyxy, labels.boxes.track_ids, np.ptp(times_s)
    assert ids is not None
    pan, bounds = common_motion(labels, len(times_s)), labels.bounds(len(times_s))
    passing = rng.poisson(errors.clutter_per_s * duration_s)
    staying = rng.poisson(errors.spectators * duration_s / 2)
    parts = []
    for number in range(passing + staying):
        spectator, seed = number >= passing, rng.integers(len(labels))
        first, size = labels.frames[seed], np.tile(xyxy[seed, 2:] - xyxy[seed, :2], 2)
        life_s = rng.exponential(3 if spectator else errors.clutter_life_s)
        frames = np.arange(
            first, np.searchsorted(times_s, times_s[first - 1] + life_s, "right") + 1
        )
        doubled = np.full(len(frames), -1)
        if not spectator and rng.random() < errors.double_share:
            doubled = seed + np.flatnonzero(ids[seed : bounds[frames[-1]]] == ids[seed])
            frames = labels.frames[doubled]
            boxes = players[doubled, _BOX] + rng.normal(0, rng.uniform(0.08, 0.35), 4) * size
        else:
            centre = rng.uniform(0, image_size)
            if spectator or rng.random() < errors.stands_share:
                farthest_feet = xyxy[bounds[first - 1] : bounds[first], 3].min()
                centre[1] = rng.uniform(0, max(farthest_feet - size[1] / 2, size[1]))
                size = size * log_uniform(rng, 0.4, 1.0)
            else:
                size = size * log_uniform(rng, 0.4, 1.4)
            moves = rng.random()  # with the camera, by itself, or not at all like a graphic
            path = (
                (moves < 0.6 or spectator)
                * rng.uniform(0.5, 1.1)
                * (pan[frames - 1] - pan[first - 1])
            )
            if moves < 0.9 and not spectator:
                speed = rng.normal(0, size[1] * rng.uniform(0, 2.5)) * np.array(
                    [1, rng.normal(0, 0.1)]
                )
                path = path + (times_s[frames - 1] - times_s[first - 1])[:, None] * speed
            size = size * np.tile([log_uniform(rng, 0.7, 1.5), 1], 2)
            boxes = np.tile(centre + path, 2) + size * [-0.5, -0.5, 0.5, 0.5]
        wobble = _drift(
            rng.standard_normal((len(frames), 5)), times_s[frames - 1], errors.memory_s / 2
        )
        boxes = boxes + (errors.jitter + rng.uniform(0, 0.04)) * size * wobble[:, :4]
        logits = rng.normal(errors.clutter_sureness, 1.0) + 0.6 * errors.doubt * wobble[:, 4]
        parts.append(np.column_stack([frames, boxes, logits, np.full(len(frames), -1), doubled]))
    return parts


def track_noise(
    labels: BoxTable, times_s: np.ndarray, columns: int, memory_s: float, rng: np.random.Generator
) -> np.ndarray:
    """(len(labels), columns) unit noise that each track forgets over `memory_s`."""
    assert labels.boxes.track_ids is not None
    order = np.argsort(labels.boxes.track_ids, kind="stable")
    # Each track gets a clock of its own, far from the others'.
    clock = times_s[labels.frames[order] - 1] + 1e6 * labels.boxes.track_ids[order]
    noise = np.empty((len(labels), columns))
    noise[order] = _drift(rng.standard_normal(noise.shape), clock, memory_s)
    return noise


def common_motion(labels: BoxTable, length: int) -> np.ndarray:
    """(length, 2) the path of the players' mean step: most of it is the camera's."""
    assert labels.boxes.track_ids is not None
    order = np.argsort(labels.boxes.track_ids, kind="stable")
    xyxy = labels.boxes.xyxy[order]
    same = np.diff(labels.boxes.track_ids[order]) == 0
    steps, index = (
        np.diff(xyxy[:, :2] + xyxy[:, 2:], axis=0)[same] / 2,
        labels.frames[order][1:][same] - 1,
    )
    sums = np.column_stack([np.bincount(index, axis, length) for axis in steps.T])
    return np.cumsum(sums / np.bincount(index, minlength=length).clip(1)[:, None], axis=0)


@compiled
def _drift(white: np.ndarray, times_s: np.ndarray, memory_s: float) -> np.ndarray:
    for row in range(1, len(white)):
        kept = np.exp(-(times_s[row] - times_s[row - 1]) / memory_s)
        for k in range(white.shape[1]):
            white[row, k] = kept * white[row - 1, k] + np.sqrt(1 - kept**2) * white[row, k]
    return white


@compiled
def occlusion(frames: np.ndarray, xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each box: the largest share that one nearer box covers, and that box's row."""
    share, by, start = np.zeros(len(frames)), np.arange(len(frames)), 0
    for row in range(len(frames)):
        if frames[row] != frames[start]:
            start = row
        for other in range(start, len(frames)):
            if frames[other] != frames[row]:
                break
            covered = overlap(xyxy[row], xyxy[other])[1]
            if xyxy[other, 3] > xyxy[row, 3] and covered > share[row]:
                share[row], by[row] = covered, other
    return share, by


@compiled
def _survivors(found: np.ndarray, suppression_iou: float) -> np.ndarray:
    """Non-maximum suppression of rows sorted by frame and falling score."""
    kept = np.ones(len(found), np.bool_)
    for row in range(len(found)):
        for other in range(row + 1, len(found) if kept[row] else 0):
            if found[other, _FRAME] != found[row, _FRAME]:
                break
            if overlap(found[row, 1:5], found[other, 1:5])[0] > suppression_iou:
                kept[other] = False
    return kept


@compiled
def _paired_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array([overlap(a[row], b[row])[0] for row in range(len(a))])
