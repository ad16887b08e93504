"""Test-set scores of the plain preset, beside those of Moses in baselines.md."""

import shutil
import statistics

from common import bitext, fourteen, heading, parser, row, run, train_command

import dragoman
from dragoman.formats.lines import read_lines

OTHER_DIRECTIONS = [("news-deu-eng", False), ("news-tur-eng", True), ("mafand-hau-eng", True)]
SEEDED_SET, SEEDS = "mixed-hun-eng", 5


def measure(options, name, from_english=False, seed=0):
    """Lower-cased BLEU and chrF, cased BLEU, and the length ratio."""
    model = options.work / "models" / f"{name}{'.reversed' * from_english}"
    shutil.rmtree(model, ignore_errors=True)
    run([*train_command(options, name, model, from_english=from_english), "--seed", seed])
    source, reference = bitext(options.shared, name, "test", from_english=from_english)
    output = [nbest[0].text for nbest in dragoman.load(model).translate_lines(read_lines(source))]
    lowered = dragoman.evaluate_hypotheses(output, reference, lowercase=True, metrics=["bleu", "chrf"])
    cased = dragoman.evaluate_hypotheses(output, reference, metrics=["bleu"])
    return lowered.scores["BLEU"].value, lowered.scores["chrF"].value, cased.scores["BLEU"].value, cased.length_ratio


def main():
    options = parser(__doc__).parse_args()
    heading("Set", "BLEU", "Moses", "Gain", "chrF", "Moses", "Length ratio")
    results = []
    for name, (moses_bleu, moses_chrf) in fourteen(options.shared).items():
        bleu, chrf, _, ratio = measure(options, name)
        results.append((bleu, moses_bleu, bleu - moses_bleu, chrf, moses_chrf, ratio))
        row(f"`{name}`", *results[-1])
    row("**mean**", *map(statistics.mean, zip(*results, strict=True)))

    heading("Set", "Lower-cased BLEU", "Cased BLEU", "Share, %", "Lower-cased chrF", "Length ratio")
    for name, from_english in OTHER_DIRECTIONS:
        bleu, chrf, cased, ratio = measure(options, name, from_english)
        row(f"`{name}`{', from English' * from_english}", bleu, cased, 100 * cased / bleu, chrf, ratio)

    heading("Set", *(f"Seed {seed}" for seed in range(SEEDS)))
    row(f"`{SEEDED_SET}`", *(measure(options, SEEDED_SET, seed=seed)[0] for seed in range(SEEDS)))


if __name__ == "__main__":
    main()
