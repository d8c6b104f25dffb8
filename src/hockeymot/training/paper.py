"""Training the paper's network on pairs of consecutive frames (Algorithm 2)."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import torch

from hockeymot.checkpoints import Cue, Provenance
from hockeymot.cues import Observed
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Scores
from hockeymot.graph.frame_pairs import PairFeatures
from hockeymot.graph.losses import focal_loss
from hockeymot.graph.networks import as_it_stands, build_network
from hockeymot.trackers.paper import PaperSettings, PaperTracker
from hockeymot.training.loop import Batch, validation_scores
from hockeymot.training.objectives import PaperObjective
from hockeymot.training.truth import label_rows


class FramePairs:
    """Every pair of consecutive frames that both have boxes, as graphs built on demand."""

    def __init__(self, clips: Sequence[Observed], features: PairFeatures, min_score: float) -> None:
        self._features = features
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

    def __getitem__(self, pairs: np.ndarray) -> Batch:
        """The network's inputs for these pairs, and `linked`: (E,) equation 14."""
        graphs = self._features.graphs(self.nodes, self.spans[pairs], self._boxes)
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


class PaperTask:
    def __init__(
        self,
        train: Sequence[Observed],
        val: Sequence[Observed],
        features: PairFeatures,
        objective: PaperObjective,
        settings: PaperSettings,
        encoder: str | None,
    ) -> None:
        self._val, self._objective, self._settings = val, objective, settings
        self.pairs = FramePairs(train, features, settings.min_score)
        if not len(self.pairs):
            raise InputError("the training clips have no two consecutive frames with boxes")
        self._features, self.network = features, build_network(features)
        used: dict[Cue, bool] = {
            "appearance": features.appearance,
            "rink": features.units == "metres",
        }
        self.provenance = Provenance(
            "paper",
            json.loads(json.dumps(asdict(features.model))),  # as a checkpoint will hold it
            tuple(cue for cue in used if used[cue]),
            encoder,
            features.units,
            tuple(seen.clip.name for seen in train),
        )

    def batches(
        self, epoch: int, size: int, rng: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        order = rng.permutation(len(self.pairs))[: self._objective.pairs_per_epoch]
        starts = range(0, len(order), size)
        return len(starts), (padded(self.pairs[order[start : start + size]]) for start in starts)

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        logits = self.network(batch["nodes"], batch["edges"], batch["edge_index"])
        logits = logits[:, : len(batch["linked"])]
        if self._objective.supervised_steps == "last":
            logits = logits[-1:]
        alpha, gamma = self._objective.focal_alpha, self._objective.focal_gamma
        return focal_loss(logits, batch["linked"], alpha, gamma)

    def validate(self) -> Scores | None:
        features, settings = self._features, self._settings
        network = as_it_stands(self.network, settings.carry_embeddings)
        return validation_scores(self._val, partial(PaperTracker, network, features, settings))
