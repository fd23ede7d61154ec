"""Guessing the pool's labels when no row is labelled."""

from collections.abc import Sequence

import numpy as np

from handful.errors import HandfulError, listing
from handful.records import Floats, Label, Record
from handful.task import Task
from handful.task.label_names import asserted_label

UNCHECKED = (
    "No row is labelled by a person, so nothing has checked the model. Label an audit before you "
    "rely on it; 16 rows a class work far better."
)
MIN_POOL_ROWS = 20
GUESS_WEIGHT = 3.0  # from standardised scores to logits


def review_names(task: Task, pool: Sequence[Record]) -> None:
    """Refuse what names and descriptions cannot teach. ``pool`` has no copies."""
    if len(task.labels) < 2 or len(pool) < MIN_POOL_ROWS:
        raise HandfulError(
            "No row has both a text and a label. Label some texts first, or give two or more "
            f"--labels and a --pool of at least {MIN_POOL_ROWS} different texts."
        )
    if task.multi_label or len(pool[0]) > 1:
        what = "several labels a text" if task.multi_label else "pairs or entities"
        raise HandfulError(f"Names alone cannot teach {what}. Label some texts first.")
    if len(mute := [label for label in task.labels if not _says_something(task, label)]) > 1:
        raise HandfulError(
            f"The names {listing(mute)} say nothing about their texts, and no row is labelled. "
            "Rename them, give each a description in a --task file, or label some texts."
        )


def likeness(texts: Floats, names: Floats, targets: Floats, task: Task) -> Floats:
    """(texts, classes): the mean cosine with each class's name and description, standardised.

    ``texts`` and ``names`` are embeddings, and ``targets`` has the class of each name.
    """
    targets = targets * [_says_something(task, label) for label in task.labels]
    return standardised(texts @ names.T @ targets / np.maximum(targets.sum(0), 1))


def standardised(scores: Floats) -> Floats:
    """Without what a text scores on every name. Each name gets a mean of 0 and a spread of 1."""
    scores = scores - scores.mean(1, keepdims=True)
    return np.asarray((scores - scores.mean(0)) / np.maximum(scores.std(0), 1e-6))


def _says_something(task: Task, label: Label) -> bool:
    """A name such as "other" does not. Nor does "not X", which an encoder takes for X."""
    has_words = task.has_words_for(label) and asserted_label(task.labels) in (None, label)
    return has_words or bool(task.description_of(label))
