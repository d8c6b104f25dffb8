"""The paper's tracker beside a plain transcription under PyG's `DataLoader`, on one core.

    OMP_NUM_THREADS=1 python -m benchmarks.paper_speed CLIP [train.compile=true]

CLIP is a labelled MOTChallenge sequence; its appearance vectors are random. The transcription is
given its graphs ready made and stops at the probabilities. Ours builds its graphs and assigns ids.
"""

import argparse
import tempfile
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate
from torch_geometric.loader import DataLoader
from torchvision.ops import sigmoid_focal_loss

from benchmarks.timing import side_by_side
from benchmarks.transcription import Transcription, as_data
from hockeymot.cli.config import compose_call
from hockeymot.cues import observe
from hockeymot.data.mot import load_mot
from hockeymot.data.sequences import ReadOptions
from hockeymot.graph.frame_pairs import PairFeatures, PaperModel
from hockeymot.graph.paper_network import LinkProbabilities
from hockeymot.runtime import export, open_exported
from hockeymot.trackers.paper import PaperSettings, PaperTracker
from hockeymot.training.loop import fit
from hockeymot.training.objectives import PaperObjective
from hockeymot.training.paper import PaperTask
from hockeymot.training.schedule import Schedule


def compare(clip, appearance: bool, rounds: int, overrides: list[str]) -> list[list[str]]:
    call = compose_call("train", ["train.epochs=1", "train.learning_rate=0.001", *overrides])
    schedule, objective = call.group(Schedule, "train"), call.group(PaperObjective, "objective")
    features = PairFeatures(call.group(PaperModel, "model"), appearance, "picture_heights")
    seen = observe(clip, "labels", (), None)
    vectors = np.random.default_rng(0).normal(0, 512**-0.5, (len(seen.table), 512))
    seen = replace(seen, table=seen.table.replace(embeddings=vectors if appearance else None))
    task = PaperTask([seen], [], features, objective, PaperSettings(), None)
    graphs = [as_data(task.pairs[np.array([pair])]) for pair in range(len(task.pairs))]
    plain = Transcription(features.node_size, features.edge_size).copy_weights(task.network)
    optimizer = torch.optim.Adam(plain.parameters(), schedule.learning_rate)
    network = open_exported(export(LinkProbabilities(task.network).exportable(carry=False)))

    def train_plain() -> None:
        for batch in DataLoader(graphs, schedule.batch_size, shuffle=True):
            logits = plain(batch.x, batch.edge_attr, batch.edge_index)
            alpha, gamma = objective.focal_alpha, objective.focal_gamma
            loss = sigmoid_focal_loss(logits, batch.y.expand_as(logits), alpha, gamma, "sum")
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(plain.parameters(), schedule.gradient_limit)
            optimizer.step()

    def train_ours() -> None:
        with tempfile.TemporaryDirectory() as out:
            fit(task, schedule, Path(out), "cpu", seed=0)

    @torch.inference_mode()
    def track_plain() -> None:
        for batch in DataLoader(graphs, schedule.batch_size):
            plain(batch.x, batch.edge_attr, batch.edge_index, every_step=False).sigmoid()

    def track_ours() -> None:
        tracker = PaperTracker(network, features, PaperSettings(), clip.image_size)
        deque(tracker.track(seen.frames()), maxlen=0)

    rows = []
    for job, theirs, ours in (
        ("Training", train_plain, train_ours),
        ("Tracking", track_plain, track_ours),
    ):
        slow, fast = side_by_side({"plain": theirs, "ours": ours}, rounds).values()
        rates = (f"{len(graphs) / seconds:,.0f}" for seconds in (slow, fast))
        rows.append([f"{job}, {features.node_size} inputs a node", *rates, f"{slow / fast:.1f}x"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clip", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    clip = load_mot(args.clip, None, "stay", ReadOptions())[0]
    rows = [
        row
        for appearance in (False, True)
        for row in compare(clip, appearance, args.rounds, args.overrides)
    ]
    print(tabulate(rows, ["Frame pairs/s", "Transcription", "hockeymot", "Ratio"], "github"))


if __name__ == "__main__":
    main()
