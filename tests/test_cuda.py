"""The step that CUDA replays, checked on the CPU; and, given a GPU, CUDA against the CPU."""

import math
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch
from scenes import SIZE
from test_detection_training import write_yolo
from test_training import ROLLOUTS, SMALL, curve, train
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_leaves

from benchmarks.operators import Operators
from hockeymot import Detections, InputError, load_tracker
from hockeymot.checkpoints import LAST, load_checkpoint
from hockeymot.cli.config import compose_call
from hockeymot.clip import BoxTable, Clip
from hockeymot.cues import Observed, observe
from hockeymot.graph import networks
from hockeymot.graph.frame_pairs import PairFeatures, PaperModel
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.trackers.paper import PaperSettings
from hockeymot.training import loop, resident_pairs
from hockeymot.training.objectives import PaperObjective
from hockeymot.training.paper import PaperTask
from hockeymot.training.schedule import Schedule
from hockeymot.training.steps import ReplayedSteps, Steps

DEFAULTS = compose_call("train", [])
MODEL, OBJECTIVE = DEFAULTS.group(PaperModel, "model"), DEFAULTS.group(PaperObjective, "objective")
SCHEDULE = replace(DEFAULTS.group(Schedule, "train"), epochs=3, batch_size=4, learning_rate=0.003)
UNEVEN = [*np.random.default_rng(0).integers(1, 7, 40), 0, 3, 2, 5, 4]  # boxes in each frame


def gpu(test):
    skip = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
    return pytest.mark.gpu(skip(test))


def make_task(boxes_a_frame=UNEVEN, appearance=False, **model):
    rng, frames = np.random.default_rng(0), []
    for count in boxes_a_frame:
        corners = 30 * np.arange(count)[:, None] + rng.normal(0, 5, (count, 2))
        frames.append(Detections(np.hstack([corners, corners + 50]), track_ids=range(count)))
    labels = BoxTable.from_frames(frames)
    places_m = labels.boxes.xyxy[:, :2] / 30
    places_m[5] = np.nan
    table = labels.replace(embeddings=rng.normal(0, 0.05, (len(labels), 512)), rink_xy=places_m)
    seen = Observed(Clip("a", 30, SIZE, len(frames), labels), table)
    features = PairFeatures(replace(MODEL, **model), appearance, "metres")
    torch.manual_seed(0)
    return PaperTask([seen], [], features, OBJECTIVE, PaperSettings(), None)


def batches(task, size=8):
    count, made = task.batches(0, size, np.random.default_rng(1))
    made = [{name: torch.as_tensor(x) for name, x in batch.items()} for batch in made]
    assert len(made) == count
    return made


def losses_and_gradients(task):
    parameters = list(task.network.parameters())
    return [(loss, torch.autograd.grad(loss, parameters)) for loss in map(task.loss, batches(task))]


def fit(out, device, task=None, **changes):
    """Each epoch's loss, and the last weights with Adam's state."""
    loop.fit(task or make_task(), replace(SCHEDULE, **changes), out, device, seed=0)
    return curve(out, "train/loss"), load_checkpoint(out / LAST).arrays


def assert_same_training(ours, theirs):
    assert ours[0] == pytest.approx(theirs[0], rel=1e-3) and ours[1].keys() == theirs[1].keys()
    for name in ours[1]:
        if name.startswith("network.") or name.endswith(".step"):
            np.testing.assert_allclose(ours[1][name], theirs[1][name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize(
    "options", [{}, {"appearance": True, "edge_features": ("box_geometry",)}, {"steps": 14}]
)
def test_gathered_batches_have_the_plain_ones_losses_and_gradients(options, monkeypatch):
    monkeypatch.setattr(resident_pairs, "_PAIRS_AT_ONCE", 10)
    task = make_task(**options)
    plain = losses_and_gradients(task)
    assert task.keep_on("cpu", math.inf)
    torch.testing.assert_close(losses_and_gradients(task), plain, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("boxes_a_frame", [[8] * 9, [1] * 9, [3, 3, 60, 60, 3, 3]])
def test_padding_touches_no_real_node_and_piles_up_on_none(boxes_a_frame):
    pairs = make_task(boxes_a_frame).pairs
    resident, order = resident_pairs.ResidentPairs(pairs, "cpu"), np.arange(len(pairs))[::-1]
    (batch,) = (resident.gather(**planned) for planned in resident.plan(order, 8))
    plain, real = pairs[order], batch["real"]
    np.testing.assert_equal(batch["nodes"][: len(plain["nodes"])].numpy(), plain["nodes"])
    np.testing.assert_equal(batch["edge_index"][:, real].numpy(), plain["edge_index"])
    spare = batch["edge_index"][:, ~real]
    assert (spare >= len(plain["nodes"])).all() and (spare[1].bincount() <= 4).all()


def test_shapes_are_few_and_a_crowded_frame_enlarges_only_its_own_batches():
    task = make_task([*np.random.default_rng(0).integers(4, 13, 1000), 100])
    task.keep_on("cpu", math.inf)
    shapes = [(len(b["node_slots"]), len(b["link_slots"])) for b in batches(task, 16)]
    assert len(set(shapes)) <= 10
    assert sum(links for _, links in shapes) < 1.2 * task.pairs.sizes()[:, 1].sum()


def test_a_step_needs_no_value_on_the_host():
    """Fake tensors have none, so `.item()` or a shape that depends on one would raise."""
    task = make_task(steps=2)
    task.keep_on("cpu", math.inf)
    batch = batches(task)[0]
    with FakeTensorMode(allow_non_fake_inputs=True):
        task.network = networks.build_network(task.pairs.features)
        optimizer = torch.optim.Adam(task.network.parameters(), fused=True)
        Steps(task.loss, optimizer, gradient_limit=1).take(batch, 0.1)
    assert len(optimizer.state) == len(list(task.network.parameters()))


def test_a_step_reads_nothing_that_lies_on_the_host():
    task = make_task(steps=2)
    task.keep_on("meta", math.inf)
    task.network.to("meta")
    batch = batches(task)[0]
    with Operators() as operators:
        task.loss(batch).backward()
    assert {x.device.type for x in tree_leaves(operators.calls) if torch.is_tensor(x)} == {"meta"}


class Tape(Operators):
    """Stands in for a CUDA graph: it repeats operators on the same memory, and runs no Python."""

    def replay(self):
        with torch.no_grad():
            for operator, args, kwargs, result in self.calls:
                again = operator(*args, **kwargs)
                for kept, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                    if kept is not new:
                        kept.copy_(new)

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        for argument, given in zip(operator._schema.arguments, args, strict=False):
            if argument.alias_info and argument.alias_info.is_write:
                self.overwritten += [(x, x.clone()) for x in tree_leaves(given)]
        return super().__torch_dispatch__(operator, types, args, kwargs)

    @contextmanager
    def capture(self, pool, stream):
        """A real capture runs nothing, so this one undoes its writes."""
        self.overwritten = []
        with self:
            yield
        for tensor, before in reversed(self.overwritten):
            tensor.detach().copy_(before)


@pytest.fixture
def replays(monkeypatch):
    """A list that grows with each replay of a graph."""
    counted = []
    for kind in (Tape, torch.cuda.CUDAGraph):
        monkeypatch.setattr(
            kind, "replay", lambda graph, replay=kind.replay: counted.append(replay(graph))
        )
    return counted


def test_replayed_training_equals_the_ordinary_loop_and_goes_on_from_it(
    tmp_path, monkeypatch, replays
):
    ordinary = fit(tmp_path / "ordinary", "cpu")
    stop_in_epoch_2(tmp_path / "resumed", "cpu")
    stand_ins = {"CUDAGraph": Tape, "graph": Tape.capture, "stream": nullcontext}
    stand_ins |= dict.fromkeys(["Stream", "current_stream", "graph_pool_handle"], Mock)
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(loop, "_can_replay", lambda task, device: task.keep_on(device, math.inf))
    assert_same_training(fit(tmp_path / "replayed", "cpu"), ordinary)
    assert len(replays) > 20
    assert_same_training(fit(tmp_path / "resumed", "cpu"), ordinary)


def stop_in_epoch_2(out, device):
    task = make_task()
    usual = task.batches
    task.batches = lambda epoch, *rest: usual(epoch, *rest) if epoch < 1 else 1 / 0
    with pytest.raises(ZeroDivisionError):
        fit(out, device, task)


def test_data_too_large_for_the_device_is_sent_batch_by_batch():
    task = make_task()
    needed = resident_pairs.bytes_needed(task.pairs)
    assert not task.keep_on("cpu", needed - 1) and "nodes" in batches(task)[0]
    assert task.keep_on("cpu", needed)
    held = sum(x.nbytes for x in vars(task._resident).values() if torch.is_tensor(x))
    assert held == pytest.approx(needed, rel=0.01)


def test_a_users_network_sees_no_padding(monkeypatch):
    monkeypatch.setattr(networks, "find_part", lambda *_: lambda *sizes: torch.nn.Identity())
    task = make_task([3] * 9, network="theirs")
    assert not task.keep_on("cpu", math.inf)
    assert [(len(b["nodes"]), len(b["edges"])) for b in batches(task)] == [(8 * 6, 8 * 18)]


def test_running_out_of_device_memory_is_one_line(tmp_path):
    task = make_task()
    task.loss = Mock(side_effect=torch.OutOfMemoryError)
    with pytest.raises(InputError, match="smaller batches"):
        fit(tmp_path, "cpu", task)


@gpu
@pytest.mark.parametrize("appearance", [False, True])
def test_cuda_replays_the_training_that_the_cpu_does(appearance, tmp_path, replays):
    on_cuda, on_cpu = (fit(tmp_path / d, d, make_task(UNEVEN, appearance)) for d in ("cuda", "cpu"))
    assert len(replays) > 20
    assert_same_training(on_cuda, on_cpu)


@gpu
@pytest.mark.parametrize(("first", "then"), [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")])
def test_a_run_goes_on_from_either_device(first, then, tmp_path):
    stop_in_epoch_2(tmp_path / "resumed", first)
    assert_same_training(fit(tmp_path / "resumed", then), fit(tmp_path / "unbroken", "cpu"))


@gpu
def test_cuda_trains_alike_when_the_data_does_not_fit(tmp_path, monkeypatch, replays):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (0, 0))
    assert_same_training(fit(tmp_path / "cuda", "cuda"), fit(tmp_path / "cpu", "cpu"))
    assert not replays


@gpu
def test_a_replayed_step_never_waits_for_the_device(replays):
    task = make_task()
    task.keep_on("cuda", math.inf)
    steps = ReplayedSteps(
        task.loss, torch.optim.Adam(task.network.cuda().parameters(), fused=True), 1
    )
    batch = batches(task)[0]
    while not replays:
        steps.take(batch, 0.001)
    torch.cuda.set_sync_debug_mode("error")
    try:
        steps.take(batch, 0.001)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(replays) == 2


@gpu
@pytest.mark.parametrize("carry", [False, True])
def test_cuda_tracks_as_the_cpu_does(carry):
    seen, ids = observe(simulate_clip(0, duration_s=4, fps=30), "labels", (), None), []
    for device in ("cuda", "cpu"):
        tracker = load_tracker("paper", image_size=SIZE, device=device, carry_embeddings=carry)
        ids.append(BoxTable.from_frames(tracker.track(seen.frames())).boxes.track_ids)
    np.testing.assert_equal(*ids)


@gpu
@pytest.mark.parametrize("kind", ["paper", "online", "offline", "encoder", "detector", "rink"])
def test_each_networks_first_losses_on_cuda_are_the_cpus(kind, tmp_path):
    words = [f"target={kind}", *(f"{kind}_training.{n}=1" for n in ("epochs", "steps_per_epoch"))]
    if kind == "paper":
        words = [*SMALL, "cues=[]", "train.epochs=1", "train.learning_rate=0.001"]
    elif kind in ("online", "offline"):
        words = [f"tracker={kind}", *ROLLOUTS]
    elif kind == "encoder":
        words += SMALL
    elif kind == "detector":
        stills = write_yolo(tmp_path / "stills")
        words += [f"detector_training.stills={stills}", "detector_training.stills_share=1"]
    else:
        clip = simulate_clip(4, duration_s=2, fps=10, image_size=(640, 360))
        for number, picture in enumerate(clip.pictures.read([1, 8, 15])):
            cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
        words += [f"rink_training.footage=['{tmp_path}/*.png']", "rink_training.real_share=0"]
    on_cuda, on_cpu = (train(tmp_path / d, *words, f"device={d}") for d in ("cuda", "cpu"))
    assert curve(on_cuda, "train/loss")[0] == pytest.approx(
        curve(on_cpu, "train/loss")[0], rel=0.05
    )
