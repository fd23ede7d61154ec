"""Prediction as Python users call it, for a trained model and an export alike."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError, listing, plural, warn
from handful.model.coded_sheet import Coding
from handful.model.decision import Decision
from handful.model.predictions import predict
from handful.model.predictor import Predictor, all_novelty, all_probabilities
from handful.model.routing import audit_thresholds, with_thresholds
from handful.quality.audit import Audit
from handful.quality.thresholds import check_precision
from handful.records import Label, Record, RowLabel, is_blank
from handful.tables import to_labels, to_records
from handful.tables.groups import group_names
from handful.tables.in_memory import to_cells


class Predicting:
    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Probabilities shaped (texts, classes). A blank text gets a row of NaN."""
        return predict(self._predictor(), self._records(X)).probabilities

    def novelty(self, X: Any) -> NDArray[np.float64]:
        """For each text, the share of ordinary texts that look more familiar: from 0 to 1.

        Near 1, the text probably belongs to no class. A blank text gets NaN.
        """
        return all_novelty(self._predictor(), self._records(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label of each text, or None for a blank one or one below its threshold.

        With several labels a text, a list of them or, if ``fit`` got one, an indicator matrix.
        """
        decision = self._decision()
        if decision.as_matrix:
            return decision.choose(self.predict_proba(X)).astype(int)
        labels = [each.label for each in decision.answers(self.predict_proba(X))]
        if decision.multi_label:
            return np.fromiter((list(x) if isinstance(x, tuple) else x for x in labels), object)
        return np.array(labels, dtype=object if None in labels else self.classes_.dtype)

    def answers(
        self, X: Any, y: Any = None, *, min_confidence: float = 0, max_novelty: float | None = None
    ) -> dict[str, list[Any]]:
        """The columns ``prediction``, ``confidence`` and ``status`` of ``handful predict``.

        ``y`` has your own labels, which win, and None elsewhere. ``suggestion`` is the likeliest
        answer for the rows to review. ``max_novelty`` adds the column ``novelty``.
        """
        records, coding = self._records(X), Coding(min_confidence, max_novelty)
        given = None if y is None else self._labels(y, len(records))
        found = replace(predict(self._predictor(), records), decision=self._decision())
        return {
            name: [list(cell) if isinstance(cell, tuple) else cell for cell in cells]
            for name, cells in coding.columns(found, given).items()
        }

    def shares(self, X: Any, audit: Any = None, *, by: Any = None) -> dict[str, Any]:
        """Each label's share of the texts, as ``handful shares --json`` has it.

        ``audit`` has the labels of a random sample, and gives intervals: a dict by position, or
        an item for each text, with None outside the sample. ``by`` has each text's group or date.
        """
        # Not at the top: it needs scipy, which the install that only runs exports lacks.
        from handful.quality.shares import NO_INTERVAL, estimate_shares

        model, records, decision = self._predictor(), self._records(X), self._decision()
        groups = None if by is None else group_names(to_cells(by, "groups"), "by")
        if groups is not None and len(groups) != len(records):
            raise HandfulError(f"by needs an item for each of the {plural(len(records), 'text')}.")
        if audit is None:
            warn(NO_INTERVAL)
        sample = None if audit is None else self._audit(records, audit)
        return estimate_shares(
            all_probabilities(model, records),
            decision.labels,
            sample,
            groups=groups,
            seen=model.has_seen(records),
            assumed=decision.shares,
            multi_label=decision.multi_label,
        ).to_json()

    def thresholds(
        self, X: Any, audit: Any, *, precision: float, keep: bool = False
    ) -> dict[Label, dict[str, Any]]:
        """The confidence from which each label has this precision, as ``handful evaluate`` finds.

        ``audit`` is as in ``shares``. With ``keep``, they hold for this model from now on.
        """
        check_precision(precision)
        model, records = self._predictor(), self._records(X)
        sample = self._audit(records, audit)
        records = [records[row] for row in sample.rows]
        probabilities, seen = all_probabilities(model, records), model.has_seen(records)
        found = audit_thresholds(self._decision(), probabilities, sample.labels, seen, precision)
        if keep:
            self._set_decision(with_thresholds(model.decision, found, precision))
        return {label: asdict(each) for label, each in found.items()}

    def _audit(self, records: Sequence[Record], labels: Any) -> Audit:
        ignore, given = self._decision().ignore, self._labels(labels, len(records))
        found = {
            row: label
            for row, label in enumerate(given)
            if label is not None and not is_blank(records[row], ignore)
        }
        if not found:
            raise HandfulError("No row of the audit has both a text and a label.")
        return Audit(list(found), list(found.values()))

    def _labels(self, y: Any, n_rows: int) -> list[RowLabel | None]:
        if isinstance(y, Mapping):
            if strays := [row for row in y if row not in range(n_rows)]:
                raise HandfulError(f"The labels' keys {listing(strays)} are no texts' positions.")
            y = [y.get(row) for row in range(n_rows)]
        decision = self._decision()
        if len(labels := to_labels(y, decision.labels, decision.multi_label)) != n_rows:
            raise HandfulError(
                f"There are {plural(n_rows, 'text')} and {plural(len(labels), 'label')}. Give one "
                "for each text, with None where there is none, or a dict by position."
            )
        return labels

    def _decision(self) -> Decision:
        return replace(self._predictor().decision, labels=tuple(self.classes_.tolist()))

    def _set_decision(self, decision: Decision) -> None:
        raise NotImplementedError

    def _records(self, X: Any) -> Sequence[Record]:
        model = self._predictor()
        records, _ = to_records(X, model.fields, model.columns)
        if blank := [row for row, x in enumerate(records) if is_blank(x, model.decision.ignore)]:
            warn(f"No prediction for {plural(len(blank), 'blank text')}, at {listing(blank)}.")
        return records

    def _predictor(self) -> Predictor:
        raise NotImplementedError

    def _set_classes(self, model: Predictor) -> None:
        # NumPy would turn a mix of types into one, and strings into its own.
        plain = {type(label) for label in model.labels} in ({int}, {float}, {bool})
        self.classes_ = np.array(model.labels, dtype=None if plain else object)
