"""The interface of KenLM's Python module, over our models: write `from dragoman import kenlm` for `import kenlm`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.formats.lines import FilePath
from dragoman.lm import model

__all__ = ["FullScoreReturn", "Model", "State"]


@dataclass(unsafe_hash=True, order=True)
class State:
    """A history. Scoring a word writes the state after it into another of these."""

    cells: model.State = ()


class FullScoreReturn(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


class Model:
    """An ARPA file or a mapped model. Sentences are split at white space, and scores are log10."""

    def __init__(self, path: FilePath) -> None:
        self.path, self.model = path, model.load_language_model(path)
        self.order = self.model.order

    def __contains__(self, word: str) -> bool:
        return word in self.model

    def score(self, sentence: str, bos: bool = True, eos: bool = True) -> float:
        return self.model.score_words(sentence.split(), bos=bos, eos=eos)

    def perplexity(self, sentence: str) -> float:
        return 10 ** (-self.score(sentence) / (len(sentence.split()) + 1))

    def full_scores(self, sentence: str, bos: bool = True, eos: bool = True) -> Iterator[FullScoreReturn]:
        state = State(self.model.start(bos=bos))
        return (self.BaseFullScore(state, word, state) for word in [*sentence.split(), *["</s>"] * eos])

    def BeginSentenceWrite(self, state: State) -> None:
        state.cells = self.model.start()

    def NullContextWrite(self, state: State) -> None:
        state.cells = self.model.start(bos=False)

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        logprob, out_state.cells, _ = self.model.advance(in_state.cells, word)
        return logprob

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        logprob, out_state.cells, length = self.model.advance(in_state.cells, word)
        return FullScoreReturn(logprob, length, word not in self.model)
