"""Compare the simulator's boxes with real labelled ones.

python benchmarks/realism.py SPLIT_FOLDER [--clips 40]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

from hockeymot.boxes import footpoints, iou, to_xywh
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.mot import load_mot
from hockeymot.data.sequences import ReadOptions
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


def samples(clip: Clip) -> Iterator[tuple[str, Iterable[float]]]:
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
            yield "overlap", (iou(xyxy, xyxy) * (1 - np.eye(len(xyxy)))).max(axis=1)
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
    overlaps = np.array(pooled.pop("overlap"))
    summary = {
        name: " / ".join(f"{value:.2f}" for value in np.percentile(values, PERCENTILES))
        for name, values in pooled.items()
    }
    for least in OVERLAP_IOUS:
        summary[f"Boxes with IoU > {least:g} to another"] = f"{np.mean(overlaps > least):.1%}"
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare simulated boxes with real ones.")
    parser.add_argument("split", type=Path, help="a folder of MOTChallenge sequences")
    parser.add_argument("--clips", type=int, default=40, help="simulated clips, seeds from 0")
    arguments = parser.parse_args()
    real = summarise(load_mot(arguments.split, None, "stay", ReadOptions()))
    simulated = summarise(simulate_clip(n, duration_s=WINDOW_S) for n in range(arguments.clips))
    headers = ["Percentiles " + " / ".join(map(str, PERCENTILES)), "Real", "Simulated"]
    print(tabulate([(name, real[name], simulated[name]) for name in real], headers, "github"))


if __name__ == "__main__":
    main()
