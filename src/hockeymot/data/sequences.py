"""One MOTChallenge sequence folder, or one bare detection file, as a clip."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from hockeymot import limits
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.agreement import check_on_rink, up_to
from hockeymot.data.sequence_info import read_info
from hockeymot.errors import InputError
from hockeymot.files import whole_file, write_text
from hockeymot.io.file_format import FileFormat
from hockeymot.io.frame_numbers import fits_from_0
from hockeymot.io.homographies import read_homographies, write_homographies
from hockeymot.io.label_classes import class_names_file
from hockeymot.io.links import as_given, inside
from hockeymot.io.mot import BoxFile, Labels, MotReader, write_mot
from hockeymot.io.pictures import PictureFolder
from hockeymot.settings import Fps, Side

log = logging.getLogger(__name__)

_INFO, _LABELS, _DETECTIONS = "seqinfo.ini", "gt/gt.txt", "det/det.txt"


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


def is_sequence(folder: Path) -> bool:
    return any(_is_there(folder / part) for part in (_INFO, _LABELS, _DETECTIONS))


def sequences_in(folder: Path) -> list[Path]:
    """The folder itself if it is a sequence, else its subfolders that are."""
    if is_sequence(folder):
        return [folder]
    children = sorted(folder.iterdir())
    found = [child for child in children if child.is_dir() and is_sequence(child)]
    if found and (
        broken := [child for child in children if not child.exists() and child.name[0] != "."]
    ):
        raise InputError(f"{broken[0]} is a link that leads nowhere; mend it or remove it")
    return found


def read_sequence(folder: Path, options: ReadOptions, *, with_labels: bool = True) -> Clip:
    """The clip takes the folder's name: the `name` in `seqinfo.ini` is often another."""
    name = as_given(folder).name
    found = options.detections / f"{name}.txt" if options.detections else _part(folder, _DETECTIONS)
    return _read(name, folder, _part(folder, _LABELS) if with_labels else None, found, options)


def read_detection_file(path: Path, options: ReadOptions) -> Clip:
    """A file in a sequence's `det/`, or beside a `seqinfo.ini`, belongs to that sequence."""
    parent = as_given(path).parent
    folder = parent.parent if parent.name == "det" else parent
    name = folder.name if parent.name == "det" and path.stem == "det" else path.stem
    return _read(name, folder, None, path, options)


def read_results(path: Path, clip: Clip, file_format: FileFormat) -> BoxTable:
    """A tracker's results for a labelled clip."""
    length = None if clip.may_outlast else clip.length
    reader = MotReader(clip.image_size, length, file_format, clip.labels if clip.from_0 else None)
    results, labels = reader.results(path), clip.labels
    if results.from_0 and labels and not clip.from_0 and labels.frames[-1] != length:
        assumed = file_format.of("labels").first_frame is None
        if assumed and fits_from_0(labels, results):
            raise InputError(
                f"{path} counts frames from 0, and by their boxes the labels do too; "
                "set format.labels.first_frame=0, or format.labels.first_frame=1 if they do not"
            )
    return up_to(results, clip.length, path)


def _is_there(path: Path) -> bool:
    """A broken link is, so that it is refused and not passed over."""
    return path.exists() or path.is_symlink()


def _part(folder: Path, name: str) -> Path | None:
    return inside(folder / name, folder) if _is_there(folder / name) else None


def _read(
    name: str, folder: Path, labelled: Path | None, found: Path | None, options: ReadOptions
) -> Clip:
    info = read_info(_part(folder, _INFO))
    stated_size = (info.imwidth, info.imheight) if info.imwidth and info.imheight else None
    image_size = options.image_size or stated_size
    from_cvat = class_names_file(folder / _LABELS).exists()
    pictures = PictureFolder(
        inside(folder / info.imdir, folder), image_size, info.seqlength, from_cvat=from_cvat
    )
    if image_size is None and pictures.files:
        image_size = pictures.image_size
    fps = options.fps or info.framerate
    if fps is None or image_size is None:
        needed = ["fps=30"] * (fps is None) + ["image_size=[1280,720]"] * (image_size is None)
        raise InputError(
            f"{folder if labelled or not found else found}: no seqinfo.ini gives the clip's "
            f"{' and '.join(option.partition('=')[0] for option in needed)}; "
            f"add the right values, as in {' '.join(needed)}"
        )

    stated = info.seqlength or max(pictures.files, default=None)
    labels, detections = _read_boxes(MotReader(image_size, stated, options.format), labelled, found)
    ends = [int(table.frames[-1]) for table in (*(labels or ()), detections) if table]
    length = max([*ends, *pictures.files], default=0)
    if stated and stated - length > limits.LONGEST_GAP_FRAMES:
        log.warning("%s: seqLength=%d, but nothing follows frame %d.", folder, stated, length)
    elif stated:
        length = stated

    matrices = (
        options.homographies / f"{name}.homography.csv"
        if options.homographies
        else _part(folder, "homography.csv")
    )
    counted, distractors, uncounted = labels or (None, None, None)
    homographies = None
    if matrices:
        homographies = read_homographies(matrices, length, may_outlast=length != stated)
        check_on_rink(matrices, homographies, counted or detections)
    return Clip(
        name,
        fps,
        image_size,
        length,
        labels=counted,
        detections=detections,
        pictures=pictures if pictures.files else None,
        homographies=homographies,
        distractors=distractors,
        uncounted=uncounted,
        simulated=info.simulated,
        may_outlast=length != stated,
        from_0=counted is not None and counted.from_0,
    )


def _read_boxes(
    reader: MotReader, labelled: Path | None, found: Path | None
) -> tuple[Labels | None, BoxFile | None]:
    """Where one file counts from 0, the other is read beside it."""
    labels = reader.labels(labelled) if labelled else None
    beside = labels.counted if labels and labels.counted.from_0 else None
    detections = replace(reader, beside=beside).detections(found) if found else None
    if labelled and beside is None and detections and detections.from_0:
        labels = replace(reader, beside=detections).labels(labelled)
    return labels, detections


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
        f"seqLength={clip.length}\nimWidth={width}\nimHeight={height}\nimExt=.jpg\n"
        + "simulated=1\n"
        * clip.simulated,
    )
