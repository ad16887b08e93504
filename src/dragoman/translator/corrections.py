"""A user's corrections. They lie beside the model's parts, so retraining leaves them alone."""

import threading
import unicodedata
from pathlib import Path

from dragoman.errors import InputError
from dragoman.formats.lines import tidy
from dragoman.grammar.rules import Origin
from dragoman.store.journal import Journal
from dragoman.text.sentences import is_terminal
from dragoman.translator.frontend import Frontend
from dragoman.translator.terms import Terms

FILE = "corrections.sqlite"
LONGEST_CORRECTION = 5_000  # characters a side
_LONGEST_TERM = 3  # words


def store_correction(folder: Path, source: str, target: str) -> None:
    source, target = tidy(source), tidy(target)
    if not source or max(len(source), len(target)) > LONGEST_CORRECTION:
        raise InputError(f"A correction needs a source, and may have {LONGEST_CORRECTION:,} characters a side.")
    if any(
        unicodedata.category(character) in ("Cc", "Cs") or character in "\ufffe\uffff" for character in source + target
    ):
        raise InputError("A correction must not hold control characters.")
    Journal(folder / FILE).append(source, target)


def stored_corrections(folder: Path) -> list[tuple[str, str]]:
    return [(source, target) for source, target in Journal(folder / FILE).latest().items() if target]


class Corrections:
    """As one frontend sees them. A short one is a term, which holds inside any sentence."""

    def __init__(self, folder: Path, frontend: Frontend) -> None:
        self.sentences: dict[tuple[str, ...], str] = {}
        self.terms = Terms(frontend, Origin.CORRECTED)
        self._journal, self._frontend, self._last, self._lock = Journal(folder / FILE), frontend, 0, threading.Lock()

    def refresh(self) -> None:
        """Take in what any process has added."""
        with self._lock:
            for self._last, source, target in self._journal.since(self._last):  # noqa: B020
                tokens = self._frontend.tokenize(source)
                self.sentences[tuple(tokens)] = target
                if (
                    len(source.split()) <= _LONGEST_TERM
                    and len(tokens) <= 3 * _LONGEST_TERM
                    and not is_terminal(tokens[-1])
                ):
                    self.terms.add(source, target)
