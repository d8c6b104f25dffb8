"""`hockeymot train target=detector`."""

import logging
import shlex
from dataclasses import dataclass

import numpy as np

from hockeymot.checkpoints import BEST, LAST
from hockeymot.cli.config import Call
from hockeymot.cli.datasets import load_clips, validation_clips
from hockeymot.cli.outputs import claim_outputs
from hockeymot.data.yolo import read_yolo
from hockeymot.detection.detector import read_detector_weights
from hockeymot.errors import InputError
from hockeymot.runtime import Device, resolve_device
from hockeymot.settings import Seed
from hockeymot.training.detector_pictures import (
    Labelled,
    from_clips,
    from_stills,
    pictures_fingerprint,
)
from hockeymot.training.detector_recipe import DetectorRecipe

log = logging.getLogger(__name__)

RESULT = "detector.safetensors"
_MOST_VALIDATION_PICTURES = 300


@dataclass(frozen=True)
class _Run:
    seed: Seed
    device: Device


def run(call: Call) -> None:
    settings, recipe = call.top(_Run), call.group(DetectorRecipe, "detector_training")
    device = resolve_device(settings.device)
    start = None if recipe.init == "imagenet" else read_detector_weights(recipe.init)
    stills = read_yolo(recipe.stills) if recipe.stills else []
    train_stills, val_stills = ([s for s in stills if s.split == k] for k in ("train", "val"))
    share = recipe.stills_share if stills else 0
    pictured = from_stills(train_stills, recipe.classes, recipe.max_pictures)
    if stills and not any(len(picture.boxes()) for picture in pictured):
        raise InputError(
            f"{recipe.stills}: no training still has a person; name your classes, "
            "as in detector_training.classes.skater=[NAME]"
        )
    weights = _still_weights(pictured, recipe.stills_weights)
    clips = load_clips(call, "train") if share < 1 else []
    filmed = from_clips(clips, recipe.frames_per_s, recipe.max_pictures)
    if clips and not filmed:
        raise InputError("the training clips have no labelled boxes")
    weights = np.r_[share * weights, np.full(len(filmed), (1 - share) / max(len(filmed), 1))]

    val = from_stills(val_stills, recipe.classes, _MOST_VALIDATION_PICTURES)
    if not stills or call.settings["data"]["name"] != "sim":  # real stills need a real judge
        val += from_clips(validation_clips(call), recipe.frames_per_s, _MOST_VALIDATION_PICTURES)
    if not any(len(picture.boxes()) for picture in val):
        val = []
        log.info("Without validation pictures, the scores will not be calibrated.")
    data = {"train": pictures_fingerprint(pictured + filmed), "val": pictures_fingerprint(val)}
    if start:
        data["init"] = start.fingerprint("network.")
    out = claim_outputs(call, [BEST, LAST, RESULT], [start.path] if start else [], data=data)

    import torch

    from hockeymot.training.detector import DetectorTask, write_detector
    from hockeymot.training.detector_views import Views
    from hockeymot.training.loop import fit

    log.info(
        "Training on %d stills and %d frames on %s; run the same command with out=%s to resume.",
        *(len(pictured), len(filmed), device, out),
    )
    torch.manual_seed(settings.seed)
    sources = [clip.name for clip in clips] + ([recipe.stills.name] if recipe.stills else [])
    views = Views(pictured + filmed, weights)
    task = DetectorTask(start, views, val, recipe.steps_per_epoch, tuple(sources))
    write_detector(
        fit(task, recipe.schedule(recipe.validate_every), out, device, settings.seed),
        val,
        out / RESULT,
        device,
    )
    print(f"To use it:\nhockeymot track VIDEO {shlex.quote(f'detector={out / RESULT}')}")


def _still_weights(stills: list[Labelled], by_prefix: dict[str, float]) -> np.ndarray:
    """(N,) chances that sum to 1."""
    weights = np.ones(len(stills))
    for prefix, weight in by_prefix.items():
        weights[[still.name.startswith(prefix) for still in stills]] = weight
    if stills and not weights.any():
        raise InputError("detector_training.stills_weights leaves no still to train on")
    return weights / weights.sum()
