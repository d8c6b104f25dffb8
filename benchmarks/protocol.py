"""The benchmark's frozen inputs: five conditions made from MHPTD's labels.

    python -m benchmarks.protocol OUT [--source data/mhptd] [--splits train val test] [--seed 0]

writes OUT/<condition>/<split>/<clip>/{seqinfo.ini, gt/gt.txt, det/det.txt}. The simulated detector
here is the benchmark's own, apart from the one that trackers are trained with: any change to it
changes every published figure.
"""

from __future__ import annotations

import argparse
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hockeymot.boxes import to_xywh
from hockeymot.clip import Clip
from hockeymot.data.mhptd import IMAGE_SIZE, SPLITS, load_mhptd
from hockeymot.data.sequences import ReadOptions

WIDTH, HEIGHT = IMAGE_SIZE


class Detector(NamedTuple):
    sureness: float  # score logit of a player in plain view
    occlusion_cost: float  # what being fully covered takes off that logit
    doubt: float  # spread of the logit
    jitter: float  # spread of a box's sides, as a share of its size
    memory_s: float  # how long an error lasts
    clutter_per_s: float
    clutter_life_s: float
    clutter_sureness: float


TRAINED = Detector(2.8, 7.5, 1.1, 0.035, 0.2, 1.0, 0.25, -0.4)
GENERIC = Detector(2.0, 16.0, 1.9, 0.055, 0.4, 2.0, 0.7, 0.0)

# condition: (detector, or None for the labelled boxes; frames a second kept, or None for all)
CONDITIONS = {
    "clean": (None, None),
    "noisy": (TRAINED, None),
    "clean5": (None, 5),
    "noisy10": (TRAINED, 10),
    "rough": (GENERIC, 30),
}


def label_rows(clip: Clip) -> np.ndarray:
    """Rows of (frame from 1, id, x, y, w, h), by frame and id."""
    boxes = clip.labels.boxes
    tracks = np.c_[clip.labels.frames, boxes.track_ids, to_xywh(boxes.xyxy)]
    return tracks[np.lexsort((tracks[:, 1], tracks[:, 0]))]


def occlusion(tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each box: the largest share that one nearer player covers, and that player's row."""
    share, by = np.zeros(len(tracks)), np.arange(len(tracks))
    for rows in np.split(by.copy(), np.flatnonzero(np.diff(tracks[:, 0])) + 1):
        low, size = tracks[rows, 2:4], tracks[rows, 4:6]
        high = low + size
        overlap = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
        covered = overlap / size.prod(1)[:, None] * (high[None, :, 1] > high[:, None, 1])
        share[rows], by[rows] = covered.max(1), rows[covered.argmax(1)]
    return share, by


def drift(rng: np.random.Generator, frames: int, columns: int, memory: float) -> np.ndarray:
    """Unit-variance noise that forgets itself over `memory` frames."""
    keep = np.exp(-1 / memory)
    noise = rng.standard_normal((frames, columns))
    for t in range(1, frames):
        noise[t] = keep * noise[t - 1] + np.sqrt(1 - keep**2) * noise[t]
    return noise


def simulate(model: Detector, tracks: np.ndarray, fps: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of (frame, x, y, w, h, score): misses in bursts, merged and shaky boxes, clutter."""
    share, by = occlusion(tracks)
    slow = np.zeros((len(tracks), 5))
    for track in np.unique(tracks[:, 1]):
        rows = np.flatnonzero(tracks[:, 1] == track)
        slow[rows] = drift(rng, len(rows), 5, model.memory_s * fps)
    noise = 0.8 * slow + 0.6 * rng.standard_normal(slow.shape)

    size = np.tile(tracks[:, 4:6], 2)
    corners = np.c_[tracks[:, 2:4], tracks[:, 2:4] + tracks[:, 4:6]]
    corners += 0.35 * share[:, None] ** 2 * (corners[by] - corners)
    corners += noise[:, :4] * size * (model.jitter + 0.05 * share[:, None])
    sliver = (1 - tracks[:, 4:6].min(1) / 40).clip(0)
    logit = model.sureness - model.occlusion_cost * share**2 - 7 * sliver
    logit += model.doubt * noise[:, 4]
    parts = [np.c_[tracks[:, 0], corners, logit]]

    last = int(tracks[-1, 0])
    for _ in range(rng.poisson(model.clutter_per_s * last / fps)):
        seed = rng.integers(len(tracks))
        rows = np.flatnonzero((tracks[:, 1] == tracks[seed, 1]) & (tracks[:, 0] >= tracks[seed, 0]))
        rows = rows[: 1 + int(rng.exponential(model.clutter_life_s * fps))]
        wobble = drift(rng, len(rows), 5, 0.1 * fps)
        if rng.random() < 0.4:  # a second box on a player
            boxes = corners[rows] + rng.normal(0, 0.25, 4) * size[seed]
        else:  # someone on the bench or in the crowd
            centre = np.tile([rng.uniform(0, WIDTH), rng.uniform(30, 220)], 2)
            pan = np.arange(len(rows))[:, None] / fps * rng.normal(0, 150) * [1, 0, 1, 0]
            boxes = centre + pan + size[seed] * [-0.35, -0.3, 0.35, 0.3]
        boxes = boxes + 0.05 * size[seed] * wobble[:, :4]
        logit = rng.normal(model.clutter_sureness, 0.9) + 0.7 * wobble[:, 4]
        parts.append(np.c_[tracks[rows, 0], boxes, logit])

    found = np.vstack(parts)
    found[:, 1:5] = found[:, 1:5].clip(0, [WIDTH, HEIGHT, WIDTH, HEIGHT])
    found[:, 3:5] -= found[:, 1:3]
    found[:, 5] = 1 / (1 + np.exp(-found[:, 5]))
    return found[(found[:, 5] >= 0.1) & (found[:, 3:5].min(1) >= 4)]


def every(rows: np.ndarray, step: int) -> np.ndarray:
    rows = rows[(rows[:, 0] - 1) % step == 0].copy()
    rows[:, 0] = (rows[:, 0] - 1) // step + 1
    return rows


def write_sequence(
    folder: Path, tracks: np.ndarray, found: np.ndarray, fps: int, rng: np.random.Generator
) -> None:
    found = found[np.lexsort((rng.random(len(found)), found[:, 0]))]  # row order tells nothing
    for name in ("gt", "det"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "gt/gt.txt", tracks, fmt="%d,%d,%d,%d,%d,%d,1,1,1")
    np.savetxt(folder / "det/det.txt", found, fmt="%d,-1,%.1f,%.1f,%.1f,%.1f,%.3f,-1,-1,-1")
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nname={folder.name}\nframeRate={fps}\nseqLength={int(tracks[-1, 0])}\n"
        f"imWidth={WIDTH}\nimHeight={HEIGHT}\n"
    )


def write_conditions(clip: Clip, out: Path, split: str, seed: int) -> None:
    tracks, fps = label_rows(clip), int(clip.fps)
    exact = np.c_[tracks[:, 0], tracks[:, 2:], np.ones(len(tracks))]
    for condition, (model, kept) in CONDITIONS.items():
        rng = np.random.default_rng([seed, zlib.crc32(clip.name.encode())])
        step = fps // (kept or fps)
        kept_tracks = every(tracks, step)
        found = every(simulate(model, tracks, fps, rng) if model else exact, step)
        found = found[found[:, 0] <= kept_tracks[-1, 0]]
        write_sequence(out / condition / split / clip.name, kept_tracks, found, fps // step, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the benchmark's MOTChallenge datasets.")
    parser.add_argument("out", type=Path)
    parser.add_argument("--source", type=Path, default=Path("data/mhptd"))
    parser.add_argument("--splits", nargs="+", choices=SPLITS, default=list(SPLITS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for split in args.splits:
        for clip in load_mhptd(args.source, split, "stay", ReadOptions()):
            write_conditions(clip, args.out, split, args.seed)


if __name__ == "__main__":
    main()
