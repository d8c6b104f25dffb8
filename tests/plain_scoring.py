"""motmetrics and TrackEval used the plain way, one frame a step; and clips that try them hard."""

import motmetrics
import numpy as np
from scenes import SIZE, box
from trackeval.metrics import CLEAR, HOTA, Identity

from hockeymot import Detections
from hockeymot.boxes import iou
from hockeymot.clip import BoxTable, Clip

QUIET = {"PRINT_CONFIG": False}


def plain_steps(labels, tracks):
    length = max(labels.frames.max(), tracks.frames.max())
    data, boxes = {"num_timesteps": length}, []
    for side, table in (("gt", labels), ("tracker", tracks)):
        distinct, dense = np.unique(table.boxes.track_ids, return_inverse=True)
        data[f"num_{side}_dets"], data[f"num_{side}_ids"] = len(table), len(distinct)
        cuts = table.bounds(length)[1:-1]
        data[f"{side}_ids"] = np.split(dense, cuts)
        boxes.append(np.split(table.boxes.xyxy, cuts))
    return data | {"similarity_scores": list(map(iou, *boxes))}


def plain_accumulator(labels, tracks):
    data, accumulator = plain_steps(labels, tracks), motmetrics.MOTAccumulator(auto_id=True)
    frames = zip(data["gt_ids"], data["tracker_ids"], data["similarity_scores"], strict=True)
    for true_ids, found_ids, ious in frames:
        accumulator.update(true_ids, found_ids, np.where(ious < 0.5, np.nan, 1 - ious))
    return accumulator


def plain_scores(labels, tracks, scorer):
    """IDTP, switches, false boxes and missed boxes."""
    if scorer == "trackeval":
        data = plain_steps(labels, tracks)
        scores = CLEAR(QUIET).eval_sequence(data) | Identity(QUIET).eval_sequence(data)
        return tuple(scores[name] for name in ("IDTP", "IDSW", "CLR_FP", "CLR_FN"))
    names = ["idtp", "num_switches", "num_false_positives", "num_misses"]
    host, accumulator = motmetrics.metrics.create(), plain_accumulator(labels, tracks)
    scores = host.compute(accumulator, metrics=names, return_dataframe=False)
    return tuple(scores[name] for name in names)


def plain_hota(labels, tracks):
    return 100 * float(HOTA().eval_sequence(plain_steps(labels, tracks))["HOTA"].mean())


def tangled_clip(seed, length=60, longest_stay=25):
    """A clip and its tracks: players in a heap, with swaps, misses, twins and empty frames."""
    rng = np.random.default_rng(seed)
    players, unrest = rng.integers(2, 7), rng.choice([0.03, 0.1, 0.3])
    grid_px = rng.choice([1e-6, 5])  # on a coarse grid, overlaps are often equal
    places = rng.uniform(0, 30 * players, players)
    ids = rng.permutation(2 * players).reshape(2, players)  # labelled, tracked
    ages = rng.integers(longest_stay, size=ids.shape)
    born = np.zeros(2 * players * (length + 1), int)
    born[ids] = -ages
    rows = [[], []]
    for frame in range(1, length + 1):
        places = (places + rng.normal(0, 30 * unrest, players)).clip(0, 30 * players)
        if rng.random() < unrest:
            ids[1] = rng.permutation(ids[1])
        old = frame - born[ids] >= longest_stay
        ids[old] = ids.max() + 1 + np.arange(old.sum())
        born[ids[old]] = frame
        for side in (0, 1):
            xs = ((places + side * rng.normal(0, 2, players)) / grid_px).round() * grid_px
            seen = (rng.random(players) > unrest / 2) & (rng.random() > unrest / 2)
            order = rng.permutation(players) if rng.random() < unrest else np.arange(players)
            rows[side] += [(frame, ids[side, n], xs[n]) for n in order[seen[order]]]
            if side == seed % 4 and seen[0]:  # a second id on the very same box
                rows[side].append((frame, 10_000 + ids[side, 0], xs[0]))
    labels, tracks = (
        BoxTable(
            frames.astype(int),
            Detections([box(x, 0) for x in xs], track_ids=n),
        )
        for frames, n, xs in map(np.transpose, rows)
    )
    return Clip(f"tangle-{seed}", 30, SIZE, length, labels=labels), tracks
