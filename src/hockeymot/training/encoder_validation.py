"""How often appearance alone finds a person again among the people of one picture."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hockeymot.training.encoder_scenes import Scene
from hockeymot.training.encoder_views import plain_view, random_view


@dataclass(frozen=True, eq=False)
class Lineups:
    """Questions of the form: which of these crops shows the same person as this one?

    Attributes:
        crops: (height, width, 3) uint8 BGR arrays.
        questions: the indices in `crops` of the query, the right answer, and all candidates.
    """

    crops: list[np.ndarray]
    questions: list[tuple[int, int, list[int]]]

    @classmethod
    def of_clips(
        cls, clips: Iterable[Sequence[Scene]], gap_s: float, crop_size: tuple[int, int]
    ) -> "Lineups":
        """Each labelled box against all those of the later scene nearest to `gap_s` away."""
        lineups = cls([], [])
        for scenes in clips:
            rows = [
                lineups._add({i: plain_view(patch, crop_size) for i, patch in scene.people.items()})
                for scene in scenes
            ]
            times_s = np.array([scene.time_s for scene in scenes])
            for now in np.flatnonzero(times_s + gap_s <= times_s[-1:] + 1e-6).tolist():
                later = int(np.abs(times_s - times_s[now] - gap_s).argmin())
                lineups._ask(rows[now], rows[max(later, now + 1)])
        return lineups

    @classmethod
    def of_stills(cls, stills: Iterable[Scene], crop_size: tuple[int, int]) -> "Lineups":
        """One distorted view of each box against another of each box of its still; seeded."""
        lineups = cls([], [])
        rng = np.random.default_rng(0)
        for _, people in stills:
            first, second = (
                lineups._add({i: random_view(p, [], crop_size, rng) for i, p in people.items()})
                for _ in range(2)
            )
            lineups._ask(first, second)
        return lineups

    def rank1(self, embed_crops: Callable[[np.ndarray], np.ndarray]) -> float:
        """The percentage of questions where the right answer is more alike than every other."""
        vectors = embed_crops(np.stack(self.crops))
        right = 0
        for query, answer, candidates in self.questions:
            alike = vectors[candidates] @ vectors[query]
            right += np.count_nonzero(alike >= alike[candidates.index(answer)]) == 1
        return 100 * int(right) / len(self.questions)

    def _add(self, crops: dict[int, np.ndarray]) -> dict[int, int]:
        rows = {person: row for row, person in enumerate(crops, len(self.crops))}
        self.crops.extend(crops.values())
        return rows

    def _ask(self, queries: dict[int, int], answers: dict[int, int]) -> None:
        if len(answers) > 1:
            candidates = list(answers.values())
            self.questions.extend(
                (row, answers[i], candidates) for i, row in queries.items() if i in answers
            )
