"""Two threads against one, start-up and compile times, and peak memory. No peer is needed."""

import shutil

from common import DRAGOMAN, bitext, heading, median_seconds, parser, row, run, train_command, write_lines
from training import time_training

from dragoman.formats.lines import read_lines

SMALL, MEDIUM, LARGE = "mixed-hun-eng", "news-deu-eng", "europarl-fra-eng"


def every_kernel(options):
    """Commands on tiny inputs that between them run every kernel."""
    folder = options.work / "tiny"
    shutil.rmtree(folder, ignore_errors=True)
    text = write_lines(folder / "text", ["a b", "b c"])
    write_lines(folder / "table", ["a ||| b ||| 1"])
    features = ["PhraseDictionaryMemory name=T path=table", "KENLM name=L path=lm.arpa"]
    ini = write_lines(folder / "moses.ini", ["[feature]", *features, "[weight]", "T= 1", "L= 1"])
    return [
        ["demo"],
        ["align", text, text, "--symmetrize", "grow-diag"],
        ["lm", "build", text, "-o", folder / "lm.arpa"],
        ["import-moses", ini, "-o", folder / "model"],
    ]


def main():
    options = parser(__doc__).parse_args()
    cache = options.work / "kernels"
    shutil.rmtree(cache, ignore_errors=True)
    cold, warm = (
        sum(run([*DRAGOMAN, *command], DRAGOMAN_CACHE=cache).seconds for command in every_kernel(options))
        for _ in range(2)
    )
    run([*DRAGOMAN, "demo"])

    heading("Job", "One thread, s", "Two threads, s", "Ratio")
    for name in (SMALL, MEDIUM):
        one, two = (time_training(options, name, threads).seconds for threads in (1, 2))
        row(f"Training on `{name}`", one, two, one / two)
    translate = [*DRAGOMAN, "translate", options.work / "models" / MEDIUM]
    test = read_lines(bitext(options.shared, MEDIUM, "test")[0])
    more = [line for name in ("dev", "test") for line in read_lines(bitext(options.shared, MEDIUM, name)[0])]
    for lines in (test, more + read_lines(bitext(options.shared, "multi30k-deu-eng", "train")[0])):
        text = write_lines(options.work / "input", lines)
        one, two = (median_seconds(options.repeats, [*translate, text, "--threads", threads]) for threads in (1, 2))
        row(f"Translating {sum(len(line.split()) for line in lines):,} words with that model", one, two, one / two)

    heading("What", "Measured")
    line = write_lines(options.work / "input", test[:1])
    row(f"`translate` of one line, `{MEDIUM}`", f"{median_seconds(5 * options.repeats, translate, line):.2f} s")
    row("`--help`", f"{median_seconds(5 * options.repeats, [*DRAGOMAN, '--help']):.2f} s")
    row("Compiling every kernel", f"{cold - warm:.0f} s")
    model = options.work / "models" / LARGE
    for label, command in [
        ("with `--dev`", train_command(options, LARGE, model)),
        ("holding text out", [*DRAGOMAN, "train", *bitext(options.shared, LARGE, "train"), "-o", model]),
    ]:
        shutil.rmtree(model, ignore_errors=True)
        result = run([*command, "--threads", 2])
        row(f"Training on `{LARGE}`, {label}", f"{result.peak_bytes / 1e9:.2f} GB at the peak, {result.seconds:.0f} s")


if __name__ == "__main__":
    main()
