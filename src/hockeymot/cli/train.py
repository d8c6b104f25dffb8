"""`hockeymot train`."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hockeymot.checkpoints import BEST, LAST, load_checkpoint
from hockeymot.cli.config import Call
from hockeymot.cli.console import resumable
from hockeymot.cli.datasets import (
    data_fingerprint,
    has_labelled_split,
    load_clips,
    mot_layout,
    validation_clips,
    with_detections,
)
from hockeymot.cli.outputs import claim_outputs
from hockeymot.cli.tracking import describe_input, read_request
from hockeymot.clip import Clip
from hockeymot.cues import box_source, choose_cues, observe
from hockeymot.detections import CUES
from hockeymot.errors import InputError
from hockeymot.extensions import added_code
from hockeymot.files import fingerprint
from hockeymot.pipeline import Request
from hockeymot.progress import progress_bar
from hockeymot.runtime import resolve_device
from hockeymot.settings import Seed
from hockeymot.trackers.loading import LEARNED, find_weights
from hockeymot.training.schedule import Schedule

if TYPE_CHECKING:
    from hockeymot.training.loop import Task

log = logging.getLogger(__name__)

_SHAPING = ("graph", "trackers", "training")
# The settings that `eval` must be given too.
_FOR_EVAL = (
    "data",
    "tracker",
    "appearance",
    "format",
    "experiment",
    "cues",
    "detections",
    "detector",
    "ids",
    "homography_gap_s",
    "homography_error_m",
    "homography_error_memory_s",
    "fps",
    "image_size",
)


@dataclass(frozen=True)
class _Run:
    target: Literal["tracker", "encoder"]
    seed: Seed
    online_checkpoint: Path | None
    out: Path | None
    overwrite: bool


def run(call: Call) -> None:
    if not (trained := fit(call)):
        return
    given = {k: v for k, v in call.overrides.items() if k.split(".")[0] in _FOR_EVAL}
    given.pop("data.split", None)
    data = call.settings["data"]
    if not has_labelled_split(call, "test"):
        splits = (data["val_split"], data["split"], "train")
        if split := next((name for name in splits if has_labelled_split(call, name)), None):
            given["data.split"] = split
        if split in (None, "train", data["split"]) and (names := mot_layout(call).usual_held_out()):
            print(
                "It was trained on every clip, so its scores on them will flatter. For a fair "
                f"figure, train with {shlex.quote('data.held_out=[' + ','.join(names) + ']')}."
            )
    if "checkpoint" not in trained:
        given["tracker"] = "online"
    words = [f"{name}={text}" for name, text in (given | trained).items()]
    print(f"To evaluate it:\n{shlex.join(['hockeymot', 'eval', *call.flags(), *words])}")


def fit(call: Call) -> dict[str, str]:
    """Train, and return the setting by which `eval` takes the result, if it is one for `eval`."""
    if (target := call.settings["target"]) in ("detector", "rink"):
        import_module(f"hockeymot.cli.train_{target}").run(call)
        return {}
    settings, request = call.top(_Run), read_request(call)
    if settings.target == "tracker" and request.tracker not in LEARNED:
        raise InputError(
            f"tracker={request.tracker} has nothing to train; score it with `hockeymot eval`"
        )
    train, val = load_clips(call, "train"), validation_clips(call)
    if not any(clip.labels for clip in train):
        raise InputError("the training clips have no labelled boxes")
    if not val and not call.point:
        log.info("There is no validation split, so the last weights will count as the best.")
    train, val = with_detections(call, train), with_detections(call, val)
    work = _fit_encoder if settings.target == "encoder" else _fit_tracker
    return work(call, settings, request, train, val)


def _data(train: list[Clip], val: list[Clip], with_pictures: bool) -> dict[str, str]:
    splits = {"train": train, "val": val}
    data = {name: data_fingerprint(clips, with_pictures) for name, clips in splits.items()}
    return data | {"code": _shaping_code()}


@cache  # a process keeps the code that it has loaded
def _shaping_code() -> str:
    """A hash of the code that shapes the weights: a run must not go on after that is edited."""
    package = Path(__file__).parents[1]
    ours = (path for part in _SHAPING for path in sorted((package / part).rglob("*.py")))
    return fingerprint(*ours, *added_code())


def _fit_encoder(
    call: Call, run: _Run, request: Request, train: list[Clip], val: list[Clip]
) -> dict[str, str]:
    from hockeymot.data.yolo import read_yolo
    from hockeymot.training.encoder_recipe import EncoderRecipe

    recipe = call.group(EncoderRecipe, "encoder_training")
    from hockeymot.training.encoder import BEST_FILE, train_encoder

    data, init = _data(train, val, True), Path(recipe.init).expanduser()
    if init.is_file():
        data["init"] = fingerprint(init)
    if recipe.stills:
        stills = read_yolo(Path(recipe.stills).expanduser())
        data["stills"] = fingerprint(*(part for one in stills for part in (one.path, one.xyxy)))
    out = claim_outputs(call, [BEST, LAST, BEST_FILE], [init] * init.is_file(), data=data)
    best = train_encoder(train, val, recipe, out, request.device, run.seed)
    return {"appearance.weights": str(best)}


def _fit_tracker(
    call: Call, run: _Run, request: Request, train: list[Clip], val: list[Clip]
) -> dict[str, str]:
    schedule = call.group(Schedule, "train")
    prepare = _paper_task if request.tracker == "paper" else _rollout_task
    make_task, data = prepare(call, run, request, train, val)
    if run.out and not run.overwrite and (done := _epochs_done(run.out)) > schedule.epochs:
        raise InputError(f"{run.out} has had {done} epochs; for fewer, choose another out=")
    out = claim_outputs(call, [BEST, LAST], data=data)
    if (done := _epochs_done(out)) > schedule.epochs:
        (out / LAST).unlink()
        claim_outputs(call, [BEST, LAST], data=data)  # so that the record starts anew too
    elif done == schedule.epochs and (out / BEST).exists():
        log.info("%s has had its %d epochs.", out, done)
        return {"checkpoint": str(out / BEST)}

    import torch

    from hockeymot.training import loop

    device = resolve_device(request.device)
    log.info("Training on %s into %s.", device, out)
    torch.manual_seed(run.seed)
    with resumable(out):
        return {"checkpoint": str(loop.fit(make_task(), schedule, out, device, run.seed))}


def _epochs_done(out: Path) -> int:
    done = load_checkpoint(out / LAST).progress.get("epochs") if (out / LAST).exists() else 0
    return done if isinstance(done, int) else 0  # resuming names what is wrong with it


def _paper_task(
    call: Call, _: _Run, request: Request, train: list[Clip], val: list[Clip]
) -> tuple[Callable[[], Task], dict[str, str]]:
    """Check and fingerprint everything now; the function returned does the long work."""
    from hockeymot.graph.frame_pairs import PairFeatures, PaperModel, PositionUnits
    from hockeymot.training.objectives import PaperObjective

    model, objective = call.group(PaperModel, "model"), call.group(PaperObjective, "objective")
    sources = {box_source(clip, request.source) for clip in train + val}
    cues, switched_off = choose_cues(train + val, "paper", request.cues)
    if not model.positions:
        cues = tuple(cue for cue in cues if cue != "rink")
        switched_off.pop("rink", None)
        if not cues and not model.edge_features:
            raise InputError("model.positions=false leaves nothing to go by without appearance")
    encoder = request.encoder() if "appearance" in cues else None
    units: PositionUnits = "metres" if "rink" in cues else "picture_heights"
    features = PairFeatures(model, encoder is not None, units if model.positions else "none")

    def make() -> Task:
        from hockeymot.training.paper import PaperTask

        for source in sorted(sources):
            log.info("Input: %s.", describe_input("paper", source, cues, switched_off))
        seen = [
            observe(clip, request.source, cues, encoder)
            for clip in progress_bar(train + val, "Features", "clip")
        ]
        identity = encoder.identity if encoder else None
        return PaperTask(
            seen[: len(train)], seen[len(train) :], features, objective, request.settings, identity
        )

    data = _data(train, val, encoder is not None)
    return make, data | ({"weights": encoder.identity} if encoder else {})


def _rollout_task(
    call: Call, run: _Run, request: Request, train: list[Clip], val: list[Clip]
) -> tuple[Callable[[], Task], dict[str, str]]:
    from hockeymot.graph.hypotheses import NetworkShape
    from hockeymot.training.objectives import OfflineObjective, OnlineObjective

    shape, cues = call.group(NetworkShape, "model"), CUES if request.cues is None else request.cues
    if request.source == "labels":
        train, val = ([replace(clip, detections=None) for clip in clips] for clips in (train, val))
    log.info("Training on the labelled tracks, through simulated detectors and encoders.")
    data = _data(train, val, False)
    if request.tracker == "online":
        objective = call.group(OnlineObjective, "objective")
        from hockeymot.training.online import OnlineTask

        return lambda: OnlineTask(train, val, shape, objective, request.settings, cues), data

    pooled = call.group(OfflineObjective, "objective")
    online = find_weights("online", run.online_checkpoint, cues)
    assert online is not None
    from hockeymot.training.offline import OfflineTask

    make = partial(OfflineTask, train, val, shape, pooled, request.settings, cues, online, run.seed)
    return make, data | {"weights": fingerprint(online.path)}
