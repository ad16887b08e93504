"""Takes the marks out of a stretch of text, and puts them into its translation by the word links."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from dragoman.documents.pieces import Kind, Mark, Piece, Text
from dragoman.text.spans import Span, locate
from dragoman.translator.result import Translation

_PLACEHOLDER = re.compile(r"(\[X\d+X\])")
_FARTHEST_STRAY = 100  # tokens; past that, an empty pair is better
_STRANGER = 0.6  # what a pair loses for each word of another that it takes in; it gains 1 for each of its own


@dataclass
class _Pair:
    """Two marks, or one POINT. `span` is in characters of the line."""

    first: Mark | None
    last: Mark | None
    span: Span
    inner: list["_Pair"] = field(default_factory=list)


class Passage:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        taken = set(_PLACEHOLDER.findall("".join(piece.words for piece in pieces if isinstance(piece, Text))))
        names = (name for number in count() if (name := f"[X{number}X]") not in taken)
        self._words: dict[str, Mark] = {}
        self._root = _Pair(None, None, (0, 0))
        parts, length, opened, self.has_words = [], 0, [self._root], False
        for piece in pieces:
            if isinstance(piece, Text):
                parts.append(unicodedata.normalize("NFC", piece.words))
                self.has_words |= any(map(str.isalpha, piece.words))
            elif piece.kind is Kind.WORD:
                parts.append(next(names))
                self._words[parts[-1]] = piece
            elif piece.kind is Kind.CLOSE:
                pair = opened.pop()
                pair.last, pair.span = piece, (pair.span[0], length)
                continue
            else:
                opened[-1].inner.append(pair := _Pair(piece, None, (length, length)))
                opened += [pair] * (piece.kind is Kind.OPEN)
                continue
            length += len(parts[-1])
        self._text = "".join(parts)

    @property
    def line(self) -> str:
        return " ".join(self._text.split())

    def translated(self, translation: Translation) -> list[Piece]:
        text, placed = translation.text, list[tuple[int, Mark]]()
        if self._root.inner:
            spans = locate(translation.tokens, text)
            _Placer(self._text, translation, spans, placed).place(self._root.inner, 0, len(spans), (0, len(text)))
        pieces: list[Piece] = [Text(self._text[: len(self._text) - len(self._text.lstrip())])]
        waiting, start = dict(self._words), 0
        for end, mark in [*placed, (len(text), None)]:
            pieces += [
                waiting.pop(part) if part in waiting else Text(part) for part in _PLACEHOLDER.split(text[start:end])
            ]
            pieces += [mark] if mark else []
            start = end
        # A correction may have left a placeholder out, but what it stood for must not be lost.
        pieces += [*waiting.values(), Text(self._text[len(self._text.rstrip()) :])]
        return [piece for piece in pieces if isinstance(piece, Mark) or piece.words]


class _Placer:
    """Gives each pair a run of target tokens inside its parent's and apart from its siblings', so they always nest."""

    def __init__(
        self, source: str, translation: Translation, spans: list[Span], placed: list[tuple[int, Mark]]
    ) -> None:
        found = locate(translation.source_tokens, source)
        self._starts, self._ends = [start for start, _ in found], [end for _, end in found]
        self._spans, self._placed = spans, placed
        self._targets, self._linked = defaultdict(list), {target for _, target in translation.alignment}
        for source_token, target_token in translation.alignment:
            self._targets[source_token].append(target_token)

    def place(self, pairs: list[_Pair], low: int, high: int, bounds: Span) -> None:
        """Among the tokens `low:high`, which have the characters `bounds`."""
        runs: dict[int, Span] = {}
        used: set[int] = set()
        # Short pairs choose first, since they have least to spare.
        for number in sorted(range(len(pairs)), key=lambda number: len(self._sources(pairs[number]))):
            if sources := self._sources(pairs[number]):
                runs[number] = self._best_run(sources, low, high, used)
                used.update(range(*runs[number]))
        starts_of = {token: start for start, end in runs.values() for token in range(start, end)}
        least = low  # points keep their order, since one may end what another began
        for number, pair in enumerate(pairs):
            if runs.get(number, (0, 0))[0] == runs.get(number, (0, 0))[1]:
                token = min(max(self._near(bisect_right(self._ends, pair.span[0])), least), high)
                runs[number] = (least := starts_of.get(token, token)), least
        cursor = bounds[0]
        for number, (start, end) in sorted(runs.items(), key=lambda item: (item[1], item[0])):
            pair, first = pairs[number], max(cursor, self._spans[start][0] if start < high else bounds[1])
            cursor = max(first, self._spans[end - 1][1] if end > start else first)
            self._placed += [(first, pair.first)] if pair.first else []
            self.place(pair.inner, start, end, (first, cursor))
            self._placed += [(cursor, pair.last)] if pair.last else []

    def _sources(self, pair: _Pair) -> range:
        start, end = pair.span
        return range(bisect_right(self._ends, start), bisect_left(self._starts, end)) if end > start else range(0)

    def _near(self, source: int) -> int:
        """The first target token of this source token, or else of the next one that has any."""
        if source == 0:
            return 0
        following = (min(self._targets[token]) for token in range(source, len(self._starts)) if self._targets[token])
        return next(following, len(self._spans))

    def _best_run(self, sources: range, low: int, high: int, used: set[int]) -> Span:
        if len(sources) == len(self._starts) and not used:
            return low, high
        own = {token for source in sources for token in self._targets[source] if low <= token < high} - used
        if not own:  # a link with no words in it could not be followed, so it takes the nearest that is free
            near = min(max(self._near(sources[0]), low), high - 1)
            beside = (near + side * distance for distance in range(_FARTHEST_STRAY) for side in (-1, 1))
            return next(
                ((token, token + 1) for token in beside if low <= token < high and token not in used), (low, low)
            )
        best, best_score, start, score = (low, low), 0.0, min(own), 0.0
        for token in range(min(own), max(own) + 1):
            score += 1 if token in own else -_STRANGER * (token in self._linked)
            if score <= 0 or token in used:
                start, score = token + 1, 0.0
            elif score > best_score:
                best, best_score = (start, token + 1), score
        return best
