"""Which tracked box each scorer gives to each labelled one, and the switches that it counts.

Both scorers match a pair of boxes that are close only to each other, whatever came before. Both
repeat their last choice among contested boxes while the same ids contest them. So a scorer is
shown only the frames that can tell it something new, and gives what it would for all.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from hockeymot.evaluation.overlaps import MATCH_IOU, TRACKEVAL_CONFIG, Overlaps, Pairs

Scorer = Literal["motmetrics", "trackeval"]


class Matching(NamedTuple):
    """`partners` has for each labelled box the row of its tracked one, or -1."""

    partners: np.ndarray
    switches: int


def match(overlaps: Overlaps, scorer: Scorer) -> Matching:
    labels, tracks, pairs = overlaps.labels, overlaps.tracks, overlaps.close_pairs()
    partners = np.full(len(labels.ids), -1)
    if not len(pairs.left):
        return Matching(partners, 0)
    frames = labels.frames[pairs.left]
    ids = np.column_stack([labels.ids[pairs.left], tracks.ids[pairs.right]])
    alone = _alone(pairs)
    contested = np.flatnonzero(~alone)

    # TrackEval favours the last frame's pairs, and passes over a frame with either side empty.
    both = np.intersect1d(labels.frames, tracks.frames)
    places = np.searchsorted(both, frames[contested])
    originals = _originals(places, ids[contested])
    fresh = places[originals == np.arange(len(contested))]
    if scorer == "trackeval":
        fresh = np.r_[fresh, (fresh - 1).clip(0)]
    shown = np.union1d(both[fresh], frames[_newly_alone(ids, alone)])

    steps = overlaps.as_steps(shown, np.arange(len(shown)))
    chosen, switches = (_trackeval if scorer == "trackeval" else _motmetrics)(steps)
    step, row, column = chosen.T
    left = np.searchsorted(labels.frames, shown)[step] + row
    partners[left] = np.searchsorted(tracks.frames, shown)[step] + column

    matched = alone | (partners[pairs.left] == pairs.right)
    matched[contested] = matched[contested[originals]]
    partners[pairs.left[matched]] = pairs.right[matched]
    return Matching(partners, switches)


def _alone(pairs: Pairs) -> np.ndarray:
    return (np.bincount(pairs.left)[pairs.left] == 1) & (np.bincount(pairs.right)[pairs.right] == 1)


def _newly_alone(ids: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """The uncontested pairs, but for those that only repeat their player's last one."""
    order = np.argsort(ids[:, 0], kind="stable")
    repeats = np.r_[False, alone[order[:-1]] & (np.diff(ids[order], axis=0) == 0).all(axis=1)]
    return order[alone[order] & ~repeats]


def _originals(frames: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """For each pair, its like in the first of the successive frames that have the same pairs."""
    distinct, starts, group, sizes = np.unique(
        frames, return_index=True, return_inverse=True, return_counts=True
    )
    rows = np.arange(len(frames))
    differences = (ids != ids[(rows - sizes[group]).clip(0)]).any(axis=1)
    fresh = np.bincount(group, differences, len(distinct)) > 0
    fresh |= (np.diff(distinct, prepend=-2) != 1) | (np.diff(sizes, prepend=0) != 0)
    firsts = np.maximum.accumulate(starts * fresh)
    return rows + (firsts - starts)[group]


def _motmetrics(steps: dict[str, Any]) -> tuple[np.ndarray, int]:
    """(N, 3) step, row and column of every match, and the number of switches."""
    import motmetrics

    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    sides = steps["gt_ids"], steps["tracker_ids"]
    for true_ids, found_ids, ious in zip(*sides, steps["similarity_scores"], strict=True):
        # Our own distances: motmetrics' `iou_matrix` does not run on NumPy 2.
        accumulator.update(true_ids, found_ids, np.where(ious < MATCH_IOU, np.nan, 1 - ious))
    events = accumulator.events
    scores = motmetrics.metrics.create().compute(
        events, metrics="num_switches", return_dataframe=False
    )
    events = events[events.Type.isin(["MATCH", "SWITCH"])]
    step = events.index.get_level_values("FrameId").to_numpy()
    places = [
        _places(side, step, ids.to_numpy(int))
        for side, ids in zip(sides, (events.OId, events.HId), strict=True)
    ]
    return np.column_stack([step, *places]), int(scores["num_switches"])


def _places(ids_by_step: list[np.ndarray], steps: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Where each id stands in its step's list."""
    every, sizes = np.concatenate(ids_by_step), np.array([len(some) for some in ids_by_step])
    stride = every.max() + 1
    keys = np.arange(len(sizes)).repeat(sizes) * stride + every
    order = np.argsort(keys)
    rows = order[np.searchsorted(keys[order], steps * stride + ids)]
    return rows - (np.cumsum(sizes) - sizes)[steps]


def _trackeval(steps: dict[str, Any]) -> tuple[np.ndarray, int]:
    """As `_motmetrics`. TrackEval keeps its matches to itself, so its rule is followed here."""
    from scipy.optimize import linear_sum_assignment
    from trackeval.metrics import CLEAR

    chosen: list[tuple[int, int, int]] = []
    last: dict[int, int] = {}
    frames = zip(steps["gt_ids"], steps["tracker_ids"], steps["similarity_scores"], strict=True)
    for step, (true_ids, found_ids, ious) in enumerate(frames):
        goes_on = np.array([last.get(player, -1) for player in true_ids])[:, None] == found_ids
        gains = np.where(ious < MATCH_IOU, 0, 1000 * goes_on + ious)
        rows, columns = linear_sum_assignment(-gains)
        close = gains[rows, columns] > 0
        rows, columns = rows[close], columns[close]
        last = dict(zip(true_ids[rows], found_ids[columns], strict=True))
        chosen += ((step, row, column) for row, column in zip(rows, columns, strict=True))
    return np.array(chosen), int(CLEAR(TRACKEVAL_CONFIG).eval_sequence(steps)["IDSW"])
