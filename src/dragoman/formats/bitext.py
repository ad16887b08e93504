"""Files that hold two languages: a pair on each line, a lexicon, or a source with its references."""

import re
from collections.abc import Sequence

from dragoman.errors import InputError
from dragoman.formats.lines import Lines, count_lines, name_of, read_blocks, read_lines, require_same_length

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_HEADINGS = {"source", "target", "word", "headword", "translation", "gloss", "src", "tgt", "trg"}


def read_bitext(source: Lines, target: Lines | None, encoding: str) -> tuple[list[str], list[str]]:
    """The blocks of lines of both sides, from two files or from one that holds both."""
    if target is None:
        sources, targets = _read_pairs(source, encoding)
        return list(read_blocks(sources)), list(read_blocks(targets))
    sides = list(read_blocks(source, encoding)), list(read_blocks(target, encoding))
    require_same_length(source, count_lines(sides[0]), target, count_lines(sides[1]))
    return sides


def _read_pairs(file: Lines, encoding: str) -> tuple[list[str], list[str]]:
    """The two sides of `source ||| target` lines, or of two columns with a tab between. Every line gives a pair."""
    lines = read_lines(file, encoding)
    with_bars = sum("|||" in line for line in lines) > sum("\t" in line for line in lines) or all(
        "|||" in line for line in lines if line.strip()
    )
    rows = list(map(_split_at_bars, lines)) if with_bars else split_at_tabs(lines)
    for number, row in enumerate(rows, 1):
        if len(row) > 2 or (len(row) == 1 and ("|||" if with_bars else "\t") not in lines[number - 1]):
            raise InputError(
                f"{name_of(file)}, line {number}: expected a source and a target with one "
                f"{'|||' if with_bars else 'tab or |||'} between them. Mend the line, or give two files."
            )
    return [row[0] if row else "" for row in rows], [row[1] if len(row) == 2 else "" for row in rows]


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


def split_at_tabs(lines: list[str]) -> list[list[str]]:
    """Each line's cells, without empty ones at the end.

    Quotes are text, unless they are a spreadsheet's: around every cell, or around a cell whose own are doubled.
    """
    rows = [line.rstrip().split("\t") if line.strip() else [] for line in lines]
    all_quoted = all(_QUOTED.fullmatch(cell) for row in rows for cell in row if cell)
    return [
        [
            cell[1:-1].replace('""', '"') if (all_quoted or '""' in cell) and _QUOTED.fullmatch(cell) else cell
            for cell in row
        ]
        for row in rows
    ]
