"""Finds pairs that are not translations of each other, from their alignment scores.

A score is the log odds, for each word, that the two sides are related. Good pairs mostly score above 0, and
unrelated ones near -1. One short pair proves little, but a run of poor ones is a stretch where the lines have slipped.
"""

import numpy as np

from dragoman.jit import kernel

_DIVIDE = -0.15
_SURE_ALONE = -0.9
_TELLING_LENGTH = 20  # words, on both sides together
_COST_OF_AN_EDGE = 1.25  # of a stretch; one pair counts for at most 1
_LEAST_MEDIAN = 0.4  # below this the aligner knows too little to judge


def find_misaligned(scores: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Whether each of some consecutive pairs should be left out."""
    if np.median(scores) < _LEAST_MEDIAN:
        return np.zeros(len(scores), bool)
    evidence = (_DIVIDE - scores.astype(np.float64)).clip(-1, 1) * np.minimum(words / _TELLING_LENGTH, 1)
    in_stretch = np.empty(len(scores), np.bool_)
    _find_stretches(evidence, np.empty(len(scores)), in_stretch)
    return in_stretch | ((scores < _SURE_ALONE) & (words >= _TELLING_LENGTH))


@kernel
def _find_stretches(evidence: np.ndarray, leads: np.ndarray, in_stretch: np.ndarray) -> None:
    """Viterbi over two states. `leads` is how far the best path into a stretch is ahead of the best path outside."""
    lead = -_COST_OF_AN_EDGE
    for pair in range(len(evidence)):
        lead = leads[pair] = min(max(lead, -_COST_OF_AN_EDGE), _COST_OF_AN_EDGE) + evidence[pair]
    inside = False
    for pair in range(len(evidence) - 1, -1, -1):
        inside = in_stretch[pair] = leads[pair] > (-_COST_OF_AN_EDGE if inside else _COST_OF_AN_EDGE)
