from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from hockeymot.appearance import cache
from hockeymot.appearance import encoder as encoder_module
from hockeymot.appearance.cache import embed_clip
from hockeymot.appearance.encoder import load_encoder
from hockeymot.clip import BoxTable, Clip
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.files import cache_folder

FRAMES = np.array([1, 1, 1, 2, 2, 4, 4, 4, 7, 8])
CORNERS = np.random.default_rng(0).uniform(0, 50, (len(FRAMES), 2))
TABLE = BoxTable(FRAMES, Detections(np.hstack([CORNERS, CORNERS + 25])))


@dataclass
class Noise:
    """Pictures that note which frames were read, and end after `last`."""

    seed: int = 0
    last: int = 8
    seen: list = field(default_factory=list)

    def picture(self, frame):
        return np.random.default_rng([self.seed, frame]).integers(0, 256, (90, 90, 3), np.uint8)

    def read(self, frames):
        for frame in frames:
            if frame <= self.last:
                self.seen.append(frame)
                yield self.picture(frame)

    def fingerprint(self):
        return str(self.seed)


def noise_clip(**settings):
    return Clip("noise", 30, (90, 90), 8, pictures=Noise(**settings))


@pytest.fixture(scope="module")
def encoder():
    encoder = load_encoder(device="cpu", batch_size=3)
    encoder.embed(Noise().picture(1), TABLE.boxes.xyxy)  # export into the cache that tests share
    return encoder


@pytest.fixture(autouse=True)
def empty_cache(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOCKEYMOT_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "CHUNK_BOXES", 4)


def test_rows_get_their_own_frames_vectors_and_empty_frames_are_not_read(encoder):
    clip = noise_clip()
    expected = [
        encoder.embed(clip.pictures.picture(frame), [box])[0]
        for frame, box in zip(FRAMES, TABLE.boxes.xyxy, strict=True)
    ]
    np.testing.assert_allclose(embed_clip(encoder, clip, TABLE), expected, atol=1e-5)
    assert clip.pictures.seen == [1, 2, 4, 7, 8]


def test_a_second_run_opens_neither_pictures_nor_network(encoder, monkeypatch):
    cold = embed_clip(encoder, noise_clip(), TABLE)
    monkeypatch.setattr(encoder_module, "load_network", lambda *_: pytest.fail("it was opened"))
    clip = noise_clip()
    np.testing.assert_array_equal(embed_clip(load_encoder(), clip, TABLE), cold)
    assert clip.pictures.seen == []


@pytest.mark.parametrize("changed", ["pictures", "frames", "boxes", "weights"])
def test_any_change_is_computed_afresh(encoder, monkeypatch, changed):
    embed_clip(encoder, noise_clip(), TABLE)
    clip, table = noise_clip(seed=int(changed == "pictures")), TABLE
    if changed == "frames":
        table = BoxTable(np.maximum(FRAMES - 1, 1), TABLE.boxes)
    if changed == "boxes":
        table = TABLE.replace(xyxy=TABLE.boxes.xyxy + 1)
    if changed == "weights":
        monkeypatch.setattr(encoder, "identity", "other")
    embed_clip(encoder, clip, table)
    assert clip.pictures.seen == sorted(set(table.frames))


def test_a_broken_run_goes_on_from_its_last_whole_chunk(encoder, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="noise: has boxes in frame 8, but no picture"):
        embed_clip(encoder, noise_clip(last=7), TABLE)
    clip = noise_clip()
    resumed = embed_clip(encoder, clip, TABLE)
    assert clip.pictures.seen == [7, 8]
    monkeypatch.setenv("HOCKEYMOT_CACHE", str(tmp_path / "other"))
    np.testing.assert_array_equal(resumed, embed_clip(encoder, clip, TABLE))


def test_damaged_chunks_are_replaced(encoder):
    first = embed_clip(encoder, noise_clip(), TABLE)
    for path, size in zip(
        list(cache_folder("appearance").glob("?" * 32)), (0, 50, 500), strict=True
    ):
        path.write_bytes(path.read_bytes()[:size])
    np.testing.assert_array_equal(embed_clip(encoder, noise_clip(), TABLE), first)


def test_no_boxes_give_no_vectors(encoder):
    assert embed_clip(encoder, noise_clip(), TABLE[:0]).shape == (0, 512)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"pictures": None}, "needs the clip's frames"), ({"length": 5}, "pictures of frames 1 to 5")],
)
def test_missing_frames_are_named(encoder, change, message):
    with pytest.raises(InputError, match=message):
        embed_clip(encoder, replace(noise_clip(), **change), TABLE)
