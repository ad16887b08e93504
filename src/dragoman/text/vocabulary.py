"""A model's words and their ids."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

# These ids have no spelling, so no word of the user's can be mistaken for them.
UNKNOWN, SENTENCE_START, SENTENCE_END = range(3)
FIRST_WORD = 3


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        """Number distinct words from `FIRST_WORD`."""
        self.spellings = [*[""] * FIRST_WORD, *words]

    def __len__(self) -> int:
        return len(self.spellings)

    @property
    def words(self) -> list[str]:
        return self.spellings[FIRST_WORD:]

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(FIRST_WORD, len(self)), strict=True))

    def encode(self, words: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self.ids.get, words, repeat(UNKNOWN)), np.int32)
