"""From the words of a command line to plain settings, through Hydra."""

import json
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from functools import cache, reduce
from itertools import islice
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError, safe_dump

from hockeymot.cli.words import Words, read_words
from hockeymot.errors import InputError
from hockeymot.settings import Settings, parse, unknown_setting

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the configs inside the package; a checkout has them at its top.
CONFIGS = (
    _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
)

MOST_POINTS = 10_000  # in a sweep

# Taken as typed: Hydra's grammar refuses or changes many ordinary file names.
_VERBATIM = {
    "appearance.weights",
    "baseline",
    "checkpoint",
    "compare",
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
_LISTS = {"cues", "image_size", "data.image_size", "model.edge_features"}
_NAME_LISTS = {"data.held_out", "data.validate_on"}  # of clips, which may be called anything


@dataclass(frozen=True)
class Call:
    """A command as the user gave it, and the settings that it comes to.

    `point` is its place in a sweep: its `number`, and the `cells` that name it in the table.
    """

    command: str
    inputs: list[Path]
    overrides: dict[str, str]
    settings: dict[str, Any]
    config_folders: tuple[Path, ...] = ()
    point: dict[str, Any] = field(default_factory=dict)

    def top(self, kind: type[Settings]) -> Settings:
        """The top-level settings that the dataclass `kind` has fields for."""
        names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
        return parse(kind, {k: v for k, v in self.settings.items() if k in names})

    def group(self, kind: type[Settings], name: str) -> Settings:
        if name not in self.settings:
            raise InputError(f"the {name} settings are missing; choose them, as in {name}=paper")
        return parse(kind, self.settings[name], name)

    def flags(self) -> list[str]:
        """What a command that we suggest needs in order to find the same config files."""
        return [f"--config-dir={folder}" for folder in self.config_folders]

    def changed(self, values: Mapping[str, Any]) -> "Call":
        """A copy with these settings, by their dotted names."""
        settings = deepcopy(self.settings)
        for name, value in values.items():
            *path, last = name.split(".")
            reduce(dict.__getitem__, path, settings)[last] = value
        return replace(self, settings=settings)

    def overridden(self, texts: Mapping[str, str]) -> "Call":
        """A copy with these settings, given as they are typed."""
        _check_names(texts, self.settings)
        values = {name: _value(name, text) for name, text in texts.items()}
        return replace(self.changed(values), overrides=self.overrides | dict(texts))


def compose_call(command: str, words: list[str] | Words) -> Call:
    given = words if isinstance(words, Words) else read_words(command, words)
    folders = (CONFIGS, *given.config_folders)
    groups = {k: v for k, v in given.overrides.items() if _choices(k, folders)}
    texts = {k: v for k, v in given.overrides.items() if k not in groups}
    settings = _compose(command, tuple(groups.items()), folders)
    if "data.root" in texts and "data" not in groups and "train_clips" in settings.get("data", {}):
        groups = {"data": "mot"} | groups  # the simulator has no folder
        settings = _compose(command, tuple(groups.items()), folders)
    if given.config_folders:
        settings = _completed(command, settings, groups, folders)
    call = Call(command, given.inputs, groups, settings, given.config_folders).overridden(texts)
    typed = {name: _value(name, texts[name]) for name in texts.keys() & _VERBATIM}
    try:
        config = OmegaConf.create(call.changed(dict.fromkeys(typed)).settings)
        resolved: Any = OmegaConf.to_container(config, resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(str(error).splitlines()[0]) from error
    return replace(call, settings=resolved).changed(typed)


@cache
def _compose(command: str, groups: tuple[tuple[str, str], ...], folders: tuple[Path, ...]) -> Any:
    for group, choice in groups:
        choices = _choices(group, folders)
        if choice not in choices:
            folder = "; for a folder, give data.root=" * (group == "data")
            raise InputError(f"{group}={choice}: choose {', '.join(choices)}{folder}")
        if choices.count(choice) > 1:
            raise InputError(f"two config folders hold {group}/{choice}.yaml; rename yours")
    chosen = [f"{group}={choice}" for group, choice in groups]
    try:
        with initialize_config_dir(str(CONFIGS), version_base="1.3"):
            config = compose(command, [*chosen, search_path(folders[1:])])
    except YAMLError as error:
        raise InputError(" ".join(str(error).split())) from error
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).splitlines()[0]
        if "No match in the defaults" in str(error) or (
            isinstance(error, MissingConfigException) and len(folders) == 1
        ):
            cause = f"{command} does not take {' '.join(chosen)}"
        raise InputError(cause) from error
    return OmegaConf.to_container(config)


def search_path(folders: tuple[Path, ...]) -> str:
    """The override by which Hydra finds a user's config files."""
    places = json.dumps([f"file://{folder}" for folder in folders], ensure_ascii=False)
    return f"hydra.searchpath={places}"


def _completed(
    command: str, settings: dict[str, Any], groups: dict[str, str], folders: tuple[Path, ...]
) -> dict[str, Any]:
    """Hydra takes any name from a user's file, and misses none, so a slip would go unseen."""
    if "experiment" in settings:
        raise InputError("an experiment's file must begin with the line: # @package _global_")
    known = [*_compose(command, (), folders), *_compose("train", (), folders), "sweep"]
    known += _compose("eval", (), folders)
    if unknown := sorted(settings.keys() - set(known)):
        raise InputError(f"in the config files, {unknown_setting(unknown[0], known)}")
    settings = dict(settings)
    for group in ("data", "tracker"):
        if group not in settings or (group, command) == ("data", "track"):
            continue
        if not isinstance(name := settings[group].get("name"), str):
            raise InputError(f"{group}/{groups.get(group, '*')}.yaml needs a line name: NAME")
        if name in _choices(group, (CONFIGS,)):  # a variant of one of ours
            ours = _compose(command, ((group, name),), folders)
            _check_names({f"{group}.{key}": "" for key in settings[group] if key != "name"}, ours)
            settings = ours | settings | {group: ours[group] | settings[group]}
    return settings


def alternatives(name: str, text: str) -> list[str]:
    """The values that a sweep takes from `2,4,6` or `range(2,8,2)`."""
    if name in _VERBATIM:
        return [text] if name == "out" or Path(text).exists() else text.split(",")
    if name in _NAME_LISTS or not text or not (parsed := _parsed(name, text)).is_sweep_override():
        return [text]
    if not (parsed.is_choice_sweep() or parsed.is_range_sweep()):
        raise InputError(f"{name}={text}: list the values, or give range(start,stop,step)")
    values = islice(parsed.sweep_string_iterator(), MOST_POINTS + 1)
    return [{"True": "true", "False": "false"}.get(value, value) for value in values]


def _value(name: str, text: str) -> Any:
    if name in _VERBATIM | _NAME_LISTS and text in ("null", ""):
        return None
    if name in _VERBATIM:
        return text
    if name in _NAME_LISTS:
        return [part.strip(" '\"") for part in text.strip("[]").split(",")]
    parsed = _parsed(name, _as_list(text) if name in _LISTS else text)
    if parsed.is_sweep_override():
        raise InputError(f"{name}={text} has several values; `train -m` and `eval -m` run each")
    return parsed.value()


def _parsed(name: str, text: str) -> Override:
    try:
        return OverridesParser.create().parse_override(f"{name}={text}")
    except HydraException as error:
        raise InputError(f"{str(error).splitlines()[0]} (in: {name}={text})") from error


def _as_list(value: str) -> str:
    """Brackets need quoting in some shells, so `1280x720` and `appearance,rink` do too."""
    if value == "null" or value.startswith("["):
        return value
    return "[" + re.sub(r"(?<=\d)[xX](?=\d)", ",", value.strip("()")) + "]"


def settings_help(command: str, words: Words) -> str:
    settings, folders = compose_call(command, words).settings, (CONFIGS, *words.config_folders)
    groups = [name for name in ("data", "tracker") if "name" in settings.get(name, {})]
    groups += ["model"] * (command == "train") + ["experiment"] * (command in ("train", "eval"))
    choices = "".join(f"{group}={'|'.join(_choices(group, folders))}\n" for group in groups)
    if "target" in settings:  # only the chosen target's recipe
        own = f"{settings['target']}_training"
        settings = {k: v for k, v in settings.items() if k == own or not k.endswith("_training")}
        choices += "target=tracker|encoder|detector|rink\n"
    if "data" in groups:
        choices += "data.root=DIR reads your own clips.\n"
    if command in ("train", "eval"):
        choices += "After -m, name=1,2,3 runs each value and compares them.\n"
    return (
        f"{choices}\n{as_yaml(settings)}\nAdd a choice before --help to see its settings. "
        f"The files in {CONFIGS} explain each."
    )


def as_yaml(settings: dict[str, Any]) -> str:
    return safe_dump(settings, sort_keys=False, allow_unicode=True)


def _choices(group: str, folders: tuple[Path, ...]) -> list[str]:
    return sorted(path.stem for folder in folders for path in (folder / group).glob("*.yaml"))


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting under its dotted name."""
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _check_names(texts: Mapping[str, str], settings: Mapping[str, Any]) -> None:
    # A group's `name` says which of its files was chosen.
    known = [name for name, _ in flattened(settings) if not name.endswith(".name")]
    if "search" in settings:  # any of the tracker's settings may join the search
        known += [f"search.{name}" for name in settings["tracker"] if name != "name"]
    for name in texts:
        if name == "data.root" and "data.train_clips" in known:
            raise InputError("data.root needs data=mot or data=mhptd")
        if "results" in settings and name.startswith(("model.", "objective.", "train.")):
            raise InputError(f"{name} is a setting of `train`; a checkpoint brings its own model")
        if name not in known and not ("model" in settings and name.startswith("model.options.")):
            raise InputError(unknown_setting(name, known))
