"""Random Moses systems, imported and searched, against an enumeration of all their derivations."""

import random

import oracles
import pytest
import toy

import dragoman
from dragoman import InputError

INI = """
[input-factors]
0
[mapping]
0 T 0
[distortion-limit]
{limit}
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
Distortion  # a comment
PhraseDictionaryMemory name=TranslationModel0 num-features=2 path=table input-factor=0 output-factor=0
LexicalReordering name=LexicalReordering0 num-features=6 type=wbe-msd-bidirectional-fe-allff path=/moved/reordering
KENLM name=LM0 factor=0 path=lm.arpa order=3
[weight]
WordPenalty0= -1
PhrasePenalty0= 0.2
Distortion0= 0.1
TranslationModel0= 0.3 0.15
LexicalReordering0= 0.1 0.2 0.3 0.05 0.25 0.15
LM0= 0.5
"""


def make_system(folder, seed, limit):
    rng = random.Random(seed)
    table, rules, orders = {}, [], []
    for source in [*zip("abc"), *(tuple(rng.choices("abcd", k=rng.choice([2, 2, 3]))) for _ in range(10))]:
        targets = sorted({tuple(rng.choices("vwxyz", k=rng.choice([1, 1, 2, 3]))) for _ in range(2)})
        table[source] = [
            (target, [rng.random() for _ in range(2)], [rng.random() if rng.random() < 0.7 else 1 for _ in range(6)])
            for target in targets
        ]
    for source, entries in table.items():
        for number, (target, scores, reordering) in enumerate(entries):
            key = f"{' '.join(source)} ||| {' '.join(target)} |||"
            rules.append(f"{key} {scores[0]} {scores[1]:e} ||| {len(source) - 1}-0 ||| 1 1 1 ||| |||")
            if rng.random() < 0.9:
                orders.append(f"{key} {' '.join(map(str, reordering))}")
            else:
                entries[number] = target, scores, [1] * 6
    toy.write(folder / "table", rules)
    toy.write(folder / "reordering", rng.sample(orders, len(orders)))
    text = [" ".join(rng.choices("vwxyd", k=rng.randrange(1, 8))) for _ in range(30)]
    dragoman.build_language_model(text, order=3, tokenized=True).save(folder / "lm.arpa")
    (folder / "moses.ini").write_text(INI.format(limit=limit))
    return table, oracles.parse_arpa((folder / "lm.arpa").read_text())


def imported(folder):
    return dragoman.import_moses(folder / "moses.ini", output=folder / "model")


@pytest.mark.parametrize("limit", [0, 1, 2, 3, 6])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_matches_exhaustive_search(tmp_path, seed, limit):
    table, ngrams = make_system(tmp_path, seed, limit)
    imported(tmp_path)
    manifest = tmp_path / "model" / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"margin": 12.0', '"margin": 1e6'))
    model, rng = dragoman.load(tmp_path / "model"), random.Random(seed)
    for length in (1, 2, 3, 4, 5, 5):
        words = rng.choices("abc", k=length)
        words[rng.randrange(length)] = rng.choice("adq")  # d has no rule of its own, and q is wholly unknown
        best = {}
        for output, features in oracles.all_derivations(words, table, ngrams, limit):
            score = sum(model.manifest.weights[name] * value for name, value in features.items())
            best[output] = max(best.get(output, (score, features)), (score, features), key=lambda found: found[0])
        nbest = model.nbest(" ".join(words), 15, tokenized=True, beam=10_000)
        assert [found.score for found in nbest] == pytest.approx(
            sorted(score for score, _ in best.values())[::-1][:15], abs=1e-4
        )
        assert len({found.text for found in nbest}) == len(nbest)
        assert all(found.score == pytest.approx(best[found.text][0], abs=1e-4) for found in nbest)
        assert nbest[0].features == pytest.approx(
            {name: best[nbest[0].text][1][name] for name in nbest[0].features}, abs=1e-4
        )


def test_long_sentences_are_searched_whole(tmp_path):
    make_system(tmp_path, 0, -1)
    model = imported(tmp_path)
    words = [f"unknown{number}" for number in range(300)]
    for beam in (1, 50):
        assert sorted(model.translate(" ".join(words), tokenized=True, beam=beam).tokens) == sorted(words)


def test_an_imported_model_takes_raw_text(tmp_path):
    make_system(tmp_path, 0, 0)
    pairs = {
        "katze": "cat",
        "die": "the",
        "&quot;": "&quot;",
        ",": ",",
        "e-mail": "email",
        "&apos;s": "&apos;s",
        "!": "!",
    }
    toy.write(tmp_path / "table", [f"{source} ||| {target} ||| 1 1 ||| 0-0" for source, target in pairs.items()])
    translation = imported(tmp_path).translate('Die Katze\'s "E-Mail", Bob@example.org!')
    assert translation.text == 'The cat\'s "email", Bob@example.org!'


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "moses.ini",
            "WordPenalty\n",
            "OpSequenceModel path=x\nGeneration\n",
            "OpSequenceModel; the feature Generation",
        ),
        ("moses.ini", "PhraseDictionaryMemory", "ProbingPT", "ProbingPT, a binary table"),
        ("moses.ini", "wbe-msd", "hier-mslr", "hier-mslr"),
        ("moses.ini", "output-factor=0", "output-factor=0,1", "output-factor=0,1"),
        ("moses.ini", "[feature]", "[search-algorithm]\n3\n[feature]", "the feature Distortion"),
        ("moses.ini", "[feature]", "[search-algorithm]\n7\n[feature]", r"\[search-algorithm\] 7"),
        ("moses.ini", "LM0= 0.5", "", "LM0, which needs 1"),
        ("moses.ini", "LM0= 0.5", "LM0= half", "not a number"),
        ("moses.ini", "path=table", "path=nowhere", "'nowhere' as its phrase table"),
        ("table", "a ||| ", "a ", "line 1: expected"),
        ("table", " ||| 0-0", " 0.5 ||| 0-0", "line 1: expected 2 probabilities"),
        ("table", "0-0", "0-9", "line 1: a link"),
    ],
)
def test_what_cannot_be_imported_is_named(tmp_path, file, old, new, message):
    make_system(tmp_path, 0, 6)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        imported(tmp_path)
    assert not (tmp_path / "model").exists()
