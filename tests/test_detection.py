import json
import subprocess
import sys
from urllib.error import URLError

import cv2
import numpy as np
import pytest
import torch

from benchmarks.detection import labelled
from benchmarks.detector_data import validation_frames
from hockeymot.boxes import iou
from hockeymot.detection.cells import cell_middles, people_in
from hockeymot.detection.detector import (
    CONFIDENT,
    Found,
    HockeyDetector,
    load_detector,
    load_eager_detector,
)
from hockeymot.detection.hub import model_folder
from hockeymot.detection.scoring import Truth, tally
from hockeymot.errors import InputError
from hockeymot.io.weights import SHIPPED
from hockeymot.simulation.broadcast import simulate_clip

NONE = np.empty((0, 4))


@pytest.fixture(scope="module")
def detector():
    return load_detector(device="cpu")


@pytest.fixture(scope="module")
def game():
    """Pictures and their truths, from a seed that training never had."""
    clip = simulate_clip(200_020, duration_s=8, fps=0.5)
    truths = [Truth(b.xyxy, b.roles, NONE) for b in clip.labels.by_frame(clip.length)]
    return list(clip.pictures.read(range(1, clip.length + 1))), truths


def scores(detector, pictures, truths):
    return tally(zip(detector.detect(pictures), truths, strict=True)).at(CONFIDENT)


@pytest.mark.parametrize("scale", [1, 0.3])
def test_finds_simulated_players_and_their_roles(detector, game, scale):
    pictures = [cv2.resize(p, None, None, scale, scale, cv2.INTER_AREA) for p in game[0]]
    result = scores(detector, pictures, [t._replace(xyxy=scale * t.xyxy) for t in game[1]])
    assert result["recall"] > 80 and result["precision"] > 90 and result["roles"] > 85


def test_finds_real_players(detector, real_data):
    cases = labelled(validation_frames(real_data / "data", ["BUF_EDM_2016"]))
    result = scores(detector, *zip(*cases, strict=True))
    assert result["recall"] > 85 and result["precision"] > 90


@pytest.mark.parametrize("shape", [(720, 1280), (1, 1), (720, 9), (20, 1900)])
@pytest.mark.parametrize("grey", [0, 235])
def test_blank_pictures_of_any_shape_hold_nobody(detector, shape, grey):
    (found,) = detector.detect([np.full((*shape, 3), grey, np.uint8)])
    assert not (found.scores >= CONFIDENT).any()
    assert found.xyxy.shape == (len(found.scores), 4)
    assert found.role_shares.shape == (len(found.scores), 3)


def test_eager_batches_of_mixed_sizes_agree_with_the_export(detector, game):
    pictures = [*game[0][:2], game[0][2][:, :900]]
    eager = load_eager_detector()
    batched = HockeyDetector(eager.network, eager.identity, batched=True)
    for ours, theirs in zip(detector.detect(pictures), batched.detect(pictures), strict=True):
        np.testing.assert_allclose(ours.xyxy, theirs.xyxy, atol=0.1)
        np.testing.assert_allclose(ours.role_shares.sum(axis=1), 1)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(detector, game):
    on_gpu = load_detector(device="cuda").detect(game[0])
    for ours, theirs in zip(detector.detect(game[0]), on_gpu, strict=True):
        assert iou(ours.xyxy[ours.scores >= CONFIDENT], theirs.xyxy).max(axis=1).min() > 0.85


def test_a_warm_run_never_imports_torch(detector, game):
    detector.detect(game[0][:1])
    code = (
        "import sys, numpy; from hockeymot.detection.detector import load_detector;"
        "load_detector(device='cpu').detect([numpy.zeros((9, 9, 3), 'uint8')]);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_cells_vote_on_a_box_and_overlapping_players_stay_two():
    middles = cell_middles(8, 32)
    boxes = np.array([[0, 0, 20, 40], [2, 0, 22, 40], [10, 0, 30, 40], [24, 0, 32, 8]])
    reach = (boxes - np.tile(middles, 2)) * [-1, -1, 1, 1]
    found = people_in(middles, np.array([2.0, 2, 1, -5]), reach, 50 * np.eye(3)[[0, 0, 2, 1]])
    np.testing.assert_allclose(found.xyxy, [[1, 0, 21, 40], [10, 0, 30, 40]])
    assert found.role_shares.argmax(axis=1).tolist() == [0, 2]
    assert CONFIDENT < found.scores[1] < 1 / (1 + np.exp(-1))  # doubted for its overlap


def test_a_duplicate_is_a_mistake_and_an_ignored_box_is_nothing():
    one, other, bench = [0, 0, 10, 20], [50, 0, 60, 20], [90, 0, 100, 20]
    found = Found(np.array([one, one, bench, other]), np.array([0.9, 0.8, 0.7, 0.2]), None)
    counts = tally([(found, Truth(np.array([one, other]), np.zeros(2), np.array([bench])))])
    assert (counts.at(0.5)["recall"], counts.at(0.5)["precision"]) == (50, 50)
    assert counts.at(0.1)["recall"] == 100


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hocky", "choose hockey"),
        ("missing.safetensors", "no such file"),
        (str(SHIPPED / "online.safetensors"), "not the weights of a hockeymot detector"),
        (__file__, "not a readable safetensors"),
    ],
)
def test_refuses_what_is_no_detector(name, message):
    with pytest.raises(InputError, match=message):
        load_detector(name, "cpu")


class _FakeFasterRcnn(torch.nn.Module):
    def forward(self, pictures):
        red = pictures[0][0].mean()
        boxes = torch.tensor([[-5.0, 2, 30, 40], [1, 1, 9, 9], [2, 2, 8, 8]])
        sure = torch.tensor([red, 0.9, 0.01])
        return [{"boxes": boxes, "scores": sure, "labels": torch.tensor([1, 3, 1])}]


def test_faster_rcnn_keeps_only_people(monkeypatch):
    target = "torchvision.models.detection.fasterrcnn_resnet50_fpn"
    monkeypatch.setattr(target, lambda **_: _FakeFasterRcnn())
    red = np.full((50, 60, 3), (0, 0, 255), np.uint8)
    (found,) = load_detector("fasterrcnn", "cpu").detect([red])
    assert found.xyxy.tolist() == [[0, 2, 30, 40]] and found.scores.tolist() == [1]
    assert found.role_shares is None


def test_a_failed_download_is_an_error(monkeypatch):
    def offline(**_):
        raise URLError("no route")

    monkeypatch.setattr("torchvision.models.detection.fasterrcnn_resnet50_fpn", offline)
    with pytest.raises(InputError, match=r"could not get .*no route"):
        load_detector("fasterrcnn", "cpu")


def test_hugging_face_folders(tmp_path):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)

    def saved(name, labels, kind=transformers.YolosForObjectDetection):
        config = transformers.YolosConfig(
            **dict.fromkeys(("hidden_size", "intermediate_size"), 8),
            **dict.fromkeys(("num_hidden_layers", "num_attention_heads"), 1),
            image_size=[32, 32],
            num_detection_tokens=5,
            id2label=dict(enumerate(labels)),
        )
        kind(config).save_pretrained(tmp_path / name)
        size = {"shortest_edge": 32, "longest_edge": 64}
        transformers.YolosImageProcessor(size=size).save_pretrained(tmp_path / name)
        return str(tmp_path / name)

    first, second = (load_detector(saved(name, ["Hockey_Player"]), "cpu") for name in "ab")
    (found,) = first.detect([np.zeros((100, 200, 3), np.uint8)])
    # An untrained model puts a box of half the picture's size in its middle.
    np.testing.assert_allclose(found.xyxy, [[50, 25, 150, 75]] * 5, atol=1)
    assert first.identity != second.identity
    with pytest.raises(InputError, match="no class for people"):
        load_detector(saved("pucks", ["puck"]), "cpu")
    with pytest.raises(InputError, match="not trained to detect"):
        load_detector(saved("headless", ["person"], transformers.YolosModel), "cpu")
    (tmp_path / "a/model.safetensors").rename(tmp_path / "a/pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        load_detector(str(tmp_path / "a"), "cpu")


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("config.json", {"_attn_implementation_internal": "someone/kernel"}),
        ("config.json", {"backbone_config": {"backbone": "hf-hub:someone"}}),
        ("config.json", {"transformers_weights": "adapter_model.bin"}),
        ("model.safetensors.index.json", {"weight_map": {"w": "../other.safetensors"}}),
    ],
)
def test_a_hugging_face_folder_may_name_nothing_outside_itself(tmp_path, file, settings):
    harmless = {"_name_or_path": "someone/model", "id2label": {"0": "N/A"}, "backbone": "resnet50"}
    (tmp_path / file).write_text(json.dumps(harmless))
    assert model_folder(str(tmp_path)) == tmp_path
    (tmp_path / file).write_text(json.dumps(harmless | settings))
    with pytest.raises(InputError, match="only its own safetensors"):
        model_folder(str(tmp_path))
    (tmp_path / "model.safetensors").symlink_to(SHIPPED / "online.safetensors")
    with pytest.raises(InputError, match="link out of its folder"):
        model_folder(str(tmp_path))
