"""HOTA from TrackEval, in fewer steps and in bounded memory.

Its time goes by the step, and it does not care for their order, so frames that have no id in
common share a step. Its memory goes by labelled ids times tracked ids, so a clip with very many
is scored in stretches.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from hockeymot.evaluation.overlaps import Overlaps, ranks

HotaParts = list[dict[str, np.ndarray]]  # TrackEval's results, which add up to a clip's

_BOXES_A_STEP = 64  # beyond this, a step's matrices cost more than the steps that are saved
_IDS_A_STRETCH = 500  # on the side that has fewer


def hota_parts(overlaps: Overlaps) -> HotaParts:
    from trackeval.metrics import HOTA

    reach, keep_order, parts = _reach(overlaps), _has_tie(overlaps), []
    sizes = np.bincount(np.r_[overlaps.labels.frames, overlaps.tracks.frames])
    for start, stop, sign in _stretches(overlaps, reach):
        frames = np.arange(start, stop)
        longest = (np.minimum(reach[frames] + 1, stop) - frames).max(initial=1)
        period = max(longest, sizes[frames].sum() // (2 * _BOXES_A_STEP))
        steps = frames - start if keep_order else (frames - start) % period
        part = HOTA().eval_sequence(overlaps.as_steps(frames, steps))
        parts.append(part | {name: sign * part[name] for name in ("HOTA_TP", "HOTA_FN", "HOTA_FP")})
    return parts


def pooled_hota(parts: Sequence[dict[str, np.ndarray]]) -> float:
    """In percent."""
    from trackeval.metrics import HOTA

    whole = parts[0] if len(parts) == 1 else HOTA().combine_sequences(dict(enumerate(parts)))
    return 100 * float(whole["HOTA"].mean())


def _reach(overlaps: Overlaps) -> np.ndarray:
    """For each frame, the last one that has an id from it or from before it."""
    reach = np.arange(overlaps.frame_count)
    for side in (overlaps.labels, overlaps.tracks):
        last = np.zeros(side.id_count, int)
        np.maximum.at(last, side.ids, side.frames)
        np.maximum.at(reach, side.frames, last[side.ids])
    return np.maximum.accumulate(reach)


def _has_tie(overlaps: Overlaps) -> bool:
    """Whether HOTA finds two partners for a box equally good, as when a box is there twice.

    Its choice then hangs on rounding and on the layout of the matrix.
    """
    left, right, _, ious = overlaps.pairs
    players, tracks = overlaps.labels.ids[left], overlaps.tracks.ids[right]
    shares = ious / (np.bincount(left, ious)[left] + np.bincount(right, ious)[right] - ious)
    links = ranks(players * overlaps.tracks.id_count + tracks)
    together = np.bincount(links, shares)[links]
    boxes = np.bincount(overlaps.labels.ids)[players] + np.bincount(overlaps.tracks.ids)[tracks]
    merits = ious * together / (boxes - together)
    for rows in (left, right):
        rivals = np.flatnonzero(np.bincount(rows)[rows] > 1)
        rivals = rivals[np.lexsort((merits[rivals], rows[rivals]))]
        if ((np.diff(rows[rivals]) == 0) & (np.diff(np.log(merits[rivals])) < 1e-11)).any():
            return True
    return False


def _stretches(overlaps: Overlaps, reach: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Start, stop and sign: stretches that overlap count 1, and what two of them share -1.

    A cut changes the ids that cross it, so the matches in their frames, so the pairs of ids in
    those frames, whose own matches hang on the ids in theirs. Past these three reaches it changes
    nothing. A shared part of that length has the same errors as the two cut ends, and cancels them.
    """
    side = min(overlaps.labels, overlaps.tracks, key=lambda side: side.id_count)
    entries = np.sort(side.frames[np.unique(side.ids, return_index=True)[1]])
    start = stop = 0
    for cut in entries[_IDS_A_STRETCH::_IDS_A_STRETCH].tolist():
        end = int(reach[reach[reach[cut]]]) + 1
        if cut > stop and end < overlaps.frame_count:
            yield start, end, 1
            yield cut, end, -1
            start, stop = cut, end
    yield start, overlaps.frame_count, 1
