"""Interpolated modified Kneser-Ney estimation (Chen and Goodman), with the conventions of KenLM's lmplz."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dragoman.counting.discounts import discounts
from dragoman.counting.runs import Run, count_rows
from dragoman.counting.trie import ROOT, Trie, build_trie, windows
from dragoman.jit import kernel
from dragoman.lm.automaton import WordModel, compile_automaton
from dragoman.lm.ngrams import Ngrams, chunks, link_suffixes
from dragoman.parallel import Workers
from dragoman.text.corpus import Sentences
from dragoman.text.vocabulary import FIRST_WORD, SENTENCE_END, SENTENCE_START, UNKNOWN

_START_NODE = SENTENCE_START + 1


def count_shard(shard: Sentences, order: int) -> Run:
    """The n-grams of a shard's sentences, with their start and end marks."""
    offsets = shard.offsets + 2 * np.arange(shard.size + 1)
    words = np.full(offsets[-1], SENTENCE_END, np.int32)
    inner = np.ones(len(words), bool)
    inner[offsets[:-1]] = inner[offsets[1:] - 1] = False
    words[offsets[:-1]], words[inner] = SENTENCE_START, shard.words
    return count_rows(windows(Sentences(words, offsets), np.arange(len(words)), order))


def build_model(
    sentences: Sentences,
    order: int,
    vocabulary_size: int,
    workers: Workers,
    prune: Sequence[int] = (),
    discount: float | None = None,
) -> WordModel:
    """Count, estimate and compile. The automaton's ids are those of `sentences`, unless unigrams are pruned."""
    runs = workers.map(partial(count_shard, order=order), sentences.shards())
    ngrams, kept = estimate(runs, vocabulary_size, workers, prune, discount)
    return WordModel(compile_automaton(ngrams, workers), np.where(kept, kept.cumsum() - 1, UNKNOWN).astype(np.int32))


def estimate(
    runs: Sequence[Run],
    vocabulary_size: int,
    workers: Workers,
    prune: Sequence[int] = (),
    discount: float | None = None,
) -> tuple[Ngrams, np.ndarray]:
    """Estimate a model from the shards' counts, and say which words it keeps.

    An n-gram is pruned when its count is at most `prune[n - 1]`. The last threshold repeats. With a `discount`, the
    smoothing is plain absolute discounting of raw counts, which suits small vocabularies such as classes.
    """
    counted = build_trie(runs, vocabulary_size, workers)
    order = counted.depth
    suffixes = link_suffixes(counted, workers)
    kept = np.ones(len(suffixes), bool)
    for depth in range(1, order + 1):
        if prune and (threshold := prune[min(depth, len(prune)) - 1]):
            kept[counted.level(depth)] = counted.counts[counted.level(depth)] > threshold
    kept[: FIRST_WORD + 1] = True
    kept_words = kept[counted.level(1)]

    adjusted = np.zeros(len(suffixes), np.int64)
    counted.counts[_START_NODE] = 0  # the start mark is never predicted
    ends = np.append(counted.levels, counted.levels[-1])

    def adjust(depth: int) -> np.ndarray:
        if discount is not None:
            adjusted[counted.level(depth)] = counted.counts[counted.level(depth)]
            return np.array([0.0, discount, discount, discount])
        counts_of_counts = np.zeros(6, np.int64)
        _adjust(suffixes, counted.counts, ends[depth], ends[depth + 1], ends[depth + 2], adjusted, counts_of_counts)
        return discounts(counts_of_counts)

    probabilities, backoffs = np.empty(len(suffixes), np.float32), np.ones(len(suffixes), np.float32)
    probabilities[ROOT] = 1 / (kept_words.sum() - 1)  # what unigrams interpolate with
    for depth, amounts in enumerate(workers.map(adjust, range(order, 0, -1))[::-1]):
        interpolate = partial(_interpolate, counted.trie, suffixes, adjusted, kept, amounts, probabilities, backoffs)
        workers.map(interpolate, *chunks(counted.level(depth)))
    probabilities[_START_NODE] = backoffs[ROOT] = 1
    workers.map(_take_logs, [probabilities, backoffs])
    ngrams = Ngrams(counted, suffixes, probabilities, backoffs)
    return ngrams if kept.all() else ngrams.only(kept, workers), kept_words


def _take_logs(values: np.ndarray) -> None:
    np.log10(values, out=values)


@kernel
def _adjust(
    suffixes: np.ndarray,
    counts: np.ndarray,
    start: int,
    end: int,
    next_end: int,
    adjusted: np.ndarray,
    counts_of_counts: np.ndarray,
) -> None:
    """Count the distinct words before each n-gram of one order. Where none can come, the raw count stands."""
    for longer in range(end, next_end):
        adjusted[suffixes[longer]] += 1
    for node in range(start, end):
        if adjusted[node] == 0:
            adjusted[node] = counts[node]
        counts_of_counts[min(adjusted[node], 5)] += 1


@kernel
def _interpolate(
    trie: Trie,
    suffixes: np.ndarray,
    adjusted: np.ndarray,
    kept: np.ndarray,
    amounts: np.ndarray,
    probabilities: np.ndarray,
    backoffs: np.ndarray,
    start: int,
    end: int,
) -> None:
    for context in range(start, end):
        total = freed = 0.0
        for node in range(trie.children[context], trie.children[context + 1]):
            total += adjusted[node]
            freed += amounts[min(adjusted[node], 3)] if kept[node] else adjusted[node]
        if total > 0:
            backoffs[context] = freed / total
        for node in range(trie.children[context], trie.children[context + 1]):
            own = (adjusted[node] - amounts[min(adjusted[node], 3)]) / max(total, 1.0)
            probabilities[node] = own + backoffs[context] * probabilities[suffixes[node]]
