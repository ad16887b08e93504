"""Makes a model from a phrase-based Moses system."""

import logging
import math
from functools import partial
from pathlib import Path

import numpy as np

from dragoman import __version__, progress
from dragoman.counting.trie import find, trie_of
from dragoman.decode.features import distortion, language_model, penalties, reordering
from dragoman.decode.features.dispatcher import BASIC_WEIGHTS
from dragoman.errors import InputError
from dragoman.formats import moses_ini
from dragoman.formats.lines import FilePath
from dragoman.formats.moses_ini import MosesConfig, read_moses_ini
from dragoman.grammar.moses_tables import MosesTable, read_moses_table
from dragoman.grammar.rules import ORIENTATIONS, Origin, Rules
from dragoman.grammar.table import table_arrays
from dragoman.lm.arpa_reader import encode_with_symbols
from dragoman.lm.automaton import WordModel, score_words
from dragoman.lm.model import load_language_model
from dragoman.parallel import Workers
from dragoman.settings import LONGEST_JUMP, MOST_OPTIONS, SearchSettings, Settings
from dragoman.store.bundle import FORMAT_VERSION, Arrays, pack_strings
from dragoman.store.folder import describe_part, digest, drafting, require_writable
from dragoman.text.corpus import Sentences, Text
from dragoman.text.vocabulary import FIRST_WORD, Vocabulary
from dragoman.translator.manifest import TRANSLATOR, ModelManifest
from dragoman.translator.model import Model
from dragoman.translator.parts import LANGUAGE_MODEL, TABLE, WORDS

# Which of our six reordering columns a Moses table has, by its direction.
_DIRECTIONS = {"bidirectional": slice(0, 6), "backward": slice(0, 3), "forward": slice(3, 6)}


def import_moses(ini: FilePath, *, output: FilePath, threads: int | None = None, encoding: str = "utf-8") -> Model:
    """Convert a `moses.ini` with text tables and an ARPA file. Every derivation keeps its feature values."""
    folder, config = Path(output), read_moses_ini(Path(ini), encoding)
    require_writable(folder, TRANSLATOR)
    score_names = [f"table-{number}" for number in range(len(config.features[moses_ini.TABLE].weights))]
    weights = _weights(config, score_names)
    files = {role: config.file(role) for role in moses_ini.ROLES_WITH_FILES if role in config.features}
    words = load_language_model(files[moses_ini.LANGUAGE_MODEL], threads=threads, encoding=encoding)
    with Workers(threads) as workers:
        with progress.step("Reading the tables"):
            roles = [role for role in (moses_ini.TABLE, moses_ini.REORDERING) if role in files]
            counts = [len(config.features[role].weights) for role in roles]
            table, *orders = workers.map(partial(read_moses_table, encoding=encoding), map(files.get, roles), counts)
        if not len(table.scores):
            raise InputError(f"{files[moses_ini.TABLE]} has no phrase pairs.")
        with progress.step("Building the table"):
            (source, sources), (target, targets) = (_one_side(table.phrases, side) for side in range(2))
            word_map = np.append(np.arange(FIRST_WORD), encode_with_symbols(words.vocabulary, target.words))
            # Moses scores a copied word under its own name, so the language model's other words are target words too.
            others = np.setdiff1d(np.arange(len(words.vocabulary)), word_map)
            target = Vocabulary([*target.words, *(words.vocabulary.spellings[word] for word in others.tolist())])
            word_model = WordModel(words.automaton, np.append(word_map, others).astype(np.int32))
            rules = Rules(
                targets.words,
                table.links,
                targets.offsets,
                table.scores,
                _reordering(table, orders[0], _reordering_columns(config)) if orders else table.scores[:, :0],
                np.full(targets.size, Origin.RULE, np.uint8),
            )
            estimates = _estimates(rules, word_model, weights, score_names)
            parts = {
                WORDS: {"source": pack_strings(source.words), "target": pack_strings(target.words)},
                LANGUAGE_MODEL: word_model.arrays(),
                TABLE: _table(sources, len(source), rules, estimates, score_names, config.longest_phrase, workers),
            }
    with drafting(folder, TRANSLATOR) as draft:
        key = digest(
            __version__,
            *rules,
            *sources,
            *word_model.automaton,
            source.words,
            target.words,
            estimates,
            config.longest_phrase,
        )
        bundles = {name: draft.part(name, key, partial(parts.pop, name)) for name in list(parts)}
        manifest = ModelManifest(
            format_version=FORMAT_VERSION,
            kind=TRANSLATOR,
            parts={name: describe_part(bundle) for name, bundle in bundles.items()},
            made_by=f"dragoman {__version__}, from Moses",
            languages=None,
            conventions=None,
            settings=Settings(preset="plain", search=_search_settings(config)),
            weights=weights,
        )
        draft.commit(manifest)
    return Model(folder, manifest, bundles)


def _weights(config: MosesConfig, score_names: list[str]) -> dict[str, float]:
    """Our features' weights. One that the Moses system lacks gets 0."""
    word_penalty, phrase_penalty, copy_penalty = penalties.WEIGHTS
    names = {
        moses_ini.TABLE: score_names,
        moses_ini.LANGUAGE_MODEL: list(language_model.WEIGHTS),
        moses_ini.REORDERING: list(reordering.WEIGHTS)[_reordering_columns(config)],
        "Distortion": list(distortion.WEIGHTS),
        "WordPenalty": [word_penalty],
        "PhrasePenalty": [phrase_penalty],
        "UnknownWordPenalty": [copy_penalty],
    }
    weights = dict.fromkeys([*BASIC_WEIGHTS, *score_names], 0.0)
    for role, feature in config.features.items():
        if len(feature.weights) != len(names[role]):
            raise InputError(
                f"{config.path}: {feature.name} has {len(feature.weights)} weights, not {len(names[role])}."
            )
        weights |= zip(names[role], feature.weights, strict=True)
    return weights


def _reordering_columns(config: MosesConfig) -> slice:
    if moses_ini.REORDERING not in config.features:
        return slice(0, 0)
    kind = config.features[moses_ini.REORDERING].options.get("type", "")
    traits = set(kind.replace("unidirectional", "backward").split("-")) - {"wbe", "phrase", "allff"}
    direction = next((name for name in _DIRECTIONS if name in traits), "backward")
    if traits - {direction} != {"msd", "fe"}:
        raise InputError(
            f"{config.path} uses what cannot be imported: LexicalReordering of the type '{kind}'. "
            "Word-based or phrase-based msd-fe models can be, in any direction."
        )
    return _DIRECTIONS[direction]


def _search_settings(config: MosesConfig) -> SearchSettings:
    limit = config.distortion_limit
    if not 0 <= limit <= LONGEST_JUMP:
        logging.getLogger("dragoman").warning("The distortion limit is now %d, the widest there is.", LONGEST_JUMP)
        limit = LONGEST_JUMP
    return SearchSettings().changed(
        distortion_limit=limit, table_limit=min(config.table_limit or MOST_OPTIONS, MOST_OPTIONS)
    )


def _one_side(phrases: Text, side: int) -> tuple[Vocabulary, Sentences]:
    rows = phrases.sentences.select(np.arange(side, phrases.sentences.size, 2))
    used = np.zeros(len(phrases.types), bool)
    used[rows.words] = True
    vocabulary = Vocabulary([phrases.types[word] for word in np.flatnonzero(used).tolist()])
    return vocabulary, rows.renumber(used.cumsum(dtype=np.int32) + FIRST_WORD - 1)


def _reordering(table: MosesTable, orders: MosesTable, columns: slice) -> np.ndarray:
    """Each rule's row of the reordering table. As in Moses, a rule that it lacks scores 0."""
    vocabulary = Vocabulary(table.phrases.types)
    wanted, offered = (
        sources * 3 + targets
        for phrases in (table.phrases, orders.phrases)
        for sources, targets in [
            phrases.sentences.renumber(vocabulary.encode(phrases.types)).fingerprints().reshape(-1, 2).T
        ]
    )
    scores = np.zeros((len(wanted), 2 * ORIENTATIONS), np.float32)
    if len(offered):
        order = offered.argsort()
        rows = order[np.searchsorted(offered[order], wanted).clip(max=len(order) - 1)]
        scores[:, columns] = np.where((offered[rows] == wanted)[:, None], orders.scores[rows], 0)
    return scores


def _estimates(rules: Rules, model: WordModel, weights: dict[str, float], score_names: list[str]) -> np.ndarray:
    """The score by which Moses ranks a phrase's rules: all that does not depend on context."""
    targets = Sentences(model.word_map[rules.words], rules.offsets)
    logprobs = targets.sums(score_words(model.automaton, targets, start=False)[0])
    estimates = np.einsum("rs,s->r", rules.scores, np.array([weights[name] for name in score_names]))
    return (
        estimates
        + math.log(10) * weights[language_model.NAME] * logprobs
        - weights[penalties.WORD_PENALTY] * targets.lengths
    )


def _table(
    sources: Sentences,
    source_words: int,
    rules: Rules,
    estimates: np.ndarray,
    score_names: list[str],
    longest: int,
    workers: Workers,
) -> Arrays:
    trie = trie_of(sources, source_words, workers).trie
    nodes = find(trie, sources)
    ranked = rules.select(np.lexsort((-estimates, nodes)))
    longest = max(1, min(longest, int(sources.lengths.max())))
    return table_arrays(trie, np.bincount(nodes, minlength=len(trie.words)), [ranked], score_names, longest)
