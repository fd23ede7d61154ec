import pytest

from handful import HandfulError
from handful.tables.label_column import NoLabelColumn
from tests.tables.helpers import (
    EXAMPLES,
    HEADER,
    as_csv,
    examples_of,
    read_labelled,
    save,
    save_jsonl,
    save_xlsx,
)


def read_back(labels, kind="csv", known=()):
    rows = [(f"text number {n}", label) for n, label in enumerate(labels)]
    if kind == "jsonl":
        path = save_jsonl(dict(zip(HEADER, row, strict=True)) for row in rows)
    else:
        path = save(as_csv([HEADER, *rows])) if kind == "csv" else save_xlsx({"a": [HEADER, *rows]})
    return [label for _, label in examples_of(path, known=known)]


@pytest.mark.parametrize(
    ("kind", "written", "known", "expected"),
    [
        ("csv", ["Bug", "bug ", "bug", "ｂｕｇ"], (), ["bug"] * 4),
        ("csv", ["cafe\u0301", "café"], (), ["café"] * 2),
        ("csv", ["NA", "None", "null", "nan"], (), ["NA", "None", "null", "nan"]),
        ("csv", ["01", "1", "1.0", "1.10", "1.1"], (), ["01", "1", "1", "1.10", "1.1"]),
        ("csv", ["C#", "F#", "Food, drink", "Food"], (), ["C#", "F#", "Food, drink", "Food"]),
        ("csv", ["['bug']", "[]", "[urgent]"], (), ["bug", "[urgent]"]),
        ("xlsx", [1, 1.0, "1", 2.5], (), [1, 1, 1, 2.5]),
        ("jsonl", [10, 20, None], (), [10, 20]),
        ("jsonl", ["1.0", "1.5"], (), ["1.0", "1.5"]),
        ("jsonl", [1.0, 1.5], (), [1.0, 1.5]),
        ("jsonl", [True, False], (), [True, False]),
        ("jsonl", ["01", "1"], (), ["01", "1"]),
        ("csv", ["1", "2.0", "01", "3"], [1, 2], [1, 2, "01", "3"]),
        ("csv", ["TRUE", "false"], [True, False], [True, False]),
        ("xlsx", [1, " BUG", True], ["1", "Bug", "true"], ["1", "Bug", "true"]),
        ("csv", ["us", "US"], ["US", "us"], ["us", "US"]),
        ("csv", ["a#b", "a"], ["a#b"], ["a#b", "a"]),
        ("csv", ["FOOD#QUALITY", "FOOD#PRICE"], (), ["FOOD#QUALITY", "FOOD#PRICE"]),
        ("csv", ["ｂｕｇ", "ｂｕｇ", "bug.", "bug.", "bug"], (), ["bug"] * 5),
        ("csv", ["?", "-", "#N/A", "#NUM!", "#SPILL!", "#NV", "#fail"], (), ["#fail"]),
        ("csv", ["+", "-"], (), ["+", "-"]),
        ("csv", ["__label__bug"], (), ["bug"]),
    ],
)
def test_labels_come_back_with_the_right_value_and_type(kind, written, known, expected):
    assert repr(read_back(written, kind, known)) == repr(expected)


def test_a_merge_is_noted(said):
    read_back(["Bug", "bug", "bug"])
    assert "Reading 'Bug' as the label 'bug'" in said()


@pytest.mark.parametrize("typo", ["biling", "billnig", "bill-ing", "villing"])
def test_a_probable_typo_is_refused_unless_declared(typo):
    with pytest.raises(
        HandfulError, match=rf"'{typo}' \(1 row, first in data.csv line 5.*'billing'"
    ):
        read_back(["billing"] * 3 + [typo])
    assert read_back(["billing"] * 3 + [typo], known=["billing", typo])[-1] == typo


@pytest.mark.parametrize(
    "pair",
    [
        ("level 1", "level 2"),
        ("relevant", "irrelevant"),
        ("type a", "type b"),
        ("高评价", "低评价"),
    ],
)
def test_similar_classes_are_not_typos(pair):
    assert read_back([pair[0]] * 5 + [pair[1]])[-1] == pair[1]


@pytest.mark.parametrize("cell", ["bug#new", "bug, praise", "praise;bug", "bug/praise", "bug|new"])
def test_a_cell_that_may_hold_several_labels_is_refused(cell):
    with pytest.raises(HandfulError, match=r"line 4 has several labels.*--multi-label.*--labels"):
        read_back(["bug", "praise", cell])


def test_a_label_may_not_be_a_whole_document():
    with pytest.raises(HandfulError, match="limit of 300 characters"):
        read_back(["bug", "word " * 100])


def test_too_many_classes_are_refused():
    with pytest.raises(HandfulError, match="more than 1,000 different labels"):
        read_back(range(1001))


def test_rounds_are_merged_and_rows_left_out_are_reported(said):
    first = save(as_csv([HEADER, ("a", "bug"), ("b", ""), (" ", "bug"), ("c", "bug")]))
    second = save_xlsx({"a": [("Label", "Text"), ("BUG", "d")]})
    found = read_labelled(first, second)
    assert found.records == [{"text": "a"}, {"text": "c"}, {"text": "d"}]
    assert found.labels == ["bug"] * 3
    assert found.places == ["data.csv line 2", "data.csv line 5", "data.xlsx row 2"]
    assert "1 row without a label left out" in said()
    assert "1 labelled row without a text left out: line 4" in said()


def test_an_unfilled_selection_does_not_fall_back_on_old_labels():
    rows = [(*row, n, "") for n, row in enumerate(EXAMPLES)]
    with pytest.raises(HandfulError, match="Fill in the labels"):
        examples_of(save(as_csv([("text", "label_original", "row", "label"), *rows])))


@pytest.mark.parametrize("header", [("text", "topic", "sentiment"), ("text", "team", "mood")])
def test_two_possible_label_columns_need_the_flag_or_known_labels(header):
    path = save(as_csv([header, *((*row, "+-"[n % 2]) for n, row in enumerate(EXAMPLES))]))
    with pytest.raises(HandfulError, match=f"'{header[1]}', '{header[2]}'.*--label-column"):
        examples_of(path)
    assert examples_of(path, label_column="2") == EXAMPLES
    assert examples_of(path, known=["billing", "bug", "praise"]) == EXAMPLES


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Status Category Changed", ["03/Mar/25 9:15 AM", "04/Mar/25 2:40 PM"]),
        ("when", ["3 March 2025", "4 March 2025"]),
        ("user_name", ["ann", "bo"]),
        ("Site", ["North", "South"]),
        ("lié", ["AB-1", "AB-2"]),
        ("contact", ["a@b.org", "c@d.org"]),
    ],
)
def test_dates_people_places_and_keys_are_not_taken_for_labels(name, values):
    path = save(
        as_csv([("text", name), *((row[0], values[n % 2]) for n, row in enumerate(EXAMPLES))])
    )
    with pytest.raises(NoLabelColumn, match=f"'{name}'.*--label-column"):
        examples_of(path)
    assert examples_of(path, label_column=name)[0][1] == values[0]


@pytest.mark.parametrize("names", [("Issue Type", "Status Category"), ("category", "tags")])
def test_a_file_with_several_possible_label_columns_is_a_pool(names):
    rows = ((*row, "xz"[n % 2]) for n, row in enumerate(EXAMPLES))
    with pytest.raises(NoLabelColumn, match=f"'{names[0]}', '{names[1]}'"):
        examples_of(save(as_csv([("text", *names), *rows])))


def test_an_audit_is_read_only_when_asked_for():
    def labels(header, rows, **how):
        return read_labelled(save(as_csv([header, *rows])), **how).labels

    with pytest.raises(HandfulError, match=r"is an audit.*evaluate"):
        labels(("text", "category", "audit_label"), [("a", "x", "bug")])
    both = ("text", "label", "audit_label"), [("a", "x", ""), ("b", "", "y")]
    assert (labels(*both), labels(*both, purpose="audit")) == (["x"], ["y"])
    assert labels(HEADER, [("a", "x")], purpose="audit") == ["x"]


def test_a_models_answers_are_labels_only_when_named():
    rows = ((*row, "tiny", n % 2) for n, row in enumerate(EXAMPLES))
    path = save(as_csv([("text", "llm_answer", "llm", "probability_bug"), *rows]))
    with pytest.raises(NoLabelColumn, match=r"an LLM's answers.*--weak"):
        examples_of(path)
    assert examples_of(path, label_column="llm_answer") == EXAMPLES
