"""Labelled hypotheses: thinning out the easy ones, batching them, and their loss."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hockeymot.graph.losses import box_losses, link_losses
from hockeymot.training.loop import Batch

_OF_NODES = ("members", "right", "node_weight")
_BOX_WEIGHT, _REPORT_WEIGHT = 0.2, 0.4
_HARD_LOSS = 0.15  # a group with this much is always kept
_LEAST_CHANCE = 0.04


class Examples(NamedTuple):
    """A `Hypotheses` with its answers. A node's own row is `members[:, 0]`."""

    features: np.ndarray
    ends: np.ndarray
    members: np.ndarray
    right: np.ndarray  # (nodes, K) which of its rows are
    node_weight: np.ndarray  # (nodes,)
    offsets: np.ndarray  # (rows, 4) from the row's box to its player's label
    owned: np.ndarray  # (rows,) whether it has a player
    row_weight: np.ndarray  # (rows,) of the box and the report; 0 where they were not put to use

    @classmethod
    def join(cls, parts: Sequence[Examples]) -> Examples:
        ends, members = join_graphs([p.ends for p in parts], [p.members for p in parts])
        return cls(*map(np.concatenate, zip(*parts, strict=True)))._replace(
            ends=ends, members=members
        )

    def select(self, rows: np.ndarray, nodes: np.ndarray) -> Examples:
        """These rows and nodes in this order; they must make up whole groups."""
        new_row, new_node = (
            np.empty(len(self.ends), np.int64),
            np.empty(len(self.members), np.int64),
        )
        new_row[rows], new_node[nodes] = np.arange(len(rows)), np.arange(len(nodes))
        part = Examples(*(x[nodes if k in _OF_NODES else rows] for k, x in self._asdict().items()))
        return part._replace(ends=new_node[part.ends], members=new_row[part.members])

    def groups(self) -> tuple[int, np.ndarray]:
        """How many groups of rivals there are, and each node's. No message leaves a group."""
        nodes = len(self.members)
        edges = coo_array((np.ones(len(self.ends), bool), tuple(self.ends.T)), (nodes, nodes))
        return connected_components(edges, directed=False)

    def thinned(self, outputs: np.ndarray, rng: np.random.Generator) -> Examples:
        """Keep each group with a chance that grows with its loss, and weight it up to match."""
        batch = {name: torch.from_numpy(x) for name, x in self._asdict().items()}
        links, boxes, reports = (x.numpy() for x in _losses(torch.from_numpy(outputs), batch))
        count, of_node = self.groups()
        of_row = of_node[self.ends[:, 0]]
        loss = np.bincount(of_node, links, count) + np.bincount(of_row, reports + boxes / 40, count)
        chance = (loss / _HARD_LOSS).clip(_LEAST_CHANCE, 1).astype(np.float32)
        kept = rng.random(count) < chance
        weighted = self._replace(
            node_weight=self.node_weight / chance[of_node],
            row_weight=self.row_weight / chance[of_row],
        )
        return weighted.select(np.flatnonzero(kept[of_row]), np.flatnonzero(kept[of_node]))

    def batches(self, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Every group once, in this many batches."""
        groups, of_node = self.groups()
        of_node = rng.permutation(groups)[of_node] % count
        of_row = of_node[self.ends[:, 0]]
        rows, nodes = (
            np.split(
                np.argsort(of, kind="stable"), np.cumsum(np.bincount(of, minlength=count))[:-1]
            )
            for of in (of_row, of_node)
        )
        return (self.select(*part)._asdict() for part in zip(rows, nodes, strict=True))


def join_graphs(
    ends: Sequence[np.ndarray], members: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Many graphs' `ends` and `members`, renumbered as one graph's."""
    rows, nodes = (np.array([len(part) for part in parts]) for parts in (ends, members))
    return (
        np.concatenate(ends) + np.repeat(np.cumsum(nodes) - nodes, rows)[:, None],
        np.concatenate(members) + np.repeat(np.cumsum(rows) - rows, nodes)[:, None],
    )


def box_offsets(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(N, 4) the corrections that `correct_box` would need to turn `boxes` into `targets`."""
    size, change = np.maximum(boxes[:, 2:] - boxes[:, :2], 1e-3), targets - boxes
    shift, growth = (
        (change[:, :2] + change[:, 2:]) / 2 / size,
        (change[:, 2:] - change[:, :2]) / size,
    )
    return np.hstack([shift.clip(-3, 3), growth.clip(-1, 3)]).astype(np.float32)


def _losses(outputs: torch.Tensor, batch: dict[str, torch.Tensor]) -> tuple[torch.Tensor, ...]:
    boxes, reports = box_losses(outputs, batch["offsets"], batch["owned"])
    links = link_losses(outputs, batch["members"], batch["right"])
    return links * batch["node_weight"], boxes * batch["row_weight"], reports * batch["row_weight"]


def example_loss(network: torch.nn.Module, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    outputs = network(batch["features"], batch["ends"], batch["members"])
    links, boxes, reports = (loss.sum() for loss in _losses(outputs, batch))
    return (links + _BOX_WEIGHT * boxes + _REPORT_WEIGHT * reports) / max(len(outputs), 1)
