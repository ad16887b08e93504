"""What every method gives, and what it is asked."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

LONGEST_WORD = 40  # letters; anything longer is only copied
COPY = "copy"


class Guess(NamedTuple):
    """A translation of an unknown word."""

    text: str
    logprob: float  # natural; for a method that gives no probabilities, minus its rank
    generator: str
    known: str | None = None  # the known word or words that it came from


class Case(IntEnum):
    """What a word's capitals say about it."""

    PLAIN = 0
    NAME_LIKE = 1  # capitalised inside a sentence
    UNCLEAR = 2  # capitalised at the start of one


class Method(Protocol):
    def guess(self, words: Sequence[str], cases: np.ndarray, most: int) -> list[list[Guess]]:
        """Up to `most` guesses for each word, best first. Words have 1 to LONGEST_WORD characters."""
        ...
