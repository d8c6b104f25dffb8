"""A sweep's words and its experiment's rows, as the points that they come to."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod

from hockeymot.cli.config import MOST_POINTS, Call, alternatives, compose_call
from hockeymot.cli.datasets import has_labelled_split, mot_layout
from hockeymot.cli.words import TEST, Words, read_words
from hockeymot.errors import InputError
from hockeymot.settings import parse
from hockeymot.trackers.loading import LEARNED

_TRAINING_ONLY = re.compile(
    r"(model|objective|train|seed|target|online_checkpoint|data\.split)(\..*)?"
)
_SCORING_ONLY = ("checkpoint", "compare", "crops", "render", "results", "scorer")
_OTHER_DATA = {f"{TEST}data", f"{TEST}data.root"}

Overrides = dict[str, str]


@dataclass(frozen=True)
class Design:
    """An experiment's `sweep`: each of its rows, at every combination of the values in `over`."""

    rows: dict[str, str] = field(default_factory=dict)
    over: str = ""
    table: str = ""  # settings for `collect`


@dataclass(frozen=True)
class Point:
    """One run to score.

    Attributes:
        cells: what the table calls it.
        training: None if its tracker needs none, or it is given weights.
        training_words, scoring_words: the overrides that set it apart from the other points.
    """

    cells: Overrides
    training: Call | None
    scoring: Call
    training_words: Overrides
    scoring_words: Overrides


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


def plan_points(command: str, words: Words, design: Design) -> list[Point]:
    """Every point's settings are composed, and so checked by name, before any work starts."""

    def compose(command: str, overrides: Overrides) -> Call:
        call = compose_call(command, replace(words, overrides=overrides))
        if call.settings.pop("sweep", None) and design == Design():
            raise InputError(f"experiment={overrides['experiment']} is a sweep; run it on its own")
        return call

    grid, points = list(_grid(words.overrides, design)), []
    shared = {k for k, v in grid[0][1].items() if all(other.get(k) == v for _, other in grid)}
    for cells, overrides in grid:
        for_training, for_scoring = _divide(overrides) if command == "train" else ({}, overrides)
        training, scoring = None, compose("eval", for_scoring)
        own = {k: v for k, v in overrides.items() if k not in shared}
        learned = scoring.settings["tracker"]["name"] in LEARNED
        if command == "train" and learned and "checkpoint" not in for_scoring:
            training = compose("train", for_training)
            if training.settings["target"] != "tracker":
                raise InputError("a sweep trains trackers; train other targets one at a time")
        elif command == "train":  # so seeds and models make no difference
            own, cells = (
                {k: v for k, v in named.items() if k not in for_training or k in for_scoring}
                for named in (own, cells)
            )
            scoring.settings.pop("model", None)
        if command == "train" and _OTHER_DATA.isdisjoint(overrides):
            training, scoring = _kept_apart(training, scoring)
        trained = {k: v for k, v in own.items() if training and k in for_training}
        rest = {k: v for k, v in own.items() if k not in trained}
        points.append(Point(cells, training, scoring, trained, rest))
    return points


def _grid(given: Overrides, design: Design) -> Iterator[tuple[Overrides, Overrides]]:
    """Each point's cells in the table, and its overrides."""
    usual = as_overrides(design.over)
    if not _OTHER_DATA.isdisjoint(given):
        usual = {name: text for name, text in usual.items() if name not in _OTHER_DATA}
    axes = {k: alternatives(k.removeprefix(TEST), text) for k, text in (usual | given).items()}
    rows = {label: as_overrides(text) for label, text in design.rows.items()} or {"": {}}
    if not 0 < len(rows) * prod(map(len, axes.values())) <= MOST_POINTS:
        raise InputError(f"a sweep takes 1 to {MOST_POINTS} points")
    named = {*axes, *(name for row in rows.values() for name in row)}
    columns = {
        name: f"trained.{name}" if TEST + name in named else name.removeprefix(TEST)
        for name, values in axes.items()
        if len(values) > 1 and name != "seed"
    }
    for label, row in rows.items():
        if clash := sorted(row.keys() & given.keys()):
            raise InputError(f"the experiment's row {label!r} sets {clash[0]}; leave it out")
        free = {name: values for name, values in axes.items() if name not in row}
        for values in product(*free.values()):
            chosen = dict(zip(free, values, strict=True)) | row
            cells = {column: chosen[name] for name, column in columns.items()}
            yield ({"row": label} if label else {}) | cells, chosen


def _divide(overrides: Overrides) -> tuple[Overrides, Overrides]:
    """Those for training, and those for scoring."""
    own = {name for name in overrides if name.startswith(TEST) or name in _SCORING_ONLY}
    test = {name.removeprefix(TEST): text for name, text in overrides.items() if name in own}
    training = {name: text for name, text in overrides.items() if name not in own}
    replaced = {*test, *["data"] * ("data.root" in test)}  # groups that scoring chooses anew
    inherited = {
        name: text
        for name, text in training.items()
        if not _TRAINING_ONLY.fullmatch(name) and name.partition(".")[0] not in replaced
    }
    return training, inherited | test


def _kept_apart(training: Call | None, scoring: Call) -> tuple[Call | None, Call]:
    """Where a dataset has no labelled test split, score on `val`, or else hold some clips out."""
    data = scoring.settings["data"]
    if data.get("split") or has_labelled_split(scoring, "test"):
        return training, scoring
    if not data["validate_on"] and has_labelled_split(scoring, data["val_split"]):
        # The scored clips must not pick the epoch too.
        unvalidated = training and training.changed({"data.val_split": None})
        return unvalidated, scoring.changed({"data.split": data["val_split"]})
    if not (names := mot_layout(scoring).usual_held_out()):
        raise InputError(f"{data['root']}: a sweep needs clips to train on and to score on")
    held_out = {"data.held_out": names}
    return training and training.changed(held_out), scoring.changed(held_out)
