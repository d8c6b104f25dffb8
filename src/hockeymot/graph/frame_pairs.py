"""The paper's graph: every detection of one frame joined to every detection of the next."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from hockeymot.boxes import footpoints
from hockeymot.compiled import compiled, inner
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.graph.edge_features import EdgeFeature, find_edge_feature
from hockeymot.settings import Positive, Width

EMBEDDING_SIZE = 512
PositionUnits = Literal["metres", "picture_heights", "none"]


@dataclass(frozen=True)
class PaperModel:
    """The network's shape and inputs; configs/model/paper.yaml explains each."""

    steps: Annotated[int, Meta(ge=1, le=100)]
    shared_steps: bool
    node_encoder: tuple[Width, Width]
    edge_encoder: tuple[Width, Width]
    edge_update_hidden: Width
    node_update_hidden: Width
    classifier_hidden: Width
    appearance_distance: Literal["l1", "l2"]
    positions: bool
    picture_height_m: Positive
    position_unit_m: Positive
    distance_unit_m: Positive
    edge_features: tuple[str, ...] = ()
    network: str = "paper"
    options: dict[str, Any] = field(default_factory=dict)


class PairGraphs(NamedTuple):
    """Many frame pairs as one graph.

    The first half of the edges runs from the earlier frame to the later, pair by pair and in
    row-major order of (earlier, later). The second half is the same edges reversed.
    """

    nodes: np.ndarray  # (N, 515), or 3 without appearance
    edges: np.ndarray  # (E, 4), or 2 without appearance; any `edge_features` in the middle
    edge_index: np.ndarray  # (2, E) source and target
    rows: np.ndarray  # (N,) the detection behind each node

    def network_inputs(self) -> dict[str, np.ndarray]:
        """By argument name. An unknown position is set to 0, in place, so that it cannot spread."""
        for positions in (self.nodes[:, -3:], self.edges):
            positions[np.isnan(positions)] = 0
        return {"nodes": self.nodes, "edges": self.edges, "edge_index": self.edge_index}


@dataclass(frozen=True)
class PairFeatures:
    """Builds the network's inputs, for training and tracking alike."""

    model: PaperModel
    appearance: bool
    units: PositionUnits

    def __post_init__(self) -> None:
        self._added()  # so that an unknown name is refused before any work

    def _added(self) -> dict[str, EdgeFeature]:
        return {name: find_edge_feature(name) for name in self.model.edge_features}

    @property
    def node_size(self) -> int:
        """With neither appearance nor a position, a node is the constant 1."""
        return max(EMBEDDING_SIZE * self.appearance + 3 * (self.units != "none"), 1)

    @property
    def edge_size(self) -> int:
        added = sum(feature.size for feature in self._added().values())
        return 2 * self.appearance + added + 2 * (self.units != "none")

    def nodes(self, detections: Detections, image_size: tuple[int, int]) -> np.ndarray:
        """(N, node_size): the appearance vector and the homogeneous footpoint (equation 6)."""
        nodes = np.ones((len(detections), self.node_size), np.float32)
        if not len(detections):
            return nodes
        if self.appearance:
            if detections.embeddings is None or detections.embeddings.shape[1] != EMBEDDING_SIZE:
                raise InputError(f"these weights need {EMBEDDING_SIZE}-D OSNet embeddings")
            nodes[:, :EMBEDDING_SIZE] = detections.embeddings
        if self.units != "none":
            nodes[:, -3:-1] = self._positions_m(detections, image_size) / self.model.position_unit_m
        return nodes

    def _positions_m(self, detections: Detections, image_size: tuple[int, int]) -> np.ndarray:
        if self.units == "picture_heights":
            centred = footpoints(detections.xyxy) - np.array(image_size) / 2
            return centred * (self.model.picture_height_m / image_size[1])
        if detections.rink_xy is None:
            raise InputError("these weights need rink positions in every frame")
        return detections.rink_xy

    def graphs(
        self, nodes: np.ndarray, spans: np.ndarray, boxes: Detections | None = None
    ) -> PairGraphs:
        """`spans` is (pairs, 3) rows of `nodes`: where each frame starts, and the end.

        `model.edge_features` need the `boxes` that the nodes were made from.
        """
        rows, edges, edge_index = _join_frames(
            nodes,
            spans,
            EMBEDDING_SIZE * self.appearance,
            self.edge_size,
            self.model.appearance_distance == "l1",
            self.model.position_unit_m / self.model.distance_unit_m,
        )
        if self.model.edge_features and (half := len(edges) // 2):
            assert boxes is not None
            added = self._added_features(*(boxes[end] for end in rows[edge_index[:, :half]]))
            edges[:, 2 * self.appearance :][:, : added.shape[1]] = np.tile(added, (2, 1))
        return PairGraphs(nodes[rows], edges, edge_index, rows)

    def _added_features(self, earlier: Detections, later: Detections) -> np.ndarray:
        columns = []
        for name, feature in self._added().items():
            columns.append(feature.compute(earlier, later))
            if (shape := np.shape(columns[-1])) != (wanted := (len(earlier), feature.size)):
                raise InputError(f"the edge feature {name} gave the shape {shape}, not {wanted}")
        return np.hstack(columns)


@compiled
def _join_frames(
    nodes: np.ndarray, spans: np.ndarray, looks: int, edge_size: int, l1: bool, scale: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    half = ((spans[:, 1] - spans[:, 0]) * (spans[:, 2] - spans[:, 1])).sum()
    rows = np.empty((spans[:, 2] - spans[:, 0]).sum(), np.int64)
    edges = np.empty((2 * half, edge_size), np.float32)
    edge_index = np.empty((2, 2 * half), np.int64)
    node = edge = 0
    for start, middle, stop in spans:
        rows[node : node + stop - start] = np.arange(start, stop)
        for i in range(start, middle):
            for j in range(middle, stop):
                if looks:  # equation 3
                    edges[edge, 0], edges[edge, 1] = _compare(
                        nodes[i, :looks], nodes[j, :looks], l1
                    )
                if nodes.shape[1] == looks + 3:  # equation 4
                    across, along = nodes[i, -3] - nodes[j, -3], nodes[i, -2] - nodes[j, -2]
                    edges[edge, -2] = scale * (abs(across) + abs(along))
                    edges[edge, -1] = scale * np.hypot(across, along)
                edge_index[0, edge] = edge_index[1, half + edge] = node + i - start
                edge_index[1, edge] = edge_index[0, half + edge] = node + j - start
                edge += 1
        node += stop - start
    edges[half:] = edges[:half]
    return rows, edges, edge_index


@inner
def _compare(a: np.ndarray, b: np.ndarray, l1: bool) -> tuple[float, float]:
    """The distance between two vectors, and their cosine similarity."""
    absolute = squared = product = a_squared = b_squared = np.float32(0)
    for k in range(len(a)):
        absolute += abs(a[k] - b[k])
        squared += (a[k] - b[k]) * (a[k] - b[k])
        product += a[k] * b[k]
        a_squared += a[k] * a[k]
        b_squared += b[k] * b[k]
    cosine = product / (np.sqrt(a_squared * b_squared) + 1e-12)
    return float(absolute if l1 else np.sqrt(squared)), float(cosine)
