"""One frame of the online tracker, before and after its network."""

import numpy as np

from hockeymot.compiled import compiled, inner
from hockeymot.graph.hypotheses import REPORT, choose, correct_box
from hockeymot.trackers.online import motion, state
from hockeymot.trackers.online.features import hypotheses, margins, similarity
from hockeymot.trackers.online.state import LAST, TRACK, describe_boxes, mean, note

_SHORTEST_STEP_S = 1e-3
_LEAST_SIZE = 1 / 360  # of the picture's height: what a box without area is taken to have


@compiled
def propose(
    tracks: np.ndarray,
    looks: np.ndarray,
    scenes: np.ndarray,
    xyxy: np.ndarray,
    scores: np.ndarray,
    embeddings: np.ndarray,
    rink_xy: np.ndarray,
    camera_motion: np.ndarray,
    step_s: float,
    keep_lost_s: float,
) -> tuple[np.ndarray, ...]:
    """Move the tracks on to this frame. Returns those still kept and their looks, the detections'
    facts, and what `hypotheses` returns."""
    scene = scenes[0]
    scene.step_s = max(step_s, _SHORTEST_STEP_S)
    tracks, looks = _still_kept(tracks, looks, scene, keep_lost_s, embeddings.shape[1])
    facts = describe_boxes(xyxy, scores, _LEAST_SIZE * scene.picture[1])
    state.take_stock(scene, scene.step_s)
    for j in range(len(facts)):  # a little, so that the first frame has a scale
        _note_box(scene, facts[j], 1e-3 * scores[j] + 1e-5)
    scene.height = np.exp(mean(scene, state.LOG_HEIGHT, np.log(scene.picture[1] / 6)))
    motion.predict(tracks, scene, camera_motion)
    motion.vote_on_camera(tracks, facts, scene)
    return (tracks, looks, facts, *hypotheses(tracks, looks, facts, embeddings, rink_xy, scene))


@inner
def _still_kept(
    tracks: np.ndarray, looks: np.ndarray, scene: np.record, keep_lost_s: float, looks_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """A track is kept longer the longer it was seen, and always for the next step within reason."""
    count = 0
    if looks.shape[1] < looks_size:
        looks = np.zeros((len(tracks), looks_size), np.float32)
    for i in range(len(tracks)):
        track = tracks[i]
        earned_s = 0.2 + 4 * (track.age_s - track.unseen_s) + 0.3 * (track.track_id > 0)
        kept = track.unseen_s <= min(earned_s, keep_lost_s) and scene.step_s <= max(
            keep_lost_s, 1.0
        )
        if kept:
            tracks[count] = track
            for k in range(looks.shape[1]):
                looks[count, k] = looks[i, k]
            count += 1
    return tracks[:count], looks[:count]


@inner
def _note_box(scene: np.record, fact: np.record, weight: float) -> None:
    note(scene, state.LOGIT, fact.logit, weight)
    note(scene, state.LOGIT_SQUARED, fact.logit**2, weight)
    note(scene, state.LOG_HEIGHT, np.log(fact.box[3]), weight)
    note(scene, state.FOOT_Y, fact.box[1] + fact.box[3] / 2, weight)


@compiled
def commit(
    tracks: np.ndarray,
    looks: np.ndarray,
    scenes: np.ndarray,
    facts: np.ndarray,
    xyxy: np.ndarray,
    scores: np.ndarray,
    embeddings: np.ndarray,
    rink_xy: np.ndarray,
    expected: np.ndarray,
    ends: np.ndarray,
    members: np.ndarray,
    outputs: np.ndarray,
    report_logit: float,
    hidden_logit: float,
    refine: bool,
) -> tuple[np.ndarray, ...]:
    """Act on the network's outputs. Returns the tracks and looks; each node's row and its
    probability; and the reported boxes' corners, scores, ids and source rows."""
    scene, old = scenes[0], len(tracks)
    vouched_logit = state.least_vouched_logit(scene)
    refine = refine and scene.jitter > state.STEADY_JITTER
    chosen, probability = choose(outputs, ends, members)
    # Each track's node, row and detection. A detection that no track took starts one.
    nodes, box_of, count = np.empty(len(members), np.int64), np.empty(len(members), np.int64), 0
    for node in range(len(members)):
        if node < old or chosen[node] == node:
            nodes[count], box_of[count] = node, max(ends[chosen[node], 1] - old, -1)
            count += 1
    motion.follow_camera(tracks, facts, box_of, scene)
    _note_strangers(scene, embeddings)

    grown, grown_looks = np.zeros(count, TRACK), np.zeros((count, looks.shape[1]), np.float32)
    boxes, box_scores = np.empty((count, 4)), np.empty(count)
    ids, sources, shown = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for i in range(count):
        j, output = box_of[i], outputs[chosen[nodes[i]]]
        if i < old:
            grown[i] = tracks[i]
            for k in range(looks.shape[1]):
                grown_looks[i, k] = looks[i, k]
        track = grown[i]
        if i >= old:
            motion.start(track, facts[j], scene)
            track.first_detection, track.hit_rate = scene.detections + j, 1.0
        else:
            _note_step(track, scene, j >= 0, probability[i])
        if j >= 0:
            _take(track, facts[j], rink_xy, j, scene)
            if len(embeddings):
                _take_looks(track, grown_looks[i], embeddings[j], facts[j].covered, scene)

        if j >= 0:
            track.shown = output[REPORT] > report_logit or facts[j].logit >= vouched_logit
            box, score = _row(xyxy, j), scores[j]
        else:
            has_area = expected[i, 2] > expected[i, 0] and expected[i, 3] > expected[i, 1]
            track.shown = output[REPORT] > hidden_logit and track.track_id > 0 and has_area
            box, score = _row(expected, i), 1 / (1 + np.exp(-output[REPORT]))
        if track.shown:
            boxes[shown, 0], boxes[shown, 1], boxes[shown, 2], boxes[shown, 3] = box
            box_scores[shown] = score
            if j < 0 or refine:
                correct_box(boxes[shown], output)
            if not track.track_id:
                scene.last_id += 1
                track.track_id = scene.last_id
            ids[shown], sources[shown] = track.track_id, j
            shown += 1
    scene.detections += len(facts)
    reported = boxes[:shown], box_scores[:shown], ids[:shown], sources[:shown]
    return (grown, grown_looks, chosen, probability, *reported)


@inner
def _row(xyxy: np.ndarray, row: int) -> tuple[float, float, float, float]:
    return xyxy[row, 0], xyxy[row, 1], xyxy[row, 2], xyxy[row, 3]


@inner
def _note_step(track: np.record, scene: np.record, seen: bool, probability: float) -> None:
    step_s = scene.step_s
    in_the_open = min(margins(track.box[LAST], scene)) > 0.4  # where nobody just leaves
    if track.track_id and not track.misses and in_the_open:
        note(scene, state.MISSED, 1.0 - seen, step_s)
    if not track.misses:
        note(scene, state.FLEETING, 1.0 * (not seen and track.hits < 3), step_s)
    recent = 1 - np.exp(-step_s / 0.5)
    track.hit_rate += recent * (seen - track.hit_rate)
    track.doubt = max(track.doubt * (1 - recent), 1 - probability)
    track.age_s += step_s
    track.unseen_s += step_s
    track.misses += not seen


@inner
def _take(track: np.record, fact: np.record, rink_xy: np.ndarray, j: int, scene: np.record) -> None:
    growth = 0.0
    if track.hits and not track.misses:
        growth = min(max(np.log(fact.box[3] / track.box[LAST, 3]), -0.25), 0.25)
        if track.track_id:
            _note_box(scene, fact, scene.step_s)
            note(scene, state.GROWTH, abs(growth), scene.step_s)
            note(scene, state.GROWTH_REVERSAL, -growth * track.growth, scene.step_s)
    rink_x, rink_y = (rink_xy[j, 0], rink_xy[j, 1]) if len(rink_xy) else (np.nan, np.nan)
    motion.correct(track, fact, rink_x, rink_y, scene)
    track.hits += 1
    track.mean_logit += max(1 / track.hits, min(scene.step_s, 1.0)) * (
        fact.logit - track.mean_logit
    )
    track.last_logit, track.covered, track.growth = fact.logit, fact.covered, growth
    track.unseen_s = track.misses = 0.0
    track.last_detection = scene.detections + j


@inner
def _take_looks(
    track: np.record, looks: np.ndarray, embedding: np.ndarray, covered: float, scene: np.record
) -> None:
    """Keep a running mean that trusts a covered player's looks less."""
    if track.looks_weight > 0 and track.track_id:
        cosine = similarity(looks, embedding)
        note(scene, state.ALIKE, cosine, scene.step_s)
        note(scene, state.ALIKE_SQUARED, cosine**2, scene.step_s)
    weight = (1.05 - covered) ** 3
    track.looks_weight = track.looks_weight * np.exp(-scene.step_s * weight / 0.6) + weight
    length = np.sqrt((embedding * embedding).sum()) + 1e-20
    for k in range(len(embedding)):
        looks[k] += weight / track.looks_weight * (embedding[k] / length - looks[k])


@inner
def _note_strangers(scene: np.record, embeddings: np.ndarray) -> None:
    """The mean cosine between one frame's boxes follows from the length of their sum."""
    count = len(embeddings)
    if count < 2:
        return
    total = np.zeros(embeddings.shape[1])
    for embedding in embeddings:
        length = np.sqrt((embedding * embedding).sum()) + 1e-20
        for k in range(len(embedding)):
            total[k] += embedding[k] / length
    note(scene, state.UNLIKE, ((total * total).sum() - count) / (count * (count - 1)), scene.step_s)
