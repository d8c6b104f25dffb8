"""Tracking speed from boxes on one core, beside the `trackers` package's SORT.

    OMP_NUM_THREADS=1 python -m benchmarks.speed BENCH [--split test] [--long-frames 1000000]

Needs the `bench` extra. Every tracker gets its own type of detections ready made.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from tabulate import tabulate

import hockeymot
from benchmarks import peers
from benchmarks.timing import side_by_side
from hockeymot.cues import observe
from hockeymot.data.mot import load_mot
from hockeymot.data.sequences import ReadOptions
from hockeymot.io.mot import write_mot

TRACKERS = ("deep_eiou", "online", "offline")


def run_sort(clips: list, inputs: list, options: dict) -> None:
    for clip, frames in zip(clips, inputs, strict=True):
        _, update, _ = peers.roboflow("trackers-sort", options, int(clip.fps))
        for found in frames:
            update(found)


def run_ours(name: str, clips: list, inputs: list) -> None:
    """Loading the tracker is timed too."""
    for clip, frames in zip(clips, inputs, strict=True):
        tracker = hockeymot.load_tracker(name, image_size=clip.image_size)
        if isinstance(tracker, hockeymot.CausalTracker):
            for frame in frames:
                tracker.update(frame.detections, frame.time_s)
        else:
            deque(tracker.track(frames), maxlen=0)


def beside_sort(clips: list, options: dict, rounds: int) -> list[str]:
    ours = [list(observe(clip, "file", (), None).frames()) for clip in clips]
    theirs = [[frame.detections.to_supervision() for frame in frames] for frames in ours]
    jobs = {"SORT": partial(run_sort, clips, theirs, options)}
    seconds = side_by_side(
        jobs | {name: partial(run_ours, name, clips, ours) for name in TRACKERS}, rounds
    )
    frames = sum(clip.length for clip in clips)
    return [f"{frames / taken:,.0f} ({seconds['SORT'] / taken:.1f}x)" for taken in seconds.values()]


def long_run(name: str, clip, frames: int) -> list[str]:
    """Microseconds a frame, and peak memory, in each fifth of a clip played to and fro."""
    found = list(clip.detections.by_frame(clip.length))
    stream = (
        hockeymot.Frame(boxes, n / clip.fps) for n, boxes in enumerate(cycle(found + found[::-1]))
    )
    results = hockeymot.load_tracker(name, image_size=clip.image_size).track(stream)
    next(results)
    cells = []
    for _ in range(5):
        start = time.process_time()
        deque(islice(results, frames // 5), maxlen=0)
        each_us = 1e6 * (time.process_time() - start) / (frames // 5)
        cells.append(
            f"{each_us:.0f} us, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB"
        )
    return cells


def command_seconds(name: str, clip) -> float:
    """Wall time of `hockeymot track` on ten seconds of detections, caches warm."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "short.txt")
        write_mot(path, clip.detections[clip.detections.frames <= 10 * clip.fps])
        command = [
            sys.executable,
            "-m",
            "hockeymot",
            "track",
            path,
            f"tracker={name}",
            f"out={folder}/out",
        ]
        command += [f"fps={clip.fps}", f"image_size={np.array(clip.image_size).tolist()}"]
        taken = []
        for _ in range(6):
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            taken.append(time.perf_counter() - start)
    return statistics.median(taken[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bench", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--conditions", nargs="+", default=["noisy", "rough", "clean5"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--long-frames", type=int, default=1_000_000)
    args = parser.parse_args()
    tuned = json.loads(Path(peers.__file__).with_suffix(".json").read_text())

    rows = []
    for condition in args.conditions:
        clips = load_mot(args.bench / condition, args.split, "stay", ReadOptions())
        best = tuned[condition]
        options = best["params"] if best["tracker"] == "trackers-sort" else {}
        rows.append([condition, *beside_sort(clips, options, args.rounds)])
    print(tabulate(rows, ["Frames/s", "SORT", *TRACKERS], "github"), end="\n\n", flush=True)

    clip = load_mot(args.bench / args.conditions[0], args.split, "stay", ReadOptions())[0]
    rows = [[name, f"{command_seconds(name, clip):.2f}"] for name in ("paper", *TRACKERS)]
    print(tabulate(rows, ["hockeymot track", "Seconds"], "github"), end="\n\n", flush=True)
    if args.long_frames:
        rows = [[name, *long_run(name, clip, args.long_frames)] for name in TRACKERS]
        print(
            tabulate(
                rows,
                [f"{args.long_frames:,} frames", *(f"fifth {n}" for n in range(1, 6))],
                "github",
            )
        )


if __name__ == "__main__":
    main()
