"""An export against its teacher and SetFit, and `predict` with it on a million rows.

Needs `pip install setfit`. The rows and settings are those of the first training set in `peers`.
`speed` and `million` need an idle machine. They use the export that `trec` keeps, since neither
depends on what a student has learned.
"""

import csv
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import handful
from benchmarks import common, peers, scores, setfit_peer, tasks
from benchmarks.commands import command, command_line
from benchmarks.timing import texts_a_second
from handful.storage import manifest

TIMED_TASKS = ["sst2", "trec", "agnews", "banking77"]
EXPORTS = common.HERE.parent / "build" / "exports"
N_ROWS = 1_000_000
ROUNDS = 2


def distil(data: Path, task: str, scratch: Path) -> dict[str, Any]:
    given, test = tasks.draw(data, task, 1)
    teacher = peers.SYSTEMS["default"](given)
    teacher.save(scratch / "teacher")
    pool = common.write_rows(scratch / "pool.jsonl", [{"text": text} for text in given.pool])
    rows = [{"text": t, "label": label} for t, label in zip(given.texts, given.labels, strict=True)]
    labelled = common.write_rows(scratch / "labelled.jsonl", rows)
    EXPORTS.mkdir(parents=True, exist_ok=True)
    flags = ["--pool", pool, "--labelled", labelled, "-o", EXPORTS / task]
    command("export", scratch / "teacher", *flags)
    models = {"teacher": teacher, "export": handful.load(EXPORTS / task)}
    answers = {name: model.predict(tasks.texts(test)) for name, model in models.items()}
    report = manifest.read(EXPORTS / task)["report"]
    return {
        **{name: scores.score(given, test, own) for name, own in answers.items()},
        "agreement": round(100 * report["agreement"], 1),
        "precision": report["precision"],
        "ONNX, MB": round(report["megabytes"], 1),
    }


def kept_export(data: Path, scratch: Path) -> Path:
    if not (EXPORTS / "trec").exists():
        distil(data, "trec", scratch)
    return EXPORTS / "trec"


def compare_speed(data: Path, _: str, scratch: Path) -> dict[str, Any]:
    """Texts a second on each task's test rows."""
    models = {
        "export": handful.load(kept_export(data, scratch)),
        "SetFit": setfit_peer.train(tasks.draw(data, "trec", 1)[0], 1, stock=True),
    }
    figures = {}
    for task in TIMED_TASKS:
        texts = tasks.texts(tasks.draw(data, task, 1)[1])
        # In turn, so that a slow spell of the machine falls on both.
        rounds = [
            {name: texts_a_second(model, texts) for name, model in models.items()}
            for _ in range(ROUNDS)
        ]
        figures[task] = {name: max(speeds[name] for speeds in rounds) for name in models}
    return figures


def predict_many(data: Path, _: str, scratch: Path) -> dict[str, Any]:
    pool = common.read_rows(data / "trec" / "pool.jsonl")
    export, output = kept_export(data, scratch), scratch / "out.csv"
    figures: dict[str, Any] = {}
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


PARTS = dict.fromkeys(("trec", "causal-claims"), distil) | {
    "speed": compare_speed,
    "million": predict_many,
}

if __name__ == "__main__":
    options = common.make_parser(__doc__, list(PARTS)).parse_args()
    for part in options.only:
        with tempfile.TemporaryDirectory() as folder:
            common.measure_once("export", part, PARTS[part], options.data, part, Path(folder))
