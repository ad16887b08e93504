"""The frontend that gives raw text to a model trained on another tokeniser's output, such as one from Moses."""

import html
import unicodedata
from collections.abc import Sequence

import numpy as np

from dragoman.text.conventions import Conventions
from dragoman.text.corpus import Sentences
from dragoman.text.tokenizer import JOINER, bare, is_protected, with_joiners_of
from dragoman.text.vocabulary import UNKNOWN, Vocabulary
from dragoman.translator.frontend import Output
from dragoman.translator.raw_text import RawText, tokens_of

_MOSES_ESCAPES = str.maketrans(
    {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;", "[": "&#91;", "]": "&#93;"}
)
_LONGEST_MERGE = 7  # of our tokens, into one of the model's


class ForeignText(RawText):
    """That tokeniser is unknown, so the model's vocabulary decides how words are cut, cased and escaped."""

    def __init__(self, source: Vocabulary, target: Vocabulary) -> None:
        usually_lower = np.fromiter(map(str.islower, source.spellings), bool)
        super().__init__(source, target, (_guess_style(source), _guess_style(target)), None, usually_lower)

    def tokenize(self, line: str) -> list[str]:
        return _merge_known(super().tokenize(line), self.source)

    def tokenize_reference(self, line: str) -> list[str]:
        return [self.comparable(token) for token in _merge_known(tokens_of(line, self.target_style), self.target)]

    def _encode(self, token: str) -> tuple[int, int]:
        return UNKNOWN if self.protects(token) else _find(token, self.source), _find(token, self.target)

    def comparable(self, token: str) -> str:
        return super().comparable(_unescape(token))

    def protects(self, token: str) -> bool:
        return is_protected(token) and token not in self.target.ids

    def _is_raised(self, token: str) -> bool:
        """A lower-cased vocabulary cannot say which words usually start with a capital."""
        return token.isupper() and super()._is_raised(token)

    def spell(self, sentences: Sentences) -> list[list[str]]:
        return [[_unescape(word) for word in row] for row in super().spell(sentences)]

    def finish(self, source: Sequence[str], output: Output) -> tuple[str, list[str]]:
        open_quotes: set[str] = set()
        tokens = [
            _attach(token, open_quotes) if origin == "rule" else token for token, _, origin in zip(*output, strict=True)
        ]
        return super().finish(source, output._replace(tokens=tokens))


def _guess_style(vocabulary: Vocabulary) -> Conventions:
    words = [word.replace("&apos;", "'") for word in vocabulary.words if len(word) > 1]
    endings, beginnings = sum(word[0] == "'" for word in words), sum(word[-1] == "'" for word in words)
    whole = sum("'" in word[1:-1] for word in words)
    if whole >= 5 * max(endings, beginnings):
        return Conventions()
    return Conventions(clitics="suffix" if endings >= beginnings else "prefix")


def _find(token: str, vocabulary: Vocabulary) -> int:
    word = bare(token)
    forms = word, word.translate(_MOSES_ESCAPES), word.lower(), word.lower().translate(_MOSES_ESCAPES)
    return next((vocabulary.ids[form] for form in forms if form in vocabulary.ids), UNKNOWN)


def _merge_known(tokens: list[str], vocabulary: Vocabulary) -> list[str]:
    """Join touching tokens that the model knows as one word, like `U.S.` or `well-known`."""
    merged, start = [], 0
    while start < len(tokens):
        best, end = 1, start + 1
        while end < min(len(tokens), start + _LONGEST_MERGE) and JOINER in (tokens[end - 1][-1], tokens[end][0]):
            end += 1
            if _find("".join(map(bare, tokens[start:end])), vocabulary) != UNKNOWN:
                best = end - start
        pieces = tokens[start : start + best]
        merged.append(with_joiners_of(pieces[0][0] + pieces[-1][-1], "".join(piece.strip(JOINER) for piece in pieces)))
        start += best
    return merged


def _unescape(word: str) -> str:
    if word == "@-@":
        return f"{JOINER}-{JOINER}"
    return html.unescape(word) if "&" in word and ";" in word else word


def _attach(word: str, open_quotes: set[str]) -> str:
    """Give punctuation the spacing that it has in most languages."""
    if not word or word.isalnum():
        return word
    if word in ('"', "'"):
        open_quotes ^= {word}
        return word + JOINER if word in open_quotes else JOINER + word
    category = unicodedata.category(word[0])
    if category in ("Ps", "Pi", "Sc") or word in "¿¡" or (word[-1] == "'" and word[:-1].isalpha()):
        return word + JOINER
    closes = category in ("Pe", "Pf") or word[0] == "'" or not word.strip(".,;:!?%…،؟۔।።")
    return JOINER + word if closes else word
