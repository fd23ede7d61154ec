"""Whether ``themes --model`` shows a class that the model never saw, at a tenth of a file."""

import random
from collections import Counter
from pathlib import Path

import numpy as np

import handful
from benchmarks import common, tasks
from benchmarks.reuse import reuse_features
from handful import defaults
from handful.model.features import deferred_encoder
from handful.records import Floats
from handful.selection.grouping import Theme, find_themes

TASKS = ("banking77", "chatbot-intents", "requirements", "crisis-tweets", "patient-feedback")
SEEDS = range(1, 11)
MAX_KNOWN_CLASSES = 16
MIN_NEW_ROWS, MAX_NEW_ROWS = 25, 60
CATCH_ALLS = ("out of scope", "other useful information", "miscellaneous")


def draw(data: Path, task: str, seed: int) -> tuple[list[str], Floats, Floats, list[bool]]:
    """A file's texts, their embeddings and novelty, and which are of the withheld class."""
    pool, test = (tasks.read(data, task, part) for part in ("pool", "test"))
    n_pool, n_test = (2000, 1000) if task == "banking77" else (1250, tasks.TEST_ROWS)
    random.Random(0).shuffle(pool)
    pool, test = pool[:n_pool], random.Random(0).sample(test, min(n_test, len(test)))
    sizes, generator = Counter(common.labels(pool + test)), random.Random(seed)
    names = generator.sample(sorted(sizes), len(sizes))
    new = next(x for x in names if sizes[x] >= MIN_NEW_ROWS and x not in CATCH_ALLS)
    known = [name for name in names if name != new][:MAX_KNOWN_CLASSES]
    labelled, rest = common.split_pool([x for x in pool + test if x["label"] in known], 16, seed)
    n_new = min(sizes[new], MAX_NEW_ROWS, len(rest) // 9)
    rows = generator.sample([x for x in pool + test if x["label"] == new], n_new)
    rows += rest[: 9 * n_new]
    model = handful.Classifier(recipe="fast").fit(tasks.texts(labelled), common.labels(labelled))
    texts = tasks.texts(rows)
    embeddings = deferred_encoder(defaults.ENCODER, None).embed(texts)
    return texts, embeddings, model.novelty(texts), [row["label"] == new for row in rows]


def purest(found: list[Theme], is_new: list[bool]) -> list[int]:
    """Of the first three groups, the one most of the new class: its rows of that class, and all."""
    counts = [[int(np.sum(np.array(is_new)[each.rows])), each.size] for each in found[:3]]
    return max(counts, key=lambda pair: pair[0] / pair[1], default=[0, 0])


def measure(data: Path, task: str) -> dict[str, list[list[int]]]:
    figures: dict[str, list[list[int]]] = {"with the model": [], "without": []}
    for seed in SEEDS:
        texts, embeddings, novelty, is_new = draw(data, task, seed)
        for name, given in zip(figures, (novelty, None), strict=True):
            figures[name].append(purest(find_themes(texts, embeddings, novelty=given), is_new))
    return figures


if __name__ == "__main__":
    options = common.make_parser(__doc__, list(TASKS)).parse_args()
    reuse_features()
    for name in options.only:
        common.measure_once("themes", name, measure, options.data, name)
