"""How often `assign_teams` is right, on labelled boxes and tracks, real and simulated.

    python -m benchmarks.appearance_teams DATA

DATA is the folder that holds footage/. Boxes are jittered like a detector's. A role vote is true,
or blurred until about one track in eight has another on top, or absent, as with DETR.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy.special import softmax
from tabulate import tabulate

from benchmarks.appearance_real import Shot, read_shots
from hockeymot.appearance.colours import kit_colours
from hockeymot.results.teams import assign_teams
from hockeymot.simulation.broadcast import simulate_clip

JITTER = 0.05  # spread of a box's sides, as a share of its size
DRAWS = 10  # of the jitter and the votes, for each clip


def simulated_shots(count: int) -> Iterator[Shot]:
    for seed in range(200_100, 200_100 + count):
        clip = simulate_clip(seed, duration_s=4, fps=1.5)
        yield clip, list(clip.pictures.read(range(1, clip.length + 1)))


def judge(shot: Shot, rng: np.random.Generator) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By kind of vote: whether each player's box got its team, and each official's his role."""
    clip, pictures = shot
    frames, boxes = clip.labels.frames, clip.labels.boxes
    sizes = np.tile(boxes.xyxy[:, 2:] - boxes.xyxy[:, :2], 2)
    xyxy = boxes.xyxy + JITTER * sizes * rng.standard_normal(sizes.shape)
    colours = np.vstack([kit_colours(p, xyxy[frames == f]) for f, p in enumerate(pictures, 1)])
    _, first, track = np.unique(boxes.track_ids, return_index=True, return_inverse=True)
    rows = [np.flatnonzero(track == number) for number in range(len(first))]
    roles, player = np.eye(3)[boxes.roles[first]], boxes.teams >= 0
    votes = {
        "true": roles,
        "blurred": softmax(2.5 * roles + rng.normal(0, 1.2, roles.shape), axis=1),
        "absent": roles * np.nan,
    }
    verdicts = {}
    for kind, shares in votes.items():
        found = assign_teams(
            np.array([colours[own].mean(axis=0) for own in rows]),
            shares,
            np.bincount(track) / clip.fps,
            *np.full((2, len(rows)), np.nan),
            np.ones(len(rows), int),
            np.array([frames[own[[0, -1]]] / clip.fps for own in rows]),
        )
        teams, truth = found.teams[track][player], boxes.teams[player]
        # The simulator's team numbers do not go by lightness.
        namings = (truth, 1 - truth) if clip.simulated else (truth,)
        right = max((teams == naming for naming in namings), key=np.sum)
        verdicts[kind] = right, (found.roles[track] == boxes.roles)[~player]
    return verdicts


def summarise(name: str, shots: Iterable[Shot]) -> dict[str, str]:
    rng = np.random.default_rng(0)
    verdicts = [judge(shot, rng) for shot in shots for _ in range(DRAWS)]
    row = {"clips": f"{len(verdicts) // DRAWS} {name}"}
    for kind in verdicts[0]:
        teams, officials = map(np.concatenate, zip(*(v[kind] for v in verdicts), strict=True))
        row["boxes"] = f"{len(teams) // DRAWS} / {len(officials) // DRAWS}"
        row[f"{kind} votes"] = f"{100 * teams.mean():.1f} / {100 * officials.mean():.0f}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--simulated", type=int, default=60, help="clips, each with its own kits")
    arguments = parser.parse_args()
    rows = [
        summarise("real", read_shots(arguments.data)),
        summarise("simulated", simulated_shots(arguments.simulated)),
    ]
    print("Players / officials:", tabulate(rows, "keys", "github"), sep="\n")


if __name__ == "__main__":
    main()
