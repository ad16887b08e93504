"""Sentences as arrays of word ids, and their shards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from dragoman.jit import kernel, scramble, stir
from dragoman.memory import spill
from dragoman.store.bundle import Bundle

_SHARD_WORDS = 1 << 17


class Sentences(NamedTuple):
    """Rows of varying length. Sentence `s` is `words[offsets[s]:offsets[s + 1]]`."""

    words: np.ndarray  # int32
    offsets: np.ndarray  # int64, from 0

    @staticmethod
    def of(rows: Sequence[Sequence[int]]) -> "Sentences":
        return Sentences(np.fromiter(chain.from_iterable(rows), np.int32), offsets_of(list(map(len, rows))))

    @staticmethod
    def join(parts: Sequence["Sentences"]) -> "Sentences":
        parts = [_NOTHING, *parts]
        starts = offsets_of([len(part.words) for part in parts])
        offsets = spill.zeros(1 + sum(part.size for part in parts), np.int64)
        spill.fill(offsets[1:], (part.offsets[1:] + start for part, start in zip(parts, starts, strict=False)))
        return Sentences(spill.join([part.words for part in parts]), offsets)

    @staticmethod
    def read(bundle: Bundle, words: int, rows: int | None = None) -> "Sentences":
        """Rows of ids below `words`."""
        ids = bundle.indices("words", words)
        return Sentences(ids, bundle.offsets("offsets", np.int64, len(ids), rows))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def cut(self, rows: slice) -> "Sentences":
        """Consecutive sentences, sharing memory with these."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        return Sentences(self.words[offsets[0] : offsets[-1]], offsets - offsets[0])

    def select(self, rows: np.ndarray) -> "Sentences":
        """The sentences with the given numbers, in that order."""
        starts = self.offsets[rows]
        offsets = offsets_of(self.offsets[1:][rows] - starts)
        words = spill.empty(offsets[-1], np.int32)
        _gather(self.words, starts, offsets, words)
        return Sentences(words, offsets)

    def between(self, first: int, last: int) -> "Sentences":
        """The same sentences, each with a word before it and one after it."""
        offsets = self.offsets + 2 * np.arange(self.size + 1)
        words, is_inner = np.full(offsets[-1], last, np.int32), np.ones(offsets[-1], bool)
        is_inner[offsets[:-1]] = is_inner[offsets[1:] - 1] = False
        words[offsets[:-1]], words[is_inner] = first, self.words
        return Sentences(words, offsets)

    def without(self, dropped: np.ndarray) -> "Sentences":
        """The same sentences, less the words at which `dropped` is true."""
        return Sentences(self.words[~dropped], offsets_of(~dropped)[self.offsets])

    def renumber(self, new_ids: np.ndarray) -> "Sentences":
        return Sentences(spill.take(new_ids, self.words), self.offsets)

    def expand(self, pieces: "Sentences") -> "Sentences":
        """Put row `w` of `pieces` in the place of each word `w`."""

        def expanded(shard: Sentences) -> Sentences:
            words = pieces.select(shard.words)
            return Sentences(words.words, words.offsets[shard.offsets])

        if len(self.words) <= _SHARD_WORDS:
            return expanded(self)
        return Sentences.join([spill.keep(expanded(shard)) for shard in self.shards()])

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each sentence, the sum of `values`, which has one number for each word."""
        sums, has_words = np.zeros(self.size, np.result_type(values, np.int64)), self.offsets[1:] > self.offsets[:-1]
        sums[has_words] = np.add.reduceat(values[: self.offsets[-1]], self.offsets[:-1][has_words], dtype=sums.dtype)
        return sums

    def by_row(self, function: Callable[["Sentences"], np.ndarray], dtype: type) -> np.ndarray:
        """What `function` gives for each sentence, worked out for some of them at a time."""
        return spill.fill(spill.empty(self.size, dtype), map(function, map(self.cut, spill.pieces(self.size))))

    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each sentence."""
        hashes = np.zeros(self.size, np.int64)
        _fingerprint(self, hashes)
        return hashes

    def rows(self) -> list[list[int]]:
        words = self.words.tolist()
        return [words[start:end] for start, end in pairwise(self.offsets.tolist())]

    def shards(self, most: int = _SHARD_WORDS) -> list["Sentences"]:
        return [spill.keep(self.cut(rows)) for rows in shard_rows(self.lengths, most)]


_NOTHING = Sentences(np.empty(0, np.int32), np.zeros(1, np.int64))


class Text(NamedTuple):
    """Sentences with the spelling of each id. Work on strings is done once a type, not once a token."""

    sentences: Sentences
    types: list[str]

    @staticmethod
    def of(rows: Iterable[Sequence[str]]) -> "Text":
        ids: defaultdict[str, int] = defaultdict(count().__next__)
        rows = list(rows)
        words = np.fromiter(map(ids.__getitem__, chain.from_iterable(rows)), np.int32)
        return Text(Sentences(words, offsets_of(np.fromiter(map(len, rows), np.int64))), list(ids))

    def replace(self, spell: Callable[[str], str]) -> "Text":
        """Respell every word. Words that now look alike share an id."""
        spellings = Text.of([list(map(spell, self.types))])
        return Text(self.sentences.renumber(spellings.sentences.words), spellings.types)

    def split(self, split_word: Callable[[str], Sequence[str]]) -> "Text":
        """Put any number of words in the place of each word."""
        pieces = Text.of(map(split_word, self.types))
        return Text(self.sentences.expand(pieces.sentences), pieces.types)

    def counts(self) -> np.ndarray:
        return spill.count(self.sentences.words, len(self.types))

    def inner_counts(self) -> np.ndarray:
        """Without each line's first word, whose capital proves nothing."""
        return self.counts() - spill.count(self.sentences.words[self.first_words()], len(self.types))

    def first_words(self) -> np.ndarray:
        """The place of each line's first token that is not punctuation."""
        is_word = np.fromiter((token[0].isalnum() for token in self.types), bool)
        places = np.empty(self.sentences.size, np.int64)
        return places[: _find_firsts(self.sentences, is_word, places)]

    def rows(self) -> list[list[str]]:
        return list(self._rows())

    def lines(self) -> list[str]:
        """With spaces between the words."""
        return list(map(" ".join, self._rows()))

    def _rows(self) -> Iterator[list[str]]:
        words = list(map(self.types.__getitem__, self.sentences.words.tolist()))
        return (words[start:end] for start, end in pairwise(self.sentences.offsets.tolist()))


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def characters(words: Sequence[str], respell: Callable[[str], str] | None = None) -> Sentences:
    """Each word's code points, after `respell` has replaced each character."""
    codes = np.frombuffer(bytearray("".join(words), "utf-32-le", "replace"), np.int32)
    offsets = offsets_of(np.fromiter(map(len, words), np.int64, len(words)))
    if respell is None:
        return Sentences(codes, offsets)
    present = np.bincount(codes) > 0
    table = characters([respell(chr(code)) for code in np.flatnonzero(present).tolist()])
    return Sentences((present.cumsum() - 1)[codes], offsets).expand(table)


def select_ranges(offsets: np.ndarray, rows: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The places that `offsets` gives to `rows` (the first `most` of each), and the offsets of those places."""
    starts = offsets[rows].astype(np.int64, copy=False)
    lengths = (offsets[1:][rows] - starts).clip(max=most)
    selected = offsets_of(lengths)
    return np.arange(selected[-1]) + (starts - selected[:-1]).repeat(lengths), selected


def set_bits(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each bit that is set: the number of its mask, and its place in that."""
    return np.divmod(np.flatnonzero(np.unpackbits(masks.view(np.uint8), bitorder="little")), 8 * masks.itemsize)


def shard_rows(costs: np.ndarray, most: int = _SHARD_WORDS, least: int = 1 << 11) -> list[slice]:
    """Cut rows into at least one run, of about equal cost. The cuts depend on the data alone, never on the machine."""
    ends = offsets_of(costs)
    # A small corpus still makes enough shards to keep several threads busy.
    cost = min(most, max(least, int(ends[-1]) // 16 + 1))
    cuts = np.unique(np.searchsorted(ends, np.arange(cost, ends[-1], cost))).tolist()
    bounds = [0, *(cut for cut in cuts if cut < len(costs)), len(costs)]
    return [slice(start, end) for start, end in pairwise(bounds)]


@kernel
def _gather(words: np.ndarray, starts: np.ndarray, offsets: np.ndarray, gathered: np.ndarray) -> None:
    for row in range(len(starts)):
        for position in range(offsets[row + 1] - offsets[row]):
            gathered[offsets[row] + position] = words[starts[row] + position]


@kernel
def _fingerprint(sentences: Sentences, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        for position in range(sentences.offsets[row], sentences.offsets[row + 1]):
            hashes[row] = scramble(stir(hashes[row], sentences.words[position] + 1))


@kernel
def _find_firsts(sentences: Sentences, wanted: np.ndarray, places: np.ndarray) -> int:
    found = 0
    for row in range(len(places)):
        for position in range(sentences.offsets[row], sentences.offsets[row + 1]):
            if wanted[sentences.words[position]]:
                places[found], found = position, found + 1
                break
    return found
