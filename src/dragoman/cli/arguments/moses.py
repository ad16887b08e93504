"""The commands for users of Moses."""

from dragoman.cli.arguments.common import AddParser, command


def define(add: AddParser) -> None:
    parser = command(add, "import-moses", "training:import_moses", "convert a Moses system", "threads", "encoding")
    parser.add_argument("ini", metavar="moses.ini", help="naming text tables and an ARPA file")
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the model's folder")

    parser = command(add, "export-moses", "training:export_moses", "write a plain model for Moses", "threads")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("-o", "--output", metavar="DIR", required=True)
