"""The right answers to the hypotheses that the online tracker met in an episode.

They depend on what it did: each player is *owned* by the track that has been following him, and
that track should take his next detection, or stand in for it.
"""

from collections.abc import Sequence

import numpy as np

from hockeymot.compiled import compiled, inner, overlap
from hockeymot.evaluation.metrics import MATCH_IOU
from hockeymot.graph.hypotheses import REPORT
from hockeymot.trackers.online.tracker import Decision
from hockeymot.training.episodes import Episode
from hockeymot.training.examples import Examples, box_offsets, join_graphs

_CLUTTER_WEIGHT = 0.15  # following a false box only helps to recognise it
_NEAR_IOU = 0.35
_HANDOVER_S = 0.6  # an unreported track takes over a player whom his owner has missed this long
_CLAIM_MEMORY_S, _FORGIVEN_EVERY_S = 0.25, 0.6
# A track's recent boxes of its own player and of others, and when it last had any, and strayed.
_CLAIM = np.dtype([("own", "f8"), ("other", "f8"), ("time_s", "f8"), ("forgiven_until_s", "f8")])


def label_decisions(episode: Episode, decisions: Sequence[Decision]) -> tuple[Examples, np.ndarray]:
    """The examples, and what the network answered."""
    graphs = [decision.graph for decision in decisions]
    ends, members = join_graphs([g.ends for g in graphs], [g.members for g in graphs])
    outputs = np.concatenate([decision.outputs for decision in decisions])
    rows, nodes, tracks = np.array(
        [(len(d.outputs), len(d.chosen), len(d.expected)) for d in decisions]
    ).T
    chosen = np.concatenate([d.chosen for d in decisions]) + np.repeat(
        np.cumsum(rows) - rows, nodes
    )

    frame = np.repeat(np.arange(len(nodes)), nodes)
    is_track = np.arange(len(frame)) - (np.cumsum(nodes) - nodes)[frame] < tracks[frame]
    # A track is known by the detection that started it.
    serial, boxes = np.empty(len(frame), np.int64), np.empty((len(frame), 4))
    serial[is_track] = np.concatenate([d.tracks["first_detection"] for d in decisions])
    serial[~is_track] = np.arange(len(episode.found))
    boxes[is_track] = np.concatenate([d.expected for d in decisions])
    boxes[~is_track] = episode.found.boxes.xyxy

    labels = episode.labels
    assert labels.boxes.track_ids is not None
    right, node_weight, label_of_row, row_weight = _judge(
        (ends, members, chosen, outputs[:, REPORT] > 0),
        (np.r_[0, np.cumsum(nodes)], is_track, serial, boxes),
        (labels.bounds(len(nodes)), labels.boxes.track_ids, labels.boxes.xyxy, episode.shows),
        episode.times_s,
    )
    offsets = box_offsets(boxes[ends[:, 1]], labels.boxes.xyxy[label_of_row])
    features = np.concatenate([g.features for g in graphs])
    owned = (label_of_row >= 0) & (np.abs(offsets[:, :2]).max(axis=1) < 1)
    return Examples(
        features, ends, members, right, node_weight, offsets, owned, row_weight
    ), outputs


@inner
def _keeps_player(
    claim: np.record, player: int, found: int, fit: float, now_s: float, unheld_s: float
) -> bool:
    """Whether an owner that took a box of `found`, with this IoU to its player, should go back.

    Only a track that was mostly on its player of late should, and only after its first clear
    slip. Teaching the way back any further makes two tracks swap in every frame.
    """
    if not found:
        return unheld_s < _HANDOVER_S or fit > _NEAR_IOU
    kept = np.exp((claim.time_s - now_s) / _CLAIM_MEMORY_S)
    claim.own = kept * claim.own + (found == player)
    claim.other = kept * claim.other + (found != player)
    claim.time_s = now_s
    if found == player:
        return True
    if fit < MATCH_IOU:
        slipped_before = now_s < claim.forgiven_until_s
        claim.forgiven_until_s = now_s + _FORGIVEN_EVERY_S
        if slipped_before:
            return False
    return claim.own > claim.other


@compiled
def _judge(
    graph: tuple[np.ndarray, ...],
    nodes: tuple[np.ndarray, ...],
    truth: tuple[np.ndarray, ...],
    times_s: np.ndarray,
) -> tuple[np.ndarray, ...]:
    ends, members, chosen, reported = graph
    bounds, is_track, serial, boxes = nodes
    label_bounds, label_ids, label_boxes, shows = truth
    right, node_weight = np.zeros(members.shape, np.bool_), np.ones(len(members), np.float32)
    label_of_row, row_weight = np.full(len(ends), -1), np.zeros(len(ends), np.float32)
    # Player 0 is nobody.
    player_of = np.zeros(len(shows), np.int64)
    claims = np.zeros(len(shows), _CLAIM)
    last_node = np.full(len(shows), -1)
    owner, held_s = np.full(label_ids.max() + 1, -1), np.zeros(label_ids.max() + 1)
    label_now, wanted = np.full(len(owner), -1), np.full(len(members), -1)

    for frame, now_s in enumerate(times_s):
        here = range(bounds[frame], bounds[frame + 1])
        label_now[:] = -1
        for label in range(label_bounds[frame], label_bounds[frame + 1]):
            label_now[label_ids[label]] = label

        for node in here:
            if is_track[node]:
                last_node[serial[node]] = node
                continue
            label, best = shows[serial[node]], 0.0
            wanted[node] = members[node, 0]
            for row in members[node]:
                track = ends[row, 0]
                if track == node:
                    continue
                player = player_of[serial[track]]
                if label >= 0:
                    claim = (player == label_ids[label]) * (1.0 + (owner[player] == serial[track]))
                else:
                    idle = wanted[track] < 0 and player == 0
                    claim = idle * (overlap(boxes[node], boxes[track])[0] - 0.2)
                if claim > best:
                    best, wanted[node] = claim, row
            wanted[ends[wanted[node], 0]] = wanted[node]
        for node in here:
            if wanted[node] < 0:
                wanted[node] = members[node, 0]
            for k in range(members.shape[1]):
                right[node, k] = members[node, k] == wanted[node]
            if (player_of[serial[node]] == 0) if is_track[node] else (shows[serial[node]] < 0):
                node_weight[node] = _CLUTTER_WEIGHT

        detected = np.zeros(len(owner), np.bool_)  # and reported
        for node in here:
            row, track = chosen[node], serial[ends[chosen[node], 0]]
            if is_track[node]:
                continue
            row_weight[row], label, player = 1.0, shows[serial[node]], player_of[track]
            own_label = label_now[player] if owner[player] == track else -1
            found = label_ids[label] if label >= 0 else 0
            if own_label >= 0:
                fit = overlap(boxes[node], label_boxes[own_label])[0]
                if _keeps_player(claims[track], player, found, fit, now_s, now_s - held_s[player]):
                    label_of_row[row] = own_label if found == player or fit > _NEAR_IOU else label
                    if found or fit > _NEAR_IOU:
                        held_s[player] = now_s
                    detected[player] |= reported[row] and label_of_row[row] == own_label
                    continue
                owner[player] = -1
            player_of[track] = found
            claims[track].own, claims[track].other, claims[track].time_s = 1.0, 0.0, now_s
            if found:
                rival = last_node[owner[found]] if owner[found] >= 0 else -1
                vacant = rival < bounds[frame] or now_s - held_s[found] > _HANDOVER_S
                if not vacant and chosen[rival] != members[rival, 0]:
                    vacant = (
                        overlap(boxes[ends[chosen[rival], 1]], label_boxes[label])[0] < _NEAR_IOU
                    )
                if vacant or wanted[node] == members[node, 0]:
                    label_of_row[row] = label
                if vacant or (reported[row] and chosen[rival] == members[rival, 0]):
                    owner[found], held_s[found] = track, now_s
                detected[found] |= reported[row]
        for node in here:
            if is_track[node] and chosen[node] == members[node, 0]:
                player = player_of[serial[node]]
                row_weight[chosen[node]] = 1.0 if player else _CLUTTER_WEIGHT
                if owner[player] == serial[node] and not detected[player]:
                    label_of_row[chosen[node]] = label_now[player]
    return right, node_weight, label_of_row, row_weight
