"""What every tracker promises."""

import pickle
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import SIZE, TRACKERS, box, ids_of, play, run, skater

from hockeymot import Detections, Frame, InputError, load_tracker
from hockeymot.cli.config import compose_call
from hockeymot.cues import observe
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.simulation.dataset import SimulatedData, load_sim
from hockeymot.simulation.detector import DetectorErrors, detect
from hockeymot.trackers.loading import tracker_settings

BASELINES = ("deep_sort", "sort", "bytetrack", "botsort")
OURS = pytest.mark.parametrize("name", TRACKERS)
EVERY = pytest.mark.parametrize("name", TRACKERS + BASELINES)
CAUSAL = pytest.mark.parametrize("name", TRACKERS[:3] + BASELINES)


@pytest.fixture(scope="module")
def noisy():
    (clip,) = load_sim(SimulatedData(1, 1, 1, 6, 15, SIZE, "fair"), "val", "stay")
    return list(observe(clip, "file", (), None).frames())


def tracks(results):
    """Each track's boxes, whatever it is called."""
    by_id = {}
    for frame, result in enumerate(results):
        for track_id, xyxy in zip(result.track_ids, result.xyxy, strict=True):
            by_id.setdefault(track_id, []).append((frame, *xyxy))
    return np.array([(n, *row) for n, rows in enumerate(sorted(by_id.values())) for row in rows])


@OURS
def test_players_far_apart_keep_their_ids(name):
    results = run(name, play(skater(200, 200, 90), skater(900, 450, -90, 20), skater(700, 100)))
    assert sorted(ids_of(results, player) for player in range(3)) == [[1], [2], [3]]
    assert all(len(result) == 3 for result in results)


@EVERY
def test_a_cut_ends_tracks_and_no_id_is_used_again(name):
    frames = play(skater(300, 300, 30))
    frames[30] = frames[30]._replace(cut=True)
    results = run(name, frames)
    assert (ids_of(results[:30], 0), ids_of(results[30:], 0)) == ([1], [2])


@EVERY
def test_row_order_does_not_matter(name, noisy):
    backwards = [frame._replace(detections=frame.detections[::-1]) for frame in noisy]
    np.testing.assert_allclose(tracks(run(name, backwards)), tracks(run(name, noisy)), atol=0.01)


@EVERY
def test_picture_size_does_not_matter(name, noisy):
    doubled = [
        f._replace(detections=f.detections.replace(xyxy=2 * f.detections.xyxy)) for f in noisy
    ]
    large = load_tracker(name, image_size=(2560, 1440)).track(doubled)
    np.testing.assert_allclose(
        tracks(large) / [1, 1, 2, 2, 2, 2], tracks(run(name, noisy)), atol=0.01
    )


@CAUSAL
def test_update_gives_what_track_gives_and_two_trackers_do_not_meet(name, noisy):
    first, second = (load_tracker(name, image_size=SIZE) for _ in range(2))
    updates = [[t.update(f.detections, f.time_s) for t in (first, second)] for f in noisy]
    for alone, (a, b) in zip(run(name, noisy), updates, strict=True):
        assert alone.track_ids.tolist() == a.track_ids.tolist() == b.track_ids.tolist()


def scene(seed):
    """A second of simulated play through a random detector, with every cue."""
    rng = np.random.default_rng(seed)
    clip = simulate_clip(seed % 3, duration_s=1, fps=15, image_size=SIZE)
    errors = DetectorErrors.random(rng)
    found, _ = detect(clip.labels, np.arange(15) / 15, SIZE, errors, rng)
    seen = observe(replace(clip, detections=found), "file", ("camera", "rink"), None)
    looks = rng.normal(size=(len(found), 8)) + 3
    return list(replace(seen, table=seen.table.replace(embeddings=looks)).frames()), rng


seeds = given(seed=st.integers(0, 2**32))


@EVERY
@settings(max_examples=8)
@seeds
def test_ids_are_distinct_in_any_row_order_and_the_input_is_unchanged(name, seed):
    frames, rng = scene(seed)
    before = pickle.dumps(frames)
    results = run(name, frames)
    assert pickle.dumps(frames) == before
    assert all(len(set(result.track_ids)) == len(result) for result in results)
    shuffled = [f._replace(detections=f.detections[rng.permutation(len(f[0]))]) for f in frames]
    np.testing.assert_allclose(tracks(run(name, shuffled)), tracks(results), atol=0.01)


@CAUSAL
@settings(max_examples=5)
@seeds
def test_no_answer_depends_on_a_later_frame(name, seed):
    (frames, rng), (others, _) = scene(seed), scene(seed + 1)
    now = rng.integers(1, len(frames))
    futures = [run(name, frames)[:now], run(name, frames[:now] + others[now:])[:now]]
    for a, b in zip(*futures, strict=True):
        assert (a.track_ids.tolist(), a.xyxy.tolist()) == (b.track_ids.tolist(), b.xyxy.tolist())


odd_boxes = st.lists(
    st.tuples(
        st.integers(-300, 1500),
        st.integers(-300, 900),
        st.sampled_from([0, 1, 60, 2000]),
        st.sampled_from([0, 110]),
        st.sampled_from([0, 0.4, 1]),
    ),
    max_size=6,
)


@EVERY
@pytest.mark.filterwarnings("ignore:.*duplicate timestamp")
@given(
    script=st.lists(
        st.tuples(odd_boxes, st.sampled_from([0, 0.03, 0.5, 100]), st.integers(1, 4)), max_size=6
    )
)
def test_odd_boxes_and_steps_are_ordinary_input(name, script):
    frames, time_s = [], 0
    for rows, step_s, repeats in script:
        for _ in range(repeats):
            time_s += step_s
            frames.append(
                Frame(Detections([box(*row[:4]) for row in rows], [row[4] for row in rows]), time_s)
            )
    for frame, result in zip(frames, run(name, frames), strict=True):
        detected = result.source_index[result.source_index >= 0]
        assert len(set(result.track_ids)) == len(result) and (result.track_ids > 0).all()
        assert len(set(detected)) == len(detected) and (detected < len(frame.detections)).all()
        Detections(result.xyxy, result.scores)  # raises unless they are valid


@EVERY
def test_time_may_not_go_back_and_a_frame_has_a_limit(name):
    with pytest.raises(InputError, match="went back"):
        run(name, [Frame(Detections([]), 1), Frame(Detections([]), 0)])
    with pytest.raises(InputError, match="limit is 500"):
        run(name, [Frame(Detections([box(0, 0)] * 501), 0)])


@EVERY
def test_embeddings_may_change_their_length_only_at_a_cut(name):
    first, second = (
        Frame(Detections([box(300, 300)], embeddings=np.ones((1, size))), time_s)
        for size, time_s in ((4, 0), (6, 0.1))
    )
    with pytest.raises(InputError, match="from 4 to 6 in one shot"):
        run(name, [first, second])
    assert len(run(name, [first, second._replace(cut=True)])) == 2


@EVERY
def test_the_config_files_hold_the_librarys_defaults(name):
    values = compose_call("track", [f"tracker={name}"]).settings["tracker"]
    assert values == {"name": name} | asdict(tracker_settings(name, {}))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "mine"}, "choose paper, online, offline, deep_eiou"),
        ({"keep_lost": 1}, "did you mean tracker.keep_lost_s"),
        ({"report_above": 7}, "tracker.report_above"),
        ({"cues": ["colour"]}, "cues"),
        ({"image_size": (0, 720)}, "image_size"),
        ({"checkpoint": "nowhere.safetensors"}, "no such file"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        load_tracker(**{"image_size": SIZE} | options)


def test_tracking_boxes_loads_nothing_heavy():
    for name in TRACKERS:
        run(name, play(skater(300, 300))[:3])  # fills the caches
    program = f"""
import sys, hockeymot
assert "numpy" not in sys.modules
for name in {TRACKERS}:
    frames = [hockeymot.Frame(hockeymot.Detections([[0, 0, 60, 110]]), t) for t in (0, 0.1)]
    list(hockeymot.load_tracker(name, image_size={SIZE}, device="cpu").track(frames))
print(sorted({{"torch", "cv2", "hydra", "pandas", "av"}} & sys.modules.keys()))
"""
    assert (
        subprocess.run(
            [sys.executable, "-c", program], check=True, capture_output=True, text=True
        ).stdout
        == "[]\n"
    )
