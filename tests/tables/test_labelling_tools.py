import json
from pathlib import Path

import pytest

from handful import HandfulError
from handful.tables import find_fields
from tests.tables.helpers import (
    EXAMPLES,
    as_csv,
    examples_of,
    save,
    save_jsonl,
    table_of,
    write_picks,
)


def annotation(cancelled=False, **answers):
    result = [
        {"from_name": name, "to_name": "text", "type": "choices", "value": {"choices": c.split()}}
        for name, c in answers.items()
    ]
    return {"was_cancelled": cancelled, "result": result}


def export(*tasks):
    full = [{"id": 1, "data": {"text": text}, "annotations": given} for text, *given in tasks]
    return save(json.dumps(full), "export.json")


def test_label_studio_skips_cancelled_and_tied_annotations(said):
    yes, no = annotation(mood="yes"), annotation(mood="no")
    path = export(
        ("a", yes), ("b", annotation(True, mood="no")), ("c",), ("d", yes, no, no), ("e", yes, no)
    )
    assert examples_of(path) == [("a", "yes"), ("d", "no")]
    assert "disagree in record 4, 5" in said()


def test_label_studio_with_two_questions_needs_the_flag():
    path = export(("a", annotation(sentiment="good", tone="None")))
    with pytest.raises(HandfulError, match=r"'sentiment', 'tone'.*--label-column"):
        examples_of(path)
    assert examples_of(path, label_column="tone") == [("a", "None")]


def test_label_studio_with_several_choices_or_none():
    path = export(("a", annotation(label="bug praise")), ("b", annotation()), ("c",))
    assert examples_of(path) == [("a", ("bug", "praise")), ("b", ())]
    rows = [(1, "a", '{"choices": ["x, y", "z"]}'), (2, "b", "x, y"), (3, "c", ""), ("", "d", "")]
    path = save(as_csv([("annotation_id", "text", "label"), *rows]))
    assert examples_of(path) == [("a", ("x, y", "z")), ("b", ("x, y",)), ("c", ())]


def test_label_studio_flat_export():
    rows = [(n, n % 2, n, text, label, 4.2) for n, (text, label) in enumerate(EXAMPLES)]
    header = ("annotation_id", "annotator", "id", "text", "team", "lead_time")
    assert examples_of(save(as_csv([header, *rows]))) == EXAMPLES


def test_a_selection_comes_back_from_label_studio(said):
    table = table_of(save(as_csv([("Customer message", "label"), *EXAMPLES])))
    fields = find_fields(table)
    write_picks(table, [4, 1], ["a&b"], "t.json", fields=fields, output_format="label-studio")
    tasks = json.loads(Path("t.json").read_bytes())
    assert [task["data"]["row"] for task in tasks] == [1, 4]
    assert '<Choice value="a&amp;b"/>' in said()

    done = [{**task, "id": 9, "annotations": [annotation(label="new")]} for task in tasks]
    assert examples_of(save(json.dumps(done), "export.json")) == [
        (EXAMPLES[n][0], "new") for n in (1, 4)
    ]


def test_doccano():
    records = [{"id": 1, "text": t, "label": [label], "Comments": []} for t, label in EXAMPLES]
    assert examples_of(save_jsonl([*records, {"id": 2, "text": "b", "label": []}])) == EXAMPLES


def test_doccano_with_several_labels_has_no_empty_answer():
    rows = [("a", ["x", "y"]), ("b", [])]
    path = save_jsonl({"id": 1, "text": t, "label": labels, "Comments": []} for t, labels in rows)
    assert examples_of(path) == [("a", ("x", "y"))]


def prodigy(*rows):
    return save_jsonl(
        {"text": text, "label": label, "answer": answer} for text, label, answer in rows
    )


@pytest.mark.parametrize("flag", [None, "label", "answer"])
def test_prodigy_reject_is_a_class_when_there_is_one_question(flag):
    path = prodigy(("a", "BUG", "accept"), ("b", "BUG", "reject"), ("c", "BUG", "ignore"))
    assert examples_of(path, label_column=flag) == [("a", "BUG"), ("b", "not BUG")]


def test_prodigy_reject_says_nothing_when_there_are_several():
    path = prodigy(("a", "BUG", "accept"), ("b", "BUG", "reject"), ("c", "PRAISE", "accept"))
    assert examples_of(path) == [("a", "BUG"), ("c", "PRAISE")]


def test_prodigy_choices():
    rows = [("a", ["bug"], "accept"), ("b", ["bug"], "reject"), ("c", [], "accept")]
    path = save_jsonl({"text": t, "accept": chosen, "answer": answer} for t, chosen, answer in rows)
    assert examples_of(path) == [("a", "bug")]
    assert examples_of(path, multi_label=True) == [("a", ("bug",)), ("c", ())]


def test_prodigy_questions_about_one_text_are_gathered():
    answers = {"a": ["accept", "accept"], "b": ["reject", "reject"], "c": ["reject", "ignore"]}
    path = prodigy(*((text, q, answers[text][n]) for n, q in enumerate("XY") for text in answers))
    assert examples_of(path) == [("a", ("X", "Y")), ("b", ())]


def test_a_selection_from_a_prodigy_file_is_read_by_its_own_labels():
    row = {"text": "a", "label_original": "BUG", "answer": "reject", "row": 0, "label": "praise"}
    assert examples_of(save_jsonl([row])) == [("a", "praise")]
