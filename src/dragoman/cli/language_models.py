"""`dragoman lm`."""

from argparse import Namespace

from dragoman.cli.display import log, table
from dragoman.formats.lines import read_blocks, split_block
from dragoman.lm.model import Perplexity, build_language_model, load_language_model, require_replaceable


def build(options: Namespace) -> None:
    require_replaceable(options.output)
    model = build_language_model(
        options.text,
        order=options.order,
        prune=options.prune,
        tokenized=options.tokenized,
        threads=options.threads,
        encoding=options.encoding,
    )
    model.save(options.output, threads=options.threads)
    log.info("%s", table((f"{order}-grams", f"{count:,}") for order, count in enumerate(model.counts, 1)))


def score(options: Namespace) -> None:
    model = load_language_model(options.model, threads=options.threads)
    totals = Perplexity()
    for block in read_blocks(options.text, options.encoding):
        scores = model.score(
            split_block(block),
            tokenized=options.tokenized,
            bos=not options.no_bos,
            eos=not options.no_eos,
            threads=options.threads,
        )
        lines = [f"{total:.6f}" for total in scores.lines.tolist()]
        if options.words:
            by_word = ("".join(f"\t{word} {value:.6f}" for word, value in words) for words in scores.words())
            lines = [line + words for line, words in zip(lines, by_word, strict=True)]
        print("\n".join(lines), flush=True)
        totals += scores.totals
    summary = {
        "Perplexity": f"{totals.value:.4f}",
        "Perplexity without unknown words": f"{totals.without_unknown:.4f}",
        "Unknown words": f"{totals.unknown_tokens:,}",
        "Tokens": f"{totals.tokens:,}",
    }
    log.info("%s", table(summary.items()))


def convert(options: Namespace) -> None:
    require_replaceable(options.output)
    model = load_language_model(options.model, threads=options.threads, encoding=options.encoding)
    model.save(options.output, threads=options.threads)
