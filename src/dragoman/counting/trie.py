"""A trie of word sequences, in flat arrays. It numbers n-grams, phrases and word pairs alike."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dragoman.counting.runs import Run, count_rows, merge, shared_columns
from dragoman.errors import InputError
from dragoman.jit import helper, int64, kernel
from dragoman.parallel import Workers
from dragoman.store.bundle import Bundle
from dragoman.text.corpus import Sentences, offsets_of

ROOT = 0
ABSENT = -1
_MOST_NODES = 2**31 - 2


class Trie(NamedTuple):
    """Nodes are numbered by depth, then in lexical order. Every word `w` has a node at depth one: `w + 1`."""

    words: np.ndarray  # int32: the word that leads to each node
    children: np.ndarray  # int32: the children of node n are children[n]:children[n + 1]

    @staticmethod
    def read(bundle: Bundle, vocabulary_size: int) -> "Trie":
        words = bundle.array("words", np.int32)
        bundle.require(len(words) > vocabulary_size, "a word has no node")
        return Trie(words, bundle.offsets("children", np.int32, len(words), len(words)))


class CountedTrie(NamedTuple):
    trie: Trie
    parents: np.ndarray  # int32
    counts: np.ndarray  # int64: how many of the counted sequences start with this node's words
    levels: np.ndarray  # int64: the nodes of depth d are levels[d]:levels[d + 1]

    @property
    def depth(self) -> int:
        return len(self.levels) - 2

    def level(self, depth: int) -> slice:
        return slice(int(self.levels[depth]), int(self.levels[depth + 1]))


@helper
def child(trie: Trie, node: int, word: int) -> int:
    """The node one word further down, or ABSENT. `word` must be in the vocabulary."""
    if node == ROOT:
        return word + 1
    low = int64(trie.children[node])
    size = trie.children[node + 1] - low
    if size == 0:
        return ABSENT
    while size > 1:  # written so that it compiles without branches
        half = size >> 1
        low += half * (trie.words[low + half] <= word)
        size -= half
    return low if trie.words[low] == word else ABSENT


def count_ngrams(shards: Sequence[Sentences], depth: int, vocabulary_size: int, workers: Workers) -> CountedTrie:
    """Count every sequence of up to `depth` words inside a sentence."""

    def count_shard(shard: Sentences) -> Run:
        return count_rows(windows(shard, np.arange(len(shard.words)), depth))

    return build_trie(workers.map(count_shard, shards), vocabulary_size, workers)


def trie_of(sequences: Sentences, vocabulary_size: int, workers: Workers) -> CountedTrie:
    """The trie of whole sequences, none of them empty."""
    depth = int(sequences.lengths.max())
    runs = workers.map(lambda shard: count_rows(windows(shard, shard.offsets[:-1], depth)), sequences.shards())
    return build_trie(runs, vocabulary_size, workers)


def windows(sentences: Sentences, starts: np.ndarray, width: int) -> np.ndarray:
    """A row for `build_trie` from each of the ascending `starts` to the end of its sentence, or `width` words."""
    rows = np.zeros((len(starts), width), np.int32)
    _fill_windows(sentences, starts, rows)
    return rows


def build_trie(runs: Sequence[Run], vocabulary_size: int, workers: Workers) -> CountedTrie:
    """Merge runs into a trie. A row holds each word's id plus one, then zeros."""
    depth = runs[0].rows.shape[1]
    every_word = Run(np.zeros((vocabulary_size, depth), np.int32), np.zeros(vocabulary_size, np.int64))
    every_word.rows[:, 0] = np.arange(1, vocabulary_size + 1)
    parts = merge([*runs, every_word], workers)

    sizes = np.zeros((len(parts), depth + 1), np.int64)  # by part and depth, from one
    workers.map(_count_nodes, parts, sizes)
    levels = offsets_of([1, *sizes.sum(axis=0)[:-1]])
    total = int(levels[-1])
    if total > _MOST_NODES:
        raise InputError(f"The text has {total:,} distinct word sequences; the limit is {_MOST_NODES:,}.")
    trie = Trie(np.zeros(total, np.int32), np.full(total + 1, total, np.int32))
    trie.children[ROOT] = 1
    counted = CountedTrie(trie, np.zeros(total, np.int32), np.zeros(total, np.int64), levels)
    workers.map(partial(_add_nodes, counted), parts, levels[1:] + sizes.cumsum(axis=0) - sizes)
    counted.counts[ROOT] = counted.counts[counted.level(1)].sum()
    return counted


def find(trie: Trie, sequences: Sentences) -> np.ndarray:
    """The node of each sequence, or ABSENT."""
    nodes = np.empty(sequences.size, np.int32)
    _find(trie, sequences, nodes)
    return nodes


def find_windows(trie: Trie, sentences: Sentences, width: int) -> np.ndarray:
    """The node of the `length` words from each position, or ABSENT, at `[position, length - 1]`."""
    nodes = np.full((len(sentences.words), width), ABSENT, np.int32)
    _find_windows(trie, sentences, nodes)
    return nodes


@kernel
def _fill_windows(sentences: Sentences, starts: np.ndarray, rows: np.ndarray) -> None:
    sentence = 0
    for row in range(len(starts)):
        while sentences.offsets[sentence + 1] <= starts[row]:
            sentence += 1
        for column in range(min(rows.shape[1], sentences.offsets[sentence + 1] - starts[row])):
            rows[row, column] = sentences.words[starts[row] + column] + 1


@kernel
def _count_nodes(part: Run, sizes: np.ndarray) -> None:
    for row in range(len(part.rows)):
        for column in range(shared_columns(part.rows, row, part.rows, row - 1) if row else 0, part.rows.shape[1]):
            sizes[column] += part.rows[row, column] > 0


@kernel
def _add_nodes(counted: CountedTrie, part: Run, free: np.ndarray) -> None:
    """Write one part's nodes. `free[column]` is the next node number for that column's depth."""
    for row in range(len(part.rows)):
        shared = shared_columns(part.rows, row, part.rows, row - 1) if row else 0
        for column in range(part.rows.shape[1]):
            if part.rows[row, column] == 0:
                break
            if column >= shared:
                node = free[column]
                free[column] += 1
                counted.trie.words[node] = part.rows[row, column] - 1
                counted.trie.children[node] = free[column + 1]
                counted.parents[node] = free[column - 1] - 1 if column else ROOT
            counted.counts[free[column] - 1] += part.counts[row]


@kernel
def _find(trie: Trie, sequences: Sentences, nodes: np.ndarray) -> None:
    for sequence in range(len(nodes)):
        node = ROOT
        for position in range(sequences.offsets[sequence], sequences.offsets[sequence + 1]):
            if node != ABSENT:
                node = child(trie, node, sequences.words[position])
        nodes[sequence] = node


@kernel
def _find_windows(trie: Trie, sentences: Sentences, nodes: np.ndarray) -> None:
    for sentence in range(len(sentences.offsets) - 1):
        # By length first: neighbouring look-ups are then independent, and wait for memory together.
        for last in range(nodes.shape[1]):
            for start in range(sentences.offsets[sentence], sentences.offsets[sentence + 1] - last):
                node = nodes[start, last - 1] if last else ROOT
                if node != ABSENT:
                    nodes[start, last] = child(trie, node, sentences.words[start + last])
