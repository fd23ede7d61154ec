import csv

import pytest

from handful import HandfulError
from tests.tables.helpers import EXAMPLES, HEADER, as_csv, examples_of, save, table_of, texts_of

ROWS = [HEADER, *EXAMPLES]
SAVED_AS = {
    "plain": as_csv(),
    "crlf": as_csv(lineterminator="\r\n"),
    "cr": as_csv(lineterminator="\r"),
    "doubled cr": as_csv(lineterminator="\r\r\n"),
    "no final line end": as_csv().rstrip(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "unquoted tabs": "".join("\t".join(row) + "\n" for row in ROWS),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "single quotes": as_csv(quotechar="'"),
    "all in single quotes": as_csv(quotechar="'", quoting=csv.QUOTE_ALL),
    "backslashes": as_csv(quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "spaces after separators": "label, text\n"
    + "".join(f"{label}, {as_csv([[text]], quoting=csv.QUOTE_ALL)}" for text, label in EXAMPLES),
    "sep line": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([HEADER, (), *EXAMPLES[:2], ("", ""), ("  ",), *EXAMPLES[2:], ("", "")]),
    "empty columns": as_csv([("", text, "", label, "") for text, label in ROWS]),
    "no header": as_csv(EXAMPLES),
    "no header, label first": as_csv([row[::-1] for row in EXAMPLES], delimiter=";"),
    "title": as_csv([("Support tickets, March",), (), *ROWS]),
    "title like a column name": as_csv([("Feedback",), *ROWS]),
    "title and no header": as_csv([("Tickets",), (), *EXAMPLES]),
    "export details": as_csv([("Exported", "2024-03-01"), ("By", "admin"), (), *ROWS]),
    "details and unknown names": as_csv([("Run", "12"), (), ("v2", "v1"), *EXAMPLES]),
    "group names": as_csv([("Input", "Output"), *ROWS]),
    "capitals and spaces": as_csv([(" TEXT", "Label "), *EXAMPLES]),
    "german": as_csv([("Nachricht", "Kategorie"), *EXAMPLES]),
    "japanese": as_csv([("本文", "ラベル"), *EXAMPLES]),
    "unknown names": as_csv([("palaute", "luokka"), *EXAMPLES]),
    "plain words": as_csv([("Answer", "theme"), *EXAMPLES]),
    "survey questions": as_csv([("What can we do better?", "Team"), *EXAMPLES]),
    "pandas index": as_csv([("", *HEADER), *((n, *row) for n, row in enumerate(EXAMPLES))]),
    "pandas without names": as_csv([(0, 1), *EXAMPLES]),
    "two exports joined": as_csv([HEADER, *EXAMPLES[:3], HEADER, *EXAMPLES[3:]]),
}


@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_really_saved_reads_like_the_clean_one(form, name):
    assert examples_of(save(SAVED_AS[form], name)) == EXAMPLES


def test_cells_keep_line_breaks_and_only_cr_and_lf_end_a_row():
    texts = ["one\ntwo, three", "bare\rreturn", "next\x85line and\u2028this", "a\r\n\r\nb"]
    rows = [HEADER, *((text, "bug") for text in texts)]
    assert texts_of(save(as_csv(rows, lineterminator="\r\n"))) == texts


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("label_first", [False, True])
@pytest.mark.parametrize("later", ['so "very" dull', 'closes at its end"', "no quote at all"])
def test_a_stray_quote_does_not_swallow_rows(separator, label_first, later):
    texts = ["a fine film", '"never closed', "far too long", later, "the cast is good", "a bore"]
    examples = [(text, ["good", "bad"][n % 2]) for n, text in enumerate(texts)]
    rows = [row[::-1] if label_first else row for row in [HEADER, *examples]]
    assert examples_of(save("".join(separator.join(row) + "\n" for row in rows))) == examples


def test_quotes_that_were_not_doubled_are_kept_and_reported(said):
    path = save(as_csv() + '"He said "no", then left",bug\n')
    assert examples_of(path)[-1] == ('He said "no", then left', "bug")
    assert "stray quotes in line 8" in said()


def test_a_cell_that_looks_like_rows_is_reported_and_the_flag_settles_it(said):
    rows = [*ROWS, ("my sheet has,bug\nin it", "bug")]
    assert texts_of(save(as_csv(rows, lineterminator="\r\n")))[-1] == rows[-1][0]
    assert texts_of(save(as_csv(rows)), quote='"')[-1] == rows[-1][0]
    assert "stray" not in said()
    assert len(texts_of("data.csv")) == 8
    assert "stray quotes in line 8" in said()


@pytest.mark.parametrize("header", ["text,label\n", ""])
def test_an_unquoted_separator_is_refused_with_its_line(header):
    path = save(header + as_csv(EXAMPLES) + "Late, again,bug\n")
    with pytest.raises(HandfulError, match=f"line {7 + bool(header)} has 3 cells.*double quotes"):
        examples_of(path)


@pytest.mark.parametrize("order", [1, -1])
def test_an_unquoted_line_break_is_refused_with_its_line(order):
    broken = ",".join(["Hello\nit crashes", "bug"][::order]) + "\n"
    with pytest.raises(HandfulError, match=f"line {8 + (order < 0)} has 1 cell.*line break"):
        texts_of(save(as_csv(row[::order] for row in ROWS) + broken))


def test_every_row_may_leave_its_last_cells_off():
    assert len(texts_of(save("text,label\n" + as_csv([text] for text, _ in EXAMPLES)))) == 6


def test_cells_shifted_under_an_unnamed_column_are_refused_but_notes_are_not():
    content = as_csv((*row, "") for row in ROWS)
    assert examples_of(save(content + "It crashes,bug,ask Ann\n"))[-1] == ("It crashes", "bug")
    with pytest.raises(HandfulError, match="line 8 has more cells"):
        examples_of(save(content + "Hello, it crashes,bug\n"))


def test_text_that_spills_into_unnamed_columns_is_kept():
    path = save(as_csv([("v1", "v2", ""), *((b, a, "") for a, b in EXAMPLES), ("bug", "a", "b")]))
    assert list(table_of(path).rows())[-1] == ["bug", "a", "b"]
    assert examples_of(path)[:6] == EXAMPLES


@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
@pytest.mark.parametrize("header", ["", "text\n", "Review\n"])
def test_commas_in_a_single_column_are_punctuation(header, name):
    texts = ["Late again, as ever", "Good, but it is pricey", "Well, it does the job, just"]
    assert texts_of(save(header + "\n".join(texts), name)) == texts


def test_a_quoted_empty_cell_is_a_row_with_a_blank_text():
    assert texts_of(save('text\nok\n""\n\nNA\nNone\n""\n')) == ["ok", "", "NA", "None", ""]


@pytest.mark.parametrize("label", ["question", "comment", "text"])
def test_a_label_that_could_be_a_column_name_does_not_make_a_header(label):
    examples = [("Where is it", label), *EXAMPLES, ("How much is it", label)]
    assert examples_of(save(as_csv(examples))) == examples


def test_a_text_that_equals_its_column_name_does_not_unmake_the_header():
    examples = [*EXAMPLES, ("Feedback", "bug")]
    assert examples_of(save(as_csv([("Feedback", "Team"), *examples]))) == examples


def test_an_unlabelled_first_row_is_not_a_title():
    assert len(texts_of(save(as_csv([("Nobody has read this one yet", ""), *EXAMPLES])))) == 7


@pytest.mark.parametrize(
    "first",
    [
        ("Great",),
        ("What should we change?",),
        ("Why did you give that score? (optional)",),
        ("Please tell us about your visit:",),
        ("Great app", "other"),
        ("Superb", "other"),
    ],
)
def test_a_doubtful_header_is_refused_and_the_flag_settles_it(first):
    path = save(as_csv([first, *(row[: len(first)] for row in EXAMPLES)]))
    with pytest.raises(HandfulError, match=r"--header-row 1 .*--header-row 0"):
        texts_of(path)
    assert texts_of(path, header_row=0)[0] == first[0]
    assert len(texts_of(path, header_row=1)) == 6


@pytest.mark.parametrize("names", [("7", "8"), ("Code 1: They bill us wrongly.", "Code 2: Praise")])
def test_numbers_and_sentences_can_be_column_names(names):
    rows = [(n, text, n % 2, n // 3) for n, (text, _) in enumerate(EXAMPLES, 4)]
    header = ("caseID", "Please tell us all about it", *names)
    assert table_of(save(as_csv([header, *rows]))).columns == header


@pytest.mark.parametrize("header_row", [None, 1])
@pytest.mark.parametrize(
    "top",
    [
        [("ResponseId", "Q2", "Q1"), ("Response ID", "Tell us more", "What is it about?")],
        [("Id", "Q2", "Q1"), ("Id", "Your comment", "About?"), ['{"ImportId":"QID"}'] * 3],
        [("Respondent", "Q2", "Q1"), ("", "Open-Ended Response", "Response")],
        [("Befragter", "Q2", ""), ("", "Offene Antwort", "Q1")],
    ],
)
def test_a_survey_export_has_more_than_one_header_row(top, header_row):
    path = save(as_csv([*top, *((f"R_{n}", *row) for n, row in enumerate(EXAMPLES))]))
    assert examples_of(path, header_row=header_row) == EXAMPLES


def test_only_handfuls_own_files_lose_an_apostrophe():
    assert texts_of(save("text,label\n'@sam thanks',a\nfine,b\nok,a\n"))[0] == "'@sam thanks'"
    assert texts_of(save("text,row,label\n'@sam thanks',0,a\n")) == ["@sam thanks'"]


def test_flags_override_detection():
    path = save("junk\nwords~kind\n$a~b$~x\n")
    table = table_of(path, separator="~", quote="$", header_row=2)
    assert (table.columns, list(table.rows())) == (("words", "kind"), [["a~b", "x"]])


def test_repeated_names_become_distinct():
    assert table_of(save("text,note,note\na,b,c\n")).columns == ("text", "note", "note_2")


@pytest.mark.parametrize(
    "options",
    [{"separator": "ab"}, {"separator": "~", "quote": "~"}, {"quote": "''"}, {"header_row": 99}],
)
def test_a_bad_flag_is_named(options):
    with pytest.raises(HandfulError, match=f"--{next(iter(options)).replace('_', '-')}"):
        table_of(save(as_csv()), **options)


def test_a_repeated_header_is_still_a_header():
    header = ("nr", "shopFloor", "wording")
    rows = [(n + 100, "NS"[n % 2], text) for n, (text, _) in enumerate(EXAMPLES)]
    assert texts_of(save(as_csv([header, *rows[:3], header, *rows[3:]]))) == [r[2] for r in rows]


@pytest.mark.parametrize(
    "header",
    [("Palaute", "Luokka"), ("What brought you here today?", "I would say that it is about ...")],
)
def test_a_cell_is_a_name_if_all_others_in_its_column_recur(header):
    rows = [(f"{text} {n}", label.title()) for n in "ab" for text, label in EXAMPLES]
    assert table_of(save(as_csv([header, *rows]))).columns == header
