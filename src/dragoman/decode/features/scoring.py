"""What every feature is written against."""

from typing import NamedTuple

import numpy as np

from dragoman.jit import helper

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
