import pytest

from handful import HandfulError
from handful.tables import find_fields, read_records
from tests.tables.helpers import EXAMPLES, as_csv, save, table_of, texts_of

VALUES = {
    "long": [text for text, _ in EXAMPLES],
    "short": ["Twice", "Crash", "Menu", "Card", "Export", "Thanks"],
    "label": [label for _, label in EXAMPLES],
    "url": [f"https://example.org/tickets/a-very-long-address/{n}" for n in range(6)],
}


def table_with(columns, **options):
    rows = zip(*(VALUES[kind] for kind in columns.values()), strict=True)
    return table_of(save(as_csv([columns, *rows])), **options)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Text": "short", "notes": "long"}, {"text": ("Text",)}),
        ({"subject": "short", "body": "long"}, {"text": ("body",)}),
        ({"reviewText": "long", "summary": "long"}, {"text": ("reviewText",)}),
        ({"link": "url", "v1": "label", "v2": "long"}, {"text": ("v2",)}),
        ({"question": "label", "words": "long"}, {"text": ("words",)}),
        ({"text": "long", "entity": "short"}, {"text": ("text",), "entity": ("entity",)}),
        ({"text": "long", "text_pair": "long"}, {"text": ("text",), "text_pair": ("text_pair",)}),
        (
            {"Hypothesis": "long", "Premise": "long"},
            {"text": ("Premise",), "text_pair": ("Hypothesis",)},
        ),
        (
            {"sentence_1": "long", "sentence_2": "long", "label": "label"},
            {"text": ("sentence_1",), "text_pair": ("sentence_2",)},
        ),
    ],
)
def test_fields_are_found_when_that_is_clear(columns, expected, said):
    assert find_fields(table_with(columns)) == expected
    assert f"text from {expected['text'][0]!r}" in said()


def test_two_columns_of_text_need_the_flag():
    with pytest.raises(HandfulError, match=r"'pros', 'cons'.*--text-column"):
        find_fields(table_with({"id": "url", "pros": "long", "cons": "long"}))


def test_repeated_text_columns_are_joined():
    table = table_of(save("subject,body\nHelp,It broke\n,Only this\n"), text_columns=["1", "Body"])
    records = read_records(table, find_fields(table))
    assert list(records) == [{"text": "Help It broke"}, {"text": "Only this"}]


def test_flags_outrank_hints_which_outrank_names():
    columns, hints = {"text": "long", "body": "long", "more": "long"}, {"text": ["body"]}
    assert find_fields(table_with(columns), ["text"], hints) == {"text": ("body",)}
    assert find_fields(table_with(columns, text_columns=["more"]), None, hints) == {
        "text": ("more",)
    }
    assert find_fields(table_with(columns), ["text"], {"text": ["gone"]}) == {"text": ("text",)}


def test_a_position_in_one_file_is_no_hint_for_another():
    assert find_fields(table_of(save(as_csv(EXAMPLES))), ["text"], {"text": ["column_2"]}) == {
        "text": ("column_1",)
    }


def test_exactly_the_wanted_fields_come_back():
    table = table_with({"body": "long", "Product": "short", "entity": "short"})
    assert find_fields(table, ["product", "text"]) == {"product": ("Product",), "text": ("body",)}
    with pytest.raises(HandfulError, match=r"'text_pair'.*'body', 'Product'.*--pair-column"):
        find_fields(table, ["text", "text_pair"])


def test_an_unknown_column_is_refused_with_those_there_are():
    with pytest.raises(HandfulError, match=r"no column 'txt'.*'body'"):
        find_fields(table_with({"body": "long"}, text_columns=["txt"]))


@pytest.mark.parametrize("trained_on", ["Comment", "text"])
def test_no_guess_stands_in_for_the_column_that_a_model_reads(trained_on):
    table, hints = table_with({"id": "url", "site": "long"}), {"text": [trained_on]}
    with pytest.raises(HandfulError, match=f"no column '{trained_on}'.*--text-column"):
        find_fields(table, ["text"], hints)
    assert find_fields(table, ["text"], hints, strict=False) == {"text": ("site",)}
    assert find_fields(table_of(save(as_csv(EXAMPLES))), ["text"], hints) == {"text": ("column_1",)}


def test_a_constant_column_is_never_the_text():
    with pytest.raises(HandfulError, match="no column that looks like text"):
        find_fields(table_of(save("id,message\n1,all is well here\n2,all is well here\n")))


def test_a_mostly_empty_column_does_not_beat_a_full_one():
    rows = [(text, "" if n else "Looking into it " * 20) for n, text in enumerate(VALUES["long"])]
    with pytest.raises(HandfulError, match="'Summary', 'Comment'"):
        find_fields(table_of(save(as_csv([("Summary", "Comment"), *rows]))))


def test_a_word_in_a_long_question_does_not_name_the_text_column():
    header = ("Why did you answer the last question so?", "What should we change?")
    with pytest.raises(HandfulError, match=r"could be in any of 'Why did.*'What should"):
        texts_of(save(as_csv([header, *((text, text) for text, _ in EXAMPLES)])), header_row=1)
