"""The same nine model-written answers, coded in the ways that analysts and their tools do."""

import json

import numpy as np
import pytest

from handful import HandfulError
from handful.tables.label_column import NoLabelColumn
from tests.tables.helpers import as_csv, examples_of, save, save_jsonl, save_xlsx

NAMES = ("price", "speed", "help", "app")
CODED = [
    ("The fee doubled and nobody picked up the phone", ("price", "help")),
    ("My transfer took a whole week", ("speed",)),
    ("The login screen keeps freezing", ("app",)),
    ("Dear, slow, and it crashes too", ("price", "speed", "app")),
    ("The adviser sorted it out at once", ("help",)),
    ("Cheaper than my old bank", ("price",)),
    ("The card came the next morning", ("speed",)),
    ("Support could not fix the blank page", ("help", "app")),
    ("I pay extra and still wait for days", ("price", "speed")),
]
COLUMNS = ["2", "3", "4", "5"]


def ticks(yes, no, coded=CODED):
    return [[text, *(yes if name in answer else no for name in NAMES)] for text, answer in coded]


def codes(filler, width=3, name=str):
    return [[text, *[*map(name, answer), *[filler] * width][:width]] for text, answer in CODED]


def sheet(rows, names=NAMES):
    return save(as_csv([("answer", *names), *rows]))


@pytest.mark.parametrize("how", [{"multi_label": True}, {"label_column": COLUMNS}])
@pytest.mark.parametrize(
    "marks",
    [
        ("Ja", "Nein"),
        ("Checked", "Unchecked"),
        ("●", ""),
        ("x", "NA"),
        ("x", "-"),
        ("1", "2"),
        ("Ndiyo", "Hapana"),
        ("ใช่", "ไม่ใช่"),
    ],
)
def test_ticks_in_any_language(marks, how):
    assert examples_of(sheet(ticks(*marks)), **how) == CODED


@pytest.mark.parametrize(
    "marks", [("VRAI", "FAUX"), ("Oui", "Non"), ("Selected", "Not selected"), ("1", "2")]
)
def test_ticks_may_outnumber_the_cells_without(marks):
    dense = [(text, tuple(x for x in NAMES if x not in answer)) for text, answer in CODED]
    assert examples_of(sheet(ticks(*marks, dense)), multi_label=True) == dense


def test_what_unknown_marks_are_taken_for_is_said(said):
    examples_of(sheet(ticks("Ndiyo", "Hapana")), multi_label=True)
    assert "'ndiyo' as a tick" in said() and "'hapana' as no tick" in said()


def test_tick_columns_are_found_among_others():
    rows = [[*row, "NS"[n % 2], n % 5 + 1] for n, row in enumerate(ticks("Checked", "Unchecked"))]
    names = [*(f"Topic (choice={name})" for name in NAMES), "site", "stars"]
    assert examples_of(sheet(rows, names), multi_label=True) == CODED


@pytest.mark.parametrize("how", [{}, {"multi_label": True}, {"label_column": COLUMNS}])
@pytest.mark.parametrize("odd", ["x?", "2", "n/a"])
def test_an_odd_tick_is_refused_with_its_line(odd, how):
    rows = ticks("x", "")
    rows[3][4] = odd
    with pytest.raises(HandfulError, match=r"line 5 has '.+' among the ticks of 'app'"):
        examples_of(sheet(rows), **how)


def test_a_column_of_other_marks_is_not_dropped():
    rows = [[*row[:2], row[2] and "v", *row[3:]] for row in ticks("x", "")]
    with pytest.raises(HandfulError, match="line 3 has 'v' among the ticks of 'speed'"):
        examples_of(sheet(rows), multi_label=True)


@pytest.mark.parametrize("how", [{}, {"multi_label": True}, {"label_column": COLUMNS}])
def test_a_row_of_totals_is_refused(how):
    with pytest.raises(HandfulError, match=r"line 11 has '4'.*totals"):
        examples_of(sheet([*ticks(1, ""), ["Total", 4, 4, 3, 3]]), **how)


@pytest.mark.parametrize("how", [{}, {"multi_label": True}])
@pytest.mark.parametrize(("filler", "width"), [("NA", 3), ("NA", 12), ("0", 3), ("leer", 3)])
def test_a_filler_in_code_columns_is_no_label(filler, width, how):
    rows = [*codes(filler, width), ["Not coded yet", *[filler] * width][: 1 + width]]
    names = [f"code_{n + 1}" for n in range(width)]
    assert examples_of(sheet(rows if filler != "leer" else rows[:-1], names), **how) == CODED


@pytest.mark.parametrize(("first", "filler"), [(1, 0), (0, "")])
def test_zero_is_a_filler_only_in_place_of_empty_cells(first, filler):
    def number(name):
        return NAMES.index(name) + first

    path = save_xlsx({"a": [("answer", "Code 1", "Code 2", "Code 3"), *codes(filler, 3, number)]})
    expected = [(text, tuple(map(number, answer))) for text, answer in CODED]
    assert examples_of(path) == examples_of(path, multi_label=True) == expected


@pytest.mark.parametrize("how", [{}, {"multi_label": True}])
def test_code_columns_beside_other_columns(how):
    rows = [[*row, "NS"[n % 2], "ab"[n % 2], "ab"[n // 5]] for n, row in enumerate(codes(""))]
    path = sheet(rows, ["Code 1", "Code 2", "Code 3", "site", "Q1", "Q2"])
    assert examples_of(path, **how) == CODED


def test_every_column_of_a_candidate_is_named():
    rows = [[*row, *row[1:]] for row in codes("")]
    with pytest.raises(NoLabelColumn, match="'Ann 1', 'Ann 2', 'Ann 3', 'Bo 1', 'Bo 2', 'Bo 3'"):
        examples_of(sheet(rows, [f"{who} {n}" for who in ("Ann", "Bo") for n in (1, 2, 3)]))


def test_vectors_tick_the_labels_in_their_order():
    path = save_jsonl({"text": text, "labels": vector} for text, *vector in ticks(1, 0))
    assert examples_of(path, known=NAMES) == CODED
    assert examples_of(path)[0][1] == (0, 2)
    with pytest.raises(HandfulError, match="4 columns, but there are 3 labels"):
        examples_of(path, known=NAMES[:3])


SAVED_BY = {
    "Java": lambda names: f"[{', '.join(names)}]",
    "NumPy": lambda names: str(np.array(names)),
    "a tuple": str,
    "a set": lambda names: f"{{{', '.join(map(repr, names))}}}",
    "R": lambda names: f"c({json.dumps(names)[1:-1]})" if names[1:] else names[0],
    "PostgreSQL": lambda names: "{" + ",".join(names).replace("help", '"help"') + "}",
    "SharePoint": ";#".join,
}


@pytest.mark.parametrize("program", SAVED_BY)
def test_lists_as_programs_save_them(program):
    assert examples_of(sheet([(t, SAVED_BY[program](x)) for t, x in CODED], ["label"])) == CODED


@pytest.mark.parametrize("kind", [int, float])
def test_vectors_as_numpy_prints_them(kind):
    rows = [(text, np.array(vector, kind)) for text, *vector in ticks(1, 0)]
    assert examples_of(sheet(rows, ["label"]), known=NAMES) == CODED


def test_brackets_alone_make_no_list():
    names = ["(1)", "[1-2]", "(other)", "('til late)", "{name}", "[01 02]"]
    path = sheet(zip((text for text, _ in CODED), names, strict=False), ["label"])
    assert [answer for _, answer in examples_of(path)] == names


def test_tags_joined_by_spaces():
    path = sheet([(text, " ".join(answer)) for text, answer in CODED], ["Tags"])
    assert examples_of(path, multi_label=True) == CODED
    with pytest.raises(HandfulError, match=r"line 2 has several labels.*--multi-label"):
        examples_of(path)


def test_names_of_several_words_stay_whole():
    names = ["app", "help", "app help", "help desk", "waiting time"]
    path = sheet(zip((text for text, _ in CODED), names, strict=False), ["label"])
    assert [answer for _, answer in examples_of(path, multi_label=True)] == [(x,) for x in names]


@pytest.mark.parametrize("heading", ["answer", "Comment"])
def test_a_codebook_beside_the_answers_is_passed_over(heading):
    book = [
        ("Code", "Label", "Description"),
        *((n, x, f"It is about {x}") for n, x in enumerate(NAMES)),
    ]
    answers = [(heading, "Code 1", "Code 2", "Code 3"), *codes(None)]
    assert examples_of(save_xlsx({"Codebook": book, "Answers": answers})) == CODED


def test_code_columns_in_any_order():
    path = sheet([[text, *row[::-1]] for text, *row in codes("")], ["Code 3", "Code 2", "Code 1"])
    assert examples_of(path) == CODED


def test_a_column_with_marks_of_its_own_is_no_label():
    rows = [
        [*row, "checked" * (n % 2), ["yes", "no"][n % 2]] for n, row in enumerate(ticks("x", ""))
    ]
    assert examples_of(sheet(rows, [*NAMES, "remark", "verified"]), multi_label=True) == CODED


def test_one_row_for_each_code_is_gathered_for_training():
    rows = [(text, name) for text, answer in CODED for name in answer]
    assert examples_of(sheet(rows, ["tag"]), multi_label=True) == CODED
