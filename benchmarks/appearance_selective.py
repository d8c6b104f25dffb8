"""What `SelectiveEncoder` saves and costs, on simulated clips through random simulated detectors.

    python -m benchmarks.appearance_selective [WEIGHTS]

Scores are IDF1 / identity switches, pooled over the clips.
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from tabulate import tabulate

from benchmarks.appearance_real import tracking_score
from hockeymot import load_encoder
from hockeymot.appearance.encoder import Encoder
from hockeymot.appearance.selective import SelectiveEncoder
from hockeymot.cues import Observed
from hockeymot.simulation.dataset import SimulatedData, load_sim


class Counting(Encoder):
    """Passes the work on, and counts the crops."""

    def __init__(self, encoder: Encoder) -> None:
        self.size, self.crop_size, self.cut = encoder.size, encoder.crop_size, encoder.cut
        self._encoder, self.count = encoder, 0

    def embed_crops(self, crops: np.ndarray) -> np.ndarray:
        self.count += len(crops)
        return self._encoder.embed_crops(crops)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", nargs="?", default="shipped")
    parser.add_argument("--clips", type=int, default=24)
    arguments = parser.parse_args()
    encoder = load_encoder(arguments.weights, "cpu")
    data = SimulatedData(1, 0, arguments.clips, 15, 10, (1280, 720), "random")
    seen, crops = defaultdict(list), Counter()
    for clip in load_sim(data, "test", "stay"):
        plain, counting = Observed(clip, clip.detections, camera=True), Counting(encoder)
        selective, vectors = SelectiveEncoder(counting), defaultdict(list)
        pictures = clip.pictures.read(range(1, clip.length + 1))
        for picture, (boxes, time_s, motion, _) in zip(pictures, plain.frames(), strict=True):
            vectors["every box"].append(encoder.embed(picture, boxes.xyxy))
            vectors["selective"].append(selective.embed(picture, boxes.xyxy, time_s, motion))
        seen["none"].append(Observed(clip, plain.table))
        for way, parts in vectors.items():
            seen[way].append(Observed(clip, plain.table.replace(embeddings=np.vstack(parts))))
        crops.update({"every box": len(plain.table), "selective": counting.count})
    rows = [
        {"appearance": way, "crops": crops[way]}
        | {tracker: tracking_score(clips, tracker) for tracker in ("online", "offline")}
        for way, clips in seen.items()
    ]
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main()
