"""A file that has been taken apart. Its lines can be translated anywhere, and it is then put together again."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from dragoman.documents.passage import Passage
from dragoman.documents.pieces import Piece, stretches
from dragoman.translator.result import Translation

Result = TypeVar("Result")


class Document(Generic[Result]):
    def __init__(self, units: Sequence[Sequence[Piece]], write: Callable[[list[list[Piece]]], Result]) -> None:
        """`write` gets the units back, translated."""
        self._units, self._write = units, write
        found = ([(some, Passage(unit[some])) for some in stretches(unit)] for unit in units)
        self._passages = [[one for one in passages if one[1].has_words] for passages in found]
        self.lines = list(dict.fromkeys(passage.line for passages in self._passages for _, passage in passages))

    def translated(self, translations: Iterable[Translation]) -> Result:
        """Given one for each of `lines`."""
        by_line, units = dict(zip(self.lines, translations, strict=True)), []
        for unit, passages in zip(self._units, self._passages, strict=True):
            pieces, done = list[Piece](), 0
            for some, passage in passages:
                pieces += [*unit[done : some.start], *passage.translated(by_line[passage.line])]
                done = some.stop
            units.append([*pieces, *unit[done:]])
        return self._write(units)
