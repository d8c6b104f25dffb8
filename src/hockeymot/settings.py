"""Checked numbers, and plain data turned into the dataclasses that hold settings."""

from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from hockeymot import limits
from hockeymot.errors import InputError

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]
Seed = Annotated[int, Meta(ge=0, le=2**62)]
Width = Annotated[int, Meta(ge=1, le=4096)]
Fps = Annotated[float, Meta(gt=0, le=limits.HIGHEST_FPS)]
Side = Annotated[int, Meta(gt=0, le=limits.LARGEST_SIDE_PX)]

CLOCK = r"(?:\d{1,9}:){0,2}\d{1,9}(?:[.,]\d+)?"  # 62.5, 1:02.5 or 0:01:02,5

Settings = TypeVar("Settings")


def parse(kind: type[Settings], values: Mapping[str, Any], group: str = "") -> Settings:
    """The dataclass `kind` from plain values. `group` prefixes the setting's name in a message."""
    prefix = f"{group}." if group else ""
    known = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if unknown := sorted(values.keys() - set(known)):
        raise InputError(unknown_setting(prefix + unknown[0], [prefix + name for name in known]))
    try:
        return msgspec.convert(values, kind, dec_hook=lambda _, text: Path(str(text)).expanduser())
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        name = (prefix + where.rstrip("`")).rstrip(".")
        raise InputError(f"bad setting {name}: {cause}") from error


def clock_seconds(text: str) -> float:
    """Of a text that matches `CLOCK`."""
    parts = reversed(text.replace(",", ".").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))


def unknown_setting(name: str, known: list[str]) -> str:
    close = get_close_matches(name, known, n=1) or [k for k in known if k.endswith(f".{name}")]
    return f"no setting is called {name}" + (f"; did you mean {close[0]}?" if close else "")
