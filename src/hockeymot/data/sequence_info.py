"""A sequence's `seqinfo.ini`."""

import configparser
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Annotated

import msgspec
from msgspec import Meta

from hockeymot import limits
from hockeymot.errors import InputError
from hockeymot.io.text import read_lines
from hockeymot.settings import Fps, Side

_LARGEST_BYTES = 20_000  # configparser takes quadratic time over long or bad lines


@dataclass(frozen=True)
class SequenceInfo:
    framerate: Fps | None = None
    seqlength: Annotated[int, Meta(ge=0, le=limits.LAST_FRAME)] | None = None
    imwidth: Side | None = None
    imheight: Side | None = None
    imdir: str = "img1"
    simulated: bool = False


def read_info(path: Path | None) -> SequenceInfo:
    if path is None:
        return SequenceInfo()
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    lines = [" ".join(line.strip("\x1a").split()) for line in read_lines(path, _LARGEST_BYTES)]
    try:
        parser.read_file(lines, path.name)
        sections = [part for name, part in parser.items() if name.lower() == "sequence"]
        pairs = (pair for part in sections or parser.values() for pair in part.items())
        stated = {name: value.strip("\"'") for name, value in pairs if value.strip("\"'")}
        if "framerate" in stated:
            stated["framerate"] = _rate(stated["framerate"])
        info = msgspec.convert(stated, SequenceInfo, strict=False)
    except (configparser.Error, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:200]}") from error
    folder = PureWindowsPath(info.imdir)  # which knows both kinds of slash
    if (
        folder.anchor
        or ".." in folder.parts
        or "\0" in info.imdir
        or len(info.imdir.encode()) > 255
    ):
        raise InputError(f"{path}: imDir must be a folder inside the sequence")
    return replace(info, imdir=folder.as_posix())


def _rate(text: str) -> str:
    """29,97 and ffprobe's 30000/1001 are rates too."""
    frames, _, seconds = text.replace(",", ".").partition("/")
    with suppress(ValueError, ZeroDivisionError):
        return repr(float(frames) / float(seconds or 1))
    return text
