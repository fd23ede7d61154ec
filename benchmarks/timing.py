"""Training and prediction times beside SetFit's, on the first training set of `peers`.

Parts are the tasks. Needs `pip install setfit`, and an idle machine.
"""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import handful
from benchmarks import common, setfit_peer, tasks
from benchmarks.commands import command

TASKS = ["causal-claims"]
N_TEXTS = 250
SETFIT_STEPS = 8


def texts_a_second(model: Any, texts: list[str]) -> int:
    start = time.perf_counter()
    model.predict(texts)
    return round(len(texts) / (time.perf_counter() - start))


def time_setfit(given: tasks.Given, texts: list[str]) -> dict[str, float]:
    """Its steps cost alike, so a few stand for all."""
    ends: list[float] = []
    start = time.perf_counter()
    model = setfit_peer.train(
        given, SETFIT_STEPS + 1, stock=True, after_step=lambda: ends.append(time.perf_counter())
    )
    left_out = (setfit_peer.count_steps(given) - len(ends)) * (ends[-1] - ends[0]) / SETFIT_STEPS
    seconds = time.perf_counter() - start + left_out
    return {"training, s": round(seconds), "texts/s": texts_a_second(model, texts)}


def time_command(flags: list[str], given: tasks.Given, texts: list[str]) -> dict[str, float]:
    """The whole `train` command, with an empty feature cache."""
    rows = [{"text": t, "label": label} for t, label in zip(given.texts, given.labels, strict=True)]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HANDFUL_CACHE"], folder = scratch, Path(scratch) / "model"
        file = common.write_rows(Path(scratch) / "labelled.jsonl", rows)
        pool = common.write_rows(Path(scratch) / "pool.jsonl", [{"text": x} for x in given.pool])
        seconds, peak = command("train", file, *(x.format(pool=pool) for x in flags), "-o", folder)
        speed = texts_a_second(handful.load(folder), texts)
    return {"training, s": round(seconds), "GB": round(peak, 1), "texts/s": speed}


def measure(data: Path, task: str) -> dict[str, dict[str, float]]:
    given, test = tasks.draw(data, task, 1)
    texts, codebook = tasks.texts(test)[:N_TEXTS], f"--task={data / task / 'codebook.csv'}"
    systems = {
        "`fast`": ["--recipe=fast"],
        "definitions": [codebook],
        "definitions, `--pool`, head alone": [codebook, "--pool={pool}", "--set=max_shortfall=1"],
    }
    own = {name: time_command(flags, given, texts) for name, flags in systems.items()}
    return {"SetFit": time_setfit(given, texts)} | own


if __name__ == "__main__":
    options = common.make_parser(__doc__, TASKS).parse_args()
    for name in options.only:
        common.measure_once("timing", name, measure, options.data, name)
