"""How well `fast` and cleanlab find wrong labels that are planted in the training sets of `peers`.

Parts are the tasks. Needs `pip install cleanlab`.
"""

import random
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

from benchmarks import common, peers, tasks
from benchmarks.reuse import reuse_features
from handful.records import Floats
from handful.tables import read_task
from handful.training.fitting import fit
from handful.training.recipes import RECIPES

TASKS = [*tasks.WORK, *tasks.YES_OR_NO]
WRONG_SHARE = 0.1
N_TRIALS = 5
CLEANLAB_FOLDS = 10


def plant(given: tasks.Given, seed: int) -> tasks.Given:
    generator, labels = random.Random(seed), list(given.labels)
    for row in generator.sample(range(len(labels)), round(WRONG_SHARE * len(labels))):
        labels[row] = generator.choice(sorted(set(given.labels) - {labels[row]}))
    return replace(given, labels=labels)


def handful_doubts(given: tasks.Given) -> Floats:
    rows = [{"text": t, "label": label} for t, label in zip(given.texts, given.labels, strict=True)]
    task, recipe = read_task(None), RECIPES["fast"]
    _, report = fit(common.examples(rows), task, recipe, recipe="fast", device="cpu", seed=0)
    doubts = np.zeros(len(rows))
    doubts[[each.row for each in report.doubts]] = range(len(report.doubts), 0, -1)
    return doubts


def cleanlab_doubts(given: tasks.Given) -> Floats:
    classes = np.unique(given.labels, return_inverse=True)[1]
    model = peers.train_embeddings(given)
    held_out = cross_val_predict(
        model[1],
        model[0].transform(given.texts),
        classes,
        cv=CLEANLAB_FOLDS,
        method="predict_proba",
    )
    return -get_label_quality_scores(classes, held_out)


def measure(data: Path, task: str) -> dict[str, float]:
    """Average precision: a random order gets about the share of wrong labels."""
    right, _ = tasks.draw(data, task, 1)
    trials = [plant(right, seed) for seed in range(N_TRIALS)]
    figures = {}
    for name, doubts in {"fast": handful_doubts, "cleanlab": cleanlab_doubts}.items():
        precisions = (
            average_precision_score(np.not_equal(each.labels, right.labels), doubts(each))
            for each in trials
        )
        figures[name] = round(100 * mean(precisions), 1)
    return figures


if __name__ == "__main__":
    options = common.make_parser(__doc__, TASKS).parse_args()
    reuse_features()
    for part in options.only:
        common.measure_once("doubts", part, measure, options.data, part)
