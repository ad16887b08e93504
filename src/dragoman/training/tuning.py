"""Tunes a model on lines of text."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import chain, compress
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
from dragoman.tune.bleu import index_references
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
    references = Text.of(chain.from_iterable(references for _, references in lines))
    vocabulary = Vocabulary(references.types)
    rows = references.sentences.renumber(vocabulary.encode(references.types))

    def prepare(within: slice) -> TuningBatch:
        sentences = [tokens for tokens, _ in lines[within]]
        gathered = gather(model.decoder, model.guesser, frontend, sentences)
        copies = vocabulary.encode(map(comparable, chain.from_iterable(sentences)))
        unlisted = vocabulary.encode(gathered.unlisted)
        return TuningBatch(within.start, gathered.batch, partial(spell, gathered, copies, unlisted))

    def spell(gathered: Gathered, copies: np.ndarray, unlisted: np.ndarray, found: Derivations) -> Sentences:
        words = np.append(target_words, unlisted)[found.output.words]
        taken = np.flatnonzero(from_source(found, model.slots))
        words[taken] = copies[source_places(gathered.batch, found)[taken]]
        return Sentences(words, found.output.offsets)

    if model.guesser:
        model.guesser.load(workers)
    comparable = cache(frontend.comparable)
    batches = workers.map(prepare, batch_rows([len(tokens) for tokens, _ in lines], _BATCH_WORDS))
    offered = np.zeros(len(model.target), bool)
    for item in batches:
        words = item.batch.candidates.rules.words
        offered[words[words < len(offered)]] = True
    offered[:FIRST_WORD] = False
    target_words = np.full(len(model.target), UNKNOWN, np.int32)
    target_words[offered] = vocabulary.encode(map(comparable, compress(model.target.spellings, offered)))

    indexed = index_references(rows, len(text.references), len(vocabulary), workers)
    weights, rounds = tune_weights(
        model.decoder, model.manifest.weights, batches, indexed, settings, model.manifest.settings.seed, workers
    )
    return msgspec.structs.replace(model.manifest, weights=weights, tuning=tuple(rounds))
