import errno
import gzip
import io
import random
import sys
import zipfile
from pathlib import Path

import pytest

from handful import HandfulError
from handful.tables import limits
from tests.tables.helpers import (
    EXAMPLES,
    HEADER,
    as_csv,
    examples_of,
    save,
    save_xlsx,
    table_of,
    texts_of,
)


def zipped(members):
    with zipfile.ZipFile("data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "data.zip"


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_unicode_and_western_encodings(encoding):
    assert examples_of(save(as_csv(), encoding=encoding)) == EXAMPLES


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "¿Dónde está mi pedido? Llega mañana"),
        ("cp1252", "It’s broken – and I paid £20"),
        ("cp1250", "Dziękuję za szybką odpowiedź"),
        ("iso8859-2", "Dziękuję, przesyłka dotarła wcześniej, są świetni i proszą o opinię"),
        ("cp1251", "Доставка опоздала на три дня"),
        ("gb2312", "快递太慢了，等了一个星期"),
        ("cp932", "ありがとうございました、とても満足です"),
        ("cp949", "배송이 너무 늦어요"),
    ],
)
def test_a_legacy_encoding_is_detected_and_a_sample_shown(encoding, text, said):
    assert texts_of(save(as_csv([HEADER, *[(text, "bug")] * 3]), encoding=encoding)) == [text] * 3
    assert "--encoding" in said()


@pytest.mark.parametrize("text", ["It’s broken", "I paid £20", "I don´t like it"])
def test_one_special_character_in_english(text):
    rows = [HEADER, *EXAMPLES[:2] * 5, (text, "bug")]
    assert texts_of(save(as_csv(rows), encoding="cp1252"))[-1] == text


def test_a_few_nuls_do_not_make_utf16():
    assert texts_of(save("text\nok\0\nno \0\n")) == ["ok\0", "no \0"]


def test_the_encoding_flag():
    path = save("text\ncaffè\n", encoding="cp850")
    assert texts_of(path, encoding="cp850") == ["caffè"]
    for wrong in ["utf-8", "klingon", "zip"]:
        with pytest.raises(HandfulError, match=wrong):
            texts_of(path, encoding=wrong)


def test_one_bad_byte_does_not_garble_a_utf8_file():
    with pytest.raises(HandfulError, match="line 8 is not valid utf-8"):
        table_of(save(as_csv().encode() + b"caf\xe9,praise\n"))


def test_gzip_and_a_zip_of_one_file_are_unpacked():
    assert examples_of(save(gzip.compress(as_csv().encode()), "data.csv.gz")) == EXAMPLES
    assert examples_of(zipped({"all.csv": as_csv(), "__MACOSX/._all.csv": ""})) == EXAMPLES
    with pytest.raises(HandfulError, match=r"'ann\.csv', 'bo\.csv'.*Unzip"):
        table_of(zipped({"ann.csv": as_csv(), "bo.csv": as_csv()}))


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_standard_input_can_be_passed_over_twice(kind, monkeypatch):
    path = save(as_csv()) if kind == "csv" else save_xlsx({"a": [HEADER, *EXAMPLES]})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(path).read_bytes())))
    table = table_of("-")
    assert table.count() == 6
    assert list(map(tuple, table.rows())) == EXAMPLES


def test_the_digest_follows_the_content_and_the_reading_but_not_the_name():
    digest = table_of(save(as_csv())).digest()
    assert table_of(save(as_csv(), "copy.csv")).digest() == digest
    assert table_of("copy.csv", header_row=0).digest() != digest
    assert table_of(save(as_csv() + "more,bug\n")).digest() != digest


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b",,\n,,\n", "is empty"),
        ("a.csv", b"```csv\ntext\n```\n", "code fence"),
        ("a.xls", b"<html><table></table></html>", "HTML"),
        ("a.csv", random.Random(0).randbytes(4000), "neither a table nor text"),
        ("a.csv.gz", gzip.compress(b"text\n" * 99)[:-9], "cut short"),
        ("a.xlsx", b"PK\x03\x04 and no more", "cut short"),
        ("a.xls", b"\xd0\xcf\x11\xe0 and no more", "cut short"),
        ("a.parquet", b"PAR1 and no more", "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_table_is_refused_with_the_cause(name, content, cause):
    with pytest.raises(HandfulError, match=cause):
        table_of(save(content, name))


def test_a_missing_file_is_named():
    with pytest.raises(HandfulError, match=r"Cannot read gone\.csv"):
        table_of("gone.csv")


def test_a_cell_may_be_far_longer_than_the_csv_module_allows():
    text = "word " * 40_000
    assert texts_of(save(as_csv([HEADER, (text, "bug")]))) == [text]


@pytest.mark.parametrize(
    ("limit", "make"),
    [
        ("MAX_CELL_CHARS", lambda: save(as_csv([HEADER, ("x" * 101, "bug")]))),
        ("MAX_CELL_CHARS", lambda: save(as_csv([HEADER, ("x\n" * 51, "bug")]))),
        ("MAX_CELL_CHARS", lambda: save(f'["{"x" * 101}"]', "data.json")),
        ("MAX_UNPACKED_BYTES", lambda: save(gzip.compress(b"a\n" * 51), "data.txt.gz")),
        ("MAX_UNPACKED_BYTES", lambda: zipped({"all.csv": as_csv()})),
        ("MAX_LOADED_BYTES", lambda: save_xlsx({"a": [HEADER]})),
        ("MAX_SHEET_CELLS", lambda: save_xlsx({"a": [HEADER, *[()] * 9, [*[None] * 9, "x"]]})),
    ],
)
def test_limits(limit, make, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(HandfulError, match="limit"):
        texts_of(make())


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "utf-16-le", "utf-8"])
def test_no_encoding_makes_texts_of_other_bytes(encoding):
    with pytest.raises(HandfulError, match="neither a table nor text"):
        texts_of(save(random.Random(0).randbytes(4000), "survey.dta"), encoding=encoding)


def test_a_workbook_that_excel_holds_is_not_blamed_on_its_path(monkeypatch):
    def deny(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    path = save(b"PK", "survey.xlsx")
    monkeypatch.setattr(Path, "open", deny)
    with pytest.raises(HandfulError, match="Excel has it open"):
        texts_of(path)
