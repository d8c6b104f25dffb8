"""Killed runs, full disks, shared and damaged caches, strangers' caches, and the network."""

import errno
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest

from hockeymot.appearance.cache import embed_clip
from hockeymot.appearance.encoder import load_encoder
from hockeymot.cli.main import main
from hockeymot.compiled import compiled
from hockeymot.detection.detector import Found
from hockeymot.errors import InputError
from hockeymot.files import fingerprint, write_text
from hockeymot.footage import cuts
from hockeymot.footage.sources import open_footage
from hockeymot.io import cache
from hockeymot.io.video import write_video
from hockeymot.io.weights import write_weights
from hockeymot.rink.markings import NHL
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.survey import run as surveying
from hockeymot.survey.record import Record, open_record
from hockeymot.survey.run import Brief, survey

GAME = simulate_clip(200_003, duration_s=2, fps=10, image_size=(640, 360))
KEY = fingerprint("any")
NOISE = np.random.default_rng(0).integers(0, 256, (9, 64, 64, 3), np.uint8)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOCKEYMOT_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "game.mp4"
    write_video(path, GAME.pictures.read(range(1, GAME.length + 1)), GAME.fps)
    return path


@dataclass
class OneBox:
    """A detector that counts its pictures."""

    identity: str = "one box"
    pictures: list = field(default_factory=list)

    def detect(self, pictures):
        self.pictures += pictures
        return [Found(np.array([[300.0, 150, 330, 210]]), np.ones(1), None) for _ in pictures]


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_killed_write_leaves_the_earlier_file_and_the_next_run_tidies_up():
    script = """
import os, pathlib, sys
from hockeymot.files import whole_file
with whole_file(pathlib.Path("out", sys.argv[1])) as scratch:
    scratch.write_text("half")
    print(flush=True), input()
"""
    Path("out").mkdir()
    Path("out/killed").write_text("earlier")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    killed, alive = (
        subprocess.Popen([sys.executable, "-c", script, name], **pipes)
        for name in ("killed", "alive")
    )
    killed.stdout.readline(), alive.stdout.readline()
    killed.kill(), killed.communicate()
    assert len(contents("out")) == 3
    write_text(Path("out/next"), "next")
    alive.communicate(b"\n")
    assert {str(name): text for name, text in contents("out").items()} == {
        "killed": b"earlier",
        "alive": b"half",
        "next": b"next",
    }


@pytest.mark.parametrize("where", ["import library", "Finalised()"])
def test_ctrl_c_is_not_lost_in_an_import_or_a_callback(where):
    Path("library.py").write_text("""
import signal
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    raise ImportError("initialization failed")
""")
    script = f"""
import signal, sys, time
from hockeymot.cli.console import set_up_console
class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
set_up_console()
try:
    {where}
    for _ in range(6000):
        time.sleep(0.01)
except KeyboardInterrupt:
    sys.exit(130)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (ended.returncode, ended.stderr) == (130, b"")


@contextmanager
def files_of_at_most(size_bytes):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("share", [0, 0.5, 0.99, 0.9999])
@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_text(path, "x" * 20_000),
        lambda path: write_weights(path, {"noise": NOISE}, {}),
        lambda path: write_video(path, NOISE, 10),
    ],
    ids=["text", "weights", "video"],
)
def test_running_out_of_room_names_the_file_and_keeps_the_earlier_one(write, share):
    write(path := Path("out/result"))
    earlier = contents("out")
    with pytest.raises(OSError) as caught, files_of_at_most(int(share * path.stat().st_size)):
        write(path)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, "out/result")
    assert contents("out") == earlier


def test_a_survey_stopped_within_a_long_shot_resumes_to_the_same_bytes(video, monkeypatch):
    monkeypatch.setattr(surveying, "_PIECE_S", 0.65)
    brief, add_sighting = Brief(OneBox(), load_encoder("colour"), NHL, 0.1), Record.add_sighting
    (shot,) = survey(open_footage(video), brief).record.shots
    assert len(shot.times_s) == GAME.length and np.isfinite(shot.homographies).all()

    def stop_in_the_second_piece(record, sighting):
        if record.goes_on:
            raise KeyboardInterrupt
        add_sighting(record, sighting)

    monkeypatch.setenv("HOCKEYMOT_CACHE", "stopped")
    threads = threading.active_count()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Record, "add_sighting", stop_in_the_second_piece)
        survey(open_footage(video), brief)
    assert threading.active_count() == threads
    survey(open_footage(video), brief := replace(brief, people=OneBox()))
    assert len(brief.people.pictures) == GAME.length - 7
    assert contents("stopped") == contents("cache")


def test_the_cut_detector_forgets_where_reading_began(video, monkeypatch):
    monkeypatch.setattr(cuts, "_FRESH_START_S", 1.15)
    sought = []
    monkeypatch.setattr(cuts, "_STRIDE_S", 0.25)
    monkeypatch.setattr(
        cuts._Judge, "_mark_replacement", lambda judge, end: sought.append(judge._moments[end])
    )

    def sought_from(start_s):
        sought.clear()
        list(cuts.mark_shots(open_footage(video).frames(start_s)))
        return [(one.time_s, one.link.motion.tolist()) for one in sought if one.time_s > 1.15]

    assert sought_from(0) == sought_from(0.7) != []


def test_runs_that_share_a_cache_do_the_work_once(video, monkeypatch):
    detector, encoder, crops = OneBox(), load_encoder("colour"), []
    embed, together = encoder.embed_crops, threading.Barrier(3)
    monkeypatch.setattr(encoder, "embed_crops", lambda some: crops.extend(some) or embed(some))
    labels = GAME.labels[GAME.labels.frames <= 3]

    def work(_):
        together.wait()
        record = survey(open_footage(video), Brief(detector, None, None, 0.1, end_s=0.5)).record
        together.wait()
        return list(record.sightings(0)), embed_clip(encoder, GAME, labels)

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(work, range(3))
    np.testing.assert_equal(others, [first, first])
    assert (len(detector.pictures), len(crops)) == (5, len(labels))


def test_a_full_cache_loses_what_was_unused_for_longest_and_nothing_else(monkeypatch):
    keys = {name: fingerprint(name) for name in ("used again", "old", "newer", "in use")}
    for age, key in enumerate([*keys.values(), "notes of the user's"], -4):
        Path("cache/surveys", key).mkdir(parents=True)
        Path("cache/surveys", key, "0.shot").write_bytes(bytes(10**5))
        if key != keys["in use"]:
            os.utime(Path("cache/surveys", key), (age + 4, age + 4))
    with open_record(keys["used again"]):
        pass

    def left_within(size_bytes):
        monkeypatch.setitem(cache.MOST_BYTES, "surveys", size_bytes)
        cache._make_room.cache_clear()  # as in a new run
        with open_record(KEY):
            return {name for name, key in keys.items() if Path("cache/surveys", key).exists()}

    assert left_within(3.9e5) == {"used again", "newer", "in use"}
    assert left_within(0) == {"used again", "in use"}
    assert Path("cache/surveys/notes of the user's/0.shot").exists()


@pytest.mark.parametrize("linked", ["surveys", "surveys/*/", "surveys/*.lock", "surveys/*/0.shot"])
def test_no_link_in_a_cache_is_followed(video, linked):
    footage, brief = open_footage(video), Brief(OneBox(), None, None, 0.1, end_s=0.1)
    survey(footage, brief)
    (path,) = Path("cache").glob(linked)
    Path("outside").mkdir()
    path.symlink_to(path.rename(Path("outside", path.name).absolute()))
    if path.suffix == ".lock":
        path.write_text("the user's")
    outside = {file: file.read_bytes() for file in Path("outside").rglob("*") if file.is_file()}
    if path.is_dir():
        with pytest.raises(InputError, match="is a link"):
            survey(footage, brief)
    else:
        survey(footage, brief)
        assert not path.is_symlink()
    assert all(file.read_bytes() == content for file, content in outside.items())


def test_an_unwritable_cache_is_named_with_the_way_out(video, capsys):
    Path("cache").write_text("not a folder")
    assert main(["detect", str(video), "out=out"]) == 2
    assert "set HOCKEYMOT_CACHE to a writable folder" in capsys.readouterr().err


def doubled(value):
    return 2 * value


def test_compiled_code_is_kept_by_signature_and_only_if_whole_and_private(monkeypatch):
    monkeypatch.setenv("HOCKEYMOT_PROGRAM_CACHE", "programs")

    def compilations():
        kernel = compiled(doubled)
        assert [kernel(1), kernel.compile("(float64,)")(0.25)] == [2, 0.5]
        return kernel.stats.cache_misses.total()

    assert [compilations(), compilations()] == [2, 0] and not Path("cache").exists()
    one, other = Path("programs/compiled").iterdir()
    one.write_bytes(other.read_bytes())
    other.write_bytes(other.read_bytes()[:-1])
    assert [compilations(), compilations()] == [2, 0]
    Path("programs").chmod(0o770)
    assert compilations() == 2
    Path("programs").chmod(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert compilations() == 2


def test_no_command_touches_the_network(video, monkeypatch):
    attempts = []

    def refuse(*given, **_):
        attempts.append(given)
        raise OSError("no network in this test")

    for name in ("connect", "connect_ex", "sendto", "sendmsg"):
        monkeypatch.setattr(socket.socket, name, refuse)
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        monkeypatch.setattr(socket, name, refuse)
    data = "data.train_clips=1 data.val_clips=0 data.test_clips=1 data.duration_s=0.5"
    for command in (
        f"simulate {data} out=clips",
        "track clips out=from_boxes",
        f"track {video} end=0.3 out=from_pixels",
        f"detect {video} end=0.1 out=detected",
        f"register {video} end=0.1 out=registered",
        f"landmarks {video} out=page",
        f"train -m {data} train.epochs=1 seed=0,1 out=sweep",
        f"eval {data} tracker=online out=scored",
        "collect scored out=table",
    ):
        assert main(command.split()) == 0, command
    assert not attempts
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"  # its uploader is beyond Python's sockets
