"""Splits text at white space and numbers the pieces, without making a Python string for each token."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dragoman.formats.scanning import LINE_FEED, is_space, to_bytes
from dragoman.jit import helper, home_slot, kernel, stir
from dragoman.memory import spill
from dragoman.text.corpus import Sentences, Text

# What `str.split` splits at, besides spaces, tabs and line ends.
_OTHER_SPACES = "\v\f\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


class _Types(NamedTuple):
    spellings: np.ndarray  # uint8: each type, then a line feed
    starts: np.ndarray  # int64: where each type begins in `spellings`, and where the next will
    hashes: np.ndarray  # int64, by type
    slots: np.ndarray  # int32: a hash table of types, -1 where free


def split_at_spaces(blocks: Iterable[str]) -> Text:
    """Number the words of blocks of whole lines. They are the words that `str.split` gives."""

    def with_plain_spaces(block: str) -> np.ndarray:
        for space in _OTHER_SPACES:
            if space in block:
                block = block.replace(space, " ")
        return to_bytes(block)

    return intern(map(with_plain_spaces, blocks))


def intern(blocks: Iterable[np.ndarray]) -> Text:
    """Number the words of blocks of UTF-8 lines, in order of first appearance. Only ASCII white space parts words."""
    types = _Types(np.empty(0, np.uint8), np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0, np.int32))
    type_count = 0
    parts = []
    for data in blocks:
        most_words = len(data) // 2 + 1
        types = _with_room(types, type_count, most_words, len(data))
        words = np.empty(most_words, np.int32)
        offsets = np.zeros(np.count_nonzero(data == LINE_FEED) + 1, np.int64)
        type_count = _intern(data, types, type_count, words, offsets)
        parts.append(spill.keep(Sentences(words[: offsets[-1]].copy(), offsets)))
    spellings = types.spellings[: types.starts[type_count]].tobytes().decode()
    return Text(Sentences.join(parts), spellings.split("\n")[:-1])


def _with_room(types: _Types, count: int, new_types: int, new_bytes: int) -> _Types:
    def grown(array: np.ndarray, needed: int) -> np.ndarray:
        if len(array) >= needed:
            return array
        larger = np.empty(2 * needed, array.dtype)
        larger[: len(array)] = array
        return larger

    needed = count + new_types
    spellings = grown(types.spellings, types.starts[count] + new_bytes)
    slots = types.slots
    if len(slots) <= needed + count:
        slots = np.full(2 * (needed + count), -1, np.int32)
        _rehash(types.hashes[:count], slots)
    return _Types(spellings, grown(types.starts, needed + 1), grown(types.hashes, needed), slots)


@kernel
def _rehash(hashes: np.ndarray, slots: np.ndarray) -> None:
    for word in range(len(hashes)):
        slot = home_slot(hashes[word], len(slots))
        while slots[slot] >= 0:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        slots[slot] = word


@helper
def _is_spelled(types: _Types, word: int, data: np.ndarray, start: int, end: int) -> bool:
    first = types.starts[word]
    if types.starts[word + 1] - first != end - start + 1:
        return False
    position = start
    while position < end and types.spellings[first + position - start] == data[position]:
        position += 1
    return position == end


@kernel
def _intern(data: np.ndarray, types: _Types, type_count: int, words: np.ndarray, offsets: np.ndarray) -> int:
    """Fill `words` and `offsets` from `data`, which ends with a line feed. Return the new number of types."""
    word_count = line = start = code = 0
    for end in range(len(data)):
        if not is_space(data[end]):
            code = stir(code, data[end])
            continue
        if end > start:
            slot = home_slot(code, len(types.slots))
            while types.slots[slot] >= 0 and not _is_spelled(types, types.slots[slot], data, start, end):
                slot = slot + 1 if slot + 1 < len(types.slots) else 0
            if types.slots[slot] < 0:
                first = types.starts[type_count]
                for position in range(end - start):
                    types.spellings[first + position] = data[start + position]
                types.spellings[first + end - start] = LINE_FEED
                types.starts[type_count + 1] = first + end - start + 1
                types.hashes[type_count] = code
                types.slots[slot] = type_count
                type_count += 1
            words[word_count] = types.slots[slot]
            word_count += 1
        if data[end] == LINE_FEED:
            line += 1
            offsets[line] = word_count
        start, code = end + 1, 0
    return type_count
