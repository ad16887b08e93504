"""Rounds of translating the tuning text and improving the weights."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from dragoman import progress
from dragoman.decode.decoder import Batch, Decoder
from dragoman.decode.derivations import Derivations
from dragoman.decode.features.penalties import COPY_PENALTY, WORD_PENALTY
from dragoman.parallel import Workers
from dragoman.settings import TuningSettings
from dragoman.text.corpus import Sentences
from dragoman.tune.bleu import LENGTH, REFERENCE_LENGTH, References, bleu, statistics
from dragoman.tune.pool import Pool

X = dict(beam=12, nbest=8, first=3, later=0, until=3, noise=0.5, seed=0)
_POOLS = 8  # few, since every step of the optimiser visits each


class TuningBatch(NamedTuple):
    first_sentence: int
    batch: Batch
    spell: Callable[[Derivations], Sentences]  # into the ids that the references use


class Round(msgspec.Struct, frozen=True):
    """How the tuning text was translated with one round's weights. BLEU here is over the model's own tokens."""

    bleu: float
    length_ratio: float


def tune_weights(
    decoder: Decoder,
    weights: Mapping[str, float],
    batches: Sequence[TuningBatch],
    references: References,
    settings: TuningSettings,
    workers: Workers,
) -> tuple[dict[str, float], list[Round]]:
    """Return the tuned weights, and the rounds from the starting weights to those."""
    names = list(decoder.starting_weights)
    free = np.array([name != COPY_PENALTY for name in names])
    quick = replace(decoder, settings=decoder.settings.changed(beam=min(settings.beam, decoder.settings.beam)))
    groups = list(pairwise(np.unique(np.linspace(0, len(batches), _POOLS + 1).astype(int))))

    scout = replace(decoder, settings=decoder.settings.changed(beam=X["beam"]))
    usual = np.abs(decoder.weight_vector(decoder.starting_weights)) * free

    def explore(vector: np.ndarray, number: int, item: TuningBatch) -> Pool:
        pool = candidates(vector, settings.nbest, item)
        random = np.random.default_rng([X["seed"], number, item.first_sentence])
        others = []
        for _ in range(X["first"] if number == 0 else X["later"] if number < X["until"] else 0):
            noise = random.normal(size=len(vector)) * usual * X["noise"] * np.abs(vector[0]) / usual[0]
            others += [candidates(vector + sign * noise, X["nbest"], item, scout) for sign in (1, -1)]
        return pool, others

    def candidates(vector: np.ndarray, nbest: int, item: TuningBatch, quick=quick) -> Pool:
        found = quick.decode(item.batch, vector, nbest)
        rows = statistics(references, item.first_sentence, found.by_sentence, item.spell(found))
        return Pool(found.by_sentence, found.features.astype(np.float32), rows)

    def measure(found: Sequence[Pool]) -> Round:
        totals = sum(pool.statistics[pool.by_sentence[:-1]].sum(axis=0, dtype=np.float64) for pool in found)
        return Round(round(bleu(totals), 2), round(float(totals[LENGTH] / totals[REFERENCE_LENGTH]), 3))

    vectors, rounds, pools = [decoder.weight_vector(weights)], [], []
    with progress.step("Tuning", settings.rounds + 1) as advance:
        for number in range(settings.rounds):
            pending = [workers.submit(explore, vectors[-1], number, item) for item in batches]
            optimizer = importlib.import_module("dragoman.tune.optimizer")  # SciPy loads while the threads search
            found, others = zip(*[future.result() for future in pending])
            rounds.append(measure(found))
            new = [[Pool.join(x[start:end]) for x in (found, *zip(*others))] for start, end in groups]
            pools = workers.map(Pool.merge, [[pool, *x] for pool, x in zip(pools, new)] if pools else new)
            vectors.append(optimizer.improve(pools, vectors[-1], free, names.index(WORD_PENALTY), workers))
            advance()
        rounds.append(measure(workers.map(partial(candidates, vectors[-1], 1), batches)))
    # Later rounds know more, and the best score among them is mostly luck. So the last wins unless it is clearly worse.
    good_enough = max(0.97 * max(round_.bleu for round_ in rounds), rounds[0].bleu)
    chosen = max(index for index, round_ in enumerate(rounds) if round_.bleu >= good_enough)
    return dict(zip(names, vectors[chosen].tolist(), strict=True)), rounds
