"""Tunes a model on lines of text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain, compress, count
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from dragoman.decode.derivations import Derivations
from dragoman.errors import InputError
from dragoman.formats.bitext import read_with_references
from dragoman.formats.lines import FilePath, Lines
from dragoman.parallel import Workers
from dragoman.settings import TuningSettings
from dragoman.store.folder import drafting, read_manifest
from dragoman.text.corpus import Sentences, Text
from dragoman.text.sentences import LONGEST_PIECE
from dragoman.text.vocabulary import FIRST_WORD, UNKNOWN, Vocabulary
from dragoman.translator.batches import Gathered, batch_rows, from_source, gather, source_places
from dragoman.translator.manifest import TRANSLATOR, ModelManifest
from dragoman.translator.model import Model, load
from dragoman.tune.objective import References
from dragoman.tune.tuner import TuningBatch, tune_weights

_BATCH_WORDS = 2000


class TuningText(NamedTuple):
    source: Sequence[str]
    references: Sequence[Sequence[str]]  # each as long as `source`


def read_tuning_text(source: Lines, references: Sequence[Lines], encoding: str) -> TuningText:
    text = TuningText(*read_with_references(source, references, encoding))
    if not any(
        line.strip() and "".join(others).strip() for line, *others in zip(text.source, *text.references, strict=True)
    ):
        raise InputError("The tuning text has no line with both words and a translation.")
    return text


def tune_model(
    model: FilePath,
    source: Lines,
    *references: Lines,
    tokenized: bool = False,
    settings: TuningSettings | None = None,
    threads: int | None = None,
    encoding: str = "utf-8",
) -> Model:
    """Tune the model in a folder again, starting from its weights, and save the new ones there."""
    text = read_tuning_text(source, references, encoding)
    read_manifest(Path(model), ModelManifest, TRANSLATOR)  # never start a new folder
    with drafting(Path(model), TRANSLATOR) as draft, Workers(threads) as workers:
        loaded = load(model)
        draft.commit(tuned_manifest(loaded, text, tokenized, settings or loaded.manifest.settings.tuning, workers))
    return load(model)


def tuned_manifest(
    model: Model, text: TuningText, tokenized: bool, settings: TuningSettings, workers: Workers
) -> ModelManifest:
    frontend = model.frontend(tokenized)
    lines = [
        (frontend.tokenize(line), [frontend.tokenize_reference(reference) for reference in references])
        for line, *references in zip(text.source, *text.references, strict=True)
    ]
    lines = [
        (tokens, references) for tokens, references in lines if 0 < len(tokens) <= LONGEST_PIECE and any(references)
    ]
    if not lines:
        raise InputError(f"The tuning text has no line of 1 to {LONGEST_PIECE} words with a translation.")
    cuts = batch_rows([len(tokens) for tokens, _ in lines], _BATCH_WORDS)
    sentences = [[tokens for tokens, _ in lines[cut]] for cut in cuts]
    gathered = workers.map(partial(gather, model.decoder, model.guesser, frontend), sentences)

    # References and candidates are compared in a vocabulary of their own.
    ids: defaultdict[str, int] = defaultdict(count(FIRST_WORD).__next__)
    comparable = cache(frontend.comparable)

    def encode(words: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(ids.__getitem__, words), np.int32)

    def spell(gathered: Gathered, copies: np.ndarray, unlisted: np.ndarray, found: Derivations) -> Sentences:
        words = np.append(target_words, unlisted)[found.output.words]
        taken = np.flatnonzero(from_source(found, model.slots))
        words[taken] = copies[source_places(gathered.batch, found)[taken]]
        return Sentences(words, found.output.offsets)

    offered = np.zeros(len(model.target), bool)
    batches = []
    for cut, tokens, item in zip(cuts, sentences, gathered, strict=True):
        words = item.batch.candidates.rules.words
        offered[words[words < len(offered)]] = True
        copies = encode(map(comparable, chain.from_iterable(tokens)))
        batches.append(TuningBatch(cut.start, item.batch, partial(spell, item, copies, encode(item.unlisted))))
    offered[:FIRST_WORD] = False
    target_words = np.full(len(model.target), UNKNOWN, np.int32)
    target_words[offered] = encode(map(comparable, compress(model.target.spellings, offered)))
    references = Text.of(chain.from_iterable(references for _, references in lines))
    rows = references.sentences.renumber(encode(references.types))
    indexed = References.of(rows, len(text.references), Vocabulary(list(ids)).spellings, workers)
    weights, rounds = tune_weights(
        model.decoder, model.manifest.weights, batches, indexed, settings, model.manifest.settings.seed, workers
    )
    return msgspec.structs.replace(model.manifest, weights=weights, tuning=tuple(rounds))
