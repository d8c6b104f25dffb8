"""Appearance encoders on the real validation set: finding a person again, tracking, and time.

    python -m benchmarks.appearance_real DATA [WEIGHTS ...]

DATA is the folder that holds footage/. WEIGHTS is what `load_encoder` takes. Rank-1 is how often a
person's nearest vector in another frame, earlier or later, is his own. Tracking is of the labelled
boxes, so at 3 to 5 frames a second, and is given as IDF1 / identity switches.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks.real_labels import VALIDATION, read_validation
from hockeymot import load_encoder, load_tracker
from hockeymot.clip import BoxTable, Clip
from hockeymot.cues import Observed
from hockeymot.evaluation.metrics import evaluate
from hockeymot.footage.sources import open_footage

GAPS_S = {"0.2-0.7 s": (0.15, 0.7), "0.7-2 s": (0.7, 2.05)}
Shot = tuple[Clip, list[np.ndarray]]


def read_shots(data: Path) -> Iterator[Shot]:
    """Each validation clip cut down to its labelled frames, and their pictures."""
    for name, video in VALIDATION.items():
        labels, footage = read_validation(name)[0], open_footage(data / video)
        numbers, places = np.unique(labels.frames, return_inverse=True)
        pictures = [frame.picture() for frame in footage.frames() if frame.number in numbers]
        fps = footage.fps / (numbers[1] - numbers[0])
        table = BoxTable(places + 1, labels.boxes)
        yield Clip(name, fps, footage.image_size, len(numbers), table), pictures


def rank1(seen: Sequence[Observed]) -> dict[str, str]:
    right = defaultdict(list)
    for clip, table in ((one.clip, one.table) for one in seen):
        for (i, asked), (j, shown) in permutations(enumerate(table.by_frame(clip.length)), 2):
            gaps = [name for name, (a, b) in GAPS_S.items() if a < abs(i - j) / clip.fps <= b]
            same = asked.track_ids[:, None] == shown.track_ids
            alike = asked.embeddings @ shown.embeddings.T
            mates = asked.teams[:, None] == shown.teams
            for among, rivals in (("all", ~same), ("team-mates", mates & ~same)):
                found = np.where(same, alike, -2).max(1) > np.where(rivals, alike, -2).max(1)
                for gap in gaps:
                    right[among, gap] += found[same.any(1) & rivals.any(1)].tolist()
    return {
        f"{among}, {gap} ({len(found)})": f"{100 * np.mean(found):.1f}"
        for (among, gap), found in sorted(right.items())
    }


def tracking_score(seen: Sequence[Observed], tracker: str) -> str:
    results = {
        one.clip: BoxTable.from_frames(
            load_tracker(tracker, image_size=one.clip.image_size).track(
                Observed(one.clip, one.table.replace(track_ids=None), one.camera).frames()
            )
        )
        for one in seen
    }
    return "{IDF1:.1f} / {IDsw:.0f}".format(**evaluate(results, "trackeval", hota=False).overall)


def compare(weights: str, shots: Sequence[Shot]) -> dict[str, str]:
    encoder = load_encoder(weights, "cpu")
    encoder.embed(shots[0][1][0], [[0, 0, 9, 9]])  # opens the network
    start_s, seen = time.process_time(), []
    for clip, pictures in shots:
        frames = zip(pictures, clip.labels.by_frame(clip.length), strict=True)
        vectors = np.concatenate([encoder.embed(picture, boxes.xyxy) for picture, boxes in frames])
        seen.append(Observed(clip, clip.labels.replace(embeddings=vectors)))
    cost_ms = 1000 * (time.process_time() - start_s) / sum(len(one.table) for one in seen)
    tracked = {tracker: tracking_score(seen, tracker) for tracker in ("online", "offline")}
    return {"encoder": Path(weights).stem, **rank1(seen), **tracked, "ms a box": f"{cost_ms:.2f}"}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", nargs="*", default=["shipped", "colour"])
    arguments = parser.parse_args()
    shots = list(read_shots(arguments.data))
    rows = [compare(weights, shots) for weights in arguments.weights]
    boxes = [Observed(clip, clip.labels) for clip, _ in shots]
    rows.append({"encoder": "none"} | {t: tracking_score(boxes, t) for t in ("online", "offline")})
    print(tabulate(rows, "keys", "github", disable_numparse=True))


if __name__ == "__main__":
    main()
