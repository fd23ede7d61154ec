"""Prediction as Python users call it, for a trained model and an export alike.

What needs scipy is imported where it is used, since the install that only runs exports lacks it.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from handful._util.outputs import claim_output
from handful._util.progress import track
from handful.annotations import Annotation, as_examples, labels_by_text
from handful.errors import HandfulError, listing, plural, warn
from handful.explaining.explainer import Explainer
from handful.model.coded_sheet import Coding, ReviewQueue
from handful.model.decision import Decision
from handful.model.predictions import predict
from handful.model.predictor import Predictor, check_novelty
from handful.quality.precision import check_precision
from handful.records import Label, Record, copy_key, is_blank
from handful.storage.manifest import MANIFEST
from handful.storage.opening import find_folder, open_predictor
from handful.tables import Inputs, Table
from handful.tables.inputs import as_tables, file_names
from handful.tables.sheets import claim_table
from handful.tables.texts import Texts

File: TypeAlias = str | os.PathLike[str]


class Figures(dict[str, Any]):
    """What a command prints with ``--json``."""

    text = ""
    """What it prints without."""
    basis = ""
    """The sentences of that text that say what the figures rest on."""


class Predicting:
    """Wherever a method takes texts, they may be a file from ``handful.read``, or a list of those.

    Where it takes people's labels, they are any of these:

    - an item for each text, with None where there is none, or a dict by position;
    - a pair ``(texts, labels)`` of other texts;
    - a labelled file, by its path or from ``handful.read``, or a list of those.
    """

    classes_: NDArray[Any]
    device: str | None
    _trained: Predictor
    _folder: Path | None = None  # which no output may change
    _name = "The model"  # for a report's title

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
        if self.classes_.dtype == object or not all(isinstance(x, Label) for x in labels):
            return np.fromiter(map(_plain, labels), object)
        return np.array(labels, dtype=self.classes_.dtype)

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
        _, columns = self._coded(X, y, Coding(min_confidence, max_novelty), review)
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
        records, columns = self._coded(X, y, Coding(min_confidence, max_novelty), review=True)
        return list(ReviewQueue().add(columns, map(copy_key, records)).rows())

    def explain(self, X: Any, *, labelled: Any = None) -> list[dict[str, Any]]:
        """For each text, ``because``: the words whose removal changes its likeliest answer most.

        With people's labels in ``labelled``, ``similar`` has the rows that are most like it.
        """
        texts, examples = self._inputs().texts(X), None
        if labelled is not None:
            examples = as_examples(self._labels(labelled, texts), {})
        explainer, records = Explainer(self._predictor(), examples), self._records(texts)
        with track("Explaining", len(records)) as advance:
            return [each.to_json() for each in explainer.explain(records, advance)]

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        *,
        precision: float | None = None,
        keep: bool = False,
        against: Any = None,
        labelled: Any = None,
        report: File | None = None,
        force: bool = False,
    ) -> Figures:
        """The figures of ``handful evaluate --json``, on the rows that were not trained on.

        The dict's ``text`` is what the command prints without ``--json``.

        Args:
            X: The texts, or labelled files.
            y: People's labels for a random sample of the texts.
            precision: Also find the thresholds that keep it.
            keep: Let those thresholds hold for this model from now on.
            against: Another model or its folder, or another's answer for each text, to compare
                with. For files, it may be the name of a column.
            labelled: The training rows, for a model that cannot tell them itself.
            report: Also write the report to this .html file, which only ``force`` replaces.
        """
        from handful.figures.jobs import evaluate_model
        from handful.reports.evaluation import check_name, in_words, write_evaluation

        if precision is not None:
            check_precision(precision)
        if path := Path(report) if report else None:
            check_name(path)
        files, name = file_names(X, y), against if isinstance(against, str) else "the other"
        inputs = [self._folder, *files, *file_names(labelled)]
        with claim_output(path, force=force, inputs=inputs, also_read=file_names(against)):
            tables = as_tables(X, paths=True) if y is None else []
            texts = Texts.of([], {}) if tables else self._inputs().texts(X)
            found, rows = evaluate_model(
                self._predictor(),
                self._inputs().labels(tables or y, texts, "audit"),
                labelled=self._labels(labelled, texts),
                against=None if against is None else self._other(against, tables, texts),
                precision=precision,
            )
            if keep and found.thresholds:
                self._trained = self._predictor().with_decision(found.thresholds.decision())
            if path:
                title = f"{self._name} on {', '.join(Path(x).name for x in files) or 'your labels'}"
                write_evaluation(found, rows, path, title=title, other=name)
        figures = Figures(found.to_json())
        figures.text, figures.basis = in_words(found, name), f"Measured on {found.scope()}"
        figures.basis += f"\n{found.thresholds.promise()}" if found.thresholds else ""
        return figures

    def thresholds(
        self, X: Any, audit: Any = None, *, precision: float, keep: bool = False
    ) -> dict[Label, dict[str, Any]]:
        """The confidence from which each label has this precision: a part of ``evaluate``.

        ``audit`` is as in ``shares``. With ``keep``, they hold for this model from now on.
        """
        return dict(self.evaluate(X, audit, precision=precision, keep=keep)["thresholds"])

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
    ) -> Figures:
        """Each label's share of the texts, as ``handful shares --json`` has it.

        The dict's ``text`` is what the command prints without ``--json``.

        Args:
            X: Every text of the pool, copies too.
            audit: People's labels for a random sample of them, which give intervals. In a dict
                by position, None is a row that was drawn and not answered.
            by: Each text's group or date. A data frame or a dict of two gives a cross-table. For
                files, it may be the name of a column, or two names.
            weight: Each text's survey weight or, for files, the name of their column.
            labelled: People's labels for other rows, which count as known.
            quotes: How many typical texts to give for each label.
            report: Also write them to this file, as ``-o`` does, which only ``force`` replaces.
        """
        from handful.figures.jobs import shares_of_pool
        from handful.figures.shares import NO_INTERVAL
        from handful.reports.shares import format_of, save_shares
        from handful.reports.shares_tables import in_words

        if path := Path(report) if report else None:
            format_of(path)
        inputs = [self._folder, *file_names(as_tables(X), audit, labelled)]
        with claim_table(path, force=force, inputs=inputs):
            model, texts = self._predictor(), self._inputs().texts(X)
            found = shares_of_pool(
                model,
                texts,
                None if audit is None else self._inputs().labels(audit, texts, "audit"),
                self._labels(labelled, texts),
                by=texts.groups(by),
                weights=texts.weights(weight, model.decision.ignore),
                n_quotes=quotes,
            )
            if path:
                names = ", ".join(Path(file.table.name).stem for file in texts.files)
                title = f"What people wrote in {names}" if names else "What people wrote"
                save_shares(found, path, title=title, codebook=model.decision.codebook)
        if audit is None:
            warn(NO_INTERVAL)
        figures = Figures(found.to_json())
        figures.text = in_words(found)
        return figures

    def _coded(
        self, X: Any, y: Any, coding: Coding, review: bool
    ) -> tuple[list[Record], dict[str, list[Any]]]:
        model, texts = self._predictor(), self._inputs().texts(X)
        records = self._records(texts)
        label_of = labels_by_text(as_examples(self._labels(y, texts), {}))
        if review:
            coding = coding.for_review(model.decision, has_novelty=model.has_novelty)
        given = [label_of.get(copy_key(record)) for record in records]
        coding = replace(coding, min_confidence=coding.min_confidence or 0)
        return records, coding.columns(predict(model, records), given)

    def _other(
        self, against: Any, tables: Sequence[Table], texts: Texts
    ) -> Predictor | list[Annotation]:
        """A name is first a model's folder, then a column of the files, then a model on the Hub."""
        if isinstance(against, Predicting):
            return against._predictor()
        if (
            isinstance(against, str | os.PathLike)
            and (Path(against).expanduser() / MANIFEST).exists()
        ):
            return open_predictor(find_folder(against), self.device)
        if not (tables and isinstance(against, str)):
            return self._labels(against, texts)
        if (answers := self._inputs().column(tables, against)) is not None:
            return answers
        if (folder := find_folder(against)).is_dir():
            return open_predictor(folder, self.device)
        raise HandfulError(
            f"{against!r} is neither a model's folder nor a column of {tables[0].name}, which has "
            f"{listing(tables[0].columns, 20)}. Give one of those to --against."
        )

    def _records(self, X: Any) -> list[Record]:
        records, ignore = list(self._inputs().texts(X)), self._predictor().decision.ignore
        if blank := [row for row, record in enumerate(records) if is_blank(record, ignore)]:
            warn(f"No prediction for {plural(len(blank), 'blank text')}, at {listing(blank)}.")
        return records

    def _labels(self, labels: Any, texts: Texts) -> list[Annotation]:
        """People's answers for training and for audits alike."""
        inputs = self._inputs()
        return inputs.like(texts.fields if texts.files else inputs.columns).labels(
            labels, texts, None
        )

    def _inputs(self) -> Inputs:
        return inputs_of(self._predictor())

    def _decision(self) -> Decision:
        return replace(self._predictor().decision, labels=tuple(self.classes_.tolist()))

    def _predictor(self) -> Predictor:
        raise NotImplementedError


def inputs_of(model: Predictor) -> Inputs:
    """Reads texts from the columns that the model was trained on, and labels in its names."""
    return Inputs(model.decision.task, model.fields, model.columns)


def classes_array(model: Predictor) -> NDArray[Any]:
    # NumPy would turn a mix of types into one, and strings into its own.
    plain = {type(label) for label in model.labels} in ({int}, {float}, {bool})
    return np.array(model.labels, dtype=None if plain else object)


def _plain(cell: Any) -> Any:
    return list(cell) if isinstance(cell, tuple) else cell
