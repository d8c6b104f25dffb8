"""`hockeymot track` on simulated 720p video beside the usual stack, in wall time on every core.

    python -m benchmarks.video_speed [--seconds 30] [--seed 200000]
    python -m benchmarks.video_speed --memory VIDEO ...

The usual stack is the same detector in eager PyTorch on every frame, eager OSNet x0.25 at its own
256x128 on each confident box, and BoT-SORT with camera compensation from the `trackers` package.
That BoT-SORT takes no embeddings, so OSNet costs it time only, and its weights are random. Its
start-up is not counted. Ours is a whole process, start-up included, with the networks prepared.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks.timing import whole_process
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.identities import count_ids
from hockeymot.detections import Detections
from hockeymot.evaluation.metrics import evaluate
from hockeymot.files import cache_folder
from hockeymot.io.mot import MotReader
from hockeymot.io.video import write_video
from hockeymot.simulation.broadcast import simulate_clip


def run_ours(video: Path, out: Path, *overrides: str) -> tuple[float, float]:
    """Wall seconds and peak megabytes of one run that finds no survey in the cache."""
    shutil.rmtree(cache_folder("surveys"), ignore_errors=True)
    command = [sys.executable, "-m", "hockeymot", "track", video, f"out={out}", "overwrite=true"]
    used = whole_process([*command, "render=false", *overrides])
    print(used.log, file=sys.stderr)  # it has the seconds of each stage
    return used.wall_s, used.peak_mb


def run_usual_stack(video: Path, fps: float) -> tuple[BoxTable, dict[str, float]]:
    import cv2
    import torch
    from trackers import BoTSORTTracker

    from hockeymot.appearance.crops import cut_crops
    from hockeymot.appearance.osnet import Embedder
    from hockeymot.appearance.weights import TORCHREID_CROP_SIZE
    from hockeymot.detection.detector import CONFIDENT, load_eager_detector
    from hockeymot.runtime import run_in_torch

    detector, osnet = load_eager_detector(), Embedder("osnet_x0_25").eval()
    tracker = BoTSORTTracker(
        frame_rate=fps, track_activation_threshold=CONFIDENT, high_conf_det_threshold=CONFIDENT
    )
    torch.set_num_threads(cores := len(os.sched_getaffinity(0)))
    cv2.setNumThreads(cores)
    torch.set_flush_denormal(True)
    capture, frames, seconds = cv2.VideoCapture(str(video)), [], defaultdict(float)

    def timed(stage, work, *arguments):
        start = time.perf_counter()
        result = work(*arguments)
        seconds[stage] += time.perf_counter() - start
        return result

    while (picture := timed("decoding", capture.read)[1]) is not None:
        (found,) = timed("detection", detector.detect, [picture])
        if len(
            crops := cut_crops(picture, found.xyxy[found.scores >= CONFIDENT], TORCHREID_CROP_SIZE)
        ):
            timed("appearance", run_in_torch, osnet, {"crops": crops})
        given = Detections(found.xyxy, found.scores).to_supervision()
        tracked = timed("tracking", tracker.update, given, picture)
        frames.append(Detections.from_supervision(tracked[tracked.tracker_id >= 0]))
    return BoxTable.from_frames(frames), seconds


def compare(clip: Clip, folder: Path) -> None:
    video, duration_s = folder / "game.mp4", clip.length / clip.fps
    write_video(video, clip.pictures.read(range(1, clip.length + 1)), clip.fps)
    out = folder / "out"
    run_ours(video, out, "end=2")  # prepares the networks
    ours_s = float(np.median([run_ours(video, out)[0] for _ in range(3)]))
    usual, stages = run_usual_stack(video, clip.fps)
    runs = {
        "usual stack": (usual, sum(stages.values())),
        "hockeymot": (MotReader(clip.image_size).results(out / "game.txt"), ours_s),
    }
    rows = [
        {"": name, "wall s": wall_s, "video s a wall s": duration_s / wall_s}
        | evaluate({clip: tracks}, "trackeval").overall
        for name, (tracks, wall_s) in runs.items()
    ]
    print(tabulate(rows, "keys", floatfmt=".2f"))
    print(f"{sum(stages.values()) / ours_s:.2f}x. The usual stack's wall seconds:")
    print(", ".join(f"{stage} {spent_s:.1f}" for stage, spent_s in stages.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--seed", type=int, default=200_000)
    parser.add_argument("--memory", type=Path, nargs="+", default=[])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOCKEYMOT_CACHE"] = scratch
        for path in given.memory[:1]:
            run_ours(path, Path(scratch), "end=2")
        for path in given.memory:
            print("{}: {:.1f} s, {:.0f} MB".format(path.name, *run_ours(path, Path(scratch))))
        if not given.memory:
            clip = simulate_clip(given.seed, duration_s=given.seconds)
            compare(replace(clip, labels=count_ids(clip.labels, "stay")), Path(scratch))
