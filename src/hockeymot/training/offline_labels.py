"""The right answers for the offline tracker's linker and finisher."""

import numpy as np

from hockeymot.compiled import compiled, overlap
from hockeymot.graph.hypotheses import LINK, MOST_ROWS_A_NODE, OUTPUTS, choose
from hockeymot.trackers.offline.finishing import Candidates
from hockeymot.trackers.offline.fits import trust
from hockeymot.trackers.offline.linking import Round
from hockeymot.trackers.offline.passes import EARLIER, LATER, Window
from hockeymot.training.episodes import Episode
from hockeymot.training.examples import Examples, box_offsets

_CLUTTER_WEIGHT = 0.2
_IDENTITY_S = 0.4  # a tip is whoever this much of its piece mostly shows


def _players(episode: Episode) -> np.ndarray:
    """The id that each detection shows; 0 for nobody."""
    assert episode.labels.boxes.track_ids is not None
    return np.append(episode.labels.boxes.track_ids, 0)[episode.shows]


def label_round(episode: Episode, window: Window, made: Round) -> Examples:
    """The right links are those that join the most of each player's boxes."""
    features, ends, members = made.graph
    shares = _tip_identities(window, made.neighbours, made.tips, made.ending, _players(episode))
    gap_s = np.diff(window.times_s[window.frames[made.tips[ends]]])[:, 0]
    worth = np.zeros((len(ends), OUTPUTS), np.float32)
    alike = (shares[ends[:, 0], 1:] * shares[ends[:, 1], 1:]).sum(axis=1)
    worth[len(members) :, LINK] = (alike / (1 + np.abs(gap_s) / 4 + 0.1 * (gap_s <= 0)) - 0.05)[
        len(members) :
    ]
    right = members == choose(worth, ends, members)[0][:, None]
    node_weight = np.where(shares[:, 1:].sum(axis=1) > shares[:, 0], 1, _CLUTTER_WEIGHT).astype(
        np.float32
    )
    unused = np.zeros(len(ends), np.float32)
    return Examples(
        features,
        ends,
        members,
        right,
        node_weight,
        np.zeros((len(ends), 4), np.float32),
        unused > 0,
        unused,
    )


@compiled
def _tip_identities(
    window: Window, neighbours: np.ndarray, tips: np.ndarray, ending: int, players: np.ndarray
) -> np.ndarray:
    """(tips, players) how much of each tip is each player. A short piece's shares sum to less."""
    shares = np.zeros((len(tips), players.max() + 1), np.float32)
    for node, tip in enumerate(tips):
        row, apart_s = tip, 0.0
        while row >= 0 and apart_s < 3 * _IDENTITY_S:
            apart_s = abs(window.times_s[window.frames[row]] - window.times_s[window.frames[tip]])
            shares[node, players[row]] += trust(window.facts[row]) * np.exp(-apart_s / _IDENTITY_S)
            row = neighbours[EARLIER if node < ending else LATER, row]
        shares[node] *= min(0.6 + apart_s, 1.0) / shares[node].sum()
    return shares


def label_candidates(episode: Episode, found: Candidates) -> Examples:
    """A box is the player's whom its track shows around then, unless another's claim is better."""
    labels, count = episode.labels, len(found.frames)
    assert labels.boxes.track_ids is not None
    label = _owners(
        found.frames,
        found.source,
        found.track,
        found.xyxy,
        _players(episode),
        episode.times_s,
        (labels.bounds(len(episode.times_s)), labels.boxes.track_ids, labels.boxes.xyxy),
    )
    offsets, rows = box_offsets(found.xyxy, labels.boxes.xyxy[label]), np.arange(count)
    return Examples(
        found.features,
        np.column_stack([rows, rows]),
        np.repeat(rows[:, None], MOST_ROWS_A_NODE, axis=1),
        np.ones((count, MOST_ROWS_A_NODE), bool),
        np.zeros(count, np.float32),
        offsets,
        (label >= 0) & (np.abs(offsets[:, :2]).max(axis=1) < 1),
        np.ones(count, np.float32),
    )


@compiled
def _owners(
    frames: np.ndarray,
    source: np.ndarray,
    track: np.ndarray,
    xyxy: np.ndarray,
    players: np.ndarray,
    times_s: np.ndarray,
    truth: tuple[np.ndarray, ...],
) -> np.ndarray:
    """Each candidate's row of the labels, or -1."""
    bounds, ids, boxes = truth
    votes = np.zeros((len(frames), ids.max() + 1), np.float32)
    running = np.zeros(votes.shape[1], np.float32)
    for step in (1, -1):
        for row in np.arange(len(frames))[::step]:
            last = row - step
            if 0 <= last < len(frames) and track[last] == track[row]:
                running *= np.exp(-abs(times_s[frames[row]] - times_s[frames[last]]) / _IDENTITY_S)
            else:
                running[:] = 0
            if source[row] >= 0:
                running[players[source[row]]] += 1
            votes[row] += running

    label, best_claim, claimant = (
        np.full(len(frames), -1),
        np.zeros(len(ids)),
        np.full(len(ids), -1),
    )
    for row, frame in enumerate(frames):
        best = 0.0
        for candidate in range(bounds[frame], bounds[frame + 1]):
            claim = (
                votes[row, ids[candidate]] * (0.1 + overlap(xyxy[row], boxes[candidate])[0]) ** 2
            )
            if claim > best and votes[row, ids[candidate]] > 0.15 * votes[row].sum():
                best, label[row] = claim, candidate
        if best > best_claim[label[row]]:
            best_claim[label[row]], claimant[label[row]] = best, row
    return np.where(claimant[label] == np.arange(len(frames)), label, -1)
