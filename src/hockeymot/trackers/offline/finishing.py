"""A box for each track in each of its frames, described so that a network can smooth or drop it."""

from typing import NamedTuple

import numpy as np

from hockeymot.compiled import compiled, inner, overlap
from hockeymot.graph.hypotheses import correct_box, put, soften
from hockeymot.trackers.offline import fits
from hockeymot.trackers.offline.passes import EARLIER, LATER, Window
from hockeymot.trackers.online.features import placing, scene_features, standard_score
from hockeymot.trackers.online.state import corners

_MEMORIES_S = (0.04, 0.12, 0.35)
_SCALES, _MIDDLE = 3, 1
_BEYOND_S = 0.35  # a player is often in view a little before and after he is detected
_SCENE, _TRACK, _PLACE, _FITS, _SIDES, _DETECTION, _CROWD, FEATURES = 0, 10, 17, 29, 44, 52, 58, 64


class Candidates(NamedTuple):
    """Rows by track, then frame."""

    features: np.ndarray  # (R, FEATURES)
    xyxy: np.ndarray  # (R, 4) the detection, or a first guess
    frames: np.ndarray  # (R,)
    source: np.ndarray  # (R,) the window's row, or -1
    track: np.ndarray  # (R,) the window's row that the track starts with


def candidates(window: Window, neighbours: np.ndarray) -> Candidates:
    return Candidates(*_candidates(window, neighbours))


@compiled
def corrected_boxes(xyxy: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    corrected = xyxy.copy()
    for row in range(len(xyxy)):
        correct_box(corrected[row], outputs[row])
    return corrected


@compiled
def _candidates(window: Window, neighbours: np.ndarray) -> tuple[np.ndarray, ...]:
    firsts = np.flatnonzero(neighbours[EARLIER] < 0)
    spans = np.empty((len(firsts), 2), np.int64)
    for track, first in enumerate(firsts):
        last, count = first, 1
        while neighbours[LATER, last] >= 0:
            last, count = neighbours[LATER, last], count + 1
        start, stop = window.frames[first], window.frames[last] + 1
        beyond_s = min(window.times_s[stop - 1] - window.times_s[start], _BEYOND_S) * (count > 2)
        spans[track, 0] = min(
            np.searchsorted(window.times_s, window.times_s[start] - beyond_s, "right"), start
        )
        spans[track, 1] = max(
            np.searchsorted(window.times_s, window.times_s[stop - 1] + beyond_s), stop
        )

    total = (spans[:, 1] - spans[:, 0]).sum()
    features, xyxy = np.zeros((total, FEATURES), np.float32), np.empty((total, 4))
    frames, source, tracks = (
        np.empty(total, np.int64),
        np.full(total, -1),
        np.empty(total, np.int64),
    )
    done = 0
    for track, first in enumerate(firsts):
        start, stop = spans[track, 0], spans[track, 1]
        for frame in range(start, stop):
            frames[done + frame - start], tracks[done + frame - start] = frame, first
        row = first
        while row >= 0:
            source[done + window.frames[row] - start], row = row, neighbours[LATER, row]
        own = slice(done, done + stop - start)
        _describe_track(window, start, source[own], features[own], xyxy[own])
        done += stop - start
    return features, xyxy, frames, source, tracks


@inner
def _sweep(window: Window, start: int, source: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each frame and way: the fits' sums over the track's boxes that way, and the nearest one.

    After the fits come running sums of the boxes' count, score, report logits and overlap.
    """
    count = len(source)
    sums, nearest = np.zeros((count, 2, _SCALES + 1, fits.SUMS)), np.full((count, 2), -1)
    for way in range(2):
        running, last = np.zeros((_SCALES + 1, fits.SUMS)), -1
        for number in range(count):
            at = number if way == EARLIER else count - 1 - number
            if number:
                step_s = (
                    window.times_s[start + at]
                    - window.times_s[start + at + (-1 if way == EARLIER else 1)]
                )
                for k in range(_SCALES + 1):
                    fits.move_on(running[k], step_s, _MEMORIES_S[min(k, _SCALES - 1)])
            for k in range(_SCALES + 1):
                for n in range(fits.SUMS):
                    sums[at, way, k, n] = running[k, n]
            nearest[at, way], row = last, source[at]
            if row >= 0:
                last = row
                _add_detection(window, row, running)
    return sums, nearest


@inner
def _add_detection(window: Window, row: int, sums: np.ndarray) -> None:
    fact = window.facts[row]
    for k in range(_SCALES):
        fits.add(sums[k], fits.steady_box(window, row), 0.0, fits.trust(fact))
    verdicts = fact.logit, window.report[EARLIER, row], window.report[LATER, row], fact.overlap
    fits.add(sums[_SCALES], verdicts, 0.0, 1.0)


@inner
def _describe_track(
    window: Window, start: int, source: np.ndarray, features: np.ndarray, xyxy: np.ndarray
) -> None:
    sums, nearest = _sweep(window, start, source)
    whole = _track_features(window, source[source >= 0])
    both, line, box = np.empty((_SCALES + 1, fits.SUMS)), np.empty(8), np.empty(4)
    sides, apart_s = np.zeros((2, 8)), np.empty(2)
    for at, row in enumerate(source):
        frame = start + at
        scene, camera = window.scenes[frame], window.camera[frame]
        for way in range(2):
            apart_s[way] = np.inf
            if nearest[at, way] >= 0:
                seen_at = window.frames[nearest[at, way]]
                apart_s[way] = max(abs(window.times_s[seen_at] - window.times_s[frame]), 1e-3)
                _side_line(window, nearest[at, way], sums[seen_at - start, way], both, sides[way])
        if row >= 0:
            for k in range(4):
                box[k] = window.facts[row].box[k]
        else:
            _bridge(sides, apart_s, camera, scene, box)
        xyxy[at, 0], xyxy[at, 1], xyxy[at, 2], xyxy[at, 3] = corners(box, 0.0, 0.0)

        for k in range(_SCALES + 1):
            for n in range(fits.SUMS):
                both[k, n] = sums[at, EARLIER, k, n] + sums[at, LATER, k, n]
        if row >= 0:
            _add_detection(window, row, both)
            fact = window.facts[row]
            logits = (
                standard_score(fact.logit, scene),
                window.report[EARLIER, row] / 4,
                window.report[LATER, row] / 4,
            )
            put(features, at, _DETECTION, (1.0, 2 * fact.covered, fact.logit / 3, *logits))
        for k in range(_SCALES):
            if both[k, 0] > 1e-30:
                fits.solve(both[k], line)
                support = np.log(both[k, 0] + 1e-3) / 3
                put(features, at, _FITS + 5 * k, (support, *_offsets(line, 0.0, camera, box)))
        for way in range(2):
            if nearest[at, way] >= 0:
                ahead_s = apart_s[way] / (1 + apart_s[way]) * (1 - 2 * way)
                put(features, at, _SIDES + 4 * way, _offsets(sides[way], ahead_s, camera, box))
        near = both[_SCALES]
        count = near[0] + 1e-30
        put(
            features,
            at,
            _PLACE,
            (
                2 * np.sqrt(min(apart_s[EARLIER], 3.0)),
                2 * np.sqrt(min(apart_s[LATER], 3.0)),
                3 * np.sqrt(min(apart_s[EARLIER], apart_s[LATER], 3.0)),
                standard_score(near[3] / count, scene),
                near[4] / count / 4,
                near[5] / count / 4,
                3 * near[6] / count,
                *placing(box, scene),
            ),
        )
        put(features, at, _SCENE, scene_features(scene))
        put(features, at, _TRACK, whole)
        put(features, at, _CROWD, _crowd_features(window, frame, row, box))


@inner
def _side_line(
    window: Window, row: int, beyond: np.ndarray, scratch: np.ndarray, line: np.ndarray
) -> None:
    """The line through a box and those beyond it, at that box's time."""
    for n in range(fits.SUMS):
        scratch[0, n] = beyond[_MIDDLE, n]
    fits.add(scratch[0], fits.steady_box(window, row), 0.0, fits.trust(window.facts[row]))
    fits.solve(scratch[0], line)


@inner
def _bridge(
    sides: np.ndarray, apart_s: np.ndarray, camera: np.ndarray, scene: np.record, box: np.ndarray
) -> None:
    """Write a first guess at an undetected box: a curve that joins the track at both ends."""
    gap_s = apart_s[EARLIER] + apart_s[LATER]
    for k in range(4):
        if np.isfinite(gap_s):
            share, chord = apart_s[EARLIER] / gap_s, sides[LATER, k] - sides[EARLIER, k]
            bend = (1 - share) * (sides[EARLIER, 4 + k] * gap_s - chord) - share * (
                sides[LATER, 4 + k] * gap_s - chord
            )
            box[k] = (
                sides[EARLIER, k]
                + share * chord
                + (k < 2) * share * (1 - share) * bend / (1.3 + gap_s / 2)
            )
        else:
            way = EARLIER if np.isfinite(apart_s[EARLIER]) else LATER
            box[k] = sides[way, k] + (k < 2) * sides[way, 4 + k] * apart_s[way] * (1 - 2 * way)
    for axis in range(2):  # cut to the picture, but never to nothing
        centre, half = box[axis] + camera[axis], box[axis + 2] / 2
        low = min(max(centre - half, 0.0), scene.picture[axis] - 0.1 * half)
        high = max(min(centre + half, scene.picture[axis]), 0.1 * half)
        box[axis], box[axis + 2] = (low + high) / 2, high - low


@inner
def _offsets(
    line: np.ndarray, ahead_s: float, camera: np.ndarray, box: np.ndarray
) -> tuple[float, ...]:
    """From a box to where a line is, in the units of the network's correction."""
    return (
        5 * (line[0] + line[4] * ahead_s + camera[0] - box[0]) / box[2],
        5 * (line[1] + line[5] * ahead_s + camera[1] - box[1]) / box[3],
        5 * (line[2] / box[2] - 1),
        5 * (line[3] / box[3] - 1),
    )


@inner
def _track_features(window: Window, rows: np.ndarray) -> tuple[float, ...]:
    first, last = window.frames[rows[0]], window.frames[rows[-1]]
    score = report = crowding = 0.0
    best = -np.inf
    for row in rows:
        standard = standard_score(window.facts[row].logit, window.scenes[window.frames[row]])
        score, best = score + standard, max(best, standard)
        report += window.report[EARLIER, row] + window.report[LATER, row]
        crowding += window.facts[row].overlap
    return (
        np.log(min(window.times_s[last] - window.times_s[first], 4.0) + 0.05) / 2,
        2 / len(rows),
        2 * (1 - len(rows) / (last - first + 1)),
        score / len(rows),
        best,
        report / len(rows) / 8,
        3 * crowding / len(rows),
    )


@inner
def _crowd_features(window: Window, frame: int, row: int, box: np.ndarray) -> tuple[float, ...]:
    """The other detection that overlaps this box most: it may hide it, or be the same player."""
    most, covered, other = 0.0, 0.0, -1
    for candidate in range(window.bounds[frame], window.bounds[frame + 1]):
        iou, share = overlap(corners(box, 0.0, 0.0), corners(window.facts[candidate].box, 0.0, 0.0))
        if iou > most and candidate != row:
            most, covered, other = iou, share, candidate
    if other < 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    found = window.facts[other].box
    return (
        3 * most,
        2 * covered,
        3 * covered * (found[0] - box[0]) / box[2],
        3 * covered * (found[1] - box[1]) / box[3],
        soften((found[1] + found[3] / 2 - box[1] - box[3] / 2) / box[3]) * 2,
        most * (window.report[EARLIER, other] + window.report[LATER, other]) / 4,
    )
