"""What is worth saying about the labelled rows before training starts."""

from collections import Counter
from collections.abc import Sequence

from handful.errors import HandfulError, listing, note, warn
from handful.records import Examples, Label, each_label
from handful.task import Task
from handful.task.statements import has_definitions
from handful.training.recipes import Settings, reads_definitions


def review(examples: Examples, task: Task) -> None:
    counts = Counter(label for row in examples.labels for label in each_label(row))
    if task.multi_label and not (counts and len(task.labels) > 1):
        found = f"only the label {listing(list(counts))}" if counts else "no label"
        raise HandfulError(
            f"The rows have {found}. Label texts with at least two. For one yes or no, use two "
            "classes and --single-label."
        )
    _review_classes(task.labels, counts)


def advise_definitions(task: Task, settings: Settings, *, english: bool, n_fields: int) -> None:
    if reads_definitions(settings, english=english, n_fields=n_fields) and not has_definitions(
        task
    ):
        note(
            "One sentence on what each label means would gain 2 to 4 points of macro-F1. Give "
            "--task a table with the columns label and description."
        )


def _review_classes(classes: Sequence[Label], counts: Counter[Label]) -> None:
    if len(classes) < 2:
        raise HandfulError(
            f"Every row has the label {classes[0]!r}, and a classifier needs two classes. "
            "Label some texts of another class."
        )
    if empty := [label for label in classes if not counts[label]]:
        warn(
            f"No row is labelled {listing(empty)}. Such a class is predicted from its name "
            "alone, and rarely: label some examples of it."
        )
    if single := [label for label in classes if counts[label] == 1]:
        warn(f"Only one row is labelled {listing(single)}. About 16 a class work far better.")
