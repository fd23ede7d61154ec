import datetime
import json
import zipfile
from html import escape

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from handful import HandfulError
from handful.tables.readers import sheet_names
from tests.tables.helpers import (
    EXAMPLES,
    HEADER,
    as_csv,
    examples_of,
    save,
    save_jsonl,
    save_xlsx,
    table_of,
    texts_of,
)

ROWS = [HEADER, *EXAMPLES]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in EXAMPLES]
FRAME = pd.DataFrame(RECORDS)
JSON_SHAPES = {
    "lines": FRAME.to_json(orient="records", lines=True),
    "indented": json.dumps(RECORDS, indent=2),
    "wrapped": json.dumps({"count": 6, "results": RECORDS}),
    "as jq prints": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "lists by column": json.dumps(FRAME.to_dict("list")),
    "arrays": json.dumps(ROWS),
    **{o: FRAME.to_json(orient=o) for o in ["records", "columns", "index", "split", "table"]},
}


@pytest.mark.parametrize("name", ["data.json", "data.jsonl", "data"])
@pytest.mark.parametrize("shape", JSON_SHAPES)
def test_json_in_any_shape_under_any_name(shape, name):
    assert examples_of(save(JSON_SHAPES[shape], name)) == EXAMPLES


def test_json_rows_stay_aligned_and_late_keys_are_kept():
    path = save_jsonl([{"text": "ok"}, {"text": None}, {}, {"text": float("nan"), "late": 1}])
    assert texts_of(path) == ["ok", "", "", ""]
    assert table_of(path).columns == ("text", "late")
    assert texts_of(save('["a", null, "NA"]', "data.json")) == ["a", "", "NA"]


def test_half_an_emoji_becomes_a_replacement_character():
    path = save_jsonl([{"text": "cut \ud83d"}, {"text": "whole 😀 \\ud83d"}])
    assert texts_of(path) == ["cut \ufffd", "whole 😀 \\ud83d"]


def test_broken_json_is_refused_with_its_line():
    with pytest.raises(HandfulError, match="line 3 is not valid JSON"):
        table_of(save('{"text": "a"}\n\n{"text": "b",}\n', "data.jsonl"))


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_json_is_refused(depth):
    with pytest.raises(HandfulError, match="deeper than the limit of 100"):
        table_of(save("[" * depth + "]" * depth, "data.json"))


def test_plain_text_keeps_its_lines_as_they_are():
    lines = ['"Quoted" at first', "", "[note] one, two", "=1+1", "still\x85one line"]
    assert texts_of(save("\r\n".join(lines) + "\n\n", "data.txt")) == lines


def test_fasttext():
    lines = "".join(f"__label__{label} {text}\n" for text, label in EXAMPLES)
    assert examples_of(save(lines + "no label here\n", "data.train")) == EXAMPLES
    assert examples_of(save(as_csv([line] for line in lines.splitlines()), "all.txt")) == EXAMPLES


def test_a_folder_with_a_subfolder_per_class(said):
    for number, (text, label) in enumerate(EXAMPLES):
        save(text + "\n", f"mail/{label}/{number}.txt")
    save(b"\0\1", "mail/.DS_Store")
    save(b"\0\1", "mail/bug/screen.png")
    assert sorted(examples_of("mail")) == sorted(EXAMPLES)
    assert "'bug/screen.png'" in said()
    assert table_of("mail/bug").columns == ("file", "text")


def test_parquet_keeps_label_types():
    pd.DataFrame({"text": ["a", None, "c"], "label": [10, 20, 20]}).to_parquet("data.parquet")
    assert examples_of("data.parquet") == [("a", 10), ("c", 20)]


def test_a_sheet_with_a_title_and_margins():
    rows = [(), (None, "Tickets"), (), *((None, text, None, label) for text, label in ROWS)]
    path = save_xlsx({"Tickets": rows})
    assert examples_of(path) == EXAMPLES
    assert next(iter(table_of(path).numbered_rows())) == (5, list(EXAMPLES[0]))


@pytest.mark.parametrize("top", [["Tickets of March", None, "text"], ["March", "Comment"]])
def test_a_single_column_under_a_title_keeps_its_blank_texts(top):
    cells = [*top, "It broke again", None, "All is well now", None]
    assert texts_of(save_xlsx({"a": [[cell] for cell in cells]})) == [
        "It broke again",
        "",
        "All is well now",
    ]


def test_the_sheet_with_the_data_is_found(said):
    path = save_xlsx({"Notes": [("Fill in the labels",)], "Data": ROWS, "Empty": []})
    assert examples_of(path) == EXAMPLES
    assert "sheet 'Data'" in said()


def test_several_sheets_of_data_need_the_flag():
    path = save_xlsx({"Train": ROWS, "Test": ROWS[:3]})
    with pytest.raises(HandfulError, match=r"'Train', 'Test'.*--sheet"):
        table_of(path)
    assert examples_of(path, sheet="test") == examples_of(path, sheet="2") == EXAMPLES[:2]
    with pytest.raises(HandfulError, match="Did you mean 'Train'"):
        table_of(path, sheet="Trian")


def test_a_label_merged_over_rows_belongs_to_each():
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("C1", ["text", "first", "second"])
        sheet.write("A1", "label")
        sheet.merge_range("A2:B3", "bug")
    assert examples_of("data.xlsx") == [("first", "bug"), ("second", "bug")]


def test_ods():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = ("".join(cell.format(escape(value)) for value in row) for row in ROWS)
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')
    assert examples_of("data.ods") == EXAMPLES


def test_a_dotted_path_reaches_nested_values_and_objects_are_neither_texts_nor_labels():
    path = save_jsonl(
        {"fields": {"text": text}, "label": [{"value": label, "user": 1}], "status": "done"}
        for text, label in EXAMPLES
    )
    assert examples_of(path, label_column="label.value") == EXAMPLES
    for flags in [{}, {"label_column": "label"}, {"text_columns": ["fields"]}]:
        with pytest.raises(HandfulError, match=r"'label\.value'"):
            examples_of(path, **flags)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_fasttext_with_a_separator_after_the_label(separator):
    plain = "".join(f"__label__{label}{separator}{text}\n" for text, label in EXAMPLES)
    assert examples_of(save(plain, "data.txt")) == EXAMPLES
    examples = [(f"Hello\n{text}", label) for text, label in EXAMPLES]
    path = save(as_csv(((f"__label__{y}", x) for x, y in examples), delimiter=separator))
    assert examples_of(path) == examples_of(path, separator=separator) == examples


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("nlu.yml", "nlu:\n- intent: bug\n", "YAML"),
        ("a.arff", "% made up\n@RELATION visits\n@data\n", "ARFF"),
        ("a.json", json.dumps({"train": EXAMPLES, "val": EXAMPLES[:2]}), "several tables"),
        ("a.json", json.dumps({"bug": ["a", "b"], "praise": ["c"]}), "lists, not a table"),
    ],
    ids=lambda value: value[:8],
)
def test_another_kind_of_file_is_named(name, content, kind):
    with pytest.raises(HandfulError, match=kind):
        table_of(save(content, name))


def test_a_folder_of_parts_is_not_a_folder_of_texts():
    save("", "out/_SUCCESS")
    for part in "01":
        FRAME.to_parquet(f"out/part-{part}.parquet")
    with pytest.raises(HandfulError, match=r"parts of one: 'part-0\.parquet'"):
        table_of("out")


def test_parquet_class_numbers_become_their_names():
    features = {"label": {"names": ["billing", "bug"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({"text": list("abc"), "label": [1, -1, 0]}, metadata=metadata), "a.pq")
    assert examples_of("a.pq") == [("a", "bug"), ("c", "billing")]


@pytest.mark.parametrize("library", ["openpyxl", "xlsxwriter"])
def test_formulas_without_results_are_refused_only_where_they_are_read(library):
    rows = [("text", "team", "label"), *((*row, f"=B{n}") for n, row in enumerate(EXAMPLES, 2))]
    pd.DataFrame(rows).to_excel("a.xlsx", header=False, index=False, engine=library)
    with pytest.raises(HandfulError, match=r"formulas in 'label'.*save it first"):
        examples_of("a.xlsx")
    assert examples_of("a.xlsx", label_column="team") == EXAMPLES


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("XFD301", "x", "stray"),
        ("XFD1", "x", "stray"),
        ("AX1000000", "x", "stray"),
        ("C2", -1e18, "date"),
    ],
)
def test_a_cell_that_no_table_has_is_refused(place, value, cause, capfd):
    book = openpyxl.load_workbook(save_xlsx({"a": ROWS}))
    book.active[place] = value
    book.active[place].number_format = "yyyy-mm-dd"
    book.save("data.xlsx")
    with pytest.raises(HandfulError, match=cause):
        table_of("data.xlsx")
    assert not capfd.readouterr().err


def test_too_many_columns_are_refused():
    with pytest.raises(HandfulError, match="20,000 columns, and the limit is 2,000"):
        table_of(save(as_csv([["text", *range(19_999)]] * 3)))


def xml_workbook(*sheets):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    return (
        '<?xml version="1.0"?>\n<?mso-application progid="Excel.Sheet"?>\n'
        f'<Workbook xmlns="{space}" xmlns:ss="{space}">{"".join(sheets)}</Workbook>'
    )


def xml_sheet(name, rows, options=""):
    body = "".join(f"<Row>{''.join(row)}</Row>" for row in rows)
    return f'<Worksheet ss:Name="{name}"><Table>{body}</Table>{options}</Worksheet>'


def xml_cell(value, kind="String", place=""):
    return f'<Cell {place}><Data ss:Type="{kind}">{escape(value)}</Data></Cell>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_excels_xml_workbook(encoding):
    rows = [list(map(xml_cell, row)) for row in ROWS]
    hidden = '<WorksheetOptions xmlns="x"><Visible>SheetHidden</Visible></WorksheetOptions>'
    content = xml_workbook(xml_sheet("Old", rows[:3], hidden), xml_sheet("Tickets", rows))
    path = save(content, "export.xls", encoding)
    assert examples_of(path) == EXAMPLES
    assert examples_of(path, sheet="Old") == EXAMPLES[:2]
    assert sheet_names(path) == ["Tickets"]


def test_cells_of_an_xml_workbook_keep_their_places_and_types():
    rows = [
        map(xml_cell, ["text", "note", "id", "day"]),
        [xml_cell("a", place='ss:MergeAcross="1"'), xml_cell("7", "Number")],
        [xml_cell("b"), xml_cell("2026-01-31T00:00:00.000", "DateTime", 'ss:Index="4"')],
    ]
    table = table_of(save(xml_workbook(xml_sheet("a", rows)), "export.xml"))
    assert table.sample == [["a", None, 7, None], ["b", None, None, datetime.datetime(2026, 1, 31)]]


@pytest.mark.parametrize("place", ['ss:Index="999999999"', 'ss:MergeDown="999999999"'])
def test_a_far_off_cell_in_an_xml_workbook_is_refused(place):
    with pytest.raises(HandfulError, match="spans more than its limit"):
        table_of(save(xml_workbook(xml_sheet("a", [[xml_cell("text", place=place)]])), "a.xls"))


def test_sheet_names_are_those_worth_offering():
    assert sheet_names(save_xlsx({"Notes": [("a",)], "Empty": [], "Data": ROWS})) == [
        "Notes",
        "Data",
    ]
    assert sheet_names(save(as_csv())) == []
