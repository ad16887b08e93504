"""One pass over a shard: from the counts of the last pass to new link posteriors. docs/alignment.md has the model."""

from typing import NamedTuple

import numpy as np

from dragoman.align.hmm import NEAR, forward_backward, jump_index, lattice_size, model_one
from dragoman.align.pair_table import UNIT, PairTable, look_up
from dragoman.align.spelling import LEVELS, LIKENESSES, likeness
from dragoman.jit import helper, kernel, vector_helper
from dragoman.text.corpus import Sentences

JUMP_CLASSES = 128  # the commonest words shape the jumps before and after them; all others share class 0
RARITIES = 4
_WORD = LEVELS - 1
_KEPT_POSTERIOR = 0.3

LINK = np.dtype([("source", "i2"), ("target", "i2"), ("count", "f4"), ("forward", "f4"), ("reverse", "f4")])


class SoftLinks(NamedTuple):
    """Each pair's likely links: their posteriors in the two directions, and the count that both agree on."""

    links: np.ndarray  # LINK
    offsets: np.ndarray  # int64


class Side(NamedTuple):
    """One language. An entry is a stem or a word; entry 0 stands for any that training did not see."""

    entries: np.ndarray  # int32 (word, level)
    signatures: np.ndarray  # int64 (word, 2)
    rarities: np.ndarray  # int32, by word
    jump_classes: np.ndarray  # int32, by word
    occurrences: np.ndarray  # float32, by entry
    linked: np.ndarray  # float32, by entry: its expected number of links
    jumps: np.ndarray  # float32 (before or after, class, jump), when this side is generated
    tokens: float
    usual_links: float


class Pass(NamedTuple):
    """Settings, chosen on the development halves of the gold alignments."""

    use_hmm: bool
    least_count: float  # links with less are forgotten
    agreement: float = 0.75  # a link's count is the product of its two posteriors, to this power
    tension: float = 4.0
    spelling_prior: float = 2.0  # how many links the level below is worth: spelling to the shortest stems,
    stem_prior: float = 2.0  # and stems to longer stems and words
    prior_growth: float = 0.05
    unlinked: float = 0.3
    unlinked_floor: float = 1.5
    fertility_prior: float = 2.0
    fertility: float = 0.5
    crowding: float = 0.5
    own: float = 1.0
    jump_agreement: float = 0.5
    sharp: float = 1.0


class Tally(NamedTuple):
    """A shard's counts, besides its links."""

    jumps: np.ndarray  # float64 (side, before or after, class, jump)
    likenesses: np.ndarray  # float64 (by chance or linked, rarity x likeness)
    scores: np.ndarray  # float32, by pair: log odds for each word that the two sides translate each other
    pairs: np.ndarray  # int32 (link, 2): the words' entries
    counts: np.ndarray  # int64, by link, in UNITs


class _Scratch(NamedTuple):
    matrices: np.ndarray  # float32 (4, cells)
    kinds: np.ndarray  # int32, by cell
    vectors: np.ndarray  # float32 (side, purpose, position)
    firsts: np.ndarray  # int32 (side, purpose, position)
    jumps: np.ndarray  # float32 (position, NEAR + 2)
    lattice: np.ndarray  # float32


_OWN, _RARENESS, _PRIOR, _SHARE, _UNLINKED, _PULL = range(6)
_FIRST, _ENTRY = range(2)


def expect(
    sides: tuple[Side, Side],
    table: PairTable,
    spelling_odds: np.ndarray,
    settings: Pass,
    shard: tuple[Sentences, Sentences],
    previous: SoftLinks | None,
) -> tuple[SoftLinks, Tally]:
    """Align a shard. `previous` is what it added to the counts, which each pair must not use to judge itself."""
    sources, targets = shard[0].lengths, shard[1].lengths
    size, longer = len(sources), np.maximum(sources, targets)
    cells, longest = int((sources * targets).max(initial=0)), int(longer.max(initial=0))
    lattice = np.maximum(lattice_size(sources, targets), lattice_size(targets, sources)).max(initial=0)
    scratch = _Scratch(
        np.empty((4, cells), np.float32),
        np.empty(cells, np.int32),
        np.empty((2, 6, longest), np.float32),
        np.empty((2, 2, longest), np.int32),
        np.empty((longest + 2, NEAR + 2), np.float32),
        np.empty(lattice, np.float32),
    )
    room = int(np.minimum(sources * targets, longer * (1 / settings.least_count + 2 / _KEPT_POSTERIOR) + 1).sum())
    links = SoftLinks(np.empty(room, LINK), np.zeros(size + 1, np.int64))
    tally = Tally(
        np.zeros((2, 2, JUMP_CLASSES, NEAR + 1)),
        np.zeros((2, RARITIES * LIKENESSES)),
        np.zeros(size, np.float32),
        np.empty((room, 2), np.int32),
        np.empty(room, np.int64),
    )
    previous = previous or SoftLinks(np.empty(0, LINK), np.zeros(size + 1, np.int64))
    _expect(sides, table, spelling_odds, settings, shard, previous, scratch, links, tally)
    used = links.offsets[-1]
    tally = tally._replace(pairs=tally.pairs[:used], counts=tally.counts[:used])
    return SoftLinks(links.links[:used].copy(), links.offsets), tally


@helper
def _spelling_odds(
    sides: tuple[Side, Side],
    words: tuple[np.ndarray, np.ndarray],
    spelling_odds: np.ndarray,
    kinds: np.ndarray,
    odds: np.ndarray,
    by_chance: np.ndarray,
) -> None:
    chance = 1 / np.sqrt(odds.size)
    for i in range(len(words[0])):
        source = np.uint32(words[0][i])
        for j in range(len(words[1])):
            target = np.uint32(words[1][j])
            rarity = min(sides[0].rarities[source], sides[1].rarities[target])
            kind = np.uint32(rarity * LIKENESSES + likeness(sides[0].signatures, source, sides[1].signatures, target))
            kinds[i, j], odds[0, i, j], odds[1, i, j] = kind, spelling_odds[kind], spelling_odds[kind]
            by_chance[kind] += chance


@helper
def _word_terms(side: Side, level: int, settings: Pass, trained_on: bool, vectors: np.ndarray, firsts: np.ndarray, size: int) -> None:
    """What each word of one side contributes to the odds at one level, with the pair's own links left out."""
    for position in range(size):
        entry = firsts[_ENTRY, position]
        linked = max(side.linked[entry] - vectors[_OWN, firsts[_FIRST, position]], 0.0)
        prior = (settings.stem_prior if level else settings.spelling_prior) + settings.prior_growth * linked
        vectors[_RARENESS, position] = side.tokens / max(side.occurrences[entry], 1.0)
        vectors[_PRIOR, position], vectors[_SHARE, position] = prior, 1 / (linked + prior)
        # Fertility: the links that a word usually has, backed off to those of its stem.
        coarser = vectors[_PULL, position] if level else 1.0
        others = max(side.occurrences[entry] - trained_on, 0.0)
        vectors[_PULL, position] = (linked / side.usual_links + settings.fertility_prior * coarser) / (others + settings.fertility_prior)


@vector_helper
def _refine_odds(
    sides: tuple[Side, Side],
    words: tuple[np.ndarray, np.ndarray],
    level: int,
    table: PairTable,
    settings: Pass,
    own_links: np.ndarray,
    scratch: _Scratch,
    odds: np.ndarray,
) -> None:
    """Blend the counts of one level into the odds, with those of the coarser levels as their prior."""
    vectors, firsts = scratch.vectors, scratch.firsts
    sources, targets = len(words[0]), len(words[1])
    own = scratch.matrices[2]
    for cell in range(sources * targets):
        own[cell] = 0
    for which in range(2):
        for position in range(len(words[which])):
            entry = sides[which].entries[words[which][position], level]
            firsts[which, _ENTRY, position], vectors[which, _OWN, position] = entry, 0
            first = 0
            while firsts[which, _ENTRY, first] != entry:
                first += 1
            firsts[which, _FIRST, position] = first
    for link in own_links:
        i, j = firsts[0, _FIRST, link["source"]], firsts[1, _FIRST, link["target"]]
        count = link["count"] * settings.own
        own[i * targets + j] += count
        vectors[0, _OWN, i] += count
        vectors[1, _OWN, j] += count
    for which in range(2):
        _word_terms(sides[which], level, settings, len(own_links) > 0, vectors[which], firsts[which], len(words[which]))

    counts = scratch.lattice
    for i in range(sources):
        first_bucket = table.starts[firsts[0, _ENTRY, i]]
        buckets = table.starts[firsts[0, _ENTRY, i] + 1] - first_bucket
        own_row = firsts[0, _FIRST, i] * targets
        for j in range(targets):
            count = look_up(table.buckets, first_bucket, buckets, firsts[1, _ENTRY, j])
            counts[j] = count - own[np.uint64(own_row + firsts[1, _FIRST, j])]
        rareness, prior, share = vectors[0, _RARENESS, i], vectors[0, _PRIOR, i], vectors[0, _SHARE, i]
        for j in range(targets):
            count = max(counts[j], np.float32(0))
            odds[0, i, j] = (count * rareness + vectors[1, _PRIOR, j] * odds[0, i, j]) * vectors[1, _SHARE, j]
            odds[1, i, j] = (count * vectors[1, _RARENESS, j] + prior * odds[1, i, j]) * share


@helper
def _choose_jumps(side: Side, words: np.ndarray, jumps: np.ndarray) -> None:
    """The jump into a word depends on it and on the word before, as two independent experts."""
    for row in range(len(words) + 1):
        into = side.jump_classes[words[row]] if row < len(words) else 0
        out_of = side.jump_classes[words[row - 1]] if row else 0
        total = np.float32(0)
        for jump in range(NEAR + 1):
            jumps[row, jump] = side.jumps[0, into, jump] * side.jumps[1, out_of, jump]
            total += jumps[row, jump]
        for jump in range(NEAR + 1):
            jumps[row, jump] /= total


@helper
def _count_jumps(side: Side, words: np.ndarray, posteriors: np.ndarray, others: np.ndarray, settings: Pass, counts: np.ndarray) -> None:
    """Count the jumps between likeliest links, as far as the other direction believes in them."""
    last, last_weight = -1, 1.0
    for row in range(len(words)):
        best = 0
        for column in range(posteriors.shape[1]):
            best = column if posteriors[row, column] > posteriors[row, best] else best
        if posteriors[row, best] > _KEPT_POSTERIOR:
            weight = posteriors[row, best] * others[best, row] ** settings.jump_agreement
            jump = jump_index(best - last)
            counts[0, side.jump_classes[words[row]], jump] += weight * last_weight
            counts[1, side.jump_classes[words[row - 1]] if row else 0, jump] += weight * last_weight
            last, last_weight = best, weight


@kernel
def _expect(
    sides: tuple[Side, Side],
    table: PairTable,
    spelling_odds: np.ndarray,
    settings: Pass,
    shard: tuple[Sentences, Sentences],
    previous: SoftLinks,
    scratch: _Scratch,
    found: SoftLinks,
    tally: Tally,
) -> None:
    used = 0
    least_product = settings.least_count ** (1 / settings.agreement)
    for pair in range(len(tally.scores)):
        found.offsets[pair + 1] = used
        words = (
            shard[0].words[shard[0].offsets[pair] : shard[0].offsets[pair + 1]],
            shard[1].words[shard[1].offsets[pair] : shard[1].offsets[pair + 1]],
        )
        sources, targets = len(words[0]), len(words[1])
        cells = sources * targets
        if cells == 0:
            continue
        # odds[0] generates the source and odds[1] the target; both are indexed by (source, target).
        odds = scratch.matrices.reshape(-1)[: 2 * cells].reshape(2, sources, targets)
        kinds = scratch.kinds[:cells].reshape(sources, targets)
        own_links = previous.links[previous.offsets[pair] : previous.offsets[pair + 1]]
        _spelling_odds(sides, words, spelling_odds, kinds, odds, tally.likenesses[0])
        for level in range(LEVELS):
            _refine_odds(sides, words, level, table, settings, own_links, scratch, odds)

        posteriors = (odds[0], scratch.matrices[3][:cells].reshape(targets, sources))
        for i in range(sources):
            for j in range(targets):
                posteriors[1][j, i] = odds[1, i, j]
        for which in range(2):
            vectors, others = scratch.vectors[which], scratch.vectors[1 - which]
            rows, columns = posteriors[which].shape
            for column in range(columns):
                others[_OWN, column] = 0
                others[_SHARE, column] = others[_PULL, column] ** settings.fertility
            for link in own_links:
                others[_OWN, link["source"] if which else link["target"]] += link["count"]
            for row in range(rows):
                vectors[_UNLINKED, row] = settings.unlinked * max(settings.unlinked_floor - vectors[_PULL, row], 0.05)
            if settings.use_hmm:
                # Mean-field fertility: a word that has its usual number of links already draws fewer.
                for link in own_links:
                    row, column = (link["target"], link["source"]) if which else (link["source"], link["target"])
                    taken = others[_OWN, column]
                    posteriors[which][row, column] *= np.exp(settings.crowding * link["count"] / others[_PULL, column] ** 0.5)
                for column in range(columns):
                    others[_SHARE, column] *= np.exp(-settings.crowding * others[_OWN, column] / others[_PULL, column] ** 0.5)
            for row in range(rows):
                for column in range(columns):
                    posteriors[which][row, column] *= others[_SHARE, column]
            if settings.use_hmm:
                _choose_jumps(sides[which], words[which], scratch.jumps)
                log_odds = forward_backward(posteriors[which], vectors[_UNLINKED], scratch.jumps, scratch.lattice)
            else:
                log_odds = model_one(posteriors[which], vectors[_UNLINKED], settings.tension)
            tally.scores[pair] += log_odds / (sources + targets)
        for which in range(2):
            _count_jumps(sides[which], words[which], posteriors[which], posteriors[1 - which], settings, tally.jumps[which])

        for i in range(sources):
            for j in range(targets):
                reverse, forward = posteriors[0][i, j], posteriors[1][j, i]
                if (reverse * forward >= least_product) | (max(reverse, forward) > _KEPT_POSTERIOR) and used < len(found.links):
                    count = int((reverse * forward) ** settings.agreement * UNIT + 0.5)
                    link = found.links[used]
                    link["source"], link["target"], link["count"] = i, j, count / UNIT
                    link["forward"], link["reverse"] = forward, reverse
                    tally.pairs[used, 0] = sides[0].entries[words[0][i], _WORD]
                    tally.pairs[used, 1] = sides[1].entries[words[1][j], _WORD]
                    tally.counts[used] = count
                    tally.likenesses[1, kinds[i, j]] += count / UNIT
                    used += 1
        found.offsets[pair + 1] = used
