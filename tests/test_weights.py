"""The shipped weights, and the format that they share with users' checkpoints."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from hockeymot import InputError, load_encoder, load_tracker
from hockeymot.checkpoints import load_checkpoint, save_checkpoint
from hockeymot.data.mhptd import SPLITS
from hockeymot.io.weights import SHIPPED

WEIGHTS = sorted(SHIPPED.glob("*.safetensors"))
CHECKPOINTS = [path for path in WEIGHTS if path.stem != "osnet"]


def test_the_shipped_models_are_small_and_each_is_on_a_card():
    cards = "".join(path.read_text() for path in SHIPPED.glob("*.md"))
    assert len(WEIGHTS) == 8 and all(path.name in cards for path in WEIGHTS)
    assert sum(path.stat().st_size for path in WEIGHTS) < 25e6


@pytest.mark.parametrize("path", CHECKPOINTS, ids=lambda path: path.stem)
def test_no_shipped_network_saw_a_held_out_clip_or_another_encoder(path):
    provenance = load_checkpoint(path).provenance
    held_out = {*SPLITS["test"], *SPLITS["val"], "sim-200000", "MTL_TOR_2021"}
    assert not held_out & set(provenance.training_clips)
    assert provenance.encoder in (None, load_encoder().identity)


def test_offline_is_built_on_the_shipped_online_network():
    online, offline = (
        load_checkpoint(SHIPPED / f"{name}.safetensors") for name in ("online", "offline")
    )
    np.testing.assert_equal(offline.part("network.online."), online.part("network."))


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (None, "not a hockeymot tracker"),
        ('{"version": 2, "description": {}}', "newer hockeymot"),
        ("[]", "not a readable"),
        pytest.param("[" * 100_000, "not a readable", id="endless"),
    ],
)
def test_foreign_and_future_files_are_refused(tmp_path, header, cause):
    save_file({"x": np.zeros(1)}, tmp_path / "file", header and {"hockeymot": header})
    with pytest.raises(InputError, match=cause):
        load_checkpoint(tmp_path / "file")


@pytest.mark.parametrize(
    ("tracker", "file", "model", "cause"),
    [
        ("online", "online", {"width": 4096, "steps": 32}, "do not fit"),  # 9 GB
        (
            "paper",
            "paper_boxes",
            {"node_encoder": [4096, 4096], "edge_update_hidden": 4096, "steps": 100}
            | {"shared_steps": False},  # 13 GB
            "do not fit",
        ),
        ("online", "online", {"width": 10**9}, "width"),
        ("paper", "paper_boxes", {"network": "os:system"}, "no network is called"),
        ("paper", "paper_boxes", {"edge_features": ["os:system"]}, "no edge feature is called"),
    ],
)
def test_a_checkpoints_description_neither_allocates_nor_imports(
    tmp_path, request, tracker, file, model, cause
):
    from torch.nn.modules.module import register_module_parameter_registration_hook

    def check(_module, _name, parameter):
        assert parameter.is_meta or parameter.numel() < 10**6

    request.addfinalizer(register_module_parameter_registration_hook(check).remove)
    sound = load_checkpoint(SHIPPED / f"{file}.safetensors")
    provenance = replace(sound.provenance, model=sound.provenance.model | model)
    save_checkpoint(tmp_path / "odd", provenance, sound.arrays, {})
    with pytest.raises(InputError, match=cause):
        load_tracker(tracker, image_size=(1280, 720), checkpoint=tmp_path / "odd")
