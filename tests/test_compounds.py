import itertools

import pytest

import dragoman
from dragoman import Settings, TuningSettings
from dragoman.text.compounds import Compounds
from dragoman.text.conventions import Conventions
from dragoman.text.corpus import Text
from dragoman.text.tokenizer import detokenize, tokenize

FIRSTS = {
    "Arbeit": ("Arbeits", "work"),
    "Garten": ("Garten", "garden"),
    "Schiff": ("Schiffs", "ship"),
    "Winter": ("Winter", "winter"),
}
LASTS = {"Platz": "place", "Stuhl": "chair", "Lampe": "lamp", "Fenster": "window"}
UNSEEN = "Schiff", "Lampe"


def bitext():
    words = [(word, english) for word, (_, english) in FIRSTS.items()] + list(LASTS.items())
    compounds = [
        (FIRSTS[first][0] + last.lower(), f"{FIRSTS[first][1]} {LASTS[last]}")
        for first, last in itertools.product(FIRSTS, LASTS)
        if (first, last) != UNSEEN
    ]
    frames = [("Das ist {}.", "That is {}."), ("Ich sehe {} dort.", "I see {} there."), ("Wo ist {}?", "Where is {}?")]
    pairs = [(a.format(word), b.format(english)) for word, english in 2 * words + compounds for a, b in frames]
    return tuple(map(list, zip(*pairs, strict=True)))


@pytest.fixture(scope="module")
def compounds():
    return Compounds.learn(Text.of(map(tokenize, bitext()[0])), Conventions(), is_source=False)


def test_linking_elements_are_learned(compounds):
    assert set(compounds.links) == {"", "s"}
    assert compounds.split("Schiffslampe") == ["Schiffs￭", "Lampe"]
    assert compounds.split_source("￭Winterarbeitsplatz") == ["￭Winter￭", "arbeit￭", "Platz"]
    assert compounds.split("Gartenzwerg") == ["Gartenzwerg"] and compounds.split("schiffslampe") == ["schiffslampe"]


@pytest.mark.parametrize("line", ["Ein Winterarbeitsplatz (Schiffslampe)-Gartenstuhl, 3.", "SCHIFFSLAMPE Lampe"])
def test_joining_undoes_splitting(compounds, line):
    tokens = [piece for token in tokenize(line) for piece in compounds.split(token)]
    assert len(tokens) > len(tokenize(line)) and detokenize(compounds.join(tokens)) == line


def test_a_first_part_without_a_last_stands_alone(compounds):
    assert detokenize(compounds.join(["Garten￭", "(￭", "Stuhl", "￭)"])) == "Garten (Stuhl)"


def test_a_language_without_compounds_is_left_alone():
    assert Compounds.learn(Text.of(map(tokenize, bitext()[1])), Conventions(), is_source=True) is None


@pytest.mark.parametrize("grammar", ["phrase", "hierarchical", "syntax"])
@pytest.mark.parametrize("into_german", [False, True])
def test_unseen_compounds_are_read_and_written(tmp_path, grammar, into_german):
    step = -1 if into_german else 1
    (source, target), (line, expected) = (
        bitext()[::step],
        ("Ich sehe Schiffslampe dort.", "I see ship lamp there.")[::step],
    )
    trees = ["(S " + " ".join(f"(W {word})" for word in tokenize(line, joiners=False)) + ")" for line in target]
    settings = Settings(preset="plain", grammar=grammar, added=("compounds",), tuning=TuningSettings(rounds=0))
    dragoman.train(
        source, target, output=tmp_path, settings=settings, target_trees=trees if grammar == "syntax" else None
    )
    assert dragoman.load(tmp_path).translate(line).text == expected
