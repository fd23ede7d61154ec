"""What choosing the rows is worth, with the gold labels as the labeller.

names, defined: four rounds of `auto` against random rows, without and with the codebook. Both
                train `fast` with the pool, and are scored on the test rows.
hunts:          how many of 12 picks for a rare class have it, before any row is labelled.
"""

import random
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score

import handful
from benchmarks import common, tasks
from benchmarks.reuse import reuse_features
from handful import defaults
from handful._util.sampling import draw_candidates

TASKS = (*tasks.WORK, *tasks.YES_OR_NO)
N_TEXTS, SHARE_DRAWN = 600, 0.8  # of a task's pool, and of those as a seed's pool
ROUNDS = 4
N_HUNTED, RARE_SHARE = 12, 1 / 6


def pool_of(data: Path, task: str) -> dict[str, Any]:
    """Distinct texts in random order, with their labels."""
    rows = tasks.read(data, task, "pool")
    drawn = draw_candidates(common.records(rows), N_TEXTS, 0).positions
    return {rows[row]["text"]: rows[row]["label"] for row in drawn}


def task_of(data: Path, task: str, *, defined: bool) -> dict[str, Any]:
    definitions = tasks.definitions(data, task)
    entries = {label: {"description": text} for label, text in definitions.items()}
    return {"labels": entries if defined else list(definitions)}


def rounds(data: Path, name: str, seed: int, defined: bool) -> dict[str, float]:
    gold, task = pool_of(data, name), task_of(data, name, defined=defined)
    pool = random.Random(seed).sample(list(gold), int(SHARE_DRAWN * len(gold)))
    n, picked, test = (
        defaults.ROWS_PER_LABEL * len(task["labels"]),
        [],
        tasks.draw(data, name, 1)[1],
    )
    for _ in range(ROUNDS):
        given = {"labelled": picked, "labelled_as": [gold[x] for x in picked]} if picked else {}
        rows = handful.select(pool, n=n // ROUNDS, task=task, random_state=seed, **given)
        picked += [pool[row] for row in rows]

    def macro_f1(texts: list[str]) -> float:
        labels = [gold[text] for text in texts]
        answers = labels[:1] * len(test)  # which is all that rows of one class can teach
        if len(set(labels)) > 1:
            model = handful.Classifier(recipe="fast", task=task).fit(texts, labels, pool=pool)
            answers = model.predict(tasks.texts(test))
        return round(100 * f1_score(common.labels(test), answers, average="macro"), 1)

    return {"random": macro_f1(pool[:n]), "auto": macro_f1(picked)}


def hunts(data: Path, name: str) -> dict[str, list[float]]:
    """By class: the hits that chance gives, then those by name, by definition with the encoder
    alone, and by definition with the entailment model.
    """
    gold, named, defined = pool_of(data, name), *(task_of(data, name, defined=x) for x in (0, 1))
    texts, labels = list(gold), np.array(list(gold.values()))

    def hits(label: str, **asked: Any) -> int:
        return int(
            sum(labels[handful.select(texts, n=N_HUNTED, look_for=[label], **asked)] == label)
        )

    return {
        label: [
            round(N_HUNTED * count / len(texts), 2),
            hits(label, task=named),
            hits(label, task=defined, encoder=defaults.ENCODER),
            hits(label, task=defined),
        ]
        for label, count in Counter(gold.values()).items()
        if count < RARE_SHARE * len(texts) and label not in ("other", "miscellaneous")
    }


def lead(gaps: Any) -> str:
    """With Student's 95% interval over the seeds."""
    margin = stats.sem(gaps) * stats.t.ppf(0.975, len(gaps) - 1)
    return f"{np.mean(gaps):+.1f} ± {margin:.1f}".replace("-", "−")


def summary(seeds: list[int]) -> Iterator[str]:
    results = common.read_results("selecting")
    for part in ("names", "defined"):
        found = {x: [results.get(f"{part} {x} {seed}") for seed in seeds] for x in TASKS}
        pairs = {
            task: np.array([(each["random"], each["auto"]) for each in own]).T
            for task, own in found.items()
            if all(own)
        }
        pairs |= {"mean": np.mean(list(pairs.values()), 0)} if pairs else {}
        yield from (f"{part} | {x} | {a.mean():.1f} | {lead(b - a)}" for x, (a, b) in pairs.items())
    if classes := [x for task in TASKS for x in results.get(f"hunts {task}", {}).values()]:
        yield f"hunts | {len(classes)} classes | {np.mean(classes, 0).round(1)}"


if __name__ == "__main__":
    parser = common.make_parser(__doc__, ["names", "defined", "hunts"])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    options = parser.parse_args()
    reuse_features()
    warnings.simplefilter("ignore", handful.HandfulWarning)
    for each in options.tasks:
        for part, seed in ((x, y) for x in options.only if x != "hunts" for y in options.seeds):
            arguments = options.data, each, seed, part == "defined"
            common.measure_once("selecting", f"{part} {each} {seed}", rounds, *arguments)
        if "hunts" in options.only and each in tasks.WORK:
            common.measure_once("selecting", f"hunts {each}", hunts, options.data, each)
    print(*summary(options.seeds), sep="\n")
