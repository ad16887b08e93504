"""Brown's merging of classes into a binary tree: the two whose union loses least mutual information go first."""

import numpy as np

from dragoman.classes.exchange import entropy
from dragoman.jit import helper, kernel

_TABLED = 1 << 16


def bit_strings(pairs: np.ndarray) -> list[str]:
    """The path from the root to each class. `pairs` counts how often each class is followed by each."""
    size, numbers = len(pairs), np.arange(_TABLED)
    entropies = numbers * np.log(numbers.clip(1))
    sides = np.stack([pairs, pairs.T])
    totals, overlaps, alive = sides.sum(axis=2), np.zeros((size, size)), np.ones(size, np.bool_)
    scratch = np.empty(size, np.int32)
    for column in range(size):
        _count_column(sides, entropies, alive, column, 1.0, overlaps, scratch)
    paths, members = [""] * size, [[member] for member in range(size)]
    for _ in range(size - 1):
        kept, gone = _merge_best(sides, totals, entropies, alive, overlaps, scratch)
        for bit, group in (("0", members[kept]), ("1", members[gone])):
            for member in group:
                paths[member] = bit + paths[member]
        members[kept] += members[gone]
    return paths if size > 1 else ["0"] * size


@helper
def _pooling(entropies: np.ndarray, first: float, second: float) -> float:
    """What n log n gains when two counts become one."""
    return entropy(entropies, first + second) - entropy(entropies, first) - entropy(entropies, second)


@kernel
def _count_column(
    sides: np.ndarray,
    entropies: np.ndarray,
    alive: np.ndarray,
    column: int,
    sign: float,
    overlaps: np.ndarray,
    holders: np.ndarray,
) -> None:
    """`overlaps[a, b]`, for a < b, sums the pooling of their counts with each neighbour. Add one neighbour's part."""
    for side in range(2):
        counts, size = sides[side, column], 0
        for row in range(len(alive)):
            if alive[row] and counts[row] > 0:
                for other in holders[:size]:
                    overlaps[other, row] += sign * _pooling(entropies, counts[other], counts[row])
                holders[size] = row
                size += 1


@helper
def _gain(sides: np.ndarray, totals: np.ndarray, entropies: np.ndarray, overlaps: np.ndarray, a: int, b: int) -> float:
    """What a merge adds to the likelihood, which is never more than 0."""
    aa, ab, ba, bb = sides[0, a, a], sides[0, a, b], sides[1, a, b], sides[0, b, b]
    # The four counts among the two classes become one. `overlaps` pooled them by rows and by columns instead.
    among = _pooling(entropies, aa + ab, ba + bb) - _pooling(entropies, aa, ba) - _pooling(entropies, ab, bb)
    margins = _pooling(entropies, totals[0, a], totals[0, b]) + _pooling(entropies, totals[1, a], totals[1, b])
    return overlaps[a, b] + among - margins


@kernel
def _merge_best(
    sides: np.ndarray,
    totals: np.ndarray,
    entropies: np.ndarray,
    alive: np.ndarray,
    overlaps: np.ndarray,
    holders: np.ndarray,
) -> tuple[int, int]:
    size, kept, gone, best = len(alive), 0, 0, -np.inf
    for a in range(size):
        for b in range(a + 1, size if alive[a] else 0):
            if alive[b]:
                gain = _gain(sides, totals, entropies, overlaps, a, b)
                if gain > best:
                    kept, gone, best = a, b, gain
    for column in (kept, gone):
        _count_column(sides, entropies, alive, column, -1.0, overlaps, holders)
    alive[gone] = False
    for side in range(2):
        totals[side, kept] += totals[side, gone]
        for other in range(size):
            sides[side, kept, other] += sides[side, gone, other]
        for other in range(size):
            sides[side, other, kept] += sides[side, other, gone]
            sides[side, other, gone] = 0
    _count_column(sides, entropies, alive, kept, 1.0, overlaps, holders)
    for other in range(size):
        overlap = 0.0
        for side in range(2 if alive[other] else 0):
            for column in range(size):
                if sides[side, kept, column] * sides[side, other, column] > 0:
                    overlap += _pooling(entropies, sides[side, kept, column], sides[side, other, column])
        overlaps[min(kept, other), max(kept, other)] = overlap
    return kept, gone
