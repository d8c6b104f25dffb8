"""Every frame pair's graph held on a device, and batches of few shapes gathered there.

The host only plans an epoch. Each step then reads its row of the plan, and never waits for the
device or copies to it. A *link* is an edge from the earlier frame to the later; its reverse has
the same features, and is not stored.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from hockeymot.training.pairs import FramePairs

_PAIRS_AT_ONCE = 512  # built on the host before they are sent
_SPARE_LINKS_A_NODE = 2  # sums over many more could overflow, and 0 x infinity is NaN


def bytes_needed(pairs: FramePairs) -> int:
    nodes, links = pairs.sizes().sum(axis=0).tolist()
    return nodes * 4 * pairs.features.node_size + links * (4 * pairs.features.edge_size + 2 * 8 + 1)


class ResidentPairs:
    def __init__(self, pairs: FramePairs, device: str) -> None:
        self._sizes = pairs.sizes()
        self._starts = np.vstack([(0, 0), self._sizes.cumsum(axis=0)])
        # One blank row more of each, which padding reads.
        nodes, links = (self._starts[-1] + 1).tolist()
        self._nodes = torch.zeros(nodes, pairs.features.node_size, device=device)
        self._edges = torch.zeros(links, pairs.features.edge_size, device=device)
        self._ends = torch.zeros(2, links, dtype=torch.long, device=device)
        self._linked = torch.zeros(links, dtype=torch.bool, device=device)
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            stop = min(first + _PAIRS_AT_ONCE, len(pairs))
            built = {name: torch.from_numpy(x) for name, x in pairs[np.arange(first, stop)].items()}
            (node, link), (node_stop, link_stop) = self._starts[[first, stop]].tolist()
            self._nodes[node:node_stop] = built["nodes"]
            self._edges[link:link_stop] = built["edges"][: link_stop - link]
            self._ends[:, link:link_stop] = built["edge_index"][:, : link_stop - link] + node
            self._linked[link:link_stop] = built["linked"][: link_stop - link]

    def plan(self, order: np.ndarray, size: int) -> Iterator[dict[str, Tensor]]:
        """For each batch of the pairs in this order, what `gather` takes.

        `plan` is (4, size + 1): where each pair's nodes and links start in the batch, and how much
        further on they are stored. Padding comes last. The `slots` give the batch its shape.
        """
        nothing = len(self._sizes)  # an empty pair, stored at the blank rows
        chosen = np.append(order, np.full(-len(order) % size, nothing)).reshape(-1, size)
        chosen = np.column_stack([chosen, np.full(len(chosen), nothing)])
        sizes = np.vstack([self._sizes, (0, 0)])[chosen]
        starts = sizes.cumsum(axis=1) - sizes
        plans = np.dstack([starts, self._starts[chosen] - starts]).transpose(0, 2, 1)
        shapes = [_padded_shape(*used) for used in starts[:, -1].tolist()]
        device = self._nodes.device
        slots = torch.arange(max(map(max, shapes)), device=device)
        sent = torch.as_tensor(np.ascontiguousarray(plans), device=device)
        for plan, (nodes, links) in zip(sent, shapes, strict=True):
            yield {"plan": plan, "node_slots": slots[:nodes], "link_slots": slots[:links]}

    def gather(self, plan: Tensor, node_slots: Tensor, link_slots: Tensor) -> dict[str, Tensor]:
        """The batch as `FramePairs` gives it, but padded, and with which edges are `real`."""
        node_starts, link_starts, node_shifts, link_shifts = plan
        of_node = torch.searchsorted(node_starts[1:], node_slots, right=True)
        of_link = torch.searchsorted(link_starts[1:], link_slots, right=True)
        nodes = (node_slots + node_shifts[of_node]).clamp(max=len(self._nodes) - 1)
        links = (link_slots + link_shifts[of_link]).clamp(max=len(self._edges) - 1)
        real = link_slots < link_starts[-1:]
        spare_nodes = node_starts[-1:] + link_slots % (len(node_slots) - node_starts[-1:])
        ends = self._ends.index_select(1, links) - node_shifts[of_link]
        ends = torch.where(real, ends, spare_nodes)
        both_ways = torch.cat([links, links])
        return {
            "nodes": self._nodes.index_select(0, nodes),
            "edges": self._edges.index_select(0, both_ways),
            "edge_index": torch.cat([ends, ends.flip(0)], 1),
            "linked": self._linked.index_select(0, both_ways),
            "real": torch.cat([real, real]),
        }


def _padded_shape(nodes: int, links: int) -> tuple[int, int]:
    """Room for these, and spare nodes for the spare links to loop on."""
    link_slots = _bucket(links)
    return _bucket(nodes + 1 + (link_slots - links) // _SPARE_LINKS_A_NODE), link_slots


def _bucket(count: int) -> int:
    """Rounded up to one of four sizes in each doubling: a crowded frame slows only its batch."""
    step = max(1 << count.bit_length() >> 3, 64)
    return count + -count % step
