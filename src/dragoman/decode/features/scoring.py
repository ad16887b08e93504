"""What every feature is written against."""

from typing import NamedTuple

import numpy as np

from dragoman.grammar.rules import DISCONTINUOUS, MONOTONE, SWAP
from dragoman.jit import helper, trailing_zeros

NO_RULE = -1


class Step(NamedTuple):
    """A rule put on a source span after another. Spans exclude their ends; the first step follows NO_RULE at 0:0."""

    previous_rule: int
    previous_start: int
    previous_end: int
    rule: int
    start: int
    end: int
    is_last: bool
    gap: int  # the first word that was uncovered before this step
    covered: int  # a bit for each word from there on


class Joint(NamedTuple):
    """A rule with a hypothesis in each of its gaps. Hypotheses are rows of `states`."""

    rule: int
    size: int  # its number of gaps
    tails: np.ndarray  # int32, by gap in source order
    head: int  # where the new state goes
    is_first: bool  # the output starts with it
    is_last: bool
    states: np.ndarray  # int64


class Sheet(NamedTuple):
    """Where features report. The search wants only their weighted sum, so it leaves `values` empty."""

    weights: np.ndarray  # float64
    values: np.ndarray  # float64


@helper
def credit(sheet: Sheet, feature: int, value: float) -> float:
    """Report a feature's value, and return it weighted."""
    if len(sheet.values):
        sheet.values[feature] += value
    return sheet.weights[feature] * value


@helper
def orientation_of(step: Step) -> int:
    """Towards the previous phrase."""
    return MONOTONE if step.start == step.previous_end else SWAP if step.end == step.previous_start else DISCONTINUOUS


@helper
def cover(gap: int, covered: int, start: int, end: int) -> tuple[int, int]:
    """A coverage, with one more span."""
    covered |= ((1 << (end - start)) - 1) << (start - gap)
    closed = trailing_zeros(~covered)
    return gap + closed, covered >> closed
