"""From the two passes to whole tracks: keep the links that both are sure of, and decide the rest.

The rest are decided in rounds, surest first, so that each doubtful link is judged with as much
track as possible on both of its sides.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hockeymot.graph.hypotheses import LINK, Hypotheses, choose
from hockeymot.runtime import Network
from hockeymot.trackers.offline.link_features import link_hypotheses
from hockeymot.trackers.offline.passes import EARLIER, LATER, Window

_PASSES_SURE = 0.6
_SHORT_GAP_S = 0.11
_ROUNDS = (0.97, 0.93, 0.85, 0.75, 0.62, 0.0)  # the least probability that each accepts
_SURELY_ALONE = 0.98
_LAST_ROUND_BIAS = (
    0.5  # a link left out is always an error; a wrong one often joins two false boxes
)


class Chains(NamedTuple):
    neighbours: np.ndarray  # (2, N) the box before and after each one in its track, or -1
    confidence: np.ndarray  # (N,) of the link to the box before
    rival: np.ndarray  # (N,) the box that it might have followed instead, or -1


class Round(NamedTuple):
    """What one round was asked and answered, for training."""

    graph: Hypotheses
    outputs: np.ndarray
    neighbours: np.ndarray  # changed in place by the round
    tips: np.ndarray
    ending: int


def link(
    window: Window,
    network: Network,
    longest_gap_s: float,
    passes_sure: float = _PASSES_SURE,
    witness: Callable[[Round], None] | None = None,
) -> Chains:
    neighbours, confidence, rival = chains = _agreed_links(window, passes_sure)
    # A piece's end is open where it has no LATER neighbour, and its start where it has no EARLIER.
    is_open = neighbours < 0
    for least in _ROUNDS:
        ends, starts = np.flatnonzero(is_open[LATER]), np.flatnonzero(is_open[EARLIER])
        if not len(ends) or not len(starts):
            break
        tips = np.concatenate([ends, starts])
        graph = Hypotheses(*link_hypotheses(window, neighbours, tips, len(ends), longest_gap_s))
        outputs = network(graph._asdict())[0]
        if witness:
            witness(Round(graph, outputs, neighbours, tips, len(ends)))
        if not least:
            outputs[len(tips) :, LINK] += _LAST_ROUND_BIAS
        chosen, probability = choose(outputs, graph.ends, graph.members)
        partner = graph.ends[chosen].sum(axis=1) - np.arange(len(tips))
        sureness = np.sqrt(probability * probability[partner])
        alone = partner == np.arange(len(tips))
        joined = np.flatnonzero((~alone & (sureness >= least))[: len(ends)])
        rivals = np.append(tips, -1)[_rival_ends(graph, outputs, chosen, partner[joined])]
        before, after = tips[joined], tips[partner[joined]]
        confidence[after], rival[after] = sureness[joined], rivals
        apart = window.frames[before] < window.frames[after]
        neighbours[LATER, before[apart]], neighbours[EARLIER, after[apart]] = (
            after[apart],
            before[apart],
        )
        for pair in zip(before[~apart], after[~apart], strict=True):
            _splice(window, chains, *pair)

        # A player's tip with no room for more rivals may not have met its partner yet.
        crowded = (graph.members[:, -1] != graph.members[:, 0]) & (
            window.report[:, tips].sum(0) > 0
        )
        settled = np.where(alone, (sureness >= _SURELY_ALONE) & ~crowded, sureness >= least)
        is_open[LATER, ends], is_open[EARLIER, starts] = np.split(~settled, [len(ends)])
    return chains


def _splice(window: Window, chains: Chains, end: int, start: int) -> None:
    """Join two pieces that overlap in time, leaving out the less convincing one's part of it."""
    neighbours, frames = chains.neighbours, window.frames
    if neighbours[LATER, end] >= 0 or neighbours[EARLIER, start] >= 0:
        return
    verdict = chains.confidence[start], chains.rival[start]
    chains.confidence[start] = 1.0
    keep_end = window.report[:, end].sum() > window.report[:, start].sum()
    while min(end, start) >= 0 and frames[start] <= frames[end]:
        end, start = (
            (end, neighbours[LATER, start]) if keep_end else (neighbours[EARLIER, end], start)
        )
    if min(end, start) < 0:
        return
    for way, row, other in ((LATER, end, start), (EARLIER, start, end)):
        if (left_out := neighbours[way, row]) >= 0:
            neighbours[1 - way, left_out] = -1
        neighbours[way, row] = other
    chains.confidence[start], chains.rival[start] = verdict


def _rival_ends(
    graph: Hypotheses, outputs: np.ndarray, chosen: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """For each of these start nodes, the likeliest end that it was not given, or -1."""
    rows = graph.members[starts]
    other = (rows != chosen[starts, None]) & (rows != starts[:, None])
    best = np.where(other, outputs[rows, LINK], -np.inf).argmax(axis=1)
    return np.where(other.any(axis=1), graph.ends[rows[np.arange(len(rows)), best], 0], -1)


def _agreed_links(window: Window, passes_sure: float) -> Chains:
    after = np.flatnonzero(window.linked[EARLIER] >= 0)
    before = window.linked[EARLIER, after]
    sureness = np.minimum(window.sureness[EARLIER, after], window.sureness[LATER, before])
    first, second = window.frames[before], window.frames[after]
    close = (second - first == 1) | (window.times_s[second] - window.times_s[first] < _SHORT_GAP_S)
    kept = (window.linked[LATER, before] == after) & (sureness > passes_sure) & close
    neighbours, confidence = np.full(window.linked.shape, -1), np.ones(len(window.frames))
    neighbours[EARLIER, after[kept]], neighbours[LATER, before[kept]] = before[kept], after[kept]
    confidence[after[kept]] = sureness[kept]
    return Chains(neighbours, confidence, np.full(len(confidence), -1))
