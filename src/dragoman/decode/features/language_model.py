"""The natural log probability of the output under the n-gram model."""

import math
from typing import NamedTuple

import numpy as np

from dragoman.decode.features.scoring import Sheet, Step, credit
from dragoman.grammar.rules import Rules
from dragoman.jit import helper
from dragoman.lm.automaton import NO_CONTEXT, Automaton, WordModel, advance
from dragoman.text.vocabulary import SENTENCE_END, UNKNOWN

NAME = "language-model"
WEIGHTS = {NAME: 1.1}
_LN_10 = math.log(10)


class Notes(NamedTuple):
    """Each rule's words scored without context, by word of `Rules.words`."""

    automaton: Automaton
    words: np.ndarray  # int32: the automaton's id
    states: np.ndarray  # int64: the state after the word
    remainders: np.ndarray  # float32: the score of the rule's words after it


def make_notes(model: WordModel, rules: Rules) -> Notes:
    size = len(rules.words)
    words = np.where(rules.words < len(model.word_map), model.word_map.take(rules.words, mode="clip"), UNKNOWN)
    return Notes(model.automaton, words, np.empty(size, np.int64), np.empty(size, np.float32))


@helper
def prepare_rule(notes: Notes, rules: Rules, rule: int) -> float:
    """Score a rule alone. Return that, as a guess at its value in context."""
    start, end = rules.offsets[rule], rules.offsets[rule + 1]
    state, total = NO_CONTEXT, 0.0
    for place in range(start, end):
        notes.remainders[place], state = advance(notes.automaton, state, notes.words[place])
        notes.states[place] = state
    for place in range(end - 1, start - 1, -1):
        notes.remainders[place], total = total, total + notes.remainders[place]
    return total * _LN_10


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
    return credit(sheet, feature, total * _LN_10), state
