"""Finds the tokens of a batch that need a guess, and decides what the search may do with each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from dragoman.oov.guess import COPY, DROP, LONGEST_WORD, TRIMMED_COPY, Case, Guess, cases_of
from dragoman.text.corpus import Text
from dragoman.text.tokenizer import JOINER
from dragoman.translator.frontend import Frontend

# Letters. BLEU rewards dropping any hard word, but a reader needs to see that something stood there.
_LONGEST_DROPPED = 4
# Codes, handles and other tokens with digits or signs in them are only ever copied. So are <tag> and &entity;.
_IS_WORD = regex.compile(rf"(?=.*\p{{L}})[\p{{L}}\p{{M}}\u200c\u200d'-]{{1,{LONGEST_WORD}}}").fullmatch
_OPENS_MARKUP = {JOINER * joined + sign + JOINER for sign in "<&\\$" for joined in range(2)} | {"/" + JOINER}


class UnknownToken(NamedTuple):
    word: str
    case: int  # Case
    copy: int  # the target word that its copy counts as
    may_drop: bool

    def choices(self, guesses: list[Guess]) -> list[Guess]:
        """What the search may do with the word. Exactly one choice is the copy."""
        copy = next((guess for guess in guesses if guess.generator == COPY), None)
        others = [guess for guess in guesses if guess.generator != COPY and guess.text != self.word]
        if copy and self.case != Case.PLAIN:
            # The language model prefers any word that it knows to a name, so it has a say only if the copy is doubtful.
            others = [guess for guess in others if guess.logprob > copy.logprob]
        # A word in letters that training never saw has only shortened copies to offer, and is kept as it is.
        if all(guess.generator == TRIMMED_COPY for guess in others) and (not copy or self.case == Case.PLAIN):
            others = []
        dropped = [Guess("", 0.0, DROP)] if others and self.may_drop else []
        return [*others, Guess(self.word, copy.logprob if copy else 0.0, COPY), *dropped]


def find_unknown(
    has_no_rule: np.ndarray, frontend: Frontend, sentences: Sequence[list[str]], copies: np.ndarray
) -> dict[int, UnknownToken]:
    """By position in the batch. `copies` is what each position's copy counts as."""
    text = Text.of(sentences)
    is_letters = np.fromiter(map(str.isalpha, text.types), bool)[text.sentences.words]
    has_known_word = (text.sentences.sums(is_letters & ~has_no_rule) > 0).repeat(text.sentences.lengths)
    follows_sign = np.roll(np.fromiter(map(_OPENS_MARKUP.__contains__, text.types), bool)[text.sentences.words], 1)
    follows_sign[:1] = False
    positions = np.flatnonzero(has_no_rule & ~follows_sign)
    columns = (column[positions].tolist() for column in (text.sentences.words, cases_of(text), copies, has_known_word))
    found = {}
    for position, token, case, copy, has_company in zip(positions.tolist(), *columns, strict=True):
        word = frontend.source_word(text.types[token])
        if _IS_WORD(word) and not frontend.protects(text.types[token]):
            is_slight = case == Case.PLAIN and len(word) <= _LONGEST_DROPPED
            found[position] = UnknownToken(word, case, copy, is_slight and has_company)
    return found
