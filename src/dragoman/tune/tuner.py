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

    def candidates(vector: np.ndarray, nbest: int, item: TuningBatch) -> Pool:
        found = quick.decode(item.batch, vector, nbest)
        rows = statistics(references, item.first_sentence, found.by_sentence, item.spell(found))
        return Pool(found.by_sentence, found.features.astype(np.float32), rows)

    def measure(found: Sequence[Pool]) -> Round:
        totals = sum(pool.statistics[pool.by_sentence[:-1]].sum(axis=0, dtype=np.float64) for pool in found)
        return Round(round(bleu(totals), 2), round(float(totals[LENGTH] / totals[REFERENCE_LENGTH]), 3))

    vectors, rounds, pools = [decoder.weight_vector(weights)], [], []
    with progress.step("Tuning", settings.rounds + 1) as advance:
        for _ in range(settings.rounds):
            pending = [workers.submit(candidates, vectors[-1], settings.nbest, item) for item in batches]
            optimizer = importlib.import_module("dragoman.tune.optimizer")  # SciPy loads while the threads search
            found = [future.result() for future in pending]
            rounds.append(measure(found))
            new = workers.map(Pool.join, [found[start:end] for start, end in groups])
            pools = workers.map(Pool.merge, pools, new) if pools else new
            vectors.append(optimizer.improve(pools, vectors[-1], free, names.index(WORD_PENALTY), workers))
            advance()
        rounds.append(measure(workers.map(partial(candidates, vectors[-1], 1), batches)))
    # Later rounds know more, and the best score among them is mostly luck. So the last wins unless it is clearly worse.
    good_enough = max(0.97 * max(round_.bleu for round_ in rounds), rounds[0].bleu)
    chosen = max(index for index, round_ in enumerate(rounds) if round_.bleu >= good_enough)
    return dict(zip(names, vectors[chosen].tolist(), strict=True)), rounds[: chosen + 1]
