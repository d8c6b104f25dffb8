"""Input past the limits, and datasets from strangers."""

import json
import os
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from scenes import write_clip

from hockeymot import InputError
from hockeymot.data.mot import load_mot
from hockeymot.data.sequences import ReadOptions, read_sequence
from hockeymot.data.yolo import read_yolo

# Reads each named folder, and prints what came of it. Each may take 150 MB more than the imports.
CAPPED = """
import json, resource, sys
from pathlib import Path
import cv2, PIL.Image
from hockeymot import InputError
from hockeymot.data.sequences import ReadOptions, read_sequence
from hockeymot.data.yolo import read_yolo
from hockeymot.results.corrections_file import read_corrections

pages = int(Path("/proc/self/statm").read_text().split()[0])
resource.setrlimit(resource.RLIMIT_AS, [pages * resource.getpagesize() + 150_000_000] * 2)
resource.setrlimit(resource.RLIMIT_CPU, [60, 60])
for folder in map(Path, sys.argv[1:]):
    try:
        if (folder / "data.yaml").exists():
            outcome = f"{len(read_yolo(folder))} stills"
        elif (folder / "corrections.csv").exists():
            outcome = f"{len(read_corrections(folder / 'corrections.csv').rows)} corrections"
        else:
            clip = read_sequence(folder, ReadOptions(fps=30))
            outcome = f"{clip.length} frames"
    except (InputError, MemoryError) as error:
        outcome = repr(error)
    print(json.dumps([folder.name, outcome]), flush=True)
"""
INFO = "[Sequence]\nimWidth=1280\nimHeight=720\n"
BOX, MATRIX = ",-1,100,200,40,90,0.9\n", ",0.04,0,-25,0,-0.04,14,0,0,1\n"
ROWS = "".join(f"{frame}{BOX}" for frame in range(1, 301))
DET, INI, HOMOGRAPHY = "det/det.txt", "seqinfo.ini", "homography.csv"
STILL = {"images/a.png": "", "labels/a.txt": "0 .5 .5 .1 .1"}
LAUGHS = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}\n" for n in range(20)
)


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


# name: (files beside 300 frames of detections, the outcome); a number is a size of zeros
CASES = {
    "a billion": ({DET: ROWS + f"{10**9}{BOX}"}, "line 301: the frame is past the limit"),
    "a stray frame": ({DET: ROWS + f"4999999{BOX}"}, "line 301: this frame is 4999699 after"),
    "spread out": ({DET: "".join(f"{n * 190_000}{BOX}" for n in range(1, 20))}, "only 19 frames"),
    "a long pause": ({DET: ROWS + f"70000{BOX}"}, "70000 frames"),
    "seqLength": ({INI: INFO + "seqLength=5000000", HOMOGRAPHY: f"1{MATRIX}"}, "300 frames"),
    "seqLength past the limit": ({INI: INFO + f"seqLength={10**9}"}, "<= 5000000"),
    "a stray homography": ({HOMOGRAPHY: f"1{MATRIX}4999999{MATRIX}"}, "300 frames"),
    "a stray picture": ({"img1/1.png": "", "img1/4999999.png": ""}, "4999999.png: this frame"),
    "a picture past the limit": ({f"img1/{10**30}.png": ""}, "past the limit"),
    "a full frame": ({DET: f"1{BOX}" * 501}, "more boxes than the limit of 500"),
    "a long row": ({DET: ROWS + "1," * 60_000}, "line 301: the row is longer than the limit"),
    "one endless row": ({DET: 1_500_000_000}, "line 1: the row is longer than the limit"),
    "a huge file": ({DET: 3_000_000_000}, "larger than the limit of 2000 MB"),
    "wide and long": (
        {DET: "a," * 40_000 + "\n" + "1," * 40_000 + "\n" + "1,1\n" * 100_000},
        "more boxes than the limit",
    ),
    "only titles": ({DET: "title\n" * 500_000}, "expected rows of numbers"),
    "spaces in seqinfo": ({INI: INFO + "a" + " " * 90_000 + "b"}, "larger than the limit"),
    "a wide picture": ({INI: "", "img1/1.png": png_header(17_000, 10)}, "16384 pixels a side"),
    "a large picture": ({INI: "", "img1/1.png": png_header(12_000, 12_000)}, "80 million"),
    "a gigapixel": ({INI: "", "img1/1.png": png_header(32_000, 32_000)}, "80 million"),
    "yaml aliases": (STILL | {"data.yaml": LAUGHS + "names: [player]"}, "1 stills"),
    "yaml aliases as names": (STILL | {"data.yaml": LAUGHS + "names: [*a20]"}, "Expected `str`"),
    "yaml depth": (STILL | {"data.yaml": "names: " + "[" * 90_000}, "must be a YOLO dataset"),
    "wide corrections": (
        {"corrections.csv": "action,track" + "," * 90_000 + "\n" + "drop,1\n" * 3000},
        "3000 corrections",
    ),
}


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            path.touch()
            os.truncate(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_no_input_costs_memory_or_time_out_of_proportion(tmp_path):
    for name, (files, _) in CASES.items():
        write_files(tmp_path / name, {INI: INFO, DET: ROWS} | files)
    command = [sys.executable, "-c", CAPPED, *CASES]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=one_thread, capture_output=True, timeout=600)
    for path in tmp_path.glob(f"*/{DET}"):
        path.unlink()
    assert done.returncode == 0, done.stderr.decode()
    outcomes = dict(map(json.loads, done.stdout.splitlines()))
    assert {k: outcomes[k] for k, (_, wanted) in CASES.items() if wanted not in outcomes[k]} == {}


@pytest.mark.parametrize("folder", ["../private", "{}/private", r"..\private", "C:/private"])
def test_imdir_stays_inside_its_sequence(tmp_path, folder):
    write_files(tmp_path / "clip", {INI: f"{INFO}imDir={folder.format(tmp_path)}"})
    with pytest.raises(InputError, match="inside the sequence"):
        read_sequence(tmp_path / "clip", ReadOptions(fps=30))


@pytest.fixture
def private(tmp_path):
    """A folder of the user's own, beside a dataset."""
    picture = cv2.imencode(".png", np.zeros((9, 16, 3), np.uint8))[1].tobytes()
    return write_files(tmp_path / "private", {"notes.txt": "secret", "photo1.png": picture})


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("gt/gt.txt", "notes.txt"),
        ("gt/labels.txt", "notes.txt"),
        (DET, "notes.txt"),
        (INI, "notes.txt"),
        (HOMOGRAPHY, "notes.txt"),
        ("img1", "."),
        ("img1/1.png", "photo1.png"),
    ],
)
def test_a_link_out_of_a_sequence_is_not_followed(tmp_path, private, link, target):
    path = write_clip(tmp_path / "clip") / link
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(private / target)
    with pytest.raises(InputError, match="link out of its folder") as refusal:
        read_sequence(tmp_path / "clip", ReadOptions())
    assert "secret" not in str(refusal.value)


def test_the_user_may_allow_any_link(tmp_path, private, monkeypatch):
    (write_clip(tmp_path / "clip") / "img1").symlink_to(private)
    monkeypatch.setenv("HOCKEYMOT_FOLLOW_LINKS", "1")
    assert list(read_sequence(tmp_path / "clip", ReadOptions()).pictures.files) == [1]


def test_clips_and_their_parts_may_lie_on_another_disk(tmp_path):
    far = write_files(write_clip(tmp_path / "disk/export"), {"img1/1.png": ""})
    (tmp_path / "data/test/parts").mkdir(parents=True)
    (tmp_path / "data/test/whole").symlink_to(far)
    for part in ("img1", "gt", INI):
        (tmp_path / "data/test/parts" / part).symlink_to(far / part)
    clips = load_mot(tmp_path / "data", "test", "stay", ReadOptions())
    assert [(c.name, len(c.labels), len(c.pictures.files)) for c in clips] == [
        ("parts", 60, 1),
        ("whole", 60, 1),
    ]


@pytest.mark.parametrize("link", ["b", "a/det/det.txt"])
def test_a_broken_link_is_not_passed_over(tmp_path, link):
    (write_clip(tmp_path / "test/a") / "det").mkdir()
    (tmp_path / "test" / link).symlink_to(tmp_path / "unmounted" / link)
    with pytest.raises(InputError, match=link):
        load_mot(tmp_path, "test", "stay", ReadOptions())


def test_a_pipe_is_not_waited_for(tmp_path):
    (write_clip(tmp_path / "clip") / "img1").mkdir()
    os.mkfifo(tmp_path / "clip/img1/1.png")
    pictures = read_sequence(tmp_path / "clip", ReadOptions()).pictures
    for use in (pictures.fingerprint, lambda: next(pictures.read([1]))):
        with pytest.raises(InputError, match="not a regular file"):
            use()


def test_data_yaml_gives_only_names_and_runs_nothing(tmp_path, private):
    described = (
        f"path: {private}\ntrain: ../private\nnames: [no]\n"
        f"download: !!python/object/apply:os.mkdir ['{tmp_path}/ran']"
    )
    (still,) = read_yolo(write_files(tmp_path / "stills", STILL | {"data.yaml": described}))
    assert (still.path, still.classes.tolist()) == (tmp_path / "stills/images/a.png", ["no"])
    assert not (tmp_path / "ran").exists()


def test_stills_follow_links_to_datasets_only(tmp_path, private):
    stills = write_files(tmp_path / "stills", {"data.yaml": "names: [player]"})
    (stills / "train").symlink_to(write_files(tmp_path / "disk/train", STILL))
    (stills / "again").symlink_to(stills)
    assert [still.path for still in read_yolo(stills)] == [stills / "train/images/a.png"]
    (stills / "images").symlink_to(private)
    with pytest.raises(InputError, match="link out of its folder"):
        read_yolo(stills)
