"""One tokeniser for every script.

A token that touched its neighbour carries a joiner on that side: `(well-known)` is `(￭ well ￭-￭ known ￭)`. So
`detokenize` restores any text exactly, up to Unicode composition (NFC) and the width of its spaces.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable

import regex

JOINER = "￭"
APOSTROPHES = "'’‘ʼʻ`´"
# The joiner's own token, when the text holds one. No other token has a backslash before letters.
_LITERAL_JOINER = r"\uFFED"

# Scripts that do not space their words. Their tokens are characters or syllables, and phrases do the rest.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}"
_CLUSTER = rf"(?=[{_UNSPACED}])\X"
_LETTER = rf"[[\p{{L}}\p{{M}}\u200c\u200d\xad]--[{_UNSPACED}]]"
_INITIAL = rf"[\p{{L}}--[{_UNSPACED}]]"
_ALPHANUMERIC = rf"[{_LETTER}\d]"
_ADDRESS_CHARACTER = rf"[^<>\"()“”«»、。，！？；：（）「」{JOINER}]"
_ADDRESS = rf"(?:{_ADDRESS_CHARACTER}|\({_ADDRESS_CHARACTER}{{0,200}}\))+(?<![.,;:!?'’…\]}}।۔،።])"
_PROTECTED = "|".join([
    rf"(?i:(?:https?|s?ftp|file)://|www\.|mailto:){_ADDRESS}",
    rf"{_ALPHANUMERIC}[{_ALPHANUMERIC}._+%\-]{{0,63}}+@[{_ALPHANUMERIC}\-]{{1,63}}+(?:\.[{_ALPHANUMERIC}\-]+)+",
    r"(?:[A-Za-z0-9\-]{1,63}+\.){1,4}(?:(?:com|org|net|edu|gov|info|io)(?:\.[a-z]{2})?\b|[a-z]{2}(?=/))"
    rf"(?:/{_ADDRESS})?",
    r"(?<!\d)%(?:\d+\$|\(\w+\))[\-+#0]?\d*(?:\.\d+)?l{0,2}[a-zA-Z@]",
    r"(?<!\d)%[\-+#0]?\d{0,2}(?:\.\d+)?l{0,2}[sdifuxXgcr@](?![a-z])",
    r"\{\{[\w.]+\}\}|\$?\{[\w.\[\]]{0,80}(?:![rsa])?(?::[\w.,<>^+#%\-]{0,20})?\}|\[X\d+X\]",
    r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[\d#*]\ufe0f?\u20e3)\X",
])  # fmt: skip
_NUMBER = r"\d+(?:[.,:٫٬]\d+)*"
_WORD = "|".join([
    # Codes such as H1N1, 5G and v1.2.3 stay whole, but a number parts from its ending in 20th or 5km.
    r"(?=[A-Za-z]+[0-9]|[0-9]+[A-Z])[A-Za-z0-9]++(?:\.[0-9]+)*(?![\p{L}\p{M}])",
    r"(?<![\w.])(?:[\p{Lu}\p{Ll}]\.){2,}+(?!\p{L})",  # U.S.
    rf"(?<!\w)[@#]{_INITIAL}[{_ALPHANUMERIC}_]*",
    rf"(?:['’‘](?<![\p{{L}}\p{{M}}\p{{P}}--[\p{{Ps}}\p{{Pi}}\"]].))?{_INITIAL}{_LETTER}*"
    rf"(?:[{APOSTROPHES}_]{_LETTER}+)*(?:['’‘](?![\p{{L}}'’‘]))?",
    rf"[เ-ไເ-ໄ]?{_CLUSTER}(?:(?<=[្္]){_CLUSTER}|[ะาะາ\u102b\u102c\u1038]\p{{M}}*)*",
])  # fmt: skip
_MARK = rf"{JOINER}.|\.{{2,}}|-{{2,}}|፡፡|''|``|.\p{{M}}*"
_TOKEN = f"(?P<fixed>{_PROTECTED})|(?P<word>{_WORD})|(?P<number>{_NUMBER})|{_MARK}"
_IS_NUMBER = re.compile(rf"{_NUMBER}(?: {_NUMBER})*").fullmatch
_IS_PLAIN_WORD = regex.compile(f"{_INITIAL}{_LETTER}*", regex.V1).fullmatch
_IS_UNSPACED = regex.compile(f"[{_UNSPACED}]").match
# An apostrophe at a word's edge is a letter (Hausa 'yan, Uzbek tog') unless two of them enclose a quotation.
_QUOTATION = re.compile(r"(['‘])(?<![^\s(\[\"“«:—-].)(?=\w)([^\n]{1,400}?)(?<=\S)(['’])(?![^\W_])")


@functools.cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    """The large patterns are slow to compile, and tokenised text never needs them."""
    return regex.compile(pattern, regex.V1 | regex.S)


def tokenize(text: str, *, joiners: bool = True) -> list[str]:
    """Split text into words, numbers and punctuation. Without `joiners` the result cannot be reversed."""
    tokens = [token for chunk in mark_quotations(text).split() for token in _split_again(chunk)]
    return tokens if joiners else [bare(token) for token in tokens]


def tokenize_lines(lines: Iterable[str], *, joiners: bool = True) -> list[str]:
    """Each line's tokens, with spaces between them. Faster than `tokenize`, since no word is looked at twice."""

    @functools.cache
    def spaced(chunk: str) -> str:
        return " ".join(split_chunk(chunk) if joiners else map(bare, split_chunk(chunk)))

    return [" ".join(map(spaced, mark_quotations(line).split())) for line in lines]


def detokenize(tokens: Iterable[str]) -> str:
    """Join tokens into text, with spaces wherever there is no joiner."""
    pieces = []
    joined = True
    for token in tokens:
        if not (joined or token.startswith(JOINER)):
            pieces.append(" ")
        pieces.append(bare(token))
        joined = token.endswith(JOINER)
    return "".join(pieces)


def mark_quotations(text: str) -> str:
    """The one step that looks past a space. It puts a joiner before each character that must be a token by itself."""
    return _QUOTATION.sub(rf"{JOINER}\1\2{JOINER}\3", text.replace(JOINER, 2 * JOINER))


def split_chunk(chunk: str) -> list[str]:
    """Tokenise a run of characters that holds no white space, from the output of `mark_quotations`."""
    if chunk.isascii():
        if chunk.isalpha():
            return [chunk]
        if chunk[-1] in ",." and chunk[:-1].isalpha():
            return [chunk[:-1], JOINER + chunk[-1]]
    else:
        chunk = unicodedata.normalize("NFC", chunk)
        if _IS_PLAIN_WORD(chunk):
            return [chunk]
    tokens: list[str] = []
    previous = None
    leading = True
    for match in _compiled(_TOKEN).finditer(chunk):
        token, kind = match[0], match.lastgroup
        if token[0] == JOINER:
            token = _LITERAL_JOINER if token[1] == JOINER else token[1]
        # The joiner goes on the lesser of two tokens, so that words and numbers keep one spelling.
        if tokens and (leading or _WEIGHT[previous] < _WEIGHT[kind]):
            tokens[-1] += JOINER
        elif tokens:
            token = JOINER + token
        tokens.append(token)
        previous = kind
        leading = leading and kind is None
    return tokens


_split_again = functools.lru_cache(1 << 15)(split_chunk)  # for callers that go line by line
_WEIGHT = {None: 0, "word": 1, "number": 2, "fixed": 2}


def bare(token: str) -> str:
    """The token as it stood in the text."""
    token = token.strip(JOINER)
    return JOINER if token == _LITERAL_JOINER else token


def with_joiners_of(token: str, spelling: str) -> str:
    """`spelling`, joined to its neighbours as `token` is."""
    return JOINER * token.startswith(JOINER) + spelling.strip(JOINER) + JOINER * token.endswith(JOINER)


def is_number(token: str) -> bool:
    return _IS_NUMBER(token.strip(JOINER)) is not None


def is_protected(token: str) -> bool:
    """Whether this is an address, a placeholder or an emoji, which translation must leave as it is."""
    return _compiled(_PROTECTED).fullmatch(token.strip(JOINER)) is not None


def is_unspaced(text: str) -> bool:
    """Whether the text starts in a script that puts no spaces between words."""
    return _IS_UNSPACED(text) is not None
