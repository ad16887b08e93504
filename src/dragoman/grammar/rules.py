"""The one form in which rules reach the search, wherever they come from."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dragoman.text.corpus import Sentences, offsets_of, select_ranges

LONGEST_SOURCE = 16  # one bit of `Rules.links` for each source word
MONOTONE, SWAP, DISCONTINUOUS = range(3)
ORIENTATIONS = 3


class Origin(IntEnum):
    RULE = 0
    COPIED = 1
    GUESSED = 2
    INFLECTED = 3


class Rules(NamedTuple):
    """Target sides with their scores. Rule `r` owns `offsets[r]:offsets[r + 1]` of `words` and `links`."""

    words: np.ndarray  # int32; ids past the target vocabulary stand for words that only this batch knows
    links: np.ndarray  # uint16: bit i is set if the word translates the rule's i-th source word
    offsets: np.ndarray  # int64
    scores: np.ndarray  # float (rule, score)
    # float (rule, 6 or 0): the log probability of each orientation towards the previous phrase, then the next
    reordering: np.ndarray
    origins: np.ndarray  # uint8

    @property
    def size(self) -> int:
        return len(self.origins)

    def select(self, rows: np.ndarray, types: tuple[type, type, type] = (np.int32, np.uint16, np.float32)) -> "Rules":
        """Some rules, with `types` for their words, links and scores. A table may store narrower ones."""
        places, offsets = select_ranges(self.offsets, rows)
        return Rules(
            self.words[places].astype(types[0], copy=False),
            self.links[places].astype(types[1], copy=False),
            offsets,
            self.scores.take(rows, axis=0).astype(types[2], copy=False),
            self.reordering.take(rows, axis=0).astype(types[2], copy=False),
            self.origins[rows],
        )

    @staticmethod
    def join(parts: Sequence["Rules"]) -> "Rules":
        by_length = [part._replace(offsets=np.diff(part.offsets)) for part in parts]
        joined = Rules(*map(np.concatenate, zip(*by_length, strict=True)))
        return joined._replace(offsets=offsets_of(joined.offsets))


class SourcedRules(NamedTuple):
    rules: Rules
    sources: Sentences  # a row for each rule

    @property
    def targets(self) -> Sentences:
        return Sentences(self.rules.words, self.rules.offsets)


class Candidates(NamedTuple):
    """The rules that apply to some sentences. Spans with the same words share a group of rules."""

    rules: Rules  # with float32 scores
    groups: np.ndarray  # int64: group g owns the rules groups[g]:groups[g + 1], at least one
    spans: np.ndarray  # int32 (position, length - 1): a group, or -1

    def with_sources(self, words: np.ndarray) -> SourcedRules:
        """`words` has the source word of each position. A group that no span has any more gets a word of no meaning."""
        positions, lasts = np.nonzero(self.spans >= 0)
        bounds = np.tile([0, 1], (len(self.groups) - 1, 1))
        bounds[self.spans[positions, lasts]] = np.stack([positions, positions + lasts + 1], axis=1)
        groups = np.arange(len(bounds)).repeat(np.diff(self.groups))
        return SourcedRules(self.rules, Sentences(words, bounds.ravel()).select(2 * groups))

    def with_copies(self, copies: np.ndarray) -> "Candidates":
        """Let each position that has no rule of its own be copied, as the target word `copies[position]`."""
        positions = np.flatnonzero(self.spans[:, 0] < 0)
        count = len(positions)
        copied = Rules(
            copies[positions],
            np.ones(count, np.uint16),
            np.arange(count + 1),
            np.zeros((count, self.rules.scores.shape[1]), np.float32),
            np.zeros((count, self.rules.reordering.shape[1]), np.float32),
            np.full(count, Origin.COPIED, np.uint8),
        )
        return self.with_words(copied, copied.offsets, positions, np.arange(count))

    def with_words(self, rules: Rules, groups: np.ndarray, positions: np.ndarray, chosen: np.ndarray) -> "Candidates":
        """Add groups of rules, and give the word at each of `positions` its `chosen` one."""
        spans = self.spans.copy()
        spans[positions, 0] = len(self.groups) - 1 + chosen
        return Candidates(Rules.join([self.rules, rules]), np.append(self.groups, self.groups[-1] + groups[1:]), spans)
