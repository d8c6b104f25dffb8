"""Training an OSNet to tell apart the people of one picture."""

import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import trange

from hockeymot.appearance.osnet import Embedder
from hockeymot.appearance.weights import TORCHREID_CROP_SIZE, OSNetWeights, load_osnet_weights
from hockeymot.clip import Clip
from hockeymot.errors import InputError
from hockeymot.io.files import fingerprint, whole_file
from hockeymot.runtime import Device, resolve_device, run_in_torch
from hockeymot.training.encoder_batches import BatchSampler, contrastive_loss
from hockeymot.training.encoder_recipe import EncoderRecipe
from hockeymot.training.encoder_scenes import Scene, labels_of, read_clips, read_stills
from hockeymot.training.encoder_validation import Lineups

log = logging.getLogger(__name__)

BEST_FILE = "encoder.safetensors"
STATE_FILE = "encoder_state.pt"
_VAL_CROPS_SHARE = 0.2  # of `max_crops`


def train_encoder(
    clips: Sequence[Clip],
    val_clips: Sequence[Clip],
    recipe: EncoderRecipe,
    out: Path,
    device: Device,
    seed: int,
    resume: bool,
) -> Path:
    """Train on clips with labels and pictures, and return the best weight file.

    The best weights have the highest rank-1 on `val_clips` and the held-out stills; the initial
    ones compete too. With nothing to validate on, the last are kept. `resume` goes on from the
    last whole epoch in `out`, if any, and gives the weights that an unbroken run would.
    """
    target = resolve_device(device)
    for clip in (*clips, *val_clips):
        labels_of(clip)
    provenance = _provenance(clips, val_clips, recipe, seed)
    torch.manual_seed(seed)
    model, crop_size = _initial_model(recipe)
    model.to(target, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = _optimizer(model, recipe)
    run = fingerprint(repr(provenance), OSNetWeights(model.tensors(), crop_size, "").identity())
    first_epoch, best = 0, -math.inf
    if resume and (out / STATE_FILE).exists():
        first_epoch, best = _restore(out / STATE_FILE, run, model, optimizer)
    sampler, lineups = _read_data(clips, val_clips, recipe, crop_size)

    with SummaryWriter(out / "tensorboard", purge_step=first_epoch) as curves:
        for epoch in range(first_epoch, recipe.epochs + 1):  # epoch 0 only validates
            figures = {}
            if epoch:
                figures["loss"] = _train_epoch(model, optimizer, sampler, recipe, epoch, seed)
            scores = {name: each.rank1(partial(_embed, model)) for name, each in lineups.items()}
            figures |= scores
            for name, value in figures.items():
                curves.add_scalar(name, value, epoch)
            summary = ", ".join(f"{name} {value:.2f}" for name, value in figures.items())
            log.info("Epoch %d of %d: %s", epoch, recipe.epochs, summary or "nothing to validate")
            if (score := fmean(scores.values()) if scores else 0) >= best:
                best = score
                weights = OSNetWeights(model.tensors(), crop_size, str(out / BEST_FILE))
                weights.write(out / BEST_FILE, provenance | {"epoch": epoch})
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            with whole_file(out / STATE_FILE) as scratch, scratch.open("wb") as file:
                torch.save(state | {"run": run, "epoch": epoch, "best": best}, file)
    return out / BEST_FILE


def _provenance(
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


def _optimizer(model: Embedder, recipe: EncoderRecipe) -> torch.optim.Optimizer:
    kernels = [parameter for parameter in model.parameters() if parameter.ndim > 1]
    scales_and_biases = [parameter for parameter in model.parameters() if parameter.ndim == 1]
    groups: list[dict] = [{"params": kernels}, {"params": scales_and_biases, "weight_decay": 0}]
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, foreach=True)


def _restore(
    path: Path, run: str, model: Embedder, optimizer: torch.optim.Optimizer
) -> tuple[int, float]:
    """Load a stopped run; return its next epoch and its best score."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        same_run = state["run"] == run
    except Exception as error:  # an unpickler that is fed other bytes can raise anything
        raise InputError(f"{path}: not a readable training state") from error
    if not same_run:
        raise InputError(f"{path}: a run with other settings, clips or seed; choose another out=")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return state["epoch"] + 1, state["best"]


def _read_data(
    clips: Sequence[Clip],
    val_clips: Sequence[Clip],
    recipe: EncoderRecipe,
    crop_size: tuple[int, int],
) -> tuple[BatchSampler, dict[str, Lineups]]:
    stills: dict[str, Scene] = {}
    if recipe.stills:
        stills = read_stills(Path(recipe.stills).expanduser(), recipe.stills_classes, crop_size)
        for prefix in recipe.stills_held_out:
            if not any(name.startswith(prefix) for name in stills):
                raise InputError(f"{recipe.stills}: no still's name starts with {prefix!r}")
    held_out = [
        stills.pop(name) for name in list(stills) if name.startswith(recipe.stills_held_out)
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


def _train_epoch(
    model: Embedder,
    optimizer: torch.optim.Optimizer,
    sampler: BatchSampler,
    recipe: EncoderRecipe,
    epoch: int,
    seed: int,
) -> float:
    """Train epoch 1, 2, ... and return its mean loss."""
    model.train()
    device = model.mean.device
    rng = np.random.default_rng([seed, epoch])  # so that resuming needs no random state
    steps = recipe.steps_per_epoch
    losses = []
    for step in trange(steps, desc=f"Epoch {epoch}", unit="step", leave=False, disable=None):
        progress = ((epoch - 1) * steps + step + 0.5) / (recipe.epochs * steps)
        for group in optimizer.param_groups:
            group["lr"] = recipe.learning_rate * _schedule(progress, recipe.warmup_share)
        crops, different = (torch.from_numpy(array).to(device) for array in sampler.draw(rng))
        loss = contrastive_loss(model(crops), different, recipe.temperature)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise InputError(f"training diverged in epoch {epoch}; lower the learning rate")
    return fmean(losses)


def _schedule(progress: float, warmup_share: float) -> float:
    """The share of the peak rate: a ramp, then half a cosine."""
    if progress < warmup_share:
        return progress / warmup_share
    return (1 + math.cos(math.pi * (progress - warmup_share) / (1 - warmup_share))) / 2


def _embed(model: Embedder, crops: np.ndarray) -> np.ndarray:
    model.eval()
    batches = np.array_split(crops, math.ceil(len(crops) / 64))
    return np.concatenate([run_in_torch(model, {"crops": batch})[0] for batch in batches])
