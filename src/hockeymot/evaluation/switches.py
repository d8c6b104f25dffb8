"""Every ID switch that a scorer counts, with its likely cause and the evidence for that."""

from dataclasses import dataclass

import numpy as np

from hockeymot.boxes import areas
from hockeymot.clip import BoxTable
from hockeymot.evaluation.metrics import ScoredClip
from hockeymot.evaluation.overlaps import MATCH_IOU, ranges, ranks, touching, track_ids
from hockeymot.evaluation.pans import measure_pans

# The first that fits is the cause: a player who is hidden or blurred is often missed as well.
CAUSES = (
    "re-entry",
    "occlusion",
    "fast pan",
    "missed detection",
    "dropped detection",
    "second box",
    "none fits",
)
LEAD_S = 0.3  # evidence counts from this long before the old id's last frame
LEAST_COVER = 0.4  # of the smaller of two labelled boxes
FAST_PAN_WIDTHS_PER_S = 0.4
_SECOND_BOX_IOU = 0.3
_EDGE_WIDTHS = 0.02  # a box this near to the picture's edge may be leaving


@dataclass(frozen=True)
class Switches:
    """One entry for each switch, in order of time.

    Attributes:
        before, after: the labelled rows of the old id's last match and the new id's first.
        cause: an index into `CAUSES`.
        last_holder: the player whom the new id was last matched to, or -1.
        away_s: how long the player had no label between the two.
        at_edge: whether his box was at the picture's edge.
        untracked_s: how long he had a label but no track.
        missed_s: how much of that time the tracker was given no box on him.
        second_box: whether a track of no player's lay on him too, at either end.
        cover, covered_by: the most that his box and another player's shared, and that one's id.
        pan_widths_per_s, pan_from_homographies: the fastest motion of the camera, and its source.
    """

    before: np.ndarray
    after: np.ndarray
    cause: np.ndarray
    last_holder: np.ndarray
    away_s: np.ndarray
    at_edge: np.ndarray
    untracked_s: np.ndarray
    missed_s: np.ndarray
    second_box: np.ndarray
    cover: np.ndarray
    covered_by: np.ndarray
    pan_widths_per_s: np.ndarray
    pan_from_homographies: np.ndarray


def assigned_ids(scored: ScoredClip) -> np.ndarray:
    """The tracked id of each labelled box, or -1."""
    return np.append(track_ids(scored.tracks), -1)[scored.partners]


def find_switches(scored: ScoredClip, given: BoxTable | None = None) -> Switches:
    """`given` has the boxes that the tracker worked from. If unknown, its own stand in."""
    clip, labels, assigned = scored.clip, scored.labels, assigned_ids(scored)
    players = track_ids(labels)
    order = np.argsort(players, kind="stable")  # a "place" is an index into this
    matched = np.flatnonzero(assigned[order] >= 0)
    changes = (np.diff(players[order[matched]]) == 0) & (np.diff(assigned[order[matched]]) != 0)
    by_time = np.flatnonzero(changes)[np.argsort(order[matched[1:][changes]])]
    last, first = matched[by_time], matched[by_time + 1]
    before, after = order[last], order[first]
    if not len(after):
        return Switches(*[after] * len(Switches.__annotations__))

    keys = (ranks(players) * (labels.frames[-1] + 1) + labels.frames)[order]
    lead = np.minimum(int(LEAD_S * clip.fps), labels.frames[before])
    earliest = np.searchsorted(keys, keys[last] - lead)
    sizes = first - earliest + 1
    rows, starts = order[ranges(earliest, sizes)], np.cumsum(sizes) - sizes

    covers, coverers = _covers(labels, np.unique(rows))
    switch = np.arange(len(sizes)).repeat(sizes)
    most_covered = rows[np.lexsort((-covers[rows], switch))[starts]]
    pans = measure_pans(clip, labels)
    pan = np.maximum.reduceat(pans.widths_per_s[rows], starts)
    at_edge = np.logical_or.reduceat(_at_edge(labels.boxes.xyxy[rows], clip.image_size), starts)

    step, missed = labels.frame_step(), np.cumsum(_missed(labels, assigned, given)[order])
    away = labels.frames[after] - labels.frames[before] - (first - last) * step
    missed = missed[first] - missed[last]
    covered = covers[most_covered] >= LEAST_COVER
    # Some datasets drop the label of a hidden player, who has not left the picture.
    fits = [(away > 0) & (at_edge | ~covered), covered, pan >= FAST_PAN_WIDTHS_PER_S, missed > 0]
    doubled = _doubled(scored, before) | _doubled(scored, after)
    fits += [first - last > 1, doubled]
    return Switches(
        before,
        after,
        np.select(fits, range(len(fits)), len(fits)),
        _last_holders(players, assigned)[after],
        away / clip.fps,
        at_edge,
        (first - last - 1) * step / clip.fps,
        missed * step / clip.fps,
        doubled,
        covers[most_covered],
        coverers[most_covered],
        pan,
        pans.from_homographies[after],
    )


def _covers(labels: BoxTable, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every labelled box among `rows`, the most that it shares with another, and with whom."""
    pairs, sizes = touching(labels[rows], labels), areas(labels.boxes.xyxy)
    pairs = pairs.where(rows[pairs.left] != pairs.right)
    own, other = rows[pairs.left], pairs.right
    shares = pairs.shared_px2 / np.minimum(sizes[own], sizes[other])
    covers, coverers = np.zeros(len(labels)), np.full(len(labels), -1)
    np.maximum.at(covers, own, shares)
    most = shares == covers[own]
    coverers[own[most]] = track_ids(labels)[other[most]]
    return covers, coverers


def _at_edge(xyxy: np.ndarray, image_size: tuple[int, int]) -> np.ndarray:
    margins = np.minimum(xyxy[:, :2], image_size - xyxy[:, 2:])
    return margins.min(axis=1) < _EDGE_WIDTHS * image_size[0]


def _missed(labels: BoxTable, assigned: np.ndarray, given: BoxTable | None) -> np.ndarray:
    missed = assigned < 0
    if given is not None:
        rows = np.flatnonzero(missed)
        pairs = touching(labels[rows], given)
        missed[rows[pairs.left[pairs.ious >= MATCH_IOU]]] = False
    return missed


def _doubled(scored: ScoredClip, rows: np.ndarray) -> np.ndarray:
    """For each of these labelled rows, whether an unmatched tracked box lies on it."""
    distinct, spare = np.unique(rows), np.ones(len(scored.tracks), bool)
    spare[scored.partners[scored.partners >= 0]] = False
    pairs = touching(scored.labels[distinct], scored.tracks[spare])
    return np.isin(rows, distinct[pairs.left[pairs.ious >= _SECOND_BOX_IOU]])


def _last_holders(players: np.ndarray, assigned: np.ndarray) -> np.ndarray:
    order = np.argsort(assigned, kind="stable")
    holders = np.full(len(players), -1)
    holders[order[1:]] = np.where(np.diff(assigned[order]) == 0, players[order[:-1]], -1)
    return holders
