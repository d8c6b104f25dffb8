"""How many boxes the best one-to-one pairing of ids explains: the IDTP of equation 16.

That depends only on how often each pair of ids is close. Both scorers fill square matrices over
all ids, so they are given a few unconnected groups of ids at a time.
"""

import numpy as np

from hockeymot.evaluation.matching import Scorer
from hockeymot.evaluation.overlaps import TRACKEVAL_CONFIG, Overlaps, ranks

_IDS_AT_ONCE = 1000


def count_identified(overlaps: Overlaps, scorer: Scorer) -> int:
    labels, tracks, pairs = overlaps.labels, overlaps.tracks, overlaps.close_pairs()
    if not len(pairs.left):
        return 0
    id_count = labels.id_count + tracks.id_count
    keys = labels.ids[pairs.left] * id_count + labels.id_count + tracks.ids[pairs.right]
    keys, counts = np.unique(keys, return_counts=True)
    links = np.array([*np.divmod(keys, id_count), counts])  # player, track, frames together
    groups = _groups(links, id_count)
    if np.bincount(groups).max() > _IDS_AT_ONCE:
        links = links[:, _best_pairing(links, labels.id_count, id_count)]
        groups = _groups(links, id_count)
    batches = (np.cumsum(np.bincount(groups)) // _IDS_AT_ONCE)[groups[links[0]]]
    count = _trackeval if scorer == "trackeval" else _motmetrics
    return sum(count(*links[:, batches == batch]) for batch in np.unique(batches))


def _groups(links: np.ndarray, id_count: int) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((links[2], (links[0], links[1])), shape=(id_count, id_count))
    return connected_components(graph, directed=False)[1]


def _best_pairing(links: np.ndarray, player_count: int, id_count: int) -> np.ndarray:
    """Which links one best pairing uses. Without the rest, the best total is still the same."""
    from scipy.sparse import coo_array, eye_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    shape = player_count, id_count
    # The solver pairs every player, so each may also take himself, which gains nothing.
    gains = coo_array((links[2] + 1, (links[0], links[1])), shape=shape) + eye_array(*shape)
    return min_weight_full_bipartite_matching(gains, maximize=True)[1][links[0]] == links[1]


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
