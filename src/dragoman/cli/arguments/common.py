"""What several commands declare alike."""

import argparse
from collections.abc import Callable

Parser = argparse.ArgumentParser
AddParser = Callable[..., Parser]
ALL = "tokenized", "threads", "encoding"


def command(add: AddParser, name: str, handler: str, summary: str, *shared: str, usage: str | None = None) -> Parser:
    parser = add(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", usage=usage)
    parser.set_defaults(handler=handler)
    common = parser.add_argument_group("common options")
    if "tokenized" in shared:
        common.add_argument("--tokenized", action="store_true", help="split at white space and change nothing else")
    if "threads" in shared:
        common.add_argument("--threads", type=int, metavar="N", help="default: one for each core")
    if "encoding" in shared:
        common.add_argument("--encoding", default="utf-8", metavar="NAME", help="of the input (default: utf-8)")
    common.add_argument("-q", "--quiet", action="store_true", help="show no progress and no summary")
    return parser


def add_bitext(parser: Parser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="one sentence a line, or both sides with a tab or ||| between")
    parser.add_argument("target", metavar="TARGET", nargs="?", help="the translation of each line")


def add_beam(parser: Parser) -> None:
    parser.add_argument("--beam", type=int, metavar="N", help="candidates tried for each word (default: the model's)")
