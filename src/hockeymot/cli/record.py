"""`<command>.yaml` in a run's folder: all that it takes to make the run again."""

import platform
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import msgspec

from hockeymot.checkpoints import LAST
from hockeymot.cli.config import Call, as_yaml
from hockeymot.errors import InputError
from hockeymot.files import fingerprint, write_text

FORMAT_VERSION = 1
_LIBRARIES = (
    "hockeymot",
    "av",
    "motmetrics",
    "numba",
    "numpy",
    "onnxruntime",
    "opencv-python",
    "scipy",
    "torch",
    "torch-geometric",
    "trackers",
    "trackeval",
)


@dataclass(frozen=True)
class Record:
    """What a run was given.

    Attributes:
        folder: the working directory, which relative paths in the settings start from.
        data: fingerprints of what it read, by split or input.
        earlier_epochs: what a training run was set to before it was given more.
        training: for `eval`, the record of the checkpoint's training, if that lies beside it.
        point: its place in a sweep.
    """

    version: int
    command: str
    folder: str
    inputs: list[str]
    overrides: dict[str, str]
    seed: int | None
    versions: dict[str, str]
    data: dict[str, str]
    settings: dict[str, Any]
    earlier_epochs: list[int] = field(default_factory=list)
    training: "Record | None" = None
    point: dict[str, Any] = field(default_factory=dict)


def write_record(out: Path, call: Call, data: dict[str, str]) -> None:
    training = None
    if call.command == "eval" and call.settings["checkpoint"]:
        with suppress(InputError):
            weights = Path(call.settings["checkpoint"]).expanduser()
            training = read_record(weights.with_name("train.yaml"))
    record = Record(
        FORMAT_VERSION,
        call.command,
        str(Path.cwd()),
        [str(path) for path in call.inputs],
        call.overrides,
        training.seed if training else call.settings.get("seed"),
        versions(),
        data,
        call.settings,
        _earlier_epochs(out, call),
        training,
        call.point,
    )
    write_text(out / f"{call.command}.yaml", as_yaml(msgspec.to_builtins(record)))


def schedule_group(settings: dict[str, Any]) -> str:
    """The name of the settings that hold a training run's `epochs`."""
    return "train" if settings["target"] == "tracker" else f"{settings['target']}_training"


def _earlier_epochs(out: Path, call: Call) -> list[int]:
    """The learning rate follows the number of epochs, so a rerun must take the same steps."""
    if call.command != "train" or not (out / LAST).exists() or not (out / "train.yaml").exists():
        return []
    before, group = read_record(out / "train.yaml"), schedule_group(call.settings)
    epochs = before.settings[group]["epochs"]
    return before.earlier_epochs + [epochs] * (epochs != call.settings[group]["epochs"])


def read_record(path: Path) -> Record:
    try:
        content = msgspec.yaml.decode(path.read_bytes(), type=dict)
        if content.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"{path} is from a later hockeymot; upgrade to read it")
        return msgspec.convert(content, Record)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a run's record ({' '.join(str(error).split())})") from error


@cache
def versions() -> dict[str, str]:
    """`source` is a fingerprint of our code, which may have been edited since its release."""
    source = fingerprint(*sorted(Path(__file__).parents[1].rglob("*.py")))
    found = {"python": platform.python_version(), "source": source}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
