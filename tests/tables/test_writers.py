import csv
import datetime
import json
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from handful import HandfulError
from handful.tables import check_output, write_extended
from handful.tables.writers import parquet, xlsx
from tests.tables.helpers import (
    EXAMPLES,
    as_csv,
    examples_of,
    save,
    save_jsonl,
    save_xlsx,
    table_of,
    write_picks,
)

FIELDS = {"text": ("text",)}
RISKY = ["=1+1", "+44 20", "-ish", "@bo hi", "'=quoted", "<r>tag</r>"]


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_selection_is_in_input_order_and_keeps_clashing_columns(said):
    table = table_of(save("text,Label,row,row_original\na,x,007,p\nb,y,008,q\nc,z,009,r\n"))
    write_picks(table, np.array([2, 0]), ["x"], "todo.csv", fields=FIELDS)
    assert read_csv("todo.csv") == [
        ["text", "Label_original", "row_original_2", "row_original", "row", "drawn", "label"],
        ["a", "x", "007", "p", "0", "how=picked&column.text=text", ""],
        ["c", "z", "009", "r", "2", "how=picked&column.text=text", ""],
    ]
    assert "'Label' is kept as 'Label_original'" in said()


def test_a_sheet_is_filled_in_sorted_and_read_back():
    labels = [f"class {n}, with a long name" for n in range(40)]
    write_picks(table_of(save(as_csv())), [0, 2], labels, "todo.xlsx", fields=FIELDS)
    book = openpyxl.load_workbook("todo.xlsx")
    sheet = book.active
    (rule,) = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("E2:E3", "labels!$A$1:$A$40")
    assert [cell.value for cell in book["labels"]["A"]] == labels
    assert sheet["A2"].alignment.wrap_text and sheet.freeze_panes == "A2"

    sheet["E2"], sheet["E3"] = labels[:2]
    sheet.move_range("A2:E2", rows=2)
    book.save("todo.xlsx")
    assert examples_of("todo.xlsx") == [(EXAMPLES[2][0], labels[1]), (EXAMPLES[0][0], labels[0])]


def test_no_text_becomes_a_formula_and_all_come_back_through_a_spreadsheet():
    table = table_of(save_jsonl({"text": text, "n": -1.5} for text in RISKY))
    for name in ["todo.csv", "todo.xlsx"]:
        write_picks(table, range(len(RISKY)), ["x"], name, fields=FIELDS)
    assert {cell.data_type for cell in openpyxl.load_workbook("todo.xlsx").active["A"]} == {"s"}
    header, *rows = read_csv("todo.csv")
    assert [row[:2] for row in rows[:2]] == [["'=1+1", "-1.5"], ["'+44 20", "-1.5"]]

    resaved = save_xlsx({"todo": [header, *([*row[:-1], "x"] for row in rows)]})
    assert [text for text, _ in examples_of(resaved)] == RISKY


def test_csv_has_a_byte_order_mark_only_where_excel_needs_it():
    table = table_of(save(as_csv()))
    write_picks(table, [2], [], "accents.csv", fields=FIELDS)
    write_picks(table, [1], [], "ascii.csv", fields=FIELDS)
    write_extended(table, ["p"], [[1]] * 6, "script.csv")
    write_extended(table_of("accents.csv"), ["p"], [[1]], "excel.csv")
    marked = {p.stem for p in Path().glob("*.csv") if p.read_bytes().startswith(b"\xef\xbb\xbf")}
    assert marked == {"accents", "excel"}


def test_standard_output_follows_the_input_format(capsysbinary):
    table = table_of(save_jsonl([{"text": "é", "meta": {"a": float("nan")}}, {"text": None}]))
    write_extended(
        table, ["prediction", "p"], [(np.int64(3), np.float32(0.5)), (None, np.nan)], "-"
    )
    assert list(map(json.loads, capsysbinary.readouterr().out.splitlines())) == [
        {"text": "é", "meta": {"a": None}, "prediction": 3, "p": 0.5},
        {"text": None, "meta": None, "prediction": None, "p": None},
    ]


def test_parquet_types_survive():
    columns = {
        "text": ["a", "b"],
        "small": pa.array([1, None], pa.int8()),
        "price": [Decimal("1.10"), Decimal("2.00")],
        "tags": [["x"], []],
        "kind": pa.array(["x", "y"]).dictionary_encode(),
        "seen": pa.array([1, 2], pa.timestamp("ns", "UTC")),
    }
    pq.write_table(pa.table(columns), "in.parquet")
    write_extended(table_of("in.parquet"), ["prediction"], [[None], [True]], "out.parquet")
    expected = pq.read_table("in.parquet").append_column("prediction", [[None, True]])
    assert pq.read_table("out.parquet").equals(expected)


def test_a_parquet_column_may_change_type_late(monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 1)
    records = [{"text": "a", "n": 1, "id": 7}, {"text": "b", "n": 2.5, "id": "007"}]
    write_extended(table_of(save_jsonl(records)), ["p"], [[None], [4]], "out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {
        "text": ["a", "b"],
        "n": [1.0, 2.5],
        "id": ["7", "007"],
        "p": [None, 4],
    }


def test_a_sheet_keeps_dates_and_long_ids():
    row = {"text": "a", "day": datetime.date(2024, 3, 1), "id": 1234567890123456789, "ok": True}
    pq.write_table(pa.Table.from_pylist([row]), "in.parquet")
    write_extended(table_of("in.parquet"), ["p"], [[0.5]], "out.xlsx")
    assert list(table_of("out.xlsx").rows()) == [["a", row["day"], str(row["id"]), True, 0.5]]


@pytest.mark.parametrize(
    ("path", "output_format", "cause"),
    [
        ("out.ods", None, "--output-format"),
        ("out", "exel", "Unknown output format"),
        ("out.txt", None, "cannot keep the columns"),
        ("out.xlsx", None, "a sheet holds 5"),
    ],
)
def test_an_impossible_output_is_refused_before_the_work(path, output_format, cause, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 5)
    with pytest.raises(HandfulError, match=cause):
        check_output(path, table_of(save(as_csv())), output_format)


def test_a_text_too_long_for_a_sheet_is_refused_not_cut():
    table = table_of(save_jsonl([{"text": "a"}, {"text": "x" * 40_000}]))
    with pytest.raises(HandfulError, match="line 2 is longer than the 32,767"):
        check_output("out.xlsx", table)
    check_output("out.xlsx", table, selection=True)
    with pytest.raises(HandfulError, match="32,767"):
        write_picks(table, [1], [], "out.xlsx", fields=FIELDS)


@pytest.mark.parametrize("n_values", [5, 7])
def test_misaligned_values_leave_no_file(n_values):
    with pytest.raises(HandfulError, match="changed while"):
        write_extended(table_of(save(as_csv())), ["p"], [[1]] * n_values, "out.csv")
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_a_sheet_counts_an_emoji_twice():
    with pytest.raises(HandfulError, match="32,767"):
        check_output("out.xlsx", table_of(save_jsonl([{"text": "😀" * 20_000}])))


def test_a_signed_number_is_not_guarded():
    write_extended(table_of(save_jsonl([{"text": "a"}])), ["prediction"], [["+1"]], "out.csv")
    assert read_csv("out.csv")[1] == ["a", "+1"]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_an_interrupted_write_leaves_no_text_behind(suffix, monkeypatch, tmp_path):
    def values():
        yield from [[1]] * 300
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        write_extended(table_of(save_jsonl([{"text": "a"}] * 400)), ["p"], values(), f"o.{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == ["data.jsonl"]


def test_what_pandas_saved_in_parquet_passes_through():
    frame = pd.DataFrame(
        {
            "text": ["a", "b"],
            "id": pd.array([2**60 + 1, None], "Int64"),
            "label": pd.array([1, None], "Int64"),
            "seen": pd.to_datetime([1, 2], unit="ns"),
        },
        index=pd.Index(["x", "y"], name="key"),
    )
    frame.to_parquet("in.parquet")
    write_extended(table_of("in.parquet"), ["p"], [[1], [2]], "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame.assign(p=[1, 2]))
    write_picks(table_of("in.parquet"), [0], [], "todo.parquet", fields=FIELDS)
    expected = frame[:1].rename(columns={"label": "label_original"})
    pd.testing.assert_frame_equal(pd.read_parquet("todo.parquet").iloc[:, :4], expected)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize(
    "flags",
    [
        {"header_row": 3, "sheet": "2"},
        {"header_row": 0, "separator": ";", "quote": "none"},
        {"input_format": "text", "encoding": "cp1251"},
        {"label_column": "team"},
        {"label_column": "gone"},
    ],
)
def test_a_selection_is_read_as_written_whatever_is_said_of_other_files(kind, flags):
    header = ("text", "team", "row", "label")
    rows = [(text, "old", n, label) for n, (text, label) in enumerate(EXAMPLES)]
    path = {
        "csv": lambda: save(as_csv([header, *rows])),
        "xlsx": lambda: save_xlsx({"texts": [header, *rows], "labels": [["bug"]]}),
        "jsonl": lambda: save_jsonl(dict(zip(header, row, strict=True)) for row in rows),
    }[kind]()
    assert examples_of(path, **flags) == EXAMPLES


def test_an_audit_sets_older_labels_aside_and_a_nested_text_gets_a_column():
    table = table_of(save_jsonl([{"data": {"body": "a"}, "label": "x", "n": 1}]))
    extra = {"extra": {0: {"suggestion": "y"}}, "extra_columns": ["suggestion"]}
    write_picks(table, [0], [], "a.csv", fields={"text": ["data.body"]}, audit=True, **extra)
    assert [row[1:] for row in read_csv("a.csv")] == [
        ["label_original", "n", "data.body", "row", "drawn", "suggestion", "audit_label"],
        ["x", "1", "a", "0", "how=picked&column.text=data.body&for=audit", "y", ""],
    ]


@pytest.mark.parametrize("separator", [",", ";", "|", "\t"])
def test_a_csv_comes_back_with_its_separator(separator):
    table = table_of(save(as_csv(delimiter=separator)))
    write_extended(table, ["prediction", "confidence"], [["a", 1]] * 6, "out.csv")
    header = Path("out.csv").read_text(encoding="utf-8").splitlines()[0]
    assert header.split(separator) == ["text", "label", "prediction", "confidence"]
    assert examples_of("out.csv") == EXAMPLES


def test_a_csv_does_not_begin_as_sylk_does():
    table = table_of(save("ID,text\n1,It broke\n"))
    write_extended(table, ["prediction"], [["a"]], "out.csv")
    assert Path("out.csv").read_bytes().startswith(b'"ID",')
