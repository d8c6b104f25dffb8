from dataclasses import replace

import numpy as np
import pytest
import torch
from scenes import SIZE, box, ids_of, play, run, skater
from torchvision.ops import sigmoid_focal_loss

from benchmarks.transcription import Transcription
from hockeymot import Detections, Frame, InputError, load_tracker
from hockeymot.cli.config import compose_call
from hockeymot.graph.frame_pairs import PairFeatures, PaperModel
from hockeymot.graph.losses import focal_loss
from hockeymot.graph.paper_network import LinkProbabilities, PaperNetwork
from hockeymot.runtime import export, open_exported
from hockeymot.trackers.paper import PaperSettings, PaperTracker
from hockeymot.training.pairs import padded
from hockeymot.training.schedule import Schedule

DEFAULTS = compose_call("train", [])
MODEL = DEFAULTS.group(PaperModel, "model")
FULL = PairFeatures(MODEL, appearance=True, units="metres")


@pytest.fixture(scope="module")
def graphs():
    """Three frame pairs of uneven sizes."""
    nodes = np.random.default_rng(0).normal(size=(14, 515)).astype(np.float32)
    return FULL.graphs(nodes, np.array([[0, 3, 8], [3, 8, 9], [8, 9, 14]])).network_inputs()


def tensors(arrays):
    return [torch.from_numpy(arrays[name]) for name in ("nodes", "edges", "edge_index")]


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    made = PaperNetwork(FULL)
    for parameter in made.parameters():  # larger than at the start, so that every path matters
        parameter.data *= 1.7
    return made


def test_the_layers_are_table_1s():
    layers = [
        (m.in_features, m.out_features)
        for m in PaperNetwork(FULL).modules()
        if hasattr(m, "in_features")
    ]
    assert layers == [
        (515, 128),
        (128, 32),
        (4, 8),
        (8, 6),
        (70, 32),
        (32, 6),
        (38, 64),
        (64, 32),
        (6, 4),
        (4, 1),
    ]
    boxes_only = replace(FULL, appearance=False)
    assert (boxes_only.node_size, boxes_only.edge_size, MODEL.steps) == (3, 2, 6)


def test_the_network_and_its_gradients_equal_a_transcription_of_equations_6_to_10(network, graphs):
    plain = Transcription().copy_weights(network)
    ours, theirs = network(*tensors(graphs)), plain(*tensors(graphs))
    assert ours.shape == (6, 2 * (15 + 5 + 5)) and (theirs.std(dim=1) > 1e-3).all()
    torch.testing.assert_close(ours, theirs)
    gradients = [
        torch.autograd.grad(y.square().sum(), list(m.parameters()))
        for y, m in ((ours, network), (theirs, plain))
    ]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_an_export_gives_the_last_steps_probabilities_for_any_weights(network, graphs):
    other = LinkProbabilities(PaperNetwork(FULL)).exportable(carry=False)
    weights = {k: v.numpy() for k, v in LinkProbabilities(network).state_dict().items()}
    (exported,) = open_exported(export(other, with_weights=False), weights=weights)(graphs)
    np.testing.assert_allclose(
        exported, network(*tensors(graphs))[-1].sigmoid().detach(), atol=1e-5
    )


def test_padding_a_batch_changes_no_real_edge(network, graphs):
    logits = network(*tensors(graphs))
    torch.testing.assert_close(network(*tensors(padded(graphs)))[:, : logits.shape[1]], logits)


def test_unshared_steps_have_their_own_weights():
    unshared = PaperNetwork(replace(FULL, model=replace(MODEL, shared_steps=False, steps=3)))
    assert len(unshared.steps) == 3


@pytest.mark.parametrize(("norm", "distance"), [("l2", 0.8**0.5), ("l1", 1.2)])
def test_edges_are_equations_3_and_4_in_both_directions(norm, distance):
    features = replace(FULL, model=replace(MODEL, appearance_distance=norm))
    vectors = np.zeros((2, 512))
    vectors[:, :2] = [[1, 0], [0.6, 0.8]]
    found = Detections([box(0, 0)] * 2, embeddings=vectors, rink_xy=[[3, 6], [6, 2]])
    made = features.graphs(features.nodes(found, SIZE), np.array([[0, 1, 2]]))
    assert made.edge_index.tolist() == [[0, 1], [1, 0]]
    np.testing.assert_allclose(made.edges, [[distance, 0.6, 7, 5]] * 2, rtol=1e-5)
    np.testing.assert_allclose(made.nodes[0, -3:], [0.1, 0.2, 1])


@pytest.mark.parametrize(("alpha", "gamma"), [(0.25, 2), (0.9, 1), (0.5, 0)])
def test_the_loss_is_sigmoid_focal_loss_summed_over_steps(alpha, gamma):
    logits, linked = torch.linspace(-9, 9, 24).view(6, 4), torch.tensor([True, False, False, True])
    expected = sigmoid_focal_loss(logits, linked.float().expand(6, 4), alpha, gamma, "sum")
    torch.testing.assert_close(focal_loss(logits, linked, alpha, gamma), expected)


def test_the_default_schedule_is_the_published_one():
    schedule = DEFAULTS.group(Schedule, "train")
    assert (
        schedule.epochs,
        schedule.batch_size,
        schedule.validate_every,
        schedule.weight_decay,
    ) == (30, 16, 2, 0)
    rates = [schedule.rate_at(epoch) for epoch in (5, 10, 20, 30)]
    assert rates == pytest.approx([0.005, 0.01, 0.0055, 0.001])


@pytest.mark.parametrize(
    ("forward", "backward", "settings", "ids"),
    [
        ([0.95, 0.1, 0.1, 0.95], None, {}, [1, 2]),
        ([0.1, 0.95, 0.95, 0.1], None, {}, [2, 1]),
        ([0.89, 0.1, 0.1, 0.95], None, {}, [3, 2]),
        ([0.89, 0.1, 0.1, 0.95], None, {"threshold": 0.5}, [1, 2]),
        ([0.95, 0.99, 0.1, 0.1], None, {}, [3, 1]),
        ([0.95, 0.1, 0.99, 0.1], None, {}, [2, 3]),
        ([0.95, 0.99, 0.1, 0.1], None, {"conflicts": "drop"}, [3, 4]),
        ([1, 0, 0, 0], [0.85, 0, 0, 0], {}, [1, 3]),
        ([1, 0, 0, 0], [0.85, 0, 0, 0], {"directions": "min"}, [3, 4]),
    ],
)
def test_pruning_conflicts_and_ids(forward, backward, settings, ids):
    scores = [np.array(forward + (backward or forward))]
    features = PairFeatures(MODEL, appearance=False, units="picture_heights")
    tracker = PaperTracker(lambda _: scores, features, PaperSettings(**settings), SIZE)
    found = Detections([box(0, 0), box(200, 0)])
    assert tracker.update(found, 0).track_ids.tolist() == [1, 2]
    assert tracker.update(found, 0.1).track_ids.tolist() == ids


def test_one_missed_detection_ends_a_track():
    results = run("paper", play(skater(300, 300, 60, absent=(1, 1.02)), skater(800, 400, -60)))
    assert (len(ids_of(results, 0)), len(ids_of(results, 1))) == (2, 1)


def test_carried_embeddings_reach_the_next_pair():
    given = []

    def network(inputs):
        given.append(inputs["carried"])
        return [np.ones(2), np.full((2, 32), len(given), np.float32)]

    features = PairFeatures(MODEL, appearance=False, units="picture_heights")
    list(
        PaperTracker(network, features, PaperSettings(carry_embeddings=True), SIZE).track(
            play(skater(0, 0))[:3]
        )
    )
    np.testing.assert_equal([carried[:, 0] for carried in given], [[np.nan, np.nan], [1, np.nan]])


def test_weights_that_need_a_cue_say_so():
    tracker = load_tracker("paper", image_size=SIZE, cues=["appearance", "rink"])
    with pytest.raises(InputError, match="need rink positions"):
        list(tracker.track([Frame(Detections([box(0, 0)], embeddings=np.ones((1, 512))), 0)]))
