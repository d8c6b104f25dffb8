import os
import shutil
import subprocess
import sys

import cv2
import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from torchvision.transforms.functional import normalize, to_tensor

from hockeymot.appearance.crops import cut_crops
from hockeymot.appearance.encoder import load_encoder
from hockeymot.appearance.osnet import Embedder, models
from hockeymot.appearance.weights import OSNetWeights, load_osnet_weights
from hockeymot.errors import InputError
from hockeymot.io.weights import SHIPPED, write_weights

PICTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8), (320, 240))
BOXES = np.array([[10, 20, 40, 80], [100, 30, 130, 90], [200, 150, 225, 200]], float)


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(device="cpu")


@pytest.fixture(scope="module")
def tensors():
    return dict(load_osnet_weights("shipped").tensors)


def eager_vectors(tensors, crop_size):
    """torchreid's own model, behind its own preprocessing."""
    model = models.build_model("osnet_x0_25", num_classes=1, pretrained=False).eval()
    model.load_state_dict({k: torch.tensor(v) for k, v in tensors.items()}, strict=False)
    crops = [PICTURE[y1:y2, x1:x2, ::-1] for x1, y1, x2, y2 in BOXES.astype(int)]
    inputs = torch.stack([to_tensor(cv2.resize(crop, crop_size[::-1])) for crop in crops])
    with torch.no_grad():
        vectors = model(normalize(inputs, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    return torch.nn.functional.normalize(vectors).numpy()


def save_checkpoint(path, tensors):
    """As torchreid's trainer does, with the classifier and the score."""
    state = {f"module.{name}": torch.tensor(array) for name, array in tensors.items()}
    state["module.classifier.weight"] = torch.zeros(7, 512)
    torch.save({"state_dict": state, "epoch": 3, "rank1": np.float32(0.9)}, path)
    return str(path)


def test_vectors_equal_those_of_torchreids_eager_model(encoder, tensors):
    vectors = encoder.embed(PICTURE, BOXES)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, eager_vectors(tensors, encoder.crop_size), atol=1e-4)
    assert vectors[0] @ vectors[1] < 0.99


def test_the_authors_weights_give_torchreids_vectors(real_data):
    path = str(real_data / "models/osnet_x0_25_msmt17.safetensors")
    expected = eager_vectors(load_osnet_weights(path).tensors, (256, 128))
    assert (load_encoder(path, "cpu").embed(PICTURE, BOXES) * expected).sum(axis=1).min() > 0.999


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(encoder):
    on_gpu = load_encoder(device="cuda").embed(PICTURE, BOXES)
    assert (on_gpu * encoder.embed(PICTURE, BOXES)).sum(axis=1).min() > 0.999


def test_the_colour_encoder_sees_who_is_alike_without_a_network():
    picture = np.full((100, 300, 3), 220, np.uint8)
    picture[20:80, 20:40] = picture[10:90, 115:145] = 30, 30, 190
    picture[20:80, 220:240] = 150, 50, 20
    colour = load_encoder("colour")
    red, larger_red, blue = colour.embed(
        picture, [[15, 20, 45, 80], [110, 10, 150, 90], [215, 20, 245, 80]]
    )
    assert red @ red == pytest.approx(1)
    assert red @ larger_red > 0.95 > 0.3 > red @ blue
    assert colour.identity != load_encoder("shipped", "cpu").identity


def test_the_batch_size_does_not_change_vectors(encoder):
    singly = load_encoder(device="cpu", batch_size=1).embed(PICTURE, BOXES)
    np.testing.assert_allclose(singly, encoder.embed(PICTURE, BOXES), atol=1e-5)


def test_odd_boxes_get_unit_vectors(encoder):
    boxes = [[5, 5, 5, 5], [5, 5, 5, 90], [-90, -90, -9, -9], [400, 9, 500, 90], [0, 0, 1e6, 1e6]]
    np.testing.assert_allclose(np.linalg.norm(encoder.embed(PICTURE, boxes), axis=1), 1, atol=1e-5)
    assert encoder.embed(PICTURE, []).shape == (0, encoder.size)


def test_a_box_over_the_edge_shows_its_part_in_the_picture():
    over, inside = cut_crops(PICTURE, np.array([[-20, 200, 30, 300], [0, 200, 30, 240]]), (64, 32))
    np.testing.assert_array_equal(over, inside)


@pytest.mark.parametrize("picture", [PICTURE[..., 0], PICTURE / 255, PICTURE[:0]])
def test_a_picture_of_another_kind_is_refused(encoder, picture):
    with pytest.raises(InputError, match="uint8 of shape"):
        encoder.embed(picture, BOXES)


def test_once_exported_it_runs_without_torch(encoder):
    encoder.embed(PICTURE, BOXES)
    script = """
import sys, numpy
from hockeymot.appearance import cache, encoder
encoder.load_encoder(device="cpu").embed(numpy.zeros((9, 9, 3), "uint8"), [[0, 0, 5, 5]])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_identity_follows_the_content_and_not_the_file(encoder, tensors, tmp_path):
    renamed = shutil.copy(SHIPPED / "osnet.safetensors", tmp_path / "renamed.safetensors")
    assert load_encoder(str(renamed)).identity == encoder.identity

    save_file(tensors, tmp_path / "bare.safetensors")
    bare = load_encoder(str(tmp_path / "bare.safetensors"))
    assert bare.identity == load_encoder(save_checkpoint(tmp_path / "a.pth.tar", tensors)).identity
    assert bare.crop_size == (256, 128)
    assert bare.identity != encoder.identity  # the same tensors at another crop size

    nudged = tensors | {"fc.0.bias": tensors["fc.0.bias"] + 1e-3}
    assert OSNetWeights(nudged, encoder.crop_size, "").identity() != encoder.identity


def test_identity_is_stable_since_checkpoints_record_it():
    weights = OSNetWeights({"a": np.arange(3, dtype=np.float32)}, (64, 32), "anywhere")
    assert weights.identity() == "b38df2e678689046"


@pytest.mark.parametrize("architecture", ["osnet_x0_5", "osnet_x0_75", "osnet_x1_0"])
def test_the_width_is_told_from_the_tensors(architecture, tmp_path):
    state = models.build_model(architecture, num_classes=1000, pretrained=False).state_dict()
    torch.save(state, tmp_path / "weights.pth")
    weights = load_osnet_weights(str(tmp_path / "weights.pth"))
    loaded = Embedder.from_tensors(weights.tensors, weights.source).osnet
    assert torch.equal(loaded.conv5.conv.weight, state["conv5.conv.weight"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fc.0.bias": None}, "fc.0.bias is missing"),
        ({"fc.0.bias": np.zeros(3, np.float32)}, r"fc.0.bias has shape \(3,\), not \(512,\)"),
        ({"fc.0.bias": np.full(512, np.nan, np.float32)}, "fc.0.bias holds NaN"),
        ({"conv2.0.IN.weight": np.zeros(3, np.float32)}, "conv2.0.IN.weight is unexpected"),
        ({"conv1.conv.weight": None}, "not an OSNet"),
    ],
)
def test_tensors_that_do_not_fit_are_named(tensors, tmp_path, change, message):
    path = tmp_path / "odd.safetensors"
    save_file({k: v for k, v in (tensors | change).items() if v is not None}, path)
    with pytest.raises(InputError, match=f"odd.safetensors: .*{message}"):
        load_encoder(str(path))


@pytest.mark.parametrize("name", ["a.pth", "a.safetensors"])
@pytest.mark.parametrize("content", [None, b"", b"<html>Not found</html>"])
def test_a_missing_or_damaged_file_is_named(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        load_encoder(str(tmp_path / name))


def test_another_models_weights_are_refused(tmp_path):
    write_weights(tmp_path / "tracker.safetensors", {"w": np.zeros(2)}, {"steps": 6})
    with pytest.raises(InputError, match="not the weights of an appearance encoder"):
        load_encoder(str(tmp_path / "tracker.safetensors"))


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": MakesAFolder()}, tmp_path / "weights.pth")
    with pytest.raises(InputError, match="would run code"):
        load_encoder(str(tmp_path / "weights.pth"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.zeros(1).expand(10**6, 10**6), "unpacks to over"),
        (lambda: torch.eye(3).to_sparse(), "no state dict"),
        (lambda: torch.empty(3, device="meta"), "no state dict"),
    ],
)
def test_a_small_file_of_huge_or_hollow_tensors_is_refused(tmp_path, make, cause):
    torch.save({"conv1.conv.weight": make()}, tmp_path / "weights.pth")
    with pytest.raises(InputError, match=cause):
        load_encoder(str(tmp_path / "weights.pth"))


def test_a_damaged_copy_in_the_cache_is_made_again(tensors, tmp_path, monkeypatch):
    monkeypatch.setenv("HOCKEYMOT_CACHE", str(tmp_path))
    path = save_checkpoint(tmp_path / "weights.pth", tensors)
    identity = load_encoder(path).identity
    (copy,) = tmp_path.glob("encoders/" + "?" * 32)
    copy.write_bytes(copy.read_bytes()[:-4] + b"oops")
    assert load_encoder(path).identity == identity


@pytest.mark.parametrize(
    ("weights", "name"), [("paper", "osnet_x1_0_imagenet.pth"), ("hub:other.pth", "other.pth")]
)
def test_hub_weights_come_from_the_authors_repository(
    tensors, tmp_path, monkeypatch, weights, name
):
    hub = {("kaiyangzhou/osnet", name): save_checkpoint(tmp_path / name, tensors)}
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *file: hub[file])
    assert load_encoder(weights).identity == load_encoder(str(tmp_path / name)).identity


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(InputError, match=r"kaiyangzhou/osnet \(no route\).*give its path"):
        load_encoder("paper")
