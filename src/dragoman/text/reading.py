"""From a file to a `Text`."""

from collections.abc import Iterable

from dragoman.text.corpus import Text
from dragoman.text.interning import split_at_spaces
from dragoman.text.tokenizer import bare, mark_quotations, split_chunk


def to_text(blocks: Iterable[str], *, tokenized: bool, joiners: bool = True) -> Text:
    """Number the tokens of blocks of whole lines. Text that is `tokenized` is only split at white space."""
    if tokenized:
        return split_at_spaces(blocks)
    text = split_at_spaces(map(mark_quotations, blocks)).split(split_chunk)
    return text if joiners else text.replace(bare)
