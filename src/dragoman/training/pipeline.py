"""From raw text to a tuned model."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from dragoman import __version__, progress
from dragoman.align.noise import find_misaligned
from dragoman.decode.features.dispatcher import STARTING_WEIGHTS
from dragoman.errors import InputError
from dragoman.formats.lines import FilePath, Lines
from dragoman.grammar.scoring import SCORE_WEIGHTS
from dragoman.parallel import Workers
from dragoman.settings import Settings
from dragoman.store.bundle import FORMAT_VERSION, Arrays, Bundle, pack_strings
from dragoman.store.folder import describe_part, drafting, require_writable
from dragoman.text.links import read_links
from dragoman.training.corpus import TrainingCorpus, read_corpus
from dragoman.training.selection import Verdict, fingerprints, hold_out, judge_by_form, line_ranges, occurs_in
from dragoman.training.stages import ALIGNMENT, Stages
from dragoman.training.tuning import TuningText, read_tuning_text, tuned_manifest
from dragoman.translator.manifest import ModelManifest, TrainingReport
from dragoman.translator.model import CASING, LANGUAGE_MODEL, TABLE, WORDS, Model
from dragoman.tune.tuner import Round

_TUNING = "tuning"


def train(
    source: Lines,
    target: Lines | None = None,
    *,
    output: FilePath,
    dev: Sequence[Lines] | None = None,
    languages: tuple[str, str] | None = None,
    lexicon: Lines | None = None,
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
    require_writable(folder)
    if alignments is not None and not tokenized:
        raise InputError("--alignments counts the words between spaces, so it needs --tokenized too.")
    with Workers(threads) as workers:
        with progress.step("Reading the text"):
            tuning_text = None if dev is None else read_tuning_text(dev[0], dev[1:], encoding)
            corpus = read_corpus(source, target, lexicon, target_text, tokenized, encoding, workers)
            bitext = [side.text.sentences.cut(slice(0, corpus.pairs)) for side in (corpus.source, corpus.target)]
            given = None if alignments is None else read_links(alignments, bitext[0], bitext[1], encoding)
            prints = workers.map(fingerprints, [corpus.source.text, corpus.target.text])
            verdicts = judge_by_form(corpus, prints, settings.longest_sentence, settings.filter_pairs)
            leaked = _leaked(corpus, prints, tuning_text)
            verdicts[leaked[: corpus.pairs] & (verdicts == Verdict.USED)] = Verdict.IN_TUNING_TEXT
            _require_pairs(verdicts)
        with drafting(folder) as draft:
            stages = Stages(corpus, settings, draft, workers)
            entries = _usable_entries(corpus, settings.longest_sentence)
            rows = np.flatnonzero(verdicts == Verdict.USED)
            parts = {ALIGNMENT: stages.alignment(np.append(rows, entries), given), WORDS: stages.words()}
            if settings.filter_pairs and given is None:
                scores = parts[ALIGNMENT].array("scores", np.float32)[rows]
                verdicts[rows[find_misaligned(scores, bitext[0].lengths[rows] + bitext[1].lengths[rows])]] = (
                    Verdict.MISALIGNED
                )
                rows = np.flatnonzero(verdicts == Verdict.USED)
            # A target sentence is good text for the language model whatever became of its source.
            text_rows = np.append(np.flatnonzero(verdicts != Verdict.UNTRANSLATED), corpus.extra_rows)
            text_rows = text_rows[~leaked[text_rows] & (corpus.target.text.sentences.lengths[text_rows] > 0)]
            if not tokenized:
                parts[CASING] = stages.casing(text_rows)

            manifest = _untuned_manifest(corpus, settings, languages)
            held_out = rows[:0] if dev else hold_out(rows, prints[0], settings.tuning.held_out, settings.seed)
            if len(held_out) and settings.tuning.rounds:
                tuning_text = TuningText(corpus.source.lines(held_out), [corpus.target.lines(held_out)])
                unseen = ~_leaked(corpus, prints, tuning_text)
                without = {
                    TABLE: stages.table(parts[ALIGNMENT], np.append(rows[unseen[rows]], entries), only_for=held_out),
                    LANGUAGE_MODEL: stages.language_model(text_rows[unseen[text_rows]]),
                }
                parts[_TUNING] = _tune(stages, manifest, parts | without, tuning_text)
                del without
            parts[TABLE] = stages.table(parts[ALIGNMENT], np.append(rows, entries))
            parts[LANGUAGE_MODEL] = stages.language_model(text_rows)
            if dev and tuning_text and settings.tuning.rounds:
                parts[_TUNING] = _tune(stages, manifest, parts, tuning_text)

            tuning_lines = 0
            if tuning_text and _TUNING in parts:
                weights, rounds = msgspec.json.decode(parts[_TUNING].strings("result")[0], type=_TuningResult)
                manifest = msgspec.structs.replace(manifest, weights=weights, tuning=rounds)
                tuning_lines = len(tuning_text.source)
            manifest = msgspec.structs.replace(
                manifest,
                parts={name: describe_part(part) for name, part in parts.items()},
                training=_report(verdicts, len(entries), len(corpus.extra_rows), tuning_lines),
            )
            draft.commit(manifest)
    return Model(folder, manifest, parts)


_TuningResult = tuple[dict[str, float], tuple[Round, ...]]


def _tune(stages: Stages, manifest: ModelManifest, parts: dict[str, Bundle], text: TuningText) -> Bundle:
    def build() -> Arrays:
        model = Model(stages.draft.folder, manifest, parts)
        tuned = tuned_manifest(model, text, manifest.conventions is None, stages.settings.tuning, stages.workers)
        return {"result": pack_strings([msgspec.json.encode((tuned.weights, tuned.tuning)).decode()])}

    checksums = [part.checksum for part in parts.values()]
    return stages.part(_TUNING, build, checksums, text, stages.settings.tuning, stages.settings.search)


def _leaked(corpus: TrainingCorpus, prints: Sequence[np.ndarray], text: TuningText | None) -> np.ndarray:
    """Whether each row of the target side, or its source, occurs in the tuning text."""
    if text is None:
        return np.zeros(len(prints[1]), bool)
    leaked = occurs_in(corpus.target, prints[1], list(chain.from_iterable(text.references)))
    leaked[: len(prints[0])] |= occurs_in(corpus.source, prints[0], text.source)
    return leaked


def _usable_entries(corpus: TrainingCorpus, longest: int) -> np.ndarray:
    rows = corpus.lexicon_rows
    lengths = np.stack([side.text.sentences.lengths[rows] for side in (corpus.source, corpus.target)])
    return rows[(lengths.min(axis=0) > 0) & (lengths.max(axis=0) <= longest)]


def _require_pairs(verdicts: np.ndarray) -> None:
    counts = np.bincount(verdicts, minlength=len(Verdict))
    if not counts[Verdict.USED]:
        raise InputError(
            f"No pair is left to train on: {counts[Verdict.EMPTY]:,} have an empty side, {counts[Verdict.TOO_LONG]:,} "
            f"are too long (give one sentence a line), {counts[Verdict.UNTRANSLATED]:,} are untranslated and "
            f"{counts[Verdict.IN_TUNING_TEXT]:,} are in the tuning text (give other text to --dev, or none)."
        )


def _untuned_manifest(corpus: TrainingCorpus, settings: Settings, languages: tuple[str, str] | None) -> ModelManifest:
    source, target = corpus.source.conventions, corpus.target.conventions
    return ModelManifest(
        format_version=FORMAT_VERSION,
        parts={},
        made_by=f"dragoman {__version__}",
        languages=languages,
        conventions=(source, target) if source and target else None,
        settings=settings,
        weights=STARTING_WEIGHTS | SCORE_WEIGHTS,
    )


def _report(verdicts: np.ndarray, entries: int, extra_lines: int, tuning_lines: int) -> TrainingReport:
    counts = np.bincount(verdicts, minlength=len(Verdict)).tolist()
    return TrainingReport(
        pairs_read=len(verdicts),
        pairs_used=counts[Verdict.USED],
        lexicon_entries=entries,
        target_text_lines=extra_lines,
        tuning_lines=tuning_lines,
        empty=counts[Verdict.EMPTY],
        too_long=counts[Verdict.TOO_LONG],
        in_tuning_text=counts[Verdict.IN_TUNING_TEXT],
        untranslated=counts[Verdict.UNTRANSLATED],
        misaligned=counts[Verdict.MISALIGNED],
        suspect_lines=line_ranges(np.isin(verdicts, [Verdict.UNTRANSLATED, Verdict.MISALIGNED])),
    )
