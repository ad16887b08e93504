"""Tokenised sentences on their way to the decoder, and derivations on their way back."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from dragoman.decode.decoder import Batch, Decoder
from dragoman.decode.derivations import Derivations
from dragoman.grammar.rules import Origin
from dragoman.text.corpus import Sentences, offsets_of, shard_rows
from dragoman.translator.frontend import Frontend, Output
from dragoman.translator.result import Translation, WordOrigin

_ORIGINS: tuple[WordOrigin, ...] = "rule", "copied", "protected"
_RULE, _COPIED, _PROTECTED = range(3)


def batch_rows(sizes: Sequence[int], most: int) -> list[slice]:
    """Batches share the work of gathering options, and do not change any translation."""
    return shard_rows(np.array(sizes, np.int64) + 1, most=most, least=most // 16)


def gather(decoder: Decoder, frontend: Frontend, sentences: Sequence[list[str]]) -> Batch:
    ids = np.fromiter(chain.from_iterable(map(frontend.encode, chain.from_iterable(sentences))), np.int32)
    return decoder.gather(Sentences(ids[0::2].copy(), offsets_of(list(map(len, sentences)))), ids[1::2])


def source_places(batch: Batch, found: Derivations) -> np.ndarray:
    """For each output word that has a link, the place in the batch of its first source word."""
    words_by_sentence = np.diff(found.output.offsets[found.by_sentence])
    return batch.offsets[:-1].repeat(words_by_sentence) + found.anchors


def from_source(found: Derivations, slots: np.ndarray) -> np.ndarray:
    """Whether each output word takes its text from the source. `slots` marks the target words that always do."""
    return ((found.origins == Origin.COPIED) | slots[found.output.words]) & (found.anchors >= 0)


def to_translations(
    frontend: Frontend,
    sentences: Sequence[list[str]],
    batch: Batch,
    found: Derivations,
    slots: np.ndarray,
    weights: dict[str, float],
) -> list[list[Translation]]:
    """The finished translations of each sentence."""
    source_tokens = list(chain.from_iterable(sentences))
    codes = np.full(len(found.anchors), _RULE)
    taken = np.flatnonzero(from_source(found, slots))
    protected = [frontend.protects(source_tokens[place]) for place in source_places(batch, found)[taken].tolist()]
    codes[taken] = np.where(protected, _PROTECTED, _COPIED)
    origins, anchors = [_ORIGINS[code] for code in codes.tolist()], found.anchors.tolist()

    words, distances = np.nonzero(np.unpackbits(found.links.view(np.uint8), bitorder="little").reshape(-1, 16))
    positions = np.arange(len(anchors)) - found.output.offsets[:-1].repeat(found.output.lengths)
    links = list(zip((found.anchors[words] + distances).tolist(), positions[words].tolist(), strict=True))
    link_offsets, offsets = np.searchsorted(words, found.output.offsets).tolist(), found.output.offsets.tolist()

    spelled, features = frontend.spell(found.output), found.features.tolist()
    scores = (found.features * np.array(list(weights.values()))).sum(axis=1).tolist()

    def translation(source: list[str], shown: tuple[str, ...], index: int) -> Translation:
        within = slice(offsets[index], offsets[index + 1])
        text, tokens = frontend.finish(source, Output(spelled[index], anchors[within], origins[within]))
        alignment = tuple(sorted(links[link_offsets[index] : link_offsets[index + 1]]))
        values = dict(zip(weights, features[index], strict=True))
        return Translation(text, scores[index], shown, tuple(tokens), alignment, tuple(origins[within]), values)

    return [
        [translation(source, tuple(map(frontend.display, source)), index) for index in range(first, end)]
        for source, (first, end) in zip(sentences, pairwise(found.by_sentence.tolist()), strict=True)
    ]
