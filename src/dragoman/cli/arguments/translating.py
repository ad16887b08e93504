"""The commands that use a model."""

from dragoman.cli.arguments.common import ALL, AddParser, add_beam, command


def define(add: AddParser) -> None:
    _translate(add)
    _info(add)


def _translate(add: AddParser) -> None:
    parser = command(add, "translate", "translating:translate", "translate text, line for line", *ALL, "scheduler")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    parser.add_argument("-o", "--output", metavar="F", help="default: standard output")
    parser.add_argument("--nbest", type=int, metavar="N", help="list up to N translations of each line, with scores")
    parser.add_argument("--json", action="store_true", help="an object a line, with scores, links and word origins")
    add_beam(parser)


def _info(add: AddParser) -> None:
    parser = command(add, "info", "translating:info", "describe a model")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="print one object")
