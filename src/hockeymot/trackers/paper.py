"""The paper's tracker: score each pair of consecutive frames, prune, and hand ids on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from hockeymot import graph
from hockeymot.checkpoints import Checkpoint
from hockeymot.detections import Detections
from hockeymot.files import fingerprint
from hockeymot.graph.assignment import greedy_matches, optimal_matches, uncontested_matches
from hockeymot.graph.frame_pairs import PairFeatures
from hockeymot.runtime import Device, Exportable, Network, load_network
from hockeymot.settings import Share, parse
from hockeymot.trackers.base import CausalTracker, Frame, tracked

_CONFLICT_RULES = {
    "greedy": greedy_matches,
    "optimal": optimal_matches,
    "drop": uncontested_matches,
}
_EDGES_AT_ONCE = 5000  # enough to spread the cost of a call, few enough to stay in the CPU's cache


@dataclass(frozen=True)
class PaperSettings:
    """Post-processing; configs/tracker/paper.yaml explains each."""

    threshold: Share = 0.9
    directions: Literal["mean", "min", "max"] = "mean"
    conflicts: Literal["greedy", "optimal", "drop"] = "greedy"
    carry_embeddings: bool = False
    min_score: Share = 0.5


class PaperTracker(CausalTracker):
    Settings = PaperSettings

    def __init__(
        self,
        network: Network,
        features: PairFeatures,
        settings: PaperSettings,
        image_size: tuple[int, int],
    ) -> None:
        self._network = network
        self._features = features
        self._settings = settings
        self._image_size = image_size
        self._next_id = 1
        self.reset()

    @classmethod
    def from_checkpoint(
        cls,
        checkpoint: Checkpoint,
        settings: PaperSettings,
        image_size: tuple[int, int],
        device: Device,
    ) -> "PaperTracker":
        provenance, carry = checkpoint.provenance, settings.carry_embeddings
        features = parse(
            PairFeatures,
            {
                "model": provenance.model,
                "appearance": "appearance" in provenance.cues,
                "units": provenance.position_units,
            },
            str(checkpoint.path),
        )

        if features.model.network != "paper":  # a user's network need not be exportable
            from hockeymot.graph.networks import as_it_stands, build_network

            network = checkpoint.build(lambda: build_network(features))
            return cls(as_it_stands(network.to(device), carry), features, settings, image_size)

        def build() -> Exportable:
            from hockeymot.graph.paper_network import LinkProbabilities, PaperNetwork

            network = checkpoint.build(lambda: PaperNetwork(features))
            return LinkProbabilities(network).exportable(carry)

        source = Path(graph.__file__).with_name("paper_network.py")
        key = fingerprint(source, f"{features} {features.edge_size} {carry}")
        weights = {f"network.{k}": v for k, v in checkpoint.part("network.").items()}
        opened = load_network(build, key, device, weights=weights)
        return cls(opened, features, settings, image_size)

    def reset(self) -> None:
        super().reset()
        self._last = Detections([])  # the previous frame's confident boxes
        self._ids = np.empty(0, np.int64)
        self._learned: np.ndarray | None = None

    def update(
        self, detections: Detections, time_s: float, camera_motion: np.ndarray | None = None
    ) -> Detections:
        self._advance(detections, time_s)
        return self._link([detections])[0]

    def track(self, frames: Iterable[Frame]) -> Iterator[Detections]:
        """As `update` on each frame, but with many frame pairs in each call of the network."""
        self.reset()
        waiting: list[Detections] = []
        edges = 0
        for frame in frames:
            if waiting and (frame.cut or edges > _EDGES_AT_ONCE or self._settings.carry_embeddings):
                yield from self._link(waiting)
                waiting, edges = [], 0
            if frame.cut:
                self.reset()
            self._advance(frame.detections, frame.time_s)
            waiting.append(frame.detections)
            edges += 2 * len(frame.detections) ** 2 + 1
        if waiting:
            yield from self._link(waiting)

    def _link(self, frames: list[Detections]) -> list[Detections]:
        boxes = Detections.concatenate([self._last, *frames])
        boxes = boxes[boxes.scores >= self._settings.min_score]
        kept = [(found.scores >= self._settings.min_score).nonzero()[0] for found in frames]
        bounds = np.cumsum([0, len(self._last), *map(len, kept)])
        gains = self._link_gains(boxes, np.column_stack([bounds[:-2], bounds[1:-1], bounds[2:]]))
        self._last = boxes[bounds[-2] :]

        results, start = [], 0
        for found, rows in zip(frames, kept, strict=True):
            shape = len(self._ids), len(rows)
            self._inherit_ids(gains[start : start + shape[0] * shape[1]].reshape(shape))
            start += shape[0] * shape[1]
            results.append(tracked(found, rows, track_ids=self._ids.copy()))
        return results

    def _link_gains(self, boxes: Detections, spans: np.ndarray) -> np.ndarray:
        """Each link's probability, or 0 where it is pruned (equation 11)."""
        nodes = self._features.nodes(boxes, self._image_size)
        graphs = self._features.graphs(nodes, spans, boxes)
        # A footpoint off the rink plane has no position, and so no link.
        unplaced = np.isnan(graphs.edges[: len(graphs.edges) // 2]).any(axis=1)
        if not len(unplaced):
            self._learned = None
            return np.empty(0)
        inputs = graphs.network_inputs()
        if self._settings.carry_embeddings:
            size = self._features.model.node_encoder[-1]
            inputs["carried"] = np.full((len(nodes), size), np.nan, np.float32)
            if self._learned is not None:
                inputs["carried"][: len(self._learned)] = self._learned
        probabilities, *learned = self._network(inputs)
        self._learned = learned[0][spans[0, 1] :] if learned else None
        both = getattr(np, self._settings.directions)(probabilities.reshape(2, -1), axis=0)
        return np.where((both > self._settings.threshold) & ~unplaced, both, 0).astype(np.float64)

    def _inherit_ids(self, gain: np.ndarray) -> None:
        """Equation 12, after many-to-one links are resolved."""
        later = _CONFLICT_RULES[self._settings.conflicts](gain)
        ids = np.zeros(gain.shape[1] + 1, np.int64)
        ids[later] = self._ids  # the spare last place takes those that end
        self._ids = ids[:-1]
        for new in (self._ids == 0).nonzero()[0]:
            self._ids[new] = self._next_id
            self._next_id += 1
