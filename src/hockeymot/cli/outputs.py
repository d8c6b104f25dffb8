"""A command's output folder, in which no run replaces another's files unless told to."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from hockeymot.cli.config import Call, as_yaml
from hockeymot.errors import InputError
from hockeymot.io.files import fingerprint, write_text

_RECORD = ".hockeymot.json"  # for each output, a hash of the settings that wrote it
_NO_BEARING = ("out", "overwrite", "device", "render", "lines", "corrections")
_INPUT_FILES = ("corrections", "landmarks", "detector")


@dataclass(frozen=True)
class _Where:
    out: Path | None
    overwrite: bool


def claim_outputs(
    call: Call, names: Collection[str], reads: Iterable[Path] = (), companions: Iterable[str] = ()
) -> Path:
    """Make the folder, refuse to replace other runs' files of these names, and record the settings.

    The same command may always run again, and training may go on for more epochs. With
    `overwrite`, other runs' files are removed, with any `companions` that would be left stale.
    """
    where = call.top(_Where)
    out = where.out or _dated_folder(call.command)
    read = {path.resolve() for path in reads}
    settings = {k: v for k, v in call.settings.items() if k not in _NO_BEARING}
    for name, group in settings.items():
        if isinstance(group, dict) and "epochs" in group:
            settings[name] = group | {"epochs": None}
    run = fingerprint(json.dumps(settings, sort_keys=True), *sorted(map(str, read)))

    given = (call.settings.get(name) for name in _INPUT_FILES)
    read |= {Path(path).expanduser().resolve() for path in given if path}
    record = _read_record(out / _RECORD)
    for name in names:
        if (out / name).resolve() in read:
            raise InputError(f"{out / name} is an input; choose another out=")
        if (out / name).exists() and record.get(name) != run and not where.overwrite:
            raise InputError(
                f"{out / name} is there from a run with other settings; "
                "choose another out=, or set overwrite=true"
            )
    config = f"{call.command}.yaml"
    if (out / config).exists() and config not in record and not where.overwrite:
        raise InputError(f"{out / config} is not a run's; choose another out=")
    for name in [*names, *(name for name in companions if name in record)]:
        stale = record.get(name) != run and (out / name).resolve() not in read
        if where.overwrite and stale and (out / name).is_file():
            (out / name).unlink()
    write_text(out / config, as_yaml(call.settings))
    write_text(out / _RECORD, json.dumps(record | dict.fromkeys([*names, config], run), indent=1))
    return out


def _read_record(path: Path) -> dict[str, str]:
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
