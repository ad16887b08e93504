"""The stored form of a language model: a hashed trie, packed to the bit. docs/language-models.md has the layout.

An n-gram's key is its prefix's rank and its last word. A one-to-one hash turns that into a bucket, which says where
the entry is, and a remainder, which the entry holds. Entries lie end to end, and an entry's place is its rank.
"""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from dragoman.errors import InputError
from dragoman.jit import float32, helper, int32, int64, multiply_add, outlined, prefetch, uint64
from dragoman.lm.ngrams import MAX_ORDER
from dragoman.settings import Form
from dragoman.store.bundle import Arrays, Bundle, pack_strings
from dragoman.text.vocabulary import FIRST_WORD, SENTENCE_START

NO_RANK = -1
RAW = 32  # bits: the number itself, and no code for it
# A group has the rank of its first entry, then a byte for where each of its buckets starts and for where the last ends.
GROUP_WORDS, RANK_BITS, GROUP_BUCKETS = 4, 48, 25
FACTORS = 0x2545F4914F6CDD1D, 0x1B873593CC9E2D51
_BUCKET_ENTRIES = 4
_LEAST_PARTITION, _MOST_PARTITIONS = 1 << 10, 1 << 10  # groups, and partitions
_WIDEST_KEY, _WIDEST_FIELD = 62, 56
# The bits for a probability and for a backoff, and the most for a remainder.
_WIDTHS: dict[Form, tuple[int, int, int]] = {
    "lossless": (RAW, RAW, _WIDEST_FIELD),
    "compact": (8, 6, _WIDEST_FIELD),
    "lossy": (6, 4, 11),
}
# One order's layout. `directory` and `entries` are places in `data`, and the two codebooks' are places in `values`.
TABLE = np.dtype([
    (name, "i8")
    for name in (
        *("count", "ranks", "words", "key_bits", "remainder_bits", "kept_bits", "logprob_bits", "backoff_bits"),
        *("width", "groups", "partition", "directory", "entries", "end", "logprobs", "backoffs"),
    )
])  # fmt: skip


class Packed(NamedTuple):
    tables: np.ndarray  # TABLE, by order from one
    data: np.ndarray  # int64
    values: np.ndarray  # float32

    @property
    def order(self) -> int:
        return len(self.tables)

    @property
    def counts(self) -> list[int]:
        return self.tables["count"].tolist()

    @property
    def false_positive_rate(self) -> float:
        """The chance that an n-gram which the model lacks is taken for another, in the order where that is highest."""
        cut = self.tables[self.tables["kept_bits"] < self.tables["remainder_bits"]]
        hashes = 2.0 ** (cut["key_bits"] - cut["remainder_bits"] + cut["kept_bits"])
        return float((cut["count"] / hashes).max(initial=0))

    def arrays(self, form: Form) -> Arrays:
        return {"form": pack_strings([form]), "counts": np.array(self.counts), "data": self.data, "values": self.values}

    @staticmethod
    def read(bundle: Bundle) -> tuple["Packed", Form]:
        """The layout follows from the counts, and look-ups stay inside it whatever the data hold."""
        counts = bundle.indices("counts", 1 << RANK_BITS - 1, dtype=np.int64).tolist()
        form = next((form for form in get_args(Form) if [form] == bundle.strings("form")), None)
        bundle.require(
            form is not None and 0 < len(counts) <= MAX_ORDER and counts[0] >= FIRST_WORD, "it has no n-grams"
        )
        assert form is not None
        tables, words, values = lay_out(counts, form)
        return Packed(
            tables, bundle.array("data", np.int64, (words,)), bundle.array("values", np.float32, (values,))
        ), form


NO_PACKED = Packed(np.zeros(0, TABLE), np.zeros(0, np.int64), np.zeros(0, np.float32))


def lay_out(counts: Sequence[int], form: Form) -> tuple[np.ndarray, int, int]:
    """The tables for so many n-grams of each order, and the lengths of `data` and `values`."""
    tables, words, values = np.zeros(len(counts), TABLE), 0, 0
    for order, (table, count) in enumerate(zip(tables, counts, strict=True), 1):
        logprob_bits, backoff_bits, most_kept = _WIDTHS[form if order > 1 else "lossless"]
        table["count"], table["ranks"], table["words"] = count, count, counts[0]
        if order > 1:
            key_bits = (int(tables[order - 2]["ranks"]) * counts[0] - 1).bit_length()
            if key_bits > _WIDEST_KEY:
                raise InputError("The model has too many words for its n-grams. Prune its rarest words.")
            bucket_bits = max(round(np.log2(max(count / _BUCKET_ENTRIES, 1))), key_bits - _WIDEST_FIELD)
            table["key_bits"], table["remainder_bits"] = key_bits, max(key_bits - bucket_bits, 0)
            table["kept_bits"] = min(table["remainder_bits"], most_kept)
            table["groups"] = -(-(1 << min(bucket_bits, key_bits)) // GROUP_BUCKETS)
            table["partition"] = max(_LEAST_PARTITION, -(-table["groups"] // _MOST_PARTITIONS))
            table["ranks"] += 64 * -(-table["groups"] // table["partition"])  # so that each starts on a whole word
        table["logprob_bits"], table["backoff_bits"] = logprob_bits, backoff_bits * (order < len(counts))
        table["width"] = table["kept_bits"] + logprob_bits + table["backoff_bits"]
        table["directory"], table["entries"] = words, words + GROUP_WORDS * table["groups"]
        # A field is read from two words, and a group is best kept inside one cache line.
        words = (
            int(table["entries"] + table["ranks"] * table["width"] // 64 + 2 + GROUP_WORDS) // GROUP_WORDS * GROUP_WORDS
        )
        table["end"] = words
        for name in ("logprob", "backoff"):
            table[f"{name}s"] = values
            values += 0 if table[f"{name}_bits"] == RAW else 1 << int(table[f"{name}_bits"])
    return tables, words, values


@helper
def read_bits(data: np.ndarray, start: int, width: int) -> int:
    word, shift = uint64(start >> 6), uint64(start & 63)
    bits = uint64(data[word]) >> shift | uint64(data[word + uint64(1)]) << uint64(1) << (uint64(63) - shift)
    return int64(bits) & ((1 << width) - 1)


@helper
def hash_of(table: np.void, context: int, word: int) -> int:
    """Each step is one-to-one on numbers of `key_bits`."""
    mask = (1 << table["key_bits"]) - 1
    mixed = multiply_add(context * table["words"] + word, FACTORS[0], 0) & mask
    return multiply_add(mixed ^ mixed >> (table["key_bits"] + 1 >> 1), FACTORS[1], 0) & mask


@helper
def group_of(table: np.void, hashed: int) -> tuple[int, int]:
    """The group, and the bucket in it."""
    bucket = uint64(hashed >> table["remainder_bits"])
    group = bucket // uint64(GROUP_BUCKETS)
    return int64(group), int64(bucket) - GROUP_BUCKETS * int64(group)


@helper
def remainder_of(table: np.void, hashed: int) -> int:
    return hashed >> (table["remainder_bits"] - table["kept_bits"]) & ((1 << table["kept_bits"]) - 1)


@helper
def expect_group(model: Packed, table: np.void, hashed: int) -> None:
    prefetch(model.data, table["directory"] + GROUP_WORDS * group_of(table, hashed)[0])


@helper
def bucket_of(model: Packed, table: np.void, hashed: int) -> tuple[int, int]:
    """The ranks among which a hash would be."""
    group, bucket = group_of(table, hashed)
    place = table["directory"] + GROUP_WORDS * group
    first = model.data[uint64(place)] & ((1 << RANK_BITS) - 1)
    ends = read_bits(model.data, 64 * place + RANK_BITS + 8 * bucket, 16)
    return first + (ends & 0xFF), min(first + (ends >> 8), table["ranks"])


@helper
def entry_of(table: np.void, rank: int) -> int:
    """Its first bit. An entry holds a remainder, a probability and a backoff."""
    return 64 * table["entries"] + rank * table["width"]


@helper
def scan(model: Packed, table: np.void, hashed: int, first: int, end: int) -> int:
    remainder = remainder_of(table, hashed)
    for rank in range(first, end):
        if read_bits(model.data, entry_of(table, rank), table["kept_bits"]) == remainder:
            return rank
    return NO_RANK


@helper
def _value(model: Packed, start: int, width: int, codebook: int) -> float:
    code = read_bits(model.data, start, width)
    return int32(code).view(np.float32) if width == RAW else model.values[uint64(codebook + code)]


@helper
def logprob_of(model: Packed, table: np.void, rank: int) -> float:
    return _value(model, entry_of(table, rank) + table["kept_bits"], table["logprob_bits"], table["logprobs"])


@helper
def backoff_of(model: Packed, table: np.void, rank: int) -> float:
    return _value(model, entry_of(table, rank + 1) - table["backoff_bits"], table["backoff_bits"], table["backoffs"])


@helper
def begin(context: np.ndarray, at_start: bool) -> None:
    """A context has one cell less than the model's order: the ranks of its last word, its last two, and so on."""
    for cell in range(len(context)):
        context[cell] = SENTENCE_START if at_start and cell == 0 else NO_RANK


@outlined
def advance(model: Packed, context: np.ndarray, word: int) -> tuple[float, int]:
    """Add `word` to `context`. Return its log10 probability, and the length of the n-gram that gave that."""
    for cell in range(len(context)):
        if context[cell] != NO_RANK:
            expect_group(model, model.tables[cell + 1], hash_of(model.tables[cell + 1], context[cell], word))
    rank, length, backoff = word, 1, float32(0)
    found = rank
    for cell in range(len(context)):
        before, context[cell], table = context[cell], rank, model.tables[cell + 1]
        if before == NO_RANK:
            rank = NO_RANK
            continue
        if rank != NO_RANK:
            hashed = hash_of(table, before, word)
            first, end = bucket_of(model, table, hashed)
            rank = scan(model, table, hashed, first, end)
        if rank == NO_RANK:
            backoff += backoff_of(model, model.tables[cell], before)
        else:
            found, length = rank, length + 1
    return logprob_of(model, model.tables[length - 1], found) + backoff, length
