"""A command's output folder, in which no run replaces another's files unless told to."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from hockeymot.cli.claims import Claim, hold, read_claims, write_claims
from hockeymot.cli.config import Call, flattened
from hockeymot.cli.record import read_record, write_record
from hockeymot.errors import InputError
from hockeymot.files import fingerprint

SPREADING = ("jobs", "cluster")
WHERE_IT_RUNS = ("out", "overwrite", "device", *SPREADING)
NO_BEARING = (*WHERE_IT_RUNS, "render", "lines", "cvat", "corrections")
# A search goes on, and a table or a report is only a view.
_MAY_CHANGE = ("trials", "baseline", "per_clip", "compare", "crops")
_PATHS = ("data.root", "data.detections", "data.homographies", "checkpoint", "results")
_INPUT_FILES = ("corrections", "landmarks", "detector", "online_checkpoint")


@dataclass(frozen=True)
class _Where:
    out: Path | None
    overwrite: bool


class Origin(NamedTuple):
    """Of a file that is made from one input: hashes of its data, and of all that decides it."""

    path: Path
    content: str
    recipe: str


def claim_outputs(
    call: Call,
    names: Collection[str],
    reads: Iterable[Path] = (),
    companions: Iterable[str] = (),
    data: Mapping[str, str] | None = None,
    origins: Mapping[str, Origin] | None = None,
) -> Path:
    """Make the folder, refuse to replace other runs' files of these names, and record the settings.

    The same command may always run again, and training may go on for more epochs. With
    `overwrite`, other runs' files are removed, with any `companions` that would be left stale.
    `data` has fingerprints of what the run reads. No training or search goes on with other data.
    With `origins` for all of these names, each file belongs to its own input, whichever others
    there are.
    """
    overwrite, out, data = call.top(_Where).overwrite, output_folder(call), dict(data or {})
    reads, record = list(reads), f"{call.command}.yaml"
    run = Claim(run_key(call, [] if origins else reads, data), record)
    ours = {name: _from(origins[name], run) if origins else run for name in [*names, *companions]}
    given = (call.settings.get(name) for name in _INPUT_FILES)
    read = {_identity(path) for path in [*reads, *(Path(p).expanduser() for p in given if p)]}
    read.discard(None)
    for name in [*names, record]:
        if _identity(out / name) in read:
            raise InputError(f"{out / name} is an input; choose another out=")

    with read_claims(out) as claims:
        hold(out, names)
        stale = {name for name in ours.keys() & claims if not claims[name].allows(ours[name])}
        stale |= {name for name in names if name not in claims}
        for name in stale if overwrite else ():
            if (out / name).is_file() and _identity(out / name) not in read:
                (out / name).unlink()
        for name in () if overwrite else names:
            if name in stale and os.path.lexists(out / name):
                raise InputError(
                    f"{out / name} is there from a run with other settings, data or code"
                    f"{_difference(out / record, call, data)}; "
                    "choose another out=, or set overwrite=true"
                )
        if os.path.lexists(out / record) and record not in claims and not overwrite:
            raise InputError(f"{out / record} is not a run's; choose another out=")
        _keep_record(out, record, claims, ours)
        for name in names:
            finished = "" if overwrite or name in stale else claims[name].finished
            still = origins and finished == origins[name].recipe
            claims[name] = replace(ours[name], finished=finished if still else "")
        write_claims(out, claims | {record: run})
        write_record(out, _anywhere(call), data)
    return out


def finished_outputs(out: Path) -> set[str]:
    """Of the names just claimed with origins, those that need no work."""
    with read_claims(out) as claims:
        return {name for name, claim in claims.items() if claim.finished and (out / name).is_file()}


def mark_finished(out: Path, names: Iterable[str], origin: Origin) -> None:
    with read_claims(out) as claims:
        marked = {name: replace(claims[name], finished=origin.recipe) for name in names}
        write_claims(out, claims | marked)


def output_folder(call: Call) -> Path:
    return call.top(_Where).out or _dated_folder(call.command)


def run_key(call: Call, reads: Iterable[Path] = (), data: Mapping[str, str] | None = None) -> str:
    """A hash of what makes a run another run."""
    places = sorted({str(path.resolve()) for path in reads})
    key = [_bearing(call.settings), places, data if call.command in ("train", "tune") else None]
    return fingerprint(json.dumps(key, sort_keys=True))


def _bearing(settings: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted name, with each path in one spelling."""
    kept = dict(flattened({k: v for k, v in settings.items() if k not in NO_BEARING + _MAY_CHANGE}))
    paths = {k: str(Path(kept[k]).expanduser().resolve()) for k in _PATHS if kept.get(k)}
    return {name: value for name, value in (kept | paths).items() if not name.endswith(".epochs")}


def _difference(record: Path, call: Call, data: Mapping[str, str]) -> str:
    """What sets the recorded run apart from this one, if that can be told."""
    with suppress(InputError):
        earlier = read_record(record)
        then, now = _bearing(earlier.settings), _bearing(call.settings)
        for name in now:
            if then.get(name, now[name]) != now[name]:
                return f" ({name} was {then[name]}, and is {now[name]})"
        for name in data:
            if earlier.data.get(name, data[name]) != data[name]:
                return f" ({name!r} has changed)"
    return ""


def _from(origin: Origin, run: Claim) -> Claim:
    source = fingerprint(os.fsencode(origin.path.resolve()))
    return replace(run, source=source, content=origin.content)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same under any link, and under any spelling that the file system takes."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None


def _keep_record(out: Path, record: str, claims: dict[str, Claim], ours: Collection[str]) -> None:
    """Give the last run's record a number, if files of that run stay beside ours."""
    theirs = [
        name
        for name, claim in claims.items()
        if claim.record == record and name != record and name not in ours
    ]
    if theirs and (out / record).exists():
        numbered = (out / f"{Path(record).stem}.{number}.yaml" for number in count(1))
        kept = (out / record).rename(next(path for path in numbered if not os.path.lexists(path)))
        claims |= {name: replace(claims[name], record=kept.name) for name in theirs}


def _anywhere(call: Call) -> Call:
    """A rerun must not reach for the first run's cluster."""
    overrides = {name: text for name, text in call.overrides.items() if name not in SPREADING}
    local = call.changed({name: None for name in SPREADING if name in call.settings})
    return replace(local, overrides=overrides)


def _dated_folder(command: str) -> Path:
    stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{command}"
    for number in count(1):
        folder = Path("outputs", stem if number == 1 else f"{stem}_{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
    raise AssertionError
