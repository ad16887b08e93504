"""`dragoman align`."""

import sys
from argparse import Namespace

from dragoman.align.model import align_words


def align(options: Namespace) -> None:
    alignment = align_words(
        options.source,
        options.target,
        tokenized=options.tokenized,
        symmetrize=options.symmetrize,
        save=options.save,
        model=options.model,
        threads=options.threads,
        encoding=options.encoding,
    )
    lines = alignment.lines()
    if options.scores:
        lines = [f"{line}\t{score:.3f}" for line, score in zip(lines, alignment.scores.tolist(), strict=True)]
    sys.stdout.write("\n".join([*lines, ""]))
