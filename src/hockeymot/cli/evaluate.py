"""`hockeymot eval`."""

import json
import logging
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from hockeymot.cli.config import Call
from hockeymot.cli.datasets import data_fingerprint, load_clips, with_detections
from hockeymot.cli.outputs import claim_outputs, run_key
from hockeymot.cli.record import versions
from hockeymot.cli.tracking import as_tracked, backdrop, log_setups, read_request
from hockeymot.clip import BoxTable, Clip
from hockeymot.cues import require_pictures
from hockeymot.data.identities import Ids
from hockeymot.data.sequences import read_results
from hockeymot.errors import InputError
from hockeymot.evaluation.matching import Scorer
from hockeymot.evaluation.metrics import score_clip, summed
from hockeymot.evaluation.report import CropBudget, Run, write_report
from hockeymot.evaluation.scoresheet import (
    Provenance,
    boxes_fingerprint,
    format_table,
    read_metrics,
    write_metrics,
)
from hockeymot.files import fingerprint
from hockeymot.io.file_format import FileFormat
from hockeymot.io.frame_numbers import fits_from_0
from hockeymot.io.mot import as_written, write_mot
from hockeymot.pipeline import Plan, plan

log = logging.getLogger(__name__)

# By whether the pictures must first be rendered, and whether the run is one of a sweep's many.
# Most of the cost of rendering comes before a clip's first picture.
_QUICK_CROPS = {
    (False, False): CropBudget(100),
    (False, True): CropBudget(10),
    (True, False): CropBudget(12, clips=1),
    (True, True): CropBudget(0),
}


@dataclass(frozen=True)
class _Scoring:
    results: Path | None
    compare: Path | None
    crops: Annotated[int, Meta(ge=0)] | None
    ids: Ids
    scorer: Scorer
    render: bool


@dataclass(frozen=True)
class _Results:
    """`name` says where the tracks are from."""

    name: str
    tracks: dict[Clip, BoxTable]
    provenance: Provenance

    def scored(self, scorer: Scorer) -> Run:
        clips = [score_clip(*result, scorer) for result in self.tracks.items()]
        return Run(self.name, self.provenance, clips, summed(clips, scorer))


def run(call: Call, unless_finished: bool = False) -> None:
    """A sweep passes over a run whose scores are there from the same settings, data and code."""
    scoring, clips = call.top(_Scoring), load_clips(call, "test")
    names, videos = ["metrics.json", "report.html"], [f"{clip.name}.mp4" for clip in clips]
    if scoring.render:
        names += videos
        for clip in clips:
            require_pictures(clip)

    plans = [] if scoring.results else _plans(call, clips)
    clips = [p.clip for p in plans] or clips
    read = {
        name: _read_folder(call, name, folder, clips)
        for name, folder in (("results", scoring.results), ("compare", scoring.compare))
        if folder
    }
    data = _data(plans) if plans else {"test": data_fingerprint(clips, False)}
    data |= {name: fingerprint(*_files(getattr(scoring, name), clips)) for name in read}
    if scoring.results:
        # Videos beside the result files show those very results, so they are not stale.
        stale = [] if _is_out(call, scoring.results) else videos
        out = claim_outputs(call, names, companions=stale, data=data)
    else:
        if scoring.compare and _is_out(call, scoring.compare):
            raise InputError(f"compare={scoring.compare} is an input; choose another out=")
        folder = call.settings["data"].get("detections")
        reads = _files(Path(folder).expanduser(), clips) if folder else []
        names += [f"{clip.name}.txt" for clip in clips]
        out = claim_outputs(call, names, reads, videos, data)
    key = _result_key(call, data)
    if unless_finished and _is_finished(out, key):
        log.info("%s is finished.", out)
        return

    results = read.pop("results", None) or _track(plans, out)
    runs = [one.scored(scoring.scorer) for one in (results, *read.values())]
    simulated = any(clip.simulated for clip in clips)
    _print_scores(runs, scoring, simulated)
    budget = _QUICK_CROPS[call.settings["data"]["name"] == "sim", bool(call.point)]
    if scoring.crops is not None:
        budget = CropBudget(scoring.crops)
    write_report(out / "report.html", runs, scoring.ids, budget)
    for clip, tracks in results.tracks.items() if scoring.render else ():
        from hockeymot.drawing.overlay import write_annotated

        write_annotated(out / f"{clip.name}.mp4", backdrop(clip), as_tracked(clip, tracks))
    conditions: dict[str, Any] = {"results": str(scoring.results)} if scoring.results else {}
    conditions |= asdict(results.provenance)
    conditions |= {"ids": scoring.ids, "simulated": simulated, "run": key}
    write_metrics(out / "metrics.json", runs[0].evaluation, conditions)  # last: it marks the end
    log.info("Written to %s; %s shows every switch.", out, out / "report.html")


def _print_scores(runs: list[Run], scoring: _Scoring, simulated: bool) -> None:
    counted = "each stay in view" if scoring.ids == "stay" else "each person"
    for one in runs:
        subject = one.name + ", simulated data" * simulated
        print(f"{subject}; one id for {counted}; scorer={scoring.scorer}")
        print(format_table(one.evaluation))
        if seen := one.provenance.trained_on:
            print(f"Warning: not a fair test. The weights were trained on {', '.join(seen)}.")
            if unseen := [name for name in one.evaluation.sequences if name not in seen]:
                print(f"In a plain folder, data.held_out=[{','.join(unseen)}] scores the others.")


def _plans(call: Call, clips: list[Clip]) -> list[Plan]:
    request = read_request(call)
    if "model" in call.settings and not request.checkpoint:
        raise InputError("this experiment changes the model; train it, then give checkpoint=")
    plans = [plan(clip, request) for clip in with_detections(call, clips)]
    if 0 < len(bare := [p.clip.name for p in plans if p.setup.source == "labels"]) < len(plans):
        log.warning("Warning: no det/det.txt in %s, so its labels stand in.", ", ".join(bare))
    return plans


def _data(plans: list[Plan]) -> dict[str, str]:
    looks = any("appearance" in p.setup.cues for p in plans)
    files = sorted({p.setup.weights.path for p in plans if p.setup.weights})
    encoder = plans[0].setup.request.encoder().identity if looks else ""
    return {
        "test": data_fingerprint((p.clip for p in plans), looks),
        "weights": fingerprint(*files, encoder),
    }


def _result_key(call: Call, data: dict[str, str]) -> str:
    views = [call.settings[name] for name in ("render", "compare", "crops")]
    return fingerprint(run_key(call), json.dumps([views, data, versions()], sort_keys=True))


def _is_finished(out: Path, key: str) -> bool:
    with suppress(FileNotFoundError, InputError):
        same = read_metrics(out / "metrics.json")[1].get("run") == key
        return same and (out / "report.html").exists()
    return False


def _is_out(call: Call, folder: Path) -> bool:
    out = Path(call.settings["out"]).expanduser() if call.settings["out"] else None
    return out is not None and out.exists() and out.samefile(folder)


def _files(folder: Path, clips: list[Clip]) -> list[Path]:
    return [folder / f"{clip.name}.txt" for clip in clips]


def _read_folder(call: Call, setting: str, folder: Path, clips: list[Clip]) -> _Results:
    name = f"{setting}={folder}"
    if not folder.is_dir():
        raise InputError(f"{name}: no such folder")
    paths, file_format = _files(folder, clips), call.group(FileFormat, "format")
    if missing := [path for path in paths if not path.is_file()]:
        raise InputError(
            f"{missing[0]}: no such file ({len(missing)} of {len(paths)} are missing); "
            "check data.split, and give an empty file for a clip without tracks"
        )
    tracks = {c: _read_file(path, c, file_format) for c, path in zip(clips, paths, strict=True)}
    provenance = Provenance.of(folder, clips)
    made_by = f" (tracker={provenance.tracker})" * bool(provenance.tracker)
    return _Results(name + made_by, tracks, provenance)


def _read_file(path: Path, clip: Clip, file_format: FileFormat) -> BoxTable:
    tracks = read_results(path, clip, file_format)
    assert clip.labels is not None
    if not tracks:
        log.warning("%s has no boxes, so every labelled one counts as missed.", path)
    # A tracker that counts from 0, but needs a few frames to start, writes no frame 0.
    elif (
        file_format.of("results").first_frame is None
        and tracks.frames[-1] < clip.length
        and fits_from_0(tracks, clip.labels)
    ):
        raise InputError(
            f"{path}: its boxes fit the labels better one frame later; set "
            "format.results.first_frame=0 if it counts frames from 0, or else =1"
        )
    return tracks


def _track(plans: list[Plan], out: Path) -> _Results:
    """The tracks are rounded as their files have them, so that scoring the files gives the same."""
    log_setups([p.setup for p in plans])
    results, inputs = {}, {}
    for p in plans:
        tracks, _ = p.track()
        write_mot(out / f"{p.clip.name}.txt", tracks)
        results[p.clip] = tracks.replace(xyxy=as_written(tracks.boxes.xyxy))
        given = p.clip.labels if p.setup.source == "labels" else p.clip.detections
        assert given is not None
        inputs[p.clip.name] = {
            "detections": p.setup.source,
            "boxes": boxes_fingerprint(given),
            "cues": p.setup.cues,
            "switched_off": p.setup.switched_off,
            "weights": p.setup.weights and p.setup.weights.path.name,
        }
    tracker, checkpoint = plans[0].setup.request.tracker, plans[0].setup.request.checkpoint
    sources = " and ".join(sorted({p.setup.source for p in plans}))
    provenance = Provenance(tracker, inputs, [p.clip.name for p in plans if p.trained_on_clip])
    weights = f", checkpoint={checkpoint}" * bool(checkpoint)
    return _Results(f"tracker={tracker}, detections={sources}{weights}", results, provenance)
