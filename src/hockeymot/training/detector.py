"""Training the detector, and calibrating its scores."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from hockeymot.checkpoints import Checkpoint, Provenance, load_checkpoint, save_compact
from hockeymot.detection.cells import LEAST_SCORE, STRIDE_PX
from hockeymot.detection.detector import CONFIDENT, KIND, HockeyDetector, build_network
from hockeymot.detection.network import DetectorNetwork
from hockeymot.detection.scoring import Tally, Truth, tally
from hockeymot.errors import InputError
from hockeymot.runtime import run_in_torch
from hockeymot.training.detector_loss import detection_loss
from hockeymot.training.detector_pictures import EXACT, QUALITY, ROLE, Labelled
from hockeymot.training.detector_views import SIDE_PX, Views
from hockeymot.training.loop import Batch

log = logging.getLogger(__name__)

_THRESHOLDS = np.arange(LEAST_SCORE, 0.8, 0.01)
_AS_GOOD_F1 = 0.5  # points
_SETTLING_BATCHES = 12


class DetectorTask:
    """`start` is the weights to fine-tune; None starts from an ImageNet backbone."""

    def __init__(
        self,
        start: Checkpoint | None,
        views: Views,
        val: Sequence[Labelled],
        steps_per_epoch: int,
        sources: tuple[str, ...],
    ) -> None:
        self._detector = _from_imagenet() if start is None else build_network(start)
        self.network: torch.nn.Module = self._detector
        self.network.to(memory_format=torch.channels_last)
        # The first layers see only edges and colours, and would take a fifth of the time.
        pyramid = self._detector.pyramid
        first = [pyramid.stem, pyramid.get_submodule("stages.0")]
        self._frozen = torch.nn.ModuleList(first).requires_grad_(False)
        self._views, self._val, self._steps = views, val, steps_per_epoch
        inherited = start.provenance.training_clips if start else ()
        clips = tuple(dict.fromkeys(inherited + sources))
        self.provenance = Provenance(KIND, {}, (), None, "none", clips)

    def batches(
        self, epoch: int, size: int, rng: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        def steps() -> Iterator[Batch]:
            yield from (self._views.batch(size, rng) for _ in range(self._steps))
            count = min(_SETTLING_BATCHES, self._steps)
            self._settle(self._views.batch(size, rng)["pictures"] for _ in range(count))

        return self._steps, steps()

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return detection_loss(self._run(batch["pictures"]), batch["people"], (SIDE_PX, SIDE_PX))

    def _run(self, views: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The outputs for each view. The network sees them tiled, with fewer edges to lean on."""
        self._frozen.eval()
        tiles, cells = 1 if len(views) % 4 else 2, SIDE_PX // STRIDE_PX
        tiled = views.view(-1, tiles, tiles, SIDE_PX, SIDE_PX, 3).transpose(2, 3)
        return tuple(
            output.unflatten(1, (tiles, cells, tiles, cells))
            .transpose(2, 3)
            .reshape(len(views), cells**2, *output.shape[2:])
            for output in self.network(tiled.reshape(-1, tiles * SIDE_PX, tiles * SIDE_PX, 3))
        )

    @torch.no_grad()
    def _settle(self, batches: Iterable[np.ndarray]) -> None:
        """Measure batch norm's statistics anew: its running ones lag so far that boxes shrink."""
        norms = [part for part in self.network.modules() if isinstance(part, torch.nn.BatchNorm2d)]
        for count, views in enumerate(batches, 1):
            for norm in norms:
                norm.momentum = 1 / count
            self._run(torch.from_numpy(views).to(self._detector.pyramid.mean.device))

    def validate(self) -> dict[str, float] | None:
        if not self._val:
            return None
        counts = _score(self._detector, self._val)
        return counts.at(best_threshold(counts))


def write_detector(trained: Path, val: Sequence[Labelled], path: Path, device: str) -> None:
    """Write the weights to use: half the size, and with their best threshold at `CONFIDENT`."""
    checkpoint = load_checkpoint(trained, KIND)
    network = build_network(checkpoint).to(device)
    if val:
        threshold = best_threshold(_score(network, val))
        network.shift_scores(_logit(CONFIDENT) - _logit(threshold))
        log.info("Scores are shifted so that %.2f becomes %.2f.", threshold, CONFIDENT)
    save_compact(path, checkpoint.provenance, network)


def best_threshold(counts: Tally) -> float:
    """The middle of the scores that give about the best F1, since the very best is luck."""
    f1 = np.array([counts.at(threshold)["F1"] for threshold in _THRESHOLDS])
    return float(np.median(_THRESHOLDS[f1 >= f1.max() - _AS_GOOD_F1]))


def _score(network: DetectorNetwork, pictures: Sequence[Labelled]) -> Tally:
    detector = HockeyDetector(partial(run_in_torch, network.eval()), identity="in training")
    truths = []
    for picture in pictures:
        people, exact = picture.people, picture.people[:, QUALITY] == EXACT
        truths.append(Truth(people[exact, :4], people[exact, ROLE], people[~exact, :4]))
    return tally(zip(detector.detect([p.pixels for p in pictures]), truths, strict=True))


def _from_imagenet() -> DetectorNetwork:
    try:
        return DetectorNetwork(pretrained=True)
    except Exception as error:  # the types depend on the HTTP client of the hub's version
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"could not download the ImageNet backbone ({cause})") from error


def _logit(score: float) -> float:
    return math.log(score / (1 - score))
