"""The commands and their options. Each names its handler, which is imported only when it runs."""

import argparse
from collections.abc import Callable
from typing import Any, get_args

from dragoman import __version__
from dragoman.settings import METRICS, MOST_CLASSES, Grammar, NetworkSize, Preset, Symmetrization, Technique, WordMethod

Parser = argparse.ArgumentParser
AddParser = Callable[..., Parser]


class _Command(Parser):
    """Lets options stand between positional arguments, as in `translate MODEL --json FILE`."""

    _parsing = False

    def parse_known_args(self, args=None, namespace=None):  # type: ignore[no-untyped-def]
        if self._parsing or self.get_default("handler") is None:
            return super().parse_known_args(args, namespace)
        self._parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._parsing = False


def build_parser() -> Parser:
    parser = _Command(
        prog="dragoman",
        description="Statistical machine translation for languages with little data.",
        epilog="Start with `dragoman demo`. Any input may be compressed, and - is standard input.",
    )
    parser.add_argument("--version", action="version", version=f"dragoman {__version__}")
    add = parser.add_subparsers(title="commands", metavar="COMMAND", required=True).add_parser
    for define in (
        _demo,
        _train,
        _translate,
        _evaluate,
        _tune,
        _info,
        _tokenize,
        _align,
        _lm,
        _cluster,
        _oov,
        _import_moses,
    ):
        define(add)
    return parser


def _command(add: AddParser, name: str, handler: str, summary: str, *shared: str, usage: str | None = None) -> Parser:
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


_ALL = "tokenized", "threads", "encoding"


def _add_bitext(parser: Parser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="one sentence a line, or both sides with a tab or ||| between")
    parser.add_argument("target", metavar="TARGET", nargs="?", help="the translation of each line")


def _add_beam(parser: Parser) -> None:
    parser.add_argument("--beam", type=int, metavar="N", help="candidates tried for each word (default: the model's)")


def _demo(add: AddParser) -> None:
    parser = _command(add, "demo", "training:demo", "train, translate and score on a small real corpus", "threads")
    parser.add_argument("-o", "--output", metavar="MODEL", help="keep the model in this folder")


def _train(add: AddParser) -> None:
    parser = _command(add, "train", "training:train", "train a translator from a bitext", *_ALL)
    _add_bitext(parser)
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the model's folder")
    parser.add_argument("--dev", nargs=2, metavar=("SOURCE", "TARGET"), help="tuning text (default: held out)")
    parser.add_argument("--languages", nargs=2, metavar=("SRC", "TGT"), help="language codes, kept with the model")
    parser.add_argument("--lexicon", metavar="F", help="a dictionary: source, (part of speech,) target, with tabs")
    parser.add_argument("--source-text", metavar="F", help="more text in the source language, for classes and vectors")
    parser.add_argument("--target-text", metavar="F", help="more text in the target language")
    parser.add_argument("--alignments", metavar="F", help="use these i-j links instead of aligning")
    parser.add_argument("--grammar", choices=get_args(Grammar), help="the kind of rules (default: phrase)")
    parser.add_argument("--target-trees", metavar="F", help="for syntax: a tree a line, in Penn brackets or CoNLL-U")
    parser.add_argument("--parser", metavar="NAME", help="for syntax: a spaCy pipeline (default: an installed one)")
    parser.add_argument("--preset", choices=get_args(Preset), help="which models to train")
    techniques: dict[str, Any] = {"action": "append", "choices": get_args(Technique), "metavar": "NAME"}
    parser.add_argument(
        "--with", dest="added", help=f"add to the preset: {', '.join(get_args(Technique))}", **techniques
    )
    parser.add_argument("--without", help="take one away", **techniques)
    parser.add_argument("--oov-method", choices=get_args(WordMethod), help="for unknown words (default: combined)")
    parser.add_argument("--config", metavar="F.toml", help="other settings")
    parser.add_argument("--seed", type=int, metavar="N", help="for holding text out and for tuning (default: 0)")


def _translate(add: AddParser) -> None:
    parser = _command(add, "translate", "translating:translate", "translate text, line for line", *_ALL)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    parser.add_argument("-o", "--output", metavar="F", help="default: standard output")
    parser.add_argument("--nbest", type=int, metavar="N", help="list up to N translations of each line, with scores")
    parser.add_argument("--json", action="store_true", help="an object a line, with scores, links and word origins")
    _add_beam(parser)


def _evaluate(add: AddParser) -> None:
    usage = "%(prog)s MODEL SOURCE REFERENCE... [options]\n       %(prog)s --hypotheses F REFERENCE... [options]"
    parser = _command(add, "evaluate", "scoring:evaluate", "score translations against references", *_ALL, usage=usage)
    parser.add_argument("files", nargs="+", help=argparse.SUPPRESS)
    parser.add_argument("--hypotheses", metavar="F", help="score these translations instead of a model's")
    parser.add_argument("--baseline", metavar="MODEL", help="test against this model (with --hypotheses: this file)")
    parser.add_argument("--lowercase", action="store_true", help="ignore case")
    parser.add_argument("--metrics", nargs="+", choices=METRICS, default=METRICS, type=str.lower, help="default: all")
    parser.add_argument("--json", action="store_true", help="print one object")
    _add_beam(parser)


def _tune(add: AddParser) -> None:
    parser = _command(add, "tune", "training:tune", "tune a model's weights on other text", *_ALL)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("source", metavar="SOURCE")
    parser.add_argument("references", metavar="REFERENCE", nargs="+")


def _info(add: AddParser) -> None:
    parser = _command(add, "info", "translating:info", "describe a model")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="print one object")


def _tokenize(add: AddParser) -> None:
    parser = _command(add, "tokenize", "text:tokenize", "split text into tokens, or join them again", "encoding")
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    direction = parser.add_mutually_exclusive_group()
    direction.add_argument("--joiners", action="store_true", help="mark where tokens touched, so that --reverse works")
    direction.add_argument("--reverse", action="store_true", help="restore text from the output of --joiners")


def _align(add: AddParser) -> None:
    parser = _command(add, "align", "aligning:align", "link the words of a bitext", *_ALL)
    _add_bitext(parser)
    stored = parser.add_mutually_exclusive_group()
    stored.add_argument("--save", metavar="DIR", help="keep what was learned")
    stored.add_argument("--model", metavar="DIR", help="apply what was saved, and learn nothing")
    methods = get_args(Symmetrization)
    parser.add_argument("--symmetrize", choices=methods, default=methods[0], metavar="NAME", help=", ".join(methods))
    parser.add_argument("--scores", action="store_true", help="add a tab and the pair's score; below 0 is suspect")


def _lm(add: AddParser) -> None:
    summary = "build, apply and convert n-gram language models"
    add = add("lm", help=summary, description=summary).add_subparsers(metavar="COMMAND", required=True).add_parser
    output_help = "ARPA text if the name ends in .arpa, and otherwise the mapped form"

    build = _command(add, "build", "language_models:build", "estimate a modified Kneser-Ney model", *_ALL)
    build.add_argument("text", metavar="TEXT", help="one sentence a line")
    build.add_argument("-o", "--output", metavar="LM", required=True, help=output_help)
    build.add_argument("--order", type=int, default=5, metavar="N", help="1 to 9 (default: 5)")
    build.add_argument(
        "--prune", type=int, nargs="+", default=(), metavar="N", help="the highest count to drop, by order"
    )

    score = _command(add, "score", "language_models:score", "print the log10 probability of each line", *_ALL)
    score.add_argument("model", metavar="LM")
    score.add_argument("text", metavar="TEXT", nargs="?", default="-", help="default: standard input")
    score.add_argument("--words", action="store_true", help="follow the total with a tab, word, space and score each")
    score.add_argument("--no-bos", action="store_true", help="do not start lines with <s>")
    score.add_argument("--no-eos", action="store_true", help="do not score </s>")

    convert = _command(
        add, "convert", "language_models:convert", "write a model in another form", "threads", "encoding"
    )
    convert.add_argument("model", metavar="LM")
    convert.add_argument("output", metavar="OTHER", help=output_help)


def _cluster(add: AddParser) -> None:
    parser = _command(add, "cluster", "clustering:cluster", "sort words into a Brown hierarchy of classes", *_ALL)
    parser.add_argument("text", metavar="TEXT", nargs="?", default="-", help="default: standard input")
    parser.add_argument("--classes", type=int, default=500, metavar="N", help=f"1 to {MOST_CLASSES} (default: 500)")


def _oov(add: AddParser) -> None:
    summary = "translate single words that training never saw"
    add = add("oov", help=summary, description=summary).add_subparsers(metavar="COMMAND", required=True).add_parser

    dataset = _command(add, "dataset", "unknown_words:dataset", "build a task with dev and test words", *_ALL)
    _add_bitext(dataset)
    train = _command(add, "train", "unknown_words:train", "train a word translator", "threads", "encoding")
    train.add_argument("table", metavar="TABLE", help="source, target and count, with tabs")
    train.add_argument("--method", choices=get_args(WordMethod), default="combined", help="default: combined")
    train.add_argument("--dev", metavar="F", help="words with their translations; seq2seq stops by them")
    train.add_argument("--source-text", metavar="F", help="running text, which the vector method needs")
    train.add_argument("--target-text", metavar="F", help="running text, for the target's words and their counts")
    train.add_argument("--size", choices=get_args(NetworkSize), default="small", help="of the seq2seq network")
    for parser in (dataset, train):
        parser.add_argument("-o", "--output", metavar="DIR", required=True)
        parser.add_argument("--lexicon", metavar="F", help="source, (part of speech,) target, with tabs")
        parser.add_argument("--seed", type=int, default=0, metavar="N")

    translate = _command(
        add, "translate", "unknown_words:translate", "translate one word a line", "threads", "encoding"
    )
    translate.add_argument("model", metavar="DIR")
    translate.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    translate.add_argument("--nbest", type=int, default=1, metavar="N", help="up to N translations, with tabs between")

    evaluate = _command(add, "evaluate", "unknown_words:evaluate", "measure exact match", "threads", "encoding")
    evaluate.add_argument("model", metavar="DIR")
    evaluate.add_argument("test", metavar="TEST", help="word, translation and perhaps kind, with tabs")
    evaluate.add_argument("--json", action="store_true", help="print one object")


def _import_moses(add: AddParser) -> None:
    parser = _command(add, "import-moses", "training:import_moses", "convert a Moses system", "threads", "encoding")
    parser.add_argument("ini", metavar="moses.ini", help="phrase-based, naming text tables and an ARPA file")
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the model's folder")
