"""`hockeymot rerun`."""

import logging
from contextlib import chdir
from importlib import import_module
from pathlib import Path

from hockeymot.cli.commands import COMMANDS
from hockeymot.cli.config import Call, compose_call, flattened
from hockeymot.cli.outputs import SPREADING, output_folder
from hockeymot.cli.record import Record, read_record, schedule_group, versions
from hockeymot.cli.words import TEST, Words
from hockeymot.errors import InputError
from hockeymot.evaluation.scoresheet import read_metrics

log = logging.getLogger(__name__)

_IN_ORDER = ("simulate", "detect", "register", "train", "tune", "eval", "track")


def run(words: Words) -> None:
    """Any override but `out` and `overwrite` changes the recorded setting, as for moved data."""
    if len(words.inputs) != 1:
        raise InputError("give one run's folder: hockeymot rerun RUN out=DIR")
    where = {k: v for k, v in words.overrides.items() if k in ("out", "overwrite")}
    changes = {k: v for k, v in words.overrides.items() if k not in where}
    folder = words.inputs[0].resolve()
    records = _records(folder)
    calls = _calls(records, changes)
    target = compose_call("rerun", Words(where))
    out = output_folder(target).resolve()
    if out == folder:
        raise InputError(f"{words.inputs[0]} is the run itself; choose another out=")

    trained: dict[str, str] = {}
    for record, call in zip(records, calls, strict=True):
        for name, now in versions().items():
            if (then := record.versions.get(name, now)) != now:
                log.info("%s: %s was %s, and is now %s.", record.command, name, then, now)
        call = call.changed(target.settings | {"out": str(out)})
        module = import_module(f"hockeymot.cli.{COMMANDS[record.command].module}")
        # Relative paths mean what they did, unless the user says where things are now.
        with chdir(record.folder if Path(record.folder).is_dir() and not changes else "."):
            for epochs in record.earlier_epochs:
                module.fit(call.changed({f"{schedule_group(call.settings)}.epochs": epochs}))
            if record.command == "train":
                trained = module.fit(call)
            elif trained and record.training and record.training.data == records[0].data:
                weights = out / Path(call.settings["checkpoint"]).name
                module.run(call.changed({"checkpoint": str(weights)}))
            else:
                module.run(call)
        if not changes and read_record(out / f"{record.command}.yaml").data != record.data:
            log.warning("%s: the data or weights are not those of the first run.", record.command)
    if (folder / "metrics.json").exists():
        first, again = (read_metrics(run / "metrics.json")[0] for run in (folder, out))
        if first != again and not changes:
            raise InputError(f"the scores differ from those in {words.inputs[0]}")
        print(f"The scores {'equal' if first == again else 'differ from'} the first run's.")


def _records(folder: Path) -> list[Record]:
    """In the order of their work. A sweep's point is trained again too."""
    paths = [folder / f"{command}.yaml" for command in _IN_ORDER]
    records = {path.stem: read_record(path) for path in paths if path.exists()}
    if not records:
        raise InputError(
            f"{folder}: no run's record, such as train.yaml or eval.yaml, is in it; "
            "of a sweep, give one point's folder"
        )
    if (scoring := records.get("eval")) and scoring.point.get("trained") and scoring.training:
        records = {"train": scoring.training} | records
    for name, record in records.items():
        if record.command != name or not _has_every_setting(record):
            raise InputError(f"{folder / name}.yaml is not a whole record of `hockeymot {name}`")
    return list(records.values())


def _has_every_setting(record: Record) -> bool:
    usual = compose_call(record.command, []).settings.keys() - {"model", "objective", "train"}
    return usual <= record.settings.keys()


def _calls(records: list[Record], changes: dict[str, str]) -> list[Call]:
    """A change holds wherever the setting had its first value; one after `test.`, for scoring."""
    recorded = [dict(flattened(record.settings)) for record in records]
    texts: list[dict[str, str]] = [{} for _ in records]
    for word, text in changes.items():
        name = word.removeprefix(TEST)
        places = [n for n, settings in enumerate(recorded) if name in settings]
        if not places:
            raise InputError(f"the run has no setting called {name}")
        for number in places if name == word else places[-1:]:
            if name != word or recorded[number][name] == recorded[places[0]][name]:
                texts[number][name] = text
    calls = (Call(r.command, [*map(Path, r.inputs)], r.overrides, r.settings) for r in records)
    return [
        # A record never says which cluster to reach for.
        call.changed(dict.fromkeys(call.settings.keys() & SPREADING)).overridden(own)
        for call, own in zip(calls, texts, strict=True)
    ]
