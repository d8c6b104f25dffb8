"""The paper's whole training beside its target, and each network's speed, in wall time.

    python -m benchmarks.gpu
    python -m benchmarks.gpu --device cpu train.epochs=1 objective.pairs_per_epoch=160

It fetches MHPTD's labels if they are missing. Settings after the options go to `hockeymot train`,
which is timed as a whole process, start-up and validation included, with its kernels compiled.
The networks run on simulated pictures and boxes.
"""

import argparse
import math
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate

from benchmarks.operators import Operators
from hockeymot import InputError, load_tracker
from hockeymot.appearance.encoder import load_encoder
from hockeymot.checkpoints import LAST, load_checkpoint
from hockeymot.cli.config import compose_call
from hockeymot.cues import observe
from hockeymot.detection.detector import load_detector
from hockeymot.files import write_text
from hockeymot.graph.frame_pairs import PairFeatures, PaperModel
from hockeymot.rink.evidence import RinkReader
from hockeymot.rink.registration import WEIGHTS
from hockeymot.runtime import resolve_device
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.trackers.paper import PaperSettings
from hockeymot.training.objectives import PaperObjective
from hockeymot.training.paper import PaperTask
from hockeymot.training.schedule import Schedule
from hockeymot.training.steps import Steps

TARGET_S = 120  # on an H100
RECIPE = "experiment=paper_boxes"


def command(*words: str) -> float:
    """Wall seconds."""
    start = time.perf_counter()
    if status := subprocess.run([sys.executable, "-m", "hockeymot", *words]).returncode:
        raise SystemExit(status)
    return time.perf_counter() - start


def time_training(data: Path, device: str, overrides: list[str]) -> list[list[str]]:
    command("download", f"out={data}")
    words = ["train", RECIPE, f"data.root={data}", f"device={device}"]
    with tempfile.TemporaryDirectory() as out:
        command(*words, "train.epochs=1", "objective.pairs_per_epoch=16", f"out={out}/first")
        seconds = command(*words, *overrides, f"out={out}/timed")
        last = load_checkpoint(Path(out, "timed", LAST))
    steps = int(last.arrays["optimizer.0.step"])
    target = f"{TARGET_S} s on an H100: {'met' if seconds <= TARGET_S else 'missed'} here"
    if overrides:
        target = f"none with {' '.join(overrides)}"
    return [
        [f"Training, {last.progress['epochs']} epoch(s)", f"{seconds:.1f} s", target],
        [f"That time over its {steps:,} steps", f"{1000 * seconds / steps:.2f} ms"],
        ["Best validation IDF1", f"{last.progress['best_score']:.1f}"],
    ]


def count_operators(clip) -> int:
    """In the step that CUDA replays: gathering, both passes, clipping and Adam."""
    call = compose_call("train", [RECIPE])
    schedule, objective = call.group(Schedule, "train"), call.group(PaperObjective, "objective")
    features = PairFeatures(call.group(PaperModel, "model"), False, "picture_heights")
    seen = observe(clip, "labels", (), None)
    task = PaperTask([seen], [], features, objective, PaperSettings(), None)
    task.keep_on("cpu", math.inf)
    optimizer = torch.optim.Adam(task.network.parameters(), fused=True)
    steps = Steps(task.loss, optimizer, schedule.gradient_limit)
    batch = next(task.batches(0, schedule.batch_size, np.random.default_rng(0))[1])
    steps.take(batch, 0.0)  # the first makes Adam's state
    with Operators() as operators:
        steps.take(batch, 0.0)
    return len(operators.calls)


def time_networks(clip, device: str, rounds: int) -> list[list[str]]:
    """With the work around each network. They return arrays, so each waits for the device."""
    pictures = list(clip.pictures.read(range(1, clip.length + 1, clip.length // 8)))
    detector, encoder = load_detector(device=device), load_encoder(device=device)
    reader = RinkReader(WEIGHTS, device)
    crops = encoder.cut(pictures[0], clip.labels.boxes.xyxy[:256])
    tracker = load_tracker("paper", image_size=clip.image_size, device=device)
    frames = list(observe(clip, "labels", (), None).frames())
    stages = [
        ("Detector, 720p", len(pictures), "frames", lambda: detector.detect(pictures)),
        ("OSNet", len(crops), "crops", lambda: encoder.embed_crops(crops)),
        ("Rink network", len(pictures), "frames", lambda: list(map(reader.read, pictures))),
        ("tracker=paper", len(frames), "frames", lambda: deque(tracker.track(frames), 0)),
    ]
    rows = []
    for name, count, unit, work in stages:
        seconds = []
        for _ in range(rounds + 1):
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
        rows.append([name, f"{count / statistics.median(seconds[1:]):,.0f} {unit}/s"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--data", type=Path, default=Path("data/mhptd"))
    parser.add_argument("--out", type=Path, default=Path("outputs/gpu-check/times.md"))
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    try:
        resolve_device(args.device)
    except InputError as error:
        raise SystemExit(str(error)) from None
    clip = simulate_clip(200_000, duration_s=10, fps=30)
    rows = time_training(args.data, args.device, args.overrides)
    rows.append(["Operators in a step", str(count_operators(clip))])
    rows += time_networks(clip, args.device, args.rounds)
    card = torch.cuda.get_device_name() if args.device == "cuda" else f"CPU, {platform.machine()}"
    table = tabulate(rows, ["", "Measured", "Target"], "github", disable_numparse=True)
    write_text(args.out, report := f"{card}; torch {torch.__version__}\n\n{table}\n")
    print(f"\n{report}\nWritten to {args.out}.")


if __name__ == "__main__":
    main()
