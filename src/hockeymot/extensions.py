"""Parts that other packages add, under the entry point groups `hockeymot.<kind>`.

Settings and checkpoints hold only names, so no file can make us import code that its user has not
installed and declared for this purpose.
"""

from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, get_args

from hockeymot.errors import InputError

Kind = Literal["datasets", "edge_features", "networks", "trackers"]


def find_part(kind: Kind, name: str, built_in: Mapping[str, str]) -> Any:
    """`built_in` has our own parts as `module:object`, so that only the one in use is imported."""
    if name in built_in:
        return resolve_name(built_in[name])
    if name not in (added := _declared(kind)):
        raise InputError(
            f"no {kind[:-1].replace('_', ' ')} is called {name!r}; choose "
            f"{', '.join([*built_in, *added])}, or install the package that adds it"
        )
    return resolve_name(added[name])


def added_code() -> list[Path]:
    """The files that define what other packages add."""
    modules = {at.partition(":")[0] for kind in get_args(Kind) for at in _declared(kind).values()}
    specs = map(find_spec, sorted(modules))
    return [Path(spec.origin) for spec in specs if spec and spec.origin]


@cache
def _declared(kind: Kind) -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=f"hockeymot.{kind}")}
