"""Hypotheses between pieces of track: this one's end goes on as that one's start."""

import numpy as np

from hockeymot.compiled import compiled, inner, overlap
from hockeymot.graph.hypotheses import copy, nearest_pairs, put, soften
from hockeymot.trackers.offline import fits
from hockeymot.trackers.offline.passes import EARLIER, LATER, Window
from hockeymot.trackers.online import state
from hockeymot.trackers.online.features import (
    likeness,
    placing,
    scene_features,
    similarity,
    standard_score,
    unit_height,
)
from hockeymot.trackers.online.state import corners

# A tip is seen through lines over its own piece with these memories, then through one over the
# track that the pass gave it, which is longer but may be wrong.
_MEMORIES_S = (0.07, 0.2, 0.55, 0.25)
_LINES, _MIDDLE, _PASS = 4, 1, 3
_LONGEST_WALK_S = 1.5
_LONGEST_OVERLAP_S = 0.45
_MOST_STARTS_TRIED = 5000

TIP = np.dtype(
    [
        ("lines", "f8", (_LINES, 8)),
        ("rink", "f8", 4),  # position and velocity
        ("span_s", "f8", 2),  # of the piece, and of the pass's track
        ("count", "f8"),
        ("logit", "f8"),
        ("report", "f8"),
        ("crowding", "f8"),
        ("pass_doubt", "f8"),
        ("looks_weight", "f8"),
    ]
)
_SCENE, _END, _START, _PAIR, _FITS, _CUES, FEATURES = 0, 10, 32, 54, 72, 104, 111


@compiled
def link_hypotheses(
    window: Window, chains: np.ndarray, tips: np.ndarray, ending: int, longest_gap_s: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a `Hypotheses` whose nodes are the rows `tips`: `ending` ends, then starts.

    `chains` is (2, N): the box before and after each one in its piece.
    """
    seen = np.zeros(len(tips), TIP)
    looks = np.zeros((len(tips), window.embeddings.shape[1]), np.float32)
    for node, row in enumerate(tips):
        _look_along(
            window, chains, row, EARLIER if node < ending else LATER, seen[node], looks[node]
        )
    pairs, distances = _near_pairs(window, tips, seen, ending, longest_gap_s)
    ends, members = nearest_pairs(pairs, distances, len(tips))

    features = np.zeros((len(ends), FEATURES), np.float32)
    for node, row in enumerate(tips):
        way = EARLIER if node < ending else LATER
        scene = window.scenes[window.frames[row]]
        put(features, node, _SCENE, scene_features(scene))
        put(
            features,
            node,
            _END if way == EARLIER else _START,
            _tip_features(window, row, way, seen[node]),
        )
    for row in range(len(tips), len(ends)):
        end, start = ends[row, 0], ends[row, 1]
        copy(features, end, row, _SCENE, _START)
        copy(features, start, row, _START, _PAIR)
        a, b = tips[end], tips[start]
        scene = window.scenes[window.frames[a]]
        gap_s = window.times_s[window.frames[b]] - window.times_s[window.frames[a]]
        unit = unit_height(seen[end].lines[_MIDDLE, 3], seen[start].lines[_MIDDLE, 3], scene)
        put(features, row, _PAIR, _pair_features(window, a, b, gap_s, unit))
        for k in range(_LINES):
            put(
                features,
                row,
                _FITS + 8 * k,
                _line_features(seen[end].lines[k], seen[start].lines[k], gap_s, unit),
            )
        if seen[end].looks_weight * seen[start].looks_weight * scene.weights[state.ALIKE] > 0:
            put(features, row, _CUES, likeness(similarity(looks[end], looks[start]), scene))
        before, after = seen[end].rink, seen[start].rink
        x = after[0] - before[0] - (before[2] + after[2]) * gap_s / 2
        y = after[1] - before[1] - (before[3] + after[3]) * gap_s / 2
        if np.isfinite(x + y):
            put(features, row, _CUES + 4, (1.0, soften(abs(x) / 2), soften(abs(y) / 2)))
    return features, ends, members


@inner
def _look_along(
    window: Window, chains: np.ndarray, tip: int, way: int, seen: np.record, looks: np.ndarray
) -> None:
    sums, now_s = np.zeros((_LINES + 1, fits.SUMS)), window.times_s[window.frames[tip]]
    row = tip
    while row >= 0 and seen.span_s[0] < _LONGEST_WALK_S:
        fact, offset_s = window.facts[row], window.times_s[window.frames[row]] - now_s
        box, trust = fits.steady_box(window, row), fits.trust(fact)
        for k in range(_PASS):
            fits.add(sums[k], box, offset_s, trust * np.exp(-abs(offset_s) / _MEMORIES_S[k]))
        if np.isfinite(window.rink_xy[row, 0]):
            weight = trust * np.exp(-abs(offset_s) / _MEMORIES_S[_MIDDLE])
            fits.add(
                sums[_LINES],
                (window.rink_xy[row, 0], window.rink_xy[row, 1], 1.0, 1.0),
                offset_s,
                weight,
            )
        if len(looks):
            length = np.sqrt((window.embeddings[row] ** 2).sum())
            if length > 0:
                weight = (1.05 - fact.covered) ** 3 * np.exp(-abs(offset_s) / 0.6)
                seen.looks_weight += weight
                for k in range(len(looks)):
                    looks[k] += weight / length * window.embeddings[row, k]
        seen.count += 1
        seen.logit += (fact.logit - seen.logit) / seen.count
        seen.crowding += (fact.overlap - seen.crowding) / seen.count
        seen.report += (
            (window.report[0, row] + window.report[1, row]) / 2 - seen.report
        ) / seen.count
        seen.span_s[0], row = abs(offset_s), chains[way, row]
    row = tip
    while row >= 0 and seen.span_s[1] < 4 * _MEMORIES_S[_PASS]:
        offset_s = window.times_s[window.frames[row]] - now_s
        fade = np.exp(-abs(offset_s) / _MEMORIES_S[_PASS])
        fits.add(
            sums[_PASS],
            fits.steady_box(window, row),
            offset_s,
            fade * fits.trust(window.facts[row]),
        )
        if chains[way, row] != window.linked[way, row]:
            seen.pass_doubt += fade * (1 - window.sureness[way, row] + (chains[way, row] >= 0))
        seen.span_s[1], row = abs(offset_s), window.linked[way, row]

    for k in range(_LINES):
        fits.solve(sums[k], seen.lines[k])
    line = np.full(8, np.nan)
    if sums[_LINES, 0] > 0:
        fits.solve(sums[_LINES], line)
    seen.rink[0], seen.rink[1], seen.rink[2], seen.rink[3] = line[0], line[1], line[4], line[5]


@inner
def _near_pairs(
    window: Window, tips: np.ndarray, seen: np.ndarray, ending: int, longest_gap_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each end's few nearest starts, so that memory grows only with the number of tips."""
    most = 12
    pairs, distances, count = np.empty((ending * most, 2), np.int64), np.empty(ending * most), 0
    start_frames = window.frames[tips[ending:]]
    for end in range(ending):
        first, frame = count, window.frames[tips[end]]
        earliest = np.searchsorted(window.times_s, window.times_s[frame] - _LONGEST_OVERLAP_S)
        begin = ending + np.searchsorted(start_frames, max(earliest, frame - 100))
        for start in range(begin, min(begin + _MOST_STARTS_TRIED, len(tips))):
            gap_s = window.times_s[start_frames[start - ending]] - window.times_s[frame]
            if gap_s > longest_gap_s:
                break
            # Pieces overlap in time where a second box on a player outlasts the first.
            overlapping = start_frames[start - ending] <= frame
            if overlapping and min(seen[end].span_s[0], seen[start].span_s[0]) <= -gap_s:
                continue
            a, b = tips[end], tips[start]
            vouched = window.linked[EARLIER, b] == a or window.linked[LATER, a] == b
            distance = _distance(seen[end], seen[start], gap_s, vouched, window.scenes[frame])
            if distance < np.inf:
                place = count if count - first < most else first + np.argmax(distances[first:count])
                if place == count or distance < distances[place]:
                    pairs[place, 0], pairs[place, 1], distances[place] = end, start, distance
                    count += place == count
    return pairs[:count], distances[:count]


@inner
def _distance(
    end: np.record, start: np.record, gap_s: float, vouched: bool, scene: np.record
) -> float:
    """A rough cost that picks which pairs the network gets to see; infinite for the impossible."""
    before, after = end.lines[_MIDDLE], start.lines[_MIDDLE]
    x, y = after[0] - before[0], after[1] - before[1]
    moved_x, moved_y = (
        x - (before[4] + after[4]) * gap_s / 2,
        y - (before[5] + after[5]) * gap_s / 2,
    )
    apart = np.sqrt(min(x * x + 2 * y * y, moved_x**2 + 2 * moved_y**2))
    apart /= unit_height(before[3], after[3], scene)
    if not vouched and apart > min(0.6 + 4 * scene.jitter + 4 * max(gap_s, 0.0), 2.2 + gap_s):
        return np.inf
    false = 1 / (1 + np.exp(min(end.report, start.report)))
    brief = 1 / (1 + 10 * min(end.span_s[0], start.span_s[0]))
    # A brief piece matters to its neighbours in time, but must not crowd out a long one further on.
    return apart + (0.5 + 1.5 * brief) * np.sqrt(abs(gap_s)) + false - vouched


@inner
def _odds(probability: float) -> float:
    return np.log((probability + 1e-3) / (1.001 - probability)) / 3


@inner
def _tip_features(window: Window, row: int, way: int, seen: np.record) -> tuple[float, ...]:
    """`way` points into the piece. The other pass came from beyond the tip."""
    fact, frame = window.facts[row], window.frames[row]
    scene, line = window.scenes[frame], seen.lines[_MIDDLE]
    unit = unit_height(line[3], line[3], scene)
    room_s = abs(window.times_s[frame] - window.times_s[-1 if way == EARLIER else 0])
    earlier, later = max(frame - 1, 0), min(frame + 1, len(window.times_s) - 1)
    pan = (window.camera[later, 0] - window.camera[earlier, 0]) / (
        window.times_s[later] - window.times_s[earlier] + 1e-3
    )
    outwards = np.sign(fact.box[0] - scene.picture[0] / 2) * (1 if way == EARLIER else -1)
    return (
        1.0,
        np.log(seen.span_s[0] + 0.03) / 2,
        np.log(seen.span_s[1] + 0.03) / 2,
        2 / seen.count,
        standard_score(seen.logit, scene),
        standard_score(fact.logit, scene),
        seen.report / 4,
        window.report[way, row] / 4,
        3 * seen.crowding,
        3 * fact.overlap,
        2 * fact.covered,
        np.sqrt(seen.pass_doubt),
        1.0 * (window.linked[1 - way, row] >= 0),
        _odds(window.sureness[1 - way, row]),
        np.hypot(line[4], line[5]) / unit / 2,
        outwards * (line[4] + pan) / unit / 3,
        np.sqrt(min(room_s, 1.0)),
        *placing(fact.box, scene),
    )


@inner
def _reaches(window: Window, way: int, source: int, target: int) -> bool:
    """Whether a pass's track runs from one box to another."""
    for _ in range(60):
        if source < 0 or (source <= target if way == EARLIER else source >= target):
            break
        source = window.linked[way, source]
    return source == target


@inner
def _pair_features(window: Window, a: int, b: int, gap_s: float, unit: float) -> tuple[float, ...]:
    before, after = fits.steady_box(window, a), fits.steady_box(window, b)
    raw_before, raw_after = window.facts[a].box, window.facts[b].box
    forward, backward = 1.0 * (window.linked[EARLIER, b] == a), 1.0 * (window.linked[LATER, a] == b)
    x, y, wider, taller = (
        after[0] - before[0],
        after[1] - before[1],
        after[2] - before[2],
        after[3] - before[3],
    )
    return (
        2 * soften(gap_s),
        np.log(max(window.frames[b] - window.frames[a], 0.1)) / 2,
        forward,
        backward,
        forward * _odds(window.sureness[EARLIER, b]),
        backward * _odds(window.sureness[LATER, a]),
        1.0 * _reaches(window, EARLIER, b, a),
        1.0 * _reaches(window, LATER, a, b),
        2 * soften(abs(x) / unit),
        2 * soften(abs(y) / unit),
        2 * soften(abs(wider) / unit),
        2 * soften(abs(taller) / unit),
        2 * soften(abs(y + taller / 2) / unit),
        2 * soften(abs(y - taller / 2) / unit),
        2 * overlap(corners(before, 0.0, 0.0), corners(after, 0.0, 0.0))[0],
        2 * overlap(corners(raw_before, 0.0, 0.0), corners(raw_after, 0.0, 0.0))[0],
        soften(abs(window.facts[a].logit - window.facts[b].logit)) / 2,
        soften(np.hypot(x, y) / unit / (abs(gap_s) + 0.05)) / 2,
    )


@inner
def _line_features(
    before: np.ndarray, after: np.ndarray, gap_s: float, unit: float
) -> tuple[float, ...]:
    """How far two lines are from being one: each carried over the gap, and both to its middle."""
    x, y = (after[0] - before[0]) / unit, (after[1] - before[1]) / unit
    carry = gap_s / (1 + abs(gap_s) / 4) / unit
    return (
        2 * soften(np.hypot(x - before[4] * carry, y - before[5] * carry)),
        2 * soften(np.hypot(x - after[4] * carry, y - after[5] * carry)),
        2 * soften(abs(x - (before[4] + after[4]) * gap_s / unit / 2)),
        2 * soften(abs(y - (before[5] + after[5]) * gap_s / unit / 2)),
        soften(abs(after[4] - before[4]) / unit),
        1.5 * soften(abs(after[5] - before[5]) / unit),
        2 * soften(abs(after[2] - before[2]) / unit),
        2 * soften(abs(after[3] - before[3]) / unit),
    )
