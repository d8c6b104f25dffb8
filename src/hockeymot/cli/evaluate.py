"""`hockeymot eval`."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hockeymot.cli.config import Call
from hockeymot.cli.datasets import data_fingerprint, load_clips, with_detections
from hockeymot.cli.outputs import NO_BEARING, claim_outputs
from hockeymot.cli.record import versions
from hockeymot.cli.tracking import as_tracked, backdrop, log_setups, read_request
from hockeymot.clip import BoxTable, Clip
from hockeymot.cues import require_pictures
from hockeymot.data.identities import Ids
from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Scorer, evaluate
from hockeymot.evaluation.scoresheet import format_table, read_metrics, write_metrics
from hockeymot.io.files import fingerprint
from hockeymot.io.mot import FileFormat, MotReader, as_written, write_mot
from hockeymot.pipeline import Plan, plan

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Scoring:
    results: Path | None
    ids: Ids
    scorer: Scorer
    render: bool


def run(call: Call, unless_finished: bool = False) -> None:
    """A sweep passes over a run whose scores are there from the same settings, data and code."""
    scoring, request = call.top(_Scoring), read_request(call)
    clips = load_clips(call, "test")
    names, videos = ["metrics.json"], [f"{clip.name}.mp4" for clip in clips]
    if scoring.render:
        names += videos
        for clip in clips:
            require_pictures(clip)

    conditions: dict[str, Any]
    if scoring.results:
        if not scoring.results.is_dir():
            raise InputError(f"results={scoring.results}: no such folder")
        results = {clip: _read_results(call, clip, scoring.results) for clip in clips}
        files = [scoring.results / f"{clip.name}.txt" for clip in clips]
        data = {"test": data_fingerprint(clips, False), "results": fingerprint(*files)}
        out = claim_outputs(call, names, companions=videos, data=data)
        conditions, subject = {"results": str(scoring.results)}, f"results={scoring.results}"
    else:
        if "model" in call.settings and not request.checkpoint:
            raise InputError("this experiment changes the model; train it, then give checkpoint=")
        plans = [plan(clip, request) for clip in with_detections(call, clips)]
        folder = call.settings["data"].get("detections")
        reads = [Path(folder, f"{clip.name}.txt") for clip in clips if folder]
        data = _data(plans)
        names += [f"{clip.name}.txt" for clip in clips]
        out = claim_outputs(call, names, reads, videos, data)
        if unless_finished and _is_finished(out, _run_key(call, data)):
            log.info("%s is finished.", out)
            return
        log_setups([p.setup for p in plans])
        results = {p.clip: _track(p, out / f"{p.clip.name}.txt") for p in plans}
        conditions = _conditions(plans)
        sources = " and ".join(sorted({p.setup.source for p in plans}))
        subject = f"tracker={request.tracker}, detections={sources}"

    evaluation = evaluate(results, scoring.scorer)
    simulated = any(clip.simulated for clip in clips)
    conditions |= {"ids": scoring.ids, "simulated": simulated, "run": _run_key(call, data)}
    counted = "each stay in view" if scoring.ids == "stay" else "each person"
    print(
        f"{subject}{', simulated data' * simulated}; one id for {counted}; scorer={scoring.scorer}"
    )
    print(format_table(evaluation))
    if seen := conditions.get("trained_on"):
        print(f"Warning: not a fair test. The weights were trained on {', '.join(seen)}.")
    for clip, tracks in results.items() if scoring.render else ():
        from hockeymot.drawing.overlay import write_annotated

        write_annotated(out / f"{clip.name}.mp4", backdrop(clip), as_tracked(clip, tracks))
    write_metrics(out / "metrics.json", evaluation, conditions)  # last: it marks a finished run
    log.info("Written to %s", out)


def _data(plans: list[Plan]) -> dict[str, str]:
    looks = any("appearance" in p.setup.cues for p in plans)
    files = sorted({p.setup.weights.path for p in plans if p.setup.weights})
    encoder = plans[0].setup.request.encoder().identity if looks else ""
    return {
        "test": data_fingerprint((p.clip for p in plans), looks),
        "weights": fingerprint(*files, encoder),
    }


def _run_key(call: Call, data: dict[str, str]) -> str:
    settings = {k: v for k, v in call.settings.items() if k not in NO_BEARING or k == "render"}
    return fingerprint(json.dumps([settings, data, versions()], sort_keys=True))


def _is_finished(out: Path, key: str) -> bool:
    with suppress(FileNotFoundError, InputError):
        return read_metrics(out / "metrics.json")[1].get("run") == key
    return False


def _read_results(call: Call, clip: Clip, folder: Path) -> BoxTable:
    # MHPTD's videos outlast its labels, so results there may too.
    length = None if call.settings["data"]["name"] == "mhptd" else clip.length
    reader = MotReader(clip.image_size, length, call.group(FileFormat, "format"))
    results = reader.results(folder / f"{clip.name}.txt")
    return results[results.frames <= clip.length]


def _track(planned: Plan, path: Path) -> BoxTable:
    """The tracks, rounded as their file has them, so that scoring the file gives the same."""
    tracks, _ = planned.track()
    write_mot(path, tracks)
    return tracks.replace(xyxy=as_written(tracks.boxes.xyxy))


def _conditions(plans: list[Plan]) -> dict[str, Any]:
    return {
        "tracker": plans[0].setup.request.tracker,
        "inputs": {
            p.clip.name: {
                "detections": p.setup.source,
                "cues": p.setup.cues,
                "switched_off": p.setup.switched_off,
                "weights": p.setup.weights and p.setup.weights.path.name,
            }
            for p in plans
        },
        "trained_on": [p.clip.name for p in plans if p.trained_on_clip],
    }
