"""Which pairs to train on, and which to hold out for tuning."""

import zlib
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from dragoman.text.corpus import Text
from dragoman.training.corpus import Side, TrainingCorpus

_FEWEST_UNTRANSLATED_WORDS = 4  # shorter lines, such as names, are often rightly the same
_FEWEST_HELD_OUT = 20
_HELD_OUT_BLOCK = 20  # lines; neighbours share names and phrases, which would flatter the table


class Verdict(IntEnum):
    USED = 0
    EMPTY = 1
    TOO_LONG = 2
    IN_TUNING_TEXT = 3
    UNTRANSLATED = 4
    MISALIGNED = 5


def fingerprints(text: Text) -> np.ndarray:
    """A 64-bit hash of each line, blind to case."""
    folded = "\n".join(text.types).casefold().encode().split(b"\n")
    return text.sentences.renumber(np.fromiter(map(zlib.crc32, folded), np.uint32).view(np.int32)).fingerprints()


def judge_by_form(corpus: TrainingCorpus, prints: Sequence[np.ndarray], longest: int, filter_pairs: bool) -> np.ndarray:
    """A Verdict on each pair of the bitext, from its lengths and from whether its sides differ."""
    lengths = np.stack([side.text.sentences.lengths[: corpus.pairs] for side in (corpus.source, corpus.target)])
    verdicts = np.full(corpus.pairs, Verdict.USED, np.uint8)
    same = np.flatnonzero(prints[0][: corpus.pairs] == prints[1][: corpus.pairs])
    if filter_pairs and len(same) < corpus.pairs / 2:  # otherwise keeping text as it is must be part of the job
        words = [sum(token.isalpha() for token in row) for row in corpus.source.tokens(same).rows()]
        verdicts[same[np.array(words) >= _FEWEST_UNTRANSLATED_WORDS]] = Verdict.UNTRANSLATED
    verdicts[lengths.max(axis=0) > longest] = Verdict.TOO_LONG
    verdicts[lengths.min(axis=0) == 0] = Verdict.EMPTY
    return verdicts


def occurs_in(side: Side, prints: np.ndarray, lines: Sequence[str]) -> np.ndarray:
    """Whether each row of a side is one of `lines`."""
    return np.isin(prints, fingerprints(side.read(lines)))


def hold_out(rows: np.ndarray, source_prints: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Up to `most` of `rows`, and a tenth of the distinct ones at most. None if that is too few to tune on."""
    distinct = np.sort(rows[np.unique(source_prints[rows], return_index=True)[1]])
    size = min(most, len(distinct) // 10)
    if size < _FEWEST_HELD_OUT:
        return rows[:0]
    block = max(1, min(_HELD_OUT_BLOCK, size // 50))
    ranks = np.random.default_rng(seed).permutation(len(distinct) // block + 1).repeat(block)[: len(distinct)]
    return np.sort(distinct[np.argsort(ranks, kind="stable")[:size]])


def line_ranges(flags: np.ndarray) -> tuple[tuple[int, int], ...]:
    """The first and last line number of each run of flagged rows."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return tuple((start + 1, end) for start, end in edges.tolist())
