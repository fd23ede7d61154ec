"""Gives the project's files and audits to the functions behind ``evaluate`` and ``shares``."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

import numpy as np

from handful.audits.audit import Audit
from handful.errors import HandfulError, plural
from handful.figures.evaluation import Evaluation, evaluate
from handful.figures.shares import Shares, check_countable, find_shares
from handful.labelling.coded import all_predictions
from handful.labelling.columns import groups_of
from handful.labelling.files import File
from handful.labelling.project import Project
from handful.labelling.store import Store
from handful.records import as_line
from handful.tables.groups import cells_of
from handful.tables.weights import read_weights

_N_QUOTES = 3


def evaluation(project: Project) -> Evaluation:
    """The model's figures on the audit of the file that is being worked on."""
    store, file = project.store, project.store.files.current
    _check_recoded(store)
    audit = _audit(store, [file])
    if audit is None:
        raise HandfulError("Nothing has been audited in this file. Label some random rows first.")
    drawn = project.model.predictions([file.pool.row_keys[row] for row in audit.rows])
    return evaluate(drawn, replace(audit, rows=np.arange(len(audit.rows))))


def reported_files(store: Store) -> list[File]:
    """The files that have an audit, or all if none has: counts and estimates must not mix."""
    files = list(store.files.read.values())
    drawn = {file.id: file.draw.drawn() for file in files}

    def has_answer(file: File) -> bool:
        keys = (file.pool.row_keys[row] for row in drawn[file.id].rows)
        return any(store.answers[key].labels is not None for key in keys)

    audited = [file for file in files if has_answer(file) or drawn[file.id].next is None]
    return audited if any(map(has_answer, audited)) else files


def shares(project: Project, by: Sequence[str], weight: str, *, quotes: bool) -> Shares:
    store = project.store
    store.follow_files()
    check_labels(store)
    files, names = reported_files(store), store.classes.names()
    for file in files:
        store.files.check_unchanged(file)
    keys = [key for file in files for key in file.pool.row_keys]
    cells = [cell for file in files for cell in cells_of(file.pool.table, weight)] if weight else []
    later = {file.id: file.draw.later() for file in files}
    audit = _audit(store, files, later)
    check_countable(has_rows=bool(store.rounds.reports()[-1]["rows"]), has_audit=bool(audit))
    return find_shares(
        all_predictions(project, keys),
        audit,
        later=np.array([key in later[file.id] for file in files for key in file.pool.row_keys]),
        known=[store.named(store.answers[key].training_labels, names) for key in keys],
        by={column: groups_of(files, column) for column in by},
        weights=read_weights(cells, np.array(keys) != "", weight) if weight else None,
        texts=[key and as_line(store.record(key)) for key in keys] if quotes else (),
        n_quotes=_N_QUOTES * quotes,
    )


def check_labels(store: Store) -> None:
    """Refuse unless each of the model's labels is still one of the codebook's."""
    _check_recoded(store)
    classes = store.classes.aliases("model").values()
    if len(set(classes) - {None}) < len(classes):
        raise HandfulError(
            "Labels have been merged, split or deleted since the training. Train again."
        )


def _check_recoded(store: Store) -> None:
    if split := store.answers.keys_in("split"):
        raise HandfulError(
            f"A label was split. Label its {plural(len(split), 'text')} again first."
        )


def _audit(store: Store, files: Sequence[File], later: Mapping[int, Set[str]] = {}) -> Audit | None:
    """One audit of the files laid end to end, with a stratum for each. None if it has no answer."""
    answers, names, start = store.answers, store.classes.names(), 0
    rows, labels, chances, strata, sources = [], [], [], [], []
    for stratum, file in enumerate(files):
        also = later.get(file.id, frozenset())
        drawn, keys = file.draw.drawn(also).rows, file.pool.row_keys
        rows += [start + row for row in drawn]
        labels += [store.named(answers[keys[row]].labels, names) for row in drawn]
        chances += [len(drawn) / max(file.draw.n_drawable(also), 1)] * len(drawn)
        strata += [stratum] * len(drawn)
        sources += [file.name] * len(drawn)
        start += len(keys)
    if all(each is None for each in labels):
        return None
    is_recorded = not any(file.draw.was_brought for file in files)
    arrays = np.array(chances), np.unique(strata, return_inverse=True)[1]
    return Audit(np.array(rows), labels, *arrays, sources, is_recorded=is_recorded)
