"""The commands, and the module in this package that runs each."""

from typing import NamedTuple


class Command(NamedTuple):
    module: str
    usage: str
    purpose: str


COMMANDS = {
    "track": Command("track", "INPUT... out=DIR", "track videos, sequences and detection files"),
    "detect": Command("detect", "INPUT... out=DIR", "write the players' boxes as detection files"),
    "register": Command("register", "INPUT... out=DIR", "find where on the rink each frame looks"),
    "train": Command("train", "", "train a tracker, the encoder, the detector or the rink network"),
    "eval": Command("evaluate", "", "score a tracker, or result files, against labels"),
    "collect": Command("collect", "RUN... out=DIR", "compare scored runs in a table and a plot"),
    "tune": Command("tune", "", "search a tracker's settings on the validation clips"),
    "rerun": Command("rerun", "RUN out=DIR", "make a run again from its record"),
    "landmarks": Command("landmarks", "INPUT out=DIR", "write a page for clicking rink landmarks"),
    "simulate": Command("simulate", "out=DIR", "write simulated clips as MOTChallenge sequences"),
    "download": Command("download", "out=DIR", "fetch the labels of the MHPTD dataset"),
}
