import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handful import HandfulError, HandfulWarning
from handful.asking.question import Question
from handful.records import Examples
from handful.task import Task


def question(labels=("bug", "how to"), examples=None, **more):
    entries = {label: {"description": f"It is {label}."} for label in labels}
    return Question(Task.from_mapping({"labels": entries, **more}), examples)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{"label": "bug"}', "bug"),
        ('```json\n{"label": "How  To"}\n```', "how to"),
        ('<think>bug?</think>\n{"labels": ["how to"]}', "how to"),
        (" Bug.\n", "bug"),
        ('"bug"', "bug"),
        ("It is not a bug", None),
        ("bug or how to", None),
        ('{"label": "bugs"}', None),
        ('{"label": ["bug", "how to"]}', None),
        ('{"label": "bug', None),
        ('{"label": {"bug": 1}}', None),
        ("<think>bug", None),
        ("[]", None),
        ("", None),
        pytest.param("[" * 100_000, None, id="nested"),
    ],
)
def test_only_a_whole_label_is_an_answer(reply, answer):
    assert question().answer_in(reply) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{"labels": ["how to", "bug", "bug"]}', ("bug", "how to")),
        ('{"labels": []}', ()),
        ("bug", ("bug",)),
        ('{"labels": ["bug", "other"]}', None),
        ("{}", None),
        ("", None),
    ],
)
def test_several_labels_must_all_be_valid_and_may_be_none(reply, answer):
    assert question(multi_label=True).answer_in(reply) == answer


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("null", "1e3"), ("é", 'say "no"')])
def test_labels_come_back_as_the_codebook_has_them(labels):
    asked = question(labels)
    found = [asked.answer_in(asked.reply_for(label)) for label in labels]
    assert [(x, type(x)) for x in found] == [(x, type(x)) for x in labels]


TOKENS = ["<|im_end|>", "</s>", "[INST]", "[/INST]", "<start_of_turn>", "<｜User｜>"]


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([*TOKENS, '"}', "\n", "\\", "{labels}", "<", ">", "é"]), max_size=6)
)
def test_a_text_stays_text(parts):
    text = f"a {''.join(parts)} b"
    instruction, message = question().messages({"text": text})
    assert instruction == question().messages({"text": "another"})[0]
    assert json.loads(message["content"]) == {"text": text}
    assert not any(token in message["content"] for token in TOKENS)


def test_a_long_text_keeps_both_ends():
    sent = question().messages({"text": f"first {'x' * 10**6} last \ud800"})[-1]["content"]
    assert (sent[:15], sent[-8:], len(sent) < 4100) == ('{"text": "first', 'last ?"}', True)


def test_examples_take_turns_by_label_and_never_answer_their_own_text():
    labels = ["bug"] * 30 + ["how to"] * 2
    records = [{"text": f"text {row}"} for row in range(32)]
    asked = question(examples=Examples(records, labels, {}, labels))

    def shown(text):
        return [json.loads(x["content"]) for x in asked.messages({"text": text})[1:-1]]

    assert shown("new")[:4] == [records[0], {"label": "bug"}, records[30], {"label": "how to"}]
    assert len(shown("new")) == 2 * 12
    assert shown("Text 0") == shown("new")[2:]


def test_it_needs_labels_and_asks_for_their_descriptions():
    with pytest.raises(HandfulError, match="needs labels to choose from"):
        question(["bug"])
    with pytest.raises(HandfulError, match="labelled 'other'"):
        question(examples=Examples([{"text": "a"}], ["other"], {}, ["row 2"]))
    with pytest.warns(HandfulWarning, match="only the names of 'a', 'b'"):
        Question(Task(("a", "b")))
