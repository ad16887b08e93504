"""Random Moses chart systems, imported and searched, against an enumeration of all their derivations."""

import math
import random

import chart_oracles
import oracles
import pytest
import toy

import dragoman
from dragoman import InputError

INI = """
[mapping]
0 T 0
1 T 1
[non-terminals]
X
[search-algorithm]
3
[inputtype]
3
[max-chart-span]
{longest}
1000
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TranslationModel0 num-features=2 path=table input-factor=0 output-factor=0
PhraseDictionaryMemory name=TranslationModel1 num-features=1 path=glue input-factor=0 output-factor=0 tuneable=true
KENLM name=LM0 factor=0 path=lm.arpa order=3
[weight]
WordPenalty0= -1
PhrasePenalty0= 0.2
TranslationModel0= 0.3 0.15
TranslationModel1= -0.4
LM0= 0.5
"""
WEIGHTS = {"words": -1, "rules": 0.2, "table-0": 0.3, "table-1": 0.15, "glue": -0.4, "lm": 0.5, "unknown": 1}
SHAPES = ["w", "ww", "wg", "gw", "wgw", "gwg", "gg", "ggw", "wgwg"]


def make_system(folder, seed, labels, longest=20, order=3, prune=()):
    rng, rules, lines = random.Random(seed), [], []
    for shape in [*"abc", *"abc", *rng.choices(SHAPES, k=14)]:
        gaps = iter(range(9))
        source = tuple(next(gaps) if kind == "g" else rng.choice("abcd") if kind == "w" else kind for kind in shape)
        size = shape.count("g")
        target = [*range(size), *rng.choices("vwxyz", k=rng.choice([0, 1, 1, 2] if size else [1, 1, 2, 3]))]
        rng.shuffle(target)
        names, scores = rng.choices(labels, k=1 + size), [rng.random(), rng.random()]
        rules.append((source, target, names, scores))
        sides = [
            " ".join(f"[X][{names[1 + s]}]" if isinstance(s, int) else s for s in side) for side in (source, target)
        ]
        links = " ".join(f"{source.index(gap)}-{target.index(gap)}" for gap in range(size))
        lines.append(f"{sides[0]} [X] ||| {sides[1]} [{names[0]}] ||| {scores[0]} {scores[1]} ||| {links} ||| 1 1 1")
    glue = ["<s> [X] ||| <s> [Q] ||| 1 ||| ||| 0", "[X][Q] </s> [X] ||| [X][Q] </s> [Q] ||| 1 ||| 0-0 ||| 0"]
    glue += [f"[X][Q] [X][{a}] [X] ||| [X][Q] [X][{a}] [Q] ||| {math.e} ||| 0-0 1-1" for a in {*labels, "X"}]
    roots, unknown, ini = [], {"X": -100}, INI.format(longest=longest)
    if len(labels) > 1:
        roots, unknown = labels[:1], {labels[0]: math.log(0.25), labels[1]: math.log(0.5)}
        glue.append(f"<s> [X][{roots[0]}] </s> [X] ||| <s> [X][{roots[0]}] </s> [Q] ||| 1 ||| 1-1")
        toy.write(folder / "labels", [f"{label} {math.exp(logprob)}" for label, logprob in unknown.items()])
        ini += "[unknown-lhs]\nlabels\n"
    toy.write(folder / "table", lines)
    toy.write(folder / "glue", glue)
    text = [" ".join(rng.choices("vwxyd", k=rng.randrange(1, 8))) for _ in range(60)]
    dragoman.build_language_model(text, order=order, prune=prune, tokenized=True).save(folder / "lm.arpa")
    (folder / "moses.ini").write_text(ini)
    return rules, roots, unknown, oracles.parse_arpa((folder / "lm.arpa").read_text())


def imported(folder):
    return dragoman.import_moses(folder / "moses.ini", output=folder / "model")


@pytest.mark.parametrize("labels", [["X"], ["NP", "VP", "S"]], ids=["hierarchical", "syntax"])
@pytest.mark.parametrize(
    ("seed", "longest", "order", "prune"),
    [(0, 20, 3, ()), (1, 3, 4, ()), (2, 20, 5, (0, 1, 1)), (3, 2, 2, ()), (4, 20, 1, ()), (5, 4, 5, ())],
)
def test_the_search_matches_exhaustive_search(tmp_path, labels, seed, longest, order, prune):
    system = make_system(tmp_path, seed, labels, longest, order, prune)
    model, rng = imported(tmp_path), random.Random(seed)
    for length in (1, 2, 3, 4, 4, 5):
        words = rng.choices("abc", k=length)
        words[rng.randrange(length)] = rng.choice("adq")
        best = {}
        for output, features in chart_oracles.all_chart_derivations(words, *system, longest):
            best[output] = max(
                best.get(output, -math.inf), sum(WEIGHTS[name] * value for name, value in features.items())
            )
        nbest = model.nbest(" ".join(words), 15, tokenized=True, beam=10_000)
        assert [found.score for found in nbest] == pytest.approx(sorted(best.values())[::-1][:15], abs=1e-3)
        assert len({found.text for found in nbest}) == len(nbest)
        assert all(found.score == pytest.approx(best[found.text], abs=1e-3) for found in nbest)
        assert model.translate(" ".join(words), tokenized=True).score == pytest.approx(nbest[0].score, abs=1e-3)


@pytest.mark.parametrize("labels", [["X"], ["NP", "VP", "S"]])
def test_long_lines_are_searched_whole(tmp_path, labels):
    make_system(tmp_path, 0, labels, 1000)
    model, rng = imported(tmp_path), random.Random(0)
    words = [word for number in range(200) for word in (f"unknown{number}", *rng.choices("abc", k=2))]
    for beam in (1, 300):
        tokens = model.translate(" ".join(words), tokenized=True, beam=beam).tokens
        assert sorted(token for token in tokens if len(token) > 1) == sorted(words[::3])


def test_links_and_trees_follow_the_gaps(tmp_path):
    make_system(tmp_path, 0, ["S", "NN", "JJ"])
    rules = [
        "[X][NN] de [X][JJ] ! [X] ||| v [X][JJ] w [X][NN] [S] ||| 1 1 ||| 0-3 2-1 1-2 3-0",
        "a b [X] ||| x ( [NN] ||| 1 1 ||| 1-0 0-1",
        "c [X] ||| y [JJ] ||| 1 1 ||| 0-0",
        f"{'a ' * 17}[X] ||| y [JJ] ||| 1 1 ||| 0-0",
        "[X][NN] [X] ||| y [X][NN] [JJ] ||| 1 1 ||| 0-1",
    ]
    toy.write(tmp_path / "table", rules)
    (tmp_path / "moses.ini").write_text((tmp_path / "moses.ini").read_text().replace("-0.4", "-40"))
    found = imported(tmp_path).translate("a b de c !", tokenized=True)
    assert (found.text, found.alignment) == ("v y w x (", ((0, 4), (1, 3), (2, 2), (3, 1), (4, 0)))
    assert found.tree == "(TOP (S v (JJ y) w (NN x -LRB-)))"


@pytest.mark.parametrize(
    ("file", "lines", "message"),
    [
        ("table", ["a [X] ||| v [X] ||| 1 1", "a b ||| v [X] ||| 1 1"], "rule 2: each side must end with its label"),
        ("table", ["a [X][X] [X] ||| [X][X] [X] ||| 1 1 ||| 0-0"], "rule 1: its links must pair the gaps"),
        ("table", ["a [NP][X] [X] ||| [NP][X] [X] ||| 1 1 ||| 1-0"], "labels on its source side"),
        ("glue", ["a [X] ||| v [X] ||| 1"], "must be Moses's own glue grammar"),
        ("labels", ["NP many"], "a label and its probability"),
    ],
)
def test_what_cannot_be_imported_is_named(tmp_path, file, lines, message):
    make_system(tmp_path, 0, ["NP", "VP"])
    toy.write(tmp_path / file, lines)
    with pytest.raises(InputError, match=message):
        imported(tmp_path)
    assert not (tmp_path / "model").exists()
