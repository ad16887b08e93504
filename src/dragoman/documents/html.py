"""HTML, and plain text with a few tags in it."""

import html
import re
from functools import partial
from html.parser import HTMLParser
from itertools import accumulate

from dragoman.documents.document import Document
from dragoman.documents.pieces import Kind, Mark, Piece, Text, render
from dragoman.errors import InputError

_INLINE = {
    *("a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "del", "dfn", "em", "font", "i", "ins", "mark"),
    *("q", "s", "small", "span", "strike", "strong", "sub", "sup", "time", "u"),
}
_WORDS = {"code", "kbd", "samp", "var", "tt", "img", "input", "svg", "math"}
_UNTRANSLATED = {*_WORDS, "script", "style", "pre", "textarea"}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]*+)(?:\s[^<>]*?)?(/?)>|&#?\w{1,30};|\{\\[^{}]*\}|\r?\n")

escape = partial(html.escape, quote=False)


def read_html(text: str) -> Document[str]:
    return Document([html_pieces(text)], lambda units: render(units[0], escape))


def read_tagged(text: str) -> Document[str]:
    return Document([tagged_pieces(text)], lambda units: render(units[0]))


def tag_mark(written: str, name: str, *, is_end: bool, is_whole: bool = False) -> Mark:
    if name == "wbr":
        return Mark(Kind.POINT, written)
    # Translation tools number their tags, as in <g0> and <x1/>.
    if name in _INLINE or name in _WORDS or (name[-1].isdigit() and name[0] != "h"):
        return Mark(Kind.WORD if is_whole or name in _VOID else Kind.CLOSE if is_end else Kind.OPEN, written, name)
    return Mark(Kind.BREAK, written)


def tagged_pieces(text: str) -> list[Piece]:
    """Nothing here is escaped, and a line ends a sentence."""
    pieces: list[Piece] = []
    start = 0
    for match in _TAG.finditer(text):
        kind = {"&": Kind.WORD, "{": Kind.POINT}.get(match[0][0], Kind.BREAK)
        mark = match[2] and tag_mark(match[0], match[2].lower(), is_end=bool(match[1]), is_whole=bool(match[3]))
        pieces += [Text(text[start : match.start()]), mark or Mark(kind, match[0])]
        start = match.end()
    return [*pieces, Text(text[start:])]


def html_pieces(text: str) -> list[Piece]:
    reader = _Reader(text)
    try:
        reader.feed(text)
        reader.finish()
    except (AssertionError, ValueError):  # the parser's way to give up on `<![` or a character's number
        raise InputError(f"The HTML cannot be read from line {reader.getpos()[0]} on: its markup is broken.") from None
    starts = [start for start, _ in reader.found]
    pieces: list[Piece] = [Mark(Kind.BREAK, text[: starts[0]] if starts else text)]
    for (start, piece), end in zip(reader.found, [*starts[1:], len(text)], strict=False):
        written = text[start:end]
        pieces.append(Text(piece.words, written) if isinstance(piece, Text) else Mark(piece.kind, written, piece.name))
    return pieces


class _Reader(HTMLParser):
    """Notes where each piece starts, so that all but translated text is written again exactly as it was."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.found: list[tuple[int, Piece]] = []
        self._line_starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
        self._skipped, self._depth = "", 0  # the element that is being passed over, and how many of its kind are open

    def finish(self) -> None:
        """A tag or comment that never ends hides the rest, as in a browser. `close` would take quadratic time on it."""
        if self.rawdata.startswith("<"):
            self._add(Mark(Kind.BREAK, ""))
        else:
            self.close()

    def _add(self, piece: Piece) -> None:
        if not self._depth:
            line, column = self.getpos()
            self.found.append((self._line_starts[line - 1] + column, piece))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        said = {name: (value or "").lower() for name, value in attrs}
        is_kept = (
            tag in _UNTRANSLATED or said.get("translate") == "no" or "notranslate" in said.get("class", "").split()
        )
        self._add(tag_mark("", tag, is_end=False, is_whole=is_kept))
        if self._depth:
            self._depth += tag == self._skipped
        elif is_kept and tag not in _VOID:
            self._skipped, self._depth = tag, 1

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(tag_mark("", tag, is_end=False, is_whole=True))

    def handle_endtag(self, tag: str) -> None:
        self._add(tag_mark("", tag, is_end=True))
        self._depth -= bool(self._depth) and tag == self._skipped

    def handle_data(self, data: str) -> None:
        self._add(Text(data))

    def handle_comment(self, data: str) -> None:
        self._add(Mark(Kind.POINT, ""))

    def handle_decl(self, decl: str) -> None:
        self._add(Mark(Kind.BREAK, ""))

    handle_pi = unknown_decl = handle_decl  # type: ignore[assignment]
