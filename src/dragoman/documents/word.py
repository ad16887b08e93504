"""Word documents. The body, tables, text boxes, headers, footers and notes are translated; all else is copied."""

import copy
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from lxml import etree

from dragoman.documents.document import Document
from dragoman.documents.pieces import Kind, Mark, Piece, Text
from dragoman.errors import InputError
from dragoman.formats.containers import (
    NOT_IN_XML,
    XML_SPACE,
    Element,
    namespace_of,
    open_archive,
    parse_xml,
    tag_of,
    write_xml,
)

_TRANSLATED = re.compile(r"word/(document|header|footer|footnotes|endnotes)\d*\.xml").fullmatch
_LARGEST_PART = 100 << 20
_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "sdt", "sdtContent", "customXml", "dir", "bdo"}
_BREAKS = {"tab", "ptab", "br", "cr", "fldChar", "instrText"}  # a field's parts must keep their order
_WORDS = {"sym", "oMath", "fldSimple", "object"}
_LETTERS = {"noBreakHyphen": "‑", "softHyphen": ""}
# Word cuts a run wherever one of these changes, and none of them shows.
_UNSEEN = {"lang", "noProof"}
_HINTS = {"proofErr", "lastRenderedPageBreak"}

# A mark holds one of these, and an element: a look is a run's properties, and the parts of a run also have its look.
_LOOK, _ENTER, _LEAVE, _AS_IT_IS, _IN_A_RUN = range(5)


def read_word(data: bytes, name: str) -> Document[bytes]:
    with open_archive(io.BytesIO(data), name, "a Word document") as archive:
        members = [member for member in archive.infolist() if _TRANSLATED(member.filename)]
        if not members or sum(member.file_size for member in members) > _LARGEST_PART:
            raise InputError(f"{name} must be a Word document with at most {_LARGEST_PART >> 20} MiB of XML text.")
        parts = {member.filename: parse_xml(archive.read(member), name) for member in members}
    paragraphs = [_Paragraph(element) for root in parts.values() for element in root.iter(namespace_of(root) + "p")]

    def write(translated: list[list[Piece]]) -> bytes:
        for paragraph, pieces in zip(paragraphs, translated, strict=True):
            if pieces != paragraph.pieces:
                paragraph.write(pieces)
        with (
            open_archive(io.BytesIO(data), name, "a Word document") as old,
            zipfile.ZipFile(output := io.BytesIO(), "w") as new,
        ):
            for member in old.infolist():
                content = write_xml(parts[member.filename]) if member.filename in parts else old.read(member)
                new.writestr(copy.copy(member), content)
        return output.getvalue()

    return Document([paragraph.pieces for paragraph in paragraphs], write)


def _look_of(properties: Element | None) -> bytes:
    return b"".join(
        etree.tostring(one, with_tail=False)
        for one in ([] if properties is None else properties)
        if tag_of(one) not in _UNSEEN
    )


class _Paragraph:
    """Its commonest look is the plain one. Text that looks otherwise is inside a pair of marks."""

    def __init__(self, element: Element) -> None:
        self._element, self._namespace = element, namespace_of(element)
        lengths, properties = Counter[bytes](), {}
        for run in element.iterchildren("{*}r"):
            properties[look := _look_of(run.find("{*}rPr"))] = run.find("{*}rPr")
            lengths[look] += sum(len(text.text or "") for text in run.iterchildren("{*}t"))
        self._plain = properties[lengths.most_common(1)[0][0]] if lengths else None
        self.pieces = list(self._read(element))

    def _read(self, parent: Element) -> Iterator[Piece]:
        children = (child for child in parent if tag_of(child) not in (*_HINTS, "pPr"))
        for look, group in groupby(
            children, lambda child: _look_of(child.find("{*}rPr")) if tag_of(child) == "r" else None
        ):
            if look is None:
                for child in group:
                    yield from self._read_other(child)
                continue
            runs = list(group)
            pieces = [piece for run in runs for piece in _read_run(run)]
            if look != _look_of(self._plain) and any(isinstance(piece, Text) for piece in pieces):
                pieces = [
                    Mark(Kind.OPEN, (_LOOK, runs[0].find("{*}rPr")), look),
                    *pieces,
                    Mark(Kind.CLOSE, (_LOOK, self._plain), look),
                ]
            yield from pieces

    def _read_other(self, element: Element) -> Iterator[Piece]:
        if (tag := tag_of(element)) in _CONTAINERS:
            yield Mark(Kind.OPEN, (_ENTER, element), element)
            yield from self._read(element)
            yield Mark(Kind.CLOSE, (_LEAVE, element), element)
        else:  # a container's properties must stay first in it
            yield Mark(
                Kind.WORD if tag in _WORDS else Kind.BREAK if tag.endswith("Pr") else Kind.POINT, (_AS_IT_IS, element)
            )

    def write(self, pieces: list[Piece]) -> None:
        self._element[:] = self._element.findall("{*}pPr")
        opened, look = [self._element], self._plain
        for piece in pieces:
            if isinstance(piece, Text):
                text = etree.SubElement(self._run(opened[-1], look), self._namespace + "t", {XML_SPACE: "preserve"})
                text.text = NOT_IN_XML.sub("", piece.words)
                continue
            action, element, *own_look = piece.content
            if action == _LOOK:
                look = element
            elif action == _LEAVE:
                opened.pop()
            elif action == _ENTER:
                opened.append(etree.SubElement(opened[-1], element.tag, element.attrib))
            else:
                (self._run(opened[-1], *own_look) if action == _IN_A_RUN else opened[-1]).append(element)

    def _run(self, parent: Element, properties: Element | None) -> Element:
        run = etree.SubElement(parent, self._namespace + "r")
        if properties is not None:
            run.append(look := copy.deepcopy(properties))
            # The source's language and direction would have the translation spell-checked and laid out wrongly.
            look[:] = [one for one in look if tag_of(one) not in ("lang", "rtl")]
        return run


def _read_run(run: Element) -> Iterator[Piece]:
    for part in run:
        if (tag := tag_of(part)) == "t" or tag in _LETTERS:
            yield Text(_LETTERS.get(tag, part.text or ""))
        elif tag not in (*_HINTS, "rPr"):
            kind = Kind.BREAK if tag in _BREAKS else Kind.WORD if tag in _WORDS else Kind.POINT
            yield Mark(kind, (_IN_A_RUN, part, run.find("{*}rPr")))
