"""From word ids to derivations. A decoder holds no working memory, so threads can share one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.decode.derivations import Derivations, spell_out
from dragoman.decode.features.dispatcher import feature_names, gather_models
from dragoman.decode.kbest import best_paths
from dragoman.decode.options import rank_options
from dragoman.decode.phrase_search import search
from dragoman.grammar.rules import Candidates
from dragoman.grammar.table import PhraseTable
from dragoman.lm.automaton import WordModel
from dragoman.settings import SearchSettings
from dragoman.text.corpus import Sentences

# The table is ranked without today's weights, so the search looks this many times further down than it keeps.
_LOOK_AHEAD = 2


class Batch(NamedTuple):
    """Sentences with their candidate rules. It does not depend on the weights."""

    offsets: np.ndarray
    candidates: Candidates


@dataclass(frozen=True)
class Decoder:
    table: PhraseTable
    language_model: WordModel
    settings: SearchSettings

    @property
    def feature_names(self) -> list[str]:
        return feature_names(self.table.score_names)

    def gather(self, sentences: Sentences, copies: np.ndarray) -> Batch:
        """`copies` gives, for each source position, the target word that a copy counts as in the language model."""
        candidates = self.table.look_up(sentences, _LOOK_AHEAD * self.settings.table_limit)
        return Batch(sentences.offsets, candidates.with_copies(copies))

    def decode(self, batch: Batch, weights: np.ndarray, nbest: int = 1) -> Derivations:
        models = gather_models(batch.candidates.rules, self.language_model)
        options = rank_options(batch.candidates, models, weights, self.settings.table_limit)
        forest = search(models, weights, options, batch.offsets, self.settings)
        paths, by_sentence = best_paths(forest, models.rules, np.diff(batch.offsets), nbest)
        return spell_out(forest, paths, by_sentence, models, weights)
