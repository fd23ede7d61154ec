"""A file with what is known of its texts: the coded sheet and its review queue."""

from pathlib import Path

from handful.errors import HandfulError
from handful.labelling.files import File
from handful.labelling.project import Project
from handful.labelling.store import Store
from handful.model.coded_sheet import Coding, Columns, ReviewQueue
from handful.model.predictions import Predictions
from handful.tables import check_output, write_extended
from handful.tables.headings import AUDIT_LABEL, LABEL


def coding(predictions: Predictions, *, cautious: bool) -> Coding:
    """The columns of ``handful predict --labelled``. ``cautious`` adds those of ``--review``."""
    plain, has_novelty = Coding(status=True), predictions.novelty is not None
    return plain.for_review(predictions.decision, has_novelty=has_novelty) if cautious else plain


def review_queue(project: Project) -> list[str]:
    keys = project.store.pool.row_keys
    columns = _coded(project, keys, cautious=True)
    return [keys[row] for row in ReviewQueue().add(columns, keys).rows()]


def write_labels(store: Store, file: File, path: Path) -> None:
    _write(store, file, _labels(store, file), path)


def write_coded(project: Project, file: File, path: Path, *, cautious: bool) -> None:
    store = project.store
    if None in store.classes.aliases("model").values():
        raise HandfulError("The model still gives a label that is gone. Train again.")
    columns = _labels(store, file) | _coded(project, file.pool.row_keys, cautious=cautious)
    _write(store, file, columns, path)


def all_predictions(project: Project, keys: list[str]) -> Predictions:
    """The stored predictions.

    Refuses if any is missing: only a job, which can be cancelled, predicts whole files.
    """
    project.background.check_model()
    if set(keys) - {""} - project.store.rounds.outputs.keys():
        raise HandfulError("The model has not predicted every text yet.")
    return project.model.predictions(keys)


def _coded(project: Project, keys: list[str], *, cautious: bool) -> Columns:
    store, names = project.store, project.store.classes.names()
    predictions = all_predictions(project, keys)
    given = [store.named(store.answers[key].labels, names) for key in keys]
    return coding(predictions, cautious=cautious).columns(predictions, given)


def _labels(store: Store, file: File) -> Columns:
    """Only the rows that were drawn have an ``audit_label``, so that they stay a random sample."""
    names = store.classes.names()
    answers, drawn = [store.answers[key] for key in file.pool.row_keys], set(file.draw.drawn().rows)
    audited = (each.labels if row in drawn else None for row, each in enumerate(answers))
    return {
        LABEL: [store.named(each.training_labels, names) for each in answers],
        AUDIT_LABEL: [store.named(labels, names) for labels in audited],
    }


def _write(store: Store, file: File, columns: Columns, path: Path) -> None:
    store.files.check_unchanged(file)
    check_output(path, file.pool.table)
    rows, labels = zip(*columns.values(), strict=True), list(store.classes.names().values())
    write_extended(file.pool.table, list(columns), rows, path, labels=labels)
