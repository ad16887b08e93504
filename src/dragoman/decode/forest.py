"""What a search leaves behind: every step that it scored, packed so that derivations share their parts."""

from typing import NamedTuple

import numpy as np

from dragoman.jit import helper

NO_EDGE = -1

# The edges into one hypothesis form a list through `alternative`, best first, and its head stands for the
# hypothesis. `tail` is the hypothesis that an edge extends, and `score` that of the best derivation that it ends.
EDGE = np.dtype(
    [("score", "f8"), ("tail", "i4"), ("alternative", "i4"), ("rule", "i4"), ("start", "i4"), ("end", "i4")], align=True
)


class Forest(NamedTuple):
    edges: np.ndarray  # EDGE
    goals: np.ndarray  # int32, by sentence: the finished hypothesis, or NO_EDGE if the sentence is empty


@helper
def insert_edge(edges: np.ndarray, head: int, edge: int) -> int:
    """Put `edge` into the list that starts at `head`, and return the list's new head."""
    before, after = NO_EDGE, head
    while after != NO_EDGE and edges[after]["score"] >= edges[edge]["score"]:
        before, after = after, edges[after]["alternative"]
    edges[edge]["alternative"] = after
    if before == NO_EDGE:
        return edge
    edges[before]["alternative"] = edge
    return head
