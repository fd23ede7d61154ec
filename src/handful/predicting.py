"""Prediction as Python users call it, for a trained model and an export alike.

What needs scipy is imported where it is used, since the install that only runs exports lacks it.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from handful._util.outputs import claim_output
from handful._util.progress import track
from handful.annotations import Annotation, Purpose, as_examples
from handful.errors import HandfulError, listing, plural, warn
from handful.explaining.explainer import Explainer
from handful.model.coded_sheet import Coding, ReviewQueue
from handful.model.decision import Decision
from handful.model.predictions import predict
from handful.model.predictor import Predictor, check_novelty
from handful.records import Label, Record, copy_key, is_blank
from handful.tables import to_records
from handful.tables.given import given_annotations
from handful.tables.groups import Groups, find_groups
from handful.tables.in_memory import to_cells
from handful.tables.weights import read_weights

File: TypeAlias = str | os.PathLike[str]


class Predicting:
    """Where a method takes people's labels, they are any of these:

    - an item for each text, with None where there is none, or a dict by position;
    - a pair ``(texts, labels)`` of other texts;
    - the path of a labelled file, or a list of paths.
    """

    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Probabilities shaped (texts, classes). A blank text gets a row of NaN."""
        return np.asarray(predict(self._predictor(), self._records(X)).probabilities)

    def novelty(self, X: Any) -> NDArray[np.float64]:
        """For each text, the share of ordinary texts that look more familiar: from 0 to 1.

        Near 1, the text probably belongs to no class. A blank text gets NaN.
        """
        check_novelty(model := self._predictor())
        return np.asarray(predict(model, self._records(X), "Looking for novel texts").novelty)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label of each text, or None for a blank one or one below its threshold.

        With several labels a text, a list of them or, if ``fit`` got one, an indicator matrix.
        """
        decision = self._decision()
        if decision.as_matrix:
            return decision.choose(self.predict_proba(X)).astype(int)
        labels = [each.label for each in decision.answers(self.predict_proba(X))]
        if decision.multi_label:
            return np.fromiter(map(_plain, labels), object)
        return np.array(labels, dtype=object if None in labels else self.classes_.dtype)

    def answers(
        self,
        X: Any,
        y: Any = None,
        *,
        min_confidence: float | None = None,
        max_novelty: float | None = None,
        review: bool = False,
    ) -> dict[str, list[Any]]:
        """The columns that ``handful predict`` adds: ``prediction``, ``confidence``, ``status``,
        ``suggestion`` and, if the codebook has themes, ``parent``.

        ``y`` has your own labels, which win for every copy of a text. ``max_novelty`` adds the
        column ``novelty``. ``review`` sets the limits that ``--review`` does.
        """
        columns = self._coded(self._records(X), y, Coding(min_confidence, max_novelty), review)
        return {name: list(map(_plain, cells)) for name, cells in columns.items()}

    def review(
        self,
        X: Any,
        y: Any = None,
        *,
        min_confidence: float | None = None,
        max_novelty: float | None = None,
    ) -> list[int]:
        """The positions of the unsure and the novel texts, each once, the least sure first."""
        records = self._records(X)
        columns = self._coded(records, y, Coding(min_confidence, max_novelty), review=True)
        return list(ReviewQueue().add(columns, map(copy_key, records)).rows())

    def explain(self, X: Any, *, labelled: Any = None) -> list[dict[str, Any]]:
        """For each text, ``because``: the words whose removal changes its likeliest answer most.

        With people's labels in ``labelled``, ``similar`` has the rows that are most like it.
        """
        records, examples = self._records(X), None
        if labelled is not None:
            examples = as_examples(self._given(records, labelled), {})
        explainer = Explainer(self._predictor(), examples)
        with track("Explaining", len(records)) as advance:
            return [each.to_json() for each in explainer.explain(records, advance)]

    def evaluate(
        self,
        X: Any,
        y: Any,
        *,
        precision: float | None = None,
        against: Any = None,
        labelled: Any = None,
        report: File | None = None,
        force: bool = False,
    ) -> dict[str, Any]:
        """The figures of ``handful evaluate --json``, on the rows that were not trained on.

        Args:
            X: The texts.
            y: People's labels for a random sample of them.
            precision: Also find the thresholds that keep it.
            against: Another model, or another's answer for each text, to compare with.
            labelled: The training rows, for a model that cannot tell them itself.
            report: Also write the report to this .html file, which only ``force`` replaces.
        """
        from handful.figures.jobs import evaluate_model
        from handful.reports.evaluation import check_name, write_evaluation

        records, path = self._records(X, quiet=True), None if report is None else Path(report)
        other: Predictor | list[Annotation] | None = None
        if isinstance(against, Predicting):
            other = against._predictor()
        elif against is not None:
            other = self._given(records, against)
        if path:
            check_name(path)
        with claim_output(path, force=force, inputs=()):
            found, rows = evaluate_model(
                self._predictor(),
                self._given(records, y, "audit"),
                labelled=self._given(records, labelled),
                against=other,
                precision=precision,
            )
            if path:
                write_evaluation(found, rows, path, title="Evaluation", other="the other")
        return found.to_json()

    def thresholds(
        self, X: Any, audit: Any, *, precision: float, keep: bool = False
    ) -> dict[Label, dict[str, Any]]:
        """The confidence from which each label has this precision, as ``handful evaluate`` finds.

        ``audit`` is as in ``shares``. With ``keep``, they hold for this model from now on.
        """
        from handful.figures.jobs import evaluate_model

        given = self._given(self._records(X, quiet=True), audit, "audit")
        found = evaluate_model(self._predictor(), given, precision=precision)[0].thresholds
        assert found
        if keep:
            self._set_decision(found.decision())
        return {label: asdict(each) for label, each in found.labels.items()}

    def shares(
        self,
        X: Any,
        audit: Any = None,
        *,
        by: Any = None,
        weight: Any = None,
        labelled: Any = None,
        quotes: int = 0,
        report: File | None = None,
        force: bool = False,
    ) -> dict[str, Any]:
        """Each label's share of the texts, as ``handful shares --json`` has it.

        Args:
            X: Every text of the pool, copies too.
            audit: People's labels for a random sample of them, which give intervals. In a dict
                by position, None is a row that was drawn and not answered.
            by: Each text's group or date. A data frame or a dict of two gives a cross-table.
            weight: Each text's survey weight.
            labelled: People's labels for other rows, which count as known.
            quotes: How many typical texts to give for each label.
            report: Also write them to this file, as ``-o`` does, which only ``force`` replaces.
        """
        from handful.figures.jobs import shares_of_pool
        from handful.figures.shares import NO_INTERVAL
        from handful.reports.shares import kind_of, save_shares

        model, records = self._predictor(), self._records(X)
        path, weights = None if report is None else Path(report), None
        if weight is not None:
            has_text = np.array([not is_blank(x, model.decision.ignore) for x in records], bool)
            weights = read_weights(_column(weight, "weight", len(records)), has_text, "weight")
        if path:
            kind_of(path)
        with claim_output(path, force=force, inputs=()):
            found = shares_of_pool(
                model,
                {"the pool": lambda: records},
                None if audit is None else self._given(records, audit, "audit"),
                self._given(records, labelled),
                by=_groups(by, len(records)),
                weights=weights,
                n_quotes=quotes,
            )
            if path:
                save_shares(
                    found, path, title="What people wrote", codebook=model.decision.codebook
                )
        if audit is None:
            warn(NO_INTERVAL)
        return found.to_json()

    def _coded(
        self, records: Sequence[Record], y: Any, coding: Coding, review: bool
    ) -> dict[str, list[Any]]:
        model, known = self._predictor(), as_examples(self._given(records, y), {})
        if review:
            coding = coding.for_review(model.decision, has_novelty=model.has_novelty)
        label_of = dict(zip(map(copy_key, known.records), known.labels, strict=True))
        given = [label_of.get(copy_key(record)) for record in records]
        coding = replace(coding, min_confidence=coding.min_confidence or 0)
        return coding.columns(predict(model, records), given)

    def _given(
        self, records: Sequence[Record], labels: Any, purpose: Purpose | None = None
    ) -> list[Annotation]:
        model = self._predictor()
        return given_annotations(
            labels, records, model.decision.task, model.fields, model.columns, purpose
        )

    def _decision(self) -> Decision:
        return replace(self._predictor().decision, labels=tuple(self.classes_.tolist()))

    def _set_decision(self, decision: Decision) -> None:
        raise NotImplementedError

    def _records(self, X: Any, *, quiet: bool = False) -> Sequence[Record]:
        model = self._predictor()
        records, _ = to_records(X, model.fields, model.columns)
        blank = [row for row, x in enumerate(records) if is_blank(x, model.decision.ignore)]
        if blank and not quiet:
            warn(f"No prediction for {plural(len(blank), 'blank text')}, at {listing(blank)}.")
        return records

    def _predictor(self) -> Predictor:
        raise NotImplementedError

    def _set_classes(self, model: Predictor) -> None:
        # NumPy would turn a mix of types into one, and strings into its own.
        plain = {type(label) for label in model.labels} in ({int}, {float}, {bool})
        self.classes_ = np.array(model.labels, dtype=None if plain else object)


def _plain(cell: Any) -> Any:
    return list(cell) if isinstance(cell, tuple) else cell


def _column(data: Any, name: str, n_rows: int) -> list[Any]:
    if len(cells := to_cells(data, name)) != n_rows:
        raise HandfulError(f"{name} needs an item for each of the {plural(n_rows, 'text')}.")
    return cells


def _groups(by: Any, n_rows: int) -> dict[str, Groups] | None:
    if by is None:
        return None
    is_several = isinstance(by, Mapping) or hasattr(by, "columns")
    names = list(getattr(by, "columns", by)) if is_several else []
    columns = {str(x): by[x] for x in names} or {str(getattr(by, "name", None) or "group"): by}
    return {name: find_groups(_column(own, "by", n_rows), name) for name, own in columns.items()}
