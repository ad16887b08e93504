"""Which format of document a file's name stands for."""

from typing import cast, get_args

from dragoman.errors import InputError
from dragoman.formats.lines import plain_suffix
from dragoman.settings import DocumentFormat

DOCUMENT_SUFFIXES: dict[str, DocumentFormat] = {
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".docx": "docx",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".po": "po",
    ".pot": "po",
    ".srt": "srt",
}


def document_format(name: str, chosen: str | None = None) -> DocumentFormat:
    """The one that was chosen, or else the one that the name tells."""
    if chosen is not None and chosen not in get_args(DocumentFormat):
        raise InputError(f"'{chosen}' is no format. Choose from {', '.join(get_args(DocumentFormat))}.")
    return cast(DocumentFormat, chosen or DOCUMENT_SUFFIXES.get(plain_suffix(name), "text"))
