"""One update of the dense weights from the pooled candidates."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize

from dragoman.parallel import Workers
from dragoman.tune.bleu import length_ratio
from dragoman.tune.expected_bleu import expectations, outcomes
from dragoman.tune.objective import length_price
from dragoman.tune.pool import Pool

# Costs in log BLEU. Candidates say little about weights far from those that found them, so moving costs something.
_COST_OF_MOVING = 0.01
_COST_OF_SIZE = 0.0005
_MOST_EVALUATIONS = 25
_LENGTH_STEPS = 0.25 / 2 ** np.arange(7)


def improve(
    pools: Sequence[Pool], weights: np.ndarray, free: np.ndarray, word_penalty: int, workers: Workers
) -> np.ndarray:
    """Change the `free` weights to raise expected BLEU, with the output as long as the references."""

    def best(vector: np.ndarray) -> np.ndarray:
        return np.sum(workers.map(partial(Pool.best, weights=vector), pools), axis=0)

    def loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
        gain, excess = np.sum(workers.map(partial(expectations, vector), shards), axis=0)
        moved, size = vector - weights, vector * free
        worth, slope = length_price(excess[-1])
        value = -gain[-1] - worth
        value += _COST_OF_MOVING * (moved**2).sum() + _COST_OF_SIZE * (size**2).sum()
        gradient = -(gain + slope * excess)[:-1]
        gradient += 2 * _COST_OF_MOVING * moved + 2 * _COST_OF_SIZE * size
        return value, gradient * free

    shards = workers.map(partial(outcomes, totals=best(weights)), pools)
    improved = minimize(
        loss, weights, jac=True, method="L-BFGS-B", options={"maxfun": _MOST_EVALUATIONS, "ftol": 1e-6}
    ).x
    # Users get the best candidate, not the expected one, so the length is set for that.
    for step in _LENGTH_STEPS:
        improved[word_penalty] += step * np.sign(length_ratio(best(improved)) - 1)
    return improved
