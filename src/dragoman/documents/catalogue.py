"""Gettext's PO files. Only messages without a translation get one, marked fuzzy so that someone checks it."""

import re

from dragoman.documents.document import Document
from dragoman.documents.html import tagged_pieces
from dragoman.documents.pieces import Piece, render
from dragoman.formats.exchange import parse_po

_PLURALS = re.compile(r"nplurals\s*=\s*(\d)")


def read_catalogue(text: str, name: str) -> Document[str]:
    catalogue = parse_po(text, name)
    entries = [
        entry for entry in catalogue if not (entry.obsolete or entry.msgstr or any(entry.msgstr_plural.values()))
    ]
    declared = _PLURALS.search(catalogue.metadata.get("Plural-Forms", ""))

    def write(translated: list[list[Piece]]) -> str:
        for entry, one, many in zip(entries, map(render, translated[0::2]), map(render, translated[1::2]), strict=True):
            if entry.msgid_plural:
                forms = int(declared[1]) if declared else len(entry.msgstr_plural) or 2
                entry.msgstr_plural = {form: one if form == 0 and forms > 1 else many for form in range(forms)}
            else:
                entry.msgstr = one
            entry.fuzzy = True
        catalogue.metadata["Content-Type"] = "text/plain; charset=UTF-8"
        return str(catalogue).replace("\n", "\r\n" if "\r\n" in text else "\n")

    return Document([tagged_pieces(side) for entry in entries for side in (entry.msgid, entry.msgid_plural)], write)
