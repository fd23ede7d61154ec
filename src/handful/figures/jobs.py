"""From a model, texts and people's annotations to figures: what Python and the commands call."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import poisson

from handful.annotations import Annotation, check_current, in_present_names, resolve
from handful.audits.audit import DRAW_ONE, Audit
from handful.audits.matching import alone, match
from handful.audits.pool import HashedPool, text_hash
from handful.errors import HandfulError, listing, note, plural, warn
from handful.figures.evaluation import Evaluation, evaluate
from handful.figures.shares import Shares, check_countable, find_shares
from handful.model.predictions import predict
from handful.model.predictor import Predictor
from handful.records import Floats, Mask, Record, RowLabel, as_line, copy_key, each_label, labels_of
from handful.tables.groups import Groups
from handful.tables.texts import Texts

_SUSPICIOUS = 1e-3


def evaluate_model(
    model: Predictor,
    annotations: Sequence[Annotation],
    *,
    labelled: Sequence[Annotation] = (),
    against: Predictor | list[Annotation] | None = None,
    precision: float | None = None,
) -> tuple[Evaluation, list[Annotation]]:
    """The figures, and the rows that the evaluation's positions refer to.

    ``labelled`` names training texts to a model that cannot tell them itself. ``against`` is
    another's answers, or another model: then only rows that neither was trained on count.
    """
    annotations, caveat = _without_picks(annotations)
    rows, audit = alone(annotations)
    records = [each.record for each in rows]
    _check_known(audit.labels, model)
    seen = _seen(model, records, labelled)
    if seen is not None and audit.is_recorded and model.seen.is_readable:
        caveat = _if_spent(model, audit, {copy_key(records[row]) for row in np.flatnonzero(seen)})
    if against and not isinstance(against, list):
        own = [each for each in (seen, _seen(against, records, labelled)) if each is not None]
        seen = np.any(own, axis=0) if own else None
    found = evaluate(replace(predict(model, records), seen=seen), audit, caveat=caveat)
    if precision is not None:
        found = found.with_thresholds(precision)
    if absent := [label for label, each in found.metrics.per_class.items() if not each.rows]:
        note(f"No row is labelled {listing(absent)}, so the figures say nothing of those texts.")
    if against is not None:
        found = found.compared_with(_answers_of(against, records, model))
    if model.decision.thresholds and precision is None:
        note("These figures count every row, also those below the model's thresholds.")
    return found, rows


def shares_of_pool(
    model: Predictor,
    texts: Texts,
    audited: Sequence[Annotation] | None,
    labelled: Sequence[Annotation] = (),
    *,
    by: Mapping[str, Groups] | None = None,
    weights: Floats | None = None,
    n_quotes: int = 0,
) -> Shares:
    """``labelled`` are people's answers that were not drawn at random, and count as known."""
    check_countable(has_rows=not model.seen.is_empty, has_audit=audited is not None)
    pool = HashedPool.of(texts.parts, model.decision.ignore)
    audit = None if audited is None else match(pool, audited)
    known = _known(pool, labelled, audited or ())
    predictions = predict(model, texts, logits=False)
    if audit:
        predictions = replace(predictions, seen=_seen(model, texts, labelled))
    lines = list(map(as_line, texts)) if n_quotes else []
    return find_shares(
        predictions, audit, known=known, by=by, weights=weights, texts=lines, n_quotes=n_quotes
    )


def _known(
    pool: HashedPool, labelled: Sequence[Annotation], audited: Sequence[Annotation]
) -> list[RowLabel | None] | None:
    """Each pool row's label in ``labelled``. A file's row that is in the audit is left to that."""
    places = {each.place for each in audited if each.source and each.label is not None}
    check_current(answers := resolve(x for x in labelled if x.place not in places))
    label_of = {text_hash(each.record): each.label for each in answers}
    return list(map(label_of.get, pool.keys.tolist())) if label_of else None


def _answers_of(
    other: Predictor | list[Annotation], records: Sequence[Record], model: Predictor
) -> list[RowLabel | None]:
    """The other side's answer for each record, in ``model``'s names for the labels."""
    if not isinstance(other, list):
        if set(other.fields) != set(model.fields) or other.decision.kind != model.decision.kind:
            raise HandfulError(
                "The two models differ in their fields, or in whether a text has several labels. "
                "Compare models of one task."
            )
        guesses = predict(other, records, "Asking the other model").likeliest_labels()
        other = in_present_names(list(map(Annotation, records, guesses)), model.decision.task)
    answer_of = {copy_key(each.record): each.label for each in resolve(other, quiet=True)}
    answers = [answer_of.get(copy_key(record)) for record in records]
    if n_missing := answers.count(None):
        note(f"The other side has no answer for {plural(n_missing, 'row')}, which counts as wrong.")
    return answers


def _seen(
    model: Predictor, records: Iterable[Record], labelled: Sequence[Annotation]
) -> Mask | None:
    if model.seen.is_readable:
        return np.array(model.seen.among(records), bool)
    if keys := {copy_key(each.record) for each in labelled if each.purpose == "training"}:
        return np.array([copy_key(record) in keys for record in records], bool)
    warn(
        "This model cannot tell here which texts it was trained on: it is another user's, or from "
        "release 0.1. If the audit holds any of them, they flatter it. Name the training files "
        "with --labelled."
    )
    return None


def _without_picks(annotations: Sequence[Annotation]) -> tuple[list[Annotation], str | None]:
    """Picked rows are measured only if there are no others, and then with a caveat."""
    picked = list(dict.fromkeys(each.source for each in annotations if each.is_picked))
    others = [each for each in annotations if not each.is_picked]
    if any(each.label is not None and not each.is_correction for each in others):
        if picked:
            note(f"The rows of {listing(picked)} were picked and not drawn, so they are left out.")
        return others, None
    caveat = f"These rows were picked, so they are no audit, and say little of others. {DRAW_ONE}"
    return [replace(each, origin=None, row=None) for each in resolve(annotations)], caveat


def _if_spent(model: Predictor, audit: Audit, seen: set[tuple[str, ...]]) -> str | None:
    """A caveat, if the model was trained on more of the audit's texts than chance explains.

    People train on the rows that a model got wrong, so the remaining rows flatter it.
    """
    if poisson.sf(len(seen) - 1, len(model.seen) * audit.chances.max()) > _SUSPICIOUS:
        return None
    return (
        f"The model was trained on {plural(len(seen), 'text')} of this audit, more than chance "
        "explains, so the rest is no random sample. Draw another with `handful select --audit "
        "--seed 1`."
    )


def _check_known(answers: Sequence[RowLabel | None], model: Predictor) -> None:
    if unknown := labels_of(answers, model.labels)[len(model.labels) :]:
        labels = [label for each in answers if each is not None for label in each_label(each)]
        problem = f"The model knows the labels {listing(model.labels)}, but not {listing(unknown)}"
        if set(labels) <= set(unknown):
            raise HandfulError(f"{problem}. Use the model's names, or another --label-column.")
        warn(f"{problem}. That counts as {plural(sum(x in unknown for x in labels), 'error')}.")
