"""Turns guesses at unknown words into rules, which compete in the search with copying and dropping the word."""

import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex

from dragoman.grammar.rules import Candidates, Origin, Rules
from dragoman.grammar.table import PhraseTable
from dragoman.oov.frames import Frames
from dragoman.oov.guess import COPY, LONGEST_WORD, Case, Guess, Method
from dragoman.oov.methods import METHOD, PAIRS, read_method
from dragoman.oov.pairs import WordPairs
from dragoman.parallel import Workers
from dragoman.store.bundle import Bundle
from dragoman.text.corpus import Sentences, offsets_of
from dragoman.text.vocabulary import UNKNOWN, Vocabulary
from dragoman.translator.frontend import Frontend

FRAMES, SECOND_METHOD = "frames", "character-model"
# Each score of these rules, with its weight before tuning. Table rules score 0 in all.
GUESS_WEIGHTS = {
    "guess-probability": 1.5,
    "guess-frame": 0.8,
    "guess-translated": 0.0,
    "guess-unlisted": 1.0,
    "guess-dropped": -4.0,
    "guess-copied-name": 0.5,
    "guess-by-network": 0.0,
}
_ON = 3.0  # an indicator's value. Its weight must offset whole words, and tuning moves weights only so fast.
_LOWEST_LOGPROB = -12.0
_MOST_GUESSES = 6
# Letters. BLEU rewards dropping any hard word, but a reader needs to see that something stood there.
_LONGEST_DROPPED = 4
_FRAMES_BY_RANK = np.array([4, 3, 2, 1, 1, 1, 1, 1])  # besides the bare word; a better guess gets more
# Codes, handles and other tokens with digits or signs in them are only ever copied.
_IS_WORD = regex.compile(rf"(?=.*\p{{L}})[\p{{L}}\p{{M}}\u200c\u200d'-]{{1,{LONGEST_WORD}}}").fullmatch
DROPPED = Guess("", 0.0, "drop")


class Offers(NamedTuple):
    """What the rules made for a batch stand for."""

    guesses: list[Guess]
    by_rule: np.ndarray  # for each of the batch's rules: a guess, or -1
    unlisted: list[str]  # words that the target vocabulary lacks; their ids follow its own


class Guesser:
    """Its models are loaded when the first unknown word comes."""

    def __init__(self, parts: Mapping[str, Bundle], table: PhraseTable, target: Vocabulary) -> None:
        self._parts, self._target = parts, target
        self._lock = threading.Lock()
        self._loaded: tuple[list[Method], Frames] | None = None
        # A guess is reordered as the average rule is. With no scores, it would be free to go anywhere.
        sample = table.rules.reordering[:: table.rules.size // 2000 + 1].astype(np.float32)
        self._reordering = np.log((np.exp(sample).sum(axis=0) + 1) / (len(sample) + 3))

    def load(self, workers: Workers) -> tuple[list[Method], Frames]:
        with self._lock:
            if self._loaded is None:
                pairs = WordPairs.read(self._parts[PAIRS])
                bundles = [self._parts[name] for name in (METHOD, SECOND_METHOD) if name in self._parts]
                self._loaded = (
                    [read_method(pairs, bundle, workers) for bundle in bundles],
                    Frames.read(self._parts[FRAMES]),
                )
            return self._loaded

    def offer(
        self, candidates: Candidates, frontend: Frontend, sentences: Sequence[list[str]], copies: np.ndarray
    ) -> tuple[Candidates, Offers | None]:
        """Give rules to the words that have none. `copies` is what each position's copy counts as."""
        positions, keys = _unknown_words(candidates.spans[:, 0] < 0, frontend, sentences, copies)
        if not positions:
            return candidates, None
        groups = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        words, cases = [key.word for key in groups], np.array([key.case for key in groups], np.uint8)
        with Workers(1) as alone:  # this may be a thread of the caller's pool, so it must not wait for that
            methods, frames = self.load(alone)
        by_method = [method.guess(words, cases, _MOST_GUESSES) for method in methods]
        choices = [
            _choices(key, [guess for guesses in found for guess in guesses])
            for key, *found in zip(groups, *by_method, strict=True)
        ]
        rules, offers = self._rules(list(groups), choices, frames, frames.predict(words, cases), candidates.rules)
        sizes = np.bincount(np.arange(len(choices)).repeat(list(map(len, choices)))[offers.by_rule])
        offers = offers._replace(by_rule=np.append(np.full(candidates.rules.size, -1), offers.by_rule))
        return candidates.with_words(
            rules, offsets_of(sizes), np.array(positions), np.array([groups[key] for key in keys])
        ), offers

    def _rules(
        self, keys: list["_Unknown"], choices: list[list[Guess]], frames: Frames, frame_scores: np.ndarray, like: Rules
    ) -> tuple[Rules, Offers]:
        guesses = [guess for found in choices for guess in found]
        offsets = offsets_of(list(map(len, choices)))
        owners = np.arange(len(keys)).repeat(np.diff(offsets))
        is_copy, is_drop, by_network = (
            np.array([guess.generator == name for guess in guesses]) for name in (COPY, "drop", "seq2seq")
        )

        ids, unlisted = self._target.ids, dict[str, int]()
        texts = [part for frame in frames.frames for part in frame] + [guess.text for guess in guesses]
        pieces = Sentences.of(
            [
                [ids.get(word) or len(self._target) + unlisted.setdefault(word, len(unlisted)) for word in text.split()]
                for text in texts
            ]
        )
        first_guess = 2 * len(frames.frames)
        pieces.words[pieces.offsets[first_guess + np.flatnonzero(is_copy)]] = [key.copy for key in keys]

        ranks = np.arange(len(guesses)) - offsets[owners]
        counts = 1 + np.minimum(_FRAMES_BY_RANK.take(ranks, mode="clip"), len(frames.frames) - 1) * ~(is_copy | is_drop)
        by_rule = np.arange(len(guesses)).repeat(counts)
        frame_order = np.insert(1 + np.argsort(-frame_scores[:, 1:], axis=1, kind="stable"), 0, 0, axis=1)
        frame = frame_order[owners[by_rule], np.arange(len(by_rule)) - offsets_of(counts)[by_rule]]
        framed = pieces.select(np.stack([2 * frame, first_guess + by_rule, 2 * frame + 1], axis=1).ravel())
        words = Sentences(framed.words, framed.offsets[::3].copy())
        is_unlisted = (words.words >= len(self._target)) | (words.words == UNKNOWN)

        is_name = np.array([key.case != Case.PLAIN for key in keys])[owners]
        scores = np.zeros((len(by_rule), like.scores.shape[1]), np.float32)
        scores[:, -len(GUESS_WEIGHTS) :] = np.stack(
            [
                np.maximum([guess.logprob for guess in guesses], _LOWEST_LOGPROB)[by_rule],
                np.maximum(frame_scores[owners[by_rule], frame], _LOWEST_LOGPROB) * ~is_drop[by_rule],
                _ON * ~(is_copy | is_drop)[by_rule],
                _ON * words.sums(is_unlisted),
                _ON * is_drop[by_rule],
                _ON * (is_copy & is_name)[by_rule],
                _ON * by_network[by_rule],
            ],
            axis=1,
        )
        rules = Rules(
            words.words,
            np.ones(len(words.words), np.uint16),
            words.offsets,
            scores,
            np.tile(self._reordering, (len(by_rule), 1)),
            np.where(is_copy[by_rule], Origin.COPIED, Origin.GUESSED).astype(np.uint8),
        )
        return rules, Offers(guesses, by_rule, list(unlisted))


class _Unknown(NamedTuple):
    word: str
    case: Case
    copy: int
    may_drop: bool


def _unknown_words(
    has_no_rule: np.ndarray, frontend: Frontend, sentences: Sequence[list[str]], copies: np.ndarray
) -> tuple[list[int], list[_Unknown]]:
    positions, keys, start = [], [], 0
    for tokens in sentences:
        places = np.flatnonzero(has_no_rule[start : start + len(tokens)]).tolist()
        first = next((place for place, token in enumerate(tokens) if token[0].isalnum()), 0)
        for place in places:
            token = tokens[place]
            word = frontend.source_word(token)
            if not _IS_WORD(word) or frontend.protects(token):
                continue
            is_unclear = place == first or (token.isupper() and tokens[first].isupper())
            case = Case.PLAIN if not token[0].isupper() else Case.UNCLEAR if is_unclear else Case.NAME_LIKE
            is_slight = case == Case.PLAIN and len(word) <= _LONGEST_DROPPED
            may_drop = is_slight and any(
                other.isalpha() and not has_no_rule[start + at] for at, other in enumerate(tokens)
            )
            positions.append(start + place)
            keys.append(_Unknown(word, case, int(copies[start + place]), may_drop))
        start += len(tokens)
    return positions, keys


def _choices(unknown: _Unknown, guesses: list[Guess]) -> list[Guess]:
    """What the search may do with a word. Exactly one choice is the copy."""
    copy = next((guess for guess in guesses if guess.generator == COPY), None)
    others = [guess for guess in guesses if guess.generator != COPY and guess.text != unknown.word]
    if copy and unknown.case != Case.PLAIN:
        # The language model prefers any word that it knows to a name, so it gets a say only where the copy is doubtful.
        others = [guess for guess in others if guess.logprob > copy.logprob]
    # A word in letters that training never saw has only shortened copies to offer, and is kept as it is.
    if all(guess.generator == "trimmed copy" for guess in others) and (not copy or unknown.case == Case.PLAIN):
        others = []
    return [
        *others,
        Guess(unknown.word, copy.logprob if copy else 0.0, COPY),
        *([DROPPED] if others and unknown.may_drop else []),
    ]
