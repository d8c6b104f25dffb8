"""Training the offline tracker's linker and finisher on the online tracker's passes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import torch

from hockeymot.checkpoints import Checkpoint, Provenance
from hockeymot.clip import Clip
from hockeymot.detections import CUES, Cue
from hockeymot.evaluation.metrics import Scores
from hockeymot.graph.hypotheses import NetworkShape
from hockeymot.graph.hypothesis_network import HypothesisNetwork
from hockeymot.progress import progress_bar
from hockeymot.settings import parse
from hockeymot.trackers.learned import snapshot
from hockeymot.trackers.offline.finishing import candidates
from hockeymot.trackers.offline.linking import Round, link
from hockeymot.trackers.offline.passes import Window, run_passes
from hockeymot.trackers.offline.tracker import (
    FEATURES,
    OfflineModel,
    OfflineNetworks,
    OfflineSettings,
    OfflineTracker,
    judge_boxes,
)
from hockeymot.trackers.online.tracker import load_online_network
from hockeymot.training.episodes import Episode, Episodes, validation_episodes
from hockeymot.training.examples import Examples, example_loss
from hockeymot.training.loop import Batch, validation_scores
from hockeymot.training.objectives import OfflineObjective
from hockeymot.training.offline_labels import label_candidates, label_round

_TRAINED = ("linker", "finisher")
_PASSES_SURE = 0.95  # stricter than in tracking, which leaves the linker more to learn from
_FINISHED_SHARE = 0.3  # of the episodes, that give the finisher examples: each gives very many


class OfflineTask:
    """The online network stays as it is, so each episode's passes are run once and kept."""

    def __init__(
        self,
        train: Sequence[Clip],
        val: Sequence[Clip],
        shape: NetworkShape,
        objective: OfflineObjective,
        settings: OfflineSettings,
        cues: Collection[Cue],
        online: Checkpoint,
        seed: int,
    ) -> None:
        used = tuple(cue for cue in CUES if cue in cues and cue in online.provenance.cues)
        self._objective, self._settings, self._cues, self._seed = objective, settings, used, seed
        self._episodes = Episodes(train, objective.mix, used)
        self._val = validation_episodes(val, objective.mix, used)
        self._pool: dict[int, tuple[Episode, Window]] = {}

        # This checks its shapes. Whether it has to be built must not change the seed's next draws.
        with torch.random.fork_rng(devices=[]):
            self._online = load_online_network(online)
        online_shape = parse(NetworkShape, online.provenance.model, str(online.path))
        shapes = OfflineModel(
            online_shape, shape, NetworkShape(shape.width, steps=0), online.fingerprint("network.")
        )
        self._parts = {
            name: HypothesisNetwork(size, getattr(shapes, name)) for name, size in FEATURES.items()
        }
        online.load_into(self._parts["online"].requires_grad_(False))
        self.network: torch.nn.Module = torch.nn.ModuleDict(self._parts)
        names = dict.fromkeys([*(clip.name for clip in train), *online.provenance.training_clips])
        self.provenance = Provenance(
            "offline", asdict(shapes), used, None, "box_heights", tuple(names)
        )

    def _networks(self) -> OfflineNetworks:
        return OfflineNetworks(self._online, *(snapshot(self._parts[name]) for name in _TRAINED))

    def batches(
        self, epoch: int, size: int, rng: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        networks, objective = self._networks(), self._objective
        links: list[Examples] = []
        boxes: list[Examples] = []
        for number in progress_bar(range(objective.episodes_per_epoch), "Linking", "episode"):
            episode, window = self._passed(
                (epoch * objective.episodes_per_epoch + number) % objective.episode_pool
            )

            def witness(made: Round, episode: Episode = episode, window: Window = window) -> None:
                links.append(label_round(episode, window, made).thinned(made.outputs, rng))

            chains = link(
                window, networks.linker, self._settings.longest_gap_s, _PASSES_SURE, witness
            )
            if not boxes or rng.random() < _FINISHED_SHARE:
                found = candidates(window, chains.neighbours)
                boxes.append(
                    label_candidates(episode, found).thinned(
                        judge_boxes(networks.finisher, found.features), rng
                    )
                )
        examples = Examples.join(links), Examples.join(boxes)
        count = 1 + len(examples[0].features) // size

        def paired() -> Iterator[Batch]:
            for _ in range(objective.passes):
                for parts in zip(*(e.batches(count, rng) for e in examples), strict=True):
                    yield {
                        f"{name}.{k}": v
                        for name, part in zip(_TRAINED, parts, strict=True)
                        for k, v in part.items()
                    }

        return count * objective.passes, paired()

    def _passed(self, number: int) -> tuple[Episode, Window]:
        if number not in self._pool:
            rng = np.random.default_rng([self._seed, number, 1])
            while not len((episode := self._episodes.draw(rng)).found):
                pass
            window = run_passes(episode.inputs, self._online, episode.clip.image_size, self._cues)
            self._pool[number] = replace(episode, inputs=[]), window
        return self._pool[number]

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        linker, finisher = (
            example_loss(self._parts[name], {k: batch[f"{name}.{k}"] for k in Examples._fields})
            for name in _TRAINED
        )
        return linker + finisher

    def validate(self) -> Scores | None:
        networks = self._networks()
        return validation_scores(
            self._val, lambda size: OfflineTracker(networks, self._settings, size, self._cues)
        )
