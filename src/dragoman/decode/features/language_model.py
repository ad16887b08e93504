"""The natural log probability of the output under an n-gram model."""

import math
from typing import NamedTuple

import numpy as np

from dragoman.decode.features.scoring import Sheet, Step, credit
from dragoman.grammar.rules import Rules
from dragoman.jit import helper, kernel
from dragoman.lm.automaton import NO_CONTEXT, NO_MODEL, Automaton, WordModel, advance
from dragoman.text.vocabulary import SENTENCE_END, UNKNOWN

NAME = "language-model"
WEIGHTS = {NAME: 1.1}
LN_10 = math.log(10)


class Notes(NamedTuple):
    """Each rule's words scored without context, by word of `Rules.words`."""

    automaton: Automaton
    words: np.ndarray  # int32: the automaton's id
    states: np.ndarray  # int64: the state after the word
    remainders: np.ndarray  # float32: the score of the rule's words after it
    estimates: np.ndarray  # float32, by rule: its score alone


NO_NOTES = Notes(NO_MODEL, *(np.empty(0, dtype) for dtype in (np.int32, np.int64, np.float32, np.float32)))


def take_notes(model: WordModel, rules: Rules) -> Notes:
    size = len(rules.words)
    words = by_word(model.word_map, rules)
    notes = Notes(
        model.automaton, words, np.empty(size, np.int64), *(np.empty(n, np.float32) for n in (size, rules.size))
    )
    _score_alone(notes, rules.offsets)
    return notes


def by_word(values: np.ndarray, rules: Rules) -> np.ndarray:
    """Look each of the rules' words up. Those that only this batch knows count as UNKNOWN."""
    return values[np.where(rules.words < len(values), rules.words, UNKNOWN)]


@kernel
def _score_alone(notes: Notes, offsets: np.ndarray) -> None:
    for rule in range(len(notes.estimates)):
        state, total = NO_CONTEXT, 0.0
        for place in range(offsets[rule], offsets[rule + 1]):
            notes.remainders[place], state = advance(notes.automaton, state, notes.words[place])
            notes.states[place] = state
        for place in range(offsets[rule + 1] - 1, offsets[rule] - 1, -1):
            notes.remainders[place], total = total, total + notes.remainders[place]
        notes.estimates[rule] = total * LN_10


@helper
def extend(notes: Notes, rules: Rules, sheet: Sheet, feature: int, step: Step, state: int) -> tuple[float, int]:
    end = rules.offsets[step.rule + 1]
    total = 0.0
    for place in range(rules.offsets[step.rule], end):
        logprob, state = advance(notes.automaton, state, notes.words[place])
        total += logprob
        if state == notes.states[place]:  # the context has stopped mattering
            total, state = total + notes.remainders[place], notes.states[end - 1]
            break
    if step.is_last:
        total += advance(notes.automaton, state, SENTENCE_END)[0]
    return credit(sheet, feature, total * LN_10), state
