import random

import pytest
from sacrebleu.metrics import TER

from dragoman.evaluation.edit_rate import EditRate


@pytest.mark.parametrize("seed", range(6))
def test_scores_are_sacrebleu_s(seed):
    rng = random.Random(seed)

    def line(length, words):
        return " ".join(f"w{rng.randrange(words)}" for _ in range(length))

    def shuffled(text):
        words = text.split()
        cuts = sorted(rng.choices(range(len(words) + 1), k=4))
        return " ".join(
            word for a, b in ((0, 0), (2, 3), (1, 2), (3, 3)) for word in words[cuts[a] * bool(a) : cuts[b]]
        )

    sizes = [(rng.randrange(25), rng.randrange(25), rng.choice([3, 8, 30])) for _ in range(40)]
    sizes += [(70, 60, 200), (40, 40, 3), (2, 150, 9), (120, 3, 9), (30, 90, 60)]  # past the band, and out of tries
    for ours, theirs, words in sizes:
        reference = line(theirs, words)
        for hypothesis in (line(ours, words), shuffled(reference)):
            references = [reference, *[line(5, words)] * (ours % 2)]
            found, expected = (metric.sentence_score(hypothesis, references) for metric in (EditRate(), TER()))
            assert (found.num_edits, found.score) == (expected.num_edits, expected.score)
