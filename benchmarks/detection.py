"""Recall and precision of a detector at IoU 0.5, and its time for a picture.

    python -m benchmarks.detection DATA [--detector NAME] [--test]

DATA holds player-boxes/ and footage/. `--test` scores MTL_TOR_2021, which is for no other use.
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.detector_data import Example, stills, validation_frames
from benchmarks.real_labels import VALIDATION
from hockeymot.boxes import from_xywh
from hockeymot.clip import Clip
from hockeymot.data.sequences import ReadOptions, read_sequence
from hockeymot.detection.detector import CONFIDENT, Detector, Found, load_detector
from hockeymot.detection.scoring import Tally, Truth, tally
from hockeymot.detections import ROLES
from hockeymot.simulation.broadcast import simulate_clip

OFFICIALS = Path(__file__).with_name("labels") / "MTL_TOR_2021.officials.txt"
_SIMULATED_SEEDS = range(200_000, 200_008)  # the simulator's test split
_NO_BOXES = np.empty((0, 4))

Case = tuple[np.ndarray, Truth]


def labelled(examples: Iterable[Example]) -> Iterator[Case]:
    for _, picture, boxes in examples:
        kinds = np.array([kind for kind, _ in boxes], str)
        xyxy = np.reshape([box for _, box in boxes], (-1, 4)) * np.tile(picture.shape[1::-1], 2)
        counted = kinds != "ignored"
        roles = [ROLES.index(kind) if kind in ROLES else -1 for kind in kinds[counted]]
        yield picture, Truth(xyxy[counted], np.array(roles), xyxy[~counted])


def frames_of(clip: Clip, ignored: np.ndarray | None = None) -> Iterator[Case]:
    """`ignored` has MOTChallenge's rows."""
    pictures = clip.pictures.read(range(1, clip.length + 1))
    for frame, boxes in enumerate(clip.labels.by_frame(clip.length), 1):
        roles = np.full(len(boxes), -1) if boxes.roles is None else boxes.roles
        regions = _NO_BOXES if ignored is None else from_xywh(ignored[ignored[:, 0] == frame, 2:6])
        yield next(pictures), Truth(boxes.xyxy, roles, regions)


def simulated() -> Iterator[Case]:
    for seed in _SIMULATED_SEEDS:
        yield from frames_of(simulate_clip(seed, duration_s=10, fps=0.5))


def report(name: str, counts: Tally, least_score: float = CONFIDENT, note: str = "") -> None:
    scores = "".join(f"  {k} {v:5.1f}" for k, v in counts.at(least_score).items())
    print(f"{name:<26} {counts.people:5d} people{scores}  {note}")


def measure(name: str, detector: Detector, cases: Iterable[Case]) -> None:
    pairs, times_s = [], []
    for picture, truth in cases:
        start_s = time.process_time()
        pairs.append((detector.detect([picture])[0], truth))
        times_s.append(time.process_time() - start_s)
    report(name, tally(pairs), note=f"{1000 * np.median(times_s):.0f} ms of CPU a picture")


def score_test_clip(data: Path, name: str, detector: Detector) -> None:
    clip = read_sequence(data / "footage/MTL_TOR_2021", ReadOptions())
    officials = np.loadtxt(OFFICIALS, delimiter=",")
    measure(f"MTL_TOR_2021, {name}", detector, frames_of(clip, officials))
    given = (Found(b.xyxy, b.scores, None) for b in clip.detections.by_frame(clip.length))
    peer = tally(zip(given, (truth for _, truth in frames_of(clip, officials)), strict=True))
    for least_score in (0.5, 0.7, 0.9):
        report(f"det/det.txt, scores >= {least_score}", peer, least_score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", default="hockey")
    parser.add_argument("--test", action="store_true")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    data, detector = arguments.data, load_detector(arguments.detector, "cpu")
    if arguments.test:
        score_test_clip(data, arguments.detector, detector)
        return
    sharp, *low = VALIDATION
    measure(sharp, detector, labelled(validation_frames(data, [sharp])))
    measure("nhl-lowres", detector, labelled(validation_frames(data, low)))
    measure("held-out amateur stills", detector, labelled(stills(data, held_out=True)))
    measure("simulated", detector, simulated())


if __name__ == "__main__":
    main()
