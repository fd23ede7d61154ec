"""Speed and memory on the CPU. Each part runs both of its sides; run it on an idle machine."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

import handful
from benchmarks import common
from benchmarks.baseline import Baseline
from benchmarks.commands import command
from handful.backbones.pretrained import load_masked_lm
from handful.defaults import MODEL
from handful.selection.scoring import zero_shot_scorer
from handful.tables import read_task
from tests.tiny import save_masked_lm

Figures = dict[str, float]
TASK = read_task(common.TASKS / "sst2.toml")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def make_baseline() -> Baseline:
    words = [TASK.phrases_of(label)[0] for label in TASK.labels]
    return Baseline(MODEL, [prompt.template for prompt in TASK.prompts], words)


def scoring(data: Path, _: Path) -> Figures:
    records = common.records(common.read_rows(data / "sst2" / "pool.jsonl")[:128])
    texts = [record["text"] for record in records]
    baseline, lm = make_baseline(), load_masked_lm(MODEL, torch.device("cpu"))
    scorer = zero_shot_scorer(lm, TASK)
    rounds = [
        (
            seconds(lambda: baseline.score(texts)),
            seconds(lambda: scorer.score(records, with_features=False)),
        )
        for _ in range(3)
    ]
    plain, tuned = map(statistics.median, zip(*rounds, strict=True))
    n_clozes = len(records) * len(TASK.prompts)
    return {
        "baseline clozes/s": n_clozes / plain,
        "handful clozes/s": n_clozes / tuned,
        "speed-up": plain / tuned,
    }


def training(data: Path, _: Path) -> Figures:
    rows = common.read_rows(data / "sst2" / "splits" / "random-42.jsonl")
    texts, labels = [row["text"] for row in rows], common.labels(rows)
    meal = handful.Classifier(recipe="meal", task=TASK, settings={"runs": 1}, device="cpu")
    plain = seconds(lambda: make_baseline().train(texts, list(map(TASK.labels.index, labels))))
    tuned = seconds(lambda: meal.fit(texts, labels))
    return {
        "baseline, one run, s": plain,
        "meal, one run, s": tuned,
        "meal speed-up": plain / tuned,
    }


def memory(data: Path, scratch: Path) -> Figures:
    """To save time each run takes two steps, so this is a lower bound on a whole training."""
    pool = common.read_rows(data / "agnews" / "pool.jsonl")
    rows = common.distinct([row | {"text": " ".join([row["text"]] * 15)} for row in pool], 5000)
    file = common.write_rows(scratch / "long.jsonl", rows)
    flags = ["--prompts=topic", "--set=max_steps=2"]
    return {"5,000 long rows, GB": command("train", file, *flags, "-o", scratch / "model")[1]}


def selection(data: Path, scratch: Path) -> Figures:
    rows = common.distinct(common.read_rows(data / "sst2" / "pool.jsonl"), 100_000)
    figures = {}
    for count in (5000, 100_000):
        pool = common.write_rows(scratch / "pool.jsonl", common.records(rows[:count]))
        flags = ["--labels=positive,negative", "-o", scratch / "todo.jsonl"]
        figures[f"select from {count:,}, s"] = command("select", pool, *flags)[0]
    return figures


def growth(data: Path, scratch: Path) -> Figures:
    """A toy model reaches sizes at which memory that grew with the rows would show."""
    pool, toy = common.read_rows(data / "trec" / "pool.jsonl"), scratch / "toy"
    labelled = common.write_rows(scratch / "labelled.jsonl", common.split_pool(pool, 2, 0)[0])
    flags = [f"--model={save_masked_lm('roberta', toy)}", f"--set=encoder={toy}"]
    command("train", labelled, *flags, "-o", scratch / "model")
    figures = {}
    for count in (10_000, 100_000):
        rows = common.records(common.distinct(pool, count))
        job = scratch / "model", common.write_rows(scratch / "in.jsonl", rows)
        figures[f"{count:,} rows, GB"] = command("predict", *job, "-o", scratch / "out.csv")[1]
    return figures


PARTS = {part.__name__: part for part in (scoring, training, memory, selection, growth)}


def measure(name: str, data: Path) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        return {key: round(value, 2) for key, value in PARTS[name](data, Path(scratch)).items()}


if __name__ == "__main__":
    options = common.make_parser(__doc__, list(PARTS)).parse_args()
    for part in options.only:
        common.measure_once("speed", part, measure, part, options.data)
