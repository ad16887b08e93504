"""Scores many words at once. It goes order by order, so look-ups are independent and wait for memory together."""

from typing import NamedTuple

import numpy as np

from dragoman.jit import helper, kernel, prefetch
from dragoman.lm.packed import (
    NO_RANK,
    Packed,
    backoff_of,
    bucket_of,
    entry_of,
    expect_group,
    hash_of,
    logprob_of,
    scan,
)
from dragoman.text.corpus import Sentences
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START

_NO_WORD = -1
_AHEAD = 12
_BLOCK_WORDS = 1 << 11  # their working arrays stay in the processor's cache
_QUERY = np.dtype([("hash", "i8"), ("first", "i8"), ("end", "i8"), ("context", "i8"), ("place", "i8")])


class _Block(NamedTuple):
    """By place among some sentences and their marks."""

    words: np.ndarray  # int64; _NO_WORD for a start mark
    logprobs: np.ndarray  # float32
    places: np.ndarray  # int64: where the n-grams of the order at hand end
    ranks: np.ndarray  # int64, beside `places`
    queries: np.ndarray  # _QUERY


def score_words(model: Packed, sentences: Sentences, words: np.ndarray, ends: np.ndarray, *, start: bool) -> None:
    """Write the log10 probability of each word, and of each sentence's end."""
    size = _BLOCK_WORDS + int(sentences.lengths.max(initial=0)) + 3 + 2 * _AHEAD
    numbers = np.empty((3, size), np.int64)
    block = _Block(numbers[0], np.empty(size, np.float32), numbers[1], numbers[2], np.zeros(size, _QUERY))
    _score(model, sentences, start, block, words, ends)


@kernel
def _score(
    model: Packed, sentences: Sentences, start: bool, block: _Block, words: np.ndarray, ends: np.ndarray
) -> None:
    offsets, last = sentences.offsets, 0
    while last < len(ends):
        first, size, found = last, 0, 0
        while last < len(ends) and size < _BLOCK_WORDS:
            block.words[size], block.places[found], block.ranks[found] = _NO_WORD, size, SENTENCE_START
            size, found = size + 1, found + start
            for position in range(offsets[last], offsets[last + 1] + 1):
                word = sentences.words[position] if position < offsets[last + 1] else SENTENCE_END
                block.words[size], block.logprobs[size] = word, logprob_of(model, model.tables[0], word)
                block.places[found], block.ranks[found] = size, word
                size, found = size + 1, found + 1
            last += 1
        block.words[size] = _NO_WORD
        for order in range(1, len(model.tables)):
            found = _lengthen(model, model.tables[order - 1], model.tables[order], block, found)
        for sentence in range(first, last):
            shift = 2 * (sentence - first) + 1 - offsets[first]
            for position in range(offsets[sentence], offsets[sentence + 1]):
                words[position] = block.logprobs[position + shift]
            ends[sentence] = block.logprobs[offsets[sentence + 1] + shift]


@helper
def _lengthen(model: Packed, shorter: np.void, table: np.void, block: _Block, found: int) -> int:
    """From the n-grams `found` of one order to those of the next. Return their number."""
    queries, count = block.queries, 0
    for item in range(found):
        place, context = block.places[item] + 1, block.ranks[item]
        if block.words[place] == _NO_WORD:
            continue
        if item + 1 == found or block.places[item + 1] != place:  # without its suffix, no n-gram is in the model
            block.logprobs[place] += backoff_of(model, shorter, context)
            continue
        query, count = queries[count], count + 1
        query["hash"], query["context"], query["place"] = hash_of(table, context, block.words[place]), context, place
    found = 0
    for item in range(-2 * _AHEAD, count):
        if item + 2 * _AHEAD < count:
            expect_group(model, table, queries[item + 2 * _AHEAD]["hash"])
        if 0 <= item + _AHEAD < count:
            soon = queries[item + _AHEAD]
            soon["first"], soon["end"] = bucket_of(model, table, soon["hash"])
            prefetch(model.data, entry_of(table, soon["first"]) >> 6)
            prefetch(model.data, (entry_of(table, soon["end"]) >> 6) + 1)
        if item >= 0:
            query = queries[item]
            rank = scan(model, table, query["hash"], query["first"], query["end"])
            if rank == NO_RANK:
                block.logprobs[query["place"]] += backoff_of(model, shorter, query["context"])
            else:
                block.logprobs[query["place"]] = logprob_of(model, table, rank)
                block.places[found], block.ranks[found], found = query["place"], rank, found + 1
    return found
