"""What the aligned bitext teaches about single words: their translations, and the function words around those."""

from typing import NamedTuple

import numpy as np

from dragoman.oov.frames import Frame
from dragoman.oov.guess import Case, cases_of
from dragoman.oov.pairs import WordPairs
from dragoman.text.corpus import Sentences
from dragoman.text.links import linked_tokens
from dragoman.text.tokenizer import JOINER
from dragoman.training.corpus import TrainingCorpus

_FUNCTION_SHARE = 0.002  # of the target's tokens; a word at least this common may belong to a frame
_RARE = 5  # occurrences; commoner words do not behave as new ones do
_SHORTEST_PART = 3
_NOBODY = -1


class WordLessons(NamedTuple):
    pairs: WordPairs
    # For each occurrence of a rare word:
    words: list[str]
    cases: np.ndarray
    frames: list[Frame]


def study_words(corpus: TrainingCorpus, links: Sentences, rows: np.ndarray, text_rows: np.ndarray) -> WordLessons:
    """A source word's translation is the rarest word linked to it, with a linked neighbour if that is rare too."""
    source, target = corpus.source.sentences(rows), corpus.target.sentences(rows)
    sources, targets = corpus.source.vocabulary.spellings, corpus.target.vocabulary.spellings
    frequencies = np.bincount(corpus.target.sentences(text_rows).words, minlength=len(targets))
    is_source_word, is_target_word = (
        np.array([word[:1].isalpha() and word[-1] != JOINER for word in side]) for side in (sources, targets)
    )
    is_target_word &= ~_needs_clitic(target, targets)
    is_function = is_target_word & (frequencies >= max(_FUNCTION_SHARE * frequencies.sum(), 2 * _RARE))

    places, linked = linked_tokens(links.select(rows), source, target)
    owners = np.full(len(target.words), _NOBODY)
    owners[linked] = places
    usable = is_source_word[source.words[places]] & is_target_word[target.words[linked]]
    places, linked = places[usable], linked[usable]
    firsts = np.flatnonzero(np.diff(places, prepend=-1))
    rarest = np.minimum.reduceat(frequencies[target.words[linked]] << 32 | linked, firsts) if len(firsts) else firsts
    places, heads = places[firsts], rarest & 0xFFFFFFFF
    sentences = np.arange(target.size).repeat(target.lengths)

    def beside(at: np.ndarray, step: int, kinds: np.ndarray, may_be_unlinked: bool) -> np.ndarray:
        """The word `step` away if it is of the wanted kind and belongs to the same source word, or else 0."""
        other = (at + step).clip(0, len(sentences) - 1)
        belongs = (owners[other] == places) | ((owners[other] == _NOBODY) & may_be_unlinked)
        return target.words[other] * (
            belongs & kinds[target.words[other]] & (sentences[other] == sentences[at]) & (other == at + step)
        )

    words = source.words[places]
    is_rare = np.bincount(source.words, minlength=len(sources))[words] <= _RARE
    known_pairs = set(np.unique(words.astype(np.int64) << 32 | target.words[heads]).tolist())

    def second_word(step: int) -> np.ndarray:
        """The aligner often leaves half a compound unlinked. Take that too, if a part of the word translates it."""
        linked, any_kind = (beside(heads, step, is_target_word & ~is_function, unlinked) for unlinked in (False, True))
        for place in np.flatnonzero((linked != any_kind) & is_rare).tolist():
            word, other = sources[words[place]], int(any_kind[place])
            cuts = range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
            parts = (corpus.source.vocabulary.ids.get(part, 0) for cut in cuts for part in (word[:cut], word[cut:]))
            linked[place] = other * any(part << 32 | other in known_pairs for part in parts)
        return linked

    before = second_word(-1)
    after = second_word(1) * (before == 0)
    starts, ends = heads - (before > 0), heads + (after > 0)
    translations, is_double = target.words[heads].astype(np.int64), ends > starts
    doubles, numbers = np.unique(
        target.words[starts[is_double]].astype(np.int64) << 32 | target.words[ends[is_double]], return_inverse=True
    )
    translations[is_double] = len(targets) + numbers
    spellings = [*targets, *(f"{targets[double >> 32]} {targets[double & 0xFFFFFFFF]}" for double in doubles.tolist())]

    cases = cases_of(corpus.source.tokens(rows))[places]
    is_listed = rows[sentences[heads]] >= corpus.pairs
    votes = np.bincount(words.astype(np.int64) * len(Case) + cases, minlength=len(sources) * len(Case))
    pairs = WordPairs.collect(
        sources,
        spellings,
        np.stack([words, translations, ~is_listed, is_listed], axis=1),
        np.pad(frequencies * is_target_word, (0, len(doubles))),
        votes.reshape(-1, len(Case)).argmax(axis=1).astype(np.uint8),
    )

    nearer = beside(starts, -1, is_function, True)
    around = np.stack(
        [beside(starts, -2, is_function, True) * (nearer > 0), nearer, beside(ends, 1, is_function, False)]
    )
    rare = is_rare & ~is_listed
    frames = [
        (f"{targets[far]} {targets[near]}".strip(), targets[last]) for far, near, last in around[:, rare].T.tolist()
    ]
    return WordLessons(pairs, [sources[word] for word in words[rare].tolist()], cases[rare], frames)


def _needs_clitic(text: Sentences, spellings: list[str]) -> np.ndarray:
    """Whether each word mostly stands before an ending that was split from it, as `didn` does before `'t`."""
    is_ending = np.array([word.startswith(JOINER + "'") and word[2:].isalpha() for word in spellings])
    followed = np.bincount(text.words[:-1][is_ending[text.words[1:]]], minlength=len(spellings))
    return followed > np.maximum(0.9 * np.bincount(text.words, minlength=len(spellings)), _RARE)
