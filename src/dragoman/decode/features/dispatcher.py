"""The one place that lists the features. The search knows only the functions here.

A feature has up to three parts. The rule part is scored once, when options are gathered. The placement part is cheap
and orders the queue. The state part is costly and runs only when a candidate leaves the queue. A feature that reads
the past keeps it in cells of the state row, and hypotheses merge only if their rows are equal.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from dragoman.decode.features import distortion, language_model, penalties, reordering, table_scores
from dragoman.decode.features.scoring import Sheet, Step
from dragoman.grammar.rules import Rules
from dragoman.jit import helper
from dragoman.lm.automaton import WordModel, expect, start_state

_WEIGHTS = language_model.WEIGHTS, distortion.WEIGHTS, reordering.WEIGHTS, penalties.WEIGHTS
_LANGUAGE_MODEL, _DISTORTION, _REORDERING, _PENALTIES, _TABLE = accumulate(map(len, _WEIGHTS), initial=0)
STARTING_WEIGHTS = {name: weight for weights in _WEIGHTS for name, weight in weights.items()}
STATE_WIDTH = 2
_LANGUAGE_MODEL_CELL, _REORDERING_CELL = range(STATE_WIDTH)


class Models(NamedTuple):
    """All that features read while a batch of sentences is searched."""

    rules: Rules
    language_model: language_model.Notes


def feature_names(table_score_names: Sequence[str]) -> list[str]:
    """Every feature, in the order of the weight vector."""
    return [*STARTING_WEIGHTS, *table_score_names]


def unit_of_score(weights: np.ndarray) -> float:
    """Weights mean the same at any scale. This measures theirs: about what one nat of the language model is worth."""
    return float(max(abs(weights[_LANGUAGE_MODEL]), 2 * np.median(np.abs(weights))))


def gather_models(rules: Rules, words: WordModel) -> Models:
    return Models(rules, language_model.make_notes(words, rules))


@helper
def prepare_rule(models: Models, weights: np.ndarray, rule: int) -> float:
    """Take notes on a rule, once. Return a guess at what the state parts will score for it."""
    return weights[_LANGUAGE_MODEL] * language_model.prepare_rule(models.language_model, models.rules, rule)


@helper
def score_rule(models: Models, sheet: Sheet, rule: int) -> float:
    score = penalties.score_rule(models.rules, sheet, _PENALTIES, rule)
    return score + table_scores.score_rule(models.rules, sheet, _TABLE, rule)


@helper
def score_placement(models: Models, sheet: Sheet, step: Step) -> float:
    score = distortion.score_placement(sheet, _DISTORTION, step)
    return score + reordering.score_placement(models.rules, sheet, _REORDERING, step)


@helper
def outlook(weights: np.ndarray, end: int, gap: int, covered: int) -> float:
    """A guess at what later placements must pay, for a coverage as the search keeps it."""
    return weights[_DISTORTION] * distortion.outlook(end, gap, covered)


@helper
def start(models: Models, state: np.ndarray) -> None:
    state[_LANGUAGE_MODEL_CELL], state[_REORDERING_CELL] = start_state(models.language_model.automaton), 0


@helper
def extend(models: Models, sheet: Sheet, step: Step, before: np.ndarray, after: np.ndarray) -> float:
    """Score the state parts, and write the new state row. `after` may be `before`."""
    score, after[_LANGUAGE_MODEL_CELL] = language_model.extend(
        models.language_model, models.rules, sheet, _LANGUAGE_MODEL, step, before[_LANGUAGE_MODEL_CELL]
    )
    after[_REORDERING_CELL] = reordering.state_after(models.rules, step)
    expect(models.language_model.automaton, after[_LANGUAGE_MODEL_CELL])
    return score
