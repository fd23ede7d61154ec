"""An export against its teacher and SetFit, and `predict` with it on a million rows.

Needs `pip install setfit`, and an idle machine. The rows and settings are those of the first
training set in `peers`, which measures SetFit's accuracy, and gets the teacher's if it lacks it.
"""

import csv
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import handful
from benchmarks import common, peers
from benchmarks.commands import command, command_line
from handful.storage import manifest

TASKS = ["sst2", "trec", "agnews", "banking77"]
MILLION = "million"
N_ROWS = 1_000_000
ROUNDS = 2


def compare(data: Path, task: str, scratch: Path) -> dict[str, Any]:
    given, test = peers.draw(data, task, 1)
    teacher, figures = peers.train_and_test(peers.SYSTEMS["default"], given, test)
    common.measure_once("peers", f"{task} default 1", dict, figures)

    teacher.save(scratch / "teacher")
    pool = common.write_rows(scratch / "pool.jsonl", [{"text": text} for text in given.pool])
    rows = [{"text": t, "label": label} for t, label in zip(given.texts, given.labels, strict=True)]
    labelled = common.write_rows(scratch / "labelled.jsonl", rows)
    flags = ["--pool", pool, "--labelled", labelled, "-o", scratch / "export"]
    seconds = command("export", scratch / "teacher", *flags)[0]
    student = handful.load(scratch / "export")
    report = manifest.read(scratch / "export")["report"]

    setfit = peers.train_setfit(given, max_steps=1)  # its speed does not depend on what it learned
    # In turn, so that a slow spell of the machine falls on both.
    rounds = [(peers.score(student, test), peers.score(setfit, test)) for _ in range(ROUNDS)]
    return {
        "teacher": figures,
        "export": max((own for own, _ in rounds), key=lambda own: own["texts/s"]),
        "SetFit, texts/s": max(other["texts/s"] for _, other in rounds),
        "exporting, s": round(seconds),
        "agreement": round(100 * report["agreement"], 1),
        "precision": report["precision"],
        "ONNX, MB": round(report["megabytes"], 1),
    }


def predict_many(data: Path, _: str, scratch: Path) -> dict[str, Any]:
    """Speed and memory do not depend on what the student learned, so it learns little."""
    pool = common.read_rows(data / "trec" / "pool.jsonl")
    labelled = common.write_rows(scratch / "labelled.jsonl", common.split_pool(pool, 16, 1)[0])
    teacher, export, output = scratch / "teacher", scratch / "export", scratch / "out.csv"
    command("train", labelled, "--recipe=fast", "-o", teacher)
    flags = ["--pool", data / "trec" / "pool.jsonl", "--max-rows=1000", "-o", export]
    command("export", teacher, *flags)

    figures: dict[str, Any] = {"precision": manifest.read(export)["report"]["precision"]}
    for count in (N_ROWS, N_ROWS // 10):
        rows = common.records(common.distinct(pool, count))
        job = "predict", export, common.write_rows(scratch / "in.jsonl", rows), "-o", output
        seconds, peak = command(*job)
        figures[f"{count:,} rows"] = {"s": round(seconds), "GB": round(peak, 2)}

    whole = read_csv(output)
    output.unlink()
    with subprocess.Popen(command_line(*job)) as process:
        time.sleep(seconds / 2)
        process.kill()
    if output.exists():
        raise RuntimeError("predict finished before it could be killed.")
    again = command(*job)[0]
    return figures | {
        "killed halfway": {
            "share of the time to finish": round(again / seconds, 2),
            "same rows": read_csv(output) == whole,
        }
    }


def read_csv(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


if __name__ == "__main__":
    options = common.make_parser(__doc__, [*TASKS, MILLION]).parse_args()
    for part in options.only:
        with tempfile.TemporaryDirectory() as folder:
            measure = predict_many if part == MILLION else compare
            common.measure_once("export", part, measure, options.data, part, Path(folder))
