"""`hockeymot train -m`, `hockeymot eval -m`, and the experiments that are sweeps."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from hockeymot.cli import collect, evaluate, train
from hockeymot.cli.config import Call, compose_call
from hockeymot.cli.console import resumable
from hockeymot.cli.datasets import has_labelled_split, load_clips, validation_clips
from hockeymot.cli.launching import attempt, launch
from hockeymot.cli.outputs import output_folder
from hockeymot.cli.sweep_jobs import Job, as_jobs
from hockeymot.cli.sweep_points import Design, as_overrides, plan_points
from hockeymot.cli.words import Words
from hockeymot.cues import choose_cues
from hockeymot.errors import InputError
from hockeymot.trackers.loading import BUILT_IN, LEARNED

log = logging.getLogger(__name__)

_FOR_THE_TABLE = ("baseline", "per_clip")


def run(command: str, words: Words, design: Design) -> None:
    given = words.overrides
    own = {name: text for name, text in given.items() if name not in _FOR_THE_TABLE}
    points = plan_points(command, replace(words, overrides=own), design)
    shown = {name: given[name] for name in (*_FOR_THE_TABLE, "out", "overwrite") if name in given}
    table = compose_call("collect", Words(as_overrides(design.table) | shown))
    out = output_folder(replace(table, command="sweep"))
    table, jobs = table.changed({"out": str(out)}), as_jobs(points, out)
    folders = [Path(scoring.settings["out"]) for job in jobs for scoring in job.scorings]
    collect.refuse_to_lose_rows(table, folders)
    for clips in sorted({_scored_on(point.scoring) for point in points}):
        log.info("Scoring on %s.", clips)
    log.info(
        "%d training run(s) and %d point(s) into %s; run the same command with out=%s to resume.",
        *(sum(bool(job.training) for job in jobs), len(folders), out, out),
    )

    faults: list[str] = []
    with resumable(out):
        ends = launch(_work, jobs, words, out)
    for job, found in zip(jobs, ends, strict=True):
        faults += found if isinstance(found, list) else [found] * len(job.scorings)
    outcomes = list(zip(folders, faults, strict=True))
    if done := [folder for folder, fault in outcomes if not fault]:
        collect.write_tables(table, done, len(folders) - len(done))
    if failed := len(folders) - len(done):
        firsts = {fault: folder for folder, fault in reversed(outcomes) if fault}
        lines = [
            f"{folder}{' and others' * (faults.count(fault) > 1)}: {fault}"
            for fault, folder in reversed(firsts.items())
        ]
        raise InputError("\n".join([f"{failed} of {len(folders)} runs failed:", *lines]))


def _scored_on(scoring: Call) -> str:
    data = scoring.settings["data"]
    if held_out := data.get("held_out"):
        return f"data.held_out=[{','.join(map(str, held_out))}], which training leaves out"
    if not data.get("split") and not has_labelled_split(scoring, "test"):
        return f"every clip in {data['root']}; data.held_out=[CLIP] would pick some"
    return f"the {data.get('split') or 'test'} clips"


def _work(job: Job) -> list[str]:
    """Each scoring's fault, or an empty text if it had none."""
    trained = {}
    if job.training:
        weights = train.fit(_with_shared_cues(job.training, job.scorings))["checkpoint"]
        trained["checkpoint"] = str(Path(weights).resolve())  # however `out` is spelt
    # A user's tracker may have been edited since, so it is always scored again.
    ours = job.scorings[0].settings["tracker"]["name"] in BUILT_IN
    return [attempt(partial(evaluate.run, one.changed(trained), ours)) for one in job.scorings]


def _with_shared_cues(training: Call, scorings: list[Call]) -> Call:
    """`paper` cannot be scored without a cue that it learned, so it learns none that they lack.

    Reading the test clips first also shows their faults before the long work.
    """
    by_data = {repr(scoring.settings["data"]): scoring for scoring in scorings}
    clips = [clip for scoring in by_data.values() for clip in load_clips(scoring, "test")]
    if training.settings["tracker"]["name"] != "paper":
        return training
    if (asked := training.settings["cues"]) is None:
        shared, lacking = choose_cues(clips, "paper", None)
        return training.changed({"cues": list(shared)}) if lacking else training
    if wanted := set(asked) & set(LEARNED["paper"]):  # the table will credit the row with them
        clips += load_clips(training, "train") + validation_clips(training)
        for cue, why in choose_cues(clips, "paper", wanted)[1].items():
            advice = "; homography_gap_s= bridges short gaps" * (cue == "rink")
            raise InputError(f"cues= asks for {cue}, but there is {why}{advice}")
    return training
