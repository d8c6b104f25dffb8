import errno
import itertools
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from scenes import write_clip
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hockeymot import InputError, load_tracker, runtime
from hockeymot.checkpoints import BEST, LAST, Provenance, load_checkpoint, save_checkpoint
from hockeymot.cli.config import compose_call
from hockeymot.cli.main import main
from hockeymot.graph.hypotheses import NetworkShape
from hockeymot.graph.hypothesis_network import HypothesisNetwork
from hockeymot.runtime import run_in_torch
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.trackers.learned import snapshot
from hockeymot.trackers.loading import find_weights
from hockeymot.trackers.online.features import FEATURES
from hockeymot.trackers.online.tracker import OnlineSettings
from hockeymot.training import loop
from hockeymot.training.episodes import Episodes
from hockeymot.training.examples import example_loss
from hockeymot.training.objectives import OnlineObjective
from hockeymot.training.online import nearest_first, roll_out
from hockeymot.training.schedule import ShortSchedule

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


def test_a_snapshot_runs_the_weights_as_they_are_now_with_no_new_export(examples, monkeypatch):
    network = HypothesisNetwork(FEATURES, NetworkShape(16, 2))
    inputs = {name: getattr(examples, name) for name in ("features", "ends", "members")}
    earlier, answers = snapshot(network), run_in_torch(network, inputs)
    monkeypatch.setattr(runtime, "export", lambda *_, **__: pytest.fail("it was exported again"))
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    np.testing.assert_allclose(snapshot(network)(inputs), run_in_torch(network, inputs), atol=1e-4)
    np.testing.assert_allclose(earlier(inputs), answers, atol=1e-4)


@pytest.mark.parametrize("name", ["paper", "online"])
def test_weights_of_other_shapes_are_refused_though_the_export_is_cached(name, tmp_path):
    load_tracker(name, image_size=(9, 9), device="cpu")
    shipped = find_weights(name, None, ())
    arrays = {key: array.T for key, array in shipped.arrays.items()}
    save_checkpoint(tmp_path / "turned", shipped.provenance, arrays, {})
    with pytest.raises(InputError, match="do not fit"):
        load_tracker(name, image_size=(9, 9), device="cpu", checkpoint=tmp_path / "turned")


class Toy:
    """A task with dropout, whose best epoch is not its last."""

    provenance = Provenance("toy", {}, (), None, "none", ())

    def __init__(self):
        torch.manual_seed(0)
        self.network = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(8, 1))

    def batches(self, epoch, size, rng):
        self.epoch = epoch
        return 2, ({"x": rng.random((size, 8), np.float32)} for _ in range(2))

    def loss(self, batch):
        return self.network(batch["x"]).square().mean()

    def validate(self):
        return {"score": [1.0, 3.0, 2.0][self.epoch]}


def fit_toy(out, epochs=3):
    loop.fit(Toy(), ShortSchedule(epochs, 2, 4, 0.1, 1).schedule(), out, "cpu", seed=0)
    files = [(out / name).read_bytes() for name in (BEST, LAST)]
    return files, curve(out, "train/loss"), curve(out, "val/score")


@pytest.mark.parametrize("writes", range(8))
def test_a_disk_that_fills_at_any_write_loses_nothing(writes, tmp_path, monkeypatch):
    unbroken, replace, count = fit_toy(tmp_path / "unbroken"), Path.replace, itertools.count()

    def filling(scratch, path):
        if next(count) == writes:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(scratch, path)

    monkeypatch.setattr(Path, "replace", filling)
    with pytest.raises(OSError, match="No space"):
        fit_toy(tmp_path / "broken")
    assert fit_toy(tmp_path / "broken") == unbroken


def test_a_new_run_keeps_none_of_an_earlier_ones_curves(tmp_path):
    fit_toy(tmp_path)
    (tmp_path / LAST).unlink()
    assert fit_toy(tmp_path, epochs=1)[2] == [1]


def test_a_run_that_lost_its_best_weights_says_so(tmp_path):
    fit_toy(tmp_path)
    (tmp_path / BEST).unlink()
    with pytest.raises(InputError, match=r"best\.safetensors is missing"):
        fit_toy(tmp_path)


@pytest.mark.parametrize(
    ("arrays", "progress"),
    [({"optimizer.0.exp_avg": np.zeros(1, np.float32)}, {}), ({}, {"epochs": "two"})],
)
def test_a_damaged_state_is_refused(arrays, progress, tmp_path):
    fit_toy(tmp_path)
    last = load_checkpoint(tmp_path / LAST)
    save_checkpoint(last.path, last.provenance, last.arrays | arrays, last.progress | progress)
    with pytest.raises(InputError, match=LAST):
        fit_toy(tmp_path)
