"""Markdown: CommonMark, with GitHub's tables, task lists and footnotes, and front matter."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from dragoman.documents import html
from dragoman.documents.document import Document
from dragoman.documents.pieces import Kind, Mark, Piece, Text, render

_Rule = Callable[[StateInline, bool], bool]
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(?=\S).*?\n(?:\1|\.\.\.)[ \t]*\r?\n", re.DOTALL)
_LABEL = re.compile(r"\[(?:[ xX]\](?= )|\^[^\]\s]+\]:|![A-Z]+\])\s*")  # of a task, a footnote or an alert
_FOOTNOTE = re.compile(r"(\[\^[^\[\]\s]+\])")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)")
_ADDRESS = r"(?:https?://|www\.)\S+"
_SPECIAL = re.compile(rf"({_ADDRESS})|[\\`*\[\]]|<(?=\S)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|~(?=~)")
_STARTS_BLOCK = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=[-+](?: |$)|#{1,6} |>))")


def read_markdown(text: str) -> Document[str]:
    front = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    body = text[len(front) :]
    starts = list(accumulate(map(len, re.findall(r"[^\r\n]*(?:\r\n|\r|\n|$)", body)), initial=0))
    places, units, cursor, tokens = [], [], 0, _parser().parse(body)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.map and token.content.strip() and token.type in ("inline", "html_block"):
            is_cell = before is not None and before.type in ("th_open", "td_open")
            lines = [
                line.strip().replace("|", "\\|") if is_cell else line.strip()
                for line in token.content.strip().split("\n")
            ]
            spans = list(_find_lines(lines, body, max(cursor, starts[token.map[0]]), starts[token.map[1]]))
            if len(spans) == len(lines):
                start, cursor = spans[0][0], spans[-1][1]
                if token.type == "html_block":
                    units.append(html.html_pieces(body[start:cursor]))
                else:
                    gaps = (body[end:next_start] for (_, end), (next_start, _) in pairwise(spans))
                    units.append(list(_pieces(token.children or [], gaps)))
                places.append(
                    (start, cursor, _write_html if token.type == "html_block" else _write_cell if is_cell else _write)
                )

    def write(translated: list[list[Piece]]) -> str:
        parts, done = [front], 0
        for (start, end, writer), old, new in zip(places, units, translated, strict=True):
            parts += [body[done:start], body[start:end] if new == old else writer(new)]
            done = end
        return "".join([*parts, body[done:]])

    return Document(units, write)


def _find_lines(lines: Sequence[str], text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The parser gives a block's lines without what stands before them, such as `>`. That is kept."""
    for line in lines:
        if (start := text.find(line, start, end)) < 0:
            return
        yield start, (start := start + len(line))


def _pieces(tokens: Sequence[Token], gaps: Iterator[str]) -> Iterator[Piece]:
    for place, token in enumerate(tokens):
        written = token.meta.get("written", token.markup).replace("\n", " ")
        for _ in range(token.meta.get("written", "").count("\n")):
            next(gaps, "")
        if token.type == "text":
            label = _LABEL.match(token.content) if place == 0 else None
            yield from [Mark(Kind.BREAK, label[0])] if label else []
            for number, part in enumerate(_FOOTNOTE.split(token.content[label.end() if label else 0 :])):
                yield Mark(Kind.POINT, part) if number % 2 else Text(part)
        elif token.type == "softbreak":
            yield Text(" ", next(gaps, " "))
        elif token.type == "hardbreak":
            gap = next(gaps, "  \n")
            yield Mark(Kind.BREAK, gap if gap.startswith("  ") else f"\\{gap}")
        elif token.nesting:
            yield Mark(Kind.OPEN if token.nesting > 0 else Kind.CLOSE, written, token.tag)
        elif token.type == "html_inline" and (tag := _TAG.match(written)):
            yield html.tag_mark(written, tag[2].lower(), is_end=bool(tag[1]), is_whole=written.endswith("/>"))
        else:
            yield Mark(Kind.POINT if token.type == "html_inline" else Kind.WORD, written)


def _write(pieces: list[Piece]) -> str:
    text = render(pieces, functools.partial(_SPECIAL.sub, lambda match: match[1] or f"\\{match[0]}"))
    return _STARTS_BLOCK.sub(r"\1\\", text)


def _write_cell(pieces: list[Piece]) -> str:
    return _write(pieces).replace("|", "\\|")


def _write_html(pieces: list[Piece]) -> str:
    return render(pieces, html.escape)


def _remembering(rule: _Rule) -> _Rule:
    """Make a rule note the source text of its tokens, which the parser does not keep."""

    def remembering(state: StateInline, silent: bool) -> bool:
        start, first = state.pos, len(state.tokens) + bool(state.pending)
        if not rule(state, silent):
            return False
        made = [] if silent else state.tokens[first:]
        if made and rule is rules_inline.link:
            end = state.md.helpers.parseLinkLabel(state, start, True)
            after = state.src[end + 1 : state.pos]
            # Where the text is also the reference's name, that name must now be given.
            made[0].meta["written"] = "["
            made[-1].meta["written"] = "]" + (state.src[start : end + 1] if after in ("", "[]") else after)
        elif made and made[0].type != "text":
            made[0].meta["written"] = state.src[start : state.pos]
            if rule is rules_inline.autolink:
                made[0].type, made[0].nesting = "autolink", 0
                del state.tokens[first + 1 :], state.tokens_meta[first + 1 :]
        return True

    return remembering


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.inline.ruler.at("backticks", _remembering(rules_inline.backtick))
    for name in ("link", "image", "autolink", "html_inline"):
        parser.inline.ruler.at(name, _remembering(getattr(rules_inline, name)))
    return parser
