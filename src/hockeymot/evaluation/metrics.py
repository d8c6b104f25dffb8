"""IDF1, ID switches, MOTA and HOTA, from motmetrics and TrackEval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hockeymot.boxes import iou
from hockeymot.clip import BoxTable, Clip
from hockeymot.evaluation.hota import HotaParts, hota_parts, pooled_hota
from hockeymot.evaluation.identity import count_identified
from hockeymot.evaluation.matching import Scorer, match
from hockeymot.evaluation.overlaps import MATCH_IOU, Overlaps

Scores = dict[str, float]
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


@dataclass(frozen=True, eq=False)
class ScoredClip:
    """`partners` has for each labelled box the row of `tracks` that the scorer gave it, or -1."""

    clip: Clip
    tracks: BoxTable
    partners: np.ndarray
    counts: Counts
    hota: HotaParts

    @property
    def labels(self) -> BoxTable:
        assert self.clip.labels is not None
        return self.clip.labels


def evaluate(results: Mapping[Clip, BoxTable], scorer: Scorer, hota: bool = True) -> Evaluation:
    """Score each clip's tracks. HOTA, always TrackEval's, is the slowest and can be left out."""
    return summed([score_clip(*result, scorer, hota) for result in results.items()], scorer)


def score_clip(clip: Clip, tracks: BoxTable, scorer: Scorer, hota: bool = True) -> ScoredClip:
    assert clip.labels is not None
    if clip.distractors:
        tracks = _without_distractors(clip, tracks)
    overlaps = Overlaps.of(clip.labels, tracks)
    partners, switches = match(overlaps, scorer)
    labelled, reported, matched = len(clip.labels), len(tracks), int((partners >= 0).sum())
    identified = count_identified(overlaps, scorer)
    counts = Counts(
        labelled, reported, identified, switches, reported - matched, labelled - matched
    )
    return ScoredClip(clip, tracks, partners, counts, hota_parts(overlaps) if hota else [])


def summed(clips: Sequence[ScoredClip], scorer: Scorer) -> Evaluation:
    counts = {one.clip.name: one.counts for one in clips}
    sequences = {one.clip.name: _scores(one.counts, one.hota) for one in clips}
    pooled = Counts(*map(sum, zip(*counts.values(), strict=True)))
    overall = _scores(pooled, [part for one in clips for part in one.hota])
    mean = {name: float(np.mean([row[name] for row in sequences.values()])) for name in overall}
    return Evaluation(scorer, sequences, overall, mean, counts)


def _scores(counts: Counts, hota: HotaParts) -> Scores:
    errors = counts.missed + counts.false + counts.switches
    scores = {
        "IDF1": 200 * counts.identified / max(counts.labelled + counts.reported, 1),  # equation 16
        "IDsw": counts.switches,
        "MOTA": 100 * (counts.labelled - errors) / max(counts.labelled, 1),  # equation 15
        "FP": counts.false,
        "FN": counts.missed,
    }
    if hota:
        scores["HOTA"] = pooled_hota(hota)
    return {name: scores[name] for name in METRICS if name in scores}


def _without_distractors(clip: Clip, tracks: BoxTable) -> BoxTable:
    """Drop the boxes whose best match is a distractor, as MOTChallenge does."""
    from scipy.optimize import linear_sum_assignment

    assert clip.labels is not None and clip.distractors is not None
    tables = [clip.distractors, clip.labels, *filter(None, [clip.uncounted]), tracks]
    bounds = [table.bounds(clip.length) for table in tables]
    keep = np.ones(len(tracks), bool)
    for frame in np.unique(clip.distractors.frames):
        ignored, *others, found = (
            table.boxes.xyxy[rows[frame - 1] : rows[frame]]
            for table, rows in zip(tables, bounds, strict=True)
        )
        overlap = iou(np.vstack([ignored, *others]), found)
        overlap[overlap < MATCH_IOU] = 0
        rows, columns = linear_sum_assignment(-overlap)
        distracted = (rows < len(ignored)) & (overlap[rows, columns] > 0)
        keep[bounds[-1][frame - 1] + columns[distracted]] = False
    return tracks[keep]
