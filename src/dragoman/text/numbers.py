"""Numbers: how a language writes them, and how to carry one from one style to another without changing its value."""

import re
import unicodedata
from collections import Counter
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from dragoman.text.corpus import Text
from dragoman.text.tokenizer import is_number

_PLAIN = re.compile(r"(\d+)([.,٫])(\d{1,2}|\d{4,})")  # cannot be a grouped number
_GROUPED = re.compile(r"\d{1,3}([.,٬])\d{3}(?:\1\d{3})*")
_PARTNER: dict[str, Any] = {".": ",", ",": ".", "٬": "٫", "٫": "٬", " ": ","}


class NumberStyle(msgspec.Struct, frozen=True):
    """An empty field means that the text gave no evidence."""

    zero: Annotated[str, msgspec.Meta(pattern=r"^\d?\Z")] = ""
    decimal: Literal["", ".", ",", "٫"] = ""
    group: Literal["", ".", ",", "٬", " "] = ""  # between thousands


def learn_number_style(text: Text, counts: np.ndarray) -> NumberStyle:
    zeros: Counter[str] = Counter()
    decimals: Counter[str] = Counter()
    groups: Counter[str] = Counter()
    for number, count in zip(text.types, counts.tolist(), strict=True):
        if number[0].isdecimal() and is_number(number):
            zeros[chr(ord(number[0]) - unicodedata.decimal(number[0]))] += count
            if match := _PLAIN.fullmatch(number):
                decimals[match[2]] += count
            elif match := _GROUPED.fullmatch(number):
                groups[match[1]] += count
            elif digits_of(number) == "000":
                groups[" "] += count
    # Either mark is evidence for the other. Decimals alone mislead: times and sections are written 10.30 too.
    for group, count in groups.items():
        decimals[_PARTNER[group]] += count * (group != " " or "," in decimals)
    decimal = _commonest(decimals)
    del groups[decimal]
    return NumberStyle(_commonest(zeros), decimal, _commonest(groups) or _PARTNER.get(decimal, ""))


def restyle(number: str, source: NumberStyle, target: NumberStyle) -> str:
    """Write a number as the target does. Marks change only if their meaning is beyond doubt: dates and times stay."""
    marks = _read_marks(number, source)
    if marks and target.decimal:
        decimal, group = marks
        number = number.translate({ord(group): target.group, ord(decimal): target.decimal})
    if target.zero:
        number = re.sub(r"\d", lambda digit: chr(ord(target.zero) + int(digit[0])), number)
    return number


def digits_of(number: str) -> str:
    """A number's digits in ASCII. Two spellings of one value agree in this."""
    return "".join(str(int(character)) for character in number if character.isdecimal())


def join_spaced_thousands(tokens: list[str]) -> list[str]:
    """Make one token of `10 000`, so that its parts stay together."""
    joined: list[str] = []
    for token in tokens:
        if token[0].isdecimal() and joined and re.fullmatch(r"\d{1,3}( \d{3})+([.,]\d+)?", f"{joined[-1]} {token}"):
            joined[-1] += f" {token}"
        else:
            joined.append(token)
    return joined


def _read_marks(number: str, style: NumberStyle) -> tuple[str, str] | None:
    """The number's decimal mark and group mark."""
    if "٫" in number or "٬" in number:
        return "٫", "٬"
    for decimal, group in [(".", ","), (",", "."), (",", " "), (".", " ")]:
        match = re.fullmatch(rf"(?:(?!0)\d{{1,3}}((?:\{group}\d{{3}})+)|\d+)(\{decimal}\d+)?", number)
        if not match or not (match[1] or match[2]):
            continue
        if group == " " and match[1]:
            beyond_doubt = style.group == " " and style.decimal in (decimal, "")
        else:
            lone_decimal = not style.decimal and not match[1] and _PLAIN.fullmatch(number) is not None
            beyond_doubt = style.decimal == decimal or bool(match[1] and match[2]) or lone_decimal
        if beyond_doubt:
            return decimal, group
    return None


def _commonest(counts: Counter[str]) -> Any:
    return max(sorted(+counts), key=counts.__getitem__, default="")
