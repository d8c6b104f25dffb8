"""One MOTChallenge sequence folder, or one bare detection file, as a clip."""

import configparser
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from hockeymot import limits
from hockeymot.clip import Clip
from hockeymot.errors import InputError
from hockeymot.io.files import whole_file, write_text
from hockeymot.io.homographies import read_homographies, write_homographies
from hockeymot.io.mot import FileFormat, MotReader, write_mot
from hockeymot.io.pictures import PictureFolder
from hockeymot.io.tables import read_text
from hockeymot.settings import Fps, Side

Length = Annotated[int, Meta(ge=0, le=limits.LAST_FRAME)]


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a sequence's files.

    Attributes:
        fps, image_size: take the place of what `seqinfo.ini` says.
        homographies: a folder of `<name>.homography.csv`, read in place of the sequence's own.
        detections: a folder of `<name>.txt`, likewise.
    """

    fps: Fps | None = None
    image_size: tuple[Side, Side] | None = None
    format: FileFormat = FileFormat()  # noqa: RUF009 - frozen
    homographies: Path | None = None
    detections: Path | None = None


@dataclass(frozen=True)
class _SequenceInfo:
    framerate: Fps | None = None
    seqlength: Length | None = None
    imwidth: Side | None = None
    imheight: Side | None = None
    imdir: str = "img1"


def is_sequence(folder: Path) -> bool:
    return any((folder / part).exists() for part in ("seqinfo.ini", "gt/gt.txt", "det/det.txt"))


def sequences_in(folder: Path) -> list[Path]:
    """The folder itself if it is a sequence, else its subfolders that are."""
    if is_sequence(folder):
        return [folder]
    return sorted(child for child in folder.iterdir() if child.is_dir() and is_sequence(child))


def read_sequence(folder: Path, options: ReadOptions, *, with_labels: bool = True) -> Clip:
    """The clip takes the folder's name: the `name` in `seqinfo.ini` is often another."""
    name = folder.resolve().name
    return _read(name, folder, folder / "det/det.txt", options, with_labels)


def read_detection_file(path: Path, options: ReadOptions) -> Clip:
    """A file in a sequence's `det/`, or beside a `seqinfo.ini`, belongs to that sequence."""
    parent = path.resolve().parent
    folder = parent.parent if parent.name == "det" else parent
    name = folder.name if parent.name == "det" and path.stem == "det" else path.stem
    return _read(name, folder, path, replace(options, detections=None), with_labels=False)


def _read(name: str, folder: Path, found: Path, options: ReadOptions, with_labels: bool) -> Clip:
    info = _read_info(folder / "seqinfo.ini")
    stated_size = (info.imwidth, info.imheight) if info.imwidth and info.imheight else None
    image_size = options.image_size or stated_size
    pictures = PictureFolder(folder / info.imdir, image_size)
    if image_size is None and pictures.files:
        image_size = pictures.image_size
    fps = options.fps or info.framerate
    if fps is None or image_size is None:
        needed = ["fps=30"] * (fps is None) + ["image_size=[1280,720]"] * (image_size is None)
        raise InputError(
            f"{found if found.exists() else folder}: no seqinfo.ini gives the clip's "
            f"{' and '.join(option.partition('=')[0] for option in needed)}; "
            f"add the right values, as in {' '.join(needed)}"
        )

    length = info.seqlength or max(pictures.files, default=None)
    reader = MotReader(image_size, length, options.format)
    labels = distractors = None
    if with_labels and (folder / "gt/gt.txt").exists():
        labels, distractors = reader.labels(folder / "gt/gt.txt")
    detections = reader.detections(found) if found.exists() and not options.detections else None
    if options.detections:
        detections = reader.detections(options.detections / f"{name}.txt")
    if length is None:
        length = max((int(t.frames[-1]) for t in (labels, detections) if t), default=0)

    matrices = folder / "homography.csv"
    if options.homographies:
        matrices = options.homographies / f"{name}.homography.csv"
    homographies = None
    if options.homographies or matrices.exists():
        homographies = read_homographies(matrices, length, may_outlast=reader.length is None)
    return Clip(
        name,
        fps,
        image_size,
        length,
        labels=labels,
        detections=detections,
        pictures=pictures if pictures.files else None,
        homographies=homographies,
        distractors=distractors,
    )


def _read_info(path: Path) -> _SequenceInfo:
    if not path.exists():
        return _SequenceInfo()
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        lines = (line.strip() for line in read_text(path).splitlines())
        parser.read_file(lines, str(path))
        stated = {k: v.strip("\"'") for part in parser.values() for k, v in part.items() if v}
        if "framerate" in stated:
            stated["framerate"] = stated["framerate"].replace(",", ".")
        info = msgspec.convert(stated, _SequenceInfo, strict=False)
    except (configparser.Error, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error
    if Path(info.imdir).is_absolute() or ".." in Path(info.imdir).parts:
        raise InputError(f"{path}: imDir must be a folder inside the sequence")
    return info


def write_sequence(folder: Path, clip: Clip) -> None:
    """Write a clip as a MOTChallenge sequence; `seqinfo.ini` comes last, to mark a whole one."""
    if clip.pictures is not None:
        import cv2

        for frame, picture in enumerate(clip.pictures.read(range(1, clip.length + 1)), 1):
            with whole_file(folder / f"img1/{frame:06d}.jpg") as scratch:
                cv2.imencode(".jpg", picture)[1].tofile(scratch)
    if clip.labels is not None:
        write_mot(folder / "gt/gt.txt", clip.labels, as_labels=True)
    if clip.detections is not None:
        write_mot(folder / "det/det.txt", clip.detections)
    if clip.homographies is not None:
        write_homographies(folder / "homography.csv", clip.homographies)
    width, height = clip.image_size
    write_text(
        folder / "seqinfo.ini",
        f"[Sequence]\nname={clip.name}\nimDir=img1\nframeRate={clip.fps:g}\n"
        f"seqLength={clip.length}\nimWidth={width}\nimHeight={height}\nimExt=.jpg\n",
    )
