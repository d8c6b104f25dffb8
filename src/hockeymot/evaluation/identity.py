"""How many boxes the best one-to-one pairing of ids explains: the IDTP of equation 16.

That depends only on how often each pair of ids is close. Both scorers fill square matrices over
all ids, so they are given only the pairs that can matter, a few unconnected groups at a time.
"""

import numpy as np

from hockeymot.evaluation.matching import Scorer
from hockeymot.evaluation.overlaps import TRACKEVAL_CONFIG, Overlaps, ranks

_IDS_AT_ONCE = 400


def count_identified(overlaps: Overlaps, scorer: Scorer) -> int:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    labels, tracks, pairs = overlaps.labels, overlaps.tracks, overlaps.close_pairs()
    if not len(pairs.left):
        return 0
    total = labels.id_count + tracks.id_count
    keys = labels.ids[pairs.left] * total + labels.id_count + tracks.ids[pairs.right]
    keys, counts = np.unique(keys, return_counts=True)
    links = np.array([*np.divmod(keys, total), counts])  # player, track, frames together
    links = links[:, _may_win(links[0], links[1], links[2])]
    links = links[:, _may_win(links[1], links[0], links[2])]

    graph = coo_array((links[2], (links[0], links[1])), shape=(total, total))
    groups = connected_components(graph, directed=False)[1]
    batches = (np.cumsum(np.bincount(groups)) // _IDS_AT_ONCE)[groups[links[0]]]
    count = _trackeval if scorer == "trackeval" else _motmetrics
    return sum(count(*links[:, batches == batch]) for batch in np.unique(batches))


def _may_win(owners: np.ndarray, others: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """An id gains nothing by a link that is weaker than its best to an id without other links."""
    strengths = np.argsort(np.argsort(counts))  # no two are equal
    safe = np.bincount(others)[others] == 1
    best_safe = np.zeros(owners.max() + 1, int)
    np.maximum.at(best_safe, owners[safe], strengths[safe])
    return strengths >= best_safe[owners]


def _motmetrics(players: np.ndarray, tracks: np.ndarray, counts: np.ndarray) -> int:
    """Each time that a pair is close is a frame of its own."""
    import motmetrics

    total = int(counts.sum())
    events = motmetrics.MOTAccumulator.new_event_dataframe_with_data(
        {"FrameId": np.arange(total), "Event": np.zeros(total, int)},
        {
            "Type": ["RAW"] * total,
            "OId": players.repeat(counts),
            "HId": tracks.repeat(counts),
            "D": np.zeros(total),
        },
    )
    scores = motmetrics.metrics.create().compute(events, metrics="idfn", return_dataframe=False)
    return total - int(scores["idfn"])


def _trackeval(players: np.ndarray, tracks: np.ndarray, counts: np.ndarray) -> int:
    """Step n shows together all pairs that are close more than n times."""
    from trackeval.metrics import Identity

    players, tracks = ranks(players), ranks(tracks)
    true, found, close = [], [], []
    levels = np.unique(counts)
    for level, repeats in zip(levels, np.diff(levels, prepend=0).tolist(), strict=True):
        true_ids, rows = np.unique(players[counts >= level], return_inverse=True)
        found_ids, columns = np.unique(tracks[counts >= level], return_inverse=True)
        matrix = np.zeros((len(true_ids), len(found_ids)), bool)
        matrix[rows, columns] = True
        true += [true_ids] * repeats
        found += [found_ids] * repeats
        close += [matrix] * repeats
    steps = {
        "gt_ids": true,
        "tracker_ids": found,
        "similarity_scores": close,
        "num_gt_ids": players.max() + 1,
        "num_tracker_ids": tracks.max() + 1,
        "num_gt_dets": sum(map(len, true)),
        "num_tracker_dets": sum(map(len, found)),
    }
    return int(Identity(TRACKEVAL_CONFIG).eval_sequence(steps)["IDTP"])
