"""Rink registration against the landmarks of `labels/landmarks.csv`, as stills and within video.

    python -m benchmarks.registration DATA_FOLDER [--split val] [--weights FILE] [--renders 1000]

A landmark's error is the distance on the ice between where its pixel is put and where it is.
No boxes of people are given, to the camera motion or to the registration. `--renders` scores that
many new renders of the training's kind instead, at a grid of points on the ice in view.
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
from hockeymot.rink import camera as cam
from hockeymot.rink.curves import over_ice
from hockeymot.rink.homography import project
from hockeymot.rink.markings import IIHF, NHL, RINKS
from hockeymot.rink.registration import WEIGHTS, Registrar
from hockeymot.survey.sampling import sample
from hockeymot.training import rink_views as views
from hockeymot.training.rink_arenas import Scraps, random_arena
from hockeymot.training.rink_footage import read_shots

NOBODY = np.empty((0, 4))
STEP_S = 0.1
RENDERED_AS = (384, 216)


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


def report(title, errors_m):
    """From each group's frames' errors, which are NaN for an unsolved frame."""
    rows = []
    for name, frames in errors_m.items():
        solved = [frame for frame in frames if np.isfinite(frame).all()]
        pooled = np.concatenate(solved or [[np.nan]])
        off = sum(frame.max() > 2 for frame in solved)
        rows.append([name, f"{len(solved)}/{len(frames)}", np.median(pooled), pooled.max(), off])
    header = [title, "Solved", "Median (m)", "Worst (m)", "Frames over 2 m"]
    print(tabulate(rows, header, "github", floatfmt=".2f"))


def score_labels(data, split, weights):
    registrar = Registrar(NHL, "cpu", weights)
    registrar.add(np.zeros((90, 160, 3), np.uint8), 0.0, None, NOBODY)  # opens the network
    registrar.finish_shot()
    for title, alone in (("As single stills", True), ("Within their videos", False)):
        errors_m, spent_s, count = defaultdict(list), 0.0, 0
        for source, frames in read_labels(split).items():
            is_still = source.endswith(".jpg")
            if is_still and not alone:
                continue
            found, seconds = register(data / source, frames, registrar, alone)
            spent_s, count = spent_s + seconds, count + len(found)
            for number, points in frames.items():
                pixels, metres = np.hsplit(np.array(points), 2)
                misses_m = np.hypot(*(project(found[number], pixels) - metres).T)
                errors_m[Path(source).name[:7] if is_still else Path(source).stem].append(misses_m)
        errors_m["All"] = [frame for frames in errors_m.values() for frame in frames]
        report(title, errors_m)
        print(f"{1000 * spent_s / count:.0f} CPU ms for each of {count} frames given\n")


def renders(data, count):
    """Each is a rink, whether the main camera took it, the picture, and its true homography."""
    shots = read_shots(str(data / "footage" / "BUF_EDM_2016.mp4"), 1.0, 12)
    scraps, rng = Scraps.cut_from(shots[0]), np.random.default_rng(777)
    for number in range(count):
        if number % 5 == 0:
            rink = (NHL, IIHF)[number % 2]
            while (arena := random_arena(scraps, rng)).rink != rink:
                pass
        is_main = number % 5 > 0
        camera = (views.random_main_camera if is_main else views.random_other_camera)(rink, rng)
        large, small = (
            cam.view_to_pixels(size, 9 / 16) @ cam.projection(camera)
            for size in (views.RENDER_SIZE, RENDERED_AS)
        )
        picture = views.broadcast(views.render(arena, large, scraps, rng), rng.random(), rng)
        yield rink, is_main, cv2.resize(picture, RENDERED_AS), np.linalg.inv(cam.on_ice(small))


def score_renders(data, count, weights):
    registrars = {name: Registrar(rink, "cpu", weights) for name, rink in RINKS.items()}
    grid = (np.argwhere(np.ones((16, 9))) + 0.5) / (16, 9) * RENDERED_AS
    errors_m = defaultdict(list)
    for rink, is_main, picture, truth in renders(data, count):
        pixels = grid[over_ice(rink, project(truth, grid))]
        for name in {rink.name, "nhl"} if is_main else {rink.name}:
            registrars[name].add(picture, 0.0, None, NOBODY)
            (found,) = registrars[name].finish_shot().homographies
            group = f"{rink.name} with rink={name}" if is_main else "other cameras"
            errors_m[group].append(np.hypot(*(project(found, pixels) - project(truth, pixels)).T))
    report("Rendered stills", dict(sorted(errors_m.items())))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="val")
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    parser.add_argument("--renders", type=int)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    if options.renders:
        score_renders(options.data, options.renders, options.weights)
    else:
        score_labels(options.data, options.split, options.weights)


if __name__ == "__main__":
    main()
