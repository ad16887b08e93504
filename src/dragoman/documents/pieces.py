"""The one form to which every format is reduced: a flat list of text and marks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple

DEEPEST = 50  # pairs inside each other


class Kind(Enum):
    OPEN = auto()  # with CLOSE, goes around the words that translate those that it was around
    CLOSE = auto()
    WORD = auto()  # is seen, and stands in the sentence as a word does
    POINT = auto()  # is not seen, and stays before its word
    BREAK = auto()  # never moves, and no words move past it


@dataclass(eq=False, slots=True)
class Mark:
    kind: Kind
    content: Any  # whatever the format needs to write it again
    name: object = None  # that pairs a CLOSE with its OPEN


class Text(NamedTuple):
    words: str
    written: str | None = None  # as it stood in the file, with its escapes, until it is translated


Piece = Text | Mark


def render(pieces: Iterable[Piece], escape: Callable[[str], str] = str) -> str:
    """For a format whose marks hold their own source text."""
    return "".join(
        piece.content if isinstance(piece, Mark) else escape(piece.words) if piece.written is None else piece.written
        for piece in pieces
    )


def stretches(pieces: Sequence[Piece]) -> Iterator[slice]:
    """The runs that are translated by themselves. Inside one, every OPEN has its CLOSE, and they nest."""
    is_cut = [isinstance(piece, Mark) and piece.kind in (Kind.BREAK, Kind.OPEN, Kind.CLOSE) for piece in pieces]
    opened: list[tuple[int, object]] = []
    for place, piece in enumerate(pieces):
        if isinstance(piece, Text) or not is_cut[place]:
            continue
        if piece.kind is Kind.OPEN and len(opened) < DEEPEST:
            opened.append((place, piece.name))
        elif piece.kind is Kind.CLOSE and opened and opened[-1][1] == piece.name:
            is_cut[place] = is_cut[opened.pop()[0]] = False
        else:  # whatever is open around a cut becomes one too
            opened.clear()
    cuts = [-1, *(place for place, cuts_here in enumerate(is_cut) if cuts_here), len(pieces)]
    return (_without_ornaments(pieces, before + 1, after) for before, after in pairwise(cuts) if after > before + 1)


def _without_ornaments(pieces: Sequence[Piece], start: int, end: int) -> slice:
    """An icon or the like that stands before a sentence's capital letter is no part of it."""
    for place in range(start, end):
        piece = pieces[place]
        if isinstance(piece, Text) and piece.words.strip():
            return slice(place if piece.words.lstrip()[0].isupper() else start, end)
        if isinstance(piece, Mark) and piece.kind is Kind.OPEN:
            break
    return slice(start, end)
