"""A generated language pair: verbs go last and adjectives follow nouns in the source, as they do not in English."""

import random

NOUNS = {
    "hundo": "dog", "kato": "cat", "domo": "house", "libro": "book", "birdo": "bird", "infano": "child",
    "rivero": "river", "arbo": "tree", "straßo": "street", "kafé": "coffee", "fiŝo": "fish", "monto": "hill",
}  # fmt: skip
ADJECTIVES = {"granda": "big", "eta": "small", "ruĝa": "red", "nova": "new", "malnova": "old"}
VERBS = {"vidas": "sees", "amas": "loves", "trovas": "finds", "portas": "carries"}
PLACES = {"Londono": "London", "Parizo": "Paris"}


def _noun_phrase(rng):
    noun, adjective = rng.choice(list(NOUNS)), rng.choice(list(ADJECTIVES))
    if rng.random() < 0.5:
        return f"la {noun}", f"the {NOUNS[noun]}"
    return f"la {noun} {adjective}", f"the {ADJECTIVES[adjective]} {NOUNS[noun]}"


def pair(rng):
    subject, thing, verb = _noun_phrase(rng), _noun_phrase(rng), rng.choice(list(VERBS))
    source, target = f"{subject[0]} {thing[0]} {verb}", f"{subject[1]} {VERBS[verb]} {thing[1]}"
    kind = rng.random()
    if kind < 0.25:
        place = rng.choice(list(PLACES))
        source, target = f"{source} en {place}", f"{target} in {PLACES[place]}"
    elif kind < 0.5:
        whole, part = rng.randrange(2, 90), rng.randrange(1, 10)
        source, target = f"{source} dum {whole},{part} horoj", f"{target} for {whole}.{part} hours"
    source, target = source[0].upper() + source[1:] + ".", target[0].upper() + target[1:] + "."
    if kind > 0.9:
        return f'Li diris: "{source}"', f'He said: "{target}"'
    return source, target


def bitext(size, seed=0):
    rng = random.Random(seed)
    return tuple(map(list, zip(*(pair(rng) for _ in range(size)), strict=True)))


def write(path, lines):
    path.write_bytes("".join(line + "\n" for line in lines).encode())
    return path


_TAGS = {
    **dict.fromkeys(NOUNS.values(), "NN"), **dict.fromkeys(ADJECTIVES.values(), "JJ"),
    **dict.fromkeys(VERBS.values(), "VBZ"), **dict.fromkeys(PLACES.values(), "NNP"),
}  # fmt: skip


def tree(line):
    """An English line of `pair`, in Penn brackets."""
    if line.startswith("He said"):
        return f"(ROOT (S (NP (PRP He)) (VP (VBD said) (: :) (`` ``) {tree(line[10:-1])[6:-1]} ('' ''))))"
    words = line[:-1].split()
    tagged = [f"({_TAGS.get(word, 'DT')} {word})" for word in words]
    verb = next(place for place, word in enumerate(words) if word in VERBS.values())
    end = next((place for place, word in enumerate(words) if word in ("in", "for")), len(words))
    inner = f"(NP (CD {words[-2]}) (NNS hours))" if words[-1] == "hours" else f"(NP {tagged[-1]})"
    extra = f" (PP-LOC (IN {words[end]}) {inner})" if end < len(words) else ""
    subject, thing = " ".join(tagged[:verb]), " ".join(tagged[verb + 1 : end])
    return f"(ROOT (S (NP-SBJ {subject}) (VP {tagged[verb]} (NP {thing}){extra}) (. .)))"
