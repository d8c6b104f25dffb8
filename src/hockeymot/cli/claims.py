"""Which run wrote each file of an output folder, and which runs are still writing there."""

import json
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from hockeymot.errors import InputError
from hockeymot.files import write_text

FORMAT_VERSION = 1
_LEDGER, _LOCK = ".hockeymot.json", ".hockeymot.lock"


@dataclass(frozen=True)
class Claim:
    """On one file. All but `record` are hashes.

    Attributes:
        run: of the settings that make a run another run.
        record: the name of the file that holds those settings.
        source, content: of the place and the data of the input that it is made from, if it has one.
        finished: of all that decided the file, once its input's files are all written.
    """

    run: str
    record: str
    source: str = ""
    content: str = ""
    finished: str = ""

    def allows(self, other: "Claim") -> bool:
        """An input may be changed or moved, but not both: that is another input of the name."""
        same_input = self.source == other.source or self.content == other.content
        return self.run == other.run and same_input


@dataclass(frozen=True)
class _Ledger:
    version: int = FORMAT_VERSION
    claims: dict[str, Claim] = field(default_factory=dict)


@contextmanager
def read_claims(out: Path) -> Iterator[dict[str, Claim]]:
    """The folder's claims by file name. Other runs wait for the end of the block to read them."""
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / _LOCK):
        try:
            ledger = msgspec.convert(json.loads((out / _LEDGER).read_bytes()), _Ledger)
        except (FileNotFoundError, ValueError, msgspec.ValidationError):
            ledger = _Ledger()  # so every file there counts as another's
        if ledger.version != FORMAT_VERSION:
            raise InputError(f"{out} was written by a later hockeymot; choose another out=")
        yield ledger.claims


def write_claims(out: Path, claims: dict[str, Claim]) -> None:
    """To call inside `read_claims`."""
    write_text(out / _LEDGER, json.dumps(msgspec.to_builtins(_Ledger(claims=claims))))


_holders: list[ExitStack] = []
_held: set[str] = set()


@contextmanager
def holding_claims() -> Iterator[None]:
    """No other process may claim the files that are claimed in this block, until it ends."""
    with ExitStack() as holder:
        _holders.append(holder)
        holder.callback(_holders.pop)
        yield


def hold(out: Path, names: Collection[str]) -> None:
    """To call inside `read_claims`. A run lists its files beside a lock that dies with it."""
    for listing in out.glob(".hockeymot.*.live"):
        if listing.name not in _held and (taken := _live_names(listing).intersection(names)):
            raise InputError(
                f"another run is writing {out / min(taken)}; wait for it, or choose another out="
            )
    if _holders:
        listing = out.resolve() / f".hockeymot.{uuid.uuid4().hex}.live"
        _holders[-1].callback(_forget, listing)
        _holders[-1].enter_context(FileLock(listing.with_suffix(".lock")))
        _held.add(listing.name)
        write_text(listing, json.dumps(list(names)))


def _live_names(listing: Path) -> set[str]:
    """None, if the run was killed or has just ended."""
    with suppress(Timeout), FileLock(listing.with_suffix(".lock"), blocking=False):
        listing.unlink(missing_ok=True)
    try:
        return set(json.loads(listing.read_bytes()))
    except FileNotFoundError:
        _forget(listing)
        return set()


def _forget(listing: Path) -> None:
    _held.discard(listing.name)
    listing.unlink(missing_ok=True)
    listing.with_suffix(".lock").unlink(missing_ok=True)
