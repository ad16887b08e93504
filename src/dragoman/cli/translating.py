"""The commands that use a model."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, islice

import msgspec

from dragoman import progress
from dragoman.cli.display import table
from dragoman.cli.summaries import describe_model
from dragoman.formats.lines import read_blocks, split_block, writing
from dragoman.translator.model import Model, load
from dragoman.translator.result import Translation

_LINES_AT_ONCE = 256


def translate(options: Namespace) -> None:
    model = load(options.model)
    to_file = options.output not in (None, "-")
    with (
        writing(options.output) if to_file else nullcontext(sys.stdout.buffer) as output,
        progress.step("Translating") if to_file else nullcontext(),
    ):
        for piece in _translated(model, options):
            output.write(piece)
            if not to_file:
                output.flush()


def _translated(model: Model, options: Namespace) -> Iterator[bytes]:
    blocks: Iterable[Iterable[str]] = map(split_block, read_blocks(options.file, options.encoding))
    number = 0
    # Block by block, a pipe's lines are answered as they come. A cluster is better joined only once.
    for block in [chain.from_iterable(blocks)] if options.scheduler else blocks:
        translations = model.translate_lines(
            block,
            nbest=1 if options.nbest is None else options.nbest,
            tokenized=options.tokenized,
            beam=options.beam,
            threads=options.threads,
            scheduler=options.scheduler,
        )
        while some := list(islice(translations, _LINES_AT_ONCE)):
            yield b"".join(_format(number + line, nbest, options) + b"\n" for line, nbest in enumerate(some))
            number += len(some)


def _format(number: int, nbest: Sequence[Translation], options: Namespace) -> bytes:
    if options.json:
        return msgspec.json.encode(msgspec.to_builtins(nbest[0]) | ({"nbest": nbest} if options.nbest else {}))
    return (_nbest_lines(number, nbest) if options.nbest else nbest[0].text).encode()


def _nbest_lines(number: int, nbest: Sequence[Translation]) -> str:
    """The layout of Moses's lists, with its escape for the field separator."""
    return "\n".join(
        f"{number} ||| {translation.text.replace('|', '&#124;')} ||| "
        + " ".join(f"{name}= {value:.6g}" for name, value in translation.features.items())
        + f" ||| {translation.score:.4f}"
        for translation in nbest
    )


def info(options: Namespace) -> None:
    model = load(options.model)
    if options.json:
        print(msgspec.json.encode(model.info()).decode())
    else:
        weights = table((name, f"{weight:7.3f}") for name, weight in model.manifest.weights.items())
        print(f"{describe_model(model)}\n\nWeights\n{weights}")
