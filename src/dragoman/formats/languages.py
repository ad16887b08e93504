"""Language codes, which files and clients write in many ways: `en`, `eng`, `en-US`, `EN_us`."""

import functools
import re
from collections.abc import Collection, Iterable

from dragoman.errors import InputError

Languages = tuple[str, str]
_CODE = re.compile(r"([A-Za-z]{2,3})(?:[-_][A-Za-z0-9]{2,8}){0,2}")
_LONGEST_NAME = 30


@functools.lru_cache(1024)
def standard(code: str) -> str:
    """The shortest spelling of a code. One that is no code is only lower-cased."""
    import langcodes

    try:
        return str(langcodes.standardize_tag(code, macro=True))
    except ValueError:
        return code.lower()


def base(code: str) -> str:
    return standard(code).partition("-")[0]


def closest(code: str, offered: Iterable[str]) -> list[str]:
    """Those of the same language, with the same variety first."""
    return sorted((one for one in offered if base(one) == base(code)), key=lambda one: standard(one) != standard(code))


def named_by(heading: str) -> str | None:
    """The language that a column's heading names. Nearly any three letters are a code, so only common ones count."""
    import langcodes

    if _CODE.fullmatch(heading) and len(base(heading)) == 2 and langcodes.tag_is_valid(base(heading)):
        return standard(heading)
    if not (3 < len(heading) <= _LONGEST_NAME and heading[0].isupper()):
        return None
    try:
        found = langcodes.find(name := heading.partition("(")[0].strip())
    except LookupError:
        return None
    return str(found) if name.lower() in (found.language_name().lower(), found.autonym().lower()) else None


def choose_pair(
    file: str, present: Collection[str], wanted: Languages | None, source: str | None = None
) -> tuple[list[str], list[str]]:
    """Which of a file's codes count as the source and which as the target. `source` is what the file says of that."""
    if wanted is None:
        kinds = list(dict.fromkeys(map(base, present)))
        kinds = kinds if len(kinds) > 1 else list(dict.fromkeys(map(standard, present)))
        if len(kinds) != 2:
            raise InputError(f"{file} has text in {_listed(present)}. Choose two with --languages SRC TGT.")
        is_turned = source is not None and kinds[0] not in (standard(source), base(source))
        wanted = (kinds[1], kinds[0]) if is_turned and base(source or "") == base(kinds[1]) else (kinds[0], kinds[1])
    sources, targets = (
        [code for code in closest(own, present) if base(own) != base(other) or standard(code) == standard(own)]
        for own, other in (wanted, wanted[::-1])
    )
    if not sources or not targets:
        raise InputError(f"{file} has no text in '{wanted[bool(sources)]}', only in {_listed(present)}.")
    return sources, targets


def _listed(codes: Collection[str]) -> str:
    return ", ".join(codes) or "no named language"
