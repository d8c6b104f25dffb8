"""The graph that `online` and `offline` score: hypotheses, joined where they are rivals.

The nodes are things that end (tracks) and then things that begin (detections, or later pieces).
Row n says that node n stays alone. Each further row says that two nodes are one player.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from hockeymot.compiled import compiled, inner
from hockeymot.graph.assignment import optimal_matches
from hockeymot.settings import Width

MOST_ROWS_A_NODE = 7
# Columns of the network's output for each row: how likely it is, whether its box is worth
# reporting, and how to move that box (centre and size, in units of BOX_UNIT of its size).
LINK, REPORT, BOX, OUTPUTS = 0, 1, 2, 6
BOX_UNIT = 0.05
_STEADY = 0.012  # a smaller correction is not made, so that exact boxes stay exact


@dataclass(frozen=True)
class NetworkShape:
    width: Width
    steps: Annotated[int, Meta(ge=0, le=32)]  # rounds of message passing


class Hypotheses(NamedTuple):
    features: np.ndarray  # (rows, F)
    ends: np.ndarray  # (rows, 2) its two nodes; the same one twice for a node alone
    members: np.ndarray  # (nodes, MOST_ROWS_A_NODE) its rows, padded with its own


@inner
def nearest_pairs(
    pairs: np.ndarray, distances: np.ndarray, nodes: int
) -> tuple[np.ndarray, np.ndarray]:
    """`ends` and `members` from (P, 2) candidate pairs of nodes; a node keeps its nearest."""
    ends = np.empty((nodes + len(pairs), 2), np.int64)
    members = np.empty((nodes, MOST_ROWS_A_NODE), np.int64)
    degree = np.ones(nodes, np.int64)
    for node in range(nodes):
        ends[node] = node
        members[node] = node
    row = nodes
    for pair in np.argsort(distances):
        first, second = pairs[pair, 0], pairs[pair, 1]
        if degree[first] < MOST_ROWS_A_NODE and degree[second] < MOST_ROWS_A_NODE:
            ends[row, 0], ends[row, 1] = first, second
            for node in (first, second):
                members[node, degree[node]] = row
                degree[node] += 1
            row += 1
    return ends[:row], members


@compiled
def choose(
    outputs: np.ndarray, ends: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest set of rows that uses each node once: each node's row, and its probability.

    A node's rows share a softmax. The product over nodes is maximised exactly, in each group of
    nodes that compete.
    """
    nodes = len(members)
    chosen = np.arange(nodes)
    gains = np.zeros(len(ends))
    for row in range(nodes, len(ends)):
        gains[row] = (
            2 * outputs[row, LINK] - outputs[ends[row, 0], LINK] - outputs[ends[row, 1], LINK]
        )

    place, group = np.full(nodes, -1), np.empty(nodes, np.int64)
    for seed in range(nodes):
        if place[seed] >= 0:
            continue
        # Nodes that end come first, so a group with any link is entered through one of them.
        group[0], place[seed], size, visited, firsts, seconds = seed, 0, 1, 0, 1, 0
        while visited < size:
            node = group[visited]
            visited += 1
            for row in members[node]:
                other = ends[row, 0] + ends[row, 1] - node
                if gains[row] > 0 and place[other] < 0:
                    if other < node:
                        place[other], firsts = firsts, firsts + 1
                    else:
                        place[other], seconds = seconds, seconds + 1
                    group[size] = other
                    size += 1
        if size > 1:
            _match_group(group[:size], place, firsts, seconds, gains, ends, members, chosen)

    probability = np.empty(nodes)
    for node in range(nodes):
        odds = np.exp(outputs[node, LINK] - outputs[chosen[node], LINK])
        for row in members[node]:
            if row != node:
                odds += np.exp(outputs[row, LINK] - outputs[chosen[node], LINK])
        probability[node] = 1 / odds
    return chosen, probability


@inner
def _match_group(
    group: np.ndarray,
    place: np.ndarray,
    firsts: int,
    seconds: int,
    gains: np.ndarray,
    ends: np.ndarray,
    members: np.ndarray,
    chosen: np.ndarray,
) -> None:
    gain = np.zeros((firsts, seconds))
    for node in group:
        for row in members[node]:
            if gains[row] > 0:
                gain[place[ends[row, 0]], place[ends[row, 1]]] = gains[row]
    matches = optimal_matches(gain)
    for node in group:
        for row in members[node]:
            if gains[row] > 0 and matches[place[ends[row, 0]]] == place[ends[row, 1]]:
                chosen[node] = row


@inner
def correct_box(box: np.ndarray, output: np.ndarray) -> None:
    """Move a corner box, in place, as a row's output says."""
    largest = 0.0
    for k in range(BOX, OUTPUTS):
        largest = max(largest, abs(BOX_UNIT * output[k]))
    if largest < _STEADY:
        return
    for axis in range(2):
        size = box[axis + 2] - box[axis]
        shift = size * min(max(BOX_UNIT * output[BOX + axis], -1.0), 1.0)
        growth = size * min(max(BOX_UNIT * output[BOX + 2 + axis], -0.8), 2.0) / 2
        box[axis] += shift - growth
        box[axis + 2] += shift + growth


@inner
def soften(value: float) -> float:
    """A signed square root: fine steps near 0, and no large inputs."""
    return np.copysign(np.sqrt(min(abs(value), 9.0)), value)


@inner
def put(features: np.ndarray, row: int, start: int, values: tuple[float, ...]) -> None:
    """Write features, within the range that the network was trained on."""
    for k in range(len(values)):
        features[row, start + k] = min(max(values[k], -6.0), 6.0)


@inner
def copy(features: np.ndarray, source: int, target: int, start: int, stop: int) -> None:
    for k in range(start, stop):
        features[target, k] = features[source, k]
