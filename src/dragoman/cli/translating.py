"""The commands that use a model."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import msgspec

from dragoman import progress
from dragoman.cli.display import table
from dragoman.cli.summaries import describe_model
from dragoman.formats.lines import read_blocks, split_block, writing
from dragoman.translator.model import Model, load
from dragoman.translator.result import Translation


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
    number = 0
    for block in read_blocks(options.file, options.encoding):
        lines = []
        for nbest in model.translate_lines(
            split_block(block),
            nbest=1 if options.nbest is None else options.nbest,
            tokenized=options.tokenized,
            beam=options.beam,
            threads=options.threads,
        ):
            if options.json:
                others = {"nbest": nbest} if options.nbest else {}
                lines.append(msgspec.json.encode(msgspec.to_builtins(nbest[0]) | others))
            else:
                lines.append((_nbest_lines(number, nbest) if options.nbest else nbest[0].text).encode())
            number += 1
        yield b"\n".join([*lines, b""])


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
