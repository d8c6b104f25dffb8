import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from hockeymot.graph.assignment import greedy_matches, optimal_matches, uncontested_matches
from hockeymot.graph.hypotheses import LINK, MOST_ROWS_A_NODE, OUTPUTS, choose


def best_total(gain):
    return gain.clip(0)[linear_sum_assignment(-gain.clip(0))].sum()


def test_the_optimal_matching_gains_as_much_as_scipys():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        gain = rng.normal(size=rng.integers(0, 9, 2)).round(rng.integers(3))  # with ties
        columns = optimal_matches(gain)
        matched = gain[columns >= 0, columns[columns >= 0]]
        assert len(set(columns[columns >= 0])) == len(matched) and (matched > 0).all()
        assert matched.sum() == pytest.approx(best_total(gain))


def test_the_three_conflict_rules_differ():
    gain = np.array([[0.99, 0.95, 0], [0.96, 0, 0], [0, 0, 0.91]])
    assert greedy_matches(gain).tolist() == [0, -1, 2]
    assert optimal_matches(gain).tolist() == [1, 0, 2]
    assert uncontested_matches(gain).tolist() == [-1, -1, 2]


def test_choosing_by_groups_finds_the_likeliest_hypotheses():
    rng = np.random.default_rng(1)
    for _ in range(300):
        firsts, seconds = rng.integers(1, MOST_ROWS_A_NODE, 2)
        nodes = np.arange(firsts + seconds)
        pairs = np.argwhere(rng.random((firsts, seconds)) < 0.4) + np.array([0, firsts])
        ends = np.vstack([np.c_[nodes, nodes], pairs])
        rows = [np.flatnonzero((ends == node).any(axis=1)) for node in nodes]
        members = np.array([[*own, *[own[0]] * (MOST_ROWS_A_NODE - len(own))] for own in rows])
        outputs = rng.normal(size=(len(ends), OUTPUTS)).astype(np.float32)
        logits = outputs[:, LINK].astype(float)

        chosen, probability = choose(outputs, ends, members)
        gain = np.zeros((firsts, seconds))
        gain[pairs[:, 0], pairs[:, 1] - firsts] = 2 * logits[len(nodes) :] - logits[pairs].sum(1)
        assert (chosen[ends[chosen]] == chosen[:, None]).all()
        assert logits[chosen].sum() - logits[nodes].sum() == pytest.approx(
            best_total(gain), abs=1e-5
        )
        softmax = [
            np.exp(logits[row]) / np.exp(logits[own]).sum()
            for row, own in zip(chosen, rows, strict=True)
        ]
        assert probability == pytest.approx(softmax, rel=1e-4)
