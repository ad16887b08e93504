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
    other_scores: tuple[str, ...] = ()  # that only rules from outside the table have

    @property
    def feature_names(self) -> list[str]:
        return feature_names([*self.table.score_names, *self.other_scores])

    def look_up(self, sentences: Sentences) -> Candidates:
        """The table's rules. Before the search, every word must be given one of its own."""
        rules, groups, spans = self.table.look_up(sentences, _LOOK_AHEAD * self.settings.table_limit)
        return Candidates(
            rules._replace(scores=np.pad(rules.scores, [(0, 0), (0, len(self.other_scores))])), groups, spans
        )

    def decode(self, batch: Batch, weights: np.ndarray, nbest: int = 1) -> Derivations:
        models = gather_models(batch.candidates.rules, self.language_model)
        options = rank_options(batch.candidates, models, weights, self.settings.table_limit)
        forest = search(models, weights, options, batch.offsets, self.settings)
        paths, by_sentence = best_paths(forest, models.rules, np.diff(batch.offsets), nbest)
        return spell_out(forest, paths, by_sentence, models, weights)
