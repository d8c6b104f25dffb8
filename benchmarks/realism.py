"""Compare the simulator's boxes with real labelled ones.

python benchmarks/realism.py SPLIT_FOLDER [--clips 40]
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from tabulate import tabulate

from hockeymot.boxes import footpoints, iou, to_xywh
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.mot import load_mot
from hockeymot.data.sequences import ReadOptions
from hockeymot.rink.homography import rink_positions
from hockeymot.simulation.broadcast import simulate_clip

# Stays are cut short by a clip's ends, so both sources are measured in windows of one length.
WINDOW_S = 20.0
# Motion is measured over this long, because real labels are interpolated between key frames.
STRIDE_S = 0.2
PERCENTILES = (5, 50, 95)
OVERLAP_IOUS = (0.0, 0.2, 0.5)


def stays(labels: BoxTable) -> Iterator[np.ndarray]:
    """The (N, 4) boxes of each unbroken run of frames with one id."""
    order = np.lexsort((labels.frames, labels.boxes.track_ids))
    ends = (np.diff(labels.boxes.track_ids[order]) != 0) | (np.diff(labels.frames[order]) != 1)
    yield from np.split(labels.boxes.xyxy[order], np.flatnonzero(ends) + 1)


def mismatches(labels: BoxTable, points: np.ndarray, stride: int) -> Iterator[bool]:
    """Whether matching (N, 2) points by distance alone, `stride` frames apart, errs on each."""
    for frame in np.unique(labels.frames)[::stride]:
        before, after = (np.flatnonzero(labels.frames == f) for f in (frame, frame + stride))
        ids = labels.boxes.track_ids
        _, here, there = np.intersect1d(ids[before], ids[after], return_indices=True)
        costs = cdist(points[before[here]], points[after[there]], "sqeuclidean")
        yield from np.not_equal(*linear_sum_assignment(costs))


def samples(clip: Clip) -> Iterator[tuple[str, Iterable[float | bool]]]:
    """Named measurements from the clip's whole windows."""
    window, stride = round(WINDOW_S * clip.fps), max(round(STRIDE_S * clip.fps), 1)
    stride_s = stride / clip.fps
    for start in range(0, clip.length - window + 1, window):
        labels = clip.labels[(clip.labels.frames > start) & (clip.labels.frames <= start + window)]
        labels = labels[(to_xywh(labels.boxes.xyxy)[:, 2:] > 0).all(axis=1)]
        if len(labels) == 0:
            continue
        for frame in np.unique(labels.frames)[::stride]:
            xyxy = labels.boxes.xyxy[labels.frames == frame]
            width, height = to_xywh(xyxy)[:, 2:].T
            yield "Boxes a frame", [len(xyxy)]
            yield "Box height, % of the picture's", 100 * height / clip.image_size[1]
            yield "Box width / height", width / height
            overlaps = (iou(xyxy, xyxy) * (1 - np.eye(len(xyxy)))).max(axis=1)
            for least in OVERLAP_IOUS:
                yield f"Boxes with IoU > {least:g} to another", overlaps > least
        feet = footpoints(labels.boxes.xyxy)
        yield "Mismatched by image position", mismatches(labels, feet, stride)
        if clip.homographies is not None:
            feet_m = rink_positions(labels, clip.homographies)
            yield "Mismatched by rink position", mismatches(labels, feet_m, stride)
        for stay in stays(labels):
            yield "Stay in view, s", [len(stay) / clip.fps]
            xyxy = stay[::stride]
            width, height = to_xywh(xyxy)[:, 2:].T
            velocity = np.diff(footpoints(xyxy), axis=0) / stride_s
            acceleration = np.diff(velocity, axis=0) / stride_s
            yield "Speed, box heights/s", np.hypot(*velocity.T) / height[1:]
            yield "Acceleration, box heights/s²", np.hypot(*acceleration.T) / height[2:]
            yield f"Change of width in {STRIDE_S} s, %", 100 * np.abs(np.diff(np.log(width)))
            yield f"Change of height in {STRIDE_S} s, %", 100 * np.abs(np.diff(np.log(height)))


def summarise(clips: Iterable[Clip]) -> dict[str, str]:
    pooled: dict[str, list[float]] = defaultdict(list)
    for clip in clips:
        for name, values in samples(clip):
            pooled[name].extend(values)
    if not pooled:
        raise SystemExit(f"found no labelled sequence of at least {WINDOW_S:g} s")
    shares = {name: f"{np.mean(v):.1%}" for name, v in pooled.items() if isinstance(v[0], np.bool_)}
    spreads = {
        name: " / ".join(f"{value:.2f}" for value in np.percentile(values, PERCENTILES))
        for name, values in pooled.items()
        if name not in shares
    }
    return spreads | shares


def timings(clips: int = 7) -> str:
    """Median processor times on one thread."""
    cv2.setNumThreads(1)
    spans_s = []
    for seed in range(clips):
        started = time.process_time()
        clip = simulate_clip(seed, duration_s=WINDOW_S)
        simulated = time.process_time()
        pictures = clip.pictures.read(range(1, clip.length + 1, 10))
        next(pictures)
        painted = time.process_time()
        count = sum(1 for _ in pictures)
        frame_s = (time.process_time() - painted) / count
        spans_s.append((simulated - started, painted - simulated, frame_s))
    boxes_ms, first_ms, frame_ms = 1000 * np.median(spans_s, axis=0)
    return (
        f"A {WINDOW_S:g} s clip's boxes: {boxes_ms:.0f} ms; its first 720p picture: "
        f"{first_ms:.0f} ms; each further one: {frame_ms:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare simulated boxes with real ones.")
    parser.add_argument("split", type=Path, help="a folder of MOTChallenge sequences")
    parser.add_argument("--clips", type=int, default=40, help="simulated clips, seeds from 0")
    arguments = parser.parse_args()
    real = summarise(load_mot(arguments.split, None, "stay", ReadOptions()))
    simulated = summarise(simulate_clip(n, duration_s=WINDOW_S) for n in range(arguments.clips))
    rows = [(name, real.get(name, ""), figure) for name, figure in simulated.items()]
    headers = ["Percentiles " + " / ".join(map(str, PERCENTILES)), "Real", "Simulated"]
    print(tabulate(rows, headers, "github"))
    print(timings())


if __name__ == "__main__":
    main()
