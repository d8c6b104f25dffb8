"""Progress bars, alike for all long work."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

Item = TypeVar("Item")

_SHOWN_AFTER_S = 1.0
_REDRAWN_S = {True: 0.2, False: 2.0}  # by whether it is a terminal: a log keeps every drawing


def progress_bar(items: Iterable[Item], label: str, unit: str, **style: Any) -> tqdm[Item]:
    """The items, counted on standard error. `style` is tqdm's, such as `total`."""
    from tqdm import tqdm

    style = {"delay": _SHOWN_AFTER_S, "mininterval": _REDRAWN_S[sys.stderr.isatty()]} | style
    return tqdm(items, label, leave=False, unit=unit, **style)
