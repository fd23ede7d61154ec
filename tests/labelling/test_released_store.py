"""Stores of earlier releases, with merges, renames, audits, skips and rounds, open whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from handful import HandfulError
from tests.labelling.helpers import (
    FOLDER,
    STORE,
    answer,
    audit,
    counts,
    items,
    listed,
    state,
    table,
    work,
)

LABELS = ["animal", "food", "weather", "bird"]


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return [*db.iterdump(), *db.execute("PRAGMA user_version")]


def check_state(page, shown):
    now, tally = state(page), shown["tally"]
    assert counts(page) == {each["name"]: each["count"] for each in tally["classes"]}
    assert (now["rounds"], now["model_classes"]) == (shown["rounds"], shown["model_classes"])
    assert now["tally"]["doubted"] == shown["suspects"]
    assert now["tally"]["audit"]["texts"] == tally["audited"]
    assert now["tally"]["audit"]["waiting"] == 0


def check_sheet(rows, expected):
    def confidences(some):
        return [float(row.pop("confidence") or -1) for row in some]

    def audited(some):  # it makes no difference which of a text's copies are marked
        return sorted((row["text"], row.pop("audit_label")) for row in some)

    assert audited(rows) == audited(expected)
    assert confidences(rows) == pytest.approx(confidences(expected), abs=1e-4)
    assert rows == expected


def test_the_first_releases_shows_what_it_showed(project, released):
    shown, before = json.loads(Path("shown.json").read_bytes()), dump(STORE)
    for _ in range(2):
        with project(labels=LABELS) as page:
            check_state(page, shown["state"])
            assert state(page)["is_model_out_of_date"]  # by the merge
            assert [(x["key"], x["suggestion"]) for x in items(page, status="doubted")] == [
                (each["key"], [each["guess"]]) for each in shown["suspects"]
            ]
    assert dump(FOLDER / "labels.version-1.sqlite") == before


def test_its_model_gives_the_predictions_that_it_had_stored(project, released, read_csv):
    with project(labels=LABELS) as page:
        work(page, "predict")
        rows = table(page, "coded")
    expected = [
        row | ({"prediction": own, "confidence": ""} if own else {}) | {"status": status}
        for row in read_csv("predictions.csv")
        for own in [row["label"] or row["audit_label"]]
        for status in ["labelled" if own else "predicted"]
    ]
    check_sheet(rows, expected)


def test_what_it_trained_on_stays_out_of_the_audit(project, released):
    with project(labels=LABELS) as page:
        skipped = listed(page, status="skipped")
        assert answer(page, "the cat", None, revision=1).is_success
        drawn = audit(page, 100)
    assert len(drawn) == 72 - 48 - 8 - 1
    assert "the cat" not in drawn
    assert len(set(skipped) & set(drawn)) == 1  # the other was skipped in the audit


@pytest.mark.parametrize("month", ["january", "february"])
def test_the_second_releases_shows_what_it_showed_though_it_was_moved(
    project, two_months, read_csv, month
):
    shown = json.loads(Path(f"{month}-shown.json").read_bytes())
    before = dump("january.csv.handful/labels.sqlite")
    for _ in range(2):
        with project(f"{month}.csv", other=Path("january.csv")) as page:
            check_state(page, shown["state"])
            assert [each["name"] for each in state(page)["files"]] == [
                "january.csv",
                "february.csv",
            ]
            for status, name in (("doubted", "doubts"), ("skipped", "skipped")):
                assert listed(page, status=status) == [x["texts"][0][1] for x in shown[name]]
            check_sheet(table(page, "coded"), read_csv(f"{month}-coded.csv"))
    assert dump("january.csv.handful/labels.version-2.sqlite") == before


def test_a_migration_that_fails_changes_nothing(project, released):
    with closing(sqlite3.connect(STORE)) as db:
        db.execute("CREATE TABLE draws (mine)")
    before = dump(STORE)
    with pytest.raises(HandfulError, match="Cannot open"), project():
        pass
    assert dump(STORE) == before
