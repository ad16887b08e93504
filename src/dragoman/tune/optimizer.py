"""One update of the dense weights from the pooled candidates."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize

from dragoman.parallel import Workers
from dragoman.tune.bleu import LENGTH, REFERENCE_LENGTH
from dragoman.tune.expected_bleu import expectations, outcomes
from dragoman.tune.pool import Pool

H = dict(shrink=1e-4, trust=1e-3, steps=30, stiff=5.0, ratio=1.0)


def improve(pools: Sequence[Pool], weights: np.ndarray, free: np.ndarray, word_penalty: int, workers: Workers) -> np.ndarray:
    """Change the `free` weights to raise expected BLEU, with the output as long as the references."""
    sentences = sum(len(pool.by_sentence) - 1 for pool in pools)
    totals = sum(workers.map(partial(Pool.best, weights=weights), pools))
    shards = workers.map(partial(outcomes, totals=totals), pools)
    # In units of each feature's spread, one penalty suits them all.
    spreads = 3.0
    start = weights[free] * spreads

    def with_free(scaled: np.ndarray) -> np.ndarray:
        changed = weights.copy()
        changed[free] = scaled / spreads
        return changed

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        gain, excess = sum(workers.map(partial(expectations, with_free(scaled)), shards))
        value = -gain[-1] - excess[-1] * 0.5 + H["stiff"] * excess[-1] ** 2
        gradient = (-gain - excess * 0.5 + 2 * H["stiff"] * excess[-1] * excess)[:-1][free] / spreads
        value += H["shrink"] * scaled @ scaled + H["trust"] * (scaled - start) @ (scaled - start)
        gradient += 2 * H["shrink"] * scaled + 2 * H["trust"] * (scaled - start)
        return 100 * value, 100 * gradient

    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxfun": H["steps"], "ftol": 1e-5})
    return _fit_length(pools, with_free(best.x), word_penalty, workers)


def _fit_length(pools: Sequence[Pool], weights: np.ndarray, word_penalty: int, workers: Workers) -> np.ndarray:
    """Users get the best candidate, not the expected one. Bisect the word penalty until its length is right."""
    weights = weights.copy()
    for step in 0.25 / 2 ** np.arange(7):
        totals = sum(workers.map(partial(Pool.best, weights=weights), pools))
        weights[word_penalty] += step * np.sign(totals[LENGTH] - H["ratio"] * totals[REFERENCE_LENGTH])
    return weights
