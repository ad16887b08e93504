"""Writing an automaton as an ARPA file."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dragoman.errors import ModelError
from dragoman.formats.scanning import LINE_FEED, SPACE, TAB, to_bytes, write_decimal
from dragoman.jit import float32, float64, kernel
from dragoman.lm.arpa_reader import SYMBOLS
from dragoman.lm.automaton import FREE, KEY, LINK, VALUE, Automaton
from dragoman.parallel import Workers
from dragoman.text.vocabulary import Vocabulary

_CHUNK_LINES = 1 << 15
_NUMBER_BYTES = 16


def count_entries(automaton: Automaton) -> list[int]:
    """How many n-grams there are of each order."""
    return [len(_arcs(automaton, depth)) for depth in range(automaton.order)]


def arpa_pieces(automaton: Automaton, vocabulary: Vocabulary, workers: Workers) -> Iterator[bytes]:
    cells, levels = automaton
    spellings = to_bytes("\n".join([*SYMBOLS, *vocabulary.words, ""]))
    starts = np.append(0, np.flatnonzero(spellings == LINE_FEED) + 1)
    heads = np.maximum.accumulate(np.where(cells[:, KEY] < 0, np.arange(len(cells), dtype=np.int32), 0))
    entered_by = np.zeros(len(cells), np.int32)  # for a head, the arc that spells its context

    def format_lines(order: int, arcs: np.ndarray) -> bytes:
        links = cells[arcs, LINK]
        backoffs = np.where(links >= levels[order], cells[links, VALUE].view(np.float32), float32(0))
        logprobs = cells[arcs, VALUE].view(np.float32)
        words = np.empty((len(arcs), order), np.int32)
        for column in reversed(range(order)):
            words[:, column] = cells[arcs, KEY]
            arcs = entered_by[heads[arcs]]
        if words.min() < 0 or words.max() >= len(vocabulary) or not np.isfinite(logprobs + backoffs).all():
            raise ModelError("The language model is damaged: its states are inconsistent. Rebuild it.")
        data = np.empty(int((starts[words + 1] - starts[words]).sum()) + 2 * _NUMBER_BYTES * len(words), np.uint8)
        return data[: _format(words, logprobs, backoffs, order < automaton.order, spellings, starts, data)].tobytes()

    counts = "".join(f"ngram {order}={count}\n" for order, count in enumerate(count_entries(automaton), 1))
    yield f"\\data\\\n{counts}".encode()
    for order in range(1, automaton.order + 1):
        arcs = _arcs(automaton, order - 1)
        extending = arcs[cells[arcs, LINK] >= levels[order]]
        entered_by[cells[extending, LINK]] = extending
        yield f"\n\\{order}-grams:\n".encode()
        pieces = [arcs[start : start + _CHUNK_LINES] for start in range(0, len(arcs), _CHUNK_LINES)]
        yield from workers.stream(partial(format_lines, order), pieces)
    yield b"\n\\end\\\n"


def _arcs(automaton: Automaton, depth: int) -> np.ndarray:
    keys = automaton.cells[automaton.levels[depth] : automaton.levels[depth + 1], KEY]
    return automaton.levels[depth] + np.flatnonzero((keys >= 0) & (keys != FREE))


@kernel
def _format(
    words: np.ndarray,
    logprobs: np.ndarray,
    backoffs: np.ndarray,
    with_backoffs: bool,
    spellings: np.ndarray,
    starts: np.ndarray,
    data: np.ndarray,
) -> int:
    position = 0
    for line in range(len(words)):
        position = write_decimal(data, position, min(logprobs[line], 0.0))
        for column in range(words.shape[1]):
            data[position] = SPACE if column else TAB
            position += 1
            for byte in range(starts[words[line, column]], starts[words[line, column] + 1] - 1):
                data[position] = spellings[byte]
                position += 1
        if with_backoffs:
            data[position] = TAB
            position = write_decimal(data, position + 1, float64(backoffs[line]))
        data[position] = LINE_FEED
        position += 1
    return position
