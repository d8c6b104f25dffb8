"""The shipped rink network at work, on simulated and real pictures, and its training."""

import cv2
import numpy as np
import pytest
import torch

from benchmarks.registration import NOBODY, read_labels, register
from hockeymot.checkpoints import load_checkpoint
from hockeymot.cli.main import main
from hockeymot.rink import registration
from hockeymot.rink.homography import camera_motions, project
from hockeymot.rink.markings import IIHF, NHL
from hockeymot.rink.registration import WEIGHTS, Registrar
from hockeymot.simulation.broadcast import simulate_clip

PIXELS = np.array([(320, 200), (120, 170), (520, 170), (120, 260), (520, 260)], float)
GREY = np.full((360, 640, 3), 128, np.uint8)


@pytest.fixture(scope="module")
def registrar():
    return Registrar(NHL, "cpu")


@pytest.fixture(scope="module")
def clip():
    return simulate_clip(4, duration_s=2, fps=10, image_size=(640, 360))


@pytest.fixture(scope="module")
def pictures(clip):
    return list(clip.pictures.read(range(1, clip.length + 1)))


def run(registrar, pictures, motions, anchors=None, people=NOBODY):
    for i, (picture, motion) in enumerate(zip(pictures, motions, strict=True)):
        registrar.add(picture, i / 10, motion, people, (anchors or {}).get(i))
    return registrar.finish_shot()


def errors_m(found, truths):
    offsets_m = project(found[:, None], PIXELS) - project(truths[:, None], PIXELS)
    return np.linalg.norm(offsets_m, axis=2).max(axis=1)


def test_a_shot_is_solved_throughout_even_where_the_rink_is_hidden(registrar, clip, pictures):
    hidden = [GREY] * 5 + pictures[5:]
    found, confidence = run(registrar, hidden, camera_motions(clip.homographies))
    assert errors_m(found, clip.homographies).max() < 0.5
    assert 0 < confidence[0] < confidence[10] <= 1


def test_a_long_shot_is_solved_in_stretches(registrar, clip, pictures, monkeypatch):
    monkeypatch.setattr(registration, "_KEYS_AT_ONCE", 2)
    found, _ = run(registrar, pictures, camera_motions(clip.homographies))
    assert errors_m(found, clip.homographies).max() < 0.5


def test_nothing_is_carried_across_unknown_motion(registrar, clip, pictures):
    motions = camera_motions(clip.homographies)[:6]
    motions[3] = None
    found, confidence = run(registrar, pictures[:3] + [GREY] * 3, motions)
    assert np.isfinite(found[:3]).all()
    assert np.isnan(found[3:]).all()
    assert not confidence[3:].any()


def test_an_anchor_is_carried_both_ways_and_outranks_the_network(registrar, clip, pictures):
    truths = np.diag([1.2, 1.2, 1]) @ clip.homographies  # an arena like no other
    found, _ = run(registrar, pictures, camera_motions(truths), {12: truths[12]})
    assert errors_m(found, truths)[12] < 0.01
    assert errors_m(found, truths).max() < 0.2


def test_what_is_no_rink_gets_no_position(registrar, pictures):
    noise = np.random.default_rng(0).integers(256, size=(45, 80, 3), dtype=np.uint8)
    upside_down, close_up = pictures[0][::-1].copy(), pictures[0][170:200, 300:350].copy()
    for picture in (GREY, 0 * GREY, GREY[:1, :1], noise, upside_down, close_up):
        assert np.isnan(run(registrar, [picture], [None]).homographies).all()
    assert registrar.finish_shot().homographies.shape == (0, 3, 3)


def test_a_solution_that_makes_giants_of_the_players_is_refused(registrar, clip, pictures):
    people = clip.labels.boxes.xyxy[clip.labels.frames == 1]
    assert run(registrar, pictures[:1], [None], people=people).confidence[0] > 0
    giants = people - np.outer(people[:, 3] - people[:, 1], (0, 2, 0, 0))
    assert run(registrar, pictures[:1], [None], people=giants).confidence[0] == 0


def test_the_wrong_rule_book_is_pointed_out(clip, pictures, caplog):
    found, _ = run(Registrar(IIHF, "cpu"), pictures, camera_motions(clip.homographies))
    assert errors_m(found, clip.homographies).max() < 1
    assert caplog.text.count("but rink=iihf is 30 m") == 1


def test_the_identity_tells_rinks_apart(registrar):
    assert Registrar(NHL).identity == registrar.identity != Registrar(IIHF).identity


def test_real_stills_meet_their_landmarks(registrar, real_data):
    for source, frames in read_labels("val").items():
        if "BUF" not in source:  # decoding it takes seconds
            found, _ = register(real_data / "data" / source, frames, registrar, alone=True)
            for number, points in frames.items():
                pixels, metres = np.hsplit(np.array(points), 2)
                assert np.hypot(*(project(found[number], pixels) - metres).T).max() < 2, source


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(registrar, pictures):
    on_cpu, on_gpu = (run(r, pictures[:1], [None])[0] for r in (registrar, Registrar(NHL, "cuda")))
    assert errors_m(on_gpu, on_cpu).max() < 0.1


def test_training_uses_the_stills_that_it_solves(pictures, tmp_path, capsys):
    for i, picture in enumerate([*pictures[::7], pictures[0][::-1]]):
        cv2.imwrite(str(tmp_path / f"{i}.png"), picture)
    recipe = [f"footage=['{tmp_path}/*.png']", "epochs=1", "steps_per_epoch=2", "batch_size=3"]
    words = [f"rink_training.{word}" for word in recipe]
    assert main(["train", "target=rink", *words, f"out={tmp_path / 'out'}", "device=cpu"]) == 0
    assert "3 of 4 pictures solved" in capsys.readouterr().err
    before, after = (load_checkpoint(p, "rink") for p in (WEIGHTS, tmp_path / "out" / WEIGHTS.name))
    assert before.arrays.keys() == after.arrays.keys()
    name = "network.heat.1.weight"
    assert 0 < np.abs(after.arrays[name] - before.arrays[name]).max() < 0.01


@pytest.mark.parametrize(
    ("footage", "message"), [("[]", "a crowd and players"), ("[missing.mp4]", "no such video")]
)
def test_training_refuses_to_start_without_footage(footage, message, tmp_path, capsys):
    assert (
        main(["train", "target=rink", f"rink_training.footage={footage}", f"out={tmp_path}"]) == 2
    )
    assert message in capsys.readouterr().err
