"""How well novelty tells texts that belong to no class: AUROC, beside the top probability's.

model:  the fast recipe, whose head is the one that every recipe's novelty comes from.
export: the first seed's model, exported with its pool.

oos-curekart has off-topic texts in its test rows alone. Of banking77, each seed withholds a quarter
of the classes; with "in the pool", their texts stay in the pool, unlabelled.
"""

import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import handful
from benchmarks import common, tasks
from benchmarks.reuse import reuse_features

CASES = ("oos-curekart", "banking77", "banking77, in the pool")
SEEDS = range(5)
POOL_ROWS = 2000
PER_CLASS = 16
CUT = 0.95


def draw(data: Path, case: str, seed: int) -> tuple[tasks.Given, list[common.Row]]:
    task = case.split(",")[0]
    pool, test = tasks.read(data, task, "pool"), tasks.read(data, task, "test")
    random.Random(0).shuffle(pool)
    pool, classes = pool[:POOL_ROWS], sorted(set(common.labels(pool)))
    withheld = random.Random(seed).sample(classes, len(classes) // 4) if task == "banking77" else []
    labelled, rest = common.split_pool(pool, PER_CLASS, seed)
    if case.endswith("in the pool"):
        rest += [row for row in labelled if row["label"] in withheld]
    else:
        rest = [row for row in rest if row["label"] not in withheld]
    labelled = [row for row in labelled if row["label"] not in withheld]
    given = tasks.Given(task, tasks.texts(labelled), common.labels(labelled), tasks.texts(rest))
    return given, random.Random(0).sample(test, tasks.TEST_ROWS)


def train(given: tasks.Given) -> handful.Classifier:
    return handful.Classifier(recipe="fast").fit(given.texts, given.labels, pool=given.pool)


def score(model: Any, test: list[common.Row]) -> dict[str, float]:
    texts, is_new = tasks.texts(test), ~np.isin(common.labels(test), model.classes_)
    novelty, top = model.novelty(texts), model.predict_proba(texts).max(1)
    read = ~np.isnan(top)
    figures = {
        "novelty": roc_auc_score(is_new[read], novelty[read]),
        "top probability": roc_auc_score(is_new[read], -top[read]),
        "novel texts above the cut": np.mean(novelty[is_new] > CUT),
        "ordinary texts above the cut": np.mean(novelty[~is_new] > CUT),
    }
    return {name: round(float(value), 3) for name, value in figures.items()}


def of_model(given: tasks.Given, test: list[common.Row]) -> dict[str, float]:
    return score(train(given), test)


def of_export(given: tasks.Given, test: list[common.Row]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder, texts = Path(name), [*given.texts, *given.pool]
        train(given).export(folder / "export", pool=texts, max_rows=POOL_ROWS)
        return score(handful.load(folder / "export"), test)


if __name__ == "__main__":
    options = common.make_parser(__doc__, ["model", "export"]).parse_args()
    reuse_features()
    for part in options.only:
        measure, seeds = (of_model, SEEDS) if part == "model" else (of_export, SEEDS[:1])
        for case, seed in ((case, seed) for seed in seeds for case in CASES):
            key = f"{part} {case} {seed}"
            common.measure_once("novelty", key, measure, *draw(options.data, case, seed))
