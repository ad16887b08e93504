"""Training the aligner: passes over the shards, with the counts merged in between."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dragoman import progress
from dragoman.align.expectation import JUMP_CLASSES, RARITIES, Pass, Side, SoftLinks, expect
from dragoman.align.hmm import NEAR, REACH
from dragoman.align.pair_table import UNIT, PairTable, build_table
from dragoman.align.spelling import LEVELS, Spellings, assumed_odds, describe
from dragoman.counting.runs import Run, count_rows, merge
from dragoman.parallel import Workers
from dragoman.text.corpus import Sentences, Text, shard_rows

Shard = tuple[Sentences, Sentences]

H = dict(ones=3, hmms=6, sample=3e6, jump_prior=30.0, spell_prior=10.0, least_one=0.02, least=0.02, spell_power=1.0, jump_power=1.0, a1=0.5)
P: dict = {}
_RARITY_LIMITS = (3, 20, 200)  # occurrences


@dataclass(frozen=True)
class Language:
    """What training learned about one side."""

    keys: np.ndarray  # int64, ascending: entry e has the key keys[e - 1]
    occurrences: np.ndarray  # float32, by entry
    linked: np.ndarray  # float32, by entry
    jumps: np.ndarray  # float32 (before or after, class, jump)

    def entries(self, spellings: Spellings) -> np.ndarray:
        places = np.searchsorted(self.keys, spellings.keys)
        known = np.append(self.keys, -1)[places] == spellings.keys
        return np.where(known, places + 1, 0).astype(np.int32)

    def side(self, spellings: Spellings) -> Side:
        """The view of this language that aligns a text with these words."""
        entries = self.entries(spellings)
        words = entries[:, -1]
        word_occurrences = np.append(0, np.where(self.keys & 3 == LEVELS - 1, self.occurrences[1:], 0))
        classes = np.zeros(len(self.occurrences), np.int32)
        commonest = np.argsort(-word_occurrences, kind="stable")[: JUMP_CLASSES - 1]
        classes[commonest] = np.arange(1, len(commonest) + 1)
        rarities = RARITIES - 1 - np.searchsorted(_RARITY_LIMITS, self.occurrences[words]).astype(np.int32)
        tokens = float(word_occurrences.sum(dtype=np.float64))
        return Side(entries, spellings.signatures, rarities, classes[words], self.occurrences, self.linked, self.jumps, tokens, 1.0)


@dataclass(frozen=True)
class Parameters:
    languages: tuple[Language, Language]
    table: PairTable
    spelling_odds: np.ndarray  # float32, by rarity x likeness


@dataclass(frozen=True)
class Aligned:
    """A corpus after its last pass."""

    shards: list[Shard]
    links: list[SoftLinks]
    scores: np.ndarray


def make_shards(source: Sentences, target: Sentences) -> list[Shard]:
    cuts = shard_rows(source.lengths * target.lengths + 1, most=1 << 21, least=1 << 14)
    return [(source.cut(rows), target.cut(rows)) for rows in cuts]


def train(source: Text, target: Text, workers: Workers) -> tuple[Parameters, Aligned]:
    """Learn from the two texts and align them."""
    texts = source, target
    languages, sides = zip(*workers.map(_untrained, texts), strict=True)
    table = build_table([], len(languages[0].occurrences), 0, workers)
    parameters = Parameters(languages, table, np.tile(assumed_odds(), RARITIES).astype(np.float32))

    # Early passes consider nearly every pair of words, so they see only a sample of a large corpus.
    cells = int(source.sentences.lengths @ target.sentences.lengths)
    size = source.sentences.size
    sample = np.linspace(0, size, int(size * min(1, H["sample"] / max(cells, 1))) or min(size, 1), endpoint=False).astype(np.int64)
    sampled = make_shards(source.sentences.select(sample), target.sentences.select(sample))
    shards = make_shards(source.sentences, target.sentences)
    early = [Pass(False, H["least_one"], **(P | {"agreement": H["a1"]}))] * H["ones"]
    late = [Pass(True, H["least"], **P)] * H["hmms"]
    schedule = [(Pass(False, 1 / UNIT, **(P | {"agreement": 0.5, "fertility": 0.0, "unlinked": 0.01})), sampled), *((p, sampled) for p in early + late[:2]), *((p, shards) for p in late[2:])]

    links: Sequence[SoftLinks | None] = []
    counted: list[Shard] = []
    with progress.step("Aligning words", len(schedule)) as advance:
        for settings, corpus in schedule:
            if corpus is not counted and (len(sample) < size or not counted):
                links = [None] * len(corpus)
            results = workers.map(partial(_count_shard, sides, parameters, settings), corpus, links)
            links, runs, jumps, likenesses, scores = zip(*results, strict=True)
            occurrences = [s.occurrences for s in sides] if corpus is counted else [_occurrences(side.entries, [shard[which] for shard in corpus], len(side.linked)) for which, side in enumerate(sides)]
            counted = corpus
            parameters = _maximize(parameters, sides, runs, sum(jumps), sum(likenesses), workers)
            sides = tuple(
                side._replace(linked=language.linked, jumps=language.jumps, occurrences=seen, tokens=float(seen.sum(dtype=np.float64)) / LEVELS, usual_links=float(language.linked.sum()/seen.sum()))
                for side, language, seen in zip(sides, parameters.languages, occurrences, strict=True)
            )
            advance()
            if H.get('v'): print(sides[0].usual_links, sum(len(l.links) for l in links), np.concatenate(scores).mean())
    return parameters, Aligned(shards, list(links), np.concatenate(scores))


def _occurrences(entries: np.ndarray, shards: Sequence[Sentences], size: int) -> np.ndarray:
    counts = np.bincount(np.concatenate([shard.words for shard in shards]), minlength=len(entries))
    return np.bincount(entries.ravel(), counts.repeat(LEVELS), size).astype(np.float32)


def _untrained(text: Text) -> tuple[Language, Side]:
    spellings = describe(text.types)
    keys, places = np.unique(spellings.keys, return_inverse=True)
    occurrences = _occurrences(places.reshape(-1, LEVELS) + 1, [text.sentences], len(keys) + 1)
    language = Language(keys, occurrences, np.zeros_like(occurrences), _jump_model(np.zeros((2, JUMP_CLASSES, NEAR + 1))))
    return language, language.side(spellings)


def _count_shard(sides, parameters: Parameters, settings: Pass, shard: Shard, previous: SoftLinks | None):
    links, tally = expect(sides, parameters.table, parameters.spelling_odds, settings, shard, previous)
    return links, count_rows(tally.pairs, tally.counts), tally.jumps, tally.likenesses, tally.scores


def _maximize(parameters: Parameters, sides, runs: Sequence[Run], jumps: np.ndarray, likenesses: np.ndarray, workers: Workers) -> Parameters:
    stems = []
    for side in sides:
        stems.append(np.zeros((len(side.linked), LEVELS), np.int32))
        stems[-1][side.entries[:, -1]] = side.entries

    def count_stems(part: Run) -> Run:
        rows = np.stack([stems[which][part.rows[:, which], :-1].ravel() for which in range(2)], axis=1)
        return count_rows(rows, part.counts.repeat(LEVELS - 1))

    def count_links(which: int) -> np.ndarray:
        entries, counts = np.concatenate([part.rows[:, which] for part in words]), np.concatenate([part.counts for part in words])
        by_word = np.bincount(entries, counts, len(stems[which]))
        return (np.bincount(stems[which].ravel(), by_word.repeat(LEVELS), len(by_word)) / UNIT).astype(np.float32)

    words = merge(runs, workers)
    linked = [workers.submit(count_links, which) for which in range(2)]
    table = build_table(words + merge(workers.map(count_stems, words), workers), len(stems[0]), 0.03, workers)
    source, target = (replace(language, linked=linked[which].result(), jumps=_jump_model(jumps[which])) for which, language in enumerate(parameters.languages))
    return Parameters((source, target), table, _spelling_model(likenesses))


def _jump_model(counts: np.ndarray) -> np.ndarray:
    """Jump probabilities into each class of word, and how each class changes those of the jump out of it."""
    assumed = np.append(1 / (1 + np.abs(np.arange(NEAR) - REACH - 1)) ** 2, 0.2)
    overall = counts[0].sum(axis=0) + 100 * assumed
    overall /= overall.sum()
    by_class = counts + H["jump_prior"] * overall
    by_class /= by_class.sum(axis=2, keepdims=True)
    by_class = (by_class / overall) ** H["jump_power"]
    by_class[0] *= overall
    return by_class.astype(np.float32)


def _spelling_model(likenesses: np.ndarray) -> np.ndarray:
    by_chance, linked = likenesses.reshape(2, RARITIES, -1)
    expected = by_chance * (linked.sum(axis=1, keepdims=True) + 1) / (by_chance.sum(axis=1, keepdims=True) + 1)
    odds = (linked + H["spell_prior"]) / (expected + H["spell_prior"] / assumed_odds())
    return (odds ** H["spell_power"]).astype(np.float32).ravel()
