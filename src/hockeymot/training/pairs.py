"""The paper's training examples: pairs of consecutive frames, and which boxes they link."""

from collections.abc import Sequence

import numpy as np

from hockeymot.cues import Observed
from hockeymot.detections import Detections
from hockeymot.graph.frame_pairs import PairFeatures
from hockeymot.training.loop import Batch
from hockeymot.training.truth import label_rows


class FramePairs:
    """Every pair of consecutive frames that both have boxes, as graphs built on demand."""

    def __init__(self, clips: Sequence[Observed], features: PairFeatures, min_score: float) -> None:
        self.features = features
        nodes, boxes, identities, spans, offset = [], [], [], [], 0
        for seen in clips:
            clip, table = seen.clip, seen.table
            assert clip.labels is not None and clip.labels.boxes.track_ids is not None
            table = table[table.boxes.scores >= min_score]
            ids = np.append(clip.labels.boxes.track_ids, -1)
            identities.append(ids[label_rows(table, clip.labels, clip.length)])
            nodes.append(features.nodes(table.boxes, clip.image_size))
            boxes.append(table.boxes)
            bounds = table.bounds(clip.length) + offset
            spans.append(np.column_stack([bounds[:-2], bounds[1:-1], bounds[2:]]))
            offset += len(table)
        self.nodes, self.identities = np.concatenate(nodes), np.concatenate(identities)
        self._boxes = Detections.concatenate(boxes) if features.model.edge_features else None
        every = np.concatenate(spans)
        self.spans = every[(np.diff(every) > 0).all(axis=1)]

    def __len__(self) -> int:
        return len(self.spans)

    def sizes(self) -> np.ndarray:
        """(pairs, 2) how many nodes each has, and how many edges in one direction."""
        boxes = np.diff(self.spans)
        return np.column_stack([boxes.sum(axis=1), boxes.prod(axis=1)])

    def __getitem__(self, pairs: np.ndarray) -> Batch:
        """The network's inputs for these pairs, and `linked`: (E,) equation 14."""
        graphs = self.features.graphs(self.nodes, self.spans[pairs], self._boxes)
        source, target = self.identities[graphs.rows][graphs.edge_index]
        return graphs.network_inputs() | {"linked": (source == target) & (source >= 0)}


def padded(batch: Batch) -> Batch:
    """Round the sizes up with nodes and edges that touch no real ones.

    PyTorch builds a CPU kernel for each shape that it meets, so it pays to meet few.
    """
    nodes, edges = len(batch["nodes"]), len(batch["edges"])
    more_nodes, more_edges = 16 + -nodes % 16, -edges % 64
    loops = np.tile(nodes + np.arange(more_edges) % more_nodes, (2, 1))
    grown = {
        name: np.vstack([batch[name], np.zeros((more, batch[name].shape[1]), np.float32)])
        for name, more in (("nodes", more_nodes), ("edges", more_edges))
    }
    return batch | grown | {"edge_index": np.hstack([batch["edge_index"], loops])}
