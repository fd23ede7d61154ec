import datetime
import math
import sys

import pandas as pd
import pyreadstat
import pytest

from handful import HandfulError
from handful.tables import check_output, write_extended
from tests.tables.helpers import EXAMPLES, as_csv, examples_of, save, table_of, write_picks

TEXTS = [text for text, _ in EXAMPLES]
CODES = {1: "billing", 2: "bug", 3: "praise", 9: "refused"}


@pytest.fixture
def survey():
    frame = pd.DataFrame(
        {
            "Q1": [*TEXTS, "I would rather not say"],
            "Q2": [1, 2, 3, 1, 2, 3, 9],
            "day": [datetime.date(2026, 1, n + 1) for n in range(7)],
        }
    )
    pyreadstat.write_sav(
        frame,
        "survey.sav",
        column_labels={"Q1": "Anything else?"},
        variable_value_labels={"Q2": CODES},
        missing_ranges={"Q2": [9]},
        variable_measure={"Q2": "nominal"},
    )
    return "survey.sav"


def test_codes_are_read_as_their_value_labels(survey):
    assert examples_of(survey) == examples_of(survey, encoding="cp1252") == EXAMPLES
    assert table_of(survey).sample[-1][1:] == [None, datetime.date(2026, 1, 7)]


def test_a_coded_sheet_keeps_the_inputs_dictionary(survey):
    answers = [*([label] for _, label in EXAMPLES), [None]]
    write_extended(table_of(survey), ["prediction"], answers, "out.sav", labels=["praise", "spam"])
    before, _ = pyreadstat.read_sav(survey, user_missing=True)
    after, about = pyreadstat.read_sav("out.sav", user_missing=True)
    assert after[["Q1", "Q2", "day"]].equals(before)
    assert list(after)[3:] == ["prediction", "praise", "spam", "billing", "bug"]
    assert after.bug[:6].tolist() == [0, 1, 0, 0, 1, 0] and math.isnan(after.bug[6])
    assert about.variable_value_labels["Q2"] == CODES
    assert about.missing_ranges == {"Q2": [{"lo": 9, "hi": 9}]}
    assert (about.column_labels[0], about.variable_measure["Q2"]) == ("Anything else?", "nominal")


def test_each_label_has_a_labelled_variable_whatever_its_name():
    labels = ["waiting time", "2nd line", "all", "Text", "待ち時間" * 9]
    long = "A text of more than 255 bytes, très long. " * 40 + "End"
    rows = [("text", "Your age?", "zip"), (long, "41", "007"), ("Short", "", "123")]
    answers = [[labels[:2], 0.5], [[], 1.0]]
    table = table_of(save(as_csv(rows)))
    write_extended(table, ["prediction", "confidence"], answers, "out.sav", labels=labels)
    frame, about = pyreadstat.read_sav("out.sav")
    ticks = list(frame)[4:-1]
    assert ticks[:4] == ["waiting_time", "v2nd_line", "all_2", "Text_2"]
    assert [about.column_names_to_labels[name] for name in ticks] == labels
    assert frame[ticks].values.tolist() == [[1, 1, 0, 0, 0], [0] * 5]
    assert about.variable_value_labels["all_2"] == {0: "No", 1: "Yes"}
    assert frame.iloc[0, :3].tolist() == [long, 41, "007"]
    assert examples_of("out.sav", label_column=ticks) == [(long, tuple(labels[:2])), ("Short", ())]


def test_a_selection_has_its_own_rows(survey):
    write_picks(table_of(survey), [4, 1], [], "todo.sav", fields={"text": ["Q1"]})
    frame, _ = pyreadstat.read_sav("todo.sav")
    assert frame[["Q1", "row"]].values.tolist() == [[TEXTS[1], 1], [TEXTS[4], 4]]


def test_a_text_that_spss_cannot_hold_is_refused_before_the_work():
    with pytest.raises(HandfulError, match="line 2 is longer than the 32,767 bytes"):
        check_output("out.sav", table_of(save("text\n" + "é" * 20_000)))


def test_a_file_that_is_cut_short(survey):
    with pytest.raises(HandfulError, match="cut short"):
        table_of(save(b"$FL2 and no more", "a.sav"))


def test_without_the_extra_the_message_names_spss(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(HandfulError, match=r'an SPSS file, needs pyreadstat.*"\.\[spss\]"'):
        table_of(survey)
