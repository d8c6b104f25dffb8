"""The training loop that every network shares."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
import torch

from hockeymot.checkpoints import BEST, LAST, Provenance, save_checkpoint
from hockeymot.clip import BoxTable
from hockeymot.cues import Observed
from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Scores, evaluate
from hockeymot.progress import progress_bar
from hockeymot.trackers.base import Tracker
from hockeymot.training.curves import forget_points_after, write_points
from hockeymot.training.episodes import Episode
from hockeymot.training.resuming import Progress, moments_of, resume
from hockeymot.training.schedule import Schedule
from hockeymot.training.steps import Inputs, ReplayedSteps, Steps

log = logging.getLogger(__name__)

Batch = dict[str, np.ndarray]
_CURVES = "tensorboard"


class Task(Protocol):
    """What differs between networks."""

    network: torch.nn.Module
    provenance: Provenance

    def batches(
        self, epoch: int, size: int, rng: np.random.Generator
    ) -> tuple[int, Iterator[Inputs]]:
        """How many batches this epoch has, and the batches. All chance comes from `rng`."""

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor: ...

    def validate(self) -> Scores | None:
        """Scores on held-out data, if there is any. The highest first score picks the weights."""


@runtime_checkable
class ResidentTask(Protocol):
    """A task whose data can stay on a device."""

    def keep_on(self, device: str, room_bytes: int) -> bool:
        """Move the data there, and say whether its steps now suit `ReplayedSteps`."""


def validation_scores(
    clips: Sequence[Observed | Episode], make_tracker: Callable[[tuple[int, int]], Tracker]
) -> Scores | None:
    """Pooled scores of the tracker that `make_tracker` gives for each picture size."""
    results = {
        seen.clip: BoxTable.from_frames(make_tracker(seen.clip.image_size).track(seen.frames()))
        for seen in clips
    }
    if not results:
        return None
    overall = evaluate(results, "trackeval", hota=False).overall
    return {name: overall[name] for name in ("IDF1", "IDsw", "MOTA")}


def fit(task: Task, schedule: Schedule, out: Path, device: str, seed: int) -> Path:
    """Train, going on from `out`'s last checkpoint if it has one. Returns the best checkpoint."""
    torch.set_num_threads(schedule.threads)
    torch.set_flush_denormal(True)  # vanishing gradients would else slow the CPU by half
    try:
        _fit(task, schedule, out, device, seed)
    except torch.OutOfMemoryError as error:
        raise InputError(
            "the GPU ran out of memory; free it, take smaller batches, or set device=cpu"
        ) from error
    return out / BEST


def _fit(task: Task, schedule: Schedule, out: Path, device: str, seed: int) -> None:
    network = task.network.to(device)
    if schedule.compile:
        network.compile(dynamic=True)
    optimizer = torch.optim.Adam(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    progress = Progress(epochs=0, best_score=None)
    if (out / LAST).exists():
        progress = resume(out / LAST, task.provenance, network, optimizer)
        validated = progress.epochs >= min(schedule.validate_every, schedule.epochs)
        if validated and not (out / BEST).exists():
            raise InputError(f"{out / BEST} is missing; put it back, or choose another out=")
        log.info("Resuming after epoch %d.", progress.epochs)
    forget_points_after(out / _CURVES, progress.epochs)
    kind = ReplayedSteps if _can_replay(task, device) else Steps
    steps = kind(task.loss, optimizer, schedule.gradient_limit)

    begun_s, first = time.monotonic(), progress.epochs
    for done in range(progress.epochs + 1, schedule.epochs + 1):
        loss = _train_epoch(task, steps, schedule, done - 1, seed)
        progress.epochs = done
        weights = {f"network.{k}": v.cpu().numpy() for k, v in network.state_dict().items()}
        scores: Scores = {}
        if done % schedule.validate_every == 0 or done == schedule.epochs:
            scores = task.validate() or {}
            score, best = next(iter(scores.values()), None), progress.best_score
            if score is None or best is None or score >= best:
                progress.best_score = score
                save_checkpoint(out / BEST, task.provenance, weights, asdict(progress))
        points = {"train/loss": loss, "train/learning_rate": schedule.rate_at(done)}
        write_points(out / _CURVES, done, points | {f"val/{k}": v for k, v in scores.items()})
        # Written last: an epoch stopped before this is run again, and writes the others again.
        arrays = weights | moments_of(optimizer)
        save_checkpoint(out / LAST, task.provenance, arrays, asdict(progress))
        shown = "".join(f", validation {name} {value:.4g}" for name, value in scores.items())
        left_s = (time.monotonic() - begun_s) / (done - first) * (schedule.epochs - done)
        shown += f"; about {left_s / 60:.0f} min left" * (left_s > 60)
        log.info("Epoch %d/%d: loss %.4g%s", done, schedule.epochs, loss, shown)


def _can_replay(task: Task, device: str) -> bool:
    """The data may take half of the free memory; the rest is for steps and validation."""
    if device != "cuda" or not isinstance(task, ResidentTask):
        return False
    return task.keep_on(device, torch.cuda.mem_get_info()[0] // 2)


def _train_epoch(task: Task, steps: Steps, schedule: Schedule, epoch: int, seed: int) -> float:
    """The mean loss. All chance, a user's dropout too, depends on the seed and the epoch alone."""
    torch.manual_seed(int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0]))
    count, batches = task.batches(epoch, schedule.batch_size, np.random.default_rng([seed, epoch]))
    task.network.train()
    steps.total.zero_()
    bar = progress_bar(batches, f"Epoch {epoch + 1}", "batch", total=count)
    for number, batch in enumerate(bar, 1):
        steps.take(batch, schedule.rate_at(epoch + number / count))
    if not math.isfinite(mean := steps.total.item() / count):
        raise InputError(f"training diverged in epoch {epoch + 1}; lower the learning_rate")
    return mean
