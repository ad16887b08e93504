"""A back-off model laid out on a trie: what estimation and the ARPA reader both produce."""

from functools import partial
from typing import NamedTuple

import numpy as np

from dragoman.counting.trie import ABSENT, ROOT, CountedTrie, Trie, child
from dragoman.jit import kernel
from dragoman.parallel import Workers
from dragoman.text.corpus import offsets_of

MAX_ORDER = 9
_CHUNK_NODES = 1 << 15


class Ngrams(NamedTuple):
    """Arrays by trie node. Every n-gram's prefix and suffix are present."""

    counted: CountedTrie
    suffixes: np.ndarray  # int32: the node without the first word
    logprobs: np.ndarray  # float32, log10
    backoffs: np.ndarray  # float32, log10

    def only(self, kept: np.ndarray) -> "Ngrams":
        """Drop the nodes that are not `kept`. Words are renumbered if unigrams go."""
        before = offsets_of(kept).astype(np.int32)
        old = self.counted
        trie = Trie(before[old.trie.words[kept] + 1] - 1, before[old.trie.children[np.append(kept, True)]])
        counted = CountedTrie(trie, before[old.parents[kept]], old.counts[kept], before[old.levels].astype(np.int64))
        return Ngrams(counted, before[self.suffixes[kept]], self.logprobs[kept], self.backoffs[kept])


def chunks(nodes: slice) -> tuple[list[int], list[int]]:
    """The starts and the ends of ranges that share `nodes` out among threads."""
    starts = list(range(nodes.start, nodes.stop, _CHUNK_NODES))
    return starts, [min(start + _CHUNK_NODES, nodes.stop) for start in starts]


def link_suffixes(counted: CountedTrie, workers: Workers) -> np.ndarray:
    """For each node, the node without its first word, or ABSENT."""
    suffixes = np.full(len(counted.parents), ROOT, np.int32)
    for depth in range(2, counted.depth + 1):
        workers.map(partial(_link, counted.trie, counted.parents, suffixes), *chunks(counted.level(depth)))
    return suffixes


@kernel
def _link(trie: Trie, parents: np.ndarray, suffixes: np.ndarray, start: int, end: int) -> None:
    for node in range(start, end):
        context = suffixes[parents[node]]
        suffixes[node] = ABSENT if context == ABSENT else child(trie, context, trie.words[node])
