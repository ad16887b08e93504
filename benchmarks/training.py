"""Training time from raw text to a tuned model, beside the Moses pipeline. Both use two threads."""

import json
import shutil
import statistics

from common import DRAGOMAN, heading, parser, row, run, train_command


def time_training(options, name, threads):
    """The median run. The model stays in the work folder."""
    model, runs = options.work / "models" / name, []
    for _ in range(options.repeats):
        shutil.rmtree(model, ignore_errors=True)
        runs.append(run([*train_command(options, name, model), "--threads", threads]))
    return statistics.median_low(runs)


def main():
    arguments = parser(__doc__, "moses", "atools", "peer-python")
    arguments.add_argument("--sets", nargs="+", default=["mixed-hun-eng", "news-deu-eng"])
    options = arguments.parse_args()
    run([*DRAGOMAN, "demo"])  # compiles the kernels
    heading("Set", "Dragoman, s", "Moses, s", "Ratio", "Moses's BLEU in this run")
    for name in options.sets:
        work, report = options.work / "moses" / name, options.work / "moses.json"
        shutil.rmtree(work, ignore_errors=True)
        ours = time_training(options, name, 2).seconds
        baseline = [options.peer_python, "-B", options.shared / "tools" / "moses_baseline.py"]
        run(
            [*baseline, options.shared / "data" / "bitext" / name, work],
            None,
            report,
            MOSES=options.moses,
            ATOOLS=options.atools,
        )
        result = json.loads(report.read_text())
        theirs = sum(seconds for stage, seconds in result["seconds"].items() if stage != "decode")
        row(f"`{name}`", ours, theirs, theirs / ours, result["bleu"])


if __name__ == "__main__":
    main()
