"""A command's output folder, in which no run replaces another's files unless told to."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from hockeymot.cli.config import Call
from hockeymot.cli.record import write_record
from hockeymot.errors import InputError
from hockeymot.io.files import fingerprint, write_text

_CLAIMS = ".hockeymot.json"  # for each output, a hash of the settings that wrote it
NO_BEARING = ("out", "overwrite", "device", "render", "lines", "corrections")
_MAY_CHANGE = ("trials", "baseline", "per_clip")  # a search goes on; a table is only a view
_INPUT_FILES = ("corrections", "landmarks", "detector")


@dataclass(frozen=True)
class _Where:
    out: Path | None
    overwrite: bool


def claim_outputs(
    call: Call,
    names: Collection[str],
    reads: Iterable[Path] = (),
    companions: Iterable[str] = (),
    data: Mapping[str, str] | None = None,
) -> Path:
    """Make the folder, refuse to replace other runs' files of these names, and record the settings.

    The same command may always run again, and training may go on for more epochs. With
    `overwrite`, other runs' files are removed, with any `companions` that would be left stale.
    `data` has fingerprints of what the run reads. No training or search goes on with other data.
    """
    where, out, data = call.top(_Where), output_folder(call), dict(data or {})
    read = {path.resolve() for path in reads}
    settings = {k: v for k, v in call.settings.items() if k not in NO_BEARING + _MAY_CHANGE}
    for name, group in settings.items():
        if isinstance(group, dict) and "epochs" in group:
            settings[name] = group | {"epochs": None}
    key = [settings, sorted(map(str, read)), data if call.command in ("train", "tune") else None]
    run = fingerprint(json.dumps(key, sort_keys=True))

    given = (call.settings.get(name) for name in _INPUT_FILES)
    read |= {Path(path).expanduser().resolve() for path in given if path}
    claims = _read_claims(out / _CLAIMS)
    for name in names:
        if (out / name).resolve() in read:
            raise InputError(f"{out / name} is an input; choose another out=")
        if (out / name).exists() and claims.get(name) != run and not where.overwrite:
            raise InputError(
                f"{out / name} is there from a run with other settings or data; "
                "choose another out=, or set overwrite=true"
            )
    config = f"{call.command}.yaml"
    if (out / config).exists() and config not in claims and not where.overwrite:
        raise InputError(f"{out / config} is not a run's; choose another out=")
    for name in [*names, *(name for name in companions if name in claims)]:
        stale = claims.get(name) != run and (out / name).resolve() not in read
        if where.overwrite and stale and (out / name).is_file():
            (out / name).unlink()
    write_record(out, call, data)
    write_text(out / _CLAIMS, json.dumps(claims | dict.fromkeys([*names, config], run), indent=1))
    return out


def output_folder(call: Call) -> Path:
    return call.top(_Where).out or _dated_folder(call.command)


def _read_claims(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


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
