"""From a model and a file of texts to the same file with predictions, in flat memory."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from handful._util.cluster import Cluster, connect
from handful._util.outputs import STANDARD_STREAM, keep_only, work_folder
from handful._util.per_process import loaded_once
from handful._util.progress import Advance, track
from handful.annotations import Origin
from handful.errors import HandfulError, note, plural, warn
from handful.model.coded_sheet import Coding, Columns, ReviewQueue
from handful.model.journal import Journal
from handful.model.predictions import (
    Predictions,
    noting_shortened,
    predict_rows,
    stream_predictions,
)
from handful.model.predictor import Predictor, chunked
from handful.records import Record, RowLabel, copy_key
from handful.storage.manifest import is_export, model_id
from handful.storage.opening import find_folder, open_predictor
from handful.tables import (
    Fields,
    ReadOptions,
    Table,
    check_output,
    find_fields,
    open_table,
    read_labelled,
    read_records,
    write_extended,
)
from handful.tables.sheets import claim_table, write_sheet

_N_BLANK_ROWS_NAMED = 5
_MANY_ROWS = 10_000


def predict_file(
    name: str,
    texts: str,
    options: ReadOptions,
    coding: Coding,
    *,
    labelled: Sequence[str],
    review: str | None,
    device: str | None,
    scheduler: str | None,
    output: str,
    output_format: str | None,
    force: bool,
) -> None:
    table = open_table(texts, options)
    check_output(output, table, output_format)
    if review:
        check_output(review, table, selection=True)
        if Path(review).resolve() == Path(output).resolve():
            raise HandfulError("--review and --output name the same file. Give each its own.")
    folder = find_folder(name)
    with ExitStack() as stack:
        for path in (output, review):
            inputs = [folder, texts, *labelled]
            stack.enter_context(claim_table(path, force=force, inputs=inputs, source=table))
        cluster = stack.enter_context(connect(scheduler))
        model = open_predictor(folder, "cpu" if cluster else device)
        if review:
            coding = coding.for_review(model.decision, has_novelty=model.has_novelty)
        names = list(coding.columns(predict_rows(model, [])))
        fields = find_fields(table, model.fields, model.columns)
        given = _own_labels(model, labelled, options, fields)
        job = None if output == STANDARD_STREAM else stack.enter_context(work_folder(Path(output)))
        chunks = stack.enter_context(
            _predicting(model, folder, table, fields, job, cluster, device)
        )
        tally, queue = _Tally(), ReviewQueue()

        def cells() -> Iterator[Sequence[object]]:
            for chunk, part in zip(chunks, chunked(read_records(table, fields)), strict=False):
                keys = list(map(copy_key, part))
                columns = replace(coding, status=True).columns(chunk, list(map(given.get, keys)))
                tally.add(columns)
                if review:
                    queue.add(columns, keys)
                yield from zip(*(columns[name] for name in names), strict=True)

        write_extended(table, names, cells(), output, output_format=output_format)
        if review:
            rows = queue.rows()
            write_sheet(
                table,
                dict.fromkeys(rows, Origin("review")),
                model.decision.task,
                review,
                fields=fields,
                extra=rows,
                extra_columns=queue.COLUMNS,
            )
    tally.report(table, coding, has_labels=bool(labelled))
    _report_outputs(table, output, review, len(queue.rows()))


@contextmanager
def _predicting(
    model: Predictor,
    folder: Path,
    table: Table,
    fields: Fields,
    work: Path | None,
    cluster: Cluster | None,
    device: str | None,
) -> Iterator[Iterator[Predictions]]:
    """The table's chunks. Those that an earlier run kept in ``work`` are not predicted again."""
    journal = None
    if work:
        key = repr((model_id(folder), table.digest(), fields)).encode()
        keep_only(job := work / hashlib.sha256(key).hexdigest())
        journal = Journal(job / "predictions", model, table.count())
    if n_done := journal.n_rows if journal else 0:
        note(f"Reusing the predictions for the first {plural(n_done, 'row')}.")
    if table.count() - n_done >= _MANY_ROWS and not is_export(folder):
        note("For this many rows, `handful export` makes a model that is many times faster.")
    with track("Predicting", table.count() - n_done) as advance:
        records = islice(read_records(table, fields), n_done, None)
        if cluster:
            chunks = _on_cluster(cluster, folder, device, records, advance)
        else:
            chunks = stream_predictions(model, records, advance)
        yield chain(journal.replay(), journal.record(chunks)) if journal else chunks


def _report_outputs(table: Table, output: str, review: str | None, n_to_review: int) -> None:
    if output != STANDARD_STREAM:
        note(f"Wrote {plural(table.count(), 'row')} to {output}.")
    if review:
        note(
            f"Wrote {plural(n_to_review, 'row')} to review to {review}. Label as many as you like, "
            "and give the file to `train` and to `predict --labelled`, after the earlier ones."
        )


def _own_labels(
    model: Predictor, files: Sequence[str], options: ReadOptions, fields: Fields
) -> dict[tuple[str, ...], RowLabel]:
    """The label that a person gave each text, by its ``copy_key``."""
    if not files:
        return {}
    options = replace(options, multi_label=model.decision.multi_label)
    examples = read_labelled(
        files,
        options,
        model.fields,
        fields,
        model.labels,
        codebook=model.decision.codebook,
        purpose=None,
        strict=False,
    )
    return dict(zip(map(copy_key, examples.records), examples.labels, strict=True))


def _on_cluster(
    cluster: Cluster, folder: Path, device: str | None, records: Iterable[Record], advance: Advance
) -> Iterator[Predictions]:
    work = partial(_predict_on_worker, folder.resolve(), model_id(folder), device)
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
