import json
import subprocess
import sys

import pytest

from handful import HandfulError
from handful.cli import main
from handful.tables.contents import read
from tests.tables.helpers import EXAMPLES, as_csv, save


@pytest.fixture
def inspect(capsys):
    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main(["inspect", *args])
        return stop.value.code, *capsys.readouterr()

    return run


def test_json_has_the_promised_fields(inspect):
    code, out, err = inspect(save(as_csv(delimiter=";") + "not yet;\n"), "--json")
    expected = {
        "rows": 7,
        "text_column": "text",
        "label_column": "label",
        "labels": {"billing": 2, "bug": 2, "praise": 2},
        "separator": ";",
    }
    assert code == 0 and json.loads(out).items() >= expected.items()
    assert "1 row without a label" in err


def test_a_pool_has_no_label_column(inspect):
    code, out, _ = inspect(save("\n".join(text for text, _ in EXAMPLES), "pool.txt"), "--json")
    report = json.loads(out)
    assert (code, report["rows"], report["label_column"], report["labels"]) == (0, 6, None, {})


def test_flags_reach_the_reader(inspect):
    path = save("Help,It broke,bug\n")
    _, out, _ = inspect(path, "--header-row", "0", "--text-column", "1", "--text-column", "2")
    assert "column_1 + column_2" in out and "'Help It broke'" in out


def test_a_mistake_exits_2_with_one_message(inspect):
    code, out, err = inspect(save(as_csv()), "--text-column", "body")
    assert (code, out, len(err.splitlines())) == (2, "", 1)


def test_the_layout_is_shown_even_if_the_labels_are_refused(inspect):
    code, out, err = inspect(save(as_csv() + "both,bug#praise\n"))
    assert code == 2 and "text, label" in out and "line 8 has several labels" in err


def test_no_heavy_library_is_imported():
    command = [sys.executable, "-X", "importtime", "-m", "handful", "inspect", save(as_csv())]
    log = subprocess.run(command, capture_output=True, check=True).stderr.decode()
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert imported.isdisjoint({"torch", "transformers", "pandas", "polars", "pyarrow"})


def test_a_pool_with_columns_that_could_be_labels_is_no_mistake(inspect):
    path = save(as_csv([("text", "category", "tags"), *((*row, "x") for row in EXAMPLES)]))
    code, out, err = inspect(path, "--json")
    assert (code, json.loads(out)["label_column"]) == (0, None)
    assert "Read as a pool" in err and "Not ready" not in err


def test_names_from_the_file_do_not_steer_the_terminal(inspect):
    code, out, err = inspect(save('text,label,\x1b[1mx\na,"\x1b]0;t\x07\x9b2J",1\n'))
    assert code == 0 and "\\x1b" in out and not {"\x1b", "\x07", "\x9b"} & set(out + err)


def test_several_labels_are_counted_by_label_and_by_row(inspect):
    path = save('text,label\na,"x, y"\nb,x\nc,none\nd,\n')
    report = json.loads(inspect(path, "--json", "--multi-label")[1])
    expected = {"multi_label": True, "labels": {"x": 2, "y": 1}, "labelled_rows": 3}
    assert report.items() >= expected.items()
    assert json.loads(inspect(path, "--json")[1])["multi_label"] is False


def test_the_rows_of_one_text_are_gathered_and_counted_once(inspect):
    path = save("text,tag\nSlow and dear,speed\nIt broke,app\nslow and dear,price\nIt broke,app\n")
    report = json.loads(inspect(path, "--json", "--multi-label")[1])
    expected = {"rows": 4, "labelled_rows": 2, "labels": {"app": 1, "price": 1, "speed": 1}}
    assert report.items() >= expected.items()
    assert read(path, multi_label=True).labels == [("speed", "price"), ("app",)] * 2
    assert read(path).summary["labels"] == {"app": 2, "price": 1, "speed": 1}


def test_much_repeated_texts_are_shown(inspect):
    texts = [f"Answer number {n}" for n in range(700)] + ["Did not answer", "did not  answer"] * 50
    path = save("\n".join(["text", *texts, *["Thanks"] * 6, *["N/A"] * 50]))
    assert json.loads(inspect(path, "--json")[1])["repeated_texts"] == {"Did not answer": 100}
    assert "100  'Did not answer'" in inspect(path)[1]


def test_python_reads_a_file_as_inspect_does(inspect):
    rows = [("site", "Remark", "kind"), *(("NS"[n % 2], *x) for n, x in enumerate(EXAMPLES))]
    path = save(as_csv([*rows, ("N", "Not labelled yet", ""), ("S", "", "bug")], delimiter=";"))
    found = read(path, text_column="remark", label_column="kind")
    assert list(zip(found.texts, found.labels, strict=True)) == [
        *EXAMPLES,
        ("Not labelled yet", None),
        ("", None),
    ]
    assert (found.columns, found.column("site")) == (list(rows[0]), list("NSNSNSNS"))
    assert found.summary == json.loads(inspect(path, "--json", "--label-column=kind")[1])


def test_python_gets_pairs_and_refusals():
    pairs = save("premise,hypothesis\nIt rains,It is wet\n")
    assert read(pairs).texts == [{"text": "It rains", "text_pair": "It is wet"}]
    with pytest.raises(HandfulError, match="line 8 has several labels"):
        read(save(as_csv() + "both,bug#praise\n"))
