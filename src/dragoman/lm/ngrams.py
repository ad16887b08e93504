"""A back-off model laid out on a trie: what estimation and the ARPA reader both produce."""

from functools import partial
from typing import NamedTuple

import numpy as np

from dragoman.counting.trie import ABSENT, ROOT, CountedTrie, Trie, child
from dragoman.jit import kernel
from dragoman.parallel import Workers

MAX_ORDER = 9
_CHUNK_NODES = 1 << 15


class Ngrams(NamedTuple):
    """Arrays by trie node. Every n-gram's prefix and suffix are present."""

    counted: CountedTrie
    suffixes: np.ndarray  # int32: the node without the first word
    logprobs: np.ndarray  # float32, log10
    backoffs: np.ndarray  # float32, log10

    def only(self, kept: np.ndarray, workers: Workers) -> "Ngrams":
        """Drop the nodes that are not `kept`. Words are renumbered if unigrams go."""
        nodes, old = np.flatnonzero(kept), self.counted
        before = np.zeros(len(kept) + 1, np.int32)  # how many are kept, which is also a kept node's new number
        np.cumsum(kept, dtype=np.int32, out=before[1:])
        pointers = old.trie.words + 1, old.trie.children, old.parents, self.suffixes
        words, children, parents, suffixes = workers.map(lambda array: before.take(array.take(nodes)), pointers)
        counts, logprobs, backoffs = workers.map(
            lambda array: array.take(nodes), [old.counts, self.logprobs, self.backoffs]
        )
        trie = Trie(words - 1, np.append(children, before[-1]))
        return Ngrams(
            CountedTrie(trie, parents, counts, before[old.levels].astype(np.int64)), suffixes, logprobs, backoffs
        )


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
