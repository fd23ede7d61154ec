"""Coding one table, in flat memory, so that a repeat goes on where an earlier run stopped."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from handful._util.cluster import Cluster
from handful._util.kept_lines import kept_lines
from handful._util.outputs import STANDARD_STREAM, keep_only, work_folder
from handful._util.parts import in_parts
from handful._util.per_process import loaded_once
from handful._util.progress import Advance, ignore, track
from handful.annotations import Origin, as_examples, labels_by_text
from handful.errors import note, plural, warn
from handful.explaining.explainer import TEXTS_AT_ONCE, Explainer, because_cells
from handful.model.coded_sheet import Coding, Columns, ReviewQueue
from handful.model.decision import Decision
from handful.model.journal import Journal
from handful.model.predictions import (
    Predictions,
    noting_shortened,
    predict_rows,
    stream_predictions,
)
from handful.model.predictor import Predictor, chunked
from handful.predicting import inputs_of
from handful.records import Examples, Record, RowLabel, copy_key, same_labels
from handful.storage.manifest import is_export, model_id
from handful.storage.opening import open_predictor
from handful.tables import Fields, ReadOptions, Table, read_records, write_extended
from handful.tables.questions import by_answer, questions_of
from handful.tables.sheets import write_sheet

_N_BLANK_ROWS_NAMED = 5
_MANY_ROWS = 10_000
_ID_LENGTH = 12

Result = TypeVar("Result", bound=Sized)
_Work: TypeAlias = Callable[[Predictor, Sequence[Record]], Result]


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
    labelled: Sequence[Table]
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
        fields = (inputs := inputs_of(self.model)).find_fields(answers)
        if self.labelled and self._known is None:
            self._known = as_examples(*inputs.like(fields).labelled(self.labelled, None))
        names = list(self._columns(self.coding, predict_rows(self.model, []), [], iter([])))
        like = [_example_cell(name, self.model.decision) for name in names]
        tally, queue, with_status = _Tally(), ReviewQueue(), replace(self.coding, status=True)

        def cells(job: Path | None, advance: Advance) -> Iterator[Sequence[object]]:
            # Explaining takes many times as long as predicting, so it alone moves the bar.
            explain = self.extras.explain
            because = self._because(answers, fields, job, advance) if explain else iter([])
            chunks = self._predictions(answers, fields, job, ignore if explain else advance)
            for chunk, records in zip(chunks, chunked(read_records(answers, fields)), strict=False):
                tally.add(columns := self._columns(with_status, chunk, records, because))
                if review:
                    queue.add(columns, map(copy_key, records))
                yield from zip(*(columns[name] for name in names), strict=True)

        with (
            nullcontext() if output == STANDARD_STREAM else work_folder(Path(output)) as work,
            track("Predicting", answers.count()) as advance,
        ):
            rows, header = cells(work and self._job_in(work, answers, fields), advance), names
            if questions:  # a row's answers follow one another, and go side by side
                rows = (list(chain(*own)) for own in zip(*[rows] * len(questions), strict=True))
                header = [f"{question}_{name}" for question in questions for name in names]
            write_extended(
                table,
                header,
                rows,
                output,
                output_format=output_format,
                labels=self.model.labels,
                like=like * max(len(questions), 1),
            )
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

    def _columns(
        self,
        coding: Coding,
        found: Predictions,
        records: Sequence[Record],
        because: Iterator[str | None],
    ) -> Columns:
        given = [self._label_of.get(copy_key(each)) for each in records]
        columns = coding.columns(found, given)
        if self.extras.explain:
            # The words explain the model's answer, and not a person's that differs from it.
            rows = zip(given, found.likeliest_labels(), islice(because, len(records)), strict=True)
            columns["because"] = [
                words if own is None or same_labels(own, guess) else None
                for own, guess, words in rows
            ]
            columns |= self._explainer.similar_columns(records, found)
        if self.extras.model_id:
            columns["model_id"] = [self.model_id[:_ID_LENGTH]] * len(records)
        return columns

    @cached_property
    def _label_of(self) -> dict[tuple[str, ...], RowLabel]:
        return labels_by_text(self._known) if self._known else {}

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.model, self._known)

    def _job_in(self, work: Path, table: Table, fields: Fields) -> Path:
        """The folder for the finished work of this model on these texts."""
        key = repr((self.model_id, table.digest(), fields, self.options.text_columns)).encode()
        keep_only(job := work / hashlib.sha256(key).hexdigest())
        return job

    def _predictions(
        self, table: Table, fields: Fields, job: Path | None, advance: Advance
    ) -> Iterator[Predictions]:
        """The predictions, a chunk at a time. Those kept in ``job`` are not made again."""
        journal = Journal(job / "predictions", self.model, table.count()) if job else None
        if n_done := journal.n_rows if journal else 0:
            note(f"Reusing the predictions for the first {plural(n_done, 'row')}.")
            advance(n_done)
        if table.count() - n_done >= _MANY_ROWS and not is_export(self.folder):
            note("For this many rows, `handful export` makes a model that is many times faster.")
        records = islice(read_records(table, fields), n_done, None)
        if self.cluster:
            chunks = noting_shortened(self._map(predict_rows, chunked(records), advance))
        else:
            chunks = stream_predictions(self.model, records, advance)
        return chain(journal.replay(), journal.record(chunks)) if journal else chunks

    def _because(
        self, table: Table, fields: Fields, job: Path | None, advance: Advance
    ) -> Iterator[str | None]:
        """The cells of ``because``, a row at a time. Those kept in ``job`` are not made again."""

        def after(n_done: int) -> Iterator[str | None]:
            advance(n_done)
            parts = in_parts(islice(read_records(table, fields), n_done, None), TEXTS_AT_ONCE)
            return chain.from_iterable(self._map(because_cells, parts, advance))

        return kept_lines(job / "because", after) if job else after(0)

    def _map(
        self, work: _Work[Result], parts: Iterable[Sequence[Record]], advance: Advance
    ) -> Iterator[Result]:
        """``work`` on each part, in order: on the cluster, if there is one."""
        remote = partial(_on_worker, work, self.folder.resolve(), self.model_id, self.device)
        local = partial(work, self.model)
        for result in self.cluster.map(remote, parts) if self.cluster else map(local, parts):
            advance(len(result))
            yield result


def _on_worker(
    work: _Work[Result], folder: Path, digest: str, device: str | None, records: Sequence[Record]
) -> Result:
    with loaded_once((folder, digest, device), partial(open_predictor, folder, device)) as model:
        return work(model, records)


def _example_cell(column: str, decision: Decision) -> object:
    """A value of the column's type, which Parquet needs even if all its cells are empty."""
    answer = decision.row_label(np.ones(len(decision.labels), bool))
    if column in ("prediction", "suggestion", "similar_answer"):
        return answer
    if column == "parent":
        return decision.codebook.parents_in(answer)
    return 0.0 if column.startswith(("confidence", "novelty", "probability_")) else ""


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
