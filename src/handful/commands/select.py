"""From a pool file to a file of rows to label."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from handful._util.cluster import connect
from handful._util.outputs import Names
from handful.annotations import Annotation, Origin, Purpose, as_examples
from handful.commands.corrections import write_recoding
from handful.errors import HandfulError
from handful.selection.audit import draw_audit, open_model
from handful.tables import (
    Fields,
    ReadOptions,
    Table,
    check_output,
    find_fields,
    open_table,
    read_annotations,
    read_records,
)
from handful.tables.sheets import claim_table, write_sheet
from handful.task import Task
from handful.task.prompts import quoting

if TYPE_CHECKING:
    from handful.selection.selector import Selector


@dataclass
class Selection:
    """The files of one ``select``. Each method writes its kind of sheet, and counts the rows."""

    pool: str
    labelled: Sequence[str]
    options: ReadOptions
    output: str
    output_format: str | None
    force: bool
    also_read: Names
    audits: Sequence[str] = ()  # those of ``labelled`` that a new audit has extended

    def pick(self, selector: "Selector", scheduler: str | None) -> int:
        with self._opened() as table, connect(scheduler) as cluster:
            with quoting(selector.task.prompts):
                fields = find_fields(table, selector.task.fields, selector.columns)
            given = self._given(selector.task, fields, "training")
            if self.labelled:
                selector.learn(as_examples(given, fields))
            done = [each.record for each in given if each.label is not None]
            positions = selector.select(read_records(table, fields), done, cluster)
            return self._write(
                table, dict.fromkeys(positions, Origin("picked")), selector.task, fields
            )

    def audit(
        self, task: Task, *, n: int | None, seed: int, model: str | None, device: str | None
    ) -> int:
        with self._opened() as table:
            predictor = open_model(model, device)
            if predictor:
                own = predictor.decision.task
                task = replace(
                    own,
                    labels=task.labels or own.labels,
                    codebook=own.codebook | task.codebook,
                    ignore=task.ignore,
                )
                fields = find_fields(table, predictor.fields, predictor.columns)
            else:
                fields = find_fields(table, task.fields)
            given = self._given(task, fields, None)
            task = replace(
                task.including(x.label for x in given if x.label is not None and not task.labels),
                multi_label=task.multi_label or any(isinstance(x.label, tuple) for x in given),
            )
            self.audits = list(dict.fromkeys(x.source for x in given if x.purpose == "audit"))
            records = partial(read_records, table, fields)
            rows = draw_audit(
                records, n=n, seed=seed, ignore=task.ignore, earlier=given, model=predictor
            )
            return self._write(table, {int(row): row.origin for row in rows}, task, fields)

    def recode(self, task: Task) -> int:
        if not self.labelled:
            raise HandfulError(
                "--recode asks again about labelled rows. Give them with --labelled."
            )
        with self._opened() as table:
            fields = find_fields(table, task.fields)
            given = self._given(task, fields, None)
            task = replace(task, multi_label=any(isinstance(x.label, tuple) for x in given))
            return write_recoding(table, given, task, fields, self.output, self.output_format)

    @contextmanager
    def _opened(self) -> Iterator[Table]:
        table = open_table(self.pool, self.options)
        check_output(self.output, table, self.output_format, selection=True)
        inputs = [self.pool, *self.labelled]
        with claim_table(self.output, force=self.force, inputs=inputs, also_read=self.also_read):
            yield table

    def _given(self, task: Task, fields: Fields, purpose: Purpose | None) -> list[Annotation]:
        if not self.labelled:
            return []
        return read_annotations(
            self.labelled,
            self.options.for_task(task),
            list(fields),
            fields,
            task.labels,
            codebook=task.codebook,
            purpose=purpose,
            strict=False,
            may_be_empty=purpose is None,
        )[0]

    def _write(self, table: Table, origins: dict[int, Origin], task: Task, fields: Fields) -> int:
        write_sheet(
            table, origins, task, self.output, fields=fields, output_format=self.output_format
        )
        return len(origins)


def next_name(output: str) -> str:
    """A free name for the next round's file: todo-2.csv after todo.csv, and todo-3.csv after it."""
    path = Path(output)
    stem, number = re.fullmatch(r"(.*?)(?:-(\d{1,2}))?", path.stem, re.DOTALL).groups("1")  # type: ignore[union-attr]
    names = (path.with_stem(f"{stem}-{each}") for each in count(int(number) + 1))
    return str(next(name for name in names if not name.exists()))
