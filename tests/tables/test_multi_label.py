import json
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from handful import HandfulError
from handful.tables import write_extended
from tests.tables.helpers import (
    EXAMPLES,
    as_csv,
    examples_of,
    save,
    save_jsonl,
    table_of,
    write_picks,
)

TEXTS = [text for text, _ in EXAMPLES]
ANSWERS = [("bug", "fee"), ("bug",), ("fee",), ("fee", "tip"), ("tip",), ()]
EXPECTED = list(zip(TEXTS, ANSWERS, strict=True))
NAMES = ("bug", "fee", "tip")


def sheet(names, cells):
    """The answers as ``cells`` spells them, and one row that is not labelled yet."""
    rows = [(text, *cells(answer)) for text, answer in EXPECTED]
    return save(as_csv([("text", *names), *rows, ("Not yet", *[""] * len(names))]))


def test_lists_in_json_and_parquet():
    records = [*({"text": t, "label": list(a)} for t, a in EXPECTED), {"text": "b", "label": None}]
    pd.DataFrame(records).to_parquet("data.parquet")
    assert examples_of(save_jsonl(records)) == examples_of("data.parquet") == EXPECTED
    with pytest.raises(HandfulError, match="line 1 has several labels"):
        examples_of("data.jsonl", multi_label=False)


@pytest.mark.parametrize("joint", ["; ", "|", ", ", "#", "/", "\n"])
def test_names_joined_in_a_cell(joint):
    path = sheet(["label"], lambda answer: [joint.join(answer) or "None of these"])
    assert examples_of(path, multi_label=True) == EXPECTED
    if joint in ("; ", "|"):
        assert examples_of(path) == EXPECTED
    else:
        with pytest.raises(HandfulError, match="--multi-label"):
            examples_of(path)


def test_a_name_may_hold_a_mark_that_the_file_does_not_join_with():
    path = save(as_csv([("text", "label"), ("a", "Food, drink; FOOD#PRICE; in/out"), ("b", "?")]))
    assert examples_of(path, multi_label=True) == [("a", ("Food, drink", "FOOD#PRICE", "in/out"))]


def test_a_comma_whose_sides_are_never_apart_is_part_of_a_name():
    answers = [("food, drink", "staff"), ("food, drink",), ("staff", "noise"), ("beds", "wards")]
    path = save(as_csv([("text", "label"), *zip(TEXTS, map(", ".join, answers), strict=False)]))
    assert [y for _, y in examples_of(path, multi_label=True)] == answers
    assert examples_of(path, multi_label=True, known=["beds, wards"])[3][1] == ("beds, wards",)
    assert examples_of(path, multi_label=True, known=["food"])[1][1] == ("food", "drink")


def test_a_name_from_a_drop_down_keeps_its_comma():
    rows = [("text", "Code 1", "Code 2"), ("a", "food, drink", "staff"), ("b", "staff", "")]
    assert [y for _, y in examples_of(save(as_csv(rows)))] == [("food, drink", "staff"), ("staff",)]


def test_tick_columns():
    path = sheet(NAMES, lambda answer: [int(name in answer) for name in NAMES])
    assert examples_of(path) == EXPECTED
    assert examples_of(path, label_column=["bug", "fee"])[3][1] == ("fee",)
    assert examples_of(path, known=["bug", "tip"])[0][1] == ("bug",)


def test_crosses_need_a_column_to_say_none():
    names = [*NAMES, "None"]
    path = sheet(names, lambda answer: ["x" * (name in (answer or ["None"])) for name in names])
    assert examples_of(path) == EXPECTED


def test_columns_of_truth_values_need_the_flag():
    path = sheet(NAMES, lambda answer: [name in answer for name in NAMES])
    with pytest.raises(HandfulError, match="--multi-label"):
        examples_of(path)
    assert examples_of(path, multi_label=True) == EXPECTED


def test_one_tick_in_every_row_is_one_label():
    rows = [(text, *(int(n % 3 == k) for k in range(3))) for n, text in enumerate(TEXTS)]
    assert [y for _, y in examples_of(save(as_csv([("text", *NAMES), *rows])))] == [*NAMES] * 2


@pytest.mark.parametrize("names", [("Components",) * 2, ("Code 1", "Code 2"), ("label", "label_2")])
def test_repeated_or_numbered_columns(names):
    assert examples_of(sheet(names, lambda answer: [*(answer or ["none"]), ""][:2])) == EXPECTED


def test_two_annotators_are_not_two_labels():
    rows = [(*row, row[1] if n else "bug") for n, row in enumerate(EXAMPLES)]
    with pytest.raises(HandfulError, match=r"'label_1', 'label_2'.*--label-column"):
        examples_of(save(as_csv([("text", "label_1", "label_2"), *rows])))


def test_fasttext():
    lines = ("".join(f"__label__{name} " for name in answer) + text for text, answer in EXPECTED)
    assert examples_of(save("\n".join(lines), "data.txt")) == EXPECTED[:-1]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
def test_answers_are_written_and_read_back_the_same(suffix):
    answers = [*ANSWERS[:4], ["a;b", "tip"], (), None]
    table = table_of(save_jsonl({"text": text} for text in [*TEXTS, "Unsure"]))
    write_extended(table, ["prediction", "confidence"], ([a, 1] for a in answers), f"o.{suffix}")
    found = examples_of(f"o.{suffix}", label_column="prediction")
    assert [answer for _, answer in found] == list(map(tuple, answers[:-1]))


def test_answers_are_lists_where_the_format_has_them():
    table = table_of(save_jsonl([{"text": "a"}] * 2))
    for suffix in ["csv", "json", "parquet"]:
        write_extended(table, ["p"], [[("x", "y")], [[]]], f"o.{suffix}")
    assert Path("o.csv").read_text().splitlines()[1:] == ["a,x; y", "a,(none)"]
    assert [row["p"] for row in json.loads(Path("o.json").read_text())] == [["x", "y"], []]
    assert pq.read_table("o.parquet")["p"].to_pylist() == [["x", "y"], []]


def test_a_sheet_has_a_drop_down_for_each_label_of_a_text():
    table = table_of(save_jsonl({"text": text} for text in TEXTS))
    write_picks(table, range(4), NAMES, "todo.xlsx", fields={"text": ["text"]}, multi_label=True)
    book = openpyxl.load_workbook("todo.xlsx")
    (rule,) = book.active.data_validations.dataValidation
    assert str(rule.sqref) == "D2:F5"
    assert [cell.value for cell in book["labels"]["A"]] == [*NAMES, "(none)"]
    for place, value in {"D2": "bug", "F2": "fee", "D3": "tip; bug", "D4": "(none)"}.items():
        book.active[place] = value
    book.save("todo.xlsx")
    assert [y for _, y in examples_of("todo.xlsx")] == [("bug", "fee"), ("tip", "bug"), ()]
