"""`hockeymot rerun`."""

import logging
from collections.abc import Callable
from contextlib import chdir
from importlib import import_module
from pathlib import Path

from hockeymot.cli.config import Call, compose_call, flattened
from hockeymot.cli.outputs import output_folder
from hockeymot.cli.record import Record, read_record, versions
from hockeymot.cli.words import Words
from hockeymot.errors import InputError
from hockeymot.evaluation.scoresheet import read_metrics

log = logging.getLogger(__name__)

_MODULES = {"eval": "evaluate"}
_COMMANDS = ("simulate", "detect", "register", "train", "tune", "eval", "track")


def run(words: Words) -> None:
    """Any override but `out` and `overwrite` changes the recorded setting, as for moved data."""
    if len(words.inputs) != 1:
        raise InputError("give one run's folder: hockeymot rerun RUN out=DIR")
    where = {k: v for k, v in words.overrides.items() if k in ("out", "overwrite")}
    changes = {k: v for k, v in words.overrides.items() if k not in where}
    folder = words.inputs[0].resolve()
    records = _records(folder)
    known = {name for record in records for name, _ in flattened(record.settings)}
    if unknown := sorted(changes.keys() - known):
        raise InputError(f"the run in {words.inputs[0]} has no setting called {unknown[0]}")
    target = compose_call("rerun", Words(where))
    out = output_folder(target).resolve()
    if out == folder:
        raise InputError(f"{words.inputs[0]} is the run itself; choose another out=")

    trained: dict[str, str] = {}
    for record in records:
        for name, now in versions().items():
            if (then := record.versions.get(name, now)) != now:
                log.info("%s: %s was %s, and is now %s.", record.command, name, then, now)
        own = dict(flattened(record.settings))
        call = Call(record.command, [*map(Path, record.inputs)], record.overrides, record.settings)
        call = call.overridden({k: v for k, v in changes.items() if k in own})
        call = call.changed(target.settings | {"out": str(out)})
        module = import_module(f"hockeymot.cli.{_MODULES.get(record.command, record.command)}")
        work: Callable[[Call], dict[str, str] | None] = getattr(module, "fit", module.run)
        # Relative paths mean what they did, unless the user says where things are now.
        with chdir(record.folder if Path(record.folder).is_dir() and not changes else "."):
            trained = work(call.changed(trained) if record.training else call) or trained
        if not changes and read_record(out / f"{record.command}.yaml").data != record.data:
            log.warning("%s: the data or weights are not those of the first run.", record.command)
    if (folder / "metrics.json").exists():
        first, again = (read_metrics(run / "metrics.json")[0] for run in (folder, out))
        if first != again and not changes:
            raise InputError(f"the scores differ from those in {words.inputs[0]}")
        print(f"The scores {'equal' if first == again else 'differ from'} the first run's.")


def _records(folder: Path) -> list[Record]:
    """In the order of their work. A sweep's point may have its training one folder up."""
    paths = [folder / f"{command}.yaml" for command in _COMMANDS]
    records = {path.stem: read_record(path) for path in paths if path.exists()}
    if not records:
        raise InputError(f"{folder}: no run's record, such as train.yaml or eval.yaml, is in it")
    if wrong := [name for name, record in records.items() if record.command != name]:
        raise InputError(f"{folder / wrong[0]}.yaml is another command's record")
    scoring = records.get("eval")
    if scoring and scoring.point and scoring.training and "train" not in records:
        return [read_record(folder.parent / "train.yaml"), *records.values()]
    return list(records.values())
