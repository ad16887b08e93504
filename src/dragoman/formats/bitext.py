"""Text in two languages: two files, one that holds both sides, or a source with its references."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from dragoman.errors import InputError
from dragoman.formats import exchange, tables
from dragoman.formats.blocks import Blocks
from dragoman.formats.columns import ANY, Columns, Wanted, find_columns
from dragoman.formats.exchange import Pair, Pairs
from dragoman.formats.languages import Languages
from dragoman.formats.lines import Lines, name_of, read_blocks, read_lines, require_same_length, split_block
from dragoman.formats.tables import Table, suffix_of

_PAIRS_AT_ONCE = 1 << 14


class Bitext(NamedTuple):
    source: Blocks
    target: Blocks
    languages: Languages | None = None  # that the file names

    def add(self, pairs: Iterable[Pair]) -> "Bitext":
        remaining = iter(pairs)
        while some := list(islice(remaining, _PAIRS_AT_ONCE)):
            for side, lines in zip(self[:2], zip(*some, strict=True), strict=True):
                side.extend(read_blocks(lines))
        return self


def read_bitext(
    source: Lines, target: Lines | None, encoding: str, wanted: Wanted = ANY, *, line_for_line: bool = False
) -> Bitext:
    """From two files, or from one that holds both sides. `line_for_line`, plain text has no titles and no header."""
    if target is None:
        languages, pairs = read_pairs(source, encoding, wanted, line_for_line=line_for_line)
        return Bitext(Blocks(), Blocks(), languages).add(pairs)
    for file in (file for file in (source, target) if suffix_of(file) in (*exchange.READERS, ".xlsx", ".parquet")):
        raise InputError(f"{name_of(file)} holds both languages, so give it alone.")
    sides = Bitext(Blocks(read_blocks(source, encoding)), Blocks(read_blocks(target, encoding)))
    require_same_length(source, sides.source.lines, target, sides.target.lines)
    return sides


def read_pairs(file: Lines, encoding: str, wanted: Wanted = ANY, *, line_for_line: bool = False) -> Pairs:
    name, suffix = name_of(file), suffix_of(file)
    if suffix in exchange.READERS:
        return exchange.READERS[suffix](name, wanted.languages, encoding)
    table = tables.read_table(file, encoding) if suffix in tables.READERS else _table_of_lines(file, encoding)
    if line_for_line and suffix not in tables.READERS:
        columns = Columns(0, 1, None, 2, None, table.rows)
    else:
        columns = find_columns(table, wanted)
    return Pairs(columns.languages, columns.pairs(table))


def _table_of_lines(file: Lines, encoding: str) -> Table:
    """With `|||` or tabs between the cells."""
    blocks = Blocks(read_blocks(file, encoding))

    def lines() -> Iterator[str]:
        return chain.from_iterable(map(split_block, blocks))

    kinds = Counter(("|||" in line, "\t" in line) for line in lines() if line.strip())
    if kinds[True, False] > kinds[False, True] or not kinds[False, True] + kinds[False, False]:
        return Table(
            name_of(file), enumerate((line.split("|||") if line.strip() else [] for line in lines()), 1), unit="line"
        )
    return tables.tab_table(name_of(file), blocks)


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
