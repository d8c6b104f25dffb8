"""The appearance vectors of a whole clip, computed once and kept on disk."""

from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np

from hockeymot.appearance.crops import frames_with_boxes
from hockeymot.appearance.encoder import Encoder
from hockeymot.clip import BoxTable, Clip
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.io.cache import fits, read_arrays, sole_use, write_arrays
from hockeymot.progress import progress_bar

CHUNK_BOXES = 2048  # an interrupted run loses at most this much work


def embed_clip(encoder: Encoder, clip: Clip, table: BoxTable) -> np.ndarray:
    """(len(table), encoder.size) float32 unit vectors for these boxes in the clip's pictures.

    Each chunk of rows is stored under a hash of the pictures, its frames, its boxes and the
    encoder. Only chunks that are not stored are computed, in one pass over their pictures.
    """
    if clip.pictures is None:
        raise InputError(f"{clip.name}: appearance needs the clip's frames, and it has none")
    key = fingerprint(encoder.identity, clip.pictures.fingerprint())
    # The runs of a sweep wait for whichever of them came first, and then read its work.
    with sole_use("appearance", key) as folder:
        return _embed_missing(encoder, clip, table, folder, key)


def _embed_missing(
    encoder: Encoder, clip: Clip, table: BoxTable, folder: Path, key: str
) -> np.ndarray:
    vectors = np.empty((len(table), encoder.size), np.float32)
    missing: list[tuple[np.ndarray, Path]] = []
    for start, stop in pairwise([*range(0, len(table), CHUNK_BOXES), len(table)]):
        chunk = table[start:stop]
        path = folder / fingerprint(key, chunk.frames, chunk.boxes.xyxy)
        stored = read_arrays(path)
        if fits(stored, {"vectors": f"float32 {len(chunk)} {encoder.size}"}):
            vectors[start:stop] = stored["vectors"]
        else:
            missing.append((np.arange(start, stop), path))
    if not missing:
        return vectors

    wanted = table[np.concatenate([rows for rows, _ in missing])]
    crops = chain.from_iterable(
        encoder.cut(picture, boxes.xyxy) for _, picture, boxes in frames_with_boxes(clip, wanted)
    )
    label, done = f"Appearance of {clip.name}", len(table) - len(wanted)
    with progress_bar(range(len(table)), label, "box", initial=done) as bar:
        for rows, path in missing:
            for batch in np.split(rows, range(encoder.batch_size, len(rows), encoder.batch_size)):
                vectors[batch] = encoder.embed_crops(np.stack(list(islice(crops, len(batch)))))
                bar.update(len(batch))
            write_arrays(path, {"vectors": vectors[rows]})
    return vectors
