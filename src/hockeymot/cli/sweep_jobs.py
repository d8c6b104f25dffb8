"""A sweep's points grouped by their training run, and each run given its folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hockeymot.cli.config import Call
from hockeymot.cli.outputs import run_key
from hockeymot.cli.record import read_record
from hockeymot.cli.sweep_points import Overrides, Point
from hockeymot.files import fingerprint


@dataclass(frozen=True)
class Job:
    """One training run, unless the tracker needs none, and all that is scored with it."""

    training: Call | None
    scorings: list[Call]


def as_jobs(points: Sequence[Point], out: Path) -> list[Job]:
    """A run that an earlier sweep left in `out` keeps its folder, whatever it would be called."""
    patterns = ("train.yaml", "*/train.yaml", "eval.yaml", "*/eval.yaml", "*/*/eval.yaml")
    records = (path for pattern in patterns for path in out.glob(pattern))
    folders = {read_record(path).point.get("key"): path.parent for path in records}
    # A run may be given more epochs later, so they tell runs apart only where a sweep varies them.
    trainings = [
        run_key(point.training) + point.training_words.get("train.epochs", "")
        if point.training
        else ""
        for point in points
    ]
    keys = [fingerprint(a, run_key(b.scoring)) for a, b in zip(trainings, points, strict=True)]
    sweep = fingerprint(*keys)

    def placed(call: Call, key: str, usual: Path, **more: object) -> Call:
        call = call.changed({"out": str(folders.setdefault(key, usual))})
        return replace(call, point={"sweep": sweep, "key": key, **more})

    jobs: dict[str, Job] = {}
    for number, (point, trained, key) in enumerate(zip(points, trainings, keys, strict=True)):
        home, name = out, _name(point.scoring_words)
        if point.training:
            usual = out / (_name(point.training_words) or "trained" * (len(points) > 1))
            job = jobs.setdefault(trained, Job(placed(point.training, trained, usual), []))
            home = folders[trained]
        else:
            job, name = jobs.setdefault(key, Job(None, [])), name or "untrained" * (len(points) > 1)
        if all(other.point["key"] != key for other in job.scorings):
            more = {"number": number, "cells": point.cells, "trained": bool(trained)}
            job.scorings.append(placed(point.scoring, key, home / name, **more))
    return list(jobs.values())


def _name(overrides: Overrides) -> str:
    """A hash keeps apart the names that had to be changed to suit a file system."""
    exact = ",".join(f"{name}={text}" for name, text in sorted(overrides.items()))
    name = re.sub(r"[^\w.,=+\[\]-]", "_", exact, flags=re.ASCII)[-120:]
    return name if name == exact else f"{name}-{fingerprint(exact)[:6]}"
