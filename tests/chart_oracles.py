"""Grammars with gaps, written from their definitions. A gap is an integer: its number in the source."""

import functools
import itertools
import math
from collections import Counter

import oracles


def cut_out(source, target, block, gaps):
    """The two sides of a block with others taken out. A block is (i1, i2, j1, j2), ends included."""
    gaps = sorted(gaps)
    sides = []
    for words, (first, last) in ((source, (0, 1)), (target, (2, 3))):
        starts = {gap[first]: number for number, gap in enumerate(gaps)}
        hidden = {place for gap in gaps for place in range(gap[first], gap[last] + 1)}
        places = range(block[first], block[last] + 1)
        sides.append(tuple(starts.get(p, words[p]) for p in places if p in starts or p not in hidden))
    return tuple(sides)


def hierarchical_rules(source, target, links, longest, smallest):
    linked = [{link[side] for link in links} for side in range(2)]
    blocks = list(oracles.consistent_spans(len(source), len(target), links, 99))
    tight = [b for b in blocks if b[1] - b[0] < longest and {*b[:2]} <= linked[0] and {*b[2:]} <= linked[1]]
    for block in blocks:
        loose_target = not {*block[2:]} <= linked[1]
        if block[1] - block[0] < min(5, longest) and block[3] - block[2] < (5 if loose_target else 10):
            yield cut_out(source, target, block, [])
    for block in tight:
        inner = [b for b in tight if block[0] <= b[0] and b[1] <= block[1] and b[1] - b[0] + 1 >= smallest]
        for gaps in [*zip(inner), *((a, b) for a in inner for b in inner if a[1] + 1 < b[0])]:
            left = {*range(block[0], block[1] + 1)} - {i for gap in gaps for i in range(gap[0], gap[1] + 1)}
            if left & linked[0] and len(left) + len(gaps) <= 5:
                yield cut_out(source, target, block, gaps)


def ghkm_rules(source, target, links, nodes, composed):
    """Yield (source, target, labels). `nodes` are (label, first word, last word), the root first."""
    frontier = {}
    for label, j1, j2 in nodes:
        span = [i for i, j in links if j1 <= j <= j2]
        span = [0, len(source) - 1] if span and (label, j1, j2) == nodes[0] else span
        if span and all(j1 <= j <= j2 for i, j in links if min(span) <= i <= max(span)):
            frontier[min(span), max(span), j1, j2] = label

    def under(block):
        return [other for other in frontier if other != block and block[2] <= other[2] and other[3] <= block[3]]

    for block in frontier:
        for gaps in (some for size in range(5) for some in itertools.combinations(sorted(under(block)), size)):
            if any(a in under(b) for a in gaps for b in gaps):
                continue
            opened = [b for b in under(block) if under(b) and b not in gaps and not any(b in under(g) for g in gaps)]
            sides = cut_out(source, target, block, gaps)
            is_gap = [True, *(isinstance(symbol, int) for symbol in sides[0]), True]
            scope = sum(a and b for a, b in itertools.pairwise(is_gap))
            if len(opened) < composed and scope <= 3 and sides[0] != (0,) and len(sides[0]) <= 8:
                yield *sides, (frontier[block], *(frontier[gap] for gap in gaps))


def all_chart_derivations(words, rules, roots, unknown, ngrams, longest):
    """Yield (output, features) as Moses would. A rule is (source, target, labels, probabilities)."""

    def matches(symbols, start, end):
        if not symbols:
            yield from [[]] * (start == end)
        elif isinstance(symbols[0], int):
            for cut in range(start + 1, end + 1 - (len(symbols) - 1)):
                yield from ([(start, cut), *rest] for rest in matches(symbols[1:], cut, end))
        elif start < end and words[start] == symbols[0]:
            yield from matches(symbols[1:], start + 1, end)

    @functools.cache
    def over(start, end):
        found = []
        for source, target, labels, scores in rules if end - start <= longest else ():
            for spans in matches(source, start, end):
                choices = [
                    [d for d in over(*span) if d[0] == label] for span, label in zip(spans, labels[1:], strict=True)
                ]
                for tails in itertools.product(*choices):
                    output = [
                        w for symbol in target for w in (tails[symbol][1] if isinstance(symbol, int) else [symbol])
                    ]
                    own = {f"table-{number}": math.log(score) for number, score in enumerate(scores)}
                    found.append((labels[0], output, _add(own | {"rules": 1}, *(tail[2] for tail in tails))))
        if not found and end == start + 1:
            found = [(label, [words[start]], {"rules": 1, "unknown": cost}) for label, cost in unknown.items()]
        return found

    def glued(end):
        if end == 0:
            yield [], {"rules": 2}
        for start in range(end):
            for (before, old), (_, after, new) in itertools.product(glued(start), over(start, end)):
                yield before + after, _add(old, new, {"rules": 1, "glue": 1})

    whole = [
        (output, _add(features, {"rules": 1})) for label, output, features in over(0, len(words)) if label in roots
    ]
    for output, features in [*glued(len(words)), *whole]:
        yield (
            " ".join(output),
            features | {"words": -len(output) - 2, "lm": math.log(10) * oracles.sentence_logprob(ngrams, output)},
        )


def _add(*features):
    total = Counter()
    for some in features:
        total.update(some)
    return dict(total)
