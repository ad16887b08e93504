"""Spells out paths through a forest: their words, where each came from, and their feature values."""

from typing import NamedTuple

import numpy as np

from dragoman.decode.features import dispatcher
from dragoman.decode.features.dispatcher import STATE_WIDTH, Models
from dragoman.decode.features.scoring import NO_RULE, Sheet, Step, cover, orientation_of
from dragoman.decode.forest import Forest
from dragoman.jit import int64, kernel, trailing_zeros
from dragoman.text.corpus import Sentences


class Derivations(NamedTuple):
    """Translations of a batch of sentences, best first for each."""

    by_sentence: np.ndarray  # int64: sentence s owns the derivations by_sentence[s]:by_sentence[s + 1]
    features: np.ndarray  # float64 (derivation, feature), unweighted
    output: Sentences
    # By output word: the first source word that it is linked to (-1 if none), a bit for each link from there on,
    # and the Origin of its rule.
    anchors: np.ndarray  # int32
    links: np.ndarray  # uint16
    origins: np.ndarray  # uint8
    steps: Sentences  # the rules of each derivation
    starts: np.ndarray  # int32, by step: the first source word that it covers
    orientations: np.ndarray  # uint8, by step: towards the previous one


def spell_out(
    forest: Forest, paths: Sentences, by_sentence: np.ndarray, models: Models, weights: np.ndarray
) -> Derivations:
    steps = Sentences(forest.edges["rule"][paths.words], paths.offsets)
    words = int(np.diff(models.rules.offsets)[steps.words].sum())
    derivations = Derivations(
        by_sentence,
        np.zeros((paths.size, len(weights))),
        Sentences(np.empty(words, np.int32), np.zeros(paths.size + 1, np.int64)),
        np.empty(words, np.int32),
        np.empty(words, np.uint16),
        np.empty(words, np.uint8),
        steps,
        forest.edges["start"][paths.words],
        np.empty(len(paths.words), np.uint8),
    )
    _replay(forest.edges, paths, models, weights, np.empty(STATE_WIDTH, np.int64), derivations)
    return derivations


@kernel
def _replay(
    edges: np.ndarray,
    paths: Sentences,
    models: Models,
    weights: np.ndarray,
    state: np.ndarray,
    derivations: Derivations,
) -> None:
    rules, word = models.rules, 0
    for path in range(len(derivations.features)):
        sheet, step = Sheet(weights, derivations.features[path]), Step(0, 0, 0, NO_RULE, 0, 0, False, 0, 0)
        dispatcher.start(models, state)
        for index in range(paths.offsets[path], paths.offsets[path + 1]):
            edge = edges[paths.words[index]]
            rule, start, end = int64(edge["rule"]), int64(edge["start"]), int64(edge["end"])
            is_last, coverage = (
                index + 1 == paths.offsets[path + 1],
                cover(step.gap, step.covered, step.start, step.end),
            )
            step = Step(step.rule, step.start, step.end, rule, start, end, is_last, coverage[0], coverage[1])
            derivations.orientations[index] = orientation_of(step)
            dispatcher.score_rule(models, sheet, rule)
            dispatcher.score_placement(models, sheet, step)
            dispatcher.extend(models, sheet, step, state, state)
            for place in range(rules.offsets[rule], rules.offsets[rule + 1]):
                links = rules.links[place] & ((1 << (end - start)) - 1)
                derivations.output.words[word], derivations.origins[word] = rules.words[place], rules.origins[rule]
                derivations.anchors[word] = start + trailing_zeros(links) if links else -1
                derivations.links[word] = links >> trailing_zeros(links) if links else 0
                word += 1
        derivations.output.offsets[path + 1] = word
