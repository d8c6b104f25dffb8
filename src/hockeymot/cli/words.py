"""The words of a command line, sorted into inputs, overrides and flags."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from hockeymot.errors import InputError

TEST = "test."  # before a sweep's setting that holds for scoring alone
_OVERRIDE = re.compile(r"\+{0,2}([A-Za-z_][\w.]*)=(.*)", re.DOTALL)
_LAUNCHER = re.compile(r"[+~]{0,2}hydra[./]launcher\b")
_INSTEAD = {"hydra.run.dir": "out=DIR", "hydra.sweep.dir": "out=DIR", "--cfg": "--help"}
_TAKE_INPUTS = ("track", "detect", "register", "landmarks", "collect", "rerun")


@dataclass(frozen=True)
class Words:
    """`config_folders` are the user's own, from `--config-dir`; `launcher` is for Hydra, as typed.

    `sweep` is `-m`, or any word that only a sweep takes.
    """

    overrides: dict[str, str]
    inputs: list[Path] = field(default_factory=list)
    config_folders: tuple[Path, ...] = ()
    sweep: bool = False
    launcher: tuple[str, ...] = ()


def read_words(command: str, words: list[str]) -> Words:
    inputs, overrides, folders, launcher, sweep = [], {}, [], [], False
    stream, may_sweep = iter(words), command in ("train", "eval")
    for word in stream:
        flag, _, attached = word.partition("=")
        if flag in ("--config-dir", "-cd"):
            given = attached or next(stream, "")
            if not given or not (folder := Path(given).expanduser()).is_dir():
                raise InputError(f"--config-dir {given}: no such folder")
            folders.append(folder.resolve())
        elif flag in _INSTEAD:
            raise InputError(f"in place of {flag}, give {_INSTEAD[flag]}")
        elif may_sweep and word in ("-m", "--multirun"):
            sweep = True
        elif may_sweep and _LAUNCHER.match(word):
            launcher.append(word)
        elif (match := _OVERRIDE.fullmatch(word)) and not _is_input(command, word):
            overrides[match[1]] = match[2]
        elif _is_input(command, word) or (command in _TAKE_INPUTS and not word.startswith("-")):
            inputs.append(Path(word).expanduser())
        else:
            raise InputError(
                f"{word!r} is not a setting; write name=value, as in out=results, "
                "and put quotes around a value with spaces"
            )
    sweep |= bool(launcher) or (command == "train" and any(k.startswith(TEST) for k in overrides))
    return Words(overrides, inputs, tuple(folders), sweep, tuple(launcher))


def _is_input(command: str, word: str) -> bool:
    return command in _TAKE_INPUTS and Path(word).exists()
