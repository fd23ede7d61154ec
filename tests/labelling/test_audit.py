"""The audit is a random sample of a file's rows, and shares no label with training."""

from collections import Counter
from pathlib import Path

from scipy.stats import hypergeom

from tests.labelling.helpers import (
    answer,
    answer_next,
    audit,
    counts,
    fetch,
    listed,
    table,
    tally,
    write_pool,
)
from tests.tiny import TEXTS

OLD, NEW = ([f"{age} text {n}" for n in range(200)] for age in ("old", "new"))


def drawn(page):
    return Counter(row["text"] for row in table(page) if row["audit_label"])


def test_rows_are_drawn_and_not_distinct_texts(project):
    write_pool("text", *["thanks"] * 500, *(f"text {n}" for n in range(500)))
    with project() as page:
        asked, rows, shown = audit(page, 60), drawn(page), tally(page)["audit"]
    assert sorted(rows) == sorted(asked)
    assert (shown["texts"], shown["rows"]) == (60, rows.total())
    low, high = hypergeom(1000, 500, rows.total()).interval(0.999)
    assert low <= rows["thanks"] <= high


def test_skipped_texts_can_be_drawn_and_labelled_ones_cannot(project):
    with project() as page:
        labelled = answer_next(page, 10)
        answer_next(page, 100, label=None)
        assert sorted(audit(page, 100) + labelled) == sorted(TEXTS)


def test_a_skipped_row_stays_in_the_audit_and_can_be_answered_later(project):
    with project() as page:
        skipped, _ = audit(page, 3, None), audit(page, 4)
        assert tally(page)["audit"].items() >= {"rows": 4, "skipped": 3}.items()
        assert sorted(answer_next(page, 9, label=None, queue="skipped")) == sorted(skipped)
        answer_next(page, 9, queue="skipped")
        assert tally(page)["audit"].items() >= {"rows": 7, "skipped": 0}.items()
        assert counts(page)["animal"] == 0


def test_an_audited_text_never_goes_to_training(project):
    with project() as page:
        (text,) = audit(page, 1)
        answer(page, text, None, revision=1)
        assert text not in answer_next(page, 100)
        answer(page, text, 2, revision=2)
        assert counts(page) == {"animal": 35, "food": 0, "weather": 0}
        (row,) = (row for row in table(page) if row["text"] == text)
        assert (row["label"], row["audit_label"]) == ("", "food")


def test_a_text_that_was_trained_on_never_goes_to_the_audit(project):
    with project() as page:
        answer(page, "the cat", 1), answer(page, "the soup", 2)
        page.app.state.desk.project.store.rounds.start()
        answer(page, "the cat", None, revision=1)
        assert set(TEXTS) - set(audit(page, 100)) == {"the cat", "the soup"}


def test_the_new_rows_of_a_grown_file_are_drawn_before_the_old_audit_counts_again(project):
    write_pool("text", *OLD)
    with project() as page:
        before = audit(page, 30)
        write_pool("text", *OLD, *NEW)
        shown = tally(page)["audit"]
        assert shown["rows"] < 10
        assert set(audit(page, shown["waiting"])) <= set(NEW)
        assert (tally(page)["audit"]["waiting"], set(drawn(page)) >= set(before)) == (0, True)
    assert 15 <= shown["waiting"] <= 50  # as many as of the old rows, but for chance


def test_so_are_those_of_a_file_that_brought_its_audit_along(project):
    rows = [f"{text},{'food' * (n % 5 == 0)}" for n, text in enumerate(OLD)]
    write_pool("text,audit_label", *rows)
    with project() as page:
        assert tally(page)["audit"].items() >= {"rows": 40, "waiting": 0}.items()
    write_pool("text,audit_label", *rows, *(f"{text}," for text in NEW))
    with project() as page:
        assert tally(page)["audit"]["rows"] < 10
        asked = audit(page, tally(page)["audit"]["waiting"])
        assert (set(asked) <= set(NEW), 20 <= len(asked) <= 60) == (True, True)
        assert set(drawn(page)) == {*OLD[::5], *asked}


def test_a_downloaded_table_keeps_its_audit(project):
    write_pool("text", *TEXTS, *TEXTS[:20])
    with project() as page:
        labelled, audited = answer_next(page, 5), audit(page, 15, 2)
        before = drawn(page)
        Path("again.csv").write_bytes(fetch(page, "labels.csv").content)
    with project("again.csv") as page:
        assert (counts(page)["food"], tally(page)["audit"]["texts"]) == (0, 15)
        assert sorted(listed(page, label=1)) == sorted(labelled)
        assert sorted(listed(page, label=2)) == sorted(audited)
        assert drawn(page) >= before  # and any copies that come next in the draw
