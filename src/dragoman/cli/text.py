"""`dragoman tokenize`."""

from argparse import Namespace

from dragoman.formats.lines import read_blocks, split_block
from dragoman.text.tokenizer import detokenize, tokenize_lines


def tokenize(options: Namespace) -> None:
    for block in read_blocks(options.file, options.encoding):
        lines = split_block(block)
        done = (
            [detokenize(line.split()) for line in lines]
            if options.reverse
            else tokenize_lines(lines, joiners=options.joiners)
        )
        print("\n".join(done), flush=True)
