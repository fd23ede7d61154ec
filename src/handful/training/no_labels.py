"""Guessing the pool's labels when no row is labelled."""

import numpy as np

from handful.records import Floats, Label
from handful.task import Task
from handful.task.label_names import asserted_label

GUESS_WEIGHT = 3.0  # from standardised scores to logits


def likeness(texts: Floats, names: Floats, targets: Floats, task: Task) -> Floats:
    """(texts, classes): the mean cosine with each class's name and description, standardised.

    ``texts`` and ``names`` are embeddings, and ``targets`` has the class of each name.
    """
    targets = targets * [says_something(task, label) for label in task.labels]
    return standardised(texts @ names.T @ targets / np.maximum(targets.sum(0), 1))


def standardised(scores: Floats) -> Floats:
    """Subtract each text's mean score, then give each name a mean of 0 and a spread of 1."""
    scores = scores - scores.mean(1, keepdims=True)
    return np.asarray((scores - scores.mean(0)) / np.maximum(scores.std(0), 1e-6))


def says_something(task: Task, label: Label) -> bool:
    """A name such as "other" does not. Nor does "not X", which an encoder takes for X."""
    has_words = task.has_words_for(label) and asserted_label(task.labels) in (None, label)
    return has_words or bool(task.description_of(label))
