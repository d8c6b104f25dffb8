"""One frame's hypotheses: each track goes on unseen or takes a detection; a detection may be new.

Lengths are in box heights, and scores and similarities are set against the scene's own, so the
network sees the same at any picture size and with any detector or encoder.
"""

import numpy as np

from hockeymot.compiled import inner, overlap
from hockeymot.graph.hypotheses import copy, nearest_pairs, put, soften
from hockeymot.trackers.online import state
from hockeymot.trackers.online.state import FAST, LAST, SLOW, corners, mean, spread

# Where each part of a row starts. A part that a row lacks is 0, its first column included.
_SCENE, _TRACK, _DETECTION, PAIR, _CUES, FEATURES = 0, 10, 39, 53, 73, 80


@inner
def hypotheses(
    tracks: np.ndarray,
    looks: np.ndarray,
    facts: np.ndarray,
    embeddings: np.ndarray,
    rink_xy: np.ndarray,
    scene: np.record,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a `Hypotheses`, and (tracks, 4) corners where each track is expected."""
    count, nodes = len(tracks), len(tracks) + len(facts)
    pairs, distances = _near_pairs(tracks, facts, scene)
    ends, members = nearest_pairs(pairs, distances, nodes)
    features = np.zeros((len(ends), FEATURES), np.float32)
    expected = np.empty((count, 4))
    if nodes:
        put(features, 0, _SCENE, scene_features(scene))
    for row in range(1, len(ends)):
        copy(features, 0, row, _SCENE, _TRACK)
    for i in range(count):
        box = corners(tracks[i].box[SLOW], scene.vote[0], scene.vote[1])
        for side in range(4):
            expected[i, side] = min(max(box[side], 0.0), scene.picture[side % 2])
        put(features, i, _TRACK, _track_features(tracks[i], facts, scene))
    for j in range(len(facts)):
        put(features, count + j, _DETECTION, _detection_features(facts[j], facts, scene))
    for row in range(nodes, len(ends)):
        i, j = ends[row, 0], ends[row, 1] - count
        copy(features, i, row, _TRACK, _DETECTION)
        copy(features, count + j, row, _DETECTION, PAIR)
        put(features, row, PAIR, _pair_features(tracks[i], facts[j], scene))
        if len(embeddings) and tracks[i].looks_weight > 0 and scene.weights[state.ALIKE] > 0:
            alike = likeness(similarity(looks[i], embeddings[j]), scene)
            put(features, row, _CUES, alike)
        if len(rink_xy):
            x, y = rink_xy[j, 0] - tracks[i].rink[0], rink_xy[j, 1] - tracks[i].rink[1]
            if np.isfinite(x + y):
                put(features, row, _CUES + 4, (1.0, soften(abs(x) / 2), soften(abs(y) / 2)))
    return features, ends, members, expected


@inner
def similarity(a: np.ndarray, b: np.ndarray) -> float:
    product = a_squared = b_squared = np.float32(0)
    for k in range(len(a)):
        product += a[k] * b[k]
        a_squared += a[k] * a[k]
        b_squared += b[k] * b[k]
    return float(product / (np.sqrt(a_squared * b_squared) + 1e-20))


@inner
def likeness(cosine: float, scene: np.record) -> tuple[float, float, float, float]:
    """A cosine on the scale that this encoder has shown: 0 between strangers, 1 along a track."""
    alike, unlike = mean(scene, state.ALIKE, 1.0), mean(scene, state.UNLIKE, 0.0)
    range_ = max(alike - unlike, 1e-4)
    scatter = spread(scene, state.ALIKE) + 0.02 * range_
    return (
        1.0,
        min(max(2 * (cosine - alike) / range_, -4.0), 2.0),
        soften((cosine - alike) / scatter / 2),
        min(3 * scatter / range_, 3.0),
    )


@inner
def _near_pairs(
    tracks: np.ndarray, facts: np.ndarray, scene: np.record
) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.empty((len(tracks) * len(facts), 2), np.int64)
    distances, count = np.empty(len(pairs)), 0
    for i in range(len(tracks)):
        box = tracks[i].box
        doubt = tracks[i].covariance[SLOW, 0] + scene.pan_covariance[0]
        reach = min(0.5 + 4 * scene.jitter + 3 * np.sqrt(doubt), 3.5)
        for j in range(len(facts)):
            found, nearest = facts[j].box, np.inf
            for k in (LAST, SLOW):
                x, y = found[0] - box[k, 0] - scene.vote[0], found[1] - box[k, 1] - scene.vote[1]
                nearest = min(nearest, x * x + 1.5 * y * y)
            distance = np.sqrt(nearest) / unit_height(box[SLOW, 3], found[3], scene)
            if distance < reach:
                pairs[count, 0], pairs[count, 1] = i, len(tracks) + j
                distances[count] = (
                    distance + tracks[i].unseen_s / 2 + 0.3 * (tracks[i].track_id == 0)
                )
                count += 1
    return pairs[:count], distances[:count]


@inner
def unit_height(height: float, other_height: float, scene: np.record) -> float:
    """The box height to measure in. One cut short by the picture's edge would be too small."""
    return max((height + other_height) / 2, 0.6 * scene.height)


@inner
def standard_score(logit: float, scene: np.record) -> float:
    return (logit - mean(scene, state.LOGIT, logit)) / (2 * spread(scene, state.LOGIT) + 0.4)


@inner
def margins(box: np.ndarray, scene: np.record) -> tuple[float, float]:
    """The distance to the nearest side, and to the top or bottom; negative beyond them."""
    x = (min(box[0], scene.picture[0] - box[0]) - box[2] / 2) / scene.height
    y = (min(box[1], scene.picture[1] - box[1]) - box[3] / 2) / scene.height
    return soften(min(x, 1.5)), soften(min(y, 1.5))


@inner
def scene_features(scene: np.record) -> tuple[float, ...]:
    """The time step, the camera, and what the detector has been like so far."""
    return (
        np.log(min(max(scene.step_s, 1 / 120), 1.0) * 15),
        scene.camera_known,
        soften(np.hypot(scene.vote[0], scene.vote[1]) / scene.height),
        1 / (1 + 3 * scene.weights[state.MISSED] / 8),  # how little the next figures rest on
        20 * scene.jitter,
        15 * mean(scene, state.GROWTH, 0.0),
        3 * np.sqrt(mean(scene, state.MISSED, 0.0)),
        4 * np.sqrt(mean(scene, state.FLEETING, 0.0)),
        mean(scene, state.LOGIT, 0.0) / 3,
        np.sqrt(spread(scene, state.LOGIT)),
    )


@inner
def _track_features(track: np.record, facts: np.ndarray, scene: np.record) -> tuple[float, ...]:
    box, velocity = track.box, track.velocity
    width, height = box[SLOW, 2], box[SLOW, 3]
    unit = unit_height(height, height, scene)
    expected = corners(box[SLOW], scene.vote[0], scene.vote[1])
    hidden = hider_x = hider_y = 0.0
    for j in range(len(facts)):
        found = facts[j].box
        covered = overlap(expected, corners(found, 0.0, 0.0))[1]
        if covered > hidden and found[1] + found[3] / 2 > expected[3] - 0.1 * height:
            hidden = covered
            hider_x = (found[0] - (expected[0] + expected[2]) / 2) / unit
            hider_y = (found[1] - (expected[1] + expected[3]) / 2) / unit
    return (
        1.0,
        2 * np.sqrt(track.unseen_s),
        min(track.misses, 3.0) / 2,
        np.log(min(track.age_s, 4.0) + 0.05) / 2,
        2 / track.hits,
        2 * (1 - track.hit_rate),
        standard_score(track.last_logit, scene),
        standard_score(track.mean_logit, scene),
        1.0 * (track.track_id > 0),
        track.shown,
        2 * track.covered,
        2 * np.sqrt(track.doubt),
        velocity[SLOW, 0] / unit / 2,
        velocity[SLOW, 1] / unit,
        scene.pan[0] / unit / 3,
        4 * (box[FAST, 0] - box[SLOW, 0]) / unit,
        4 * (box[FAST, 1] - box[SLOW, 1]) / unit,
        3 * (box[LAST, 0] - box[SLOW, 0]) / unit,
        3 * (box[LAST, 1] - box[SLOW, 1]) / unit,
        4 * (box[LAST, 2] - width) / unit,
        4 * (box[LAST, 3] - height) / unit,
        np.log(width / height) + 0.4,
        2 * np.log(height / scene.height),
        np.sign(box[SLOW, 0] - scene.picture[0] / 2) / 2,
        2 * hidden,
        3 * hider_x,
        3 * hider_y,
        *margins(box[SLOW], scene),
    )


@inner
def placing(box: np.ndarray, scene: np.record) -> tuple[float, ...]:
    """A box's shape, and its size and place beside the players'."""
    foot_y = box[1] + box[3] / 2
    return (
        np.log(box[2] / box[3]) + 0.4,
        2 * np.log(box[3] / scene.height),
        (foot_y - mean(scene, state.FOOT_Y, foot_y)) / scene.height / 1.5,
        *margins(box, scene),
    )


@inner
def _detection_features(fact: np.record, facts: np.ndarray, scene: np.record) -> tuple[float, ...]:
    box, neighbour = fact.box, facts[fact.neighbour]
    unit = unit_height(box[3], box[3], scene)
    return (
        1.0,
        fact.logit / 3,
        standard_score(fact.logit, scene),
        2 * fact.covered,
        3 * fact.overlap,
        soften(neighbour.logit - fact.logit) / 2,
        3 * (neighbour.box[0] - box[0]) / unit,
        3 * (neighbour.box[1] - box[1]) / unit,
        3 * (neighbour.box[3] - box[3]) / unit,
        *placing(box, scene),
    )


@inner
def _pair_features(track: np.record, fact: np.record, scene: np.record) -> tuple[float, ...]:
    box, found = track.box, fact.box
    unit = unit_height(box[SLOW, 3], found[3], scene)
    x, y = found[0] - scene.vote[0], found[1] - scene.vote[1]
    slow_x, slow_y = (x - box[SLOW, 0]) / unit, (y - box[SLOW, 1]) / unit
    fast_x, fast_y = (x - box[FAST, 0]) / unit, (y - box[FAST, 1]) / unit
    last_x, last_y = (x - box[LAST, 0]) / unit, (y - box[LAST, 1]) / unit
    wider, taller = (found[2] - box[SLOW, 2]) / unit, (found[3] - box[SLOW, 3]) / unit
    expected_error = np.sqrt(track.covariance[SLOW, 0] + scene.jitter**2 + 0.001)
    here = corners(found, -scene.vote[0], -scene.vote[1])
    return (
        2 * soften(np.hypot(slow_x, slow_y)),  # first: the untrained tracker goes by it
        2 * soften(np.hypot(fast_x, fast_y)),
        2 * soften(np.hypot(last_x, last_y)),
        soften(np.hypot(slow_x, slow_y) / expected_error / 2),
        2 * soften(np.hypot(found[0] - box[FAST, 0], found[1] - box[FAST, 1]) / unit),
        4 * slow_x,
        5 * slow_y,
        4 * wider,
        5 * taller,
        2 * soften(abs(slow_y + taller / 2)),
        2 * soften(abs(slow_y - taller / 2)),
        2 * soften(abs(fast_y)),
        2 * soften(min(abs(fast_x - wider / 2), abs(fast_x + wider / 2))),
        2 * soften(abs(found[2] - box[LAST, 2]) / unit),
        2 * soften(abs(found[3] - box[LAST, 3]) / unit),
        2 * soften(abs(taller)),
        2 * overlap(here, corners(box[SLOW], 0.0, 0.0))[0],
        2 * overlap(here, corners(box[FAST], 0.0, 0.0))[0],
        2 * overlap(here, corners(box[LAST], 0.0, 0.0))[0],
        soften(abs(fact.logit - track.last_logit)) / 2,
    )
