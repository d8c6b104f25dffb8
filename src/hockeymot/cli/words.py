"""The words of a command line, sorted into inputs, overrides and flags."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from hockeymot.errors import InputError

_OVERRIDE = re.compile(r"\+{0,2}(hydra/launcher|[A-Za-z_][\w.]*)=(.*)", re.DOTALL)
_TAKE_INPUTS = ("track", "detect", "register", "landmarks", "collect", "rerun")


@dataclass(frozen=True)
class Words:
    """`config_folders` are the user's own, from `--config-dir`; `sweep` is `-m`."""

    overrides: dict[str, str]
    inputs: list[Path] = field(default_factory=list)
    config_folders: tuple[Path, ...] = ()
    sweep: bool = False


def read_words(command: str, words: list[str]) -> Words:
    inputs, overrides, folders, sweep = [], {}, [], False
    stream = iter(words)
    for word in stream:
        flag, _, attached = word.partition("=")
        if flag in ("--config-dir", "-cd"):
            given = attached or next(stream, "")
            if not given or not (folder := Path(given).expanduser()).is_dir():
                raise InputError(f"--config-dir {given}: no such folder")
            folders.append(folder.resolve())
        elif word in ("-m", "--multirun") and command in ("train", "eval"):
            sweep = True
        elif (match := _OVERRIDE.fullmatch(word)) and not _is_input(command, word):
            overrides[match[1]] = match[2]
        elif _is_input(command, word) or (command in _TAKE_INPUTS and not word.startswith("-")):
            inputs.append(Path(word).expanduser())
        else:
            raise InputError(f"{word!r} is not a setting; write name=value, as in out=results")
    return Words(overrides, inputs, tuple(folders), sweep)


def _is_input(command: str, word: str) -> bool:
    return command in _TAKE_INPUTS and Path(word).exists()
