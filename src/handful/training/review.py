"""What is worth saying about the labelled rows before training starts."""

from collections import Counter
from collections.abc import Sequence

from handful.errors import HandfulError, listing, note, warn
from handful.records import Examples, Label, Record, each_label
from handful.task import Task
from handful.task.statements import has_definitions
from handful.training.no_labels import says_something
from handful.training.recipes import Settings, reads_definitions

UNCHECKED = (
    "No row is labelled by a person, so nothing has checked the model. Label an audit before you "
    "rely on it; 16 rows a class work far better."
)
MIN_POOL_ROWS = 20


def review(examples: Examples, task: Task) -> None:
    counts = Counter(label for row in examples.labels for label in each_label(row))
    if task.multi_label and not (counts and len(task.labels) > 1):
        found = f"only the label {listing(list(counts))}" if counts else "no label"
        raise HandfulError(
            f"The rows have {found}. Label texts with at least two. For one yes or no, use two "
            "classes and --single-label."
        )
    _review_classes(task.labels, counts)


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
    if len(mute := [label for label in task.labels if not says_something(task, label)]) > 1:
        raise HandfulError(
            f"The names {listing(mute)} say nothing about their texts, and no row is labelled. "
            "Rename them, give each a description in a --task file, or label some texts."
        )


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
