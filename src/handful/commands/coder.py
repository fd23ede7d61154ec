"""Coding one table, in flat memory, so that a repeat goes on where an earlier run stopped."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from handful._util.cluster import Cluster
from handful._util.outputs import STANDARD_STREAM, keep_only, work_folder
from handful._util.per_process import loaded_once
from handful._util.progress import Advance, track
from handful.annotations import Origin, as_examples
from handful.commands.reading import annotations_for
from handful.errors import note, plural, warn
from handful.explaining.explainer import Explainer
from handful.model.coded_sheet import Coding, Columns, ReviewQueue
from handful.model.journal import Journal
from handful.model.predictions import (
    Predictions,
    noting_shortened,
    predict_rows,
    stream_predictions,
)
from handful.model.predictor import Predictor, chunked
from handful.records import Examples, Record, RowLabel, copy_key
from handful.storage.manifest import is_export, model_id
from handful.storage.opening import open_predictor
from handful.tables import Fields, ReadOptions, Table, find_fields, read_records, write_extended
from handful.tables.questions import by_answer, questions_of
from handful.tables.sheets import write_sheet

_N_BLANK_ROWS_NAMED = 5
_MANY_ROWS = 10_000
_ID_LENGTH = 12


class Extras(NamedTuple):
    """Columns beside those of the ``Coding``."""

    explain: bool = False
    model_id: bool = False


@dataclass
class Coder:
    model: Predictor
    folder: Path
    options: ReadOptions
    coding: Coding
    extras: Extras
    labelled: Sequence[str]
    cluster: Cluster | None
    device: str | None

    def __post_init__(self) -> None:
        self.model_id = model_id(self.folder)
        self._known: Examples | None = None

    def code(
        self, table: Table, output: str, output_format: str | None, review: str | None = None
    ) -> int:
        """Write ``table`` with the model's columns. Returns the number of rows in ``review``."""
        questions = questions_of(table) if self.options.each else []
        answers = by_answer(table) if questions else table
        fields = find_fields(answers, self.model.fields, self.model.columns)
        if self.labelled and self._known is None:
            given = annotations_for(self.model, self.labelled, self.options, None, fields)
            self._known = as_examples(given, fields)
        names = list(self._columns(self.coding, predict_rows(self.model, []), []))
        tally, queue, with_status = _Tally(), ReviewQueue(), replace(self.coding, status=True)

        def cells(chunks: Iterable[Predictions]) -> Iterator[Sequence[object]]:
            for chunk, records in zip(chunks, chunked(read_records(answers, fields)), strict=False):
                tally.add(columns := self._columns(with_status, chunk, records))
                if review:
                    queue.add(columns, map(copy_key, records))
                yield from zip(*(columns[name] for name in names), strict=True)

        with (
            nullcontext() if output == STANDARD_STREAM else work_folder(Path(output)) as work,
            track("Predicting", answers.count()) as advance,
        ):
            rows, header = cells(self._chunks(answers, fields, work, advance)), names
            if questions:  # a row's answers follow one another, and go side by side
                rows = (list(chain(*own)) for own in zip(*[rows] * len(questions), strict=True))
                header = [f"{question}_{name}" for question in questions for name in names]
            labels = self.model.labels
            write_extended(table, header, rows, output, output_format=output_format, labels=labels)
            if review:
                found, task = queue.rows(), self.model.decision.task
                origins = dict.fromkeys(found, Origin("review"))
                write_sheet(
                    answers,
                    origins,
                    task,
                    review,
                    fields=fields,
                    extra=found,
                    extra_columns=queue.COLUMNS,
                )
        tally.report(answers, self.coding, has_labels=bool(self.labelled))
        return len(queue.rows())

    def _columns(self, coding: Coding, found: Predictions, records: Sequence[Record]) -> Columns:
        columns = coding.columns(found, [self._label_of.get(copy_key(each)) for each in records])
        if self.extras.explain:
            columns |= self._explainer.columns(records)
        if self.extras.model_id:
            columns["model_id"] = [self.model_id[:_ID_LENGTH]] * len(records)
        return columns

    @cached_property
    def _label_of(self) -> dict[tuple[str, ...], RowLabel]:
        known = self._known
        return dict(zip(map(copy_key, known.records), known.labels, strict=True)) if known else {}

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.model, self._known)

    def _chunks(
        self, table: Table, fields: Fields, work: Path | None, advance: Advance
    ) -> Iterator[Predictions]:
        """Those that an earlier run kept in ``work`` are not predicted again."""
        journal = None
        if work:
            key = repr((self.model_id, table.digest(), fields, self.options.text_columns)).encode()
            keep_only(job := work / hashlib.sha256(key).hexdigest())
            journal = Journal(job / "predictions", self.model, table.count())
        if n_done := journal.n_rows if journal else 0:
            note(f"Reusing the predictions for the first {plural(n_done, 'row')}.")
            advance(n_done)
        if table.count() - n_done >= _MANY_ROWS and not is_export(self.folder):
            note("For this many rows, `handful export` makes a model that is many times faster.")
        records = islice(read_records(table, fields), n_done, None)
        if self.cluster:
            chunks = self._on_cluster(self.cluster, records, advance)
        else:
            chunks = stream_predictions(self.model, records, advance)
        return chain(journal.replay(), journal.record(chunks)) if journal else chunks

    def _on_cluster(
        self, cluster: Cluster, records: Iterable[Record], advance: Advance
    ) -> Iterator[Predictions]:
        work = partial(_predict_on_worker, self.folder.resolve(), self.model_id, self.device)
        for chunk in noting_shortened(cluster.map(work, chunked(records))):
            advance(len(chunk))
            yield chunk


def _predict_on_worker(
    folder: Path, digest: str, device: str | None, records: Sequence[Record]
) -> Predictions:
    with loaded_once((folder, digest, device), partial(open_predictor, folder, device)) as model:
        return predict_rows(model, records)


class _Tally:
    """What is left to say, once the rows have gone by."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._first_blank: list[int] = []

    def add(self, columns: Columns) -> None:
        statuses = enumerate(columns["status"], self._counts.total())
        self._first_blank += [position for position, status in statuses if status == "blank"]
        del self._first_blank[_N_BLANK_ROWS_NAMED:]
        self._counts.update(columns["status"])

    def report(self, table: Table, coding: Coding, *, has_labels: bool) -> None:
        counts, first = self._counts, self._first_blank
        if first:
            rows = enumerate(islice(table.numbered_rows(), first[-1] + 1))
            places = ", ".join(table.place(row[0]) for position, row in rows if position in first)
            more = " and others" if counts["blank"] > len(first) else ""
            warn(f"No prediction for {plural(counts['blank'], 'blank text')}: {places}{more}.")
        if has_labels:
            note(f"Kept your label on {plural(counts['labelled'], 'row')}.")
        least = coding.min_confidence
        reasons = {
            "unsure": f"a confidence below {least:g}" if least else "missing the saved thresholds",
            "novel": f"a novelty above {coding.max_novelty}",
        }
        for status, reason in reasons.items():
            if counts[status]:
                note(
                    f"Left {plural(counts[status], 'prediction')} blank for {reason}. Their status "
                    f"is {status!r}, and `suggestion` has the model's guess."
                )
