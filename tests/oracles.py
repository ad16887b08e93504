"""Plain, slow versions of the kernels, written from the definitions."""

import math
from collections import Counter, defaultdict


def kneser_ney(sentences, order, prune=()):
    """{n-gram: (log10 probability, log10 backoff)}"""
    raw = Counter()
    for sentence in sentences:
        words = ["<s>", *sentence, "</s>"]
        raw.update(tuple(words[i : i + n]) for n in range(1, order + 1) for i in range(len(words) - n + 1))
    preceded = Counter(ngram[1:] for ngram in raw if len(ngram) > 1)
    adjusted = {
        ngram: count if len(ngram) == order or ngram[0] == "<s>" else preceded[ngram] for ngram, count in raw.items()
    }
    specials = {("<s>",), ("</s>",), ("<unk>",)}
    adjusted |= {("<s>",): 0, ("<unk>",): 0}

    def is_kept(ngram):
        return ngram in specials or not prune or raw[ngram] > prune[min(len(ngram), len(prune)) - 1]

    probabilities, backoffs = {(): 1 / (sum(len(ngram) == 1 and is_kept(ngram) for ngram in adjusted) - 1)}, {}
    for length in range(1, order + 1):
        level = {ngram: count for ngram, count in adjusted.items() if len(ngram) == length}
        n, discounts = Counter(level.values()), [0, 0.5, 1, 1.5]
        if n[1] and n[2] and n[3]:
            estimated = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
            discounts = [0, *estimated] if min(estimated) > 0 else discounts
        totals, freed = Counter(), Counter()
        for ngram, count in level.items():
            totals[ngram[:-1]] += count
            freed[ngram[:-1]] += discounts[min(count, 3)] if is_kept(ngram) else count
        backoffs |= {context: freed[context] / total for context, total in totals.items()}
        for ngram, count in level.items():
            own = (count - discounts[min(count, 3)]) / totals[ngram[:-1]]
            probabilities[ngram] = own + backoffs[ngram[:-1]] * probabilities[ngram[1:]]
    probabilities[("<s>",)] = 1
    return {
        ngram: (math.log10(probabilities[ngram]), math.log10(backoffs.get(ngram, 1)))
        for ngram in adjusted
        if is_kept(ngram)
    }


def parse_arpa(text):
    rows = [line.split("\t") for line in text.split("\n") if "\t" in line]
    return {tuple(row[1].split(" ")): (float(row[0]), float(row[2]) if len(row) > 2 else 0.0) for row in rows}


def backoff_logprob(ngrams, context, word):
    if (*context, word) in ngrams:
        return ngrams[(*context, word)][0]
    return ngrams.get(context, (0, 0))[1] + backoff_logprob(ngrams, context[1:], word)


def sentence_logprob(ngrams, words, bos=True, eos=True):
    words = ["<s>"] * bos + [word if (word,) in ngrams else "<unk>" for word in words] + ["</s>"] * eos
    return sum(backoff_logprob(ngrams, tuple(words[:i]), words[i]) for i in range(bos, len(words)))


def consistent_spans(source_length, target_length, links, longest):
    """Every (i1, i2, j1, j2), ends included, that holds a link and that no link leaves."""
    spans = [[(a, b) for a in range(n) for b in range(a, min(a + longest, n))] for n in (source_length, target_length)]
    for i1, i2 in spans[0]:
        for j1, j2 in spans[1]:
            inside = [(i1 <= i <= i2, j1 <= j <= j2) for i, j in links]
            if (True, True) in inside and all(a == b for a, b in inside):
                yield i1, i2, j1, j2


def grow_diag(forward, reverse, final_unlinked):
    union, chosen = forward | reverse, forward & reverse

    def unlinked(link):
        return all(i != link[0] for i, _ in chosen) + all(j != link[1] for _, j in chosen)

    by_target = sorted(union, key=lambda link: link[::-1])
    size = -1
    while size != len(chosen):
        size = len(chosen)
        for i, j in by_target:
            for dj, di in [(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]:
                if (i, j) in chosen and (i + di, j + dj) in union and unlinked((i + di, j + dj)):
                    chosen.add((i + di, j + dj))
    for direction in (forward, reverse):
        for link in by_target:
            if link in direction and unlinked(link) >= final_unlinked:
                chosen.add(link)
    return chosen


def all_derivations(words, table, ngrams, distortion_limit):
    """Yield (output, features) for all that Moses allows. `table[source]` lists (target, scores, reordering)."""

    def options(start, end):
        found = table.get(tuple(words[start:end]), [])
        return found or ([((words[start],), None, [1] * 6)] if end == start + 1 else [])

    def extend(steps, covered):
        if len(covered) == len(words):
            yield _describe(steps, ngrams)
            return
        gap, previous_end = min(set(range(len(words))) - covered), steps[-1][1] if steps else 0
        for start in range(len(words)):
            for end in range(start + 1, len(words) + 1):
                span = set(range(start, end))
                if span & covered or abs(start - previous_end) > distortion_limit:
                    continue
                if start == gap or end - gap <= distortion_limit:
                    for option in options(start, end):
                        yield from extend([*steps, (start, end, option)], covered | span)

    return extend([], set())


def _describe(steps, ngrams):
    features, output = defaultdict(float), []
    previous_start, previous_end, previous = None, 0, None
    for start, end, (target, scores, reordering) in steps:
        output += target
        features["phrase-penalty"] += 1
        features["distortion"] -= abs(start - previous_end)
        features["copy-penalty"] -= 100 * (scores is None)
        for number, score in enumerate(scores or []):
            features[f"table-{number}"] += math.log(score)
        kind = 0 if start == previous_end else 1 if end == previous_start else 2
        name = ["monotone", "swap", "discontinuous"][kind]
        features[f"{name}-previous"] += math.log(reordering[kind])
        if previous:
            features[f"{name}-next"] += math.log(previous[3 + kind])
        previous_start, previous_end, previous = start, end, reordering
    features["word-penalty"] = -len(output)
    features["language-model"] = math.log(10) * sentence_logprob(ngrams, output)
    return " ".join(output), features
