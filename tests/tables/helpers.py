"""A small model-written table, and ways to save it and read it back."""

import csv
import io
import json
from pathlib import Path

import xlsxwriter

from handful.annotations import Origin, as_examples
from handful.tables import (
    Inputs,
    ReadOptions,
    find_fields,
    open_table,
    read_records,
    write_sheet,
)
from handful.task import Task

EXAMPLES = [
    ("I was charged twice, please refund one payment", "billing"),
    ("The app crashes when I open the settings", "bug"),
    ("Très bien, the new café menu is lovely", "praise"),
    ('It says "card declined" but my bank disagrees', "billing"),
    ("Export fails; the file comes out empty", "bug"),
    ("Thanks, that's the quickest help I've had", "praise"),
]
HEADER = ("text", "label")


def save(content, name="data.csv", encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return name


def as_csv(rows=(HEADER, *EXAMPLES), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


def save_jsonl(records, name="data.jsonl"):
    return save("".join(json.dumps(record) + "\n" for record in records), name)


def save_xlsx(sheets, name="data.xlsx"):
    with xlsxwriter.Workbook(name, {"strings_to_formulas": False}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return name


def table_of(path, **options):
    return open_table(path, ReadOptions(**options))


def texts_of(path, **options):
    table = table_of(path, **options)
    return [record["text"] for record in read_records(table, find_fields(table))]


def read_labelled(*paths, known=(), purpose="training", **options):
    tables = [table_of(path, **options) for path in paths]
    return as_examples(*Inputs(Task(tuple(known))).labelled(tables, purpose))


def examples_of(*paths, known=(), **options):
    found = read_labelled(*paths, known=known, **options)
    return [(r["text"], label) for r, label in zip(found.records, found.labels, strict=True)]


def write_picks(table, positions, labels, path, *, audit=False, multi_label=False, **how):
    origins = dict.fromkeys(map(int, positions), Origin("picked", for_audit=audit))
    write_sheet(table, origins, Task(tuple(labels), multi_label=multi_label), path, **how)
