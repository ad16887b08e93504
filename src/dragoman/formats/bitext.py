"""Files that hold two languages: a pair on each line, a lexicon, or a source with its references."""

import re
from collections import Counter
from collections.abc import Sequence

from dragoman.errors import InputError
from dragoman.formats.blocks import Blocks
from dragoman.formats.lines import Lines, name_of, read_blocks, read_lines, require_same_length, split_block

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_HEADINGS = {"source", "target", "word", "headword", "translation", "gloss", "src", "tgt", "trg"}


def read_bitext(source: Lines, target: Lines | None, encoding: str) -> tuple[Blocks, Blocks]:
    """Both sides, from two files or from one that holds both."""
    if target is None:
        return _read_pairs(source, encoding)
    sides = Blocks(read_blocks(source, encoding)), Blocks(read_blocks(target, encoding))
    require_same_length(source, sides[0].lines, target, sides[1].lines)
    return sides


def _read_pairs(file: Lines, encoding: str) -> tuple[Blocks, Blocks]:
    """The two sides of `source ||| target` lines, or of two columns with a tab between. Every line gives a pair."""
    blocks, kinds = Blocks(read_blocks(file, encoding)), Counter[tuple[bool, bool]]()
    for lines in map(split_block, blocks):
        kinds.update(("|||" in line, "\t" in line) for line in lines if line.strip())
    with_bars = kinds[True, False] > kinds[False, True] or not kinds[False, True] + kinds[False, False]
    all_quoted, sides = all(map(_is_all_quoted, map(split_block, blocks))), (Blocks(), Blocks())
    for lines in map(split_block, blocks):
        rows = list(map(_split_at_bars, lines)) if with_bars else split_at_tabs(lines, all_quoted)
        for number, (line, row) in enumerate(zip(lines, rows, strict=True), sides[0].lines + 1):
            if len(row) > 2 or (len(row) == 1 and ("|||" if with_bars else "\t") not in line):
                raise InputError(
                    f"{name_of(file)}, line {number}: expected a source and a target with one "
                    f"{'|||' if with_bars else 'tab or |||'} between them. Mend the line, or give two files."
                )
        for column, side in enumerate(sides):
            side.extend(read_blocks([row[column] if column < len(row) else "" for row in rows]))
    return sides


def read_lexicon(file: Lines, encoding: str) -> tuple[list[str], list[str], list[str]]:
    """The source, the target and the part of speech, which may be empty, of the distinct entries."""
    entries: dict[tuple[str, str], str] = {}
    for source, *tag, target in read_lexicon_rows(file, encoding):
        entries[source, target] = entries.get((source, target)) or "".join(tag)
    return [source for source, _ in entries], [target for _, target in entries], list(entries.values())


def is_heading(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and {cells[0].lower(), cells[-1].lower()} <= _HEADINGS


def read_lexicon_rows(file: Lines, encoding: str) -> list[list[str]]:
    """The entries with all their columns."""
    entries: list[list[str]] = []
    lines = read_lines(file, encoding)
    rows = [[" ".join(cell.split()) for cell in row] for row in split_at_tabs(lines)]
    middles, lasts = ({row[column] for row in rows if len(row) == 3} for column in (1, 2))
    if len(middles) > len(lasts) and len(middles) > len({row[0] for row in rows if len(row) == 3}) / 2 > 1:
        raise InputError(
            f"{name_of(file)}: the second of its three columns varies more than the third, so it cannot be a part of "
            "speech. The target must come last; remove any column of notes."
        )
    for number, (line, row) in enumerate(zip(lines, rows, strict=True), 1):
        if len(row) > 3 or (row and "\t" not in line):
            raise InputError(
                f"{name_of(file)}, line {number}: expected source and target, or source, part of speech and target, "
                "with tabs between them."
            )
        if len(row) > 1 and row[0] and (entries or not is_heading(row)):
            entries.append(row)
    return entries


def read_with_references(
    source: Lines, references: Sequence[Lines], encoding: str
) -> tuple[list[str], list[list[str]]]:
    if not references:
        raise InputError("At least one file of reference translations is needed.")
    lines, translations = read_lines(source, encoding), [read_lines(reference, encoding) for reference in references]
    for reference, translation in zip(references, translations, strict=True):
        require_same_length(source, len(lines), reference, len(translation))
    if not lines:
        raise InputError(f"{name_of(source)} is empty.")
    return lines, translations


def _split_at_bars(line: str) -> list[str]:
    return line.split("|||") if line.strip() else []


def _is_all_quoted(lines: list[str]) -> bool:
    return all(_QUOTED.fullmatch(cell) for line in lines for cell in line.rstrip().split("\t") if cell)


def split_at_tabs(lines: list[str], all_quoted: bool | None = None) -> list[list[str]]:
    """Each line's cells, without empty ones at the end.

    Quotes are text, unless they are a spreadsheet's: around every cell, or around a cell whose own are doubled.
    """
    rows = [line.rstrip().split("\t") if line.strip() else [] for line in lines]
    all_quoted = _is_all_quoted(lines) if all_quoted is None else all_quoted
    return [
        [
            cell[1:-1].replace('""', '"') if (all_quoted or '""' in cell) and _QUOTED.fullmatch(cell) else cell
            for cell in row
        ]
        for row in rows
    ]
