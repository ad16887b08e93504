"""Files that hold two languages: a pair on each line, a lexicon, or a source with its references."""

import csv
from collections.abc import Sequence

from dragoman.errors import InputError
from dragoman.formats.lines import Lines, count_lines, name_of, read_blocks, read_lines, require_same_length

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
    rows = [_split_at_bars(line) if with_bars else _split_at_tabs(line) for line in lines]
    for number, row in enumerate(rows, 1):
        if len(row) > 2 or (len(row) == 1 and ("|||" if with_bars else "\t") not in lines[number - 1]):
            raise InputError(
                f"{name_of(file)}, line {number}: expected a source and a target with one "
                f"{'|||' if with_bars else 'tab or |||'} between them. Mend the line, or give two files."
            )
    return [row[0] if row else "" for row in rows], [row[1] if len(row) == 2 else "" for row in rows]


def read_lexicon(file: Lines, encoding: str) -> tuple[list[str], list[str]]:
    """The two sides of the distinct entries. The columns are source, part of speech if there is one, and target."""
    entries: dict[tuple[str, str], None] = {}
    for number, line in enumerate(read_lines(file, encoding), 1):
        row = [" ".join(cell.split()) for cell in _split_at_tabs(line)]
        if len(row) > 3 or (row and "\t" not in line):
            raise InputError(
                f"{name_of(file)}, line {number}: expected source and target, or source, part of speech and target, "
                "with tabs between them."
            )
        if len(row) > 1 and row[0] and (entries or not {row[0].lower(), row[-1].lower()} <= _HEADINGS):
            entries[row[0], row[-1]] = None
    return [source for source, _ in entries], [target for _, target in entries]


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


def _split_at_tabs(line: str) -> list[str]:
    """The cells, without empty ones at the end. Quotes are text, unless they are a spreadsheet's around inner ones."""
    cells = line.rstrip().split("\t") if line.strip() else []
    return [next(csv.reader([cell]))[0] if _is_quoted(cell) else cell for cell in cells]


def _is_quoted(cell: str) -> bool:
    inner = cell[1:-1]
    return cell[:1] == cell[-1:] == '"' and '""' in inner and '"' not in inner.replace('""', "") and "\r" not in cell
