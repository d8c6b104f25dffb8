import numpy as np
import pytest

from benchmarks.appearance_real import read_shots
from benchmarks.appearance_teams import DRAWS, judge, simulated_shots
from hockeymot.appearance.colours import SIZE, bands, kit_colours
from hockeymot.results.teams import assign_teams, in_crease
from hockeymot.rink.markings import NHL

RED, BLUE, WHITE, BLACK = (30, 30, 190), (150, 50, 20), (215, 215, 215), (25, 25, 25)
STRIPES = np.tile(np.repeat([20, 200], 2), 6)[:, None]
SKATER, GOALIE, OFFICIAL = 0.85 * np.eye(3) + 0.05
BOX = np.array([[80.0, 20, 120, 100]])


def picture(jersey, pants=BLACK, socks=None):
    """One figure on the ice, in a box that is wider than he is."""
    pixels = np.full((120, 200, 3), 225, np.uint8)
    pixels[20:60, 88:112], pixels[60:74, 88:112] = jersey, pants
    pixels[74:100, 88:112] = jersey if socks is None else socks
    return pixels


def wearing(*kit):
    return kit_colours(picture(*kit), BOX)[0]


HOME, AWAY, REFEREE = wearing(RED), wearing(WHITE, BLUE), wearing(STRIPES, BLACK, BLACK)
GAME = [(HOME, SKATER)] * 4 + [(AWAY, SKATER)] * 4


def assign(tracks, seconds=3.0, rink_x_m=np.nan, shots=1, crease_shares=np.nan):
    """Tracks as (colours, role shares), all in view from time 0."""
    colours = np.reshape([colour for colour, _ in tracks], (-1, SIZE))
    votes = np.reshape([shares for _, shares in tracks], (-1, 3))
    seconds, rink_x_m, shots = (np.broadcast_to(x, len(votes)) for x in (seconds, rink_x_m, shots))
    spans_s = np.column_stack([0 * seconds, seconds])
    return assign_teams(colours, votes, seconds, rink_x_m, np.array(crease_shares), shots, spans_s)


def test_colours_hold_through_exposure_white_balance_and_a_letterbox():
    dim = np.pad(picture(RED) * [0.75, 0.65, 0.5], ((0, 100), (0, 0), (0, 0))).astype(np.uint8)
    assert abs(kit_colours(dim, BOX)[0] - HOME).max() < 0.08
    assert abs(wearing(BLUE) - HOME).max() > 0.5


def test_any_box_in_any_picture_gets_shares():
    boxes = np.array([[5, 5, 5, 5], [-90, -90, -50, -10], [0, 0, 900, 900]], float)
    colours = kit_colours(np.zeros((20, 30, 3), np.uint8), boxes)
    np.testing.assert_allclose(bands(colours).sum(axis=2), 1, rtol=1e-5)
    assert kit_colours(picture(RED), boxes[:0]).shape == (0, SIZE)


@pytest.mark.parametrize("step", [1, -1])
def test_the_darker_kit_is_team_0_and_is_drawn_in_its_colour(step):
    found = assign([*GAME, (REFEREE, OFFICIAL)][::step])
    assert found.teams[::step].tolist() == [0] * 4 + [1] * 4 + [-1]
    assert found.roles[::step].tolist() == [0] * 8 + [2]
    assert abs(found.colours_bgr - np.array([RED, WHITE])).max() < 45


def test_colours_overrule_weak_role_votes():
    found = assign([*GAME, (HOME, [0.3, 0, 0.7]), (REFEREE, [0.7, 0, 0.3])])
    assert (found.roles[-2:].tolist(), found.teams[-2:].tolist()) == ([0, 2], [0, -1])


def test_without_role_votes_officials_are_told_by_their_colours():
    found = assign([(colours, [np.nan] * 3) for colours in [HOME] * 4 + [AWAY] * 4 + [REFEREE]])
    assert found.roles.tolist() == [0] * 8 + [2]


def test_a_goalie_goes_by_his_jersey():
    found = assign([*GAME, (wearing(RED, WHITE, WHITE), GOALIE)])
    assert (found.roles[-1], found.teams[-1]) == (1, 0)


def test_a_hidden_goalie_goes_by_his_end_within_a_shot_only():
    hidden = 0.4 * HOME + 0.6 * AWAY
    goalies = [(colours, GOALIE) for colours in (HOME, hidden, hidden, AWAY)]
    found = assign(GAME + goalies, rink_x_m=[0] * 8 + [25] * 4, shots=[1] * 10 + [2] * 2)
    assert found.teams[8:].tolist() == [0, 0, 1, 1]


def test_a_skater_taken_for_a_goalie_keeps_his_team():
    found = assign([*GAME, (HOME, GOALIE), (AWAY, GOALIE)], [3] * 9 + [1], [0] * 8 + [25] * 2)
    assert found.teams[8:].tolist() == [0, 1]


def test_a_weak_goalie_vote_counts_only_near_a_goal():
    votes = [(HOME, [0.4, 0.6, 0]), (HOME, [0.6, 0.4, 0])]
    found = assign(GAME + votes, rink_x_m=[0] * 9 + [-26])
    assert found.roles[8:].tolist() == [0, 1]


@pytest.mark.parametrize(("kits", "team"), [((RED, (30, 30, 170)), 0), ((WHITE, (200,) * 3), 1)])
def test_one_team_alone_is_not_split(kits, team):
    assert assign([(wearing(kit), SKATER) for kit in kits * 2]).teams.tolist() == [team] * 4


def test_ten_skaters_at_once_are_two_teams_however_alike():
    found = assign([(wearing(kit), SKATER) for kit in [(30, 30, 150), RED] * 5])
    assert found.teams.tolist() == [0, 1] * 5


def test_brief_junk_does_not_become_a_team():
    junk = [(wearing((20, 200, 20), (20, 200, 20)), SKATER)] * 30
    assert assign(GAME + junk, [5.0] * 8 + [0.1] * 30).teams[:8].tolist() == [0] * 4 + [1] * 4


def test_no_tracks_or_only_officials_give_no_teams():
    assert assign([]).teams.shape == (0,)
    assert assign([(REFEREE, OFFICIAL)] * 2).teams.tolist() == [-1, -1]


def test_a_whole_game_of_tracks_is_sorted_across_its_shots():
    rng = np.random.default_rng(0)
    teams, cover = rng.integers(2, size=30_000), rng.uniform(0, 0.25, (30_000, 1))
    kits = np.array([HOME, AWAY])
    colours = (1 - cover) * kits[teams] + cover * kits[1 - teams]
    found = assign([(row, SKATER) for row in colours], shots=np.arange(30_000) // 20)
    np.testing.assert_array_equal(found.teams, teams)


def share_right(shots):
    rng = np.random.default_rng(0)
    right = [judge(shot, rng)["blurred"][0] for shot in shots for _ in range(DRAWS)]
    return np.concatenate(right).mean()


def test_simulated_teams_are_told_apart():
    assert share_right(simulated_shots(2)) >= 0.97


def test_real_teams_are_told_apart(real_data):
    assert share_right(read_shots(real_data / "data")) >= 0.97


@pytest.mark.parametrize("votes", [[0.75, 0.2, 0.05], [np.nan] * 3])
def test_whoever_stays_in_the_crease_is_the_goalie(votes):
    places_m = np.array([[0, 0]] * 8 + [[-26.3, 0.5], [26.5, 0], [26, 6], [np.nan] * 2])
    shares = np.where(np.isnan(places_m[:, 0]), np.nan, in_crease(places_m, NHL))
    seconds = [3] * 9 + [0.4, 3, 3]
    found = assign(GAME + [(HOME, votes)] * 4, seconds, places_m[:, 0], crease_shares=shares)
    assert found.roles[8:].tolist() == [1, 0, 0, 0]


def test_a_kit_of_two_colours_is_drawn_in_one_of_them_and_not_in_their_blend():
    blurred = (
        0.4 * wearing((100, 20, 20)) + 0.37 * wearing((20, 20, 100)) + 0.23 * wearing((100, 20, 80))
    )
    blue, _, red = assign([(blurred, SKATER), (AWAY, SKATER)] * 4).colours_bgr[0].astype(int)
    assert max(blue, red) > 2 * min(blue, red)
