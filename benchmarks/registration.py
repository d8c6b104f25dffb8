"""Rink registration against the landmarks of `labels/landmarks.csv`, as stills and within video.

    python -m benchmarks.registration DATA_FOLDER [--split val] [--weights FILE]

A landmark's error is the distance on the ice between where its pixel is put and where it is.
No boxes of people are given, to the camera motion or to the registration.
"""

import argparse
import csv
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from tabulate import tabulate

from hockeymot.footage.camera_motion import CameraMotion
from hockeymot.footage.cuts import mark_shots
from hockeymot.footage.framing import find_framing
from hockeymot.footage.sources import open_footage
from hockeymot.rink.homography import project
from hockeymot.rink.markings import NHL
from hockeymot.rink.registration import WEIGHTS, Registrar
from hockeymot.survey.sampling import sample

NOBODY = np.empty((0, 4))
STEP_S = 0.1


def read_labels(split):
    """For each source and frame, (N, 4): pixels, then metres."""
    labels = defaultdict(lambda: defaultdict(list))
    with (Path(__file__).with_name("labels") / "landmarks.csv").open() as file:
        for row in csv.DictReader(file):
            if row["split"] == split:
                point = [float(row[name]) for name in ("x_px", "y_px", "rink_x_m", "rink_y_m")]
                labels[row["source"]][int(row["frame"])].append(point)
    return labels


def register(path, wanted, registrar, alone):
    """Homographies from source pixels by frame, and the CPU seconds that they took."""
    footage, camera = open_footage(path), CameraMotion()
    framing = find_framing(footage)
    numbers, found, spent_s = [], [], 0.0
    for chosen in sample(mark_shots(footage.frames()), STEP_S, wanted):
        if alone and chosen.frame.number not in wanted:
            continue
        picture = framing.picture(chosen.frame)
        motion = None if alone else camera.update(picture, NOBODY)
        numbers.append(chosen.frame.number)
        started_s = time.process_time()
        registrar.add(picture, chosen.frame.time_s, motion, NOBODY)
        if alone or chosen.last:
            found += list(registrar.finish_shot().homographies @ np.linalg.inv(framing.to_source))
            camera.reset()
        spent_s += time.process_time() - started_s
    return dict(zip(numbers, found, strict=True)), spent_s


def summary(errors_m):
    """From each labelled frame's errors, which are NaN if it is unsolved."""
    solved = [frame for frame in errors_m if np.isfinite(frame).all()]
    pooled = np.concatenate(solved or [[np.nan]])
    off = sum(frame.max() > 2 for frame in solved)
    return [f"{len(solved)}/{len(errors_m)}", np.median(pooled), pooled.max(), off]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="val")
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    registrar = Registrar(NHL, "cpu", options.weights)
    registrar.add(np.zeros((90, 160, 3), np.uint8), 0.0, None, NOBODY)  # opens the network
    registrar.finish_shot()

    for title, alone in (("As single stills", True), ("Within their videos", False)):
        errors_m, spent_s, count = defaultdict(list), 0.0, 0
        for source, frames in read_labels(options.split).items():
            is_still = source.endswith(".jpg")
            if is_still and not alone:
                continue
            found, seconds = register(options.data / source, frames, registrar, alone)
            spent_s, count = spent_s + seconds, count + len(found)
            for number, points in frames.items():
                pixels, metres = np.hsplit(np.array(points), 2)
                misses_m = np.hypot(*(project(found[number], pixels) - metres).T)
                errors_m[Path(source).name[:7] if is_still else Path(source).stem].append(misses_m)
        errors_m["All"] = [frame for frames in errors_m.values() for frame in frames]
        rows = [[name, *summary(frames)] for name, frames in errors_m.items()]
        header = [title, "Solved", "Median (m)", "Worst (m)", "Frames over 2 m"]
        print(tabulate(rows, header, "github", floatfmt=".2f"))
        print(f"{1000 * spent_s / count:.0f} CPU ms for each of {count} frames given\n")


if __name__ == "__main__":
    main()
