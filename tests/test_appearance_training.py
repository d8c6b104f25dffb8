from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest
import torch

from hockeymot.appearance.encoder import load_encoder
from hockeymot.appearance.osnet import Embedder
from hockeymot.appearance.weights import load_osnet_weights
from hockeymot.clip import BoxTable, Clip
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.io.weights import SHIPPED, read_weights
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.training import loop
from hockeymot.training.encoder import train_encoder
from hockeymot.training.encoder_batches import BatchSampler, contrastive_loss
from hockeymot.training.encoder_recipe import EncoderRecipe
from hockeymot.training.encoder_scenes import cut_scene, read_clips, read_stills
from hockeymot.training.encoder_validation import Lineups
from hockeymot.training.encoder_views import degraded

CONFIGS = Path(__file__).parents[1] / "configs"
DEFAULTS = msgspec.yaml.decode(
    (CONFIGS / "encoder_training/default.yaml").read_bytes(), type=EncoderRecipe
)
SIZE = (32, 16)
TINY = replace(
    DEFAULTS,
    threads=1,
    init="scratch",
    crop_size=SIZE,
    epochs=2,
    steps_per_epoch=2,
    people_per_batch=8,
)
BOXES = np.array([[10 + 40 * i, 10, 30 + 40 * i, 50] for i in range(4)], float)


@dataclass
class Blocks:
    """Four people, each of one colour, on backgrounds that change from frame to frame."""

    seed: int

    def read(self, frames):
        colours = np.random.default_rng(self.seed).integers(0, 256, (4, 3))
        for frame in frames:
            greys = np.random.default_rng([self.seed, frame]).integers(0, 256, (3, 17, 1), np.uint8)
            picture = cv2.resize(greys.repeat(3, axis=2), (170, 120))
            for (x1, y1, x2, y2), colour in zip(BOXES.astype(int), colours, strict=True):
                picture[y1 + 8 : y2 - 8, x1 + 5 : x2 - 5] = colour
            yield picture


def block_clip(seed):
    labels = BoxTable.from_frames([Detections(BOXES, track_ids=[1, 2, 3, 4])] * 12)
    return Clip(f"blocks-{seed}", 4, (170, 120), 12, labels, pictures=Blocks(seed))


CLIPS = [block_clip(seed) for seed in range(6)]


def train(out, recipe=TINY, clips=CLIPS, val_clips=(), seed=0):
    return train_encoder(clips, val_clips, recipe, out, "cpu", seed)


@pytest.fixture
def stills(tmp_path):
    folder = tmp_path / "stills"
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "data.yaml").write_text("names: [puck, player]")
    for name, picture in zip(("a-1", "b-1"), Blocks(9).read([1, 2]), strict=True):
        cv2.imwrite(str(folder / f"images/{name}.png"), picture)
        (folder / f"labels/{name}.txt").write_text(
            "1 0.2 0.25 0.1 0.3\n0 0.5 0.5 0.1 0.1\n\n1 0.5 0.1 0.6 0.1 0.6 0.4 0.5 0.4\n"
        )
    return folder


def test_training_improves_on_clips_it_has_not_seen(tmp_path):
    unseen = [block_clip(seed) for seed in range(100, 106)]
    recipe = replace(TINY, epochs=1, steps_per_epoch=30, people_per_batch=16, learning_rate=0.01)
    weights = load_osnet_weights(str(train(tmp_path, recipe)))
    lineups = Lineups.of_clips(read_clips(unseen, SIZE, 4, 1000), 1, SIZE)
    torch.manual_seed(0)
    before, after = (
        lineups.rank1(lambda crops, model=model: model.eval()(torch.tensor(crops)).detach().numpy())
        for model in (Embedder("osnet_x0_25"), Embedder.from_tensors(weights.tensors, ""))
    )
    assert after > max(before + 10, 85)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, stills):
    recipe = replace(TINY, stills=str(stills))
    unbroken = train(tmp_path / "unbroken", recipe)
    assert str(tmp_path) not in str(read_weights(unbroken)[1])

    train_epoch, started = loop._train_epoch, []

    def interrupted_once(task, steps, schedule, epoch, seed):
        started.append(epoch)
        if started == [0, 1]:
            raise KeyboardInterrupt
        return train_epoch(task, steps, schedule, epoch, seed)

    monkeypatch.setattr(loop, "_train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, recipe)
    with pytest.raises(InputError, match="choose another out="):
        train(tmp_path, recipe, seed=1)
    assert train(tmp_path, recipe).read_bytes() == unbroken.read_bytes()
    train(tmp_path, replace(recipe, epochs=3))
    assert started == [0, 1, 1, 2]


def test_fine_tuning_keeps_the_initial_weights_if_it_only_harms_them(tmp_path, monkeypatch):
    scores = iter([80, 70])
    monkeypatch.setattr(Lineups, "rank1", lambda *_: next(scores))
    recipe = replace(DEFAULTS, epochs=1, steps_per_epoch=1, people_per_batch=4)
    best = train(tmp_path, recipe, val_clips=CLIPS[:1])
    assert load_encoder(str(best)).identity == load_encoder("shipped").identity


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"clips": [replace(CLIPS[0], pictures=None)]}, "blocks-0: .* needs the clip's frames"),
        ({"val_clips": [replace(CLIPS[1], labels=None)]}, "blocks-1: .* labelled with ids"),
        ({"clips": []}, "two labelled people"),
        ({"recipe": replace(TINY, stills="nowhere")}, "nowhere.data.yaml"),
    ],
)
def test_bad_input_stops_training_before_it_writes(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_people_of_one_clip_count_as_different_only_within_a_frame():
    scenes = read_clips(CLIPS[:1], SIZE, 4, 1000)
    batch = BatchSampler(scenes, [], TINY, SIZE).draw(8, np.random.default_rng(0))
    assert batch.crops.shape == (16, *SIZE, 3)
    np.testing.assert_array_equal(batch.different, np.kron(np.eye(2), 1 - np.eye(4)))


def test_degrading_loses_detail_and_keeps_each_crops_colour():
    stripes = np.zeros((64, 32, 3), np.uint8)
    stripes[:, ::2] = 255
    blurred, red = degraded([stripes, np.full_like(stripes, (0, 0, 200))], np.random.default_rng(0))
    assert blurred.shape == stripes.shape
    assert blurred.std() < stripes.std() / 2
    np.testing.assert_allclose(np.median(red, axis=(0, 1)), (0, 0, 200), atol=10)


def test_the_loss_ignores_people_who_may_be_the_same():
    alike = torch.ones(4, 1)
    assert contrastive_loss(alike, torch.zeros(2, 2, dtype=bool), 0.1) == 0
    assert contrastive_loss(alike, ~torch.eye(2, dtype=bool), 0.1) == pytest.approx(np.log(3))


def test_specks_and_duplicate_ids_are_left_out_and_cover_is_measured():
    boxes = [[0, 0, 20, 40], [0, 20, 20, 60], [50, 5, 50, 5], [200, 0, 220, 40], *BOXES[2:]]
    picture = np.zeros((90, 170, 3), np.uint8)
    people = cut_scene(picture, np.array(boxes), np.array([1, 2, 3, 4, 5, 5]), SIZE)
    assert {person: patch.hidden for person, patch in people.items()} == {1: 0.5, 2: 0}


def test_fewer_frames_are_read_to_stay_under_the_crop_limit():
    scenes = read_clips(CLIPS, SIZE, 4, max_crops=100)
    assert 50 < sum(len(scene.people) for clip in scenes for scene in clip) <= 100


def test_stills_give_the_wanted_classes_from_boxes_and_outlines(stills):
    people = read_stills(stills, ["player"], (64, 32))[stills / "images/a-1.png"].people
    sizes = [patch.xyxy[2:] - patch.xyxy[:2] for patch in people.values()]
    np.testing.assert_allclose(sizes, [[17, 36], [17, 36]])

    for part, name in (("images", "a-1.png"), ("labels", "a-1.txt")):
        (stills / part / "more").mkdir()
        (stills / part / "more" / name).write_bytes((stills / part / name).read_bytes())
    assert len(read_stills(stills, ["player"], SIZE)) == 3

    (stills / "labels/b-1.txt").write_text("1 0.2 0.25 0.1 0.3\n1 0.2 oops")
    with pytest.raises(InputError, match=r"b-1\.txt, line 2"):
        read_stills(stills, ["player"], SIZE)


def test_held_out_stills_are_validated_on(tmp_path, stills, caplog):
    recipe = replace(TINY, epochs=1, stills=str(stills), stills_held_out=("b-",))
    with caplog.at_level("INFO", logger="hockeymot"):
        train(tmp_path, recipe)
    assert "rank-1 on stills" in caplog.text
    with pytest.raises(InputError, match="no still's name starts with 'c-'"):
        train(tmp_path, replace(recipe, stills_held_out=("b-", "c-")))


def test_an_encoder_that_sees_everyone_alike_scores_nothing():
    lineups = Lineups.of_clips(read_clips(CLIPS[:1], SIZE, 4, 1000), 1, SIZE)
    assert len(lineups.questions) == 4 * (12 - 4)
    assert lineups.rank1(lambda crops: np.ones((len(crops), 1))) == 0
    assert lineups.rank1(lambda crops: torch.nn.functional.normalize(centres(crops)).numpy()) == 100


def centres(crops):
    return torch.tensor(crops[:, 16, 8]).float()


def test_the_experiment_holds_the_shipped_weights_recipe():
    experiment = msgspec.yaml.decode((CONFIGS / "experiment/osnet.yaml").read_bytes())
    provenance = read_weights(SHIPPED / "osnet.safetensors")[1]["provenance"]
    recipe = experiment["encoder_training"] | {"stills": "player-boxes"}
    assert provenance["recipe"] | {"threads": 1, "degrade_share": 0} == recipe
    assert provenance["seed"] == experiment["seed"]
    assert len(provenance["clips"]) == experiment["data"]["train_clips"]


def test_the_shipped_encoder_finds_simulated_players_again():
    encoder = load_encoder(device="cpu")
    scenes = read_clips([simulate_clip(100_050, duration_s=4, fps=4)], encoder.crop_size, 4, 1000)
    assert Lineups.of_clips(scenes, 0.25, encoder.crop_size).rank1(encoder.embed_crops) > 70
