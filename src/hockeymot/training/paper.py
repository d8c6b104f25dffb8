"""Training the paper's network on pairs of consecutive frames (Algorithm 2)."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import torch

from hockeymot.checkpoints import Provenance
from hockeymot.cues import Observed
from hockeymot.detections import Cue
from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Scores
from hockeymot.graph.frame_pairs import PairFeatures
from hockeymot.graph.losses import focal_loss
from hockeymot.graph.networks import as_it_stands, build_network
from hockeymot.trackers.paper import PaperSettings, PaperTracker
from hockeymot.training.loop import validation_scores
from hockeymot.training.objectives import PaperObjective
from hockeymot.training.pairs import FramePairs, padded
from hockeymot.training.resident_pairs import ResidentPairs, bytes_needed
from hockeymot.training.steps import Inputs

log = logging.getLogger(__name__)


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
        # A user's network may use a batch's statistics, or wait for the device in a step.
        self._is_ours = features.model.network == "paper"
        self._resident: ResidentPairs | None = None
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

    def keep_on(self, device: str, room_bytes: int) -> bool:
        if not self._is_ours:
            return False
        if (needed := bytes_needed(self.pairs)) > room_bytes:
            log.info(
                "The graphs would take %.1f GB of the device, so each batch is sent on its own.",
                needed / 1e9,
            )
            return False
        self._resident = ResidentPairs(self.pairs, device)
        return True

    def batches(
        self, epoch: int, size: int, rng: np.random.Generator
    ) -> tuple[int, Iterator[Inputs]]:
        order = rng.permutation(len(self.pairs))[: self._objective.pairs_per_epoch]
        starts = range(0, len(order), size)
        if self._resident:
            return len(starts), self._resident.plan(order, min(size, len(order)))
        built = (self.pairs[order[start : start + size]] for start in starts)
        return len(starts), map(padded, built) if self._is_ours else built

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        if self._resident:
            batch = self._resident.gather(**batch)
        logits = self.network(batch["nodes"], batch["edges"], batch["edge_index"])
        logits = logits[:, : len(batch["linked"])]
        if self._objective.supervised_steps == "last":
            logits = logits[-1:]
        alpha, gamma = self._objective.focal_alpha, self._objective.focal_gamma
        return focal_loss(logits, batch["linked"], alpha, gamma, batch.get("real"))

    def validate(self) -> Scores | None:
        features, settings = self._features, self._settings
        network = as_it_stands(self.network, settings.carry_embeddings)
        return validation_scores(self._val, partial(PaperTracker, network, features, settings))
