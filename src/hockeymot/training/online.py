"""Training the online tracker on the states that it gets itself into."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict

import numpy as np
import torch

from hockeymot.checkpoints import Provenance
from hockeymot.clip import Clip
from hockeymot.detections import CUES, Cue
from hockeymot.evaluation.metrics import Scores
from hockeymot.graph.hypotheses import LINK, OUTPUTS, REPORT, NetworkShape
from hockeymot.graph.hypothesis_network import HypothesisNetwork
from hockeymot.progress import progress_bar
from hockeymot.runtime import Network
from hockeymot.trackers.learned import snapshot
from hockeymot.trackers.online.features import FEATURES, PAIR
from hockeymot.trackers.online.tracker import Decision, OnlineSettings, OnlineTracker
from hockeymot.training.episodes import Episode, Episodes, validation_episodes
from hockeymot.training.examples import Examples, example_loss
from hockeymot.training.loop import Batch, validation_scores
from hockeymot.training.objectives import OnlineObjective
from hockeymot.training.online_labels import label_decisions


def nearest_first(inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Stands in for the untrained network in the first epoch: link what is near, report all."""
    ends, outputs = inputs["ends"], np.zeros((len(inputs["ends"]), OUTPUTS), np.float32)
    outputs[:, LINK] = (ends[:, 0] != ends[:, 1]) * (2 - inputs["features"][:, PAIR])
    outputs[:, REPORT] = 0.1
    return [outputs]


def roll_out(
    episode: Episode, network: Network, settings: OnlineSettings
) -> tuple[Examples, np.ndarray]:
    """Track an episode. Returns every hypothesis met, labelled, and what the network answered."""
    decisions: list[Decision] = []
    tracker = OnlineTracker(network, settings, episode.clip.image_size)
    for frame in episode.frames():
        tracker.decide(frame.detections, frame.time_s, frame.camera_motion, decisions.append)
    return label_decisions(episode, decisions)


class OnlineTask:
    def __init__(
        self,
        train: Sequence[Clip],
        val: Sequence[Clip],
        shape: NetworkShape,
        objective: OnlineObjective,
        settings: OnlineSettings,
        cues: Collection[Cue],
    ) -> None:
        self._objective, self._settings = objective, settings
        self._val = validation_episodes(val, objective.mix, cues)
        self._episodes = Episodes(train, objective.mix, cues)
        self._trained = HypothesisNetwork(FEATURES, shape)
        self.network: torch.nn.Module = self._trained
        names = tuple(clip.name for clip in train)
        used = tuple(cue for cue in CUES if cue in cues)
        self.provenance = Provenance("online", asdict(shape), used, None, "box_heights", names)

    def batches(
        self, epoch: int, size: int, rng: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        network = snapshot(self._trained) if epoch else nearest_first
        parts = []
        for _ in progress_bar(range(self._objective.episodes_per_epoch), "Tracking", "episode"):
            made, outputs = roll_out(self._episodes.draw(rng), network, self._settings)
            parts.append(made.thinned(outputs, rng))
        examples = Examples.join(parts)
        count, passes = 1 + len(examples.features) // size, self._objective.passes
        return count * passes, (b for _ in range(passes) for b in examples.batches(count, rng))

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return example_loss(self.network, batch)

    def validate(self) -> Scores | None:
        network = snapshot(self._trained)
        return validation_scores(
            self._val, lambda size: OnlineTracker(network, self._settings, size)
        )
