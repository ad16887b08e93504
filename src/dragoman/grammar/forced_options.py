"""Where rules fit a training pair, and what they score there with that pair's own counts left out."""

from typing import NamedTuple

import numpy as np

from dragoman.counting.trie import ABSENT
from dragoman.grammar.extraction import SOURCE, TARGET
from dragoman.jit import helper, home_slot, int64

NONE = -1
# A rule that only this pair has. The longer it is the less it is believed, or every pair would explain itself whole.
SINGLETON_LOGPROB = -5.0  # for each word of either side
_PHRASE_WEIGHT = 0.5  # of each direction
# `previous` is another option that ends at the same target word.
OPTION = np.dtype(
    [
        ("score", "f4"),
        ("count", "f4"),
        ("rule", "i4"),
        ("previous", "i4"),
        ("start", "i4"),
        ("end", "i4"),
        ("words", "i4"),
    ],
    align=True,
)
# A phrase pair, or one side with 0 for the other. `place` is where a target phrase last occurs.
TALLY = np.dtype([("key", "i8"), ("count", "i4"), ("place", "i4")])


class Counts(NamedTuple):
    """A table as extraction counted it."""

    first_rules: np.ndarray  # int64: source node n owns the rules first_rules[n]:first_rules[n + 1]
    targets: np.ndarray  # int32, by rule: its target node
    pairs: np.ndarray  # float32, by rule
    lexical: np.ndarray  # float32, by rule: the part of its score that needs no counts
    source_totals: np.ndarray  # int64, by node
    target_totals: np.ndarray


@helper
def _tally(tallies: np.ndarray, source: int, target: int) -> int:
    """The slot of a key, or else a free one."""
    key = int64(source) << 32 | target
    slot = home_slot(key, len(tallies))
    while tallies[slot]["key"] != key and tallies[slot]["key"] != 0:
        slot = slot + 1 if slot + 1 < len(tallies) else 0
    return slot


@helper
def _enter(tallies: np.ndarray, source: int, target: int, count: int) -> int:
    slot = _tally(tallies, source, target)
    tallies[slot]["key"] = int64(source) << 32 | target
    tallies[slot]["count"] += count
    return slot


@helper
def find_options(
    counts: Counts,
    sources: np.ndarray,
    targets: np.ndarray,
    own: np.ndarray,
    tallies: np.ndarray,
    earlier: np.ndarray,
    options: np.ndarray,
    lasts: np.ndarray,
) -> int:
    """Write as many options as fit, and return their number. `lasts[j]` is the last whose target ends before word j.

    `sources` and `targets` hold the pair's nodes by position and length, and `own` the rows extracted from it.
    """
    longest, count = sources.shape[1], 0
    tallies = tallies[: 2 * (3 * len(own) + targets.size) + 1]
    for tally in tallies:
        tally["key"], tally["count"], tally["place"] = 0, 0, NONE
    for row in range(len(own)):
        for sides in range(1, 4):
            _enter(tallies, own[row, SOURCE] * (sides & 1), own[row, TARGET] * (sides >> 1), 1)
    for place in range(targets.size):
        if targets[place // longest, place % longest] != ABSENT:
            tally = tallies[_enter(tallies, 0, targets[place // longest, place % longest], 0)]
            earlier[place], tally["place"] = tally["place"], place
    for end in range(len(targets) + 1):
        lasts[end] = NONE

    for span in range(sources.size):
        start, length = span // longest, span % longest + 1
        source = int64(sources[start, length - 1])
        if source == ABSENT:
            continue
        for rule in range(counts.first_rules[source], counts.first_rules[source + 1]):
            target = int64(counts.targets[rule])
            tally = tallies[_tally(tallies, 0, target)]
            place = tally["place"]
            if place == NONE:
                continue
            elsewhere = counts.pairs[rule] - tallies[_tally(tallies, source, target)]["count"]
            score = 2 * SINGLETON_LOGPROB * (length + place % longest + 1)
            if elsewhere > 0:
                others = counts.source_totals[source] - tallies[_tally(tallies, source, 0)]["count"]
                score = np.log(elsewhere / others * elsewhere / (counts.target_totals[target] - tally["count"]))
            while place != NONE and count < len(options):
                option, words = options[count], place % longest + 1
                option["score"], option["count"], option["rule"] = (
                    _PHRASE_WEIGHT * score + counts.lexical[rule],
                    0,
                    rule,
                )
                option["start"], option["end"], option["words"] = start, start + length, words
                option["previous"], lasts[place // longest + words] = lasts[place // longest + words], count
                count, place = count + 1, earlier[place]
    return count
