"""Peak memory and CPU time of whole `hockeymot track` commands on short and long broadcasts.

    python -m benchmarks.long_runs boxes [--minutes 18 180] [name=value ...]
    python -m benchmarks.long_runs video [--minutes 0.5 5] [name=value ...]

Both are simulated, at 30 frames a second. A few shots of play are spliced with adverts, which have
no boxes, and with replays, which show the end of the last shot again.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks.timing import whole_process

FPS, SIZE, SHOTS = 30, (1280, 720), 3
# Seconds of a shot of play, of a replay and of an advert.
PARTS_S = {"boxes": (40, 10, 50), "video": (6, 3, 6)}
MINUTES = {"boxes": [18, 180], "video": [0.5, 5]}


def running_order(kind: str, minutes: float) -> Iterator[tuple[int | None, range]]:
    """Each part's shot, or None for an advert, and the frames of it that are shown."""
    play, replay, advert = (seconds * FPS for seconds in PARTS_S[kind])
    left = round(minutes * 60 * FPS)
    for turn in count():
        parts = [(shot, range(1, play + 1)) for shot in np.roll(range(SHOTS), -turn).tolist()]
        parts += [(parts[-1][0], parts[-1][1][-replay:]), (None, range(advert))]
        for shot, frames in parts:
            if left == 0:
                return
            yield shot, frames[:left]
            left -= len(frames[:left])


def write_boxes(paths: dict[float, Path]) -> None:
    from hockeymot.clip import BoxTable
    from hockeymot.io.mot import write_mot
    from hockeymot.simulation.dataset import SimulatedData, load_sim

    data = SimulatedData(1, 1, SHOTS, PARTS_S["boxes"][0], FPS, SIZE, "fair")
    shots = [clip.detections for clip in load_sim(data, "test", "stay")]

    def spliced(minutes: float) -> Iterator[BoxTable]:
        start = 1
        for shot, frames in running_order("boxes", minutes):
            if shot is not None:
                part = shots[shot].within(frames)
                yield BoxTable(part.frames - frames.start + start, part.boxes)
            start += len(frames)

    for minutes, path in paths.items():
        write_mot(path, spliced(minutes))


def write_videos(paths: dict[float, Path]) -> None:
    """Each distinct part is encoded once, and its packets are copied wherever it is shown."""
    import av
    import cv2

    from hockeymot.io.video import write_video
    from hockeymot.simulation.broadcast import simulate_clip

    def encoded(shot: int | None, frames: range, folder: Path) -> Path:
        if not (path := folder / f"{shot}-{frames.start}-{frames.stop}.mp4").exists():
            if shot is None:  # a coloured pattern that slides past
                specks = np.random.default_rng(0).integers(0, 160, (18, 32, 3), np.uint8)
                poster = cv2.resize(specks, SIZE)
                pictures = (np.roll(poster, 4 * frame, axis=1) for frame in frames)
            else:
                clip = simulate_clip(200_000 + shot, duration_s=PARTS_S["video"][0])
                pictures = clip.pictures.read(frames)
            write_video(path, pictures, FPS)
        return path

    for minutes, path in paths.items():
        with av.open(path, "w") as whole:
            stream, start = None, 0
            for shot, frames in running_order("video", minutes):
                with av.open(encoded(shot, frames, path.parent)) as part:
                    stream = stream or whole.add_stream_from_template(part.streams.video[0])
                    for packet in (packet for packet in part.demux(video=0) if packet.size):
                        ticks = round(start / FPS / packet.time_base)
                        packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
                        packet.stream = stream
                        whole.mux(packet)
                start += len(frames)


def measure(path: Path, overrides: list[str]) -> dict[str, float]:
    """One whole process, with an empty cache but for the compiled loops and exported networks."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        command = [sys.executable, "-m", "hockeymot", "track", path, f"out={scratch}", *overrides]
        used = whole_process(command, os.environ | {"HOCKEYMOT_CACHE": scratch})
        with Path(scratch, f"{path.stem}.txt").open() as results:
            rows = sum(1 for _ in results)
    return {"tracked boxes": rows, "CPU s": used.cpu_s, "peak MB": used.peak_mb}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=list(MINUTES))
    parser.add_argument("--minutes", type=float, nargs=2)
    parser.add_argument("--keep", type=Path, help="a folder to keep the inputs in, for next time")
    given, overrides = parser.parse_known_args()
    write, suffix = (write_boxes, ".txt") if given.kind == "boxes" else (write_videos, ".mp4")
    if given.kind == "boxes":
        overrides += [f"fps={FPS}", "image_size={}x{}".format(*SIZE)]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := given.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        lengths = given.minutes or MINUTES[given.kind]
        paths = {n: folder / f"{n:g}min{suffix}" for n in (1 / 30, *lengths)}
        # In another process, since a child's peak starts at its parent's.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write, [{n: path for n, path in paths.items() if not path.exists()}])
        # The first, of two seconds, only prepares the networks.
        _, short, long = [{"minutes": n} | measure(path, overrides) for n, path in paths.items()]
    print(tabulate([short, long], "keys", "github", floatfmt=("g", ",", ".1f", ".0f")))
    hours = (long["minutes"] - short["minutes"]) / 60
    more_s, more_mb = ((long[name] - short[name]) / hours for name in ("CPU s", "peak MB"))
    print(f"Each further hour: {more_s:.0f} CPU seconds and {more_mb:.0f} MB.")


if __name__ == "__main__":
    main()
