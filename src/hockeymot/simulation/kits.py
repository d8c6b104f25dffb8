"""What everybody wears, as textures for the parts of the body."""

import colorsys
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from hockeymot.drawing.shapes import lettering
from hockeymot.simulation.roster import IS_GOALIE, IS_OFFICIAL, PEOPLE, REFEREES, TEAMS, Roster

TEXELS = 64
_FRONT, _BACK = 0, 1
_WHITE, _BLACK = np.array([238.0, 240, 240]), np.array([30.0, 27, 27])
_ARMBAND = np.array([30.0, 95, 245])
_PALE_SKIN, _DARK_SKIN = np.array([150.0, 170, 220]), np.array([55.0, 75, 115])
_CONSONANTS, _VOWELS = list("BDKLMRSTV"), list("AEIOU")


class Garment(IntEnum):
    JERSEY = 0
    HEAD = 1
    SLEEVE = 2
    CUFF = 3
    GLOVE = 4
    THIGH = 5
    SHIN = 6
    SKATE = 7
    SHAFT = 8
    BLADE = 9


@dataclass(frozen=True, eq=False)
class Kit:
    """A team's BGR colours and cut. `stripes` are (top row, bottom row, colour) on each band."""

    jersey: np.ndarray
    yoke: np.ndarray
    pants: np.ndarray
    helmet: np.ndarray
    print_colour: np.ndarray
    accent: np.ndarray
    stripes: list[tuple[int, int, np.ndarray]]
    initial: str


def vivid_colour(rng: np.random.Generator, least_value: float = 0.3) -> np.ndarray:
    """A BGR colour of the kind that teams and advertisers choose: mostly reds and blues."""
    hue = rng.choice([0.99, 0.99, 0.04, 0.12, 0.4, 0.5, 0.6, 0.62, 0.64, 0.75]) + rng.normal(
        0, 0.01
    )
    rgb = colorsys.hsv_to_rgb(hue % 1, rng.uniform(0.65, 0.92), rng.uniform(least_value, 0.9))
    return 255 * np.array(rgb[::-1])


def made_up_word(rng: np.random.Generator) -> str:
    return "".join(rng.choice(_CONSONANTS) + rng.choice(_VOWELS) for _ in range(rng.integers(2, 5)))


def design_kits(rng: np.random.Generator) -> list[Kit]:
    """Two teams' kits: one coloured or dark, the other white."""
    kits = []
    for white in rng.permutation([False, True]):
        colour = _BLACK if rng.random() < 0.15 else vivid_colour(rng) * rng.uniform(0.7, 1)
        accent = vivid_colour(rng, least_value=0.7)
        jersey, contrast = (_WHITE, colour) if white else (colour, _WHITE)
        band = int(rng.integers(6, 13))
        kits.append(
            Kit(
                jersey=jersey,
                yoke=(jersey, jersey, accent, colour)[rng.integers(4)],
                pants=_BLACK if rng.random() < 0.4 else 0.8 * colour,
                helmet=_WHITE if white else 0.8 * colour,
                print_colour=contrast,
                accent=accent,
                stripes=[(-band, band, contrast), (-band // 3, band // 3, accent)],
                initial=rng.choice(_CONSONANTS),
            )
        )
    return kits


def dress(rng: np.random.Generator, roster: Roster, kits: list[Kit]) -> np.ndarray:
    """(PEOPLE, garments, front and back, TEXELS, TEXELS, 3) BGR textures, top row uppermost."""
    outfits = np.empty((PEOPLE, len(Garment), 2, TEXELS, TEXELS, 3), np.float32)
    for person, outfit in enumerate(outfits):
        number = str(roster.numbers[person])
        skin = _PALE_SKIN + rng.beta(0.7, 3) * (_DARK_SKIN - _PALE_SKIN)
        if IS_OFFICIAL[person]:
            _dress_official(outfit, number, skin, referee=person in range(PEOPLE)[REFEREES])
        else:
            _dress_player(rng, outfit, number, kits[TEAMS[person]], goalie=IS_GOALIE[person])
        face = outfit[Garment.HEAD]
        face[:, 40:] = skin * 0.85
        face[_FRONT, 27:, 12:52] = skin * (0.5 if IS_GOALIE[person] else 1)
        hair = rng.uniform(0.15, 0.7) * np.array([70, 110, 150])
        face[_BACK, 38 : rng.integers(40, 60)] = hair
        if rng.random() < 0.35:
            face[_FRONT, 47:] = hair
        outfit[Garment.SKATE] = _BLACK
        outfit[Garment.SKATE, :, 50:] = _WHITE * rng.uniform(0.2, 0.8)
    return outfits.astype(np.uint8)


def _dress_player(
    rng: np.random.Generator, outfit: np.ndarray, number: str, kit: Kit, goalie: bool
) -> None:
    outfit[:] = kit.jersey
    for garment, row in ((Garment.CUFF, 20), (Garment.SHIN, 30)):
        for top, bottom, colour in kit.stripes:
            outfit[garment, :, row + top : row + bottom] = colour
    jersey = outfit[Garment.JERSEY]
    jersey[:, :10] = outfit[Garment.SLEEVE, :, :18] = kit.yoke
    for top, bottom, colour in kit.stripes:
        jersey[:, 50 + top // 3 : 50 + bottom // 3] = colour
    jersey[:, 55:] = kit.pants
    _print(jersey[_BACK], made_up_word(rng), (13, 17), 30, kit.print_colour)
    _print(jersey[_BACK], number, (20, 43), 18 * len(number), kit.print_colour)
    _print(jersey[_FRONT], "O", (20, 42), 32, kit.accent)
    _print(jersey[_FRONT], kit.initial, (24, 38), 18, kit.print_colour)
    for side in outfit[Garment.SLEEVE]:
        _print(side, number, (23, 41), 18 * len(number), kit.print_colour)

    outfit[Garment.HEAD] = kit.helmet
    outfit[Garment.GLOVE] = outfit[Garment.THIGH, :, :46] = kit.pants
    outfit[Garment.GLOVE, :, : rng.integers(0, 24)] = (kit.accent, _WHITE)[rng.integers(2)]
    outfit[Garment.SHIN, :, rng.integers(44, 54) : 54] = (_WHITE, _BLACK)[rng.integers(2)]  # tape
    outfit[Garment.SHIN, :, 54:] = outfit[Garment.SHAFT] = _BLACK
    outfit[Garment.SHAFT, :, 28 : rng.integers(28, 48)] = vivid_colour(rng)
    outfit[Garment.BLADE] = (_WHITE * 0.9, _BLACK)[rng.integers(2)]
    if goalie:
        outfit[Garment.SHIN] = outfit[Garment.GLOVE] = outfit[Garment.THIGH, :, 34:] = _WHITE
        outfit[Garment.SHIN, :, :, : rng.integers(8, 28)] = kit.pants
        outfit[Garment.SHIN, :, 20:26] = outfit[Garment.HEAD, :, 8:18] = kit.accent


def _dress_official(outfit: np.ndarray, number: str, skin: np.ndarray, referee: bool) -> None:
    outfit[:] = _BLACK
    across = np.arange(TEXELS)
    outfit[Garment.JERSEY, :, :50, across % 10 < 5] = _WHITE
    outfit[Garment.SLEEVE : Garment.CUFF + 1, :, :, across % 24 < 12] = _WHITE
    outfit[Garment.JERSEY, _BACK, 18:38, 16:48] = _BLACK
    _print(outfit[Garment.JERSEY, _BACK], number, (20, 36), 13 * len(number), _WHITE)
    outfit[Garment.GLOVE] = skin
    if referee:
        outfit[Garment.SLEEVE, :, 28:44] = _ARMBAND


def _print(
    cloth: np.ndarray, text: str, rows: tuple[int, int], width: int, colour: np.ndarray
) -> None:
    patch = cloth[rows[0] : rows[1], (TEXELS - width) // 2 :][:, :width]
    patch += lettering(text, (width, len(patch)), weight=6)[..., None] * (colour - patch)
