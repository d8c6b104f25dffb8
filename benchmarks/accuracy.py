"""The accuracy table: every tracker and the best peer in each condition, scored by TrackEval.

    python -m benchmarks.accuracy BENCH [--split test] [--trackers ...] [--peers-python PYTHON]

BENCH is what `benchmarks.protocol` wrote. PYTHON has `trackers` and `boxmot` installed; without it
the peers are left out. A tracker may carry overrides: --trackers "online tracker.keep_lost_s=0".
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from benchmarks.protocol import CONDITIONS
from hockeymot.data.mot import load_mot
from hockeymot.data.sequences import ReadOptions
from hockeymot.evaluation.metrics import evaluate
from hockeymot.io.mot import MotReader

PEERS = {"best peer": [], "best peer, gaps filled": ["--offline"]}


def score(command: list, split: Path, out: Path) -> str:
    """Run a command that writes `out/<clip>.txt`, and score those files."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    clips = load_mot(split, None, "person", ReadOptions())  # the files' ids, as they are
    results = {c: MotReader(c.image_size, c.length).results(out / f"{c.name}.txt") for c in clips}
    scores = evaluate(results, "trackeval").overall
    return f"{scores['IDF1']:.1f} / {scores['IDsw']} / {scores['HOTA']:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bench", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument(
        "--conditions",
        nargs="+",
        default=["clean", "noisy", "rough", "noisy10", "clean5"],
        choices=CONDITIONS,
    )
    parser.add_argument(
        "--trackers", nargs="*", default=["paper", "deep_eiou", "online", "offline"]
    )
    parser.add_argument("--peers-python", type=Path)
    args = parser.parse_args()

    rows = []
    for name in [*(PEERS if args.peers_python else ()), *args.trackers]:
        rows.append([name])
        for condition in args.conditions:
            split = args.bench / condition / args.split
            with tempfile.TemporaryDirectory() as out:
                if name in PEERS:
                    script = Path(__file__).with_name("peers.py")
                    command = [
                        args.peers_python,
                        script,
                        split,
                        out,
                        "--best",
                        condition,
                        *PEERS[name],
                    ]
                else:
                    overrides = shlex.split(f"tracker={name}")
                    command = [
                        sys.executable,
                        "-m",
                        "hockeymot",
                        "track",
                        split,
                        f"out={out}",
                        *overrides,
                    ]
                rows[-1].append(score(command, split, Path(out)))
        print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    print(tabulate(rows, ["IDF1 / IDsw / HOTA", *args.conditions], "github"))


if __name__ == "__main__":
    main()
