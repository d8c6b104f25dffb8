"""Any dataset in MOTChallenge's layout: VIP-HTD, SportsMOT, a user's own clips."""

from dataclasses import dataclass, replace
from pathlib import Path

from hockeymot.clip import Clip
from hockeymot.data.agreement import warn_if_partly_labelled
from hockeymot.data.identities import Ids, count_ids
from hockeymot.data.sequences import ReadOptions, is_sequence, read_sequence, sequences_in
from hockeymot.errors import InputError

_VALIDATION = {"val", "valid", "validation"}
_VIP_HTD_FORMATS = {"stay": "mot-challenge-format", "person": "personnel-level-format"}


class MissingSplit(InputError):
    """The dataset has no split of this name."""


@dataclass(frozen=True)
class MotLayout:
    """`held_out` and `validate_on` name training clips that are the test or val split instead."""

    root: Path
    ids: Ids
    held_out: tuple[str, ...] = ()
    validate_on: tuple[str, ...] = ()

    def folders(self, split: str | None) -> list[Path]:
        """Those of a split, or with no split those directly in `root`."""
        named = {"test": self.held_out, "val": self.validate_on}
        if not named.get(str(split)) and not (split == "train" and any(named.values())):
            return sequences_in(_split_folder(self.root, split, self.ids) if split else self.root)
        every, taken = self.training_folders(), [*self.held_out, *self.validate_on]
        if unknown := sorted(set(taken) - {folder.name for folder in every}):
            raise InputError(f"{self.root} has no training clip {unknown[0]!r} to set aside")
        if both := sorted(set(self.held_out) & set(self.validate_on)):
            raise InputError(f"{both[0]} is in both data.held_out and data.validate_on")
        if split == "train":
            return [folder for folder in every if folder.name not in taken]
        return [folder for folder in every if folder.name in named[str(split)]]

    def training_folders(self) -> list[Path]:
        try:
            return sequences_in(_split_folder(self.root, "train", self.ids))
        except MissingSplit:
            if flat := sequences_in(self.root):
                return flat
            raise

    def usual_held_out(self) -> list[str]:
        """Every third clip of those free to be trained on; none if there is only one."""
        free = [f.name for f in self.training_folders() if f.name not in self.validate_on]
        return free[::3] if free[1:] else []


def load_mot(root: Path, split: str | None, ids: Ids, options: ReadOptions) -> list[Clip]:
    return read_labelled(MotLayout(root, ids).folders(split), ids, options)


def read_labelled(folders: list[Path], ids: Ids, options: ReadOptions) -> list[Clip]:
    clips = []
    for folder in folders:
        clip = read_sequence(folder, options)
        if clip.labels is None:
            raise InputError(
                f"{folder}: no labels at gt/gt.txt; put them there, or choose another data.split="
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
        if split.lower() not in {"train", "test", *_VALIDATION}:  # a clip is no split
            found = [path for path in found if not is_sequence(path)]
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
    elif sequences_in(root):
        present += (
            "; data.validate_on=[CLIP] and data.held_out=[CLIP] set clips aside as val and test"
        )
    raise MissingSplit(
        f"{root}: no split {split!r} with sequences (<clip>/gt/gt.txt) in it; it holds {present}"
    )
