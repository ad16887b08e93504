"""From counted phrase pairs to scored rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.counting.discounts import discounts
from dragoman.counting.runs import Run, sort_rows
from dragoman.grammar.extraction import LINK_ROW_BITS, ORIENTATION_BITS, SOURCE, TARGET, details_of
from dragoman.grammar.lexicon import Lexicon, lexical_weights
from dragoman.grammar.rules import ORIENTATIONS, Origin, Rules
from dragoman.jit import count_bits, helper, int64, kernel, prefetch
from dragoman.text.corpus import offsets_of

# Each score with its weight before tuning: round figures, near what tuning finds for most languages.
SCORE_WEIGHTS = {
    "source-given-target": 0.45,
    "source-words-given-target": 0.6,
    "target-given-source": 0.7,
    "target-words-given-source": 0.1,
    "rarity": 0.2,
    "unlinked-source-words": 0.0,
    "unlinked-target-words": -0.3,
}
# A rare word has few links of its own, and these borrow those of its other inflections.
STEM_WEIGHTS = {"source-stems-given-target": 0.3, "target-stems-given-source": 0.2}
INVERSE, INVERSE_LEXICAL, DIRECT, DIRECT_LEXICAL, _RARITY, _UNLINKED_SOURCE, _UNLINKED_TARGET = range(7)
_LEXICAL_COLUMNS = (INVERSE_LEXICAL, DIRECT_LEXICAL), (7, 8)  # over words, and over stems
# Orders a phrase's rules in the table. It decides only which few dozen the search chooses among.
_RANKING = np.array([0.3, 0.3, 1.0, 0.3, 0.5, 0.0, 0.0], np.float32)
_MOST_DISCOUNTED = 0.99  # of a count: nothing is interpolated here, so something must be left
MOST_RULES = 40  # for one source phrase
_REORDERING_PRIOR = 2.0  # how many occurrences the corpus's overall orientations are worth


class Phrases(NamedTuple):
    """One side's phrases, by trie node."""

    steps: np.ndarray  # int32 (node, 2): the last word, and the node before it
    levels: np.ndarray  # int64: the first node of each length


class Totals(NamedTuple):
    """What scoring one part needs to know about all parts."""

    sources: np.ndarray  # int64, by source node
    targets: np.ndarray  # int64, by target node
    counts_of_counts: np.ndarray  # int64
    orientations: np.ndarray  # int64 (towards previous or next, orientation)


class Scored(NamedTuple):
    """The rules of whole source phrases, best first for each."""

    sources: np.ndarray  # int32, by rule: its nodes
    targets: np.ndarray
    counts: np.ndarray  # float32
    rules: Rules

    def select(self, kept: np.ndarray) -> "Scored":
        rows, rules = np.flatnonzero(kept), self.rules
        types = rules.words.dtype.type, rules.links.dtype.type, rules.scores.dtype.type
        return Scored(self.sources[rows], self.targets[rows], self.counts[rows], rules.select(rows, types))


class _Pairs(NamedTuple):
    sources: np.ndarray  # int32
    targets: np.ndarray  # int32
    counts: np.ndarray  # int64
    links: np.ndarray  # int64: the commonest square of links
    orientations: np.ndarray  # float32 (pair, 6)


def add_up(parts: Sequence[Run], source_nodes: int, target_nodes: int) -> Totals:
    totals = Totals(
        np.zeros(source_nodes, np.int64),
        np.zeros(target_nodes, np.int64),
        np.zeros(6, np.int64),
        np.zeros((2, ORIENTATIONS), np.int64),
    )
    for part in parts:
        _add_up(part, totals)
    return totals


def score_part(sources: Phrases, targets: Phrases, lexicons: Sequence[Lexicon], totals: Totals, part: Run) -> Scored:
    size = len(part.rows)
    nodes, numbers = np.empty((2, size), np.int32), np.zeros((2, size), np.int64)
    pairs = _Pairs(nodes[0], nodes[1], numbers[0], numbers[1], np.zeros((size, 2 * ORIENTATIONS), np.float32))
    size = _collapse(part, pairs)
    pairs = _Pairs(*(column[:size] for column in pairs))

    offsets = offsets_of(np.searchsorted(targets.levels, pairs.targets, side="right") - 1)
    overall = (totals.orientations + 1) / (totals.orientations + 1).sum(axis=1, keepdims=True)
    prior = (_REORDERING_PRIOR * overall).astype(np.float32).ravel()
    counts = pairs.counts.astype(np.float32)
    rules = Rules(
        np.empty(offsets[-1], np.int32),
        np.empty(offsets[-1], np.uint16),
        offsets,
        np.empty((size, len(SCORE_WEIGHTS) + len(STEM_WEIGHTS) * (len(lexicons) - 1)), np.float32),
        np.log((pairs.orientations + prior) / (counts + _REORDERING_PRIOR)[:, None]),
        np.full(size, Origin.RULE, np.uint8),
    )
    _spell_targets(pairs, targets.steps, rules)
    scratch = np.empty(LINK_ROW_BITS, np.int32), np.empty((LINK_ROW_BITS, 2))
    for lexicon, columns in zip(lexicons, _LEXICAL_COLUMNS, strict=False):
        _weigh(pairs, sources.steps, lexicon, rules, columns, *scratch)

    starts = np.flatnonzero(np.diff(pairs.sources, prepend=-1))
    sizes = np.diff(starts, append=size)
    amounts = np.minimum(discounts(totals.counts_of_counts), _MOST_DISCOUNTED * np.arange(4)).astype(np.float32)
    discounted = counts - amounts[pairs.counts.clip(max=3)]
    rules.scores[:, INVERSE] = np.log(discounted / totals.targets[pairs.targets].astype(np.float32))
    rules.scores[:, DIRECT] = np.log(discounted / totals.sources[pairs.sources].astype(np.float32))
    rules.scores[:, _RARITY] = -1 / counts

    costs = (-1024 * np.einsum("rs,s->r", rules.scores[:, : len(_RANKING)], _RANKING)).astype(np.int32).clip(0)
    order, _ = sort_rows(np.stack([pairs.sources, costs], axis=1))
    kept = order[np.arange(size) - starts.repeat(sizes) < MOST_RULES]
    word_type = np.uint16 if targets.levels[2] <= 2**16 else np.int32
    return Scored(
        pairs.sources[kept], pairs.targets[kept], counts[kept], rules.select(kept, (word_type, np.uint8, np.float16))
    )


@helper
def _ends_pair(rows: np.ndarray, row: int) -> bool:
    return (
        row + 1 == len(rows) or rows[row + 1, TARGET] != rows[row, TARGET] or rows[row + 1, SOURCE] != rows[row, SOURCE]
    )


@kernel
def _add_up(part: Run, totals: Totals) -> None:
    pair_count = 0
    for row in range(len(part.rows)):
        prefetch(totals.targets, int64(part.rows[min(row + 16, len(part.rows) - 1), TARGET]))
        details, count = details_of(part.rows, row), part.counts[row]
        totals.sources[part.rows[row, SOURCE]] += count
        totals.targets[part.rows[row, TARGET]] += count
        totals.orientations[0, details >> 2 & 3] += count
        totals.orientations[1, details & 3] += count
        pair_count += count
        if _ends_pair(part.rows, row):
            totals.counts_of_counts[min(pair_count, 5)] += 1
            pair_count = 0


@kernel
def _collapse(part: Run, pairs: _Pairs) -> int:
    """Join the rows of each pair, and return the number of pairs."""
    pair = links_count = best_count = 0
    links = -1
    for row in range(len(part.rows)):
        details, count = details_of(part.rows, row), part.counts[row]
        pairs.counts[pair] += count
        pairs.orientations[pair, details >> 2 & 3] += count
        pairs.orientations[pair, ORIENTATIONS + (details & 3)] += count
        links_count = count + (links_count if details >> ORIENTATION_BITS == links else 0)
        links = details >> ORIENTATION_BITS
        if links_count > best_count:
            pairs.links[pair], best_count = links, links_count
        if _ends_pair(part.rows, row):
            pairs.sources[pair], pairs.targets[pair] = part.rows[row, SOURCE], part.rows[row, TARGET]
            pair, links, best_count = pair + 1, -1, 0
    return pair


@helper
def _spell(steps: np.ndarray, node: int, words: np.ndarray) -> int:
    """Write a phrase at the end of `words`, and return where it starts."""
    start = len(words)
    while node:
        start -= 1
        words[start], node = steps[node, 0], steps[node, 1]
    return start


@kernel
def _spell_targets(pairs: _Pairs, targets: np.ndarray, rules: Rules) -> None:
    last = len(pairs.counts) - 1
    for pair in range(last + 1):
        prefetch(targets, 2 * int64(pairs.targets[min(pair + 12, last)]))
        prefetch(targets, 2 * int64(targets[pairs.targets[min(pair + 8, last)], 1]))
        prefetch(targets, 2 * int64(targets[targets[pairs.targets[min(pair + 4, last)], 1], 1]))
        start, end = rules.offsets[pair], rules.offsets[pair + 1]
        _spell(targets, pairs.targets[pair], rules.words[start:end])
        for j in range(end - start):
            rules.links[start + j] = pairs.links[pair] >> (j * LINK_ROW_BITS) & ((1 << LINK_ROW_BITS) - 1)


@kernel
def _weigh(
    pairs: _Pairs,
    sources: np.ndarray,
    lexicon: Lexicon,
    rules: Rules,
    columns: tuple[int, int],
    source_words: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write the scores that come from a rule's links."""
    for pair in range(len(pairs.counts)):
        start, end = rules.offsets[pair], rules.offsets[pair + 1]
        source = source_words[_spell(sources, pairs.sources[pair], source_words) :]
        linked_sources = unlinked_targets = 0
        for bits in rules.links[start:end]:
            linked_sources |= bits
            unlinked_targets += bits == 0
        weights = lexical_weights(lexicon, source, rules.words[start:end], rules.links[start:end], sums)
        rules.scores[pair, columns[0]], rules.scores[pair, columns[1]] = np.log(weights[0]), np.log(weights[1])
        rules.scores[pair, _UNLINKED_SOURCE] = count_bits(linked_sources) - len(source)
        rules.scores[pair, _UNLINKED_TARGET] = -unlinked_targets
