"""A sweep's words and its experiment's rows, as the runs that they come to."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path

from hockeymot.cli.config import MOST_POINTS, Call, alternatives, compose_call
from hockeymot.cli.words import Words, read_words
from hockeymot.errors import InputError
from hockeymot.io.files import fingerprint
from hockeymot.settings import parse
from hockeymot.trackers.loading import LEARNED

_TEST = "test."  # before a setting that holds for scoring alone
_TRAINING_ONLY = re.compile(
    r"(model|objective|train|seed|target|online_checkpoint|data\.split)(\..*)?"
)
_SCORING_ONLY = ("checkpoint", "compare", "render", "results", "scorer")

Overrides = dict[str, str]


@dataclass(frozen=True)
class Design:
    """An experiment's `sweep`: each of its rows, at every combination of the values in `over`."""

    rows: dict[str, str] = field(default_factory=dict)
    over: str = ""
    table: str = ""  # settings for `collect`


@dataclass(frozen=True)
class Job:
    """One training run, unless the tracker needs none, and all that is scored with it."""

    training: Call | None
    scorings: list[Call]


def read_design(command: str, words: Words) -> Design | None:
    if (name := words.overrides.get("experiment")) is None or "," in name:
        return None
    alone = replace(words, overrides={"experiment": name})
    if (design := compose_call("train", alone).settings.get("sweep")) is None:
        return None
    if command != "train":
        raise InputError(f"this experiment trains, so run it as: hockeymot train experiment={name}")
    return parse(Design, design, "sweep")


def as_overrides(text: str) -> Overrides:
    return read_words("train", shlex.split(text)).overrides


def plan_jobs(command: str, words: Words, design: Design) -> list[Job]:
    """Every point's settings are composed, and so checked by name, before any work starts.

    Each call's `out` is still relative to the sweep's folder.
    """
    points = list(_points(words.overrides, design))
    given = [overrides for _, overrides in points]
    shared = {k for k, v in given[0].items() if all(other.get(k) == v for other in given)}
    jobs: dict[Path, Job] = {}
    for number, (cells, overrides) in enumerate(points):
        training, scoring = _divide(overrides) if command == "train" else ({}, overrides)
        test = _compose("eval", words, scoring)
        trains = command == "train" and test.settings["tracker"]["name"] in LEARNED
        trains = trains and "checkpoint" not in scoring
        own = {k: v for k, v in overrides.items() if k not in shared}
        if command == "train" and not trains:  # so seeds and models make no difference
            own, cells = (
                {k: v for k, v in named.items() if k not in training or k in scoring}
                for named in (own, cells)
            )
            test.settings.pop("model", None)
        folder = _folder({k: v for k, v in own.items() if k in training or not trains})
        if folder == Path() and len(points) > 1:
            folder = Path("trained" if trains else "untrained")
        if folder not in jobs:
            train = _compose("train", words, training) if trains else None
            if train and train.settings["target"] != "tracker":
                raise InputError("a sweep trains trackers; train other targets one at a time")
            jobs[folder] = Job(train and train.changed({"out": str(folder)}), [])
        place = folder / _folder({k: v for k, v in own.items() if trains and k not in training})
        if all(other.settings["out"] != str(place) for other in jobs[folder].scorings):
            point = {"number": number, "cells": cells}
            jobs[folder].scorings.append(replace(test.changed({"out": str(place)}), point=point))
    return list(jobs.values())


def _compose(command: str, words: Words, overrides: Overrides) -> Call:
    call = compose_call(command, replace(words, overrides=overrides))
    call.settings.pop("sweep", None)
    return call


def _points(given: Overrides, design: Design) -> Iterator[tuple[Overrides, Overrides]]:
    """Each point's cells in the table, and its overrides."""
    usual = as_overrides(design.over)
    texts = {k: v for k, v in usual.items() if not _mentions(given, k)} | given
    axes = {name: alternatives(name.removeprefix(_TEST), text) for name, text in texts.items()}
    rows = {label: as_overrides(text) for label, text in design.rows.items()} or {"": {}}
    if not 0 < len(rows) * prod(map(len, axes.values())) <= MOST_POINTS:
        raise InputError(f"a sweep takes 1 to {MOST_POINTS} points")
    for label, row in rows.items():
        if clash := sorted(row.keys() & given.keys()):
            raise InputError(f"the experiment's row {label!r} sets {clash[0]}; leave it out")
        free = {name: values for name, values in axes.items() if name not in row}
        for values in product(*free.values()):
            chosen = dict(zip(free, values, strict=True)) | row
            cells = {
                name.removeprefix(_TEST): chosen[name]
                for name in axes
                if len(axes[name]) > 1 and name != "seed"
            }
            yield ({"row": label} if label else {}) | cells, chosen


def _mentions(overrides: Overrides, group: str) -> bool:
    return any(name == group or name.startswith(f"{group}.") for name in overrides)


def _divide(overrides: Overrides) -> tuple[Overrides, Overrides]:
    """Those for training, and those for scoring."""
    test = {
        name.removeprefix(_TEST): text
        for name, text in overrides.items()
        if name.startswith(_TEST) or name in _SCORING_ONLY
    }
    training = {
        name: text
        for name, text in overrides.items()
        if not name.startswith(_TEST) and name not in _SCORING_ONLY
    }
    replaced = {*test, *["data"] * ("data.root" in test)}  # groups that scoring chooses anew
    inherited = {
        name: text
        for name, text in training.items()
        if not _TRAINING_ONLY.fullmatch(name) and name.partition(".")[0] not in replaced
    }
    return training, inherited | test


def _folder(overrides: Mapping[str, str]) -> Path:
    """Named after the overrides; a hash keeps apart those that had to be changed to fit."""
    exact = ",".join(f"{name}={text}" for name, text in overrides.items())
    name = re.sub(r"[^\w.,=+\[\]-]", "_", exact, flags=re.ASCII)[-120:]
    return Path(name if name == exact else f"{name}-{fingerprint(exact)[:6]}")
