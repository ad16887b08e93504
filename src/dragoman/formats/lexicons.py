"""Dictionaries: tables, and the LIFT and Toolbox files that field linguists keep."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from dragoman.errors import InputError
from dragoman.formats import exchange, tables
from dragoman.formats.blocks import Blocks
from dragoman.formats.columns import Wanted, find_columns
from dragoman.formats.containers import Element, stream_xml
from dragoman.formats.languages import Languages, base, closest
from dragoman.formats.lines import Lines, name_of, read_blocks
from dragoman.formats.tables import Table, suffix_of

Entry = tuple[str, str, str]  # source, part of speech, target
_FIELD = re.compile(r"^\\(\S+)(.*?)(?=^\\|\Z)", re.MULTILINE | re.DOTALL)
_IS_TOOLBOX = re.compile(r"\s*\\(_sh|lx|id)\b").match
_JOINED_GLOSS = re.compile(r"_|(?<=\w\w)\.(?=\w)")  # glosses are written without spaces: go.up, go_up
_LONGEST_DEFINITION = 4  # words; a longer one explains rather than translates


def read_lexicon(
    file: Lines, encoding: str, languages: Languages | None = None
) -> tuple[list[str], list[str], list[str]]:
    """The source, the target and the part of speech, which may be empty, of the distinct entries."""
    entries: dict[tuple[str, str], str] = {}
    for source, tag, target in read_entries(file, encoding, languages):
        entries[source, target] = entries.get((source, target)) or tag
    return [source for source, _ in entries], [target for _, target in entries], list(entries.values())


def read_entries(
    file: Lines, encoding: str, languages: Languages | None = None, *, with_tag: bool = True
) -> list[Entry]:
    """`with_tag`, the middle one of three columns without a header is a part of speech."""
    name, suffix = name_of(file), suffix_of(file)
    found: Iterable[Entry]
    if suffix == ".lift":
        found = _read_lift(name, languages)
    elif suffix in exchange.READERS:
        found = ((source, "", target) for source, target in exchange.READERS[suffix](name, languages, encoding).pairs)
    elif suffix in tables.READERS:
        found = _read_table(tables.read_table(file, encoding), languages, with_tag)
    elif not (text := "".join(blocks := Blocks(read_blocks(file, encoding)))).strip():
        found = []
    else:
        found = (
            _read_toolbox(text, languages)
            if _IS_TOOLBOX(text)
            else _read_table(tables.tab_table(name, blocks), languages, with_tag)
        )
    tidied = ((" ".join(source.split()), tag.strip(), " ".join(target.split())) for source, tag, target in found)
    return [entry for entry in tidied if entry[0] and entry[2]]


def _read_table(table: Table, languages: Languages | None, with_tag: bool) -> Iterator[Entry]:
    columns = find_columns(table, Wanted(languages), with_tag=with_tag)
    rows, tag = list(columns.rows), columns.tag
    if tag is None:
        return ((source, "", target) for source, target in columns._replace(rows=iter(rows)).pairs(table))
    if (columns.source, tag, columns.target) == (0, 1, 2):  # an entry may go without its part of speech
        rows = [(number, [cells[0], "", cells[1]] if len(cells) == 2 else cells) for number, cells in rows]
    sources, targets = zip(*columns._replace(rows=iter(rows)).pairs(table), strict=True) if rows else ((), ())
    tags = ["".join(cells[tag : tag + 1]) for _, cells in rows]
    if len(set(tags)) > len(set(targets)) and len(set(tags)) > len(set(sources)) / 2 > 1:
        raise InputError(
            f"{table.name}: the second of its three columns varies more than the third, so it cannot be a part of "
            "speech. The target must come last; remove any column of notes."
        )
    return zip(sources, tags, targets, strict=True)


def _read_lift(path: str, languages: Languages | None) -> Iterator[Entry]:
    def texts(parent: Element, pattern: str) -> list[tuple[str, str]]:
        return [(form.get("lang", ""), exchange.plain_text(form.find("text"))) for form in parent.iterfind(pattern)]

    senses = []
    for entry in (entry for entry in stream_xml(path, "entry") if not entry.get("dateDeleted")):
        if not any(trait.get("value", "").endswith("fix") for trait in entry.iterfind("trait[@name='morph-type']")):
            forms = texts(entry, "citation/form") or texts(entry, "lexical-unit/form")
            for sense in entry.iter("sense", "subsense"):
                short = [one for one in texts(sense, "definition/form") if len(one[1].split()) <= _LONGEST_DEFINITION]
                tags = [info.get("value", "") for info in sense.iterfind("grammatical-info")]
                senses.append((forms, "".join(tags[:1]), texts(sense, "gloss") or short))
    scripts, glossed = (
        Counter(code for forms, _, _ in senses for code, _ in forms),
        Counter(code for _, _, glosses in senses for code, _ in glosses),
    )
    ranked = sorted(scripts, key=lambda code: ("fonipa" in code or "audio" in code, -scripts[code]))
    script = [*(closest(languages[0], ranked) if languages else []), *ranked][:1]
    targets = closest(languages[1], glossed) if languages else list(glossed)
    if len(set(map(base, targets))) != 1:
        raise InputError(f"{path} has glosses in {', '.join(glossed) or 'no language'}. Choose one with --languages.")
    for forms, tag, glosses in senses:
        for form in (form for code, form in forms if code in script):
            yield from _glossed(form, tag, (gloss for code, gloss in glosses if code in targets))


def _read_toolbox(text: str, languages: Languages | None) -> Iterator[Entry]:
    """With the markers of Multi-Dictionary Formatter. Glosses are English or, for another target, national."""
    fields = _FIELD.findall(text)
    is_national = languages and base(languages[1]) != "en"
    markers = [marker for marker in ("gn", "dn", "ge", "de")[0 if is_national else 2 :] if marker in dict(fields)]
    form = tag = ""
    for marker, value in fields:
        if marker in ("lx", "se"):
            form, tag = value.strip(), ""
        elif marker == "ps":
            tag = value
        elif marker in markers[:1] and len(value.partition(";")[0].split()) <= _LONGEST_DEFINITION:
            yield from _glossed(form, tag, [value])


def _glossed(form: str, tag: str, glosses: Iterable[str]) -> Iterator[Entry]:
    if form and form == form.strip("-="):  # or else it is an affix
        yield from ((form, tag, _JOINED_GLOSS.sub(" ", part)) for gloss in glosses for part in gloss.split(";"))
