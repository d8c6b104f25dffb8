"""Training an OSNet to tell apart the people of one picture."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from hockeymot.appearance.osnet import Embedder
from hockeymot.appearance.weights import TORCHREID_CROP_SIZE, OSNetWeights, load_osnet_weights
from hockeymot.checkpoints import Provenance, load_checkpoint
from hockeymot.clip import Clip
from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Scores
from hockeymot.files import fingerprint
from hockeymot.runtime import Device, resolve_device, run_in_torch
from hockeymot.training.encoder_batches import BatchSampler, contrastive_loss
from hockeymot.training.encoder_recipe import EncoderRecipe
from hockeymot.training.encoder_scenes import Scene, labels_of, read_clips, read_stills
from hockeymot.training.encoder_validation import Lineups
from hockeymot.training.loop import Batch, fit

log = logging.getLogger(__name__)

BEST_FILE = "encoder.safetensors"
_VAL_CROPS_SHARE = 0.2  # of `max_crops`


def train_encoder(
    clips: Sequence[Clip],
    val_clips: Sequence[Clip],
    recipe: EncoderRecipe,
    out: Path,
    device: Device,
    seed: int,
) -> Path:
    """Train on clips with labels and pictures, and return the best weight file.

    The best weights have the highest rank-1 on `val_clips` and the held-out stills; the initial
    ones compete too. With nothing to validate on, the last are kept. It goes on from the last
    whole epoch in `out`, if any, and gives the weights that an unbroken run would.
    """
    target = resolve_device(device)
    for clip in (*clips, *val_clips):
        labels_of(clip)
    history = _history(clips, val_clips, recipe, seed)
    torch.manual_seed(seed)
    task = EncoderTask(clips, val_clips, recipe, history)
    task.network.to(target)
    kept, epoch, before = task.weights(), 0, task.validate()
    if before:
        log.info("Before training: validation rank-1 %.4g", before["rank-1"])
    best = load_checkpoint(fit(task, recipe.schedule(), out, target, seed))
    if not before or best.progress["best_score"] >= before["rank-1"]:
        best.load_into(task.network)
        kept, epoch = task.weights(), best.progress["epochs"]
    kept.write(out / BEST_FILE, history | {"epoch": epoch})
    return out / BEST_FILE


class EncoderTask:
    """The encoder's part in `training.loop.fit`."""

    def __init__(
        self,
        clips: Sequence[Clip],
        val_clips: Sequence[Clip],
        recipe: EncoderRecipe,
        history: dict[str, Any],
    ) -> None:
        self._recipe = recipe
        self._embedder, self._crop_size = _initial_model(recipe)
        self._embedder.to(memory_format=torch.channels_last)
        self.network: torch.nn.Module = self._embedder
        lasting = history["recipe"] | {"epochs": None}  # a run may go on for more
        run = {"run": fingerprint(repr(history | {"recipe": lasting}), self.weights().identity())}
        self.provenance = Provenance("encoder", run, (), None, "none", tuple(history["clips"]))
        self._sampler, self._lineups = _read_data(clips, val_clips, recipe, self._crop_size)

    def weights(self) -> OSNetWeights:
        return OSNetWeights(self._embedder.tensors(), self._crop_size, BEST_FILE)

    def batches(
        self, epoch: int, size: int, rng: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        recipe, steps = self._recipe, self._recipe.steps_per_epoch
        kernels = [weight.data for weight in self.network.parameters() if weight.ndim > 1]

        def draw(step: int) -> Batch:
            # AdamW's decay, on the kernels alone; the loop's own is a penalty on every parameter.
            rate = recipe.schedule().rate_at(epoch + (step + 1) / steps)
            for kernel in kernels:
                kernel.mul_(1 - rate * recipe.weight_decay)
            return self._sampler.draw(size, rng)._asdict()

        return steps, map(draw, range(steps))

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        vectors = self.network(batch["crops"])
        return contrastive_loss(vectors, batch["different"], self._recipe.temperature)

    def validate(self) -> Scores | None:
        scores = {name: each.rank1(self._embed) for name, each in self._lineups.items()}
        return {"rank-1": fmean(scores.values())} | scores if scores else None

    def _embed(self, crops: np.ndarray) -> np.ndarray:
        batches, network = np.array_split(crops, math.ceil(len(crops) / 64)), self.network.eval()
        return np.concatenate([run_in_torch(network, {"crops": batch})[0] for batch in batches])


def _history(
    clips: Sequence[Clip], val_clips: Sequence[Clip], recipe: EncoderRecipe, seed: int
) -> dict[str, Any]:
    """What decides a run's result. Paths are cut to their names, since weight files get shared."""
    stills = recipe.stills and Path(recipe.stills).name
    return {
        "recipe": asdict(replace(recipe, init=Path(recipe.init).name, stills=stills)),
        "seed": seed,
        "clips": [clip.name for clip in clips],
        "val_clips": [clip.name for clip in val_clips],
    }


def _initial_model(recipe: EncoderRecipe) -> tuple[Embedder, tuple[int, int]]:
    """The network to start from, and the (height, width) of its crops."""
    if recipe.init != "scratch":
        weights = load_osnet_weights(recipe.init)
        model = Embedder.from_tensors(weights.tensors, weights.source)
        return model, recipe.crop_size or weights.crop_size
    model = Embedder(recipe.architecture)
    for name, parameter in model.named_parameters():
        if name.endswith(".conv3.bn.weight"):  # blocks that start as identities learn sooner
            torch.nn.init.zeros_(parameter)
    return model, recipe.crop_size or TORCHREID_CROP_SIZE


def _read_data(
    clips: Sequence[Clip],
    val_clips: Sequence[Clip],
    recipe: EncoderRecipe,
    crop_size: tuple[int, int],
) -> tuple[BatchSampler, dict[str, Lineups]]:
    stills: dict[Path, Scene] = {}
    if recipe.stills:
        stills = read_stills(Path(recipe.stills).expanduser(), recipe.stills_classes, crop_size)
        for prefix in recipe.stills_held_out:
            if not any(path.name.startswith(prefix) for path in stills):
                raise InputError(f"{recipe.stills}: no still's name starts with {prefix!r}")
    held_out = [
        stills.pop(path) for path in list(stills) if path.name.startswith(recipe.stills_held_out)
    ]
    scenes = read_clips(clips, crop_size, recipe.frames_per_s, recipe.max_crops)
    sampler = BatchSampler(scenes, list(stills.values()), recipe, crop_size)
    val_crops = math.ceil(_VAL_CROPS_SHARE * recipe.max_crops)
    val_scenes = read_clips(val_clips, crop_size, recipe.frames_per_s, val_crops)
    lineups = {
        "rank-1 on clips": Lineups.of_clips(val_scenes, recipe.val_gap_s, crop_size),
        "rank-1 on stills": Lineups.of_stills(held_out, crop_size),
    }
    return sampler, {name: each for name, each in lineups.items() if each.questions}
