"""`hockeymot track` from pixels alone, scored on real footage.

    python -m benchmarks.video_accuracy DATA [--test] [OVERRIDE ...]

DATA holds footage/. Choices are made on the validation clips; `--test` scores MTL_TOR_2021, whose
officials count neither way. `--peer FILE` scores another tracker's result on that clip alike.
"""

import argparse
import csv
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from tabulate import tabulate

from benchmarks.real_labels import VALIDATION, read_validation
from hockeymot.boxes import from_xywh, iou
from hockeymot.cli.main import main
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.sequences import ReadOptions, read_sequence
from hockeymot.detections import ROLES, Detections
from hockeymot.evaluation.metrics import MATCH_IOU, evaluate
from hockeymot.footage.sources import open_footage
from hockeymot.io.mot import MotReader

TEST_CLIP = "footage/MTL_TOR_2021"


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_tracks(path: Path) -> BoxTable:
    rows = read_rows(path)
    xywh = np.array([[float(row[name]) for name in "xywh"] for row in rows]).reshape(-1, 4)
    boxes = Detections(
        from_xywh(xywh),
        track_ids=[int(row["track_id"]) for row in rows],
        roles=[ROLES.index(row["role"]) if row["role"] else -1 for row in rows],
        teams=[int(row["team"] or -1) for row in rows],
    )
    return BoxTable(np.array([int(row["frame"]) for row in rows], int), boxes)


def validation_clips(data: Path) -> dict[Path, Clip]:
    clips = {}
    for name, path in VALIDATION.items():
        labels, ignored = read_validation(name)
        footage, length = open_footage(data / path), int(labels.frames[-1])
        clip = Clip(name, footage.fps, footage.image_size, length, labels, distractors=ignored)
        clips[data / path] = clip
    return clips


def read_test_clip(data: Path) -> Clip:
    clip = read_sequence(data / TEST_CLIP, ReadOptions())
    officials = Path(__file__).with_name("labels") / f"{clip.name}.officials.txt"
    people = {int(row["id"]): row for row in read_rows(data / TEST_CLIP / "tracks.csv")}
    own = [people[track] for track in clip.labels.boxes.track_ids]
    labels = clip.labels.replace(
        teams=np.unique([row["team"] for row in own], return_inverse=True)[1],
        roles=np.array([ROLES.index(row["role"]) for row in own]),
    )
    return replace(clip, labels=labels, distractors=MotReader(clip.image_size).results(officials))


def agreement(labels: BoxTable, tracks: BoxTable) -> np.ndarray:
    """Four counts: matched players, those on the right team, matched boxes, those in their role."""
    pairs = []
    for frame in np.unique(labels.frames):
        true, found = (np.flatnonzero(table.frames == frame) for table in (labels, tracks))
        overlap = iou(labels.boxes.xyxy[true], tracks.boxes.xyxy[found])
        overlap[overlap < MATCH_IOU] = 0
        matches = zip(*linear_sum_assignment(-overlap), strict=True)
        pairs += [(true[a], found[b]) for a, b in matches if overlap[a, b]]
    true, found = np.array(pairs, int).reshape(-1, 2).T
    teams, given = labels.boxes.teams[true], tracks.boxes.teams[found]
    playing = teams >= 0
    right = max((given == teams)[playing].sum(), (given == 1 - teams)[playing].sum())
    roles = labels.boxes.roles[true] == tracks.boxes.roles[found]
    return np.array([playing.sum(), right, len(roles), roles.sum()])


def top_speed_m_s(summary: Path) -> float:
    speeds = (row["top_speed_m_s"] for row in read_rows(summary) if row["role"] == "skater")
    return max((float(speed) for speed in speeds if speed), default=np.nan)


def report(clips: dict[Path, Clip], overrides: list[str]) -> None:
    with tempfile.TemporaryDirectory() as out:
        settings = ["detections=detector", "render=false", f"out={out}", *overrides]
        if main(["track", *map(str, clips), *settings]):
            raise SystemExit(1)
        results, speeds = {}, {}
        for clip in clips.values():
            tracks = read_tracks(Path(out, f"{clip.name}.csv"))
            results[clip] = tracks[np.isin(tracks.frames, clip.labels.frames)]
            speeds[clip.name] = top_speed_m_s(Path(out, f"{clip.name}.summary.csv"))
    scores = evaluate(results, "trackeval")
    counts = {clip.name: agreement(clip.labels, tracks) for clip, tracks in results.items()}
    counts["all"], speeds["all"] = sum(counts.values()), np.fmax.reduce(list(speeds.values()))
    rows = [
        {"clip": name}
        | row
        | {"teams": "{1}/{0}".format(*counts[name]), "roles": "{3}/{2}".format(*counts[name])}
        | {"top m/s": speeds[name]}
        for name, row in (scores.sequences | {"all": scores.overall}).items()
    ]
    print(tabulate(rows, "keys", floatfmt=".1f"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--peer", type=Path)
    parser.add_argument("overrides", nargs="*")
    given = parser.parse_intermixed_args()
    if given.peer:
        clip = read_test_clip(given.data)
        print(evaluate({clip: MotReader(clip.image_size).results(given.peer)}, "trackeval").overall)
    elif given.test:
        report({given.data / TEST_CLIP: read_test_clip(given.data)}, given.overrides)
    else:
        report(validation_clips(given.data), given.overrides)
