from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from hockeymot.cli.main import main
from hockeymot.data.yolo import read_yolo
from hockeymot.detection.cells import cell_middles
from hockeymot.detection.detector import CONFIDENT, load_eager_detector
from hockeymot.detection.scoring import Truth, tally
from hockeymot.errors import InputError
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.training.detector_cutouts import cut_out
from hockeymot.training.detector_loss import detection_loss
from hockeymot.training.detector_pictures import EXACT, IGNORED, QUALITY, Labelled, from_clips
from hockeymot.training.detector_views import Views

BLOCKS = np.array([[60, 100, 90, 170], [300, 60, 330, 130], [500, 200, 530, 270]])
SIZE = np.array([640, 360])
TINY = ["train", "target=detector", "device=cpu", "detector_training.threads=1"]


def blocks_on_ice(shift=0):
    picture = np.full((*SIZE[::-1], 3), 230, np.uint8)
    for x1, y1, x2, y2 in BLOCKS + shift:
        picture[y1:y2, x1:x2] = 20
    return picture


def write_yolo(folder, name="Player", splits=("train", "valid")):
    for shift, split in enumerate(splits):
        for part in ("images", "labels"):
            (folder / split / part).mkdir(parents=True)
        cv2.imwrite(str(folder / split / "images/a.png"), blocks_on_ice(9 * shift))
        boxes = (BLOCKS + 9 * shift) / np.tile(SIZE, 2)
        rows = [[1, *(b[:2] + b[2:]) / 2, *(b[2:] - b[:2])] for b in boxes]
        np.savetxt(folder / split / "labels/a.txt", rows, "%g")
    (folder / "data.yaml").write_text(f"names: [puck, {name}]")
    return folder


def test_reads_boxes_outlines_splits_and_empty_pictures(tmp_path):
    write_yolo(tmp_path)
    (tmp_path / "train/labels/a.txt").write_bytes(
        b"\xef\xbb\xbf1 .5 .5 .2 .4\r\n\r\n0 .1 .2 .3 .2 .2 .6\r\n"
    )
    (tmp_path / "valid/labels/a.txt").unlink()
    train, val = read_yolo(tmp_path)
    np.testing.assert_allclose(train.xyxy, [[0.4, 0.3, 0.6, 0.7], [0.1, 0.2, 0.3, 0.6]])
    assert train.classes.tolist() == ["Player", "puck"]
    assert (train.split, val.split, len(val.xyxy)) == ("train", "val", 0)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 .5 .5 .2", "not a YOLO label"),
        ("1 .5 nan .2 .2", "not a YOLO label"),
        ("1 .5 .5 -.2 .2", "not a YOLO label"),
        ("7 .5 .5 .2 .2", "names no class 7"),
        ("1 320 180 30 70", "not pixels"),
    ],
)
def test_refuses_bad_labels(tmp_path, row, message):
    (write_yolo(tmp_path) / "train/labels/a.txt").write_text(f"1 .5 .5 .2 .2\n{row}\n")
    with pytest.raises(InputError, match=rf"a\.txt, line 2: .*{message}"):
        read_yolo(tmp_path)


def test_boxes_follow_their_people_through_every_distortion():
    picture = Labelled("blocks", blocks_on_ice(), np.c_[BLOCKS, [[2, EXACT]] * 3].astype(float))
    assert len(cut_out(picture)) == 3
    batch = Views([picture], np.ones(1)).batch(40, np.random.default_rng(0))
    darkness = []
    for view, people in zip(batch["pictures"], batch["people"], strict=True):
        for x1, y1, x2, y2 in people[people[:, QUALITY] == EXACT, :4].round().astype(int):
            darkness.append(view[y1:y2, x1:x2].mean() / np.percentile(view, 90))
    assert len(darkness) > 60 and np.mean(np.array(darkness) < 0.5) > 0.9


def test_the_loss_wants_the_true_box_and_spares_ignored_regions():
    middles = torch.from_numpy(cell_middles(64, 64))
    people = torch.tensor([[[0.0, 0, 24, 48, 1, EXACT], [40, 0, 64, 32, -1, IGNORED]]])
    exact = torch.cat([middles, people[0, 0, 2:4] - middles], 1).clamp(min=1)[None]

    def loss(reach, *sure_at):
        logits = torch.full((1, 64), -6.0)
        for x, y in ((12, 20), *sure_at):
            logits[0, y // 8 * 8 + x // 8] = 4
        return detection_loss((logits, reach, torch.zeros(1, 64, 3)), people, (64, 64))

    assert loss(exact) < loss(1.4 * exact)
    assert loss(exact) == loss(exact, (52, 12)) < loss(exact, (52, 52))


def test_fine_tuning_learns_a_users_stills(tmp_path, capsys):
    settings = {"stills": write_yolo(tmp_path / "stills"), "stills_share": 1, "epochs": 1}
    settings |= {"steps_per_epoch": 25, "batch_size": 3, "learning_rate": 0.001}
    words = [f"detector_training.{name}={value}" for name, value in settings.items()]
    assert main([*TINY, *words, f"out={tmp_path}/run"]) == 0
    assert f"detector={tmp_path}/run/detector.safetensors" in capsys.readouterr().out

    def quality(name):
        found = load_eager_detector(name).detect([blocks_on_ice(20)])[0]
        return tally([(found, Truth(BLOCKS + 20, np.zeros(3), np.empty((0, 4))))]).at(CONFIDENT)

    assert quality("hockey")["F1"] < quality(f"{tmp_path}/run/detector.safetensors")["F1"] == 100


def test_fine_tuning_takes_mot_sequences(tmp_path):
    clip = tmp_path / "clips/game"
    for part in ("img1", "gt"):
        (clip / part).mkdir(parents=True)
    cv2.imwrite(str(clip / "img1/000001.jpg"), blocks_on_ice())
    (clip / "gt/gt.txt").write_text("1,1,60,100,30,70,1,1,1\n")
    words = ["data=mot", f"data.root={clip.parent}", "fps=25", f"out={tmp_path}/run"]
    words += [f"detector_training.{n}=1" for n in ("epochs", "steps_per_epoch", "batch_size")]
    assert main([*TINY, *words]) == 0
    tuned = load_eager_detector(f"{tmp_path}/run/detector.safetensors")
    assert tuned.identity != load_eager_detector().identity
    (clip / "gt/gt.txt").write_text("1,1,300,60,30,70,1,1,1\n")
    assert main([*TINY, *words]) == 2  # it does not go on with other labels


def test_labelled_boxes_that_do_not_count_are_not_background():
    clip = simulate_clip(0, duration_s=1, fps=1, image_size=(640, 360))
    labels = clip.labels
    clip = replace(clip, labels=labels[:1], distractors=labels[1:2], uncounted=labels[2:3])
    assert from_clips([clip], 1, 1)[0].people[:, QUALITY].tolist() == [EXACT, IGNORED, IGNORED]


def test_unknown_class_names_stop_the_run(tmp_path, capsys):
    stills = write_yolo(tmp_path / "stills", name="Spieler")
    assert main([*TINY, f"detector_training.stills={stills}", f"out={tmp_path}/run"]) == 2
    message = capsys.readouterr().err
    assert "Spieler" in message and "classes.skater" in message
