"""Any dataset in MOTChallenge's layout: VIP-HTD, SportsMOT, a user's own clips."""

from dataclasses import dataclass, replace
from pathlib import Path

from hockeymot.clip import Clip
from hockeymot.data.agreement import warn_if_partly_labelled
from hockeymot.data.identities import Ids, count_ids
from hockeymot.data.sequences import ReadOptions, read_sequence, sequences_in
from hockeymot.errors import InputError

_VALIDATION = {"val", "valid", "validation"}
_VIP_HTD_FORMATS = {"stay": "mot-challenge-format", "person": "personnel-level-format"}


class MissingSplit(InputError):
    """The dataset has no split of this name."""


@dataclass(frozen=True)
class MotLayout:
    """`held_out` names the training clips that are the test split instead."""

    root: Path
    ids: Ids
    held_out: tuple[str, ...] = ()

    def folders(self, split: str | None) -> list[Path]:
        """Those of a split, or with no split those directly in `root`."""
        if self.held_out and split in ("train", "test"):
            every = self.training_folders()
            if unknown := sorted(set(self.held_out) - {folder.name for folder in every}):
                raise InputError(f"data.held_out: {self.root} has no training clip {unknown[0]!r}")
            return [
                folder for folder in every if (folder.name in self.held_out) == (split == "test")
            ]
        return sequences_in(_split_folder(self.root, split, self.ids) if split else self.root)

    def training_folders(self) -> list[Path]:
        return sequences_in(self.root) or sequences_in(_split_folder(self.root, "train", self.ids))


def load_mot(root: Path, split: str | None, ids: Ids, options: ReadOptions) -> list[Clip]:
    return read_labelled(MotLayout(root, ids).folders(split), ids, options)


def read_labelled(folders: list[Path], ids: Ids, options: ReadOptions) -> list[Clip]:
    clips = []
    for folder in folders:
        clip = read_sequence(folder, options)
        if clip.labels is None:
            raise InputError(
                f"{folder}: no labels at gt/gt.txt; choose a data.split= that has them"
            )
        warn_if_partly_labelled(clip)
        clips.append(replace(clip, labels=count_ids(clip.labels, ids)))
    if clips and not any(clip.labels for clip in clips):
        raise InputError(f"{folders[0] / 'gt/gt.txt'}: no labelled boxes in this or any clip")
    return clips


def _split_folder(root: Path, split: str, ids: Ids) -> Path:
    if (root / _VIP_HTD_FORMATS[ids]).is_dir():
        root = root / _VIP_HTD_FORMATS[ids]
    names = _VALIDATION if split.lower() in _VALIDATION else {split.lower()}
    for depth in ("*/", "*/*/"):
        found = [p for p in sorted(root.glob(depth)) if p.name.lower() in names and sequences_in(p)]
        found = [path for path in found if path.name == split] or found
        if len(found) > 1:
            raise InputError(f"both {found[0]} and {found[1]} hold a split {split!r}; give one")
        if found:
            return found[0]
    present = ", ".join(sorted(path.name for path in root.glob("*/"))[:10]) or "no folder"
    if any(
        path.parent.name != "gt" for depth in ("*/", "*/*/") for path in root.glob(depth + "gt.txt")
    ):
        present += "; <clip>/gt.txt is the layout of data=mhptd"
    raise MissingSplit(
        f"{root}: no split {split!r} with sequences (<clip>/gt/gt.txt) in it; it holds {present}"
    )
