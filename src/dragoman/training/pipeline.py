"""From raw text to a tuned model."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from dragoman import __version__, progress
from dragoman.decode.features.dispatcher import STARTING_WEIGHTS
from dragoman.errors import InputError
from dragoman.formats.lines import FilePath, Lines
from dragoman.grammar.scoring import SCORE_WEIGHTS, STEM_WEIGHTS
from dragoman.oov.methods import METHOD, require_available
from dragoman.parallel import Workers
from dragoman.settings import Settings
from dragoman.store.bundle import FORMAT_VERSION, Bundle
from dragoman.store.folder import describe_part, drafting, require_writable
from dragoman.text.corpus import Sentences
from dragoman.text.links import read_links
from dragoman.training.corpus import TrainingCorpus, read_corpus
from dragoman.training.selection import Selection
from dragoman.training.stages import ALIGNMENT, TUNING, Stages, read_tuning
from dragoman.training.tuning import TuningText, read_tuning_text
from dragoman.translator.manifest import TRANSLATOR, ModelManifest
from dragoman.translator.model import LANGUAGE_MODEL, TABLE, Model
from dragoman.translator.unknown import GUESS_WEIGHTS


def train(
    source: Lines,
    target: Lines | None = None,
    *,
    output: FilePath,
    dev: Sequence[Lines] | None = None,
    languages: tuple[str, str] | None = None,
    lexicon: Lines | None = None,
    source_text: Lines | None = None,
    target_text: Lines | None = None,
    alignments: Lines | None = None,
    tokenized: bool = False,
    settings: Settings | None = None,
    threads: int | None = None,
    encoding: str = "utf-8",
) -> Model:
    """Train a translator and save it in the folder `output`. A run that was cut short resumes there.

    Each text is a path or a list of lines. Without `target`, `source` holds both sides. `dev` is a source and its
    references; without it, tuning text is held out of the bitext and put back afterwards.
    """
    folder, settings = Path(output), (settings or Settings()).changed()
    require_writable(folder, TRANSLATOR)
    require_available(settings.oov_method)
    if alignments is not None and not tokenized:
        raise InputError("--alignments counts the words between spaces, so it needs --tokenized too.")
    with Workers(threads) as workers:
        with progress.step("Reading the text"):
            tuning_text = None if dev is None else read_tuning_text(dev[0], dev[1:], encoding)
            corpus = read_corpus(
                source,
                target,
                lexicon,
                (source_text, target_text),
                tokenized,
                encoding,
                workers,
                split_prefixes=settings.uses("oov"),
            )
            links = None
            if alignments is not None:
                links = read_links(alignments, corpus.bitext(corpus.source), corpus.bitext(corpus.target), encoding)
            selection = Selection(corpus, settings, tuning_text)
        with drafting(folder, TRANSLATOR) as draft:
            manifest = _untuned_manifest(corpus, settings, languages)
            manifest, parts = _run_stages(Stages(corpus, manifest, draft, workers), selection, links, tuning_text)
            draft.commit(manifest)
    return Model(folder, manifest, parts)


def _run_stages(
    stages: Stages, selection: Selection, links: Sentences | None, dev: TuningText | None
) -> tuple[ModelManifest, dict[str, Bundle]]:
    corpus, settings = stages.corpus, stages.settings
    monolingual = stages.workers.beside(stages.monolingual, selection.text_rows())
    alignment = stages.alignment(selection.table_rows(), links)
    if settings.filter_pairs and links is None:
        selection.drop_misaligned(alignment.array("scores", np.float32))
    parts = {ALIGNMENT: alignment, **monolingual.result()}

    tuning_text = dev if settings.tuning.rounds else None
    if dev is None and settings.tuning.rounds and len(held_out := selection.hold_out()):
        tuning_text = TuningText(corpus.source.lines(held_out), [corpus.target.lines(held_out)])
        hidden = selection.rows_in(tuning_text)
        parts |= stages.unknown_words(alignment, selection.table_rows(hidden), selection.text_rows(hidden))
        parts[TUNING] = stages.tuning(
            {
                **parts,
                TABLE: stages.table(alignment, selection.table_rows(hidden), only_for=held_out),
                LANGUAGE_MODEL: stages.language_model(selection.text_rows(hidden)),
            },
            tuning_text,
        )
    parts[TABLE] = stages.table(alignment, selection.table_rows())
    parts |= stages.unknown_words(alignment, selection.table_rows(), selection.text_rows(), parts.get(METHOD))
    if dev is not None and tuning_text is not None:
        parts[TUNING] = stages.tuning(parts, tuning_text)

    weights, rounds = read_tuning(parts[TUNING]) if tuning_text else (stages.manifest.weights, ())
    manifest = msgspec.structs.replace(
        stages.manifest,
        parts={name: describe_part(part) for name, part in parts.items()},
        weights=weights,
        tuning=rounds,
        training=selection.report(len(tuning_text.source) if tuning_text else 0),
    )
    return manifest, parts


def _untuned_manifest(corpus: TrainingCorpus, settings: Settings, languages: tuple[str, str] | None) -> ModelManifest:
    source, target = corpus.source.conventions, corpus.target.conventions
    return ModelManifest(
        format_version=FORMAT_VERSION,
        kind=TRANSLATOR,
        parts={},
        made_by=f"dragoman {__version__}",
        languages=languages,
        conventions=(source, target) if source and target else None,
        settings=settings,
        weights=STARTING_WEIGHTS | SCORE_WEIGHTS | (STEM_WEIGHTS | GUESS_WEIGHTS if settings.uses("oov") else {}),
    )
