"""What the online tracker remembers: each track, and the scene as a whole.

Boxes are centre and size in pixels. Variances are in squared box heights.
"""

import numpy as np

from hockeymot.compiled import inner, overlap

# A track's three estimates: its last box, and a quick and a calm constant-velocity filter.
LAST, FAST, SLOW = range(3)

TRACK = np.dtype(
    [
        ("box", "f8", (3, 4)),
        ("velocity", "f8", (3, 4)),  # a second, beyond the camera's
        ("covariance", "f8", (3, 3)),  # of position, position with velocity, velocity
        ("rink", "f8", 2),  # NaN where unknown
        ("rink_velocity", "f8", 2),
        ("age_s", "f8"),
        ("unseen_s", "f8"),
        ("hits", "f8"),
        ("misses", "f8"),  # in a row
        ("hit_rate", "f8"),
        ("last_logit", "f8"),
        ("mean_logit", "f8"),
        ("covered", "f8"),  # when last seen
        ("doubt", "f8"),  # about its recent links
        ("growth", "f8"),  # of its height, in the last step
        ("looks_weight", "f8"),
        ("shown", "f8"),  # in the last frame
        ("track_id", "i8"),  # 0 until it is first reported
        ("first_detection", "i8"),  # counted over the whole stream
        ("last_detection", "i8"),
    ]
)

# The scene's running means, which tell the network what kind of detector and encoder it has.
(
    LOGIT,
    LOGIT_SQUARED,
    LOG_HEIGHT,
    FOOT_Y,
    GROWTH,
    GROWTH_REVERSAL,
    MISSED,
    FLEETING,
    ALIKE,
    ALIKE_SQUARED,
    UNLIKE,
    _MEANS,
) = range(12)
_MEMORY_S = 8.0
STEADY_JITTER = 0.005  # detections with less are reported as they came
_EVIDENCE_S = 3.0  # of tracks, added up

SCENE = np.dtype(
    [
        ("picture", "f8", 2),  # its width and height
        ("step_s", "f8"),
        ("height", "f8"),  # of a typical player, in pixels
        ("pan", "f8", 2),  # pixels a second
        ("pan_covariance", "f8", 3),
        ("camera_known", "f8"),
        ("turn", "f8", 2),  # the camera's part of `pan`, while that is known
        ("jitter", "f8"),  # the detector's, as a share of a box
        ("vote", "f8", 2),  # how far this frame's boxes are from where the pan put them
        ("shift", "f8", 2),  # the camera's whole move in this step
        ("sums", "f8", _MEANS),
        ("weights", "f8", _MEANS),
        ("detections", "i8"),
        ("last_id", "i8"),
    ]
)

# A detection, described once for every row that it appears in.
BOX_FACTS = np.dtype(
    [
        ("box", "f8", 4),
        ("logit", "f8"),
        ("covered", "f8"),  # the largest share that one nearer box covers
        ("overlap", "f8"),  # the largest IoU with another box
        ("neighbour", "i8"),  # that box, or itself
    ]
)


@inner
def note(scene: np.record, which: int, value: float, weight: float) -> None:
    scene.sums[which] += weight * value
    scene.weights[which] += weight


@inner
def mean(scene: np.record, which: int, otherwise: float) -> float:
    return (scene.sums[which] + 1e-6 * otherwise) / (scene.weights[which] + 1e-6)


@inner
def spread(scene: np.record, which: int) -> float:
    """The standard deviation of a mean whose square is kept next to it."""
    return np.sqrt(max(mean(scene, which + 1, 0.0) - mean(scene, which, 0.0) ** 2, 0.0))


@inner
def least_vouched_logit(scene: np.record) -> float:
    """The score from which the network does not get to drop a box; infinite for most sources.

    Boxes that have long shown no jitter have been drawn or cleaned already.
    """
    if scene.jitter > STEADY_JITTER or scene.weights[GROWTH] < _EVIDENCE_S:
        return np.inf
    return mean(scene, LOGIT, 0.0) - spread(scene, LOGIT) - 0.01


@inner
def take_stock(scene: np.record, step_s: float) -> None:
    """Let the running means fade, and fix the jitter that this frame works with."""
    kept = np.exp(-step_s / _MEMORY_S)
    for which in range(_MEANS):
        scene.sums[which] *= kept
        scene.weights[which] *= kept
    # Noise undoes itself in the next frame, where motion goes on.
    scene.jitter = np.sqrt(max(mean(scene, GROWTH_REVERSAL, 0.0), 0.0))


@inner
def corners(
    box: np.ndarray | tuple[float, ...], shift_x: float, shift_y: float
) -> tuple[float, float, float, float]:
    x, y = box[0] + shift_x, box[1] + shift_y
    return x - box[2] / 2, y - box[3] / 2, x + box[2] / 2, y + box[3] / 2


@inner
def describe_boxes(xyxy: np.ndarray, scores: np.ndarray, least_size: float) -> np.ndarray:
    """The `BOX_FACTS` of one frame's detections."""
    facts = np.zeros(len(xyxy), BOX_FACTS)
    for j in range(len(xyxy)):
        fact = facts[j]
        for axis in range(2):
            fact.box[axis] = (xyxy[j, axis] + xyxy[j, axis + 2]) / 2
            fact.box[axis + 2] = max(xyxy[j, axis + 2] - xyxy[j, axis], least_size)
        score = min(max(scores[j], 0.002), 0.998)
        fact.logit, fact.neighbour = np.log(score / (1 - score)), j
        own = xyxy[j, 0], xyxy[j, 1], xyxy[j, 2], xyxy[j, 3]
        for k in range(len(xyxy)):
            if k != j:
                iou, covered = overlap(own, (xyxy[k, 0], xyxy[k, 1], xyxy[k, 2], xyxy[k, 3]))
                if iou > fact.overlap:
                    fact.overlap, fact.neighbour = iou, k
                if xyxy[k, 3] > xyxy[j, 3]:
                    fact.covered = max(fact.covered, covered)
    return facts
