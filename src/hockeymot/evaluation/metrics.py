"""IDF1, ID switches, MOTA and HOTA, from motmetrics and TrackEval."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from hockeymot.boxes import iou
from hockeymot.clip import BoxTable, Clip

Scorer = Literal["motmetrics", "trackeval"]
Scores = dict[str, float]
MATCH_IOU = 0.5
METRICS = ("IDF1", "IDsw", "MOTA", "HOTA", "FP", "FN")


class Counts(NamedTuple):
    """What IDF1 and MOTA are made of. They add up over clips."""

    labelled: int
    reported: int
    identified: int
    switches: int
    false: int
    missed: int


@dataclass(frozen=True)
class Evaluation:
    """Scores in percent, and counts. `overall` pools the boxes; the paper uses `clip_mean`."""

    scorer: Scorer
    sequences: dict[str, Scores]
    overall: Scores
    clip_mean: Scores
    counts: dict[str, Counts]


def evaluate(results: Mapping[Clip, BoxTable], scorer: Scorer, hota: bool = True) -> Evaluation:
    """Score each clip's tracks. HOTA, always TrackEval's, is the slowest and can be left out."""
    from trackeval.metrics import HOTA

    count = _count_with_trackeval if scorer == "trackeval" else _count_with_motmetrics
    counts, hotas = {}, {}
    for clip, tracks in results.items():
        overlaps = _overlaps(clip, tracks)
        counts[clip.name] = count(overlaps)
        if hota:
            hotas[clip.name] = HOTA().eval_sequence(overlaps)
    sequences = {name: _scores(counts[name], hotas.get(name)) for name in counts}
    pooled = Counts(*map(sum, zip(*counts.values(), strict=True)))
    overall = _scores(pooled, HOTA().combine_sequences(hotas) if hota else None)
    mean = {name: float(np.mean([row[name] for row in sequences.values()])) for name in overall}
    return Evaluation(scorer, sequences, overall, mean, counts)


def _scores(counts: Counts, hota: dict[str, np.ndarray] | None) -> Scores:
    errors = counts.missed + counts.false + counts.switches
    scores = {
        "IDF1": 200 * counts.identified / max(counts.labelled + counts.reported, 1),  # equation 16
        "IDsw": counts.switches,
        "MOTA": 100 * (counts.labelled - errors) / max(counts.labelled, 1),  # equation 15
        "FP": counts.false,
        "FN": counts.missed,
    }
    if hota is not None:
        scores["HOTA"] = 100 * float(hota["HOTA"].mean())
    return {name: scores[name] for name in METRICS if name in scores}


def _overlaps(clip: Clip, tracks: BoxTable) -> dict[str, Any]:
    """Each frame's ids and overlaps, in the form that TrackEval's metrics take."""
    assert clip.labels is not None
    if clip.distractors:
        tracks = _without_distractors(clip, tracks)
    frames = np.union1d(clip.labels.frames, tracks.frames)
    data: dict[str, Any] = {"num_timesteps": len(frames)}
    boxes = []
    for side, table in (("gt", clip.labels), ("tracker", tracks)):
        ids = table.boxes.track_ids if len(table) else np.empty(0, int)
        assert ids is not None
        distinct, dense = np.unique(ids, return_inverse=True)
        spans = list(pairwise([*np.searchsorted(table.frames, frames).tolist(), len(table)]))
        data[f"num_{side}_dets"], data[f"num_{side}_ids"] = len(table), len(distinct)
        data[f"{side}_ids"] = [dense[start:stop] for start, stop in spans]
        boxes.append([table.boxes.xyxy[start:stop] for start, stop in spans])
    data["similarity_scores"] = list(map(iou, *boxes))
    return data


def _without_distractors(clip: Clip, tracks: BoxTable) -> BoxTable:
    """Drop the boxes whose best match is a distractor, as MOTChallenge does."""
    from scipy.optimize import linear_sum_assignment

    assert clip.labels is not None and clip.distractors is not None
    tables = (clip.distractors, clip.labels, tracks)
    bounds = [table.bounds(clip.length) for table in tables]
    keep = np.ones(len(tracks), bool)
    for frame in np.unique(clip.distractors.frames):
        ignored, true, found = (
            table.boxes.xyxy[rows[frame - 1] : rows[frame]]
            for table, rows in zip(tables, bounds, strict=True)
        )
        overlap = iou(np.vstack([ignored, true]), found)
        overlap[overlap < MATCH_IOU] = 0
        rows, columns = linear_sum_assignment(-overlap)
        distracted = (rows < len(ignored)) & (overlap[rows, columns] > 0)
        keep[bounds[2][frame - 1] + columns[distracted]] = False
    return tracks[keep]


def _count_with_trackeval(data: dict[str, Any]) -> Counts:
    from trackeval.metrics import CLEAR, Identity

    quiet = {"PRINT_CONFIG": False, "THRESHOLD": MATCH_IOU}
    clear = CLEAR(quiet).eval_sequence(data)
    identified = Identity(quiet).eval_sequence(data)["IDTP"]
    found = (identified, clear["IDSW"], clear["CLR_FP"], clear["CLR_FN"])
    return Counts(data["num_gt_dets"], data["num_tracker_dets"], *map(int, found))


def _count_with_motmetrics(data: dict[str, Any]) -> Counts:
    import motmetrics

    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    frames = zip(data["gt_ids"], data["tracker_ids"], data["similarity_scores"], strict=True)
    for true_ids, found_ids, overlap in frames:
        # Our own distances: motmetrics' `iou_matrix` does not run on NumPy 2.
        accumulator.update(true_ids, found_ids, np.where(overlap < MATCH_IOU, np.nan, 1 - overlap))
    names = ["idtp", "num_switches", "num_false_positives", "num_misses"]
    found = motmetrics.metrics.create().compute(accumulator, metrics=names, return_dataframe=False)
    return Counts(data["num_gt_dets"], data["num_tracker_dets"], *(int(found[n]) for n in names))
