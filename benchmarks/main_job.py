"""The main job through the command line, as a user runs it, with the pool's labels as the user."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import common
from handful.storage import manifest


@dataclass(frozen=True)
class Job:
    task: str
    flags: tuple[str, ...] = ()  # for both select and train
    select_flags: tuple[str, ...] | None = ()  # None trains on 16 random rows of each class
    train_flags: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # replace the labels' own names, in their sorted order
    test_rows: int | None = None


JOBS = {
    "sst2-paper": Job("sst2", (f"--task={common.TASKS / 'sst2.toml'}",)),
    "trec-paper": Job("trec", (f"--task={common.TASKS / 'trec.toml'}",)),
    "sst2": Job("sst2"),
    "sst2-codes": Job("sst2", names=("k1", "k2")),
    "agnews-lplm": Job("agnews", (), None, ("--recipe=lplm",), tuple("abcd"), test_rows=2000),
    "rte": Job("rte", select_flags=("--candidates=128",), train_flags=("--set=runs=1",)),
    "fewnerd": Job(
        "fewnerd",
        select_flags=("-n132", "--candidates=264"),
        train_flags=("--set=runs=1",),
        test_rows=500,
    ),
}


def handful(*arguments: object) -> str:
    """A command's standard output."""
    line = [sys.executable, "-m", "handful", *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def run(job: Job, data: Path) -> dict[str, float | None]:
    pool, test = (common.read_rows(data / job.task / f"{part}.jsonl") for part in ("pool", "test"))
    names = sorted(set(common.labels(pool)))
    renamed = dict(zip(names, job.names or names, strict=True))
    pool, test = ([row | {"label": renamed[row["label"]]} for row in rows] for rows in (pool, test))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if job.select_flags is None:
            labelled = common.split_pool(pool, 16, seed=1)[0]
        else:
            hidden = common.write_rows(folder / "pool.jsonl", common.records(pool))
            flags = [f"--labels={','.join(renamed.values())}", *job.flags, *job.select_flags]
            handful("select", hidden, *flags, "-o", folder / "todo.jsonl")
            todo = common.read_rows(folder / "todo.jsonl")
            labelled = [row | {"label": pool[int(row["row"])]["label"]} for row in todo]
        file = common.write_rows(folder / "labelled.jsonl", labelled)
        print(handful("train", file, *job.flags, *job.train_flags, "-o", folder / "model"))
        held_out = np.array(manifest.read(folder / "model")["held_out"] or [[0]])
        file = common.write_rows(folder / "test.jsonl", test[: job.test_rows])
        figures = json.loads(handful("evaluate", folder / "model", file, "--json"))
    return {
        "labelled rows": len(labelled),
        "test rows": figures["rows"],
        "accuracy": round(100 * figures["accuracy"], 1),
        "macro-F1": round(100 * figures["macro_f1"], 1),
        "mean confidence": round(100 * figures["mean_confidence"], 1),
        "estimate": round(100 * float(held_out.trace() / held_out.sum()), 1)
        if held_out.any()
        else None,
    }


if __name__ == "__main__":
    options = common.make_parser(__doc__, list(JOBS)).parse_args()
    for name in options.only:
        common.measure_once("main_job", name, run, JOBS[name], options.data)
