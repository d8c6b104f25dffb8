"""`hockeymot tune`."""

import csv
import io
import logging
import shlex
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from hockeymot.cli.config import Call
from hockeymot.cli.datasets import (
    data_fingerprint,
    has_labelled_split,
    mot_layout,
    validation_clips,
    with_detections,
)
from hockeymot.cli.outputs import claim_outputs
from hockeymot.cli.tracking import log_setups, read_request
from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Scorer, Scores, evaluate
from hockeymot.files import fingerprint, write_text
from hockeymot.pipeline import Plan, plan
from hockeymot.settings import Count, Seed
from hockeymot.study.search import search, search_space
from hockeymot.trackers.loading import tracker_settings

log = logging.getLogger(__name__)

_JOURNAL, _TRIALS = "optuna.log", "trials.csv"
_OWN = ("search", "trials", "metric", "seed", "out", "overwrite")


@dataclass(frozen=True)
class _Choices:
    trials: Count
    metric: Literal["IDF1", "IDsw", "HOTA", "MOTA"]
    scorer: Scorer
    seed: Seed


def run(call: Call) -> None:
    choices, request = call.top(_Choices), read_request(call)
    usual, ranges = asdict(request.settings), call.settings["search"]
    for name, given in ranges.items():
        for value in given if isinstance(given, list) else ():
            tracker_settings(request.tracker, usual | {name: value})
    space = search_space(ranges, usual)
    if call.settings["data"].get("split"):
        raise InputError("tune scores the validation clips; name them with data.val_split=")
    call = _with_validation_clips(call)
    clips = validation_clips(call)
    plans = [plan(clip, request) for clip in with_detections(call, clips)]
    if not plans:
        raise InputError("tuning needs validation clips: a val folder, or data.validate_on=[CLIP]")
    data = {
        "val": data_fingerprint(clips, any("appearance" in p.setup.cues for p in plans)),
        "weights": fingerprint(*(p.setup.weights.path for p in plans if p.setup.weights)),
    }
    out = claim_outputs(call, [_JOURNAL, _TRIALS], data=data)
    log_setups([p.setup for p in plans])

    def score(values: dict[str, Any]) -> Scores:
        tried = replace(request, settings=tracker_settings(request.tracker, usual | values))
        results = {p.clip: Plan(p.clip, replace(p.setup, request=tried)).track()[0] for p in plans}
        return evaluate(results, choices.scorer, hota=choices.metric == "HOTA").overall

    trials = search(
        score, space, usual, choices.metric, choices.trials, choices.seed, out / _JOURNAL
    )
    table = io.StringIO()
    rows = [{"trial": trial.number + 1} | trial.params | trial.user_attrs for trial in trials]
    writer = csv.DictWriter(table, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(out / _TRIALS, table.getvalue())

    best, first = trials[0], min(trials, key=lambda trial: trial.number)
    kept = {k: v for k, v in call.overrides.items() if k.partition(".")[0] not in _OWN}
    kept |= {f"tracker.{k}": value for k, value in best.params.items() if value != usual[k]}
    kept["scorer"] = choices.scorer
    print(
        f"Validation {choices.metric}: {best.user_attrs[choices.metric]:.6g} at best, and "
        f"{first.user_attrs[choices.metric]:.6g} as it was. Every trial is in {out / _TRIALS}\n"
        f"To score the best on the test clips:\n"
        + shlex.join(["hockeymot", "eval", *call.flags(), *(f"{k}={v}" for k, v in kept.items())])
    )


def _with_validation_clips(call: Call) -> Call:
    """A plain folder of clips is divided as a sweep divides it, and tuned on the training part."""
    if call.settings["data"]["name"] != "mot":
        return call
    aside = {}
    if not has_labelled_split(call, "val") and "data.val_split" not in call.overrides:
        layout = mot_layout(call)
        tests = list(layout.held_out)
        if not tests and not has_labelled_split(call, "test"):
            tests = aside["data.held_out"] = layout.usual_held_out()
            if not tests:
                return call
        names = [folder.name for folder in layout.training_folders()]
        aside["data.validate_on"] = [name for name in names if name not in tests]
    elif call.settings["data"]["validate_on"] and not has_labelled_split(call, "test"):
        aside["data.held_out"] = mot_layout(call).usual_held_out()
    texts = {name: f"[{','.join(names)}]" for name, names in aside.items() if names}
    for name, text in texts.items():
        log.info("Taking %s=%s.", name, text)
    return replace(call.changed(aside), overrides=call.overrides | texts)
