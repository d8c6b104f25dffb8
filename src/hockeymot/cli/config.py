"""From the words of a command line to plain settings, through Hydra."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import reduce
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hockeymot.errors import InputError
from hockeymot.settings import Settings, parse, unknown_setting

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the configs inside the package; a checkout has them at its top.
CONFIGS = (
    _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
)

_OVERRIDE = re.compile(r"([A-Za-z_][\w.]*)=(.*)", re.DOTALL)
# Taken as typed: Hydra's grammar refuses or changes many ordinary file names.
_VERBATIM = {
    "appearance.weights",
    "checkpoint",
    "corrections",
    "detector",
    "end",
    "landmarks",
    "data.detections",
    "data.homographies",
    "data.root",
    "data.split",
    "data.val_split",
    "detector_training.init",
    "detector_training.stills",
    "encoder_training.init",
    "encoder_training.stills",
    "online_checkpoint",
    "out",
    "results",
    "rink_training.init",
    "rink_weights",
    "start",
    "url",
}
_TAKE_INPUTS = ("track", "detect", "register", "landmarks")
_LISTS = {"cues", "image_size", "data.image_size"}


@dataclass(frozen=True)
class Call:
    """A command as the user gave it, and the settings that it comes to."""

    command: str
    inputs: list[Path]
    overrides: dict[str, str]
    settings: dict[str, Any]

    def top(self, kind: type[Settings]) -> Settings:
        """The top-level settings that the dataclass `kind` has fields for."""
        names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
        return parse(kind, {k: v for k, v in self.settings.items() if k in names})

    def group(self, kind: type[Settings], name: str) -> Settings:
        return parse(kind, self.settings[name], name)


def compose_call(command: str, words: list[str]) -> Call:
    inputs, overrides = [], {}
    for word in words:
        if (match := _OVERRIDE.fullmatch(word)) and not Path(word).exists():
            overrides[match[1]] = match[2]
        elif command in _TAKE_INPUTS and (not word.startswith("-") or Path(word).exists()):
            inputs.append(Path(word).expanduser())
        else:
            raise InputError(f"{word!r} is not a setting; write name=value, as in out=results")

    groups = {k: v for k, v in overrides.items() if (CONFIGS / k).is_dir()}
    for group, choice in groups.items():
        if choice not in (choices := _choices(group)):
            raise InputError(f"{group}={choice}: choose {', '.join(choices)}")
    values = {k: v for k, v in overrides.items() if k not in groups}
    parsed = {k: _as_list(v) if k in _LISTS else v for k, v in values.items() if k not in _VERBATIM}
    try:
        with initialize_config_dir(str(CONFIGS), version_base="1.3"):
            forced = [f"++{name}={value}" for name, value in parsed.items()]
            chosen = [f"{group}={choice}" for group, choice in groups.items()]
            config = compose(command, chosen)
            _check_names(values, list(_names(OmegaConf.to_container(config))))
            if forced:
                config = compose(command, chosen + forced)
        settings: Any = OmegaConf.to_container(config, resolve=True)
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).splitlines()[0]
        if isinstance(error, MissingConfigException) or "No match in the defaults" in cause:
            cause = f"{command} does not take {' '.join(f'{k}={v}' for k, v in groups.items())}"
        given = " ".join(f"{name}={value}" for name, value in parsed.items())
        raise InputError(f"{cause} (in: {given})" if given else cause) from error
    for name in values.keys() & _VERBATIM:
        *path, last = name.split(".")
        reduce(dict.__getitem__, path, settings)[last] = (
            None if values[name] in ("null", "") else values[name]
        )
    return Call(command, inputs, overrides, settings)


def settings_help(call: Call) -> str:
    groups = [name for name in ("data", "tracker") if "name" in call.settings.get(name, {})]
    groups += ["experiment"] * (call.command in ("train", "eval"))
    choices = "".join(f"{group}={'|'.join(_choices(group))}\n" for group in groups)
    return f"{choices}\n{as_yaml(call.settings)}\nThe files in {CONFIGS} explain each setting."


def as_yaml(settings: dict[str, Any]) -> str:
    import yaml

    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


def _choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONFIGS / group).glob("*.yaml"))


def _as_list(value: str) -> str:
    """Brackets need quoting in some shells, so `1280x720` and `appearance,rink` do too."""
    if value == "null" or value.startswith("["):
        return value
    return "[" + re.sub(r"(?<=\d)[xX](?=\d)", ",", value.strip("()")) + "]"


def _names(settings: Any, prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _names(value, f"{prefix}{key}.")
        elif key != "name":  # which file of a group was chosen
            yield prefix + key


def _check_names(values: dict[str, str], known: list[str]) -> None:
    for name in values:
        if name == "data.root" and "data.train_clips" in known:
            raise InputError("data.root needs data=mot or data=mhptd")
        if name not in known:
            raise InputError(unknown_setting(name, known))
