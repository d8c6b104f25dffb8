"""The encoder's speed on one CPU thread beside torchreid's eager OSNet, with the same weights.

    python benchmarks/appearance_speed.py [WEIGHTS ...]

WEIGHTS is what `load_encoder` takes, or an architecture such as osnet_x1_0 for random weights.
The contestants take turns and are timed in CPU seconds, so other work disturbs them alike. The
eager model gets normalised tensors for free. Its speed depends much on the batch size, so it runs
at several, and the brackets give the encoder's speed-up over each.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from tabulate import tabulate
from torchvision.transforms.functional import normalize

from hockeymot.appearance.crops import cut_crops, frames_with_boxes
from hockeymot.appearance.encoder import OSNetEncoder
from hockeymot.appearance.osnet import ARCHITECTURES, Embedder
from hockeymot.appearance.weights import TORCHREID_CROP_SIZE, OSNetWeights, load_osnet_weights
from hockeymot.simulation.broadcast import simulate_clip

EAGER_BATCH_SIZES = (2, 8, 64)


def read_weights(name: str) -> OSNetWeights:
    if name in ARCHITECTURES.values():
        torch.manual_seed(0)
        return OSNetWeights(Embedder(name).tensors(), TORCHREID_CROP_SIZE, name)
    return load_osnet_weights(name)


def player_crops(size: tuple[int, int], count: int) -> np.ndarray:
    clip = simulate_clip(100_000, duration_s=4, fps=2)
    assert clip.labels is not None
    frames = frames_with_boxes(clip, clip.labels)
    crops = np.concatenate([cut_crops(picture, boxes.xyxy, size) for _, picture, boxes in frames])
    return crops[np.arange(count) % len(crops)]


@torch.inference_mode()
def run_eagerly(model: torch.nn.Module, inputs: torch.Tensor, batch_size: int) -> torch.Tensor:
    return torch.cat([model(batch) for batch in inputs.split(batch_size)])


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(name: str, count: int, rounds: int) -> dict[str, object]:
    weights = read_weights(name)
    encoder = OSNetEncoder(weights, "cpu", None)
    eager = Embedder.from_tensors(weights.tensors, name).osnet.eval()
    crops = player_crops(weights.crop_size, count)
    rgb = torch.from_numpy(crops[..., ::-1] / np.float32(255)).permute(0, 3, 1, 2).contiguous()
    inputs = normalize(rgb, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])

    ours = torch.from_numpy(encoder.embed_crops(crops))  # this also exports and warms up
    cosine = torch.cosine_similarity(ours, run_eagerly(eager, inputs, 8)).min().item()
    contestants: dict[str, Callable[[], object]] = {
        f"eager, batch {size}": partial(run_eagerly, eager, inputs, size)
        for size in EAGER_BATCH_SIZES
    }
    contestants["hockeymot"] = partial(encoder.embed_crops, crops)
    turns = [{who: cpu_seconds(work) for who, work in contestants.items()} for _ in range(rounds)]
    rates = {who: count / median(turn[who] for turn in turns) for who in contestants}
    our_rate = rates.pop("hockeymot")
    return {
        "weights": Path(name).stem,
        "crop": "{}x{}".format(*weights.crop_size),
        "hockeymot": f"{our_rate:.0f}/s",
        **{who: f"{rate:.0f}/s ({our_rate / rate:.1f}x)" for who, rate in rates.items()},
        "least cosine": f"{cosine:.6f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("weights", nargs="*", default=["shipped"])
    parser.add_argument("--crops", type=int, default=64, help="crops in a turn")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contestant")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows = [compare(name, arguments.crops, arguments.rounds) for name in arguments.weights]
    print(tabulate(rows, "keys", "github", disable_numparse=True))


if __name__ == "__main__":
    main()
