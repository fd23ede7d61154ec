"""From a pool file to a file of rows to label."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from handful._util.cluster import connect
from handful._util.outputs import Names, claim_output
from handful.annotations import Origin
from handful.selection.selector import Selector
from handful.tables import (
    ReadOptions,
    check_output,
    find_fields,
    open_table,
    read_labelled,
    read_records,
    write_sheet,
)
from handful.task.prompts import quoting


def select_file(
    selector: Selector,
    pool: str,
    labelled: Sequence[str],
    options: ReadOptions,
    *,
    output: str,
    output_format: str | None,
    force: bool,
    scheduler: str | None,
    also_read: Names,
) -> int:
    """Returns how many rows were written."""
    table = open_table(pool, options)
    check_output(output, table, output_format, selection=True)
    with (
        claim_output(output, force=force, inputs=[pool, *labelled], also_read=also_read),
        connect(scheduler) as cluster,
    ):
        with quoting(selector.task.prompts):
            fields = find_fields(table, selector.task.fields, selector.columns)
        done = None
        if labelled:
            options, known = (
                replace(options, multi_label=selector.multi_label),
                selector.task.labels,
            )
            done = read_labelled(labelled, options, list(fields), fields, known, strict=False)
            selector.learn(done)
        positions = selector.select(
            read_records(table, fields), done.records if done else (), cluster
        )
        origins = dict.fromkeys(positions, Origin("picked", for_audit=selector.audit))
        write_sheet(
            table, origins, selector.task, output, fields=fields, output_format=output_format
        )
    return len(positions)


def next_name(output: str) -> str:
    """A free name for the next round's file: todo-2.csv after todo.csv, and todo-3.csv after it."""
    path = Path(output)
    stem, number = re.fullmatch(r"(.*?)(?:-(\d{1,2}))?", path.stem, re.DOTALL).groups("1")  # type: ignore[union-attr]
    names = (path.with_stem(f"{stem}-{each}") for each in count(int(number) + 1))
    return str(next(name for name in names if not name.exists()))
