"""What an entailment model is asked about a text, for each label."""

import re
from textwrap import shorten

from handful.records import Label
from handful.task.definition import Task
from handful.task.label_names import as_phrase, asserted_label, is_meaningful

_MAX_PER_LABEL = 3
_MAX_CHARACTERS = 300
_SENTENCE_END = re.compile(r"(?<=[\w)\"'”]{3}[.!?])\s+(?=[A-Z])")


def statements_of(task: Task) -> list[list[str]]:
    """For each label, what should be true of its texts: its description, or else its name.

    A name such as "other" or "C17" gives none. Nor does "not X" beside X, which says it all.
    """
    asserted = asserted_label(task.labels)
    own = [_of_label(task, label) for label in task.labels]
    if asserted is not None and own[task.labels.index(asserted)]:
        return [each if x == asserted else [] for x, each in zip(task.labels, own, strict=True)]
    return own


def has_definitions(task: Task) -> bool:
    return any(map(task.codebook.statements_of, task.labels))


def _of_label(task: Task, label: Label) -> list[str]:
    lines = task.codebook.statements_of(label)
    sentences = [sentence for line in lines for sentence in _SENTENCE_END.split(line)]
    if not sentences and is_meaningful(label):
        return [f"This text is about {as_phrase(label)}."]
    return [shorten(x, _MAX_CHARACTERS, placeholder="") or x for x in sentences[:_MAX_PER_LABEL]]
