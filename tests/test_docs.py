"""Every config file builds, and every override that the manual shows does something."""

import re
import shlex
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from scenes import write_clip

from hockeymot import InputError
from hockeymot.cli.commands import COMMANDS
from hockeymot.cli.config import CONFIGS, alternatives, compose_call, flattened
from hockeymot.cli.datasets import data_fingerprint, load_clips
from hockeymot.cli.main import main
from hockeymot.cli.sweep_points import Design, plan_points, read_design
from hockeymot.cli.tracking import read_request
from hockeymot.cli.train_rink import RinkRecipe
from hockeymot.cli.words import read_words
from hockeymot.graph.frame_pairs import PaperModel
from hockeymot.graph.hypotheses import NetworkShape
from hockeymot.io.weights import read_weights
from hockeymot.pipeline import plan
from hockeymot.settings import parse
from hockeymot.simulation.dataset import SimulatedData
from hockeymot.training.detector_recipe import DetectorRecipe
from hockeymot.training.encoder_recipe import EncoderRecipe
from hockeymot.training.objectives import OfflineObjective, OnlineObjective, PaperObjective
from hockeymot.training.schedule import Schedule

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("src/hockeymot/weights/*.md")]
MANUAL = "\n".join(page.read_text("utf-8") for page in sorted(PAGES)).replace("\\\n", "")
_COMMAND = re.compile(
    rf"(?:^    |`)(?:hockeymot |python scripts/)({'|'.join(COMMANDS)})([^`#\n]*)", re.M
)
PLACEHOLDER = re.compile(r"(^|=)\[?[A-Z_]+\]?(\.\.\.)?$|name=value|\.\.\.|[=/]$|[$\"]")
COMMAND_LINES = sorted(
    {(name, rest.removeprefix(".py")) for name, rest in _COMMAND.findall(MANUAL)}
)
# Every name=value in code or in a command, but for Python's own.
_PROSE = re.sub(r"```.*?```", "", MANUAL, flags=re.S)
_CODE = " ".join(re.findall(r"(?<=`)[^`(\n]+(?=`)|^    hockeymot .*", _PROSE, re.M))
OVERRIDES = sorted(
    {
        word.removeprefix("test.")
        for word in re.findall(r"(?<![^ ])[a-z][\w.]*=[^\s`|]+", _CODE)
        if not PLACEHOLDER.search(word) and not word.startswith("hydra")
    }
)
# `paper`'s weights do not show the first three, and the last is for `online` alone.
NOT_IN_WEIGHTS = ("train.compile", "train.validate_every", "train.threads", "model.steps=0")
# To the size of the run below.
SCALED_DOWN = {
    "objective.pairs_per_epoch": "objective.pairs_per_epoch=4",
    "train.epochs": "train.epochs=2",
}
VARIANTS = [
    *((name, []) for name in COMMANDS),
    *(("train", [f"tracker={name}"]) for name in ("online", "offline", "deep_eiou")),
    ("train", ["data=mot"]),
    ("train", [f"--config-dir={ROOT / 'examples/my_hockey/configs'}"]),
    ("tune", ["tracker=paper"]),
]


def among(*groups):
    return [w for w in OVERRIDES if w.startswith(groups) and not w.startswith(NOT_IN_WEIGHTS)]


def choices(group):
    return sorted(path.stem for path in (CONFIGS / group).glob("*.yaml"))


def build(call):
    """Raises unless every group of settings is whole and valid."""
    tracker = read_request(call).tracker
    if call.command == "train" and "objective" in call.settings:
        model, objective = {
            "paper": (PaperModel, PaperObjective),
            "online": (NetworkShape, OnlineObjective),
            "offline": (NetworkShape, OfflineObjective),
        }[tracker]
        call.group(model, "model"), call.group(objective, "objective")
        call.group(Schedule, "train"), call.group(EncoderRecipe, "encoder_training")
        call.group(DetectorRecipe, "detector_training"), call.group(RinkRecipe, "rink_training")
    if (data := call.settings["data"])["name"] == "sim":
        parse(SimulatedData, {k: v for k, v in data.items() if "split" not in k and k != "name"})


def calls_of(command, arguments):
    words = read_words(command, arguments)
    design = read_design(command, words) if command in ("train", "eval") else None
    if not (design or words.sweep):
        return [compose_call(command, words)]
    points = plan_points(command, words, design or Design())
    return [call for point in points for call in (point.training, point.scoring) if call]


@pytest.mark.parametrize(
    "choice",
    [f"{group}={name}" for group in ("experiment", "data", "tracker") for name in choices(group)]
    + ["model=hockey_mot"],
)
def test_every_config_builds(choice):
    calls = calls_of("train", [choice])
    for call in calls:
        build(call)
    distinct = {repr({**call.settings, "out": None}) for call in calls if call.command == "eval"}
    assert len(calls) == 1 or len(distinct) > 1 or sum(c.command == "train" for c in calls) > 1


@pytest.mark.parametrize(("command", "rest"), COMMAND_LINES)
def test_every_command_in_the_manual_is_understood(command, rest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    for dataset in re.findall(r"data\.root=([\w/-]+)", rest):
        for split in ("train", "val", "test"):
            write_clip(Path(dataset, split, "game"))
    words = [
        word for word in shlex.split(rest) if not PLACEHOLDER.search(word) and word != "--help"
    ]
    if command == "rerun":
        words = [word for word in words if word.startswith("out=")]
    assert calls_of(command, words)


@pytest.mark.parametrize("word", OVERRIDES)
def test_every_override_in_the_manual_sets_what_it_names(word):
    name, _, text = word.partition("=")
    for command, chosen in VARIANTS:
        with suppress(InputError):
            for value in alternatives(name, text) if name != "baseline" else [text]:
                settings = compose_call(command, [*chosen, f"{name}={value}"]).settings
                names = [known for known, _ in flattened(settings)]
                assert name == "experiment" or any(n.startswith(name) for n in names)
            return
    pytest.fail(f"no command takes {word}")


def test_every_link_in_the_manual_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"


def changes(command, word, trackers):
    """For each tracker that has the setting, the override's first value that is not the default."""
    name, _, text = word.partition("=")
    found = {}
    for tracker in trackers:
        usual = dict(flattened(compose_call(command, [f"tracker={tracker}"]).settings))
        for value in alternatives(name, text) if name in usual else ():
            call = compose_call(command, [f"tracker={tracker}", f"{name}={value}"])
            if dict(flattened(call.settings))[name] != usual[name]:
                found.setdefault(tracker, f"{name}={value}")
    if not found:
        pytest.skip("it names the default")  # that it names a setting is tested above
    return found


@cache
def tracks_with(tracker, *words):
    poor = ["data.errors=random", "data.test_clips=8", "data.duration_s=5", "data.fps=5", "cues=[]"]
    call = compose_call("eval", [f"tracker={tracker}", *poor, *words])
    found = [plan(clip, read_request(call)).track() for clip in load_clips(call, "test")]
    return [
        (t.boxes.xyxy.tolist(), t.boxes.track_ids.tolist(), list(doubts)) for t, doubts in found
    ]


@pytest.mark.parametrize("word", among("tracker."))
def test_a_tracker_override_changes_the_tracks(word):
    found = changes("eval", word, ["paper", "online", "offline", "deep_eiou"])
    # The conflict rule shows only where links conflict.
    given = ["tracker.threshold=0"] * word.startswith("tracker.conflicts")
    assert any(
        tracks_with(tracker, *given, changed) != tracks_with(tracker, *given)
        for tracker, changed in found.items()
    )


@pytest.fixture(scope="module")
def weights_with(tmp_path_factory):
    data = [
        "data.train_clips=1",
        "data.val_clips=0",
        "data.duration_s=1.2",
        "data.image_size=336x192",
    ]

    @cache
    def train(*words):
        out = tmp_path_factory.mktemp("run")
        short = ["train.epochs=3", "train.batch_size=2", "train.gradient_limit=1"]
        assert main(["train", *data, *short, *words, f"out={out}"]) == 0
        return [array.tobytes() for array in read_weights(out / "last.safetensors")[0].values()]

    return train


@pytest.mark.parametrize("word", among("model.", "objective.", "train."))
def test_a_training_override_changes_the_weights(word, weights_with):
    word = changes("train", word, ["paper"])["paper"]
    word = SCALED_DOWN.get(word.partition("=")[0], word)
    assert weights_with(word) != weights_with()


@cache
def clips_with(*words):
    call = compose_call("eval", ["data.test_clips=3", "data.duration_s=7", *words])
    return data_fingerprint(load_clips(call, "test"), with_pictures=False)


@pytest.mark.parametrize(
    "word", among("data.errors", "data.fps", "data.test_clips", "data.split", "ids", "homography_e")
)
def test_a_data_override_changes_the_clips(word):
    word = changes("eval", word, ["paper"])["paper"]
    given = ["homography_error_m=1"] * word.startswith("homography_error_memory")
    assert clips_with(*given, word) != clips_with(*given)
