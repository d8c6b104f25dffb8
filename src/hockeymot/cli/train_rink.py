"""`hockeymot train target=rink`."""

import logging
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from hockeymot.checkpoints import BEST, LAST, Provenance, load_checkpoint, save_compact
from hockeymot.cli.config import Call
from hockeymot.cli.outputs import claim_outputs
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.rink.evidence import RinkReader
from hockeymot.rink.markings import RINKS, RinkName
from hockeymot.rink.registration import WEIGHTS
from hockeymot.runtime import Device, resolve_device
from hockeymot.settings import Count, Positive, Seed
from hockeymot.training.rink_arenas import Scraps
from hockeymot.training.rink_footage import read_shots, solved_views
from hockeymot.training.schedule import ShortSchedule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Run:
    seed: Seed
    device: Device


@dataclass(frozen=True)
class RinkRecipe(ShortSchedule):
    """`configs/rink_training/default.yaml` explains each field."""

    init: str
    footage: tuple[str, ...]
    rink: RinkName
    real_share: Annotated[float, Meta(ge=0, le=0.9)]
    step_s: Positive
    max_pictures: Count


def run(call: Call) -> None:
    settings, recipe = call.top(_Run), call.group(RinkRecipe, "rink_training")
    device = resolve_device(settings.device)
    init = {"shipped": WEIGHTS, "imagenet": None}.get(recipe.init, Path(recipe.init).expanduser())
    start = load_checkpoint(init, "rink") if init else None
    sources = [read_shots(name, recipe.step_s, recipe.max_pictures) for name in recipe.footage]
    pictures = [picture for shots in sources for shot in shots for picture in shot]
    scraps = Scraps.cut_from(pictures)
    if not scraps.patches or not scraps.figures:
        raise InputError("rink_training.footage must name footage that shows a crowd and players")
    data = {"train": fingerprint(*pictures)}
    if start:
        data["init"] = start.fingerprint("network.")
    out = claim_outputs(call, [BEST, LAST, WEIGHTS.name], [init] if init else [], data=data)

    solved = []
    if init and recipe.real_share:
        reader = RinkReader(init, device)
        for name, shots in zip(recipe.footage, sources, strict=True):
            solved.append(solved_views(shots, RINKS[recipe.rink], reader))
            log.info("%s: %d of %d pictures solved.", name, len(solved[-1]), sum(map(len, shots)))

    import torch

    from hockeymot.rink.network import RinkNetwork
    from hockeymot.training.loop import fit
    from hockeymot.training.rink import RinkTask

    torch.manual_seed(settings.seed)
    network = RinkNetwork(pretrained=start is None)
    if start:
        start.load_into(network)
    names = tuple(Path(name).name for name in recipe.footage)
    provenance = Provenance("rink", {}, (), None, "metres", names)
    real = [views for views in solved if views]
    task = RinkTask(network, provenance, scraps, real, recipe.real_share, recipe.steps_per_epoch)
    log.info("Training on %s; run the same command with out=%s to resume.", device, out)
    fit(task, recipe.schedule(), out, device, settings.seed)
    save_compact(out / WEIGHTS.name, provenance, network)
    print(f"To use it:\nhockeymot track VIDEO {shlex.quote(f'rink_weights={out / WEIGHTS.name}')}")
