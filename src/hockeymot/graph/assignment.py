"""One-to-one matching of rows to columns. Each returns the column of each row, or -1.

Only pairs with a positive gain are ever matched.
"""

import numpy as np

from hockeymot.compiled import compiled


@compiled
def optimal_matches(gain: np.ndarray) -> np.ndarray:
    """The matching with the largest total gain, by shortest augmenting paths.

    Written here because SciPy's solver cannot be called from compiled code.
    """
    rows, columns = gain.shape
    column_of, row_of = np.full(rows, -1), np.full(columns, -1)
    profit, price = np.zeros(rows), np.zeros(columns)  # the dual solution; neither goes below 0
    slack, reached_from = np.empty(columns), np.empty(columns, np.int64)
    in_tree, tree = np.empty(columns, np.bool_), np.empty(rows, np.int64)
    for root in range(rows):
        for column in range(columns):
            profit[root] = max(profit[root], gain[root, column] - price[column])
            slack[column], in_tree[column] = np.inf, False
        tree[0], size, row = root, 1, root
        while True:
            step, column = np.inf, -1
            for other in range(columns):
                if not in_tree[other]:
                    reduced = profit[row] + price[other] - gain[row, other]
                    if gain[row, other] > 0 and reduced < slack[other]:
                        slack[other], reached_from[other] = reduced, row
                    if slack[other] < step:
                        step, column = slack[other], other
            leaver = -1  # a row of the tree that loses least by going unmatched
            for member in tree[:size]:
                if profit[member] <= step:
                    step, leaver = profit[member], member
            for member in tree[:size]:
                profit[member] -= step
            for other in range(columns):
                if in_tree[other]:
                    price[other] += step
                else:
                    slack[other] -= step
            if leaver >= 0:
                column, column_of[leaver] = column_of[leaver], -1
                break
            if row_of[column] < 0:
                break
            in_tree[column], row = True, row_of[column]
            tree[size] = row
            size += 1
        while column >= 0:
            row = reached_from[column]
            row_of[column] = row
            column, column_of[row] = column_of[row], column
    return column_of


def greedy_matches(gain: np.ndarray) -> np.ndarray:
    """The best pair first, then the best of those still free, and so on."""
    rows, columns = np.nonzero(gain > 0)
    order = np.argsort(-gain[rows, columns], kind="stable")
    column_of, taken = [-1] * len(gain), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if column_of[row] < 0 and column not in taken:
            column_of[row] = column
            taken.add(column)
    return np.array(column_of, np.int64)


def uncontested_matches(gain: np.ndarray) -> np.ndarray:
    """Only the pairs with no rival for either side."""
    kept = gain > 0
    return greedy_matches(gain * (kept.sum(0) == 1) * (kept.sum(1, keepdims=True) == 1))
