"""Every command and the Python interface, start-up included, on a tiny input and a large one.

    python -m benchmarks.commands [--columns cold tiny large] [--only WORD]

The inputs are simulated, from seeds that nothing was tuned on. `cold` is the tiny input with
nothing compiled or exported yet. No run finds another's features, unless its name says so.
"""

import argparse
import os
import shlex
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from tabulate import tabulate

from benchmarks.timing import whole_process

MAKE = """
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from hockeymot.data.sequences import write_sequence
from hockeymot.io.video import write_video
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.simulation.detector import DetectorErrors, detect

boxes_s, video_s = map(float, sys.argv[1:])
for seed in (900_001, 900_002):
    clip = simulate_clip(seed, duration_s=boxes_s, fps=25, image_size=(1920, 1080))
    times_s, rng = np.arange(clip.length) / 25, np.random.default_rng(seed)
    found, _ = detect(clip.labels, times_s, clip.image_size, DetectorErrors(), rng)
    write_sequence(Path("boxes", clip.name), replace(clip, detections=found, pictures=None))
clip = simulate_clip(900_003, duration_s=video_s, fps=25, image_size=(1920, 1080))
write_sequence(Path("frames"), clip)
write_video(Path("game.mp4"), clip.pictures.read(range(1, clip.length + 1)), 25)
"""
SIZES_S = {"tiny": (1, 1), "large": (300, 20)}  # of each of two clips of boxes, and of the video
PYTHON = """
import numpy as np, hockeymot
rows = np.loadtxt("boxes/sim-900001/det/det.txt", delimiter=",")
tracker = hockeymot.load_tracker("online", image_size=(1920, 1080))
for found in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1):
    xyxy = np.hstack([found[:, 2:4], found[:, 2:4] + found[:, 4:6]])
    tracker.update(hockeymot.Detections(xyxy, found[:, 6]), found[0, 0] / 25)
"""
# In order: some read what an earlier one wrote.
CASES = {
    "`--help`": "--help",
    "`train --help`": "train --help",
    "A mistyped option": "track boxes trakcer=online",
    "`track` boxes, `offline`": "track boxes out=offline",
    "`track` boxes, `online`": "track boxes tracker=online",
    "`track` boxes, `paper`": "track boxes tracker=paper",
    "`track` boxes, `deep_eiou`": "track boxes tracker=deep_eiou",
    "Python, `online` on one clip": PYTHON,
    "`eval results=`: scores and report": "eval data.root=boxes results=offline",
    "`eval` on frames: features and crops": "eval data.root=frames tracker=deep_eiou",
    "`train`, one epoch": "train data.root=boxes cues=[] train.epochs=1",
    "`eval -m`, two points": "eval -m data.root=boxes tracker=deep_eiou,online cues=[] out=sweep",
    "`collect`": "collect sweep",
    "`tune`, three trials": "tune data.root=. data.val_split=boxes cues=[] trials=3",
    "`track` video, `render=false`": "track game.mp4 render=false",
    "The same, survey kept, `render=true`": "track game.mp4",
    "`detect`, every frame": "detect game.mp4",
    "`register`": "register game.mp4",
    "`landmarks`": "landmarks game.mp4",
}


def seconds(name: str, cold: bool) -> str:
    """Wall seconds, then CPU seconds."""
    case = CASES[name]
    command = ["-c", case] if case is PYTHON else ["-m", "hockeymot", *shlex.split(case)]
    command += ["overwrite=true"] * ("out=" in case)
    with tempfile.TemporaryDirectory() as scratch:
        caches = {"HOCKEYMOT_CACHE": "kept" if "game.mp4" in case and "track" in case else scratch}
        caches |= {"HOCKEYMOT_PROGRAM_CACHE": f"{scratch}/programs"} if cold else {}
        status = 2 * ("mistyped" in name)
        used = whole_process([sys.executable, *command], os.environ | caches, status)
    return f"{used.wall_s:.1f} ({used.cpu_s:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--columns", nargs="+", default=["cold", "tiny", "large"])
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    rows = {name: [name] for name in CASES if given.only in name}
    for column in given.columns:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            sizes = map(str, SIZES_S.get(column, SIZES_S["tiny"]))
            whole_process([sys.executable, "-c", MAKE, *sizes])
            for name, row in rows.items():
                if column == "tiny":  # so that all is compiled and exported
                    seconds(name, cold=False)
                    for kept in Path().glob("kept/surveys") if "render=false" in name else ():
                        kept.rename("forgotten")
                row.append(seconds(name, cold=column == "cold"))
                print(column, *row[:1], row[-1], file=sys.stderr)
    print(tabulate(rows.values(), ["Wall (CPU) seconds", *given.columns], "github"))


if __name__ == "__main__":
    main()
