"""How tracks and the camera move between frames."""

import numpy as np

from hockeymot.compiled import inner
from hockeymot.trackers.online.state import FAST, LAST, SLOW

# For each of a track's estimates (LAST has no filter), in box heights and seconds.
_ACCELERATION = (0.0, 6.0, 1.0)  # variance gained by the velocity, a second
_WANDER = (0.0, 0.01, 0.004)  # and by the position, as the pose changes
_BOX_NOISE = (0.0, 0.012, 0.04)  # beyond the detector's measured jitter
_NEW_VELOCITY_VARIANCE = 2.0
_GLIDE_S, _GROWTH_S = 2.0, 0.25  # how long a velocity lasts: the centre's, the size's
_PAN_ACCELERATION, _PAN_WANDER, _PAN_S, _NEW_PAN_VARIANCE = 5.0, 0.02, 3.0, 9.0
_MOST_VOTES = 96


@inner
def _age(covariance: np.ndarray, step_s: float, acceleration: float, wander: float) -> None:
    position, both, velocity = covariance[0], covariance[1], covariance[2]
    covariance[0] = position + step_s * (
        2 * both + wander + step_s * (velocity + step_s * acceleration / 3)
    )
    covariance[1] = both + step_s * (velocity + step_s * acceleration / 2)
    covariance[2] = velocity + step_s * acceleration


@inner
def _gains(covariance: np.ndarray, noise: float) -> tuple[float, float]:
    """Kalman's update of the covariance; returns the gains of position and velocity."""
    position, velocity = (
        covariance[0] / (covariance[0] + noise),
        covariance[1] / (covariance[0] + noise),
    )
    covariance[2] -= velocity * covariance[1]
    covariance[1] *= 1 - position
    covariance[0] *= 1 - position
    return position, velocity


@inner
def _warp(motion: np.ndarray, x: float, y: float) -> tuple[float, float]:
    depth = motion[2, 0] * x + motion[2, 1] * y + motion[2, 2]
    return (
        (motion[0, 0] * x + motion[0, 1] * y + motion[0, 2]) / depth,
        (motion[1, 0] * x + motion[1, 1] * y + motion[1, 2]) / depth,
    )


@inner
def _take_turn(scene: np.record, motion: np.ndarray) -> None:
    """Put the camera's measured turn into `scene.pan`. The rest of it is what the players' own
    motion has in common, which must still be followed."""
    middle = _warp(motion, scene.picture[0] / 2, scene.picture[1] / 2)
    for axis in range(2):
        turn = (middle[axis] - scene.picture[axis] / 2) / scene.step_s
        if scene.camera_known:
            scene.pan[axis] += turn - scene.turn[axis]
        elif scene.pan_covariance[2] >= _NEW_PAN_VARIANCE:  # nothing has been learned yet
            scene.pan[axis] = turn
        scene.turn[axis] = turn


@inner
def predict(tracks: np.ndarray, scene: np.record, motion: np.ndarray) -> None:
    """Move everything on by `scene.step_s`. `motion` is the camera's (3, 3) map, or empty."""
    step_s = scene.step_s
    if not len(tracks):
        scene.pan_covariance[:] = 0.0
        scene.pan_covariance[2] = _NEW_PAN_VARIANCE
    else:
        _age(scene.pan_covariance, step_s, _PAN_ACCELERATION, _PAN_WANDER)
    if len(motion):
        _take_turn(scene, motion)
    scene.camera_known = len(motion) > 0
    for axis in range(2):
        turn = scene.turn[axis] if len(motion) else 0.0
        scene.pan[axis] = turn + (scene.pan[axis] - turn) * np.exp(-step_s / _PAN_S)
        scene.shift[axis] = scene.pan[axis] * step_s

    glide, growth = np.exp(-step_s / _GLIDE_S), np.exp(-step_s / _GROWTH_S)
    for i in range(len(tracks)):
        track = tracks[i]
        box, velocity = track.box, track.velocity
        for k in range(3):
            _age(track.covariance[k], step_s, _ACCELERATION[k], _WANDER[k])
            for axis in range(2):
                box[k, axis] += velocity[k, axis] * _GLIDE_S * (1 - glide)
                grown = box[k, axis + 2] + velocity[k, axis + 2] * _GROWTH_S * (1 - growth)
                box[k, axis + 2] = max(grown, box[k, axis + 2] / 2, box[LAST, axis + 2] / 4)
                velocity[k, axis] *= glide
                velocity[k, axis + 2] *= growth
                box[k, axis] += scene.shift[axis] - scene.camera_known * scene.turn[axis] * step_s
            if len(motion):
                x, y = _warp(motion, box[k, 0], box[k, 1])
                beside_x, beside_y = _warp(motion, box[k, 0] + 1, box[k, 1])
                zoom = np.hypot(beside_x - x, beside_y - y)
                if 0.2 < zoom < 5:  # else the box is on the map's horizon
                    box[k, 0], box[k, 1] = x, y
                    box[k, 2] *= zoom
                    box[k, 3] *= zoom
        for axis in range(2):
            track.rink[axis] += track.rink_velocity[axis] * _GLIDE_S * (1 - glide)
            track.rink_velocity[axis] *= glide


@inner
def vote_on_camera(tracks: np.ndarray, facts: np.ndarray, scene: np.record) -> None:
    """Set `scene.vote`: the shift that lays the most tracks onto detections of their size."""
    prior = scene.pan_covariance[0] + 1e-6
    # A candidate pair: its track, shift x and y, variance, and how unlike the sizes are.
    pairs, count = np.empty((len(tracks) * len(facts), 5)), 0
    for i in range(len(tracks)):
        box, variance = tracks[i].box, tracks[i].covariance[FAST, 0] + 0.01 + scene.jitter**2
        for j in range(len(facts) if variance < 0.25 else 0):
            found = facts[j].box
            x, y = (
                (found[0] - box[FAST, 0]) / scene.height,
                (found[1] - box[FAST, 1]) / scene.height,
            )
            if x * x + 4 * y * y < 25 * prior + 4 * variance:
                unlike = (found[3] - box[SLOW, 3]) / (found[3] + box[SLOW, 3])
                pairs[count, 0], pairs[count, 1], pairs[count, 2] = i, x, y
                pairs[count, 3], pairs[count, 4] = variance, (unlike / 0.12) ** 2
                count += 1
    pairs = pairs[:count]

    best, best_x, best_y = _support(pairs, 0.0, 0.0, prior)
    tried = np.arange(count)
    if count > _MOST_VOTES:  # in a crowd, only the surest tracks' likeliest pairs
        tried = np.argsort(
            pairs[:, 4] + 20 * pairs[:, 3] + np.abs(pairs[:, 1]) + np.abs(pairs[:, 2])
        )
    for pair in tried[:_MOST_VOTES]:
        support, x, y = _support(pairs, pairs[pair, 1], pairs[pair, 2], prior)
        if support > best:
            best, best_x, best_y = support, x, y
    _, best_x, best_y = _support(pairs, best_x, best_y, prior)
    scene.vote[0], scene.vote[1] = best_x * scene.height, best_y * scene.height


@inner
def _support(pairs: np.ndarray, x: float, y: float, prior: float) -> tuple[float, float, float]:
    """How well a shift fits, each track counting once; and the mean shift of the pairs it fits."""
    support, weight, sum_x, sum_y = (
        -0.3 * np.log1p((x * x + 4 * y * y) / prior),
        1 / prior,
        0.0,
        0.0,
    )
    best, best_pair = 0.0, 0
    for pair in range(len(pairs)):
        apart = ((pairs[pair, 1] - x) ** 2 + (pairs[pair, 2] - y) ** 2) / (4 * pairs[pair, 3])
        fit = 1 / (1 + apart + pairs[pair, 4]) ** 2
        if fit > best:
            best, best_pair = fit, pair
        if pair + 1 == len(pairs) or pairs[pair + 1, 0] != pairs[pair, 0]:
            trust = best / pairs[best_pair, 3]
            support, weight, best = support + best, weight + trust, 0.0
            sum_x, sum_y = sum_x + trust * pairs[best_pair, 1], sum_y + trust * pairs[best_pair, 2]
    return support, sum_x / weight, sum_y / weight


@inner
def follow_camera(
    tracks: np.ndarray, facts: np.ndarray, box_of: np.ndarray, scene: np.record
) -> None:
    """Take what the linked tracks' errors have in common as the camera's, and move all by it."""
    weight = sum_x = sum_y = 0.0
    for i in range(len(tracks)):
        if box_of[i] >= 0:
            track, fact = tracks[i], facts[box_of[i]]
            x, y = fact.box[0] - track.box[FAST, 0], fact.box[1] - track.box[FAST, 1]
            variance = track.covariance[FAST, 0] + _noise(fact, FAST, scene)
            apart = ((x - scene.vote[0]) ** 2 + (y - scene.vote[1]) ** 2) / scene.height**2
            trust = (1.0 if track.track_id else 0.3) / (variance + apart / 4)
            weight, sum_x, sum_y = weight + trust, sum_x + trust * x, sum_y + trust * y
    if weight == 0:
        return
    position_gain, velocity_gain = _gains(scene.pan_covariance, 1 / weight)
    for axis, error in enumerate((sum_x / weight, sum_y / weight)):
        scene.pan[axis] += velocity_gain * error
        scene.shift[axis] += position_gain * error
        for i in range(len(tracks)):
            for k in range(3):
                tracks[i].box[k, axis] += position_gain * error


@inner
def _noise(fact: np.record, k: int, scene: np.record) -> float:
    return _BOX_NOISE[k] ** 2 + (scene.jitter * (0.7 + 1.5 * fact.covered)) ** 2


@inner
def start(track: np.record, fact: np.record, scene: np.record) -> None:
    for k in range(3):
        for side in range(4):
            track.box[k, side] = fact.box[side]
        track.covariance[k, 0] = _noise(fact, k, scene)
        track.covariance[k, 2] = _NEW_VELOCITY_VARIANCE
    track.rink[:] = np.nan


@inner
def correct(
    track: np.record, fact: np.record, rink_x: float, rink_y: float, scene: np.record
) -> None:
    """Bring a track's estimates up to its new detection."""
    position_gain, velocity_gain = 1.0, 0.0
    for k in range(3):
        if k != LAST:
            position_gain, velocity_gain = _gains(track.covariance[k], _noise(fact, k, scene))
        for side in range(4):
            error = fact.box[side] - track.box[k, side]
            track.box[k, side] += position_gain * error
            track.velocity[k, side] += velocity_gain * error
    for axis, position in enumerate((rink_x, rink_y)):  # with the slow filter's gains
        error = position - track.rink[axis]
        if np.isfinite(error):
            track.rink[axis] += position_gain * error
            track.rink_velocity[axis] += velocity_gain * error
        elif np.isfinite(position):
            track.rink[axis], track.rink_velocity[axis] = position, 0.0
