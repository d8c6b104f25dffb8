"""Each track's role and team, from the colours of all the tracks of a video and no labels."""

from dataclasses import dataclass

import numpy as np

from hockeymot.appearance.colours import GREYS, JERSEY, PALETTE_BGR, PANTS, YELLOW, bands
from hockeymot.detections import ROLES
from hockeymot.rink.markings import Rink

_SKATER, _GOALIE, _OFFICIAL = map(ROLES.index, ("skater", "goalie", "official"))

# Tracks are compared by the Hellinger distance of their colours, with these weights on the bands.
_BAND_WEIGHTS = np.array([0.7, 0.1, 0.2])
_OFFICIAL_BAND_WEIGHTS = np.array([0.45, 0.25, 0.3])  # black trousers set an official apart
_DISTANCE_PER_LOGIT = 0.035
_FARTHEST_PLAYER, _FARTHEST_OFFICIAL = 0.28, 0.62  # that most are from their own kit
# Two groups are two teams if they differ this much in colour or in their jerseys' lightness.
_LEAST_DISTANCE, _LEAST_CONTRAST = 0.56, 0.15
_LIGHT_FROM = 0.47  # a jersey's lightness, which trim and blur draw towards the middle
_LEAST_LEAN = 0.04  # towards one kit, where 1 is all the way from the middle
_LONGEST_VOTE_S = 8.0  # so that a goalie or a spectator who is always in view is not a team
_MOST_SKATERS = 6
_END_FROM_M = 15.0  # from centre ice
_GOALIE_ODDS = ((_END_FROM_M, 22, 25), (0.1, 1, 2))  # metres from centre ice; factors on his vote
_CREASE_REACH_M = 1.7  # from a point a stride in front of the goal
_CREASE_TELLS_IN_S = 3.0  # each second up to this, in or out of it, counts one logit

# Stripes blur to greys, over black trousers. Officials keep near the boards' yellow strip.
_OFFICIAL_COLOURS = np.zeros((3, len(PALETTE_BGR)))
_OFFICIAL_COLOURS[:, [*range(GREYS), YELLOW]] = [
    [0.08, 0.31, 0.48, 0.11, 0.01, 0.01],
    [0.38, 0.32, 0.16, 0.06, 0.01, 0.07],
    [0.22, 0.21, 0.17, 0.23, 0.05, 0.12],
]
_ROLES_UNSEEN = np.array([0.85, 0.05, 0.1])  # stands in for a detector that knows no roles
_LIGHTNESS = PALETTE_BGR @ (0.114, 0.587, 0.299) / 255
_PLAIN_KITS_BGR = np.array([[60, 60, 60], [240, 240, 240]], np.uint8)


@dataclass(frozen=True, eq=False)
class Teams:
    """What T tracks are.

    Attributes:
        roles: (T,) index into `ROLES`.
        teams: (T,) 0 for the darker kit, 1 for the lighter, -1 for officials and where unknown.
        colours_bgr: (2, 3) uint8 main colours of the jerseys; dark grey or white for one not seen.
    """

    roles: np.ndarray
    teams: np.ndarray
    colours_bgr: np.ndarray


def in_crease(rink_xy: np.ndarray, rink: Rink) -> np.ndarray:
    """(N,) whether each position is where a goalie stands."""
    return np.hypot(abs(rink_xy[:, 0]) - rink.goal_line_x_m + 0.7, rink_xy[:, 1]) < _CREASE_REACH_M


def assign_teams(
    colours: np.ndarray,
    role_shares: np.ndarray,
    weights: np.ndarray,
    rink_x_m: np.ndarray,
    crease_shares: np.ndarray,
    shots: np.ndarray,
    spans_s: np.ndarray,
) -> Teams:
    """Find the two kits among the tracks of a whole video, and who wears which.

    Args:
        colours: (T, D) each track's mean of `kit_colours`.
        role_shares: (T, 3) its mean of the detector's probabilities of `ROLES`; NaN if it has none.
        weights: (T,) seconds for which it was seen.
        rink_x_m: (T,) its mean place along the rink; NaN where unknown.
        crease_shares: (T,) how much of its time it spent `in_crease`; NaN where unknown.
        shots: (T,) the number of its shot.
        spans_s: (T, 2) its first and last time.
    """
    shares = bands(np.asarray(colours, np.float64))
    looks = np.sqrt(shares)
    votes = np.where(np.isfinite(role_shares), role_shares, _ROLES_UNSEEN)
    says = weights.clip(1e-3, _LONGEST_VOTE_S)
    odds = np.nan_to_num(np.interp(abs(rink_x_m), *_GOALIE_ODDS), nan=1)
    odds *= np.exp(np.nan_to_num(2 * crease_shares - 1) * weights.clip(max=_CREASE_TELLS_IN_S))
    goalie = odds * votes[:, _GOALIE] > votes[:, _SKATER]
    voted = votes[:, _OFFICIAL].clip(0.02, 0.98)
    voted_logit = np.log(voted / (1 - voted))

    to_official = _distances(looks, np.sqrt(_OFFICIAL_COLOURS)[None], _OFFICIAL_BAND_WEIGHTS)[:, 0]
    official = voted > 0.5
    for _ in range(3):
        skater = ~official & ~goalie
        models = skater if skater.any() else ~official
        if not models.any():
            return Teams(np.full(len(looks), _OFFICIAL), np.full(len(looks), -1), _PLAIN_KITS_BGR)
        crowded = _mean_count(spans_s[skater], weights[skater]) > _MOST_SKATERS
        kits = _find_kits(looks[models], says[models], crowded)
        to_kit = _distances(looks, kits, _OFFICIAL_BAND_WEIGHTS).min(axis=1)
        # A black or a white kit blurs to greys too, so an official must also be unlike both teams.
        evidence = np.minimum(to_kit - _FARTHEST_PLAYER, _FARTHEST_OFFICIAL - to_official)
        official = voted_logit + evidence / _DISTANCE_PER_LOGIT > 0

    lightness = _lightness(kits)
    names = (
        lightness.argsort().argsort() if len(kits) == 2 else (lightness > _LIGHT_FROM).astype(int)
    )
    teams = np.full(len(looks), names[0])
    if len(kits) == 2:
        lean = _lean(looks, kits, _BAND_WEIGHTS)
        goalies = np.flatnonzero(goalie & ~official)
        by_jersey = _lean(looks[goalies], kits, np.eye(3)[JERSEY])  # his pads are any colour
        lean[goalies] = _pool_by_end(by_jersey, says[goalies], rink_x_m[goalies], shots[goalies])
        teams = np.where(abs(lean) < _LEAST_LEAN, -1, names[(lean > 0).astype(int)])
    colours_bgr = _PLAIN_KITS_BGR.copy()
    colours_bgr[names] = list(map(_main_colour, kits**2, lightness))
    roles = np.select([official, goalie], [_OFFICIAL, _GOALIE], _SKATER)
    return Teams(roles, np.where(official, -1, teams), colours_bgr)


def _distances(looks: np.ndarray, kits: np.ndarray, band_weights: np.ndarray) -> np.ndarray:
    """(T, K) between (T, 3, palette) and (K, 3, palette) square roots of shares."""
    return np.sqrt(((looks[:, None] - kits) ** 2).sum(axis=3) @ band_weights)


def _lean(looks: np.ndarray, kits: np.ndarray, band_weights: np.ndarray) -> np.ndarray:
    """(T,) places on the line from the first kit, at -1, to the second, at 1."""
    first, second = _distances(looks, kits, band_weights).T
    return (first**2 - second**2) / (_distances(kits, kits, band_weights)[0, 1] ** 2 + 1e-9)


def _find_kits(looks: np.ndarray, says: np.ndarray, crowded: bool) -> np.ndarray:
    """(2, 3, palette) by weighted 2-means, or (1, 3, palette) if one team is all there is."""
    together = np.average(looks, 0, says)[None]
    offsets = ((looks - together) * np.sqrt(_BAND_WEIGHTS)[:, None]).reshape(len(looks), -1)
    axes = np.linalg.eigh(offsets.T * says @ offsets).eigenvectors[:, -2:]
    best, least_cost = together, np.inf
    lightness = _lightness(looks)
    for second in (lightness > np.average(lightness, 0, says), *(offsets @ axes > 0).T):
        for _ in range(10):
            if second.all() or not second.any():
                break
            kits = np.array([np.average(looks, 0, says * side) for side in (~second, second)])
            distances = _distances(looks, kits, _BAND_WEIGHTS)
            second = distances[:, 1] < distances[:, 0]
            if (cost := says @ distances.min(axis=1)) < least_cost:
                best, least_cost = kits, cost
    apart = _distances(best, best, _BAND_WEIGHTS).max()
    distinct = apart >= _LEAST_DISTANCE or np.ptp(_lightness(best)) >= _LEAST_CONTRAST
    return best if distinct or crowded else together


def _lightness(kits: np.ndarray) -> np.ndarray:
    """(K,) of the jerseys, from 0 to 1."""
    jerseys = kits[:, JERSEY] ** 2
    return jerseys @ _LIGHTNESS / jerseys.sum(axis=1)


def _mean_count(spans_s: np.ndarray, seen_s: np.ndarray) -> float:
    """How many of these tracks are in view at once, over the time when any is."""
    starts, stops = spans_s[spans_s[:, 0].argsort()].T
    covered_until = np.maximum.accumulate(np.append(-np.inf, stops))[:-1]
    covered_s = (stops - np.maximum(starts, covered_until)).clip(0).sum()
    return float(seen_s.sum() / (covered_s + 0.5))


def _pool_by_end(
    lean: np.ndarray, says: np.ndarray, rink_x_m: np.ndarray, shots: np.ndarray
) -> np.ndarray:
    """Goalies' leans, drawn together: within a shot, each end of the rink belongs to one team."""
    end = np.where(abs(rink_x_m) >= _END_FROM_M, np.sign(rink_x_m), 0)
    shot = np.unique(shots, return_inverse=True)[1]
    right = np.bincount(shot, end * says * lean) / (np.bincount(shot, abs(end) * says) + 1e-9)
    return lean + end * right[shot]  # a skater taken for a goalie still keeps his clear colours


def _main_colour(shares: np.ndarray, lightness: float) -> np.ndarray:
    """The BGR colour that a viewer would name for a kit's (3, palette) shares."""
    light = lightness > _LIGHT_FROM
    if shares[JERSEY, GREYS:].sum() < (0.5 if light else 0.15):
        return _PLAIN_KITS_BGR[int(light)]
    worn, palette = shares[[JERSEY, PANTS], GREYS:].sum(axis=0), PALETTE_BGR[GREYS:]
    # Only close hues are pooled: red and blue blur to a purple that nobody wears.
    akin = np.corrcoef(palette).clip(0) ** 8
    return np.average(palette, 0, worn * akin[(akin @ worn).argmax()]).round()
