import json
import shlex

import numpy as np
import pytest
import torch
from scenes import write_clip
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hockeymot.checkpoints import load_checkpoint
from hockeymot.cli.config import compose_call
from hockeymot.cli.main import main
from hockeymot.graph.hypotheses import NetworkShape
from hockeymot.graph.hypothesis_network import HypothesisNetwork
from hockeymot.runtime import LiveNetwork, run_in_torch
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.trackers.online.features import FEATURES
from hockeymot.trackers.online.tracker import OnlineSettings
from hockeymot.training import loop
from hockeymot.training.episodes import Episodes
from hockeymot.training.examples import example_loss
from hockeymot.training.objectives import OnlineObjective
from hockeymot.training.online import nearest_first, roll_out

SMALL = [
    "data.train_clips=3",
    "data.val_clips=1",
    "data.test_clips=1",
    "data.duration_s=4",
    "data.fps=30",
]
PAPER = [*SMALL, "cues=[]", "train.epochs=4", "device=cpu"]
ROLLOUTS = [
    *SMALL,
    "train.epochs=2",
    "train.validate_every=1",
    "objective.episodes_per_epoch=12",
    "objective.mix.validation_episodes=4",
    "objective.mix.simulated_share=0",
    "train.batch_size=256",
]


def train(out, *overrides):
    assert main(["train", *overrides, f"out={out}"]) == 0
    return out


def curve(out, name):
    return [
        event.value for event in EventAccumulator(str(out / "tensorboard")).Reload().Scalars(name)
    ]


@pytest.fixture(scope="module")
def paper_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("paper"), *PAPER)


def test_training_learns_and_leaves_curves_and_checkpoints(paper_run):
    losses = curve(paper_run, "train/loss")
    assert len(losses) == 4 and losses[-1] < losses[0] / 2
    assert len(curve(paper_run, "val/IDF1")) == 2
    best = load_checkpoint(paper_run / "best.safetensors", "paper")
    assert best.provenance.training_clips == ("sim-0000", "sim-0001", "sim-0002")
    assert (best.provenance.cues, best.provenance.position_units) == ((), "picture_heights")


def test_an_interrupted_run_resumes_to_the_same_bytes(paper_run, tmp_path, monkeypatch):
    epoch = loop._train_epoch

    def interrupted(*arguments):
        if arguments[3] == 3:
            raise KeyboardInterrupt
        return epoch(*arguments)

    monkeypatch.setattr(loop, "_train_epoch", interrupted)
    assert main(["train", *PAPER, f"out={tmp_path}"]) == 130
    monkeypatch.undo()
    monkeypatch.setattr(
        loop, "_train_epoch", lambda *given: epoch(*given) if given[3] == 3 else None
    )
    train(tmp_path, *PAPER, "overwrite=true")
    assert (tmp_path / "last.safetensors").read_bytes() == (
        paper_run / "last.safetensors"
    ).read_bytes()


def test_another_seed_is_another_run_and_does_not_replace_the_first(paper_run, tmp_path, capsys):
    before = (paper_run / "last.safetensors").read_bytes()
    assert main(["train", *PAPER, "seed=1", f"out={paper_run}"]) == 2
    assert "overwrite=true" in capsys.readouterr().err
    assert (paper_run / "last.safetensors").read_bytes() == before
    assert curve(train(tmp_path, *PAPER, "seed=1"), "train/loss") != curve(paper_run, "train/loss")


def test_the_printed_command_evaluates_what_was_trained(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "my clips/a")
    train("run (1)", "data=mot", "data.root=my clips", "train.epochs=1", "model.steps=2")
    _, *command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert main([*command, "out=scored"]) == 0
    assert "trained on a" in capsys.readouterr().out
    assert json.loads((tmp_path / "scored/metrics.json").read_text())["trained_on"] == ["a"]


def test_online_and_then_offline_train_and_evaluate(tmp_path):
    online = train(tmp_path / "online", "tracker=online", *ROLLOUTS) / "best.safetensors"
    offline = train(
        tmp_path / "offline", "tracker=offline", f"online_checkpoint={online}", *ROLLOUTS
    )
    for name, checkpoint in (("online", online), ("offline", offline / "best.safetensors")):
        out = tmp_path / f"{name} scores"
        assert (
            main(
                [
                    "eval",
                    f"tracker={name}",
                    f"checkpoint={checkpoint}",
                    "cues=[]",
                    *SMALL,
                    f"out={out}",
                ]
            )
            == 0
        )
        assert json.loads((out / "metrics.json").read_text())["overall"]["IDF1"] > 80
    frozen = load_checkpoint(offline / "last.safetensors").part("network.online.")
    np.testing.assert_equal(frozen, load_checkpoint(online).part("network."))


@pytest.fixture(scope="module")
def examples():
    mix = compose_call("train", ["tracker=online"]).group(OnlineObjective, "objective").mix
    episode = Episodes([simulate_clip(0)], mix, ()).draw(np.random.default_rng(3))
    return roll_out(episode, nearest_first, OnlineSettings())[0]


def test_every_node_has_a_right_row_that_its_partner_agrees_with(examples):
    right = examples.members[np.arange(len(examples.members)), examples.right.argmax(axis=1)]
    assert examples.right.any(axis=1).all()
    assert (right[examples.ends[right]] == right[:, None]).mean() > 0.999


def test_batches_hold_whole_groups_so_their_losses_add_up(examples):
    network = HypothesisNetwork(FEATURES, NetworkShape(16, 2))

    def total(batch):
        return (
            len(batch["ends"])
            * example_loss(network, {k: torch.from_numpy(v) for k, v in batch.items()}).item()
        )

    parts = list(examples.batches(7, np.random.default_rng(0)))
    assert sum(map(total, parts)) == pytest.approx(total(examples._asdict()), rel=1e-4)


def test_a_snapshot_runs_the_weights_as_they_are_now(examples):
    network = HypothesisNetwork(FEATURES, NetworkShape(16, 2))
    live = LiveNetwork(network.exportable())
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    inputs = {name: getattr(examples, name) for name in ("features", "ends", "members")}
    np.testing.assert_allclose(
        live.snapshot()(inputs)[0], run_in_torch(network, inputs)[0], atol=1e-4
    )


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_cuda_trains_and_tracks_as_the_cpu_does(paper_run, tmp_path):
    on_cuda = train(tmp_path / "cuda", *PAPER, "device=cuda")
    assert curve(on_cuda, "train/loss")[0] == pytest.approx(
        curve(paper_run, "train/loss")[0], rel=0.05
    )
    assert curve(on_cuda, "train/loss")[-1] < curve(on_cuda, "train/loss")[0] / 2
    for device in ("cpu", "cuda"):
        assert (
            main(
                ["eval", *SMALL, "cues=[]", f"device={device}", f"out={tmp_path / 'eval' / device}"]
            )
            == 0
        )
    cpu, cuda = (
        json.loads((tmp_path / "eval" / d / "metrics.json").read_text())["overall"]
        for d in ("cpu", "cuda")
    )
    assert cuda["IDF1"] == pytest.approx(cpu["IDF1"], abs=0.5)
