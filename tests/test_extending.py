"""The worked example of docs/extending.md, installed and run as its reader would."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hockeymot import Detections, EdgeFeature, InputError, load_tracker
from hockeymot.checkpoints import load_checkpoint
from hockeymot.cli.config import compose_call
from hockeymot.cli.main import main
from hockeymot.graph import frame_pairs
from hockeymot.graph.frame_pairs import PairFeatures, PaperModel
from hockeymot.io.weights import SHIPPED, read_weights, write_weights

EXAMPLE = Path(__file__).parents[1] / "examples/my_hockey"


def test_the_example_adds_a_feature_a_network_a_tracker_and_a_dataset(tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "my hockey")
    pip = [
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--no-cache-dir",
    ]
    pip += ["--disable-pip-version-check", "--target", tmp_path / "site", source]
    subprocess.run([sys.executable, *pip], check=True, capture_output=True)
    command = ["train", "--config-dir", source / "configs", "experiment=my_idea", "out=idea"]
    done = subprocess.run(
        [sys.executable, "-m", "hockeymot", *command, "model.options.width=24"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

    with (tmp_path / "idea/table.csv").open() as file:
        scores = {row["variant"]: float(row["IDF1"]) for row in csv.DictReader(file)}
    assert list(scores) == ["Nearest box", "Edges alone", "Edges alone, with area"]
    assert min(scores.values()) > 99
    trained = sorted(tmp_path.glob("idea/*/best.safetensors"))
    shapes = [load_checkpoint(path).arrays["network.judge.0.weight"].shape for path in trained]
    assert sorted(shapes) == [(24, 2), (24, 3)]
    with pytest.raises(InputError, match=r"no network is called 'edges_alone'.*install"):
        load_tracker("paper", image_size=(1280, 720), checkpoint=trained[0])


@pytest.mark.parametrize("named", [{"network": "this:s"}, {"edge_features": ["this:s"]}])
def test_a_checkpoint_cannot_name_code_to_import(named, tmp_path):
    arrays, description = read_weights(SHIPPED / "paper_boxes.safetensors")
    description["provenance"]["model"] |= named
    write_weights(tmp_path / "stranger.safetensors", arrays, description)
    with pytest.raises(InputError, match="is called 'this:s'"):
        load_tracker("paper", image_size=(9, 9), checkpoint=tmp_path / "stranger.safetensors")
    assert "this" not in sys.modules


def edges_of(*overrides):
    model = compose_call("train", list(overrides)).group(PaperModel, "model")
    features = PairFeatures(model, False, "picture_heights" if model.positions else "none")
    boxes = Detections([[0, 0, 40, 100], [30, -15, 110, 35]])
    return features.graphs(features.nodes(boxes, (1280, 720)), np.array([[0, 1, 2]]), boxes).edges


def test_hockey_mot_has_box_geometry_on_its_edges_and_nothing_else():
    geometry = [2 * 30 / 150, 2 * -15 / 150, np.log(40 / 80), np.log(100 / 50)]
    np.testing.assert_allclose(edges_of("model=hockey_mot"), [geometry] * 2, rtol=1e-6)
    both = edges_of("model.edge_features=box_geometry")
    np.testing.assert_allclose(both, np.hstack([[geometry] * 2, edges_of()]), rtol=1e-6)


def test_an_edge_feature_of_the_wrong_shape_is_named(monkeypatch):
    flat = EdgeFeature(1, lambda earlier, later: earlier.scores)
    monkeypatch.setattr(frame_pairs, "find_edge_feature", lambda name: flat)
    with pytest.raises(InputError, match=r"flat gave the shape \(1,\), not \(1, 1\)"):
        edges_of("model.edge_features=[flat]")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("mine", "# @package _global_\ntrain: [", "mine.yaml"),
        ("mine", "# @package _global_\nseeed: 3", "did you mean seed"),
        ("mine", "# @package _global_\nmodel: {step: 3}", "did you mean model.steps"),
        ("mine", "# @package _global_\ndata: {val_spilt: dev}", "did you mean data.val_split"),
        ("mine", "seed: 3", "# @package _global_"),
        ("demo", "# @package _global_\nseed: 3", "rename yours"),
    ],
)
def test_a_fault_in_a_users_config_file_is_named(name, text, cause, tmp_path, capsys):
    (tmp_path / "experiment").mkdir()
    (tmp_path / f"experiment/{name}.yaml").write_text(text)
    words = [f"--config-dir={tmp_path}", f"experiment={name}", "data.train_clips=1", "cues=[]"]
    assert main(["train", *words, f"out={tmp_path / 'out'}"]) == 2
    assert cause in capsys.readouterr().err


def test_a_users_variant_of_our_files_needs_only_what_it_changes(tmp_path):
    for name, text in {
        "tracker/loose": "name: paper\nthreshold: 0.3",
        "data/league": "name: mot\nroot: league",
        "data/nameless": "root: league",
        "experiment/geometry": "# @package _global_\ndefaults: [override /model: hockey_mot]",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.yaml").write_text(text)
    own = f"--config-dir={tmp_path}"
    settings = compose_call("train", [own, "tracker=loose", "data=league"]).settings
    assert (settings["tracker"]["threshold"], settings["tracker"]["min_score"]) == (0.3, 0.5)
    assert settings["model"]["steps"] == 6 and settings["data"]["held_out"] is None
    assert (
        compose_call("eval", [own, "experiment=geometry"]).settings["model"]["positions"] is False
    )
    with pytest.raises(InputError, match=r"nameless\.yaml needs a line name"):
        compose_call("eval", [own, "data=nameless"])
