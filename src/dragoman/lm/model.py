"""Language models as users meet them: build, load, save and score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from dragoman import progress
from dragoman.errors import InputError
from dragoman.formats.lines import FilePath, Lines, name_of, plain_suffix, read_blocks, writing
from dragoman.lm.arpa_reader import SYMBOLS, encode_with_symbols, read_arpa
from dragoman.lm.arpa_writer import arpa_pieces, count_entries
from dragoman.lm.automaton import Automaton, compile_automaton, score_words
from dragoman.lm.kneser_ney import build_model
from dragoman.lm.ngrams import MAX_ORDER
from dragoman.parallel import Workers
from dragoman.settings import check_pruning
from dragoman.store.bundle import Bundle, is_bundle, pack_strings, write_bundle
from dragoman.text.corpus import Sentences, Text, offsets_of
from dragoman.text.reading import to_text
from dragoman.text.vocabulary import FIRST_WORD, SENTENCE_END, SENTENCE_START, UNKNOWN, Vocabulary

_KIND = "language model"


@dataclass(frozen=True)
class LineScores:
    """Log10 probabilities of some lines. Line `n` owns `offsets[n]:offsets[n + 1]` of the arrays by token."""

    text: Text
    tokens: np.ndarray  # float32, by token
    unknown: np.ndarray  # bool, by token
    ends: np.ndarray | None  # float32, by line; None if the end of the sentence was not scored

    @property
    def offsets(self) -> np.ndarray:
        return self.text.sentences.offsets

    @property
    def lines(self) -> np.ndarray:
        """The total of each line."""
        totals = self.text.sentences.sums(self.tokens)
        return totals if self.ends is None else totals + self.ends

    def words(self) -> Iterator[list[tuple[str, float]]]:
        """For each line, its words with their scores."""
        scores = self.tokens.tolist()
        for line, words in enumerate(self.text.rows()):
            scored = list(zip(words, scores[self.offsets[line] : self.offsets[line + 1]], strict=True))
            yield scored if self.ends is None else [*scored, ("</s>", float(self.ends[line]))]

    @property
    def totals(self) -> "Perplexity":
        count = len(self.tokens) + (0 if self.ends is None else len(self.ends))
        unknown = self.tokens[self.unknown]
        return Perplexity(count, float(self.lines.sum()), len(unknown), float(unknown.sum(dtype=np.float64)))


@dataclass(frozen=True)
class Perplexity:
    """Sums over scored text. They add up, so text can be scored piece by piece."""

    tokens: int = 0
    logprob: float = 0.0
    unknown_tokens: int = 0
    unknown_logprob: float = 0.0

    def __add__(self, other: "Perplexity") -> "Perplexity":
        return Perplexity(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def value(self) -> float:
        return 10 ** min(-self.logprob / max(self.tokens, 1), 308)

    @property
    def without_unknown(self) -> float:
        return Perplexity(self.tokens - self.unknown_tokens, self.logprob - self.unknown_logprob).value


@dataclass(frozen=True)
class LanguageModel:
    """An n-gram model over words."""

    vocabulary: Vocabulary
    automaton: Automaton

    @property
    def order(self) -> int:
        return self.automaton.order

    @property
    def counts(self) -> list[int]:
        """How many n-grams there are of each order."""
        return count_entries(self.automaton)

    def score(
        self,
        text: Lines,
        *,
        tokenized: bool = False,
        bos: bool = True,
        eos: bool = True,
        threads: int | None = None,
        encoding: str = "utf-8",
    ) -> LineScores:
        """Score the lines of a file, or a list of lines. `bos` and `eos` put each between `<s>` and `</s>`."""
        tokens = to_text(read_blocks(text, encoding), tokenized=tokenized, joiners=False)
        sentences = tokens.sentences.renumber(encode_with_symbols(self.vocabulary, tokens.types))
        with Workers(threads) as workers:
            words, ends = zip(
                *workers.map(partial(score_words, self.automaton, start=bos), sentences.shards()), strict=True
            )
        return LineScores(
            tokens, np.concatenate(words), sentences.words == UNKNOWN, np.concatenate(ends) if eos else None
        )

    def save(self, path: FilePath, *, threads: int | None = None) -> None:
        """Write ARPA text if the name ends in `.arpa` (perhaps compressed), and otherwise the mapped form."""
        require_replaceable(path)
        with progress.step("Writing the model"):
            if plain_suffix(path) != ".arpa":
                write_bundle(
                    Path(path), _KIND, {"words": pack_strings(self.vocabulary.words), **self.automaton.arrays()}
                )
                return
            with Workers(threads) as workers, writing(path) as file:
                for piece in arpa_pieces(self.automaton, self.vocabulary, workers):
                    file.write(piece)


def require_replaceable(path: FilePath) -> None:
    """Refuse a path at which a model would overwrite something else, such as its own text."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    is_other_file = path.is_file() and path.stat().st_size > 0 and plain_suffix(path) != ".arpa" and not is_bundle(path)
    if is_other_file or path.is_dir():
        raise InputError(f"{path} exists and is not a language model. Choose another output path.")


def load_language_model(path: FilePath, *, threads: int | None = None, encoding: str = "utf-8") -> LanguageModel:
    """Open a mapped model, or read an ARPA file."""
    if is_bundle(Path(path)):
        bundle = Bundle(Path(path), _KIND)
        vocabulary = Vocabulary(bundle.strings("words"))
        automaton = Automaton.read(bundle)
        bundle.require(automaton.vocabulary_size == len(vocabulary), "its words do not match its states")
        return LanguageModel(vocabulary, automaton)
    with Workers(threads) as workers, progress.step("Reading the ARPA file"):
        vocabulary, ngrams = read_arpa(path, workers, encoding)
        return LanguageModel(vocabulary, compile_automaton(ngrams, workers))


def build_language_model(
    text: Lines,
    *,
    order: int = 5,
    prune: Sequence[int] = (),
    tokenized: bool = False,
    threads: int | None = None,
    encoding: str = "utf-8",
) -> LanguageModel:
    """Estimate an interpolated modified Kneser-Ney model from one sentence a line.

    An n-gram is left out when it occurs at most `prune[n - 1]` times. The last threshold holds for higher orders.
    """
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"The order must be from 1 to {MAX_ORDER}, not {order}.")
    check_pruning(prune, order)
    with progress.step("Reading the text"):
        tokens = to_text(read_blocks(text, encoding), tokenized=tokenized, joiners=False)
        vocabulary = Vocabulary([word for word in tokens.types if word not in SYMBOLS])
        sentences = _cut_at_marks(tokens.sentences.renumber(encode_with_symbols(vocabulary, tokens.types)))
    if not len(sentences.words):
        raise InputError(f"{name_of(text)} has no words to build a language model from.")
    with Workers(threads) as workers, progress.step("Estimating the model"):
        automaton, word_map = build_model(sentences, order, len(vocabulary), workers, prune)
    return LanguageModel(Vocabulary(list(compress(vocabulary.words, word_map[FIRST_WORD:] != UNKNOWN))), automaton)


def _cut_at_marks(sentences: Sentences) -> Sentences:
    """Take `<s>` and `</s>` in the text as the sentence boundaries that they stand for."""
    marks = (sentences.words == SENTENCE_START) | (sentences.words == SENTENCE_END)
    if not marks.any():
        return sentences
    words_before = offsets_of(~marks)
    line_ends = words_before[sentences.offsets]
    cuts = np.setdiff1d(words_before[:-1][marks], line_ends)
    return Sentences(sentences.words[~marks], np.sort(np.concatenate([line_ends, cuts])))
