"""XLIFF 1.2 and 2. Only units without a translation get one, marked so that someone checks it."""

import copy
from collections.abc import Iterator

from dragoman.documents.document import Document
from dragoman.documents.pieces import Kind, Mark, Piece, Text
from dragoman.errors import InputError
from dragoman.formats.containers import NOT_IN_XML, Element, namespace_of, parse_xml, tag_of, write_xml
from dragoman.formats.exchange import UNFINISHED, plain_text
from dragoman.formats.languages import Languages, standard

_CONTAINERS = {"g", "pc", "mrk"}
_STARTS, _ENDS = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}


def read_xliff(data: bytes, name: str, languages: Languages | None) -> Document[bytes]:
    if tag_of(root := parse_xml(data, name)) != "xliff":
        raise InputError(f"{name} is not an XLIFF file: it starts with <{tag_of(root)}>.")
    units = [unit for unit in root.iter("{*}trans-unit", "{*}segment") if _needs_translation(unit)]
    sources = [[*unit.iterchildren("{*}source", "{*}seg-source")][-1] for unit in units]

    def write(translated: list[list[Piece]]) -> bytes:
        for unit, source, pieces in zip(units, sources, translated, strict=True):
            if (target := unit.find("{*}target")) is None:
                source.addnext(target := source.makeelement(namespace_of(source) + "target"))
                target.tail, source.tail = source.tail, unit.text
            target.text, target[:] = None, []
            _fill(target, pieces)
            is_old = tag_of(unit) == "trans-unit"
            (target if is_old else unit).set("state", "needs-review-translation" if is_old else "translated")
        holders = (
            [(root, "trgLang")]
            if root.get("srcLang")
            else [(file, "target-language") for file in root.iterfind("{*}file")]
        )
        for element, attribute in holders if languages else []:
            element.set(attribute, element.get(attribute) or standard(languages[1] if languages else ""))
        return write_xml(root)

    return Document([list(_pieces(source)) for source in sources], write)


def _needs_translation(unit: Element) -> bool:
    target = unit.find("{*}target")
    said = next((one.get("translate") for one in (unit, *unit.iterancestors()) if one.get("translate")), "yes")
    # Tools often fill the target of a new unit with its source.
    is_open = (
        target is None
        or not plain_text(target).strip()
        or (target.get("state") in UNFINISHED and plain_text(target) == plain_text(unit.find("{*}source")))
    )
    return said != "no" and is_open and unit.find("{*}source") is not None


def _pieces(parent: Element) -> Iterator[Piece]:
    """A mark holds (element, what it does to the depth)."""
    yield Text(parent.text or "")
    for element in parent:
        tag, kind = tag_of(element), element.get("mtype")
        if tag in _CONTAINERS and kind != "protected" and element.get("translate") != "no":
            yield Mark(Kind.BREAK if kind == "seg" else Kind.OPEN, (element, 1), element)
            yield from _pieces(element)
            yield Mark(Kind.BREAK if kind == "seg" else Kind.CLOSE, (element, -1), element)
        elif tag in _STARTS or tag in _ENDS:
            name = element.get("startRef") or element.get("rid") or element.get("id")
            yield Mark(Kind.OPEN if tag in _STARTS else Kind.CLOSE, (element, 0), name)
        else:
            yield Mark(Kind.WORD if tag not in ("", "it") else Kind.POINT, (element, 0))
        yield Text(element.tail or "")


def _fill(target: Element, pieces: list[Piece]) -> None:
    opened = [target]
    for piece in pieces:
        parent = opened[-1]
        if isinstance(piece, Text):
            last = next(parent.iterchildren(reversed=True), None)
            holder, place = (parent, "text") if last is None else (last, "tail")
            setattr(holder, place, (getattr(holder, place) or "") + NOT_IN_XML.sub("", piece.words))
            continue
        element, step = piece.content
        if step < 0:
            opened.pop()
            continue
        parent.append(made := element.makeelement(element.tag, element.attrib) if step else copy.deepcopy(element))
        made.tail = None
        opened += [made] * step
