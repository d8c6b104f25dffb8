"""The training loop that every network shares."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from hockeymot.checkpoints import BEST, LAST, Provenance, load_checkpoint, save_checkpoint
from hockeymot.clip import BoxTable
from hockeymot.cues import Observed
from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Scores, evaluate
from hockeymot.trackers.base import Tracker
from hockeymot.training.episodes import Episode
from hockeymot.training.schedule import Schedule

log = logging.getLogger(__name__)

Batch = dict[str, np.ndarray]


class Task(Protocol):
    """What differs between networks."""

    network: torch.nn.Module
    provenance: Provenance

    def batches(
        self, epoch: int, size: int, rng: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        """How many batches this epoch has, and the batches. All chance comes from `rng`."""

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor: ...

    def validate(self) -> Scores | None:
        """Scores on held-out data, if there is any. The highest first score picks the weights."""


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
    network = task.network.to(device)
    if schedule.compile:
        network.compile(dynamic=True)
    optimizer = torch.optim.Adam(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    progress: dict[str, Any] = {"epochs": 0, "best_score": None}
    if (out / LAST).exists():
        progress = _resume(out / LAST, task, optimizer)
        log.info("Resuming after epoch %d.", progress["epochs"])

    with SummaryWriter(str(out / "tensorboard"), purge_step=progress["epochs"] + 1) as curves:
        for epoch in range(progress["epochs"], schedule.epochs):
            loss = _train_epoch(
                task, optimizer, schedule, epoch, np.random.default_rng([seed, epoch])
            )
            done = progress["epochs"] = epoch + 1
            curves.add_scalar("train/loss", loss, done)
            curves.add_scalar("train/learning_rate", optimizer.param_groups[0]["lr"], done)
            line = f"Epoch {done}/{schedule.epochs}: loss {loss:.4g}"
            weights = {f"network.{k}": v.cpu().numpy() for k, v in network.state_dict().items()}
            if done % schedule.validate_every == 0 or done == schedule.epochs:
                scores = task.validate() or {}
                for name, value in scores.items():
                    line += f", validation {name} {value:.4g}"
                    curves.add_scalar(f"val/{name}", value, done)
                score, best = next(iter(scores.values()), None), progress["best_score"]
                if score is None or best is None or score >= best:
                    progress["best_score"] = score
                    save_checkpoint(out / BEST, task.provenance, weights, progress)
            save_checkpoint(out / LAST, task.provenance, weights | _moments(optimizer), progress)
            log.info(line)
    return out / BEST


def _train_epoch(
    task: Task,
    optimizer: torch.optim.Optimizer,
    schedule: Schedule,
    epoch: int,
    rng: np.random.Generator,
) -> float:
    count, batches = task.batches(epoch, schedule.batch_size, rng)
    parameters = list(task.network.train().parameters())
    total = parameters[0].new_zeros(())  # summed on the device, so that no step waits for it
    bar = tqdm(batches, f"Epoch {epoch + 1}", count, leave=False, unit="batch", mininterval=0.5)
    for number, batch in enumerate(bar):
        optimizer.param_groups[0]["lr"] = schedule.rate_at(epoch + (number + 1) / count)
        loss = task.loss({k: torch.from_numpy(v).to(total.device) for k, v in batch.items()})
        optimizer.zero_grad()
        loss.backward()
        if schedule.gradient_limit:
            torch.nn.utils.clip_grad_norm_(parameters, schedule.gradient_limit, foreach=True)
        optimizer.step()
        total += loss.detach()
    if not math.isfinite(mean := total.item() / count):
        raise InputError(f"training diverged in epoch {epoch + 1}; lower train.learning_rate")
    return mean


def _moments(optimizer: torch.optim.Optimizer) -> dict[str, np.ndarray]:
    return {
        f"optimizer.{index}.{name}": value.cpu().numpy()
        for index, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }


def _resume(path: Path, task: Task, optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    checkpoint = load_checkpoint(path)
    if checkpoint.provenance != task.provenance:
        raise InputError(f"{path} was trained on other clips, cues or weights; choose another out=")
    checkpoint.load_into(task.network)
    state: dict[int, dict[str, torch.Tensor]] = {}
    parameters = optimizer.param_groups[0]["params"]
    for key, value in checkpoint.part("optimizer.").items():
        index, name = key.split(".")
        moment = torch.tensor(value)
        if value.ndim:  # fused Adam ignores strides, so it must lie in memory as its parameter does
            moment = torch.empty_like(parameters[int(index)]).copy_(moment)
        state.setdefault(int(index), {})[name] = moment
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return checkpoint.progress
