"""`hockeymot train -m`, `hockeymot eval -m`, and the experiments that are sweeps."""

import logging
from dataclasses import replace
from pathlib import Path

from hockeymot.checkpoints import CUES
from hockeymot.cli import collect, evaluate, train
from hockeymot.cli.config import Call, compose_call
from hockeymot.cli.datasets import has_labelled_split, load_clips, mot_layout
from hockeymot.cli.launching import launch, launcher_overrides
from hockeymot.cli.outputs import output_folder
from hockeymot.cli.sweep_points import Design, Job, as_overrides, plan_jobs
from hockeymot.cli.words import Words
from hockeymot.cues import choose_cues
from hockeymot.errors import InputError

log = logging.getLogger(__name__)

_HOLD_OUT_EVERY = 3


def run(command: str, words: Words, design: Design) -> None:
    launcher = launcher_overrides(words.overrides)
    own = {name: text for name, text in words.overrides.items() if name not in launcher}
    jobs = plan_jobs(command, replace(words, overrides=own), design)
    if command == "train":
        jobs = list(map(_kept_apart, jobs))
        for line in {_scored_on(one) for job in jobs for one in job.scorings}:
            log.info("Scoring on %s.", line)
    where = {name: own[name] for name in ("out", "overwrite") if name in own}
    table = compose_call("collect", Words(as_overrides(design.table) | where))
    out = output_folder(replace(table, command="sweep"))
    jobs = [
        Job(job.training and _into(out, job.training), [_into(out, one) for one in job.scorings])
        for job in jobs
    ]
    log.info(
        "%d training run(s) and %d point(s) into %s; run the same command with out=%s to resume.",
        *(sum(bool(job.training) for job in jobs), sum(len(job.scorings) for job in jobs)),
        *(out, out),
    )
    faults = launch(_work, jobs, launcher, out)
    done = [
        one for job, fault in zip(jobs, faults, strict=True) if not fault for one in job.scorings
    ]
    if done:
        folders = [Path(one.settings["out"]) for one in done]
        collect.write_tables(table.changed({"out": str(out)}), folders)
    failed = [
        f"{(job.training or job.scorings[0]).settings['out']}: {fault}"
        for job, fault in zip(jobs, faults, strict=True)
        if fault
    ]
    if failed:
        raise InputError("\n".join([f"{len(failed)} of {len(jobs)} runs failed:", *failed]))


def _into(out: Path, call: Call) -> Call:
    return call.changed({"out": str(out / call.settings["out"])})


def _kept_apart(job: Job) -> Job:
    """Where a dataset has no labelled test split, score on `val`, or else hold some clips out."""
    training, scorings = job.training, []
    for scoring in job.scorings:
        data = scoring.settings["data"]
        other = training and training.settings["data"].get("root") != data.get("root")
        if data.get("split") or other or has_labelled_split(scoring, "test"):
            changes = {}
        elif has_labelled_split(scoring, data["val_split"]):
            changes = {"data.split": data["val_split"]}
        else:
            names = [folder.name for folder in mot_layout(scoring).training_folders()]
            if len(names) < 2:
                raise InputError(f"{data['root']}: a sweep needs clips to train on and to score on")
            changes = {"data.held_out": names[::_HOLD_OUT_EVERY]}
            training = training and training.changed(changes)
        scorings.append(scoring.changed(changes))
    return Job(training, scorings)


def _scored_on(scoring: Call) -> str:
    data = scoring.settings["data"]
    if held_out := data.get("held_out"):
        return f"data.held_out=[{','.join(map(str, held_out))}], which training leaves out"
    return f"the {data.get('split') or 'test'} clips"


def _work(job: Job) -> None:
    trained = {}
    if job.training:
        trained = train.fit(_with_shared_cues(job.training, job.scorings))
    for scoring in job.scorings:
        evaluate.run(scoring.changed(trained), unless_finished=True)


def _with_shared_cues(training: Call, scorings: list[Call]) -> Call:
    """`paper` cannot be scored without a cue that it learned, so it learns none that they lack.

    Reading the test clips first also shows their faults before the long work.
    """
    by_data = {repr(scoring.settings["data"]): scoring for scoring in scorings}
    clips = [clip for scoring in by_data.values() for clip in load_clips(scoring, "test")]
    if training.settings["tracker"]["name"] != "paper":
        return training
    asked = training.settings["cues"]
    shared, lacking = choose_cues(clips, "paper", CUES if asked is None else asked)
    lacking.pop("camera", None)
    if lacking and asked is not None:
        cue, why = next(iter(lacking.items()))
        raise InputError(f"cues= asks for {cue}, but the test data has {why}")
    return training.changed({"cues": list(shared)}) if lacking else training
