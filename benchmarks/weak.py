"""What 1,000 cheap labels add to 16 trusted rows a class, with the recipe `fast` and no codebook.

Parts are the sources. Each is given as `weak`, and also put together with the trusted rows.
"""

import random
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2

from benchmarks import common, peers, tasks
from benchmarks.reuse import reuse_features
from handful._util.sampling import draw_candidates

N_ROWS, FLIPPED, N_KEYWORDS = 1000, 0.15, 8
Source = Callable[[tasks.Given, list[str], list[str], random.Random], list[Any]]
"""From texts and their true labels to cheap ones."""


def flipped(given: tasks.Given, _: list[str], truths: list[str], dice: random.Random) -> list[Any]:
    others = {label: sorted(set(given.labels) - {label}) for label in given.labels}
    return [dice.choice(others[x]) if dice.random() < FLIPPED else x for x in truths]


def zero_shot(given: tasks.Given, texts: list[str], *_: object) -> list[Any]:
    """The answers of handful's own model from the definitions, with no labelled row."""
    return peers.SYSTEMS["defined-0"](given).predict(texts).tolist()


def keywords(_: tasks.Given, texts: list[str], truths: list[str], __: object) -> list[Any]:
    """Each class has the words that best set it apart. A text with none of them gets no label."""
    has = CountVectorizer(binary=True).fit_transform(texts).toarray()
    labels, hits = sorted(set(truths)), []
    for label in labels:
        is_own = np.array(truths) == label
        telling = chi2(has, is_own)[0] * (has[is_own].mean(0) > has.mean(0))
        hits.append(has[:, np.argsort(-telling)[:N_KEYWORDS]].sum(1))
    return [labels[row.argmax()] if row.any() else None for row in np.transpose(hits)]


def at_random(given: tasks.Given, texts: list[str], _: object, dice: random.Random) -> list[Any]:
    return dice.choices(sorted(set(given.labels)), k=len(texts))


SOURCES: dict[str, Source] = {
    "flipped": flipped,
    "zero-shot": zero_shot,
    "keywords": keywords,
    "random": at_random,
}


def measure(source: str, data: Path, task: str, seed: int) -> dict[str, Any]:
    given, test = tasks.draw(data, task, seed)
    truth_of = {row["text"]: row["label"] for row in tasks.read(data, task, "pool")}
    sample = draw_candidates(({"text": text} for text in given.pool), N_ROWS, 0).records
    texts = tasks.texts(sample)
    truths = [truth_of[text] for text in texts]
    cheap = SOURCES[source](given, texts, truths, random.Random(seed))
    taught = peers.figures(peers.train_recipe(given, "fast", weak=(texts, cheap)), given, test)
    merged = replace(given, texts=given.texts + texts, labels=given.labels + cheap)
    together = peers.figures(peers.train_recipe(merged, "fast"), given, test)
    right = round(100 * float(np.mean(np.array(cheap) == truths)), 1)
    return taught | {"together": together["macro-F1"], "cheap labels right": right}


if __name__ == "__main__":
    parser = common.make_parser(__doc__, list(SOURCES))
    parser.add_argument("--sets", nargs="+", type=int, default=[1], help="their seeds")
    options = parser.parse_args()
    reuse_features()
    for number, task_name, name in product(options.sets, tasks.WORK, options.only):
        arguments = name, options.data, task_name, number
        common.measure_once("weak", f"{task_name} {name} {number}", measure, *arguments)
