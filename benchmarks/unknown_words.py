"""Unknown words: exact match on the word task, and what translating them adds to whole systems and costs."""

import re
import shutil
import statistics
import time
from collections import Counter

from common import DRAGOMAN, bitext, heading, parser, row, run, train_command

import dragoman
from dragoman.formats.word_lists import read_answers


def word_task(options):
    heading(
        "Language",
        "Copy",
        *(f"`{method}`" for method in options.methods),
        *(f"`{method}`, no copies" for method in options.methods),
    )
    results, kinds, speeds = [], {method: Counter() for method in options.methods}, {}
    for task in sorted((options.shared / "data" / "oov").iterdir()):
        answers = read_answers(task / "test.tsv.xz", "utf-8")
        overall, without_copies = [], []
        for method in options.methods:
            translator = dragoman.train_word_translator(
                task / "table.tsv.xz",
                output=options.work / "words" / f"{task.name}.{method}",
                method=method,
                dev=task / "dev.tsv.xz",
                lexicon=task / "lexicon.tsv.xz",
                source_text=task / "source.txt.xz",
                target_text=task / "english.txt.xz",
            )
            evaluation = dragoman.evaluate_words(translator, task / "test.tsv.xz")
            overall.append(100 * evaluation.accuracy)
            without_copies.append(
                100 * (evaluation.right - evaluation.by_kind.get("name", (0, 0))[0]) / evaluation.words
            )
            for kind, (right, words) in evaluation.by_kind.items():
                kinds[method].update({(kind, "right"): right, (kind, "words"): words})
            words = [word for word, _, _ in answers + read_answers(task / "dev.tsv.xz", "utf-8")]
            start = time.perf_counter()
            translator.translate(words, threads=1)
            speed = len(translator.pairs.sources), len(words) / (time.perf_counter() - start)
            speeds[method] = max(speeds.get(method, speed), speed)
        results.append(
            [100 * statistics.mean(word == answer for word, answer, _ in answers), *overall, *without_copies]
        )
        row(task.name, *(f"{value:.1f}" for value in results[-1]))
    row("**mean**", *(f"{statistics.mean(column):.1f}" for column in zip(*results, strict=True)))

    heading("Kind of word", "Words", *(f"`{method}`" for method in options.methods))
    for (kind, measure), words in kinds[options.methods[0]].most_common():
        if measure == "words":
            row(kind, words, *(f"{100 * counts[kind, 'right'] / words:.1f}" for counts in kinds.values()))
    for method, (vocabulary, speed) in speeds.items():
        print(f"\n`{method}`: {speed:,.0f} new words a second on one thread, against {vocabulary:,} known ones.")


def system(options, name, *extra):
    """Lower-cased BLEU and chrF on the test set, and the seconds to train and to translate it."""
    model, output = options.work / "models" / "unknown-words", options.work / "output"
    shutil.rmtree(model, ignore_errors=True)
    source, reference = bitext(options.shared, name, "test")
    training = run([*train_command(options, name, model), *extra]).seconds
    translating = run([*DRAGOMAN, "translate", model, source], None, output).seconds
    scores = dragoman.evaluate_hypotheses(output, reference, lowercase=True, metrics=["bleu", "chrf"]).scores
    return scores["BLEU"].value, scores["chrF"].value, training, translating


def systems(options):
    fourteen = (options.shared / "baselines.md").read_text("utf-8").split("**mean**")[0]
    for method in options.methods:
        heading(f"Set, `{method}`", "BLEU", "Gain", "chrF", "Gain", "Training time", "Translating time")
        results = []
        for name in re.findall(r"^\| `(\S+)` \|", fourteen, re.MULTILINE):
            plain, guessing = system(options, name), system(options, name, "--oov-method", method)
            gains = [value for score in range(2) for value in (guessing[score], guessing[score] - plain[score])]
            results.append([*gains, guessing[2] / plain[2], guessing[3] / plain[3]])
            row(f"`{name}`", *results[-1])
        row("**mean**", *map(statistics.mean, zip(*results, strict=True)))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=["words", "systems"])
    arguments.add_argument("--methods", nargs="+", default=["combined"])
    chosen = arguments.parse_args()
    run([*DRAGOMAN, "demo"])  # compiles the kernels
    (word_task if chosen.part == "words" else systems)(chosen)
