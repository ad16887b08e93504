"""From tokenised text to a queryable 5-gram model, beside lmplz and build_binary, and the perplexity of both."""

import re

from common import DRAGOMAN, bitext, heading, median_seconds, parser, row, run, write_lines

from dragoman.formats.lines import read_lines
from dragoman.text.tokenizer import tokenize_lines

CASES = [("europarl-fra-eng", []), ("europarl-fra-eng", [0, 0, 1]), ("news-deu-eng", []), ("mixed-hun-eng", [])]


def main():
    options = parser(__doc__, "moses").parse_args()
    tools, work = options.moses / "bin", options.work / "lm"
    heading("English of", "Pruning", "Perplexity", "KenLM's", "KenLM on our ARPA", "Seconds", "KenLM's", "Ratio")
    for name, prune in CASES:
        text, test = (
            write_lines(work / split, tokenize_lines(read_lines(bitext(options.shared, name, split)[1]), joiners=False))
            for split in ("train", "test")
        )
        pruning = ["--prune", *prune] if prune else []
        build = [*DRAGOMAN, "lm", "build", text, "--tokenized", "--threads", 2, *pruning]
        ours = median_seconds(options.repeats, [*build, "-o", work / "ours.bin"])
        lmplz = [tools / "lmplz", "-o", 5, "-S", "1G", "-T", work, *pruning]
        theirs = median_seconds(options.repeats, lmplz, text, work / "theirs.arpa")
        theirs += median_seconds(options.repeats, [tools / "build_binary", work / "theirs.arpa", work / "theirs.bin"])

        summary = run([*DRAGOMAN, "lm", "score", work / "ours.bin", test, "--tokenized"]).errors
        perplexities = [float(re.search(r"Perplexity +([\d.]+)", summary)[1])]
        run([*DRAGOMAN, "lm", "convert", work / "ours.bin", work / "ours.arpa"])
        for model in ("theirs.bin", "ours.arpa"):
            run([tools / "query", work / model], test, work / "query")
            perplexities.append(float(re.search(r"including OOVs:\s+([\d.]+)", (work / "query").read_text())[1]))
        row(
            f"`{name}`",
            " ".join(map(str, prune)) or "none",
            *(f"{value:.3f}" for value in perplexities),
            ours,
            theirs,
            theirs / ours,
        )


if __name__ == "__main__":
    main()
