"""The table of all texts, and its filters."""

import pytest

from tests.labelling.helpers import (
    FOLDER,
    answer,
    answer_next,
    audit,
    edit,
    items,
    listed,
    number_of,
    table,
    truth,
    write_pool,
)


@pytest.mark.parametrize(
    ("query", "marks"),
    [
        ("CAN'T", [["can\u2019t"]]),
        ("cafe pay", [["Cafe\u0301", "pay"]]),
        ('"pay at"', [["pay  at"]]),
        ("\u201cat pay\u201d", []),
        ("STRASSE", [["Straße"]]),
        ("refunds", [["refund"]]),
        ("refund?", [["refund"]]),
        ("%", []),
    ],
)
def test_search_finds_what_people_type(project, query, marks):
    write_pool("text", "I can\u2019t pay  at the Cafe\u0301", "at the Straße we pay a refund")
    with project() as page:
        assert [item["marks"] for item in items(page, query=query)] == marks


def test_filters_narrow_one_another(project):
    rows = ["the cat,North,2026-01-30", "the cat,South,2026-02-13", "the dog,north,2026-02-14"]
    write_pool("text,site,day", *rows, "the fog,South,2026-01-31", "the soup,South,2026-01-31")
    with project() as page:
        answer(page, "the fog", 3), answer(page, "the dog", 1), answer(page, "the cat", 1)
        answer(page, "the soup", skip=True)
        edit(page, 1, parent="nature"), edit(page, 3, parent="nature")
        assert [each["copies"] for each in items(page)] == [2, 1, 1, 1]
        assert page.get("groups", params={"by": "day"}).json() == ["2026-01", "2026-02"]
        assert listed(page, label=1, by="site", group="South") == ["the cat"]
        assert listed(page, parent="nature", by="day", group="2026-01") == ["the cat", "the fog"]
        assert listed(page, status="recent", query="o") == ["the soup", "the dog", "the fog"]
        assert listed(page, status="skipped") == listed(page, status="open") == ["the soup"]


def test_a_labels_texts_are_its_rows_of_the_coded_sheet(project, two_months):
    with project("january.csv") as page:
        rows = table(page, "coded")
        blind = {each["texts"][0][1] for each in items(page, status="skipped") if each["use"]}
        expected = {row["text"] for row in rows if row["prediction"] == "meal"}
        assert set(listed(page, label=2)) == expected - blind
        assert len(listed(page, label=2, reported=True)) > len(expected)
        text = next(each for each in items(page, status="open") if "guess" in each)
        why, words = (
            page.get("why", params={"key": text["key"]}).json(),
            text["texts"][0][1].split(),
        )
        assert set() < set(why["because"]) <= set(words)
        assert truth(why["similar"][0]["texts"][0][1]) == truth(text["texts"][0][1])
        assert "audit" not in {each["use"] for each in why["similar"]}


def test_only_doubted_labels_come_with_a_suggestion(project, two_months):
    with project("january.csv") as page:
        ranked = items(page, status="doubted")
        assert [bool(each["suggestion"]) for each in ranked] == [True] * 2 + [False] * 32
        page.post("answers", json=ranked[0] | {"source": "review"})
        assert len(items(page, status="doubted")) == 33


def test_the_audits_errors_are_shown_once_it_is_done(project, two_months):
    with project("january.csv") as page:
        assert "Finish the audit" in page.get("texts", params={"status": "errors"}).text
        guesses = {row["text"]: row["prediction"] for row in table(page, "coded")}
        names = {"animal": 1, "meal": 2, "weather": 3}
        audited = audit(page, 100, 1)
        answer_next(page, 9, label=number_of, queue="skipped")
        wrong = {each["texts"][0][1]: each["wrong"] for each in items(page, status="errors")}
    expected = {text: [names[guesses[text]]] for text in audited if guesses[text] != "animal"}
    assert {text: wrong[text] for text in audited if text in wrong} == expected


def test_the_columns_on_offer_are_those_that_can_be_groups_or_weights(project):
    rows = (f"{n},text {n},{'NS'[n % 2]},2026-0{1 + n % 2}-{10 + n},1.{n}" for n in range(18))
    write_pool("id,text,site,day,weight", *rows)
    write_pool("text,site", "the bus,N", name="next.csv")
    with project() as page:
        offered = {"groups": ["site", "day"], "weights": ["weight"], "first": "day"}
        assert page.get("columns").json() == offered
    with project("next.csv", other=FOLDER) as page:
        offered = {"groups": ["(file)", "site"], "weights": [], "first": "(file)"}
        assert page.get("columns").json() == offered
