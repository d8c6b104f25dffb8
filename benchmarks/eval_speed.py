"""`hockeymot eval results=...` beside the bare TrackEval script, each as a whole command.

python -m benchmarks.eval_speed SCORE_PY DATASET/SPLIT RESULTS [--rounds N]
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from benchmarks.timing import whole_process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=Path, help="the benchmark's score.py")
    parser.add_argument("split", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        ours = ["-m", "hockeymot", "eval", "data=mot", f"data.root={args.split.parent}"]
        ours += [f"data.split={args.split.name}", f"results={args.results}"]
        commands = {"score.py": [args.script, args.split, args.results, "--json"]} | {
            f"eval scorer={scorer}": [*ours, f"scorer={scorer}", f"out={scratch}/{scorer}"]
            for scorer in ("motmetrics", "trackeval")
        }
        # They take turns, since a machine's speed drifts.
        rounds = [
            {name: whole_process([sys.executable, *line]) for name, line in commands.items()}
            for _ in range(args.rounds)
        ]
        scores = json.loads(Path(scratch, "trackeval/metrics.json").read_text())

    theirs = json.loads(rounds[0]["score.py"].output)
    for clip, row in (scores["sequences"] | {"ALL": scores["overall"]}).items():
        if any(round(value, 2) != theirs[clip][name] for name, value in row.items()):
            raise SystemExit(f"{clip}: we score {row}, and score.py {theirs[clip]}")
    medians = {
        name: [statistics.median(one[name][column] for one in rounds) for column in (0, 1)]
        for name in commands
    }
    rows = [
        [name, *seconds, seconds[1] / medians["score.py"][1]] for name, seconds in medians.items()
    ]
    print(f"The scores are equal. Medians of {args.rounds} rounds:")
    print(tabulate(rows, ["command", "wall s", "CPU s", "of score.py's CPU"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
