"""Reading videos that are made here, each odd in one way."""

import gc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.stream import Disposition
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from hockeymot import limits
from hockeymot.errors import InputError
from hockeymot.footage.clock import Clock
from hockeymot.footage.sources import is_footage, open_footage

SIZE = (128, 64)
GRAIN = cv2.resize(np.random.default_rng(0).integers(0, 256, (8, 200, 3), np.uint8), (800, 32))


def numbered(number):
    """Eight bars that spell the number, above something that moves."""
    picture = np.zeros((*SIZE[::-1], 3), np.uint8)
    picture[:32] = np.repeat(255 * (number >> np.arange(8) & 1), 16)[:, None]
    picture[32:] = GRAIN[:, 2 * number : 2 * number + 128]
    return picture


def spelled(frame):
    return int((frame.picture()[16, 8::16, 1] > 127) @ (1 << np.arange(8)))


def encode(path, pictures, codec="libx264", *, stamps_ms=None, prepare=None, sound_s=0, **options):
    pictures = list(pictures)
    muxing = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(f"file:{path}", "w", options=muxing) as container:
        stream = container.add_stream(codec, 25, {"g": "12", "threads": "1", **options})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if stamps_ms is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        if sound_s:
            add_silence(container, sound_s)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
            if stamps_ms is not None:
                frame.pts, frame.time_base = stamps_ms[index], Fraction(1, 1000)
            if stream.codec_context.colorspace == 1:
                full = stream.codec_context.color_range
                frame = VideoReformatter().reformat(
                    frame,
                    format=stream.codec_context.pix_fmt,
                    dst_colorspace=Colorspace.ITU709,
                    dst_color_range=full,
                )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def add_silence(container, duration_s):
    stream = container.add_stream("aac", 8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * duration_s), "f4"), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    return container.mux(stream.encode(frame) + stream.encode())


def counting(path, count=60, codec="libx264", **options):
    return encode(path, map(numbered, range(1, count + 1)), codec, **options)


def read(footage, *span):
    return [(frame.number, frame.time_s, spelled(frame)) for frame in footage.frames(*span)]


KINDS = [
    ("a.mp4", "libx264", {}),
    ("open-gop.mp4", "libx264", {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
    ("refresh.mkv", "libx264", {"x264-params": "intra-refresh=1"}),
    ("a.mov", "mjpeg", {}),
    ("hevc.mp4", "libx265", {"x265-params": "log-level=none:pools=none", "preset": "ultrafast"}),
    ("Montréal 1:0 100%d.mkv", "libx264", {}),
    ("a.webm", "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8"}),
    ("a.avi", "mpeg4", {"bf": "2"}),
    ("h264.avi", "libx264", {"x264-params": "b-adapt=0"}),
    ("a.ts", "libx264", {}),
    ("mpeg2.ts", "mpeg2video", {"bf": "2"}),
    ("a.mpg", "mpeg2video", {"bf": "2"}),
    ("a.flv", "libx264", {}),
    ("a.h264", "libx264", {}),
]


@pytest.mark.parametrize(("name", "codec", "options"), KINDS, ids=[kind[0] for kind in KINDS])
def test_every_frame_comes_once_on_time_whatever_the_start(tmp_path, name, codec, options):
    footage = open_footage(counting(tmp_path / name, 60, codec, **options))
    whole = read(footage)
    np.testing.assert_allclose(whole, [(n, (n - 1) / 25, n) for n in range(1, 61)], atol=1e-3)
    assert (footage.image_size, footage.damage) == (SIZE, None)
    assert footage.fps == pytest.approx(25)
    for start_s in (0.01, 0.47, 0.96, 1.5, 2.36, 9):
        assert read(footage, start_s, 2.37) == [row for row in whole if start_s <= row[1] < 2.37]
        assert footage.damage is None
    assert 2 <= len(list(footage.glimpses(4))) <= 4


def test_packed_b_frames(tmp_path):
    """XviD stores a B-frame in the packet before its own, which holds only a placeholder."""
    plain = counting(tmp_path / "plain.avi", 11, "mpeg4", bf="1", g="99")
    with av.open(plain) as source, av.open(tmp_path / "packed.avi", "w") as packed:
        stream = packed.add_stream_from_template(source.streams.video[0])
        key, *rest = (bytes(packet) for packet in source.demux() if packet.size)
        picture_start = b"\0\0\1\xb6"
        chunks = [key.replace(picture_start, b"\0\0\1\xb2DivX503b1393p" + picture_start)]
        for ahead, between in zip(rest[::2], rest[1::2], strict=True):
            chunks += [ahead + between, b"\x7f"]
        for index, chunk in enumerate(chunks):
            packet = av.Packet(chunk)
            packet.stream, packet.time_base = stream, Fraction(1, 25)
            packet.pts = packet.dts = index
            packed.mux(packet)
    footage = open_footage(tmp_path / "packed.avi")
    np.testing.assert_allclose(read(footage), [(n, (n - 1) / 25, n) for n in range(1, 12)])
    assert footage.damage is None


def test_a_late_start_does_not_decode_what_comes_before(tmp_path, monkeypatch):
    from hockeymot.footage import video

    footage, decoded, decode = open_footage(counting(tmp_path / "a.mp4", 200)), [], video.decode
    monkeypatch.setattr(video, "decode", lambda *a: (decoded.append(f) or f for f in decode(*a)))
    assert read(footage, 7.0, 7.01) == [(176, 7.0, 176)]
    assert len(decoded) < 20


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_uneven_steps_and_a_late_first_stamp(tmp_path, name):
    offsets_ms = np.cumsum([0, *np.random.default_rng(1).choice([17, 33, 40, 250], 49)])
    footage = open_footage(counting(tmp_path / name, 50, stamps_ms=(5000 + offsets_ms).tolist()))
    whole = read(footage)
    np.testing.assert_allclose([row[1] for row in whole], offsets_ms / 1000, atol=1e-6)
    assert footage.damage is None
    assert read(footage, whole[33][1]) == whole[33:]


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([None, None, None], [0, 0.1, 0.2]),
        ([None, 7, None, 7.4], [0, 0.1, 0.2, 0.5]),
        ([3, 3, 3.2, 3.2, 3.4], [0, 0.1, 0.2, 0.3, 0.4]),
        ([5, 5.1, 0, 0.1, 0.4], [0, 0.1, 0.2, 0.3, 0.6]),
        ([0, 0.1, 9000, 9000.1], [0, 0.1, 0.2, 0.3]),
        ([0, 0.02, 0.02, 0.04, 0.06, 0.3], [0, 0.02, 0.12, 0.14, 0.16, 0.3]),
    ],
)
def test_the_clock_repairs_timestamps(stamps, times):
    clock = Clock(0.1, may_restart=True)
    assert [clock.tick(stamp) for stamp in stamps] == pytest.approx(times)


def test_joined_captures_of_two_sizes_play_as_one(tmp_path):
    first = counting(tmp_path / "a.ts", 30).read_bytes()
    larger = (cv2.resize(numbered(number), (256, 144)) for number in range(31, 61))
    (tmp_path / "both.ts").write_bytes(first + encode(tmp_path / "b.ts", larger).read_bytes())
    footage = open_footage(tmp_path / "both.ts")
    whole = read(footage)
    np.testing.assert_allclose(whole, [(n, (n - 1) / 25, n) for n in range(1, 61)], atol=1e-3)
    assert read(footage, whole[50][1]) == whole[50:]
    assert footage.damage is None


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_capture_may_start_anywhere_and_lose_packets(tmp_path, codec):
    path = counting(tmp_path / "a.ts", 120, codec, bf="2")
    packets = np.frombuffer(path.read_bytes(), np.uint8).reshape(-1, 188)
    kept = np.delete(packets, [len(packets) // 2, len(packets) * 2 // 3], axis=0)
    path.write_bytes(kept[len(packets) // 7 :].tobytes())
    footage = open_footage(path)
    whole = read(footage)
    assert (whole[0][:2], whole[-1][2], footage.damage) == ((1, 0), 120, None)
    assert read(footage, 1.0) == [row for row in whole if row[1] >= 1.0]


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True)]
)
def test_pictures_are_upright(tmp_path, degrees, mirrored):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    footage = open_footage(encode(tmp_path / "a.mp4", [numbered(5)], prepare=prepare))
    expected = np.rot90(numbered(5), degrees // 90)[:, :: -1 if mirrored else 1]
    frame = next(footage.frames())
    assert footage.image_size == expected.shape[1::-1]
    assert footage.pixel_aspect == pytest.approx(3 / 4 if degrees % 180 else 4 / 3)
    assert np.abs(frame.picture().astype(int) - expected).mean() < 8
    small = cv2.resize(expected, (20, 12), interpolation=cv2.INTER_AREA)
    assert np.abs(frame.thumbnail((20, 12)).astype(int) - small).mean() < 12


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_an_interlaced_frame_shows_one_instant(tmp_path, codec):
    woven = np.zeros((64, 128, 3), np.uint8)
    woven[0::2, 16:48] = woven[1::2, 80:112] = 255
    footage = open_footage(encode(tmp_path / "a.ts", [woven] * 5, codec, flags="+ildct+ilme"))
    pictures = np.array([frame.picture() for frame in footage.frames()])
    assert pictures.shape == (5, 64, 128, 3)
    assert pictures[:, :, 20:44].min() > 220
    assert pictures[:, :, 84:108].max() < 35


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le", "yuv444p"])
@pytest.mark.parametrize("levels", [ColorRange.MPEG, ColorRange.JPEG])
def test_colours_follow_the_tags(tmp_path, pixels, levels):
    def prepare(stream):
        stream.codec_context.pix_fmt = pixels
        stream.codec_context.colorspace, stream.codec_context.color_range = 1, levels

    green = np.full((64, 128, 3), (20, 220, 40), np.uint8)
    footage = open_footage(encode(tmp_path / "a.mp4", [green], prepare=prepare))
    assert np.abs(next(footage.frames()).picture().astype(int) - green).max() <= 4


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_cut_off_file_gives_its_frames_and_says_where_it_stopped(tmp_path, name):
    path = counting(tmp_path / name, 100, "mpeg4" if name == "a.avi" else "libx264")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    footage = open_footage(path)
    rows = read(footage)
    assert 35 < len(rows) < 70
    assert all(number == shown for number, _, shown in rows[:-3])
    assert f"after frame {len(rows)}, at {rows[-1][1]:.2f} s" in footage.damage
    assert len(read(footage, 0, 1)) == 25
    assert footage.damage is None


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_hole_stops_the_reading_and_a_later_start_passes_it(tmp_path, name):
    path = counting(tmp_path / name, 250, "mpeg4" if name == "a.avi" else "libx264")
    data = bytearray(path.read_bytes())
    third = len(data) // 3
    data[third : 2 * third] = bytes(third)
    path.write_bytes(data)
    footage = open_footage(path)
    rows = read(footage)
    assert 30 < len(rows) < 100
    assert f"after frame {len(rows)}" in footage.damage
    assert read(footage, rows[-1][1] + 1)[-1][2] == 250


def test_sound_that_outlasts_the_pictures_is_no_damage(tmp_path):
    for name in ("a.mkv", "a.mp4"):
        footage = open_footage(counting(tmp_path / name, 25, sound_s=3))
        assert (len(read(footage)), footage.damage) == (25, None)


def test_cover_art_is_not_the_video(tmp_path):
    def write(path, with_video):
        with av.open(path, "w") as container:
            cover = container.add_stream("mjpeg")
            cover.codec_context.pix_fmt, cover.disposition = "yuvj420p", Disposition.attached_pic
            streams = [cover, container.add_stream("libx264")] if with_video else [cover]
            if with_video:
                streams[1].codec_context.width, streams[1].codec_context.height = SIZE
            add_silence(container, 1)
            for stream in streams:
                frame = av.VideoFrame.from_ndarray(numbered(1), "bgr24")
                container.mux(stream.encode(frame) + stream.encode())
        return path

    assert open_footage(write(tmp_path / "film.mp4", True)).image_size == SIZE
    with pytest.raises(InputError, match="not a video: it holds no moving picture"):
        open_footage(write(tmp_path / "song.mp4", False))


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"1,-1,10,20,30,40,0.9\n" * 500,
        np.random.default_rng(0).bytes(20_000),
        b"ffconcat version 1.0\nfile other.ts\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["empty", "text", "noise", "concat", "playlist"],
)
def test_what_is_not_a_video_is_refused(tmp_path, content):
    counting(tmp_path / "other.ts", 5)
    for name in ("game.mp4", "game.m3u8", "game.txt", "game.det"):
        (tmp_path / name).write_bytes(content)
        assert is_footage(tmp_path / name) == name.startswith("game.m")
        with pytest.raises(InputError, match=f"{name}: not a video"):
            open_footage(tmp_path / name)


def test_a_video_is_known_by_its_content_too(tmp_path):
    assert is_footage(counting(tmp_path / "a.mkv", 3).rename(tmp_path / "download"))


def test_too_large_a_picture_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_SIDE_PX", 100)
    with pytest.raises(InputError, match="128x64"):
        open_footage(counting(tmp_path / "a.mp4", 1))


def test_frames_outlive_the_reading_and_serve_any_thread(tmp_path):
    frames = list(open_footage(counting(tmp_path / "a.mp4")).frames())
    gc.collect()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(spelled, frames * 3)) == list(range(1, 61)) * 3


def test_the_fingerprint_follows_the_content_not_the_name(tmp_path):
    path = counting(tmp_path / "a.mkv")
    before = open_footage(path).fingerprint()
    path = path.rename(tmp_path / "b.mkv")
    assert open_footage(path).fingerprint() == before
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert open_footage(path).fingerprint() != before


def test_real_videos(real_data):
    footage = open_footage(real_data / "data/footage/BUF_EDM_2016.mp4")
    # Its edit list hides the last of 374 packets, which is no damage.
    assert [frame[:2] for frame in footage.frames(12.4)] == [(373, pytest.approx(12.4124))]
    assert footage.damage is None
    footage = open_footage(real_data / "data/footage/nhl-lowres/no101_xvid.avi")
    assert [frame.time_s for frame in footage.frames()] == pytest.approx(np.arange(41) / 25)
