"""Kill real runs at random moments, fill their disk, and see that they resume to the same bytes.

    python -m benchmarks.faults [--kills 50] [--small-disk DIR] [--jobs train video] [--seed 0]

Each job first runs undisturbed, which shows every version of every file that it may write. After
each fault, every file under a final name must be one of those versions, and none may have gone.
DIR is an empty file system of its own, as from `mount -t tmpfs -o size=200m tmpfs DIR`. Linux only.
"""

import argparse
import hashlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import islice, tee
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tabulate import tabulate

from hockeymot.cli.main import main as hockeymot
from hockeymot.io.video import write_video
from hockeymot.simulation.broadcast import simulate_clip

# `hockeymot`, saying on a pipe when it opens a scratch file, and which it has finished.
WATCHED = """
import hashlib, os, sys
pipe = int(sys.argv.pop(1))
def watch(event, given):
    if event == "open" and str(given[0]).endswith(".partial") and given[2] & os.O_ACCMODE:
        os.write(pipe, b"writing\\n")
    elif event == "os.rename" and str(given[0]).endswith(".partial"):
        with open(given[0], "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        os.write(pipe, f"{digest} {os.path.relpath(given[1])}\\n".encode())
sys.addaudithook(watch)
from hockeymot.cli.main import main
sys.exit(main())
"""
SMALL = "cues=[] data.train_clips=2 data.val_clips=1 data.test_clips=1 data.duration_s=4"
BOOKKEEPING = (".yaml", ".json", ".fault")  # written before the work starts
LARGEST_SMALL_DISK_BYTES = 2**30
FAULTS = {"SIGKILL at work": 4, "SIGKILL on a write": 4, "SIGINT": 2}  # how often, of ten


class Job(NamedTuple):
    """A fault comes up to `within_cpu_s` after the run has finished its first piece of work."""

    command: str
    within_cpu_s: float


JOBS = {
    "video": Job("track {inputs}/game.mp4 analysis_fps=4", 3.0),
    "appearance": Job("track {inputs}/clips tracker=online render=false", 0.8),
    "drawing": Job("track {inputs}/clips tracker=online cues=[] render=true", 0.8),
    "sweep": Job(f"train -m tracker=paper {SMALL} train.epochs=25 model.steps=1,2,3,4", 0.5),
    "train": Job(f"train tracker=paper {SMALL} train.epochs=100", 0.5),
}


def write_game(path: Path) -> None:
    """Cuts, dissolves and crowd shots, and then a shot long enough to be recorded in pieces."""
    fps, size, rng = 10, (480, 270), np.random.default_rng(0)

    def shown(seed: int, duration_s: float) -> list[np.ndarray]:
        if seed % 3 == 2:
            crowd = cv2.resize(rng.integers(0, 130, (27, 48, 3), np.uint8), size)
            return [crowd] * round(fps * duration_s)
        clip = simulate_clip(seed, duration_s=duration_s, fps=fps, image_size=size)
        return list(clip.pictures.read(range(1, clip.length + 1)))

    pictures = shown(0, 2)
    for seed, duration_s in enumerate([2, 2, 2, 2, 2, 2, 2, 2, 64, 2, 2, 2], 1):
        following = shown(seed, duration_s)
        for step in range(1, 6) if seed % 2 == 0 else ():
            mixed = cv2.addWeighted(pictures[step - 6], 1 - step / 6, following.pop(0), step / 6, 0)
            pictures[step - 6] = mixed
        pictures += following
    write_video(path, pictures, fps)


class Trial:
    """One job in a folder of its own, which holds its outputs and its cache."""

    def __init__(self, job: Job, inputs: Path, folder: Path, rng: random.Random) -> None:
        self._words = [word.format(inputs=inputs) for word in job.command.split()]
        self._job, self._folder, self._rng = job, folder, rng
        self.counts: Counter[str] = Counter()
        self._start_afresh()
        self._versions: set[str] = set()
        self._result: dict[str, str] | None = None
        self.run(None)

    def run(self, fault: str | None) -> bool:
        """Whether the fault came before the run's end. A run that ends is checked, and cleared."""
        status, said, events = self._launch(fault)
        assert "Traceback" not in said, said
        if self._result is None:
            self._versions, self._result = set(events), self._files()
        if "runs failed" in said:  # a sweep then sums up its other runs
            self._versions |= {event for event in events if event.count("/") == 1}
        files = self._files()
        odd = [name for name, digest in files.items() if f"{digest} {name}" not in self._versions]
        assert not odd, f"after {fault}, no undisturbed run writes these: {odd}"
        assert self._kept <= files.keys(), f"after {fault}, gone: {self._kept - files.keys()}"
        scratch = set(self._folder.rglob("*.partial"))
        if status == 0:
            assert files == self._result and not scratch, (
                files.items() ^ self._result.items(),
                scratch,
            )
            self.counts["identical ends"] += bool(self._kept)
            self._start_afresh()
            return False
        expected = {None: [], "SIGINT": [130], "full disk": [1, 2]}.get(fault, [-signal.SIGKILL])
        assert status in expected, f"after {fault}, exit status {status}: {said}"
        if fault == "full disk":
            assert "No space left" in said, said
            print(said.splitlines()[-1], file=sys.stderr)
        self.counts.update({fault: 1, "left a scratch file": bool(scratch - self._left)})
        self._kept, self._left = set(files), scratch
        return True

    def _launch(self, fault: str | None) -> tuple[int, str, list[str]]:
        ours, theirs = os.pipe()
        with tempfile.TemporaryFile("w+") as said, os.fdopen(ours) as pipe, ExitStack() as stack:
            process = subprocess.Popen(
                [sys.executable, "-c", WATCHED, str(theirs), *self._words, "out=out"],
                cwd=self._folder,
                env=os.environ | {"HOCKEYMOT_CACHE": "cache", "SOURCE_DATE_EPOCH": "0"},
                stdout=said,
                stderr=said,
                pass_fds=[theirs],
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            stack.callback(process.kill)  # should the benchmark itself be stopped
            os.close(theirs)
            events, all_events = tee(line.strip() for line in pipe)
            if fault and any(map(_is_progress, events)):
                if fault == "SIGKILL on a write":
                    writes = (event for event in events if event == "writing")
                    next(islice(writes, self._rng.randrange(6), None), None)
                    time.sleep(self._rng.uniform(0, 5e-4))
                else:
                    _let_work(process, self._rng.uniform(0, self._job.within_cpu_s))
                self._strike(process, fault)
            written, status = list(all_events), process.wait()
            (self._folder / "ballast").unlink(missing_ok=True)
            said.seek(0)
            return status, said.read(), written

    def _strike(self, process: subprocess.Popen, fault: str) -> None:
        if process.poll() is not None:
            return
        if fault == "full disk":
            os.killpg(process.pid, signal.SIGSTOP)
            _fill_disk(self._folder / "ballast")
            os.killpg(process.pid, signal.SIGCONT)
        else:
            os.killpg(process.pid, signal.SIGINT if fault == "SIGINT" else signal.SIGKILL)

    def _files(self) -> dict[str, str]:
        """All under final names, but for locks, and logs that hold the time."""
        names = (path.relative_to(self._folder) for path in self._folder.rglob("*"))
        return {
            str(name): hashlib.sha256((self._folder / name).read_bytes()).hexdigest()
            for name in names
            if (self._folder / name).is_file()
            and name.suffix not in (".partial", ".lock", ".live")
            and not {"tensorboard", ".launches"} & set(name.parts)
        }

    def _start_afresh(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        self._kept: set[str] = set()
        self._left: set[Path] = set()

    def end(self) -> None:
        if self._kept:
            self.run(None)
        shutil.rmtree(self._folder)


def _is_progress(event: str) -> bool:
    return (" out/" in event and not event.endswith(BOOKKEEPING)) or " cache/" in event


def _fill_disk(ballast: Path) -> None:
    with ballast.open("wb") as file:
        for step_bytes in (2**20, 2**10):
            with suppress(OSError):
                while True:
                    os.posix_fallocate(file.fileno(), ballast.stat().st_size, step_bytes)


def _let_work(process: subprocess.Popen, cpu_s: float) -> None:
    """By the run's own CPU time, since the clock means nothing on a busy machine."""

    def used_s() -> float:
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    until_s = used_s() + cpu_s
    while process.poll() is None and used_s() < until_s:
        time.sleep(0.007)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--small-disk", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    small = options.small_disk
    if small and shutil.disk_usage(small).total > LARGEST_SMALL_DISK_BYTES:
        parser.error(f"{small} will be filled, so it must be a file system of at most 1 GB")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch)
        if "video" in options.jobs:
            write_game(inputs / "game.mp4")
        if {"appearance", "drawing"} & set(options.jobs):
            clips = ["data.test_clips=8", "data.duration_s=5", "data.image_size=[640,360]"]
            hockeymot(["simulate", *clips, f"out={inputs / 'clips'}"])
        for number, name in enumerate(options.jobs):
            rng = random.Random(f"{options.seed} {name}")
            count = len(range(number, options.kills, len(options.jobs)))
            faults = rng.choices(list(FAULTS), list(FAULTS.values()), k=count)
            if small:
                faults.insert(rng.randrange(count + 1), "full disk")
            trial = Trial(JOBS[name], inputs, Path(tempfile.mkdtemp(dir=small)), rng)
            for fault in faults:
                assert any(trial.run(fault) for _ in range(5)), f"{name} outran {fault} five times"
                print(f"{name}: {fault}", file=sys.stderr)
            trial.end()
            rows.append({"job": name} | dict(sorted(trial.counts.items())))
            print(rows[-1], file=sys.stderr)
    print(tabulate(rows, "keys", "github", missingval="0"))


if __name__ == "__main__":
    main()
